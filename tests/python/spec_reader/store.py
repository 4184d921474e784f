"""SPEC.md, "Pins, drops and discarded history" and "The symbology record": a store at each of its commits."""

import sys
from collections import Counter
from pathlib import Path

from .frames import commits
from .panels import Panel
from .primitives import Unreadable, require
from .records import records
from .series import Series

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class View:
    """The store after some records."""

    def __init__(self, log, seen):
        self.seen, self.symbology = seen, {}
        self.modes, self.series, self.panels, self.pins = {}, {}, {}, {}
        for record in log:
            self.apply(record)

    def apply(self, record):
        match record.kind:
            case "Library":
                self.seen[f"library {'again' if record.name in self.modes else 'new'}"] += 1
                self.drop("library", record.name)
                self.modes[record.name] = record.mode
            case "Bundle":
                for vintage in record.vintages:
                    self.apply(vintage)
            case "Fetch":
                require(record.library in self.modes, "a Fetch has no library")
            case "Vintage" | "FurtherVintage":
                require(record.library in self.modes, "a vintage has no library")
                fresh = Series(self.modes[record.library], self.seen)
                self.series.setdefault((record.library, record.symbol), fresh).add(record)
            case "Panel":
                self.panels.setdefault(record.name, Panel(self.seen)).add(record)
            case "Revert":
                require(record.undone < record.commit, "a Revert names no earlier commit")
                for history in (*self.series.values(), *self.panels.values()):
                    history.revert(record)
            case "Pin" if record.pinned is None:
                self.pins.pop(record.name, None)
            case "Pin":
                require(record.pinned < record.commit, "a Pin names no earlier commit")
                self.pins[record.name] = record.pinned
            case "Drop":
                self.drop(*record.target)
            case "Symbology":
                self.symbology = tomllib.loads(record.toml)

    def drop(self, kind, *names):
        if kind == "panel":
            self.panels.pop(names[0], None)
            return
        if kind == "library":
            self.modes.pop(names[0], None)
        self.series = {key: series for key, series in self.series.items() if key[: len(names)] != names}

    def resolve(self, id):
        if entry := self.symbology.get("instruments", {}).get(id):
            return entry["library"], entry["symbol"]
        rules = [r for r in self.symbology.get("rules", []) if id.startswith(r["prefix"]) and id != r["prefix"]]
        require(rules, "a curve's id does not resolve")
        rule = max(rules, key=lambda rule: len(rule["prefix"]))
        rest = id.removeprefix(rule["prefix"])
        return rule["library"], rest.lower() if rule.get("lowercase") else rest


class Store:
    """Checks and decodes all of a store. `seen` counts the variants that it holds.

    Reads take an `as_of` in nanoseconds and a commit's number or pin as `at`, and return what JSON can hold.
    """

    def __init__(self, path):
        self.seen = Counter()
        self.commits = list(commits(Path(path), self.seen))
        self.log = [record for commit in self.commits for record in records(commit, Path(path), self.seen)]
        self.views = {len(self.commits): View(self.log, self.seen)}
        self.pins = self.views[len(self.commits)].pins

    def view(self, at, *targets):
        number = len(self.commits) if at is None else self.pins.get(at) if isinstance(at, str) else at
        if number is None or number > len(self.commits):
            raise Unreadable("missing")
        self.refuse_discarded(number, *targets)
        if number not in self.views:
            self.views[number] = View([record for record in self.log if record.commit <= number], Counter())
        return self.views[number]

    def refuse_discarded(self, number, *targets):
        if any(r.kind == "Discarded" and r.target in targets and number in r.commits for r in self.log):
            raise Unreadable("discarded")

    def symbol(self, library, symbol, at):
        if library not in self.view(at).modes:
            raise Unreadable("missing")
        found = self.view(at, ("library", library), ("symbol", library, symbol)).series.get((library, symbol))
        if not found or not found.live():
            raise Unreadable("missing")
        return found

    def series(self, library, symbol, as_of=None, at=None):
        return self.symbol(library, symbol, at).read(as_of)

    def vintages(self, library, symbol, at=None):
        return self.symbol(library, symbol, at).listing()

    def panel(self, name, as_of=None, at=None, variables=None):
        found = self.view(at, ("panel", name)).panels.get(name)
        if not found or not found.changes:
            raise Unreadable("missing")
        for latest in found.known(as_of)[-1:]:
            self.refuse_discarded(latest.commit, ("panel", name))
        return found.read(as_of, variables)

    def curve(self, name, column, as_of=None, at=None):
        """[symbol, valid_time, `column` as a float] for each row of each contract that exists."""
        view, rows = self.view(at), []
        if name not in view.symbology.get("curves", {}):
            raise Unreadable("missing")
        for library, symbol in map(view.resolve, view.symbology["curves"][name]):
            try:
                series = self.symbol(library, symbol, at)
            except Unreadable as error:
                if error.args == ("missing",):
                    continue
                raise
            rows += [[symbol, time, row.get(column)] for time, (row, _) in sorted(series.known(as_of).items())]
        return [[symbol, time, value if value is None else float(value)] for symbol, time, value in rows]

    def catalog(self):
        """The names at the newest commit."""
        view = self.view(None)
        symbols = sorted(key for key, series in view.series.items() if series.live())
        return {
            "commit": len(self.commits),
            "libraries": {
                name: {"mode": mode, "symbols": [symbol for library, symbol in symbols if library == name]}
                for name, mode in view.modes.items()
            },
            "panels": sorted(name for name, panel in view.panels.items() if panel.changes),
            "pins": self.pins,
        }

    def answer(self, read, **arguments):
        """The result of the method named `read`, or {"error": why}."""
        try:
            return getattr(self, read)(**arguments)
        except Unreadable as error:
            return {"error": error.args[0]}
