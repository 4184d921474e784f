"""The xarray engine ``"vintagedb"``: a panel as a lazy dataset that stays at one commit."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

import vintagedb

# Selected times that lie further apart than a tile is long are read separately.
_TILE_LENGTH = 64


class _Snapshot:
    """A panel at one commit. It pickles without its store, which each process opens for itself."""

    def __init__(self, path: str, commit_id: Any, panel: str, as_of: Any, commit: int) -> None:
        self._path = path
        self._commit_id = commit_id
        self._panel = panel
        self._as_of = as_of
        self._commit = commit
        self._stores: dict[int, vintagedb.Store] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Snapshot, (self._path, self._commit_id, self._panel, self._as_of, self._commit)

    def read(self, variable: str, **selection: Any) -> np.ndarray:
        """Return the selected cells of one variable."""
        store = self._stores.get(os.getpid())
        if store is None:
            store = vintagedb.open(self._path, read_only=True, create=False)
            if store.last_commit() < self._commit or store._handle.commit_id(self._commit) != self._commit_id:
                raise vintagedb.NotFound(f"another store has taken the place of {self._path}; open the dataset again")
            store = self._stores.setdefault(os.getpid(), store)
        cells = store.panel(self._panel).read([variable], as_of=self._as_of, at_commit=self._commit, **selection)
        return cells[variable].values

    def close(self) -> None:
        """Close this process's store. A later read opens it again."""
        if (store := self._stores.pop(os.getpid(), None)) is not None:
            store.close()


class _LazyVariable(BackendArray):
    """One variable, which turns the positions that xarray asks for into labels."""

    def __init__(self, snapshot: _Snapshot, name: str, info: vintagedb.PanelInfo) -> None:
        variable = info.variables[name]
        self._snapshot = snapshot
        self._name = name
        self._times = info.times
        self._symbols = info.symbols
        self._on_time = info.time_dim in variable.dims
        self._on_symbol = info.symbol_dim in variable.dims
        self.shape = (len(info.times),) * self._on_time + (len(info.symbols),) * self._on_symbol
        self.dtype = np.dtype(variable.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        positions = [np.arange(length)[part] for length, part in zip(self.shape, key, strict=True)]
        shape = tuple(length for part in positions for length in np.shape(part))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        # Of an axis that the variable does not lie on, one label is enough.
        first = np.zeros(1, int)
        rows, row_order = np.unique(positions[0] if self._on_time else first, return_inverse=True)
        columns, column_order = np.unique(positions[-1] if self._on_symbol else first, return_inverse=True)
        run_starts = np.flatnonzero(np.diff(rows) > _TILE_LENGTH) + 1
        runs = np.split(rows, run_starts)
        blocks = [self._read_run(run, columns) for run in runs]
        cells = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        cells = _take(cells, row_order.ravel(), axis=0)
        cells = _take(cells, column_order.ravel(), axis=1)
        return cells.reshape(shape)

    def _read_run(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        date_range = tuple(self._times[[rows[0], rows[-1]]]) if len(self._times) else None
        symbols = self._symbols[columns].tolist() if len(columns) < len(self._symbols) else None
        cells = self._snapshot.read(self._name, date_range=date_range, symbols=symbols)
        return _take(cells.reshape(-1, len(columns)), rows - rows[0], 0)


def _take(cells: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    """As ``take``, but without a copy where every position is taken in order."""
    return cells if np.array_equal(positions, np.arange(cells.shape[axis])) else cells.take(positions, axis)


def _only_panel(store: vintagedb.Store, at_commit: int | str | None) -> str:
    names: list[str] = store._handle.panels({"at_commit": at_commit})
    if len(names) != 1:
        raise vintagedb.InvalidInput(f"{store.path} holds the panels {names}; choose one with panel=")
    return names[0]


def _commit_number(store: vintagedb.Store, at_commit: int | str | None) -> int:
    """Resolve "newest" and pins, either of which can move while a dataset is open."""
    if not isinstance(at_commit, str):
        return store.last_commit() if at_commit is None else at_commit
    pins = store.pins()
    if at_commit not in pins:
        raise vintagedb.NotFound(f"there is no pin {at_commit!r}; the pins are {list(pins)}")
    return pins[at_commit]


class VintageDBBackendEntrypoint(BackendEntrypoint):
    """Opens a panel for ``xr.open_dataset(path, engine="vintagedb", panel="prices")``."""

    description = "Open a panel of a VintageDB store lazily, at one commit"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "panel", "as_of", "at_commit")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        """Claim paths that end in ``.vdb``."""
        return isinstance(filename_or_obj, str | os.PathLike) and str(filename_or_obj).rstrip("/").endswith(".vdb")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        panel: str | None = None,
        as_of: Any = None,
        at_commit: int | str | None = None,
    ) -> xr.Dataset:
        """Return the panel as known at ``as_of`` and ``at_commit`` (default: the newest commit, once and for all).

        ``panel`` may be left out where the store holds only one. The commit is in ``encoding["commit"]``.
        """
        path = os.path.abspath(os.path.expanduser(filename_or_obj))
        with vintagedb.open(path, read_only=True, create=False) as store:
            panel = _only_panel(store, at_commit) if panel is None else panel
            commit = _commit_number(store, at_commit)
            info = store.panel(panel).info(as_of=as_of, at_commit=commit)
            snapshot = _Snapshot(path, store._handle.commit_id(commit), panel, as_of, commit)
        grid = dict(zip((info.time_dim, info.symbol_dim), info.grid, strict=True))
        coordinates = {
            info.time_dim: _axis(info.time_dim, info.times, info.time_attrs),
            info.symbol_dim: _axis(info.symbol_dim, info.symbols, info.symbol_attrs),
        }
        variables: dict[str, xr.Variable] = {}
        for name, variable in info.variables.items():
            cells = indexing.LazilyIndexedArray(_LazyVariable(snapshot, name, info))
            encoding = {"preferred_chunks": {dim: grid[dim] for dim in variable.dims}}
            held = coordinates if variable.is_coordinate else variables
            held[name] = xr.Variable(variable.dims, cells, variable.attrs, encoding)
        dataset = xr.Dataset(variables, coordinates, info.attrs).drop_vars(drop_variables or [], errors="ignore")
        dataset.encoding["commit"] = commit
        dataset.set_close(snapshot.close)
        return dataset


def _axis(dim: str, labels: pd.Index, attrs: dict[str, Any]) -> xr.Variable:
    return xr.Variable(dim, labels if isinstance(labels, pd.DatetimeIndex) else labels.to_numpy(), attrs)
