"""Libraries whose rows are identified by their valid_time and their keys."""

import contextlib
import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import vintagedb

FIRST, SECOND, THIRD = "2024-02-01T09:00Z", "2024-03-01T09:00Z", "2024-04-01T09:00Z"


def day(number):
    return pd.Timestamp(2024, 1, number, tz="UTC")


def just_before(time):
    return pd.Timestamp(time) - pd.Timedelta(1)


def frame(lines, *columns):
    """Each line is a day of January and a value for each column."""
    made = pd.DataFrame(lines, columns=["valid_time", *columns])
    return made.assign(valid_time=made["valid_time"].map(day))


def rows(result, *columns):
    """The reverse of `frame`, with None for what is missing."""
    values = result[list(columns)].astype(object).where(result[list(columns)].notna(), None)
    return [(time.day, *line) for time, *line in values.itertuples()]


@contextlib.contextmanager
def refused(store, message, kind=vintagedb.InvalidInput):
    """The block fails with this message, and commits nothing."""
    before = store.last_commit()
    with pytest.raises(kind, match=message):
        yield
    assert store.last_commit() == before


def fuels(*lines):
    return frame(lines, "fuel", "mw")


def read(lib, as_of=None, **options):
    return rows(lib.read_as_of("NL", as_of, **options), "fuel", "mw")


@pytest.fixture
def mix(store):
    """The second vintage revises gas on the 1st, and brings coal, which sorts before the other fuels."""
    lib = store.create_library("generation", keys=["fuel"])
    lib.commit_vintage("NL", fuels((2, "gas", 3), (1, "wind", 2), (1, "gas", 1)), FIRST)
    lib.commit_vintage("NL", fuels((1, "gas", 10), (1, "wind", 2), (1, "coal", 4)), SECOND)
    return lib


def test_reads_are_sorted_by_time_and_then_keys(mix):
    assert read(mix) == [(1, "coal", 4), (1, "gas", 10), (1, "wind", 2), (2, "gas", 3)]
    assert read(mix, just_before(SECOND)) == [(1, "gas", 1), (1, "wind", 2), (2, "gas", 3)]
    assert read(mix, just_before(FIRST)) == []
    assert mix.vintages("NL")["rows_changed"].tolist() == [3, 2]


def test_keys_come_back_first_in_the_order_of_the_library(store):
    lib = store.create_library("l", keys=["model", "member"])
    lines = [(1, 0.5, 10, "ifs"), (1, 1.5, 9, "ifs"), (1, 2.5, -1, "ifs"), (1, 3.5, 50, "gfs")]
    lib.commit_vintage("NL", frame(lines, "t", "member", "model"))
    result = lib.read_as_of("NL", provenance=False)
    assert (lib.keys, result.index.name, list(result)) == (["model", "member"], "valid_time", ["model", "member", "t"])
    assert rows(result, "member", "t") == [(1, 50, 3.5), (1, -1, 2.5), (1, 9, 1.5), (1, 10, 0.5)]
    for output, names in [("arrow", "column_names"), ("polars", "columns")]:
        chosen = lib.read_as_of("NL", columns=["t"], provenance=False, output=output)
        assert getattr(chosen, names) == ["valid_time", "model", "member", "t"]


