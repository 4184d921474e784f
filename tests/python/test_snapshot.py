"""Snapshots in Python: in other processes, on Dask, and as extracts. The engine's tests show that none leaks."""

import decimal
import multiprocessing
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client

import vintagedb

DAYS = pd.date_range("2024-01-01", periods=3, tz="UTC").as_unit("ns")


def prices(*values):
    return pd.DataFrame({"close": values}, DAYS[: len(values)])


def day(at, value):
    return xr.Dataset({"w": (("timestamp", "symbol"), [[value]])}, {"timestamp": DAYS[at : at + 1], "symbol": ["A"]})


@pytest.fixture
def then(store):
    """A snapshot as of January, of a store that knows more and has moved on since."""
    px = store.create_library("px")
    px.commit_vintage("A", prices(1.0, 2.0), "2024-01-04")
    px.commit_vintage("A", prices(1.0, 3.0), "2024-02-01")
    px.commit_vintage("LATE", prices(9.0), "2024-02-01")
    store.table("names").write(pd.DataFrame({"symbol": ["A"]}), "2024-01-01")
    store.panel("p").append(day(0, 0.5), as_of="2024-01-02")
    store.panel("p").append(day(1, 0.7), as_of="2024-02-02")
    store.create_library("late").commit_vintage("A", prices(5.0), "2024-02-01")
    store.pin("paper")
    px.commit_vintage("BACKFILLED", prices(8.0), "2024-01-01")
    store.drop_panel("p")
    return store.at("paper", as_of="2024-01-31")


def seen(then):
    """What each way of reading shows, when asked for all."""
    px, far = then["px"], "2030-01-01"
    requests = pd.DataFrame({"symbol": ["A"], "as_of": [pd.Timestamp(far, tz="UTC")]})
    return {
        "names": [list(then), then.tables(), then.panels(), px.symbols(as_of=far), "LATE" in px, repr(px)],
        "read": px.read_many(as_of=far).close.tolist(),
        "batches": px.batches(as_of=far).read_all()["close"].to_pylist(),
        "join": px.asof_join(requests).close.tolist(),
        "sql": then.sql("select close from history.px", as_of=far).close.tolist(),
        "panel": then.panel("p").read(as_of=far).w.values.tolist(),
    }


SEEN = {
    "names": [["px"], ["names"], ["p"], ["A"], False, "<Library 'px': merge mode, 1 symbols>"],
    "read": [1, 2],
    "batches": [1, 2],
    "join": [2],
    "sql": [1, 2],
    "panel": [[0.5]],
}


def test_it_shows_its_commit_and_as_of_whatever_is_asked(store, then, tmp_path):
    assert (then.commit, then.as_of) == (store.pins()["paper"], pd.Timestamp("2024-01-31", tz="UTC"))
    store.close()
    assert seen(then) == SEEN
    far = {"as_of": "2030-01-01"}
    assert then["px"].scan(**far).collect()["close"].to_list() == [1, 2]
    assert then["px"].to_dask(**far).close.compute().tolist() == [1, 2]
    assert xr.open_dataset(then, **far).w.values.tolist() == [[0.5]]
    assert then["px"].export(tmp_path / "export", **far).rows == 2
    assert then["px"].plot("A", **far)._repr_svg_() == then["px"].plot("A", **far, at_commit=2)._repr_svg_()
    for unknown in (lambda: then["late"], lambda: then["px"].read_as_of("LATE"), lambda: then["px"].metadata("LATE")):
        with pytest.raises(vintagedb.NotFound, match="as of 2024-01-31"):
            unknown()


def test_it_takes_no_write(then):
    assert not {"commits", "transaction", "create_library", "revert", "pin", "backup", "at"} & set(dir(then))
    writes = [
        lambda: then["px"].commit_vintage("A", prices(0.0)),
        lambda: then["px"].rename("A", "B"),
        lambda: then["px"].pivot("q"),
        lambda: then.table("names").write(pd.DataFrame({"symbol": ["B"]})),
        lambda: then.panel("p").append(day(2, 0.0)),
        lambda: then["px"].read_many(at_commit=then.commit + 1),
    ]
    for write in writes:
        with pytest.raises(vintagedb.InvalidInput, match="snapshot"):
            write()


