"""`--date-format` is applied, or the command says why not. What may be quarters or weeks is asked about."""

import datetime as dt

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def run(command, lib, tmp_path):
    """Imports a text as a file, and gives what the command wrote to standard error."""

    def run(text, flags, name="a.csv", status=0):
        if text is not None:
            (tmp_path / name).write_text(text)
        return command("import", "test.vdb", "l", name, *flags.split(), status=status).stderr

    return run


def column(header, cells):
    return f"{header},v\n" + "".join(f"{cell},{row}.5\n" for row, cell in enumerate(cells))


def days(lib, symbol="X"):
    return [f"{time:%F}" for time in lib.read_as_of(symbol).index]


def as_ofs(lib):
    return [f"{time:%F %H:%M}" for time in lib.history("X")["as_of"]]


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.mark.parametrize(
    ("layout", "cells", "expected"),
    [
        ("%G-%V", ["2024-01", "2024-02", "2024-03"], ["2024-01-01", "2024-01-08", "2024-01-15"]),
        ("%G-W%V", ["2020-W53", "2025-W01"], ["2020-12-28", "2024-12-30"]),
        ("%G%V", ["202401", "202452"], ["2024-01-01", "2024-12-23"]),
        ("%G-%V-%u", ["2024-01-5"], ["2024-01-05"]),
        ("%Y-%W", ["2023-01", "2023-02"], ["2023-01-02", "2023-01-09"]),
        ("%Y-%U", ["2023-01", "2023-02"], ["2023-01-01", "2023-01-08"]),
        ("%Y-%j", ["2024-060"], ["2024-02-29"]),
        ("%Y:%q", ["2022:01", "2022:04"], ["2022-01-01", "2022-10-01"]),
        ("%Y.%q", ["2022.1", "2022.2"], ["2022-01-01", "2022-04-01"]),
        ("Q%q/%y", ["Q3/22"], ["2022-07-01"]),
        ("%Y:%m", ["2022:01", "2022:04"], ["2022-01-01", "2022-04-01"]),
    ],
)
def test_a_format_is_applied(run, lib, layout, cells, expected):
    assert run(column("week", cells), f"--symbol X --date-format {layout}") == ""
    assert days(lib) == expected


