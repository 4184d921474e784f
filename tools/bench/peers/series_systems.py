"""Point-in-time series in each system, used as well as it allows. Frames are pandas, indexed by UTC time.

`read_many` gives the latest value for each symbol and valid_time, in that order.
"""

import bisect
from typing import Any

import numpy as np
import pandas as pd

from system import System, VintageDBStore

Range = tuple[pd.Timestamp, pd.Timestamp] | None


class VintageDB(VintageDBStore):
    def open(self) -> None:
        super().open()
        self.lib = self.store["l"] if self.store.libraries() else self.store.create_library("l")

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self.lib.commit_vintage(symbol, frame, as_of, reconstructed=False)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        return self.lib.read_as_of(symbol, as_of, dates, provenance=False)

    def load(self, long: pd.DataFrame) -> None:
        self.lib.load(long, "symbol", "as_of", reconstructed=False)

    def read_many(self) -> pd.DataFrame:
        return self.lib.read_many(provenance=False)

    def join(self, requests: pd.DataFrame) -> Any:
        return self.lib.asof_join(requests)["value"]


class Arctic(System):
    """ArcticDB on LMDB. `notes` has an entry for each symbol."""

    modules = ("arcticdb",)

    def open(self) -> None:
        import arcticdb

        self.arcticdb = arcticdb
        self.lib = arcticdb.Arctic(f"lmdb://{self.path}?map_size=20GB").get_library("l", create_if_missing=True)

    def _latest(self, stored: pd.DataFrame) -> pd.DataFrame:
        return stored

    def read_many(self) -> pd.DataFrame:
        symbols = sorted(self.notes)
        frames = [self._latest(item.data) for item in self.lib.read_batch(symbols)]
        return pd.concat(frames).assign(symbol=np.repeat(np.array(symbols, dtype=object), list(map(len, frames))))

    def close(self) -> None:
        del self.lib


class ArcticUpdate(Arctic):
    """`update` for each window, with the version of each as_of looked up in memory."""

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        (self.lib.update if symbol in self.notes else self.lib.write)(symbol, frame)
        self.notes.setdefault(symbol, []).append(as_of)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        version = None if as_of is None else bisect.bisect_right(self.notes[symbol], as_of) - 1
        return self.lib.read(symbol, as_of=version, date_range=dates).data

    def load(self, long: pd.DataFrame) -> None:
        """A batch for each as_of."""
        for as_of, rows in long.set_index("valid_time").sort_index(kind="stable").groupby("as_of"):
            writes, updates = [], []
            for symbol, frame in rows[["value"]].groupby(rows["symbol"].values):
                if symbol in self.notes:
                    updates.append(self.arcticdb.UpdatePayload(symbol, frame))
                else:
                    writes.append(self.arcticdb.WritePayload(symbol, frame))
                self.notes.setdefault(symbol, []).append(as_of)
            if writes:
                self.lib.write_batch(writes)
            if updates:
                self.lib.update_batch(updates)


class ArcticFull(Arctic):
    """The whole series for each vintage, and a sidecar symbol that lists the vintages.

    The sidecar is written whole, since appending would leave a segment for each vintage for every read to fetch.
    """

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        if symbol in self.notes:
            held = self.lib.read(symbol).data
            frame = pd.concat([held[~held.index.isin(frame.index)], frame]).sort_index()
        entry = pd.DataFrame({"version": [self.lib.write(symbol, frame).version]}, index=[as_of])
        self.notes[symbol] = pd.concat([self.notes.get(symbol), entry])
        self.lib.write(f"{symbol}__vintages", self.notes[symbol])

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        version = int(self.lib.read(f"{symbol}__vintages").data.loc[:as_of, "version"].iloc[-1])
        return self.lib.read(symbol, as_of=version, date_range=dates).data


class ArcticLong(Arctic):
    """All of a symbol's vintages in one version, indexed by as_of. A read keeps the last row of each valid_time."""

    def load(self, long: pd.DataFrame) -> None:
        parts = long.set_index("as_of").sort_index(kind="stable").groupby("symbol")[["valid_time", "value"]]
        self.lib.write_batch([self.arcticdb.WritePayload(symbol, frame) for symbol, frame in parts])
        self.notes |= dict.fromkeys(parts.indices)

    def _latest(self, stored: pd.DataFrame) -> pd.DataFrame:
        return stored.drop_duplicates("valid_time", keep="last").set_index("valid_time").sort_index()

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        latest = self._latest(self.lib.read(symbol, date_range=(None, as_of)).data)
        return latest if dates is None else latest.loc[dates[0] : dates[1]]


