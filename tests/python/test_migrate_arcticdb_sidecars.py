"""Copies of ArcticDB symbols that carry their own provenance: with a sidecar of vintages, or as bars."""

import pandas as pd
import pytest

from vintagedb.migrate import from_arcticdb

pytestmark = pytest.mark.filterwarnings("ignore:Passing a BlockManager")


@pytest.fixture
def arctic(tmp_path):
    import arcticdb

    return arcticdb.Arctic(f"lmdb://{tmp_path / 'arctic'}?map_size=64MB").create_library("old")


def day(number, month=1):
    return pd.Timestamp(2024, month, number)


def frame(values):
    return pd.DataFrame({"value": list(values.values())}, pd.DatetimeIndex(map(day, values), name="Datetime"))


def stamped(values, as_of, fetched_at=None, reconstructed=False):
    origin = {"source": "agency", "source_url": f"file:{as_of:%F}"}
    fetched_at = fetched_at or as_of + pd.Timedelta(hours=1)
    return frame(values).assign(as_of=as_of, **origin, fetched_at=fetched_at, vintage_reconstructed=reconstructed)


def index_of(arctic, symbol):
    return arctic.read(f"{symbol}__vintages").data.sort_values(["as_of", "version"])


def commit(arctic, symbol, values, as_of, merge=True, reconstructed=False):
    """Write a whole version, and then list it in the sidecar."""
    rows = stamped(values, as_of, reconstructed=reconstructed)
    entry = rows[["as_of", "fetched_at", "vintage_reconstructed"]].head(1)
    listed = [index_of(arctic, symbol)] if arctic.has_symbol(f"{symbol}__vintages") else []
    if merge and listed and len(earlier := listed[0].query("as_of < @as_of")):
        before = arctic.read(symbol, as_of=int(earlier["version"].iloc[-1])).data
        kept = before.drop(rows.index, errors="ignore")
        rows = pd.concat([kept, rows]).sort_index() if len(kept) else rows
    entry = entry.assign(version=arctic.write(symbol, rows).version)
    arctic.write(f"{symbol}__vintages", pd.concat([*listed, entry], ignore_index=True))


def known(library, symbol, as_of=None, column="value"):
    return {time.day: value for time, value in library.read_as_of(symbol, as_of)[column].items()}


def assert_equal_at_every_as_of(arctic, library, symbol, columns):
    index = index_of(arctic, symbol).drop_duplicates("as_of", keep="last")
    assert known(library, symbol, index["as_of"].min() - pd.Timedelta(1)) == {}
    for as_of, version in zip(index["as_of"], index["version"], strict=True):
        expected, result = arctic.read(symbol, as_of=version).data, library.read_as_of(symbol, as_of)
        assert result.index.tz_convert(None).tolist() == expected.index.tolist()
        for name in columns:
            column = result[name].dt.tz_convert(None) if name in ("as_of", "fetched_at") else result[name]
            assert column.tolist() == expected[name].tolist(), (as_of, name)


def test_plain_versions(arctic, store):
    arctic.write("gdp", frame({1: 1.0, 2: 2.0}))
    arctic.append("gdp", frame({3: 3.0}))
    arctic.write("gdp", frame({2: 2.5}).head(0))
    arctic.write("gdp", frame({2: 2.5}))
    assert from_arcticdb(arctic, store, "macro") == {"gdp": "macro"}
    assert store["macro"].mode == "replace"
    times = sorted(info.date for info in arctic.list_versions("gdp").values())
    states = [{}, {1: 1, 2: 2}, {1: 1, 2: 2, 3: 3}, {}, {2: 2.5}]
    assert [known(store["macro"], "gdp", time) for time in times] == states[1:]
    assert [known(store["macro"], "gdp", time - pd.Timedelta(1)) for time in times] == states[:-1]
    from_arcticdb(arctic, store, "macro")
    assert store.last_commit() == 1


