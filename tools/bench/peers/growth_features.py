"""Feature matrices and replays, as more moments are asked for."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import generators
from feature_systems import VintageDBFeatures
from findings import Finding, ratio
from generators import scaled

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
