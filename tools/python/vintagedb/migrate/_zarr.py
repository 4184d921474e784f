"""Panels from and to Zarr, through xarray, a window of times at a time."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import vintagedb

from .._datasets import _axes
from .._errors import InvalidInput, require
from ._progress import Progress
from ._target import opened

if TYPE_CHECKING:
    import xarray as xr

# The engine holds a cell of any type in eight bytes, so a window takes 128 MiB there.
_WINDOW_CELLS = 1 << 24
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
    progress: bool | None = None,
    **options: Any,
) -> None:
    """Copy a Zarr dataset of format 2 or 3 into ``panel``, in one commit that replaces any panel of that name.

    The default name is the one that `PanelBackend` uses. The whole copy is known from ``as_of`` (default: now), or
    each time from when the rule ``known`` says. ``window`` is the number of times held in memory at once (default: up
    to 16 million cells). ``progress`` is shown on standard error, by default where that is a terminal. Further
    arguments, such as ``group`` and ``storage_options``, go to ``xarray.open_zarr``.
    """
    with _open_zarr(source, options) as dataset:
        time_dim, symbol_dim = _axes(dataset, time_dim, symbol_dim)
        _check_times_rise(dataset, time_dim)
        with opened(store) as target, target.transaction() as transaction:
            writer = transaction.panel(panel)
            if as_of is None and known is None:
                as_of = transaction._handle.stamp()
            timeless = _timeless(dataset, time_dim)
            length = _window_length(dataset, time_dim, window)
            # Under a rule, variables without times are known from now, and would hold back every later window.
            with_timeless = 0 if known is None else max(0, dataset.sizes[time_dim] - 1) // length
            with Progress("copying", dataset.sizes[time_dim], "times", progress) as bar:
                for number, part in enumerate(_windows(dataset, time_dim, length)):
                    left_out = [] if number == with_timeless else timeless
                    fills = {name: fill for name, fill in (fill_values or {}).items() if name not in left_out}
                    write = writer.widen_and_append if number else writer.write
                    cells = part.drop_vars(left_out)
                    write(cells, as_of=as_of, known=known, fill_values=fills, time_dim=time_dim, symbol_dim=symbol_dim)
                    bar.advance(part.sizes[time_dim])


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
    progress: bool | None = None,
    **options: Any,
) -> None:
    """Write ``panel``, as known at ``as_of`` and ``at_commit``, as a Zarr dataset chunked like its grid.

    An existing destination is refused without ``overwrite``. Zarr has no time zones, so times with one are written in
    UTC. ``window`` and ``progress`` are as for `from_zarr`. Further arguments go to ``xarray.Dataset.to_zarr``.
    """
    require("zarr")
    xarray = require("xarray")
    from .._xarray_backend import VintageDBBackendEntrypoint

    path = store.path if isinstance(store, vintagedb.Store) else store
    if isinstance(destination, str | os.PathLike):
        _check_destination(Path(destination).expanduser(), Path(path).expanduser(), overwrite, options.get("group"))
    moment = {"panel": panel, "as_of": as_of, "at_commit": at_commit}
    with xarray.open_dataset(path, engine=VintageDBBackendEntrypoint, cache=False, **moment) as dataset:
        time_dim, *others = dataset.indexes
        # A panel always has a symbol axis, which a dataset of times alone did not.
        used = {dim for name, it in dataset.variables.items() if name not in dataset.dims for dim in it.dims}
        dataset = dataset.drop_vars([dim for dim in others if dim not in used and not dataset.sizes[dim]])
        for dim, labels in dataset.indexes.items():
            if getattr(labels, "tz", None) is not None:
                dataset = dataset.assign_coords({dim: (dim, labels.tz_convert(None), dataset[dim].attrs)})
        length = _window_length(dataset, time_dim, window)
        given = options.pop("encoding", {})
        encoding = {
            name: {"chunks": _chunks(variable, time_dim, length), **_time_encoding(variable), **given.get(name, {})}
            for name, variable in dataset.variables.items()
        }
        first = {"mode": "w" if overwrite else "w-", "encoding": encoding}
        with Progress("copying", dataset.sizes[time_dim], "times", progress) as bar:
            for number, part in enumerate(_windows(dataset, time_dim, length)):
                step = {"append_dim": time_dim} if number else first
                cells = part.drop_vars(_timeless(dataset, time_dim) if number else [])
                cells.compute().to_zarr(destination, zarr_format=zarr_format, **step, **options)
                bar.advance(part.sizes[time_dim])


def _open_zarr(source: Any, options: dict[str, Any]) -> xr.Dataset:
    require("zarr")
    try:
        return require("xarray").open_zarr(source, chunks=None, **options)
    except FileNotFoundError:
        raise
    except ValueError as error:
        raise InvalidInput(f"xarray cannot open {source}: {error}") from error


def _check_destination(destination: Path, store: Path, overwrite: bool, group: str | None) -> None:
    """Zarr overwrites by deleting the whole folder, whatever is in it."""
    folder = destination / (group or "").strip("/")
    if not folder.is_dir() or not any(folder.iterdir()):
        return
    is_zarr = any((folder / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))
    if is_zarr and not overwrite:
        raise FileExistsError(f"{folder} exists; give another destination, or overwrite=True to replace it")
    if overwrite and (not is_zarr or store.resolve().is_relative_to(folder.resolve())):
        raise InvalidInput(f"{folder} holds more than a Zarr dataset, and would be deleted; give another destination")


def _check_times_rise(dataset: xr.Dataset, time_dim: str) -> None:
    """The engine sees one window at a time, and would take one that repeats an earlier one for a second run."""
    times = dataset[time_dim].values
    if len(falls := np.flatnonzero(times[1:] <= times[:-1])):
        before, after = times[falls[0] : falls[0] + 2]
        raise InvalidInput(f"the times must rise, and {after} follows {before}; sort {time_dim!r} and drop its repeats")


def _chunks(variable: xr.Variable, time_dim: str, window: int) -> tuple[int, ...]:
    """The panel's own chunks. Where they are longer than a window, which would rewrite them, shorter and wider ones."""
    preferred = variable.encoding.get("preferred_chunks", {})
    chunks = {dim: max(1, min(length, preferred.get(dim, length))) for dim, length in variable.sizes.items()}
    if time_dim in preferred and chunks[time_dim] > window:
        room = chunks[time_dim] // window
        chunks[time_dim] = window
        for dim in reversed([dim for dim in chunks if dim != time_dim]):
            wider = max(1, min(variable.sizes[dim], chunks[dim] * room))
            room //= math.ceil(wider / chunks[dim])
            chunks[dim] = wider
    return tuple(chunks.values())


