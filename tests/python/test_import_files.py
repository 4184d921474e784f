"""The formats and shapes of files, through the command."""

import datetime as dt
import gzip
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import vintagedb


@pytest.fixture
def load(command, tmp_path):
    """Imports a folder of these files, and gives the history as (symbol, day, as_of, values...), or the error."""

    def run(files, flags, status=0):
        (tmp_path / "in").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / "in" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        done = command("import", "s.vdb", "l", "in", *flags.split(), status=status)
        if status:
            return done.stderr
        with vintagedb.open(tmp_path / "s.vdb") as store:
            lib, rows = store["l"], []
            for symbol in lib.symbols():
                for row in lib.history(symbol, output="arrow").to_pandas().to_dict("records"):
                    values = [None if value != value else value for value in row.values()][1 : list(row).index("as_of")]
                    rows.append((symbol, f"{row['valid_time']:%F}", f"{row['as_of']:%F %H:%M}", *values))
            return rows

    return run


def test_every_format_gives_the_same_row(load, tmp_path):
    def record(symbol):
        return {"date": "2024-01-13", "symbol": symbol, "load": 1234.5, "code": "01"}

    text = "date,symbol,load,code\n2024-01-13,{},1234.5,01\n".format
    files = {
        "NA.csv": text("NA"),
        "bom.csv": "\ufeff" + text("bom").replace("\n", "\r\n"),
        "cr.csv": text("cr").replace("\n", "\r"),
        "tsv.txt": text("tsv").replace(",", "\t"),
        "utf16.csv": text("utf16").encode("utf-16"),
        "gzip.csv.gz": gzip.compress(text("gzip").encode()),
        "titled.csv": 'Load report\n\n Date , SYMBOL ,Load,Code\n,,,\n2024-01-13, titled ,"1,234.5 ",01\n\n',
        "nested.json": json.dumps({"response": {"total": 1, "data": [record("nested")]}}),
        "lines.jsonl": json.dumps(record("lines")) + "\n",
    }
    folder = tmp_path / "in"
    folder.mkdir()
    pq.write_table(pa.Table.from_pylist([record("parquet")]), folder / "parquet.parquet")
    feather.write_feather(pa.Table.from_pylist([record("arrow")]), folder / "arrow.arrow", "uncompressed")
    book = openpyxl.Workbook()
    for row in [["Load report"], [], list(record("")), [dt.date(2024, 1, 13), "xlsx", 1234.5, "01"]]:
        book.active.append(row)
    book.save(folder / "xlsx.xlsx")
    rows = load(files, "--symbol-column symbol --as-of 2024-02-01")
    symbols = sorted(path.name.split(".")[0] for path in folder.iterdir())
    assert rows == [(symbol, "2024-01-13", "2024-02-01 00:00", 1234.5, "01") for symbol in symbols]


def test_arrow_files_may_be_compressed(load, tmp_path):
    (tmp_path / "in").mkdir()
    for codec in ["lz4", "zstd"]:
        feather.write_feather(
            pa.table({"date": ["2024-01-13"], "s": [codec], "v": [1]}), tmp_path / "in" / codec, codec
        )
    assert [(row[0], row[3]) for row in load({}, "--symbol-column s")] == [("lz4", 1), ("zstd", 1)]


def test_a_european_file_with_missing_marks_and_a_short_row(load):
    cells = ["1.234;Köln", ".;NA", "-;x", "NA;x", "N/A;x", "#N/A;x", "2,5"]
    text = "Datum;Last;Ort\n" + "".join(f"{day + 1:02}.02.2024;{cell}\n" for day, cell in enumerate(cells))
    rows = load({"a.csv": text.encode("cp1252")}, "--symbol S --encoding windows-1252")
    assert [row[1] for row in rows] == [f"2024-02-0{day}" for day in range(1, 8)]
    assert [row[3:] for row in rows] == [(1234, "Köln"), (None, "NA"), *[(None, "x")] * 4, (2.5, None)]


def test_a_decimal_mark_that_stays_open_names_its_flag(load):
    assert "--decimal" in load({"a.csv": 'date,v\n2024-01-13,"1,234"\n'}, "--symbol S", status=2)


def test_one_file_does_not_settle_the_decimal_mark_of_another(command, tmp_path):
    (tmp_path / "a.csv").write_text("date,v\n2024-01-13,1.5\n")
    (tmp_path / "b.csv").write_text("date;v\n2024-01-14;1,234\n")
    assert "--decimal" in command("import", "s.vdb", "l", "a.csv", "b.csv", "--symbol", "S", status=2).stderr


