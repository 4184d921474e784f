import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import vintagedb

DAYS = pd.DatetimeIndex(["1947-01-01", "2024-01-02"], tz="UTC", name="valid_time").as_unit("ns")


def frame(**columns):
    return pd.DataFrame(columns, index=DAYS)


def test_pandas_types_come_back(lib):
    given = frame(
        nullable=pd.array([9007199254740993, None], dtype="Int64"),
        unsigned=np.array([2**64 - 1, 0], dtype="uint64"),
        single=np.array([0.1, np.nan], dtype="float32"),
        flag=pd.array([True, None], dtype="boolean"),
        text=["größe", None],
        day=[dt.date(1900, 1, 1), dt.date(9999, 12, 31)],
        gap=pd.to_datetime(["2024-01-01", None], utc=True),
    )
    for unit in ("s", "ms", "us", "ns"):
        for zone in (None, "UTC", "Europe/Berlin", dt.timezone(dt.timedelta(hours=5, minutes=30))):
            given[f"{unit} {zone}"] = DAYS.tz_convert(zone).as_unit(unit)
    assert lib.commit_vintage("a", given, as_of="2024-02-01").outcome == "written"
    read = lib.read_as_of("a", provenance=False)
    pd.testing.assert_frame_equal(read, given)
    read.iloc[0, 1] = 5
    assert lib.commit_vintage("a", lib.read_as_of("a"), as_of="2024-03-01") == vintagedb.Receipt(
        "unchanged", 0, None, 0, 0, False
    )


def test_categoricals_lists_and_nan(lib):
    lib.commit_vintage("a", frame(kind=pd.Categorical(["x", None]), lags=[[1.0, 2.0], None], value=[np.nan, 1.0]))
    read = lib.read_as_of("a", provenance=False, output="arrow")
    assert read.drop_columns("valid_time").to_pydict() == {
        "kind": ["x", None],
        "lags": [[1.0, 2.0], None],
        "value": [None, 1.0],
    }
    assert read.schema.field("lags").type == pa.list_(pa.float64(), 2)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "America/Chicago"])
def test_valid_time_in_any_unit_and_zone(lib, unit, zone):
    lib.commit_vintage("a", pd.Series([1, 2], index=DAYS.tz_convert(zone).as_unit(unit).rename("anything")))
    pd.testing.assert_frame_equal(lib.read_as_of("a", provenance=False), frame(value=[1, 2]))


def test_polars_and_arrow(lib):
    given = pl.DataFrame(
        {
            "valid_time": [dt.date(1947, 1, 1), dt.date(2024, 1, 2)],
            "x": [float("nan"), None],
            "s": ["a", "b"],
            "n": [None, None],
        }
    )
    lib.commit_vintage("a", given.lazy())
    assert lib.read_as_of("a", provenance=False, output="polars").drop("valid_time").equals(given.drop("valid_time"))
    assert (
        lib.commit_vintage("a", pa.concat_tables([given[:1].to_arrow(), given[1:].to_arrow()])).outcome == "unchanged"
    )


def test_an_empty_frame(store, lib):
    empty = frame(x=[1.0, 2.0]).iloc[:0]
    assert lib.commit_vintage("a", empty).outcome == "unchanged"
    whole = store.create_library("r", mode="replace")
    with pytest.raises(vintagedb.InvalidInput, match="force"):
        whole.commit_vintage("a", empty)
    whole.commit_vintage("a", empty, force=True)
    pd.testing.assert_frame_equal(whole.read_as_of("a", provenance=False), empty)


