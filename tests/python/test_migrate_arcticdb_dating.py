"""When the rows of a copy from ArcticDB are known under a rule, and what the copy says of their times."""

import random
import warnings

import pandas as pd
import pytest

import arctic
import vintagedb
from arctic import assert_same_at_every_snapshot, days, records
from test_migrate_arcticdb import change_at_random, long, random_frame
from vintagedb.migrate import from_arcticdb
from vintagedb.migrate._arcticdb import plain, source

pytestmark = pytest.mark.filterwarnings("ignore:Passing a BlockManager", "ignore:Rows ", "ignore:symbol '")

NEW_YORK = "America/New_York"


@pytest.fixture
def old(tmp_path):
    return arctic.library(tmp_path, rows_per_segment=3)


@pytest.fixture
def written(monkeypatch):
    """A list to fill with the time at which each version number is to count as written."""
    times = []

    def dates(listed):
        return {(key.symbol, key.version): pd.Timestamp(times[key.version], tz="UTC") for key in listed}

    monkeypatch.setattr(source, "_dates", dates)
    return times


def copy(old, store, **options):
    """The result, and the warnings that it gave."""
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        copied = from_arcticdb(old, store, "new", verify=True, **options)
    return copied, [str(it.message) for it in given if not issubclass(it.category, DeprecationWarning)]


def days_known(store, as_of, symbol="a"):
    return store["new"].read_as_of(symbol, as_of).index.day.tolist()


@pytest.mark.parametrize("modes", ["merge", "events"])
def test_a_row_that_a_version_lacked_is_known_from_the_one_that_brought_it(old, store, written, modes):
    written += ["2024-01-01T12:00", "2024-01-03T12:00", "2024-01-09T12:00"]
    old.write("a", days(1))
    old.append("a", days(3))
    old.update("a", days(2, 3, 4))
    plan = from_arcticdb(old, store, "new", known="1h after", modes=modes, dry_run=True)
    copied, (warning,) = copy(old, store, known="1h after", modes=modes)
    moments = ["2024-01-02T12:00Z", "2024-01-03T01:00Z", "2024-01-09T11:59Z", "2024-01-09T12:00Z"]
    assert [days_known(store, at) for at in moments] == [[1], [1, 3], [1, 3, 4], [1, 2, 3, 4]]
    assert "came late, after a version that should have had them: 1, such as that of 'a' at 2024-01-02" in warning
    assert warning in copied.report
    assert plan.report == copied.report


def test_a_row_that_was_due_before_the_first_version_is_dated_back_with_a_warning(old, store, written):
    written += ["2024-02-01", "2024-02-02"]
    for symbol in "ab":
        old.write(symbol, days(1, 3))
        old.update(symbol, days(2))
    _, (warning,) = copy(old, store, known="1h after")
    assert days_known(store, "2024-01-02T01:00Z") == [1, 2]
    assert "first version came only with a later one: 2 in 2 symbols, such as that of 'a' at 2024-01-02" in warning


def test_a_row_that_is_due_just_as_a_version_is_written_is_late(old, store, written):
    written += ["2024-01-02T01:00", "2024-01-09"]
    old.write("a", days(1))
    old.append("a", days(2))
    copy(old, store, known="1h after")
    assert days_known(store, "2024-01-08T00:00Z") == [1]


def test_the_versions_of_another_symbol_make_no_row_late(old, store, written):
    written += ["2024-01-01T12:00", "2024-01-02T12:00", "2024-01-03T12:00"]
    for day in (1, 2, 3):
        old.append("a", days(day))
        old.append("b", days(day))
    assert copy(old, store, known="1h after")[1] == []
    assert days_known(store, "2024-01-02T01:00Z", "b") == [1, 2]


@pytest.mark.parametrize(("hours", "late"), [([0], 0), ([0, 1, 2], 3)], ids=["dates", "times of day"])
def test_a_midnight_is_judged_as_the_rule_takes_it(old, store, written, hours, late):
    written += ["2024-01-01T12:00", "2024-01-03T12:00", "2024-01-09T12:00"]
    old.write("a", days(1))
    old.write_metadata("a", {"checked": True})
    # As a date it is due on the 3rd, and as a time of day on the evening of the 2nd.
    old.append("a", pd.concat([days(3).shift(hour, "h") for hour in hours]))
    copy(old, store, known=f"21:00 {NEW_YORK} the same day")
    assert days_known(store, "2024-01-08T00:00Z").count(3) == len(hours) - late


@pytest.mark.parametrize("modes", ["merge", "events"])
def test_a_version_that_was_copied_and_then_pruned_still_counts(old, store, written, modes):
    written += ["2024-01-01T12:00", "2024-01-03T12:00", "2024-01-09T12:00"]
    old.write("a", days(1))
    old.append("a", days(3))
    copy(old, store, known="1h after", modes=modes)
    old.update("a", days(2, 3, 4), prune_previous_versions=True)
    copy(old, store, known="1h after", modes=modes)
    assert [days_known(store, at) for at in ("2024-01-08T00:00Z", None)] == [[1, 3, 4], [1, 2, 3, 4]]


