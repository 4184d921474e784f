"""Triangles, releases and summaries from Python and the shell. The Rust tests compare them with plain reads."""

import json

import pandas as pd
import pytest

from test_plot import parts, texts
from test_real_data import alfred
from vintagedb import InvalidInput

QUARTERS = pd.date_range("2024", periods=3, freq="QS", tz="UTC", unit="ns")
RELEASES = pd.to_datetime(["2024-04-11", "2024-07-21", "2024-10-31"], utc=True).as_unit("ns")


@pytest.fixture
def gdp(lib):
    for as_of, values in zip(RELEASES, [[100], [110, 111], [110, 108, 113]], strict=True):
        lib.commit_vintage("GDP", pd.DataFrame({"value": values}, QUARTERS[: len(values)]), as_of)
    return lib


@pytest.fixture
def published(lib, real):
    lib.load(alfred(real("vintages/alfred_GDP_all_releases_pull2.json")), symbol="GDP", as_of_column="released")
    return lib


def test_each_column_of_the_real_triangle_is_the_read_at_its_as_of(published):
    triangle = published.triangle("GDP")
    assert triangle.columns.tolist() == published.vintages("GDP")["as_of"].tolist() and triangle.shape[1] > 300
    for as_of, column in triangle.items():
        read = published.read_as_of("GDP", as_of)["value"]
        pd.testing.assert_series_equal(column, read.reindex(triangle.index), check_names=False)


def test_release_gives_the_growth_that_was_published(published):
    def annualised(ratios):
        return round(100 * (ratios["2013-04-01"] ** 4 - 1), 1)

    first = published.release("GDP", lags=[1])
    assert annualised(first["value"] / first["value_lag1"]) == 2.4
    assert annualised(first["value"] / first["value"].shift()) == 16.5


def test_a_triangle_has_keys_in_its_index_and_asks_for_its_column(store):
    mix = store.create_library("mix", keys="fuel")
    rows = pd.DataFrame({"valid_time": QUARTERS[0], "fuel": ["gas", "oil"], "mw": [1, 2], "cost": 0.5})
    mix.commit_vintage("NL", rows, RELEASES[0])
    mix.retract("NL", QUARTERS[:1], RELEASES[1], where={"fuel": "gas"})
    triangle = mix.triangle("NL", "mw")
    assert triangle.index.names == ["valid_time", "fuel"] and triangle.columns.equals(RELEASES[:2])
    assert triangle.fillna(0).values.tolist() == [[1, 0], [2, 2]]
    assert mix.triangle("NL", "mw", as_of="2020").shape == (0, 0)
    with pytest.raises(InvalidInput, match='The columns are: "mw", "cost"'):
        mix.triangle("NL")


def test_a_later_release_counts_repeats_and_its_lags_reach_before_the_range(gdp):
    assert gdp.release("GDP", 2, lags=None)["value"].tolist() == [110, 108]
    assert gdp.release("GDP", 3, lags=None)["value"].tolist() == [110]
    last = gdp.release("GDP", lags=[2, 1], date_range=("2024Q3", None), provenance=False)
    assert last.to_dict("records") == [{"value": 113, "value_lag2": 110, "value_lag1": 108}]
    with pytest.raises(InvalidInput, match="counted from 1"):
        gdp.release("GDP", 0)


def test_a_summary_has_a_row_for_each_symbol(gdp):
    gdp.commit_vintage("CPI", pd.DataFrame({"value": [1]}, QUARTERS[:1]), RELEASES[0])
    summary = gdp.revision_summary()
    assert summary.loc["GDP"].to_dict() == {
        "rows": 3,
        "first_release_delay": RELEASES[1] - QUARTERS[1],
        "share_revised": 2 / 3,
        "mean_revision": 7 / 3,
        "mean_absolute_revision": 13 / 3,
        "time_to_settle": (RELEASES[2] - RELEASES[0]) / 2,
    }
    assert summary.loc["CPI", "share_revised"] == 0 and pd.isna(summary.loc["CPI", "time_to_settle"])
    assert gdp.history(["CPI", "GDP"], stated=True)["symbol"].tolist() == ["CPI"] + ["GDP"] * 6


def test_events_are_never_revised(store):
    trades = store.create_library("trades", "events")
    trades.write_events("A", pd.DataFrame({"price": [1.0]}, QUARTERS[:1]), RELEASES[0])
    for call in (trades.triangle, trades.release, trades.revision_summary):
        with pytest.raises(InvalidInput, match="never revised"):
            call("A")


def test_the_heat_map_shows_the_revisions_that_were_known(gdp):
    picture = gdp.plot("GDP", triangle=True)
    assert texts(picture)[0] == "GDP: revisions of value" and "10.0 higher" in texts(picture)
    early = gdp.plot("GDP", "2024-05-01", triangle=True)
    assert not any("higher" in text for text in texts(early))
    assert len(parts(early, "rect")) < len(parts(picture, "rect"))


def test_the_shell_gives_the_same(gdp, command):
    def rows(name, *words):
        return json.loads(command(name, "test.vdb", "l", *words, "--format", "json").stdout)

    assert [row["2024-07-21T00:00:00Z"] for row in rows("triangle", "GDP")] == [110, 111, None]
    assert [row["value_lag1"] for row in rows("release", "GDP", "-n", "2")] == [None, 110]
    assert [row["value"] for row in rows("history", "--stated")] == [100, 110, 110, 111, 108, 113]
    assert rows("revision-summary")[0]["mean_revision"] == 7 / 3
