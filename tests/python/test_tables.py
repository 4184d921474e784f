"""Tables: reference data, which has no valid_time but changes."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import vintagedb
from test_keys import FIRST, SECOND, THIRD, just_before, refused

OLD = [(1, "FB"), (2, "TWTR"), (3, "IBM")]
NEW = [(0, "ARM"), (1, "META"), (3, "IBM")]


def master(lines):
    return pd.DataFrame(lines, columns=["id", "ticker"])


def lines(result, *columns):
    chosen = result[list(columns or result)].astype(object)
    return list(chosen.where(chosen.notna(), None).itertuples(index=False, name=None))


@pytest.fixture
def securities(store):
    table = store.table("securities")
    table.write(master(OLD[::-1])[["ticker", "id"]], as_of=FIRST, key=["id"])
    table.write(master(NEW), as_of=THIRD)
    return table


def test_a_table_reads_as_it_then_stood(store, securities):
    assert (store.tables(), store.libraries(), securities.key) == (["securities"], [], ["id"])
    assert lines(securities.read()) == NEW
    assert lines(securities.read(as_of=just_before(THIRD))) == lines(securities.read(at_commit=1)) == OLD
    assert lines(securities.read(as_of=just_before(FIRST))) == []
    assert lines(securities.read(FIRST, where={"id": [0, 2]})) == [(2, "TWTR")]


def test_only_changed_rows_are_stored(securities):
    assert securities.vintages()["rows_changed"].tolist() == [3, 3]
    assert securities.write(master(NEW[::-1])).outcome == "unchanged"
    history = securities.history()
    assert lines(history, "id", "ticker", "version", "retracted") == [
        (0, "ARM", 1, False),
        (1, "FB", 0, False),
        (1, "META", 1, False),
        (2, "TWTR", 0, False),
        (2, None, 1, True),
        (3, "IBM", 0, False),
    ]
    assert lines(securities.history(SECOND), "id", "ticker") == OLD
    assert "valid_time" not in history


def test_a_diff_lists_what_was_added_revised_and_removed(securities):
    changes = [(0, "added", None, "ARM"), (1, "revised", "FB", "META"), (2, "removed", "TWTR", None)]
    assert lines(securities.diff(FIRST)) == changes
    assert lines(securities.diff(FIRST, SECOND)) == []


@pytest.mark.parametrize("key", ["id", None])
def test_a_backfill_a_forced_write_and_a_revert_leave_the_other_writes(store, key):
    table = store.table("t")
    table.write(master(OLD), FIRST, key=key)
    table.write(master(NEW), THIRD)
    between = [(1, "FB"), (3, "BLUE"), (4, "X")]
    backfill = table.write(master(between), SECOND)
    assert [lines(table.read(as_of)) for as_of in (FIRST, SECOND, THIRD)] == [OLD, between, NEW]
    with pytest.warns(RuntimeWarning, match="stored already"):
        assert table.write(master(OLD[:1]), FIRST).outcome == "exists"
    table.write(master(OLD[:1]), FIRST, force=True)
    store.revert(backfill.commit)
    assert [lines(table.read(as_of)) for as_of in (FIRST, SECOND, THIRD)] == [OLD[:1], OLD[:1], NEW]


def test_without_a_key_rows_keep_their_order_and_repeats(store):
    table = store.table("t")
    writes = ["cabba", "cabxba", "ycabxba", "ycbxba", "abxbcy", "aaaa"]
    times = pd.date_range(FIRST, periods=len(writes))
    receipts = [table.write(pa.table({"n": list(text)}), as_of) for text, as_of in zip(writes, times, strict=True)]
    assert ["".join(table.read(as_of)["n"]) for as_of in times] == writes
    assert [receipt.rows_changed for receipt in receipts[:4]] == [5, 1, 1, 1]
    assert (table.key, list(table.read())) == ([], ["n"])


def test_membership_has_only_a_key_of_several_columns(store):
    table = store.table("members")
    joined = dt.date(1957, 3, 4)
    table.write(pd.DataFrame({"index": ["SPX", "DJI"], "since": joined}), FIRST, key=["index", "since"])
    table.write(pd.DataFrame({"index": ["SPX"], "since": joined}), SECOND)
    assert lines(table.read(FIRST)) == [("DJI", joined), ("SPX", joined)]
    assert lines(table.diff(FIRST)) == [("DJI", joined, "removed")]


def test_a_column_shows_only_once_it_was_known(securities):
    securities.write(master(NEW).assign(sector="tech"))
    assert lines(securities.read()) == [(*line, "tech") for line in NEW]
    assert list(securities.read(THIRD)) == ["id", "ticker"]


def test_a_named_index_is_a_column(store):
    store.table("t").write(master(OLD).set_index("id"), key="id")
    assert lines(store.table("t").read()) == OLD


def test_an_empty_frame_empties_the_table_only_by_force(store, securities):
    with refused(store, "empty frame would hide the whole table"):
        securities.write(master(NEW)[:0])
    securities.write(master(NEW)[:0], force=True)
    assert (lines(securities.read()), lines(securities.read(THIRD))) == ([], NEW)


@pytest.mark.parametrize(
    ("given", "key", "message"),
    [
        (master([(7, "A"), (8, "B"), (7, "A")]), None, r"row 2.*key \(id=7\)"),
        (master([(7, "A"), (None, "B")]).astype({"id": "Int64"}), None, 'row 1.*key "id" is missing'),
        (master([(7, "A"), (None, "B")]), None, 'row 1.*key "id" is missing'),
        (master([("seven", "A")]), None, 'key "id" is stored as int64, and this value is text'),
        (master(OLD)[["ticker"]], None, 'no column "id"'),
        (master(OLD), "ticker", r'its key is \["id"\], not \["ticker"\]'),
    ],
)
def test_a_repeated_missing_or_mistyped_key_is_refused(store, securities, given, key, message):
    with refused(store, message):
        securities.write(given, key=key)
    assert lines(securities.read()) == NEW


def test_a_refused_first_write_leaves_no_table(store):
    with refused(store, "row 1"):
        store.table("t").write(master([(1, "A"), (1, "B")]), key="id")
    assert store.tables() == []
    with refused(store, 'no table "t"', vintagedb.NotFound):
        store.table("t").read()


def test_tables_and_libraries_share_their_names(store, securities, lib):
    with refused(store, '"l" is a library'):
        store.table("l").write(master(OLD))
    with refused(store, '"l" is a library', vintagedb.NotFound):
        store.table("l").set_metadata({"vendor": "x"})
    with refused(store, '"securities" is a table'):
        store.create_library("securities")


def test_a_table_is_part_of_a_transaction(store, securities):
    with refused(store, "row 1"), store.transaction() as both:
        both.table("securities").write(master(OLD))
        both.table("other").write(master([(1, "A"), (1, "B")]), key="id")
    assert (store.tables(), lines(securities.read())) == (["securities"], NEW)


def test_tables_last_through_a_drop_rebuild_and_compact(store, securities, tmp_path):
    store.table("plain").write(master(OLD[::-1] * 2))
    store.pin("both")
    store.drop_table("securities")
    store.compact(tmp_path / "compacted")
    with vintagedb.open(tmp_path / "compacted") as copy:
        copy.rebuild()
        copy.verify()
        assert (copy.tables(), lines(copy.table("plain").read())) == (["plain"], OLD[::-1] * 2)
        assert lines(copy.table("securities").read(FIRST, at_commit="both")) == OLD


@pytest.mark.parametrize("key", ["id", None])
def test_two_million_rows_of_which_a_hundredth_changes_store_that_hundredth(store, key):
    def log_bytes():
        return sum(file.stat().st_size for file in (store.path / "log").iterdir())

    random, count = np.random.default_rng(1), 2_000_000
    old = random.random(count)
    new = old.copy()
    new[random.choice(count, count // 100, replace=False)] += 1
    table = store.table("t")
    assert table.write(pa.table({"id": np.arange(count), "weight": old}), FIRST, key=key).rows_changed == count
    first = log_bytes()
    assert table.write(pa.table({"id": np.arange(count), "weight": new}), SECOND).rows_changed == count // 100
    assert log_bytes() - first < 0.025 * first
    np.testing.assert_array_equal(table.read()["weight"], new)


def test_vintages_can_leave_out_the_reconstructed(securities):
    securities.write(master(OLD[:1]), as_of=SECOND, reconstructed=True)
    assert securities.vintages()["version"].tolist() == [0, 2, 1]
    assert securities.vintages(exclude_reconstructed=True)["version"].tolist() == [0, 1]


def test_a_footer_that_is_read_as_a_row_is_warned_of(store, tmp_path):
    (tmp_path / "master.csv").write_text("id,ticker\na,X\nb,Y\nTotal records: 2\n")
    with pytest.warns(RuntimeWarning, match="line 4, the last, has one cell"):
        store.table("t").import_file(tmp_path / "master.csv", key="id")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_row_of_totals_is_warned_of(store, tmp_path, suffix):
    frame = pd.DataFrame({"id": ["a", "b", "Total"], "shares": [1, 2, 3]})
    path = tmp_path / f"master.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    with pytest.warns(RuntimeWarning, match="line 4, the last, says total"):
        store.table("t").import_file(path, key="id")


@pytest.mark.parametrize("option", [{"hour_column": "id"}, {"as_of_time": "08:30"}])
def test_an_import_refuses_an_option_that_it_would_not_use(store, tmp_path, option):
    (tmp_path / "master.csv").write_text("id,ticker\na,X\n")
    with pytest.raises(vintagedb.InvalidInput, match=next(iter(option))):
        store.table("t").import_file(tmp_path / "master.csv", **option)


@pytest.mark.parametrize("key", [[], ["x"]])
def test_checks_and_metadata_outlast_the_revert_of_every_write(store, key):
    table = store.table("t")
    first = table.write(pd.DataFrame({"x": [1]}), key=key).commit
    table.configure(checks={"x": {"max": 5}})
    table.set_metadata({"vendor": "v"}, always=True)
    store.revert(first)
    with pytest.raises(vintagedb.InvalidInput, match="above its max"):
        table.write(pd.DataFrame({"x": [99]}))
    second = table.write(pd.DataFrame({"x": [2]})).commit
    assert (table.key, table.metadata()) == (key, {"vendor": "v"})
    store.revert(second)
    table.write(pd.DataFrame({"x": [99]}), key=[] if key else ["x"])
    assert table.key != key and table.metadata() == {}


def test_an_export_is_imported_with_its_history(store, tmp_path):
    for as_of, values in [("2024-02-01", [1, 2]), ("2024-03-01", [2, 3])]:
        store.table("t").write(pd.DataFrame({"x": values}), as_of)
    store.table("t").export(tmp_path / "export")
    assert str(store.table("copy").import_file(tmp_path / "export")).startswith("ImportReceipt(")
    assert [store.table("copy").read(as_of)["x"].tolist() for as_of in ("2024-02-15", None)] == [[1, 2], [2, 3]]
    with pytest.raises(vintagedb.InvalidInput, match="leave out `columns`"):
        store.table("other").import_file(tmp_path / "export", columns=["x"])
