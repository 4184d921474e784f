"""SPEC.md is enough to read keys, events, tables, metadata, new names and the types of format 2."""

import random
import shutil
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import spec_reader
import vintagedb
from engine_answers import Engine, exactly

GOLDEN = Path(__file__).parents[1] / "stores" / "v1" / "compacted"
DAY = 86_400 * 10**9
DAYS = 6

# Random writes are often repeated, late or shadowed, of which the package warns.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

KEYS = {
    "fuel": pa.array(["oil", "gas", "Öl", "coal"]),
    "member": pa.array([2, -1], pa.int16()),
    "expiry": pa.array([date(2024, 3, 1), date(1969, 1, 1)]),
    "run": pa.array([5, -5], pa.timestamp("s", "Europe/Berlin")),
}
LIBRARIES = {
    "mix": {"mode": "merge", "keys": ["fuel", "member"]},
    "curves": {"mode": "replace", "keys": ["expiry", "run"]},
    "bars": {"mode": "degenerate", "keys": ["fuel"]},
    "trades": {"mode": "events"},
}
AXES = {
    "lat": np.array([52.25, -0.1, 1e-7]),
    "lead": np.array([0, 5_400_000, -1], "m8[ms]"),
    "run": np.array([-5, 86_400_000, 1], "M8[ms]"),
}
TABLES = {"master": ["fuel", "member"], "list": None}

# What the random histories must use between them, under the names that the independent reader counts.
KINDS = {
    "record": "KeyedLibrary Keys Clears VintageMetadata Metadata Rename FurtherVintage Bundle",
    "slots": "changed removed restated released",
    "backfill": "merge replace degenerate events table",
    "backfill under Clears": "merge events",
    "tie": "merge replace events table",
    "revert": "merge replace degenerate events table metadata force panel",
    "metadata of symbol": "yes no",
    "metadata dated": "yes no",
    "Rename": "library symbol panel",
    "Discarded": "symbol panel",
    "book": "first again",
    "edit": "Widen AddAxis AddLabels KeepLabels AddFurtherVariable LabelsKnown",
    "owner": "axis",
}


