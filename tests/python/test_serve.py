"""The routes of `vintagedb serve`, and who may ask for them."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pyarrow as pa
import pytest

import vintagedb
from served import ODD_NAMES, TOKEN, ask, column, days, make_store, serving

GDP = "library=macro&symbol=GDP"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("serve"))


@pytest.fixture(scope="module")
def address(path):
    with serving(path) as address:
        yield address


@pytest.mark.parametrize(
    ("target", "name", "then", "now"),
    [
        ("/libraries?", "name", ["macro"], ["macro", "odd"]),
        ("/symbols?library=macro", "symbol", ["GDP"], ["GDP", "late"]),
        (f"/series?{GDP}", "value", [1.5, 2.5], [1.5, 2.25, 3.5, 4.5]),
        (f"/series?{GDP}&start=2024-01-02&end=2024-01-03", "value", [2.5], [2.25, 3.5]),
        (f"/series?{GDP}&tail=1&provenance=true", "source", ["archive"], ["office"]),
        (f"/series?{GDP}&at_commit=first", "value", [1.5, 2.5], [1.5, 2.5]),
        (f"/series?{GDP}&exclude_reconstructed=true&start=2024-01-02", "value", [], [2.25, 3.5, 4.5]),
        ("/series?library=macro&symbol=late", "value", [], [9.5]),
        (f"/vintages?{GDP}", "vintage_reconstructed", [True], [True, False, False]),
        (f"/history?{GDP}&start=2024-01-02&end=2024-01-02", "value", [2.5], [2.5, 2.75, 2.25]),
        (f"/diff?{GDP}&since=2024-02-01", "value_new", [], [2.25, 3.5, 4.5]),
        ("/curve?commodity=both&end=2024-01-01", "value", [1.5], [1.5, 9.5]),
        ("/panel?panel=prices&symbols=A&variables=close", "close", [1, 2], [1, 2, 3]),
        ("/panel?panel=prices&start=2024-01-02", "close", [2, 20], [2, 20, 3, 30]),
    ],
)
def test_a_route_answers_what_was_known(address, target, name, then, now):
    assert column(address, f"{target}&as_of=2024-02-29T23:59:59.999999999Z", name) == then
    assert column(address, target, name) == now


def test_panels_and_plots_show_what_was_known(address):
    assert column(address, "/panels?as_of=2024-01-31", "name") == []
    assert column(address, "/panels?as_of=2024-02-01", "name") == ["prices"]
    fan = ask(address, f"/plot?{GDP}&as_of=2024-03-15")
    assert fan.getheader("Content-Type") == "image/svg+xml"
    assert b"as of 2024-03-01" in fan.body and b"2024-04-01" not in fan.body
    assert b"GDP: value for 2024-01-02" in ask(address, f"/plot?{GDP}&valid_time=2024-01-02").body
    assert b"3 of 4 cells" in ask(address, "/plot?panel=prices&as_of=2024-02-15").body


@pytest.mark.parametrize(
    ("name", "media", "decode"),
    [
        ("json", "application/json", lambda body: json.loads(body)[0]["value"]),
        ("csv", "text/csv", lambda body: float(body.removeprefix(b"valid_time,value\n2024-01-04T00:00:00Z,"))),
        (
            "arrow",
            "application/vnd.apache.arrow.stream",
            lambda body: pa.ipc.open_stream(body).read_all()[1][0].as_py(),
        ),
        (
            "arrow-file",
            "application/vnd.apache.arrow.file",
            lambda body: pa.ipc.open_file(body).read_all()[1][0].as_py(),
        ),
    ],
)
def test_formats_are_chosen_by_accept_or_by_name(address, name, media, decode):
    reply = ask(address, f"/series?{GDP}&tail=1", Accept=f"text/html, {media};q=0.9")
    assert reply.getheader("Content-Type").startswith(media) and decode(reply.body) == 4.5
    assert ask(address, f"/series?{GDP}&tail=1&format={name}", Accept="text/csv").body == reply.body


def test_odd_names_are_just_names_and_formulas_are_neutralised(address):
    assert column(address, "/symbols?library=odd", "symbol") == sorted(ODD_NAMES)
    for number, name in enumerate(ODD_NAMES):
        query = urlencode({"library": "odd", "symbol": name})
        assert column(address, f"/series?{query}", "<b>,n") == [2**60 + number]
        picture = ask(address, f"/plot?{query}").body
        assert picture.startswith(b"<svg") and b"<script" not in picture and b"<img" not in picture
    assert ask(address, f"/series?{query}&format=csv").body.endswith(b",'=<i>1</i>\n")
    assert ask(address, f"/series?{query}&format=csv&raw=true").body.endswith(b",=<i>1</i>\n")


@pytest.mark.parametrize(
    ("target", "status", "words"),
    [
        (f"/series?{GDP}&asof=2024-02-15", 400, 'no parameter "asof"; it takes ahead, as_of,'),
        (f"/series?{GDP}&as_of=", 400, "not a time"),
        (f"/series?{GDP}&as_of=2024&as_of=2025", 400, "given twice"),
        (f"/series?{GDP}&format=xml", 400, '"xml"'),
        ("/series?library=macro", 400, "symbol is missing"),
        ("/series?library=macro&symbol=%3Cscript%3E", 404, 'no symbol "<script>"'),
        ("/panel?panel=none", 404, 'no panel "none"'),
        ("/a/../b", 404, "no route"),
    ],
)
def test_a_refusal_says_why(address, target, status, words):
    reply = ask(address, target)
    assert (reply.status, reply.getheader("Content-Type")) == (status, "application/json")
    assert words in json.loads(reply.body)["error"] and reply.getheader("X-Content-Type-Options") == "nosniff"


def test_it_only_reads_and_only_for_this_machines_names(address):
    assert [ask(address, "/libraries", method).status for method in ["HEAD", "POST", "DELETE"]] == [200, 405, 405]
    for target in ["/", "/libraries"]:
        for host in ["localhost", "LOCALHOST:1", "[::1]:8750"]:
            assert ask(address, target, Host=host).status == 200
        for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "other.test@localhost", ""]:
            assert ask(address, target, Host=host).status == 403


def test_the_token_and_the_row_limit(path):
    with serving(path, "--max-rows", "3", token=TOKEN) as address:
        assert ask(address, "/").status == 200
        for wrong in ["", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", TOKEN]:
            assert ask(address, f"/series?{GDP}", Authorization=wrong).status == 401
        right = {"Authorization": f"Bearer {TOKEN}"}
        assert json.loads(ask(address, "/healthz", **right).body)["max_rows"] == 3
        assert column(address, f"/series?{GDP}&tail=3", "value", **right) == [2.25, 3.5, 4.5]
        for target in [f"/series?{GDP}", "/panel?panel=prices"]:
            reply = ask(address, target, **right)
            assert reply.status == 400 and b"past the limit of 3" in reply.body


def test_a_long_reply_comes_whole_in_parts(tmp_path):
    rows = 150_000
    with vintagedb.open(tmp_path / "s.vdb") as store:
        times = pa.array(range(rows), pa.timestamp("s", "UTC"))
        store.create_library("l").commit_vintage("a", pa.table({"valid_time": times, "n": range(rows)}))
    with serving(tmp_path / "s.vdb") as address:
        target = "/series?library=l&symbol=a"
        assert column(address, target, "n") == list(range(rows))
        assert column(address, f"{target}&tail=70001", "n") == list(range(rows - 70_001, rows))
        reply = ask(address, f"{target}&format=arrow-file")
        assert reply.headers["Transfer-Encoding"] == "chunked"
        assert pa.ipc.open_file(reply.body).read_all()["n"].to_pylist() == list(range(rows))


def test_it_refuses_to_start_unguarded(command, path, address, monkeypatch):
    monkeypatch.delenv("VINTAGEDB_TOKEN", raising=False)
    # The port is taken by this module's server, so even a broken guard would not come to listen.
    serve = ["serve", path, "--port", address.split(":")[1]]
    assert "VINTAGEDB_TOKEN" in command(*serve, "--host", "0.0.0.0", status=2).stderr
    assert "16 or more" in command(*serve, "--token", "short", status=2).stderr


def test_it_sees_whole_commits_of_a_live_writer(tmp_path):
    path, target = make_store(tmp_path), "/series?library=macro&symbol=late"
    with serving(path) as address, vintagedb.open(path) as store, ThreadPoolExecutor(1) as pool:
        with store.transaction() as open_one:
            open_one["macro"].commit_vintage("late", days([0.0] * 50))
            assert column(address, target, "value") == [9.5]
        writing = pool.submit(lambda: [store["macro"].commit_vintage("late", days([n / 1] * 50)) for n in range(30)])
        last = 0
        while not writing.done():
            values = column(address, target, "value")
            assert values == [values[0]] * 50 and values[0] >= last
            last = values[0]
        assert json.loads(ask(address, "/healthz").body)["commit"] == writing.result()[-1].commit
        assert column(address, target, "value") == [29] * 50
        assert column(address, f"{target}&as_of=2024-04-01", "value") == [9.5]


@pytest.mark.parametrize(
    "target", ["/history?provenance=true", "/vintages?start=2024", "/plot?format=csv", "/plot?tail=1"]
)
def test_a_parameter_that_would_do_nothing_is_refused(address, target):
    reply = ask(address, f"{target}&{GDP}")
    assert reply.status == 400 and b"has no parameter" in reply.body


def test_the_server_follows_a_store_that_is_restored(tmp_path):
    path = make_store(tmp_path)
    with vintagedb.open(path) as store:
        store.backup(tmp_path / "backup")
        store.drop_library("odd")
    with serving(path) as address:
        assert column(address, "/libraries", "name") == ["macro"]
        path.rename(tmp_path / "old")
        (tmp_path / "backup").rename(path)
        assert column(address, "/libraries", "name") == ["macro", "odd"]
