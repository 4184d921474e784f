"""Reading through a symbol's versions, to decide what it becomes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..._errors import InvalidInput
from .history import TABLE, Shape, Step
from .metadata import as_json
from .plain import PlainHistory
from .rows import TIME, Flattener, Rows, absent_from, within, zone_of_dates
from .source import ALL, Change, Outline, Segments, Source, Version, Window

# As for the warning of a load: rows that reach further back than this from their as_of are a history.
_LONG_BEFORE = pd.Timedelta(days=35)
_MOST_KEYS = 16


@dataclass(frozen=True)
class _Outlined:
    """A version with its first row."""

    step: Step
    head: Rows


class Survey:
    """What the versions of one symbol have shown so far. It holds one window at a time."""

    def __init__(self, source: Source, flattener: Flattener, name: str, notes: list[str]) -> None:
        self._source = source
        self._flattener = flattener
        self._name = name
        self._notes = notes
        self._has_repeats = False
        self._only_grows = True
        self._is_backdated = False
        # The zones in which its times were dates, and None if some were not.
        self._zones: set[str | None] = set()
        # For each set of index levels that a version had, the types of key that they would make.
        self._key_types: set[tuple[tuple[str, ...], tuple[str | None, ...]]] = set()
        # The kind of values that each column had first.
        self._kinds: dict[str, str] = {}
        # Whether each had floats first, or integers that no float holds.
        self._number_kinds: dict[str, str] = {}

    def history(self, mode_word: str | None, mode: str | None, known: str | None) -> PlainHistory:
        """Read the versions. `mode` is the one asked for, which may be "auto"."""
        versions = self._versions_of_one_form()
        template = next((it.head for it in reversed(versions) if len(it.head.frame)), versions[-1].head)
        before, segments_before = None, None
        for version in versions:
            segments = self._source.segments(version.step.version) if version.step.is_cut else None
            _cut(version, segments, before, segments_before)
            self._examine(version, before, tells_growth=mode == "auto" and known is None)
            before, segments_before = version, segments

        is_table = not template.has_time and len(template.frame) > 0
        shape = self._table_shape(template) if is_table else self._series_shape(template, mode_word, mode, known)
        if is_table and known is not None:
            self._note("it has no times, so the rule for known is not applied")
        steps = [version.step for version in versions]
        history = PlainHistory(self._source, self._flattener, self._name, shape, steps)
        history.template = template
        history.known = None if is_table else known
        history.is_auto = mode == "auto"
        history.is_backdated = self._is_backdated
        if None not in self._zones:
            history.local_zone = min(filter(None, self._zones - {"UTC"}), default=None)
        return history

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def _steps(self) -> list[Step]:
        """Every version, known from when it was written. Those times are made to rise, whatever the clocks said."""
        versions: list[Version] = list(self._source.versions[self._name])
        newest = self._source.newest(self._name)
        if newest is not None and newest is not versions[-1]:
            self._note(f"version {versions[-1].number} was deleted at an unknown time, so it shows for a nanosecond")
            versions.append(newest)
        steps: list[Step] = []
        for version in versions:
            earliest = steps[-1].known_from + pd.Timedelta(1) if steps else version.written
            steps.append(Step(version, max(version.written, earliest)))
        return steps

    def _versions_of_one_form(self) -> list[_Outlined]:
        """The newest versions, back to where the symbol was something else."""
        steps = self._steps()
        kept: list[_Outlined] = []
        form = None
        for step in reversed(steps):
            outline = self._source.outline(step.version)
            if outline.head is None and kept:
                break
            head = self._flattener.flatten(outline.head)
            if len(head.frame):
                if form not in (None, head.form):
                    break
                form = head.form
            self._check_metadata(step, outline)
            step.is_cut = outline.is_sorted and head.is_cut_by_time and head.stamps is None
            kept.append(_Outlined(step, head))
        if len(kept) < len(steps):
            last = steps[-len(kept) - 1].version.number
            self._note(f"left out the versions up to {last}, which is a pickle or has another kind of index")
        return kept[::-1]

    def _check_metadata(self, step: Step, outline: Outline) -> None:
        values, notes = as_json(outline.metadata)
        step.has_metadata = bool(values)
        for note in notes:
            self._note(note)

    def _read(self, step: Step, window: Window) -> Rows:
        return self._flattener.flatten(self._source.read(step.version, window))

    def _examine(self, version: _Outlined, before: _Outlined | None, tells_growth: bool) -> None:
        step = version.step
        if before is not None and step.change.windows != step.windows:
            step.retyped = dict(before.step.retyped)
        for window in step.change.windows:
            rows = self._read(step, window)
            if tells_growth and self._only_grows and before is not None and not step.change.only_adds:
                earlier = self._read(before.step, window if before.step.is_cut else ALL)
                self._only_grows = _keeps_all(earlier, rows, window)
            if len(rows.frame):
                self._examine_rows(rows, step)

    def _examine_rows(self, rows: Rows, step: Step) -> None:
        frame = rows.frame
        for old, new in rows.renamed.items():
            self._note(f"column {old} is renamed to {new!r}")
        if rows.stamps is not None:
            self._note("its provenance columns are left out, and each version is known from when it was written")
        if ids := _id_columns(rows):
            self._has_repeats |= bool(frame.duplicated(ids).any())
        self._key_types.add((rows.levels, tuple(_key_type(frame[level]) for level in rows.levels)))
        if rows.has_time and None not in self._zones:
            self._zones.add(zone_of_dates(frame))
        if rows.has_time and not self._kinds:
            self._is_backdated = frame[TIME].min() < step.known_from - _LONG_BEFORE
        for name, kind in _kinds(frame.drop(columns=[TIME], errors="ignore")):
            if self._kinds.setdefault(name, kind) != kind:
                self._retype(step, name, kind)
            elif (number := _number_kind(frame[name])) and self._number_kinds.setdefault(name, number) != number:
                self._retype(step, name, number)

    def _retype(self, step: Step, name: str, kind: str) -> None:
        step.retyped[name] = f"{name}_{kind}"
        self._note(f"column {name!r} is renamed to '{name}_{kind}' in the versions where it holds {kind}")

    def _keys(self, template: Rows) -> Shape | None:
        """A shape with its levels as keys, if they can be."""
        if self._has_repeats or len(self._key_types) > 1 or len(template.levels) > _MOST_KEYS:
            return None
        levels, types = next(iter(self._key_types), ((), ()))
        return None if None in types else Shape("", levels, tuple(map(str, types)))

    def _table_shape(self, template: Rows) -> Shape:
        keyed = self._keys(template)
        if template.levels and keyed is None:
            self._note("its index cannot be a key, so it becomes plain columns")
        return Shape(TABLE, keyed.keys if keyed else ())

    def _series_shape(self, template: Rows, mode_word: str | None, mode: str | None, known: str | None) -> Shape:
        if mode == "degenerate":
            raise InvalidInput("it holds versions, not bars; choose the mode merge or replace")
        keyed = self._keys(template)
        if keyed is None and template.levels:
            self._note("its index levels repeat, or have nulls, floats or bools, so they become columns of events")
        if keyed is None and mode in ("merge", "replace"):
            self._note(f"it goes to events, since mode {mode} keeps one row for each time")
        if keyed is None or mode == "events":
            return Shape("events", symbol_column=template.symbol_column)
        if mode == "replace" and known is not None:
            raise InvalidInput("known dates single rows, which a replace library cannot; choose the mode merge")
        if mode not in ("merge", "replace"):
            merges = known is not None or (mode == "auto" and self._only_grows)
            mode, mode_word = "merge" if merges else "replace", None
        return Shape(mode, keyed.keys, keyed.key_types, template.symbol_column, mode_word)


def _cut(version: _Outlined, segments: Segments | None, before: _Outlined | None, earlier: Segments | None) -> None:
    """Give a step its windows, and find those in which it differs from the one before."""
    step = version.step
    if segments is not None:
        step.windows = segments.windows()
        step.extent = segments.extent()
    step.change = Change(step.windows, only_adds=before is None)
    has_same_columns = before is not None and before.head.frame.dtypes.equals(version.head.frame.dtypes)
    if segments is not None and earlier is not None and has_same_columns:
        step.change = segments.change_since(earlier)


def _id_columns(rows: Rows) -> list[str]:
    return [name for name in (TIME, rows.symbol_column, *rows.levels) if name is not None and name in rows.frame]


def _keeps_all(before: Rows, after: Rows, window: Window) -> bool:
    """Whether the rows and columns of a window are all still there."""
    earlier = within(before.frame, window)
    if not len(earlier):
        return True
    if not earlier.columns.isin(after.frame.columns).all():
        return False
    return not before.has_time or not len(absent_from(after.frame, earlier, _id_columns(before)))


def _key_type(values: pd.Series) -> str | None:
    if values.hasnans:
        return None
    if values.dtype.kind in "iu":
        return "integer"
    if values.dtype.kind == "M":
        return f"time in {values.dt.tz}"
    return "text" if pd.api.types.is_string_dtype(values) else None


def _kinds(frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """The kind of each column that has a value. A column widens only within its kind."""
    for name, values in frame.items():
        first = values.first_valid_index()
        if first is None:
            continue
        if isinstance(values[first], bytes):
            raise InvalidInput(f"its column {name!r} holds bytes; decode them to text in ArcticDB")
        kinds = {"b": "bools", "i": "numbers", "u": "numbers", "f": "numbers", "M": "times"}
        yield str(name), kinds.get(values.dtype.kind, "text")


def _number_kind(values: pd.Series) -> str | None:
    if values.dtype.kind == "f":
        return "floats"
    is_large = values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > 2**53
    return "integers" if is_large else None