class History:
    """Random changes to a store. Each name may gain a "2" by a rename, and lose it again."""

    def __init__(self, store, rng):
        self.store, self.rng, self.today = store, rng, 0

    def day(self):
        return pd.Timestamp(self.rng.randrange(DAYS) * DAY)

    def name(self, base, in_use):
        return f"{base}2" if f"{base}2" in in_use and self.rng.random() < 0.95 else base

    def library(self, *bases):
        base = self.rng.choice(bases or list(LIBRARIES))
        return self.store.create_library(self.name(base, self.store.libraries()), **LIBRARIES[base])

    def symbol(self, library):
        return self.name(self.rng.choice("AAAB"), library.symbols())

    def columns(self, keys, rows):
        rng = self.rng
        pools = {"x": [1, 1, 2] if rng.random() < 0.9 else [1.0, 0.5], "y": ["a", "a", None]}
        columns = {key: KEYS[key].take(rng.choices(range(len(KEYS[key])), k=rows)) for key in keys}
        return columns | {name: rng.choices(pools[name], k=rows) for name in rng.choice(["x", "x", "x", "xy"])}

    def frame(self, library, most=8):
        times = [self.day() for _ in range(self.rng.randint(1, most))]
        return pa.table({"valid_time": times} | self.columns(library.keys, len(times)))

    def origin(self):
        rng = self.rng
        metadata = rng.choice([None, None, None, {"file": rng.randrange(9)}])
        return {"reconstructed": rng.random() < 0.3, "force": rng.random() < 0.3, "metadata": metadata}

    def write(self):
        library = self.library()
        symbol, frame, origin = self.symbol(library), self.frame(library), self.origin()
        if library.mode == "events":
            library.write_events(symbol, frame, self.day(), overwrite=self.rng.random() < 0.4, **origin)
        elif library.mode == "degenerate":
            library.write_bars(symbol, frame, self.day(), **origin | {"metadata": None})
        else:
            patch = library.mode == "merge" and self.rng.random() < 0.3
            library.commit_vintage(symbol, frame, self.day(), patch=patch, **origin)

    def retract(self):
        library = self.library("mix")
        where = self.rng.choice([None, None, {"fuel": ["gas", "oil"]}, {"fuel": "coal", "member": 2}])
        library.retract(self.symbol(library), [self.day(), self.day()], self.day(), where=where, **self.origin())

    def load(self):
        library = self.library("mix", "bars", "trades")
        frame = self.frame(library, most=30)
        frame = frame.append_column("id", [[self.symbol(library) for _ in range(len(frame))]])
        if self.rng.random() < 0.5:
            library.load(frame, "id", known="0s after", fetched_at=pd.Timestamp(self.today * DAY))
        else:
            library.load(frame.append_column("published", [[self.day() for _ in range(len(frame))]]), "id", "published")

    def table(self, base):
        return self.store.table(self.name(base, self.store.tables()))

    def write_table(self):
        base, key = self.rng.choice(list(TABLES.items()))
        frame = pa.table(self.columns(key or ["fuel"], self.rng.randint(1, 6)))
        if key:
            frame = frame.filter(~frame.select(key).to_pandas().duplicated().to_numpy())
        self.table(base).write(frame, self.day(), key=key, **self.origin())

    def set_metadata(self):
        rng = self.rng
        values = {key: rng.choice(["MW", 1.5, [1, {"a": None}], None]) for key in rng.sample("uvw", 2)}
        when = {"always": True} if rng.random() < 0.25 else {"as_of": self.day()}
        if rng.random() < 0.2:
            self.table(rng.choice(list(TABLES))).set_metadata(values, **when)
        else:
            library = self.library("mix", "trades")
            library.set_metadata(rng.choice([None, self.symbol(library)]), values, **when)

    def change_cube(self):
        rng, panel = self.rng, self.store.panel(self.name("cube", self.store.panels()))
        times = panel.info().times if panel.exists() and rng.random() < 0.85 else []
        as_of, axis = pd.Timestamp(self.today * DAY), rng.choice(list(AXES))
        if len(times) and rng.random() < 0.2:
            return panel.extend_axis(axis, AXES[axis], {"n": -rng.randrange(9)}, as_of=as_of)
        if len(times) and rng.random() < 0.3:
            return panel.shorten_axis(panel.read()[axis].values[0], axis, as_of=as_of)
        labels = {dim: (dim, every[rng.sample(range(3), 2)], {"of": dim}) for dim, every in AXES.items()}
        cells = np.array([rng.choice([0, 0, rng.randrange(99)]) for _ in range(16)]).reshape(2, 2, 2, 2)
        waits = np.array([rng.randrange(9), "NaT"], "m8[s]")
        variables = {"n": (("run", "t", "lat", "lead"), cells), "wait": (("t", "lead"), [waits, waits])}
        window = xr.Dataset(variables, labels | {"t": pd.to_datetime(np.arange(len(times), len(times) + 2) * DAY)})
        if len(times):
            return panel.widen_and_append(window, as_of=as_of, time_dim="t")
        when = {"known": "0s after"} if rng.random() < 0.5 else {"as_of": as_of}
        return panel.write(window, grid=(3, 5), time_dim="t", symbol_dim="lat", fill_values={"n": 0}, **when)

    def change_panel(self):
        rng, panel = self.rng, self.store.panel(self.name("p", self.store.panels()))
        times = panel.info().times.tolist() if panel.exists() and rng.random() < 0.8 else []
        number = rng.choice([np.int32(7), np.int64(2**40), np.float64(0.1)]) if times else np.int16(3)
        revises = times and rng.random() < 0.4
        time, symbol = (rng.choice(times), "A") if revises else (len(times), rng.choice("ABC") if times else "A")
        window = xr.Dataset({"n": (("t", "s"), [[number]])}, {"t": [time], "s": [symbol]})
        as_of = pd.Timestamp(self.today * DAY)
        if revises:
            panel.revise(window, as_of=as_of)
        elif times:
            panel.widen_and_append(window, as_of=as_of, fill_values={"n": -rng.randrange(9)})
        else:
            panel.write(window, as_of=as_of, grid=(3, 2), time_dim="t", symbol_dim="s")

    def rename(self):
        store, library = self.store, self.library()
        names, rename = self.rng.choice(
            [
                (library.symbols(), library.rename),
                (library.symbols(), library.rename),
                (store.libraries(), store.rename_library),
                (store.tables(), store.rename_table),
                (store.panels(), store.rename_panel),
            ]
        )
        if names:
            old = self.rng.choice(names)
            rename(old, old[:-1] if old.endswith("2") else f"{old}2")

    def drop(self):
        store, library = self.store, self.library()
        names, drop = self.rng.choice(
            [
                (library.symbols(), lambda symbol: store.drop_symbol(library.name, symbol)),
                (store.libraries(), store.drop_library),
                (store.tables(), store.drop_table),
                (store.panels(), store.drop_panel),
            ]
        )
        if names:
            drop(self.rng.choice(names))

    def revert(self):
        self.store.revert(max(1, self.store.last_commit() - self.rng.choice([0, 0, 1, 2, 3, 5, 8, 13, 21])))

    def pin(self):
        self.store.pin(f"pin{self.store.last_commit()}")

    def run(self, steps):
        weights = {self.write: 30, self.retract: 7, self.load: 6, self.write_table: 12, self.set_metadata: 10}
        weights |= {
            self.change_cube: 10,
            self.change_panel: 8,
            self.rename: 8,
            self.drop: 2,
            self.revert: 20,
            self.pin: 0.7,
        }
        for step in range(steps):
            self.today = step * DAYS // steps
            try:
                self.rng.choices(list(weights), list(weights.values()))[0]()
            except (vintagedb.InvalidInput, vintagedb.NotFound):
                continue


