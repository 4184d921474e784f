"""The xarray engine `"vintagedb"`: a panel as a lazy dataset that stays at one commit."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from . import _native, _store
from ._datasets import coordinates
from ._errors import InvalidInput
from ._panel import Panel
from ._results import PanelInfo
from ._snapshot import Snapshot
from ._values import moment

# Selected times that lie further apart than a tile is long are read separately.
_TILE_LENGTH = 64


class _LazyVariable(BackendArray):
    """One variable of a snapshot's panel, which turns the positions that xarray asks for into labels."""

    def __init__(self, panel: Panel, as_of: Any, name: str, info: PanelInfo) -> None:
        variable = info.variables[name]
        self._panel = panel
        self._as_of = as_of
        self._name = name
        self._time_dim = info.time_dim
        self._labels = {dim: _labels(info)[dim] for dim in variable.dims}
        self.shape = tuple(len(labels) for labels in self._labels.values())
        self.dtype = np.dtype(variable.dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        positions = [np.arange(length)[part] for length, part in zip(self.shape, key, strict=True)]
        shape = tuple(length for part in positions for length in np.shape(part))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        wanted = {dim: np.unique(part) for dim, part in zip(self._labels, positions, strict=True)}
        cells = self._read_rising(wanted)
        for axis, (read, part) in enumerate(zip(wanted.values(), positions, strict=True)):
            cells = _take(cells, np.searchsorted(read, np.ravel(part)), axis)
        return cells.reshape(shape)

    def _cells(self, **selection: Any) -> np.ndarray:
        return self._panel.read([self._name], as_of=self._as_of, **selection)[self._name].values

    def _read_rising(self, wanted: dict[str, np.ndarray]) -> np.ndarray:
        """The cells at these rising positions of each axis."""
        select = {
            dim: self._labels[dim][positions]
            for dim, positions in wanted.items()
            if dim != self._time_dim and len(positions) < len(self._labels[dim])
        }
        if self._time_dim not in wanted:
            return self._cells(select=select)
        rows, axis = wanted[self._time_dim], list(wanted).index(self._time_dim)
        blocks = []
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > _TILE_LENGTH) + 1):
            date_range = tuple(self._labels[self._time_dim][[run[0], run[-1]]])
            cells = self._cells(date_range=date_range, select=select)
            blocks.append(_take(cells, run - run[0], axis))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis)


def _labels(info: PanelInfo) -> dict[str, pd.Index]:
    return {info.time_dim: info.times, info.symbol_dim: info.symbols, **info.further_labels}


def _preferred_chunks(info: PanelInfo, dims: tuple[str, ...]) -> dict[str, int]:
    """About a square of the grid. Its columns run by symbol first, and then from the last further axis back."""
    times, columns = info.grid
    chunks = {info.time_dim: times}
    further = [dim for dim in reversed(dims) if dim in info.further_labels]
    for dim in [info.symbol_dim] * (info.symbol_dim in dims) + further:
        chunks[dim] = columns
        columns = max(1, columns // max(1, len(_labels(info)[dim])))
    return {dim: chunks[dim] for dim in dims}


def _take(cells: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
    """As `take`, but without a copy where every position is taken in order."""
    return cells if np.array_equal(positions, np.arange(cells.shape[axis])) else cells.take(positions, axis)


def _only_panel(snapshot: Snapshot) -> str:
    names = snapshot.panels()
    if len(names) != 1:
        raise InvalidInput(f"{snapshot.path} holds the panels {names}; choose one with panel=")
    return names[0]


def _snapshot_of(source: Any, at_commit: int | str | None) -> Snapshot:
    """A snapshot of the dataset's own, which it may close."""
    if isinstance(source, Snapshot):
        return Snapshot(source.path, *_native.snapshot(source._handle, moment(None, None, at_commit)))
    with _store.open(source, read_only=True, create=False) as store:
        return store.at(at_commit)


class VintageDBBackendEntrypoint(BackendEntrypoint):
    """Opens a panel for `xr.open_dataset(path, engine="vintagedb", panel="prices")`."""

    description = "Open a panel of a VintageDB store lazily, at one commit"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "panel", "as_of", "at_commit")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        """Whether `filename_or_obj` is a snapshot, or a path that ends in `.vdb`."""
        if isinstance(filename_or_obj, Snapshot):
            return True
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
        """Return the panel as known at `as_of` and `at_commit` (default: the newest commit, once and for all).

        `filename_or_obj` is a store's path or a snapshot. `panel` names the panel, where the store holds several.
        `drop_variables` are left out. The commit is in `encoding["commit"]`.
        """
        snapshot = _snapshot_of(filename_or_obj, at_commit)
        source = snapshot.panel(_only_panel(snapshot) if panel is None else panel)
        info = source.info(as_of=as_of)
        if not isinstance(filename_or_obj, Snapshot):
            # Many a dataset is only ever read by Dask's workers.
            _close(snapshot)
        labels = {dim: _coordinate(index) for dim, index in _labels(info).items()}
        coords = coordinates(labels, [info.time_attrs, info.symbol_attrs, *info.further_attrs.values()])
        variables: dict[str, xr.Variable] = {}
        for name, variable in info.variables.items():
            cells = indexing.LazilyIndexedArray(_LazyVariable(source, as_of, name, info))
            encoding = {"preferred_chunks": _preferred_chunks(info, variable.dims)}
            held = coords if variable.is_coordinate else variables
            held[name] = xr.Variable(variable.dims, cells, variable.attrs, encoding)
        dataset = xr.Dataset(variables, coords, info.attrs).drop_vars(drop_variables or [], errors="ignore")
        dataset.encoding["commit"] = snapshot.commit
        dataset.set_close(functools.partial(_close, snapshot))
        return dataset


def _close(snapshot: Snapshot) -> None:
    """Let go of the store's files in this process. A later read opens them again."""
    snapshot._handle.close()


def _coordinate(labels: pd.Index) -> Any:
    return labels if isinstance(labels, pd.DatetimeIndex) else labels.to_numpy()
