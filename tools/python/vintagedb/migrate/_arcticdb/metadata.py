"""The metadata of ArcticDB's versions, which may be any object, as JSON that is known from each version on."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._errors import InvalidInput, NotFound
from ..._options import metadata_in
from ..._store import Store, Transaction
from .history import TABLE, History, Step


def as_json(metadata: Any) -> tuple[dict[str, Any], list[str]]:
    """Metadata as a store takes it, and a note on each thing that had to change."""
    if metadata is None:
        return {}, []
    notes = []
    if not isinstance(metadata, Mapping):
        notes.append("its metadata is no dictionary, and is kept under the key 'value'")
        metadata = {"value": metadata}
    values = {}
    for key, value in metadata.items():
        try:
            plain = json.loads(json.dumps(value, allow_nan=False, default=_written))
            metadata_in({str(key): plain})
        except (InvalidInput, RecursionError, TypeError, ValueError):
            notes.append(f"left out its metadata {key!r}, which is not JSON")
            continue
        if plain is not None:
            values[str(key)] = plain
    return values, notes


def _written(value: Any) -> Any:
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return value.tolist()
    raise TypeError


def of_step(history: History, step: Step) -> dict[str, Any]:
    return as_json(history.source.metadata(step.version))[0] if step.has_metadata else {}


def of_copy(history: History, store: Store, **moment: Any) -> dict[str, Any]:
    if history.shape.mode == TABLE:
        return store.table(history.target).metadata(**moment)
    library = store.library(history.target, at_commit=moment.get("at_commit"))
    return library.metadata(_symbol(history), **moment)


def _symbol(history: History) -> str | None:
    """The metadata of a symbol that is divided goes to its library."""
    return None if history.shape.symbol_column else history.name


def copied_position(history: History, store: Store) -> int:
    """How far the metadata is copied. A run on a store in format 1 has left it behind the rows."""
    if not history.position:
        return 0
    step = history.steps[history.position - 1]
    try:
        held = of_copy(history, store, as_of=step.known_from)
    except NotFound:
        return 0
    return history.position if all(held.get(key) == value for key, value in of_step(history, step).items()) else 0


def write(history: History, transaction: Transaction, positions: range) -> None:
    """Store what each of some steps changes. A version's metadata takes the place of all that was there."""
    before = of_step(history, history.steps[positions.start - 1]) if positions.start and positions else {}
    for position in positions:
        step = history.steps[position]
        values = of_step(history, step)
        changes = {key: values.get(key) for key in before | values if before.get(key) != values.get(key)}
        if changes and history.shape.mode == TABLE:
            transaction.table(history.target).set_metadata(changes, step.known_from)
        elif changes:
            transaction[history.target].set_metadata(_symbol(history), changes, step.known_from)
        before = values
