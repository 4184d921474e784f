"""How the stores in this folder were made, by the first release. It is a record, and is not run again.

store/ is an ordinary store, compacted/ came from `compact`, and salvaged/ from `salvage`. The answers in
expected.json are those of the independent reader. Times in it are nanoseconds from 1970; `at` is a commit or a pin.
"""

import json
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

import vintagedb

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[2] / "tools" / "python" / "tests"))
import spec_reader  # noqa: E402

RANDOM = np.random.default_rng(1)
BOTH = ("timestamp", "symbol")
SYMBOLOGY = """\
[instruments]
"FUT.SPOT" = { library = "bars", symbol = "wti" }

[[rules]]
prefix = "FUT."
library = "macro"

[[rules]]
prefix = "FUT.CL."
library = "bars"
lowercase = true

[curves]
crude = ["FUT.CL.É27", "FUT.SPOT", "FUT.CL.ABSENT", "FUT.US"]
"""
questions = []


def day(number):
    return pd.Timestamp("2024-01-01", tz="UTC") + pd.Timedelta(days=number)


def ask(read, days=(None,), at=(None,), **names):
    for commit in at:
        for number in days:
            choice = {"as_of": None if number is None else day(number).value, "at": commit}
            questions.append(
                {"read": read} | names | {key: value for key, value in choice.items() if value is not None}
            )


def table(days, **columns):
    return pa.table({"valid_time": pa.array(map(day, days), pa.timestamp("ns", "UTC"))} | columns)


def put(library, symbol, as_of, rows, column="x", **options):
    frame = table(rows, **{column: list(rows.values())})
    return library.commit_vintage(symbol, frame, as_of=day(as_of), fetched_at=day(as_of + 0.5), **options).commit


def window(days, symbols, **others):
    close = RANDOM.integers(900, 1100, (len(days), len(symbols))) / 100
    times = pd.DatetimeIndex([day(number) for number in days]).tz_localize(None).as_unit("ns")
    return xr.Dataset({"close": (BOTH, close)} | others, {"timestamp": times, "symbol": list(symbols)})


def modes(store, scratch):
    macro = store.create_library("macro", mode="merge")
    put(macro, "US", 10, {0: 1, 1: 2, 2: 3}, source="assumed", reconstructed=True)
    before_backfill = put(macro, "US", 30, {1: 2, 2: 4, 3: 5}, source="Büro", source_url="https://example.org/a")
    put(macro, "US", 20, {1: 9, 2: 4, -20_000: 7})
    macro.retract("US", [day(0)], as_of=day(40), fetched_at=day(40))
    forced = put(macro, "US", 30, {1: 2.5}, force=True)
    store.pin("forced")
    store.revert(forced)
    put(macro, "US", 50, {3: "a"}, column="note")
    put(macro, "US", 60, {1: 2}, force=True)
    macro.retract("US", [day(0), day(2)], as_of=day(70), fetched_at=day(70))
    put(macro, "US", 45, {0: 8, 1: 6})
    ask("series", (9, 10, 20, 30, 40, 50, None), library="macro", symbol="US")
    ask("series", at=(before_backfill, "forced"), library="macro", symbol="US")
    ask("vintages", at=("forced", None), library="macro", symbol="US")

    whole = store.create_library("whole", mode="replace")
    put(whole, "DE", 10, {0: 1.5, 1: 2.5, 2: 3.5})
    put(whole, "DE", 30, {1: 2.5, 2: 3.25, 3: 4.0})
    backfill = put(whole, "DE", 20, {0: 0.5, 2: 3.25})
    put(whole, "DE", 40, {1: True}, column="other")
    whole.commit_vintage("DE", table([]), as_of=day(50), fetched_at=day(50), force=True)
    put(whole, "DE", 10, {0: 1.5, 1: 2.0}, force=True)
    undone = store.revert(backfill)
    put(whole, "DE", 35, {1: 2.5, 2: 3.25, 3: 4.0}, force=True)
    ask("series", (10, 20, 35, 40, None), library="whole", symbol="DE")
    ask("series", (20, 30), (undone - 1,), library="whole", symbol="DE")
    ask("vintages", library="whole", symbol="DE")

    bars = store.create_library("bars", mode="degenerate")
    for fetched, rows in [(10, {0: 70.0, 1: 71.0}), (10, {0: 70.0, 1: 72.0}), (5, {0: 69.0}), (12, {1: 0.0, 2: 73.0})]:
        last = bars.write_bars("wti", table(rows, x=list(rows.values())), fetched_at=day(fetched)).commit
    store.revert(last)
    bars.write_bars("é27", table([1], x=[75.25]), fetched_at=day(11))
    ask("series", (5, None), library="bars", symbol="wti")
    ask("series", at=(last,), library="bars", symbol="wti")
    ask("vintages", library="bars", symbol="wti")

    for text in ['[curves]\nold = ["A"]\n[instruments]\nA = { library = "bars", symbol = "wti" }\n', SYMBOLOGY]:
        (scratch / "symbology.toml").write_text(text, encoding="utf-8")
        loaded = store.load_symbology(scratch / "symbology.toml")
    ask("curve", (10, None), name="crude", column="x")
    ask("curve", at=(loaded - 1, None), name="old", column="x")


