"""Metadata, which becomes known as rows do, and renames."""

import json

import numpy as np
import pandas as pd
import pytest

import vintagedb
from served import closes, days
from test_keys import FIRST, SECOND, THIRD, just_before, refused


@pytest.fixture
def lib(store):
    lib = store.create_library("l")
    for symbol, as_of in [("NL/load", FIRST), ("NL/price", FIRST), ("DE/load", FIRST), ("NL/wind", THIRD)]:
        lib.commit_vintage(symbol, days([1.5]), as_of)
    return lib


@pytest.mark.parametrize("symbol", ["NL/load", None])
def test_keys_are_added_replaced_and_removed(lib, symbol):
    nested = {"tags": ["é", 2**63, None, {"on": True}], "scale": 0.1 + 0.2}
    assert lib.metadata(symbol) == {}
    first = lib.set_metadata(symbol, {"unit": "kW", "owner": "a", **nested})
    lib.set_metadata(symbol, {"unit": "MW", "owner": None, "n": np.int32(3)})
    assert lib.metadata(symbol) == {"unit": "MW", "n": 3, **nested}
    assert lib.metadata(symbol, at_commit=first) == {"unit": "kW", "owner": "a", **nested}
    assert lib.set_metadata(symbol, {"unit": "MW", "absent": None}) is None
    assert lib.metadata("NL/price") == lib.metadata(None if symbol else "NL/load") == {}


@pytest.mark.parametrize("symbol", ["NL/load", None])
def test_what_became_known_later_does_not_show(lib, symbol):
    lib.set_metadata(symbol, {"status": "delisted"})
    lib.set_metadata(symbol, {"sector": "energy"}, THIRD)
    lib.set_metadata(symbol, {"sector": "utilities"}, SECOND)
    lib.set_metadata(symbol, {"unit": "MW"}, always=True)
    assert lib.metadata(symbol, just_before(SECOND)) == {"unit": "MW"}
    assert lib.metadata(symbol, SECOND) == {"unit": "MW", "sector": "utilities"}
    assert lib.metadata(symbol, THIRD) == {"unit": "MW", "sector": "energy"}
    assert lib.metadata(symbol) == {"unit": "MW", "sector": "energy", "status": "delisted"}


def test_a_table_has_metadata(store):
    table = store.table("t")
    table.write(pd.DataFrame({"id": [1]}), FIRST, metadata={"file": "a.csv"})
    table.set_metadata({"vendor": "x"}, SECOND)
    assert (table.metadata(FIRST), table.metadata()) == ({}, {"vendor": "x"})
    assert json.loads(table.vintages()["metadata"][0]) == {"file": "a.csv"}


def test_a_vintage_keeps_its_metadata(lib):
    lib.commit_vintage("NL/load", days([2.5]), SECOND, metadata={"run": 7})
    first, second = lib.vintages("NL/load", output="arrow")["metadata"].to_pylist()
    assert (first, json.loads(second), lib.metadata("NL/load")) == (None, {"run": 7}, {})
    assert "metadata" not in lib.vintages("NL/load", FIRST)


def test_symbols_by_pattern_and_metadata(store, lib):
    before = store.last_commit()
    for symbol in ("NL/load", "DE/load", "NL/wind"):
        lib.set_metadata(symbol, {"unit": "MW"}, always=True)
    lib.set_metadata("NL/price", {"unit": "EUR", "hours": 24}, SECOND)
    assert lib.symbols("NL/*") == ["NL/load", "NL/price", "NL/wind"]
    assert lib.symbols("??/load") == ["DE/load", "NL/load"]
    assert lib.symbols("NL/*", where={"unit": "MW"}) == ["NL/load", "NL/wind"]
    assert lib.symbols(where={"unit": ["EUR", "GBP"], "hours": 24}) == ["NL/price"]
    assert lib.symbols("NL/*", as_of=just_before(THIRD)) == ["NL/load", "NL/price"]
    assert lib.symbols("NL/*", where={"unit": ["MW", "EUR"]}, as_of=FIRST) == ["NL/load"]
    assert lib.symbols(where={"unit": "MW"}, at_commit=before) == lib.symbols(as_of=just_before(FIRST)) == []