def test_commits_say_what_each_did_and_when(store, then):
    store.revert(2)
    commits = store.commits()
    assert commits.index.tolist() == list(range(1, store.last_commit() + 1))
    listed = commits[["actions", "libraries", "tables", "panels", "symbols"]]
    assert listed.loc[[2, 5, 6, 10, 12, 13]].values.tolist() == [
        ["write", "px", "", "", 1],
        ["create, write", "", "names", "", 0],
        ["append", "", "", "p", 0],
        ["pin 9 as paper", "", "", "", 0],
        ["drop", "", "", "p", 0],
        ["revert 2", "", "", "", 0],
    ]
    assert commits.reverted_by.dropna().to_dict() == {2: 13}
    assert store.commits(since="paper").index[0] == 10
    assert store.at(stored_by=commits.committed_at[4]).commit == 4
    with pytest.raises(vintagedb.InvalidInput, match="give one of them"):
        store.at(4, stored_by="2030-01-01")
    with pytest.raises(vintagedb.NotFound, match="give a time as as_of"):
        store.at("2024-06-30")
    with pytest.raises(vintagedb.NotFound, match=r"or an earlier one$"):
        then["px"].symbols(at_commit="absent")


def test_an_extract_has_just_what_was_named_and_known(store, then, tmp_path, command):
    done = then.extract(tmp_path / "all")
    assert done == vintagedb.Extraction(symbols=1, tables=1, panels=1)
    assert seen(vintagedb.open(tmp_path / "all")) == SEEN
    store.at().extract(tmp_path / "part", {"px": ["A", "LATE"], "late": None})
    with vintagedb.open(tmp_path / "part") as part:
        assert (part["px"].symbols(), part["late"].symbols(), part.tables()) == (["A", "LATE"], ["A"], [])
        pd.testing.assert_frame_equal(part["px"].history("A"), store["px"].history("A"))
    with pytest.raises(vintagedb.NotFound, match='no symbol "LATE"'):
        then.extract(tmp_path / "none", {"px": ["LATE"]})
    assert not (tmp_path / "none").exists()

    flags = ["--at-commit", "paper", "--as-of", "2024-01-31", "--symbol", "px", "A", "--table", "names", "--panel", "p"]
    assert command("extract", store.path, "shell", *flags).stdout == "shell: 1 symbol, 1 table and 1 panel\n"
    assert seen(vintagedb.open(tmp_path / "shell")) == SEEN
    assert "pin 9 as paper" in command("commits", store.path, "--since", "paper").stdout.splitlines()[1]


INHERITED = []


def seen_of_inherited():
    return seen(INHERITED[0])


def test_it_works_in_spawned_and_forked_processes(store, then):
    assert seen(then) == SEEN
    INHERITED[:] = [then]
    for method, call, arguments in [("spawn", seen, [then]), ("fork", seen_of_inherited, [])]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply_async(call, arguments).get(60) == SEEN
    library, panel = pickle.loads(pickle.dumps((then["px"], then.panel("p"))))
    assert library.symbols() == ["A"] and panel.exists()
    with pytest.raises(TypeError, match=r"store\.at\(\)"):
        pickle.dumps(store["px"])


def test_a_pickled_snapshot_reads_its_own_commit_or_nothing(store, then, tmp_path):
    store.backup(tmp_path / "backup")
    store["px"].commit_vintage("NEW", prices(1.0))
    behind = pickle.dumps(store.at(worker_path=tmp_path / "backup"))
    with pytest.raises(vintagedb.NotFound, match="brought up to date"):
        pickle.loads(behind).libraries()
    with vintagedb.open(tmp_path / "backup") as other:
        other["px"].commit_vintage("OTHER", prices(1.0))
    with pytest.raises(vintagedb.NotFound, match="another store"):
        pickle.loads(behind).libraries()


def test_dask_workers_read_one_commit_from_a_backup(store, lib, tmp_path):
    hours = pd.date_range("2024-01-01", periods=20_000, freq="h", tz="UTC")
    lib.commit_vintage("long", pd.DataFrame({"n": np.arange(len(hours)), "day": hours.date}, hours))
    for name in "abc":
        lib.commit_vintage(name, pd.DataFrame({"n": [1, 2, 3], "cost": decimal.Decimal("0.10")}, DAYS))
    store.panel("p").append(day(0, 0.5))
    expected = lib.read_many(provenance=False)
    store.backup(tmp_path / "backup")
    then = store.at(worker_path=tmp_path / "backup")
    frame, cells = then["l"].to_dask(partition_rows=5_000), xr.open_dataset(then, chunks={})
    assert frame.npartitions >= 4
    with vintagedb.open(tmp_path / "backup") as moved_on:
        moved_on.drop_library("l")
    shutil.rmtree(store.path)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        rows, totals = frame.compute(), frame.groupby("symbol").n.sum().compute()
        assert cells.w.sum().compute() == 0.5
    assert totals.to_dict() == expected.groupby("symbol").n.sum().to_dict()
    assert rows.index.equals(expected.index)
    for name in expected:
        assert rows[name].dropna().tolist() == expected[name].dropna().tolist()