def test_a_bad_last_cell_names_its_place_and_commits_nothing(command, lib, tmp_path):
    text = "date,load\n" + "".join(f"{dt.date(2000, 1, 1) + dt.timedelta(day)},{day}\n" for day in range(5000))
    done = command("import", "test.vdb", "l", "-", "--symbol", "S", input=text + "2020-01-01,12x\n", status=2)
    assert 'standard input, line 5002: column "load": "12x"' in done.stderr
    assert lib.symbols() == []


def test_a_dry_run_shows_types_judged_on_the_whole_file(command, tmp_path):
    text = "Title\ndate,load\n" + "".join(f"{dt.date(2000, 1, 1) + dt.timedelta(day)},{day}\n" for day in range(5000))
    done = command("import", "s.vdb", "l", "-", "--symbol", "S", "--dry-run", input=text + "2020-01-01,0.5\n")
    for part in ["header in line 2", "2000-01-01T00:00:00Z to 2020-01-01T00:00:00Z", "5001 rows", "load (float64)"]:
        assert part in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_flawed_row_near_the_top_is_not_taken_for_the_header(load):
    text = "2024-01-01,1\n2024-13-45,2\n2024-01-03,3\n2024-01-04,4\n2024-01-05,5\n"
    assert "line 2" in load({"a.csv": text}, "--symbol S", status=2)


def test_a_folder_of_releases_with_a_column_for_each_symbol(load):
    files = {
        "r_2024-01-25.csv": "date,A,01\n2023-10-01,1,5\n",
        "r_20240228T1330Z.csv": "date,A,01\n2023-10-01,2,5\n",
        "README.txt": "Not data.",
    }
    assert load(files, "--wide --as-of-from-name --as-of-time 08:30 --tz UTC") == [
        ("01", "2023-10-01", "2024-01-25 08:30", 5),
        ("A", "2023-10-01", "2024-01-25 08:30", 1),
        ("A", "2023-10-01", "2024-02-28 13:30", 2),
    ]


def test_a_wide_file_says_nothing_of_the_symbols_that_it_lacks(load):
    files = {"a.csv": "date,A\n2023-10-01,1\n", "b.csv": "date,B\n2023-10-01,2\n"}
    assert [(row[0], row[3]) for row in load(files, "--wide")] == [("A", 1), ("B", 2)]


def test_vintage_columns_of_alfred_and_the_philadelphia_fed(load):
    text = "date,DGS10_20240228,DGS10_20240125,CPI98M11,ROUTPUT65Q4\n1947:Q1,2,1,3,4\n1947:Q2,5,,#N/A,#N/A\n"
    assert sorted(load({"a.csv": text}, "--vintage-columns")) == [
        ("CPI", "1947-01-01", "1998-11-30 23:59", 3),
        ("DGS10", "1947-01-01", "2024-01-25 00:00", 1),
        ("DGS10", "1947-01-01", "2024-02-28 00:00", 2),
        ("DGS10", "1947-04-01", "2024-02-28 00:00", 5),
        ("ROUTPUT", "1947-01-01", "1965-12-31 23:59", 4),
    ]