@pytest.mark.parametrize(
    "ascending",
    [
        pa.array(["", "01", "1", "é"]),
        pa.array([-(2**63), -1, 2, 2**63 - 1]),
        pa.array([dt.date(1871, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(9999, 12, 31)]),
        pa.array([-(10**9), 0, 1, 1_700_000_000 * 10**9], pa.timestamp("ns", "Europe/Berlin")),
    ],
    ids=["text", "integer", "date", "timestamp"],
)
def test_each_type_of_key_sorts_and_is_chosen_by_its_value(store, ascending):
    lib = store.create_library("l", keys="k")
    for at, as_of in [([3, 1], FIRST), ([2, 0], SECOND)]:
        lib.commit_vintage("S", pa.table({"valid_time": [day(1)] * 2, "k": ascending.take(at), "v": at}), as_of)
    result = lib.read_as_of("S", output="arrow")
    assert (result["k"].to_pylist(), result["v"].to_pylist()) == (ascending.to_pylist(), [0, 1, 2, 3])
    for at, key in enumerate(ascending.to_pylist()):
        assert lib.read_as_of("S", where={"k": key})["v"].tolist() == [at]


def test_categories_are_keys_by_their_text(store):
    lib = store.create_library("l", keys="fuel")
    given = fuels((1, "wind", 1), (1, "gas", 2))
    lib.commit_vintage("NL", given.astype({"fuel": pd.CategoricalDtype(["wind", "oil", "gas"])}), FIRST)
    assert read(lib) == [(1, "gas", 2), (1, "wind", 1)]
    categories = pl.from_pandas(given).with_columns(pl.col("fuel").cast(pl.Categorical))
    assert lib.commit_vintage("NL", categories, SECOND).outcome == "unchanged"


def test_eight_keys_and_100_000_combinations(store):
    names = list("abcdefgh")
    lib = store.create_library("l", keys=names)
    numbers = np.random.default_rng(1).permutation(100_000)
    digits = {name: numbers // 5 ** (7 - at) % 5 for at, name in enumerate(names)}
    lib.commit_vintage("S", pd.DataFrame({"valid_time": day(1), "n": numbers, **digits}))
    np.testing.assert_array_equal(lib.read_as_of("S", provenance=False)["n"], np.arange(100_000))
    assert lib.read_as_of("S", where=dict.fromkeys(names[:-1], 1) | {"h": [0, 4]})["n"].tolist() == [97_655, 97_659]


def test_a_vintage_in_replace_mode_replaces_every_key(store):
    lib = store.create_library("l", "replace", keys="fuel")
    lib.commit_vintage("NL", fuels((1, "gas", 1), (1, "wind", 2)), FIRST)
    lib.commit_vintage("NL", fuels((1, "gas", 1), (1, "coal", 3)), THIRD)
    with pytest.warns(RuntimeWarning, match="drops 2 of the 2 rows"):
        lib.commit_vintage("NL", fuels((1, "oil", 9)), SECOND)
    assert read(lib, FIRST) == [(1, "gas", 1), (1, "wind", 2)]
    assert read(lib, SECOND) == [(1, "oil", 9)]
    assert read(lib) == [(1, "coal", 3), (1, "gas", 1)]


def test_bars_with_keys(store):
    lib = store.create_library("l", "degenerate", keys="fuel")
    lib.write_bars("NL", fuels((1, "gas", 1), (1, "wind", 2)), FIRST)
    assert lib.write_bars("NL", fuels((1, "gas", 1), (1, "wind", 5), (1, "coal", 3)), SECOND).rows_changed == 2
    assert read(lib, FIRST) == [(1, "gas", 1), (1, "wind", 2)]
    assert read(lib) == [(1, "coal", 3), (1, "gas", 1), (1, "wind", 5)]


def test_members_can_be_written_one_by_one_at_one_as_of(store):
    lib = store.create_library("l", keys="member")
    receipts = [lib.commit_vintage("S", frame([(1, n, n + 0.5)], "member", "t"), FIRST) for n in (2, 0, 1)]
    assert [(receipt.outcome, receipt.version) for receipt in receipts] == [("written", n) for n in range(3)]
    assert lib.commit_vintage("S", frame([(1, 0, 0.5)], "member", "t"), FIRST).commit is None
    with pytest.warns(RuntimeWarning, match="stored already"):
        assert lib.commit_vintage("S", frame([(1, 0, 9.5)], "member", "t"), FIRST).outcome == "exists"
    assert rows(lib.read_as_of("S", FIRST), "member", "t") == [(1, 0, 0.5), (1, 1, 1.5), (1, 2, 2.5)]
    store.revert(receipts[1].commit)
    assert rows(lib.read_as_of("S", FIRST), "member", "t") == [(1, 1, 1.5), (1, 2, 2.5)]


def test_every_read_takes_where(mix):
    gas = {"where": {"fuel": "gas"}}
    assert read(mix, where={"fuel": ["wind", "coal", "peat"]}) == [(1, "coal", 4), (1, "wind", 2)]
    assert read(mix, where={"fuel": []}) == read(mix, FIRST, where={"fuel": "coal"}) == []
    assert rows(mix.read_many(**gas), "symbol", "mw") == [(1, "NL", 10), (2, "NL", 3)]
    assert rows(mix.history("NL", **gas), "mw") == [(1, 1), (1, 10), (2, 3)]
    assert rows(mix.first_release("NL", **gas), "mw") == [(1, 1), (2, 3)]
    assert rows(mix.diff("NL", FIRST, **gas), "mw_old", "mw_new") == [(1, 1, 10)]


def test_history_diff_and_first_release_work_for_each_key(mix):
    history = [(1, "coal", 4, 1), (1, "gas", 1, 0), (1, "gas", 10, 1), (1, "wind", 2, 0), (2, "gas", 3, 0)]
    assert rows(mix.history("NL"), "fuel", "mw", "version") == history
    assert rows(mix.first_release("NL"), "fuel", "mw") == [(1, "coal", 4), (1, "gas", 1), (1, "wind", 2), (2, "gas", 3)]
    changes = rows(mix.diff("NL", FIRST), "fuel", "change", "mw_old", "mw_new")
    assert changes == [(1, "coal", "added", None, 4), (1, "gas", "revised", 1, 10)]


def test_read_ahead_works_for_each_key(store):
    lib = store.create_library("l", keys="fuel")
    lib.commit_vintage("NL", fuels((9, "gas", 1), (9, "wind", 2)), day(7))
    lib.commit_vintage("NL", fuels((9, "gas", 3)), day(8))
    lib.commit_vintage("NL", fuels((9, "wind", 4), (9, "coal", 5)), day(8) + pd.Timedelta(1))
    assert rows(lib.read_ahead("NL", "24h"), "fuel", "mw") == [(9, "gas", 3), (9, "wind", 2)]
    assert rows(lib.read_ahead("NL", "0s", where={"fuel": "wind"}), "mw") == [(9, 4)]


def test_retract_takes_some_keys_or_all(mix):
    assert mix.retract("NL", [day(1), day(2)], THIRD, where={"fuel": "gas"}).rows_changed == 2
    assert read(mix) == [(1, "coal", 4), (1, "wind", 2)]
    assert len(read(mix, just_before(THIRD))) == 4
    assert mix.retract("NL", [day(1)]).rows_changed == 2
    assert read(mix) == []


def test_the_requests_of_a_join_carry_the_keys(store, mix):
    asked = [(1, "gas", FIRST), (1, "gas", SECOND), (1, "coal", FIRST), (2, "wind", SECOND), (1, "peat", SECOND)]
    requests = frame(asked, "fuel", "as_of").assign(symbol="NL")
    assert mix.asof_join(requests, output="arrow")["mw"].to_pylist() == [1, 10, None, None, None]
    assert mix.asof_join(requests, match="backward", output="arrow")["mw"].to_pylist() == [1, 10, None, 2, None]
    newest = mix.asof_join(requests.drop(columns="valid_time"), output="arrow")
    assert newest["mw"].to_pylist() == [3, 3, None, 2, None]
    with refused(store, 'no column "fuel"'):
        mix.asof_join(requests.drop(columns="fuel"))


def test_a_load_keeps_each_symbol_and_key(store):
    lib = store.create_library("l", keys="fuel")
    lines = [
        (1, "NL", "gas", 2, SECOND),
        (1, "DE", "oil", 3, FIRST),
        (1, "NL", "gas", 1, FIRST),
        (1, "NL", "a", 4, FIRST),
    ]
    receipt = lib.load(frame(lines, "zone", "fuel", "mw", "published"), "zone", "published")
    assert (receipt.symbols, receipt.written, receipt.duplicates_dropped) == (2, 3, 0)
    known = rows(lib.read_many(as_of=FIRST), "symbol", "fuel", "mw")
    assert known == [(1, "DE", "oil", 3), (1, "NL", "a", 4), (1, "NL", "gas", 1)]
    assert read(lib) == [(1, "a", 4), (1, "gas", 2)]


@pytest.mark.filterwarnings("ignore:fetched_at is a date alone")
def test_a_ruled_load_dates_no_revision_of_a_key_back(store):
    lib = store.create_library("l", keys="fuel")
    lib.load(fuels((1, "gas", 1), (1, "wind", 2)), symbol="NL", known="1d after", fetched_at=day(5))
    lib.load(fuels((1, "gas", 1), (1, "wind", 3), (6, "gas", 4)), symbol="NL", known="1d after", fetched_at=day(9))
    assert read(lib, just_before(day(2))) == []
    assert read(lib, day(8)) == [(1, "gas", 1), (1, "wind", 2), (6, "gas", 4)]
    assert read(lib, day(9), where={"fuel": "wind"}) == [(1, "wind", 3)]


def test_a_pivot_has_a_symbol_for_each_key_that_was_known(store, mix):
    mix.pivot("then", as_of=FIRST, fill_values={"mw": 0})
    cells = store.panel("then").read()["mw"].to_pandas()
    assert list(cells) == ["NL/gas", "NL/wind"]
    np.testing.assert_array_equal(cells, [[1, 2], [3, 0]])


def test_keys_last_through_pins_rebuild_compact_and_backup(store, mix, tmp_path):
    store.pin("before")
    store.revert(mix.commit_vintage("NL", fuels((1, "biomass", 7)), THIRD).commit)
    mix.commit_vintage("NL", fuels((2, "oil", 8)), THIRD)
    now, before = read(mix), read(mix, at_commit="before")
    assert now == [*before, (2, "oil", 8)]
    store.compact(tmp_path / "compacted")
    store.backup(tmp_path / "backup")
    for name in ("compacted", "backup"):
        with vintagedb.open(tmp_path / name) as copy:
            copy.rebuild()
            copy.verify()
            assert (read(copy["generation"]), read(copy["generation"], at_commit="before")) == (now, before)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (frame([(1, 5)], "mw"), 'no column "fuel".* it is a key'),
        (fuels((1, "gas", 5), (1, "oil", 6), (1, None, 7)), 'row 2.*key "fuel" is missing'),
        (fuels((1, np.nan, 5)), 'row 0.*key "fuel" is missing'),
        (fuels((1, 7, 5)), 'key "fuel" is stored as text, and this value is int64'),
        (fuels((1, 1.5, 5)), 'key "fuel" is float64; convert it to text, integers, dates or timestamps'),
        (fuels((1, True, 5)), 'key "fuel" is bool'),
    ],
)
def test_a_missing_null_or_mistyped_key_is_refused(store, mix, given, message):
    with refused(store, message):
        mix.commit_vintage("NL", given, THIRD)
    with refused(store, message):
        mix.load(given, symbol="NL", as_of=THIRD)


