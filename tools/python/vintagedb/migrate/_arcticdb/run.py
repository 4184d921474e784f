"""One copy, in its stages: survey, plan, write, verify."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ... import _native
from ..._errors import Error, InvalidInput
from ..._store import Store
from .._progress import Progress
from .._target import inspected
from . import metadata, snapshots, verify
from .dating import Rule
from .history import History, Moment, Shape
from .placing import Placing
from .plain import PlainHistory
from .report import Migration, cautions_on, destination, remarks_on
from .rows import Flattener
from .snapshots import Snapshot
from .source import Source, Unreadable, Version
from .stamped import SIDECAR, BarHistory, SidecarHistory
from .survey import Survey

_MODES = ("merge", "replace", "degenerate", "events", "auto")
_TO_GO_ON = '. To go on with the other symbols, give errors="report"'


@dataclass(frozen=True)
class Choices:
    """The caller's arguments."""

    library: str
    modes: Mapping[str, str]
    flattener: Flattener
    known: str | None
    goes_on: bool
    progress: bool | None


def mode_named(word: str) -> str:
    mode = str(word).lower().removeprefix("bitemporal_")
    if mode not in _MODES:
        raise InvalidInput(f"argument modes: {word!r} is not a mode; use one of {', '.join(_MODES)}")
    return mode


