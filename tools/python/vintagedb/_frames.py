"""Frames in and out. They cross as Arrow or NumPy buffers."""

import datetime as dt
import functools
import os
from collections.abc import Callable, Collection
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from . import _native
from ._errors import InvalidInput, require
from ._values import period_ends

Output: TypeAlias = Literal["pandas", "polars", "arrow"]

_SMALL_ROWS = 1 << 15
_TEXT = pd.Series([""]).dtype

# A thread's first use of pyarrow's allocator takes a lock, which a thread that is ending may hold at a fork. The child
# would wait for it forever, so the forking thread has that first use in the parent.
os.register_at_fork(before=lambda: pa.allocate_buffer(1))


def _holds_periods(values: Any) -> bool:
    """Whether a column holds pandas periods: as its type, as categories or as objects."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _holds_periods(dtype.categories)
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        return len(values) > 0 and isinstance(next(iter(values)), pd.Period)
    return isinstance(dtype, pd.PeriodDtype)


def _holds_datetime_objects(values: Any) -> bool:
    if values.dtype != object:
        return False
    kinds = set(map(type, values)) - {type(pd.NaT)}
    return any(issubclass(kind, dt.datetime) for kind in kinds)


def _known_from(name: str, values: Any) -> Any:
    """A column of as_of. What became known in a period was surely known only at its end."""
    if not _holds_periods(values):
        return values
    try:
        return period_ends(values)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"column {name!r} cannot be read ({error}); give all its periods one length") from error


def _without_periods(rows: pa.Table | pa.RecordBatch, as_of_columns: Collection[str | None]) -> Any:
    """Arrow keeps a pandas period as a count of periods, which would pass for a plain integer."""
    for at, field in enumerate(rows.schema):
        if getattr(field.type, "extension_name", None) == "pandas.period":
            periods = rows.column(at).to_pandas()
            dated = _known_from(field.name, periods) if field.name in as_of_columns else periods
            rows = rows.set_column(at, field.name, array_in(field.name, dated))
    return rows


def array_in(name: object, values: Any) -> pa.Array:
    """A column as one Arrow array. NaN from pandas is null, a period is its start, and even lists are fixed-size."""
    try:
        if _holds_periods(values):
            values = pd.PeriodIndex(values).to_timestamp()
        array = pa.array(values, from_pandas=isinstance(values, pd.Series | pd.Index))
        # Arrow goes by the first value, and would cut the time of day off a datetime that follows a date.
        if pa.types.is_date(array.type) and _holds_datetime_objects(values):
            array = pa.array(pd.to_datetime(values, utc=True))
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise InvalidInput(f"column {name!r} cannot be stored ({error}); give all its values one type") from error
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if isinstance(array.type, pa.BaseExtensionType):
        raise InvalidInput(f"column {name!r} is {values.dtype}, which cannot be stored; convert it to a plain type")
    if pa.types.is_list(array.type):
        lengths = array.value_lengths().drop_null().unique()
        if len(lengths) == 1:
            return array.cast(pa.list_(array.type.value_type, lengths[0].as_py()))
    return array


def _contiguous(values: Any) -> Any:
    return np.require(values, requirements=["C", "A"])


def _column_in(name: str, values: Any) -> tuple[str, Any, str | None]:
    """A name, its values and their zone. The commonest types cross as NumPy's own memory, and the rest as Arrow."""
    dtype = values.dtype
    if isinstance(dtype, pd.DatetimeTZDtype) and dtype.tz is dt.timezone.utc:
        return name, _contiguous(values.array.to_numpy(dtype.base)), "UTC"
    if isinstance(dtype, np.dtype) and dtype.kind in "fiM" and dtype.itemsize == 8 and dtype.isnative:
        return name, _contiguous(values.values), None
    return name, array_in(name, values), None


def _column_name(name: Any) -> str:
    """A name as text. The parts of one with several levels are joined with "/"."""
    return "/".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)


