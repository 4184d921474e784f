"""Backfills, forced loads and reverts, as the history that they edit grows."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import generators
from findings import ABOUT_TENFOLD, Finding, against, open_milliseconds
from generators import HOUR, START, Vintage, scaled
from measuring import timed
from series_systems import VintageDB

ROUNDS = 5
OUT_OF_ORDER = 3


def _overlapping(vintages: int, seed: int) -> pd.DataFrame:
    """Hourly vintages of one symbol, each of the next 8 hours."""
    issued, lead = (grid.ravel() for grid in np.mgrid[:vintages, :8])
    hours = generators.times(0, vintages + 8)
    value = generators.load(np.random.default_rng(seed), issued + lead)
    return pd.DataFrame({"symbol": "a", "as_of": hours[issued], "valid_time": hours[issued + lead], "value": value})


def _force_and_revert(folder: Path, vintages: int, earlier_loads: int) -> dict[str, float]:
    system = VintageDB(Path(tempfile.mkdtemp(dir=folder)))

    def load(rows: pd.DataFrame, force: bool) -> int:
        return int(system.lib.load(rows, "symbol", "as_of", reconstructed=False, force=force).commit)

    for seed in range(earlier_loads):
        load(_overlapping(vintages, seed), force=seed > 0)
    # So that both sizes start from a published index.
    system.store.rebuild()
    before = system.read("a", None, None)
    forced, commit = timed(load, _overlapping(vintages, earlier_loads), True)
    reverted, _ = timed(system.store.revert, commit)
    verified, _ = timed(system.store.verify)
    pd.testing.assert_frame_equal(system.read("a", None, None), before)
    system.close()
    return {"a forced load": forced, "its revert": reverted, "verify afterwards": verified}


def forced(folder: Path, scale: float) -> Iterator[Finding]:
    """A load that replaces every vintage: first those of a plain load, then those of a forced one."""
    few = scaled(50, scale, 5)
    for count, earlier_loads, replaced in ((few, 1, "a load"), (few, 2, "a forced load"), (few * 10, 1, "a load")):
        rounds = [
            [_force_and_revert(folder, size, earlier_loads) for size in (count, count * 10)] for _ in range(ROUNDS)
        ]
        for step in rounds[0][0]:
            small, large = (statistics.median(both[at][step] for both in rounds) for at in (0, 1))
            measure = f"{count * 10:,} vintages of 8 overlapping rows against {count:,}, over {replaced}: {step}"
            yield against(measure, large, small, "ms", ABOUT_TENFOLD)


def backfill(folder: Path, scale: float) -> Iterator[Finding]:
    """One pull that lies before all others. A second handle is open meanwhile, and has read another symbol."""
    few, rows = scaled(100, scale, 5), scaled(20_000, scale, 100)
    figures = []
    for count in (few, few * 10):
        system = VintageDB(folder / str(count))
        pulls = generators.pulls(count + 1, rows)
        earliest = next(pulls)
        system.commit("other", earliest[1].iloc[:10], START)
        for pull in pulls:
            system.commit(*pull)
        onlooker = VintageDB(system.path)
        onlooker.read("other", None, None)
        filled, _ = timed(system.commit, *earliest)
        caught_up, _ = timed(onlooker.read, "other", None, None)
        onlooker.close()
        system.close()
        figures.append((open_milliseconds(system), filled, caught_up))
    (opened, filled, caught_up), small = figures[1], figures[0]
    name = f"a backfill under {few * 10:,} pulls of {rows:,} rows against {few:,}"
    yield against(f"{name}: open afterwards", opened, small[0], "ms")
    yield against(f"{name}: the backfill", filled, small[1], "ms", None)
    yield against(f"{name}: an open handle's next read of another symbol", caught_up, small[2], "ms", None)


def _whole_histories(count: int) -> list[Vintage]:
    """Each vintage has one more row than the one before, and revises three of its last twelve."""
    random, values, vintages = np.random.default_rng(21), np.zeros(count), []
    hours = generators.times(0, count)
    for last in range(count):
        changed = np.append(random.integers(max(last - 12, 0), last + 1, 3), last)
        values[changed] = generators.load(random, changed)
        frame = pd.DataFrame({"value": values[: last + 1].copy()}, index=hours[: last + 1])
        vintages.append(("a", frame, hours[last] + HOUR))
    return vintages


def _write_and_verify(path: Path, vintages: list[Vintage]) -> tuple[float, float, pd.DataFrame]:
    system = VintageDB(path)
    written = sum(timed(system.commit, *vintage)[0] for vintage in vintages)
    verified, _ = timed(system.store.verify)
    history = system.lib.history("a")[["value", "as_of"]]
    system.close()
    return written, verified, history


def order(folder: Path, scale: float) -> Iterator[Finding]:
    """Whole histories, as ALFRED has them, written in three orders."""
    vintages = _whole_histories(scaled(600, scale, 10))
    shuffled = [vintages[at] for at in np.random.default_rng(22).permutation(len(vintages))]
    orders = {"oldest first": vintages, "newest first": vintages[::-1], "in random order": shuffled}
    rounds = [
        {name: _write_and_verify(folder / f"{name}{turn}", each) for name, each in orders.items()} for turn in range(3)
    ]
    base = statistics.median(done["oldest first"][0] for done in rounds)
    for name in list(orders)[1:]:
        pd.testing.assert_frame_equal(rounds[0][name][2], rounds[0]["oldest first"][2])
        written, verified = (statistics.median(done[name][at] for done in rounds) for at in (0, 1))
        measure = f"{len(vintages):,} whole histories {name}, against writing them oldest first"
        yield against(f"{measure}: write", written, base, "ms", OUT_OF_ORDER)
        yield against(f"{measure}: verify", verified, base, "ms", OUT_OF_ORDER)