def test_a_number_that_names_a_symbol_keeps_its_digits(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [["date", "coupon", "price"], [dt.date(2024, 1, 13), 2.375, 99.125]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    files = {
        "a.json": json.dumps([{"date": "2024-01-13", "coupon": 1.125, "price": 98.125}]),
        "b.xlsx": (tmp_path / "book.xlsx").read_bytes(),
    }
    assert load(files, "--symbol-column coupon --as-of 2024-02-01T12:00Z") == [
        ("1.125", "2024-01-13", "2024-02-01 12:00", 98.125),
        ("2.375", "2024-01-13", "2024-02-01 12:00", 99.125),
    ]


@pytest.mark.parametrize("cell", ["$1234.5", "-$3", "12.5 €", "4.25%"])
def test_amounts_do_not_become_text_unasked(load, cell):
    files = {"a.csv": f"date,v\n2024-01-13,{cell}\n".encode()}
    assert "is a number with a unit" in load(files, "--symbol S", status=2)
    assert load(files, "--symbol S --text v")[0][3] == cell


def test_a_fill_finds_its_column_in_another_letter_case(command):
    rows = "DATE,SYMBOL,VOLUME\n2024-01-13,A,5\n2024-01-14,B,6\n"
    command("panel", "write", "s.vdb", "p", "-", "--fill-value", "volume=-1", input=rows)
    assert command("panel", "read", "s.vdb", "p", "--format", "csv").stdout.count(",-1") == 2


def test_a_formula_without_its_value_is_not_taken_for_an_empty_cell(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [["date", "net", "gross"], [dt.date(2024, 1, 13), 100, "=B2*1.19"]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    files = {"a.xlsx": (tmp_path / "book.xlsx").read_bytes()}
    assert "row 2, column 3 has a formula" in load(files, "--symbol a", status=2)


def test_a_workbook_is_refused_by_the_size_that_it_states(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", "<sst/>")
        book.filelist[0].file_size = 3 << 30
    assert "more than 2 GiB" in load({"a.xlsx": (tmp_path / "book.xlsx").read_bytes()}, "--symbol a", status=2)


def test_the_json_arrays_that_are_left_out_are_named(command, lib, tmp_path):
    def facts(*years):
        return {"EUR": [{"end": f"{year}-12-31", "val": year - 2000, "symbol": "X"} for year in years]}

    items = {"sales": facts(2023), "cash": facts(2022, 2023), "pairs": [[1, 2]], "gaps": [None, {"val": 1}]}
    (tmp_path / "a.json").write_text(json.dumps({"tags": ["a"], "notes": [], "items": items}))
    warning = '"items.cash.EUR", which leaves out "items.sales.EUR", "items.pairs", "items.gaps";'
    assert command("import", "test.vdb", "l", "a.json", "--symbol", "X").stderr.count(warning) == 1
    assert lib.read_as_of("X")["val"].tolist() == [22, 23]
    assert warning in command("panel", "write", "test.vdb", "p", "a.json").stderr


@pytest.mark.parametrize("code", ["12345E107", "1234567E8", "123E45678", "2E12345", "1E999", "01E5", "4521e07"])
def test_a_code_with_an_e_stays_text(command, lib, code):
    text = f"date,cusip\n2024-01-02,594918104\n2024-01-03,{code}\n"
    assert f'"{code}" looks like a code' in command("import", "test.vdb", "l", "-", "--symbol", "X", input=text).stderr
    assert lib.read_as_of("X")["cusip"].tolist() == ["594918104", code]


@pytest.mark.parametrize("cells", [["-1", "12345E107"], ["12345E107", "-1"]])
def test_a_code_beside_a_negative_number_is_warned_of(command, cells):
    text = "date,cusip\n" + "".join(f"2024-01-0{day + 1},{cell}\n" for day, cell in enumerate(cells))
    said = command("import", "test.vdb", "l", "-", "--symbol", "X", input=text).stderr
    assert 'is read as numbers, though "12345E107" looks like a code' in said


@pytest.mark.parametrize("cells", [["1.5E3", "1E5"], ["1E5", "25e3"], ["1e300", "7"], ["1000E3", "0.5"], ["1234E-2"]])
def test_a_number_with_an_exponent_stays_a_number(load, cells):
    text = "date,v\n" + "".join(f"2024-01-0{day + 1},{cell}\n" for day, cell in enumerate(cells))
    assert [row[3] for row in load({"a.csv": text}, "--symbol S")] == [float(cell) for cell in cells]


QUARTER_HOURS = "Day,Hour,Price,Quarter,Node\n" + "".join(f"2024-06-13,12,{10 * at},{at},AAA\n" for at in (1, 2, 3, 4))
HOURLY = "--symbol-column Node --hour-column Hour --hour-ending --tz America/Chicago"


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (QUARTER_HOURS, HOURLY, 'column "Quarter" tells them apart, first at a.csv, line 2'),
        (QUARTER_HOURS, f"{HOURLY} --columns Price", 'column "Quarter" tells them apart'),
        ("day,v,zone\n2024-01-01,5,DE\n2024-01-01,7,FR\n", "--wide --columns v", 'column "zone" tells them apart'),
        ("day,v\n2024-01-01,5\n2024-01-02,1\n2024-01-02,2\n", "--symbol S", 'differ in "v", first at a.csv, line 3'),
    ],
)
def test_dropped_rows_that_differ_name_what_tells_them_apart(command, tmp_path, text, flags, cause):
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "b.csv").write_text(text.splitlines()[0])
    warning = command("import", "s.vdb", "l", "a.csv", "b.csv", *flags.split()).stderr
    assert cause in warning
    assert "--as-of-from-name" not in warning


def test_plain_repeats_and_rows_of_other_files_blame_no_column(command, tmp_path):
    (tmp_path / "a.csv").write_text("day,v\n2024-01-01,5\n2024-01-01,5\n")
    (tmp_path / "b.csv").write_text("day,v\n2024-01-01,6\n")
    assert command("import", "s.vdb", "l", "a.csv", "--symbol", "S").stderr.endswith("as_of and valid_time\n")
    assert "--as-of-from-name" in command("import", "s.vdb", "l", "a.csv", "b.csv", "--symbol", "S").stderr
