"""Reading an ArcticDB library. Nothing else here calls ArcticDB, and nothing writes to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._errors import StorageError

_WINDOW_CELLS = 1 << 23
# What tells one stored segment from another. Versions share the segments that an append or update left alone.
_SEGMENT_ID = ["version_id", "creation_ts", "content_hash", "start_col"]


class Unreadable(StorageError):
    """ArcticDB could not read a symbol."""


class Window(NamedTuple):
    """A range of times in nanoseconds, with both its ends."""

    first: int
    last: int

    def date_range(self) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
        first = None if self.first == ALL.first else pd.Timestamp(self.first, tz="UTC")
        last = None if self.last == ALL.last else pd.Timestamp(self.last, tz="UTC")
        return first, last

    def clipped_to(self, other: Window) -> Window:
        return Window(max(self.first, other.first), min(self.last, other.last))


ALL = Window(pd.Timestamp.min.value, pd.Timestamp.max.value - 1)
NOTHING = Window(ALL.last, ALL.first)


@dataclass(frozen=True)
class Version:
    """A version of a symbol. One that was deleted or pruned lives on only in its snapshots."""

    symbol: str
    number: int
    written: pd.Timestamp
    snapshots: tuple[str, ...]
    is_deleted: bool

    @property
    def address(self) -> int | str:
        """The `as_of` under which ArcticDB finds it."""
        return self.snapshots[0] if self.is_deleted else self.number


@dataclass(frozen=True)
class Outline:
    """What can be told of a version without reading it whole. `head` is its first row, or None for a pickle."""

    head: Any
    is_sorted: bool = False
    metadata: Any = None


@dataclass(frozen=True)
class Change:
    """The times in which a version may differ from the one before, in windows that each fit in memory.

    `only_adds` says that the one before had no row in them.
    """

    windows: tuple[Window, ...] = (ALL,)
    only_adds: bool = False

    @property
    def span(self) -> Window:
        return Window(self.windows[0].first, self.windows[-1].last)


class Segments:
    """How ArcticDB has cut a version that is sorted by time."""

    def __init__(self, index: pd.DataFrame) -> None:
        self._ids = list(zip(*(index[name].tolist() for name in _SEGMENT_ID), strict=True))
        self._firsts = nanoseconds(index.index)
        # ArcticDB's end lies one nanosecond after the segment's last row.
        self._lasts = nanoseconds(index["end_index"]) - 1
        self._cells = ((index["end_row"] - index["start_row"]) * (index["end_col"] - index["start_col"] + 1)).to_numpy()

    def extent(self) -> Window:
        return Window(int(self._firsts.min()), int(self._lasts.max()))

    def windows(self, span: Window = ALL) -> tuple[Window, ...]:
        """Cut a span where segments start."""
        is_inside = (self._lasts >= span.first) & (self._firsts <= span.last)
        if self._cells[is_inside].sum() <= _WINDOW_CELLS:
            return (span,)
        cells_by_start = pd.Series(self._cells[is_inside]).groupby(self._firsts[is_inside]).sum()
        starts = [span.first]
        cells = 0
        for start, more in cells_by_start.items():
            if cells and cells + more > _WINDOW_CELLS and start > starts[-1]:
                starts.append(int(start))
                cells = 0
            cells += more
        lasts = [*(start - 1 for start in starts[1:]), span.last]
        return tuple(map(Window, starts, lasts))

    def _absent_from(self, other: Segments) -> Any:
        ids = set(other._ids)
        return np.array([own not in ids for own in self._ids])

    def change_since(self, before: Segments) -> Change:
        added, removed = self._absent_from(before), before._absent_from(self)
        if not added.any() and not removed.any():
            return Change((), only_adds=True)
        first = min([*self._firsts[added], *before._firsts[removed]])
        last = max([*self._lasts[added], *before._lasts[removed]])
        return Change(self.windows(Window(int(first), int(last))), only_adds=bool(first > before._lasts.max()))


class Source:
    """An ArcticDB library, with the versions that it had when this was made."""

    def __init__(self, library: Any, symbols: Iterable[str] | None) -> None:
        """Of symbols that are not among `symbols`, it knows only which snapshots have them."""
        self._library = library
        self.snapshots: dict[str, Any] = library.list_snapshots()
        # Asked for all its symbols or versions in the usual way, ArcticDB rewrites its own list of them.
        names = library._nvs.list_symbols(use_symbol_list=False) if symbols is None else symbols
        written: dict[tuple[str, int], pd.Timestamp] = {}
        for name in names:
            written |= _dates(library.list_versions(name, skip_snapshots=True))
        live = set(written)
        holders = defaultdict(list)
        for snapshot in sorted(self.snapshots):
            for key, date in _dates(library.list_versions(snapshot=snapshot, skip_snapshots=True)).items():
                written[key] = date
                holders[key].append(snapshot)
        self.versions: dict[str, list[Version]] = {}
        for key in sorted(written):
            version = Version(*key, written[key], tuple(holders[key]), is_deleted=key not in live)
            self.versions.setdefault(version.symbol, []).append(version)

    def newest(self, symbol: str) -> Version | None:
        """The version that a plain read gives, unless the symbol is absent or only in snapshots."""
        return next((it for it in reversed(self.versions.get(symbol, ())) if not it.is_deleted), None)

    def outline(self, version: Version) -> Outline:
        with _reading(version):
            description = self._library.get_description(version.symbol, as_of=version.address)
            if description.row_count is None:
                return Outline(None)
            # A NumPy array cannot be read in part.
            is_array = [column.name for column in description.columns] == ["ndarray"]
            first_row = None if is_array or not description.row_count else (0, 1)
            item = self._library.read(version.symbol, as_of=version.address, row_range=first_row)
        return Outline(item.data, description.sorted == "ASCENDING" and first_row is not None, item.metadata)

    def segments(self, version: Version) -> Segments:
        with _reading(version):
            return Segments(self._library._nvs.read_index(version.symbol, as_of=version.address))

    def read(self, version: Version, window: Window = ALL) -> Any:
        date_range = None if window == ALL else window.date_range()
        with _reading(version):
            return self._library.read(version.symbol, as_of=version.address, date_range=date_range).data

    def metadata(self, version: Version) -> Any:
        with _reading(version):
            return self._library.read_metadata(version.symbol, as_of=version.address).metadata


def _dates(listed: dict[Any, Any]) -> dict[tuple[str, int], pd.Timestamp]:
    """When each version was written, by its symbol and number."""
    return {(key.symbol, key.version): info.date for key, info in listed.items()}


@contextmanager
def _reading(version: Version) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        advice = "if it was deleted meanwhile, copy again"
        raise Unreadable(f"ArcticDB cannot read its version {version.number} ({error}); {advice}") from error


def nanoseconds(times: Any) -> Any:
    return pd.DatetimeIndex(times).as_unit("ns").asi8