def test_a_where_that_fits_no_key_is_refused(store, mix, lib):
    with refused(store, '"mw", which is no key; the keys are: "fuel"'):
        mix.read_as_of("NL", where={"mw": 1})
    with refused(store, '"feul", which is no key'):
        mix.retract("NL", [day(1)], where={"feul": "gas"})
    lib.commit_vintage("NL", fuels((1, "gas", 1)))
    with refused(store, '"fuel", which is no key'):
        lib.read_as_of("NL", where={"fuel": "gas"})


@pytest.mark.parametrize(
    ("name", "mode", "keys", "message"),
    [
        ("generation", "merge", ["unit"], r'has the keys \["fuel"\], not \["unit"\]'),
        ("new", "merge", ["a", "a"], '"a" is named twice'),
        ("new", "merge", ["valid_time"], '"valid_time" cannot name a key'),
        ("new", "merge", list("abcdefghijklmnopq"), "17 keys are past the limit of 16"),
        ("new", "events", ["venue"], "takes no keys"),
    ],
)
def test_keys_that_a_library_cannot_have(store, mix, name, mode, keys, message):
    with refused(store, message):
        store.create_library(name, mode, keys=keys)


@pytest.mark.parametrize("mode", ["merge", "replace", "degenerate"])
def test_without_keys_the_last_row_of_a_time_wins_with_a_warning(store, mode):
    lib = store.create_library("l", mode)
    write = lib.write_bars if mode == "degenerate" else lib.commit_vintage
    given = fuels((1, "gas", 1), (2, "gas", 2), (1, "wind", 3))
    with refused(store, "row 2.*same valid_time .2024-01-01"):
        write("NL", given, on_duplicate="error")
    with pytest.warns(RuntimeWarning, match="dropped.*keys.*events"):
        assert write("NL", given).duplicates_dropped == 1
    assert read(lib) == [(1, "wind", 3), (2, "gas", 2)]


