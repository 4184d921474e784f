"""Nested JSON, zip archives, accountants' numbers and symbols that look alike. All files are made up."""

import gzip
import io
import json
import math
import zipfile

import pandas as pd
import pytest

NESTED = {"meta": {"list": [{"x": 1}]}, "v1.0": [{"by": {"A": [{"t": "2024-01-13", "v": 1}], "B": []}}]}


@pytest.mark.parametrize(
    ("document", "records"),
    [
        (NESTED, "v1.0.by.{symbol}"),
        ({"A": {"2024-01-13": {"v": 1}}}, "{symbol}.{t}"),
        ([{"page": 1}, [{"symbol": "A", "t": "2024-01-13", "v": 1}]], "1"),
        ({"A": {"2024-01-13": 1}}, "{symbol}.{t}"),
    ],
)
def test_a_path_enters_arrays_and_makes_columns_of_its_keys(importer, document, records):
    assert importer.series(json.dumps(document, indent=1), symbol_column="symbol", records=records) == ""
    assert (importer.lib.symbols(), importer.rows("A")) == (["A"], [("2024-01-13", 1)])


def test_a_path_holds_for_each_line(importer):
    pages = [{"data": [{"t": f"2024-01-1{day}", "v": day}]} for day in (3, 4)]
    importer.series("\n".join(map(json.dumps, pages)), symbol="S", records="data")
    assert importer.rows("S") == [("2024-01-13", 3), ("2024-01-14", 4)]


@pytest.mark.parametrize(
    ("records", "cause"),
    [("rows", 'has arrays under "meta.list", "v1.0"'), ("v1.0.by.{v}", 'has a key "v" of its own'), ("{}", "name")],
)
def test_a_path_that_does_not_fit_is_refused(importer, records, cause):
    assert cause in importer.refusal(json.dumps(NESTED), symbol="S", records=records)


def test_two_arrays_of_one_length_name_the_flag(importer):
    assert importer.flag("records") in importer.refusal(json.dumps(NESTED), symbol="S")


def test_json_as_python_writes_it(importer):
    values = [1.5, math.nan, math.inf, -math.inf]
    records = [{"t": f" 2024-01-1{at} ", " id ": "A  ", "v": v, "text": "NaN y"} for at, v in enumerate(values)]
    importer.series(json.dumps(records), symbol_column="id")
    assert [str(row[1]) for row in importer.rows("A")] == ["1.5", "nan", "inf", "-inf"]
    assert {row[2] for row in importer.rows("A")} == {"NaN y"}


def test_broken_json_names_its_place(importer):
    assert "at line 2 column 21" in importer.refusal('[{"t": "2024-01-13"},\n {"t": "2024-01-14",}]', symbol="S")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("```json\n[{}]\n```", "JSON after a first line"), ('[{"page": 1}, [{}]]', "with its position, 1")],
)
def test_what_stands_around_the_records_is_named(importer, text, cause):
    assert cause in importer.refusal(text, symbol="S")


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def test_a_zip_archive_is_a_folder(importer):
    pd.DataFrame({"t": ["2024-01-13"], "v": [3]}).to_excel(book := io.BytesIO(), index=False)
    files = {
        "in/r_2024-03-03.xlsx": book.getvalue(),
        "in/r_2024-03-01.csv.gz": gzip.compress(b"t,v\n2024-01-13,1\n"),
        "more.zip": zipped({"r_2024-03-02.json": '[{"t": "2024-01-13", "v": 2}]'}),
        "in/": "",
        "__MACOSX/in/r.csv": "\0",
        "README.txt": "Not data.",
    }
    importer.series(zipped(files), symbol="S", as_of_from_name=True)
    assert [importer.rows("S", f"2024-03-0{day}")[0][1] for day in (1, 2, 3)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"in/b.csv": "t,v\n2024-01-13,1\n2024-13-45,2\n"}), 'a.zip/in/b.csv, line 3: column "t"'),
        (zipped({}), "holds no files"),
        (zipped({"b.csv": "t,v\n" * 99})[:-30], "cannot be read as xlsx or zip"),
        (zipped({"1.zip": zipped({"2.zip": zipped({"b.csv": "t\n"})})}), "past 2 levels"),
    ],
    ids=["bad cell", "empty", "cut short", "deep"],
)
def test_what_is_amiss_in_an_archive_is_named(importer, content, cause):
    assert cause in importer.refusal(importer.file(content, "a.zip"), symbol="S")


