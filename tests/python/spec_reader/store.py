"""SPEC.md, "Names, pins and discarded history" and "The symbology record": a store at each of its commits."""

import sys
from collections import Counter
from pathlib import Path

from .frames import commits
from .metadata import Metadata
from .panels import Panel
from .primitives import Unreadable, require
from .records import records
from .series import Series

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Library:
    """A library or a table."""

    def __init__(self, record, seen):
        require(len(set(record.keys)) == len(record.keys) <= 16, "keys are repeated or too many")
        require(not (record.keys and record.mode == "events"), "an events library has keys")
        self.mode, self.keys, self.seen = record.mode, record.keys, seen
        self.series, self.metadata = {}, Metadata(seen)

    def symbol(self, name):
        """What a record that names this symbol adds to."""
        require(self.mode != "table" or name == "table", "a table has another symbol")
        return self.series.setdefault(name, Series(self, self.seen))

    def symbols(self):
        return sorted(name for name, series in self.series.items() if series.live())

    def revert(self, record):
        for history in (self.metadata, *self.series.values()):
            history.revert(record)


def gaps(log):
    """The target and the commits of each Discarded record, under the names that the target has at those commits."""
    found = []
    for record in log:
        if record.kind == "Discarded":
            found.append((record.target, record.commits))
        if record.kind != "Rename":
            continue
        for at, (target, span) in enumerate(found.copy()):
            is_of_library = record.target[0] == "library" and target[0] == "symbol" and target[1] == record.target[1]
            if (target == record.target or is_of_library) and record.commit < span.stop:
                renamed = ("symbol", record.to, target[2]) if is_of_library else (*target[:-1], record.to)
                found[at] = (target, range(span.start, record.commit))
                found.append((renamed, range(record.commit, span.stop)))
    return found


def unpacked(log):
    """The records, with each repacked vintage in its own commit: at its end, if that is an earlier one."""
    each = [one for record in log for one in (record.vintages if record.kind == "Repacked" else [record])]
    return sorted(each, key=lambda record: record.commit)


