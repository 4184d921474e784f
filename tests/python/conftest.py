import functools
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import vintagedb
from importer import Importer

# `make test` runs the tests with pandas 2 and with pandas 3, side by side. Files whose names go on so
# after "test_" are left to one run: ArcticDB brings pandas 2, and the others' work is not done by pandas.
LEFT_TO = {
    "2": "migrate entsoe_resolution entsoe_fetch entsoe_load serve running machine plot export known sql cache "
    "metadata settings sharing",
    "3": "fork entsoe_service entsoe_tls entsoe_features import_ format shapes_ doc store snapshot example page",
}


def pytest_addoption(parser):
    parser.addoption("--pandas", help="the major version of pandas that this run is meant to test")


def pytest_configure(config):
    if (meant := config.getoption("--pandas")) and meant != pd.__version__.partition(".")[0]:
        raise pytest.UsageError(f"this run is meant to test pandas {meant}, and has found {pd.__version__}")


def pytest_ignore_collect(collection_path, config):
    meant = config.getoption("--pandas")
    others = " ".join(starts for version, starts in LEFT_TO.items() if meant and version != meant).split()
    return any(collection_path.name.startswith(f"test_{start}") for start in others) or None


@pytest.fixture
def store(tmp_path):
    with vintagedb.open(tmp_path / "test.vdb") as opened:
        yield opened


@pytest.fixture
def lib(store):
    return store.create_library("l")


@pytest.fixture(params=["shell", "python"])
def importer(request, store):
    return Importer(request.param, store)


def _shared(folder, name):
    found = Path(__file__).parents[3] / "shared" / folder / name
    if not found.exists():
        pytest.skip(f"{folder}/{name} is not beside the checkout")
    return found


@pytest.fixture
def real():
    """Gives the path of a real public file. The test is skipped where it is absent."""
    return functools.partial(_shared, "data")


@pytest.fixture
def case(tmp_path, monkeypatch):
    """The same for a made-up input. What such a script makes lands in tmp_path."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return functools.partial(_shared, "cases")


@pytest.fixture
def command(tmp_path):
    """Runs `vintagedb ARGS` in tmp_path, asserts its exit status, and returns the finished process."""

    def run(*args, status=0, input=None):
        words = [sys.executable, "-m", "_vintagedb_command", *map(str, args)]
        done = subprocess.run(words, cwd=tmp_path, input=input or "", capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done

    return run