def test_accounting_negatives_are_numbers(importer):
    text = "t;a;b;fee\n2024-01-13;(0,4);(1.200);(0,10)\n2024-01-14;0,4-;7-;1,00\n"
    importer.series(text, symbol="S", exact={"fee": 2})
    assert [(a, b, str(fee)) for _, a, b, fee in importer.rows("S")] == [(-0.4, -1200, "-0.10"), (-0.4, -7, "1.00")]


def long(*symbols):
    return "t,symbol,v\n" + "".join(f"2024-01-13,{symbol},1.5\n" for symbol in symbols)


@pytest.mark.parametrize(("one", "other"), [("aapl", "AAPL"), ("K\u00f6ln", "Ko\u0308ln"), ("A", "A\u200b")])
def test_symbols_that_look_alike_give_a_warning(importer, one, other):
    assert "differ only in" in importer.series(long(one, other), symbol_column="symbol", dry_run=True)
    assert importer.series(long(one, "B"), symbol_column="symbol") == ""
    assert "(stored)" in importer.series(long(other), symbol_column="symbol")
    assert importer.series(long(one, other), symbol_column="symbol") == ""


def test_a_padded_symbol_is_warned_of_in_a_typed_file_and_in_a_flag(importer):
    frame = pd.DataFrame({"t": ["2024-01-13"] * 2, "symbol": ["A", "A "], "v": 1})
    assert '"A" and "A "' in importer.series(frame.to_parquet(), symbol_column="symbol", dry_run=True)
    importer.series("t,GDP\n2024-01-13,1\n", wide=True)
    assert '"GDP" (stored) and "gdp"' in importer.series("t,value\n2024-01-13,1\n", symbol="gdp")


def test_a_panel_warns_of_a_symbol_that_looks_like_one_of_its_own(importer):
    assert "differ only in" in importer.panel(long("A", "a"), "write", dry_run=True)
    assert not importer.store.panel("p").exists()
    assert importer.panel(long("A"), "write") == ""
    with pytest.warns(RuntimeWarning, match=r'"A" \(stored\) and "a"'):
        importer.store.panel("p").import_file(
            importer.file(long("a").replace("-13", "-14")), operation="widen_and_append"
        )


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,v\nx,1\n", {"date_format": "%d"}),
        ("a,v\nx,1\n", {"epoch": "s"}),
        ("a,v\nx,1\n", {"header_row": 1}),
        ("date,v\n1700000000,1\nx,1\n", {"epoch": "s"}),
        ("a,b,c\n2024-01-13,2024-01-13,2024-01-13\n", {"as_of_column": "c"}),
        ("t,v\n2022:01,1\n2022:02,1\n", {"date_format": "%d/%m/%Y"}),
        (b"t,v\n2024-01-13,\xff\n", {"encoding": "utf-8"}),
        ("t,v\n2024-01-13,1\n", {"as_of_from_name": "%Y"}),
        ("t,v\n2024-01-13,1\n2024-01-14,2\n2024-01-15,x\n", {"null": "y", "text": "t"}),
        ("t,v\n2024-01-13,1\n,2\n", {"header_row": 1, "skip_rows": 1}),
        ("t,h,v\n2024-01-13,25,1\n", {"interval_column": "h", "interval": "1h", "tz": "UTC"}),
        ('{"a": [{"b": {"t": "2024-01-13"}}]}', {"records": "a"}),
    ],
)
def test_an_error_does_not_ask_for_a_flag_that_was_given(importer, content, options):
    error = importer.refusal(content, symbol="S", **options)
    asked = [f"{verb} {importer.flag(name)}" for name in options for verb in ("give", "with", "its", "or")]
    assert [words for words in asked if words in error] == []
