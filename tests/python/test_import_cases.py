"""Each row of ../shared/cases/README.md, from the shell and from Python, and the layouts that the docs list."""

import datetime as dt
import json
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr

from importer import rows_of, steps


def test_to_zarr_timestamps(case, command, tmp_path):
    script = runpy.run_path(case("to_zarr_timestamps.py"))
    command("migrate", "to-zarr", script["store"].path, "shell.zarr")
    for back in (script["back"], xr.open_zarr(tmp_path / "shell.zarr")):
        assert list(pd.to_datetime(back["timestamp"].values)) == [pd.Timestamp("2024-01-02")]
        assert list(pd.to_datetime(back["announced"].values.ravel())) == [pd.Timestamp("2024-01-01T09:00")]


@pytest.mark.filterwarnings("ignore:as_of")
def test_period_as_of(case, importer):
    lib = runpy.run_path(case("period_as_of.py"))["lib"]
    importer.series("valid_time,vintage,gdp\n2024-01-01,2024Q2,1.0\n", symbol="file", as_of_column="vintage")
    as_ofs = [lib.vintages("text"), lib.vintages("period"), importer.lib.vintages("file")]
    assert [it["as_of"].item() for it in as_ofs] == [pd.Timestamp("2024-06-30T23:59:59.999999999Z")] * 3


def test_colon_quarters(case, importer):
    options = {"vintage_columns": True, "reconstructed": True}
    assert f'{importer.flag("date_format")} "%Y:%q"' in importer.refusal(case("colon_quarters.csv"), **options)
    importer.series(case("colon_quarters.csv"), date_format="%Y:%q", **options)
    assert [row[0] for row in importer.rows("slack")] == steps("2022-01", 6, "QS")


def test_year_weeks(case, importer):
    importer.series(case("year_weeks.csv"), symbol="X", date_format="%G-%V")
    assert importer.rows("X") == [("2024-01-01", 10), ("2024-01-08", 20), ("2024-01-15", 30)]


def test_several_arrays(case, importer):
    options = {"time_column": "end", "as_of_column": "filed", "reconstructed": False}
    said = importer.series(case("several_arrays.json"), symbol="X", **options)
    assert 'leaves out "items.sales.EUR"' in said and importer.flag("records") in said
    options["records"] = "items.{item}.{unit}"
    importer.series(case("several_arrays.json"), symbol_column=["item", "unit"], **options)
    assert importer.rows("sales/EUR") == [("2023-12-31", 900)]
    assert importer.rows("cash/EUR") == [("2022-12-31", 40), ("2023-12-31", 55)]
    importer.table(case("several_arrays.json"), records=options["records"], columns=["item", "unit", "val"])
    assert importer.store.table("t").read().values.tolist() == [
        ["sales", "EUR", 900],
        ["cash", "EUR", 40],
        ["cash", "EUR", 55],
    ]


def test_several_arrays_as_one_symbol_names_the_key_that_keeps_them_all(case, importer):
    options = {"symbol": "X", "time_column": "end", "as_of_column": "filed", "records": "items.{item}.{unit}"}
    assert 'column "item" tells them apart' in importer.series(case("several_arrays.json"), **options)
    importer.store.drop_library("l")
    importer.lib = importer.store.create_library("l", keys=["item"])
    importer.series(case("several_arrays.json"), **options)
    assert sorted(importer.rows("X")) == [
        ("2022-12-31", "cash", "EUR", 40),
        ("2023-12-31", "cash", "EUR", 55),
        ("2023-12-31", "sales", "EUR", 900),
    ]


def test_code_with_e(case, importer):
    importer.series(case("code_with_e.csv"), symbol="X")
    assert [row[1] for row in importer.rows("X")] == ["12345E107"] * 2
    importer.series("date,v\n2024-01-02,1.5E3\n2024-01-03,1E5\n", symbol="Y")
    assert [row[1] for row in importer.rows("Y")] == [1500, 100_000]


def test_hour_and_interval(case, importer):
    options = {"symbol_column": "Node", "hour_column": "Hour", "hour_ending": True, "tz": "America/Chicago"}
    assert importer.flag("interval_column") in importer.series(case("hour_and_interval.csv"), dry_run=True, **options)
    assert importer.series(case("hour_and_interval.csv"), interval_column="Quarter", interval="15m", **options) == ""
    assert importer.rows("AAA") == list(zip(steps("2024-06-13 16:00", 4, "15min"), [10, 20, 30, 40], strict=True))


def test_codes_row(case, importer):
    said = importer.series(case("codes_row_2020-03.csv"), wide=True, as_of_from_name=True, date_format="%m/%d/%Y")
    assert "line 2 was passed over" in said
    assert importer.rows("OUT") == [("2020-01-01", 100.5), ("2020-02-01", 101.5)]
    assert importer.rows("JOBS") == [("2020-01-01", 30), ("2020-02-01", 31)]


def test_three_header_rows(case, importer):
    assert importer.series(case("three_header_rows.csv"), symbol="AAA") == ""
    read = importer.lib.read_as_of("AAA", provenance=False)
    assert read.to_dict("list") == {"Close": [10.5, 10.7], "Volume": [1200, 900]}


def test_end_column_autumn(case, importer):
    options = {"time_column": "Beginn", "tz": "Europe/Berlin"}
    hours, prices = steps("2024-10-26 23:00", 5, "h"), [10.5, 11.5, 12.5, 13.5]
    assert importer.series(case("end_column_autumn.csv"), symbol="DE", **options) == ""
    assert importer.rows("DE") == list(zip(hours, hours[1:], prices, strict=False))
    importer.series(case("end_column_autumn.csv"), wide=True, **options)
    assert importer.lib.symbols() == ["DE", "Preis"]
    assert importer.rows("Preis") == list(zip(hours, prices, strict=False))