def test_the_last_row_of_a_time_and_key_wins_too(store, mix):
    given = fuels((3, "gas", 1), (3, "wind", 2), (3, "gas", 3))
    with refused(store, r"row 2.*keys \(fuel=gas\)"):
        mix.load(given, symbol="NL", on_duplicate="error")
    with pytest.warns(RuntimeWarning, match="dropped"):
        mix.commit_vintage("NL", given)
    assert read(mix, date_range=(day(3), None)) == [(3, "gas", 3), (3, "wind", 2)]


def test_a_key_has_one_type_in_all_symbols_and_is_never_chosen_by_null(store):
    lib = store.create_library("members", keys="member")
    lib.commit_vintage("A", pd.DataFrame({"member": [1], "v": [1]}, [day(1)]))
    with refused(store, 'key "member" is stored as int64'):
        lib.commit_vintage("B", pd.DataFrame({"member": ["control"], "v": [1]}, [day(1)]))
    for null in (None, np.nan):
        with refused(store, "never null"):
            lib.retract("A", [day(1)], where={"member": null})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("keys", [None, ["fuel"]])
def test_a_load_gives_what_its_vintages_give_one_by_one_among_retractions(store, keys):
    rng = np.random.default_rng(1)

    def rows_of(count):
        columns = {"valid_time": [day(n) for n in rng.integers(1, 4, count)], "mw": rng.choice([5, 5, 5, 6], count)}
        return pd.DataFrame(columns | ({"fuel": rng.choice(["gas", "oil"], count)} if keys else {}))

    whole, singly = (store.create_library(name, keys=keys) for name in ("whole", "singly"))
    for symbol in map(str, range(40)):
        held, retracted = rows_of(1), [day(n) for n in rng.permutation([1, 2, 3])[: rng.integers(2, 4)]]
        loaded = rows_of(3).assign(published=[day(11), day(13), day(15)])
        for lib, parts in [(whole, [loaded]), (singly, [loaded[at : at + 1] for at in range(3)])]:
            lib.commit_vintage(symbol, held, day(10))
            lib.retract(symbol, retracted, day(12))
            lib.commit_vintage(symbol, held.assign(valid_time=day(9)), day(20))
            for part in parts:
                lib.load(part, symbol=symbol, as_of_column="published")
    for as_of in map(day, range(10, 17)):
        pd.testing.assert_frame_equal(*(lib.read_many(as_of=as_of, provenance=False) for lib in (whole, singly)))


def test_an_extract_takes_a_keyed_symbol_that_never_had_a_row(store, tmp_path):
    members = store.create_library("members", keys=["member"])
    frame = pd.DataFrame({"valid_time": pd.to_datetime(["2024-01-02"], utc=True), "member": [1], "mw": [1.0]})
    members.commit_vintage("A", frame[:0], force=True)
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        assert list(copy["members"].read_as_of("A", provenance=False)) == ["mw"]
