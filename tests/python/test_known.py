"""Loading a history under a rule for when each row became known."""

import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb
from vintagedb import migrate

CLOSE = "16:30 America/New_York the same day"


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def bars(days, close=1.0, symbol="A"):
    return pd.DataFrame({"id": symbol, "valid_time": pd.to_datetime(days), "close": close})


def as_ofs(lib, symbol="A"):
    return lib.history(symbol)["as_of"].tolist()


@pytest.mark.parametrize("mode", ["merge", "degenerate"])
@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Australia/Sydney"])
def test_a_first_load_reads_as_the_same_rows_with_an_as_of_column(store, mode, zone):
    days = pd.bdate_range("2024-03-01", "2024-11-10")
    frame = pd.concat([bars(days, np.arange(len(days)), symbol) for symbol in "AB"]).sample(frac=1, random_state=1)
    published = (frame["valid_time"] + pd.Timedelta("16:30:00")).dt.tz_localize(zone)
    fetch = {"fetched_at": "2025-01-01T08:00Z"}
    ruled, columned = (store.create_library(name, mode=mode) for name in ("ruled", "columned"))
    receipt = ruled.load(frame, "id", known=f"16:30 {zone} the same day", **fetch)
    same = fetch if mode == "merge" else {}
    columned.load(frame.assign(published=published), "id", "published", reconstructed=True, **same)

    assert (receipt.written, receipt.rows_changed) == (len(frame), len(frame))
    for moment in published.unique():
        for as_of in (moment - pd.Timedelta(1), moment):
            pd.testing.assert_frame_equal(ruled.read_many(as_of=as_of), columned.read_many(as_of=as_of))
    pd.testing.assert_frame_equal(ruled.history("A"), columned.history("A"))
    listed = [lib.vintages("A").drop(columns="commit") for lib in (ruled, columned)]
    pd.testing.assert_frame_equal(*listed)


def test_loading_the_file_again_stores_only_what_is_new_and_dates_no_revision_back(lib):
    lib.load(bars(["2024-01-02", "2024-01-03"]), "id", known=CLOSE, fetched_at="2024-01-04T02:00Z")
    again = lib.load(bars(["2024-01-02", "2024-01-03"]), "id", known=CLOSE, fetched_at="2024-01-04T03:00Z")
    assert (again.commit, again.written, again.unchanged) == (None, 0, 2)

    grown = bars(["2024-01-02", "2024-01-03", "2024-01-04", "2024-01-05"], [1.0, 2.0, 3.0, 4.0])
    assert lib.load(grown, "id", known=CLOSE, fetched_at="2024-01-05T02:00Z").rows_changed == 3
    history = lib.history("A")
    assert history["close"].tolist() == [1, 1, 2, 3, 4]
    times = ["01-02 21:30", "01-03 21:30", "01-05 02:00", "01-04 21:30", "01-05 02:00"]
    assert history["as_of"].tolist() == [utc(f"2024-{time}") for time in times]
    assert history["vintage_reconstructed"].tolist() == [True, True, False, True, False]


def test_a_fetch_without_a_time_of_day_gets_a_warning_once_it_dates_a_row(lib):
    def load(close, fetched_at):
        frame = pd.DataFrame({"close": [close]}, index=pd.to_datetime(["2024-01-02"]))
        lib.load(frame, symbol="A", known=CLOSE, fetched_at=fetched_at)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        load(1.0, "2024-02-01")
    with pytest.warns(RuntimeWarning, match="fetched_at is a date alone"):
        load(2.0, "2024-02-02")


def test_a_row_that_an_earlier_fetch_lacked_is_known_only_from_its_own(store):
    for name, options, expected in [("late", {}, "2024-06-19 08:00"), ("early", {"backfill": True}, "2024-05-16")]:
        lib = store.create_library(name)
        # The second of these brings nothing, and is the only one after the filing was due.
        for day in ("2024-03-01", "2024-06-01"):
            lib.load(bars(["2023-10-01"]), "id", known="45d after the quarter", fetched_at=f"{day}T08:00Z")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            filings = bars(["2023-07-01", "2024-01-01"])
            lib.load(filings, "id", known="45d after the quarter", fetched_at="2024-06-19T08:00Z", **options)
        assert ["backfill" in str(warning.message) for warning in caught] == ([] if options else [True])
        assert as_ofs(lib) == [utc("2023-11-15"), utc("2024-02-15"), utc(expected)]