def random_question(rng, reader):
    at = rng.choice([None, rng.randint(1, len(reader.commits)), rng.choice([None, *reader.pins])])
    view = reader.view(at)

    def name(bases, in_use):
        names = [f"{base}{end}" for base in [rng.choice(list(bases))] for end in ("", "2")]
        return rng.choice(names + [name for name in names if name in in_use] * 5)

    question = {"read": rng.choice(["series"] * 4 + ["vintages", "metadata", "metadata", "table", "table", "panel"])}
    if question["read"] == "table":
        question["name"] = name(TABLES, view.libraries)
    elif question["read"] == "panel":
        question["name"] = name(["p", "cube"], view.panels)
    else:
        library = question["library"] = name(LIBRARIES, view.libraries)
        if question["read"] != "metadata" or rng.random() < 0.7:
            question["symbol"] = name("AAB", view.names_beside(("symbol", library, "")))
    if question["read"] != "vintages" and rng.random() < 0.9:
        question["as_of"] = rng.randrange(-1, DAYS + 1) * DAY
    return question if at is None else question | {"at": at}


def assert_agreement(path, rng, reads):
    """Returns what the independent reader has counted."""
    reader, answered = spec_reader.Store(path), 0
    with vintagedb.open(path) as store:
        engine = Engine(store)
        assert engine.catalog() == reader.catalog()
        for _ in range(reads):
            question = random_question(rng, reader)
            answer = reader.answer(**question)
            assert exactly(engine.answer(**question)) == exactly(answer), question
            answered += "error" not in answer
    assert answered > reads // 3
    return reader.seen


def check_history(seed, folder):
    rng = random.Random(seed)
    with vintagedb.open(folder / "written") as store:
        History(store, rng).run(steps=250)
        store.compact(folder / "compacted", discard_replaced_cells=seed % 2 == 0)
    return assert_agreement(folder / "written", rng, reads=250) + assert_agreement(folder / "compacted", rng, reads=150)


