"""A small store with known revisions, and `vintagedb serve` on it."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import xarray as xr

import vintagedb

TOKEN = "0123456789abcdef"
ODD_NAMES = ["<script>", "a/../b", "<img src=x onerror=alert(1)>", " é & + , #? "]
SYMBOLOGY = """
[instruments]
OLD = { library = "macro", symbol = "GDP" }
NEW = { library = "macro", symbol = "late" }
[curves]
both = ["OLD", "NEW"]
"""


def days(values, start="2024-01-01", column="value"):
    return pd.DataFrame({"valid_time": pd.date_range(start, periods=len(values)), column: values})


def closes(rows, start):
    labels = {"timestamp": pd.date_range(start, periods=len(rows)), "symbol": ["A", "B"]}
    return xr.Dataset({"close": (("timestamp", "symbol"), np.array(rows, float))}, labels)


def make_store(folder):
    """By mid-February only the first vintage of GDP and the first two days of the panel were known."""
    path = folder / "s.vdb"
    with vintagedb.open(path) as store:
        macro = store.create_library("macro")
        macro.commit_vintage("GDP", days([1.5, 2.5]), "2024-02-01", source="archive", reconstructed=True)
        store.pin("first")
        macro.commit_vintage("GDP", days([1.5, 2.75, 3.5]), "2024-03-01", source="office", reconstructed=False)
        macro.commit_vintage("GDP", days([1.5, 2.25, 3.5, 4.5]), "2024-04-01", source="office", reconstructed=False)
        macro.commit_vintage("late", days([9.5]), "2024-04-01", reconstructed=False)
        odd = store.create_library("odd")
        for number, name in enumerate(ODD_NAMES):
            frame = days([2**60 + number], column="<b>,n").assign(note="=<i>1</i>")
            odd.commit_vintage(name, frame, "2024-04-01", source="<u>", reconstructed=False)
        store.panel("prices").write(closes([[1, None], [2, 20]], "2024-01-01"), as_of="2024-02-01")
        store.panel("prices").append(closes([[3, 30]], "2024-01-03"), as_of="2024-03-01")
        (folder / "ids.toml").write_text(SYMBOLOGY)
        store.load_symbology(folder / "ids.toml")
    return path


@contextlib.contextmanager
def serving(path, *options, token=None):
    """The `host:port` of a server on loopback, which is stopped afterwards."""
    words = [sys.executable, "-m", "vintagedb", "serve", str(path), "--port", "0", *options]
    environment = {name: value for name, value in os.environ.items() if name != "VINTAGEDB_TOKEN"}
    environment |= {"VINTAGEDB_TOKEN": token} if token else {}
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://(127\.0\.0\.1:\d+)/", server.stdout.readline())[1]
        finally:
            server.kill()


def ask(address, target, method="GET", **headers):
    connection = http.client.HTTPConnection(address, timeout=30)
    connection.request(method, target, headers=headers)
    reply = connection.getresponse()
    reply.body = reply.read()
    connection.close()
    return reply


def column(address, target, name, **headers):
    reply = ask(address, target, **headers)
    assert reply.status == 200, reply.body
    return [row[name] for row in json.loads(reply.body)]
