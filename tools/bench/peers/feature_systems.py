"""A feature matrix from restated inputs.

The peers may rely on what happens to hold of this data: rows are first published in the order of their times, and none
is retracted or null. Their load, which is not timed, numbers the rows and notes until when each value stood.
"""

from typing import Any

import pandas as pd

from system import System, VintageDBStore

NAMES = ["close", "close_20", "adv", "eps_ttm", "eps_4", "gdp"]
# No 30 days have more business days.
MOST_BARS = 22


class VintageDBFeatures(VintageDBStore):
    def load_inputs(self, inputs: dict[str, pd.DataFrame]) -> None:
        for name, rows in inputs.items():
            self.store.create_library(name).load(rows, "symbol", as_of_column="as_of", reconstructed=False)

    def matrix(self, requests: pd.DataFrame) -> pd.DataFrame:
        from vintagedb import Feature

        features = [
            Feature("bars", "close"),
            Feature("bars", "close", lag=20),
            Feature("bars", "volume", window="30d", agg="mean"),
            Feature("fundamentals", "eps", last=4, agg="sum"),
            Feature("fundamentals", "eps", lag=4),
            Feature("macro", "value", symbol="GDP"),
        ]
        return self.store.features(requests, dict(zip(NAMES, features, strict=True)))


def _prepared(rows: pd.DataFrame) -> pd.DataFrame:
    """`n` numbers the valid_times of all symbols, and `position` those of one. `until` is the next value's as_of."""
    is_first = ~rows.duplicated(["symbol", "valid_time"])
    n = is_first.cumsum() - 1
    until = rows["as_of"].shift(-1).where(n.shift(-1) == n, pd.Timestamp("2200", tz="UTC"))
    return rows.assign(n=n, position=n - n.groupby(rows["symbol"]).transform("first"), is_first=is_first, until=until)


def _newest(table: str, symbol: str = "r.symbol") -> str:
    """Each request, with the number of the newest row that it knows."""
    return f"""select r.row, r.as_of, f.n, f.position from requests r
               asof join (from {table} where is_first) f on f.symbol = {symbol} and r.as_of >= f.as_of"""


def _last_rows(table: str, count: int, symbol: str = "r.symbol") -> str:
    """Each request with its newest rows, as it knows them. `back` counts them from 0."""
    return f"""(select *, unnest(range(least({count}, position + 1))) as back from ({_newest(table, symbol)})) r
               join {table} t on t.n = r.n - r.back and t.as_of <= r.as_of and r.as_of < t.until"""


QUERY = f"""
    with of_bars as (
        select row, max(close) filter (back = 0) as close, max(close) filter (back = 20) as close_20,
               avg(volume) filter (valid_time > r.as_of - interval 720 hours) as adv
        from {_last_rows("bars", MOST_BARS)} group by row),
    of_earnings as (
        select row, if(count(*) >= 4, sum(eps) filter (back < 4), null) as eps_ttm, max(eps) filter (back = 4) as eps_4
        from {_last_rows("fundamentals", 5)} group by row),
    of_macro as (
        select r.as_of, arg_max(value, (valid_time, m.as_of)) as gdp
        from (select distinct as_of from requests) r join macro m on m.symbol = 'GDP' and m.as_of <= r.as_of group by 1)
    select {", ".join(NAMES)} from requests
    left join of_bars using (row) left join of_earnings using (row) left join of_macro using (as_of) order by row"""


class DuckDBFeatures(System):
    """An as-of join finds each request's newest row, and an equality join the rows before it."""

    modules = ("duckdb",)

    def open(self) -> None:
        import duckdb

        self.path.mkdir(exist_ok=True)
        self.connection: Any = duckdb.connect(self.path / "inputs.duckdb")

    def load_inputs(self, inputs: dict[str, pd.DataFrame]) -> None:
        for name, rows in inputs.items():
            self.connection.from_df(_prepared(rows)).create(name)
        self.connection.execute("checkpoint")

    def matrix(self, requests: pd.DataFrame) -> pd.DataFrame:
        self.connection.register("requests", requests.rename_axis("row").reset_index())
        return pd.concat([requests, self.connection.sql(QUERY).df()], axis="columns")

    def close(self) -> None:
        self.connection.close()


