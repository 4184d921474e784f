"""Libraries of point-in-time series."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import pyarrow as pa
from typing_extensions import Unpack

from . import _native, _settings
from ._dask import dask_frame
from ._errors import InvalidInput, checked
from ._frames import Output, frame_out, keeps_index, requests_in
from ._importing import Paths, SeriesImport, options_in, paths_in, receipt_out
from ._library_writer import LibraryWriter
from ._options import Part, Reading, RowChoice, Where, of_one_column, part, reading, where_in
from ._panel import Fills, changing
from ._picture import Picture
from ._polars import lazy_frame
from ._results import Export, ImportReceipt
from ._scan import Scan
from ._values import Length, Names, Range, Time, each_time, latest, length, listed, plain

if TYPE_CHECKING:
    import polars as pl


class Library(LibraryWriter):
    """A named set of symbols with one revision mode. Each write is one commit."""

    def __init__(self, handle: Any, name: str, at_commit: int | str | None = None) -> None:
        super().__init__(handle, name)
        self._at_commit = at_commit

    def _writer(self) -> Any:
        if self._at_commit is not None:
            raise InvalidInput(f"library {self.name!r} was asked for at a commit; ask for it without one to write")
        return self._handle

    def _at(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options of a read, at this handle's commit unless they name another."""
        return options if options.get("at_commit") is not None else options | {"at_commit": self._at_commit}

    def __repr__(self) -> str:
        count = self._handle.symbol_count(self.name, self._at({}))
        return f"<Library {self.name!r}: {self.mode} mode, {count} symbols>"

    def __contains__(self, symbol: object) -> bool:
        if not isinstance(symbol, str) or symbol.encode(errors="replace").decode() != symbol:
            return False
        return bool(self._handle.has_symbol(self.name, symbol, self._at({})))

    @property
    def mode(self) -> str:
        """One of "merge", "replace", "degenerate" and "events"."""
        return str(self._handle.mode(self.name, self._at({})))

    @property
    def keys(self) -> list[str]:
        """The columns that identify a row besides its valid_time. There may be none."""
        return list(self._handle.keys(self.name, self._at({})))

    @checked
    def symbols(
        self,
        pattern: str | None = None,
        *,
        where: Where = None,
        as_of: Time | None = None,
        at_commit: int | str | None = None,
    ) -> list[str]:
        """The names of its symbols, sorted.

        A `pattern` such as "NL/*" chooses by name, and `where` by metadata, with a value or a list for each key. With
        `as_of`, only the symbols and the metadata that were known by then count.
        """
        options = part(as_of, Part(at_commit=at_commit), pattern=pattern, where=where_in(where, of_metadata=True))
        return list(_native.symbols(self._handle, self.name, self._at(options)))

    @checked
    def metadata(
        self, symbol: str | None = None, as_of: Time | None = None, at_commit: int | str | None = None
    ) -> dict[str, Any]:
        """The metadata of a symbol as known at `as_of`, or with None the library's own."""
        options = self._at(part(as_of, Part(at_commit=at_commit)))
        return dict(json.loads(_native.metadata(self._handle, self.name, symbol, options)))

    @checked
    def configure(self, **settings: Unpack[_settings.Settings]) -> int | None:
        """Change some settings, which bind every writer from this commit on. None puts a default back.

        `checks` gives each column its `min`, `max`, `null`, `finite` and `one_of`, and replaces all earlier checks.
        With `columns="strict"` a frame must have exactly its symbol's columns. `on_duplicate="error"` refuses two rows
        for one time. `keep_unchanged` stores a pull that brings nothing new. `Store.status` calls a symbol stale when
        its last pull is older than `stale_after`. Returns the commit, or None if nothing changes.
        """
        return _settings.configure(self._writer(), "library", self.name, settings)

    def settings(self) -> dict[str, Any]:
        """Its settings, as `configure` takes them."""
        return _settings.settings(self._handle, "library", self.name, self._at_commit)

    @checked
    def rename(self, old: str, new: str) -> int:
        """Give a symbol another name at every as_of, as a commit. Earlier commits keep the old one."""
        return int(self._writer().rename_symbol(self.name, old, new))

    @checked
    def describe(self, *, output: Output = "pandas") -> Any:
        """A row for each symbol: its number of vintages, first and last as_of, and columns."""
        return frame_out(self._handle.describe(self.name, self._at({})), output, "symbol")

    def _read(self, question: str, symbol: str, output: Output, options: dict[str, Any]) -> Any:
        frame = _native.read(self._handle, question, self.name, symbol, self._at(options))
        return frame_out(frame, output, None if question == "vintages" else "valid_time")

    @checked
    def read_as_of(
        self,
        symbol: str,
        as_of: Time | None = None,
        date_range: Range = None,
        columns: Iterable[str] | None = None,
        at_commit: int | str | None = None,
        provenance: bool = True,
        output: Output = "pandas",
        *,
        exclude_reconstructed: bool = False,
        where: Where = None,
    ) -> Any:
        """The series as known at `as_of`, by default with every vintage. A date alone means its 00:00 UTC.

        `date_range` includes both ends; either may be None. `at_commit` is a commit's number or a pin. `output` is
        "pandas" (indexed by valid_time), "polars" or "arrow". `where` has a value or a list for some keys.
        """
        given = Reading(date_range=date_range, columns=columns, at_commit=at_commit, provenance=provenance, where=where)
        options = reading(as_of, given, exclude_reconstructed=exclude_reconstructed)
        return self._read("read_as_of", symbol, output, options)

    @checked
    def read_many(
        self,
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """Some or all symbols from one commit, as a long frame with a `symbol` column."""
        options = reading(as_of, others, symbols=listed(symbols), ahead=length(ahead))
        return frame_out(_native.read_many(self._handle, "read_many", self.name, self._at(options)), output)

    def _scan(self, symbols: Iterable[str] | None, as_of: Time | None, ahead: Length | None, given: Reading) -> Scan:
        options = reading(as_of, {"provenance": False, **given}, symbols=listed(symbols), ahead=length(ahead))
        return Scan(self._handle, "library", self.name, self._at(options))

    @checked
    def batches(
        self,
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        **others: Unpack[Reading],
    ) -> pa.RecordBatchReader:
        """The rows of `read_many` in batches, from one commit and in bounded memory. Provenance is off by default."""
        return self._scan(symbols, as_of, ahead, others).reader()

    @checked
    def scan(
        self,
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        **others: Unpack[Reading],
    ) -> "pl.LazyFrame":
        """The same rows as a `polars.LazyFrame`, at the commit of this call.

        Filters on symbol, valid_time and keys, the choice of columns and a limit narrow what is decoded.
        """
        return lazy_frame(self._scan(symbols, as_of, ahead, others))

    @checked
    def to_dask(
        self,
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        partition_rows: int | None = None,
        **others: Unpack[Reading],
    ) -> Any:
        """The same rows as a Dask DataFrame indexed by valid_time. All workers read the commit of this call.

        A partition is a group of symbols or a stretch of one, with about `partition_rows` rows, by default 64 MB.
        """
        return dask_frame(self._scan(symbols, as_of, ahead, others), partition_rows)

    @checked
    def vintages(
        self,
        symbol: str,
        as_of: Time | None = None,
        *,
        at_commit: int | str | None = None,
        exclude_reconstructed: bool = False,
        output: Output = "pandas",
    ) -> Any:
        """A row for each vintage: as_of, version, commit, provenance and rows changed."""
        others = Reading(at_commit=at_commit, exclude_reconstructed=exclude_reconstructed)
        return self._read("vintages", symbol, output, reading(as_of, others))

    @checked
    def history(
        self,
        symbol: str | Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        stated: bool = False,
        output: Output = "pandas",
        **others: Unpack[Part],
    ) -> Any:
        """Every value that each valid_time has had, with its provenance and a `retracted` column.

        It has no row where a vintage repeats a value, so a mean by lead time taken from it is wrong. For that, give
        stated=True: every row that each stored vintage stated. A list of symbols, or None for all, adds a `symbol`
        column.
        """
        options = part(as_of, others, stated=stated)
        if isinstance(symbol, str):
            return self._read("history", symbol, output, options)
        options["symbols"] = listed(symbol)
        return frame_out(_native.read_many(self._handle, "history_many", self.name, self._at(options)), output)

    @checked
    def first_release(
        self, symbol: str, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Reading]
    ) -> Any:
        """Each row as it was first published.

        Its rows come from different vintages, so `pct_change` of them is no growth that was ever published. For that,
        use `release`.
        """
        return self._read("first_release", symbol, output, reading(as_of, others))

    @checked
    def release(
        self,
        symbol: str,
        n: int = 1,
        lags: Iterable[int] | int | None = (1,),
        *,
        as_of: Time | None = None,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """Each row at the nth stored vintage that states it, changed or not.

        For each column and each of the `lags` it adds NAME_lag1 and so on, from the series as known at that vintage.
        Growth from those is the growth that was published.
        """
        options = reading(as_of, others, n=n, lags=listed(lags) or [])
        return frame_out(_native.release(self._handle, self.name, symbol, self._at(options)), output)

    @checked
    def triangle(
        self,
        symbol: str,
        column: str | None = None,
        *,
        as_of: Time | None = None,
        output: Output = "pandas",
        **others: Unpack[RowChoice],
    ) -> Any:
        """One column by valid_time and as_of, each cell as it was known then. `column` is needed where it has several.

        There is a column for each as_of at which one of the rows changed. In pandas, any keys join the index and the
        as_ofs are a DatetimeIndex.
        """
        options = self._at(of_one_column(as_of, column, others))
        frame = self._read("triangle", symbol, output, options)
        if output != "pandas":
            return frame
        if keys := [key for key in self._handle.keys(self.name, options) if key in frame]:
            frame = frame.set_index(keys, append=True)
        as_ofs = pd.to_datetime(frame.columns, utc=True, format="ISO8601")
        return frame.set_axis(as_ofs.as_unit("ns").rename("as_of"), axis="columns")

    @checked
    def revision_summary(
        self,
        symbols: Iterable[str] | None = None,
        column: str | None = None,
        *,
        as_of: Time | None = None,
        output: Output = "pandas",
        **others: Unpack[RowChoice],
    ) -> Any:
        """For each symbol, how a column of numbers is revised. `column` is needed where there are several.

        `rows` have had a value, and `share_revised` of them a later, other one. `mean_revision` and
        `mean_absolute_revision` are of each row's last value less its first. `first_release_delay` is the median time
        from valid_time to first value, and `time_to_settle` that from first value to last change in the revised rows.
        """
        options = self._at(of_one_column(as_of, column, others) | {"symbols": listed(symbols)})
        return frame_out(_native.read_many(self._handle, "revision_summary", self.name, options), output, "symbol")

    @checked
    def replay(
        self,
        times: Iterable[Time],
        symbols: Iterable[str] | None = None,
        window: Length | None = None,
        *,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Iterator[tuple[pd.Timestamp, Any]]:
        """For each of some rising times, that time and the rows of `read_many` as known then. All from one commit.

        Each step reads only what has changed since the one before. `window` leaves out the rows whose valid_time is
        that long before the time, or longer. Provenance is off by default.
        """
        options = reading(None, {"provenance": False, **others}, symbols=listed(symbols), window=length(window))
        options["times"] = [latest(time) for time in each_time(times)]
        steps = _native.Replay(self._handle, self.name, self._at(options))
        return ((pd.Timestamp(nanos, tz="UTC"), frame_out(rows, output)) for nanos, rows in steps)

    @checked
    def diff(
        self,
        symbol: str,
        since: Time,
        as_of: Time | None = None,
        *,
        output: Output = "pandas",
        **others: Unpack[Part],
    ) -> Any:
        """The rows added, revised and removed between two as_of: `change`, and each column as NAME_old and NAME_new."""
        return self._read("diff", symbol, output, part(as_of, others, since=latest(since)))

    @checked
    def read_ahead(
        self,
        symbol: str,
        ahead: Length,
        as_of: Time | None = None,
        *,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """Each row as known before its own valid_time: "24h", a timedelta, or "12:00 Europe/Berlin the day before"."""
        if ahead is None:
            raise InvalidInput('argument ahead: say how far ahead, such as "24h"')
        return self._read("read_as_of", symbol, output, reading(as_of, others, ahead=length(ahead)))

    @checked
    def asof_join(
        self,
        requests: Any,
        *,
        as_of: Time | None = None,
        match: Literal["exact", "backward"] | None = None,
        tolerance: Length | None = None,
        ahead: Length | None = None,
        missing: Literal["error", "null"] = "error",
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """For each request, in their order, the row as known at that request's own as_of. No match gives nulls.

        `requests` has the columns symbol, as_of, any keys, and optionally valid_time, which has to match exactly.
        Without valid_time, with match="backward", and by default for events, the newest row at or before it matches,
        within `tolerance`. The result has the requests' columns and then the row's; with provenance=True the row's own
        as_of is `vintage_as_of`.

        `ahead` makes each as_of from the valid_time, as in `read_ahead`. With missing="null", a symbol that the library
        lacks has no match, and is no error.
        """
        options = reading(as_of, others, match=match, tolerance=length(tolerance), ahead=length(ahead), missing=missing)
        options["provenance"] = others.get("provenance", False)
        rows = requests_in(requests)
        joined = frame_out(_native.asof_join(self._handle, self.name, rows, self._at(options)), output, None)
        if output == "pandas" and keeps_index(requests):
            joined.index = requests.index.copy(deep=True)
        return joined

    @checked
    def plot(
        self,
        symbol: str,
        as_of: Time | None = None,
        *,
        valid_time: Time | None = None,
        triangle: bool = False,
        ahead: Length | None = None,
        **others: Unpack[Part],
    ) -> Picture:
        """The series with its earlier vintages behind it or, with `valid_time`, that period's value by as_of.

        It shows the first of the `columns` that holds numbers, with a line for each key unless `where` chooses one.
        triangle=True draws a heat map by valid_time and as_of, of how far each value stood from its first release.
        """
        options = part(as_of, others, valid_time=plain(valid_time), triangle=triangle, ahead=length(ahead))
        return Picture(_native.plot(self._handle, self.name, symbol, self._at(options)))

    @checked
    def import_file(
        self,
        path: Paths,
        symbol: str | None = None,
        *,
        symbol_column: Names = None,
        wide: bool = False,
        time_column: Names = None,
        as_of: Time | None = None,
        as_of_column: str | None = None,
        dry_run: bool = False,
        **options: Unpack[SeriesImport],
    ) -> ImportReceipt:
        """Store a file, a folder, a zip archive or a list of them as vintages, in one commit.

        It reads CSV, xlsx, JSON, Parquet and Arrow as `vintagedb import` does, and each flag of that is an argument.
        Start with `print(lib.import_file(..., dry_run=True))`, which shows how the file is understood.

        - Symbols: one `symbol`, a `symbol_column`, or with `wide` each column.
        - Known when: `as_of`, `as_of_column`, `as_of_from_name`, `vintage_columns`, `as_of_row`, or a rule as `known`.
          `as_of_time` is the time of day for dates. It also takes the provenance and the options of `load`.
        - Times: `time_column` or a list of parts, `tz`, `date_format`, `epoch`, `hour_column`, `hour_ending`,
          `dst_column`, and `interval_column` with `interval`.
        - Layout: `header_row` (from 1), `skip_rows`, `sheet`, `records` and `encoding`.
        - Values: `columns`, `rename`, `null`, `text`, `decimal` and `exact`.
        """
        roles = {"symbol": symbol, "wide": wide, "time_column": time_column, "as_of_column": as_of_column}
        given = options_in(SeriesImport, options, as_of=as_of, dry_run=dry_run, **roles)
        given["symbol_column"] = listed(symbol_column)
        return receipt_out(_native.import_series(self._writer(), self.name, paths_in(path), given))

    @checked
    def export(
        self,
        destination: str | os.PathLike[str],
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        **others: Unpack[Part],
    ) -> Export:
        """Write the whole history to a new folder of Parquet files."""
        options = part(as_of, others, symbols=listed(symbols))
        return Export(*_native.export(self._handle, self.name, destination, self._at(options)))

    @checked
    def pivot(
        self,
        panel: str,
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        fill_values: Fills = None,
        tz: str | None = None,
        zoneless: bool = False,
        known: str | None = None,
        **others: Unpack[Part],
    ) -> int | None:
        """Replace a panel with some or all symbols as they were known: a variable for each column.

        Each combination of keys becomes a symbol of the panel, such as "NL/gas".

        The time axis is in UTC, or in the zone `tz`, as are times given here without a zone. `zoneless` stores what a
        clock in that zone shows, without the zone, which xarray needs for `.dt`, `groupby` and `to_zarr`.

        With a rule as `known`, each cell is the value as known when the rule says that its time is, and the panel can
        be read as of any of those moments.
        """
        options = self._at(part(as_of, others, symbols=listed(symbols), ahead=length(ahead), tz=tz))
        writing = changing(None, fill_values, tz=tz, zoneless=zoneless, known=length(known))
        return _native.pivot(self._handle, self.name, panel, options, writing)