class Run:
    def __init__(self, source: Source, choices: Choices) -> None:
        self.report = Migration()
        self._source = source
        self._choices = choices
        self._histories: list[History] = []
        # The snapshots that are to get a pin, and those that have one.
        self._scheduled: list[Snapshot] = []
        self._pinned: list[Snapshot] = []
        self._keeps_metadata = True
        self._metadata_positions: dict[History, int] = {}

    def survey(self, names: list[str]) -> None:
        """Decide what each symbol becomes. Unless the run goes on past errors, refuse all that cannot move at once."""
        refusals: list[Error] = []
        with Progress("reading", len(names), "symbols", self._choices.progress) as bar:
            for name in names:
                try:
                    with self._naming(name):
                        self._histories += filter(None, [self._history(name)])
                except (InvalidInput, Unreadable) as error:
                    refusals.append(error)
                bar.advance()
        if refusals:
            advice = 'nothing was copied; to copy the others, give errors="report" or leave it out with symbols='
            raise type(refusals[0])("\n".join([*map(str, refusals), advice])) from refusals[0]
        level = self._choices.flattener.symbol_level
        if level is not None and not any(it.shape.symbol_column for it in self._histories) and not self.report.left_out:
            raise InvalidInput(f"argument symbol_level: no symbol has the index level {level!r} beside its times")

    def _history(self, name: str) -> History | None:
        flattener, notes = self._choices.flattener, self.report.notes[name]
        word = self._choices.modes.get(name)
        mode = word and mode_named(word)
        newest = self._source.newest(name)
        history: SidecarHistory | BarHistory
        if newest and (sidecar := self._source.newest(name + SIDECAR)):
            if mode in ("degenerate", "events"):
                raise InvalidInput(f"it holds vintages, not what mode {mode} does; choose the mode merge or replace")
            history = SidecarHistory(self._source, flattener, name, sidecar)
            if mode in ("merge", "replace"):
                history.shape = Shape(mode, mode_word=word)
            else:
                history.tell_mode()
            is_committed = bool(history.steps)
        elif newest and mode in (None, "auto", "degenerate") and self._has_stamps(newest):
            history = BarHistory(self._source, flattener, name, newest)
            is_committed = history.are_bars or mode == "degenerate"
        else:
            return Survey(self._source, flattener, name, notes).history(word, mode, self._choices.known)
        if not is_committed:
            self.report.left_out[name] = "it has vintages, but no sidecar has committed any"
            return None
        history.survey_names(notes)
        history.survey_zone()
        if self._choices.known is not None:
            notes.append("its rows say when they were known, so the rule for known is not applied")
        return history

    def _has_stamps(self, version: Version) -> bool:
        return self._choices.flattener.flatten(self._source.outline(version).head).stamps is not None

    @contextmanager
    def _naming(self, name: str, advice: str = "") -> Iterator[None]:
        """Put a symbol's name in its errors, or in the report where the run goes on past them."""
        try:
            yield
        except Error as error:
            is_its_own = isinstance(error, InvalidInput | Unreadable | verify.Differs)
            if not self._choices.goes_on or not is_its_own:
                raise type(error)(f"symbol {name!r}: {error}{advice if is_its_own else ''}") from error
            self.report.left_out[name] = str(error)

    def plan(self, store: Store) -> None:
        """Find where each symbol goes, how much of it is there, and in which order the snapshots come."""
        Placing(store, self._choices.library).place(self._histories, self.report.notes)
        self._keeps_metadata = _native.format(store._handle) > 1 or any(it.needs_format_2 for it in self._histories)
        for history in self._histories:
            with self._naming(history.name):
                history.resume(store)
                self._metadata_positions[history] = metadata.copied_position(history, store)
                self.report.notes[history.name] += self._notes_on(history, store)
        if self._choices.known is not None:
            self._find_late_rows(store, self._choices.known)
        found = snapshots.find(self._histories, self._choices.library, self.report)
        pins = store.pins()
        self._pinned = [it for it in found if it.pin in pins]
        self._scheduled = snapshots.schedule([it for it in found if it.pin not in pins], self.report)
        snapshots.remark_on(self._scheduled, self._source, self._histories, self.report)

    def _find_late_rows(self, store: Store, known: str) -> None:
        ruled = [it for it in self._moved() if isinstance(it, PlainHistory) and it.known is not None]
        total = sum(len(it.steps) - it.position for it in ruled)
        with inspected(None) as scratch, Progress("dating", total, "versions", self._choices.progress) as bar:
            rule = Rule(known, scratch)
            for history in ruled:
                with self._naming(history.name, _TO_GO_ON):
                    for position in range(history.position, len(history.steps)):
                        history.find_late_rows(store, rule, position)
                        bar.advance()

    def write(self, store: Store) -> None:
        """Bring the symbols to each snapshot in turn and pin that, and then to their newest versions."""
        if any(it.needs_format_2 for it in self._histories):
            store.upgrade()
        live = [it for it in self._histories if not it.is_deleted]
        last_with = {history: snapshot for snapshot in self._scheduled for history in snapshot.positions}
        ends = {it: last_with[it].positions[it] for it in last_with} | {it: len(it.steps) for it in live}
        # An interrupted run may have pinned the last snapshot of a deleted symbol, and not yet dropped it.
        self._drop(store, [it for it in self._histories if it.is_deleted and it not in last_with])
        total = sum(max(0, end - it.position) for it, end in ends.items())
        with Progress("copying", total, "versions", self._choices.progress) as bar:
            for snapshot in self._scheduled:
                for history, position in snapshot.positions.items():
                    self._advance(store, history, position, bar)
                if failed := next((it.name for it in snapshot.positions if it.name in self.report.left_out), None):
                    self.report.unmatched[snapshot.name] = f"its version of {failed!r} is not copied"
                else:
                    store.pin(snapshot.pin)
                self._drop(store, [it for it in snapshot.positions if it.is_deleted and last_with[it] is snapshot])
            for history in live:
                self._advance(store, history, len(history.steps), bar)

    def _advance(self, store: Store, history: History, position: int, bar: Progress) -> None:
        """Copy a symbol up to a position, in one commit."""
        positions = range(history.position, position)
        of_metadata = range(self._metadata_positions.get(history, 0), position if self._keeps_metadata else 0)
        if history.name in self.report.left_out or not (positions or of_metadata):
            return
        with self._naming(history.name, _TO_GO_ON):
            with store.transaction() as transaction:
                if positions:
                    history.write(store, transaction, positions)
                metadata.write(history, transaction, of_metadata)
            history.position = max(history.position, position)
            self._metadata_positions[history] = position
        bar.advance(len(positions))

    def _drop(self, store: Store, deleted: list[History]) -> None:
        """Drop symbols that only snapshots have. One that was copied while it was live stays."""
        for history in deleted:
            with self._naming(history.name):
                if history.is_only_copied(store):
                    history.drop(store)

    def settle_pins(self, store: Store) -> None:
        scheduled = [it for it in self._scheduled if it.name not in self.report.unmatched]
        self._pinned = sorted(snapshots.check_pinned(self._pinned, store, self.report) + scheduled, key=Snapshot.order)
        self.report.pins = {it.name: it.pin for it in self._pinned}

    def verify(self, store: Store) -> None:
        """Compare each version with the copy as of its time, and each snapshot with its pin."""
        moments = {it: [] if it.is_deleted else list(it.moments()) for it in self._moved()}
        for snapshot in self._pinned:
            for history, position in snapshot.positions.items():
                moments.get(history, []).append(Moment(history.steps[position - 1], at_commit=snapshot.pin))
        with Progress("verifying", sum(map(len, moments.values())), "versions", self._choices.progress) as bar:
            for history, own in moments.items():
                with self._naming(history.name):
                    for moment in own:
                        verify.compare(history, store, moment, self._keeps_metadata)
                        bar.advance()

    def _moved(self) -> list[History]:
        return [it for it in self._histories if it.name not in self.report.left_out]

    def finish(self) -> Migration:
        """Complete the report."""
        report, moved = self.report, self._moved()
        for history in moved:
            if not history.is_deleted:
                report[history.name] = history.target
            report._destinations[history.name] = destination(history)
        report.notes = {name: notes for name, notes in report.notes.items() if notes and name in report._destinations}
        report._remarks = remarks_on([it for it in moved if isinstance(it, PlainHistory) and not it.is_deleted])
        report._cautions = cautions_on(moved)
        return report

    def _notes_on(self, history: History, store: Store) -> Iterator[str]:
        if history.is_deleted and history.held and not history.is_only_copied(store):
            yield "it is deleted in ArcticDB, and the copy from before that stays"
        elif history.is_deleted:
            yield "it is deleted, so only the pins of its snapshots show it"
        elif history.is_past(len(history.steps)):
            yield "the store has a later version of it than this library does, and keeps that"
        if isinstance(history, PlainHistory) and history.lacks_rule(store):
            yield "it was copied without a rule, and a held row is never dated back; drop it and copy again"
        if not self._keeps_metadata and any(step.has_metadata for step in history.steps):
            yield "left out its metadata, which a store in format 1 cannot hold; upgrade the store and copy again"