def test_a_retracted_row_comes_back_from_the_fetch(lib):
    lib.load(bars(["2024-01-02"]), "id", known=CLOSE, fetched_at="2024-02-01T08:00Z")
    lib.retract("A", ["2024-01-02"], "2024-02-02T08:00Z", fetched_at="2024-02-02T08:00Z")
    lib.load(bars(["2024-01-02"]), "id", known=CLOSE, fetched_at="2024-02-03T08:00Z")
    assert as_ofs(lib) == [utc("2024-01-02 21:30"), utc("2024-02-02 08:00"), utc("2024-02-03 08:00")]


@pytest.mark.parametrize("mode", ["merge", "degenerate"])
def test_an_older_file_cannot_revise_a_newer(store, mode):
    lib = store.create_library("l", mode=mode)
    lib.load(bars(["2024-01-02"]), "id", known=CLOSE, fetched_at="2024-03-01T08:00Z")
    with pytest.raises(vintagedb.InvalidInput, match=r'row 1 .*"A".*never dated back'):
        lib.load(bars(["2024-01-03", "2024-01-02"], 2.0), "id", known=CLOSE, fetched_at="2024-02-01T08:00Z")
    assert len(lib.history("A")) == 1


@pytest.mark.filterwarnings("ignore:the rows of commit")
def test_new_rows_at_a_held_as_of_are_a_vintage_of_their_own(store, lib):
    rule = {"known": "10d after the month", "fetched_at": "2024-03-01T08:00Z"}
    first = lib.load(bars(["2024-01-02"]), "id", source="one", **rule)
    lib.load(bars(["2024-01-03"]), "id", source="two", **rule)
    vintages = lib.vintages("A")
    assert vintages["as_of"].tolist() == [utc("2024-02-11")] * 2
    assert vintages[["version", "source"]].values.tolist() == [[0, "one"], [1, "two"]]

    forced = lib.commit_vintage("A", bars(["2024-01-04"]).drop(columns="id"), "2024-02-11", force=True)
    assert lib.read_as_of("A").index.day.tolist() == [4]
    store.revert(forced.commit)
    assert lib.read_as_of("A").index.day.tolist() == [2, 3]
    store.revert(first.commit)
    assert lib.read_as_of("A").index.day.tolist() == [3]


def test_times_of_day_count_in_the_zone_of_their_column(lib):
    april = pd.DataFrame({"x": 1}, index=pd.DatetimeIndex(["2024-04-01 00:30"], tz="Europe/Berlin"))
    lib.load(april, symbol="A", known="1h after the month")
    assert as_ofs(lib) == [pd.Timestamp("2024-05-01 01:00", tz="Europe/Berlin")]


def test_a_symbols_dates_count_as_dates_beside_anothers_times_of_day(store, lib):
    hours = bars(pd.date_range("2024-01-02 14:00", periods=5, freq="h"), symbol="B")
    lib.load(pd.concat([bars(["2024-01-02", "2024-01-03"]), hours]), "id", known=CLOSE)
    assert as_ofs(lib) == [utc("2024-01-02 21:30"), utc("2024-01-03 21:30")]
    stray = bars(["2024-01-02 00:00", "2024-01-03 00:00", "2024-01-04 09:30"], symbol="C")
    with pytest.raises(vintagedb.InvalidInput, match=r'row 7 .*"C".*time of day'):
        lib.load(pd.concat([hours, stray]), "id", known=CLOSE)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo", "America/Sao_Paulo"])
def test_local_midnights_are_dates(store, lib, zone):
    # In São Paulo, the second day starts at 01:00.
    days = pd.to_datetime(["2018-07-02", "2018-11-04"]).tz_localize(zone, nonexistent="shift_forward")
    lib.load(bars(days), "id", known=CLOSE)
    assert as_ofs(lib) == [utc("2018-07-02 20:30"), utc("2018-11-04 21:30")]
    lib.pivot("p", known=CLOSE, tz=zone)
    assert shown(store.panel("p"), "2018-11-04T21:00Z") == ([2], "A")
    assert shown(store.panel("p"), "2018-11-04T21:30Z") == ([2, 4], "A")


