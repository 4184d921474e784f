"""Daily bars that are each known on their own day, and never revised.

A load gets them twice: as a vendor sends them, and with the as_of column that the peers need.
"""

from typing import Any

import pandas as pd

import generators
from series_systems import Arctic, DuckDB, VintageDB

VALUES = ["open", "high", "low", "close", "volume"]
LONG = ["symbol", "valid_time", *VALUES]
EVERYTHING = ["symbol", "as_of", *VALUES]


class VintageDBHistory(VintageDB):
    def load_bars(self, bars: pd.DataFrame, _: pd.DataFrame, fetched_at: pd.Timestamp) -> None:
        self.lib.load(bars, "symbol", known=generators.CLOSE, fetched_at=fetched_at)

    def read_day(self, day: pd.Timestamp) -> pd.DataFrame:
        return self.lib.read_many(date_range=(day, day), provenance=False)

    def read_all(self) -> pd.DataFrame:
        """With the default options, and so with all provenance, of which the peers have only the as_of."""
        frame = self.lib.read_many()
        for name in frame.columns.difference(EVERYTHING):
            del frame[name]
        return frame


class DuckDBHistory(DuckDB):
    """One long table, in the order in which its rows arrive."""

    def take_notes(self) -> None:
        """Nothing is revised."""

    def load_bars(self, _: pd.DataFrame, dated: pd.DataFrame, fetched_at: pd.Timestamp) -> None:
        self.load(dated)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Any) -> pd.DataFrame:
        query = f"select valid_time, {', '.join(VALUES)} from t where symbol = ? and as_of <= ?"
        return self._frame(query, symbol, as_of).set_index("valid_time")

    def read_day(self, day: pd.Timestamp) -> pd.DataFrame:
        return self._frame(f"select {', '.join(LONG)} from t where valid_time = ?", day)

    def read_all(self) -> pd.DataFrame:
        return self._frame("select * from t order by symbol, valid_time")


class DuckDBHistoryByDay(DuckDBHistory):
    """Sorts what it loads by day, so that a cross-section skips the other days."""

    load_order = "order by valid_time, symbol"


class ArcticHistory(Arctic):
    """One long frame, in the order in which its rows arrive."""

    def load_bars(self, _: pd.DataFrame, dated: pd.DataFrame, fetched_at: pd.Timestamp) -> None:
        self.lib.write("t", dated)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Any) -> pd.DataFrame:
        query = self.arcticdb.QueryBuilder()
        query = query[(query["symbol"] == symbol) & (query["as_of"] <= as_of)]
        return self.lib.read("t", columns=["valid_time", *VALUES], query_builder=query).data

    def read_day(self, day: pd.Timestamp) -> pd.DataFrame:
        query = self.arcticdb.QueryBuilder()
        return self.lib.read("t", columns=LONG, query_builder=query[query["valid_time"] == day]).data
