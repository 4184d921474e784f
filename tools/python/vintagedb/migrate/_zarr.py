"""Panels from and to Zarr, through xarray, a window of times at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import vintagedb

from .._datasets import _axes
from .._errors import InvalidInput, require
from ._target import opened

if TYPE_CHECKING:
    import xarray as xr

_WINDOW_BYTES = 256 << 20
_CHUNK_LENGTH = 512
_TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def from_zarr(
    source: Any,
    store: vintagedb.Store | str | os.PathLike[str],
    panel: str = "panel",
    *,
    time_dim: str | None = None,
    symbol_dim: str | None = None,
    fill_values: Mapping[str, Any] | None = None,
    as_of: Any = None,
    window: int | None = None,
    known: str | None = None,
    **options: Any,
) -> None:
    """Copy a Zarr dataset of format 2 or 3 into ``panel``, in one commit that replaces any panel of that name.

    The default name is the one that `PanelBackend` uses. The whole copy is known from ``as_of`` (default: now), or
    each time from when the rule ``known`` says. ``window`` is the number of times held in memory at once (default: up
    to 256 MiB of them). Further arguments, such as ``group`` and ``storage_options``, go to ``xarray.open_zarr``.
    """
    require("zarr")
    with require("xarray").open_zarr(source, chunks=None, **options) as dataset:
        time_dim, symbol_dim = _axes(dataset, time_dim, symbol_dim)
        with opened(store) as target, target.transaction() as transaction:
            writer = transaction.panel(panel)
            if as_of is None and known is None:
                as_of = transaction._handle.stamp()
            windows = _windows(dataset, time_dim, window)
            # Under a rule these are known from now, and would hold back every later window.
            timeless = [
                name for name, it in dataset.variables.items() if time_dim not in it.dims and name != symbol_dim
            ]
            times_left = dataset.sizes[time_dim]
            for number, part in enumerate(windows):
                times_left -= part.sizes[time_dim]
                held_back = timeless if known is not None and times_left else []
                fills = {name: fill for name, fill in (fill_values or {}).items() if name not in held_back}
                write = writer.widen_and_append if number else writer.write
                cells = part.drop_vars(held_back)
                write(cells, as_of=as_of, known=known, fill_values=fills, time_dim=time_dim, symbol_dim=symbol_dim)


def to_zarr(
    store: vintagedb.Store | str | os.PathLike[str],
    destination: Any,
    panel: str = "panel",
    *,
    zarr_format: int | None = None,
    as_of: Any = None,
    at_commit: int | str | None = None,
    window: int | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write ``panel``, as known at ``as_of`` and ``at_commit``, as a Zarr dataset chunked like its grid.

    An existing destination is refused without ``overwrite``. Zarr has no time zones, so times with one are written in
    UTC. ``window`` is as for `from_zarr`. Further arguments go to ``xarray.Dataset.to_zarr``.
    """
    require("zarr")
    xarray = require("xarray")
    from .._xarray_backend import VintageDBBackendEntrypoint

    path = store.path if isinstance(store, vintagedb.Store) else store
    moment = {"panel": panel, "as_of": as_of, "at_commit": at_commit}
    with xarray.open_dataset(path, engine=VintageDBBackendEntrypoint, cache=False, **moment) as dataset:
        time_dim = next(iter(dataset.indexes))
        if getattr(times := dataset.indexes[time_dim], "tz", None) is not None:
            dataset = dataset.assign_coords({time_dim: (time_dim, times.tz_convert(None), dataset[time_dim].attrs)})
        given = options.pop("encoding", {})
        encoding = {name: _encoding(variable) | given.get(name, {}) for name, variable in dataset.variables.items()}
        first = {"mode": "w" if overwrite else "w-", "encoding": encoding}
        for number, part in enumerate(_windows(dataset, time_dim, window)):
            step = {"append_dim": time_dim} if number else first
            part.compute().to_zarr(destination, zarr_format=zarr_format, **step, **options)


def _encoding(variable: xr.Variable) -> dict[str, Any]:
    grid = variable.encoding.get("preferred_chunks", {})
    chunks = tuple(max(1, min(length, grid.get(dim, length))) for dim, length in variable.sizes.items())
    if variable.dtype.kind != "M":
        return {"chunks": chunks}
    # Left to itself, xarray picks a unit that suits the first window and may be too coarse for the next. Asked for
    # one that is finer than the variable's own, it writes NaT.
    unit = _TIME_UNITS[np.datetime_data(variable.dtype)[0]]
    return {"chunks": chunks, "units": f"{unit} since 1970-01-01", "dtype": "int64"}


def _windows(dataset: xr.Dataset, time_dim: str, length: int | None) -> Iterator[xr.Dataset]:
    """Cut a lazy dataset along time. One without times is still one window."""
    times = max(1, dataset.sizes[time_dim])
    if length is None:
        size = sum(variable.nbytes for variable in dataset.variables.values() if time_dim in variable.dims)
        length = max(1, _WINDOW_BYTES * times // max(1, size))
        length = length // _CHUNK_LENGTH * _CHUNK_LENGTH or length
    if length < 1:
        raise InvalidInput(f"window is {length}; give a number of times, 1 or more")
    return (dataset.isel({time_dim: slice(start, start + length)}) for start in range(0, times, length))