def test_metadata_is_reverted_dropped_and_compacted_with_the_rest(store, lib, tmp_path):
    lib.set_metadata("NL/load", {"unit": "MW"}, SECOND)
    store.revert(lib.set_metadata("NL/load", {"unit": "kW"}, THIRD))
    lib.set_metadata("DE/load", {"unit": "GW"})
    store.drop_symbol("l", "DE/load")
    lib.commit_vintage("DE/load", days([2.5]))
    store.compact(tmp_path / "compacted")
    with vintagedb.open(tmp_path / "compacted") as copy:
        copy.rebuild()
        for each in (lib, copy["l"]):
            assert each.metadata("NL/load") == {"unit": "MW"}
            assert each.metadata("NL/load", FIRST) == each.metadata("DE/load") == {}


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"ok": 1, "when": pd.Timestamp(0)}, "'when' is not JSON"),
        ({"scale": [float("nan")]}, "'scale' is not JSON"),
        ({"tags": {"a"}}, "'tags' is not JSON"),
        ({"id": 2**64}, "'id' is not JSON"),
        (["unit"], "dictionary.*not a list"),
        ({"notes": "x" * 2**20}, "past the limit of 1048576"),
    ],
)
def test_what_is_not_json_or_is_too_large_is_refused(store, lib, metadata, message):
    with refused(store, message):
        lib.set_metadata("NL/load", metadata)
    with refused(store, message):
        lib.commit_vintage("NL/load", days([2.5]), metadata=metadata)


def test_the_limit_is_on_the_whole_object(store, lib):
    lib.set_metadata("NL/load", {"one": "x" * 600_000})
    with refused(store, "past the limit of 1048576"):
        lib.set_metadata("NL/load", {"other": "x" * 600_000})


def test_metadata_needs_a_symbol_and_one_time(store, lib):
    with refused(store, '"FR/load"', vintagedb.NotFound):
        lib.set_metadata("FR/load", {"unit": "MW"})
    with refused(store, "always and as_of"):
        lib.set_metadata("NL/load", {"unit": "MW"}, FIRST, always=True)
    with refused(store, "allow_future"):
        lib.set_metadata("NL/load", {"unit": "MW"}, "2200-01-01")


def test_a_renamed_symbol_keeps_its_history_and_earlier_commits_its_name(store, lib):
    lib.commit_vintage("NL/load", days(np.random.default_rng(1).random(5000)), SECOND)
    before = lib.set_metadata("NL/load", {"unit": "MW"})
    history, log = lib.history("NL/load"), next((store.path / "log").iterdir())
    size = log.stat().st_size
    assert lib.rename("NL/load", "NL/demand") == before + 1
    assert log.stat().st_size - size < 500
    pd.testing.assert_frame_equal(lib.history("NL/demand"), history)
    pd.testing.assert_frame_equal(lib.history("NL/load", at_commit=before), history)
    assert lib.metadata("NL/demand") == {"unit": "MW"}
    assert lib.symbols("NL/*", as_of=FIRST) == ["NL/demand", "NL/price"]
    assert lib.symbols("NL/*", as_of=FIRST, at_commit=before) == ["NL/load", "NL/price"]
    with pytest.raises(vintagedb.NotFound, match='"NL/demand"'):
        lib.read_as_of("NL/load")


def test_the_old_name_starts_afresh(lib):
    lib.set_metadata("NL/load", {"unit": "MW"})
    lib.rename("NL/load", "NL/demand")
    assert lib.commit_vintage("NL/load", days([9.5]), FIRST).version == 0
    assert [lib.read_as_of(name)["value"].tolist() for name in ("NL/load", "NL/demand")] == [[9.5], [1.5]]
    assert lib.metadata("NL/load") == {}


def test_libraries_tables_and_panels_are_renamed(store, lib, tmp_path):
    store.table("t").write(pd.DataFrame({"id": [7]}), FIRST, key="id")
    store.panel("p").write(closes([[1, 2]], "2024-01-01"), as_of=FIRST)
    store.pin("old")
    store.rename_library("l", "power")
    store.rename_table("t", "ids")
    store.rename_panel("p", "closes")
    store.panel("closes").append(closes([[3, 4]], "2024-01-02"), as_of=SECOND)
    store.compact(tmp_path / "compacted")
    store.rebuild()
    with vintagedb.open(tmp_path / "compacted") as copy:
        for each in (store, copy):
            assert (each.libraries(), each.tables(), each.panels()) == (["power"], ["ids"], ["closes"])
            for library, table, panel, at in [("power", "ids", "closes", None), ("l", "t", "p", "old")]:
                assert each.library(library, at_commit=at).read_as_of("NL/load", FIRST)["value"].tolist() == [1.5]
                assert each.table(table).read(FIRST, at_commit=at)["id"].tolist() == [7]
                assert each.panel(panel).read(as_of=FIRST, at_commit=at)["close"].values.tolist() == [[1, 2]]
            assert each.panel("closes").read()["close"].values.tolist() == [[1, 2], [3, 4]]


