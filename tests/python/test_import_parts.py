"""Times in several columns. The clocks changed on 2023-03-12 and 11-05 in Chicago, 2024-03-31 and 10-27 in Berlin."""

import pandas as pd
import pytest

from importer import steps

QUARTER_HOURS = {"interval_column": "i", "interval": "15m", "tz": "America/Chicago"}
HOURS = {"interval_column": "h", "interval": "1h", "tz": "America/Chicago"}


def numbered(header, rows):
    return f"{header},row\n" + "".join(f"{row},{at}\n" for at, row in enumerate(rows))


def times(importer):
    """The valid times, in the order of the file's rows."""
    return [row[0] for row in sorted(importer.rows("S"), key=lambda row: row[-1])]


def test_a_date_in_parts_takes_an_hour_and_a_zone(importer):
    options = {"time_column": ["Y", "M", "D"], "hour_column": "H", "tz": "Europe/Berlin"}
    importer.series(numbered("Y,M,D,H", ["2024,10,27,2", "2024,10,27,2"]), symbol="S", **options)
    assert importer.rows("S") == [("2024-10-27", 0), ("2024-10-27 01:00", 1)]


def test_a_part_that_stays_open_names_the_flag_that_settles_it(importer):
    text = numbered("year,period", ["2023,3", "2023,4"])
    advice = f"{importer.flag('rename')} period=quarter"
    assert advice in importer.refusal(text, symbol="S", time_column=["year", "period"])
    importer.series(text, symbol="S", time_column=["year", "quarter"], rename={"period": "quarter"})
    assert times(importer) == ["2023-07-01", "2023-10-01"]


def test_a_panel_takes_times_in_parts_and_intervals(importer):
    options = {"time_column": ["y", "m", "d"], **HOURS}
    importer.panel("y,m,d,h,symbol,v\n2023,11,5,2,A,1\n", "append", **options)
    importer.panel("y,m,d,h,symbol,v\n2023,11,5,3,A,2\n", "append", **options)
    read = importer.store.panel("p").read().indexes["timestamp"]
    assert list(read) == list(pd.date_range("2023-11-05 06:00Z", periods=2, freq="h"))


@pytest.mark.parametrize("order", [list, reversed])
def test_intervals_count_within_each_reading_of_the_repeated_hour(importer, order):
    rows = [f"11/05/2023,{hour},{interval}" for hour in (1, 2, 2, 3) for interval in (1, 2, 3, 4)]
    options = {"hour_column": "h", "hour_ending": True, "date_format": "%m/%d/%Y", **QUARTER_HOURS}
    importer.series(numbered("day,h,i", order(rows)), symbol="S", **options)
    assert times(importer) == list(order(steps("2023-11-05 05:00", 16, "15min")))


def test_a_flag_tells_the_intervals_of_the_repeated_hour_in_any_order(importer):
    rows = ["2023-11-05,2,1,Y", "2023-11-05,2,1,N", "2023-11-05,2,4,Y"]
    options = {"hour_column": "h", "hour_ending": True, "dst_column": "dst", **QUARTER_HOURS}
    importer.series(numbered("day,h,i,dst", rows), symbol="S", **options)
    assert times(importer) == ["2023-11-05 07:00", "2023-11-05 06:00", "2023-11-05 07:45"]


@pytest.mark.parametrize("midnight", ["", "T00:00:00Z"])
def test_hours_count_through_days_of_23_and_25(importer, midnight):
    days = {"2023-03-12": 23, "2023-11-05": 25}
    rows = [f"{day}{midnight},{hour}" for day, count in days.items() for hour in range(1, count + 1)]
    blank = f"2023-03-12{midnight},24,\n"
    importer.series(numbered("day,h", rows) + blank, symbol="S", **HOURS)
    assert times(importer) == steps("2023-03-12 06:00", 23, "h") + steps("2023-11-05 05:00", 25, "h")


