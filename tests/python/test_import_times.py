"""Times in files, through the command. Chicago's clocks changed on 2023-03-12 and 2023-11-05."""

import pandas as pd
import pytest

CHICAGO = "--tz America/Chicago"
ENDING = f"{CHICAGO} --hour-column hour --hour-ending"
SPRING, AUTUMN = "2023-03-12", "2023-11-05"


def hours(start, count):
    return list(pd.date_range(start, periods=count, freq="h", tz="UTC"))


@pytest.fixture
def times(command, lib):
    """Imports rows under a header as one symbol, and gives each row's valid_time, or the error."""

    def run(header, rows, flags="", status=0):
        text = f"{header},row\n" + "".join(f"{row},{at}\n" for at, row in enumerate(rows))
        done = command("import", "test.vdb", "l", "-", "--symbol", "S", *flags.split(), input=text, status=status)
        return done.stderr if status else list(lib.read_as_of("S").sort_values("row").index)

    return run


def test_spellings(times):
    spelled = {
        "2020-01-06T06": "2020-01-06 06:00",
        "2020-01-07T06:30+01:00": "2020-01-07 05:30",
        "1947:Q1": "1947-01-01",
        "2024Q2": "2024-04-01",
        "2023-02": "2023-02-01",
        "March 2023": "2023-03-01",
        "5 Jan 2021": "2021-01-05",
        "4/9/2022 12 a.m. PDT": "2022-04-09 07:00",
        "4/13/2022 12 p.m. PDT": "2022-04-13 19:00",
        "2022-05-01 10:00 - 2022-05-01 11:00": "2022-05-01 10:00",
        "2022-06-01 24:00": "2022-06-02",
    }
    assert times("time", spelled, "--tz UTC") == [pd.Timestamp(time, tz="UTC") for time in spelled.values()]


def test_an_interval_without_spaces_is_not_a_time_with_an_offset(times):
    assert times("time", ["13.01.2024 00:00-01:00", "13.01.2024 01:00-02:00"]) == hours("2024-01-13", 2)


def test_an_offset_that_looks_like_an_interval_in_one_row(times):
    assert times("time", [f"2024-01-13 0{hour}:00-05:00" for hour in (3, 4, 5)]) == hours("2024-01-13 08:00", 3)


def test_epoch(times):
    assert times("timestamp", [1700002800000], "--epoch ms") == hours("2023-11-14 23:00", 1)


@pytest.mark.parametrize(
    ("header", "rows", "flags", "advice"),
    [
        ("time", ["01/02/2024", "03/02/2024"], "", "--date-format"),
        ("date,hour", ["2024-01-13,1", "2024-01-13,2"], "", "--hour-column"),
        ("date,hour", ["2024-01-13,23", "2024-01-13,24"], "--hour-column hour", "--hour-ending"),
        ("date,hour", ["2024-01-13,0", "2024-01-13,1"], "--hour-column hour --hour-ending", "24:00"),
        ("time", ["13.01.2024 00:00 - 13.01.2024 01:00"], "--hour-ending", "leave out --hour-ending"),
        ("Time (CET)", ["2024-01-13 01:00"], "", "--tz"),
        ("time", [f"{SPRING} 02:00"], CHICAGO, "does not exist in America/Chicago"),
    ],
)
def test_what_stays_open_is_refused(times, header, rows, flags, advice):
    assert advice in times(header, rows, flags, status=2)


@pytest.mark.parametrize(("spring", "autumn"), [([1, 2, 4], [1, 2, 2, 3]), ([1, 3, 4], [1, 1, 2, 3])])
def test_hours_named_by_their_end_across_both_changes(times, spring, autumn):
    rows = [f"{SPRING},{hour}" for hour in spring] + [f"{AUTUMN},{hour}:00" for hour in [*autumn, 24]]
    expected = hours(f"{SPRING} 06:00", 3) + hours(f"{AUTUMN} 05:00", 4) + hours("2023-11-06 05:00", 1)
    assert times("date,hour", rows, ENDING) == expected


@pytest.mark.parametrize(
    ("rows", "order"),
    [
        pytest.param(["1,N", "2,Y", "2,N", "3,N"], [0, 2, 1, 3], id="the repeat is flagged"),
        pytest.param(["1,true", "2,false", "2,true", "3,false"], [0, 2, 1, 3], id="summer is flagged"),
        pytest.param(["1,Y", "1,N", "2,N", "3,N"], [0, 1, 2, 3], id="summer is flagged, by the clock at the end"),
        pytest.param(["2,true", "2,false", "3,false"], [1, 2, 3], id="summer is flagged, and only winter shows it"),
    ],
)
def test_a_dst_column(times, rows, order):
    read = times("date,hour,dst", [f"{AUTUMN},{row}" for row in rows], f"{ENDING} --dst-column dst")
    assert read == [hours(f"{AUTUMN} 05:00", 4)[at] for at in order]


@pytest.mark.parametrize(
    ("clock", "flags"),
    [([2, 1, 1, 0], ""), ([1, 1, 0], ""), ([3, 2, 2, 1], "--hour-ending"), ([3, 2, 1, 1], "--hour-ending")],
)
def test_newest_first(times, clock, flags):
    read = times("time", [f"{AUTUMN} 0{hour}:00" for hour in clock], f"{CHICAGO} {flags}")
    assert read == hours(f"{AUTUMN} 05:00", len(clock))[::-1]


def test_each_file_of_a_folder_counts_its_own_repeated_hour(command, lib, tmp_path):
    (tmp_path / "2023-11-06.csv").write_text(f"time,v\n{AUTUMN} 01:00,1\n")
    (tmp_path / "2023-11-07.csv").write_text(f"time,v\n{AUTUMN} 01:00,1\n{AUTUMN} 01:00,2\n")
    command(*f"import test.vdb l 2023-11-06.csv 2023-11-07.csv --symbol S --as-of-from-name {CHICAGO}".split())
    assert lib.read_as_of("S")["v"].tolist() == [1, 2]


def test_a_panel_passes_over_the_blank_spring_row_and_keeps_both_autumn_hours(command):
    rows = [(SPRING, 3, ""), (AUTUMN, 2, 1.5), (AUTUMN, 2, 2.5)]
    text = "date,hour,symbol,v\n" + "".join(f"{day},{hour},{symbol},{v}\n" for day, hour, v in rows for symbol in "AB")
    command(*f"panel write s.vdb p - {ENDING}".split(), input=text)
    assert command("panel", "read", "s.vdb", "p", "--format", "csv").stdout.splitlines()[1:] == [
        f"{AUTUMN}T0{hour}:00:00Z,{symbol},{v}" for hour, v in [(6, 1.5), (7, 2.5)] for symbol in "AB"
    ]


def test_a_join_reads_its_requests_likewise(command, lib):
    lib.commit_vintage("NA", pd.DataFrame({"valid_time": hours(f"{AUTUMN} 06:00", 2), "v": [1, 2]}), "2023-11-06")
    text = "Symbol;As Of;Valid Time;hour;dst\n" + "".join(f"NA;13.11.2023;05.11.2023;2;{flag}\n" for flag in "YN")
    done = command(*f"join test.vdb l - {ENDING} --dst-column dst --format csv".split(), input=text)
    assert [line.split(",")[-1] for line in done.stdout.splitlines()] == ["v", "2", "1"]
