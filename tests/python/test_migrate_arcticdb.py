"""Copies of libraries that the arcticdb package writes: what each kind of symbol becomes."""

import random
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arctic
import vintagedb
from arctic import assert_same_at_every_snapshot, assert_same_at_every_version, days, records
from vintagedb.migrate import from_arcticdb
from vintagedb.migrate._arcticdb import source

pytestmark = pytest.mark.filterwarnings(
    "ignore:Passing a BlockManager",
    "ignore:symbol '",
    "ignore:left out",
    "ignore:Rows ",
    "ignore:The times of",
    "ignore::RuntimeWarning",
)


@pytest.fixture
def old(tmp_path):
    return arctic.library(tmp_path, dynamic_schema=True, rows_per_segment=3)


def long(*rows, names=("date", "ticker")):
    """A frame with a MultiIndex, from rows of a day, a ticker and a price."""
    index = pd.MultiIndex.from_arrays([days(*(row[0] for row in rows)).index, [row[1] for row in rows]], names=names)
    return pd.DataFrame({"px": [float(row[2]) for row in rows]}, index)


def write_one_of_each(old):
    old.write("plain", days(1, 2), metadata={"unit": "MW", "run": 1})
    old.write("ticks", days(1, 1, 2, lots=[5, 3, 5]))
    old.write("long", long((2, "AAA", 1), (2, "BBB", 2), (3, "AAA", 3), (3, "BBB", 4)))
    old.write("master", pd.DataFrame({"name": ["Acme", "Bolt"]}, pd.Index(["AAA", "BBB"], name="id")), {"v": 1})
    old.write("list", pd.DataFrame({"n": [3, 1, 1]}))
    old.write("numbered", days(2, 3).rename(columns={"x": 501}))
    old.write("reserved", days(1, source=["wire"], version=[7], source_=["taken"]))
    old.write("int", days(1, x=np.int32([7])))
    old.write("float", days(1, x=np.float32([1.5])))
    old.write("flag", days(1, x=[np.nan]))
    old.write("retyped", days(1, x=[1.5]))
    old.write("exact", days(1, x=[2**60 + 1]))
    old.write("series", days(1, 2)["x"].rename(None))
    old.write("zoned", days(1, 2).tz_localize("Asia/Tokyo"))
    old.write("array", np.arange(6).reshape(3, 2))
    old.write("strikes", long((1, 99.5, 1), (1, 100.0, 2), names=("date", None)))
    old.write("pruned", days(1))
    old.write("deleted", days(4))
    old.write("emptied", days(1))
    old.write_pickle("model", {"weights": object})
    old.snapshot("first")

    old.append("plain", days(3), metadata={"unit": "MW"})
    old.append("ticks", days(2, 2, 3, lots=[5, 1, 9]))
    old.update("long", long((3, "AAA", 3.5), (3, "CCC", 5)))
    old.write("master", pd.DataFrame({"name": ["Acme", "Crab"]}, pd.Index(["AAA", "CCC"], name="id")))
    old.append("list", pd.DataFrame({"n": [2]}))
    old.append("int", days(2, x=[3_000_000_000]))
    old.append("float", days(2, x=[0.1]))
    old.write("flag", days(2, x=["p"]))
    old.write("retyped", days(1, x=["high"]))
    old.write("exact", days(1, x=[0.5]))
    old.write("pruned", days(2), prune_previous_versions=True)
    old.write("emptied", pd.DataFrame())
    old.delete("deleted")
    old.snapshot("second")

    old.delete_data_in_range("ticks", (None, pd.Timestamp("2024-01-01")))
    old.update("plain", days(2, x=[2.5]))


