"""How a copy from ArcticDB runs: its plan, its errors, its snapshots, a second run, and the command."""

import hashlib
import shutil

import numpy as np
import pandas as pd
import pytest

import arctic
import vintagedb
from arctic import assert_same_at_every_snapshot, assert_same_at_every_version, days
from test_format import GOLDEN
from vintagedb.migrate import from_arcticdb
from vintagedb.migrate._arcticdb import source

pytestmark = pytest.mark.filterwarnings(
    "ignore:Passing a BlockManager", "ignore:symbol '", "ignore:left out", "ignore:snapshot '", "ignore::RuntimeWarning"
)


@pytest.fixture
def old(tmp_path):
    return arctic.library(tmp_path)


def three_days(old):
    """Two symbols and a deleted one, with a snapshot after each day."""
    old.write("gone", days(9))
    for day in (1, 2, 3):
        old.append("a", days(day))
        old.append("ticks", days(day, day, lots=[day, day]))
        old.snapshot(f"z{4 - day}")
        if day == 2:
            old.delete("gone")


def test_a_dry_run_plans_and_makes_no_store(old, tmp_path):
    three_days(old)
    old.write_pickle("model", object)
    plan = from_arcticdb(old, tmp_path / "s.vdb", "new", dry_run=True, errors="report")
    assert not (tmp_path / "s.vdb").exists()
    assert plan.report.splitlines()[:5] == [
        "symbol 'a' -> library 'new' (replace, 3 versions)",
        "symbol 'gone' -> library 'new' (replace, 1 version)",
        "    it is deleted, so only the pins of its snapshots show it",
        "symbol 'ticks' -> library 'new.events' (events, 3 versions)",
        "symbol 'model' is left out: it is a pickle or only metadata, and a store holds columns; "
        "write it to ArcticDB as a frame",
    ]
    assert from_arcticdb(old, tmp_path / "s.vdb", "new", errors="report").report == plan.report
    later = from_arcticdb(old, tmp_path / "s.vdb", "new", dry_run=True, errors="report")
    assert "3 versions, 3 of them there before" in later.report


def test_all_refusals_come_before_any_write(old, store):
    old.write("a", days(1))
    old.write("blob", days(1, x=[b"\xff"]))
    old.write("cube", np.zeros((2, 2, 2)))
    old.write_pickle("model", object)
    # Under pandas 3, ArcticDB itself cannot read the bytes.
    each_and_a_way_out = r"(?s)'blob'.*(bytes|cannot read).*'cube'.*panel.*'model'.*errors=\"report\""
    with pytest.raises(vintagedb.Error, match=each_and_a_way_out):
        from_arcticdb(old, store, "new")
    for bad in [{"modes": "marge"}, {"errors": "ignore"}, {"known": "soon"}]:
        with pytest.raises(vintagedb.InvalidInput, match=next(iter(bad.values()))):
            from_arcticdb(old, store, "new", symbols=["a"], **bad)
    with pytest.raises(vintagedb.NotFound, match="absent"):
        from_arcticdb(old, store, "new", symbols=["absent"])
    assert store.last_commit() == 0


def test_a_symbol_that_the_engine_refuses_is_named_and_spoils_its_snapshots(old, store):
    old.write("a", days(1, x=np.uint64([2**63 + 1])))
    old.snapshot("first")
    old.write("a", days(1, x=[-1]))
    old.write("b", days(1))
    old.snapshot("second")
    with pytest.raises(vintagedb.InvalidInput, match=r"symbol 'a': .*\"x\""):
        from_arcticdb(old, store, "new")
    copied = from_arcticdb(old, store, "new", errors="report")
    assert (copied, list(copied.left_out), list(store.pins())) == ({"b": "new"}, ["a"], ["new/first"])
    assert copied.unmatched == {"second": "its version of 'a' is not copied"}


