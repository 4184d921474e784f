"""Panels as their time axis grows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import generators
from findings import Finding, ratio, read_overhead
from formatting import figure
from generators import scaled
from panel_systems import VintageDBPanel

SYMBOLS = 3_000
CALLS = 21


def _build(path: Path, days: int, pieces: int) -> tuple[VintageDBPanel, str]:
    """A panel appended in pieces of so many days, and its size in words."""
    system, size = VintageDBPanel(path), 0
    for piece in range(pieces):
        dataset = generators.panel(days, SYMBOLS, piece * days)
        system.append(dataset)
        size += dataset.nbytes
    return system, f"{figure(size / 1e6)} MB"


def panel(folder: Path, scale: float) -> Iterator[Finding]:
    """3 GB against 300 MB. A symbol's history is then ten times as long."""
    days = scaled(2_520, scale, CALLS)
    (small, small_size), (large, large_size) = _build(folder / "small", days, 1), _build(folder / "large", days, 10)
    name, histories, one_day, appends = f"panel of {large_size} against {small_size}", [], [], []
    for system, held in ((small, days), (large, days * 10)):
        histories.append((system.read, [(None, symbol) for symbol in generators.names(SYMBOLS)[::300]]))
        one_day.append((system.read, [(generators.business_days(at * held // CALLS, 1)[0],) for at in range(CALLS)]))
        appends.append((system.append, [(generators.panel(1, SYMBOLS, held + at),) for at in range(CALLS)]))
    yield ratio(f"{name}: one symbol's history", *histories, bound=None)
    yield ratio(f"{name}: one day", *one_day, bound=None)
    yield ratio(f"{name}: append a day", *appends)
    new = [([f"NEW{at}"],) for at in range(CALLS)]
    yield ratio(f"{name}: add a symbol", (small.panel.extend_symbol_axis, new), (large.panel.extend_symbol_axis, new))
    small.close()
    large.close()


def _minutes(minutes: Any) -> xr.Dataset:
    """Two symbols' prices at some minutes."""
    times = generators.START.tz_localize(None) + pd.to_timedelta(np.asarray(minutes) * 60, "s")
    prices = np.random.default_rng(len(times)).uniform(10, 200, (len(times), 2)).round(2)
    return xr.Dataset({"price": (("timestamp", "symbol"), prices)}, {"timestamp": times, "symbol": ["a", "b"]})


def long_axis(folder: Path, scale: float) -> Iterator[Finding]:
    """A panel with a time for every other minute. The inserts fall between those, all along the axis."""
    few = scaled(500_000, scale, 1_000)
    systems = {count: VintageDBPanel(folder / str(count)) for count in (few, few * 10)}
    for count, system in systems.items():
        system.write(_minutes(2 * np.arange(count)))
        system.store.release()
    for stage, when in enumerate(("", " after ten inserts")):
        appends, reads = [], []
        for count, system in systems.items():
            for at in range(10 * stage):
                system.panel.insert(_minutes([2 * (at * count // 10) + 1]))
            appends.append((system.append, [(_minutes([2 * (count + stage * CALLS + at)]),) for at in range(CALLS)]))
            times = _minutes(2 * (np.arange(CALLS) * count // CALLS))["timestamp"].to_numpy()
            reads.append((system.read, [(time,) for time in times]))
        yield ratio(f"panel of {few * 10:,} times against {few:,}: read one time{when}", *reads)
        yield ratio(f"panel of {few * 10:,} times against {few:,}: append one time{when}", *appends)
    for system in systems.values():
        system.close()


def read_memory(folder: Path, scale: float) -> Iterator[Finding]:
    """The whole of a 300 MB panel."""
    system, size = _build(folder / "store", scaled(2_520, scale), 1)
    system.close()
    yield read_overhead(f"read a panel of {size}: memory beyond the result", system)