def _time_encoding(variable: xr.Variable) -> dict[str, Any]:
    if variable.dtype.kind not in "Mm":
        return {}
    # Left to itself, xarray picks a unit that suits the first window and may be too coarse for the next. Asked for
    # one that is finer than the variable's own, it writes NaT.
    unit = _TIME_UNITS[np.datetime_data(variable.dtype)[0]]
    return {"units": f"{unit} since 1970-01-01" if variable.dtype.kind == "M" else unit, "dtype": "int64"}


def _timeless(dataset: xr.Dataset, time_dim: str) -> list[Hashable]:
    """The variables off the time axis, other than the labels of axes."""
    return [name for name, it in dataset.variables.items() if time_dim not in it.dims and name not in dataset.dims]


def _window_length(dataset: xr.Dataset, time_dim: str, asked: int | None) -> int:
    if asked is not None:
        if asked < 1:
            raise InvalidInput(f"window is {asked}; give a number of times, 1 or more")
        return asked
    cells = sum(variable.size for variable in dataset.variables.values() if time_dim in variable.dims)
    length = max(1, _WINDOW_CELLS * dataset.sizes[time_dim] // max(1, cells))
    return length // _CHUNK_LENGTH * _CHUNK_LENGTH or length


def _windows(dataset: xr.Dataset, time_dim: str, length: int) -> Iterator[xr.Dataset]:
    """Cut a lazy dataset along time. One without times is still one window."""
    starts = range(0, max(1, dataset.sizes[time_dim]), length)
    return (dataset.isel({time_dim: slice(start, start + length)}) for start in starts)
