"""Symbols whose rows carry their own provenance: with a sidecar that lists their vintages, or as bars."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from ..._errors import InvalidInput, NotFound
from ..._library_writer import LibraryWriter
from ..._store import Store, Transaction
from .history import History, Moment, Shape, Step
from .metadata import as_json
from .rows import STAMPS, TIME, Flattener, zone_of_dates
from .source import ALL, Source, Version, Window

SIDECAR = "__vintages"


class _StampedHistory(History):
    """Its provenance is the source's, so only the engine's own checks keep a second run from writing it again."""

    def read(self, step: Step, window: Window = ALL) -> pd.DataFrame:
        return _values(self.stamped(step.version)).reset_index()

    def stamped(self, version: Version) -> pd.DataFrame:
        """A version with its provenance columns, indexed by valid_time."""
        rows = self.flattener.flatten(self.source.read(version))
        if len(rows.frame) and (not rows.has_time or rows.levels or rows.frame[TIME].duplicated().any()):
            raise InvalidInput("it has provenance, but not one row for each time; leave it out with symbols=")
        frame = rows.frame if rows.stamps is None else pd.concat([rows.frame, rows.stamps], axis="columns")
        times = pd.to_datetime(frame.pop(TIME) if rows.has_time else [], utc=True)
        return frame.set_axis(pd.DatetimeIndex(times, name=TIME))

    def is_only_copied(self, store: Store) -> bool:
        return False

    def survey_names(self, notes: list[str]) -> None:
        for step in self.steps:
            outline = self.source.outline(step.version)
            values, found = as_json(outline.metadata)
            step.has_metadata = bool(values)
            renamed = self.flattener.flatten(outline.head).renamed
            found += [f"column {old} is renamed to {new!r}" for old, new in renamed.items()]
            notes.extend(note for note in found if note not in notes)

    def survey_zone(self) -> None:
        rows = self.flattener.flatten(self.source.read(self.steps[-1].version))
        zone = zone_of_dates(rows.frame) if rows.has_time else None
        self.local_zone = None if zone == "UTC" else zone


class SidecarHistory(_StampedHistory):
    """The vintages that ``SYM__vintages`` lists, each a whole version of ``SYM``."""

    def __init__(self, source: Source, flattener: Flattener, name: str, sidecar: Version) -> None:
        index = source.read(sidecar)
        index = index.reset_index(drop="as_of" in index)
        index["as_of"] = _utc(index["as_of"])
        # A forced vintage is listed again under the same as_of.
        self._entries = index.sort_values(["as_of", "version"]).drop_duplicates("as_of", keep="last").to_dict("records")
        versions = {version.number: version for version in source.versions[name]}
        if lost := [int(entry["version"]) for entry in self._entries if entry["version"] not in versions]:
            raise InvalidInput(f"its sidecar lists the versions {lost}, which are gone; take them off that list")
        steps = [Step(versions[entry["version"]], entry["as_of"]) for entry in self._entries]
        super().__init__(source, flattener, name, Shape("merge"), steps)

    def tell_mode(self) -> None:
        """It is merge, unless the versions drop rows and never carry one over."""
        drops_rows = False
        before = None
        for step in self.steps:
            frame = self.stamped(step.version)
            if _is_stamped(frame) and (_utc(frame["as_of"]) != step.known_from).any():
                return
            drops_rows |= before is not None and not before.isin(frame.index).all()
            before = frame.index
        if drops_rows:
            self.shape = replace(self.shape, mode="replace")

    def copied_vintages(self, store: Store) -> pd.Series:
        none = pd.Series([], pd.DatetimeIndex([], tz="UTC"), "int64")
        listed = (it[it["as_of"].isin(self._times)].set_index("as_of")["commit"] for it in self.stored_vintages(store))
        return next(listed, none)

    def write(self, store: Store, transaction: Transaction, positions: range) -> None:
        library = transaction.create_library(self.target, self.shape.mode)
        before = self.stamped(self.steps[positions.start - 1].version) if positions.start else None
        for position in positions:
            frame = self.stamped(self.steps[position].version)
            vintage = _vintage(self._entries[position], frame)
            if self.shape.mode == "merge" and before is not None:
                self._write_changes(library, frame, before, vintage)
            else:
                self._write_whole(library, frame, vintage)
            before = frame

    def _write_whole(self, library: LibraryWriter, frame: pd.DataFrame, vintage: dict[str, Any]) -> None:
        values = _values(frame)
        try:
            library.commit_vintage(self.name, values, **vintage)
        except InvalidInput:
            if len(values):
                raise
            # An emptied series needs force. Forcing at once would write it again on every run.
            library.commit_vintage(self.name, values, force=True, **vintage)

    def _write_changes(
        self, library: LibraryWriter, frame: pd.DataFrame, before: pd.DataFrame, vintage: dict[str, Any]
    ) -> None:
        """Write what turns one whole series into the next. Only a load states and retracts rows in one vintage."""
        rows = _values(frame[~_is_carried_over(frame, before)]).assign(retracted=False)
        if len(gone := before[~before.index.isin(frame.index)]):
            gone = _values(gone).reindex(columns=rows.columns).assign(retracted=True)
            rows = pd.concat([rows, gone]) if len(rows) else gone
        stamps = {name: vintage.get(name) for name in STAMPS}
        stamps |= {"version": 0, "vintage_reconstructed": vintage.get("reconstructed", False)}
        if len(rows):
            library.load(rows.assign(**stamps), symbol=self.name)


class BarHistory(_StampedHistory):
    """The bars of the newest version, each known from its fetch.

    A version that a snapshot has is a step on the way, if the newest one still has all its bars.
    """

    def __init__(self, source: Source, flattener: Flattener, name: str, newest: Version) -> None:
        super().__init__(source, flattener, name, Shape("degenerate"), [])
        bars = self.stamped(newest)
        self.are_bars = _utc(bars["as_of"]).equals(_utc(bars["fetched_at"]))
        self._row_counts: list[int] = []
        later = bars
        for version in reversed(source.versions[name]):
            if version is newest or (version.snapshots and version.number < newest.number):
                frame = self.stamped(version)
                if _is_stamped(frame) and later.reindex(frame.index).astype(object).equals(frame.astype(object)):
                    self.steps.insert(0, Step(version, version.written))
                    self._row_counts.insert(0, len(frame))
                    later = frame

    def copied_vintages(self, store: Store) -> pd.Series:
        return pd.Series([], pd.DatetimeIndex([], tz="UTC"), "int64")

    def resume(self, store: Store) -> None:
        held = self._count_rows(store, None)
        self.held = min(len(self.steps), 1 + sum(count < held for count in self._row_counts)) if held else 0

    def positions_at(self, store: Store, commits: Iterable[int]) -> Iterator[range]:
        for commit in commits:
            held = self._count_rows(store, commit)
            matching = [at + 1 for at, count in enumerate(self._row_counts) if count == held]
            yield range(matching[0], matching[-1] + 1) if matching else range(0)

    def _count_rows(self, store: Store, commit: int | None) -> int:
        try:
            return len(self.read_copy(store, at_commit=commit, columns=[]))
        except NotFound:
            return 0

    def moments(self) -> Iterator[Moment]:
        yield Moment(self.steps[self.position - 1])

    def write(self, store: Store, transaction: Transaction, positions: range) -> None:
        library = transaction.create_library(self.target, "degenerate")
        frame = self.stamped(self.steps[positions[-1]].version)
        for _, bars in frame.groupby(["fetched_at", "source", "source_url", "vintage_reconstructed"], dropna=False):
            bar = bars.iloc[0]
            flag = _is_set(bar["vintage_reconstructed"])
            library.write_bars(self.name, _values(bars), bar["fetched_at"], reconstructed=flag, **_origin(bars))


def _vintage(entry: dict[str, Any], frame: pd.DataFrame) -> dict[str, Any]:
    """The arguments of the vintage that a row of the sidecar stands for."""
    vintage = {"as_of": entry["as_of"], "fetched_at": entry["fetched_at"]}
    vintage["reconstructed"] = _is_set(entry["vintage_reconstructed"])
    return vintage | _origin(frame[_utc(frame["as_of"]) == entry["as_of"]]) if _is_stamped(frame) else vintage


def _values(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=STAMPS) if _is_stamped(frame) else frame


def _is_carried_over(frame: pd.DataFrame, before: pd.DataFrame) -> Any:
    """Mark the rows that the version before had too, with the same values and provenance."""
    shared = frame.index.intersection(before.index)
    if not before.columns.isin(frame.columns).all():
        shared = shared[:0]
    new = frame.loc[shared]
    old = before.loc[shared].reindex(columns=frame.columns)
    is_same = (new == old) | (new.isna() & old.isna())
    return frame.index.isin(shared[is_same.all(axis=1)])


def _origin(rows: pd.DataFrame) -> dict[str, Any]:
    return {name: text for name in ("source", "source_url") for text in rows[name].dropna().tail(1)}


def _is_stamped(frame: pd.DataFrame) -> bool:
    return all(name in frame for name in STAMPS)


def _is_set(flag: Any) -> bool:
    return bool(pd.notna(flag) and flag)


def _utc(times: pd.Series) -> pd.Series:
    return pd.to_datetime(times, utc=True).dt.as_unit("ns")
