"""xarray datasets to and from the parts that the native module takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ._attributes import from_json, to_json
from ._errors import InvalidInput, require
from ._frames import array_in, frame_in, pandas_values
from ._results import PanelInfo, VariableInfo

if TYPE_CHECKING:
    import xarray as xr

_TIME_NAMES = ("timestamp", "time", "date", "valid_time")


def _axes(dataset: xr.Dataset, time: str | None, symbol: str | None) -> tuple[str, str]:
    """The names of the two axes: as given, by their usual names, by the type of their labels, or in order."""
    dims = [str(dim) for dim in dataset.dims]
    symbol = symbol or ("symbol" if "symbol" in dims and time != "symbol" else None)
    free = [dim for dim in dims if dim != symbol]
    dated = [dim for dim in free if isinstance(dataset.indexes.get(dim), pd.DatetimeIndex)]
    time = time or next(iter([name for name in _TIME_NAMES if name in free] + dated + free), "timestamp")
    symbol = symbol or next((dim for dim in dims if dim != time), "symbol")
    if further := [dim for dim in dims if dim not in (time, symbol)]:
        raise InvalidInput(
            f"a panel has the axes {time!r} and {symbol!r} only; select or unstack the dimensions {further}"
        )
    return time, symbol


def cells_in(name: object, values: Any) -> pa.Array:
    """A variable's cells, row by row. NaN and NaT are values here, and only a missing text is null."""
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return array_in(name, pd.Series(values))
    flat = np.asarray(values).ravel()
    if flat.dtype.kind == "M":
        flat = flat if np.datetime_data(flat.dtype)[0] in ("s", "ms", "us", "ns") else flat.astype("M8[s]")
        return pa.array(flat.view("i8")).view(pa.from_numpy_dtype(flat.dtype))
    if flat.dtype.kind in "OUST":
        array = array_in(name, pd.Series(flat.astype(str) if flat.dtype.kind == "S" else flat, dtype=object))
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    return array_in(name, flat.astype(flat.dtype.newbyteorder("="), copy=False))


def dataset_in(data: Any, time_dim: str | None, symbol_dim: str | None) -> tuple[Any, ...]:
    """The parts of a dataset, or a long frame with the names of its two label columns."""
    if not type(data).__module__.startswith("xarray"):
        return frame_in(data, time_dim or "timestamp"), time_dim, symbol_dim
    dataset = data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value")
    dims = _axes(dataset, time_dim, symbol_dim)
    axes = []
    for dim, empty in zip(dims, (pa.timestamp("ns"), pa.string()), strict=True):
        if dim in dataset.variables and dim not in dataset.dims:
            raise InvalidInput(f"{dim!r} is one label and not an axis; select it with a list, or use expand_dims")
        if dim in dataset.dims and dim not in dataset.indexes:
            raise InvalidInput(f"dimension {dim!r} has no labels; give it a coordinate")
        labels = array_in(dim, dataset.indexes[dim]) if dim in dataset.dims else pa.nulls(0)
        attrs = to_json(dataset.variables[dim].attrs if dim in dataset.dims else {}, dim)
        axes.append((dim, pa.array([], empty) if len(labels) == 0 and pa.types.is_null(labels.type) else labels, attrs))
    variables = []
    for name, variable in dataset.variables.items():
        if name not in dims:
            on = [dim in variable.dims for dim in dims]
            values = variable.transpose(*(dim for dim in dims if dim in variable.dims)).data
            variables.append((name, cells_in(name, values), to_json(variable.attrs, name), *on, name in dataset.coords))
    return *axes, variables, to_json(dataset.attrs, "the dataset")


def _cells_out(array: Any) -> np.ndarray[Any, Any]:
    if array.typestr is not None:
        return np.asarray(array)
    return np.array(pa.array(array).to_numpy(zero_copy_only=False))


def _labels_out(name: str, array: Any) -> pd.Index:
    values = pandas_values(array) if array.zone else _cells_out(array)
    return pd.Index(values, dtype=values.dtype, name=name, copy=False)


def _dims(parts: Any, on_time: bool, on_symbol: bool) -> tuple[str, ...]:
    return tuple(axis[0] for axis, is_on in zip(parts[:2], (on_time, on_symbol), strict=True) if is_on)


def dataset_out(parts: Any) -> xr.Dataset:
    """A dataset over the arrays of a read, without a copy."""
    xarray = require("xarray")
    labels = {name: _labels_out(name, array) for name, array, _ in parts[:2]}
    coords = {name: (name, labels[name], from_json(attrs)) for name, _, attrs in parts[:2]}
    data: dict[str, Any] = {}
    for name, array, attrs, on_time, on_symbol, is_coordinate in parts[2]:
        dims = _dims(parts, on_time, on_symbol)
        values = _cells_out(array).reshape([len(labels[dim]) for dim in dims])
        (coords if is_coordinate else data)[name] = xarray.Variable(dims, values, from_json(attrs), fastpath=bool(dims))
    dataset: xr.Dataset = xarray.Dataset(data, coords, from_json(parts[3]))
    return dataset


def info_out(parts: Any, grid: tuple[int, int], as_of: int, commit: int) -> PanelInfo:
    """What a panel is, from the parts of its outline."""
    time, symbol, variables, attrs = parts
    return PanelInfo(
        time_dim=time[0],
        symbol_dim=symbol[0],
        times=_labels_out(*time[:2]),
        symbols=_labels_out(*symbol[:2]),
        time_attrs=from_json(time[2]),
        symbol_attrs=from_json(symbol[2]),
        variables={
            name: VariableInfo(_dims(parts, on_time, on_symbol), _cells_out(array).dtype, from_json(own), is_coordinate)
            for name, array, own, on_time, on_symbol, is_coordinate in variables
        },
        attrs=from_json(attrs),
        grid=grid,
        as_of=pd.Timestamp(as_of, tz="UTC"),
        commit=commit,
    )
