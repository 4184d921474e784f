"""xarray datasets to and from the parts that the native module takes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ._attributes import KIND, from_json, to_json
from ._errors import InvalidInput, require
from ._frames import array_in, frame_in, pandas_values
from ._results import PanelInfo, VariableInfo

if TYPE_CHECKING:
    import xarray as xr

_TIME_NAMES = ("timestamp", "time", "date", "valid_time")
# The attribute of an axis that xarray had no labels for, and whose labels here are its positions.
_UNLABELLED = f"{KIND}.unlabelled"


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
    further: list[str]
    dims: list[str]


class _Parts(NamedTuple):
    time: _Axis
    symbol: _Axis
    further: list[_Axis]
    variables: list[_Variable]
    attrs_json: str

    def axes(self) -> list[_Axis]:
        """All of them, time first."""
        return [self.time, self.symbol, *self.further]

    def layout(self, variable: _Variable) -> list[str]:
        """The names of a variable's axes, in the order in which the engine's cells run."""
        return [self.time.name] * variable.on_time + variable.further + [self.symbol.name] * variable.on_symbol


def _likeliest_time(dataset: xr.Dataset, dims: list[str]) -> str:
    if usual := [name for name in _TIME_NAMES if name in dims]:
        return usual[0]
    dated = [dim for dim in dims if isinstance(dataset.indexes.get(dim), pd.DatetimeIndex)]
    return [*dated, *dims, "timestamp"][0]


def _axes(dataset: xr.Dataset, time: str | None, symbol: str | None) -> tuple[str, str]:
    """The names of the time and the symbol axis: as given, by their usual names, or by their labels."""
    dims = [str(dim) for dim in dataset.dims]
    if not symbol and "symbol" in dims and time != "symbol":
        symbol = "symbol"
    time = time or _likeliest_time(dataset, [dim for dim in dims if dim != symbol])
    others = [dim for dim in dims if dim != time]
    symbol = symbol or max(others, key=dataset.sizes.__getitem__, default="symbol")
    if (absent := [name for name in (time, symbol) if name not in dims]) and set(dims) - {time, symbol}:
        raise InvalidInput(f"the data has no dimension {absent[0]!r}; it has {dims}")
    return time, symbol


def cells_in(name: object, values: Any) -> pa.Array:
    """A variable's cells, row by row. NaN and NaT are values here, and only a missing text is null."""
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return array_in(name, pd.Series(values))
    flat = np.asarray(values).ravel()
    if not flat.dtype.isnative:
        flat = flat.astype(flat.dtype.newbyteorder("="))
    if flat.dtype.kind in "Mm":
        unit, _ = np.datetime_data(flat.dtype)
        if unit not in ("s", "ms", "us", "ns"):
            flat = flat.astype(f"{flat.dtype.kind}8[s]")
        return pa.array(flat.view("i8")).view(pa.from_numpy_dtype(flat.dtype))
    if flat.dtype.kind in "OUST":
        texts = flat.astype(str) if flat.dtype.kind == "S" else flat
        array = array_in(name, pd.Series(texts, dtype=object))
        return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    return array_in(name, flat)


def empty_variable(name: str, dtype: Any) -> _Variable:
    """A variable on all axes, with a type and no cells."""
    cells = cells_in(name, np.empty(0, dtype))
    return _Variable(name, cells, "{}", on_time=True, on_symbol=True, is_coordinate=False, further=[], dims=[])


def _axis_in(dataset: xr.Dataset, indexes: Mapping[Any, pd.Index], dim: str, empty_type: pa.DataType) -> _Axis:
    """`empty_type` is the type of an axis that has no label to tell it by."""
    if dim not in dataset.dims:
        if dim in dataset.variables:
            raise InvalidInput(f"{dim!r} is one label and not an axis; select it with a list, or use expand_dims")
        return _Axis(dim, pa.array([], empty_type), "{}")
    if dim not in indexes:
        if len(dataset.dims) > 2 and not pa.types.is_timestamp(empty_type):
            return _Axis(dim, pa.array(np.arange(dataset.sizes[dim])), to_json({_UNLABELLED: True}, dim))
        raise InvalidInput(f"dimension {dim!r} has no labels; give it a coordinate")
    index, variable = indexes[dim], dataset.variables[dim]
    if type(index).__name__ == "CFTimeIndex":
        raise InvalidInput(
            f"dimension {dim!r} is in the calendar {index.calendar}; use xarray's convert_calendar first"
        )
    labels = cells_in(dim, variable.values) if variable.dtype.kind == "S" else array_in(dim, index)
    if len(labels) == 0 and pa.types.is_null(labels.type):
        labels = pa.array([], empty_type)
    return _Axis(dim, labels, to_json(variable.attrs, dim))


