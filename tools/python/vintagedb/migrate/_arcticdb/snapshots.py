"""The order in which to commit, so that each snapshot is the state after some commit."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..._store import Store
from .history import History
from .report import Migration
from .source import Source
from .stamped import SIDECAR

_MOST_NAME_BYTES = 255


@dataclass(frozen=True)
class Snapshot:
    """A snapshot, as the position of each symbol that it has."""

    name: str
    pin: str
    positions: dict[History, int]

    def order(self) -> tuple[object, ...]:
        """ArcticDB does not say when a snapshot was taken, but one with a newer version came later.

        Of two with the same live symbols, one that still has a deleted symbol came first.
        """
        times: dict[bool, list[int]] = {False: [], True: []}
        for history, position in self.positions.items():
            times[history.is_deleted].append(history.steps[position - 1].version.written.value)
        return sorted(times[False], reverse=True), not times[True], sorted(times[True], reverse=True), self.name


def find(histories: list[History], library: str, report: Migration) -> list[Snapshot]:
    """The snapshots that have any of the symbols, oldest first, but for those with a version that is not copied."""
    positions: dict[str, dict[History, int]] = defaultdict(dict)
    for history in histories:
        for name, position in history.positions_by_snapshot().items():
            if position is None:
                report.unmatched[name] = f"its version of {history.name!r} is not copied"
            else:
                positions[name][history] = position
    for name in positions:
        if len(f"{library}/{name}".encode()) > _MOST_NAME_BYTES:
            report.unmatched[name] = f"the name of its pin would have over {_MOST_NAME_BYTES} bytes"
    found = [Snapshot(name, f"{library}/{name}", it) for name, it in positions.items() if name not in report.unmatched]
    return sorted(found, key=Snapshot.order)


def schedule(snapshots: list[Snapshot], report: Migration) -> list[Snapshot]:
    """Those that can be reached one after the other, since a copy only moves forward."""
    last_with: dict[History, Snapshot] = {}
    scheduled = []
    for snapshot in snapshots:
        for history, position in snapshot.positions.items():
            earlier = last_with.get(history)
            if history.is_past(position):
                holder = "the store already has"
            elif earlier is not None and earlier.positions[history] > position:
                holder = f"the snapshot {earlier.name!r}, which is committed before it, has"
            else:
                continue
            number = history.steps[position - 1].version.number
            report.unmatched[snapshot.name] = f"it has version {number} of {history.name!r}, and {holder} a later one"
        if snapshot.name not in report.unmatched:
            last_with.update(dict.fromkeys(snapshot.positions, snapshot))
            scheduled.append(snapshot)
    return scheduled


def remark_on(snapshots: list[Snapshot], source: Source, histories: list[History], report: Migration) -> None:
    """Say where the pins of scheduled snapshots have other symbols than those did."""
    copied = {it.name for it in histories}
    lacking = defaultdict(set)
    for name, versions in source.versions.items():
        if name not in copied and not name.endswith(SIDECAR):
            for holder in (it for version in versions for it in version.snapshots):
                lacking[holder].add(name)
    last_with = {history: at for at, snapshot in enumerate(snapshots) for history in snapshot.positions}
    present = {it for it in histories if it.held}
    for at, snapshot in enumerate(snapshots):
        present = {it for it in present if not it.is_deleted or last_with.get(it, -1) >= at} | set(snapshot.positions)
        notes = []
        if names := lacking[snapshot.name]:
            notes.append(f"lacks {_listed(names)}")
        if names := {it.name for it in present if it not in snapshot.positions}:
            notes.append(f"also shows {_listed(names)}")
        if source.snapshots.get(snapshot.name) is not None:
            notes.append("does not keep the snapshot's own metadata")
        report._pin_notes[snapshot.name] = notes


def check_pinned(snapshots: list[Snapshot], store: Store, report: Migration) -> list[Snapshot]:
    """Those whose pin, which was there before this run, reads as they do."""
    commits = store.pins()
    by_history = defaultdict(list)
    for snapshot in snapshots:
        for history in snapshot.positions:
            if not history.is_deleted:
                by_history[history].append(snapshot)
    for history, own in by_history.items():
        for snapshot, stood in zip(own, history.positions_at(store, [commits[it.pin] for it in own]), strict=True):
            if snapshot.positions[history] not in stood:
                reason = f"the pin {snapshot.pin!r} exists, without its version of {history.name!r}"
                report.unmatched[snapshot.name] = reason
    return [it for it in snapshots if it.name not in report.unmatched]


def _listed(names: set[str], most: int = 5) -> str:
    shown = ", ".join(map(repr, sorted(names)[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more symbols"
