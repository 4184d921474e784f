"""The server's time and memory on a series of 10 million rows, and on 50,000 symbols."""

import http.client
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import generators
import vintagedb
from findings import Finding, bounded
from formatting import figure
from generators import scaled
from measuring import timed

MEMORY_MB = 300
STALLED_CLIENTS = 20
BARS = "library=bars&symbol=A"
REQUESTS = {
    "`tail=5`": (f"/series?{BARS}&tail=5", 200),
    "a refused read": (f"/series?{BARS}", 400),
    "a refused diff": (f"/diff?{BARS}&since=2000-01-01", 400),
    "the page's table": (f"/page/view?{BARS}", 200),
    "the page's plot": (f"/page/plot?{BARS}&width=600", 200),
}


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self._pid, self._port = pid, port

    def request(self, target: str) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=600)
        connection.request("GET", target)
        return connection

    def ask(self, target: str, status: int) -> None:
        reply = self.request(target).getresponse()
        body = reply.read()
        if reply.status != status:
            raise RuntimeError(f"{target} gave {reply.status}: {body[:200]!r}")

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())[0]) * 1024 / 1e6


@contextmanager
def _serving(store: Path, max_rows: int) -> Iterator[Server]:
    words = [Path(sys.executable).with_name("vintagedb"), "serve", store, "--port", "0", "--max-rows", str(max_rows)]
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True) as process:
        try:
            port = re.findall(r":(\d+)/", process.stdout.readline() if process.stdout else "")[-1]
            yield Server(process.pid, int(port))
        finally:
            process.kill()


def _request(measure: str, store: Path, max_rows: int, target: str, status: int) -> Finding:
    """Each kind of request has a new server, which answers it five times."""
    with _serving(store, max_rows) as server:
        milliseconds = statistics.median(timed(server.ask, target, status)[0] for _ in range(5))
        return bounded(
            f"{measure}: peak memory", server.peak_megabytes(), " MB", MEMORY_MB, f"{figure(milliseconds)} ms"
        )


def server(folder: Path, scale: float) -> Iterator[Finding]:
    path, rows, symbols = folder / "s.vdb", scaled(10_000_000, scale, 100), scaled(50_000, scale, 10)
    bars = generators.bars(np.random.default_rng(23), generators.times(0, rows, "min"))
    names = pd.DataFrame({"symbol": generators.names(symbols), "valid_time": bars.index[0], "value": 1.0})
    with vintagedb.open(path) as store:
        store.create_library("bars").commit_vintage("A", bars)
        store.create_library("many").load(names, symbol_column="symbol", as_of=pd.Timestamp.now("UTC"))
    max_rows = rows // 10

    for name, (target, status) in REQUESTS.items():
        yield _request(f"serve {rows:,} bars, {name}", path, max_rows, target, status)
    with _serving(path, max_rows) as running, ExitStack() as clients:
        for _ in range(STALLED_CLIENTS):
            connection = running.request(f"/series?{BARS}&end={bars.index[max_rows - 1]:%Y-%m-%dT%H:%M}")
            clients.callback(connection.close)
            connection.getresponse().read(1)
        time.sleep(5)
        measure = f"serve {max_rows:,} of them to {STALLED_CLIENTS} clients that stop reading: peak memory"
        yield bounded(measure, running.peak_megabytes(), " MB", MEMORY_MB)
    for name, target in (("a search", "/page/find?find=123"), ("the first screen", "/page/view")):
        yield _request(f"serve {symbols:,} symbols, {name}", path, max_rows, target, 200)