@pytest.mark.parametrize(
    "as_of",
    [
        "2024-02-01",
        dt.date(2024, 2, 1),
        dt.datetime(2024, 2, 1),
        np.datetime64("2024-02-01"),
        pd.Timestamp("2024-02-01 01:00", tz="Europe/Berlin"),
    ],
)
def test_every_kind_of_time(lib, as_of):
    lib.commit_vintage("a", frame(x=[1, 2]), as_of=as_of, source="S")
    lib.commit_vintage("a", frame(x=[1, 3]), as_of=pd.Timestamp("2024-02-01") + pd.Timedelta(1, "ns"))
    read = lib.read_as_of("a", as_of, date_range=("2024-01-02", None))
    assert (read["x"].tolist(), read["source"].tolist(), read["as_of"].tolist()) == (
        [2],
        ["S"],
        [pd.Timestamp("2024-02-01", tz="UTC")],
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda lib: lib.commit_vintage("a", pd.DataFrame({"x": [1]})), "valid_time"),
        (lambda lib: lib.commit_vintage("a", pd.DataFrame({"valid_time": [dt.date(9999, 12, 31)]})), "2262"),
        (lambda lib: lib.commit_vintage("a", frame(x=[1, 2]), as_of=dt.datetime(9999, 1, 1)), "2262"),
        (lambda lib: lib.commit_vintage("a", frame(mixed=[1, "a"])), "mixed"),
        (lambda lib: lib.commit_vintage("a", frame(huge=[1, 2**70])), "huge"),
        (lambda lib: lib.commit_vintage("a", frame(clock=[dt.time(1), dt.time(2)])), "clock"),
        (lambda lib: lib.commit_vintage("a", frame(source=["a", "b"])), "reserved"),
        (lambda lib: lib.commit_vintage("a", [1, 2]), "not a frame"),
        (lambda lib: lib.commit_vintage(7, frame(x=[1, 2])), "symbol"),
        (lambda lib: lib.commit_vintage("a", frame(x=[1, 2]), as_of=pd.NaT), "as_of"),
        (lambda lib: lib.commit_vintage("a", frame(x=[1, 2]), sorce="S"), "sorce"),
        (lambda lib: lib.write_bars("a", frame(x=[1, 2])), "commit_vintage"),
        (lambda lib: lib.read_many(date_range="2024"), "date_range"),
        (lambda lib: lib.read_many(at_commit=-1), "at_commit"),
        (lambda lib: lib.read_many(output="numpy"), "output"),
    ],
)
def test_bad_input_is_named(store, lib, call, words):
    with pytest.raises(vintagedb.InvalidInput, match=words) as raised:
        call(lib)
    assert isinstance(raised.value, ValueError) and isinstance(raised.value, vintagedb.Error)
    assert store.last_commit() == 1


def test_the_questions_of_a_backtest(store, lib, tmp_path):
    long = pd.concat([frame(id="a", x=[1, 2], at="2024-01-01"), frame(id="a", x=[1, 5], at="2024-02-01")])
    assert lib.load(long, symbol_column="id", as_of_column="at").written == 2
    lib.retract("a", [DAYS[0]], as_of="2024-03-01", reconstructed=True)
    assert lib.history("a")[["x", "retracted"]].to_numpy(na_value=0).tolist() == [
        [1, False],
        [0, True],
        [2, False],
        [5, False],
    ]
    assert lib.diff("a", "2024-01-01")["change"].tolist() == ["removed", "revised"]
    assert lib.first_release("a")["x"].tolist() == [1, 2]
    assert lib.read_as_of("a", exclude_reconstructed=True)["x"].tolist() == [1, 5]
    assert lib.read_ahead("a", dt.timedelta(days=1))["x"].tolist() == [2]
    assert lib.vintages("a")["rows_changed"].tolist() == [2, 1, 1]
    requests = pd.DataFrame({"symbol": "a", "as_of": pd.to_datetime(["2024-02-05", "2023-01-01"])}, index=[7, 3])
    assert lib.asof_join(requests, tolerance=pd.Timedelta(days=40))["x"].to_dict() == {7: 5, 3: None}

    (tmp_path / "s.toml").write_text("rules = [{ prefix = 'L.', library = 'l' }]\ncurves.c = ['L.b', 'L.a']")
    store.load_symbology(tmp_path / "s.toml")
    store.instrument("L.b").commit_vintage(frame(x=[8, 9]), as_of="2024-04-01")
    assert store.read_curve("c")["symbol"].tolist() == ["b", "b", "a"]
    assert store.read_curve("c", as_of="2024-03-15")["x"].tolist() == [5]


