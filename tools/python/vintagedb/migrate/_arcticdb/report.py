"""What a copy from ArcticDB did, or would do."""

from __future__ import annotations

from collections import defaultdict

from .dating import Tally
from .history import TABLE, History
from .plain import PlainHistory


class Migration(dict[str, str]):
    """The library or table of each symbol. `report` says the rest in words, and these attributes for a program:

    - `notes`: for each symbol, what was renamed, changed or left out of it
    - `left_out`: for each symbol that did not move whole, why not
    - `pins`: the pin of each snapshot
    - `unmatched`: for each snapshot without a pin, why not
    """

    def __init__(self) -> None:
        super().__init__()
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.left_out: dict[str, str] = {}
        self.pins: dict[str, str] = {}
        self.unmatched: dict[str, str] = {}
        self._pin_notes: dict[str, list[str]] = {}
        self._destinations: dict[str, str] = {}
        self._remarks: list[str] = []
        # The remarks that are warnings too.
        self._cautions: list[str] = []

    @property
    def report(self) -> str:
        """Each symbol with where it goes, each snapshot with its pin, and all that is changed or left out."""
        lines = []
        for symbol, destination in self._destinations.items():
            lines.append(f"symbol {symbol!r} -> {destination}")
            lines += [f"    {note}" for note in self.notes.get(symbol, ())]
        lines += [f"symbol {symbol!r} is left out: {reason}" for symbol, reason in self.left_out.items()]
        for snapshot, pin in self.pins.items():
            lines.append(f"snapshot {snapshot!r} -> pin {pin!r}")
            lines += [f"    it {note}" for note in self._pin_notes.get(snapshot, ())]
        lines += [f"snapshot {snapshot!r} has no pin: {reason}" for snapshot, reason in self.unmatched.items()]
        return "\n".join([*lines, *self._cautions, *self._remarks])


def destination(history: History) -> str:
    kind = "table" if history.shape.mode == TABLE else "library"
    shape = str(history.shape).removeprefix(TABLE).removeprefix(", ")
    count = len(history.steps)
    held = f"{history.held:,} of them there before" if history.held and not history.is_past(count) else ""
    details = ", ".join(filter(None, [shape, f"{count:,} version{'s' if count != 1 else ''}", held]))
    return f"{kind} {history.target!r} ({details})"


def remarks_on(histories: list[PlainHistory]) -> list[str]:
    """The two defaults that may surprise."""
    remarks = []
    if replaced := [it for it in histories if it.shape.mode == "replace"]:
        effect = "each write states a symbol's whole series, so a write of one row hides all the others"
        remedy = 'modes="merge"' if replaced[0].is_auto else 'modes="auto"'
        remarks.append(f"In a replace library, such as {replaced[0].target!r}, {effect}. To add rows, give {remedy}.")
    if backdated := [it.name for it in histories if it.is_backdated and it.known is None]:
        effect = "are known only from when it was written, so a backtest sees none of them earlier"
        advice = "To date them, give known= to a first copy."
        remarks.append(f"The old rows of a first version, as in {backdated[0]!r}, {effect}. {advice}")
    return remarks


def cautions_on(histories: list[History]) -> list[str]:
    """What may make a later read wrong, each said once for all symbols."""
    plain = [it for it in histories if isinstance(it, PlainHistory)]
    cautions = []
    if rows := _counted({it.name: it.late for it in plain}):
        effect = "Each is known from the version that brought it, not from the rule's time."
        cautions.append(f"Rows came late, after a version that should have had them: {rows}. {effect}")
    if rows := _counted({it.name: it.dated_back for it in plain}):
        cause = "Rows that were due before their symbol's first version came only with a later one"
        effect = "The rule dates back those that were never held, which is right for a history loaded in parts."
        advice = "If they were published late, a backtest sees them too early; copy such a symbol without known=."
        cautions.append(f"{cause}: {rows}. {effect} {advice}")
    if local := [it for it in histories if it.local_zone is not None and not it.is_deleted]:
        cautions.append(_on_local_dates(local))
    return cautions


def _counted(tallies: dict[str, Tally]) -> str | None:
    found = {name: tally for name, tally in tallies.items() if tally.count}
    if not found:
        return None
    name, first = next(iter(found.items()))
    total = sum(tally.count for tally in found.values())
    symbols = f" in {len(found):,} symbols" if len(found) > 1 else ""
    return f"{total:,}{symbols}, such as that of {name!r} at {first.example}"


def _on_local_dates(histories: list[History]) -> str:
    name, zone = histories[0].name, histories[0].local_zone
    zones = sorted({str(it.local_zone) for it in histories})
    others = f" In all, {len(histories):,} symbols have such times, in {', '.join(zones)}." if histories[1:] else ""
    fact = f"The times of {name!r} are midnights in {zone}, and are kept as those instants."
    effect = "A plain date is 00:00 UTC, so a later load of dates would give a day two rows."
    advice = f"Give such dates their zone, with tz_localize({zone!r}) in pandas or --tz {zone} in an import."
    return f"{fact}{others} {effect} {advice}"
