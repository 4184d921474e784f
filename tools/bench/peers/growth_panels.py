"""Panels as their time axis grows."""

from collections.abc import Iterator
from pathlib import Path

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


def read_memory(folder: Path, scale: float) -> Iterator[Finding]:
    """The whole of a 300 MB panel."""
    system, size = _build(folder / "store", scaled(2_520, scale), 1)
    system.close()
    yield read_overhead(f"read a panel of {size}: memory beyond the result", system)
