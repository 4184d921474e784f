"""What the service may answer, and what may go wrong with it, against the mock."""

import re
import zipfile

import pytest

import vintagedb
from entsoe_mock import DAY, KINDS, TOKEN, acknowledgement, same, serving, zipped
from vintagedb import InvalidInput, NotFound, StorageError, entsoe

RANGE = "2024-06-03", "2024-06-04"


@pytest.fixture
def mock(monkeypatch):
    with serving(monkeypatch) as running:
        yield running


def reply(status, body=""):
    return lambda _: (status, body)


def edited(old, new):
    return lambda body: (200, body.replace(old, new))


@pytest.mark.parametrize("sequences", [[2, 1], [2]])
def test_the_second_auction_is_never_taken(store, mock, sequences):
    mock.sequences, expected = sequences, mock.expected(*RANGE)
    same(mock.fetch(store, *RANGE, "DE"), expected if 1 in sequences else expected.assign(day_ahead_price=float("nan")))


@pytest.mark.parametrize("end", ["2024-06-11", "2024-06-12"])
def test_prices_are_paged(store, mock, end):
    mock.sequences = range(10, 0, -1)  # Ten days fill a page exactly.
    same(mock.fetch(store, "2024-06-01", end, "it"), mock.expected("2024-06-01", end))
    assert [query.get("offset") for query in mock.requests] == ["0", "100", None, None]


@pytest.mark.parametrize("status", [200, 400])
def test_no_data_is_an_empty_answer_unless_it_is_all(store, mock, status):
    mock.no_data_status = status
    mock.hide("load")
    same(mock.fetch(store, *RANGE), mock.expected(*RANGE))
    mock.hide(" ".join(KINDS))
    with pytest.raises(NotFound, match=r"no value at all for DE_LU.*DE_AT_LU"):
        mock.fetch(store, "2017-01-01", "2017-01-02", "DE")


def test_no_request_meets_the_limit_of_a_month(store, mock):
    span = "2024-10-01", "2024-11-03"
    same(mock.fetch(store, *span, backfill=True), mock.expected(*span))
    assert len(mock.requests) == 6


@pytest.mark.parametrize("backfill", [False, True])
def test_a_period_that_is_too_long_is_halved(store, mock, backfill):
    mock.longest, span = 3 * DAY, ("2024-10-25", "2024-10-29")
    same(mock.fetch(store, *span, backfill=backfill), mock.expected(*span))
    assert [(end - start) // 3600 for _, start, end in mock.asked()] == [
        97,
        48,
        25 if backfill else 48,
        24 if backfill else 1,
    ] * 3


