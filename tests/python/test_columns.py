"""Decimals and durations, widening, patches, the frames of pandas, and what moves a store to format 2."""

import datetime as dt
import os
import shutil
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import vintagedb
from served import closes, days
from test_keys import FIRST, SECOND, THIRD, day, frame, refused, rows

pytestmark = pytest.mark.filterwarnings("error:the frame lacks column", "ignore:the index could not be used")


def column(values, start=1):
    return pa.table({"valid_time": [day(start + at) for at in range(len(values))], "v": values})


def stored(lib, as_of=None, **options):
    return lib.read_as_of("S", as_of, output="arrow", **options)["v"].combine_chunks()


def decimals(texts, digits, places):
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(digits, places))


@pytest.mark.parametrize(
    "values",
    [
        decimals(["0.10", "-0.01", None], 5, 2),
        decimals(["9" * 38, "-" + "9" * 38, str(2**64), "0"], 38, 0),
        decimals(["0." + "1" * 38], 38, 38),
        *(pa.array([-(2**62), 0, None, 1], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")),
    ],
    ids=lambda values: str(values.type),
)
def test_decimals_and_durations_come_back_exactly(lib, values):
    lib.commit_vintage("S", column(values), FIRST)
    assert stored(lib) == values
    assert lib.commit_vintage("S", column(values), SECOND).outcome == "unchanged"


def test_decimals_and_durations_in_pandas_and_polars(lib):
    prices, lags = [Decimal("12345678901234567890.01"), None], [dt.timedelta(hours=-1), dt.timedelta(microseconds=1)]
    lib.commit_vintage("S", days(prices).assign(lag=lags), FIRST)
    result = lib.read_as_of("S")
    assert (result["value"].tolist(), result["lag"].tolist()) == (prices, lags)
    polars = lib.read_as_of("S", provenance=False, output="polars")
    assert (polars["value"].dtype, polars["value"].to_list(), polars["lag"].to_list()) == (pl.Decimal, prices, lags)
    assert lib.commit_vintage("S", polars, SECOND).outcome == "unchanged"
    assert lib.commit_vintage("S", days([Decimal("12345678901234567890.02")]).assign(lag=lags[:1])).rows_changed == 1


@pytest.mark.parametrize(
    ("narrow", "wide", "widened"),
    [
        (pa.array([-(2**31)], "int32"), pa.array([2**40]), pa.int64()),
        (pa.array([255], "uint8"), pa.array([-1], "int8"), pa.int16()),
        (pa.array([0.1], "float32"), pa.array([0.1]), pa.float64()),
        (pa.array([7]), pa.array([0.5]), pa.float64()),
        (decimals(["-9.99"], 3, 2), decimals(["12345.67"], 7, 2), pa.decimal128(7, 2)),
        (decimals(["-999.9"], 4, 1), decimals(["0.001"], 3, 3), pa.decimal128(6, 3)),
        (pa.array([1], pa.duration("s")), pa.array([1], pa.duration("ms")), pa.duration("ms")),
        (pa.nulls(1), decimals(["0.5"], 1, 1), pa.decimal128(1, 1)),
        (pa.nulls(1, "int32"), pa.array(["text"]), pa.string()),
    ],
    ids=lambda each: str(getattr(each, "type", each)),
)
def test_a_column_widens_where_nothing_is_lost(store, lib, narrow, wide, widened):
    first = lib.commit_vintage("S", column(narrow), FIRST).commit
    lib.commit_vintage("S", column(wide, start=2), SECOND)
    store.rebuild()
    assert (stored(lib).type, stored(lib).to_pylist()) == (widened, narrow.to_pylist() + wide.to_pylist())
    assert stored(lib, FIRST).to_pylist() == stored(lib, at_commit=first).to_pylist() == narrow.to_pylist()
    assert lib.commit_vintage("S", column(narrow), THIRD).outcome == "unchanged"


@pytest.mark.parametrize("later", ["text", True, day(9), Decimal("1.5")])
def test_a_column_of_nan_from_pandas_takes_any_type(lib, later):
    lib.commit_vintage("S", days([np.nan], column="v"), FIRST)
    lib.commit_vintage("S", days([np.nan, later], column="v"), SECOND)
    assert stored(lib).to_pylist() == [None, later]


@pytest.mark.parametrize(
    ("held", "given"),
    [
        (pa.array([2**53 + 1]), pa.array([0.5])),
        (pa.array([-1]), pa.array([2**63], "uint64")),
        (decimals(["9" * 38], 38, 0), decimals(["0.5"], 1, 1)),
        (decimals(["0.10"], 3, 2), pa.array([1 / 3])),
        (pa.array([1], pa.duration("s")), pa.array([1])),
        (pa.array([1.5]), pa.array(["text"])),
        (pa.array([dt.date(2024, 1, 1)]), pa.array([1], pa.timestamp("s", "America/New_York"))),
    ],
    ids=lambda each: str(each.type),
)
def test_a_column_does_not_widen_at_a_loss(store, lib, held, given):
    lib.commit_vintage("S", column(held), FIRST)
    with refused(store, 'column "v" is stored as'):
        lib.commit_vintage("S", column(given, start=2), SECOND)
    assert stored(lib) == held


@pytest.mark.parametrize(
    ("narrow", "value", "wide"), [("int32", 2**40, "int64"), ("float32", 0.1, "float64"), ("int64", 0.5, "float64")]
)
def test_a_variable_of_a_panel_widens(store, narrow, value, wide):
    panel = store.panel("p")
    panel.write(closes([[1, -2]], "2024-01-01").astype(narrow), as_of=FIRST)
    commit = panel.append(closes([[3, value]], "2024-01-02").astype(wide), as_of=SECOND)
    cells = panel.read()["close"]
    assert (cells.dtype, cells.values.tolist()) == (wide, [[1, -2], [3, value]])
    assert panel.read(as_of=FIRST)["close"].values.tolist() == [[1, -2]]
    store.revert(commit)
    assert panel.read()["close"].dtype == narrow


def test_a_variable_of_a_panel_does_not_widen_at_a_loss(store):
    panel = store.panel("p")
    panel.write(closes([[1, 2]], "2024-01-01").astype("int64") + 2**53)
    with refused(store, '"close"'):
        panel.append(closes([[0.5, 1]], "2024-01-02"))


@pytest.mark.parametrize("mode", ["merge", "degenerate"])
def test_a_patch_takes_the_other_columns_as_known_at_its_own_as_of(store, mode):
    lib = store.create_library("l", mode)
    write = lib.write_bars if mode == "degenerate" else lib.commit_vintage
    write("S", frame([(1, 1, 10)], "close", "volume"), FIRST)
    write("S", frame([(1, 4, 40), (2, 4, 40)], "close", "volume"), "2024-05-01T09:00Z")
    write("S", frame([(1, 3), (2, 3)], "close"), THIRD, patch=True)
    assert rows(lib.read_as_of("S", THIRD), "close", "volume") == [(1, 3, 10), (2, 3, None)]
    write("S", frame([(1, 2, 20)], "close", "volume"), SECOND)
    assert rows(lib.read_as_of("S", THIRD), "close", "volume") == [(1, 3, 10), (2, 3, None)]


def test_a_patch_goes_by_keys_and_through_the_vintages_of_a_load(store):
    lib = store.create_library("l", keys="fuel")
    lib.commit_vintage("S", frame([(1, "gas", 1, 10), (1, "oil", 2, 20)], "fuel", "mw", "cost"), FIRST)
    lib.load(
        frame([(1, "oil", 3, SECOND), (1, "gas", 4, THIRD)], "fuel", "mw", "at"), None, "at", symbol="S", patch=True
    )
    assert rows(lib.read_as_of("S", SECOND), "mw", "cost") == [(1, 1, 10), (1, 3, 20)]
    assert rows(lib.read_as_of("S"), "mw", "cost") == [(1, 4, 10), (1, 3, 20)]


@pytest.mark.parametrize("mode", ["replace", "events"])
def test_replace_and_events_libraries_refuse_a_patch(store, mode):
    lib = store.create_library("l", mode)
    with refused(store, f"patch.*{mode} mode"):
        (lib.write_events if mode == "events" else lib.commit_vintage)("S", days([1]), patch=True)


def test_a_frame_that_nulls_a_column_warns_and_names_it(lib):
    lib.commit_vintage("S", frame([(1, 1, 10), (2, 2, None)], "close", "volume"), FIRST)
    lib.commit_vintage("S", frame([(2, 5), (3, 6)], "close"), SECOND)
    with pytest.warns(RuntimeWarning, match='lacks column "volume".*patch'):
        lib.commit_vintage("S", frame([(1, 7)], "close"), THIRD)
    assert rows(lib.read_as_of("S"), "close", "volume") == [(1, 7, None), (2, 5, None), (3, 6, None)]


@pytest.mark.parametrize(
    ("mode", "call"),
    [("merge", "commit_vintage"), ("degenerate", "write_bars"), ("events", "write_events"), ("replace", "load")],
)
def test_every_write_takes_a_time_column(store, mode, call):
    lib = store.create_library("l", mode)
    given = pd.DataFrame({"paid": [day(9), day(8)], "date": [day(2), day(1)]})
    for symbol, each in [("column", given), ("index", given.set_index("date")), ("polars", pl.from_pandas(given))]:
        getattr(lib, call)(symbol=symbol, frame=each, time_column="date")
        assert rows(lib.read_as_of(symbol), "paid") == [(1, day(8)), (2, day(9))]
    with refused(store, 'no column "when"'):
        getattr(lib, call)(symbol="S", frame=given, time_column="when")


def test_the_only_level_of_times_is_the_valid_time(store):
    lib = store.create_library("l", keys="fuel")
    given = pd.DataFrame({"zone": ["NL", "DE"], "date": [day(2), day(1)], "fuel": "gas", "mw": [1, 2]})
    lib.load(given.set_index(["zone", "date", "fuel"]), "zone")
    assert rows(lib.read_many(), "symbol", "fuel", "mw") == [(1, "DE", "gas", 2), (2, "NL", "gas", 1)]
    with refused(store, "valid_time.*time_column"):
        lib.load(given.assign(paid=day(9)).set_index(["date", "paid"]), "zone")


def test_a_level_that_is_a_key_is_not_the_valid_time(store):
    lib = store.create_library("l", keys="expiry")
    lib.commit_vintage("S", pd.DataFrame({"date": [day(1)], "expiry": day(9), "v": 5}).set_index(["date", "expiry"]))
    assert rows(lib.read_as_of("S"), "expiry", "v") == [(1, day(9), 5)]


def test_a_level_without_a_name_is_not_dropped(store, lib):
    index = pd.MultiIndex.from_arrays([[day(1), day(2)], ["gas", "oil"]])
    with refused(store, "name"):
        lib.commit_vintage("S", pd.DataFrame({"mw": [1, 2]}, index))


def test_an_index_of_dates_is_the_valid_time(lib):
    lib.commit_vintage("S", pd.Series([5, 6], [dt.date(2024, 1, 2), dt.date(2024, 1, 1)]))
    assert lib.read_as_of("S")["value"].to_dict() == {day(1): 6, day(2): 5}


def test_column_names_become_text(store, lib):
    index = pd.DatetimeIndex([day(1)])
    lib.commit_vintage("S", pd.DataFrame([[1, 2, 3]], index, [0, 0.5, ("close", "A")]))
    assert lib.read_as_of("S", provenance=False).to_dict("records") == [{"0": 1, "0.5": 2, "close/A": 3}]
    with refused(store, 'two columns are named "1"'):
        lib.commit_vintage("T", pd.DataFrame([[1, 2]], index, [1, "1"]))


@pytest.fixture
def old(tmp_path):
    """A store in format 1, with a symbol and a panel of narrow types."""
    shutil.copytree(Path(__file__).parents[1] / "stores" / "v1" / "store", tmp_path / "old")
    with vintagedb.open(tmp_path / "old") as store:
        store.create_library("l").commit_vintage("S", column(pa.array([1], "int32")), FIRST)
        store.panel("p").write(closes([[1, 2]], "2024-01-01").astype("int32"))
        yield store


def format_of(store):
    return max(int.from_bytes(file.read_bytes()[8:12], "little") for file in (store.path / "log").iterdir())


NEW_FEATURES = {
    "keys": lambda store: store.create_library("new", keys="fuel"),
    "events": lambda store: store.create_library("new", "events"),
    "table": lambda store: store.table("new").write(pd.DataFrame({"id": [1]})),
    "metadata": lambda store: store["l"].set_metadata("S", {"unit": "MW"}),
    "vintage metadata": lambda store: store["l"].commit_vintage("S", column([2]), metadata={"run": 1}),
    "rename": lambda store: store["l"].rename("S", "T"),
    "decimal": lambda store: store["l"].commit_vintage("T", column([Decimal(1)])),
    "duration": lambda store: store["l"].load(column([dt.timedelta(1)]), symbol="T"),
    "wider column": lambda store: store["l"].commit_vintage("S", column([2**40])),
    "wider variable": lambda store: store.panel("p").append(closes([[0.5, 1]], "2024-01-02")),
}


@pytest.mark.parametrize("feature", NEW_FEATURES)
def test_a_new_feature_moves_a_store_to_format_2_with_a_notice(old, feature):
    before = old["macro"].history("US")
    with pytest.warns(RuntimeWarning, match="now in format 2"):
        NEW_FEATURES[feature](old)
    assert format_of(old) == 2
    assert old.verify().commits == old.last_commit()
    pd.testing.assert_frame_equal(old["macro"].history("US"), before)


def test_nothing_else_moves_it(old):
    lib = old["l"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*format 2")
        lib.commit_vintage("S", column([2]), SECOND, on_duplicate="error")
        lib.commit_vintage("S", column([0.5]), THIRD)
        lib.commit_vintage("S", pd.DataFrame({"date": [day(1)], 7: np.nan}), time_column="date", patch=True)
        old.panel("p").append(closes([[3, 4]], "2024-01-02").astype("int32"))
        assert lib.set_metadata("S", {"absent": None}) is None
        assert (lib.metadata("S"), lib.symbols("S*", where={"unit": "MW"}), old.tables()) == ({}, [], [])
    assert (stored(lib).to_pylist(), format_of(old)) == ([0.5], 1)


def test_a_new_feature_that_is_refused_does_not_move_it(old):
    for message, call in [
        ("row 1", lambda: old.table("t").write(pd.DataFrame({"id": [1, 1]}), key="id")),
        ("is in use", lambda: old.rename_library("l", "macro")),
        ("past the limit", lambda: old["l"].set_metadata("S", {"notes": "x" * 2**20})),
        ("named twice", lambda: old.create_library("new", keys=["a", "a"])),
    ]:
        with refused(old, message):
            call()
        assert format_of(old) == 1


def test_a_widened_variable_takes_its_old_type_and_fills_with_nan(store):
    panel = store.panel("p")
    panel.write(closes([[1, 2]], "2024-01-01").astype("int64"))
    panel.append(closes([[0.5, 2]], "2024-01-02"))
    panel.widen_and_append(closes([[3, 4]], "2024-01-03").astype("int64").assign_coords(symbol=["X", "Y"]))
    assert np.nansum(panel.read()["close"].values, axis=1).tolist() == [3, 2.5, 7]


@pytest.mark.soak
@pytest.mark.skipif("SOAK" not in os.environ, reason="it is left to `make soak`")
def test_long_texts_that_come_a_row_at_a_time_do_not_block_their_symbol(lib):
    times = pd.date_range("2020", periods=290, tz="UTC")
    for number, time in enumerate(times):
        row = pa.table({"valid_time": [time], "published": [time], "text": [f"{number:06}" + "a" * 1_000_000]})
        lib.load(row, symbol="S", as_of_column="published")
    assert lib.commit_vintage("S", pa.table({"valid_time": times[:1], "text": ["b"]})).rows_changed == 1
    assert lib.read_as_of("S", date_range=(times[-1], None))["text"].str[:6].tolist() == ["000289"]


NOT_UTF8 = pa.array([b"caf\xe9"]).view(pa.string())
PAST_ITS_VALUES = pa.DictionaryArray.from_arrays(pa.array([7]), ["a"], safe=False)


@pytest.mark.parametrize("column", [NOT_UTF8, PAST_ITS_VALUES], ids=["text", "dictionary"])
@pytest.mark.parametrize("role", [{"symbol": "S"}, {"symbol_column": "odd"}], ids=["value", "symbol"])
def test_an_unsound_arrow_column_is_refused(store, lib, column, role):
    frame = pa.table({"valid_time": ["2024-01-01"], "odd": column, "x": [1]})
    for given in (frame, frame.to_reader()):
        with pytest.raises(vintagedb.InvalidInput, match='column "odd"'):
            lib.load(given, **role)
    assert lib.symbols() == []


def test_a_stream_whose_batches_leave_its_schema_is_refused(lib):
    batches = [pa.record_batch({"valid_time": ["2024-01-01"], "x": [value]}) for value in ("a", 1)]
    with pytest.raises(vintagedb.InvalidInput, match="schema"):
        lib.load(pa.RecordBatchReader.from_batches(batches[0].schema, batches), symbol="S")


def test_batches_that_share_a_dictionary_still_have_their_keys_checked(lib):
    texts = pa.array(["a", "b"])

    def batch(day, key):
        column = pa.DictionaryArray.from_arrays(pa.array([key], pa.int32()), texts, safe=False)
        return pa.record_batch({"valid_time": [f"2024-01-0{day}"], "x": column})

    lib.commit_vintage("A", pa.Table.from_batches([batch(1, 0), batch(2, 1)]))
    assert lib.read_as_of("A")["x"].tolist() == ["a", "b"]
    with pytest.raises(vintagedb.InvalidInput, match=r'column "x".*out of bounds'):
        lib.commit_vintage("B", pa.Table.from_batches([batch(1, 0), batch(2, 2)]))