def test_half_hour_periods(case, importer):
    options = {"tz": "Europe/London", "interval_column": "Period", "interval": "30m"}
    importer.series(case("half_hour_periods.csv"), symbol="GB", **options)
    assert importer.rows("GB") == list(zip(steps("2023-10-28 23:00", 50, "30min"), range(1001, 1051), strict=True))


def test_year_and_quarter(case, importer):
    importer.series(case("year_and_quarter.csv"), symbol_column="ID", time_column=["YEAR", "QUARTER"])
    assert importer.rows("7") == [("2023-10-01", 1.5), ("2024-01-01", 1.7)]


def test_panel_whole(case, importer):
    importer.panel(case("panel_whole_1.csv"), "create")
    importer.panel(case("panel_whole_2.csv"), "append")
    assert importer.store.panel("p").read()["dividend"].values.ravel().tolist() == [0, 0.24]


# test_migrate_arcticdb.py runs the scripts of the next two as they are. Here their frames come as files.


def test_wider_types(importer, tmp_path):
    pairs = {
        "int": (pa.array([7], pa.int32()), [3_000_000_000]),
        "float": (pa.array([1.5], pa.float32()), [0.1]),
        "flag": (pa.array([None], pa.float64()), ["p"]),
    }
    for symbol, pair in pairs.items():
        for day, cells in enumerate(pair, 1):
            pq.write_table(pa.table({"day": [dt.date(2024, 1, day)], "x": cells}), tmp_path / "a.parquet")
            importer.series(tmp_path / "a.parquet", symbol=symbol)
    read = {symbol: [row[1] for row in importer.rows(symbol)] for symbol in pairs}
    assert read == {"int": [7, 3_000_000_000], "float": [1.5, 0.1], "flag": [None, "p"]}


def test_pandas_shapes(importer, tmp_path):
    days = pd.to_datetime(["2024-01-02", "2024-01-03"])
    levels = pd.MultiIndex.from_product([days, ["AAA", "BBB"]], names=["date", "ticker"])
    pd.DataFrame({"px": [1.0, 2, 3, 4]}, levels).to_parquet(tmp_path / "long.parquet")
    importer.series(tmp_path / "long.parquet", symbol_column="ticker")
    assert [[row[1] for row in importer.rows(symbol)] for symbol in ("AAA", "BBB")] == [[1, 3], [2, 4]]
    importer.series(pd.DataFrame({501: [1.0, 2]}, days).to_csv(), symbol="numbered")
    assert importer.lib.read_as_of("numbered")["501"].tolist() == [1, 2]
    importer.series(pd.DataFrame({"px": [1.0]}, [dt.date(2024, 1, 2)]).to_csv(), symbol="d")
    assert importer.rows("d") == [("2024-01-02", 1.0)]


# Made-up files in the layouts of docs/importing.md, by their line of its table, with a symbol and its last row.
ERCOT = "DeliveryDate,DeliveryHour,DeliveryInterval,SettlementPointName,SettlementPointType,Price,DSTFlag\n"
FACTS = [
    {"start": start, "end": "2023-12-31", "val": 5, "filed": "2024-02-20"} for start in ("2023-01-01", "2023-10-01")
]
LAYOUTS = {
    "FRED-MD": ("sasdate,A,B\nfactors,1,0\ntransform,5,2\n3/1/1959,1.5,2\n,,\n", "A", ("1959-03-01", 1.5)),
    "Greenbook": ("Date,gX_19900131,gX_19900321\n1989.4,0.5,0.9\n1990.1,,2.0\n", "gX", ("1990-01-01", 2)),
    "Survey of": ("YEAR,QUARTER,ID,X1\n2023,3,7,#N/A\n2023,4,7,1.5\n", "7", ("2023-10-01", 1.5)),
    "SEC": (
        json.dumps({"facts": {"gaap": {"Sales": {"label": "", "units": {"USD": FACTS}}}}}),
        "Sales/USD",
        ("2023-12-31", "gaap", dt.date(2023, 10, 1), 5),
    ),
    "yfinance": ("Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-02,1.5,2.5\n", "B", ("2024-01-02", 2.5)),
    "ERCOT real": (f"{ERCOT}11/05/2023,2,4,HB,HU,1.5,Y\n", "HB/HU", ("2023-11-05 07:45", 1.5)),
    "Britain": ("SETTLEMENT_DATE,SETTLEMENT_PERIOD,ND\n26-MAR-2023,46,7\n", "GB", ("2023-03-26 22:30", 7)),
    "SMARD": ("Datum von;Datum bis;DE\n27.10.2024 02:00;27.10.2024 03:00;1.000,5\n", "DE", ("2024-10-27", 1000.5)),
}


@pytest.mark.parametrize("publisher", LAYOUTS)
def test_the_flags_that_the_docs_give_for_a_layout(publisher, store, command):
    content, symbol, last_row = LAYOUTS[publisher]
    page = (Path(__file__).parents[2] / "docs/importing.md").read_text(encoding="utf-8")
    line = next(line for line in page.splitlines() if line.startswith(f"| {publisher}"))
    flags = shlex.split(line.split("|")[2].split("`")[1])
    file = store.path.with_name("2020-03.csv")
    file.write_text(content)
    assert "dropped" not in command("import", store.path, "l", file, *flags).stderr
    assert rows_of(store["l"], symbol)[-1] == last_row