def types(store):
    library = store.create_library("types")
    columns = {"null": pa.nulls(4), "later": pa.nulls(4), "bool": [True, False, None, True]}
    for bits in (8, 16, 32, 64):
        columns[f"int{bits}"] = pa.array([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, None, -1], f"int{bits}")
        columns[f"uint{bits}"] = pa.array([0, 2**bits - 1, None, 2 ** (bits - 1)], f"uint{bits}")
    for name in ("float16", "float32", "float64"):
        columns[name] = pa.array(np.array([-0.0, np.nan, 0, -np.inf], name), mask=np.arange(4) == 2)
    for name, null_row, null_item in [("float16", 1, -1), ("float32", -1, 3), ("float64", 2, 1)]:
        items = pa.array((np.arange(8) / 4).astype(name), mask=np.arange(8) == null_item)
        columns[f"list of {name}"] = pa.FixedSizeListArray.from_arrays(
            items, 2, mask=pa.array(np.arange(4) == null_row)
        )
    for unit, zone in [("s", None), ("ms", "UTC"), ("us", "Europe/Berlin"), ("ns", None)]:
        columns[f"time in {unit}"] = pa.array([-1, 1_700_000_000, None, 0], pa.timestamp(unit, zone))
    columns["date32"] = pa.array([-1, 19_000, None, 0], pa.date32())
    columns["date64"] = pa.array([-86_400_000, 0, None, 86_400_000], pa.date64())
    columns["téxt"] = ["", "日本\n", None, ""]
    columns["widened"] = pa.array([1, -2, None, 4], "int16")
    first = library.commit_vintage("all", table(range(4), **columns), as_of=day(10), fetched_at=day(10)).commit
    library.commit_vintage("all", table([2], later=["now"], widened=[0.5]), as_of=day(20), fetched_at=day(20))
    ask("series", at=(first, None), library="types", symbol="all")

    n = 300
    cycle = np.resize(RANDOM.integers(0, 2**20, 5), n)
    spots = np.arange(n) % 50 == 7
    decimals = RANDOM.integers(0, 1000, n) / 100
    singles = (1 + RANDOM.integers(0, 999, n) * 2.0**-23) * 2.0**-70
    columns = {
        "linear": np.arange(n) * -3,
        "packed": RANDOM.integers(0, 8, n) * 1000,
        "packed deltas": RANDOM.integers(0, 8, n).cumsum(),
        "outliers": np.where(spots, 2**62, RANDOM.integers(0, 4, n)),
        "width 0": np.where(np.arange(n) == 100, 5, 0),
        "width 64": np.where(np.arange(n) < 64, RANDOM.integers(-(2**63), 2**63 - 1, n), RANDOM.integers(0, 4, n)),
        "planes": np.resize([0, 2**40 + 1, 0, 0, 77_777, 0, 3], n),
        "planes deltas": cycle.cumsum(),
        "decimal": decimals,
        "decimal patched": np.where(spots, np.nan, -decimals),
        "decimal 18": RANDOM.integers(1, 99, n) / 1e18,
        "decimal32": decimals.astype("float32"),
        "decimal32 patched": np.where(spots, -0.0, decimals).astype("float32"),
        "single": singles,
        "single patched": np.where(spots, np.inf, -singles),
        "bits": np.resize(RANDOM.normal(size=9), n),
        "bits32": np.resize(RANDOM.normal(size=9) * 1e-30, n).astype("float32"),
        "texts": pa.array([f"a text that repeats, number {i % 40}" for i in range(n)], mask=spots),
    }
    library.commit_vintage("encodings", table(range(-n, 0), **columns), as_of=day(10), fetched_at=day(10))
    ask("series", library="types", symbol="encodings")

    # The long source fills a records frame, so that the Rows follow in a later one.
    long = table(np.arange(-4200, 0), x=np.arange(4200))
    library.commit_vintage("long", long, as_of=day(10), fetched_at=day(10))
    put(library, "long", 20, {-4200: -1, -1: -1, -2: 4198}, source="s" * 2**20)
    ask("series", (10, None), library="types", symbol="long")


