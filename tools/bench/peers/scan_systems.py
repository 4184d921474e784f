"""DuckDB and polars, on a store and on Parquet. Each aggregates daily bars by symbol, as known at a time."""

from typing import Any

import pandas as pd

from history_systems import VintageDBHistory
from system import System

ENGINES = ("duckdb", "polars")


def _query(table: str, symbols: list[str] | None, *conditions: str) -> str:
    chosen = [f"symbol in {tuple(symbols)}"] if symbols else []
    where = " and ".join([*chosen, *conditions]) or "true"
    return f"select symbol, max(high) as high, sum(volume) as volume from {table} where {where} group by 1 order by 1"


def _aggregate(rows: Any, symbols: list[str] | None) -> pd.DataFrame:
    import polars as pl

    chosen = rows.filter(pl.col("symbol").is_in(symbols)) if symbols else rows
    totals = chosen.group_by("symbol").agg(pl.col("high").max(), pl.col("volume").sum())
    return totals.sort("symbol").collect().to_pandas()


class VintageDBScan(VintageDBHistory):
    modules = (*VintageDBHistory.modules, *ENGINES)

    def in_sql(self, as_of: pd.Timestamp, symbols: list[str] | None) -> pd.DataFrame:
        return self.store.sql(_query("l", symbols), as_of)

    def in_polars(self, as_of: pd.Timestamp, symbols: list[str] | None) -> pd.DataFrame:
        return _aggregate(self.lib.scan(as_of=as_of), symbols)


class Parquet(System):
    """One file in the order of the symbols, with an as_of column, and with row groups of DuckDB's usual size."""

    modules = ENGINES
    group_rows = 122_880

    def open(self) -> None:
        import duckdb

        self.path.mkdir(exist_ok=True)
        self.file = self.path / "bars.parquet"
        self.connection: Any = duckdb.connect()

    def load_bars(self, _: pd.DataFrame, dated: pd.DataFrame, fetched_at: pd.Timestamp) -> None:
        dated.to_parquet(self.file, row_group_size=self.group_rows, coerce_timestamps="us")

    def in_sql(self, as_of: pd.Timestamp, symbols: list[str] | None) -> pd.DataFrame:
        return self.connection.sql(_query(f"'{self.file}'", symbols, "as_of <= ?"), params=[as_of]).df()

    def in_polars(self, as_of: pd.Timestamp, symbols: list[str] | None) -> pd.DataFrame:
        import polars as pl

        return _aggregate(pl.scan_parquet(self.file).filter(pl.col("as_of") <= as_of), symbols)


class ParquetSmallGroups(Parquet):
    """Smaller row groups, so that a few symbols skip more of the file."""

    group_rows = 30_720
