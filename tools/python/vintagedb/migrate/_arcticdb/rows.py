"""What ArcticDB reads, as a flat frame whose column names a store accepts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._errors import InvalidInput
from .source import ALL, NOTHING, Window, nanoseconds

TIME = "valid_time"
# The provenance that a sidecar store stamps on each row.
STAMPS = ["as_of", "source", "source_url", "fetched_at", "vintage_reconstructed"]
_RESERVED = {*STAMPS, "version", "retracted"}


@dataclass(frozen=True)
class Rows:
    """A version, or a window of it, with its index as columns."""

    frame: pd.DataFrame
    # The columns that identified a row in the index, besides its time and its symbol.
    levels: tuple[str, ...]
    symbol_column: str | None
    # Whether its time was the index's first level, by which ArcticDB sorts and cuts.
    is_cut_by_time: bool
    # The old and new names of the columns that could not keep theirs.
    renamed: dict[str, str]
    stamps: pd.DataFrame | None

    @property
    def has_time(self) -> bool:
        return TIME in self.frame

    @property
    def form(self) -> tuple[Any, ...]:
        """What has to be the same in all versions of one copy."""
        return (self.levels, self.symbol_column) if self.has_time else ()


@dataclass
class _Column:
    name: Any
    values: pd.Series
    # Its place in the index, if it came from there.
    level: int | None = None


@dataclass(frozen=True)
class Flattener:
    """The caller's choices of names."""

    rename: Mapping[Any, str]
    symbol_level: str | int | None

    def flatten(self, data: Any) -> Rows:
        frame = _as_frame(data)
        stamps = frame[STAMPS].reset_index(drop=True) if all(name in frame for name in STAMPS) else None
        columns = _columns(frame if stamps is None else frame.drop(columns=STAMPS))
        has_levels = frame.index.nlevels > 1
        symbol = next((it for it in columns if has_levels and self._is_symbol_level(it)), None)
        for column in columns:
            column.name = self.rename.get(column.name, self.rename.get(str(column.name), column.name))

        time = _time_of([it for it in columns if it is not symbol])
        flat = {} if time is None else {TIME: _times(time)}
        others = [it for it in columns if it is not time and not _says_nothing(it, flat.get(TIME), has_levels)]
        levels, symbol_column, renamed = [], None, {}
        for column, name in zip(others, _free_names(others, time is not None, has_levels), strict=True):
            flat[name] = column.values
            if column.name is not None and name != column.name:
                renamed[repr(column.name)] = name
            if column is symbol and time is not None:
                symbol_column = name
                flat[name] = _symbols(column)
            elif column.level is not None and (has_levels or (time is None and not _only_numbers_rows(column))):
                levels.append(name)
        is_cut_by_time = time is not None and time.level == 0
        return Rows(pd.DataFrame(flat, copy=False), tuple(levels), symbol_column, is_cut_by_time, renamed, stamps)

    def _is_symbol_level(self, column: _Column) -> bool:
        return None not in (self.symbol_level, column.level) and self.symbol_level in (column.name, column.level)


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, np.ndarray) and data.ndim in (1, 2):
        return pd.DataFrame(data if data.ndim == 2 else {"value": data})
    if isinstance(data, np.ndarray):
        raise InvalidInput(f"it is an array of {data.ndim} dimensions; give it labels and write it to a panel")
    raise InvalidInput("it is a pickle or only metadata, and a store holds columns; write it to ArcticDB as a frame")


def _columns(frame: pd.DataFrame) -> list[_Column]:
    index = frame.index
    levels = [_Column(name, _plain(index.get_level_values(at)), at) for at, name in enumerate(index.names)]
    return levels + [_Column(name, _plain(values)) for name, values in frame.items()]


def _plain(values: pd.Series | pd.Index) -> pd.Series:
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return pd.Series(np.asarray(values) if is_categorical else values.array, copy=False)


def _time_of(columns: list[_Column]) -> _Column | None:
    named = (it for it in reversed(columns) if it.name == TIME)
    in_index = (it for it in columns if it.level is not None and it.values.dtype.kind == "M")
    return next(named, next(in_index, None))


