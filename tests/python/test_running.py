"""The morning check, vacuum and repair, from Python, at the shell and over HTTP."""

import datetime as dt
import json
import urllib.request

import pandas as pd
import pytest
import xarray as xr

import served
import vintagedb

DAYS = pd.date_range("2024-01-01", periods=5, tz="UTC")
COUNTS = ["added", "revised", "removed", "rewritten"]

pytestmark = pytest.mark.filterwarnings("ignore:.*reconstructed")


def rows(*values, first=0):
    return pd.DataFrame({"valid_time": DAYS[first : first + len(values)], "x": values})


def day(number, value):
    return xr.Dataset({"x": (("timestamp", "symbol"), [[value]])}, {"timestamp": DAYS[[number]], "symbol": ["A"]})


@pytest.fixture
def fed(store, lib):
    """The symbol "quiet" was last pulled three hours ago, and all else just now."""
    lib.configure(stale_after="2h")
    lib.commit_vintage("alive", rows(1.0, 2.0), "2024-02-01T00:00Z")
    lib.commit_vintage("quiet", rows(1.0), "2024-02-02T00:00Z", fetched_at=pd.Timestamp.now("UTC") - pd.Timedelta("3h"))
    store.panel("p").write(day(0, 1.0))
    return store


def test_status_tells_a_dead_job_from_a_quiet_feed(fed):
    status = fed.status()
    assert status[["library", "stale", "kind"]].values.tolist() == [
        ["l", False, "series"],
        ["l", True, "series"],
        ["p", False, "panel"],
    ]
    assert status["last_valid_time"].tolist() == [DAYS[1], DAYS[0], DAYS[0]]
    assert status["last_as_of"][1] == pd.Timestamp("2024-02-02T00:00Z")

    fed["l"].commit_vintage("quiet", rows(1.0))
    assert fed.status()["stale"].any()
    fed["l"].configure(keep_unchanged=True)
    fed["l"].commit_vintage("quiet", rows(1.0))
    assert not fed.status()["stale"].any()


def test_a_retired_symbol_is_never_stale(fed):
    fed["l"].set_metadata("quiet", {"retired": True})
    assert not fed.status()["stale"].any()
    fed["l"].set_metadata("quiet", {"retired": None})
    assert fed.status()["stale"].sum() == 1


def test_commits_are_listed_since_what_changes_are(fed):
    second = fed.commits()["committed_at"][2]
    assert fed.commits(second).index[0] == fed.commits(2).index[0] == 3 and fed.commits("1h").index[0] == 1


def test_a_row_that_a_rule_dates_before_an_earlier_revision_counts_as_a_pull(store, lib):
    lib.configure(stale_after="2h")
    now = pd.Timestamp.now("UTC")
    for hours_ago, values in [(4, [1.0]), (3, [2.0]), (0, [2.0, 3.0])]:
        fetched_at = now - pd.Timedelta(hours=hours_ago)
        lib.load(rows(*values), symbol="a", known="1h after", fetched_at=fetched_at, backfill=True)
    assert store.status()["last_fetched_at"].item() == now


def test_a_vacuum_does_not_hide_a_revert_from_the_changes(fed):
    start = fed.last_commit()
    fed.revert(fed["l"].commit_vintage("alive", rows(9.0)).commit)
    fed["l"].commit_vintage("alive", rows(3.0, first=2))
    fed.revert(fed.panel("p").append(day(1, 9.0)))
    fed.panel("p").append(day(1, 2.0))
    for _ in range(2):
        assert fed.changes(start)[COUNTS].values.tolist() == [[1, 0, 0, True]] * 2
        fed.vacuum()


def test_the_command_puts_the_stale_first_and_is_silent_for_cron_without_any(fed, command):
    listed = json.loads(command("status", fed.path, "--format", "json", status=7).stdout)
    assert [row["symbol"] for row in listed] == ["quiet", "alive", None]
    only = command("status", fed.path, "--stale", status=7).stdout
    assert "quiet" in only and "alive" not in only
    fed["l"].configure(stale_after=None)
    done = command("status", fed.path, "--stale")
    assert done.stdout + done.stderr == ""


def test_changes_count_rows_and_say_whether_the_past_was_rewritten(fed):
    def since(commit):
        return fed.changes(commit)[COUNTS].values.tolist()

    lib, start = fed["l"], fed.last_commit()
    assert since(start) == []
    lib.commit_vintage("alive", rows(2.5, 3.0, 4.0, first=1), "2024-03-01T00:00Z")
    lib.retract("alive", [DAYS[0]], "2024-03-02T00:00Z")
    fed.panel("p").append(day(1, 2.0))
    fed.panel("p").revise(day(0, 9.0))
    assert since(start) == [[2, 1, 1, False], [1, 1, 0, False]]
    assert fed.changes(start).loc[0, ["first_valid_time", "last_valid_time"]].tolist() == [DAYS[0], DAYS[3]]

    backfill = lib.commit_vintage("alive", rows(7.0, first=4), "2024-02-15T00:00Z").commit
    assert since(backfill - 1) == [[1, 0, 0, True]]
    forced = lib.commit_vintage("quiet", rows(5.0), "2024-02-02T00:00Z", force=True).commit
    assert since(forced - 1) == [[0, 1, 0, True]]
    assert since(fed.revert(backfill) - 1) == [[0, 0, 1, True]]
    assert since(fed.drop_symbol("l", "quiet") - 1) == [[0, 0, 1, True]]