def test_an_instrument_passes_each_call_on_to_its_library(store, lib, tmp_path):
    def rows(*values):
        return pd.DataFrame({"x": values}, pd.date_range("2024-06-01", periods=len(values)))

    before_symbology = lib.commit_vintage("a", rows(1.0, 2.0), "2024-01-01").commit
    store.create_library("bars", "degenerate")
    store.create_library("ticks", "events")
    rules = ", ".join(f"{{ prefix = '{name}.', library = '{name}' }}" for name in store)
    (tmp_path / "s.toml").write_text(f"rules = [{rules}]")
    store.load_symbology(tmp_path / "s.toml")
    with store.transaction() as transaction:
        transaction.instrument("bars.a").write_bars(rows(1.0), "2024-01-01")
        transaction.instrument("ticks.a").write_events(rows(1.0), "2024-01-01", overwrite=True)
        written = transaction.instrument("l.a")
        written.commit_vintage(rows(3.0, 4.0), "2024-02-01")
        written.retract(["2024-06-02"], "2024-03-01")
        written.set_metadata({"unit": "MW"}, always=True)
        with pytest.raises(vintagedb.InvalidInput, match="only writes"):
            written.read_as_of()
    assert store["bars"].symbols() == store["ticks"].symbols() == ["a"]

    instrument = store.at().instrument("l.a")
    calls = {"read_as_of": [], "read_ahead": ["1h"], "diff": ["2024-01-15"], "release": [2], "triangle": ["x"]}
    for name, given in (calls | {"vintages": [], "history": [], "first_release": []}).items():
        expected = getattr(lib, name)("a", *given, as_of="2024-02-15")
        assert getattr(instrument, name)(*given, as_of="2024-02-15").equals(expected), name
    assert instrument.plot(triangle=True).svg() == lib.plot("a", triangle=True).svg()
    assert instrument.metadata() == {"unit": "MW"}
    # Only an at_commit that is given by name chooses the symbology too.
    assert instrument.read_as_of(None, None, None, before_symbology)["x"].tolist() == [1, 2]
    with pytest.raises(vintagedb.NotFound):
        instrument.read_as_of(at_commit=before_symbology)


def test_an_extract_keeps_which_vintage_had_which_column(store, lib, tmp_path):
    lib.commit_vintage("S", pd.DataFrame({"valid_time": ["2024-01-01"], "x": 1}), "2024-02-01", reconstructed=True)
    lib.commit_vintage("S", pd.DataFrame({"valid_time": ["2024-01-02"], "y": 2}), "2024-03-01")
    store.at().extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        for excluded, columns in [(True, ["y"]), (False, ["x", "y"])]:
            assert list(copy["l"].read_as_of("S", exclude_reconstructed=excluded, provenance=False)) == columns


def test_a_retraction_does_not_tell_of_later_keys(store, tmp_path):
    lib = store.create_library("plants", keys=["fuel", "unit"])
    for unit, as_of in [("old", "2024-02-01"), ("later", "2024-09-01")]:
        lib.commit_vintage("S", pd.DataFrame({"valid_time": [as_of], "fuel": "gas", "unit": unit, "x": 1}), as_of)
    lib.retract("S", ["2024-02-01"], "2024-03-01", where={"fuel": "gas"})
    then = store.at(as_of="2024-04-01")
    then.extract(tmp_path / "copy")
    with vintagedb.open(tmp_path / "copy") as copy:
        for each in (then, copy):
            assert each["plants"].history("S", stated=True)["unit"].tolist() == ["old", "old"]


def test_a_snapshot_describes_columns_in_the_order_that_it_knew(store, lib):
    for names, as_of in [("yx", "2024-09-01"), ("xy", "2024-02-01")]:
        lib.commit_vintage("S", pd.DataFrame({"valid_time": [as_of]} | dict.fromkeys(names, 1)), as_of)
    assert store.at(as_of="2024-04-01")["l"].describe()["columns"].item() == "x: int64, y: int64"


def test_copies_keep_apart_the_bars_of_one_instant(store, tmp_path):
    bars = store.create_library("bars", mode="degenerate")
    for day, column, reconstructed in [("2024-01-01", "x", True), ("2024-01-02", "y", False)]:
        bars.write_bars("S", pd.DataFrame({"valid_time": [day], column: 1}), "2024-02-01", reconstructed=reconstructed)
    bars.export(tmp_path / "export")
    store.at().extract(tmp_path / "copy")
    store.create_library("imported", mode="degenerate").import_file(tmp_path / "export")
    assert store["imported"].read_as_of("S")["vintage_reconstructed"].tolist() == [True, False]
    with vintagedb.open(tmp_path / "copy") as copy:
        assert list(copy["bars"].read_as_of("S", exclude_reconstructed=True, provenance=False)) == ["y"]
