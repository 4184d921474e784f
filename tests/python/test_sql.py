"""`store.sql`: its tables, its names and its errors. test_scan.py has its filters."""

import datetime as dt
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb

DAYS = pd.date_range("2024-01-01", periods=3, tz="UTC").as_unit("ns")


def prices(*values):
    return pd.DataFrame({"close": values}, DAYS[: len(values)])


@pytest.fixture
def market(store):
    px = store.create_library("px")
    px.commit_vintage("A", prices(1, 2, 4), "2024-01-04")
    px.commit_vintage("B", prices(10, 30), "2024-01-04")
    px.commit_vintage("A", prices(1, 3), "2024-02-01")
    store.table("names").write(
        pd.DataFrame({"symbol": ["A", "B"], "sector": ["oil", "gas"]}), "2024-01-01", key="symbol"
    )
    weights = xr.Dataset({"w": (("timestamp", "symbol"), [[0.5, 2.0]])}, {"timestamp": DAYS[:1], "symbol": ["A", "B"]})
    store.panel("weights").write(weights, as_of="2024-01-02")
    return store


def test_libraries_tables_and_panels_join(market):
    query = """select sector, sum(close * w) as worth, sum(close) as total
               from px join names using (symbol) join weights using (symbol) group by all order by all"""
    assert market.sql(query).to_dict("list") == {"sector": ["gas", "oil"], "worth": [80, 4], "total": [40, 8]}
    assert market.sql(query, as_of="2024-01-31").total.tolist() == [40, 7]
    assert market.sql(query, at_commit=market.last_commit()).total.dtype == "int64"
    assert market.sql("show tables").name.tolist() == ["names", "px", "weights"]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_panels_empty_cells_are_null(store, dtype):
    both = ("timestamp", "symbol")
    cells = {"beta": (both, np.array([[1, np.nan], [1, 4]], dtype)), "note": (both, [["a", ""], ["", ""]])}
    store.panel("p").write(xr.Dataset(cells, {"timestamp": DAYS[:2], "symbol": ["A", "B"]}))
    assert store.sql("select avg(beta), count(beta), count(note), count(*) from p").values.tolist() == [[2, 3, 1, 4]]
    assert store.sql("select beta from p where beta > 2")["beta"].tolist() == [4]
    assert store.panel("p").batches().read_all()["beta"].null_count == 0


def test_a_self_join_reads_each_side_with_its_own_filter(market):
    query = """select a.valid_time, b.close / a.close as ratio from px a join px b using (valid_time)
               where a.symbol = 'A' and b.symbol = 'B' order by 1"""
    expected = pd.DataFrame({"valid_time": DAYS[:2], "ratio": [10.0, 10.0]})
    pd.testing.assert_frame_equal(market.sql(query), expected)
    assert market.sql("from px a, px b limit 1").columns.size == 6


def test_history_is_a_schema_that_stops_at_the_as_of(market):
    query = "select close from history.px where symbol = 'A' and valid_time = '2024-01-02' order by as_of"
    assert market.sql(query).close.tolist() == [2, 3]
    assert market.sql(query, as_of="2024-01-31").close.tolist() == [2]
    assert market.at(as_of="2024-01-31").sql(query, as_of="2030-01-01").close.tolist() == [2]
    assert market.sql("select retracted from history.names").retracted.tolist() == [False, False]


def test_nanoseconds_are_never_rounded(store, lib):
    times = pd.DatetimeIndex(["2024-01-01T00:00:00", "2024-01-01T00:00:00.000000001", "2024-01-02"], tz="UTC")
    lib.commit_vintage("a", pd.DataFrame({"n": [0, 1, 2]}, times), "2024-01-02T00:00:00.000000001Z")
    assert store.sql("from l").valid_time.tolist() == list(times)
    assert store.sql("from l where valid_time > '2024-01-01'").n.tolist() == [1, 2]
    assert store.sql("from l where valid_time = ?", params=[times[1]]).n.tolist() == [1]
    assert store.sql("from history.l where valid_time >= '2024-01-02' and valid_time < as_of").n.tolist() == [2]
    both = "select a.n, b.n as m from l a, l b where a.valid_time < '2024-01-02' and b.valid_time >= '2024-01-02'"
    assert store.sql(both + " order by 1").values.tolist() == [[0, 2], [1, 2]]


def test_times_subtract_and_durations_stay_durations(market):
    delay = market.sql("select max(as_of - valid_time) as most, min(valid_time) as since from history.px")
    assert delay.dtypes.astype(str).tolist() == ["timedelta64[ns]", "datetime64[ns, UTC]"]
    assert delay.most[0] == pd.Timedelta(days=30)
    spans = pd.DataFrame({"whole": pd.to_timedelta(["36h", None]), "fine": pd.to_timedelta([1, 999])}, DAYS[:2])
    market.create_library("spans").commit_vintage("a", spans)
    assert market.sql("select whole from spans", output="polars")["whole"].to_list() == [dt.timedelta(hours=36), None]
    with pytest.raises(vintagedb.InvalidInput, match="'fine' has durations finer"):
        market.sql("from spans")
    market["px"].commit_vintage("A", prices(5), "2024-03-01T00:00:00.000000001Z")
    with pytest.raises(vintagedb.InvalidInput, match="as_of::timestamptz"):
        market.sql("select as_of - valid_time from history.px")