@pytest.mark.parametrize("rule", ["45d after the quarter", "21:00 UTC the same day"])
def test_an_offset_without_a_zone_cannot_move_a_row_to_an_earlier_day(lib, command, tmp_path, rule):
    frame = pd.DataFrame({"valid_time": ["2024-01-01T00:00Z", "2024-04-01T00:00+01:00"], "x": 1})
    with pytest.raises(vintagedb.InvalidInput, match=r"\+01:00 have an offset but no zone"):
        lib.load(frame, symbol="A", known=rule)
    frame.to_csv(tmp_path / "b.csv", index=False)
    arguments = ["import", "s.vdb", "bars", "b.csv", "--symbol", "A", "--known", rule]
    assert "an offset but no zone" in command(*arguments, status=2).stderr
    command(*arguments, "--tz", "Europe/London")
    with vintagedb.open(tmp_path / "s.vdb") as store:
        assert as_ofs(store["bars"])[1] in (utc("2024-08-14 23:00"), utc("2024-04-01 21:00"))


@pytest.mark.parametrize("mode", ["merge", "degenerate"])
def test_an_exported_history_comes_back_whole_and_as_small(store, command, tmp_path, mode):
    lib, days = store.create_library("l", mode=mode), pd.bdate_range("2020", periods=900)
    for count, source in [(400, "one"), (410, "two"), (411, None), (900, "two")]:
        frame = pd.concat(bars(days[:count], [count, *range(1, count)], symbol) for symbol in "AB")
        lib.load(frame, "id", known=CLOSE, source=source, fetched_at=days[count - 1] + pd.Timedelta("23h"))
    if mode == "merge":
        lib.retract("A", days[5:6], days[700] + pd.Timedelta("1h"), reconstructed=True)
    lib.export(tmp_path / "e")
    command("import", "copy.vdb", "l", "e", "--mode", mode)
    with vintagedb.open(tmp_path / "copy.vdb") as copy:
        for symbol in "AB":
            histories = (it.history(symbol).drop(columns="version") for it in (copy["l"], lib))
            pd.testing.assert_frame_equal(*histories)
        assert copy.verify().log_bytes < 2 * store.verify().log_bytes


def test_further_vintages_survive_the_load_of_a_history(store, lib):
    for days, close, fetched in [(["2024-01-02"], 1.0, "01"), (["2024-01-03"], 1.0, "02"), (["2024-01-03"], 2.0, "02")]:
        lib.load(bars(days, close), "id", known="45d after the quarter", fetched_at=f"2025-{fetched}-01T01:00Z")
    lib.load(bars(["2024-01-03"], 3.0), "id", known="45d after the quarter", fetched_at="2025-02-01T01:00Z")
    copy = store.create_library("copy")
    receipts = [copy.load(lib.history("A"), symbol="A", **options) for options in ({}, {}, {"force": True})]
    assert [(receipt.written, receipt.existing) for receipt in receipts[:2]] == [(4, 0), (0, 4)]
    pd.testing.assert_frame_equal(*(it.history("A").drop(columns="version") for it in (copy, lib)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"known": pd.Timedelta("1h")}, "90min after"),
        ({"known": "soon"}, "does not say when"),
        ({"known": "16:30 America/New_York"}, "does not say when"),
        ({"known": "16:30 Mars/Olympus the same day"}, "not a time zone"),
        ({"known": CLOSE, "as_of": "2024-02-01"}, "either known, or the as_of"),
        ({"known": CLOSE, "as_of_column": "close"}, "either known, or the as_of"),
        ({"known": CLOSE, "force": True}, "force"),
        ({"known": CLOSE, "fetched_at": "2200-01-01"}, "fetched_at"),
        ({"backfill": True}, "give known"),
    ],
)
def test_what_does_not_go_with_a_rule_is_refused(store, lib, options, words):
    before = store.last_commit()
    with pytest.raises(vintagedb.InvalidInput, match=words):
        lib.load(bars(["2024-01-02"]), "id", **options)
    assert store.last_commit() == before