def test_the_independent_reader_agrees_with_the_engine_on_random_histories_of_every_shape(tmp_path):
    seen = Counter()
    for seed in (1, 2, 4):
        (tmp_path / str(seed)).mkdir()
        seen += check_history(seed, tmp_path / str(seed))
    assert {f"{what} {kind}" for what, kinds in KINDS.items() for kind in kinds.split()} - set(seen) == set()


def test_a_vacuumed_store_of_the_first_release_is_read_at_every_commit(tmp_path):
    path = shutil.copytree(GOLDEN, tmp_path / "store")
    with vintagedb.open(path) as store:
        library, first = store.create_library("l"), store.last_commit() + 1
        for day in range(12):
            with store.transaction() as transaction:
                row = pa.table({"valid_time": [pd.Timestamp(day * DAY)], "x": [day]})
                transaction["l"].commit_vintage("S", row, pd.Timestamp(day * DAY), reconstructed=False)
                transaction.panel("cells").append(one_cell(day, day), as_of=pd.Timestamp(day * DAY))
        commits = range(first, store.last_commit() + 1)
        questions = [{"read": "panel", "name": "cells", "at": at} for at in commits]
        questions += [{"read": "series", "library": library.name, "symbol": "S", "at": at} for at in commits]
        before = [exactly(Engine(store).answer(**question)) for question in questions]
        store.vacuum()
    reader = spec_reader.Store(path)
    assert {"record Repacked", "record Rewritten", "repacked fetched yes"} <= set(reader.seen)
    assert [exactly(reader.answer(**question)) for question in questions] == before


def test_a_large_book_and_a_bundle_of_many_symbols_are_read(store):
    library, rng = store.create_library("l", keys=["key"]), np.random.default_rng(1)
    frame = pd.DataFrame({"valid_time": pd.Timestamp(0), "key": rng.permutation(20_000) ** 2, "x": 1})
    library.commit_vintage("S0", frame, pd.Timestamp(0))
    rows = pd.DataFrame({"id": [f"S{number // 3}" for number in range(300)], "key": rng.integers(9, size=300), "x": 2})
    rows["valid_time"] = pd.to_datetime(np.arange(300) % 3 + 1, unit="D")
    library.load(rows, "id", known="0s after", fetched_at=pd.Timestamp(9 * DAY))
    reader = spec_reader.Store(store.path)
    assert {"keys blob", "bundle several", "slots released"} <= set(reader.seen)
    for symbol in ("S0", "S1", "S99"):
        question = {"read": "series", "library": "l", "symbol": symbol, "as_of": 2 * DAY}
        assert exactly(Engine(store).answer(**question)) == exactly(reader.answer(**question))


def decimals(digits, places, *texts):
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(digits, places))


def pairs(type, *items):
    return pa.FixedSizeListArray.from_arrays(pa.array(items, type), 2)


WIDENINGS = {
    "int64": (pa.array([-7, None], pa.int32()), pa.array([2**40])),
    "int16": (pa.array([255, 0], pa.uint8()), pa.array([-1], pa.int8())),
    "uint64": (pa.array([9, 0], pa.uint16()), pa.array([2**64 - 1], pa.uint64())),
    "float64": (pa.array([0.1, np.nan, -np.inf], pa.float32()), pa.array([0.1])),
    "float32": (pa.array(np.float16([0.1, -0.0])), pa.array([0.1], pa.float32())),
    "float64[2]": (pairs(pa.float32(), 0.1, None, 2, 3), pairs(pa.float64(), 0.1, 0.2)),
    "decimal128(7, 4)": (decimals(5, 2, "-999.99", None), decimals(4, 4, "0.0001")),
    "decimal128(22, 2)": (pa.array([2**60 + 1]), decimals(3, 2, "0.25")),
    "decimal128(12, 2)": (pa.array([-3, 4], pa.int32()), decimals(3, 2, "0.25")),
    "decimal128(38, 1)": (decimals(20, 0, str(2**63), str(-(2**63) - 1)), decimals(38, 1, f"-{'9' * 37}.9", "0.1")),
    "duration[us]": (pa.array([-5, None], pa.duration("s")), pa.array([timedelta(microseconds=1)])),
    "timestamp[ms, Asia/Tokyo]": (pa.array([-1, 1], pa.timestamp("s", "Asia/Tokyo")), pa.array([1], "timestamp[ms]")),
    "timestamp[us]": (pa.array([date(1969, 12, 31), None]), pa.array([datetime(2024, 1, 1, 12)])),
    "text": (pa.array([None, None], pa.float64()), pa.array(["a"])),
    "decimal128(3, 2)": (pa.array([None, None], pa.bool_()), decimals(3, 2, "-0.01")),
}


