"""Libraries of point-in-time series."""

import os
from collections.abc import Iterable
from typing import Any, Literal, TypedDict, TypeVar

import pandas as pd
from typing_extensions import Unpack

from . import _native
from ._errors import InvalidInput, checked, warn
from ._frames import Output, frame_in, frame_out
from ._panel import Fills, changing
from ._picture import Picture
from ._results import Export, LoadReceipt, Receipt
from ._values import Length, Range, Time, latest, length, listed, moment, plain, stamp

_Receipt = TypeVar("_Receipt", Receipt, LoadReceipt)


class _Origin(TypedDict, total=False):
    source: str | None
    source_url: str | None
    reconstructed: bool
    force: bool
    allow_future: bool


class Provenance(_Origin, total=False):
    """Where a vintage came from, and which guards to lift.

    `fetched_at` defaults to now. `reconstructed` says whether the as_of is assumed or witnessed; an old as_of without
    it gets a warning. `force` replaces a vintage with the same as_of, and records a frame that changes nothing.
    `allow_future` accepts an as_of more than a day ahead of the clock.
    """

    fetched_at: Time | None


class Part(TypedDict, total=False):
    """The arguments of `Library.read_as_of` that choose rows and columns, which the other reads take by name."""

    date_range: Range
    columns: Iterable[str] | None
    at_commit: int | str | None
    exclude_reconstructed: bool


class Reading(Part, total=False):
    """Those, for a read whose provenance is optional."""

    provenance: bool


