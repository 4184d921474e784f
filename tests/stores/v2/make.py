"""How the stores in this folder were made, by the second release. It is a record, and is not run again.

store/ was begun in format 2. upgraded/ is the first release's store/ with every new shape added, and vacuumed/ is its
compacted/ after some weeks of small commits and a vacuum. The answers in expected.json are the independent reader's.
"""

import json
import random
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

import vintagedb

HERE = Path(__file__).resolve().parent
FIRST_RELEASE = HERE.parent / "v1"
sys.path.insert(0, str(HERE.parents[1] / "python"))
import spec_reader  # noqa: E402
from test_format_shapes import DAY, WIDENINGS, History, one_cell, random_question  # noqa: E402

questions = []


def day(number):
    return pd.Timestamp(number * DAY)


def ask(read, days=(None,), at=(None,), **names):
    for commit in at:
        for number in days:
            choice = {"as_of": None if number is None else number * DAY, "at": commit}
            questions.append({"read": read} | names | {key: it for key, it in choice.items() if it is not None})


def ask_at_random(path, rng, count):
    reader = spec_reader.Store(path)
    drawn = (random_question(rng, reader) for _ in range(3 * count))
    questions.extend([question for question in drawn if reader.answer(**question) != {"error": "missing"}][:count])


def ask_as_before(name):
    """What the first release's store was asked, at the commits that it had."""
    reads = [read for read in json.loads((FIRST_RELEASE / "expected.json").read_bytes()) if read["store"] == name]
    last = reads[0]["answer"]["commit"]
    questions.extend({"at": last} | read["question"] for read in reads[1:])


def types(store):
    store.create_library("types")
    commits = []
    for stage in (0, 1):
        with store.transaction() as transaction:
            for name, arrays in WIDENINGS.items():
                times = [day(number + stage) for number in range(len(arrays[stage]))]
                frame = pa.table({"valid_time": times, "x": arrays[stage]})
                transaction["types"].commit_vintage(name, frame, day(stage))
        commits.append(store.last_commit())
    for name in WIDENINGS:
        ask("series", at=commits, library="types", symbol=name)
    waits = {f"in {unit}": pa.array([-1, None, 2**40], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}
    store["types"].commit_vintage("waits", pa.table({"valid_time": [day(n) for n in range(3)]} | waits), day(3))
    ask("series", library="types", symbol="waits")


def bundles(store):
    """A book and releases that need a blob, and one bundle of many symbols."""
    library, rng = store.create_library("wide", keys=["key"]), np.random.default_rng(1)
    library.commit_vintage("S0", pd.DataFrame({"valid_time": day(0), "key": rng.permutation(400) ** 2, "x": 1}), day(0))
    rows = pd.DataFrame({"id": [f"S{number // 3}" for number in range(300)], "key": rng.integers(9, size=300)})
    rows = rows.assign(valid_time=pd.to_datetime(np.arange(300) % 3 + 1, unit="D"), x=rng.integers(999, size=300))
    library.load(rows, "id", known="0s after", fetched_at=day(9))
    long = pd.DataFrame(
        {"valid_time": pd.to_datetime(np.arange(-200, 0), unit="D"), "key": 0, "x": rng.normal(size=200)}
    )
    library.load(long, symbol="long", known="0s after", fetched_at=day(9))
    for symbol in ("S0", "S1", "S99", "long"):
        ask("series", (2, None), library="wide", symbol=symbol)


def settings(store):
    store.create_library("checked").configure(
        checks={"x": {"min": -1, "max": 9.5, "null": False, "finite": True}, "state": {"one_of": ["on", 1, True]}},
        columns="strict",
        on_duplicate="error",
        keep_unchanged=True,
        stale_after="26h 30min",
    )
    store.table("checked table").write(pa.table({"x": [1]}), day(0))
    store.table("checked table").configure(columns="strict")
    store.panel("ruled").configure(stale_after="1d")


def ruled_panel(store):
    labels = {"timestamp": [day(number) for number in range(3)], "symbol": ["A", "late"]}
    window = xr.Dataset({"f": (("timestamp", "symbol"), [[1, np.nan], [2, np.nan], [3, 4.5]])}, labels)
    store.panel("ruled").write(window[{"timestamp": [0]}], as_of=day(5))
    store.panel("ruled").write(window, known="1d after")
    ask("panel", (0, 1, 3), name="ruled")


def every_shape(path, seed, steps):
    rng = random.Random(seed)
    with vintagedb.open(path) as store:
        History(store, rng).run(steps)
        types(store)
        bundles(store)
        ruled_panel(store)
        settings(store)
    ask_at_random(path, rng, steps // 2)


def begun_in_format_2(path):
    every_shape(path, seed=1, steps=250)


def upgraded(path):
    shutil.copytree(FIRST_RELEASE / "store", path)
    with vintagedb.open(path) as store:
        store.drop_library("bars")
        store.rename_library("types", "old types")
    ask("series", library="old types", symbol="all")
    ask_as_before("store")
    every_shape(path, seed=2, steps=150)


def vacuumed(path):
    shutil.copytree(FIRST_RELEASE / "compacted", path)
    rng = random.Random(4)
    with vintagedb.open(path) as store:
        store.pin("first release")
        History(store, rng).run(steps=150)
        store.create_library("daily")
        store.create_library("daily bars", "degenerate")
        for number in range(12):
            with store.transaction() as transaction:
                rows = pa.table({"valid_time": [day(number), day(number + 1)], "x": [number, number + 1]})
                transaction["daily"].commit_vintage("S", rows, day(number), fetched_at=day(number + 1))
                transaction["daily bars"].write_bars("S", rows[:1], day(number))
                transaction.panel("cells").append(one_cell(number, number), as_of=day(number))
        last = store.last_commit()
        store.vacuum()
        undone = store.revert(last)
        store.panel("cells").append(one_cell(20, 20), as_of=day(20))
    commits = (last - 11, last - 5, last, undone, None)
    ask("series", (4, None), commits, library="daily", symbol="S")
    ask("series", at=commits, library="daily bars", symbol="S")
    ask("vintages", library="daily", symbol="S")
    ask("panel", at=commits, name="cells")
    ask_as_before("compacted")
    ask_at_random(path, rng, 60)


def main():
    makers = {"store": begun_in_format_2, "upgraded": upgraded, "vacuumed": vacuumed}
    if any((HERE / name).exists() for name in (*makers, "expected.json")):
        sys.exit("The stores exist, and are never made again.")
    warnings.simplefilter("ignore")
    lines = []
    for name, make in makers.items():
        questions[:] = [{"read": "catalog"}]
        make(HERE / name)
        (HERE / name / "LOCK").unlink(missing_ok=True)
        reader = spec_reader.Store(HERE / name)
        for question in questions:
            answer = spec_reader.abridged(reader.answer(**question))
            lines.append(json.dumps({"store": name, "question": question, "answer": answer}, separators=(",", ":")))
    (HERE / "expected.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