def test_a_write_from_before_a_rename_can_be_reverted(store, lib):
    mistake = lib.commit_vintage("NL/load", days([99.5]), SECOND).commit
    lib.rename("NL/load", "NL/demand")
    store.rename_library("l", "power")
    store.revert(mistake)
    assert store["power"].read_as_of("NL/demand")["value"].tolist() == [1.5]


def test_a_rename_onto_a_name_in_use_is_refused(store, lib):
    store.table("t").write(pd.DataFrame({"id": [7]}))
    for name in "pq":
        store.panel(name).write(closes([[1, 2]], "2024-01-01"))
    for rename, old, new in [
        (lib.rename, "NL/load", "DE/load"),
        (store.rename_library, "l", "t"),
        (store.rename_table, "t", "l"),
        (store.rename_panel, "p", "q"),
    ]:
        with refused(store, f'"{new}" is in use'):
            rename(old, new)
        with refused(store, '"absent"', vintagedb.NotFound):
            rename("absent", "free")
        with refused(store, "name"):
            rename(old, "")


def test_a_rename_is_refused_while_the_symbology_has_the_old_name(store, lib, tmp_path):
    (tmp_path / "ids.toml").write_text('[instruments]\nLOAD = { library = "l", symbol = "NL/load" }\n')
    store.load_symbology(tmp_path / "ids.toml")
    with refused(store, 'symbology names.*"NL/load".*"LOAD"'):
        lib.rename("NL/load", "NL/demand")
    with refused(store, 'symbology names.*"l"'):
        store.rename_library("l", "power")
    lib.rename("DE/load", "DE/demand")
    assert lib.symbols("DE/*") == ["DE/demand"]


def test_metadata_that_is_said_again_outlasts_a_backfill(store):
    lib = store.create_library("rated")
    for rating, month in [("A", 2), ("A", 4), ("B", 3)]:
        lib.set_metadata(None, {"rating": rating}, f"2024-0{month}-01T09:00Z")
    assert lib.metadata(None) == {"rating": "A"}


def test_a_dated_removal_holds_against_a_backfill_and_in_copies(store, lib, tmp_path):
    first = lib.set_metadata("NL/load", {"owner": "a"}, FIRST)
    lib.set_metadata("NL/load", {"owner": None}, THIRD)
    lib.set_metadata("NL/load", {"never set": None}, THIRD)
    store.revert(first)
    lib.set_metadata("NL/load", {"owner": "b", "never set": 1}, FIRST)
    store.at().extract(tmp_path / "extract")
    lib.export(tmp_path / "export")
    store.create_library("imported").import_file(tmp_path / "export")
    with vintagedb.open(tmp_path / "extract") as extract:
        for each in (lib, extract["l"], store["imported"]):
            assert (each.metadata("NL/load"), each.metadata("NL/load", SECOND)) == ({}, {"owner": "b", "never set": 1})


def test_a_dated_value_holds_against_a_backfill_even_if_it_was_always_so(lib):
    lib.set_metadata("NL/load", {"unit": "MW"}, always=True)
    lib.set_metadata("NL/load", {"unit": "MW"}, THIRD)
    lib.set_metadata("NL/load", {"unit": "kW"}, SECOND)
    assert lib.metadata("NL/load") == {"unit": "MW"}


def test_an_extract_takes_metadata_that_a_later_removal_brought_within_the_limit(store, lib, tmp_path):
    lib.commit_vintage("A", pd.DataFrame({"valid_time": ["2024-01-01"], "x": [1]}), "2024-01-01T01:00Z")
    for month, values in [("01", {"one": "x" * 600_000}), ("03", {"one": None}), ("02", {"two": "x" * 600_000})]:
        lib.set_metadata("A", values, f"2024-{month}-01T01:00Z")
    store.at(as_of="2024-02-15").extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        assert list(copy["l"].metadata("A")) == ["one", "two"]
