"""The workloads. Each runs on one system, and notes its times and answers in a `Run`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import generators
from run import Run

CDC_FILE = Path(__file__).resolve().parents[4] / "shared/data/vintages/cdc_covidhub_time-series.parquet"


def _large_series(run: Run, generate: Callable[[np.random.Generator, pd.DatetimeIndex], pd.DataFrame]) -> None:
    random, rows = np.random.default_rng(1), run.size(5_000_000, 1_000)
    times, part = generators.times(0, rows, "min"), rows // 100
    run.time("write one", "commit", ((symbol, generate(random, times), times[-1]) for symbol in "abc"))
    run.time("read one", "read", [(symbol, None, None) for symbol in "abc" * 3])
    starts = random.integers(0, rows - part, 21)
    run.time("read 1%", "read", [("b", None, (times[start], times[start + part - 1])) for start in starts])


def bulk(run: Run) -> None:
    """3 symbols, each 5 million minute bars of 4 prices and a volume."""
    _large_series(run, generators.bars)
    run.finish(first_read=("b", None, None))


def noise(run: Run) -> None:
    """As bulk, with 5 columns of random normal float64."""
    _large_series(run, generators.noise)
    run.finish()


def _vintages(run: Run, vintages: list[generators.Vintage]) -> None:
    run.time("commit", "commit", vintages)
    reads = [("a", as_of, None) for as_of in generators.moments(vintages)]
    run.time("read all", "read", reads)
    run.time("read a week", "read", generators.weeks(vintages))
    run.finish(first_read=reads[0])


def rolling(run: Run) -> None:
    """26,280 hours of 2 columns, then 1,000 vintages of a 72-hour window with one new row and 10% revised."""
    history, *vintages = generators.rolling(run.size(1_000, 10))
    run.system.commit(*history)
    _vintages(run, vintages)


def forecast(run: Run) -> None:
    """1,000 hourly vintages, each all of the next 168 hours."""
    _vintages(run, list(generators.forecast(run.size(1_000, 10))))


def panel(run: Run) -> None:
    """2,520 days x 3,000 symbols x 5 float64, a third listing late."""
    days = run.size(2_520, 10)
    dataset = generators.panel(days + 7, 3_000)
    times, symbols = dataset.indexes["timestamp"], dataset.indexes["symbol"]
    run.time_in_fresh_stores("write", "write", dataset.isel(timestamp=slice(days)))
    run.time("read all", "read", [()] * 9)
    run.time("one symbol's history", "read", [(None, symbol) for symbol in symbols[::300]])
    run.time("one day", "read", [(day,) for day in times[: days : days // 10]])
    run.time("append a day", "append", [(dataset.isel(timestamp=[day]),) for day in range(days, len(times))])
    run.finish(first_read=())


def cube(run: Run) -> None:
    """1,000 days x 500 sites x 50 members of float64."""
    days = run.size(1_000, 10)
    dataset = generators.cube(days + 7, 500, 50)
    run.time_in_fresh_stores("write", "write", dataset.isel(timestamp=slice(days)))
    run.time("read all", "read", [()] * 7)
    run.time("one site", "read", [(None, site) for site in dataset.indexes["symbol"][::50]])
    run.time("one member", "read_member", [(member,) for member in range(0, 50, 5)])
    run.time("append a day", "append", [(dataset.isel(timestamp=[day]),) for day in range(days, days + 7)])
    run.finish()


def join(run: Run) -> None:
    """1 million random requests over 100 symbols, each with 200 forecasts of 168 hours."""
    long, random, count = generators.long(run.size(100, 2), 200, 168), np.random.default_rng(6), run.size(1_000_000)
    run.system.load(long)
    hours, times = random.integers(0, 1_200, count), generators.times(0, 1_400)
    symbols, wanted = random.choice(long["symbol"].unique(), count), times[hours + random.integers(0, 168, count)]
    requests = pd.DataFrame({"symbol": symbols, "as_of": times[hours], "valid_time": wanted})
    run.time("asof_join", "join", [(requests,)] * 3)
    run.finish()


def wide(run: Run) -> None:
    """5,000 symbols, a 24-row vintage each."""
    run.time_in_fresh_stores("one commit", "load", generators.long(run.size(5_000, 2), 1, 24))
    run.time("read_many", "read_many", [()] * 9)
    run.finish()


def _with_and_without_as_of(dated: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.Timestamp]:
    """The arguments of `load_bars`, for rows that are fetched an hour after the last is known."""
    return dated.drop(columns="as_of"), dated, dated["as_of"].max() + generators.HOUR


def vendor(run: Run) -> None:
    """3,000 symbols x 2,520 daily bars of 4 prices and a volume, by symbol, each known on its own day."""
    symbols = run.size(3_000, 2)
    dated = generators.daily_bars(symbols, 2_520)
    run.time_in_fresh_stores("load", "load_bars", *_with_and_without_as_of(dated))
    chosen = np.random.default_rng(12).choice(generators.names(symbols), 21)
    run.time("one symbol as of mid-history", "read", [(symbol, dated["as_of"][1_260], None) for symbol in chosen])
    run.time("all symbols on one day", "read_day", [(day,) for day in dated["valid_time"][100:2_520:250]])
    run.finish()


def scan(run: Run) -> None:
    """The bars of `vendor`, aggregated by symbol as of mid-history."""
    symbols = run.size(3_000, 10)
    dated = generators.daily_bars(symbols, 2_520)
    run.system.load_bars(*_with_and_without_as_of(dated))
    as_of, random = dated["as_of"][1_260], np.random.default_rng(16)
    del dated
    tens = [random.choice(generators.names(symbols), 10, replace=False).tolist() for _ in range(21)]
    for engine, method in (("SQL", "in_sql"), ("polars", "in_polars")):
        run.time(f"all symbols in {engine}", method, [(as_of, None)] * 9)
        run.time(f"ten symbols in {engine}", method, [(as_of, ten) for ten in tens])
    run.finish()


def features(run: Run) -> None:
    """Six features of 3,000 symbols at 120 decisions, from daily bars, quarterly earnings and GDP, all restated."""
    symbols = run.size(3_000, 2)
    run.system.load_inputs(generators.factor_inputs(symbols))
    run.time("the matrix", "matrix", [(generators.decisions(symbols, 120),)] * 5)
    run.finish()


def daily(run: Run) -> None:
    """5,000 symbols, a bar each in each of 250 commits. The last 50 are timed."""
    dated = generators.daily_bars(run.size(5_000, 2), 250)
    days = [_with_and_without_as_of(rows.reset_index(drop=True)) for _, rows in dated.groupby("valid_time")]
    for day in days[:200]:
        run.system.load_bars(*day)
    run.time("commit", "load_bars", days[200:])
    run.time("all symbols on one day", "read_day", [(day,) for day in dated["valid_time"][10:250:25]])
    run.time("read_many with provenance", "read_all", [()] * 5)
    run.finish()


def ticks(run: Run) -> None:
    """20 million trades, half of them sharing a time, in 200 batches."""
    batches = list(generators.trades(run.size(200, 2), 100_000))
    run.time("append", "commit", batches)
    starts = [batches[at][1].index[0] for at in np.random.default_rng(15).integers(0, len(batches), 21)]
    del batches
    run.time("read all", "read", [("a", None, None)] * 5)
    run.time("read a minute", "read", [("a", None, (start, start + pd.Timedelta(minutes=1))) for start in starts])
    run.finish()


def keyed(run: Run) -> None:
    """500 hourly vintages, each 50 members of the next 168 hours."""
    vintages = list(generators.ensemble(run.size(500, 10), 50))
    run.time("commit", "commit", vintages)
    moments = generators.moments(vintages)
    run.time("read as of", "read", [("a", as_of, None) for as_of in moments])
    run.time("one member", "read_member", [("a", as_of, at % 50) for at, as_of in enumerate(moments)])
    run.finish()


def cdc(run: Run) -> None:
    """The US CDC's COVID-19 target data: 702,878 rows in the file's order, 7,268 vintages of 105 symbols."""
    long, symbol = _cdc_rows(), "wk inc covid hosp/US"
    others = sorted(set(long["symbol"]) - {symbol})
    long = long[long["symbol"].isin([symbol, *others[: run.size(len(others))]])].reset_index(drop=True)
    run.time_in_fresh_stores("load", "load", long)
    days = pd.date_range(long.loc[long["symbol"] == symbol, "as_of"].min(), long["as_of"].max())
    chosen = days[np.random.default_rng(8).integers(0, len(days), 101)]
    run.time("read one symbol", "read", [(symbol, as_of, None) for as_of in chosen])
    run.check("every symbol", "read_many")
    run.finish()


def _cdc_rows() -> pd.DataFrame:
    file = pd.read_parquet(CDC_FILE)
    as_of, valid_time = (pd.to_datetime(file[name], utc=True) for name in ("as_of", "target_end_date"))
    symbol = file["target"] + "/" + file["location"]
    return pd.DataFrame({"symbol": symbol, "as_of": as_of, "valid_time": valid_time, "value": file["observation"]})