def test_a_snapshot_that_no_commit_can_match_is_reported(old, store):
    for day in (1, 2):
        old.write("a", days(day))
        old.write("b", days(day))
    old.snapshot("one", versions={"a": 1, "b": 0})
    old.snapshot("other", versions={"a": 0, "b": 1})
    old.snapshot("part", versions={"b": 1})
    with pytest.warns(
        UserWarning, match="snapshot 'other' has no pin: it has version 0 of 'a', and the snapshot 'one'"
    ):
        copied = from_arcticdb(old, store, "new", verify=True)
    assert list(store.pins()) == ["new/one", "new/part"]
    assert "it also shows 'a'" in copied.report
    assert_same_at_every_snapshot(old, store, copied, copied.pins)

    old.snapshot("late", versions={"a": 0})
    old.delete_snapshot("one")
    old.snapshot("one")
    unmatched = from_arcticdb(old, store, "new").unmatched
    assert unmatched["late"] == "it has version 0 of 'a', and the store already has a later one"
    assert unmatched["one"] == "the pin 'new/one' exists, without its version of 'b'"


def test_a_run_that_is_interrupted_anywhere_goes_on(old, tmp_path, monkeypatch):
    three_days(old)
    calls_left = 0

    def interrupting(method):
        def call(*args, **kwargs):
            nonlocal calls_left
            calls_left -= 1
            if calls_left == 0:
                raise KeyboardInterrupt
            return method(*args, **kwargs)

        return call

    for owner, name in [(vintagedb.Store, "pin"), (vintagedb.Store, "drop_symbol"), (vintagedb.Store, "transaction")]:
        monkeypatch.setattr(owner, name, interrupting(getattr(owner, name)))
    commits = 7 + 3 + 1
    for calls in range(1, commits + 1):
        with vintagedb.open(tmp_path / f"{calls}.vdb") as store:
            calls_left = calls
            with pytest.raises(KeyboardInterrupt):
                from_arcticdb(old, store, "new")
            copied = from_arcticdb(old, store, "new")
            assert (store.last_commit(), len(copied.pins), store["new"].symbols()) == (commits, 3, ["a"])
            assert_same_at_every_version(old, store, copied)
            assert_same_at_every_snapshot(old, store, copied | {"gone": "new"}, copied.pins)


def test_a_later_run_keeps_what_the_source_has_since_deleted(old, store):
    old.write("a", days(1))
    old.write("b", days(1))
    old.snapshot("first")
    from_arcticdb(old, store, "new")
    old.delete("a")
    assert "the copy from before that stays" in from_arcticdb(old, store, "new").report
    assert store["new"].symbols() == ["a", "b"]


def test_the_same_symbol_from_an_older_library_goes_under_the_copy(old, store, tmp_path):
    old.write("a", days(1))
    old.snapshot("first")
    newer = arctic.library(tmp_path / "other")
    newer.write("a", days(2))
    from_arcticdb(newer, store, "new")
    copied = from_arcticdb(old, store, "new")
    assert ("the store has a later version" in copied.report, list(copied.unmatched)) == (True, ["first"])
    assert_same_at_every_version(old, store, copied)
    assert store["new"].read_as_of("a")["x"].tolist() == [2]


def test_a_rule_that_comes_too_late_is_reported(old, store):
    old.write("a", days(1))
    from_arcticdb(old, store, "undated", modes="auto")
    assert "drop it and copy again" in from_arcticdb(old, store, "undated", known="1d after").report
    for _ in range(2):
        assert from_arcticdb(old, store, "dated", known="1d after").notes == {}


@pytest.mark.parametrize("change", [days(2, x=[9.0]), days(3), days(1, 2, x=[1.0, 2.0], y=[0, 0])])
def test_verify_finds_a_copy_that_differs(old, store, change):
    old.write("a", days(1, 2))
    old.append("a", days(4))
    from_arcticdb(old, store, "new", modes="merge", verify=True)
    first = min(info.date for info in old.list_versions("a").values())
    store["new"].commit_vintage("a", change, first + pd.Timedelta(1))
    with pytest.raises(vintagedb.Error, match=r"symbol 'a': 'new' as of .* is not version 1: it"):
        from_arcticdb(old, store, "new", modes="merge", verify=True)
    assert list(from_arcticdb(old, store, "new", modes="merge", verify=True, errors="report").left_out) == ["a"]


