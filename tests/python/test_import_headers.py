"""The rows around a header: titles, units, several levels and release dates. All files are made up."""

import io

import openpyxl
import pandas as pd
import pytest

DATA = "2024-01-13,1.5,2\n2024-01-14,3.5,4\n"
ROWS = [("2024-01-13", 1.5, 2), ("2024-01-14", 3.5, 4)]


def workbook(text):
    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append(line.split(","))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def columns(importer, symbol):
    return list(importer.lib.read_as_of(symbol, provenance=False))


@pytest.mark.parametrize("saved", [str, workbook])
@pytest.mark.parametrize("notes", [",EUR/MWh,MW\n", "UTC,EUR,MW\n", "Transform:,5,2\nUnit,%,%\n"])
def test_rows_of_units_or_codes_are_passed_over_with_a_warning(importer, saved, notes):
    said = importer.series(saved(f"Report\n\nMTU,price,load\n{notes}{DATA}"), symbol="S")
    assert "4 was passed over" in said and said.count("passed over") == notes.count("\n")
    assert (columns(importer, "S"), importer.rows("S")) == (["price", "load"], ROWS)


@pytest.mark.parametrize("first", [",7,8", "2024-13-45,7,8", "2024-01-12,x,y"])
def test_a_flawed_first_row_is_refused_and_not_passed_over(importer, first):
    assert "line 2" in importer.refusal(f"date,a,b\n{first}\n{DATA}", symbol="S")


def test_the_flags_that_an_error_names_for_a_first_row_work(importer):
    text = f"Report\ndate,a,b\n,7,8\n{DATA}"
    flags = f"{importer.flag('header_row')} 2 {importer.flag('skip_rows')} 1"
    assert flags in importer.refusal(text, symbol="S")
    assert importer.series(text, symbol="S", header_row=2, skip_rows=1) == ""
    assert importer.rows("S") == ROWS


def test_a_table_keeps_a_first_row_whose_date_is_a_word(importer):
    assert importer.table("id,until\nA,never\nB,2024-01-13\nC,2024-01-14\nD,2024-01-15\n", key="id") == ""
    assert importer.store.table("t").read()["id"].tolist() == list("ABCD")


@pytest.mark.parametrize("saved", [str, workbook, lambda text: text.replace("\n", "\r\n")])
@pytest.mark.parametrize("options", [{"header_row": 301}, {"skip_rows": 300}])
def test_stated_rows_count_from_the_top_with_the_empty_ones(importer, saved, options):
    preamble = '2020-01-01;"note;9\n\n' * 150
    importer.series(saved(f"{preamble}t,a,b\n{DATA}"), symbol="S", **options)
    assert (columns(importer, "S"), importer.rows("S")) == (["a", "b"], ROWS)


def test_a_file_may_be_said_to_have_no_header(importer):
    importer.table("a,b\nc,d\n", header_row=0)
    assert importer.store.table("t").read().to_dict("list") == {"column_1": ["a", "c"], "column_2": ["b", "d"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"header_row": 2}, "line 2 of"), ({"skip_rows": 9}, "nothing from line 10"), ({"header_row": [3, 1]}, "rise")],
)
def test_a_stated_row_that_is_not_there_is_refused(importer, options, cause):
    assert cause in importer.refusal(f"t,a,b\n\n{DATA}", symbol="S", **options)


def prices(index_name="Date", levels=("Price", "Ticker")):
    header = pd.MultiIndex.from_product([["Close", "Volume"], ["AAA", "7203"]], names=levels)
    days = pd.DatetimeIndex(["2024-01-13", "2024-01-14"], name=index_name)
    return pd.DataFrame([[1.5, 10.5, 2, 20], [3.5, 30.5, 4, 40]], days, header)


def as_xlsx(frame):
    frame.to_excel(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("saved", [pd.DataFrame.to_csv, as_xlsx])
@pytest.mark.parametrize("frame", [prices(), prices(None, (None, None))], ids=["named", "unnamed"])
def test_the_lower_level_names_the_symbols(importer, saved, frame):
    assert importer.series(saved(frame), wide=True) == ""
    assert (columns(importer, "AAA"), importer.rows("AAA")) == (["Close", "Volume"], ROWS)
    assert importer.rows("7203") == [("2024-01-13", 10.5, 20), ("2024-01-14", 30.5, 40)]


@pytest.mark.parametrize(
    "text",
    [
        prices().reset_index().to_csv(),
        prices().reset_index().to_csv(index=False),
        prices().to_csv().replace("\n", ",\n"),
        prices(None).to_csv(),
        pd.concat({"daily": prices(None, (None, None))}, axis=1).to_csv(),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in prices().to_csv().splitlines()),
    ],
    ids=["numbered", "reset", "trailing comma", "unnamed index", "three levels", "index last"],
)
def test_other_ways_in_which_levels_are_saved(importer, text):
    importer.series(text, wide=True)
    read = importer.lib.read_as_of("AAA")
    assert importer.lib.symbols() == ["7203", "AAA"]
    assert read.filter(like="Close").values.ravel().tolist() == [1.5, 3.5]


