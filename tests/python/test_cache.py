"""`Store.cached` gives back the very frame, or calls the function."""

import datetime as dt
import functools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import vintagedb

DAYS = pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin", name="day")
MIXED = pd.DataFrame(
    {
        "float": [0.1 + 0.2, np.nan, -np.inf],
        "small": np.float32([1, 2, 3]),
        "count": pd.array([2**62 + 1, None, 0], "Int64"),
        "text": ["é", None, ""],
        "kind": pd.Categorical(["b", "a", "b"], ["b", "a"], ordered=True),
        "when": DAYS + pd.Timedelta(1),
    },
    index=DAYS,
)


def counting(store, *args, result=MIXED, **options):
    """A cached function, and the list of the calls that reached it."""
    calls = []

    @store.cached(*args, **options)
    def prices(zone="NL", client=None):
        calls.append(zone)
        return result

    return prices, calls


def twice(store, result):
    prices, calls = counting(store, result=result)
    prices()
    back = prices()
    assert len(calls) == 1 and type(back) is type(result)
    return back


@pytest.mark.parametrize(
    "frame",
    [
        MIXED,
        MIXED.iloc[:0],
        MIXED.set_index("kind", append=True),
        pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("wind", "on"), ("wind", "off")])),
        MIXED["float"],
        pd.Series([1, 2], pd.timedelta_range("1h", periods=2, freq="h")),
    ],
)
def test_pandas_comes_back_exactly(store, frame):
    same = pd.testing.assert_series_equal if frame.ndim == 1 else pd.testing.assert_frame_equal
    same(twice(store, frame), frame, check_exact=True)


def test_a_custom_calendar_keeps_its_days(store):
    series = pd.Series([1, 2], pd.bdate_range("2024-01-01", periods=2, freq="C", holidays=["2024-01-02"]))
    pd.testing.assert_series_equal(twice(store, series), series, check_freq=False)


def test_polars_comes_back_exactly(store):
    frame = pl.DataFrame({"x": [np.nan, None], "kind": pl.Series(["a", "b"], dtype=pl.Enum("ba")), "lags": [[1], []]})
    back = twice(store, frame)
    assert back.equals(frame) and back.schema == frame.schema


def test_arrow_comes_back_exactly(store):
    table = pa.table({"x": pa.array([1, None], pa.int8()), "t": pa.array([1, 2], pa.timestamp("s", "UTC"))})
    table = table.replace_schema_metadata({"unit": "MW"})
    assert twice(store, table).equals(table, check_metadata=True)


def test_changing_a_result_leaves_the_cache_alone(store):
    prices, _ = counting(store)
    prices()
    hit = prices()
    hit.iloc[0, 0] = 9.0
    assert prices().equals(MIXED)


@pytest.mark.parametrize(("ttl", "count"), [(dt.timedelta(microseconds=1), 2), ("1h", 1), (None, 1)])
def test_expiry(store, ttl, count):
    prices, calls = counting(store, ttl=ttl)
    assert prices().equals(prices()) and len(calls) == count


def test_other_arguments_are_other_entries(store):
    prices, calls = counting(store, ignore=["client"])
    noon = pd.Timestamp("2024-01-01 12:00Z")
    zones = ["NL", 1, 1.0, True, "1", ["a", "b"], ["a,b"], {"a": 1, "b": 2}, noon, noon.tz_convert("CET")]
    for zone in zones * 2:
        prices(zone)
    prices(), prices(zone="NL", client=object()), prices({"b": 2, "a": 1})
    assert list(map(repr, calls)) == list(map(repr, zones))


def test_clearing_takes_one_namespace_and_nothing_is_a_commit(store):
    (one, calls), (other, other_calls) = counting(store, "a"), counting(store, "ab")
    one(), other(), one.cache_clear(), one(), other()
    assert (len(calls), len(other_calls), store.last_commit()) == (2, 1, 0)


def test_another_process_finds_the_entry(store, tmp_path):
    program = """
import sys, pyarrow, vintagedb
@vintagedb.open(sys.argv[1]).cached("shared")
def prices(zones): return pyarrow.table({"by": [sys.argv[1]]})
prices({"NL", "BE", "FR"})
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "test.vdb"], check=True)

    def prices(zones):
        pytest.fail("a miss")

    prices.__qualname__ = "prices"
    assert store.cached("shared")(prices)({"FR", "NL", "BE"})["by"].to_pylist() == [str(tmp_path / "test.vdb")]


@pytest.mark.parametrize("files", ["*.sst", "MANIFEST-*", "CURRENT"])
@pytest.mark.parametrize("damage", [lambda data: data[:9], lambda data: data[:12] + bytes(64 * [85]) + data[76:]])
def test_damage_is_a_miss_and_heals(store, tmp_path, files, damage):
    prices, calls = counting(store)
    prices()
    for path in (tmp_path / "test.vdb" / "cache" / "db").glob(files):
        path.write_bytes(damage(path.read_bytes()))
    assert prices().equals(MIXED) and len(calls) == 2
    assert prices().equals(MIXED)
    before = len(calls)
    assert prices().equals(MIXED) and len(calls) == before
    store.verify()


def test_a_read_only_store_finds_entries_and_keeps_none(store, tmp_path):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "test.vdb" / "cache").rglob("*") if path.is_file()}

    counting(store)[0]("NL")
    before = files()
    with vintagedb.open(tmp_path / "test.vdb", read_only=True) as reader:
        prices, calls = counting(reader)
        assert all(prices(zone).equals(MIXED) for zone in ["NL", "BE", "BE"]) and calls == ["BE", "BE"]
        with pytest.raises(vintagedb.InvalidInput, match="read-only"):
            prices.cache_clear()
    assert files() == before


def test_nothing_is_pickled(store, monkeypatch):
    for name in ["dump", "dumps", "load", "loads", "Pickler", "Unpickler"]:
        monkeypatch.setattr(pickle, name, None)
    assert twice(store, MIXED).equals(MIXED)


@pytest.mark.filterwarnings("ignore:The DataFrame has non-str")
@pytest.mark.parametrize(
    "result",
    [
        {"a": 1},
        pd.DataFrame({"a": [object()]}),
        pd.DataFrame({"a": [1, "x"]}),
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pd.DataFrame({"a": [1]}, pd.Index([4], name=7)),
        pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}),
    ],
)
def test_what_arrow_cannot_hold_is_refused(store, result):
    with pytest.raises(vintagedb.InvalidInput, match=r"cannot be cached|would not come back"):
        counting(store, result=result)[0]()


def test_misuse_is_named(store):
    for message, misuse in {
        "name it in `ignore`": lambda: counting(store)[0](client=object()),
        "no argument 'clint'": lambda: counting(store, ignore=["clint"]),
        "with brackets": lambda: store.cached(len),
        "a lambda": lambda: store.cached()(lambda: MIXED),
        "a partial": lambda: store.cached()(functools.partial(pd.Series, [1])),
    }.items():
        with pytest.raises(vintagedb.InvalidInput, match=message):
            misuse()