@pytest.mark.parametrize(
    ("layout", "cell", "cause"),
    [
        ("%Y-%V", "2024-02", "the year of an ISO week %V is %G"),
        ("%G-%V", "2024-53", "week"),
        ("%Y-%j", "2023-366", "date"),
        ("%Y:%q", "2022:05", "a quarter is 1 to 4"),
        ("%Y-%q-%d", "2022-01-05", "goes with a year alone"),
        ("%Y-%d-%m", "2024-01-13", "month"),
        ("%d%m%Y", "20240113", "month"),
        ("%FT%R_%Q", "2024-01-13T10:00_Europe/Nowhere", "is not a time zone"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused_with_the_cause(run, layout, cell, cause):
    error = run(column("t", [cell]), f"--symbol X --time-column t --date-format {layout}", status=2)
    assert f'line 2: column "t": "{cell}" does not fit --date-format "{layout}"' in error
    assert cause in error.split("(", 1)[1]


def test_seconds_since_1970_keep_their_fraction(run, lib):
    run(column("t", ["1700000000.25"]), "--symbol X --time-column t --date-format %s%.f")
    assert lib.read_as_of("X").index[0].value == 1_700_000_000_250_000_000


def test_an_iso_column_beside_the_format_is_read_with_one_warning(run, lib):
    text = "day,known,v\n01/02/24,2024-03-04T10:00Z,1\n02/02/24,2024-03-04T10:00Z,2\n"
    said = run(text, "--symbol X --as-of-column known --date-format %d/%m/%y --reconstructed")
    assert said.count("warning") == 1
    assert 'line 2: column "known": "2024-03-04T10:00Z" does not fit --date-format' in said
    assert days(lib) == ["2024-02-01", "2024-02-02"]
    assert as_ofs(lib) == ["2024-03-04 10:00"] * 2


def test_a_value_column_of_other_times_is_text_with_a_warning(run, lib):
    said = run("day,due\n01/02/24,5 Jan 2021\n", "--symbol X --time-column day --date-format %d/%m/%y")
    assert 'column "due" is not read as times' in said
    assert lib.read_as_of("X")["due"].tolist() == ["5 Jan 2021"]


def test_numbers_that_fit_the_format_by_chance_stay_numbers(run, lib):
    run("year,v\n2020,10\n2021,2000\n", "--symbol X --time-column year --date-format %Y")
    assert lib.read_as_of("X")["v"].tolist() == [10, 2000]


@pytest.mark.parametrize(
    ("text", "flags", "name"),
    [
        ("week,known,v\n2024-01,2024-02,1\n", "--as-of-column known --date-format %G-%V", "a.csv"),
        ("day,v\n2024-01-01,1\n", "--as-of-from-name=cases_%G-%V", "cases_2024-02.csv"),
        ("day,2024-W02\n2024-01-01,1\n", "--vintage-columns=%G-W%V", "a.csv"),
    ],
)
def test_a_week_as_an_as_of_is_its_end(run, lib, text, flags, name):
    run(text, f"--symbol X {flags}", name)
    assert as_ofs(lib) == ["2024-01-14 23:59"]


@pytest.mark.parametrize(
    ("text", "flag", "name"),
    [
        ("week,v\n2024-01,1\n", "--as-of-from-name", "cases_2024-02.csv"),
        ("week,cases_2024-02\n2024-01,1\n", "--vintage-columns", "a.csv"),
    ],
)
def test_a_name_that_the_format_would_read_otherwise_is_asked_about(run, text, flag, name):
    error = run(text, f"--symbol X {flag} --date-format %G-%V", name, status=2)
    assert "--date-format is for cells" in error
    assert f"{flag}=FORMAT" in error


def test_an_iso_name_stands_beside_another_format(run, lib):
    assert "--date-format" not in run(
        "day,v\n1/2/2020,1\n", "--symbol X --as-of-from-name --date-format %m/%d/%Y", "a_2020-03.csv"
    )
    assert as_ofs(lib) == ["2020-03-31 23:59"]


def test_typed_times_are_read_as_they_are_with_a_warning(run, lib, tmp_path):
    pq.write_table(pa.table({"day": [dt.date(2024, 1, 2)], "v": [1]}), tmp_path / "a.parquet")
    save_workbook(tmp_path / "a.xlsx", [["day", "v"], [dt.date(2024, 1, 3), 1]])
    assert '--date-format is not applied to "day"' in run(None, "--symbol X --date-format %d/%m/%y", "a.parquet")
    assert "date cells are read as they stand" in run(None, "--symbol X --date-format %d/%m/%y", "a.xlsx")
    assert days(lib) == ["2024-01-02", "2024-01-03"]


def test_typed_times_among_text_are_not_read_by_the_format(run, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "b.csv").write_text("day,v\n2024-13-01,1\n")
    pq.write_table(pa.table({"day": [dt.date(2024, 1, 2)], "v": [1]}), tmp_path / "in" / "a.parquet")
    save_workbook(tmp_path / "a.xlsx", [["day", "v"], [dt.date(2024, 1, 2), 1]])
    for name in ["in", "a.xlsx"]:
        assert "would read them as other times" in run(None, "--symbol X --date-format %Y-%d-%m", name, status=2)


def test_panels_and_joins_apply_the_format_or_warn(command, run, tmp_path):
    command("panel", "write", "test.vdb", "p", "-", "--date-format", "%G-%V", input="week,symbol,v\n2024-02,X,1.5\n")
    assert "2024-01-08T00:00:00Z,X,1.5" in command("panel", "read", "test.vdb", "p", "--format", "csv").stdout

    run("day,v\n2024-01-08,7\n", "--symbol X --as-of 2024-01-13")
    join = "join test.vdb l - --date-format %G-%V --format csv"
    assert command(*join.split(), input="symbol,as_of,valid_time\nX,2024-02,2024-02\n").stdout.endswith(",7\n")

    typed = pa.table({"as_of": [dt.datetime(2024, 1, 14)], "symbol": ["X"], "w": [1]})
    pq.write_table(typed, tmp_path / "a.parquet")
    for line in ["join test.vdb l", "panel write test.vdb q"]:
        assert 'not applied to "as_of"' in command(*line.split(), "a.parquet", "--date-format", "%G-%V").stderr


def test_quarters_with_a_colon_are_asked_about_and_the_answer_works(run, lib):
    quarters = ["2022:01", "2022:02", "2022:03", "2022:04", "2023:01"]
    text = (
        ",slack_20240301,slack_20240601\n" + "".join(f"{quarter},1.1,1.2\n" for quarter in quarters) + "2023:02,,6.2\n"
    )
    assert '--date-format "%Y:%q" for quarters' in run(text, "--vintage-columns --reconstructed", status=2)
    run(text, "--vintage-columns --reconstructed --date-format %Y:%q")
    assert days(lib, "slack") == ["2022-01-01", "2022-04-01", "2022-07-01", "2022-10-01", "2023-01-01", "2023-04-01"]


@pytest.mark.parametrize(
    ("header", "cells", "layout"),
    [
        ("t", ["2022:1", "2022:2"], "%Y:%q"),
        ("t", ["2022-03", "2022-04", "2023-01"], "%Y-%q"),
        ("t", ["4/2022", "1/2023"], "%q/%Y"),
        ("Quarter", ["2022-1", "2022-2"], "%Y-%q"),
        ("week", ["2024-01", "2024-02"], "%G-%V"),
    ],
)
def test_other_numbers_that_may_not_be_months_are_asked_about(run, header, cells, layout):
    assert f'--date-format "{layout}"' in run(column(header, cells), "--symbol X", status=2)
    assert run(column(header, cells), f"--symbol X --date-format {layout}") == ""


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("t", ["2022:04", "2022:05"]),
        ("t", ["2022-01", "2022-02"]),
        ("t", ["2022-04", "2023-04"]),
        ("quarter", ["2022-04", "2022-07"]),
    ],
)
def test_plain_months_are_not_asked_about(run, lib, header, cells):
    run(column(header, cells), "--symbol X")
    assert days(lib) == [cell.replace(":", "-") + "-01" for cell in cells]


def test_a_header_that_could_be_a_quarter_warns_and_takes_a_format(run, lib):
    text = "day,GDP_2022:02\n2022-01-01,1\n"
    assert "is read as a month" in run(text, "--symbol X --vintage-columns --dry-run")
    run(text, "--symbol X --vintage-columns=GDP_%Y:%q")
    assert as_ofs(lib) == ["2022-06-30 23:59"]