def test_a_replace_library_stray_times_and_carried_as_ofs_are_refused(store, lib):
    with pytest.raises(vintagedb.InvalidInput, match="replace mode"):
        store.create_library("r", mode="replace").load(bars(["2024-01-02"]), "id", known=CLOSE)
    with pytest.raises(vintagedb.InvalidInput, match=r"row 2 .*time of day"):
        lib.load(bars(["2024-01-02 00:00", "2024-01-03 00:00", "2024-01-04 09:30"]), "id", known=CLOSE)
    assert lib.symbols() == []
    lib.load(bars(["2024-01-02"]), "id")
    with pytest.raises(vintagedb.InvalidInput, match="carry their own as_of"):
        lib.load(lib.read_many(), "symbol", known=CLOSE)


@pytest.mark.parametrize(("options", "words"), [({}, "sees none"), ({"as_of": "2015-01-01T08:00Z"}, "sees the future")])
@pytest.mark.parametrize(("periods", "freq"), [(60, "B"), (20, "QS")])
def test_a_history_under_one_as_of_gets_a_warning_that_names_known(lib, options, words, periods, freq):
    with pytest.warns(RuntimeWarning, match=f"{words}.*revert.*known"):
        lib.load(bars(pd.date_range("2015", periods=periods, freq=freq)), "id", reconstructed=True, **options)


@pytest.mark.parametrize("zone", [[], ["--tz", "Asia/Tokyo"], ["--tz", "Europe/London"]])
def test_the_command_counts_from_the_dates_as_written(command, tmp_path, zone):
    (tmp_path / "b.csv").write_text("id,date,close\nA,2024-03-27,1\nA,2024-03-28,2\nA,2024-04-02,3\n")
    command("import", "s.vdb", "bars", "b.csv", "--symbol-column", "id", "--known", CLOSE, *zone)
    with vintagedb.open(tmp_path / "s.vdb") as store:
        assert as_ofs(store["bars"]) == [utc(f"2024-{day} 20:30") for day in ("03-27", "03-28", "04-02")]
    refused = command("import", "s.vdb", "bars", "b.csv", "--symbol", "A", "--known", "soon", status=2)
    assert "does not say when" in refused.stderr


def prices(days, **cells):
    values = np.array(list(cells.values()), dtype=float).T
    labels = {"timestamp": pd.to_datetime(days), "symbol": list(cells)}
    return xr.Dataset({"close": (("timestamp", "symbol"), values)}, labels)


def shown(panel, as_of, **options):
    read = panel.read(as_of=as_of, **options)
    return read.indexes["timestamp"].day.tolist(), "".join(read["symbol"].values)


def test_a_panel_shows_only_the_times_and_symbols_known_by_then(store):
    panel = store.panel("p")
    days = ["2024-01-02", "2024-01-03", "2024-01-04"]
    panel.write(prices(days, B=[np.nan, 5, 6], A=[1, 2, 3], C=[np.nan] * 3), known=CLOSE)
    panel.append(prices(["2024-01-05", "2024-01-08"], B=[7, 8], A=[4, 5], C=[np.nan, 9]), known=CLOSE)

    assert shown(panel, "2024-01-02T21:29Z") == ([], "")
    assert shown(panel, "2024-01-02T21:30Z") == ([2], "A")
    assert shown(panel, "2024-01-04T12:00Z") == ([2, 3], "BA")
    assert shown(panel, "2024-01-06") == ([2, 3, 4, 5], "BA")
    assert shown(panel, "2024-01-09") == ([2, 3, 4, 5, 8], "BAC")
    assert panel.read(as_of="2024-01-04T12:00Z")["close"].sel(symbol="A").values.tolist() == [1, 2]
    with pytest.raises(vintagedb.InvalidInput, match="precedes"):
        panel.revise(prices(days[:1], A=[9]), as_of="2024-01-07T12:00Z")


def test_a_fill_is_no_value_and_a_variable_without_times_is_known_from_the_call(store):
    dataset = prices(["2024-01-02", "2024-01-03"], A=[1, 2], B=[0, 3]).astype(int)
    panel = store.panel("p")
    panel.write(dataset.assign(sector=("symbol", [4, 5])), known=CLOSE, fill_values={"close": 0, "sector": -1})
    assert shown(panel, "2024-01-03") == ([2], "A")
    assert list(panel.read(as_of="2024-06-01")) == ["close"]
    assert panel.read()["sector"].values.tolist() == [4, 5]


