"""xarray datasets to and from the parts that the native module takes."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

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


class _Axis(NamedTuple):
    name: str
    labels: Any
    attrs_json: str


class _Variable(NamedTuple):
    name: Any
    cells: Any
    attrs_json: str
    on_time: bool
    on_symbol: bool
    is_coordinate: bool

    def dims(self, time: _Axis, symbol: _Axis) -> tuple[str, ...]:
        """The names of the axes that it lies on."""
        return (time.name,) * self.on_time + (symbol.name,) * self.on_symbol


def _likeliest_time(dataset: xr.Dataset, dims: list[str]) -> str:
    usual = [name for name in _TIME_NAMES if name in dims]
    dated = [dim for dim in dims if isinstance(dataset.indexes.get(dim), pd.DatetimeIndex)]
    return [*usual, *dated, *dims, "timestamp"][0]


def _axes(dataset: xr.Dataset, time: str | None, symbol: str | None) -> tuple[str, str]:
    """The names of the two axes: as given, by their usual names, by the type of their labels, or in order."""
    dims = [str(dim) for dim in dataset.dims]
    if not symbol and "symbol" in dims and time != "symbol":
        symbol = "symbol"
    time = time or _likeliest_time(dataset, [dim for dim in dims if dim != symbol])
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
        unit, _ = np.datetime_data(flat.dtype)
        if unit not in ("s", "ms", "us", "ns"):
            flat = flat.astype("M8[s]")
        return pa.array(flat.view("i8")).view(pa.from_numpy_dtype(flat.dtype))
    if flat.dtype.kind in "OUST":
        texts = flat.astype(str) if flat.dtype.kind == "S" else flat
        array = array_in(name, pd.Series(texts, dtype=object))
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    return array_in(name, flat.astype(flat.dtype.newbyteorder("="), copy=False))


def empty_variable(name: str, dtype: Any) -> _Variable:
    """A variable on both axes, with a type and no cells."""
    cells = cells_in(name, np.empty(0, dtype))
    return _Variable(name, cells, "{}", on_time=True, on_symbol=True, is_coordinate=False)


def _axis_in(dataset: xr.Dataset, dim: str, empty_type: pa.DataType) -> _Axis:
    """`empty_type` is the type of an axis that has no label to tell it by."""
    if dim not in dataset.dims:
        if dim in dataset.variables:
            raise InvalidInput(f"{dim!r} is one label and not an axis; select it with a list, or use expand_dims")
        return _Axis(dim, pa.array([], empty_type), "{}")
    if dim not in dataset.indexes:
        raise InvalidInput(f"dimension {dim!r} has no labels; give it a coordinate")
    labels = array_in(dim, dataset.indexes[dim])
    if len(labels) == 0 and pa.types.is_null(labels.type):
        labels = pa.array([], empty_type)
    return _Axis(dim, labels, to_json(dataset.variables[dim].attrs, dim))


def _variable_in(dataset: xr.Dataset, name: Hashable, time: str, symbol: str) -> _Variable:
    variable = dataset.variables[name]
    dims = [dim for dim in (time, symbol) if dim in variable.dims]
    return _Variable(
        name,
        cells_in(name, variable.transpose(*dims).data),
        to_json(variable.attrs, name),
        on_time=time in dims,
        on_symbol=symbol in dims,
        is_coordinate=name in dataset.coords,
    )


def dataset_in(data: Any, time_dim: str | None, symbol_dim: str | None) -> tuple[Any, ...]:
    """The parts of a dataset, or a long frame with the names of its two label columns."""
    if not type(data).__module__.startswith("xarray"):
        return frame_in(data, time_dim or "timestamp"), time_dim, symbol_dim
    dataset = data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value")
    time_dim, symbol_dim = _axes(dataset, time_dim, symbol_dim)
    time = _axis_in(dataset, time_dim, pa.timestamp("ns"))
    symbol = _axis_in(dataset, symbol_dim, pa.string())
    names = [name for name in dataset.variables if name not in (time_dim, symbol_dim)]
    variables = [_variable_in(dataset, name, time_dim, symbol_dim) for name in names]
    return time, symbol, variables, to_json(dataset.attrs, "the dataset")


def cells_out(array: Any) -> np.ndarray[Any, Any]:
    """The reverse of `cells_in`, without a copy where NumPy can share the array."""
    if array.typestr is not None:
        return np.asarray(array)
    return np.array(pa.array(array).to_numpy(zero_copy_only=False))


def _labels_out(axis: _Axis) -> pd.Index:
    values = pandas_values(axis.labels) if axis.labels.zone else cells_out(axis.labels)
    return pd.Index(values, dtype=values.dtype, name=axis.name, copy=False)


def _named(parts: Any) -> tuple[_Axis, _Axis, list[_Variable], dict[str, Any]]:
    """The time axis, the symbol axis, the variables and the attributes, from the native module's plain tuples."""
    time, symbol, variables, attrs_json = parts
    return _Axis(*time), _Axis(*symbol), [_Variable(*variable) for variable in variables], from_json(attrs_json)


def dataset_out(parts: Any) -> xr.Dataset:
    """A dataset over the arrays of a read, without a copy."""
    xarray = require("xarray")
    time, symbol, variables, attrs = _named(parts)
    labels = {axis.name: _labels_out(axis) for axis in (time, symbol)}
    coords = {axis.name: (axis.name, labels[axis.name], from_json(axis.attrs_json)) for axis in (time, symbol)}
    data: dict[str, Any] = {}
    for variable in variables:
        dims = variable.dims(time, symbol)
        values = cells_out(variable.cells).reshape([len(labels[dim]) for dim in dims])
        held = coords if variable.is_coordinate else data
        held[variable.name] = xarray.Variable(dims, values, from_json(variable.attrs_json), fastpath=bool(dims))
    dataset: xr.Dataset = xarray.Dataset(data, coords, attrs)
    return dataset


def _variable_info(variable: _Variable, time: _Axis, symbol: _Axis) -> VariableInfo:
    dtype = cells_out(variable.cells).dtype
    return VariableInfo(variable.dims(time, symbol), dtype, from_json(variable.attrs_json), variable.is_coordinate)


def info_out(parts: Any, grid: tuple[int, int], as_of: int, commit: int) -> PanelInfo:
    """What a panel is, from the parts of its outline."""
    time, symbol, variables, attrs = _named(parts)
    return PanelInfo(
        time_dim=time.name,
        symbol_dim=symbol.name,
        times=_labels_out(time),
        symbols=_labels_out(symbol),
        time_attrs=from_json(time.attrs_json),
        symbol_attrs=from_json(symbol.attrs_json),
        variables={variable.name: _variable_info(variable, time, symbol) for variable in variables},
        attrs=attrs,
        grid=grid,
        as_of=pd.Timestamp(as_of, tz="UTC"),
        commit=commit,
    )
