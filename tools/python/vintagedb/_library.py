"""Libraries of point-in-time series."""

import json
import os
from collections.abc import Iterable
from typing import Any

from typing_extensions import Unpack

from . import _native, _settings
from ._errors import checked
from ._frames import Output, frame_out
from ._importing import Paths, SeriesImport, options_in, paths_in, receipt_out
from ._library_reads import LibraryReads
from ._library_revisions import LibraryRevisions
from ._library_writer import LibraryWriter
from ._options import Part, Where, part, where_in
from ._panel_writer import Fills, changing
from ._results import Export, ImportReceipt
from ._values import Length, Names, Time, length, listed


class Library(LibraryReads, LibraryRevisions, LibraryWriter):
    """A named set of symbols with one revision mode. Each write is one commit."""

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
        `as_of`, only the symbols and the metadata that were known by then count. `at_commit` reads the store as it was
        after that commit or pin.
        """
        options = part(as_of, Part(at_commit=at_commit), pattern=pattern, where=where_in(where, of_metadata=True))
        return list(_native.symbols(self._handle, self.name, self._at(options)))

    @checked
    def metadata(
        self, symbol: str | None = None, as_of: Time | None = None, at_commit: int | str | None = None
    ) -> dict[str, Any]:
        """The metadata of `symbol`, or with None the library's own, as known at `as_of`.

        `at_commit` reads the store as it was after that commit or pin.
        """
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
        """Give the symbol `old` the name `new` at every as_of, as a commit. Earlier commits keep the old name."""
        return int(self._writer().rename_symbol(self.name, old, new))

    @checked
    def describe(self, *, output: Output = "pandas") -> Any:
        """A row for each symbol: its number of vintages, first and last as_of, and columns.

        `output` is "pandas", "polars" or "arrow".
        """
        return frame_out(self._handle.describe(self.name, self._at({})), output, "symbol")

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
        """Store the file, folder or zip archive at `path`, or a list of them, as vintages in one commit.

        It reads CSV, xlsx, JSON, Parquet and Arrow as `vintagedb import` does, and each flag of that is an argument.
        Start with `print(lib.import_file(..., dry_run=True))`: a `dry_run` shows how the file is understood, and stores
        nothing.

        Symbols and columns:

        - All rows are of one `symbol`, or `symbol_column` names each row's, or with `wide` each column is a symbol.
        - `columns` are the value columns to keep, and `rename` is a dictionary of new names, which the other arguments
          use.
        - `key_column` and `mode`, if given, have to be the library's own keys and mode.

        When it became known, by default now:

        - `as_of` is one time for all rows, `as_of_column` has each row's, and `known` is a rule, as in `load`.
        - With `as_of_from_name` each file's name holds its as_of. With `vintage_columns` each column is a vintage, with
          its as_of in its header. Either is True, or a format such as "gdp_%d%m%Y".
        - With `as_of_row`, a line's number or first cell, each column is a vintage with its as_of in that line.
        - `as_of_time`, such as "08:30 America/New_York", is the time of day for an as_of that is a date alone.

        Times:

        - `time_column` has the valid times, or is a list of their parts, such as a year and a quarter.
        - `tz` is the zone of times that state none, by default UTC. `dst_column` tells autumn's repeated hour apart.
        - `date_format` is their layout in strftime notation. `epoch` is their unit where they are numbers.
        - `hour_column` has the hour that goes with a date. `hour_ending` says that times name the end of an hour, or of
          the length that it gives.
        - `interval_column` numbers intervals of the length `interval` from 1, within the hour or the day.

        Layout and values:

        - `header_row` is the header's line or lines, counted from 1, or 0 for none. `skip_rows` passes over so many
          lines beneath it, or without it at the top.
        - `sheet` chooses a workbook's sheet, `records` is the path to the records in JSON, such as "items.{item}", and
          `encoding` is that of text which is not UTF-8 or UTF-16.
        - `null` has further texts that mean a missing value, and `decimal` is the decimal mark where that is open.
        - `text` names columns to keep as text, and `exact` those to keep as decimals, as in `{"fee": 2}` for two
          places.

        `source`, `source_url`, `fetched_at`, `reconstructed`, `metadata`, `force`, `allow_future`, `skip_checks`,
        `patch`, `on_duplicate`, `backfill` and `overwrite` are as in `load`.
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
        """Write the history of these `symbols`, by default all, as Parquet files in the new folder `destination`.

        `as_of`, `date_range`, `columns`, `where`, `at_commit` and `exclude_reconstructed` narrow it, as in
        `read_as_of`.
        """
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
        """Replace the `panel` of this name with these `symbols`, by default all, as known at `as_of`.

        Each column becomes a variable, and each combination of keys a symbol of the panel, such as "NL/gas".
        `fill_values` gives, by variable, what cells without a value read as. Returns the commit.

        The time axis is in UTC, or in the zone `tz`, as are times given here without a zone. `zoneless` stores what a
        clock in that zone shows, without the zone, which xarray needs for `.dt`, `groupby` and `to_zarr`.

        The panel is known from now. With a rule as `known`, each cell is the value as known when the rule says that its
        time is, and the panel can be read as of any of those moments.

        `ahead`, `date_range`, `columns`, `where`, `at_commit` and `exclude_reconstructed` are as in `read_many`.
        """
        options = self._at(part(as_of, others, symbols=listed(symbols), ahead=length(ahead), tz=tz))
        writing = changing(None, fill_values, tz=tz, zoneless=zoneless, known=length(known))
        return _native.pivot(self._handle, self.name, panel, options, writing)
