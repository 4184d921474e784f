"""Feature matrices and replays, as more moments are asked for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import generators
from feature_systems import VintageDBFeatures
from findings import ABOUT_TENFOLD, Finding, ratio
from generators import scaled
from panel_systems import VintageDBPanel
from vintagedb import Feature

TENFOLD_REQUESTS = 12
WINDOW = pd.Timedelta(days=400)


def _replay(system: VintageDBFeatures, library: str, times: pd.Series) -> None:
    for _ in system.store[library].replay(times, window=WINDOW):
        pass


def _read_each(system: VintageDBFeatures, library: str, times: pd.Series) -> None:
    for time in times:
        system.store[library].read_many(as_of=time, date_range=(time - WINDOW, None), provenance=False)


def features(folder: Path, scale: float) -> Iterator[Finding]:
    """The data and the features are those of the workload of that name."""
    symbols = scaled(3_000, scale, 2)
    system = VintageDBFeatures(folder / "store")
    system.load_inputs(generators.factor_inputs(symbols))
    for few in (12, 120):
        calls = [(system.matrix, [(generators.decisions(symbols, count),)] * 3) for count in (few, 10 * few)]
        measure = f"features of {10 * few * symbols:,} requests against {few * symbols:,}"
        yield ratio(measure, calls[0], calls[1], TENFOLD_REQUESTS)
    for library in ("bars", "fundamentals"):
        arguments = [(system, library, generators.decisions(1, 120)["as_of"])]
        measure = f"a replay of 400 days of {library} at 120 times, against a read at each"
        yield ratio(measure, (_read_each, arguments), (_replay, arguments), 1)
    system.close()


def revised_panel(folder: Path, scale: float) -> Iterator[Finding]:
    """Each day appends a row for 200 symbols, revises one cell of the day before, and asks for all means so far."""
    few, calls = scaled(250, scale, 5), []
    for days in (few, 10 * few):
        system, dataset = VintageDBPanel(folder / str(days)), generators.panel(days, 200, 0)
        variable, evenings = next(iter(dataset.data_vars)), dataset.indexes["timestamp"] + pd.Timedelta("20h")
        for day, evening in enumerate(evenings):
            system.panel.append(dataset.isel(timestamp=[day]), as_of=evening)
            system.panel.revise(dataset[[variable]].isel(timestamp=[max(day - 1, 0)], symbol=[0]) + 1, as_of=evening)
        mean = {"mean": Feature(system.panel.name, variable, window="36500d", agg="mean")}
        ask = partial(system.store.features, times=evenings, symbols=list(dataset.indexes["symbol"]), features=mean)
        calls.append((ask, [()] * 5))
    measure = f"features of a panel that is revised daily, {10 * few:,} days against {few:,}"
    yield ratio(measure, calls[0], calls[1], ABOUT_TENFOLD)
