"""Simulates five years of a research box from a seed, and prints what the store costs after each.

Every job opens the store and closes it again, as a short-lived process does:

- hourly, a pull of the last 72 hours of one of four feeds, with a tenth of them revised;
- nightly, a day of a panel of 500 symbols;
- weekly, a pin;
- monthly, a backfill of a pull that was missed in that month.

At each year's end a fresh process opens the store and reads it.
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import generators
import machine
import vintagedb
from formatting import figure, header, preamble, row
from generators import HOUR, START
from measuring import disk_megabytes, in_new_process, timed

YEARS = 5
FEEDS = ("load", "wind", "solar", "price")
SYMBOLS = 500
WINDOW = 72
MONTH_HOURS = 730


class Box:
    """Runs the jobs, and keeps their times until they are taken."""

    def __init__(self, path: Path, hours: int) -> None:
        self.path, self.random = path, np.random.default_rng(2026)
        self.hours = generators.times(-WINDOW, hours + WINDOW)
        self.values = generators.load(self.random, np.tile(np.arange(len(self.hours)), (len(FEEDS), 1)))
        self.missed: list[generators.Vintage] = []
        self.times: dict[str, list[float]] = defaultdict(list)
        with vintagedb.open(path) as store:
            store.create_library("feeds")

    def _job(self, name: str, work: Callable[[vintagedb.Store], Any]) -> None:
        opened, store = timed(vintagedb.open, self.path)
        worked, _ = timed(work, store)
        closed, _ = timed(store.close)
        for measure, time in (("a job's open", opened), (name, worked), ("a job's close", closed)):
            self.times[measure].append(time)

    def _commit(self, name: str, pull: generators.Vintage) -> None:
        self._job(name, lambda store: store["feeds"].commit_vintage(*pull, reconstructed=False))

    def _pull(self, hour: int) -> generators.Vintage:
        feed, window = hour % len(FEEDS), slice(hour, hour + WINDOW)
        revised = hour + self.random.choice(WINDOW, WINDOW // 10, replace=False)
        self.values[feed, revised] = generators.load(self.random, revised)
        frame = pd.DataFrame({"value": self.values[feed, window].copy()}, self.hours[window])
        return FEEDS[feed], frame, START + hour * HOUR

    def _day(self, day: int) -> xr.Dataset:
        prices = {
            name: (("timestamp", "symbol"), self.random.uniform(10, 200, (1, SYMBOLS)).round(2)) for name in "abcde"
        }
        return xr.Dataset(prices, {"timestamp": [_date(day)], "symbol": generators.names(SYMBOLS)})

    def run_hour(self, hour: int) -> None:
        if hour % MONTH_HOURS == MONTH_HOURS // 4:
            self.missed.append(self._pull(hour))
        else:
            self._commit("commit a pull", self._pull(hour))
        if hour % 24 == 23:
            day = self._day(hour // 24)
            self._job("append a day", lambda store: store.panel("prices").append(day))
        if hour % 168 == 167:
            self._job("pin", lambda store: store.pin(f"week {hour // 168}"))
        if hour % MONTH_HOURS == MONTH_HOURS - 1:
            self._commit("backfill a pull", self.missed.pop())

    def take_times(self) -> dict[str, float]:
        times, self.times = self.times, defaultdict(list)
        figures = {f"{name}, ms": statistics.median(each) for name, each in sorted(times.items())}
        return figures | {"the slowest commit of a pull, ms": max(times["commit a pull"])}


def _date(day: int) -> pd.Timestamp:
    return START.tz_localize(None) + day * 24 * HOUR


def _reads(path: Path, hours: int) -> dict[str, float]:
    """The times of a fresh process, after so many hours."""
    opened, store = timed(vintagedb.open, path)
    feeds, prices, now = store["feeds"], store.panel("prices"), START + hours * HOUR
    last_week, last_day = (now - 167 * HOUR, now), _date(hours // 24 - 1)
    requests = pd.DataFrame({"symbol": "wind", "as_of": pd.date_range(*last_week, freq="h")})
    reads: dict[str, Callable[[], Any]] = {
        "read the last week": lambda: feeds.read_as_of("wind", date_range=last_week),
        "read a feed at the first pin": lambda: feeds.read_as_of("wind", at_commit="week 0"),
        "join over the last week": lambda: feeds.asof_join(requests),
        "read the panel's last day": lambda: prices.read(date_range=(last_day, last_day)),
        "read a whole feed": lambda: feeds.read_as_of("wind"),
    }
    figures = {"open in a fresh process, ms": opened}
    for name, read in reads.items():
        figures[f"{name}, ms"] = statistics.median(timed(read)[0] for _ in range(51))
    store.close()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=365, help="days in a year, for trying things out; at least 31")
    year_hours = max(parser.parse_args().days, 31) * 24
    years = []
    with tempfile.TemporaryDirectory() as folder:
        box = Box(Path(folder) / "store", YEARS * year_hours)
        for end in range(year_hours, (YEARS + 1) * year_hours, year_hours):
            for hour in range(end - year_hours, end):
                box.run_hour(hour)
            disk = {"disk, MB": disk_megabytes(box.path), "of it the index, MB": disk_megabytes(box.path / "index")}
            years.append(box.take_times() | in_new_process(_reads, box.path, end) | disk)
        with vintagedb.open(box.path) as store:
            store.verify()
    print(preamble(machine.hardware(), machine.versions()))
    print(header("measure", *(f"year {year + 1}" for year in range(YEARS))))
    for measure in years[0]:
        print(row(measure, *(figure(year[measure]) for year in years)))


if __name__ == "__main__":
    main()
