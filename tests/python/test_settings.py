"""A library's settings bind every way of writing."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import vintagedb
from vintagedb import InvalidInput

CHECKS = {"price": {"min": -500, "max": 4000, "null": False}}
DAYS = pd.date_range("2024-01-01", periods=3, tz="UTC")


def prices(*values, **others):
    return pd.DataFrame({"valid_time": DAYS[: len(values)], "price": values, **others})


def stream(frame):
    return pa.Table.from_pandas(frame).to_reader(max_chunksize=1)


def in_transaction(store, frame, **options):
    with store.transaction() as transaction:
        transaction["l"].commit_vintage("NL", frame, **options)


def dated(frame):
    return frame.assign(id="NL", published=pd.Timestamp.now("UTC") + pd.to_timedelta(frame.index // 2, "ns"))


WRITES = {
    "merge": ({}, lambda store, frame, **it: store["l"].commit_vintage("NL", frame, **it)),
    "replace": ({"mode": "replace"}, lambda store, frame, **it: store["l"].commit_vintage("NL", frame, **it)),
    "bars": ({"mode": "degenerate"}, lambda store, frame, **it: store["l"].write_bars("NL", frame, **it)),
    "events": ({"mode": "events"}, lambda store, frame, **it: store["l"].write_events("NL", frame, **it)),
    "keys": ({"keys": "k"}, lambda store, frame, **it: store["l"].commit_vintage("NL", frame.assign(k=1), **it)),
    "transaction": ({}, in_transaction),
    "load": ({}, lambda store, frame, **it: store["l"].load(frame.assign(id="NL"), "id", **it)),
    "dated load": ({}, lambda store, frame, **it: store["l"].load(dated(frame), "id", "published", **it)),
    "ruled load": ({}, lambda store, frame, **it: store["l"].load(frame, symbol="NL", known="1h after", **it)),
    "stream": ({}, lambda store, frame, **it: store["l"].load(stream(frame), symbol="NL", **it)),
}


@pytest.fixture(params=WRITES)
def write(request, store):
    shape, call = WRITES[request.param]
    store.create_library("l", **shape)
    return lambda frame, **options: call(store, frame, **options)


def assert_refused(store, write, frame, *words):
    commit = store.last_commit()
    with pytest.raises(InvalidInput) as refusal:
        write(frame)
    assert all(word in str(refusal.value) for word in words), refusal.value
    assert store.last_commit() == commit


def test_a_value_outside_its_check_is_refused_whole_unless_checks_are_skipped(store, write):
    store["l"].configure(checks=CHECKS)
    assert_refused(store, write, prices(1.0, -9999.0), '"NL"', "2024-01-02", '"price"', "-9999", "skip_checks")
    assert_refused(store, write, prices(np.inf), "inf", "4000")
    assert_refused(store, write, prices(1.0, np.nan), "missing")
    assert_refused(store, write, prices(1.0).rename(columns={"price": "prcie"}), "null")
    write(prices(1.0, 5000.0), skip_checks=True)
    assert store["l"].read_as_of("NL")["price"].tolist() == [1.0, 5000.0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_strict_columns_refuse_a_misspelt_name(store, write):
    store["l"].configure(columns="strict")
    write(prices(1.0, load=2.0))
    assert_refused(store, write, prices(2.0, 3.0, laod=2.0), 'lacks "load"', 'brings "laod"')
    write(prices(2.0, 3.0, load=2.0, wind=1.0), skip_checks=True)
    assert "wind" in store["l"].read_as_of("NL")


def test_two_rows_for_one_time_are_refused_except_as_events(store, write):
    store["l"].configure(on_duplicate="error")
    twice = prices(1.0, 2.0).assign(valid_time=DAYS[0])
    if store["l"].mode != "events":
        return assert_refused(store, write, twice, "2024-01-01")
    write(twice)
    assert len(store["l"].read_as_of("NL")) == 2


def test_an_outlier_that_was_let_in_does_not_stop_the_pulls_that_repeat_it(lib):
    lib.configure(checks=CHECKS)
    lib.commit_vintage("NL", prices(5000.0), skip_checks=True)
    assert lib.commit_vintage("NL", prices(5000.0, 1.0)).rows_changed == 1


def test_a_table_and_its_keys_are_checked(store):
    table = store.table("plants")
    table.write(pd.DataFrame({"fuel": ["gas"], "mw": [1.0]}), key="fuel")
    table.configure(checks={"fuel": {"one_of": {"gas", "coal"}}, "mw": {"finite": True}})
    assert_refused(store, table.write, pd.DataFrame({"fuel": ["gsa"], "mw": [1.0]}), '"gsa"', "not one of")
    assert_refused(store, table.write, pd.DataFrame({"fuel": ["gas"], "mw": [-np.inf]}), "gas", "not finite")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("loads", [False, True])
def test_an_unchanged_pull_is_kept_and_holds_against_a_backfill(lib, loads):
    def pull(price, as_of):
        frame = prices(price)
        return lib.load(frame, symbol="NL", as_of=as_of) if loads else lib.commit_vintage("NL", frame, as_of)

    lib.configure(keep_unchanged=True)
    pull(1.0, "2024-02-01")
    assert pull(1.0, "2024-02-03").commit is not None
    pull(2.0, "2024-02-02")
    assert lib.read_as_of("NL")["price"].item() == 1.0


def test_settings_are_a_commit_that_other_handles_and_earlier_commits_see_as_they_should(store, lib):
    defaults = lib.settings()
    commit = lib.configure(checks=CHECKS, stale_after=dt.timedelta(hours=2))
    assert lib.configure(checks=CHECKS) is None
    with vintagedb.open(store.path) as other:
        assert other["l"].settings() == defaults | {"checks": CHECKS, "stale_after": "2h"}
    assert store.library("l", at_commit=commit - 1).settings() == defaults
    with pytest.raises(InvalidInput):
        store.at()["l"].configure(columns="strict")
    store.rename_library("l", "m")
    store.vacuum()
    assert store["m"].settings()["checks"] == CHECKS
    store["m"].configure(**defaults)
    assert store["m"].settings() == defaults


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"check": {}}, "checks"),
        ({"checks": {"price": {"minimum": 1}}}, "min"),
        ({"checks": {"price": {"max": np.inf}}}, "finite"),
        ({"columns": "exact"}, "strict"),
        ({"stale_after": 2}, "stale_after"),
    ],
)
def test_a_slip_in_the_settings_is_named(lib, settings, words):
    with pytest.raises(InvalidInput, match=words):
        lib.configure(**settings)


def test_a_check_of_a_column_that_no_symbol_has_is_warned_of(lib):
    lib.commit_vintage("NL", prices(1.0))
    with pytest.warns(RuntimeWarning, match="prcie"):
        lib.configure(checks={"prcie": {"min": 0}})


def test_a_panel_takes_only_stale_after(store):
    panel = store.panel("p")
    panel.write(xr.Dataset({"x": (("timestamp", "symbol"), [[1.0]])}, {"timestamp": DAYS[:1], "symbol": ["A"]}))
    panel.configure(stale_after="1d")
    assert panel.settings() == {"stale_after": "24h"}
    assert panel.configure(**panel.settings()) is None
    with pytest.raises(InvalidInput, match="only stale_after"):
        panel.configure(checks=CHECKS)


def test_the_shell_configures_and_is_bound(store, lib, command, tmp_path):
    command("configure", store.path, "l", "--checks", json.dumps(CHECKS), "--stale-after", "2h", "--keep-unchanged")
    command("configure", store.path, "l", "--stale-after", "never")
    shown = json.loads(command("configure", store.path, "l").stdout)
    assert shown == lib.settings()
    assert (shown["checks"], shown["stale_after"], shown["keep_unchanged"]) == (CHECKS, None, True)
    (tmp_path / "a.csv").write_text("valid_time,price\n2024-01-01,1\n2024-01-02,-9999\n")
    refusal = command("import", store.path, "l", "a.csv", "--symbol", "NL", status=2).stderr
    assert "-9999" in refusal and "line 3" in refusal and "--skip-checks" in refusal
    command("import", store.path, "l", "a.csv", "--symbol", "NL", "--skip-checks")
    assert len(lib.read_as_of("NL")) == 2