def test_a_statement_that_writes_runs_once(market, tmp_path):
    market.create_library("ticks").commit_vintage("A", prices(1).shift(freq="1ns"))
    copy = f"copy px to '{tmp_path / 'out'}' (format parquet, partition_by symbol, append)"
    assert market.sql(f"{copy}; from ticks").valid_time[0].nanosecond == 1
    assert len(pd.read_parquet(tmp_path / "out")) == 5


def test_ctrl_c_stops_a_query_that_would_never_end(market):
    # A shell makes its background jobs ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for _ in range(5):
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            market.sql("select sum(hash(range)) from range(1000000000000000)")
    assert len(market.sql("from px")) == 5


@pytest.mark.parametrize("name", ['a"; drop', "it's", "two words", "x.y", "history", "select", "Ünï"])
def test_any_name_is_just_a_name(store, name):
    store.create_library(name).commit_vintage("A", prices(7))
    quoted = '"' + name.replace('"', '""') + '"'
    assert store.sql(f"select close from {quoted}").close.tolist() == [7]
    assert store.sql(f"select close from history.{quoted}").close.tolist() == [7]


def test_parameters_stay_values(market):
    query = "select close from px where symbol = ? and valid_time > ?"
    assert market.sql(query, params=["B", dt.datetime(2024, 1, 1, tzinfo=dt.timezone.utc)]).close.tolist() == [30]
    assert len(market.sql("from query_table(?), names where close = ?", params=["px", np.int64(30)])) == 2
    assert market.sql("from px where symbol = $name", params={"name": "A' or '1' = '1"}).empty


def test_names_that_sql_would_confuse_are_told_apart(market):
    market.create_library("PX").commit_vintage("A", prices(99))
    assert market.sql("select max(close) as most from PX").most[0] == 99
    assert market.sql("select max(close) as most from px").most[0] == 30
    with pytest.raises(vintagedb.InvalidInput, match="cannot tell 'PX' and 'px' apart"):
        market.sql('from px, "PX"')
    market["px"].pivot("px", ["B"])
    assert len(market.sql("from panels.px")) == 2 and len(market.sql("from px")) == 5


def test_errors_say_what_to_do(market, monkeypatch):
    with pytest.raises(vintagedb.NotFound, match="no table 'weigths'; did you mean 'weights'"):
        market.sql("from px join weigths using (symbol)")
    with pytest.raises(vintagedb.NotFound, match=r"did you mean 'history\.px'"):
        market.sql("from history.pxx")
    with pytest.raises(vintagedb.NotFound, match="no table 'px' as of 2024-01-03"):
        market.sql("from px", as_of="2024-01-03")
    with pytest.raises(vintagedb.InvalidInput, match="clse"):
        market.sql("select clse from px")
    market["px"].commit_vintage("C", prices("text"))
    with pytest.raises(vintagedb.InvalidInput, match="read them apart"):
        market.sql("from px")
    assert market.sql("select sector as px from names").px.tolist() == ["oil", "gas"]
    for module, call, extra in [
        ("duckdb", lambda: market.sql("select 1"), "sql"),
        ("polars", market.table("names").scan, "polars"),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=rf"pip install 'vintagedb\[{extra}\]'"):
            call()


@pytest.mark.parametrize("name", ["ticks", "history.ticks"])
def test_only_a_close_name_is_suggested_and_a_later_one_is_not_revealed(market, name):
    def refusal():
        with pytest.raises(vintagedb.NotFound) as raised:
            market.sql(f"select count(*) from {name}", as_of="2024-01-31")
        return str(raised.value)

    market.create_library("risk").commit_vintage("A", prices(1), "2024-01-04")
    never_written = refusal()
    assert "did you mean" not in never_written and "the tables are" in never_written
    market.create_library("ticks").commit_vintage("A", prices(1), "2024-03-01")
    assert refusal() == never_written


@pytest.mark.parametrize(("bars", "closes"), [("px", [1, 3, 4]), ("history.px", [1, 2, 4])])
def test_an_asof_join_does_not_compare_each_pair_of_rows(market, bars, closes):
    trades = pd.DataFrame({"lots": [5, 6, 7]}, DAYS + pd.Timedelta("1h"))
    market.create_library("ticks", "events").write_events("A", trades, "2024-01-04")
    first = "where version = 0" if "history" in bars else ""
    query = f"select close from ticks asof join (from {bars} {first}) using (symbol, valid_time) order by lots"
    assert market.sql(query).close.tolist() == closes
    assert market.sql(f"select current_setting('asof_loop_join_threshold') as it from {bars}").it[0] == 0


def test_no_query_sees_what_another_made(market, tmp_path):
    assert len(market.sql("create table mine as from px; set global TimeZone = 'Asia/Tokyo'; from mine")) == 5
    with pytest.raises(vintagedb.NotFound):
        market.sql("from mine")
    assert market.sql("select hour(min(valid_time)) as hour from px").hour[0] == 0
    market.sql(f"copy px to '{tmp_path / 'px.parquet'}'")
    assert len(pd.read_parquet(tmp_path / "px.parquet")) == 5

    def total(as_of):
        return market.sql("select sum(close) as total from px", as_of).total[0]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(total, ["2024-01-31", None] * 8)) == [47, 48] * 8


def test_a_query_may_start_with_a_semicolon(store, lib):
    lib.commit_vintage("S", pd.DataFrame({"valid_time": [pd.Timestamp(1)], "x": [1]}))
    assert store.sql("; select x from l")["x"].tolist() == [1]