class DuckDB(System):
    """One long table, and `arg_max` by as_of where a symbol has more than one vintage."""

    modules = ("duckdb", "pyarrow.pandas_compat")
    load_order = ""

    def open(self) -> None:
        import duckdb

        self.path.mkdir(exist_ok=True)
        self.db = duckdb.connect(self.path / "series.duckdb")
        self.db.execute("set timezone = 'UTC'")

    def take_notes(self) -> None:
        if self.notes:
            revised = self.db.execute("select symbol from t group by 1 having min(as_of) < max(as_of)").fetchall()
            self.notes["revised"] = {symbol for (symbol,) in revised}

    def _insert(self, frame: pd.DataFrame, select: str, values: list[Any]) -> None:
        self.db.register("frame", frame)
        self.db.execute(f"{'insert into t' if self.notes else 'create table t as'} {select}", values)
        self.notes["columns"] = [name for name in frame.columns if name not in ("symbol", "as_of", "valid_time")]

    def _frame(self, query: str, *arguments: Any) -> pd.DataFrame:
        """Through Arrow, which is faster than `df`."""
        return self.db.sql(query, params=arguments).to_arrow_table().to_pandas(split_blocks=True)

    def _latest(self, keys: str, where: str, is_revised: bool) -> str:
        values = ", ".join(
            f"arg_max({name}, as_of) as {name}" if is_revised else name for name in self.notes["columns"]
        )
        return f"select {keys}, {values} from t where {where} {f'group by {keys}' * is_revised}"

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        select = "select ?::text as symbol, ?::timestamptz as as_of, * from frame"
        self._insert(frame.reset_index(), select, [symbol, as_of])

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        """A symbol's only vintage is not sorted, since its rows come back in the order of their insertion."""
        is_revised = symbol in self.notes["revised"]
        where = "symbol = ?" + " and as_of <= ?" * (as_of is not None) + " and valid_time between ? and ?" * bool(dates)
        query = self._latest("valid_time", where, is_revised) + " order by valid_time" * is_revised
        arguments = [symbol, *([] if as_of is None else [as_of]), *(dates or ())]
        return self._frame(query, *arguments).set_index("valid_time")

    def load(self, long: pd.DataFrame) -> None:
        self._insert(long, f"select * from frame {self.load_order}", [])

    def read_many(self) -> pd.DataFrame:
        query = self._latest("symbol, valid_time", "true", bool(self.notes["revised"]))
        return self._frame(f"{query} order by symbol, valid_time")

    def join(self, requests: pd.DataFrame) -> Any:
        self.db.register("requests", requests.reset_index(names="row"))
        on = "r.symbol = t.symbol and r.valid_time = t.valid_time and r.as_of >= t.as_of"
        return self._frame(f"select value from requests r asof left join t on {on} order by r.row")["value"]

    def close(self) -> None:
        self.db.close()


class DuckDBSorted(DuckDB):
    """Sorts what it loads, so that the table compresses and a read skips other symbols."""

    load_order = "order by symbol, valid_time, as_of"


class Polars(System):
    """`join_asof` on a Parquet file that is sorted by as_of."""

    modules = ("polars",)

    def open(self) -> None:
        import polars

        self.path.mkdir(exist_ok=True)
        self.polars, self.file = polars, self.path / "series.parquet"

    def load(self, long: pd.DataFrame) -> None:
        self.polars.from_pandas(long).sort("as_of").write_parquet(self.file)

    def join(self, requests: pd.DataFrame) -> Any:
        asked = self.polars.from_pandas(requests).with_row_index().sort("as_of")
        by = ["symbol", "valid_time"]
        joined = asked.join_asof(self.polars.read_parquet(self.file), on="as_of", by=by, check_sortedness=False)
        return joined.sort("index")["value"].to_pandas()
