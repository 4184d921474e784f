"""Copying a symbol whose versions are known only by when they were written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from ..._library_writer import LibraryWriter
from ..._options import writing
from ..._store import Store, Transaction
from .dating import Rule, Tally
from .history import TABLE, WRITTEN, History, Moment, Shape, Step
from .rows import TIME, Flattener, Rows, absent_from, extent, joined, within, zone_of_dates
from .source import ALL, NOTHING, Change, Source, Window


class PlainHistory(History):
    """A vintage for each version. Each is read only where it differs from the one before."""

    # Its newest rows, for their columns.
    template: Rows
    # The rule that dates its rows.
    known: str | None = None
    # Whether its mode was chosen by its history, and not by the caller.
    is_auto = False
    # Whether its first version has rows from long before it was written.
    is_backdated = False

    def __init__(self, source: Source, flattener: Flattener, name: str, shape: Shape, steps: list[Step]) -> None:
        super().__init__(source, flattener, name, shape, steps)
        # The rows that a version lacked although they were due: since the first version, and before it.
        self.late = Tally()
        self.dated_back = Tally()
        # The time of its first version. An earlier run may have copied one that is pruned by now.
        self._first_written = steps[0].known_from

    @property
    def needs_format_2(self) -> bool:
        return super().needs_format_2 or self.known is not None

    def read(self, step: Step, window: Window = ALL) -> pd.DataFrame:
        rows = self.flattener.flatten(self.source.read(step.version, window))
        frame = rows.frame.rename(columns=step.retyped) if step.retyped else rows.frame
        # An empty version may have any index, or none.
        ids = self.id_columns()
        if not len(frame) and not (set(ids) <= set(frame) and rows.has_time == (self.shape.mode != TABLE)):
            frame = self.template.frame.head(0)
        return (
            frame if TIME in frame or self.shape.mode == TABLE else frame.assign(**{TIME: pd.to_datetime([], utc=True)})
        )

    def copied_vintages(self, store: Store) -> pd.Series:
        commits: dict[pd.Timestamp, int] = {}
        for vintages in self.stored_vintages(store):
            is_ours = vintages["source"].isin(["arcticdb", self.provenance["source"]])
            if self.shape.symbol_column:
                is_ours &= self.has_own_url(vintages)
            ours = vintages[is_ours].drop_duplicates(["source_url", "fetched_at"])
            ours = ours.assign(written=_written(ours)).drop_duplicates("written")
            commits.update(zip(ours["written"], ours["commit"], strict=True))
        return pd.Series(list(commits.values()), pd.DatetimeIndex(list(commits), tz="UTC"), "int64")

    def resume(self, store: Store) -> None:
        super().resume(store)
        self.position = self.held
        copied = self.copied_vintages(store).index
        self._first_written = self._times.union(copied).min()
        if self.held == len(self.steps) and not self._times.isin(copied).any():
            # What the store has is all later, and from another library. These versions go under it.
            self.position = 0
        if self._follows_lost_version(self.held) and self.held < len(self.steps):
            self.steps[self.held].change = Change(self.steps[self.held].windows)

    def lacks_rule(self, store: Store) -> bool:
        """Whether its old rows were copied by a run without `known`, and so cannot be dated any more."""
        if self.known is None or not self.is_backdated or not self.position:
            return False
        return not any((it["as_of"] < _written(it)).any() for it in self.stored_vintages(store))

    def find_late_rows(self, store: Store, rule: Rule, position: int) -> None:
        """Judge the rows that a step adds, as a ruled load would if each version of this symbol were a fetch.

        The engine's own judgement goes by the fetches of a whole library, and a version says nothing of other symbols.
        """
        if self._follows_lost_version(position):
            lacked_until = self.held_until
        elif position:
            lacked_until = self.steps[position - 1].known_from
        else:
            return
        step = self.steps[position]
        for window in step.change.windows:
            rows = self.read(step, window)
            added = absent_from(self._before(store, position, window), rows, self.id_columns())
            if not len(added):
                continue
            times = pd.DatetimeIndex(added[TIME]).sort_values()
            are_dates = zone_of_dates(rows) is not None
            overdue = times[: rule.count_due(times, lacked_until, are_dates)]
            first_late = rule.count_due(overdue, self._before_first_version, are_dates)
            self.dated_back.add(overdue[:first_late])
            if len(late := overdue[first_late:]):
                self.late.add(late)
                step.late = Window(min(step.late.first, late[0].value), late[-1].value)

    @property
    def _before_first_version(self) -> pd.Timestamp:
        return self._first_written - pd.Timedelta(1)

    def moments(self) -> Iterator[Moment]:
        for step in self.steps[: self.position]:
            is_exact = self.known is None or step is self.steps[self.position - 1]
            yield Moment(step, step.known_from, dated_back_to=None if is_exact else self._before_first_version)

    def write(self, store: Store, transaction: Transaction, positions: range) -> None:
        if self.shape.mode == TABLE:
            return self._write_table(transaction, positions)
        library = transaction.create_library(self.target, self.shape.mode, keys=self.shape.keys)
        if self.shape.mode == "replace":
            return self._write_wholes(store, library, positions)
        for position in positions:
            if self.shape.mode == "events":
                self._write_events(store, library, position)
            else:
                self._write_merged(store, library, position)

    def _follows_lost_version(self, position: int) -> bool:
        """Whether the last version that an earlier run copied comes just before this step, and was since pruned."""
        if position != self.held or self.held_until is None:
            return False
        return position == 0 or self.steps[position - 1].known_from != self.held_until

    def _before(self, store: Store, position: int, window: Window) -> pd.DataFrame:
        """The rows that a step's window had before it."""
        step = self.steps[position]
        if self._follows_lost_version(position):
            return self.read_copy(store, window, as_of=self.held_until)
        if step.change.only_adds:
            return self.template.frame.head(0)
        earlier = self.steps[position - 1]
        return self.read(earlier, window) if earlier.is_cut else within(self.read(earlier), window)

    def _stamps(self, step: Step) -> dict[str, Any]:
        return {"fetched_at": step.known_from, **self.provenance}

    def _naming_symbols(self) -> dict[str, Any]:
        return {"symbol_column": self.shape.symbol_column} if self.shape.symbol_column else {"symbol": self.name}

    def _symbols_in(self, frame: pd.DataFrame) -> set[str]:
        if not len(frame):
            return set()
        return set(frame[self.shape.symbol_column].unique()) if self.shape.symbol_column else {self.name}

    def _by_symbol(self, frame: pd.DataFrame, others: Iterable[str] = ()) -> Iterator[tuple[str, pd.DataFrame]]:
        """The rows of each symbol that it becomes, and none for those of `others` that it lacks."""
        column = self.shape.symbol_column
        if column is None:
            yield self.name, frame
            return
        values = frame.drop(columns=column)
        yield from values.groupby(frame[column], sort=True)
        for symbol in sorted(set(others) - self._symbols_in(frame)):
            yield symbol, values.head(0)

    def _write_table(self, transaction: Transaction, positions: range) -> None:
        for position in positions:
            step = self.steps[position]
            frame = self.read(step)
            table = transaction.table(self.target)
            key = self.shape.keys or None
            table.write(frame, step.known_from, key=key, force=not len(frame), **self._stamps(step))

    def _write_wholes(self, store: Store, library: LibraryWriter, positions: range) -> None:
        whole = None
        for position in positions:
            step = self.steps[position]
            if not step.change.windows:
                continue
            span = step.change.span
            if whole is None or span == ALL:
                whole = self.read(step)
            else:
                earlier, later = Window(ALL.first, span.first - 1), Window(span.last + 1, ALL.last)
                whole = joined([within(whole, earlier), self.read(step, span), within(whole, later)])
            if self.shape.symbol_column:
                self._replace_symbols(library, step, whole, self._symbols_in(self._before(store, position, span)))
            else:
                library.commit_vintage(self.name, whole, step.known_from, force=not len(whole), **self._stamps(step))

    def _replace_symbols(self, library: LibraryWriter, step: Step, whole: pd.DataFrame, before: set[str]) -> None:
        for symbol, rows in self._by_symbol(whole, before):
            library.commit_vintage(symbol, rows, step.known_from, force=not len(rows), **self._stamps(step))

    def _write_merged(self, store: Store, library: LibraryWriter, position: int) -> None:
        step = self.steps[position]
        if not step.change.windows:
            return
        rows = self.read(step, step.change.span)
        before = self._before(store, position, step.change.span)
        gone = absent_from(rows, before, self.id_columns())
        if self.known is not None:
            self._retract(library, step, gone, beside=self._late_rows(step, rows, before))
            self._load_by_rule(library, step, rows)
        elif len(gone) or self.shape.symbol_column:
            self._retract(library, step, gone, beside=rows)
        elif len(rows):
            library.commit_vintage(self.name, rows, step.known_from, **self._stamps(step))
        if position == 0 and not len(rows) and not len(gone) and not self.shape.symbol_column:
            library.commit_vintage(self.name, rows, step.known_from, force=True, **self._stamps(step))

    def _retract(self, library: LibraryWriter, step: Step, gone: pd.DataFrame, beside: pd.DataFrame) -> None:
        """Only a load states some rows and retracts others in one vintage."""
        ids = gone.reindex(columns=self.id_columns()).reset_index(drop=True)
        if len(beside):
            # The values of a retracted row are not stored. Nulls in their place would turn integers into floats.
            ids = beside.iloc[[0] * len(ids)].reset_index(drop=True).assign(**ids)
        rows = joined([beside.assign(retracted=False), ids.assign(retracted=True)])
        stamps = {"as_of": step.known_from, "version": 0, "source_url": None, "vintage_reconstructed": False}
        if len(rows):
            library.load(rows.assign(**stamps | self._stamps(step)), **self._naming_symbols())

    def _load_by_rule(self, library: LibraryWriter, step: Step, rows: pd.DataFrame) -> None:
        """The late ones are held by now, so the engine is not to look for any."""
        stamps = self._stamps(step)
        if self.shape.mode == "events":
            # Events count as fetched at their as_of, which would not tell a later run what is copied.
            stamps["source_url"] = f"arcticdb:{self.name}@{step.known_from.tz_convert('UTC').isoformat()}"
        if len(rows):
            library.load(rows, known=self.known, backfill=True, **self._naming_symbols(), **stamps)

    def _late_rows(self, step: Step, rows: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
        return absent_from(before, within(rows, step.late), self.id_columns())

    def _write_late_events(self, library: LibraryWriter, step: Step, late: pd.DataFrame) -> None:
        if len(late):
            for symbol, batch in self._by_symbol(late):
                library.write_events(symbol, batch, force=True, **self._stamps(step))

    def _write_events(self, store: Store, library: LibraryWriter, position: int) -> None:
        step = self.steps[position]
        for window in step.change.windows:
            rows = self.read(step, window)
            if step.late != NOTHING:
                late = self._late_rows(step, rows, self._before(store, position, window))
                self._write_late_events(library, step, late)
            if self.known is not None:
                self._load_by_rule(library, step, rows)
            if not step.change.only_adds:
                self._overwrite(library, step, rows, self._replaced_times(store, position, window, rows))
            elif self.known is None or not len(rows):
                for symbol, batch in self._by_symbol(rows):
                    library.write_events(symbol, batch, force=True, **self._stamps(step))

    def _replaced_times(self, store: Store, position: int, window: Window, rows: pd.DataFrame) -> dict[str, Window]:
        """For each symbol, the times of the earlier events that have to go.

        They are kept narrow, since no rule can later date an event back into them.
        """
        is_told_unread = (
            self.known is None and not self.shape.symbol_column and not self._follows_lost_version(position)
        )
        if is_told_unread and self.steps[position - 1].is_cut:
            return {self.name: window.clipped_to(self.steps[position - 1].extent)}
        before = self._before(store, position, window)
        if self.known is not None:
            before = absent_from(rows, before, self.id_columns())
        return {symbol: extent(own) for symbol, own in self._by_symbol(before) if len(own)}

    def _overwrite(self, library: LibraryWriter, step: Step, rows: pd.DataFrame, replaced: dict[str, Window]) -> None:
        """A rule has stored all rows already, so then only those among the replaced times are written again."""
        for symbol, batch in self._by_symbol(rows, replaced):
            times = replaced.get(symbol, NOTHING)
            options = writing(None, self._stamps(step)) | {"overwrite": True, "overwritten": tuple(times)}
            library._write("write_events", symbol, batch if self.known is None else within(batch, times), options)


def _written(vintages: pd.DataFrame) -> pd.Series:
    """When ArcticDB stored the version that each vintage came from."""
    stated = vintages["source_url"].fillna("").str.extract(WRITTEN, expand=False)
    return pd.to_datetime(stated, utc=True, format="ISO8601").dt.as_unit("ns").fillna(vintages["fetched_at"])
