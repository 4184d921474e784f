"""SPEC.md, "Records": a commit's records, with Rows inside their Vintage and Cells inside their Panel."""

import json
from types import SimpleNamespace as Record

from . import blocks
from .primitives import Cursor, require
from .types import Type, read_type


def mode(c):
    return c.enum("mode", "replace merge degenerate")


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


def stretches(c):
    pairs = c.list(lambda: (c.var(), c.var()))
    c.note(f"stretches {'several' if len(pairs) > 1 else 'one'}")
    return [number for first, count in pairs for number in range(first, first + count)]


def field(c):
    return Record(name=c.string(), type=read_type(c))


def value(c):
    return c.var() if c.enum("value", "word text") == "word" else c.string()


def vintage(c):
    return dict(
        library=c.string(),
        mode=mode(c),
        symbol=c.string(),
        version=c.var(),
        follows=c.var(),
        as_of=c.zvar(),
        fetched_at=c.zvar(),
        reconstructed=c.flag("reconstructed"),
        source=c.option("source", c.string),
        source_url=c.option("source_url", c.string),
        columns=c.list(lambda: Record(name=c.string(), type=read_type(c), beyond_float=c.flag("beyond_float"))),
        parts=[],
    )


def rows(c, commit):
    changed = c.option("changed", lambda: blocks.run(c.over(data(c, commit, "run")))) or {}
    restated = times(c)
    c.note(f"restated {'yes' if restated else 'no'}")
    require(changed or restated, "a Rows states nothing")
    require(changed.keys().isdisjoint(restated), "a time is both changed and restated")
    return dict(changed=changed, restated=restated)


def edit(c):
    kind = c.enum("edit", "Reset AddTimes AddSymbols OrderSymbols KeepTimes KeepSymbols AddVariable Fill Attributes")
    match kind:
        case "Reset":
            fields = dict(time=field(c), symbol=field(c), grid=(c.var(), c.var()))
        case "AddTimes":
            fields = dict(labels=times(c))
        case "AddSymbols":
            count = c.var()
            fields = dict(labels=blocks.column(c.over(c.bytes()), count, Type("text"), masks=False))
        case "OrderSymbols":
            fields = dict(positions=stretches(c))
        case "KeepTimes" | "KeepSymbols":
            fields = dict(count=c.var())
        case "AddVariable":
            fields = vars(field(c)) | dict(on_time=c.bool(), on_symbol=c.bool(), is_coordinate=c.flag("coordinate"))
            fields["fill"] = c.option("fill", lambda: value(c))
        case "Fill":
            fields = dict(variable=c.var(), from_slot=c.var(), value=value(c))
        case "Attributes":
            owner = c.enum("owner", "panel time symbol variable")
            fields = dict(owner=c.var() if owner == "variable" else owner, json=json.loads(c.string()))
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
    kind = c.enum("record", "Library Vintage Rows Revert Panel Cells Pin Drop Discarded Symbology")
    match kind:
        case "Library":
            fields = dict(name=c.string(), mode=mode(c))
        case "Vintage":
            fields = vintage(c)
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
    return Record(kind=kind, commit=commit.number, **fields)


def records(commit, store, seen):
    found = []
    for plain in commit.records:
        cursor = Cursor(plain, seen)
        while cursor.left():
            one = record(cursor, commit, store)
            if head := {"Rows": "Vintage", "Cells": "Panel"}.get(one.kind):
                require(found and found[-1].kind == head, f"{one.kind} without a {head}")
                found[-1].parts.append(one)
            else:
                found.append(one)
    return found
