"""The seeded workloads. Each runs on one system, and notes its times and answers in a `Run`."""

import hashlib
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

START = pd.Timestamp("2015-01-01", tz="UTC").as_unit("ns")
HOUR = pd.Timedelta(hours=1)


class Run:
    """The median milliseconds of each measure, and a digest of its answers."""

    def __init__(self) -> None:
        self.figures: dict[str, float] = {}
        self.answers: dict[str, str] = {}

    def time(self, measure: str, call: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> None:
        seconds, digest = [], hashlib.sha1()
        for each in arguments:
            start = time.perf_counter()
            answer = call(*each)
            seconds.append(time.perf_counter() - start)
            for values in _columns(answer):
                digest.update(np.nan_to_num(np.ascontiguousarray(values, dtype=float), nan=-1).data)
        self.figures[f"{measure}, ms"] = statistics.median(seconds) * 1e3
        self.answers[measure] = digest.hexdigest()


def _columns(answer: Any) -> list[Any]:
    if isinstance(answer, pd.DataFrame):
        times = pd.DatetimeIndex(answer.get("valid_time", answer.index)).as_unit("s").asi8
        return [times, *(answer[name] for name in answer.columns if name not in ("symbol", "valid_time"))]
    if isinstance(answer, xr.Dataset):
        return [answer[name] for name in sorted(map(str, answer))]
    return [] if answer is None else [answer]


def _times(first: int, count: int, step: str = "h") -> pd.DatetimeIndex:
    return pd.date_range(START + first * HOUR, periods=count, freq=step, name="valid_time", unit="ns")


def _load(random: np.random.Generator, hours: Any) -> Any:
    """A daily and a yearly wave, with noise."""
    waves = 40_000 + 8_000 * np.sin(hours * 2 * np.pi / 24) + 5_000 * np.sin(hours * 2 * np.pi / 8_766)
    return (waves + random.normal(0, 300, np.shape(hours))).round(2)


def bulk(system: Any, run: Run) -> None:
    """3 symbols, each 5 million minute bars of 4 prices and a volume."""
    random, rows = np.random.default_rng(1), 5_000_000
    times = _times(0, rows, "min")

    def bars() -> pd.DataFrame:
        walk = 100 * np.exp(random.normal(0, 0.0003, rows).cumsum())
        prices = {name: (walk + random.normal(0, 0.02, rows)).round(2) for name in ("open", "high", "low", "close")}
        return pd.DataFrame({**prices, "volume": random.integers(0, 5_000, rows)}, index=times)

    run.time("write one", system.commit, ((symbol, bars(), times[-1]) for symbol in "abc"))
    run.time("read one", system.read, [(symbol, None, None) for symbol in "abc"])
    starts = random.integers(0, rows - 50_000, 21)
    run.time("read 1%", system.read, [("b", None, (times[start], times[start + 49_999])) for start in starts])


def _read_vintages(system: Any, run: Run, first_hour: int) -> None:
    hours = first_hour + np.random.default_rng(2).integers(200, 1_000, 101)
    moments = [START + int(hour) * HOUR for hour in hours]
    run.time("read all", system.read, [("a", as_of, None) for as_of in moments])
    run.time("read a week", system.read, [("a", as_of, (as_of - 167 * HOUR, as_of)) for as_of in moments])


def rolling(system: Any, run: Run) -> None:
    """26,280 hours of 2 columns, then 1,000 vintages of a 72-hour window with one new row and 10% revised."""
    random, held = np.random.default_rng(3), 26_280
    hours = np.arange(held + 1_000)
    series = pd.DataFrame({"a": _load(random, hours), "b": _load(random, hours)}, index=_times(0, len(hours)))
    system.commit("a", series.iloc[:held].copy(), series.index[held - 1])

    def vintage(last: int) -> tuple[Any, ...]:
        revised = last - random.choice(np.arange(1, 72), 7, replace=False)
        series.iloc[revised] = np.column_stack([_load(random, revised), _load(random, revised)])
        return "a", series.iloc[last - 71 : last + 1].copy(), series.index[last]

    run.time("commit", system.commit, map(vintage, range(held, len(hours))))
    _read_vintages(system, run, held)


def forecast(system: Any, run: Run) -> None:
    """1,000 hourly vintages, each all of the next 168 hours."""
    random = np.random.default_rng(4)

    def vintage(hour: int) -> tuple[Any, ...]:
        frame = pd.DataFrame({"value": _load(random, hour + np.arange(168))}, index=_times(hour + 1, 168))
        return "a", frame, START + hour * HOUR

    run.time("commit", system.commit, map(vintage, range(1_000)))
    _read_vintages(system, run, 0)


def _long(symbols: int, vintages: int, ahead: int) -> pd.DataFrame:
    """For each symbol, a vintage every six hours of the hours ahead."""
    symbol, vintage, lead = (grid.ravel() for grid in np.mgrid[:symbols, :vintages, :ahead])
    names, times = np.array([f"S{at:04}" for at in range(symbols)], dtype=object), _times(0, vintages * 6 + ahead)
    value = _load(np.random.default_rng(5), vintage * 6 + lead)
    return pd.DataFrame(
        {"symbol": names[symbol], "as_of": times[vintage * 6], "valid_time": times[vintage * 6 + lead], "value": value}
    )


def join(system: Any, run: Run) -> None:
    """1 million random requests over 100 symbols, each with 200 forecasts of 168 hours."""
    long, random, count = _long(100, 200, 168), np.random.default_rng(6), 1_000_000
    system.load(long)
    hours, times = random.integers(0, 1_200, count), _times(0, 1_400)
    symbols, wanted = random.choice(long["symbol"].unique(), count), times[hours + random.integers(0, 168, count)]
    requests = pd.DataFrame({"symbol": symbols, "as_of": times[hours], "valid_time": wanted})
    run.time("asof_join", system.join, [(requests,)] * 3)


def wide(system: Any, run: Run) -> None:
    """5,000 symbols, a 24-row vintage each."""
    run.time("one commit", system.load, [(_long(5_000, 1, 24),)])
    run.time("read_many", system.read_many, [()] * 3)


def panel(system: Any, run: Run) -> None:
    """2,520 days x 3,000 symbols x 5 float64, a third listing late."""
    random, days, symbols = (
        np.random.default_rng(7),
        2_520,
        np.array([f"S{at:04}" for at in range(3_000)], dtype=object),
    )
    times = pd.bdate_range("2010-01-01", periods=days + 7)
    listed = np.arange(len(times))[:, None] >= random.integers(0, days, 3_000) * (np.arange(3_000) % 3 == 0)
    first = random.uniform(10, 200, 3_000)

    def prices() -> Any:
        walks = first * np.exp(random.normal(0, 0.02, listed.shape).cumsum(axis=0))
        return ("timestamp", "symbol"), np.where(listed, walks.round(2), np.nan)

    dataset = xr.Dataset({name: prices() for name in "abcde"}, {"timestamp": times, "symbol": symbols})
    run.time("write", system.write, [(dataset.isel(timestamp=slice(days)),)])
    run.time("read all", system.read, [()] * 3)
    run.time("one symbol's history", system.read, [(None, symbol) for symbol in symbols[::300]])
    run.time("one day", system.read, [(day,) for day in times[:days:250]])
    run.time("append a day", system.append, [(dataset.isel(timestamp=[day]),) for day in range(days, len(times))])
