"""Runs each workload on VintageDB and its peers, checks that their answers are equal, and prints a table.

Arguments name the workloads to run; the default is all. Each system runs in a process of its own.
"""

import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import workloads
from panel_systems import Icechunk, VintageDBPanel, Zarr, ZarrSharded
from series_systems import ArcticFull, ArcticUpdate, DuckDB, Polars, VintageDB

# VintageDB comes first in each list.
SYSTEMS: dict[str, list[Any]] = {
    "bulk": [VintageDB, ArcticUpdate, DuckDB],
    "rolling": [VintageDB, ArcticFull, ArcticUpdate, DuckDB],
    "forecast": [VintageDB, ArcticFull, ArcticUpdate, DuckDB],
    "panel": [VintageDBPanel, Zarr, Icechunk, ZarrSharded],
    "join": [VintageDB, DuckDB, Polars],
    "wide": [VintageDB, ArcticUpdate, DuckDB],
}


def measure(workload: str, kind: Any) -> workloads.Run:
    run = workloads.Run()
    with tempfile.TemporaryDirectory() as folder:
        system = kind(Path(folder) / "store")
        getattr(workloads, workload)(system, run)
        system.close()
        run.figures["disk, MB"] = sum(file.stat().st_blocks for file in Path(folder).rglob("*")) * 512 / 1e6
    run.figures["peak memory, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return run


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    print("| workload | measure | VintageDB | peers | best peer / VintageDB |\n| --- | --- | --- | --- | --- |")
    for workload in sys.argv[1:] or SYSTEMS:
        runs = {}
        for kind in SYSTEMS[workload]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                runs[kind] = process.submit(measure, workload, kind).result()
        ours = runs.pop(SYSTEMS[workload][0])
        for kind, run in runs.items():
            if differing := [name for name, answer in run.answers.items() if answer != ours.answers[name]]:
                sys.exit(f"{workload}: {kind.__name__} and VintageDB give different answers to {differing}")
        for name, own in ours.figures.items():
            peers = ", ".join(f"{kind.__name__} {figure(run.figures[name])}" for kind, run in runs.items())
            best = min(run.figures[name] for kind, run in runs.items() if kind is not ZarrSharded)
            print(f"| {workload} | {name} | {figure(own)} | {peers} | {best / own:.2f} |", flush=True)


if __name__ == "__main__":
    main()