def _variable_in(dataset: xr.Dataset, name: Hashable, time: str, symbol: str) -> _Variable:
    variable = dataset.variables[name]
    dims = [str(dim) for dim in variable.dims]
    further = [dim for dim in dims if dim not in (time, symbol)]
    layout = [dim for dim in (time, *further, symbol) if dim in dims]
    # While it is lazy, xarray would transpose it by fetching each cell through an index of its own.
    laid_out = variable if layout == dims else variable.compute().transpose(*layout)
    return _Variable(
        name,
        cells_in(name, laid_out.data),
        to_json(variable.attrs, name),
        on_time=time in dims,
        on_symbol=symbol in dims,
        is_coordinate=name in dataset.coords,
        further=further,
        dims=dims,
    )


def dataset_in(
    data: Any, time_dim: str | None, symbol_dim: str | None, further_dims: list[str] | None
) -> tuple[Any, ...]:
    """The parts of a dataset, or a long frame with the names of its label columns."""
    if not type(data).__module__.startswith("xarray"):
        return frame_in(data, time_dim or "timestamp"), time_dim, symbol_dim, further_dims
    dataset = data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value")
    time_dim, symbol_dim = _axes(dataset, time_dim, symbol_dim)
    # xarray builds this anew each time that it is asked.
    indexes = dataset.indexes
    time = _axis_in(dataset, indexes, time_dim, pa.timestamp("ns"))
    symbol = _axis_in(dataset, indexes, symbol_dim, pa.string())
    further = [
        _axis_in(dataset, indexes, dim, pa.string()) for dim in dataset.dims if dim not in (time_dim, symbol_dim)
    ]
    names = [name for name in dataset.variables if name not in dataset.dims]
    variables = [_variable_in(dataset, name, time_dim, symbol_dim) for name in names]
    return _Parts(time, symbol, further, variables, to_json(dataset.attrs, "the dataset"))


def cells_out(array: Any) -> np.ndarray[Any, Any]:
    """The reverse of `cells_in`, without a copy where NumPy can share the array."""
    if array.typestr is not None:
        return np.asarray(array)
    return np.array(pa.array(array).to_numpy(zero_copy_only=False))


def _labels_out(axis: _Axis) -> pd.Index:
    values = pandas_values(axis.labels) if axis.labels.zone else cells_out(axis.labels)
    return pd.Index(values, dtype=values.dtype, name=axis.name, copy=False)


def _named(parts: Any) -> _Parts:
    """From the native module's plain tuples."""
    time, symbol, further, variables, attrs_json = parts
    axes = [_Axis(*axis) for axis in further]
    return _Parts(_Axis(*time), _Axis(*symbol), axes, [_Variable(*variable) for variable in variables], attrs_json)


def coordinates(labels: Mapping[str, pd.Index], attrs: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """What xarray takes for the axes. One that came without labels gets them only where its positions would mislead."""
    coords = {}
    for (dim, index), own in zip(labels.items(), attrs, strict=True):
        if _UNLABELLED not in own or not np.array_equal(index, np.arange(len(index))):
            coords[dim] = (dim, index, {key: value for key, value in own.items() if key != _UNLABELLED})
    return coords


def dataset_out(read: Any) -> xr.Dataset:
    """A dataset over the arrays of a read, without a copy."""
    xarray = require("xarray")
    parts = _named(read)
    labels = {axis.name: _labels_out(axis) for axis in parts.axes()}
    coords = coordinates(labels, [from_json(axis.attrs_json) for axis in parts.axes()])
    data: dict[str, Any] = {}
    for variable in parts.variables:
        dims, layout = tuple(variable.dims), parts.layout(variable)
        values = cells_out(variable.cells).reshape([len(labels[dim]) for dim in layout])
        values = values.transpose([layout.index(dim) for dim in dims])
        held = coords if variable.is_coordinate else data
        held[variable.name] = xarray.Variable(dims, values, from_json(variable.attrs_json), fastpath=bool(dims))
    dataset: xr.Dataset = xarray.Dataset(data, coords, from_json(parts.attrs_json))
    return dataset


def _variable_info(variable: _Variable) -> VariableInfo:
    dtype = cells_out(variable.cells).dtype
    return VariableInfo(tuple(variable.dims), dtype, from_json(variable.attrs_json), variable.is_coordinate)


def info_out(parts: Any, grid: tuple[int, int], as_of: int, commit: int) -> PanelInfo:
    """What a panel is, from the parts of its outline."""
    time, symbol, further, variables, attrs_json = _named(parts)
    return PanelInfo(
        time_dim=time.name,
        symbol_dim=symbol.name,
        times=_labels_out(time),
        symbols=_labels_out(symbol),
        time_attrs=from_json(time.attrs_json),
        symbol_attrs=from_json(symbol.attrs_json),
        variables={variable.name: _variable_info(variable) for variable in variables},
        attrs=from_json(attrs_json),
        grid=grid,
        as_of=pd.Timestamp(as_of, tz="UTC"),
        commit=commit,
        further_labels={axis.name: _labels_out(axis) for axis in further},
        further_attrs={axis.name: from_json(axis.attrs_json) for axis in further},
    )
