"""One forecast, backtested twice: on revised data, and on what was known at each decision.

A made-up agency publishes each day's demand the next morning as a rough estimate, and corrects it a week later. Every
noon we forecast today's demand as yesterday's. Run it with ``python backtest.py``.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import vintagedb

DAY = pd.Timedelta(days=1)
MORNING = pd.Timedelta(hours=8)
NOON = pd.Timedelta(hours=12)


def releases(days: pd.DatetimeIndex) -> pd.DataFrame:
    """Return all that the agency published: a first estimate and a final figure for each day."""
    random = np.random.default_rng(7)
    final = 1000 + random.normal(0, 10, len(days)).cumsum()
    estimate = final + random.normal(0, 25, len(days))
    return pd.concat(
        [
            pd.DataFrame({"valid_time": days, "published": days + DAY + MORNING, "demand": estimate}),
            pd.DataFrame({"valid_time": days, "published": days + 8 * DAY + MORNING, "demand": final}),
        ],
        ignore_index=True,
    )


def backtest(library: vintagedb.Library, days: pd.DatetimeIndex) -> tuple[float, float]:
    """Return the forecast's mean absolute error on revised data, and on what was known."""
    revised = library.read_as_of("demand", provenance=False)["demand"]
    decisions = pd.DataFrame({"symbol": "demand", "as_of": days + NOON, "valid_time": days - DAY})
    known = library.asof_join(decisions, provenance=False)["demand"]

    def error(forecast: pd.Series) -> float:
        return float(np.abs(forecast.to_numpy() - revised[days].to_numpy()).mean())

    return error(revised[days - DAY]), error(known)


def main() -> None:
    """Load the releases into a temporary store, and print both scores."""
    days = pd.date_range("2023-01-01", periods=180, tz="UTC")
    with tempfile.TemporaryDirectory() as directory, vintagedb.open(Path(directory) / "example.vdb") as store:
        library = store.create_library("agency", mode="merge")
        library.load(releases(days), symbol="demand", as_of_column="published")
        on_revised, on_known = backtest(library, days[1:])
    print(f"mean absolute error on revised data:   {on_revised:6.2f}")
    print(f"mean absolute error on what was known: {on_known:6.2f}")
    print(f"error that the revisions hid:          {on_known - on_revised:6.2f}")


if __name__ == "__main__":
    main()