@pytest.mark.parametrize("symbol_level", [None, "ticker"])
def test_a_second_run_leaves_events_that_a_rule_dated_as_they_are(old, store, symbol_level):
    old.write("a", long((1, "A", 1), (1, "A", 2)))
    old.append("a", long((2, "A", 3), (2, "B", 4)))
    old.snapshot("first")
    first, _ = copy(old, store, known="1h after", symbol_level=symbol_level)
    commit = store.last_commit()
    second, _ = copy(old, store, known="1h after", symbol_level=symbol_level)
    assert (second, second.pins, second.notes, store.last_commit()) == (first, first.pins, first.notes, commit)


def test_verify_finds_a_late_row_that_shows_early(old, store, written, monkeypatch):
    written += ["2024-01-01T12:00", "2024-01-03T12:00", "2024-01-09T12:00"]
    old.write("a", days(1))
    old.append("a", days(3))
    old.update("a", days(2))
    monkeypatch.setattr(plain.PlainHistory, "find_late_rows", lambda *_: None)
    with pytest.raises(vintagedb.Error, match="is not version 1: it has 3 rows in place of 2"):
        copy(old, store, known="1h after")


@pytest.mark.parametrize("kind", ["plain", "long", "ticks", "ticks long"])
def test_no_row_due_since_the_first_version_shows_while_a_version_lacks_it(old, store, written, kind, monkeypatch):
    monkeypatch.setattr(source, "_WINDOW_CELLS", 8)
    written += list(pd.date_range("2024-01-05T12:00", periods=30))
    is_divided = kind == "ticks long"
    rng = random.Random(kind)
    old.write(kind, random_frame(rng, kind))
    versions = {}

    def due_since_first(rows):
        first = written[min(versions)] - pd.Timedelta("1h")
        return sorted(row for row in rows if row[0] >= first.value)

    for run in range(4):
        for _ in range(6):
            change_at_random(rng, old, kind)
        old.snapshot(str(run))
        copied, _ = copy(old, store, known="1h after", symbol_level="ticker" if is_divided else None)
        assert (len(copied.pins), copied.unmatched) == (run + 1, {})
        for key, info in old.list_versions(kind).items():
            versions[key.version] = records(old.read(kind, info.snapshots[0] if info.deleted else key.version).data)
        for number, rows in versions.items():
            if is_divided:
                held = store["new"].read_many(as_of=written[number], provenance=False).reset_index()
                held = held.set_index(["valid_time", "symbol"])
            else:
                held = store["new"].read_as_of(kind, written[number], provenance=False)
            assert due_since_first(records(held)) == due_since_first(rows), number
    if not is_divided:
        assert_same_at_every_snapshot(old, store, copied, copied.pins)


def test_midnights_in_a_zone_get_one_warning_whose_advice_holds(old, store, tmp_path, command):
    old.write("a", days(1, 2).tz_localize(NEW_YORK))
    old.write("b", days(1, 2).tz_localize("Asia/Tokyo"))
    copied, (warning,) = copy(old, store, modes="merge")
    assert warning in copied.report
    assert warning.startswith(f"The times of 'a' are midnights in {NEW_YORK}")
    assert all(part in warning for part in ("Asia/Tokyo", f"tz_localize('{NEW_YORK}')", f"--tz {NEW_YORK}"))
    store["new"].load(days(2, 3).tz_localize(NEW_YORK), symbol="a")
    (tmp_path / "night.csv").write_text("date,x\n2024-01-03,3.0\n2024-01-04,4.0\n")
    command("import", store.path, "new", "night.csv", "--symbol", "a", "--tz", NEW_YORK)
    assert days_known(store, None) == [1, 2, 3, 4]


def test_midnights_are_found_under_keys_and_beside_provenance(old, store):
    old.write("keyed", long((1, "A", 1)).tz_localize(NEW_YORK, level=0))
    fetch = pd.Timestamp("2024-01-02T12:00Z")
    stamps = {"as_of": fetch, "source": "s", "source_url": "u", "fetched_at": fetch, "vintage_reconstructed": False}
    old.write("bars", days(1).tz_localize(NEW_YORK).assign(**stamps))
    assert f"2 symbols have such times, in {NEW_YORK}." in from_arcticdb(old, store, "new", dry_run=True).report


def test_other_times_get_no_warning(old, store):
    old.write("plain", days(1, 2))
    old.write("winter", days(1, 2).tz_localize("Europe/London"))
    old.write("dates", days(1, 2).tz_localize("UTC").tz_convert(NEW_YORK))
    old.write("hours", days(1).tz_localize(NEW_YORK))
    old.append("hours", days(1).shift(1, "h").tz_localize(NEW_YORK))
    assert copy(old, store)[1] == []