def test_a_ruled_append_waits_for_the_change_before_and_a_replacement_starts_anew(store):
    panel = store.panel("p")
    old = panel.write(prices(["2024-01-02"], A=[1]), as_of="2024-03-01T08:00Z")
    with pytest.warns(RuntimeWarning, match="as of 2024-03-01T08:00:00Z, so the new times are known no earlier"):
        panel.append(prices(["2024-01-03"], A=[2]), known=CLOSE)
    assert [shown(panel, day) for day in ("2024-02-01", "2024-03-02")] == [([], ""), ([2, 3], "A")]

    new = panel.write(prices(["2024-01-10", "2024-04-11"], B=[1, 2]), known=CLOSE)
    assert [shown(panel, day) for day in ("2024-02-01", "2024-03-02")] == [([10], "B")] * 2
    assert shown(panel, "2024-03-02", at_commit=old) == ([2], "A")
    store.revert(new)
    assert shown(panel, "2024-03-02") == ([2, 3], "A")


def test_a_panel_refuses_a_rule_that_it_cannot_follow(store):
    panel, window = store.panel("p"), prices(["2024-01-02"], A=[1])
    with pytest.raises(vintagedb.InvalidInput, match="either known or as_of"):
        panel.write(window, known=CLOSE, as_of="2024-02-01")
    with pytest.raises(vintagedb.InvalidInput, match="integers"):
        panel.write(window.assign_coords(timestamp=[1]), known=CLOSE)
    assert not panel.exists()


def test_a_pivot_takes_each_cell_as_known_at_its_own_time(store, lib):
    days = ["2024-01-02", "2024-01-03"]
    lib.load(pd.concat([bars(days), bars(days[1:], symbol="B")]), "id", known=CLOSE, fetched_at="2024-02-01T08:00Z")
    lib.load(bars(days, 2.0), "id", known=CLOSE, fetched_at="2024-02-02T08:00Z")
    lib.pivot("p", known=CLOSE)
    assert store.panel("p").read()["close"].sel(symbol="A").values.tolist() == [1, 1]
    assert shown(store.panel("p"), "2024-01-03") == ([2], "A")


def test_a_pivot_tells_of_rows_that_were_not_known_when_its_rule_says(store, lib):
    lib.load(bars(["2024-01-02"]), "id", known=CLOSE)
    with pytest.raises(vintagedb.InvalidInput, match="no row was known"):
        lib.pivot("p", known="0s after")
    assert not store.panel("p").exists()
    lib.load(bars(["2024-01-02"], symbol="B"), "id", known="5d after", backfill=True)
    with pytest.warns(RuntimeWarning, match="not yet known when the rule says: 1 in all"):
        lib.pivot("p", known=CLOSE)


@pytest.mark.filterwarnings("ignore::UserWarning:zarr", "ignore:.*Zarr V3 specification")
def test_a_zarr_store_is_dated_alike_in_any_windows(store, tmp_path):
    days = ["2024-01-02", "2024-01-03", "2024-01-04"]
    dataset = prices(days, A=[1, 2, 3], B=[np.nan, np.nan, 6]).assign(sector=("symbol", [4, 5]))
    dataset.to_zarr(tmp_path / "z", consolidated=False)
    for window in (1, 3):
        migrate.from_zarr(tmp_path / "z", store, known=CLOSE, window=window, consolidated=False)
        panel = store.panel("panel")
        assert [shown(panel, day) for day in ("2024-01-04", "2024-01-05")] == [([2, 3], "A"), ([2, 3, 4], "AB")]
        xr.testing.assert_equal(panel.read(), dataset)


def test_a_row_that_the_first_fetch_lacked_is_dated_back_with_a_warning(store):
    quarters, rule = ["2023-10-01", "2024-01-01"], {"known": "45d after the quarter"}
    for name, options in {"warned": {}, "meant": {"backfill": True}, "parts": {}}.items():
        lib = store.create_library(name)
        lib.load(bars(quarters[:1]), "id", fetched_at="2024-05-20T06:00Z", **rule)
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always")
            lib.load(bars(quarters[name == "parts" :]), "id", fetched_at="2024-06-19T06:00Z", **rule, **options)
        assert as_ofs(lib)[1] == utc("2024-05-16")
        assert ["are dated back by the rule: 1 in all" in str(one.message) for one in given] == [True] * (
            name == "warned"
        )