@pytest.mark.parametrize(
    "wording",
    [
        "The number of instances (112) exceeds the allowed maximum (100) for data item ENERGY_PRICES",
        "The amount of requested data exceeds allowed limit. Max allowed: 200 documents, Requested: 260 documents",
        "The requested data to be gathered via the offset parameter exceeds the allowed limit",
    ],
)
@pytest.mark.parametrize("status", [200, 400])
def test_each_wording_of_too_much_data_halves_the_period(store, mock, wording, status):
    span = "2024-06-03", "2024-06-05"
    mock.fail(reply(status, acknowledgement(wording)))
    same(mock.fetch(store, *span), mock.expected(*span))
    assert [(end - start) // DAY for _, start, end in mock.asked()] == [2, 1, 1, 2, 2]


def test_positions_and_quantities_may_have_thousands_commas(store, mock):
    def with_commas(body):
        body = re.sub(r"(?<=>)(\d+)(\d{3}(\.\d+)?</(position|quantity)>)", r"\1,\2", body)
        assert "<position>1,001<" in body and re.search(r"<quantity>\d+,\d{3}\.", body)
        return 200, body

    span = "2024-06-01", "2024-06-12"
    mock.minutes = 15
    mock.fail(with_commas, after=1, times=2)
    same(mock.fetch(store, *span), mock.expected(*span))


def one_document_a_series(body):
    head, *series = body.replace("</TimeSeries>", "<TimeSeries>").split("<TimeSeries>")
    tail = series.pop()
    return {f"{at}.xml": f"{head}<TimeSeries>{text}</TimeSeries>{tail}" for at, text in enumerate(series) if text}


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_a_reply_may_be_a_zip_of_documents(store, mock, compression):
    span = "2024-06-01", "2024-06-12"
    others = {"folder/": "", "none.xml": acknowledgement("No matching data found")}
    mock.sequences = range(10, 0, -1)  # So that the prices take two pages.
    mock.fail(lambda body: (200, zipped(others | one_document_a_series(body), compression)), times=4)
    same(mock.fetch(store, *span), mock.expected(*span))
    assert [query.get("offset") for query in mock.requests] == ["0", "100", None, None]


def test_an_empty_zip_is_an_empty_answer(store, mock):
    mock.fail(reply(200, zipped({})))
    same(mock.fetch(store, *RANGE), mock.expected(*RANGE).assign(day_ahead_price=float("nan")))


def packed(files):
    return lambda body: (200, zipped(files(body)))


@pytest.mark.parametrize("fault", [reply(429), reply(503), "drop", "cut", "hang"])
def test_a_passing_failure_is_tried_again(store, mock, fault):
    mock.fail(fault, after=1)
    frame = mock.fetch(store, *RANGE, request_timeout="500ms" if fault == "hang" else None)
    same(frame, mock.expected(*RANGE))
    assert frame.attrs["report"]["requests_made"] == len(mock.requests) == 4


ENTITY = '<!DOCTYPE a [<!ENTITY one "1">]><GL_'
FAULTS = {
    "rate": (reply(429, TOKEN), 4, "limits the rate.*run it again"),
    "down": (reply(503, TOKEN), 4, "unavailable.*503"),
    "token": (reply(401, f"<html>{TOKEN}</html>"), 1, "refused the token.*ENTSOE_API_KEY"),
    "html": (reply(200, f"<!DOCTYPE html><html>{TOKEN}</html>"), 1, "HTML page"),
    "empty": (reply(200), 1, "not XML"),
    "cut off": (lambda body: (200, body[: body.rindex("<Point>")]), 1, "cut off"),
    "refusal": (reply(400, acknowledgement(f"Not for {TOKEN}")), 1, "refused.*Not for <token>"),
    "too long": (reply(400, acknowledgement("Past the maximum allowed period")), 1, "too long"),
    "actuals": (edited("processType>A01", "processType>A16"), 1, "A16.*actual values"),
    "intraday": (edited("processType>A01", "processType>A40"), 1, "A40.*intraday"),
    "item": (edited("A65", "A69"), 1, "another item"),
    "zone": (edited("10YNL----------L", "10YBE----------2"), 1, "zone BE, not of NL"),
    "declared entity": (
        lambda body: (200, body.replace("<GL_", ENTITY).replace(">1<", ">&one;<")),
        1,
        "never expanded",
    ),
    "entity": (edited(">1<", ">&one;<"), 1, "never expanded"),
    "echo in a field": (edited("PT60M", TOKEN), 1, "resolution"),
    "redirect": (reply(302), 1, "HTTP 302"),
    "zip cut off": (lambda body: (200, zipped({"a.xml": body})[:-30]), 1, "ZIP cannot be unpacked"),
    "zip bomb": (packed(lambda body: dict.fromkeys("abc", body + " " * (22 << 20))), 1, "unpacks to more.*64 MiB"),
    "zip of many": (packed(lambda _: dict.fromkeys(map(str, range(10_001)), "")), 1, "limit of 10000 files"),
    "zip in a zip": (packed(lambda body: {"in.zip": zipped({"a.xml": body})}), 1, '"in.zip" in the ZIP'),
    "zip of two items": (packed(lambda body: {"a": body, "b": body.replace("A65", "A69")}), 1, "another item"),
    "zip with a refusal": (packed(lambda body: {"a": body, "b": acknowledgement("Not now")}), 1, "refused.*Not now"),
    "echo in a zip": (packed(lambda body: {"x" * 85 + TOKEN: body.replace("PT60M", TOKEN)}), 1, "resolution"),
    "oversized": (lambda body: (200, body + " " * (64 << 20)), 1, "limit of 64 MiB"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_an_error_is_clear_and_a_rerun_resumes(store, mock, name):
    fault, tries, message = FAULTS[name]
    mock.headers["Location"] = mock.url
    mock.fail(fault, after=1, times=9)
    with pytest.raises(StorageError, match=f"load_forecast of NL.*{message}") as raised:
        mock.fetch(store, *RANGE)
    assert len(mock.asked()) == 1 + tries and TOKEN[:12] not in str(raised.value)
    assert store["entsoe.observations"].symbols() == ["NL/day_ahead_price"]
    if name in ("down", "token", "html", "cut off", "actuals"):
        same(mock.fetch(store, *RANGE), mock.expected(*RANGE))
        assert [item for item, *_ in mock.asked()] == ["A65", "A69"]


def test_a_ban_is_not_waited_for(store, mock):
    mock.headers["Retry-After"] = "600"
    mock.fail(reply(429))
    with pytest.raises(StorageError, match=r"429.*ten minutes"):
        mock.fetch(store, *RANGE)
    assert len(mock.requests) == 1


def test_wrong_arguments_make_no_request(store, mock, monkeypatch):
    with pytest.raises(vintagedb.Error, match=r"DE_LV.*DE_LU"):
        mock.fetch(store, *RANGE, "DE_LV")
    with pytest.raises(InvalidInput, match=r"the end .* after the start"):
        mock.fetch(store, *reversed(RANGE))
    with pytest.raises(InvalidInput, match="no query") as raised:
        entsoe.fetch_inputs(store, "NL", *RANGE, base_url=f"{mock.url}?securityToken={TOKEN}")
    assert TOKEN not in str(raised.value)
    monkeypatch.delenv("ENTSOE_API_KEY")
    with pytest.raises(InvalidInput, match=r"no token.*ENTSOE_API_KEY"):
        mock.fetch(store, *RANGE)
    assert not mock.requests
    with pytest.raises(StorageError, match="refused the token"):
        mock.fetch(store, *RANGE, token="wrong & odd")
    assert mock.requests[0]["securityToken"] == "wrong & odd"


def test_the_token_is_in_no_output_and_no_stored_byte(command, mock, tmp_path):
    words = "entsoe", "fetch", "s.vdb", "--base-url", mock.url, "--zone", "NL", "--start", RANGE[0], "--end", RANGE[1]
    mock.fail(reply(400, acknowledgement(f"Not for securityToken={TOKEN}")), after=1)
    failed = command(*words, status=1)
    mock.fail(edited("<type>", f"<mRID>{TOKEN}</mRID><type>"), times=2)
    done = command(*words)
    assert "requests made: 2" in done.stdout and "Not for" in failed.stderr
    assert TOKEN not in failed.stdout + failed.stderr + done.stdout + done.stderr
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    with vintagedb.open(tmp_path / "s.vdb") as store:  # Its files may be compressed.
        for library in map(store.__getitem__, store.libraries()):
            assert not any(TOKEN in library.vintages(symbol).to_csv() for symbol in library.symbols())
        assert store["entsoe.observations"].vintages("NL/load_forecast").source_url.iloc[0].startswith(mock.url)
