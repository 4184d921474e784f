"""Comparing a copy with its source."""

from __future__ import annotations

import pandas as pd

from ..._errors import Error
from ..._store import Store
from . import metadata
from .history import TABLE, History, Moment
from .rows import TIME, absent_from
from .source import Window


class Differs(Error):
    """A copy does not read as its source does."""


def compare(history: History, store: Store, moment: Moment, with_metadata: bool) -> None:
    """Read all of a version on both sides, a window at a time."""
    step = moment.step
    when = {"as_of": moment.as_of, "at_commit": moment.at_commit}
    differences = (_difference_in(window, history, store, moment) for window in step.windows)
    difference = next(filter(None, differences), None)
    if difference is None and with_metadata:
        held = metadata.of_copy(history, store, **when)
        wanted = metadata.of_step(history, step)
        difference = next((f"its metadata {key!r} is another" for key in wanted if held.get(key) != wanted[key]), None)
    if difference is not None:
        where = f"as of {moment.as_of}" if moment.as_of else f"at {moment.at_commit or 'the newest commit'!r}"
        advice = "if the copy was written to since, drop it and copy again"
        raise Differs(f"{history.target!r} {where} is not version {step.version.number}: {difference}; {advice}")


def _difference_in(window: Window, history: History, store: Store, moment: Moment) -> str | None:
    ids = history.id_columns()
    source = history.read(moment.step, window)
    copy = history.read_copy(store, window, as_of=moment.as_of, at_commit=moment.at_commit)
    if moment.dated_back_to is not None and len(extra := absent_from(source, copy, ids)):
        dated_back = history.read_copy(store, window, as_of=moment.dated_back_to)
        too_early = absent_from(dated_back, extra, ids)
        copy = copy.drop(extra.index.difference(too_early.index))
    return _difference(history, source, copy)


def _difference(history: History, source: pd.DataFrame, copy: pd.DataFrame) -> str | None:
    ids = history.id_columns()
    if len(source) != len(copy):
        return f"it has {len(copy):,} rows in place of {len(source):,}"
    if not len(source):
        return None
    source, copy = (frame.sort_values(ids, kind="stable").reset_index(drop=True) for frame in (source, copy))
    for name in source.columns.union(copy.columns, sort=False):
        # A column that a version lacks is null in its copy, if an earlier version had it.
        wanted, found = (frame[name] if name in frame else pd.Series(None, frame.index) for frame in (source, copy))
        is_same = wanted.isna() & found.isna()
        both = wanted.notna() & found.notna()
        if both.any():
            is_same[both] = (wanted[both] == found[both]).astype(bool)
        if not is_same.all():
            row = int(is_same.idxmin())
            place = f"in row {row}" if history.shape.mode == TABLE else f"at {source[TIME][row]}"
            return f"its column {name!r} has {found[row]} {place}, in place of {wanted[row]}"
    return None
