"""Single calls, and the disk, as a symbol's history grows."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import generators
import vintagedb
from findings import ABOUT_TENFOLD, Finding, against, bounded, ratio, run_command
from formatting import figure
from generators import HOUR, scaled
from measuring import disk_megabytes, timed
from series_systems import VintageDB

CALLS = 51
WEEK = 167 * HOUR


def rolling_columns(folder: Path, scale: float) -> Iterator[Finding]:
    """A strip of 30 contracts in replace mode, of which each vintage drops one and adds one."""
    few, sizes, times = scaled(250, scale, 10), [], []
    for count in (few, few * 10):
        random, rows = np.random.default_rng(23), generators.times(0, 5)
        with vintagedb.open(folder / str(count)) as store:
            commit = partial(store.create_library("l", "replace").commit_vintage, reconstructed=False)
            strips = (
                pd.DataFrame(random.random((5, 30)).round(2), rows, [f"c{at + ahead}" for ahead in range(30)])
                for at in range(count)
            )
            vintages = zip(strips, generators.times(0, count), strict=True)
            times.append(sum(timed(commit, "a", *each)[0] for each in vintages))
        sizes.append(disk_megabytes(folder / str(count) / "index"))
    name = f"{few * 10:,} vintages whose 30 column names roll, against {few:,}"
    yield against(f"{name}: the index", sizes[1], sizes[0], "MB", ABOUT_TENFOLD)
    yield against(f"{name}: writing them", times[1], times[0], "ms", None)


def _windows(count: int) -> Iterator[tuple[str, pd.DataFrame, pd.Timestamp]]:
    """Daily vintages, each the quarter hours of the last two weeks."""
    day, width = 96, 14 * 96
    times = generators.times(0, count * day + width, "15min")
    series = pd.DataFrame({"value": generators.load(np.random.default_rng(24), np.arange(len(times)) / 4)}, times)
    for first in range(0, count * day, day):
        yield "a", series.iloc[first : first + width], times[first + width - 1]


def sliding_window(folder: Path, scale: float) -> Iterator[Finding]:
    """Replace mode. The commits that are timed are those that follow."""
    few, many = scaled(300, scale, 20), scaled(2_484, scale, 200)
    calls: dict[str, list[Any]] = {"read": [], "read at an early pin": [], "commit": []}
    stores = [vintagedb.open(folder / str(count)) for count in (few, many)]
    for store, count in zip(stores, (few, many), strict=True):
        library, windows = store.create_library("l", "replace"), _windows(count + CALLS)
        commit = partial(library.commit_vintage, reconstructed=False)
        for at, window in enumerate(islice(windows, count)):
            commit(*window)
            if at == 10:
                store.pin("early")
        store.release()
        calls["read"].append((library.read_as_of, [("a",)] * CALLS))
        calls["read at an early pin"].append((partial(library.read_as_of, at_commit="early"), [("a",)] * CALLS))
        calls["commit"].append((commit, list(windows)))
    for name, both in calls.items():
        yield ratio(f"a sliding window in replace mode, {many:,} vintages against {few:,}: {name}", *both)
    for store in stores:
        store.close()


def _last_week_calls(system: VintageDB, last: pd.Timestamp) -> dict[str, tuple[Callable[..., Any], list[Any]]]:
    hours = pd.date_range(last - WEEK, last, freq="h")
    requests = pd.DataFrame({"symbol": "a", "as_of": hours, "valid_time": hours - 30 * HOUR})
    ahead = partial(system.lib.read_ahead, "a", "0h", date_range=(last - WEEK, last))
    newest = system.store.last_commit()
    return {
        "ls": (run_command, [("ls", system.path, "l")] * 11),
        "describe": (system.lib.describe, [()] * CALLS),
        "a join over the last week": (system.join, [(requests,)] * CALLS),
        "read_ahead over the last week": (ahead, [()] * CALLS),
        "a revert": (system.store.revert, [(newest - 3 * at,) for at in range(min(CALLS, newest // 4))]),
    }


def last_week(folder: Path, scale: float) -> Iterator[Finding]:
    """Pulls whose window slides, and pulls that revise the same rows for ever."""
    few = scaled(1_000, scale, 200)
    for name, generate in (("forecasts", generators.forecast), ("pulls of one stretch", _pulls_of_one_stretch)):
        systems, calls = [], []
        for count in (few, few * 10):
            systems.append(VintageDB(folder / f"{name}{count}"))
            for vintage in generate(count):
                systems[-1].commit(*vintage)
            systems[-1].store.release()
            calls.append(_last_week_calls(systems[-1], vintage[2]))
        for call, small in calls[0].items():
            large = calls[1][call][0], calls[1][call][1][: len(small[1])]
            yield ratio(f"{few * 10:,} {name} against {few:,}: {call}", small, large)
        for system in systems:
            system.close()


def _pulls_of_one_stretch(count: int) -> Iterator[generators.Vintage]:
    """Hourly pulls of 400 hours, which end a day after the last of them."""
    return generators.pulls(count, 400, first_hour=count + 24 - 400)


def witnessed(folder: Path, scale: float) -> Iterator[Finding]:
    """Witnessed pulls alone, and over a reconstructed one."""
    count = scaled(1_000, scale, 10)
    for name, reconstructed in (("none reconstructed", 0), ("the first reconstructed", 1)):
        system = VintageDB(folder / name)
        for at, pull in enumerate(generators.pulls(count, 2_000)):
            system.lib.commit_vintage(*pull, reconstructed=at < reconstructed)
        plain = system.lib.read_as_of, [("a",)] * CALLS
        without = partial(system.lib.read_as_of, exclude_reconstructed=True), [("a",)] * CALLS
        yield ratio(f"{count:,} pulls, {name}: exclude_reconstructed against a plain read", plain, without)
        system.close()


def wide_appends(folder: Path, scale: float) -> Iterator[Finding]:
    """Rows of 200 random floats, appended one at a time."""
    times, system = generators.times(0, scaled(1_024, scale, 20)), VintageDB(folder / "store")
    frame = pd.DataFrame(np.random.default_rng(25).normal(size=(len(times), 200)), times).add_prefix("c")
    for at, time in enumerate(times):
        system.commit("a", frame.iloc[[at]], time)
    pd.testing.assert_frame_equal(system.read("a", None, None), frame, check_freq=False)
    system.close()
    measure = f"{len(times):,} rows of 200 random floats, appended one at a time: disk against raw"
    yield against(measure, disk_megabytes(system.path), frame.to_numpy().nbytes / 1e6, "MB", 4)


def _generations(system: VintageDB) -> set[Path]:
    return set((system.path / "index").glob("[0-9]*"))


def slowest_commit(folder: Path, scale: float) -> Iterator[Finding]:
    """A commit that saves the index must not slow down as the index grows, which it would if it merged tables."""
    count = scaled(20_000, scale, 100)
    for symbols in (1, scaled(200_000, scale, 10)):
        system = VintageDB(folder / str(symbols))
        system.load(generators.long(symbols, 1, 24))
        random, names = np.random.default_rng(26), generators.names(200)
        rows = generators.bars(random, generators.times(24, count, "min"))
        commits, saving, generations = [], [0.0], _generations(system)
        for at in range(count):
            commits.append(timed(system.commit, names[at % 200], rows.iloc[[at]], rows.index[at])[0])
            if (now := _generations(system)) != generations:
                saving.append(commits[-1])
                generations = now
        system.close()
        index = f"an index of {figure(disk_megabytes(system.path / 'index'))} MB"
        detail = f"the median {figure(statistics.median(commits))}"
        yield bounded(f"the slowest of {count:,} small commits, with {index}", max(commits), " ms", 100, detail)
        yield bounded(f"the slowest of those that save the index, with {index}", max(saving), " ms", 100)
