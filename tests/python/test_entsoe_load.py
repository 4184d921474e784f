"""`entsoe load`: saved replies, the portal's downloads and mapped tables give the right hours and knowledge times."""

import pandas as pd
import pytest

import vintagedb
from entsoe_mock import zipped
from vintagedb import entsoe

HOUR = "2024-01-20T00:00Z"
NL = "entsoe/NL_2024-09-02_"
DAY_AHEAD = "<process.processType>A01</process.processType>"


def held(store, symbol, library="entsoe.observations", **options):
    return store[library].read_as_of(symbol, **options)["value"]


@pytest.fixture
def load(store, tmp_path):
    """Loads lines as a file of zone NL."""

    def lines(*rows, **options):
        (tmp_path / "file").write_text("\n".join(rows) + "\n")
        return entsoe.load(store, tmp_path / "file", "NL", **options).values_stored

    return lines


def test_the_dutch_replies(store, real):
    files = [real(f"{NL}{name}.xml") for name in ["A44_price", "A65_load_dayahead", "A69_windsolar_dayahead"]]
    assert entsoe.load(store, files, "nl", backfill=True).values_stored == 4 * 24
    for name, answers, due in [
        ("day_ahead_price", [85.02, 104.0], "11:00"),
        ("load_forecast", [8371.2525, 11905.42], "08:00"),
        ("solar_forecast", [2423.0, 0.0], "16:00"),
        ("wind_forecast", [341.75, 130.25], "16:00"),
    ]:
        rows = store["entsoe.observations"].read_as_of(f"NL/{name}")
        assert [rows["value"][f"2024-09-02T{hour}:00Z"] for hour in (10, 21)] == pytest.approx(answers, rel=1e-15)
        assert set(rows["as_of"]) == {pd.Timestamp(f"2024-09-01T{due}Z")} and rows["vintage_reconstructed"].all()
    assert entsoe.load(store, files, "NL", backfill=True).values_stored == 0
    assert store.last_commit() == 1


def parsed(text):
    """What entsoe-py reads, by input."""
    parsers = pytest.importorskip("entsoe.parsers")
    if "<type>A44" in text:
        # It does not tell the auctions apart.
        parts = text.split("<TimeSeries>")
        first = "<TimeSeries>".join(part for part in parts if "Component.position>2<" not in part)
        return {"day_ahead_price": pd.concat([part for part in parsers.parse_prices(first).values() if len(part)])}
    if "<type>A65" in text:
        return {"load_forecast": parsers.parse_loads(text).iloc[:, 0]}
    names = {"Solar": "solar", "Wind Onshore": "wind_onshore", "Wind Offshore": "wind_offshore"}
    return {f"{names[kind]}_forecast": values for kind, values in parsers.parse_generation(text, nett=True).items()}


@pytest.mark.filterwarnings("ignore:.*HTML parser")
@pytest.mark.parametrize(
    ("zone", "name", "hours"),
    [
        ("DE", "DE_LU_2026-02-02_A44_PT15M_two_sequences", 48),
        ("DK2", "DK2_2023-12-28_A65_load_dayahead_A01", 96),
        ("ES", "ES_2025-09-29_A44_PT60M_to_PT15M", 96),
        ("FI", "FI_2024-02-08_A69_dayahead", 2 * 72),
        ("10YFR-RTE------C", "FR_2023-05-07_A44_A01", 48),
        ("NL", "NL_2024-09-02_A44_price", 24),
        ("NL", "NL_2024-09-02_A65_load_dayahead", 24),
        ("NL", "NL_2024-09-02_A69_windsolar_dayahead", 2 * 24),
    ],
)
def test_replies_agree_with_entsoe_py(store, real, zone, name, hours):
    path, zone_name = real(f"entsoe/{name}.xml"), name.split("_20")[0].replace("DK2", "DK_2")
    assert entsoe.load(store, path, zone).values_stored == hours
    native, hourly = parsed(path.read_text()), {}
    assert store["entsoe.native"].symbols() == sorted(f"{zone_name}/{name}" for name in native)
    for name, values in native.items():
        assert held(store, f"{zone_name}/{name}", "entsoe.native").to_dict() == values.to_dict()
        total = "wind_forecast" if "shore" in name else name
        hourly[total] = hourly.get(total, 0) + values.resample("h").mean()
    for name, values in hourly.items():
        assert held(store, f"{zone_name}/{name}").to_dict() == pytest.approx(values.to_dict(), rel=1e-14)


