"""A symbol's history, as the steps by which it is copied."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..._errors import NotFound
from ..._store import Store, Transaction
from .rows import TIME, Flattener
from .source import ALL, NOTHING, Change, Source, Version, Window

TABLE = "table"
# The end of a source_url that says when its version was written.
WRITTEN = r"@(\d{4}-\d\d-\d\dT[\d:.]+\+00:00)$"


@dataclass(frozen=True)
class Shape:
    """What a symbol becomes. `mode` is that of its library, or `TABLE`."""

    mode: str
    keys: tuple[str, ...] = ()
    key_types: tuple[str, ...] = ()
    # The column that divides it into several symbols.
    symbol_column: str | None = None
    # The mode as the caller spelt it, for the name of a library.
    mode_word: str | None = field(default=None, compare=False)

    @property
    def is_plain(self) -> bool:
        """Whether a store in format 1 can hold it."""
        return self.mode not in (TABLE, "events") and not self.keys and self.symbol_column is None

    def __str__(self) -> str:
        keys = f", keyed by {', '.join(self.keys)}" if self.keys else ""
        symbols = f", a symbol for each {self.symbol_column}" if self.symbol_column else ""
        return f"{self.mode}{keys}{symbols}"


@dataclass
class Step:
    """A version, and the as_of from which its copy shows it."""

    version: Version
    known_from: pd.Timestamp
    change: Change = field(default_factory=Change)
    # Whether ArcticDB can read it by windows of time, and those of the whole version.
    is_cut: bool = False
    windows: tuple[Window, ...] = (ALL,)
    # From its first time to its last, where it is cut.
    extent: Window = ALL
    # Other names for the columns whose type this version changed beyond widening.
    retyped: dict[str, str] = field(default_factory=dict)
    has_metadata: bool = False
    # The times of the rows that it adds although, by the rule, an earlier version should have had them.
    late: Window = NOTHING


@dataclass(frozen=True)
class Moment:
    """Where to read a copy so as to see a step."""

    step: Step
    as_of: pd.Timestamp | None = None
    at_commit: int | str | None = None
    # Rows of later steps may show too, if a rule has dated them back to this time or before.
    dated_back_to: pd.Timestamp | None = None


class History(ABC):
    """One symbol on its way. A *position* in it is a number of steps."""

    def __init__(self, source: Source, flattener: Flattener, name: str, shape: Shape, steps: list[Step]) -> None:
        self.source = source
        self.flattener = flattener
        self.name = name
        self.shape = shape
        self.steps = steps
        self.is_deleted = source.newest(name) is None
        # The library or table that it goes to.
        self.target = ""
        # How much of it the store had before this run, as a position and as a time.
        self.held = 0
        self.held_until: pd.Timestamp | None = None
        # Where this run goes on writing.
        self.position = 0
        # The zone, other than UTC, in which its times are dates.
        self.local_zone: str | None = None
        self._times = pd.DatetimeIndex([step.known_from for step in steps], tz="UTC")

    @abstractmethod
    def read(self, step: Step, window: Window = ALL) -> pd.DataFrame:
        """The rows that the copy should have at a step."""

    @abstractmethod
    def write(self, store: Store, transaction: Transaction, positions: range) -> None:
        """Write the steps that start at these positions."""

    @abstractmethod
    def copied_vintages(self, store: Store) -> pd.Series:
        """The commit of each vintage that is copied already, by the time that its step is known from."""

    def resume(self, store: Store) -> None:
        """Find how much of it an earlier run has copied."""
        copied = self.copied_vintages(store)
        self.held_until = copied.index.max() if len(copied) else None
        self.held = 0 if self.held_until is None else self._position_at(self.held_until)

    def is_past(self, position: int) -> bool:
        """Whether the store had a later version before this run."""
        is_later = self.held_until is not None and self.held_until > self.steps[position - 1].known_from
        return is_later or self.held > position

    def positions_at(self, store: Store, commits: Iterable[int]) -> Iterator[range]:
        """For each commit, where the copy may have stood. A step that changes nothing leaves no trace."""
        copied = self.copied_vintages(store)
        for commit in commits:
            earlier, later = copied.index[copied <= commit], copied.index[copied > commit]
            last = self._position_at(later.min() - pd.Timedelta(1)) if len(later) else len(self.steps)
            yield range(self._position_at(earlier.max()), last + 1) if len(earlier) else range(0)

    @property
    def needs_format_2(self) -> bool:
        return not self.shape.is_plain

    @property
    def provenance(self) -> dict[str, Any]:
        """What marks the vintages that a copy wrote."""
        marks = {"source": "arcticdb, deleted there" if self.is_deleted else "arcticdb"}
        return marks | {"source_url": f"arcticdb:{self.name}"} if self.shape.symbol_column else marks

    def has_own_url(self, vintages: pd.DataFrame) -> pd.Series:
        """Which vintages of a divided symbol's parts came from this symbol."""
        urls = vintages["source_url"].fillna("").str.replace(WRITTEN, "", regex=True)
        return urls == self.provenance["source_url"]

    def moments(self) -> Iterator[Moment]:
        """Where each step that is copied shows."""
        return (Moment(step, step.known_from) for step in self.steps[: self.position])

    def positions_by_snapshot(self) -> dict[str, int | None]:
        """Its position in each snapshot that has it, or None where that version is not copied."""
        positions = {step.version.number: at + 1 for at, step in reversed(list(enumerate(self.steps)))}
        versions = self.source.versions[self.name]
        return {snapshot: positions.get(it.number) for it in versions for snapshot in it.snapshots}

    def id_columns(self) -> list[str]:
        """The columns by which its rows are told apart, or for events sorted."""
        if self.shape.mode == TABLE:
            return list(self.shape.keys)
        return [*filter(None, [self.shape.symbol_column]), TIME, *self.shape.keys]

    def read_copy(self, store: Store, window: Window = ALL, **moment: Any) -> pd.DataFrame:
        """The copy at an `as_of` and `at_commit`, laid out as `read` gives the source."""
        if self.shape.mode == TABLE:
            return store.table(self.target).read(**moment)
        library = store.library(self.target, at_commit=moment.get("at_commit"))
        options = {"date_range": window.date_range(), "provenance": False, **moment}
        if self.shape.symbol_column:
            return library.read_many(**options).reset_index().rename(columns={"symbol": self.shape.symbol_column})
        return library.read_as_of(self.name, **options).reset_index()

    def stored_vintages(self, store: Store) -> Iterator[pd.DataFrame]:
        """The vintages of each symbol that it becomes, whoever wrote them."""
        with suppress(NotFound):
            if self.shape.mode == TABLE:
                yield store.table(self.target).vintages()
            else:
                library = store[self.target]
                yield from map(library.vintages, library.symbols() if self.shape.symbol_column else [self.name])

    def is_only_copied(self, store: Store) -> bool:
        """Whether the store has it, and only from copies like this one."""
        sources = {source for vintages in self.stored_vintages(store) for source in vintages["source"].unique()}
        return sources == {self.provenance["source"]}

    def drop(self, store: Store) -> None:
        """Remove its copy from the newest commit."""
        if self.shape.mode == TABLE:
            store.drop_table(self.target)
        elif self.shape.symbol_column:
            store.drop_library(self.target)
        else:
            store.drop_symbol(self.target, self.name)

    def _position_at(self, time: pd.Timestamp) -> int:
        """The number of steps that are known by a time."""
        return int(self._times.searchsorted(time, "right"))
