"""Copying an ArcticDB library, with its versions and snapshots.

`run` leads. A `survey` of each symbol in the `source` gives its `history`, which is `plain` or `stamped`. `placing`
names its library, `dating` helps to find the rows that came late, and `snapshots` orders the commits.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import pandas as pd

from ..._errors import InvalidInput, NotFound
from ..._store import Store
from ..._values import listed
from .._target import inspected, opened
from .report import Migration
from .rows import Flattener
from .run import Choices, Run, mode_named
from .source import Source
from .stamped import SIDECAR

__all__ = ["Migration", "from_arcticdb"]

_MOST_WARNINGS = 10


def from_arcticdb(
    source: Any,
    store: Store | str | os.PathLike[str],
    library: str,
    *,
    symbols: Iterable[str] | None = None,
    modes: str | Mapping[str, str] | None = None,
    rename: Mapping[Any, str] | None = None,
    symbol_level: str | int | None = None,
    known: str | None = None,
    dry_run: bool = False,
    errors: Literal["raise", "report"] = "raise",
    verify: bool = False,
    progress: bool | None = None,
) -> Migration:
    """Copy the ArcticDB library ``source``: each version as a vintage, and each snapshot as a pin ``LIBRARY/NAME``.

    The result is a dictionary of each symbol's library or table. Its ``report`` says what was changed or left out.
    Running this again adds only what is new, so an interrupted copy goes on.

    - ``source``: the library, as ``Arctic(uri)[name]`` gives it. It is never written.
    - ``store``: an open store, or the path of one, which is created if it is missing.
    - ``library``: the name that the copy gets. Symbols of other shapes go to names that start with it.
    - ``symbols``: those to copy. The default is all.
    - ``modes``: the mode, for all symbols or for each. The default is replace. "auto" picks merge where a history only
      appends and updates. Rows that share a time always go to events, and frames without times to tables.
    - ``rename``: new names for columns and index levels.
    - ``symbol_level``: the name or number of a level whose values become symbols, and not a key.
    - ``known``: a rule for when each row became known, as in `Library.load`. The default is when it was written.
      A revision is known from its version, and so is a row that fell due between a symbol's first version and a later
      one that lacked it.
    - ``dry_run``: only plan, and write nothing.
    - ``errors``: "report" goes on past a symbol that cannot move, and lists it in ``left_out``. "raise" stops.
    - ``verify``: afterwards compare each version and snapshot with its copy.
    - ``progress``: whether to show it on standard error. The default is where that is a terminal.
    """
    if errors not in ("raise", "report"):
        raise InvalidInput(f'argument errors: {errors!r} is neither "raise" nor "report"')
    if not hasattr(source, "list_versions"):
        raise InvalidInput(f"a {type(source).__name__} is no ArcticDB library; give Arctic(uri)[name]")
    _check_names(library, known)
    asked = listed(symbols)
    held = Source(source, asked and [*asked, *(name + SIDECAR for name in asked)])
    names = _chosen(held, asked)
    mode_words = dict.fromkeys(names, modes) if isinstance(modes, str) else modes or {}
    for word in set(mode_words.values()):
        mode_named(word)

    flattener = Flattener(rename or {}, symbol_level)
    run = Run(held, Choices(library, mode_words, flattener, known, errors == "report", progress))
    run.survey(names)
    with inspected(store) if dry_run else opened(store) as target:
        run.plan(target)
        if not dry_run:
            run.write(target)
        run.settle_pins(target)
        if verify and not dry_run:
            run.verify(target)
    migration = run.finish()
    if not dry_run:
        _warn_of_losses(migration)
    return migration


def _check_names(library: str, known: str | None) -> None:
    """Have the engine judge the library's name and the rule, before any long read."""
    with inspected(None) as scratch:
        trial = scratch.create_library(library)
        if known is not None:
            trial.load(pd.DataFrame({"valid_time": ["2000-01-01"], "value": [0]}), symbol="trial", known=known)


def _chosen(source: Source, symbols: list[str] | None) -> list[str]:
    if symbols is None:
        return [name for name in source.versions if not name.endswith(SIDECAR)]
    if unknown := [name for name in symbols if source.newest(name) is None]:
        raise NotFound(f"the ArcticDB library has no symbols {unknown}")
    return list(dict.fromkeys(symbols))


def _warn_of_losses(migration: Migration) -> None:
    """A script seldom looks at a report."""
    losses = [f"left out {symbol!r}: {reason}" for symbol, reason in migration.left_out.items()]
    losses += [f"snapshot {name!r} has no pin: {reason}" for name, reason in migration.unmatched.items()]
    losses += [f"symbol {symbol!r}: {note}" for symbol, notes in migration.notes.items() for note in notes]
    if len(losses) > _MOST_WARNINGS:
        losses[_MOST_WARNINGS:] = [f"the report of the copy lists {len(losses) - _MOST_WARNINGS:,} more such things"]
    for loss in [*migration._cautions, *losses]:
        warnings.warn(loss, stacklevel=3)