def _times(column: _Column) -> pd.Series:
    """Times keep their zone, since a rule for `known` counts its days there."""
    try:
        is_zoned = isinstance(column.values.dtype, pd.DatetimeTZDtype)
        times = column.values if is_zoned else pd.to_datetime(column.values, utc=True, cache=False)
    except ValueError as error:
        raise InvalidInput(f"its column {TIME} holds no times ({error}); give it another name with rename=") from error
    if times.hasnans:
        raise InvalidInput(f"{times.isna().sum()} of its rows have no time (NaT); drop them in ArcticDB")
    return times


def _symbols(column: _Column) -> pd.Series:
    if column.values.hasnans:
        raise InvalidInput(f"its level {column.name!r} has nulls, which name no symbol; leave out symbol_level")
    return column.values.astype(str)


def _only_numbers_rows(column: _Column) -> bool:
    return column.name is None and column.values.dtype.kind in "iu"


def _says_nothing(column: _Column, times: pd.Series | None, has_levels: bool) -> bool:
    """Whether a column is an index that only counts the rows, or repeats their times."""
    if column.level is None or has_levels:
        return False
    if times is None:
        return _only_numbers_rows(column) and np.array_equal(column.values, np.arange(len(column.values)))
    if column.values.dtype.kind == "M":
        return bool((pd.to_datetime(column.values, utc=True) == times).all())
    return _only_numbers_rows(column)


def _free_names(columns: list[_Column], has_time: bool, has_levels: bool) -> list[str]:
    """Each name as text. One that is reserved or repeated gains underscores until it is free."""
    wanted = [_wanted_name(column, has_levels) for column in columns]
    reserved = _RESERVED if has_time else {*_RESERVED, "row_order"}
    names: dict[str, None] = {}
    for column, name in zip(columns, wanted, strict=True):
        is_reserved = name in reserved or name == TIME or (name == "symbol" and column.level is not None and has_time)
        if is_reserved or name in names:
            name += "_"
            while name in names or name in wanted:
                name += "_"
        names[name] = None
    return list(names)


def _wanted_name(column: _Column, has_levels: bool) -> str:
    if column.name is None and column.level is not None:
        return f"level_{column.level}" if has_levels else "index"
    return str(column.name) or "unnamed"


def within(frame: pd.DataFrame, window: Window) -> pd.DataFrame:
    """The rows whose times lie in a window."""
    if window == ALL or TIME not in frame:
        return frame
    times = nanoseconds(frame[TIME])
    return frame[(times >= window.first) & (times <= window.last)]


def extent(frame: pd.DataFrame) -> Window:
    """From the first time of some rows to their last. Without rows, it is `NOTHING`."""
    if not len(frame):
        return NOTHING
    times = nanoseconds(frame[TIME])
    return Window(int(times.min()), int(times.max()))


def zone_of_dates(frame: pd.DataFrame) -> str | None:
    """The zone in which the times of some rows are all midnights: UTC if it is one, or else their own."""
    times = pd.DatetimeIndex(frame[TIME])
    if _are_midnights(times.tz_convert(None)):
        return "UTC"
    return str(times.tz) if _are_midnights(times.tz_localize(None)) else None


def _are_midnights(clock_times: pd.DatetimeIndex) -> bool:
    return bool((clock_times == clock_times.normalize()).all())


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of some frames. Empty ones have no say in the types."""
    with_rows = [frame for frame in frames if len(frame)]
    if len({frame[TIME].dtype for frame in with_rows}) > 1:
        with_rows = [frame.assign(**{TIME: frame[TIME].dt.tz_convert("UTC")}) for frame in with_rows]
    return pd.concat(with_rows, ignore_index=True) if with_rows else frames[0]


def absent_from(frame: pd.DataFrame, others: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """Those of the other rows whose ids a frame lacks."""
    if not len(frame) or not len(others):
        return others
    return others[~_ids(others, ids).isin(_ids(frame, ids))]


def _ids(frame: pd.DataFrame, ids: list[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([nanoseconds(frame[name]) if name == TIME else frame[name] for name in ids])
