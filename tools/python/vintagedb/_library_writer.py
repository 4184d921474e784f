"""The writes to a library."""

from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import Unpack

from . import _native
from ._errors import InvalidInput, NotFound, checked
from ._frames import is_stream, series_in
from ._options import (
    EventFetching,
    Fetching,
    Provenance,
    Where,
    Writing,
    metadata_change,
    only_named,
    warned,
    where_in,
    writing,
)
from ._results import LoadReceipt, Receipt
from ._values import Time, length, listed, plain


class LibraryWriter:
    """The writes to a library. A frame needs a `valid_time` column or an index of times, and a column for each key."""

    def __init__(self, handle: Any, name: str) -> None:
        self._handle = handle
        self.name = name

    def _writer(self) -> Any:
        """The handle to write with."""
        return self._handle

    def _committed_keys(self) -> list[str]:
        try:
            return list(self._handle.keys(self.name, {}))
        except NotFound:
            return []

    def _write(self, call: str, symbol: str, frame: Any, options: dict[str, Any]) -> Receipt:
        rows = series_in(frame, options.get("time_column"), self._committed_keys)
        return warned(Receipt(*_native.write(self._writer(), call, self.name, symbol, rows, options)))

    @checked
    def commit_vintage(
        self, symbol: str, frame: Any, as_of: Time | None = None, **provenance: Unpack[Writing]
    ) -> Receipt:
        """Store a `frame` as what became known of `symbol` at `as_of`, by default now. For merge and replace mode.

        The frame is one of pandas, polars or Arrow. It needs a column for each key, and its valid times in the column
        `valid_time`, the column that `time_column` names, or its index.

        - `source`, `source_url` and `fetched_at`, by default now, say who published it, and where and when you got it.
        - `reconstructed` says whether the as_of is assumed or witnessed. An old as_of without it gets a warning.
        - `metadata` is a dictionary to keep with the vintage, as JSON.
        - `patch` takes the columns that the frame lacks from its rows as they were known. Not for replace mode.
        - `on_duplicate="error"` refuses two rows with one valid_time and the same keys. By default the last wins.
        - `force` replaces a vintage with the same as_of, and records a frame that changes nothing.
        - `allow_future` accepts an as_of more than a day ahead of the clock.
        - `skip_checks` accepts what the library's settings would refuse.
        """
        return self._write("commit_vintage", symbol, frame, writing(as_of, provenance))

    @checked
    def write_bars(
        self, symbol: str, frame: Any, fetched_at: Time | None = None, **provenance: Unpack[Fetching]
    ) -> Receipt:
        """Store a `frame` of bars of `symbol`, known from `fetched_at`, by default now. For degenerate mode.

        `source`, `source_url`, `reconstructed`, `metadata`, `force`, `allow_future`, `skip_checks`, `time_column`,
        `patch` and `on_duplicate` are as in `commit_vintage`.
        """
        return self._write("write_bars", symbol, frame, writing(None, {"fetched_at": fetched_at, **provenance}))

    @checked
    def write_events(
        self,
        symbol: str,
        frame: Any,
        fetched_at: Time | None = None,
        *,
        overwrite: bool = False,
        known: str | None = None,
        backfill: bool = False,
        **provenance: Unpack[EventFetching],
    ) -> Receipt:
        """Store a `frame` as a batch of events of `symbol`, known from `fetched_at`, by default now. For events mode.

        A batch that equals one which the symbol holds is "unchanged", unless `force` is set. With `overwrite`, it takes
        the place of the events from its first to its last time. `known` and `backfill` date each event by a rule, as in
        `load`; the receipt then has no version.

        `source`, `source_url`, `reconstructed`, `metadata`, `allow_future`, `skip_checks` and `time_column` are as in
        `commit_vintage`.
        """
        for name in ("patch", "on_duplicate"):
            if name in provenance:
                raise InvalidInput(f"{name} does not apply in events mode, which keeps each row as given; leave it out")
        only_named(dict(provenance), EventFetching.__annotations__)
        given: Writing = {"fetched_at": fetched_at, **provenance}
        if known is None and not backfill:
            return self._write("write_events", symbol, frame, writing(None, given) | {"overwrite": plain(overwrite)})
        done = self.load(frame, symbol=symbol, known=known, backfill=backfill, overwrite=overwrite, **given)
        return Receipt("written" if done.written else "unchanged", None, done.commit, done.rows_changed, 0, False)

    @checked
    def retract(
        self,
        symbol: str,
        valid_times: Iterable[Time],
        as_of: Time | None = None,
        *,
        where: Where = None,
        **provenance: Unpack[Provenance],
    ) -> Receipt:
        """Make the rows of `symbol` at these `valid_times` absent from `as_of` on, by default from now. For merge mode.

        `where` has a value or a list for some keys, and takes only those rows. `source`, `source_url`, `fetched_at`,
        `reconstructed`, `metadata`, `force`, `allow_future` and `skip_checks` are as in `commit_vintage`.
        """
        options = writing(as_of, provenance, Provenance) | {"where": where_in(where)}
        return warned(Receipt(*_native.retract(self._writer(), self.name, symbol, listed(valid_times), options)))

    @checked
    def set_metadata(
        self,
        symbol: str | None,
        metadata: Mapping[str, Any],
        as_of: Time | None = None,
        *,
        always: bool = False,
        allow_future: bool = False,
    ) -> int | None:
        """Add or replace keys in the metadata of `symbol`, or with None in the library's own.

        `metadata` is a dictionary of what JSON can hold, in which the value None removes its key. The change is known
        from `as_of`, by default now, or with `always` at every as_of. `allow_future` accepts an as_of more than a day
        ahead of the clock. Returns the commit, or None if nothing changes.
        """
        options = metadata_change(metadata, as_of, always, allow_future)
        commit: int | None = _native.set_metadata(self._writer(), self.name, symbol, options)
        return commit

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
        overwrite: bool = False,
        **provenance: Unpack[Writing],
    ) -> LoadReceipt:
        """Store a long `frame` as one vintage per symbol and as_of, in one commit.

        Each row's symbol is in `symbol_column`, where a list of columns is joined with "/", or all are of one `symbol`.
        Its as_of is in `as_of_column`, or all have one `as_of`, by default now. A frame with all six provenance columns
        keeps that provenance, unless `as_of` is given. An Arrow stream, such as a `pyarrow.RecordBatchReader`, is never
        held whole.

        `known` is a rule for when each row became known, in place of an as_of: "16:30 America/New_York the same day",
        "90min after" or "45d after the quarter". A row that the library never held is known from then, and a revised
        one only from `fetched_at`. So is a row that an earlier fetch should have had, unless `backfill` is set.

        `overwrite` is for events, as in `write_events`. `source`, `source_url`, `reconstructed`, `metadata`, `force`,
        `allow_future`, `skip_checks`, `time_column`, `patch` and `on_duplicate` are as in `commit_vintage`.
        """
        symbol_columns = listed(symbol_column)
        roles = {"symbol": symbol, "symbol_column": symbol_columns, "as_of_column": as_of_column}
        rule = {"known": length(known), "backfill": plain(backfill), "overwrite": plain(overwrite)}
        options: dict[str, Any] = writing(as_of, provenance) | roles | rule
        as_of_columns = (as_of_column, "as_of", "fetched_at")
        rows = series_in(frame, options.get("time_column"), self._committed_keys, as_of_columns, symbol_columns or ())
        commit, counts = _native.load(self._writer(), self.name, rows, options | {"is_stream": is_stream(rows)})
        return warned(LoadReceipt(commit, *counts))
