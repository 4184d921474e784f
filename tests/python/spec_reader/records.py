"""SPEC.md, "Records": a commit's records, with what adds to a Vintage or a Panel inside it."""

import json
from types import SimpleNamespace as Record

from . import blocks
from .primitives import Cursor, require
from .types import Type, read_type


def mode(c):
    return c.enum("mode", "replace merge degenerate", "events table")


def target(c):
    """("library", name), ("symbol", library, name) or ("panel", name)."""
    kind = c.enum("target", "library symbol panel")
    return (kind, c.string(), c.string()) if kind == "symbol" else (kind, c.string())


def data(c, commit, what):
    if c.enum(what, "inline blob") == "inline":
        return c.bytes()
    blob, length = commit.blobs.get(c.var()), c.var()
    require(blob is not None and len(blob) == length, "a record names no blob of its commit")
    return blob


def times(c):
    count = c.var()
    return blocks.times(c.over(c.bytes()), count)


def numbers(c):
    count = c.var()
    return blocks.numbers(c.over(c.bytes()), count)


def stretches(c):
    pairs = c.list(lambda: (c.var(), c.var()))
    c.note(f"stretches {'several' if len(pairs) > 1 else 'one'}")
    return [number for first, count in pairs for number in range(first, first + count)]


def field(c):
    return Record(name=c.string(), type=read_type(c))


def value(c):
    return c.var() if c.enum("value", "word text") == "word" else c.string()


def json_object(c):
    found = json.loads(c.string())
    require(isinstance(found, dict), "JSON is no object")
    return found


def vintage(c):
    return dict(
        library=c.string(),
        mode=mode(c),
        symbol=c.string(),
        version=c.var(),
        follows=c.var(),
        as_of=c.zvar(),
        fetched_at=c.zvar(),
        **contents(c),
        parts=[],
        cleared=[],
        metadata=None,
    )


def contents(c):
    return dict(
        reconstructed=c.flag("reconstructed"),
        source=c.option("source", c.string),
        source_url=c.option("source_url", c.string),
        columns=c.list(lambda: Record(name=c.string(), type=read_type(c), beyond_float=c.flag("beyond_float"))),
    )


def bundle(c, commit):
    """The FurtherVintage records that a Bundle stands for."""
    shared = dict(library=c.string(), mode=mode(c))
    symbols = c.list(lambda: Record(name=c.string(), version=c.var(), follows=c.var(), vintages=c.var(), rows=c.var()))
    fetched_at = c.option("bundle fetched", c.zvar)
    shared |= contents(c)
    changed = blocks.releases(c.over(data(c, commit, "releases")))
    restated = c.option("bundle restated", lambda: blocks.releases(c.over(data(c, commit, "releases")))) or []
    c.note(f"bundle {'one' if len(symbols) == 1 else 'several'}")
    require(sum(symbol.rows for symbol in symbols) == len(changed), "a Bundle's rows do not fit its symbols")
    require(len(symbols) == 1 or not restated, "a Bundle of several symbols restates rows")
    for symbol in symbols:
        own, changed = changed[: symbol.rows], changed[symbol.rows :]
        for releases in (own, restated):
            require(blocks.rising([release[:2] for release in releases]), "releases are out of order")
        as_ofs = sorted({(number, as_of) for _, number, as_of, _ in own + restated})
        require([number for number, _ in as_ofs] == list(range(symbol.vintages)), "a vintage lacks one as_of")
        require(blocks.rising([as_of for _, as_of in as_ofs]), "a Bundle's as_ofs do not rise")
        for number, as_of in as_ofs:
            part = Record(
                changed={id: row for id, of, _, row in own if of == number},
                restated=[id for id, of, _, _ in restated if of == number],
            )
            require(part.changed, "a bundled vintage changes no row")
            yield Record(
                kind="FurtherVintage",
                commit=commit.number,
                format=commit.format,
                symbol=symbol.name,
                version=symbol.version + number,
                follows=commit.number if number else symbol.follows,
                as_of=as_of,
                fetched_at=as_of if fetched_at is None else fetched_at,
                parts=[part],
                cleared=[],
                metadata=None,
                **shared,
            )