def test_times_that_are_easily_misread(lib):
    released = [dt.date(2024, 1, 2), dt.datetime(2024, 1, 3, 15)]
    months = pd.PeriodIndex(["2024-01", "2024-01"], freq="M")
    lib.load(
        pd.DataFrame({"valid_time": months, "released": released, "x": [1, 2]}), symbol="a", as_of_column="released"
    )
    assert lib.read_as_of("a", "2024-01-03T09:00Z")["x"].to_dict() == {pd.Timestamp("2024-01-01", tz="UTC"): 1}
    assert lib.read_as_of("a", np.datetime64("2024")).empty
    # This fiscal quarter ended in June 2023.
    assert lib.read_as_of("a", pd.Period("2024Q1", "Q-MAR")).empty


def test_an_instrument_at_a_pin_follows_the_symbology_of_that_pin(store, lib, tmp_path):
    lib.load(frame(id=["a", "b"], x=[1, 2]), "id")
    for symbol in "ab":
        (tmp_path / "s.toml").write_text(f"instruments.I = {{ library = 'l', symbol = '{symbol}' }}")
        store.load_symbology(tmp_path / "s.toml")
        store.pin(f"to {symbol}")
    assert [store.instrument("I").read_as_of(at_commit=pin)["x"].item() for pin in ("to a", None)] == [1, 2]


def test_describe_has_a_row_for_each_symbol(store, lib):
    lib.commit_vintage("a", frame(x=[1.0, 2.0]), as_of="2024-02-01")
    lib.commit_vintage("a", frame(x=[1.0, 3.0]), as_of="2024-03-01")
    first, last = pd.to_datetime(["2024-02-01", "2024-03-01"], utc=True)
    described = {"vintages": 2, "first_as_of": first, "last_as_of": last, "columns": "x: float64"}
    assert store.library("l").describe().to_dict("index") == {"a": described}


def test_rows_that_are_given_and_not_stored_are_warned_of(lib):
    twice = pd.DataFrame({"valid_time": ["2024-01-01"] * 2, "x": [1, 2]})
    with pytest.warns(RuntimeWarning, match="1 rows were dropped") as caught:
        lib.load(twice, symbol="a", as_of="2024-02-01")
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="force=True"):
        lib.commit_vintage("a", twice[:1], "2024-02-01")
    assert lib.read_ahead("a", "1D").empty and lib.read_as_of("a")["x"].item() == 2
    assert lib.read_as_of("a", pd.Period("2024-02"))["x"].item() == 2


def test_small_float_results_share_nothing(lib):
    frame = pd.DataFrame({"valid_time": ["2024-01-01", "2024-01-02"], "open": [1.0, np.nan], "close": [2.0, 3.0]})
    lib.commit_vintage("a", frame)
    first = lib.read_as_of("a", provenance=False)
    expected = first.copy(deep=True).set_axis(["open", "close"], axis=1)
    np.testing.assert_array_equal(first.to_numpy(), [[1.0, 2.0], [np.nan, 3.0]])
    first.iloc[0, 0] = 9.0
    # pandas 3 does not allow it.
    if pd.__version__ < "3":
        first.columns.array[0] = "renamed"
    first.columns.name = first.index.name = "named"
    pd.testing.assert_frame_equal(lib.read_as_of("a", provenance=False), expected.rename_axis("valid_time"))


def test_in_and_repr_follow_drops_and_reverts(store, lib):
    frame = pd.DataFrame({"valid_time": ["2024-01-01"], "x": [1.0]})
    commits = [lib.commit_vintage(name, frame).commit for name in "abc"]
    store.revert(commits[0])
    store.drop_symbol("l", "b")
    assert [name in lib for name in ["a", "b", "c", "", "c\0", 1]] == [False, False, True, False, False, False]
    assert "1 symbol" in repr(lib)