def _from_pandas(
    frame: pd.DataFrame, time_column: str | None, as_of_columns: Collection[str | None], symbol_columns: Collection[str]
) -> list[tuple[str, Any, str | None]]:
    columns: list[tuple[str, Any]] = [(_column_name(name), values) for name, values in frame.items()]
    index = frame.index
    if time_column and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and time_column not in frame.columns:
        columns.insert(0, (time_column, index))
    else:
        named = [name for name in index.names if name is not None and name not in frame.columns]
        columns[:0] = [(_column_name(name), index.get_level_values(name)) for name in named]
    converted: list[tuple[str, Any, str | None]] = []
    for name, values in columns:
        is_many_objects = name in symbol_columns and values.dtype == object and len(values) > _SMALL_ROWS
        if is_many_objects and (texts := _native.repeated_texts(_contiguous(values.to_numpy()))):
            converted.append((name, texts, None))
            continue
        dated = _known_from(name, values) if name in as_of_columns else values
        converted.append(_column_in(name, dated))
    return converted


def frame_in(
    frame: Any,
    time_column: str | None = "valid_time",
    as_of_columns: Collection[str | None] = (),
    symbol_columns: Collection[str] = (),
) -> Any:
    """A frame as the native module takes it.

    A pandas DatetimeIndex becomes `time_column`. A period is its end in `as_of_columns`, and elsewhere its start.
    """
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if isinstance(frame, pd.DataFrame):
        return _from_pandas(frame, time_column, as_of_columns, symbol_columns)
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return _without_periods(frame, as_of_columns)
    if type(frame).__name__ == "LazyFrame":
        frame = frame.collect()
    if type(frame).__module__.startswith("polars") and hasattr(frame, "to_arrow"):
        # Its own stream gives a column of nulls a buffer that Arrow's rules do not allow.
        frame = frame.to_arrow()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InvalidInput(f"a {type(frame).__name__} is not a frame; give a pandas or polars frame, or an Arrow table")
    return frame


def _holds_times(level: pd.Index) -> bool:
    return isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) or level.inferred_type in ("date", "datetime")


def _with_time_level(frame: Any, taken: Collection[str | None], keys: Callable[[], list[str]]) -> Any:
    """A pandas frame whose only level of times, among those without another role, is named valid_time."""
    index = frame.index
    if isinstance(index, pd.DatetimeIndex) or "valid_time" in (*index.names, *getattr(frame, "columns", ())):
        return frame
    levels = index.levels if isinstance(index, pd.MultiIndex) else [index]
    times = [
        at for at, level in enumerate(levels) if _holds_times(level) and (level.name is None or level.name not in taken)
    ]
    if len(times) > 1:
        times = [at for at in times if levels[at].name not in keys()]
    if len(times) != 1:
        return frame
    if any(name is None for at, name in enumerate(index.names) if at != times[0]):
        raise InvalidInput("a level of the index has no name; name it to keep it as a column, or drop it")
    renamed = frame.copy(deep=False)
    renamed.index = index.set_names(["valid_time" if at == times[0] else name for at, name in enumerate(index.names)])
    return renamed


def series_in(
    frame: Any,
    time_column: str | None,
    keys: Callable[[], list[str]],
    as_of_columns: Collection[str | None] = (),
    symbol_columns: Collection[str] = (),
) -> Any:
    """A frame to write to a library. Unless `time_column` names its valid times, a pandas index may hold them.

    `keys` gives the library's keys, which are asked for only if several levels hold times.
    """
    if time_column is not None:
        return frame_in(frame, None, as_of_columns, symbol_columns)
    if isinstance(frame, pd.DataFrame | pd.Series):
        frame = _with_time_level(frame, (*as_of_columns, *symbol_columns), keys)
    return frame_in(frame, "valid_time", as_of_columns, symbol_columns)


def is_stream(frame: Any) -> bool:
    """Whether something that `frame_in` has returned makes its rows only as they are read."""
    return not isinstance(frame, list | pa.Table | pa.RecordBatch)


def table_in(frame: Any) -> Any:
    """A frame to write to a table. A pandas index is kept as columns, unless it only numbers the rows."""
    if isinstance(frame, pd.DataFrame | pd.Series) and None in frame.index.names and frame.index.dtype.kind not in "iu":
        frame = frame.reset_index() if len(frame) else frame
    return frame_in(frame, None)


