"""Hours in another currency or unit are reported and passed over, and never stored."""

import pytest

from entsoe_mock import CONTRACT, KINDS, TOKEN, local, same, serving, zipped
from vintagedb import NotFound, entsoe

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RANGE = "2019-11-18", "2019-11-22"
IN_ZLOTY = "2019-11-18", "2019-11-20"
NOTICE = "day_ahead_price of PL is in PLN/MWh, not EUR/MWh, for 48 hours of 2019-11-17.*2019-11-19.*passed over"
NAN = float("nan")


@pytest.fixture
def mock(monkeypatch):
    with serving(monkeypatch) as running:
        running.price_in("PLN", *IN_ZLOTY)
        yield running


def in_euros(mock, start, end):
    """The inputs, without the prices of the days in zloty."""
    expected = mock.expected(start, end)
    expected.loc[expected.index < local(IN_ZLOTY[1]), "day_ahead_price"] = NAN
    return expected


def assert_only_euros_are_stored(store, mock):
    for library in ["entsoe.observations", "entsoe.native"]:
        history = store[library].history("PL/day_ahead_price")
        assert history["value"].to_dict() == mock.expected(IN_ZLOTY[1], RANGE[1]).day_ahead_price.to_dict()


@pytest.mark.parametrize("backfill", [False, True])
def test_a_window_in_zloty_does_not_stop_the_fetch(store, mock, backfill):
    start = "2019-10-01"
    mock.price_in("PLN", start, IN_ZLOTY[1])
    with pytest.warns(UserWarning, match="PLN/MWh, not EUR/MWh, for 1201 hours") as warned:
        frame = mock.fetch(store, start, RANGE[1], "PL", backfill=backfill)
    assert len(warned) == 1
    same(frame, in_euros(mock, start, RANGE[1]))
    assert_only_euros_are_stored(store, mock)


def test_a_cached_result_is_reported_again(store, mock):
    for cache_hits in [0, 1]:
        with pytest.warns(UserWarning, match=NOTICE):
            frame = mock.fetch(store, *RANGE, "PL")
        assert frame.attrs["report"]["cache_hits"] == cache_hits
        same(frame, in_euros(mock, *RANGE))
    with pytest.warns(UserWarning, match=NOTICE):
        assert not mock.fetch(store, *RANGE, "PL", output="arrow").schema.metadata


def test_only_the_hours_that_were_asked_for_are_reported(store, mock):
    with pytest.warns(UserWarning, match="for 1 hour of"):
        mock.fetch(store, "2019-11-19 23:00", RANGE[1], "PL")


def test_a_day_in_both_currencies_is_stored_in_euros_without_a_warning(store, mock):
    def with_zloty_first(body):
        series = body[body.index("<TimeSeries>") : body.rindex("</Publication")]
        in_zloty = (
            series.replace("EUR", "PLN").replace("<price.amount>-", "<price.amount>").replace("</price", "1</price")
        )
        return 200, body.replace(series, in_zloty + series)

    mock.fail(with_zloty_first)
    mock.fetch(store, IN_ZLOTY[1], RANGE[1], "PL")
    assert_only_euros_are_stored(store, mock)


def test_a_range_with_nothing_but_another_currency_says_so(store, mock):
    mock.hide(" ".join(set(KINDS) - {"price"}))
    with pytest.raises(NotFound, match=f"no usable value for PL.*{NOTICE}"):
        mock.fetch(store, *IN_ZLOTY, "PL")


def test_converted_prices_fill_the_gap(store, mock, tmp_path):
    with pytest.warns(UserWarning, match=NOTICE):
        mock.fetch(store, *RANGE, "PL")
    converted = mock.expected(*IN_ZLOTY).day_ahead_price.rename("Day-ahead price in EUR (from PLN)")
    converted.to_csv(tmp_path / "converted.csv")
    entsoe.load(store, tmp_path / "converted.csv", "PL")
    same(mock.fetch(store, *RANGE, "PL"), mock.expected(*RANGE))


def test_a_token_that_is_echoed_as_a_currency_is_in_no_warning(store, mock):
    mock.price_in(TOKEN, *IN_ZLOTY)
    with pytest.warns(UserWarning, match=r"is in \?/MWh"):
        mock.fetch(store, *RANGE, "PL")


def test_wind_is_not_summed_without_a_kind_that_came_in_another_unit(store, mock):
    offshore = "<psrType>B18</psrType></MktPSRType>"
    unit = "<quantity_Measure_Unit.name>KWT</quantity_Measure_Unit.name>"
    mock.fail(lambda body: (200, body.replace(offshore, offshore + unit)), after=2)
    span = IN_ZLOTY[1], RANGE[1]
    with pytest.warns(UserWarning, match="wind_offshore_forecast of PL is in KWT, not MW.*all their wind and solar"):
        frame = mock.fetch(store, *span, "PL")
    same(frame, mock.expected(*span).assign(wind_forecast=NAN, solar_forecast=NAN))


def saved_reply(mock):
    code = "10YPL-AREA-----S"
    query = {"documentType": "A44", "in_Domain": code, "out_Domain": code, CONTRACT: "A01", "securityToken": TOKEN}
    period = {"periodStart": f"{local(RANGE[0]):%Y%m%d%H%M}", "periodEnd": f"{local(RANGE[1]):%Y%m%d%H%M}"}
    _, body = mock.answer(query | period)
    return body.encode()


def saved_zip(mock):
    return zipped({"prices.xml": saved_reply(mock)})


def saved_table(mock):
    table = mock.expected(*RANGE)[["day_ahead_price"]].assign(Currency=["PLN"] * 48 + ["EUR"] * 48)
    return table.to_csv().encode()


@pytest.mark.parametrize("saved", [saved_reply, saved_zip, saved_table])
def test_a_file_that_is_partly_in_euros_is_loaded_with_a_warning(store, mock, tmp_path, saved):
    (tmp_path / "file").write_bytes(saved(mock))
    with pytest.warns(UserWarning, match="is in PLN.*for 48 hours") as warned:
        assert entsoe.load(store, tmp_path / "file", "PL").values_stored == 48
    assert warned[0].filename == __file__
    assert_only_euros_are_stored(store, mock)


def test_the_commands_warn(command, mock, tmp_path):
    (tmp_path / "reply.xml").write_bytes(saved_reply(mock))
    span = "--start", RANGE[0], "--end", RANGE[1]
    fetched = command("entsoe", "fetch", "s.vdb", "--base-url", mock.url, "--zone", "PL", *span)
    loaded = command("entsoe", "load", "s.vdb", "reply.xml", "--zone", "PL")
    for done in [fetched, loaded]:
        assert "warning: day_ahead_price of PL is in PLN/MWh" in done.stderr


def test_the_pipeline_goes_through_a_range_without_a_price_in_euros(store, mock):
    with pytest.warns(UserWarning, match="PLN") as warned:
        rows = mock.fetch(store, "2019-11-19", "2019-11-20", "PL", call=entsoe.run_feature_pipeline)
    assert warned[0].filename.endswith("entsoe_mock.py")
    assert rows.empty and rows.attrs["report"]["rows_skipped"] == {"day_ahead_price": 24}
