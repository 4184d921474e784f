"""Stores that were fed a little at a time: after a vacuum, and at the morning check."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import generators
from findings import Finding, against, bounded, ratio
from formatting import figure
from generators import scaled
from measuring import timed
from panel_systems import VintageDBPanel
from series_systems import VintageDB

COMMITS = 2_500
AS_IF_AT_ONCE = 1.25
BYTES_A_COMMIT = 64
READS = 101


def _bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def _vacuumed(name: str, whole: Any, pieces: Any, commits: int, read: Callable[[Any], Any]) -> Iterator[Finding]:
    for system in (whole, pieces):
        system.store.release()
    before = _bytes(pieces.path)
    milliseconds, _ = timed(pieces.store.vacuum)
    for system in (whole, pieces):
        system.close()
        system.open()
    assert read(pieces).equals(read(whole))
    name = f"{commits:,} {name} after a vacuum, against one write"
    yield ratio(f"{name}: read all", (read, [(whole,)] * READS), (read, [(pieces,)] * READS), AS_IF_AT_ONCE)
    at_once, after = _bytes(whole.path), _bytes(pieces.path)
    detail = f"{figure(after / 1e3)} KB, {figure(before / 1e3)} before, against {figure(at_once / 1e3)}"
    beyond = (after - BYTES_A_COMMIT * commits) / at_once
    yield bounded(f"{name}: disk, less {BYTES_A_COMMIT} bytes a commit", beyond, "x", AS_IF_AT_ONCE, detail)
    yield bounded(f"{name}: the vacuum", milliseconds, " ms")
    whole.close()
    pieces.close()


def vacuum(folder: Path, scale: float) -> Iterator[Finding]:
    """Daily bars of one symbol, each known at its own time, and daily layers of a panel."""
    commits = scaled(COMMITS, scale, 10)
    frame = generators.bars(np.random.default_rng(10), generators.times(0, commits, "D"))
    whole, pieces = VintageDB(folder / "whole"), VintageDB(folder / "pieces")
    whole.commit("a", frame, frame.index[-1])
    for at, time in enumerate(frame.index):
        pieces.commit("a", frame.iloc[[at]], time)
    yield from _vacuumed("one-row commits", whole, pieces, commits, lambda it: it.read("a", None, None))
    for symbols in (500, 10):
        dataset = generators.panel(commits, symbols, 0)
        whole_panel, layers = VintageDBPanel(folder / f"whole{symbols}"), VintageDBPanel(folder / f"layers{symbols}")
        whole_panel.append(dataset)
        for day in range(commits):
            layers.append(dataset.isel(timestamp=[day]))
        name = f"panel appends of {symbols} symbols"
        yield from _vacuumed(name, whole_panel, layers, commits, lambda it: it.panel.read())


def _morning(folder: Path, few: int, rows_a_day: int) -> Iterator[Finding]:
    symbols = generators.names(200)
    hours = pd.to_timedelta(np.arange(rows_a_day), "h")
    pull = pd.DataFrame({"id": np.repeat(symbols, rows_a_day), "hour": np.tile(hours, len(symbols))})
    stores = []
    for days in (few, few * 10):
        system = VintageDB(folder / f"{rows_a_day}-{days}")
        library = system.store.create_library("daily")
        for time in generators.times(0, days, "D"):
            rows = pd.DataFrame({"id": pull["id"], "valid_time": time + pull["hour"], "close": float(time.day)})
            library.load(rows, symbol_column="id", as_of=time + pd.Timedelta("1D"), reconstructed=False)
        stores.append(system.store)
    kind = "daily" if rows_a_day == 1 else "hourly"
    name = f"{len(symbols)} {kind} symbols, {few * 10:,} days against {few:,}"
    yield ratio(f"{name}: status", (stores[0].status, [()] * 21), (stores[1].status, [()] * 21))
    calls = [(store.changes, [(store.last_commit() - 1,)] * 21) for store in stores]
    yield ratio(f"{name}: changes since the day before", calls[0], calls[1])
    times = [timed(store.vacuum)[0] for store in stores]
    yield against(f"{name}: vacuum", times[1], times[0], "ms", 15)
    for store in stores:
        store.close()


def morning(folder: Path, scale: float) -> Iterator[Finding]:
    """Daily and hourly rows of 200 symbols, for ten times as many days."""
    for rows_a_day in (1, 24):
        yield from _morning(folder, scaled(250, scale, 5), rows_a_day)
