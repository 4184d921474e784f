"""Machines that lack something: zone files, or file handles."""

import os
import shutil
import subprocess
import sys
from importlib.resources import files

import pandas as pd

import vintagedb

ROWS = pd.DataFrame({"n": 1.0}, index=pd.date_range("2024-01-01", periods=3))


def run(program, *args, **environment):
    words = [sys.executable, "-c", program, *map(str, args)]
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


WITHOUT_ZONES = """
import sys, pandas as pd, vintagedb
lib = vintagedb.open(sys.argv[1]).create_library("l")
local = pd.DatetimeIndex(["2024-07-01"], tz="America/Chicago")
lib.commit_vintage("a", pd.DataFrame({"then": local}, index=local), as_of="2024-07-02 08:30 Europe/Berlin")
row = lib.read_as_of("a").iloc[0]
print(row["as_of"], row["then"], sep="\\n")
words = ["vintagedb", "import", sys.argv[1], "l", sys.argv[2], "--symbol", "b", "--tz", "Asia/Tokyo"]
print(vintagedb._native.command(words))
print(lib.read_as_of("b").index[0])
"""


def test_zones_work_without_the_systems_files(tmp_path):
    # An empty folder would be passed over for the usual one, so this has a single zone.
    (tmp_path / "zones").mkdir()
    shutil.copy(files("tzdata") / "zoneinfo" / "UTC", tmp_path / "zones")
    (tmp_path / "x.csv").write_text("valid_time,n\n2024-07-01 09:00,1\n")
    printed = run(WITHOUT_ZONES, tmp_path / "s.vdb", tmp_path / "x.csv", TZDIR=str(tmp_path / "zones"), PYTHONTZPATH="")
    assert [line for line in printed if not line.startswith("commit")] == [
        "2024-07-02 06:30:00+00:00",
        "2024-07-01 00:00:00-05:00",
        "0",
        "2024-07-01 00:00:00+00:00",
    ]


# Makes the call with room for 0, 1, 2 and more further open files, and prints what came of each.
SHORT_OF_HANDLES = """
import os, resource, sys, warnings, pandas as pd, vintagedb
path, usual = sys.argv[1], resource.getrlimit(resource.RLIMIT_NOFILE)
store = vintagedb.open(path)
keep = store.cached("new")(lambda n: pd.DataFrame({"n": [n]}))
keep(-1)
call = {"open": lambda n: vintagedb.open(path).close(), "cache": keep}[sys.argv[2]]
for room in range(16):
    highest = max(map(int, os.listdir("/dev/fd")))
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        resource.setrlimit(resource.RLIMIT_NOFILE, (highest + room, usual[1]))
        try:
            call(room)
            outcome = "done"
        except vintagedb.Error as error:
            outcome = type(error).__name__
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
    print(outcome, *(notice.message for notice in notices))
"""


def test_running_out_of_file_handles_is_no_damage_to_the_index(tmp_path):
    with vintagedb.open(tmp_path) as store:
        store.create_library("l").commit_vintage("a", ROWS)
    before = sorted(os.listdir(tmp_path / "index"))
    assert set(run(SHORT_OF_HANDLES, tmp_path, "open")) == {"StorageError", "done"}
    assert sorted(os.listdir(tmp_path / "index")) == before


def test_running_out_of_file_handles_is_no_damage_to_the_cache(tmp_path):
    made = []
    with vintagedb.open(tmp_path) as store:
        old = store.cached("old")(lambda: made.append(1) or ROWS)
        old()
        outcomes = run(SHORT_OF_HANDLES, tmp_path, "cache")
        old()
    assert made == [1]
    assert outcomes[0] != "done" and outcomes[-1] == "done"
    assert not [outcome for outcome in outcomes if "damaged" in outcome]
