"""Point-in-time series in each system, used as well as it allows. Frames are pandas, indexed by UTC time."""

import bisect
from pathlib import Path
from typing import Any

import pandas as pd

Range = tuple[pd.Timestamp, pd.Timestamp] | None


class VintageDB:
    def __init__(self, path: Path) -> None:
        import vintagedb

        self.store = vintagedb.open(path)
        self.lib = self.store.create_library("l")

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self.lib.commit_vintage(symbol, frame, as_of)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        return self.lib.read_as_of(symbol, as_of, dates, provenance=False)

    def load(self, long: pd.DataFrame) -> None:
        self.lib.load(long, "symbol", "as_of")

    def read_many(self) -> pd.DataFrame:
        return self.lib.read_many(provenance=False)

    def join(self, requests: pd.DataFrame) -> Any:
        return self.lib.asof_join(requests)["value"]

    def close(self) -> None:
        self.store.close()


class ArcticUpdate:
    """`update` for each window, with the version of each as_of looked up in memory."""

    def __init__(self, path: Path) -> None:
        import arcticdb

        self.arcticdb = arcticdb
        self.lib = arcticdb.Arctic(f"lmdb://{path}?map_size=20GB").create_library("l")
        self.as_ofs: dict[str, list[pd.Timestamp]] = {}

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        (self.lib.update if symbol in self.as_ofs else self.lib.write)(symbol, frame)
        self.as_ofs.setdefault(symbol, []).append(as_of)

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        version = None if as_of is None else bisect.bisect_right(self.as_ofs[symbol], as_of) - 1
        return self.lib.read(symbol, as_of=version, date_range=dates).data

    def load(self, long: pd.DataFrame) -> None:
        parts = long.drop(columns="as_of").set_index("valid_time").groupby("symbol")[["value"]]
        self.lib.write_batch([self.arcticdb.WritePayload(symbol, frame) for symbol, frame in parts])

    def read_many(self) -> pd.DataFrame:
        return pd.concat(item.data for item in self.lib.read_batch(sorted(self.lib.list_symbols())))

    def close(self) -> None:
        del self.lib


class ArcticFull(ArcticUpdate):
    """The whole series for each vintage, and a sidecar symbol that lists the vintages."""

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        if symbol in self.as_ofs:
            held = self.lib.read(symbol).data
            frame = pd.concat([held[~held.index.isin(frame.index)], frame]).sort_index()
        entry = pd.DataFrame({"version": [self.lib.write(symbol, frame).version]}, index=[as_of])
        self.lib.append(f"{symbol}__vintages", entry)
        self.as_ofs[symbol] = []

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        version = int(self.lib.read(f"{symbol}__vintages").data.loc[:as_of, "version"].iloc[-1])
        return self.lib.read(symbol, as_of=version, date_range=dates).data


class DuckDB:
    """One long table, and `arg_max` by as_of where a symbol has more than one vintage."""

    def __init__(self, path: Path) -> None:
        import duckdb

        path.mkdir()
        self.db = duckdb.connect(path / "series.duckdb")
        self.db.execute("set timezone = 'UTC'")
        self.columns: list[str] = []
        self.vintages: dict[str, int] = {}

    def _insert(self, frame: pd.DataFrame, select: str, values: list[Any]) -> None:
        self.db.register("frame", frame)
        self.db.execute(f"{'insert into t' if self.columns else 'create table t as'} {select} from frame", values)
        self.columns = [name for name in frame.columns if name not in ("symbol", "as_of", "valid_time")]

    def commit(self, symbol: str, frame: pd.DataFrame, as_of: pd.Timestamp) -> None:
        self._insert(frame.reset_index(), "select ?::text as symbol, ?::timestamptz as as_of, *", [symbol, as_of])
        self.vintages[symbol] = self.vintages.get(symbol, 0) + 1

    def read(self, symbol: str, as_of: pd.Timestamp | None, dates: Range) -> pd.DataFrame:
        is_revised = self.vintages[symbol] > 1
        values = ", ".join(f"arg_max({name}, as_of) as {name}" if is_revised else name for name in self.columns)
        where = "symbol = ?" + " and as_of <= ?" * (as_of is not None) + " and valid_time between ? and ?" * bool(dates)
        query = f"select valid_time, {values} from t where {where} {'group by 1 order by 1' * is_revised}"
        arguments = [symbol, *([] if as_of is None else [as_of]), *(dates or ())]
        return self.db.execute(query, arguments).df().set_index("valid_time")

    def load(self, long: pd.DataFrame) -> None:
        self._insert(long, "select *", [])

    def read_many(self) -> pd.DataFrame:
        return self.db.execute("select valid_time, symbol, value from t").df()

    def join(self, requests: pd.DataFrame) -> Any:
        self.db.register("requests", requests.reset_index(names="row"))
        on = "r.symbol = t.symbol and r.valid_time = t.valid_time and r.as_of >= t.as_of"
        return self.db.execute(f"select value from requests r asof left join t on {on} order by r.row").df()["value"]

    def close(self) -> None:
        self.db.close()


class Polars:
    """`join_asof` on a Parquet file that is sorted by as_of."""

    def __init__(self, path: Path) -> None:
        import polars

        path.mkdir()
        self.polars, self.file = polars, path / "series.parquet"

    def load(self, long: pd.DataFrame) -> None:
        self.polars.from_pandas(long).sort("as_of").write_parquet(self.file)

    def join(self, requests: pd.DataFrame) -> Any:
        asked = self.polars.from_pandas(requests).with_row_index().sort("as_of")
        by = ["symbol", "valid_time"]
        joined = asked.join_asof(self.polars.read_parquet(self.file), on="as_of", by=by, check_sortedness=False)
        return joined.sort("index")["value"].to_pandas()

    def close(self) -> None:
        """It holds nothing open."""
