"""`vintagedb serve` with clients that are silent or many, and with series far longer than a reply."""

import contextlib
import json
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import vintagedb
from served import ask, column, serving

ROWS = 600_000
LONG = "library=l&symbol=a"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The second vintage negates every thousandth row."""
    path = tmp_path_factory.mktemp("load") / "s.vdb"
    numbers = np.arange(1, ROWS + 1)
    with vintagedb.open(path) as store:
        for values, as_of in [(numbers, "2024-01-01T06:00Z"), (-numbers[::1000], "2024-02-01T06:00Z")]:
            rows = pa.table({"valid_time": pa.array(abs(values), pa.timestamp("s", "UTC")), "n": values})
            library = store["l"] if store.libraries() else store.create_library("l")
            library.commit_vintage("a", rows, as_of, reconstructed=False)
    return path


def connected(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def test_a_long_diff_and_its_tail_are_those_of_the_engine(path):
    revised = list(range(-1, -ROWS, -1000))
    with serving(path, "--max-rows", "600") as address:
        diff = f"/diff?{LONG}&since=2024-01-15"
        assert column(address, diff, "n_new") == revised
        assert column(address, f"{diff}&tail=301", "n_new") == revised[-301:]
        assert column(address, f"{diff}&tail=0", "n_new") == []
        assert column(address, f"{diff}&start=1970-01-02&end=1970-01-05", "n_new") == revised[87:432]
        assert b"past the limit" in ask(address, f"/diff?{LONG}&since=2023").body


def test_idle_connections_make_room_for_others_under_256_file_handles(path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        address = stack.enter_context(serving(path, "--client-timeout", "600"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 1024), limits[1]))
        for _ in range(300):
            stack.enter_context(connected(address))
        assert json.loads(ask(address, "/healthz").body)["status"] == "ok"
        with ThreadPoolExecutor(150) as pool:
            assert set(pool.map(lambda _: ask(address, "/healthz").status, range(300))) == {200}


def test_a_client_that_asks_or_takes_nothing_is_cut_off(path):
    with serving(path, "--client-timeout", "1") as address, connected(address) as idle, connected(address) as stalled:
        stalled.sendall(f"GET /series?{LONG}&provenance=true HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert idle.recv(1) == b""
        # Once the server has closed its end, it answers what is sent to it with a reset.
        with pytest.raises(ConnectionError):
            for _ in range(600):
                stalled.send(b"\r\n")
                time.sleep(0.1)