def test_everything_but_a_pickle_moves(old, store):
    write_one_of_each(old)
    with pytest.warns(UserWarning, match="left out 'model': it is a pickle"):
        copied = from_arcticdb(old, store, "new", errors="report", verify=True)
    assert set(copied) == set(old.list_symbols()) - {"model"}
    assert list(copied.left_out) == ["model"]
    assert {symbol: target for symbol, target in copied.items() if target != "new"} == {
        "ticks": "new.events",
        "strikes": "new.events",
        "long": "new.replace.ticker",
        "master": "new/master",
        "list": "new/list",
        "array": "new/array",
    }
    assert copied.pins == {"first": "new/first", "second": "new/second"}
    assert_same_at_every_version(old, store, copied)
    assert_same_at_every_snapshot(old, store, copied | {"deleted": "new"}, copied.pins)
    assert ["deleted" in store.library("new", at_commit=at) for at in (*copied.pins.values(), None)] == [
        True,
        False,
        False,
    ]

    assert (store["new.replace.ticker"].keys, store.table("new/master").key) == (["ticker"], ["id"])
    assert list(store["new"].read_as_of("numbered", provenance=False)) == ["501"]
    assert list(store["new"].read_as_of("reserved", provenance=False)) == ["source__", "version_", "source_"]
    assert "column 501 is renamed to '501'" in copied.report
    assert "column 'version' is renamed to 'version_'" in copied.notes["reserved"]
    assert "it lacks 'model'" in copied.report
    assert "a write of one row hides all the others" in copied.report

    written = sorted(info.date for info in old.list_versions("plain").values())
    moments = [written[0] - pd.Timedelta(1), *written]
    assert [store["new"].metadata("plain", at) for at in moments] == [{}, {"unit": "MW", "run": 1}, {"unit": "MW"}, {}]
    assert store.table("new/master").metadata(at_commit="new/first") == {"v": 1}

    last = store.last_commit()
    again = from_arcticdb(old, store, "new", errors="report", verify=True)
    assert (store.last_commit(), again, again.pins, again.unmatched) == (last, copied, copied.pins, {})


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("pandas_shapes", {"long": [("AAA", 1), ("BBB", 2), ("AAA", 3), ("BBB", 4)], "numbered": [(1,), (2,)]}),
        ("wider_types", {"int": [(7,), (3_000_000_000,)], "float": [(1.5,), (0.1,)], "flag": [("p",)]}),
    ],
)
def test_the_shared_cases_move(case, expected, tmp_path, monkeypatch):
    script = Path(__file__).parents[3] / "shared" / "cases" / f"{case}.py"
    if not script.exists():
        pytest.skip(f"the case {case} is absent")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    old = runpy.run_path(script)["old"]
    with vintagedb.open(next(tmp_path.glob("*/c*.vdb"))) as store:
        targets = {symbol: name for name in store for symbol in store[name].symbols()}
        assert_same_at_every_version(old, store, targets)
        read = {symbol: records(arctic.read_copy(store, name, symbol)) for symbol, name in targets.items()}
    assert {symbol: [row[1:] for row in rows] for symbol, rows in read.items()} == expected


def random_frame(rng, kind):
    first = rng.randint(1, 20)
    numbers = sorted(rng.sample(range(first, first + 9), rng.randint(1, 6)))
    if kind.startswith("ticks"):
        numbers = sorted(numbers + rng.choices(numbers, k=5))
    if kind.endswith("long"):
        pick = rng.choices if kind.startswith("ticks") else rng.sample
        return long(*((day, name, rng.randint(0, 2)) for day in numbers for name in sorted(pick("ABC", k=2))))
    return days(*numbers, x=[2**60 + rng.randint(0, 2) for _ in numbers])


def change_at_random(rng, old, kind):
    frame = random_frame(rng, kind)
    times = frame.index.get_level_values(0)
    action = rng.choice(["write", "append", "append", "update", "update", "delete", "metadata"])
    if action == "write" or not old.has_symbol(kind) or not len(held := old.read(kind).data):
        old.write(kind, frame, prune_previous_versions=rng.random() < 0.3)
    elif action == "append":
        last = held.index.get_level_values(0).max()
        old.append(kind, later) if len(later := frame[times >= last if "ticks" in kind else times > last]) else None
    elif action == "update":
        old.update(kind, frame, prune_previous_versions=rng.random() < 0.3)
    elif action == "delete":
        old.delete_data_in_range(kind, (times.min(), times.max()))
    else:
        old.write_metadata(kind, {"n": rng.randint(0, 1)})


