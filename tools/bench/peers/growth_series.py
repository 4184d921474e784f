"""Series as their vintages, symbols and rows grow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import generators
from findings import Finding, against, duration, opening, ratio, read_overhead
from generators import scaled
from measuring import disk_megabytes
from series_systems import VintageDB


def vintages(folder: Path, scale: float) -> Iterator[Finding]:
    """10,000 vintages against 1,000. The commits that are timed are the 100 that follow."""
    few, further = scaled(1_000, scale, 10), scaled(100, scale, 10)
    for generate in (generators.rolling, generators.forecast):
        name, systems, reads, commits = generate.__name__, [], [], []
        for count in (few, few * 10):
            system, made = VintageDB(folder / f"{name}{count}"), list(generate(count + further))
            for vintage in made[:-further]:
                system.commit(*vintage)
            systems.append(system)
            reads.append((system.read, generators.weeks(made[:-further])))
            commits.append((system.commit, made[-further:]))
        sizes = f"{few * 10:,} vintages against {few:,}"
        yield ratio(f"{name}, {sizes}: read a week", *reads)
        yield ratio(f"{name}, {sizes}: commit", *commits)
        for system in systems:
            system.close()
        yield opening(f"{name}, {few * 10:,} vintages: open", systems[-1])


def symbols(folder: Path, scale: float) -> Iterator[Finding]:
    """100,000 symbols in one library, a 24-row vintage each."""
    count, random = scaled(100_000, scale, 100), np.random.default_rng(9)
    name, system = f"{count:,} symbols", VintageDB(folder / "store")
    yield duration(f"{name}: load", system.load, [(generators.long(count, 1, 24),)])
    system.close()
    yield opening(f"{name}: open", system)
    system.open()
    chosen = random.choice(generators.names(count), 51, replace=False)
    yield duration(f"{name}: read one", system.read, [(symbol, None, None) for symbol in chosen])
    frame = pd.DataFrame({"value": generators.load(random, np.arange(24))}, index=generators.times(6, 24))
    yield duration(f"{name}: commit to one", system.commit, [(symbol, frame, frame.index[0]) for symbol in chosen])
    yield duration(f"{name}: list them", system.lib.symbols, [()] * 3)
    yield duration(f"{name}: read_many", system.read_many, [()] * 3)
    system.close()


def as_of_per_row(folder: Path, scale: float) -> Iterator[Finding]:
    """The vendor's bars with an as_of for each row, by a column and by a rule, against one as_of for all."""
    dated = generators.daily_bars(scaled(3_000, scale, 2), 2_520)
    bars = dated.drop(columns="as_of")
    ways: dict[str, tuple[pd.DataFrame, dict[str, Any]]] = {
        "one": (bars, {"as_of": dated["as_of"].max()}),
        "column": (dated, {"as_of_column": "as_of"}),
        "rule": (bars, {"known": generators.CLOSE}),
    }

    def load(way: str, turn: object) -> None:
        system, (frame, options) = VintageDB(folder / f"{way}{turn}"), ways[way]
        system.lib.load(frame, "symbol", reconstructed=True, **options)
        system.close()

    for way in ("column", "rule"):
        measure = f"{len(bars):,} bars, an as_of for each by a {way} against one for all"
        base = [("one", f"{way}{turn}") for turn in range(3)]
        yield ratio(f"{measure}: load", (load, base), (load, [(way, turn) for turn in range(3)]), bound=2)
        each, one = disk_megabytes(folder / f"{way}0"), disk_megabytes(folder / f"one{way}0")
        yield against(f"{measure}: disk", each, one, "MB")


def small_commits(folder: Path, scale: float) -> Iterator[Finding]:
    """A thousand one-row commits against the same rows written at once."""
    rows = scaled(1_000, scale, 10)
    frame = generators.bars(np.random.default_rng(10), generators.times(0, rows, "min"))
    whole, pieces = VintageDB(folder / "whole"), VintageDB(folder / "pieces")
    whole.commit("a", frame, frame.index[-1])
    for at, time in enumerate(frame.index):
        pieces.commit("a", frame.iloc[[at]], time)
    read = ("a", None, None)
    pd.testing.assert_frame_equal(pieces.read(*read), whole.read(*read))
    measure = f"{rows:,} one-row commits against one write: read all"
    yield ratio(measure, (whole.read, [read] * 101), (pieces.read, [read] * 101))
    whole.close()
    pieces.close()


def read_memory(folder: Path, scale: float) -> Iterator[Finding]:
    """5 million minute bars."""
    times, system = generators.times(0, scaled(5_000_000, scale), "min"), VintageDB(folder / "store")
    system.commit("a", generators.bars(np.random.default_rng(1), times), times[-1])
    system.close()
    yield read_overhead(f"read {len(times):,} bars: memory beyond the result", system, "a", None, None)