def only_named(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The arguments, unless one has none of these names."""
    if unknown := given.keys() - set(names):
        raise InvalidInput(f"there is no argument {unknown.pop()!r}; the others are {', '.join(names)}")
    return given


def _vintage(as_of: Time | None, provenance: Provenance) -> dict[str, Any]:
    given = only_named(dict(provenance), Provenance.__annotations__)
    times = {"as_of": stamp(as_of), "fetched_at": stamp(given.get("fetched_at"))}
    return {name: plain(value) for name, value in given.items()} | times


def _read_options(as_of: Time | None, given: dict[str, Any]) -> dict[str, Any]:
    when = moment(as_of, given.get("date_range"), given.get("at_commit"))
    return {**given, **when, "columns": listed(given.get("columns"))}


def reading(as_of: Time | None, given: Reading, **others: Any) -> dict[str, Any]:
    """The options of a read, as the native module takes them."""
    options = _read_options(as_of, only_named(dict(given), Reading.__annotations__))
    return {"provenance": True, **options, **others}


def _part(as_of: Time | None, given: Part, **others: Any) -> dict[str, Any]:
    """The same, for a read that takes no `provenance`."""
    return _read_options(as_of, only_named(dict(given), Part.__annotations__)) | others


def _warned(receipt: _Receipt) -> _Receipt:
    """Warn of rows that were given and not stored, since a script seldom looks at its receipts."""
    if receipt.duplicates_dropped:
        message = (
            f"{receipt.duplicates_dropped} rows were dropped, as a later row of their vintage has the same valid_time"
        )
        warn(f"{message}; if they are other series, give each its own symbol")
    differs = receipt.differs if isinstance(receipt, Receipt) else receipt.differing
    if differs:
        message = "a vintage with this as_of and other content is stored already, and was kept"
        warn(f"{message}; give a later as_of, or force=True to replace it")
    return receipt


class LibraryWriter:
    """The writes to a library. A frame needs a `valid_time` column or a DatetimeIndex."""

    def __init__(self, handle: Any, name: str) -> None:
        self._handle = handle
        self.name = name

    def _writing(self, as_of: Time | None, provenance: Provenance) -> dict[str, Any]:
        return _vintage(as_of, provenance)

    @checked
    def commit_vintage(
        self, symbol: str, frame: Any, as_of: Time | None = None, **provenance: Unpack[Provenance]
    ) -> Receipt:
        """Store a frame as what became known at `as_of`, by default now. For merge and replace mode.

        It also takes `source`, `source_url`, `fetched_at`, `reconstructed`, `force` and `allow_future`.
        """
        options = self._writing(as_of, provenance)
        fields = _native.commit_vintage(self._handle, self.name, symbol, frame_in(frame), options)
        return _warned(Receipt(*fields))

    @checked
    def write_bars(
        self, symbol: str, frame: Any, fetched_at: Time | None = None, **provenance: Unpack[_Origin]
    ) -> Receipt:
        """Store bars, known from `fetched_at`, by default now. For degenerate mode."""
        options = self._writing(None, {"fetched_at": fetched_at, **provenance})
        fields = _native.write_bars(self._handle, self.name, symbol, frame_in(frame), options)
        return _warned(Receipt(*fields))

    @checked
    def retract(
        self, symbol: str, valid_times: Iterable[Time], as_of: Time | None = None, **provenance: Unpack[Provenance]
    ) -> Receipt:
        """Make these rows absent from `as_of` on. For merge mode."""
        options = self._writing(as_of, provenance)
        fields = _native.retract(self._handle, self.name, symbol, listed(valid_times), options)
        return _warned(Receipt(*fields))

    @checked
    def load(
        self,
        frame: Any,
        symbol_column: str | Iterable[str] | None = None,
        as_of_column: str | None = None,
        *,
        symbol: str | None = None,
        as_of: Time | None = None,
        known: str | None = None,
        backfill: bool = False,
        **provenance: Unpack[Provenance],
    ) -> LoadReceipt:
        """Store a long frame as one vintage per symbol and as_of, in one commit.

        A list of symbol columns is joined with "/". A frame with all six provenance columns keeps that provenance.

        `known` is a rule for when each row became known, in place of an as_of: "16:30 America/New_York the same day",
        "90min after" or "45d after the quarter". A row that the library never held is known from then, and a revised
        one only from `fetched_at`. So is a row that an earlier fetch should have had, unless `backfill` is set.
        """
        symbol_columns = listed(symbol_column)
        roles = {"symbol": symbol, "symbol_column": symbol_columns, "as_of_column": as_of_column}
        rule = {"known": length(known), "backfill": plain(backfill)}
        rows = frame_in(frame, as_of_columns=(as_of_column, "as_of", "fetched_at"), symbol_columns=symbol_columns or ())
        commit, counts = _native.load(self._handle, self.name, rows, self._writing(as_of, provenance) | roles | rule)
        return _warned(LoadReceipt(commit, *counts))


class Library(LibraryWriter):
    """A named set of symbols with one revision mode. Each write is one commit."""

    def __init__(self, handle: Any, name: str, at_commit: int | str | None = None) -> None:
        super().__init__(handle, name)
        self._at_commit = at_commit

    def _writing(self, as_of: Time | None, provenance: Provenance) -> dict[str, Any]:
        if self._at_commit is not None:
            raise InvalidInput(f"library {self.name!r} was asked for at a commit; ask for it without one to write")
        return super()._writing(as_of, provenance)

    def _at(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options of a read, at this handle's commit unless they name another."""
        return options if options.get("at_commit") is not None else options | {"at_commit": self._at_commit}

    def __repr__(self) -> str:
        return f"<Library {self.name!r}: {self.mode} mode, {len(self.symbols())} symbols>"

    def __contains__(self, symbol: object) -> bool:
        return symbol in self.symbols()

    @property
    def mode(self) -> str:
        """One of "merge", "replace" and "degenerate"."""
        return str(self._handle.mode(self.name, self._at({})))

    def symbols(self) -> list[str]:
        """The names of its symbols, sorted."""
        return list(self._handle.symbols(self.name, self._at({})))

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
    ) -> Any:
        """The series as known at `as_of`, by default with every vintage. A date alone means its 00:00 UTC.

        `date_range` includes both ends; either may be None. `at_commit` is a commit's number or a pin. `output` is
        "pandas" (indexed by valid_time), "polars" or "arrow".
        """
        given = Reading(date_range=date_range, columns=columns, at_commit=at_commit, provenance=provenance)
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
        """Some or all symbols from one snapshot, as a long frame with a `symbol` column."""
        options = reading(as_of, others, symbols=listed(symbols), ahead=length(ahead))
        return frame_out(_native.read_many(self._handle, self.name, self._at(options)), output)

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
        self, symbol: str, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Part]
    ) -> Any:
        """Every value that each valid_time has had, with its provenance and a `retracted` column."""
        return self._read("history", symbol, output, _part(as_of, others))

    @checked
    def first_release(
        self, symbol: str, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Reading]
    ) -> Any:
        """Each row as it was first published."""
        return self._read("first_release", symbol, output, reading(as_of, others))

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
        return self._read("diff", symbol, output, _part(as_of, others, since=latest(since)))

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
        match: Literal["exact", "backward"] = "exact",
        tolerance: Length | None = None,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """For each request, in their order, the row as known at that request's own as_of. No match gives nulls.

        `requests` has the columns symbol, as_of and optionally valid_time. Without valid_time, or with
        match="backward", the newest row at or before it matches, within `tolerance`. The result has the requests'
        columns and then the row's; with provenance=True the row's own as_of is `vintage_as_of`.
        """
        options = reading(as_of, others, match=match, tolerance=length(tolerance))
        options["provenance"] = others.get("provenance", False)
        rows = frame_in(requests, None, as_of_columns=("as_of",))
        joined = frame_out(_native.asof_join(self._handle, self.name, rows, self._at(options)), output, None)
        if output == "pandas" and isinstance(requests, pd.DataFrame) and not any(requests.index.names):
            joined.index = requests.index.copy(deep=True)
        return joined

    @checked
    def plot(
        self,
        symbol: str,
        as_of: Time | None = None,
        *,
        valid_time: Time | None = None,
        ahead: Length | None = None,
        **others: Unpack[Part],
    ) -> Picture:
        """The series with its earlier vintages behind it or, with `valid_time`, that period's value by as_of.

        It shows the first of the `columns` that holds numbers.
        """
        options = _part(as_of, others, valid_time=plain(valid_time), ahead=length(ahead))
        return Picture(_native.plot(self._handle, self.name, symbol, self._at(options)))

    @checked
    def export(
        self,
        destination: str | os.PathLike[str],
        symbols: Iterable[str] | None = None,
        as_of: Time | None = None,
        **others: Unpack[Part],
    ) -> Export:
        """Write the whole history to a new folder of Parquet files."""
        options = _part(as_of, others, symbols=listed(symbols))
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

        The time axis is in UTC, or in the zone `tz`, as are times given here without a zone. `zoneless` stores what a
        clock in that zone shows, without the zone, which xarray needs for `.dt`, `groupby` and `to_zarr`.

        With a rule as `known`, each cell is the value as known when the rule says that its time is, and the panel can
        be read as of any of those moments.
        """
        options = self._at(_part(as_of, others, symbols=listed(symbols), ahead=length(ahead), tz=tz))
        writing = changing(None, fill_values, tz=tz, zoneless=zoneless, known=length(known))
        return _native.pivot(self._handle, self.name, panel, options, writing)
