"""Reads and loads of more than the memory which the process may use."""

import itertools
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa

import generators
import vintagedb
from findings import Finding, bounded
from formatting import figure
from generators import scaled
from growth_migration import CAP_MB
from history_systems import VALUES
from measuring import in_new_process, peak_megabytes

SYMBOLS = 50
STREAM_MB = 2_000
STREAM_BOUND_MB = 1_000


def _in_sql(store: vintagedb.Store) -> tuple[pd.DataFrame, float]:
    maxima = ", ".join(f"max({name}) as {name}" for name in ["valid_time", *VALUES[:-1]])
    return store.sql(f"select symbol, {maxima}, sum(volume) as volume from l group by 1"), peak_megabytes()


def _in_polars(store: vintagedb.Store) -> tuple[pd.DataFrame, float]:
    import polars as pl

    totals = store["l"].scan().group_by("symbol").agg(pl.exclude("volume").max(), pl.col("volume").sum())
    return totals.collect(engine="streaming").to_pandas(), peak_megabytes()


def _on_dask(store: vintagedb.Store) -> tuple[pd.DataFrame, float]:
    """The workers inherit the cap. The memory is that of the larger."""
    from distributed import Client

    how = dict.fromkeys(["valid_time", *VALUES], "max") | {"volume": "sum"}
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        totals = store["l"].to_dask().reset_index().groupby("symbol").agg(how).compute()
        return totals.reset_index(), max(client.run(peak_megabytes).values())


ENGINES = {"in SQL": _in_sql, "in polars": _in_polars, "on two Dask workers": _on_dask}


def _capped(engine: str, path: Path) -> tuple[pd.DataFrame, float, float]:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 10**6,) * 2)
    start = time.perf_counter()
    with vintagedb.open(path) as store:
        totals, megabytes = ENGINES[engine](store)
    return totals, megabytes, time.perf_counter() - start


def large_scan(folder: Path, scale: float) -> Iterator[Finding]:
    """An aggregate of every column of 250 million bars, checked against what was written."""
    times = generators.times(0, scaled(5_000_000, scale), "min")
    bars, expected = generators.bars(np.random.default_rng(27), times), []
    with vintagedb.open(folder / "store") as store:
        for symbol in generators.names(SYMBOLS):
            bars["volume"] += 1
            store.create_library("l").commit_vintage(symbol, bars)
            expected.append([symbol, times[-1], *bars[VALUES[:-1]].max(), bars["volume"].sum()])
    size = f"{figure(SYMBOLS * bars.memory_usage().sum() / 1e6)} MB"
    # By default the allocators of Arrow and of the engine each reserve 1 GiB, which the cap would count as used.
    with mock.patch.dict(os.environ, MIMALLOC_ARENA_RESERVE="64MiB"):
        runs = {engine: in_new_process(_capped, engine, folder / "store") for engine in ENGINES}
    for engine, (totals, megabytes, seconds) in runs.items():
        if totals.sort_values("symbol")[["symbol", "valid_time", *VALUES]].values.tolist() != expected:
            raise AssertionError(f"the aggregate {engine} is not that of what was written")
        measure = f"an aggregate of {size} {engine}, with {figure(CAP_MB)} MB allowed: peak memory"
        yield bounded(measure, megabytes, " MB", CAP_MB, f"{figure(seconds)} s")


def _batches(megabytes: float) -> Iterator[pa.RecordBatch]:
    """Minute bars of 100 symbols, in the order of time. That is the order which a load has to sort."""
    random, names, minutes, sent = np.random.default_rng(28), generators.names(100), 1_200, 0
    for first_hour in itertools.count(step=minutes // 60):
        bars = generators.bars(random, generators.times(first_hour, minutes, "min").repeat(len(names)))
        rows = bars.rename_axis("valid_time").reset_index().assign(symbol=np.tile(names, minutes))
        yield (batch := pa.RecordBatch.from_pandas(rows, preserve_index=False))
        if (sent := sent + batch.nbytes) >= megabytes * 1e6:
            return


def _load(path: Path, megabytes: float) -> tuple[float, float]:
    reader = pa.RecordBatchReader.from_batches(next(_batches(0)).schema, _batches(megabytes))
    start = time.perf_counter()
    with vintagedb.open(path) as store:
        store.create_library("l").load(reader, "symbol", as_of="2020-01-01T12:00Z", reconstructed=True)
    return peak_megabytes(), time.perf_counter() - start


def stream_load(folder: Path, scale: float) -> Iterator[Finding]:
    megabytes, seconds = in_new_process(_load, folder / "store", STREAM_MB * scale)
    measure = f"load an Arrow stream of {figure(STREAM_MB * scale)} MB: peak memory"
    yield bounded(measure, megabytes, " MB", STREAM_BOUND_MB, f"{figure(seconds)} s")
