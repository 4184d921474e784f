"""The engine's warnings, as Python gives them."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb

ROW = pd.DataFrame({"valid_time": ["2024-01-01"], "gdp": [1.0]})


@pytest.fixture
def caught():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


def said(caught):
    assert {(warning.category, warning.filename) for warning in caught} <= {(RuntimeWarning, __file__)}
    return [str(warning.message) for warning in caught]


DATES = ["2024-02-01", dt.date(2024, 2, 1), pd.Timestamp("2024-02-01"), np.datetime64("2024-02-01")]
TIMES = ["2024-02-01T00:00Z", pd.Timestamp("2024-02-01", tz="UTC"), pd.Timestamp("2024-02-01 08:30"), "2024Q1"]


@pytest.mark.parametrize("in_column", [False, True])
@pytest.mark.parametrize("as_of", DATES + TIMES, ids=repr)
def test_a_date_alone(lib, caught, as_of, in_column):
    if in_column:
        lib.load(ROW.assign(known=[as_of]), symbol="a", as_of_column="known", reconstructed=True)
    else:
        lib.commit_vintage("a", ROW, as_of, reconstructed=True)
    assert ["date alone" in message for message in said(caught)] == [True] * any(as_of is date for date in DATES)


def test_an_old_as_of_that_is_not_marked(lib, caught):
    lib.commit_vintage("a", ROW, "2024-02-01T08:30Z", reconstructed=False)
    lib.commit_vintage("b", ROW, "2024-02-01T08:30Z", reconstructed=True)
    assert said(caught) == []
    lib.commit_vintage("c", ROW, "2024-02-01T08:30Z")
    assert ["long before the fetch" in message for message in said(caught)] == [True]


def test_each_comes_once_in_a_loop(store, lib, caught):
    replace = store.create_library("r", "replace")
    for day in pd.date_range("2024-02-01", periods=20):
        with vintagedb.open(store.path) as again, again.transaction() as transaction:
            transaction["l"].commit_vintage(str(day), ROW.assign(until=pd.Timestamp("2030-01-01")), day)
        replace.commit_vintage("a", ROW.assign(valid_time=day))
    expected = ["long before the fetch", "date alone", '"until" holds times after', "drops 1 of the 1 rows"]
    assert [words in message for words, message in zip(expected, said(caught), strict=True)] == [True] * 4


def test_a_write_that_a_later_vintage_hides(lib, caught):
    lib.commit_vintage("a", ROW, "2200-01-01T08:00Z", allow_future=True)
    assert lib.commit_vintage("a", ROW.assign(gdp=2.0)).outcome == "written"
    assert ["2200-01-01T08:00:00Z, which is after now" in message for message in said(caught)] == [True]


def test_a_later_vintage_of_other_rows_hides_nothing(lib, caught):
    around = pd.DataFrame({"valid_time": ["2023-01-01", "2025-01-01"], "gdp": 1.0})
    lib.commit_vintage("a", around, "2200-01-01T08:00Z", allow_future=True)
    lib.commit_vintage("a", ROW)
    assert said(caught) == []


def test_dropped_rows_are_told_of_each_symbol_up_to_ten(store, caught):
    replace = store.create_library("r", "replace")
    for day in ("2024-01-01", "2024-01-02", "2024-01-03"):
        for symbol in range(15):
            replace.commit_vintage(f"s{symbol}", ROW.assign(valid_time=day))
    assert [message.split('"')[3] for message in said(caught)] == [f"s{symbol}" for symbol in range(10)]


def test_a_panel(store, caught):
    cell = xr.Dataset({"as_of": (("timestamp", "symbol"), [[1.0]])}, {"timestamp": [0], "symbol": ["a"]})
    store.panel("p").write(cell, as_of="2024-02-01")
    assert ["date alone" in said(caught)[0], "plain variable" in said(caught)[1]] == [True, True]