def test_only_what_a_version_changes_is_read_and_events_in_windows(tmp_path, store, monkeypatch):
    old = arctic.library(tmp_path, rows_per_segment=10)
    ticks = pd.DataFrame({"lots": range(1000)}, pd.date_range("2024", periods=250, freq="s").repeat(4))
    old.write("ticks", ticks[:500])
    for start in range(500, 1000, 10):
        old.append("ticks", ticks[start : start + 10])
    sizes = []
    read = source.Source.read
    monkeypatch.setattr(source, "_WINDOW_CELLS", 100)
    monkeypatch.setattr(source.Source, "read", lambda *args: sizes.append(len(data := read(*args))) or data)
    from_arcticdb(old, store, "new")
    assert store["new"].read_as_of("ticks")["lots"].tolist() == list(range(1000))
    assert max(sizes) < 60
    assert sum(sizes) < 2.2 * 1000


def test_the_source_is_not_written(old, store, tmp_path):
    three_days(old)
    # So many that ArcticDB would compact its list of symbols, if it were asked for that.
    old.write_batch([arctic.payload(f"s{number}", days(1)) for number in range(600)])

    def digest():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in (tmp_path / "arctic").rglob("data.mdb")}

    before = digest()
    assert len(source.Source(old, None).versions) == 603
    from_arcticdb(old, store, "new", symbols=["a", "ticks"], verify=True)
    assert before
    assert digest() == before


def test_a_store_in_format_1_stays_so_until_a_symbol_needs_more(old, tmp_path):
    shutil.copytree(GOLDEN / "store", tmp_path / "s.vdb")
    old.write("a", days(1), metadata={"unit": "MW"})
    old.snapshot("first")
    with vintagedb.open(tmp_path / "s.vdb") as store:
        assert "upgrade the store and copy again" in from_arcticdb(old, store, "new", verify=True).report
        assert store.upgrade() is not None
        from_arcticdb(old, store, "new")
        assert store["new"].metadata("a") == {"unit": "MW"}


def test_progress_is_shown_when_asked_for(old, store, capsys):
    three_days(old)
    from_arcticdb(old, store, "quiet")
    assert "copying" not in capsys.readouterr().err
    from_arcticdb(old, store, "new", progress=True)
    assert "copying: 7 of 7 versions (100%)" in capsys.readouterr().err


def test_the_command_takes_the_same_options(tmp_path, command):
    old = arctic.library(tmp_path)
    old.write("a", days(1, 2, source=["x", "y"]))
    old.write("b", days(1))
    old.write_pickle("model", object)
    del old
    copy = ["migrate", "from-arcticdb", "lmdb://arctic", "old", "s.vdb"]
    assert "give --errors report" in command(*copy, status=2).stderr
    assert "symbol 'model' is left out" in command(*copy, "--errors", "report", "--dry-run", status=6).stdout
    assert "no folder 'arctik'" in command(*copy[:2], "lmdb://arctik", *copy[3:], status=3).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["arctic"]
    assert "give --mode auto." in command(*copy, "--symbols", "a", "--dry-run").stdout
    assert "error: --mode: 'marge' is not" in command(*copy, "--mode", "marge", status=2).stderr
    flags = ["--symbols", "a,b", "--mode", "a=merge", "--mode", "b=events", "--known", "1h after", "--verify"]
    assert command(*copy, *flags, "--rename", "source=outlet", "new").stdout.splitlines() == [
        "symbol 'a' -> library 'new' (merge, 1 version)",
        "symbol 'b' -> library 'new.events' (events, 1 version)",
    ]
    read = command("read", "s.vdb", "new", "a", "--as-of", "2024-01-01T01:00Z", "--format", "csv")
    assert read.stdout == "valid_time,outlet\n2024-01-01T00:00:00Z,x\n"