@pytest.mark.parametrize("shape", ["merge", "events", "panel"])
def test_a_rule_for_the_same_day_warns_of_rows_that_follow_its_hour(store, shape):
    def warnings_of(name, times, known):
        frame = bars(times)
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always")
            if shape == "panel":
                store.panel(name).write(frame.rename(columns={"id": "symbol", "valid_time": "timestamp"}), known=known)
            else:
                store.create_library(name, shape).load(frame, "id", known=known)
        return [str(one.message) for one in given]

    trades = ["2024-01-02T15:00Z", "2024-01-02T21:30Z", "2024-01-02T23:30Z"]
    (warning,) = warnings_of("evening", trades, CLOSE)
    assert "follow the rule's time of day" in warning and "2024-01-02T23:30:00Z" in warning
    assert warnings_of("day", trades[:2], CLOSE) == []
    assert warnings_of("forecast", trades, "13:00 UTC the day before") == []
    assert warnings_of("to come", ["2200-01-02T15:00Z"], CLOSE) == []
    assert warnings_of("dates", ["2024-01-02", "2024-01-03"], "08:00 Asia/Tokyo the same day") == []


def test_the_revert_of_a_load_warns_where_a_later_one_passed_over_its_rows(store, lib):
    days = pd.date_range("2024-03-04", periods=3)

    def night(count):
        return lib.load(bars(days[:count]), "id", known=CLOSE, fetched_at=days[count - 1] + pd.Timedelta("23h")).commit

    _, second, third = map(night, (1, 2, 3))
    with pytest.warns(RuntimeWarning, match=f"rows of commit {second} are gone .* such as commit {third}"):
        store.revert(second)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        store.revert(third)
        night(2), night(3)
    assert as_ofs(lib) == [utc(day + pd.Timedelta("21:30:00")) for day in days]


def test_a_fetch_at_midnight_in_utc_is_no_date_alone(lib):
    lib.load(bars(["2024-03-11"]), "id", known=CLOSE, fetched_at="2024-03-11T23:00Z")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        lib.load(bars(["2024-03-11"], 2.0), "id", known=CLOSE, fetched_at="2024-03-12 20:00 America/New_York")
    assert as_ofs(lib)[-1] == utc("2024-03-13")


def test_a_zero_that_shows_a_symbol_before_its_listing_is_warned_of(store):
    both = ("timestamp", "symbol")
    cells = {"close": (both, [[1, np.nan], [1, 2]]), "volume": (both, [[0, 0], [5, 6]])}
    window = xr.Dataset(cells, {"timestamp": pd.date_range("2024-01-01", periods=2), "symbol": ["OLD", "NEW"]})
    with pytest.warns(RuntimeWarning, match='shows "NEW" from a time at which it has no value but a 0 in "volume"'):
        store.panel("early").write(window, known=CLOSE)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        store.panel("right").write(window, known=CLOSE, fill_values={"volume": 0})
        store.panel("counts").write(window[["volume"]], known=CLOSE)
    assert store.panel("right").read(as_of="2024-01-02").symbol.values.tolist() == ["OLD"]


def test_a_row_that_was_retracted_before_it_came_is_known_from_its_fetch(lib):
    lib.commit_vintage("A", bars(["2024-01-01"]).drop(columns="id"), "2024-01-02T00:01Z")
    lib.retract("A", ["2024-01-01", "2024-01-03"], "2024-01-06T00:01Z")
    with pytest.raises(vintagedb.InvalidInput, match="after this fetch"):
        lib.load(bars(["2024-01-03"]), "id", known=CLOSE, fetched_at="2024-01-05T06:00Z")
    lib.load(bars(["2024-01-03", "2024-01-04"]), "id", known=CLOSE, fetched_at="2024-01-09T06:00Z")
    assert lib.read_as_of("A")["as_of"].tolist() == [utc("2024-01-09 06:00"), utc("2024-01-04 21:30")]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fetch_outlasts_the_revert_of_another_load_and_an_extract(store, lib, tmp_path):
    def load(lib, days, symbol, fetched):
        return lib.load(bars(days, symbol=symbol), "id", known=CLOSE, fetched_at=f"2024-01-{fetched}T06:00Z").commit

    load(lib, ["2024-01-01"], "B", "02")
    other = load(lib, ["2024-01-01"], "A", "10")
    load(lib, ["2024-01-01"], "B", "10")
    noted = store.last_commit()
    load(lib, ["2024-01-01"], "B", "10")
    assert store.last_commit() == noted
    store.revert(other)
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        for each in (lib, copy["l"]):
            load(each, ["2024-01-05"], "B", "20")
            assert as_ofs(each, "B")[-1] == utc("2024-01-20 06:00")


