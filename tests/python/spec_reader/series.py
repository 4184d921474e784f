"""SPEC.md, "Read semantics": one symbol's vintages, and the series as known at a time."""

import math
from types import SimpleNamespace

from .keys import Book, check_id, starts_book
from .metadata import Metadata
from .primitives import require
from .types import FLOAT64, cast, float_of

ORIGIN = ("as_of", "version", "source", "source_url", "fetched_at", "reconstructed")


def value_in(row, name, type):
    return cast(*row[name], type) if name in row else None


def comparable(value, type):
    """What decides whether two values are equal: a float's bits, except that all NaNs are alike."""
    if isinstance(value, list):
        return [comparable(item, type) for item in value]
    if type.kind in ("float", "list") and isinstance(value, str) and math.isnan(float_of(int(value, 16), type.size)):
        return "NaN"
    return repr(value)


def equal(a, b, types):
    def cells(row):
        return {name: comparable(value_in(row, name, types[name]), types[name]) for name in row}

    return cells(a) == cells(b)


def is_integer(type):
    return type.kind in ("int", "uint")


def type_after(held, column):
    fits_float = is_integer(column.type) and not column.beyond_float
    return held if column.type.kind == "null" or (fits_float and held == FLOAT64) else column.type


def is_cleared(id, vintage):
    return any(first <= id[0] <= last for first, last in vintage.cleared)


class Series:
    def __init__(self, library, seen):
        self.library, self.seen, self.vintages, self.last_commit = library, seen, [], 0
        self.mode = {"events": "degenerate", "table": "replace"}.get(library.mode, library.mode)
        self.book, self.metadata = None, Metadata(seen)

    def live(self, as_of=None):
        found = [v for v in self.vintages if v.status == "live" and (as_of is None or v.as_of <= as_of)]
        return sorted(found, key=lambda v: (v.as_of, v.version))

    def types(self):
        types = {}
        for vintage in self.vintages:
            for column in vintage.columns if vintage.status != "reverted" else []:
                types[column.name] = type_after(types.get(column.name, column.type), column)
        return types

    def known(self, as_of):
        """{id: (row, origin)}"""
        series, types = {}, self.types()
        for vintage in self.live(as_of):
            under = series
            if self.mode == "replace":
                series = {}
            elif vintage.cleared:
                series = {id: held for id, held in under.items() if not is_cleared(id, vintage)}
            for id, row in vintage.statement.items():
                if row is None:
                    series.pop(id, None)
                    continue
                old, origin = under.get(id, (None, None))
                stays = origin and equal(old, row, types) and (vintage.reconstructed or not origin.reconstructed)
                series[id] = (row, origin if stays else vintage)
        return series

    def add_keys(self, record):
        require(record.mode == self.library.mode, "a Keys has another mode than its library")
        require([field.name for field in record.fields] == self.library.keys, "a Keys has other keys than its library")
        if starts_book(record):
            require(not (self.book and self.live()), "a book is started under live vintages")
            self.seen[f"book {'again' if self.book else 'first'}"] += 1
            self.book = Book(record.fields)
        require(self.book, "a Keys goes on from no book")
        self.book.add(record)

    def check_types(self, record):
        types = self.types()
        for column in record.columns:
            held = types.get(column.name, column.type)
            after = type_after(held, column)
            if after != held and held.kind != "null" and not (is_integer(held) and after == FLOAT64):
                require(record.format >= 2, f"a column changes from {held} to {after} in version 1")
                self.seen[f"retyped {held.kind} {after.kind}"] += 1

    def add(self, record):
        self.check_types(record)
        may_clear = self.library.mode == "events" or (self.book and self.mode != "replace")
        require(may_clear or not record.cleared, "a vintage may not clear times")
        require(record.mode == self.library.mode, "a vintage has another mode than its library")
        require(record.follows == self.last_commit, "a vintage follows the wrong commit")
        require(all(v.version < record.version for v in self.vintages), "versions do not rise")
        lies_over = self.mode == "degenerate" or record.kind == "FurtherVintage"
        require(not (lies_over and self.mode == "replace"), "a further vintage is in replace mode")
        base = {id: row for id, (row, _) in self.known(record.as_of - (0 if lies_over else 1)).items()}
        statement, last = dict(base) if self.mode == "replace" else {}, (-math.inf, 0)
        for rows in record.parts:
            require(not (rows.restated and self.mode == "replace"), "rows are restated in replace mode")
            stated = rows.changed | {id: base.get(id) for id in rows.restated}
            for id in stated:
                check_id(id, self.library, self.book)
            require(last < min(stated), "Rows records are out of order")
            statement, last = statement | stated, max(stated)
        self.seen[f"parts {['none', 'one', 'several'][min(len(record.parts), 2)]}"] += 1
        for other in self.live():
            if other.as_of > record.as_of:
                self.seen[f"backfill {self.library.mode}"] += 1
                if any(is_cleared(id, other) for id in statement):
                    self.seen[f"backfill under Clears {self.library.mode}"] += 1
            if other.as_of == record.as_of:
                self.seen[f"tie {self.library.mode}"] += 1
                other.status = "live" if lies_over else "replaced"
        self.vintages.append(SimpleNamespace(**vars(record), statement=statement, status="live"))
        self.last_commit = getattr(record, "logged_in", record.commit)

    def revert(self, record):
        self.metadata.revert(record)
        undone = [v for v in self.vintages if v.commit == record.undone]
        freed = [v.as_of for v in undone if v.status == "live"]
        for vintage in undone:
            self.seen[f"revert {self.library.mode}"] += 1
            vintage.status, self.last_commit = "reverted", record.commit
        for as_of in freed:
            if replaced := [v for v in self.vintages if v.status == "replaced" and v.as_of == as_of]:
                self.seen["revert force"] += 1
                self.settle(replaced[0].as_of)

    def settle(self, as_of):
        """At one as_of, the last Vintage that is not reverted is live, and each FurtherVintage after it."""
        status = "live"
        for vintage in reversed(self.vintages):
            if vintage.as_of == as_of and vintage.status != "reverted":
                vintage.status = status
                status = "replaced" if vintage.kind == "Vintage" else status

    def rows(self, as_of):
        """(id, row, origin) in the order of a read."""
        rows = [(id, *held) for id, held in sorted(self.known(as_of).items())]
        return sorted(rows, key=lambda row: (row[0][0], self.book.keys[row[0][1]])) if self.book else rows

    def read(self, as_of):
        shown = self.live(as_of) or self.live()[:1]
        names = [column.name for v in (shown[-1:] if self.mode == "replace" else shown) for column in v.columns]
        rows, types = self.rows(as_of), self.types()
        keys = self.book.columns([id for id, _, _ in rows]) if self.book else []
        columns = [
            {"name": name, "type": str(types[name]), "values": [value_in(row, name, types[name]) for _, row, _ in rows]}
            for name in dict.fromkeys(names)
        ]
        return {
            "valid_time": [time for (time, _), _, _ in rows],
            "columns": keys + columns,
            "provenance": {name: [getattr(origin, name) for _, _, origin in rows] for name in ORIGIN},
        }

    def listing(self):
        live = [] if self.library.mode == "degenerate" else self.live()
        has_metadata = any(vintage.metadata is not None for vintage in live)
        names = [*ORIGIN, "commit"] + ["metadata"] * has_metadata
        return {name: [getattr(vintage, name) for vintage in live] for name in names}
