"""A pandas period is its end where it says when something became known, and its start where it says what about."""

import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

from vintagedb import entsoe

QUARTER = pd.Period("2024Q2")
END = pd.Timestamp("2024-06-30T23:59:59.999999999Z")
ROW = pd.DataFrame({"valid_time": [pd.Period("2024Q1")], "gdp": [1.0]})

SHAPES = {
    "column": lambda frame: frame,
    "objects": lambda frame: frame.astype({"known": object}),
    "categories": lambda frame: frame.astype({"known": "category"}),
    "index level": lambda frame: frame.set_index(["valid_time", "known"]),
    "index": lambda frame: frame.set_index("known"),
    "arrow": lambda frame: pa.Table.from_pandas(frame),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_as_of_column(lib, shape):
    lib.load(SHAPES[shape](ROW.assign(known=[QUARTER])), symbol="a", as_of_column="known")
    assert lib.vintages("a")["as_of"].item() == END
    assert lib.read_as_of("a", "2024-04-02").empty
    assert lib.read_as_of("a").index.item() == pd.Timestamp("2024-01-01T00:00Z")


@pytest.mark.parametrize(
    ("period", "end"),
    [
        (pd.Period("2024", "Y"), "2024-12-31T23:59:59.999999999Z"),
        (pd.Period("2024Q2", "Q-MAR"), "2023-09-30T23:59:59.999999999Z"),
        (pd.Period("2024-01-03", "W"), "2024-01-07T23:59:59.999999999Z"),
        (pd.Period("2024-01-03", "D"), "2024-01-03T23:59:59.999999999Z"),
        (pd.Period("2024-01-03 08:00", "min"), "2024-01-03T08:00:59.999999999Z"),
    ],
)
def test_an_as_of_argument(store, lib, period, end):
    lib.commit_vintage("a", ROW, as_of=period, fetched_at=period)
    store.create_library("bars", "degenerate").write_bars("a", ROW, fetched_at=period)
    cell = xr.Dataset({"v": (("timestamp", "symbol"), [[1.0]])}, {"timestamp": [0], "symbol": ["a"]})
    store.panel("p").write(cell, as_of=period)
    stamps = [*lib.vintages("a").loc[0, ["as_of", "fetched_at"]], store["bars"].read_as_of("a")["as_of"].item()]
    assert [*stamps, store.panel("p").info().as_of] == [pd.Timestamp(end)] * 4


@pytest.mark.parametrize("shape", ["column", "arrow"])
def test_a_column_of_values(lib, shape):
    lib.commit_vintage("a", SHAPES[shape](ROW.assign(covers=[QUARTER])))
    assert lib.read_as_of("a")["covers"].item() == pd.Timestamp("2024-04-01")


def test_the_provenance_columns(lib):
    lib.commit_vintage("a", ROW)
    lib.load(lib.read_as_of("a").assign(as_of=[QUARTER], fetched_at=[QUARTER]), symbol="b")
    assert lib.vintages("b").loc[0, ["as_of", "fetched_at"]].tolist() == [END, END]


def test_reads_take_a_period_as_they_take_its_text(lib):
    lib.commit_vintage("a", ROW.assign(valid_time="2024-03-31"), as_of="2024-05-15T12:00Z")
    for quarter, before in [(QUARTER, QUARTER - 1), ("2024Q2", "2024Q1")]:
        assert [len(lib.read_as_of("a", as_of)) for as_of in (before, quarter)] == [0, 1]
        assert [len(lib.read_as_of("a", date_range=(period, period))) for period in (before, quarter)] == [1, 0]
        assert [len(lib.diff("a", since)) for since in (before, quarter)] == [1, 0]
        joined = lib.asof_join(pd.DataFrame({"symbol": "a", "as_of": [before, quarter]}))
        assert joined["gdp"].notna().tolist() == [False, True]


def test_the_as_of_of_an_entsoe_load(store, tmp_path):
    (tmp_path / "nl.csv").write_text("time,day_ahead_price\n2024-01-01T00:00Z,50\n2024-01-01T01:00Z,60\n")
    entsoe.load(store, tmp_path / "nl.csv", "NL", as_of=QUARTER)
    assert store["entsoe.observations"].vintages("NL/day_ahead_price")["as_of"].item() == END
