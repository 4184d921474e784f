"""Snapshots: a store as it was after one commit, and as known at one moment."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from . import _native
from ._errors import checked
from ._reads import Reads
from ._results import Extraction
from ._values import Names, listed


class Snapshot(Reads):
    """Every read of a store's data, from the one `commit`, and no write; see `Store.at`.

    With an `as_of` it cannot look ahead: a later as_of counts as its own, and what was not yet known is not found.
    It pickles, as do its libraries, tables and panels, and works in other processes and after its store is closed.
    """

    def __init__(self, path: Path, handle: Any, commit: int, as_of_nanos: int | None) -> None:
        super().__init__(handle, path)
        self._commit = commit
        self._as_of_nanos = as_of_nanos

    def __repr__(self) -> str:
        known = "" if self.as_of is None else f", as of {self.as_of.isoformat()}"
        return f"<Snapshot of {str(self.path)!r}: commit {self.commit}{known}>"

    @property
    def commit(self) -> int:
        """The commit that all its answers come from."""
        return self._commit

    @property
    def as_of(self) -> pd.Timestamp | None:
        """The instant after which it knows nothing, if there is one."""
        return None if self._as_of_nanos is None else pd.Timestamp(self._as_of_nanos, tz="UTC")

    @checked
    def extract(
        self,
        destination: str | os.PathLike[str],
        libraries: Mapping[str, Names] | Names = None,
        *,
        tables: Names = None,
        panels: Names = None,
    ) -> Extraction:
        """Write a new store at `destination` with some of what the snapshot shows, history included.

        `libraries` is a list of names, or gives each its symbols, as in `{"px": ["A", "B"], "macro": None}`. `tables`
        and `panels` are lists of names. With nothing named, it takes everything.
        """
        options: dict[str, Any] = {"tables": listed(tables), "panels": listed(panels)}
        if isinstance(libraries, Mapping):
            options["libraries"] = [name for name, symbols in libraries.items() if symbols is None]
            options["symbols"] = [(name, listed(symbols)) for name, symbols in libraries.items() if symbols is not None]
        else:
            options["libraries"] = listed(libraries)
        return Extraction(*_native.extract(self._handle, os.path.expanduser(destination), options))