def test_changes_are_since_a_pin_a_time_or_a_length_of_time(fed, command):
    fed.pin("monday")
    then = pd.Timestamp.now("UTC")
    fed["l"].commit_vintage("new", rows(1.0))
    for since in ("monday", then, then.isoformat()):
        assert fed.changes(since)["symbol"].tolist() == ["new"]
    for since in (0, "1h", dt.timedelta(hours=1), dt.date(2020, 1, 1)):
        assert len(fed.changes(since)) == 4
    assert len(json.loads(command("changes", fed.path, "--format", "json").stdout)) == 4
    with pytest.raises(vintagedb.NotFound, match="no pin"):
        fed.changes("tuesday")


def test_a_snapshot_has_no_morning_check(fed):
    assert not {"status", "changes", "vacuum"} & set(dir(fed.at()))


def test_both_are_routes(fed):
    with served.serving(fed.path) as address:

        def get(route):
            return json.load(urllib.request.urlopen(f"http://{address}/{route}format=json"))

        assert [row["stale"] for row in get("status?")] == [False, True, False]
        fed.drop_symbol("l", "quiet")
        fed.vacuum()
        assert [row["symbol"] for row in get("status?")] == ["alive", None]
        assert get("changes?since=2&")[0]["added"] == 2


def test_vacuum_and_repair_from_python_and_the_shell(fed, command, tmp_path):
    fed.drop_symbol("l", "quiet")
    assert "would discard 1 vintage " in command("vacuum", fed.path, "--dry-run").stdout
    assert fed.vacuum(dry_run=True).vintages_discarded == 1
    assert "discarded 1 vintage " in command("vacuum", fed.path).stdout
    assert fed.vacuum().vintages_discarded == 0
    fed.backup(tmp_path / "b")
    log = next((fed.path / "log").iterdir())
    sound = log.read_bytes()

    def damage():
        with log.open("r+b") as file:
            file.seek(100)
            file.write(bytes([sound[100] ^ 1]))

    damage()
    assert "offset" in command("verify", fed.path, status=5).stderr
    assert "mended 1 place" in command("repair", fed.path, "--from", "b").stdout
    damage()
    assert vintagedb.repair(fed.path, tmp_path / "b").places_mended == 1
    assert log.read_bytes() == sound


def test_changes_follow_a_renamed_symbol_whose_first_history_was_vacuumed(store, lib):
    first = lib.commit_vintage("S", rows(1.0), "2024-02-01T00:01Z").commit
    store.revert(first)
    lib.commit_vintage("S", rows(2.0, first=1), "2024-02-01T00:01Z")
    lib.rename("S", "T")
    store.vacuum()
    assert store.changes(first - 1)[["symbol", "added", "rewritten"]].values.tolist() == [["T", 1, True]]
    unknown = store.changes(first)
    assert unknown["symbol"].tolist() == ["T"] and unknown["added"].isna().all() and unknown["rewritten"].all()


def test_the_last_fetch_is_that_of_a_write_that_counts(store, lib):
    lib.commit_vintage("S", rows(1.0), "2024-01-10T06:00Z", fetched_at="2024-01-10T06:00Z")
    lib.load(rows(1.0, first=4), symbol="S", known="0s after", fetched_at="2024-01-20T06:00Z")
    store.revert(lib.commit_vintage("S", rows(2.0)).commit)
    assert store.status()["last_fetched_at"].item() == pd.Timestamp("2024-01-20T06:00Z")


def test_changes_do_not_follow_a_vacuumed_name_that_another_took(store):
    first = store.panel("b").write(day(0, 1.0))
    store.revert(first)
    store.panel("a").write(day(1, 1.0))
    store.rename_panel("a", "b")
    store.rename_panel("b", "c")
    store.vacuum()
    assert store.changes(first).set_index("library")["added"].isna().to_dict() == {"b": True, "c": False}


def test_changes_follow_the_library_of_a_vacuumed_symbol(store, lib):
    first = lib.commit_vintage("S", rows(1.0)).commit
    store.drop_symbol("l", "S")
    store.rename_library("l", "old")
    store.create_library("l").commit_vintage("S", rows(1.0, 2.0))
    store.vacuum()
    assert store.changes(first).set_index("library")["added"].fillna(99).to_dict() == {"l": 2, "old": 99}
