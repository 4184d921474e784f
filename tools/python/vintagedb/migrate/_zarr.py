"""Panels from and to Zarr, through xarray, a window of times at a time."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._datasets import _axes
from .._errors import InvalidInput, require
from .._store import Store
from .._values import Time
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
    store: Store | str | os.PathLike[str],
    panel: str = "panel",
    *,
    time_dim: str | None = None,
    symbol_dim: str | None = None,
    fill_values: Mapping[str, Any] | None = None,
    as_of: Time | None = None,
    window: int | None = None,
    known: str | None = None,
    progress: bool | None = None,
    group: str | None = None,
    storage_options: dict[str, Any] | None = None,
    consolidated: bool | None = None,
    **options: Any,
) -> None:
    """Copy a Zarr dataset of format 2 or 3 into ``panel``, in one commit that replaces any panel of that name.

    - ``source``: the dataset's path or address, or a Zarr store.
    - ``store``: an open store, or the path of one, which is created if it is missing.
    - ``panel``: the panel's name. The default is the one that `PanelBackend` uses.
    - ``time_dim``, ``symbol_dim``: the dimensions of times and of symbols. The default is to find them by name, type or
      length. Any other becomes a further axis.
    - ``fill_values``: for each variable, what a cell without a value holds. Zarr's own fills are not taken over.
    - ``as_of``: when the whole copy became known. The default is now.
    - ``known``: in its place, a rule for when each time became known, as in `Library.load`. A symbol then shows from
      its first value, so name in ``fill_values`` any 0 or False that stands for none.
    - ``window``: the number of times held in memory at once. The default is up to 16 million cells.
    - ``progress``: whether to show it on standard error. The default is where that is a terminal.
    - ``group``: the group inside the dataset. The default is its root.
    - ``storage_options``: settings for the file system of a remote address, such as its credentials.
    - ``consolidated``: whether to read the dataset's consolidated metadata. The default is where it has any.
    - ``options``: any other argument of ``xarray.open_zarr`` but ``chunks``; which there are depends on its version.
      ``drop_variables`` leaves variables out, and ``zarr_format`` states the format. ``decode_times``,
      ``decode_timedelta``, ``decode_coords``, ``mask_and_scale`` and ``concat_characters`` say how what is stored is
      decoded, and ``decode_cf=False`` turns all that off.
    """
    options |= {"group": group, "storage_options": storage_options, "consolidated": consolidated}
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
    store: Store | str | os.PathLike[str],
    destination: Any,
    panel: str = "panel",
    *,
    zarr_format: int | None = None,
    as_of: Time | None = None,
    at_commit: int | str | None = None,
    window: int | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    group: str | None = None,
    storage_options: dict[str, Any] | None = None,
    consolidated: bool | None = None,
    encoding: Mapping[Any, Any] | None = None,
    **options: Any,
) -> None:
    """Write ``panel`` as a Zarr dataset, chunked like its grid. Zarr has no time zones, so times are written in UTC.

    - ``store``: an open store, or the path of one.
    - ``destination``: the dataset's path or address, or a Zarr store.
    - ``panel``: the panel's name. The default is the one that `PanelBackend` uses.
    - ``zarr_format``: 2 or 3. The default is Zarr's own, which is 3.
    - ``as_of``: write the panel as known then. The default is all that is known.
    - ``at_commit``: write it as stored at this commit or pin. The default is the newest commit.
    - ``window``: the number of times held in memory at once. The default is up to 16 million cells.
    - ``overwrite``: replace a dataset that is there, which is otherwise refused.
    - ``progress``: whether to show it on standard error. The default is where that is a terminal.
    - ``group``: the group inside the dataset. The default is its root.
    - ``storage_options``: settings for the file system of a remote address, such as its credentials.
    - ``consolidated``: False leaves out the consolidated metadata, which xarray looks for when it opens a dataset.
    - ``encoding``: for each variable, settings such as ``chunks`` and ``compressors``, in place of the defaults.
    - ``options``: any other argument of ``xarray.Dataset.to_zarr`` but ``mode`` and ``append_dim``; which there are
      depends on its version. ``write_empty_chunks`` says whether a chunk that holds only the fill gets a file.
    """
    options |= {"group": group, "storage_options": storage_options, "consolidated": consolidated}
    require("zarr")
    xarray = require("xarray")
    from .._xarray_backend import VintageDBBackendEntrypoint

    path = store.path if isinstance(store, Store) else store
    if isinstance(destination, str | os.PathLike):
        _check_destination(Path(destination).expanduser(), Path(path).expanduser(), overwrite, group)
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
        given = encoding or {}
        encodings = {
            name: {"chunks": _chunks(variable, time_dim, length), **_time_encoding(variable), **given.get(name, {})}
            for name, variable in dataset.variables.items()
        }
        first = {"mode": "w" if overwrite else "w-", "encoding": encodings}
        with Progress("copying", dataset.sizes[time_dim], "times", progress) as bar, _quiet_on_consolidation():
            for number, part in enumerate(_windows(dataset, time_dim, length)):
                step = {"append_dim": time_dim} if number else first
                cells = part.drop_vars(_timeless(dataset, time_dim) if number else [])
                cells.compute().to_zarr(destination, zarr_format=zarr_format, **step, **options)
                bar.advance(part.sizes[time_dim])


@contextmanager
def _quiet_on_consolidation() -> Iterator[None]:
    """Zarr warns of writing consolidated metadata in format 3, and xarray of reading a dataset without it.

    It is written all the same: it only repeats what each array says, and is marked as safe for a reader to pass over.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated metadata")
        yield


def _open_zarr(source: Any, options: dict[str, Any]) -> xr.Dataset:
    require("zarr")
    try:
        with _quiet_on_consolidation():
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
