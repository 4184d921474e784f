"""Libraries of events, whose rows are never merged."""

import numpy as np
import pandas as pd
import pytest

import vintagedb
from test_keys import FIRST, SECOND, THIRD, day, frame, just_before, refused, rows


def trades(*lines):
    return frame(lines, "price")


def read(lib, as_of=None, **options):
    return rows(lib.read_as_of("ES", as_of, **options), "price")


BATCH = trades((2, 30), (1, 20), (2, 10), (2, 10), (4, 40))
HELD = [(1, 20), (2, 30), (2, 10), (2, 10), (4, 40)]


@pytest.fixture
def ticks(store):
    lib = store.create_library("trades", mode="events")
    lib.write_events("ES", BATCH, FIRST)
    return lib


def test_events_read_back_by_time_and_then_as_written(ticks):
    assert (ticks.mode, read(ticks)) == ("events", HELD)
    receipt = ticks.write_events("ES", trades((2, 10), (1, 5)), SECOND)
    assert (receipt.outcome, receipt.rows_changed, receipt.duplicates_dropped) == ("written", 2, 0)
    assert read(ticks) == [(1, 20), (1, 5), (2, 30), (2, 10), (2, 10), (2, 10), (4, 40)]
    assert read(ticks, just_before(SECOND)) == HELD
    assert read(ticks, just_before(FIRST)) == []
    assert read(ticks, FIRST, date_range=(day(2), day(2))) == HELD[1:4]


def test_batches_with_one_fetch_are_all_kept(ticks):
    assert ticks.write_events("ES", trades((4, 41)), FIRST).outcome == "written"
    assert read(ticks, FIRST) == [*HELD, (4, 41)]


def test_no_tick_is_lost_however_many_share_a_time(store):
    lib = store.create_library("l", "events")
    seconds = np.random.default_rng(1).integers(0, 3000, 120_000).clip(2000)
    given = pd.DataFrame({"valid_time": pd.to_datetime(seconds, unit="s"), "n": range(len(seconds))})
    lib.write_events("ES", given[:100_000], FIRST)
    lib.write_events("ES", given[100_000:], SECOND)
    np.testing.assert_array_equal(lib.read_as_of("ES", provenance=False)["n"], seconds.argsort(kind="stable"))
    assert lib.write_events("ES", given[:100_000], THIRD).outcome == "unchanged"


def test_a_job_can_be_run_again(ticks):
    ticks.write_events("ES", trades((2, 11)), SECOND)
    again = ticks.write_events("ES", BATCH, THIRD)
    assert (again.outcome, again.commit, len(read(ticks))) == ("unchanged", None, 6)
    assert ticks.load(BATCH, symbol="ES").commit is None
    assert ticks.write_events("ES", BATCH, THIRD, force=True).rows_changed == 5
    assert (len(read(ticks)), len(read(ticks, SECOND))) == (11, 6)


@pytest.mark.parametrize("lines", [HELD[:-1], HELD[1:], [*HELD, (5, 50)], [HELD[n] for n in (0, 2, 1, 3, 4)]])
def test_a_batch_that_is_only_like_a_held_one_is_stored(ticks, lines):
    assert ticks.write_events("ES", trades(*lines), SECOND).rows_changed == len(lines)
    assert read(ticks) == sorted(HELD + lines, key=lambda line: line[0])


def test_a_reverted_batch_can_be_written_again(store, ticks):
    store.revert(ticks.write_events("ES", trades((2, 11)), SECOND).commit)
    assert read(ticks) == HELD
    assert ticks.write_events("ES", trades((2, 11)), THIRD).outcome == "written"
    assert (read(ticks, SECOND), len(read(ticks))) == (HELD, 6)


def test_an_overwrite_replaces_its_range_from_its_own_as_of_on(store, ticks):
    receipt = ticks.write_events("ES", trades((3, 33), (1, 21)), SECOND, overwrite=True)
    assert read(ticks) == [(1, 21), (3, 33), (4, 40)]
    assert read(ticks, just_before(SECOND)) == HELD
    changes = rows(ticks.diff("ES", FIRST), "change", "price_old", "price_new")
    assert [(time, new) for time, change, _, new in changes if change == "added"] == [(1, 21), (3, 33)]
    assert [(time, old) for time, change, old, _ in changes if change == "removed"] == HELD[:4]
    store.revert(receipt.commit)
    assert read(ticks) == HELD


def test_an_overwrite_is_unchanged_only_if_its_range_reads_the_same(ticks):
    assert ticks.write_events("ES", trades(*HELD[:4]), SECOND, overwrite=True).outcome == "unchanged"
    ticks.write_events("ES", trades((3, 33)), SECOND)
    assert ticks.write_events("ES", BATCH, THIRD, overwrite=True).outcome == "written"
    assert read(ticks) == HELD


def test_an_overwrite_is_never_dated_back(store, ticks):
    with refused(store, "fetched later, at 2024-02-01.*never dated back"):
        ticks.write_events("ES", trades((2, 1)), just_before(FIRST), overwrite=True)
    with refused(store, "never dated back"):
        ticks.write_events("ES", trades((2, 1)), SECOND, overwrite=True, known="0s after")


