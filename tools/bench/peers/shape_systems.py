"""Several rows for one time: trades, and the members of a forecast."""

import bisect

import pandas as pd

from series_systems import ArcticUpdate, DuckDB, Range, VintageDB
from system import VintageDBStore


class VintageDBEvents(VintageDB):
    def open(self) -> None:
        VintageDBStore.open(self)
        self.lib = self.store.create_library("l", "events")

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self.lib.write_events(symbol, frame, as_of, reconstructed=False)


class ArcticAppend(ArcticUpdate):
    """`append` for each batch."""

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self.lib.append(symbol, frame)


class DuckDBEvents(DuckDB):
    """One long table, whose rows come back in the order of their insertion."""

    def take_notes(self) -> None:
        if self.notes:
            self.notes["revised"] = set()


class VintageDBKeyed(VintageDB):
    def open(self) -> None:
        VintageDBStore.open(self)
        self.lib = self.store.create_library("l", keys=["member"])

    def read_member(self, symbol: str, as_of: pd.Timestamp, member: int) -> pd.DataFrame:
        return self.lib.read_as_of(symbol, as_of, provenance=False, where={"member": member})


class ArcticKeyed(ArcticUpdate):
    """`update` for each forecast, which has all members of its hours."""

    def read_member(self, symbol: str, as_of: pd.Timestamp, member: int) -> pd.DataFrame:
        version = bisect.bisect_right(self.notes[symbol], as_of) - 1
        query = self.arcticdb.QueryBuilder()
        return self.lib.read(symbol, as_of=version, query_builder=query[query["member"] == member]).data


class DuckDBKeyed(DuckDB):
    """One long table, and `arg_max` by as_of for each hour and member."""

    def _known(self, where: str, *arguments: object) -> pd.DataFrame:
        values = "valid_time, member, arg_max(value, as_of) as value"
        query = f"select {values} from t where symbol = ? and as_of <= ? {where} group by all order by 1, 2"
        return self._frame(query, *arguments).set_index("valid_time")

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        return self._known("", symbol, as_of)

    def read_member(self, symbol: str, as_of: pd.Timestamp, member: int) -> pd.DataFrame:
        return self._known("and member = ?", symbol, as_of, member)
