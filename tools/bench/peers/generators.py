"""Seeded data with realistic values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

START = pd.Timestamp("2015-01-01", tz="UTC").as_unit("ns")
HOUR = pd.Timedelta(hours=1)
CLOSE = "16:30 America/New_York the same day"

Vintage = tuple[str, pd.DataFrame, pd.Timestamp]


def scaled(count: int, scale: float, least: int = 1) -> int:
    return max(round(count * scale), least)


def times(first_hour: int, count: int, step: str = "h") -> pd.DatetimeIndex:
    return pd.date_range(START + first_hour * HOUR, periods=count, freq=step, name="valid_time", unit="ns")


def business_days(first: int, count: int) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.busday_offset("2010-01-01", first + np.arange(count))).as_unit("ns")


def names(count: int) -> Any:
    return np.array([f"S{at:04}" for at in range(count)], dtype=object)


def load(random: np.random.Generator, hours: Any) -> Any:
    """A daily and a yearly wave, with noise."""
    waves = 40_000 + 8_000 * np.sin(hours * 2 * np.pi / 24) + 5_000 * np.sin(hours * 2 * np.pi / 8_766)
    return (waves + random.normal(0, 300, np.shape(hours))).round(2)


def bars(random: np.random.Generator, index: pd.DatetimeIndex) -> pd.DataFrame:
    """4 prices around a random walk, rounded to cents, and a volume."""
    rows = len(index)
    walk = 100 * np.exp(random.normal(0, 0.0003, rows).cumsum())
    prices = {name: (walk + random.normal(0, 0.02, rows)).round(2) for name in ("open", "high", "low", "close")}
    return pd.DataFrame({**prices, "volume": random.integers(0, 5_000, rows)}, index=index)


def noise(random: np.random.Generator, index: pd.DatetimeIndex) -> pd.DataFrame:
    """5 columns that do not compress."""
    return pd.DataFrame({name: random.normal(size=len(index)) for name in "abcde"}, index=index)


def rolling(count: int) -> Iterator[Vintage]:
    """26,280 hours of 2 columns, then `count` vintages of a 72-hour window with one new row and 10% revised."""
    random, held = np.random.default_rng(3), 26_280
    hours = np.arange(held + count)
    series = pd.DataFrame({"a": load(random, hours), "b": load(random, hours)}, index=times(0, len(hours)))
    yield "a", series.iloc[:held].copy(), series.index[held - 1]
    for last in range(held, len(hours)):
        revised = last - random.choice(np.arange(1, 72), 7, replace=False)
        series.iloc[revised] = np.column_stack([load(random, revised), load(random, revised)])
        yield "a", series.iloc[last - 71 : last + 1].copy(), series.index[last]


def forecast(count: int) -> Iterator[Vintage]:
    """Hourly vintages, each all of the next 168 hours."""
    random = np.random.default_rng(4)
    for hour in range(count):
        frame = pd.DataFrame({"value": load(random, hour + np.arange(168))}, index=times(hour + 1, 168))
        yield "a", frame, START + hour * HOUR


def pulls(count: int, rows: int, first_hour: int = 0) -> Iterator[Vintage]:
    """Hourly vintages that each state the same hours again, and revise 10 of them."""
    random, hours = np.random.default_rng(20), np.arange(rows)
    values, index = load(random, hours), times(first_hour, rows)
    for hour in range(count):
        revised = random.choice(rows, 10, replace=False)
        values[revised] = load(random, revised)
        yield "a", pd.DataFrame({"value": values.copy()}, index=index), START + hour * HOUR


def ensemble(count: int, members: int) -> Iterator[Vintage]:
    """Hourly vintages, each all members of the next 168 hours, by hour and member."""
    random = np.random.default_rng(13)
    for hour in range(count):
        values = load(random, (hour + np.arange(168)).repeat(members))
        columns = {"member": np.tile(np.arange(members), 168), "value": values}
        yield "a", pd.DataFrame(columns, index=times(hour + 1, 168).repeat(members)), START + hour * HOUR


def trades(batches: int, rows: int) -> Iterator[Vintage]:
    """Batches of trades some 20 ms apart, half at the time of the one before. DuckDB keeps only microseconds."""
    random, last, price = np.random.default_rng(14), START.value, 4_000.0
    for _ in range(batches):
        nanos = last + (random.exponential(20e3, rows).astype(np.int64) * 1_000 * random.integers(0, 2, rows)).cumsum()
        prices = price + random.choice([-0.25, 0, 0, 0, 0.25], rows).cumsum()
        index = pd.to_datetime(nanos, utc=True).rename("valid_time")
        last, price = nanos[-1], prices[-1]
        yield "a", pd.DataFrame({"price": prices, "size": random.geometric(0.2, rows)}, index=index), index[-1]


def moments(vintages: list[Vintage]) -> list[pd.Timestamp]:
    """The as_ofs of 101 random vintages, past the first fifth."""
    return [vintages[at][2] for at in np.random.default_rng(2).integers(len(vintages) // 5, len(vintages), 101)]


def weeks(vintages: list[Vintage]) -> list[tuple[Any, ...]]:
    """The arguments of reads, each of the week up to a random as_of."""
    return [("a", as_of, (as_of - 167 * HOUR, as_of)) for as_of in moments(vintages)]


def long(symbols: int, vintages: int, ahead: int) -> pd.DataFrame:
    """For each symbol, a vintage every six hours of the hours ahead."""
    symbol, vintage, lead = (grid.ravel() for grid in np.mgrid[:symbols, :vintages, :ahead])
    hours, issued = times(0, vintages * 6 + ahead), vintage * 6
    value = load(np.random.default_rng(5), issued + lead)
    return pd.DataFrame(
        {"symbol": names(symbols)[symbol], "as_of": hours[issued], "valid_time": hours[issued + lead], "value": value}
    )


def daily_bars(symbols: int, days: int) -> pd.DataFrame:
    """For each symbol, a bar on each business day, with the as_of that `CLOSE` gives it."""
    random, shape = np.random.default_rng(11), (symbols, days)
    walks = random.uniform(10, 200, (symbols, 1)) * np.exp(random.normal(0, 0.02, shape).cumsum(axis=1))
    prices = {name: walks * np.exp(random.normal(0, 0.005, shape)) for name in ("open", "high", "low", "close")}
    dates, day = business_days(0, days), np.tile(np.arange(days), symbols)
    closes = (dates + 16.5 * HOUR).tz_localize("America/New_York").tz_convert("UTC")
    labels = {"symbol": names(symbols).repeat(days), "valid_time": dates.tz_localize("UTC")[day], "as_of": closes[day]}
    values = {name: cells.round(2).ravel() for name, cells in prices.items()}
    return pd.DataFrame(labels | values | {"volume": random.lognormal(11, 1, symbols * days).astype(np.int64)})


def _restated(random: np.random.Generator, rows: pd.DataFrame, share: float, most_days: int) -> pd.DataFrame:
    """The rows, and two rounds in each of which a share of them is stated again, later and with other values."""
    rounds = [rows]
    for first_day in (1, most_days + 1):
        again = rows.sample(frac=share, random_state=random)
        delay = pd.to_timedelta(random.integers(first_day, first_day + most_days, len(again)), "D")
        values = {name: again[name] + random.integers(1, 4, len(again)) for name in rows.columns[3:]}
        rounds.append(again.assign(as_of=again["as_of"] + delay, **values))
    return pd.concat(rounds).sort_values(["symbol", "valid_time", "as_of"], ignore_index=True)


def _quarterly(random: np.random.Generator, symbols: Any, column: str) -> pd.DataFrame:
    """Each is published 20 to 75 days after its quarter. Values are 64ths, so that sums are exact in any order."""
    ends = pd.date_range("2008", "2019-09-30", freq="QE", tz="UTC", unit="ns")
    times = ends[np.tile(np.arange(len(ends)), len(symbols))]
    as_ofs = times + pd.to_timedelta(random.integers(20, 76, len(times)), "D")
    labels = {"symbol": np.repeat(symbols, len(ends)), "valid_time": times, "as_of": as_ofs}
    return pd.DataFrame(labels | {column: random.integers(-64, 320, len(times)) / 64})


def factor_inputs(symbols: int) -> dict[str, pd.DataFrame]:
    """Daily bars, quarterly earnings and GDP, each with restatements."""
    random = np.random.default_rng(29)
    return {
        "bars": _restated(random, daily_bars(symbols, 2_520), 0.005, 10),
        "fundamentals": _restated(random, _quarterly(random, names(symbols), "eps"), 0.2, 400),
        "macro": _restated(random, _quarterly(random, ["GDP"], "value"), 1, 45),
    }


def decisions(symbols: int, count: int) -> pd.DataFrame:
    """Every symbol at each of some even steps through the ten years of the bars."""
    days = pd.date_range("2010-01-31", "2019-08-30", count, tz="UTC", unit="ns").floor("D")
    return pd.DataFrame({"symbol": np.tile(names(symbols), count), "as_of": (days + 23 * HOUR).repeat(symbols)})


def panel(days: int, symbols: int, first_day: int = 0) -> xr.Dataset:
    """5 prices for each business day and symbol. From day 0, a third of the symbols list late."""
    random = np.random.default_rng(7 + first_day)
    is_late = (np.arange(symbols) % 3 == 0) & (first_day == 0)
    listed = np.arange(days)[:, None] >= random.integers(0, days, symbols) * is_late
    first = random.uniform(10, 200, symbols)

    def prices() -> Any:
        walks = first * np.exp(random.normal(0, 0.02, listed.shape).cumsum(axis=0))
        return ("timestamp", "symbol"), np.where(listed, walks.round(2), np.nan)

    dates = business_days(first_day, days)
    return xr.Dataset({name: prices() for name in "abcde"}, {"timestamp": dates, "symbol": names(symbols)})


def cube(days: int, sites: int, members: int, first_day: int = 0) -> xr.Dataset:
    """A temperature in hundredths of a degree for each day, site and member: a season, the weather, and a spread."""
    random, day = np.random.default_rng(16 + first_day), first_day + np.arange(days)
    season = 10 + 8 * np.sin(day * 2 * np.pi / 365)[:, None] + random.normal(0, 4, sites)
    weather = season + random.normal(0, 3, (days, sites))
    cells = (weather[:, :, None] + random.normal(0, 1, (days, sites, members))).round(2)
    dates = START.tz_localize(None) + pd.to_timedelta(day, "D")
    labels = {"timestamp": dates, "symbol": names(sites), "member": np.arange(members)}
    return xr.Dataset({"temperature": (tuple(labels), cells)}, labels)
