"""Publishers' files, each with the one command of docs/importing.md.

The CDC file and ALFRED's two pulls are imported in tests/tests/product/real_data.rs.
"""

import json
import shlex

import pandas as pd
import pytest


@pytest.fixture
def load(command, real, lib):
    def run(name, flags):
        assert "dropped" not in command("import", "test.vdb", "l", real(name), *shlex.split(flags)).stderr
        return lib

    return run


def assert_steady(frame, start, count, step):
    assert list(frame.index) == list(pd.date_range(start, periods=count, freq=step, tz="UTC"))


ALFRED = "--symbol GDP --time-column date --as-of-column realtime_start --columns value"


def test_alfred_known_by_2019(load, real):
    name = "vintages/alfred_GDP_known_by_2019-01-01.json"
    lib = load(name, ALFRED)
    current = [row for row in json.loads(real(name).read_text())["observations"] if row["realtime_end"] == "2019-01-01"]
    values = lib.read_as_of("GDP", "2019-01-01")["value"]
    assert (len(values), values.isna().sum()) == (291, 4)
    assert values.dropna().tolist() == [float(row["value"]) for row in current if row["value"] != "."]
    days = ["2009-01-30", "2009-02-27", "2009-07-31"]
    assert [lib.read_as_of("GDP", day)["value"]["2008-10-01"] for day in days] == [14264.6, 14200.3, 14347.3]


def test_alfred_initial_releases(load):
    lib = load("vintages/alfred_GDP_initial_release.json", ALFRED)
    assert len(lib.read_as_of("GDP")) == 132
    assert lib.read_as_of("GDP", "1992-01-29")["value"].to_dict() == {pd.Timestamp("1991-10-01", tz="UTC"): 5736.6}


def test_philadelphia_fed(load):
    lib = load("vintages/philfed_ROUTPUT_QvQd.csv", "--vintage-columns")
    assert lib.read_as_of("ROUTPUT", "2009-03-31").index[-1] == pd.Timestamp("2008-07-01", tz="UTC")
    days = ["2009-04-01", "2009-07-01"]
    assert [lib.read_as_of("ROUTPUT", day)["value"]["2008-10-01"] for day in days] == [11599.4, 11522.1]
    assert lib.read_as_of("ROUTPUT")["value"].iloc[-1] == 22672.9


def test_deepforkit(load, real):
    read = load("tables/deepforkit_NL.csv", "--symbol NL").read_as_of("NL", provenance=False)
    assert_steady(read, "2015-01-05", 74_376, "h")
    expected = pd.read_csv(real("tables/deepforkit_NL.csv"), index_col=0, float_precision="round_trip")
    pd.testing.assert_frame_equal(read.reset_index(drop=True), expected.reset_index(drop=True), check_exact=True)


def test_the_old_entsoe_portal(load):
    prices = load("tables/old_prices_FR_2022.csv", "--symbol FR").read_as_of("FR")["Day-ahead Price [EUR/MWh]"]
    assert_steady(prices, "2021-12-31 23:00", 8760, "h")
    assert prices.notna().all()
    assert prices["2022-10-30 00:00":"2022-10-30 01:00"].tolist() == [100.25, 100.15]


def test_the_new_entsoe_portal(load, real):
    name, column = "tables/new_prices_FI_2025.csv", "Day-ahead Price (EUR/MWh)"
    prices = load(name, "--symbol FI").read_as_of("FI")[column]
    assert_steady(prices, "2024-12-31 23:00", 35_040, "15min")
    assert prices.tolist() == pd.read_csv(real(name))[column].tolist()


def test_fred(load):
    rates = load("tables/DGS10.csv", "--wide").read_as_of("DGS10")["value"]
    assert (len(rates), rates.isna().sum(), rates["1962-01-02"]) == (15_395, 659, 4.06)


def test_ercot(load):
    lib = load(
        "tables/ercot_dam_spp_2017-02-14_headerless.csv",
        "--symbol-column column_3 --rename column_4=price"
        " --hour-column column_2 --hour-ending --dst-column column_5 --tz America/Chicago",
    )
    assert (len(lib.symbols()), len(lib.read_many())) == (625, 625 * 24)
    prices = lib.read_as_of("HB_NORTH")["price"]
    assert_steady(prices, "2017-02-14 06:00", 24, "h")
    assert prices.iloc[[0, -1]].tolist() == [17.77, 20.21]


def test_the_eia_grid_monitor(load):
    lib = load("tables/eia930_gridmonitor_CAL_2022-04.csv", "--symbol-column 'Region Code' --hour-ending")
    demand = lib.read_as_of("CAL")["Total CAL Demand (MWh)"]
    assert_steady(demand, "2022-04-09 06:00", 182, "h")
    assert demand.iloc[[0, -1]].tolist() == [31695, 22471]


def test_the_eia_api(load):
    lib = load("tables/eia930_v2_interchange_FPC_FPL.json", "--symbol-column fromba,toba --columns value --hour-ending")
    flows = lib.read_as_of("FPC/FPL")["value"]
    assert_steady(flows, "2020-01-06 05:00", 25, "h")
    assert flows.iloc[[0, -1]].tolist() == [-329, -368]


def test_the_latest_cdc_admissions_pivot_to_a_full_panel(command, real, store):
    roles = "--symbol-column target,location --time-column target_end_date --as-of-column as_of"
    command("import", "test.vdb", "cdc", real("vintages/cdc_covidhub_time-series.parquet"), *roles.split())
    admissions = [symbol for symbol in store["cdc"].symbols() if symbol.startswith("wk inc covid hosp/")]
    store["cdc"].pivot("admissions", admissions, columns=["observation"])
    cells = store.panel("admissions").read()["observation"]
    assert cells.shape == (93, 53) and int(cells.count()) == 93 * 53