def test_levels_over_an_index_of_years(importer):
    importer.series(prices().set_axis(pd.Index([2023, 2024], name="Year")).to_csv(), wide=True, time_column="Year")
    assert importer.rows("AAA") == [("2023-01-01", 1.5, 2), ("2024-01-01", 3.5, 4)]


@pytest.mark.parametrize(
    ("heading", "warning", "options", "symbols"),
    [
        ("Date,Close,Volume\n,AAA,AAA\n", "{header_row} 1,2", {"header_row": [1, 2]}, ["AAA"]),
        (",sun,wind\n,Megawatt,Megawatt\n", "alone with {header_row}", {"header_row": 1}, ["sun", "wind"]),
        ("obs,GDP,CPI\nin,dollars,points\n", "line 2 is taken for the header", {"header_row": 1}, ["CPI", "GDP"]),
    ],
)
def test_two_rows_that_could_be_read_otherwise_give_a_warning_whose_flag_works(
    importer, heading, warning, options, symbols
):
    assert warning.format(header_row=importer.flag("header_row")) in importer.series(
        heading + DATA, wide=True, dry_run=True
    )
    importer.series(heading + DATA, wide=True, **options)
    assert importer.lib.symbols() == symbols


@pytest.mark.parametrize(
    "text", ["code,weight\nTOTAL,100\n10,50\n11,30\n12,20\n", "code,id\nnever,1\n" + "2024-01-13,2\n" * 3]
)
def test_a_table_keeps_a_first_row_with_numbers(importer, text):
    assert importer.table(text, text="code") == ""
    assert len(importer.store.table("t").read()) == 4


def test_a_flag_that_does_not_apply_to_a_format_is_warned_of(importer):
    assert "not applied" in importer.series(f"t,a,b\n{DATA}", symbol="S", records="rows")
    assert "only to CSV and xlsx" in importer.series('[{"t": "2024-01-13"}]', symbol="T", skip_rows=3)


def test_another_level_may_be_named_for_the_symbols(importer):
    text = prices().swaplevel(axis=1).sort_index(axis=1).to_csv()
    assert f"{importer.flag('symbol_column')} Ticker" in importer.series(text, wide=True, dry_run=True)
    assert importer.series(text, symbol_column="ticker") == ""
    assert importer.rows("AAA") == ROWS


def test_levels_of_one_symbol_are_joined(importer):
    importer.series(prices(levels=("Kind", "Site")).to_csv(), symbol="S")
    assert columns(importer, "S") == ["Close/AAA", "Close/7203", "Volume/AAA", "Volume/7203"]
    importer.series(f"t,price,price\n,EUR,USD\n{DATA}", symbol="T", header_row=[1, 2])
    assert (columns(importer, "T"), importer.rows("T")) == (["price/EUR", "price/USD"], ROWS)


def test_a_header_of_levels_makes_a_panel(importer):
    importer.panel(prices().to_csv(), "write")
    closes = importer.store.panel("p").read()["Close"]
    assert closes.sel(symbol=["AAA", "7203"]).values.tolist() == [[1.5, 10.5], [3.5, 30.5]]


RELEASED = "Released,01/02/2024,13/02/2024\n"
VINTAGES = "2023Q3,1.5,1.6\n2023Q4,,2.6\n"


@pytest.mark.parametrize("saved", [str, workbook])
@pytest.mark.parametrize(
    ("heading", "row"),
    [
        (f"Quarter,first,second\n{RELEASED}", 2),
        (f"{RELEASED}Quarter,GDP,GDP\n", "released"),
        (f"\n{RELEASED}", 2),
    ],
)
def test_a_row_gives_each_vintage_its_release(importer, saved, heading, row):
    importer.series(saved(heading + VINTAGES), symbol="GDP", as_of_row=row, as_of_time="08:30", reconstructed=False)
    assert importer.rows("GDP", "2024-02-01T08:29Z") == []
    assert importer.rows("GDP", "2024-02-13T08:29Z") == [("2023-07-01", 1.5)]
    assert importer.rows("GDP", "2024-02-13T08:30Z") == [("2023-07-01", 1.6), ("2023-10-01", 2.6)]


def test_with_a_row_of_releases_the_headers_may_name_the_symbols(importer):
    importer.series(f"Quarter,A,B\n{RELEASED}{VINTAGES}", wide=True, as_of_row=2)
    importer.series(f"Quarter,C24M1,C24M2\n{RELEASED}{VINTAGES}", vintage_columns=True, as_of_row=2)
    days = {symbol: importer.lib.vintages(symbol)["as_of"].dt.day.tolist() for symbol in importer.lib.symbols()}
    assert days == {"A": [1], "B": [13], "C": [1, 13]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [(",2024-02-01,", 'line 2 has no release date for column "b"'), (",2024-02-01,soon", 'line 2: column "b": "soon"')],
)
def test_a_vintage_without_a_release_is_refused(importer, row, cause):
    assert cause in importer.refusal(f"Quarter,a,b\n{row}\n{VINTAGES}", symbol="S", as_of_row=2)