class PolarsFeatures(System):
    """Takes lags and running sums of the first releases, and then adds what each known restatement has changed."""

    modules = ("polars",)

    def load_inputs(self, inputs: dict[str, pd.DataFrame]) -> None:
        self.path.mkdir()
        for name, rows in inputs.items():
            rows = _prepared(rows).astype({"symbol": "category"})
            changes = {f"{column}_change": rows[column].diff() for column in ("volume", "eps") if column in rows}
            rows[rows["is_first"]].to_parquet(self.path / f"{name}.parquet", index=False)
            rows.assign(**changes)[~rows["is_first"]].to_parquet(self.path / f"{name}_restated.parquet", index=False)

    def matrix(self, requests: pd.DataFrame) -> pd.DataFrame:
        import polars as pl

        asked = pl.from_pandas(requests).with_columns(pl.col("symbol").cast(pl.Categorical))
        bars = _Restated(self.path / "bars", asked, ["valid_time", "close", "volume"])
        earnings = _Restated(self.path / "fundamentals", asked, ["eps"])
        macro = _Restated(self.path / "macro", asked.with_columns(symbol=pl.lit("GDP", pl.Categorical)), ["value"])
        in_window = bars.newest - bars.number_at(asked["as_of"] - pd.Timedelta(days=30)).fill_null(bars.before_first)
        columns = [
            bars.lagged("close", 0),
            bars.lagged("close", 20),
            bars.summed("volume", in_window) / in_window,
            earnings.summed("eps", 4),
            earnings.lagged("eps", 4),
            macro.lagged("value", 0),
        ]
        return requests.assign(**{name: column.to_numpy() for name, column in zip(NAMES, columns, strict=True)})


class _Restated:
    """One input of polars, as each request knows it."""

    def __init__(self, stem: Any, asked: Any, columns: list[str]) -> None:
        import polars as pl

        self.pl, self.asked = pl, asked
        self.first = pl.read_parquet(f"{stem}.parquet", columns=["symbol", "as_of", "n", "position", *columns])
        self.restated = pl.read_parquet(f"{stem}_restated.parquet")
        self.newest = self._number_by("as_of", asked["as_of"])
        self.before_first = self.newest - self.first["position"].gather(self.newest) - 1

    def _number_by(self, column: str, times: Any) -> Any:
        left = self.asked.select("symbol", times.alias(column))
        right = self.first.select("symbol", column, "n")
        return left.join_asof(right, on=column, by="symbol", check_sortedness=False)["n"]

    def number_at(self, valid_times: Any) -> Any:
        return self._number_by("valid_time", valid_times)

    def _unless_before(self, n: Any, limit: Any) -> Any:
        return self.pl.select(self.pl.when(n >= limit).then(n)).to_series()

    def lagged(self, column: str, lag: int) -> Any:
        pl, n = self.pl, self._unless_before(self.newest - lag, self.before_first + 1)
        wanted = self.asked.select(n.alias("n"), time="as_of").with_row_index()
        stands = (pl.col("as_of") <= pl.col("time")) & (pl.col("time") < pl.col("until"))
        later = wanted.join(self.restated.select("n", "as_of", "until", column), on="n").filter(stands).sort("index")
        return self.first[column].gather(n).scatter(later["index"], later[column])

    def summed(self, column: str, count: Any) -> Any:
        pl, before = self.pl, self._unless_before(self.newest - count, self.before_first)
        running = self.first[column].cum_sum()
        start = (before + 1).clip(upper_bound=len(running) - 1)
        sums = running.gather(self.newest) - running.gather(start) + self.first[column].gather(start)
        # Rows are joined in blocks of 32, of which the rows of a request lie in at most two.
        wanted = self.asked.select(before.alias("before"), self.newest.alias("newest"), time="as_of").with_row_index()
        blocks = wanted.with_columns(block=pl.int_ranges((pl.col("before") + 1) // 32, pl.col("newest") // 32 + 1))
        changes = self.restated.select("n", "as_of", change=f"{column}_change", block=pl.col("n") // 32)
        counts = pl.col("n").is_between("before", "newest", "right") & (pl.col("as_of") <= pl.col("time"))
        later = blocks.explode("block").join(changes, on="block").filter(counts)
        later = later.group_by("index").agg(pl.col("change").sum()).sort("index")
        return sums.scatter(later["index"], sums.gather(later["index"]) + later["change"].cast(sums.dtype))
