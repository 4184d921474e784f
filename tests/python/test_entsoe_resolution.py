"""Revisions that change an hour's resolution, or lack some of its points."""

import itertools

import pandas as pd
import pytest

from entsoe_mock import hours, local, same, seconds, serving
from vintagedb import entsoe

DAY = "2024-06-03", "2024-06-04"
SYMBOLS = {
    "price": "NL/day_ahead_price",
    "load": "NL/load_forecast",
    "solar": "NL/solar_forecast",
    "onshore": "NL/wind_onshore_forecast",
    "offshore": "NL/wind_offshore_forecast",
}
HOUR = pd.Timestamp("2024-01-20T00:00Z")
MONDAY, TUESDAY, WEDNESDAY = pd.date_range("2024-01-22", periods=3, tz="UTC")
INSTANT = pd.Timedelta(1, "ns")


@pytest.fixture
def mock(monkeypatch):
    with serving(monkeypatch) as running:
        yield running


def native(store, symbol="NL/load_forecast", as_of=None):
    rows = store["entsoe.native"].read_as_of(symbol, as_of)
    return list(zip(rows.index, rows["minutes"], rows["value"], strict=True))


def all_native(store, as_of=None):
    return {kind: native(store, symbol, as_of) for kind, symbol in SYMBOLS.items()}


def publish(mock, minutes):
    """Has the mock revise every value, and returns the points of each kind."""
    mock.minutes = mock.price_minutes = minutes
    mock.revision += 1
    times = pd.date_range(local(DAY[0]), local(DAY[1]), freq=f"{minutes}min", inclusive="left")
    return {kind: [(time, minutes, mock.value(kind, seconds(time))) for time in times] for kind in SYMBOLS}


@pytest.mark.parametrize("backfills", list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(("first", "second"), list(itertools.permutations([15, 30, 60], 2)))
def test_a_refresh_replaces_the_resolution_and_leaves_the_past(store, mock, first, second, backfills):
    old = publish(mock, first)
    mock.fetch(store, *DAY, backfill=backfills[0])
    new = publish(mock, second)
    same(mock.fetch(store, *DAY, backfill=backfills[1], refresh=True), mock.expected(*DAY))
    assert all_native(store) == new

    revised = store["entsoe.native"].vintages("NL/load_forecast").reset_index().iloc[-1]
    assert all_native(store, revised["as_of"] - INSTANT)["load"] == old["load"]
    assert revised["source"] == "ENTSO-E" and revised["source_url"].startswith(mock.url)
    assert not revised["vintage_reconstructed"]
    assert all_native(store, DAY[0]) == (old if any(backfills) else {kind: [] for kind in SYMBOLS})


@pytest.mark.parametrize("backfill", [False, True])
def test_a_resolution_may_come_back_and_a_repeat_writes_nothing(store, mock, backfill):
    known = {}
    for minutes in [15, 60, 15, 30]:
        points = publish(mock, minutes)
        mock.fetch(store, *DAY, backfill=backfill, refresh=True)
        known[pd.Timestamp.now("UTC")] = points
        commit = store.last_commit()
        mock.fetch(store, *DAY, backfill=backfill, refresh=True)
        assert store.last_commit() == commit
    assert {as_of: all_native(store, as_of) for as_of in known} == known


def test_hours_that_a_refresh_lacks_keep_their_points(store, mock):
    old = publish(mock, 15)["load"]
    mock.fetch(store, *DAY)
    new = publish(mock, 60)["load"]
    mock.hide("load", hours(*DAY)[1])
    mock.fetch(store, *DAY, refresh=True)
    assert native(store) == new[:1] + old[4:]


def points(*values):
    """One hour, in as many steps as there are values. None is a point that is left out."""
    minutes = 60 // len(values)
    starts = pd.date_range(HOUR, periods=len(values), freq=f"{minutes}min")
    return [(start, minutes, value) for start, value in zip(starts, values, strict=True) if value is not None]


@pytest.fixture
def load(store, tmp_path):
    """Loads points as the load forecast."""

    def run(rows, **options):
        lines = ["MTU (UTC),load_forecast"]
        for start, minutes, value in rows:
            end = start + pd.Timedelta(minutes=minutes)
            lines.append(f"{start:%d.%m.%Y %H:%M} - {end:%d.%m.%Y %H:%M},{value}")
        (tmp_path / "file.csv").write_text("\n".join(lines))
        return entsoe.load(store, tmp_path / "file.csv", "NL", **options)

    return run


def hourly(store, as_of=None):
    return store["entsoe.observations"].read_as_of("NL/load_forecast", as_of)["value"].tolist()


@pytest.mark.parametrize("order", list(itertools.permutations([MONDAY, TUESDAY, WEDNESDAY])))
@pytest.mark.parametrize("steps", list(itertools.product([1, 2, 4], repeat=3)))
def test_each_as_of_has_its_own_resolution_in_any_order_of_loads(store, load, steps, order):
    days = zip([MONDAY, TUESDAY, WEDNESDAY], steps, strict=True)
    known = {as_of: points(*range(as_of.day, as_of.day + count)) for as_of, count in days}
    for as_of in order:
        load(known[as_of], as_of=as_of)
    assert {as_of: native(store, as_of=as_of) for as_of in known} == known


def test_a_load_that_changed_the_resolution_can_be_repeated(load):
    load(points(1, 2, 3, 4), as_of=MONDAY)
    load(points(9), as_of=TUESDAY)
    assert load(points(9), as_of=TUESDAY).commit is None


def test_part_of_an_hour_in_finer_steps_ends_the_hourly_point_but_keeps_the_hours_value(store, load):
    load(points(9))
    load(points(None, 2, 3, 4))
    assert native(store) == points(None, 2, 3, 4)
    assert hourly(store) == [9]


@pytest.mark.parametrize("backfill", [False, True])
def test_the_mean_follows_a_revision_that_lacks_a_quarter(store, load, backfill):
    load(points(1, 2, 3, 4), backfill=backfill)
    between = pd.Timestamp.now("UTC")
    load(points(5, None, 3, 4), backfill=backfill)
    assert native(store) == points(5, 2, 3, 4)
    assert hourly(store) == [3.5]
    assert hourly(store, between) == [2.5]


def test_the_next_load_clears_stale_points_that_a_store_already_has(store, load):
    load(points(1, 2, 3, 4), as_of=MONDAY)
    one_hour = pd.DataFrame({"valid_time": [HOUR], "value": [9.0], "minutes": [60]})
    store["entsoe.native"].commit_vintage("NL/load_forecast", one_hour, as_of=TUESDAY)
    mixed = native(store)
    assert len(mixed) == 4
    load(points(9))
    assert native(store) == points(9)
    assert native(store, as_of=WEDNESDAY) == mixed
