"""The three layers, knowledge time and the cutoff, against the mock.

A process makes 350 requests a minute at most, so these tests and those of the service keep their requests few.
"""

import time

import pandas as pd
import pytest

import vintagedb
from entsoe_mock import ITEMS, KINDS, MARKET, hours, local, same, seconds, serving
from vintagedb import entsoe

RANGE = "2024-06-03", "2024-06-05"
CUTOFF = "12:00 Europe/Berlin"
DUE = {"day_ahead_price": 13, "load_forecast": 10, "wind_forecast": 18, "solar_forecast": 18}


@pytest.fixture
def mock(monkeypatch):
    with serving(monkeypatch) as running:
        yield running


def requests(*ranges, items=ITEMS):
    return [(item, seconds(start), seconds(end)) for item in items for start, end in ranges]


def day_before(times, hour):
    dates = times.tz_convert(MARKET).tz_localize(None).normalize()
    return (dates + pd.Timedelta(hours=hour - 24)).tz_localize(MARKET).tz_convert("UTC")


def stored(store, name, as_of=None):
    return store["entsoe.observations"].read_as_of(f"NL/{name}", as_of)["value"].tolist()


def test_a_repeat_and_an_expired_cache_make_no_request(store, mock):
    reports = []
    for ttl in ["1ms", "24h", "24h"]:
        frame = mock.fetch(store, *RANGE, cache_ttl=ttl)
        same(frame, mock.expected(*RANGE))
        reports.append(list(frame.attrs["report"].values()))
        time.sleep(0.01)
    assert reports == [[0, 0, 3, 192], [0, 48, 0, 0], [1, 48, 0, 0]]
    assert mock.asked() == requests(RANGE)


def test_a_wider_range_asks_only_for_the_missing_hours(store, mock):
    held, wider = ("2024-06-03 05:00", "2024-06-05 07:00"), ("2024-06-02 20:00", "2024-06-06")
    mock.fetch(store, *held)
    assert stored(store, "day_ahead_price") == mock.expected(*held).day_ahead_price.tolist()
    same(mock.fetch(store, *wider), mock.expected(*wider))
    assert mock.asked() == requests(held) + requests((wider[0], held[0]), (held[1], wider[1]))


def test_a_null_never_overwrites_a_value(store, mock):
    whole, commit = mock.fetch(store, *RANGE), store.last_commit
    mock.hide("price offshore solar", "2024-06-03 04:00", "2024-06-04 09:00")
    mock.hide("load")
    same(mock.fetch(store, *RANGE, refresh=True), whole)
    assert store.last_commit == commit and mock.asked() == requests(RANGE) * 2


@pytest.mark.parametrize("backfills", [(False, False), (True, True), (False, True)])
def test_a_revision_is_a_new_vintage_and_is_never_dated_back(store, mock, backfills):
    old, between = mock.fetch(store, *RANGE, backfill=backfills[0]), pd.Timestamp.now("UTC")
    mock.revision = 7
    new = mock.expected(*RANGE)
    same(mock.fetch(store, *RANGE, backfill=backfills[1], refresh=True), new)
    same(mock.fetch(store, *RANGE, backfill=backfills[1]), new)
    for name in DUE:
        assert (stored(store, name, between), stored(store, name)) == (old[name].tolist(), new[name].tolist())
        if any(backfills):
            assert stored(store, name, RANGE[1]) == old[name].tolist()


def test_the_local_year_2024_has_8784_hours(store, mock):
    frame = mock.fetch(store, "2024-01-01", "2025-01-01")
    assert frame.count().tolist() == [8784] * 4 and len(mock.requests) == 3 * 14
    same(frame, mock.expected("2024-01-01", "2025-01-01"))


