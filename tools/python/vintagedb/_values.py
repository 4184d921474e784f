"""Times, lengths and labels as the native module takes them."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ._errors import InvalidInput

Time: TypeAlias = str | dt.date | np.datetime64 | pd.Period
Length: TypeAlias = str | dt.timedelta | np.timedelta64
Names: TypeAlias = str | Iterable[str] | None
Range: TypeAlias = tuple[Any, Any] | None


def plain(value: Any) -> Any:
    """A time or a length as text, a NumPy scalar as Python's own, and anything else as it is. A period is its start."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, pd.Timestamp) and value.tzinfo is dt.timezone.utc:
        # NumPy spells it three times as fast, which a small read notices.
        return f"{value.asm8}Z"
    if isinstance(value, dt.timedelta | np.timedelta64):
        return "NaT" if pd.isna(value) else f"{pd.Timedelta(value).value}ns"
    if isinstance(value, pd.Period):
        return value.start_time.isoformat()
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        # To NumPy a year or a month is its first instant, where as text it would be a whole period.
        return str(value.astype("M8[s]") if np.datetime_data(value.dtype)[0] in ("Y", "M") else value)
    return value.item() if isinstance(value, np.generic) else value


def period_ends(periods: Any) -> pd.DatetimeIndex:
    """The last nanosecond of each period, whatever the resolution in which pandas gives it."""
    ends = pd.PeriodIndex(periods).to_timestamp(how="end")
    return ends.as_unit("ns") + (pd.Timedelta(1, ends.unit) - pd.Timedelta(1, "ns"))


def latest(value: Any) -> Any:
    """As `plain`, but a period is its end, as an as_of and the end of a range need."""
    return plain(period_ends([value])[0] if isinstance(value, pd.Period) else value)


def stamp(value: Any) -> Any:
    """The as_of of a write. A midnight without a zone is how pandas and NumPy hold a date, so it is given as one."""
    text = latest(value)
    return re.sub(r"T[0:.]+$", "", text) if isinstance(value, dt.datetime | np.datetime64) else text


def listed(values: Any) -> list[Any] | None:
    """One value or many, as a list."""
    if values is None:
        return None
    if isinstance(values, slice):
        raise InvalidInput(f"{values} names no labels; give a list of them")
    if type(values).__name__ == "DataArray":
        values = getattr(values, "values", values)
    if isinstance(values, np.ndarray):
        values = np.atleast_1d(values)
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return [plain(value) for value in values] if is_many else [plain(values)]


def each_time(times: Any) -> Any:
    """One time or many, as a pandas index or a list of them as they were given."""
    if type(times).__name__ == "DataArray":
        times = np.atleast_1d(times.data) if times.ndim == 0 else times.to_index()
    elif isinstance(times, pa.Array | pa.ChunkedArray):
        times = times.to_pandas()
    if getattr(getattr(times, "dtype", None), "kind", None) == "M" and getattr(times, "ndim", 0) == 1:
        return pd.DatetimeIndex(times)
    each = list(times) if isinstance(times, Iterable) and not isinstance(times, str) else [times]
    if others := [time for time in each if not isinstance(time, str | dt.date | np.datetime64 | pd.Period)]:
        raise InvalidInput(f"argument times: {others[0]!r} is not a time; give text, datetimes, dates or periods")
    return each


def length(value: Length | None) -> Any:
    """A length of time as text."""
    if isinstance(value, dt.timedelta | np.timedelta64):
        if pd.Timedelta(value).value < 0:
            raise InvalidInput(f"the length of time {value} is negative; give it as a positive one")
        seconds, nanos = divmod(pd.Timedelta(value).value, 10**9)
        return f"{seconds}s {nanos}ns"
    return value


def moment(as_of: Time | None, date_range: Range, at_commit: int | str | None) -> dict[str, Any]:
    """The options that every read has."""
    if date_range is not None and not (isinstance(date_range, tuple | list) and len(date_range) == 2):
        raise InvalidInput("argument date_range: give a pair (first, last), with None for an open end")
    if isinstance(at_commit, bool):
        raise InvalidInput("argument at_commit: give a commit's number or a pin's name")
    start, end = date_range or (None, None)
    return {"as_of": latest(as_of), "start": plain(start), "end": latest(end), "at_commit": plain(at_commit)}
