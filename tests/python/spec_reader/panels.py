"""SPEC.md, "Panels": one panel's changes, and the panel as known at a time."""

import re
from datetime import datetime
from decimal import Decimal
from itertools import product
from types import SimpleNamespace

from . import blocks
from .primitives import Cursor, Unreadable, require
from .types import TICK_NANOS, Cell, cast, value_of

NUMBERS = ("int", "uint", "float")


def add_fill(variable, from_column, word):
    variable.fills.append((from_column, Cell(value_of(word, variable.type), variable.type)))


def label_of(text, type):
    """The value that a label of any axis but time spells."""
    if type.kind == "timestamp":
        whole, fraction = re.fullmatch(r"(.*?)(\.\d+)?Z", text).groups("0")
        seconds = int(datetime.fromisoformat(f"{whole}+00:00").timestamp()) + Decimal(fraction)
    elif type.kind == "duration":
        sign, *parts = re.fullmatch(r"(-?)PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?", text).groups("0")
        seconds = sum(Decimal(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=True)) * int(f"{sign}1")
    else:
        return {"text": str, "float": float}.get(type.kind, int)(text)
    return int(seconds * 10**9) // TICK_NANOS[type.unit]


class State:
    """A panel from a Reset on. Axes go by their numbers, and each is a list of (label, slot) in the order shown."""

    def __init__(self, reset):
        self.reset, self.variables, self.attributes = reset, [], {}
        self.fields, self.axes, self.next_slot = [reset.time, reset.symbol], [[], []], [0, 0]

    def add_labels(self, axis, labels):
        self.axes[axis] += [(label, slot) for slot, label in enumerate(labels, self.next_slot[axis])]
        self.next_slot[axis] += len(labels)
        require(len(dict(self.axes[axis])) == len(self.axes[axis]), "a label is repeated")
        for variable in self.variables:
            self.give_columns(variable)

    def give_columns(self, variable):
        for slots in product(*(range(self.next_slot[axis]) for axis in variable.across)):
            variable.columns.setdefault(slots, len(variable.columns))

    def add_variable(self, edit):
        require(edit.type.items == 1 and edit.type.kind != "decimal", "not a variable's type")
        across = [axis for axis in edit.dims if axis > 1] + [1] * edit.on_symbol
        variable = SimpleNamespace(**vars(edit), added_as=edit.type, across=across, columns={}, fills=[], layers=[])
        self.variables.append(variable)
        self.give_columns(variable)
        if edit.fill is not None:
            add_fill(variable, 0, edit.fill)

    def edit(self, edit):
        match edit.kind:
            case "AddTimes":
                tick = TICK_NANOS.get(self.reset.time.type.unit, 1)
                self.add_labels(0, [label // tick for label in edit.labels])
                self.axes[0].sort()
            case "AddAxis":
                self.fields.append(edit.field)
                self.axes.append([])
                self.next_slot.append(0)
            case "AddSymbols" | "AddLabels":
                self.add_labels(edit.axis, [label_of(text, self.fields[edit.axis].type) for text in edit.labels])
            case "OrderSymbols":
                require(sorted(edit.positions) == list(range(len(self.axes[1]))), "not an order of the symbols")
                self.axes[1] = [self.axes[1][position] for position in edit.positions]
            case "KeepTimes" | "KeepSymbols" | "KeepLabels":
                del self.axes[edit.axis][edit.count :]
            case "AddVariable" | "AddFurtherVariable":
                self.add_variable(edit)
            case "Fill":
                add_fill(self.variables[edit.variable], edit.from_column, edit.value)
            case "Widen":
                variable = self.variables[edit.variable]
                require(variable.type.kind in NUMBERS and edit.type.kind in NUMBERS, "only numbers widen")
                variable.type = edit.type
            case "Attributes":
                self.attributes[edit.owner] = edit.json
            case "TimesKnown" | "LabelsKnown":
                pass
            case _:
                require(False, "a Reset is not the first edit")

    def leave_out_later(self, change, as_of):
        """Takes out what the last change says is not known yet."""
        later = sum(known > as_of for known in times_known(change))
        del self.axes[0][len(self.axes[0]) - later :]
        dated = [edit for edit in change.edits if edit.kind == "LabelsKnown"]
        hidden = {(edit.axis, at) for edit in dated for at, known in edit.known.items() if known > as_of}
        self.axes = [
            [label for at, label in enumerate(labels) if (axis, at) not in hidden]
            for axis, labels in enumerate(self.axes)
        ]

    def cells(self, variable):
        """The variable's values, in the order of its dims."""
        laid = {}
        for layer in variable.layers:
            laid |= layer.cells

        def cell(row, column):
            if (row, column) in laid:
                if laid[row, column] is None:
                    raise Unreadable("lost")
                return cast(*laid[row, column], variable.type)
            fills = [fill for first, fill in variable.fills if first <= column]
            require(fills or variable.added_as.kind in ("bool", "int", "uint"), "a cell has neither a layer nor a fill")
            return cast(*fills[-1], variable.type) if fills else value_of(0, variable.type)

        values = []
        for labels in product(*(self.axes[axis] for axis in variable.dims)):
            slots = {axis: slot for axis, (_, slot) in zip(variable.dims, labels, strict=True)}
            values.append(cell(slots.get(0, 0), variable.columns[tuple(slots[axis] for axis in variable.across)]))
        has_not_a_time = variable.type.kind in ("timestamp", "duration")
        return [None if has_not_a_time and value == -(2**63) else value for value in values]

    def read(self, names):
        def described(field, owner):
            return {"name": field.name, "type": str(field.type), "attributes": self.attributes.get(owner, {})}

        time, symbol, *further = (
            described(self.fields[axis], ("axis", axis)) | {"values": [label for label, _ in labels]}
            for axis, labels in enumerate(self.axes)
        )
        variables = [
            described(v, ("variable", number))
            | {"on_time": v.on_time, "on_symbol": v.on_symbol, "is_coordinate": v.is_coordinate}
            | ({"dims": [self.fields[axis].name for axis in v.dims]} if further else {})
            | {"values": self.cells(v)}
            for number, v in enumerate(self.variables)
            if names is None or v.name in names
        ]
        return ({"further": further} if further else {}) | {
            "time": time,
            "symbol": symbol,
            "variables": sorted(variables, key=lambda v: v["name"]),
            "attributes": self.attributes.get("panel", {}),
        }


def times_known(change):
    return [known for edit in change.edits if edit.kind == "TimesKnown" for known in edit.known]


def starts_history(change):
    return bool(times_known(change)) and change.edits[0].kind == "Reset"


def replay(changes):
    state = None
    for change in changes:
        edits = change.edits
        if edits and edits[0].kind == "Reset":
            state, edits = State(edits[0]), edits[1:]
        require(state, "a panel starts without a Reset")
        for edit in edits:
            state.edit(edit)
        for layer in change.parts:
            state.variables[layer.variable].layers.append(layer)
    return state


class Panel:
    def __init__(self, seen):
        self.seen, self.changes, self.last_commit = seen, [], 0

    def add(self, change):
        require(change.follows == self.last_commit, "a change follows the wrong commit")
        for last in [] if starts_history(change) else self.changes[-1:]:
            require(max([last.as_of, *times_known(last)]) <= change.as_of, "a panel's as_of falls")
        self.changes.append(change)
        self.last_commit = change.commit
        for layer in change.parts:
            if not hasattr(layer, "cells"):
                layer.cells = self.decode(layer, replay(self.changes))

    def decode(self, layer, state):
        """{(time slot, column): Cell}, with None for each cell of a lost layer."""
        for slots, size in zip((layer.rows, layer.columns), state.reset.grid, strict=True):
            require(slots and blocks.rising(slots), "a chunk's slots do not rise")
            require(slots[0] // size == slots[-1] // size, "a chunk crosses squares")
        variable = state.variables[layer.variable]
        self.seen[f"chunk of {variable.type.kind}"] += 1
        self.seen[f"shape {['scalar', 'time', 'symbol', 'both'][variable.on_time + 2 * variable.on_symbol]}"] += 1
        self.seen[f"time_axis {state.reset.time.type.kind}"] += 1
        self.seen[f"symbol_axis {state.reset.symbol.type.kind}"] += 1
        if layer.chunk is None:
            return {(row, column): None for row in layer.rows for column in layer.columns}
        values = blocks.chunk(Cursor(layer.chunk, self.seen), layer.rows, layer.columns, variable.type, layer.crc)
        return {slots: Cell(value, variable.type) for slots, value in values.items()}

    def revert(self, record):
        if any(change.commit == record.undone for change in self.changes):
            require(self.changes[-1].commit == record.undone, "a Revert passes over a later change")
            self.seen["revert panel"] += 1
            self.changes = [change for change in self.changes if change.commit != record.undone]
            self.last_commit = record.commit

    def history(self):
        first = max((at for at, change in enumerate(self.changes) if starts_history(change)), default=0)
        return self.changes[first:]

    def known(self, as_of):
        return [change for change in self.history() if as_of is None or change.as_of <= as_of]

    def read(self, as_of, names):
        known = self.known(as_of)
        state = replay(known)
        if not state:
            first = self.history()[0].edits
            state = State(first[0])
            for edit in first:
                if edit.kind == "AddAxis":
                    state.edit(edit)
        if known and as_of is not None:
            state.leave_out_later(known[-1], as_of)
        return state.read(names)