def test_a_day_may_be_the_instant_of_its_local_midnight(importer):
    day = pd.Timestamp("2023-11-05", tz="America/Chicago")
    importer.series(pd.DataFrame({"day": [day], "h": [25], "row": [0]}).to_parquet(), symbol="S", **HOURS)
    assert times(importer) == ["2023-11-06 05:00"]


@pytest.mark.parametrize(("day", "hour"), [("2023-11-05", 25), ("2023-03-12", 2)])
def test_an_hour_that_no_clock_shows_is_blamed_on_its_column(importer, day, hour):
    error = importer.refusal(f"day,h,v\n{day},{hour},1\n", symbol="S", hour_column="h", tz="America/Chicago")
    assert 'line 2: column "h": ' in error and f'{importer.flag("interval_column")} "h"' in error


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ("2023-03-12,24,1", HOURS, 'column "h": "24" is none of the intervals 1 to 23'),
        ("2023-03-13,0,1", HOURS, 'column "h": "0" is none of the intervals 1 to 24'),
        ("2023-11-05,25,1", {"interval_column": "h", "interval": "1h"}, "if the days are local"),
        ("2023-03-13,1,5", {"hour_column": "h", **QUARTER_HOURS}, 'column "i": "5" is none of the intervals 1 to 4'),
        ("2023-03-13 05:00,1,1", HOURS, 'column "day": '),
        ("2023-03-13,1,1", {"interval_column": "h"}, "length"),
        ("2023-03-13,1,1", HOURS | {"interval": "7m"}, "does not divide a day"),
        ("2023-03-13,1,1", HOURS | {"hour_ending": True}, "leave out"),
    ],
)
def test_intervals_that_cannot_be_meant_are_refused(importer, row, options, cause):
    assert cause in importer.refusal(f"day,h,i\n{row}\n", symbol="S", **options)


def test_a_spreadsheets_days_are_local(importer):
    text = "date;seen;v\n45292;45293,5;0\n45292,04167;45293,5;1\n"
    assert "excel" in importer.refusal(text, symbol="S", time_column="date")
    importer.series(text, symbol="S", epoch="excel", as_of_column="seen", tz="Europe/Berlin")
    assert times(importer) == ["2023-12-31 23:00", "2024-01-01"]
    assert importer.lib.vintages("S")["as_of"].tolist() == [pd.Timestamp("2024-01-02 11:00Z")]


@pytest.mark.parametrize("day", ["2024-03-30 23:00", "2024-10-26 22:00"])
@pytest.mark.parametrize("step", ["15min", "h"])
@pytest.mark.parametrize("ends", ["as the clock shows", "by adding to the start"])
def test_the_ends_of_intervals_keep_their_distance_across_a_change(importer, day, step, ends):
    instants = pd.date_range(day, periods=17, freq=step, tz="UTC")
    clock = instants.tz_convert("Europe/Berlin").tz_localize(None)
    shown = clock[1:] if ends == "as the clock shows" else clock[:-1] + (instants[1] - instants[0])
    text = numbered("from,to", map("{},{}".format, clock, shown))
    assert importer.series(text, symbol="S", time_column="from", tz="Europe/Berlin") == ""
    expected = steps(day, 17, step)
    assert importer.rows("S") == list(zip(expected, expected[1:], range(16), strict=False))


def test_another_time_in_the_repeated_hour_is_guessed_with_a_warning(importer):
    text = numbered("t,seen", ["2024-10-28,2024-10-26 12:00", "2024-10-29,2024-10-27 02:30"])
    assert 'line 3: column "seen"' in importer.series(text, symbol="S", time_column="t", tz="Europe/Berlin")
    assert importer.rows("S")[1][1] in ("2024-10-27 00:30", "2024-10-27 01:30")


def test_a_daily_time_of_three_stays_what_the_clock_shows(importer):
    text = numbered("t,due", [f"2024-10-{day},2024-10-{day} 03:00" for day in (26, 27)])
    importer.series(text, symbol="S", time_column="t", tz="Europe/Berlin")
    assert [row[1] for row in importer.rows("S")] == ["2024-10-26 01:00", "2024-10-27 02:00"]
