"""A stand-in for ENTSO-E's service on 127.0.0.1. Its values are a function of time, and its times are Unix seconds."""

import contextlib
import io
import itertools
import threading
import zipfile
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pandas as pd

from vintagedb import entsoe

TOKEN = "7c1e5b0a-made-4up0-9f3d-52aa61e0c4b8"
MARKET = "Europe/Brussels"
HOUR, DAY = 3600, 86400
QUARTER_HOURLY_PRICES = 1759269600  # 2025-09-30T22:00Z
ZONES = {"10YNL----------L": "NL", "10Y1001A1001A82H": "DE_LU", "10Y1001A1001A73I": "IT_NORD", "10YPL-AREA-----S": "PL"}
ITEMS = {"A44": ["price"], "A65": ["load"], "A69": ["solar", "offshore", "onshore"]}
KINDS = [kind for kinds in ITEMS.values() for kind in kinds]
SEQUENCE = "classificationSequence_AttributeInstanceComponent.position"
CONTRACT = "contract_MarketAgreement.type"
PSR_TYPES = {"solar": "B16", "offshore": "B18", "onshore": "B19"}


def local(time):
    """A time on the market's clock, unless it states a zone."""
    time = pd.Timestamp(time)
    return (time if time.tz else time.tz_localize(MARKET)).tz_convert("UTC")


def seconds(time):
    return int(local(time).timestamp())


def hours(start, end):
    return pd.date_range(local(start), local(end), freq="h", inclusive="left", name="valid_time", unit="ns")


def days(start, end):
    """The borders of the local days that a period touches."""
    day = datetime.fromtimestamp(start, ZoneInfo(MARKET)).replace(hour=0, minute=0)
    while day.timestamp() < end:
        yield int(day.timestamp()), int((day := day + timedelta(days=1)).timestamp())


def tags(content):
    return "".join(f"<{name}>{text}</{name}>" for name, text in content.items())