def repacked(c, commit):
    """The same for a Repacked, each under its own commit."""
    vintages, commits = list(bundle(c, commit)), numbers(c)
    fetches = c.option("repacked fetched", lambda: numbers(c)) or [vintage.as_of for vintage in vintages]
    require(commits == sorted(commits) and commits[-1] <= commit.number, "repacked commits fall, or lie ahead")
    for vintage, *own in zip(vintages, commits, fetches, strict=True):
        vintage.logged_in = vintage.commit
        vintage.commit, vintage.fetched_at = own
    return vintages


def rows(c, commit):
    changed = c.option("changed", lambda: blocks.run(c.over(data(c, commit, "run")))) or {}
    count = c.var()
    restated = blocks.ids(c.over(c.bytes()), count)
    c.note(f"restated {'yes' if restated else 'no'}")
    require(changed or restated, "a Rows states nothing")
    require(changed.keys().isdisjoint(restated), "an id is both changed and restated")
    return dict(changed=changed, restated=restated)


def keys(c, commit):
    fields = dict(library=c.string(), mode=mode(c), symbol=c.string(), fields=c.list(lambda: field(c)))
    rows = blocks.run(c.over(data(c, commit, "keys")))
    require(rows, "a Keys has no row")
    return fields | dict(rows=rows)


def clears(c):
    firsts, lasts = times(c), times(c)
    require(len(firsts) == len(lasts) > 0, "a Clears has no stretch, or half of one")
    return dict(stretches=list(zip(firsts, lasts, strict=True)))


def edit(c):
    kinds = "Reset AddTimes AddSymbols OrderSymbols KeepTimes KeepSymbols AddVariable Fill Attributes"
    kind = c.enum("edit", kinds, "TimesKnown LabelsKnown Widen AddAxis AddLabels KeepLabels AddFurtherVariable")
    match kind:
        case "Reset":
            fields = dict(time=field(c), symbol=field(c), grid=(c.var(), c.var()))
        case "AddTimes":
            fields = dict(labels=times(c))
        case "AddAxis":
            fields = dict(field=field(c))
        case "AddSymbols" | "AddLabels":
            axis, count = c.var() if kind == "AddLabels" else 1, c.var()
            fields = dict(axis=axis, labels=blocks.column(c.over(c.bytes()), count, Type("text"), masks=False))
        case "OrderSymbols":
            fields = dict(positions=stretches(c))
        case "KeepTimes" | "KeepSymbols" | "KeepLabels":
            fields = dict(axis=c.var() if kind == "KeepLabels" else int(kind == "KeepSymbols"), count=c.var())
        case "AddVariable" | "AddFurtherVariable":
            fields = vars(field(c)) | dict(on_time=c.bool(), on_symbol=c.bool(), is_coordinate=c.flag("coordinate"))
            fields["fill"] = c.option("fill", lambda: value(c))
            plain = [0] * fields["on_time"] + [1] * fields["on_symbol"]
            fields["dims"] = plain if kind == "AddVariable" else [c.var() for _ in range(c.var())]
            require(sorted(axis for axis in fields["dims"] if axis < 2) == plain, "a variable's axes disagree")
        case "Fill":
            fields = dict(variable=c.var(), from_column=c.var(), value=value(c))
        case "Attributes":
            owner = c.enum("owner", "panel time symbol variable", "axis")
            numbered = {"time": ("axis", 0), "symbol": ("axis", 1)}.get(owner, owner)
            fields = dict(owner=(owner, c.var()) if owner in ("variable", "axis") else numbered, json=json_object(c))
        case "TimesKnown":
            fields = dict(known=numbers(c))
        case "LabelsKnown":
            fields = dict(axis=c.var(), known=dict(zip(stretches(c), numbers(c), strict=True)))
        case "Widen":
            fields = dict(variable=c.var(), type=read_type(c))
    return Record(kind=kind, **fields)