@pytest.mark.parametrize(
    ("name", "zone", "message"),
    [
        (f"{NL}A65_load_actual.xml", "NL", '"A16", actual values'),
        (f"{NL}A69_windsolar_intraday.xml", "NL", '"A40", an intraday forecast'),
        (f"{NL}A44_price.xml", "BE", "zone NL, not of BE"),
        (f"{NL}A44_price.xml", "NLL", "the nearest are NL"),
        ("entsoe/ack_no_matching_data_prices_http200.xml", "NL", "no matching data"),
        ("entsoe/error_unauthorized.html", "NL", "HTML page"),
        ("tables/old_prices_FR_2022.csv", "NL", "zone FR, not of NL"),
    ],
)
def test_real_files_that_are_refused(store, real, name, zone, message):
    with pytest.raises(vintagedb.Error, match=message):
        entsoe.load(store, real(name), zone)
    assert store.last_commit() == 0


def test_the_old_portal_file(store, real):
    assert entsoe.load(store, real("tables/old_prices_FR_2022.csv"), "FR").values_stored == 8760
    prices = held(store, "FR/day_ahead_price")
    assert list(prices.index) == list(pd.date_range("2021-12-31T23:00Z", periods=8760, freq="h"))
    assert list(prices) == list(pd.read_csv(real("tables/old_prices_FR_2022.csv")).iloc[:, 1].dropna())
    assert list(prices["2022-10-30T00:00Z":"2022-10-30T01:00Z"]) == [100.25, 100.15]


def test_the_new_portal_file(store, real):
    path = real("tables/new_prices_FI_2025.csv")
    assert entsoe.load(store, path, "FI").values_stored == 8760
    quarters = pd.read_csv(path).iloc[:, 3].set_axis(pd.date_range("2024-12-31T23:00Z", periods=35040, freq="15min"))
    native, hourly = held(store, "FI/day_ahead_price", "entsoe.native"), held(store, "FI/day_ahead_price")
    assert native.index.equals(quarters.index) and list(native) == list(quarters)
    assert list(hourly) == pytest.approx(list(quarters.resample("h").mean()), abs=1e-12)