@pytest.mark.filterwarnings("ignore:fetched_at is a date alone")
def test_a_tick_file_that_has_grown_can_be_loaded_again(store):
    lib = store.create_library("l", "events")

    def load(fetched, *lines):
        return lib.write_events("ES", trades(*lines), day(fetched), known="1h after")

    load(3, (1, 10), (1, 11), (2, 20))
    assert (read(lib, day(1)), read(lib, day(2))) == ([], [(1, 10), (1, 11)])
    assert load(4, (1, 10), (1, 11), (2, 20)).outcome == "unchanged"
    load(9, (1, 10), (1, 11), (2, 20), (2, 21), (5, 50), (5, 50))
    assert read(lib, day(8)) == [(1, 10), (1, 11), (2, 20), (5, 50), (5, 50)]
    assert read(lib, day(9)) == [(1, 10), (1, 11), (2, 20), (2, 21), (5, 50), (5, 50)]
    load(10, (1, 11), (1, 10), (5, 50))
    assert read(lib) == [(1, 11), (1, 10), (2, 20), (2, 21), (5, 50)]
    assert read(lib, just_before(day(10))) == read(lib, day(9))


def test_a_load_keeps_the_events_of_each_symbol_and_as_of(store):
    lib = store.create_library("l", "events")
    lines = [(1, "NQ", 1, FIRST), (1, "ES", 2, FIRST), (1, "ES", 2, FIRST), (1, "ES", 3, SECOND)]
    given = frame(lines, "id", "price", "seen")
    assert lib.load(given, "id", "seen").rows_changed == 4
    assert lib.load(given, "id", "seen").commit is None
    assert rows(lib.read_many(as_of=FIRST), "symbol", "price") == [(1, "ES", 2), (1, "ES", 2), (1, "NQ", 1)]
    assert read(lib) == [(1, 2), (1, 2), (1, 3)]


def test_a_join_matches_the_last_event_that_was_known(ticks):
    ticks.write_events("ES", trades((2, 12)), SECOND)
    ticks.write_events("ES", trades((1, 21), (3, 33)), THIRD, overwrite=True)
    asked = [(2, FIRST), (3, FIRST), (3, SECOND), (2, THIRD), (9, THIRD), (2, "2024-01-31T00:00Z")]
    requests = frame(asked, "as_of").assign(symbol="ES")
    assert ticks.asof_join(requests, output="arrow")["price"].to_pylist() == [10, 10, 12, 21, 40, None]
    recent = ticks.asof_join(requests, tolerance="12h", output="arrow")
    assert recent["price"].to_pylist() == [10, None, None, None, None, None]


def test_events_last_through_pins_rebuild_and_compact(store, ticks, tmp_path):
    store.pin("first")
    store.revert(ticks.write_events("ES", trades((2, 99)), SECOND, overwrite=True).commit)
    ticks.write_events("ES", trades((4, 41), (4, 42)), THIRD, overwrite=True)
    store.compact(tmp_path / "compacted")
    with vintagedb.open(tmp_path / "compacted") as copy:
        copy.rebuild()
        copy.verify()
        assert read(copy["trades"], at_commit="first") == read(copy["trades"], SECOND) == HELD
        copy["trades"].write_events("ES", trades((4, 43)))
        assert read(copy["trades"]) == [*HELD[:4], (4, 41), (4, 42), (4, 43)]


def test_each_mode_names_its_own_call(store, ticks, lib):
    with refused(store, "events mode; use write_events"):
        ticks.commit_vintage("ES", BATCH)
    with refused(store, "events mode.*overwrite"):
        ticks.retract("ES", [day(1)])
    with refused(store, "merge mode; use commit_vintage"):
        lib.write_events("ES", BATCH)
    with refused(store, "overwrite is for events"):
        lib.load(BATCH, symbol="ES", overwrite=True)


def test_a_ruled_event_in_a_range_that_was_overwritten_later_is_known_from_its_fetch(ticks):
    ticks.write_events("ES", trades((1, 1), (4, 4)), SECOND, overwrite=True)
    with pytest.raises(vintagedb.InvalidInput, match="never dated back"):
        ticks.write_events("ES", trades((3, 3)), FIRST, known="0s after")
    ticks.write_events("ES", trades((3, 3), (5, 5)), THIRD, known="0s after")
    assert read(ticks, just_before(THIRD)) == [(1, 1), (4, 4), (5, 5)]
    assert read(ticks) == [(1, 1), (3, 3), (4, 4), (5, 5)]


def test_an_overwrite_is_not_dated_back_under_a_later_one_that_left_its_times_empty(store, ticks):
    ticks.write_events("ES", trades((1, 1), (4, 4)), THIRD, overwrite=True)
    with refused(store, "never dated back"):
        ticks.write_events("ES", trades((3, 3)), SECOND, overwrite=True)


@pytest.mark.parametrize("known", [None, "0s after"])
@pytest.mark.parametrize("given", [{"patch": False}, {"on_duplicate": "error"}])
def test_arguments_for_rows_with_an_identity_are_refused(store, ticks, given, known):
    with refused(store, "does not apply in events mode"):
        ticks.write_events("ES", trades((5, 50)), known=known, **given)
    with refused(store, "no argument 'sorce'; the others are (?!.*patch)"):
        ticks.write_events("ES", trades((5, 50)), known=known, sorce="CME")


def test_a_repeated_batch_is_a_pull_in_a_load_too(store):
    lib = store.create_library("kept", mode="events")
    lib.configure(keep_unchanged=True)
    lib.write_events("ES", BATCH, FIRST)
    for _ in range(2):
        lib.load(BATCH.assign(published=pd.Timestamp(SECOND)), symbol="ES", as_of_column="published")
    assert lib.vintages("ES")["rows_changed"].tolist() == [5, 0] and read(lib) == HELD