@pytest.mark.parametrize("modes", [None, "auto", "merge"])
@pytest.mark.parametrize("divided", [False, True])
def test_random_histories_read_the_same_after_each_of_several_runs(old, store, modes, divided, monkeypatch):
    monkeypatch.setattr(source, "_WINDOW_CELLS", 8)
    rng = random.Random(f"{modes}{divided}")
    kinds = ["long", "ticks long"] if divided else ["plain", "long", "ticks"]
    for kind in kinds:
        old.write(kind, random_frame(rng, kind))
    for run in range(3):
        for step in range(12):
            change_at_random(rng, old, rng.choice(kinds))
            if rng.random() < 0.2:
                old.snapshot(f"{run}.{step}")
        copied = from_arcticdb(old, store, "new", modes=modes, symbol_level="ticker" if divided else None, verify=True)
        assert (set(copied.pins), copied.unmatched) == (set(old.list_snapshots()), {})
        if not divided:
            assert_same_at_every_version(old, store, copied)
            assert_same_at_every_snapshot(old, store, copied, copied.pins)
            continue
        for key, info in old.list_versions().items():
            rows = old.read(key.symbol, as_of=info.snapshots[0] if info.deleted else key.version).data
            copy = store[copied[key.symbol]].read_many(as_of=info.date, provenance=False)
            expected = sorted(records(rows), key=lambda row: row[1])
            assert records(copy) == expected, key
    store.verify()


@pytest.mark.parametrize("symbol_level", [None, "ticker"])
def test_random_histories_under_a_rule_read_the_same_at_each_snapshot(old, store, symbol_level):
    rng = random.Random(f"{symbol_level}")
    kinds = ["plain", "long", "ticks", "ticks long"]
    for step in range(60):
        change_at_random(rng, old, rng.choice(kinds))
        old.snapshot(f"{step:02}")
    copied = from_arcticdb(old, store, "new", known="1h after", symbol_level=symbol_level, verify=True)
    assert len(copied.pins) == 60
    whole = {name: copied[name] for name in kinds if symbol_level is None or "long" not in name}
    assert_same_at_every_snapshot(old, store, whole, copied.pins)


def test_a_level_becomes_symbols(old, store):
    old.write("prices", long((2, "AAA", 1), (2, "BBB", 2), (3, "AAA", 3)), metadata={"unit": "USD"})
    assert from_arcticdb(old, store, "new", symbol_level="ticker") == {"prices": "new"}
    assert {name: store["new"].read_as_of(name)["px"].tolist() for name in store["new"].symbols()} == {
        "AAA": [1, 3],
        "BBB": [2],
    }
    assert store["new"].metadata() == {"unit": "USD"}
    old.write("bids", long((2, "AAA", 9)))
    assert from_arcticdb(old, store, "new", symbol_level=1) == {"bids": "new/bids", "prices": "new"}
    with pytest.raises(vintagedb.InvalidInput, match="no symbol has the index level 'tickr'"):
        from_arcticdb(old, store, "new", symbol_level="tickr")


def test_auto_picks_merge_where_no_row_or_column_ever_goes(old, store):
    for symbol in ("grows", "rolls", "narrows"):
        old.write(symbol, days(1, 2, x=[1, 2], y=[1, 2]))
    old.append("grows", days(3, x=[3], y=[3]))
    old.update("grows", days(2, x=[5], y=[5]))
    old.write("rolls", days(2, 3, x=[2, 3], y=[2, 3]))
    old.write("narrows", days(1, 2, x=[1, 2]))
    copied = from_arcticdb(old, store, "new", modes="auto")
    assert copied == {"grows": "new.merge", "narrows": "new.replace", "rolls": "new.replace"}
    assert_same_at_every_version(old, store, copied)
    store["new.merge"].commit_vintage("grows", days(4, x=[4], y=[4]))
    assert store["new.merge"].read_as_of("grows")["x"].tolist() == [1, 5, 3, 4]


def test_a_rule_dates_rows_but_never_their_revisions(old, store):
    old.write("bars", days(2, 3, 4).tz_localize("Asia/Tokyo"))
    old.write("ticks", days(2, 2, 3, lots=[1, 2, 3]))
    old.snapshot("first")
    old.write("bars", days(1, 2, 3, x=[1.0, 2.5, 3.0]).tz_localize("Asia/Tokyo"))
    old.write("ticks", days(2, 2, 4, lots=[1, 7, 4]))
    assert "give known=" in from_arcticdb(old, store, "new", dry_run=True).report
    copied = from_arcticdb(old, store, "new", known="18:00 Asia/Tokyo the same day", verify=True)
    assert (copied, store["new"].mode) == ({"bars": "new", "ticks": "new.events"}, "merge")
    moments = ["2024-01-02T08:59Z", "2024-01-02T09:00Z", "2024-02-01T00:00Z", None]
    assert [store["new"].read_as_of("bars", at)["x"].tolist() for at in moments] == [
        [1],
        [1, 2],
        [1, 2, 3, 4],
        [1, 2.5, 3],
    ]
    lots = [store["new.events"].read_as_of("ticks", at)["lots"].tolist() for at in moments]
    assert lots == [[], [1, 2], [1, 2, 3, 4], [1, 7, 4]]
    assert_same_at_every_snapshot(old, store, copied, copied.pins)
    with pytest.raises(vintagedb.InvalidInput, match="symbol 'bars': known dates single rows"):
        from_arcticdb(old, store, "other", known="1h after", modes="replace")