def test_a_change_that_shows_a_waiting_symbol_warns(store):
    labels = {"timestamp": pd.date_range("2024-01-01", periods=1), "symbol": ["OLD", "NEW"]}
    window = xr.Dataset({"close": (("timestamp", "symbol"), [[1, np.nan]])}, labels)
    store.panel("p").write(window, known=CLOSE)
    with pytest.warns(RuntimeWarning, match='shows "NEW" from this change'):
        store.panel("p").revise(2 * window.sel(symbol=["OLD"]), as_of="2024-02-01T06:00Z")


def load_on(lib, days, fetched):
    return lib.load(bars(days), "id", known=CLOSE, fetched_at=f"2024-01-{fetched}T06:00Z").commit


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_extract_knows_every_fetch(store, lib, tmp_path):
    for fetched in ("02", "10", "20"):
        load_on(lib, ["2024-01-01"], fetched)
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        load_on(copy["l"], ["2024-01-05"], "20")
        assert as_ofs(copy["l"])[-1] == utc("2024-01-20 06:00")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fetch_outlasts_the_revert_of_metadata_that_came_with_its_first_note(store, lib):
    load_on(lib, ["2024-01-01"], "02")
    with store.transaction() as tx:
        load_on(tx["l"], ["2024-01-01"], "10")
        tx["l"].set_metadata("A", {"slip": 1})
    slip = store.last_commit()
    load_on(lib, ["2024-01-01"], "10")
    store.revert(slip)
    load_on(lib, ["2024-01-05"], "20")
    assert as_ofs(lib)[-1] == utc("2024-01-20 06:00")


def test_a_revert_warns_of_a_later_part_of_the_same_fetch(store, lib):
    first = load_on(lib, ["2024-01-01"], "10")
    second = load_on(lib, ["2024-01-01", "2024-01-02"], "10")
    with pytest.warns(RuntimeWarning, match=f"such as commit {second}.* load this one's file, mended"):
        store.revert(first)


def test_an_extract_has_a_column_that_came_without_rows_beside_a_ruled_row(store, lib, tmp_path):
    lib.commit_vintage("A", bars(["2024-01-01"]).drop(columns="id"), "2024-01-01T21:30Z")
    no_rows = bars(["2024-01-01"]).drop(columns="id").assign(volume=1.0)[:0]
    lib.commit_vintage("A", no_rows, "2024-01-02T21:30Z", force=True)
    load_on(lib, ["2024-01-02"], "03")
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        assert list(copy["l"].read_as_of("A", provenance=False)) == ["close", "volume"]


@pytest.mark.parametrize("as_of", ["2024-01-05T10:00Z", "2024-01-06T10:00Z"])
def test_an_extract_keeps_a_column_with_the_reconstructed_vintage_that_brought_it(store, lib, tmp_path, as_of):
    first = bars(["2024-01-01"]).drop(columns="id")
    later = "2024-01-06T10:00Z"
    lib.commit_vintage("A", first, "2024-01-02T10:00Z", fetched_at="2024-01-02T10:00Z")
    lib.commit_vintage("A", first.assign(volume=1.0)[:0], as_of, reconstructed=True, force=True, metadata={"n": 1})
    lib.load(first.assign(close=-1.0), symbol="A", known="1d after", fetched_at=later)
    lib.commit_vintage("A", first[:0], "2024-01-07T10:00Z", fetched_at="2024-01-07T10:00Z", force=True)
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        assert list(copy["l"].read_as_of("A", provenance=False)) == ["close", "volume"]
        assert list(copy["l"].read_as_of("A", provenance=False, exclude_reconstructed=True)) == ["close"]
        assert copy["l"].vintages("A").vintage_reconstructed.sum() == 1
