"""A library's history as Parquet: other engines read it as of any date, and it imports back."""

import datetime as dt
import os
import re
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

AS_OFS = ["2022-01-01", "2022-12-31", "2023-01-01", "2023-06-01", "2024-01-01", "2024-06-01", "2200-01-01"]


@pytest.fixture(scope="module")
def sql():
    done = subprocess.run([sys.executable, "-m", "vintagedb", "export", "--help"], capture_output=True, text=True)
    return re.search(r"SELECT.*", done.stdout, re.DOTALL)[0]


def frame(days, **columns):
    return pa.table({"valid_time": pd.to_datetime([f"2022-01-0{day}" for day in days], utc=True), **columns})


def filled(store, mode):
    """Revisions, a row that goes and returns, a forced vintage, and symbols with different columns."""
    lib = store.create_library("l", mode)
    if mode == "degenerate":
        lib.write_bars("a/../b", frame([1, 2], v=[1.5, None]), "2022-12-31")
        lib.write_bars("a/../b", frame([2, 3], v=[2.5, 3.5]), "2024-01-01")
        lib.write_bars("01", frame([1], note=["=1"], n=[2**60 + 1]), "2023-06-01")
        return lib
    lib.commit_vintage("a/../b", frame([1, 2, 3], v=[1.5, None, 3.5]), "2022-12-31", source="x", reconstructed=True)
    lib.commit_vintage("a/../b", frame([1, 2], v=[1.75, 2.5]), "2023-01-01")
    lib.commit_vintage("a/../b", frame([1, 2], v=[1.25, 2.5]), "2023-01-01", force=True)
    lib.commit_vintage("a/../b", frame([1, 3], v=[None, 3.5]), "2024-06-01")
    lib.commit_vintage("01", frame([1, 2], note=["=1", "NA"], n=[2**60 + 1, 2]), "2023-06-01")
    if mode == "merge":
        lib.retract("a/../b", ["2022-01-03"], "2023-06-01")
        lib.retract("01", ["2022-01-01", "2022-01-02"], "2024-01-01")
    else:
        lib.commit_vintage("01", frame([2], note=["NA"], n=[2]), "2024-01-01")
    return lib


def cells(rows):
    kept = ["symbol", "valid_time", "v", "note", "n"]
    return sorted(tuple(row.get(name) for name in kept) for row in rows)


def reads(lib, as_of, **options):
    tables = {symbol: lib.read_as_of(symbol, as_of, output="arrow", **options) for symbol in lib.symbols()}
    return [{"symbol": symbol, **row} for symbol, table in tables.items() for row in table.to_pylist()]


def queried(sql, folder, as_of):
    query = sql.replace("macro-history", str(folder)).replace("2019-01-01", as_of)
    return pa.table(duckdb.connect().sql(query)).to_pylist()


@pytest.mark.parametrize("mode", ["merge", "replace", "degenerate"])
def test_duckdb_equals_read(store, sql, tmp_path, mode):
    lib = filled(store, mode)
    assert lib.export(tmp_path / "out").rows == sum(len(lib.history(symbol)) for symbol in lib.symbols())
    for as_of in AS_OFS:
        assert cells(queried(sql, tmp_path / "out", as_of)) == cells(reads(lib, as_of)), as_of


@pytest.mark.parametrize("mode", ["merge", "replace", "degenerate"])
def test_polars_equals_read(store, tmp_path, mode):
    lib = filled(store, mode)
    lib.export(tmp_path / "out")
    history = pl.concat([pl.scan_parquet(file) for file in tmp_path.glob("out/*/*.parquet")], how="diagonal_relaxed")
    for as_of in AS_OFS:
        known = history.filter(pl.col("as_of") <= pd.Timestamp(as_of, tz="UTC")).sort("as_of", "version")
        rows = known.unique(["symbol", "valid_time"], keep="last").filter(~pl.col("retracted"))
        assert cells(rows.collect().to_dicts()) == cells(reads(lib, as_of)), as_of


@pytest.mark.parametrize("mode", ["merge", "replace", "degenerate"])
def test_an_export_imports_back_to_equal_reads(store, command, mode):
    lib = filled(store, mode)
    command("export", "test.vdb", "l", "out")
    command("import", "test.vdb", "copy", "out", *(["--mode", mode] if mode == "degenerate" else []))
    copy = store["copy"]
    for as_of in AS_OFS:
        theirs, ours = ([row | {"version": 0} for row in reads(each, as_of, provenance=True)] for each in (copy, lib))
        assert theirs == ours, as_of


def test_some_symbols_as_they_were_known(store, sql, tmp_path):
    lib = filled(store, "merge")
    lib.export(tmp_path / "out", ["a/../b"], as_of="2023-01-01")
    assert sorted(path.name for path in tmp_path.glob("out/as_of*")) == ["as_of_year=2022", "as_of_year=2023"]
    assert cells(queried(sql, tmp_path / "out", "2200-01-01")) == cells(reads(lib, "2023-01-01"))
    with pytest.raises(ValueError, match="exists"):
        lib.export(tmp_path / "out")


@pytest.mark.parametrize(("flags", "note"), [([], "'=1+1"), (["--raw"], "=1+1")])
def test_csv_neutralises_formulas_and_leaves_numbers(lib, command, flags, note):
    lib.commit_vintage("S", frame([1], note=["=1+1"], v=[-1.5]))
    done = command("read", "test.vdb", "l", "S", "--format", "csv", *flags)
    assert done.stdout.splitlines()[1] == f"2022-01-01T00:00:00Z,{note},-1.5"


def test_times_that_parquet_lacks_stay_times_and_come_back_in_their_type(store, lib, command, tmp_path):
    seconds = pa.array([dt.datetime(9999, 12, 31, 1, 2, 3)], pa.timestamp("s"))
    lib.commit_vintage("S", frame([1], until=seconds, due=pa.array([dt.date(1871, 1, 2)], pa.date64())))
    command("export", "test.vdb", "l", "out")
    command("read", "test.vdb", "l", "S", "-o", "read.parquet")
    for files in ["out/*/*.parquet", "read.parquet"]:
        rows = duckdb.connect().sql(f"SELECT until, due FROM '{tmp_path / files}'").fetchall()
        assert rows == [(dt.datetime(9999, 12, 31, 1, 2, 3), dt.date(1871, 1, 2))]
    command("import", "test.vdb", "copy", "out")
    assert store["copy"].read_as_of("S", output="arrow") == lib.read_as_of("S", output="arrow")


@pytest.mark.soak
@pytest.mark.skipif("SOAK" not in os.environ, reason="it is left to `make soak`")
def test_versions_of_one_as_of_stay_apart_however_large(store, tmp_path):
    source, copy = (store.create_library(name, keys="member") for name in ("source", "copy"))
    times = pd.date_range("2024-01-01", periods=1_250_000, freq="s")
    for member in (1, 2):
        frame = pd.DataFrame({"valid_time": times, "member": member, "x": 1.0})
        source.commit_vintage("A", frame, "2024-01-01T01:00Z", fetched_at=f"2024-01-01T0{member + 1}:00Z")
    source.export(tmp_path / "out")
    copy.import_file(tmp_path / "out")
    assert copy.vintages("A")["fetched_at"].dt.hour.tolist() == [2, 3]
