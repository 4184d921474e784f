"""Values on their way into DuckDB and out of it, whose types are not all those of a store."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_DAY_MICROSECONDS = 86_400 * 10**6
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


def parameters_in(given: Any) -> Any:
    """NumPy's scalars as Python's own, and times with nanoseconds as text, since DuckDB would drop those."""
    if isinstance(given, Mapping):
        return {name: parameters_in(value) for name, value in given.items()}
    if isinstance(given, list | tuple):
        return [parameters_in(value) for value in given]
    if isinstance(given, np.datetime64):
        return parameters_in(pd.Timestamp(given))
    if isinstance(given, np.timedelta64):
        return pd.Timedelta(given)
    if isinstance(given, pd.Timestamp) and given.nanosecond:
        return given.isoformat()
    return given.item() if isinstance(given, np.generic) else given


def answer_out(answer: pa.Table, stored: Mapping[str, pa.DataType]) -> pa.Table:
    """An answer in the types that a read has, where they hold its values. `stored` has those of the tables' columns."""
    for at, field in enumerate(answer.schema):
        column = answer.column(at)
        if pa.types.is_interval(field.type):
            column = _as_durations(column.combine_chunks())
        with contextlib.suppress(pa.ArrowInvalid):
            column = column.cast(_usual_type(column.type, stored.get(field.name, pa.null())))
        answer = answer.set_column(at, field.name, column)
    return answer


def _usual_type(given: pa.DataType, stored: pa.DataType) -> pa.DataType:
    unit = getattr(stored, "unit", "ns")
    if pa.types.is_timestamp(given) and given.unit == "us":
        return pa.timestamp(unit, given.tz)
    if pa.types.is_duration(given):
        return pa.duration(unit)
    # DuckDB makes a sum of integers 128 bits wide.
    return pa.int64() if given == pa.decimal128(38, 0) != stored else given


def _as_durations(intervals: pa.Array) -> pa.Array:
    """Unless some have months, which are of no fixed length."""
    if len(intervals) == 0:
        return pa.array([], pa.duration("us"))
    is_null = pc.is_null(intervals).to_numpy(zero_copy_only=False)
    parts = np.frombuffer(intervals.buffers()[1], _INTERVAL, len(intervals), intervals.offset * _INTERVAL.itemsize)
    if parts["months"][~is_null].any():
        return intervals
    microseconds = parts["days"].astype(np.int64) * _DAY_MICROSECONDS + parts["nanoseconds"] // 1_000
    return pa.array(microseconds, pa.duration("us"), mask=is_null)