class View:
    """The store after some records."""

    def __init__(self, log, seen):
        self.seen, self.symbology = seen, {}
        self.libraries, self.panels, self.pins = {}, {}, {}
        for record in log:
            self.apply(record)

    def apply(self, record):
        match record.kind:
            case "Library" | "KeyedLibrary":
                self.seen[f"library {'again' if record.name in self.libraries else 'new'}"] += 1
                self.libraries[record.name] = Library(record, self.seen)
            case "Bundle":
                for vintage in record.vintages:
                    self.apply(vintage)
            case "Fetch":
                self.library_of(record)
            case "Vintage" | "FurtherVintage":
                self.library_of(record).symbol(record.symbol).add(record)
            case "Keys":
                self.library_of(record).symbol(record.symbol).add_keys(record)
            case "Metadata":
                library = self.library_of(record)
                owner = library if record.symbol is None else library.symbol(record.symbol)
                owner.metadata.changes.append(record)
            case "Panel":
                self.panels.setdefault(record.name, Panel(self.seen)).add(record)
            case "Revert":
                require(record.undone < record.commit, "a Revert names no earlier commit")
                for history in (*self.libraries.values(), *self.panels.values()):
                    history.revert(record)
            case "Pin" if record.pinned is None:
                self.pins.pop(record.name, None)
            case "Pin":
                require(record.pinned < record.commit, "a Pin names no earlier commit")
                self.pins[record.name] = record.pinned
            case "Drop":
                self.names_beside(record.target).pop(record.target[-1], None)
            case "Rename":
                names = self.names_beside(record.target)
                names.pop(record.to, None)
                if record.target[-1] in names:
                    names[record.to] = names.pop(record.target[-1])
            case "Symbology":
                self.symbology = tomllib.loads(record.toml)

    def library_of(self, record):
        require(record.library in self.libraries, f"a {record.kind} has no library")
        return self.libraries[record.library]

    def names_beside(self, target):
        """The set of names that a target's own belongs to, with what each stands for."""
        if target[0] != "symbol":
            return self.panels if target[0] == "panel" else self.libraries
        return self.libraries[target[1]].series if target[1] in self.libraries else {}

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
        self.log = unpacked(record for commit in self.commits for record in records(commit, Path(path), self.seen))
        for record in self.log:
            require(record.kind != "Rewritten" or record.through <= len(self.commits), "a rewritten log is cut short")
        self.views = {len(self.commits): View(self.log, self.seen)}
        self.pins = self.views[len(self.commits)].pins
        self.gaps = gaps(self.log)

    def view(self, at, *targets):
        number = len(self.commits) if at is None else self.pins.get(at) if isinstance(at, str) else at
        if number is None or number > len(self.commits):
            raise Unreadable("missing")
        self.refuse_discarded(number, *targets)
        if number not in self.views:
            self.views[number] = View([record for record in self.log if record.commit <= number], Counter())
        return self.views[number]

    def refuse_discarded(self, number, *targets):
        if any(target in targets and number in span for target, span in self.gaps):
            raise Unreadable("discarded")

    def library(self, name, at):
        found = self.view(at).libraries.get(name)
        if not found or found.mode == "table":
            raise Unreadable("missing")
        return found

    def symbol(self, library, symbol, at):
        found = self.library(library, at).series.get(symbol)
        self.view(at, ("library", library), ("symbol", library, symbol))
        if not found or not found.live():
            raise Unreadable("missing")
        return found

    def table_symbol(self, name, at):
        found = self.view(at, ("symbol", name, "table")).libraries.get(name)
        if not found or found.mode != "table" or not found.symbols():
            raise Unreadable("missing")
        return found.series["table"]

    def series(self, library, symbol, as_of=None, at=None):
        return self.symbol(library, symbol, at).read(as_of)

    def vintages(self, library, symbol, at=None):
        return self.symbol(library, symbol, at).listing()

    def metadata(self, library, symbol=None, as_of=None, at=None):
        owner = self.library(library, at) if symbol is None else self.symbol(library, symbol, at)
        return owner.metadata.read(as_of)

    def table(self, name, as_of=None, at=None):
        """Its columns, provenance, vintages and metadata."""
        series = self.table_symbol(name, at)
        rows = series.read(as_of)
        del rows["valid_time"]
        return rows | {"vintages": series.listing(), "metadata": series.library.metadata.read(as_of)}

    def panel(self, name, as_of=None, at=None, variables=None):
        found = self.view(at, ("panel", name)).panels.get(name)
        if not found or not found.changes:
            raise Unreadable("missing")
        for latest in found.known(as_of)[-1:]:
            self.refuse_discarded(latest.commit, ("panel", latest.name))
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
            rows += [[symbol, time, row.get(column)] for (time, _), row, _ in series.rows(as_of)]
        return [[symbol, time, cell and float(cell.value)] for symbol, time, cell in rows]

    def catalog(self):
        """The names at the newest commit. Keys and tables are listed only where there are any."""
        view, libraries, tables = self.view(None), {}, {}
        for name, library in view.libraries.items():
            if library.mode != "table":
                keys = {"keys": library.keys} if library.keys else {}
                libraries[name] = {"mode": library.mode, "symbols": library.symbols()} | keys
            elif library.symbols():
                tables[name] = library.keys
        return ({"tables": tables} if tables else {}) | {
            "commit": len(self.commits),
            "libraries": libraries,
            "panels": sorted(name for name, panel in view.panels.items() if panel.changes),
            "pins": self.pins,
        }

    def answer(self, read, **arguments):
        """The result of the method named `read`, or {"error": why}."""
        try:
            return getattr(self, read)(**arguments)
        except Unreadable as error:
            return {"error": error.args[0]}