def panels(store):
    panel = store.panel("prices")
    first = window([0, 2, 4], "BAC", volume=(BOTH, RANDOM.integers(0, 99, (3, 3))))
    created = panel.write(first.assign_attrs(vendor="none"), grid=(4, 2), fill_values={"volume": 0}, as_of=day(10))
    panel.append(window([5], "BAC", volume=(BOTH, [[1, 2, 3]])).assign_attrs(round=2), as_of=day(11))
    panel.widen_and_append(window([6], "DA", volume=(BOTH, [[4, 5]])), fill_values={"volume": -1}, as_of=day(12))
    panel.insert(window([1], "BACD", volume=(BOTH, [[6, 7, 8, 9]])), as_of=day(13))
    panel.widen_symbol_axis(list("ABDEC"), {"volume": -2}, as_of=day(14))
    panel.widen_data_vars({"grade": "str", "score": "float32"}, {"grade": "n/a", "score": 0.5}, as_of=day(15))
    panel.revise(window([0, 4], "AC"), as_of=day(16))
    store.pin("revised")
    store.revert(panel.extend_symbol_axis(["X"], as_of=day(30)))
    panel.shorten_axis(day(5).tz_localize(None), as_of=day(17))
    panel.shorten_axis("D", "symbol", as_of=day(18))
    again = window([6], "CA", volume=(BOTH, [[10, 11]]), grade=(BOTH, [["good", ""]]))
    panel.widen_and_append(again.assign(score=again["close"].astype("float32")), as_of=day(19))
    ask("panel", (9, 11, 13, 18, None), name="prices")
    ask("panel", at=(created - 1, "revised"), name="prices")

    dims = ("date", "permno")
    variables = {
        name: (dims, np.array([[np.iinfo(name).min, np.iinfo(name).max], [1, 2]], name))
        for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
    } | {
        "float32": (dims, np.array([[np.nan, -0.0], [1.5, np.inf]], "float32"), {"units": "€", "range": [0, 1.5]}),
        "flag": (dims, [[True, False], [False, True]]),
        "seen": (dims, np.array([["1960-01-01", "NaT"]] * 2, "M8[ns]")),
        "note": ("date", np.array(["", "holiday"], object)),
        "scale": ((), 2.5),
        "delisted": ("permno", [False, False]),
    }
    coordinates = {
        "date": (
            "date",
            pd.date_range("2024-01-01", periods=2, tz="Europe/Berlin", unit="ns"),
            {"calendar": "trading"},
        ),
        "permno": ("permno", [14593, -7], {"kind": "id"}),
        "sector": ("permno", np.array(["energy", "retail"], object)),
    }
    store.panel("shapes").write(xr.Dataset(variables, coordinates, {"nested": {"a": [None]}}), as_of=day(10))
    ask("panel", name="shapes")

    def steps(times, symbols):
        cells = np.add.outer(np.array(times) * 3, np.arange(symbols) ** 2) % 11
        return xr.Dataset({"n": (BOTH, cells)}, {"timestamp": times, "symbol": [f"S{i}" for i in range(symbols)]})

    tiles = store.panel("tiles")
    tiles.write(steps(range(70), 64), as_of=day(10))
    tiles.write(steps(range(-5, 65), 70), as_of=day(11))
    tiles.append(steps(range(65, 75), 70) * RANDOM.integers(0, 99, (10, 70)), as_of=day(12))
    ask("panel", (10, 11, None), name="tiles")


def drops(store):
    gone = store.create_library("gone")
    put(gone, "A", 10, {0: 1})
    put(store["macro"], "gone", 10, {0: 1})
    before = store.panel("gone").write(window([0], "A"), as_of=day(10))
    store.pin("brief")
    store.drop_library("gone")
    store.drop_symbol("macro", "gone")
    after = store.drop_panel("gone")
    store.unpin("brief")
    with store.transaction() as both:
        put(both.create_library("gone", mode="replace"), "A", 5, {1: "afresh"})
        both.panel("gone").write(window([1], "Z"), as_of=day(5))
    ask("series", at=(before, after, "brief", None), library="gone", symbol="A")
    ask("series", at=(before, None), library="macro", symbol="gone")
    ask("panel", at=(before, after, None), name="gone")