def test_a_sidecar_keeps_provenance_and_hides_orphans(arctic, store):
    commit(arctic, "load", {1: 9007199254740993, 2: 20}, day(1, 2), reconstructed=True)
    arctic.write("load", stamped({1: -1}, day(2, 2)))
    commit(arctic, "load", {2: 21, 3: 30}, day(3, 2))
    commit(arctic, "load", {4: 40}, day(4, 2))
    arctic.write("load", stamped({1: -2}, day(5, 2)))
    assert from_arcticdb(arctic, store, "power") == {"load": "power"}
    assert store["power"].mode == "merge"
    assert known(store["power"], "load") == {1: 9007199254740993, 2: 21, 3: 30, 4: 40}
    assert_equal_at_every_as_of(arctic, store["power"], "load", arctic.read("load").data.columns)
    last = store.last_commit()
    from_arcticdb(arctic, store, "power")
    assert store.last_commit() == last


def test_backfilled_and_forced_vintages(arctic, store):
    commit(arctic, "load", {1: 10}, day(1, 2))
    commit(arctic, "load", {3: 30}, day(3, 2))
    commit(arctic, "load", {1: 11, 2: 20}, day(2, 2))
    commit(arctic, "load", {1: 12, 2: 22}, day(2, 2))
    from_arcticdb(arctic, store, "power")
    assert known(store["power"], "load", day(2, 2)) == {1: 12, 2: 22}
    assert known(store["power"], "load") == {1: 10, 3: 30}
    assert_equal_at_every_as_of(arctic, store["power"], "load", ["value"])


def test_a_library_per_mode(arctic, store):
    for symbol, merge in [("load", True), ("heat", False)]:
        commit(arctic, symbol, {1: 1.0, 2: 2.0}, day(1, 2), merge)
        commit(arctic, symbol, {2: 2.5}, day(2, 2), merge)
    arctic.write("wti", pd.concat([stamped({1: 70.0}, day(5), day(5)), stamped({2: 71.0}, day(3), day(3), True)]))
    arctic.write("crashed", stamped({1: 1.0}, day(2)))
    with pytest.warns(UserWarning, match="crashed"):
        libraries = from_arcticdb(arctic, store, "energy")
    assert libraries == {"heat": "energy.replace", "load": "energy.merge", "wti": "energy.degenerate"}
    for symbol in ("heat", "load"):
        assert_equal_at_every_as_of(arctic, store[libraries[symbol]], symbol, ["value", "as_of", "source_url"])
    bars = store["energy.degenerate"]
    assert [known(bars, "wti", day(number)) for number in (2, 3, 5)] == [{}, {2: 71}, {1: 70, 2: 71}]
    assert known(bars, "wti", column="vintage_reconstructed") == {1: False, 2: True}
    assert from_arcticdb(arctic, store, "one", symbols=["heat", "load"], modes="merge")["heat"] == "one"
    assert_equal_at_every_as_of(arctic, store["one"], "heat", ["value"])


def test_a_column_can_be_renamed(arctic, store):
    arctic.write("news", frame({1: 1}).assign(source="wire"))
    from_arcticdb(arctic, store, "new", rename={"source": "outlet"})
    assert known(store["new"], "news", column="outlet") == {1: "wire"}


def test_snapshots_of_vintages_and_bars_become_pins(arctic, store):
    for number in (1, 2, 3):
        commit(arctic, "load", {number: 10 * number}, day(number, 2))
        arctic.append("wti", stamped({number: 70.0}, day(number, 2), day(number, 2)))
        arctic.snapshot(f"day {number}")
    arctic.write("load", stamped({1: -1}, day(5, 2)))
    arctic.snapshot("orphan")
    for _ in range(2):
        with pytest.warns(UserWarning, match="snapshot 'orphan' has no pin: its version of 'load' is not copied"):
            copied = from_arcticdb(arctic, store, "new", verify=True)
        assert (len(copied.pins), store.last_commit()) == (3, 9)
    for symbol, library in copied.items():
        assert [len(store[library].read_as_of(symbol, at_commit=pin)) for pin in copied.pins.values()] == [1, 2, 3]
