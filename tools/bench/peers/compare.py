"""Runs workloads on VintageDB and its peers, checks that their answers are equal, and prints a table.

Each system runs in a process of its own. A workload's results replace its earlier ones in the JSON file.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import arguments
import machine
import results
import workloads
from feature_systems import DuckDBFeatures, PolarsFeatures, VintageDBFeatures
from history_systems import ArcticHistory, DuckDBHistory, DuckDBHistoryByDay, VintageDBHistory
from measuring import in_new_process
from panel_systems import Icechunk, IcechunkCube, VintageDBPanel, Zarr, ZarrCube, ZarrCubeByDay, ZarrSharded
from run import Run
from scan_systems import Parquet, ParquetSmallGroups, VintageDBScan
from series_systems import ArcticFull, ArcticLong, ArcticUpdate, DuckDB, DuckDBSorted, Polars, VintageDB
from shape_systems import ArcticAppend, ArcticKeyed, DuckDBEvents, DuckDBKeyed, VintageDBEvents, VintageDBKeyed
from system import System

# VintageDB comes first in each list.
SYSTEMS: dict[str, list[type[System]]] = {
    "bulk": [VintageDB, ArcticUpdate, DuckDB],
    "noise": [VintageDB, ArcticUpdate, DuckDB],
    "rolling": [VintageDB, ArcticFull, ArcticUpdate, DuckDB],
    "forecast": [VintageDB, ArcticFull, ArcticUpdate, DuckDB],
    "cdc": [VintageDB, ArcticUpdate, ArcticLong, DuckDB, DuckDBSorted],
    "panel": [VintageDBPanel, Zarr, Icechunk, ZarrSharded],
    "cube": [VintageDBPanel, ZarrCube, ZarrCubeByDay, IcechunkCube],
    "join": [VintageDB, DuckDB, Polars],
    "wide": [VintageDB, ArcticUpdate, DuckDB],
    "vendor": [VintageDBHistory, ArcticHistory, DuckDBHistory, DuckDBHistoryByDay],
    "scan": [VintageDBScan, Parquet, ParquetSmallGroups],
    "features": [VintageDBFeatures, DuckDBFeatures, PolarsFeatures],
    "daily": [VintageDBHistory, DuckDBHistory],
    "ticks": [VintageDBEvents, ArcticAppend, DuckDBEvents],
    "keyed": [VintageDBKeyed, ArcticKeyed, DuckDBKeyed],
}
# VintageDB's part of these is over in a second, so one slow moment of the machine would decide it.
ROUNDS = {"rolling": 5, "forecast": 5}


def measure(workload: str, kind: type[System], scale: float) -> tuple[dict[str, float], dict[str, list[str]]]:
    kind.preload()
    with tempfile.TemporaryDirectory() as folder:
        run = Run(kind, Path(folder), scale)
        getattr(workloads, workload)(run)
    return run.figures, run.answers


def one_round(workload: str, scale: float) -> dict[type[System], dict[str, float]]:
    ours, *peers = SYSTEMS[workload]
    own_figures, own_answers = in_new_process(measure, workload, ours, scale)
    figures = {ours: own_figures}
    for peer in peers:
        figures[peer], answers = in_new_process(measure, workload, peer, scale)
        if differing := [name for name, answer in own_answers.items() if answer != answers[name]]:
            sys.exit(f"{workload}: {peer.__name__} and VintageDB give different answers to {differing}")
    return figures


def compare(workload: str, scale: float) -> list[results.Line]:
    ours, *peers = SYSTEMS[workload]
    rounds = [one_round(workload, scale) for _ in range(ROUNDS.get(workload, 1))]
    figures = {
        kind: {name: statistics.median(each[kind][name] for each in rounds) for name in first}
        for kind, first in rounds[0].items()
    }
    lines = []
    for name, own in figures[ours].items():
        best = min(figures[peer][name] for peer in peers if peer.counts_in_ratios)
        theirs = {peer.__name__: figures[peer][name] for peer in peers}
        lines.append(results.Line(workload, scale, name, own, theirs, best / own))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="default: target/bench/results.json, or scaled.json beside it")
    asked = arguments.parse(parser, SYSTEMS)
    path = asked.results or (results.FILE if asked.scale == 1 else results.FILE.with_name("scaled.json"))
    saved = results.Results.load(path) if path.exists() else results.Results()
    saved.hardware = machine.hardware()
    saved.versions = machine.versions("arcticdb", "duckdb", "polars", "zarr", "icechunk")
    print(saved.heading(), flush=True)
    for workload in asked.names:
        if workload == "cdc" and not workloads.CDC_FILE.exists():
            print(f"SKIPPED cdc: there is no {workloads.CDC_FILE}", file=sys.stderr)
            continue
        lines = compare(workload, asked.scale)
        merged = saved.workloads | {workload: lines}
        saved.workloads = {name: merged[name] for name in SYSTEMS if name in merged}
        saved.save(path)
        print(*(line.row() for line in lines), sep="\n", flush=True)


if __name__ == "__main__":
    main()