def cells(c, commit, store):
    fields = dict(variable=c.var(), rows=stretches(c), columns=stretches(c), seals=c.flag("seals"))
    match c.enum("place", "log file lost"):
        case "log":
            return fields | dict(chunk=data(c, commit, "chunk"), crc=None)
        case "file":
            path = store / "chunks" / f"{c.var():012d}-{c.var():016x}.chunk"
            require(path.exists(), "a chunk file is missing")
            file = c.over(path.read_bytes())
            file.take(c.var())
            return fields | dict(chunk=file.take(c.var()), crc=c.var())
        case "lost":
            return fields | dict(chunk=None, crc=None)


def record(c, commit, store):
    kinds = "Library Vintage Rows Revert Panel Cells Pin Drop Discarded Symbology"
    later = "FurtherVintage Bundle Fetch KeyedLibrary Keys Clears VintageMetadata Metadata Rename"
    later += " Settings Repacked Rewritten"
    kind = c.enum("record", kinds, later)
    match kind:
        case "Library":
            fields = dict(name=c.string(), mode=mode(c), keys=[])
        case "KeyedLibrary":
            fields = dict(name=c.string(), mode=mode(c), keys=c.list(c.string))
        case "Keys":
            fields = keys(c, commit)
        case "Clears":
            fields = clears(c)
        case "VintageMetadata":
            fields = dict(json=json_object(c))
        case "Metadata":
            fields = dict(library=c.string(), symbol=c.option("metadata of symbol", c.string))
            fields |= dict(as_of=c.option("metadata dated", c.zvar), json=json_object(c))
        case "Rename":
            fields = dict(target=target(c), to=c.string())
            c.note(f"Rename {fields['target'][0]}")
        case "Vintage" | "FurtherVintage":
            fields = vintage(c)
        case "Bundle":
            fields = dict(vintages=list(bundle(c, commit)))
        case "Repacked":
            fields = dict(vintages=repacked(c, commit))
        case "Rewritten":
            fields = dict(origin=c.take(16), through=c.var())
        case "Settings":
            fields = dict(target=target(c), json=json_object(c))
        case "Fetch":
            fields = dict(library=c.string(), fetched_at=c.zvar())
        case "Rows":
            fields = rows(c, commit)
        case "Revert":
            fields = dict(undone=c.var())
        case "Panel":
            fields = dict(name=c.string(), follows=c.var(), as_of=c.zvar(), operation=c.string())
            fields |= dict(edits=c.list(lambda: edit(c)), parts=[])
        case "Cells":
            fields = cells(c, commit, store)
        case "Pin":
            fields = dict(name=c.string(), pinned=c.option("pinned", c.var))
        case "Drop":
            fields = dict(target=target(c))
            c.note(f"Drop {fields['target'][0]}")
        case "Discarded":
            fields = dict(target=target(c), commits=range(c.var(), c.var()))
            c.note(f"Discarded {fields['target'][0]}")
        case "Symbology":
            fields = dict(toml=c.string())
    return Record(kind=kind, commit=commit.number, format=commit.format, **fields)


def add_to_vintage(vintage, record):
    require(vintage.metadata is None, "a record follows a vintage's metadata")
    match record.kind:
        case "Rows":
            require(not vintage.cleared, "Rows follow Clears")
            vintage.parts.append(record)
        case "Clears":
            for first, last in record.stretches:
                require(first <= last and all(end < first for _, end in vintage.cleared[-1:]), "Clears do not rise")
                vintage.cleared.append((first, last))
        case "VintageMetadata":
            vintage.metadata = record.json


def records(commit, store, seen):
    found = []
    for plain in commit.records:
        cursor = Cursor(plain, seen, commit.format)
        while cursor.left():
            one = record(cursor, commit, store)
            if one.kind in ("Rows", "Clears", "VintageMetadata"):
                require(found and found[-1].kind.endswith("Vintage"), f"{one.kind} without a Vintage")
                add_to_vintage(found[-1], one)
            elif one.kind == "Cells":
                require(found and found[-1].kind == "Panel", "Cells without a Panel")
                found[-1].parts.append(one)
            else:
                found.append(one)
    return found