def test_odd_indexes_and_columns_are_kept(tmp_path, store):
    old = arctic.library(tmp_path)
    old.write("twice", pd.DataFrame([[1, 2]], columns=["a", "a"]))
    old.write("filtered", pd.DataFrame({"a": [1, 2]}, [9, 3]))
    old.write("repeated", pd.DataFrame({"a": [1, 2]}, ["k", "k"]))
    old.write("categories", days(1, 2, c=pd.Categorical(["b", "a"])))
    old.write("nothing", pd.DataFrame(), metadata={"why": "not yet"})
    old.write("forecast", days(1, 2, valid_time=days(5, 6).index))
    old.write("unsorted", days(3, 1, 3, lots=[1, 2, 3]), validate_index=False)
    old.write("by name", long((2, "BBB", 1), (1, "AAA", 2)).swaplevel())
    old.write("mended", days(1).reset_index())
    old.write("mended", days(1))
    copied = from_arcticdb(old, store, "new", verify=True)
    in_order = {name: copied[name] for name in ("twice", "filtered", "repeated", "categories", "nothing")}
    assert_same_at_every_version(old, store, in_order)
    assert store["new"].metadata("nothing") == {"why": "not yet"}
    forecast = store["new"].read_as_of("forecast")
    assert (forecast.index.day.tolist(), forecast["date"].dt.day.tolist()) == ([5, 6], [1, 2])
    assert store["new.events"].read_as_of("unsorted")["lots"].tolist() == [2, 1, 3]
    assert store[copied["by name"]].read_as_of("by name")["ticker"].tolist() == ["AAA", "BBB"]
    assert copied.notes["mended"] == ["left out the versions up to 0, which is a pickle or has another kind of index"]


def test_keys_of_one_name_and_two_types_get_two_libraries(old, store):
    old.write("names", long((1, "AAA", 1)))
    old.write("numbers", long((1, 7, 1)))
    copied = from_arcticdb(old, store, "new", verify=True)
    assert copied == {"names": "new.replace.ticker", "numbers": "new/numbers"}


def test_metadata_that_is_not_json(old, store):
    old.write("a", days(1), metadata={"at": pd.Timestamp("2024-01-01"), 5: (1, 2), "model": object, "gap": np.nan})
    old.write("b", days(1), metadata="a remark")
    copied = from_arcticdb(old, store, "new", verify=True)
    assert store["new"].metadata("a") == {"at": "2024-01-01T00:00:00", "5": [1, 2]}
    assert store["new"].metadata("b") == {"value": "a remark"}
    assert copied.notes["a"] == [f"left out its metadata {key!r}, which is not JSON" for key in ("model", "gap")]


def test_a_version_that_was_taken_back_is_not_the_newest(old, store):
    old.write("a", days(1))
    old.write("a", days(2))
    old.snapshot("before")
    old.delete("a", versions=[1])
    copied = from_arcticdb(old, store, "new", verify=True)
    assert [store["new"].read_as_of("a", at_commit=at)["x"].tolist() for at in ("new/before", None)] == [[2], [1]]
    assert "version 1 was deleted" in copied.report


def test_deleted_ticks_stay_deleted_through_an_export(old, store, command, tmp_path):
    old.write("ticks", days(1, 1, 2, 3, lots=[1, 2, 3, 4]))
    old.delete_data_in_range("ticks", (None, pd.Timestamp("2024-01-01")))
    old.write("ticks", days(2, 2, lots=[3, 5]))
    from_arcticdb(old, store, "new")
    store["new"].export(tmp_path / "out")
    command("import", "again.vdb", "new", "out")
    with vintagedb.open(tmp_path / "again.vdb") as again:
        assert_same_at_every_version(old, again, {"ticks": "new"})