@pytest.mark.parametrize("mode", ["merge", "replace"])
def test_a_column_is_read_alike_before_and_after_it_widens(mode, store, tmp_path):
    library, commits = store.create_library("l", mode), []
    for as_of, stage in ((2, 0), (3, 0), (1, 1), (4, 0)):
        with store.transaction() as transaction:
            for name, arrays in WIDENINGS.items():
                times = pd.to_datetime(np.arange(len(arrays[stage])) + stage, unit="D")
                frame = pa.table({"valid_time": times, "x": arrays[stage]})
                transaction["l"].commit_vintage(name, frame, pd.Timestamp(as_of * DAY), force=True)
        commits.append(store.last_commit())
    assert library.symbols() == sorted(WIDENINGS)
    commits += [store.revert(commit) for commit in (commits[0], commits[3], commits[2])]
    store.compact(tmp_path / "compacted")

    written = spec_reader.Store(store.path)
    assert [written.series("l", name, at=commits[2])["columns"][0]["type"] for name in WIDENINGS] == list(WIDENINGS)
    assert "decimal beyond 64 bits" in written.seen
    for path in (store.path, tmp_path / "compacted"):
        reader = spec_reader.Store(path)
        with vintagedb.open(path) as opened:
            for name, at, as_of in product(WIDENINGS, commits, (1, 4)):
                question = {"read": "series", "library": "l", "symbol": name, "at": at, "as_of": as_of * DAY}
                assert exactly(Engine(opened).answer(**question)) == exactly(reader.answer(**question)), question


def one_row(x):
    return pa.table({"valid_time": [pd.Timestamp(0)], "x": x})


def one_cell(time, number):
    return xr.Dataset({"n": (("timestamp", "symbol"), [[number]])}, {"timestamp": [time], "symbol": ["A"]})


FEATURES = {
    "keys": lambda store: store.create_library("new", keys=["fuel"]),
    "events": lambda store: store.create_library("new", "events"),
    "table": lambda store: store.table("new").write(pa.table({"x": [1]})),
    "metadata": lambda store: store["l"].set_metadata("S", {"unit": "MW"}),
    "vintage metadata": lambda store: store["l"].commit_vintage("S", one_row([2]), metadata={"file": 1}),
    "settings": lambda store: store["l"].configure(stale_after="2h"),
    "rename": lambda store: store["l"].rename("S", "T"),
    "decimal": lambda store: store["l"].commit_vintage("T", one_row(decimals(3, 2, "0.25"))),
    "duration": lambda store: store["l"].commit_vintage("T", one_row([timedelta(1)])),
    "wider column": lambda store: store["l"].commit_vintage("S", one_row([2**40])),
    "wider column in a load": lambda store: store["l"].load(one_row([2**40]), symbol="S"),
    "further axis": lambda store: store.panel("new").write(one_cell(1, 1).expand_dims(member=[1])),
    "variable of durations": lambda store: store.panel("new").write(one_cell(1, np.timedelta64(1, "s"))),
    "wider variable": lambda store: store.panel("cells").append(one_cell(1, 0.5)),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_what_version_1_lacks_is_logged_in_version_2(feature, tmp_path):
    path = shutil.copytree(GOLDEN, tmp_path / "store")
    with vintagedb.open(path) as store:
        store.create_library("l").commit_vintage("S", one_row(pa.array([1], pa.int32())))
        store.panel("cells").write(one_cell(0, 1))
        FEATURES[feature](store)
    assert [commit.format for commit in spec_reader.Store(path).commits[-2:]] == [1, 2]