def start_segment(path):
    """Leaves the store as a writer does that has just begun a segment, which it otherwise does only after 256 MiB."""
    log = (path / "log" / f"{0:016x}.vlog").read_bytes()
    header = log[:28] + len(log).to_bytes(8, "little")
    (path / "log" / f"{len(log):016x}.vlog").write_bytes(header + zlib.crc32(header).to_bytes(4, "little"))


def ordinary(path, scratch):
    with vintagedb.open(path) as store:
        modes(store, scratch)
    start_segment(path)
    with vintagedb.open(path) as store:
        types(store)
        panels(store)
        store.rebuild()
    with vintagedb.open(path) as store:
        drops(store)


def compacted(path, scratch):
    with vintagedb.open(scratch / "full") as store:
        macro, panel = store.create_library("macro"), store.panel("prices")
        put(macro, "US", 10, {0: 1})
        pinned = panel.write(window([0, 1], "AB"), as_of=day(10))
        store.pin("paper")
        mistake = put(macro, "US", 20, {0: 2, 1: 3})
        put(macro, "US", 30, {0: 2, 2: 4})
        undone = store.revert(mistake)
        dropped = put(store.create_library("gone"), "A", 10, {0: 1})
        store.drop_library("gone")
        revised = panel.revise(window([0], "A"), as_of=day(20))
        panel.revise(window([0], "AB"), as_of=day(30))
        panel.append(window([2], "AB"), as_of=day(40))
        store.compact(path, discard_replaced_cells=True)
    ask("series", at=("paper", mistake, undone - 1, undone), library="macro", symbol="US")
    ask("vintages", library="macro", symbol="US")
    ask("series", at=(dropped, None), library="gone", symbol="A")
    ask("panel", (10, 20, 30, None), name="prices")
    ask("panel", at=(pinned, revised), name="prices")


def salvaged(path, scratch):
    log = scratch / "hurt" / "log" / f"{0:016x}.vlog"
    with vintagedb.open(scratch / "hurt") as store:
        macro, panel = store.create_library("macro"), store.panel("prices")
        put(macro, "US", 10, {0: 1})
        put(macro, "US", 20, {0: 2})
        flaws = [log.stat().st_size - 1]
        put(macro, "US", 30, {0: 2, 1: 3})
        put(macro, "US", 40, {2: 4})
        put(store.create_library("twice"), "A", 10, {0: 1})
        store.drop_library("twice")
        flaws.append(log.stat().st_size - 1)
        put(store.create_library("twice", mode="replace"), "B", 10, {0: 2})
        panel.write(window([0, 1], "AB"), as_of=day(10))
        panel.widen_data_vars({"n": "int8"}, {"n": 3}, as_of=day(20))
        panel.revise(window([0, 1], "AB"), as_of=day(30))
    damaged = bytearray(log.read_bytes())
    for flaw in flaws:
        damaged[flaw] ^= 1
    log.write_bytes(damaged)
    shutil.rmtree(scratch / "hurt" / "chunks")
    vintagedb.salvage(scratch / "hurt", path)
    ask("series", (30, None), library="macro", symbol="US")
    ask("vintages", library="macro", symbol="US")
    ask("series", library="twice", symbol="A")
    ask("panel", (10, 20, None), name="prices")
    ask("panel", (20,), name="prices", variables=["n"])


def main():
    makers = {"store": ordinary, "compacted": compacted, "salvaged": salvaged}
    if any((HERE / name).exists() for name in (*makers, "expected.json")):
        sys.exit("The stores exist, and are never made again.")
    lines = []
    for name, make in makers.items():
        questions[:] = [{"read": "catalog"}]
        with tempfile.TemporaryDirectory() as scratch:
            make(HERE / name, Path(scratch))
        (HERE / name / "LOCK").unlink(missing_ok=True)
        reader = spec_reader.Store(HERE / name)
        for question in questions:
            answer = spec_reader.abridged(reader.answer(**question))
            lines.append(json.dumps({"store": name, "question": question, "answer": answer}, separators=(",", ":")))
    (HERE / "expected.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