def reply(kind="A44", head="", series="", value=9):
    return f"""<Document><type>{kind}</type>{head}<TimeSeries>{series}<Period><resolution>PT60M</resolution>
    <timeInterval><start>{HOUR}</start><end>2024-01-20T01:00Z</end></timeInterval>
    <Point><position>1</position><quantity>{value}</quantity></Point></Period></TimeSeries></Document>"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (reply(series="<in_Domain.mRID>10YBE----------2</in_Domain.mRID>"), "zone BE, not of NL"),
        (reply(series="<currency_Unit.name>GBP</currency_Unit.name>"), "GBP"),
        (reply("A65", "<process.processType>A18</process.processType>"), "a current forecast"),
        (reply(series="<price_Measure_Unit.name>KWH</price_Measure_Unit.name>"), "EUR/KWH"),
        (reply("A65", DAY_AHEAD, "<quantity_Measure_Unit.name>KWT</quantity_Measure_Unit.name>"), "KWT, not MW"),
        (reply()[:-20], "cut off"),
        (f"time,Day-ahead Price (PLN)\n{HOUR},9", "PLN"),
        (f"time,Day-ahead Price [UAH / MWh]\n{HOUR},9", "UAH"),
        (f"time,day_ahead_price_gbp\n{HOUR},9", "GBP"),
        (f"time,Day-ahead SpotPriceDKK\n{HOUR},9", "DKK"),
        (f"time,Day-ahead Price in $\n{HOUR},9", r"is in \$"),
        (f"time,day_ahead_price,Unit\n{HOUR},9,RON/MWh", "RON/MWh"),
        (f"time,load_forecast,Unit\n{HOUR},9,GW", "GW, not MW"),
        (f"time,Day-ahead Price [GBP/MWh]\n{HOUR},9", "GBP"),
        (f"time,Day-ahead Price GBP/MWh\n{HOUR},9", "GBP"),
        (f"time,Day-ahead Price [EUR/kWh]\n{HOUR},9", "kWh"),
        (f"time,Day-ahead Price [Currency/MWh],Currency\n{HOUR},9,PLN", "PLN"),
        (f"time,Area,Day-ahead Price (EUR/MWh)\n{HOUR},BZN|BE,9", "zone BE, not of NL"),
        (f"time,day_ahead_price\n{HOUR},9\n{HOUR},8", "line 3"),
        (f"time,Preis\n{HOUR},9", "--map"),
    ],
    ids=lambda text: text[-24:],
)
def test_one_bad_file_refuses_the_whole_load(store, load, tmp_path, text, message):
    load("time,day_ahead_price", f"{HOUR},1")
    (tmp_path / "good").write_text(reply())
    (tmp_path / "bad").write_text(text)
    with pytest.raises(vintagedb.InvalidInput, match=message):
        entsoe.load(store, [tmp_path / "good", tmp_path / "bad"], "NL")
    assert (store.last_commit(), list(held(store, "NL/day_ahead_price"))) == (1, [1])


@pytest.mark.parametrize(("text", "value"), [("1,234", 1234), ("-1,234.5", -1234.5), ("12,345,678.25", 12345678.25)])
def test_thousands_commas_are_read(store, load, text, value):
    load(reply(value=text))
    assert list(held(store, "NL/day_ahead_price")) == [value]


@pytest.mark.parametrize("text", ["12,5", "85,02", "0,125", "1234,567", "1.234,5", "1,234.5,6", ",123", "1,,234", "1,"])
def test_a_comma_that_may_be_a_decimal_mark_is_refused(load, text):
    with pytest.raises(vintagedb.InvalidInput, match="at position 1 is not a number"):
        load(reply(value=text))


def test_a_zip_of_replies_is_loaded_and_its_latest_revision_counts(store, tmp_path):
    files = {
        "price.xml": reply(head="<revisionNumber>1</revisionNumber>", value=1),
        "revised.xml": reply(head="<revisionNumber>2</revisionNumber>", value=2),
        "more/load.xml": reply("A65", DAY_AHEAD, value=3),
        "__MACOSX/._price.xml": "no XML",
    }
    (tmp_path / "replies.zip").write_bytes(zipped(files))
    assert entsoe.load(store, tmp_path / "replies.zip", "NL").values_stored == 2
    assert [held(store, f"NL/{name}")[HOUR] for name in ["day_ahead_price", "load_forecast"]] == [2, 3]


def test_the_documents_of_a_zip_share_the_limit_on_values(store, tmp_path):
    decades = reply().replace("2024-01-20T01:00Z", "2099-01-01T00:00Z")
    (tmp_path / "replies.zip").write_bytes(zipped({f"{at}.xml": decades for at in range(4)}))
    with pytest.raises(vintagedb.InvalidInput, match=r'replies.zip.*"3.xml" in the ZIP.*more than 2000000 values'):
        entsoe.load(store, tmp_path / "replies.zip", "NL")


def test_a_damaged_zip_gives_an_error_or_the_right_value(store, tmp_path):
    sound = zipped({"price.xml": reply()})
    (tmp_path / "replies.zip").write_bytes(sound)
    entsoe.load(store, tmp_path / "replies.zip", "NL")
    refused = 0
    for at in range(len(sound)):
        (tmp_path / "replies.zip").write_bytes(sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :])
        try:
            assert entsoe.load(store, tmp_path / "replies.zip", "NL").values_stored == 0
        except (vintagedb.InvalidInput, vintagedb.NotFound):
            refused += 1
    assert refused > len(sound) / 2


def test_a_workbook_is_not_taken_for_a_zip_of_replies(store, tmp_path):
    pytest.importorskip("openpyxl")
    pd.DataFrame({"time": [HOUR], "day_ahead_price": [7]}).to_excel(tmp_path / "prices.xlsx", index=False)
    entsoe.load(store, tmp_path / "prices.xlsx", "NL")
    assert list(held(store, "NL/day_ahead_price")) == [7]


def test_the_portals_load_and_generation_headers(store, load):
    columns = ["Day-ahead Total Load Forecast [MW] - BZN|NL", "Actual Total Load [MW] - BZN|NL"] + [
        f"Generation - {kind} [MW] {process}/ BZN|NL"
        for kind in ["Solar", "Wind Offshore", "Wind Onshore"]
        for process in ["Intraday", "Day Ahead"]
    ]
    load(",".join(["MTU (CET/CEST)", *columns]), "20.01.2024 01:00 - 20.01.2024 02:00,1,2,4,8,16,32,64,128")
    assert [held(store, f"NL/{name}_forecast")[HOUR] for name in ["load", "solar", "wind"]] == [1, 8, 160]


def test_a_mapped_table_in_local_time_leaves_holes_as_holes(store, load):
    rows = [f"20/01/24 0{at // 2 + 1}:{at % 2 * 3}0,{at},{'' if at == 3 else 10}" for at in range(6)]
    assert load("t,on,off", *rows, mapping={"wind": ["on", "off"]}, tz="CET", date_format="%d/%m/%y %H:%M") == 2
    assert held(store, "NL/wind_forecast").rename(lambda time: time.hour).to_dict() == {0: 10.5, 2: 14.5}


def test_a_revision_is_a_new_vintage_and_a_null_overwrites_nothing(store, load):
    load("time,day_ahead_price,load_forecast", f"{HOUR},1,5", backfill=True)
    assert load("time,day_ahead_price,load_forecast", f"{HOUR},2,", backfill=True) == 1
    assert [held(store, "NL/day_ahead_price", as_of=as_of)[HOUR] for as_of in ["2024-02-01", None]] == [1, 2]
    assert held(store, "NL/load_forecast")[HOUR] == 5


def test_a_backfill_does_not_date_back_a_revision_of_a_witnessed_value(store, load):
    load("time,day_ahead_price", f"{HOUR},1", as_of="2024-01-21T00:00Z")
    load("time,day_ahead_price", f"{HOUR},2", backfill=True)
    assert 2 not in list(held(store, "NL/day_ahead_price", as_of="2024-01-20"))
    assert held(store, "NL/day_ahead_price")[HOUR] == 2


@pytest.mark.parametrize("backfill", [False, True])
def test_the_kinds_of_wind_add_up_across_loads(store, load, backfill):
    for kind, value, total in [("onshore", 1, 1), ("offshore", 2, 3), ("offshore", 5, 6)]:
        load(f"time,wind_{kind}_forecast", f"{HOUR},{value}", backfill=backfill)
        assert list(held(store, "NL/wind_forecast")) == [total]


def test_a_file_that_lacks_a_reported_kind_of_wind_does_not_lower_the_total(store, load):
    header = "time,wind_onshore_forecast,wind_offshore_forecast"
    for offshore in [200, ""]:
        load(header, f"{HOUR},1,{offshore}")
    with pytest.raises(vintagedb.InvalidInput, match="leave it out of the mapping"):
        load(header, f"{HOUR},1,", mapping={"wind": ["wind_onshore_forecast", "wind_offshore_forecast"]})
    assert list(held(store, "NL/wind_forecast")) == [201]


def test_hourly_prices_beside_a_quarter_hourly_load(store, load):
    rows = [f"2024-01-20T0{hour}:{at * 15:02}Z,{'' if at else 50},{at}" for hour in range(3) for at in range(4)]
    assert load("time,day_ahead_price,load_forecast", *rows) == 6
    assert [list(held(store, f"NL/{name}")) for name in ["day_ahead_price", "load_forecast"]] == [[50] * 3, [1.5] * 3]


def test_a_last_quarter_is_not_taken_for_an_hour(store, load):
    times = pd.date_range("2024-01-20 22:00", periods=6, freq="15min").strftime("%d.%m.%Y %H:%M")
    load("MTU (UTC),Day-ahead Price (EUR/MWh)", *[f"{times[at]} - {times[at + 1]},{at}" for at in range(5)])
    assert list(held(store, "NL/day_ahead_price")) == [1.5]


def test_a_stray_minute_is_refused_and_does_not_cost_the_day(load):
    with pytest.raises(vintagedb.InvalidInput, match="line 3"):
        load("time,day_ahead_price", f"{HOUR},1", "2024-01-20T01:01Z,2")


def test_a_load_that_fails_leaves_no_new_store(tmp_path):
    with pytest.raises(vintagedb.NotFound):
        entsoe.load(tmp_path / "new.vdb", tmp_path / "missing.csv", "NL")
    assert not (tmp_path / "new.vdb").exists()