def acknowledgement(text):
    reason = tags({"Reason": tags({"code": 999, "text": text})})
    return f'<Acknowledgement_MarketDocument xmlns="urn:mock:7:0">{reason}</Acknowledgement_MarketDocument>'


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    """A ZIP of texts, which are given by their names."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


class Mock:
    def __init__(self):
        self.url = None
        self.requests = []  # The parameters of each.
        self.complaints = []
        self.faults = {}  # By the number of a request, from 0: "drop", "hang", "cut", or f(body) -> (status, body).
        self.headers = {"Retry-After": "0"}
        self.holes = []
        self.minutes = 60  # Of the forecasts.
        self.price_minutes = None  # The default is the market's at each time.
        self.currencies = {}  # By the start of a day. The default is EUR.
        self.curve = "A01"
        self.flat = 1  # For how many seconds a value stays the same.
        self.splits_periods = False  # Whether a hole lies between Periods. Under A03 it always does.
        self.sequences = [1]  # The auctions of each day, sent whatever is asked for.
        self.revision = 0
        self.longest = 31 * DAY
        self.too_long = "The interval is longer than the maximum allowed period for this item"
        self.no_data_status = 200
        self.closing = threading.Event()

    def hide(self, kinds, start="2000", end="2050"):
        self.holes += [(kind, seconds(start), seconds(end)) for kind in kinds.split()]

    def fail(self, fault, after=0, times=1):
        self.faults = {len(self.requests) + after + count: fault for count in range(times)}

    def price_in(self, currency, start, end):
        self.currencies |= {first: currency for first, _ in days(seconds(start), seconds(end))}

    def step(self, kind, time):
        if kind != "price":
            return 60 * self.minutes
        return 60 * (self.price_minutes or (15 if time >= QUARTER_HOURLY_PRICES else 60))

    def value(self, kind, time):
        """Binary fractions, so that sums and means are exact."""
        base = {"price": -50, "load": 20000, "solar": 100, "offshore": 1000, "onshore": 3000}[kind]
        return base + (time - time % self.flat) // 900 % 997 / 4 + self.revision

    def has(self, kind, time):
        return not any(hidden == kind and start <= time < end for hidden, start, end in self.holes)

    def expected(self, start, end, wind=("onshore", "offshore")):
        """The four inputs by the hour."""
        index = hours(start, end)

        def mean(kind, hour):
            times = range(hour, hour + HOUR, self.step(kind, hour))
            return sum(self.value(kind, at) if self.has(kind, at) else float("nan") for at in times) / len(times)

        parts = {
            "day_ahead_price": ["price"],
            "load_forecast": ["load"],
            "wind_forecast": wind,
            "solar_forecast": ["solar"],
        }
        starts = (index.asi8 // 10**9).tolist()
        columns = {name: [sum(mean(kind, at) for kind in kinds) for at in starts] for name, kinds in parts.items()}
        return pd.DataFrame(columns, index)

    def periods(self, kind, start, end, shift):
        step, text = self.step(kind, start), ""
        name = "price.amount" if kind == "price" else "quantity"
        splits = self.splits_periods or self.curve == "A03"
        for _, run in itertools.groupby(range(start, end, step), lambda time: not splits or self.has(kind, time)):
            times, points, last = list(run), "", None
            for position, time in enumerate(times, 1):
                value = self.value(kind, time) + shift
                if self.has(kind, time) and (self.curve == "A01" or value != last):
                    points += f"<Point><position>{position}</position><{name}>{value}</{name}></Point>"
                last = value
            ends = {"start": times[0], "end": times[-1] + step}
            ends = {end: f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%dT%H:%MZ}" for end, at in ends.items()}
            head = tags({"timeInterval": tags(ends), "resolution": f"PT{step // 60}M"})
            text += f"<Period>{head}{points}</Period>" if points else ""
        return text

    def series(self, item, code, start, end):
        if item == "A44":
            head = {"in_Domain.mRID": code, "out_Domain.mRID": code, CONTRACT: "A01"}
            for day, sequence in itertools.product(days(start, end), self.sequences):
                unit = {"currency_Unit.name": self.currencies.get(day[0], "EUR"), "price_Measure_Unit.name": "MWH"}
                yield head | unit | {SEQUENCE: sequence}, self.periods("price", *day, shift=500 * (sequence - 1))
        elif item == "A65":
            yield {"outBiddingZone_Domain.mRID": code}, self.periods("load", start, end, 0)
        else:
            for kind in ITEMS[item]:
                head = {"inBiddingZone_Domain.mRID": code, "MktPSRType": tags({"psrType": PSR_TYPES[kind]})}
                yield head, self.periods(kind, start, end, 0)

    def answer(self, query):
        """The status and the body. It raises an error for parameters that the service does not document."""
        query = dict(query)
        if query.pop("securityToken") != TOKEN:
            return 401, "<html><body><h1>Unauthorized</h1></body></html>"
        start, end = period(query)
        item, code = query["documentType"], query.get("in_Domain") or query["outBiddingZone_Domain"]
        offset = int(query.pop("offset", 0)) if item == "A44" else 0
        first = {SEQUENCE: "1"} if ZONES[code] == "DE_LU" else {}
        wanted = {
            "A44": {"in_Domain": code, "out_Domain": code, CONTRACT: "A01", **first},
            "A65": {"processType": "A01", "outBiddingZone_Domain": code},
            "A69": {"processType": "A01", "in_Domain": code},
        }[item]
        assert query.keys() == {"documentType", "periodStart", "periodEnd", *wanted}
        assert wanted.items() <= query.items() and 0 < end - start <= 28 * DAY and 0 <= offset <= 4800
        if end - start > self.longest:
            return 400, acknowledgement(self.too_long)
        series = [
            tags({"TimeSeries": tags(head | {"curveType": self.curve}) + periods})
            for head, periods in self.series(item, code, start, end)
            if periods
        ][offset : offset + 100]
        if not series:
            return self.no_data_status, acknowledgement("No matching data found for this item")
        root = "Publication_MarketDocument" if item == "A44" else "GL_MarketDocument"
        head = tags({"type": item} | ({} if item == "A44" else {"process.processType": "A01"}))
        return 200, f'<?xml version="1.0"?><{root} xmlns="urn:mock:{item}">{head}{"".join(series)}</{root}>'

    def asked(self):
        """The item, start and end of each request since this was last called."""
        requests, self.requests, self.faults = self.requests, [], {}
        return [(query["documentType"], *period(query)) for query in requests]

    def fetch(self, store, start, end, zone="NL", call=entsoe.fetch_inputs, **how):
        return call(store, zone, local(start), local(end), base_url=self.url, **how)


def period(query):
    texts = query["periodStart"], query["periodEnd"]
    assert all(len(text) == 12 for text in texts)
    return [int(datetime.strptime(text + "Z", "%Y%m%d%H%M%z").timestamp()) for text in texts]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):  # The client may hang up, or refuse the certificate.
            super().handle()

    def do_GET(self):
        mock, query = self.server.mock, dict(parse_qsl(urlsplit(self.path).query))
        fault = mock.faults.get(len(mock.requests))
        mock.requests.append(query)
        try:
            status, body = mock.answer(query)
        except (AssertionError, KeyError, ValueError):
            mock.complaints.append(query)
            status, body = 400, acknowledgement("The parameters are wrong")
        self.close_connection = isinstance(fault, str)
        if fault == "hang":
            mock.closing.wait(30)
        if fault in ("hang", "drop"):
            return
        status, body = fault(body) if callable(fault) else (status, body)
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for header in (mock.headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)


@contextlib.contextmanager
def serving(monkeypatch, tls=None):
    """A running mock, which the environment names too, so that nothing falls back to the real address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock = server.mock = Mock()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        mock.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/api"
        monkeypatch.setenv("ENTSOE_BASE_URL", mock.url)
        monkeypatch.setenv("ENTSOE_API_KEY", TOKEN)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield mock
        finally:
            mock.closing.set()
            server.shutdown()
    assert not mock.complaints


def same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_exact=True, check_freq=False)
