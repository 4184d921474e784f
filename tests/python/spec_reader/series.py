"""SPEC.md, "Read semantics": one symbol's vintages, and the series as known at a time."""

import math
from types import SimpleNamespace

from .primitives import require
from .types import FLOAT64, float_of

ORIGIN = ("as_of", "version", "source", "source_url", "fetched_at", "reconstructed")


def cast(value, type):
    return float(value) if type == FLOAT64 and isinstance(value, int) else value


def comparable(value, type):
    """What decides whether two values are equal: a float's bits, except that all NaNs are alike."""
    if isinstance(value, list):
        return [comparable(item, type) for item in value]
    if type.kind in ("float", "list") and isinstance(value, str) and math.isnan(float_of(int(value, 16), type.size)):
        return "NaN"
    return repr(cast(value, type))


def wider(a, b):
    for narrow, wide in ((a, b), (b, a)):
        if narrow == wide or narrow.kind == "null" or (narrow.kind in ("int", "uint") and wide == FLOAT64):
            return wide
    require(False, f"a column changes from {a} to {b}")


class Series:
    def __init__(self, mode, seen):
        self.mode, self.seen, self.vintages, self.last_commit = mode, seen, [], 0

    def live(self, as_of=None):
        found = [v for v in self.vintages if v.status == "live" and (as_of is None or v.as_of <= as_of)]
        return sorted(found, key=lambda v: (v.as_of, v.version))

    def types(self):
        types = {}
        for vintage in self.vintages:
            for column in vintage.columns if vintage.status != "reverted" else []:
                types[column.name] = wider(types.get(column.name, column.type), column.type)
        return types

    def known(self, as_of):
        """{valid_time: (row, origin)}"""
        series, types = {}, self.types()

        def equal(a, b):
            return a.keys() == b.keys() and all(comparable(a[n], types[n]) == comparable(b[n], types[n]) for n in a)

        for vintage in self.live(as_of):
            under, series = series, {} if self.mode == "replace" else series
            for time, row in vintage.statement.items():
                if row is None:
                    series.pop(time, None)
                    continue
                old, origin = under.get(time, (None, None))
                stays = origin and equal(old, row) and (vintage.reconstructed or not origin.reconstructed)
                series[time] = (row, origin if stays else vintage)
        return series

    def add(self, record):
        require(record.mode == self.mode, "a vintage has another mode than its library")
        require(record.follows == self.last_commit, "a vintage follows the wrong commit")
        require(all(v.version < record.version for v in self.vintages), "versions do not rise")
        lies_over = self.mode == "degenerate" or record.kind == "FurtherVintage"
        require(not (lies_over and self.mode == "replace"), "a further vintage is in replace mode")
        base = {time: row for time, (row, _) in self.known(record.as_of - (0 if lies_over else 1)).items()}
        statement, last = dict(base) if self.mode == "replace" else {}, -math.inf
        for rows in record.parts:
            require(not (rows.restated and self.mode == "replace"), "rows are restated in replace mode")
            stated = rows.changed | {time: base.get(time) for time in rows.restated}
            require(last < min(stated), "Rows records are out of order")
            statement, last = statement | stated, max(stated)
        self.seen[f"parts {['none', 'one', 'several'][min(len(record.parts), 2)]}"] += 1
        for other in self.live():
            if other.as_of > record.as_of:
                self.seen[f"backfill {self.mode}"] += 1
            if other.as_of == record.as_of:
                self.seen[f"tie {self.mode}"] += 1
                other.status = "live" if lies_over else "replaced"
        self.vintages.append(SimpleNamespace(**vars(record), statement=statement, status="live"))
        self.last_commit = record.commit

    def revert(self, record):
        undone = [v for v in self.vintages if v.commit == record.undone]
        freed = [v.as_of for v in undone if v.status == "live"]
        for vintage in undone:
            self.seen[f"revert {self.mode}"] += 1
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

    def read(self, as_of):
        shown = self.live(as_of) or self.live()[:1]
        names = [column.name for v in (shown[-1:] if self.mode == "replace" else shown) for column in v.columns]
        known, types = sorted(self.known(as_of).items()), self.types()
        return {
            "valid_time": [time for time, _ in known],
            "columns": [
                {"name": n, "type": str(types[n]), "values": [cast(row.get(n), types[n]) for _, (row, _) in known]}
                for n in dict.fromkeys(names)
            ],
            "provenance": {name: [getattr(origin, name) for _, (_, origin) in known] for name in ORIGIN},
        }

    def listing(self):
        live = [] if self.mode == "degenerate" else self.live()
        return {name: [getattr(vintage, name) for vintage in live] for name in (*ORIGIN, "commit")}