def requests_in(requests: Any) -> Any:
    """The requests of a join or of features."""
    return frame_in(requests, None, as_of_columns=("as_of",))


def nullable(arrow_type: pa.DataType) -> Any:
    """The pandas type that keeps integers and bools exact beside their nulls."""
    if pa.types.is_boolean(arrow_type):
        return pd.BooleanDtype()
    if pa.types.is_integer(arrow_type):
        return pd.api.types.pandas_dtype(str(arrow_type).replace("uint", "UInt").replace("int", "Int"))
    return None


@functools.cache
def _one_in_utc(dtype: np.dtype[Any]) -> Any:
    """A pandas array of one time, in the unit of a NumPy type."""
    return pd.DatetimeIndex([0], dtype=pd.DatetimeTZDtype(np.datetime_data(dtype)[0], "UTC")).array


@functools.lru_cache(maxsize=64)
def _column_labels(*names: str) -> pd.Index:
    return pd.Index(names, dtype=_TEXT)


def pandas_values(array: Any) -> Any:
    """A result's column as pandas holds it, without a copy where NumPy can share it."""
    if array.typestr is not None:
        return np.asarray(array) if array.zone is None else _zoned(array, None).array
    if isinstance(_TEXT, np.dtype) and (stretches := array.stretches()):
        texts, counts = stretches
        return np.array(texts, dtype=object).repeat(counts)
    return _arrow_values(pa.array(array))


def _arrow_values(arrow: pa.Array | pa.ChunkedArray) -> Any:
    values = arrow.to_pandas(types_mapper=nullable if arrow.null_count else None)
    if isinstance(values.dtype, pd.api.extensions.ExtensionDtype):
        return values.array
    return values.to_numpy(copy=True)


def _zoned(array: Any, name: str | None) -> pd.DatetimeIndex:
    values = np.asarray(array)
    one = _one_in_utc(values.dtype)
    if len(values) <= _SMALL_ROWS:
        # Filling an array that has its zone already spares pandas' checks, which outweigh a short copy.
        times = one.repeat(len(values))
        times.asi8[:] = values.view("i8")
        utc = pd.DatetimeIndex(times, name=name, copy=False)
    else:
        utc = pd.DatetimeIndex(values.view("i8"), dtype=one.dtype, name=name, copy=False)
    return utc if array.zone == "UTC" else utc.tz_convert(array.zone)


def _index(array: Any, name: str) -> pd.Index:
    if array.typestr and array.zone:
        return _zoned(array, name)
    return pd.Index(pandas_values(array), name=name, copy=False)


def _to_pandas(frame: Any, index: str | None) -> pd.DataFrame:
    # pandas builds a frame from one block in half the time, which for a small one is worth a copy.
    if index and (found := frame.float_block(index, _SMALL_ROWS)):
        first, names, values = found
        block = np.asarray(values).reshape(len(names), -1).T
        return pd.DataFrame(block, _index(first, index), _column_labels(*names).copy(deep=True), copy=False)
    arrays = dict(frame.columns())
    labels = _index(arrays.pop(index), index) if index else None
    return pd.DataFrame({name: pandas_values(array) for name, array in arrays.items()}, index=labels, copy=False)


def frame_out(frame: Any, output: Output, index: str | None = "valid_time") -> Any:
    """A result in the kind that the caller asked for. In pandas the column `index` becomes the index."""
    if output == "pandas":
        return _to_pandas(frame, index)
    return table_out(pa.table(frame), output)


def keeps_index(requests: Any) -> bool:
    """Whether requests have a pandas index for their answers to keep. A named one has become a column."""
    return isinstance(requests, pd.DataFrame) and not any(requests.index.names)


def table_out(table: pa.Table, output: Output) -> Any:
    """The same for an Arrow table, without an index. Its columns may share a name."""
    if output == "pandas":
        frame = pd.DataFrame(dict(enumerate(map(_arrow_values, table.columns))), copy=False)
        return frame.set_axis(table.column_names, axis="columns")
    if output == "arrow":
        return table
    if output == "polars":
        return require("polars").from_arrow(table)
    raise InvalidInput(f"argument output: {output!r} is none of 'pandas', 'polars' and 'arrow'")