@pytest.mark.parametrize(("day", "count"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_a_backfill_stores_a_whole_day_at_its_deadline(store, mock, day, count):
    mock.minutes, whole = 15, (day, pd.Timestamp(day) + pd.Timedelta(days=1))
    assert len(mock.fetch(store, f"{day} 09:00", f"{day} 10:00", backfill=True)) == 1
    for name, hour in DUE.items():
        due, vintages = day_before(hours(*whole), hour)[0], store["entsoe.observations"].vintages(f"NL/{name}")
        assert vintages.reset_index()[["as_of", "vintage_reconstructed"]].values.tolist() == [[due, True]]
        assert stored(store, name, due) == mock.expected(*whole)[name].tolist()
        assert len(stored(store, name)) == count


def test_quarter_hours_are_averaged_where_whole_and_kept(store, mock):
    mock.minutes, span = 30, ("2025-09-30", "2025-10-02")
    mock.hide("price load onshore", "2025-10-01 05:30", "2025-10-01 05:45")
    frame = mock.fetch(store, *span)
    same(frame, mock.expected(*span))
    assert frame.count().tolist() == [47, 47, 47, 48]
    native = store["entsoe.native"].read_as_of("NL/day_ahead_price")
    assert native.minutes.tolist() == [60] * 24 + [15] * 95
    assert native.value.tolist() == [mock.value("price", seconds(time)) for time in native.index]


@pytest.mark.parametrize(("curve", "splits_periods"), [("A01", False), ("A01", True), ("A03", True)])
def test_only_a03_repeats_and_only_to_the_end_of_its_period(store, mock, curve, splits_periods):
    mock.curve, mock.splits_periods, mock.flat, mock.minutes = curve, splits_periods, 7 * 3600, 15
    mock.hide("price load offshore solar", "2024-06-03 10:00", "2024-06-03 13:00")
    frame = mock.fetch(store, *RANGE)
    same(frame, mock.expected(*RANGE))
    assert frame.count().tolist() == [45] * 4


def contents(store):
    """Every value with its as_of, which fixes the read at every as_of, and every vintage that holds a row."""
    found = {}
    for library in map(store.__getitem__, ["entsoe.observations", "entsoe.native"]):
        for symbol in library.symbols():
            history, vintages = library.history(symbol).reset_index(), library.vintages(symbol).reset_index()
            vintages = vintages[vintages.rows_changed > 0]
            found[f"history of {symbol} in {library.name}"] = history[["valid_time", "as_of", "value"]].values.tolist()
            found[f"vintages of {symbol} in {library.name}"] = vintages[
                ["as_of", "vintage_reconstructed"]
            ].values.tolist()
    return found


@pytest.mark.parametrize("offshore", ["whole", "hole", "none"])
def test_a_backfill_is_the_same_however_it_is_split(store, tmp_path, mock, offshore):
    span = "2024-10-26", "2024-10-29"
    if offshore != "whole":
        mock.hide("offshore", *(["2024-10-26 20:00", "2024-10-28"] if offshore == "hole" else []))
    expected = mock.expected(*span, wind=["onshore"] if offshore == "none" else ["onshore", "offshore"])
    same(mock.fetch(store, *span, backfill=True), expected)
    with vintagedb.open(tmp_path / "split.vdb") as split:
        for part in [("2024-10-27 04:00", "2024-10-27 09:00"), ("2024-10-27 07:00", span[1]), span]:
            frame = mock.fetch(split, *part, backfill=True)
        same(frame, expected)
        assert contents(split) == contents(store)


@pytest.mark.parametrize(
    "order",
    [
        ["solar offshore onshore", "load", "price"],
        ["onshore solar price", "onshore offshore load"],
        ["onshore load", "offshore solar price"],
    ],
)
def test_a_backfill_is_the_same_whatever_the_order_of_items(store, tmp_path, mock, order):
    mock.fetch(store, *RANGE, backfill=True)
    with vintagedb.open(tmp_path / "other.vdb") as other:
        for kinds in order:
            mock.holes = []
            mock.hide(" ".join(set(KINDS) - set(kinds.split())))
            mock.fetch(other, *RANGE, backfill=True, refresh=True)
        assert contents(other) == contents(store)


def test_a_backfill_fills_the_hole_of_a_reconstructed_vintage(store, mock):
    mock.hide("price", "2024-06-04 10:00", "2024-06-04 13:00")
    mock.fetch(store, *RANGE, backfill=True, cache_ttl="1ms")
    mock.holes = []
    time.sleep(0.01)
    mock.fetch(store, *RANGE, backfill=True)
    assert mock.asked()[3:] == requests(("2024-06-04", "2024-06-05"), items=["A44"])
    assert stored(store, "day_ahead_price", local("2024-06-03 13:00")) == mock.expected(*RANGE).day_ahead_price.tolist()


def test_wind_that_turns_out_to_lack_offshore_is_taken_back(store, mock):
    mock.hide("offshore", "2024-06-01", "2024-06-04")
    mock.fetch(store, "2024-06-03", "2024-06-04", call=entsoe.run_feature_pipeline)
    rows = mock.fetch(store, *RANGE, call=entsoe.run_feature_pipeline)
    same(rows[list(DUE)], mock.expected(*RANGE))
    persisted = store["entsoe.features"].read_as_of("NL/v1").wind_forecast.dropna()
    assert persisted.tolist() == rows.wind_forecast.dropna().tolist()


@pytest.mark.parametrize("backfill", [False, True])
def test_a_backfill_restores_wind_that_was_taken_back(store, mock, backfill):
    day = "2024-06-03", "2024-06-04"
    mock.hide("offshore", *day)
    mock.fetch(store, *day, backfill=backfill)
    if backfill:
        mock.revision = 7
        mock.fetch(store, *day, backfill=True, refresh=True)
    mock.fetch(store, *RANGE, backfill=backfill)
    mock.holes = []
    same(mock.fetch(store, *day, backfill=True, refresh=True), mock.expected(*day))
    assert stored(store, "wind_forecast", day[0])[:24] == mock.expected(*day).wind_forecast.tolist()


def local_day(offset):
    return pd.Timestamp.now(MARKET).tz_localize(None).normalize() + pd.Timedelta(days=offset)


@pytest.mark.parametrize(("late", "since"), [("price", 1), ("offshore", 1), ("solar", -1), ("offshore", -1)])
def test_a_partial_answer_for_recent_hours_is_asked_for_again(store, mock, late, since):
    span = local_day(0), local_day(2)
    mock.hide(late, local_day(since))
    mock.fetch(store, *span)
    mock.holes = []
    same(mock.fetch(store, *span), mock.expected(*span))
    again = mock.asked()[3:]
    (wanted,) = requests((max(span[0], local_day(since)), span[1]), items=["A44" if late == "price" else "A69"])
    assert {item for item, *_ in again} == {wanted[0]}
    assert sum(end - start for _, start, end in again) == wanted[2] - wanted[1]


@pytest.mark.parametrize("span", [("2024-03-30", "2024-04-03"), ("2024-10-26", "2024-10-30")])
def test_a_cutoff_hides_what_was_not_known_and_nothing_else(store, mock, span):
    rows = mock.fetch(store, *span, call=entsoe.run_feature_pipeline, backfill=True, cutoff=CUTOFF)
    times, truth = hours(*span), mock.expected(local(span[0]) - pd.Timedelta(days=7), span[1])
    assert rows.index.equals(times) and rows.day_ahead_price.equals(truth.day_ahead_price[times])

    def known(name, lag):
        then = times - pd.Timedelta(hours=lag)
        return truth[name][then].where(day_before(then, DUE[name]) <= day_before(times, 12)).to_numpy()

    expected = {name: known(name, 0) for name in list(DUE)[1:]}
    for lag in [*range(1, 25), 48, 168]:
        expected[f"lagged_price_{lag}"] = known("day_ahead_price", lag)
        load, wind, solar = (known(name, lag) for name in list(DUE)[1:])
        expected[f"lagged_residual_load_{lag}"] = load - wind - solar
    same(rows[list(expected)], pd.DataFrame(expected, times))
    assert rows[["wind_forecast", "solar_forecast", "residual_load"]].isna().all(axis=None)
    assert rows[["load_forecast", "lagged_price_48", "lagged_residual_load_168"]].notna().all(axis=None)
    assert rows.lagged_price_1.count() == 4  # The first hour of each day.
    assert rows.lagged_price_24.isna().sum() == (len(times) == 97)  # The last hour of a day of 25.


def test_the_rows_of_tomorrow_can_be_built_today(store, mock):
    span = local_day(1), local_day(2)
    mock.hide("price solar onshore offshore", span[0])
    rows = mock.fetch(store, *span, call=entsoe.run_feature_pipeline, backfill=True, cutoff=CUTOFF)
    same(rows[list(DUE)], mock.expected(*span))
    earlier = mock.expected(*(local(time) - pd.Timedelta(hours=48) for time in span))
    assert rows.lagged_price_48.tolist() == earlier.day_ahead_price.tolist()
    assert len(store["entsoe.features"].read_as_of("NL/v1-cutoff-1200-Europe-Berlin")) == len(rows)


def test_the_command_sums_up(command, mock, tmp_path):
    mock.hide("load", "2024-06-03 10:00", "2024-06-03 12:00")
    words = "entsoe", "fetch", "s.vdb", "--base-url", mock.url, "--zone", "de", "--start", RANGE[0], "--end", RANGE[1]
    rows = "rows persisted: 46, rows skipped: 2 (2 without load_forecast); feature version v1"
    assert command(*words).stdout.splitlines() == [
        "cache hits: 0, hours held: 0 of 72, requests made: 3, values stored: 286",
        f"{rows}, commit 4",
    ]
    again = command(*words, "-o", "rows.parquet")
    assert "cache hits: 1, hours held: 70 of 72, requests made: 0, values stored: 0" in again.stderr
    assert f"{rows}, unchanged" in again.stderr and len(mock.requests) == 3
    prices = mock.expected("2024-06-03T00:00Z", "2024-06-05T00:00Z").day_ahead_price
    assert pd.read_parquet(tmp_path / "rows.parquet").day_ahead_price.tolist() == prices.tolist()
