"""SPEC.md, "Panels": one panel's changes, and the panel as known at a time."""

from types import SimpleNamespace

from . import blocks
from .primitives import Cursor, Unreadable, require
from .types import TICK_NANOS, Cell, cast, value_of

NUMBERS = ("int", "uint", "float")


def add_fill(variable, from_slot, word):
    variable.fills.append((from_slot, Cell(value_of(word, variable.type), variable.type)))


class State:
    """A panel from a Reset on. Each axis is a list of (label, slot) in the order shown."""

    def __init__(self, reset):
        self.reset, self.variables, self.attributes = reset, [], {}
        self.axes, self.next_slot = {"time": [], "symbol": []}, {"time": 0, "symbol": 0}

    def add_labels(self, axis, labels):
        self.axes[axis] += [(label, slot) for slot, label in enumerate(labels, self.next_slot[axis])]
        self.next_slot[axis] += len(labels)
        require(len(dict(self.axes[axis])) == len(self.axes[axis]), "a label is repeated")

    def edit(self, edit):
        match edit.kind:
            case "AddTimes":
                tick = TICK_NANOS.get(self.reset.time.type.unit, 1)
                self.add_labels("time", [label // tick for label in edit.labels])
                self.axes["time"].sort()
            case "AddSymbols":
                self.add_labels(
                    "symbol", [(str if self.reset.symbol.type.kind == "text" else int)(s) for s in edit.labels]
                )
            case "OrderSymbols":
                require(sorted(edit.positions) == list(range(len(self.axes["symbol"]))), "not an order of the symbols")
                self.axes["symbol"] = [self.axes["symbol"][position] for position in edit.positions]
            case "KeepTimes":
                del self.axes["time"][edit.count :]
            case "KeepSymbols":
                del self.axes["symbol"][edit.count :]
            case "AddVariable":
                require(edit.type.items == 1 and edit.type.kind not in ("decimal", "duration"), "not a variable's type")
                self.variables.append(SimpleNamespace(**vars(edit), added_as=edit.type, fills=[], layers=[]))
                if edit.fill is not None:
                    add_fill(self.variables[-1], 0, edit.fill)
            case "Fill":
                add_fill(self.variables[edit.variable], edit.from_slot, edit.value)
            case "Widen":
                variable = self.variables[edit.variable]
                require(variable.type.kind in NUMBERS and edit.type.kind in NUMBERS, "only numbers widen")
                variable.type = edit.type
            case "Attributes":
                self.attributes[edit.owner] = edit.json
            case "TimesKnown" | "SymbolsKnown":
                pass
            case _:
                require(False, "a Reset is not the first edit")

    def leave_out_later(self, change, as_of):
        """Takes out what the last change says is not known yet."""
        later = sum(known > as_of for known in times_known(change))
        del self.axes["time"][len(self.axes["time"]) - later :]
        known = {at: known for edit in change.edits if edit.kind == "SymbolsKnown" for at, known in edit.known.items()}
        self.axes["symbol"] = [label for at, label in enumerate(self.axes["symbol"]) if known.get(at, as_of) <= as_of]

    def cells(self, variable):
        """The variable's values, row after row."""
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

        rows = [slot for _, slot in self.axes["time"]] if variable.on_time else [0]
        columns = [slot for _, slot in self.axes["symbol"]] if variable.on_symbol else [0]
        values = [cell(row, column) for row in rows for column in columns]
        return [None if variable.type.kind == "timestamp" and value == -(2**63) else value for value in values]

    def read(self, names):
        def described(field, owner):
            return {"name": field.name, "type": str(field.type), "attributes": self.attributes.get(owner, {})}

        axes = {
            axis: described(getattr(self.reset, axis), axis) | {"values": [label for label, _ in labels]}
            for axis, labels in self.axes.items()
        }
        variables = [
            described(v, number)
            | {"on_time": v.on_time, "on_symbol": v.on_symbol, "is_coordinate": v.is_coordinate}
            | {"values": self.cells(v)}
            for number, v in enumerate(self.variables)
            if names is None or v.name in names
        ]
        return axes | {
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
        """{(time slot, symbol slot): Cell}, with None for each cell of a lost layer."""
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
        state = replay(known) or State(self.history()[0].edits[0])
        if known and as_of is not None:
            state.leave_out_later(known[-1], as_of)
        return state.read(names)
