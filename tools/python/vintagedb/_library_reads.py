"""The reads of a library's rows as they were known."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import pyarrow as pa
from typing_extensions import Unpack

from . import _native
from ._dask import dask_frame
from ._errors import InvalidInput, checked
from ._frames import Output, frame_out, keeps_index, requests_in
from ._library_writer import LibraryWriter
from ._options import Reading, Where, reading
from ._polars import lazy_frame
from ._scan import Scan
from ._values import Length, Range, Time, each_time, latest, length, listed

if TYPE_CHECKING:
    import polars as pl


class LibraryBase(LibraryWriter):
    """What the parts of `Library` share: the commit, if any, at which it was asked for."""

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

    def _read(self, question: str, symbol: str, output: Output, options: dict[str, Any]) -> Any:
        frame = _native.read(self._handle, question, self.name, symbol, self._at(options))
        return frame_out(frame, output, None if question == "vintages" else "valid_time")


class LibraryReads(LibraryBase):
    """The part of `Library` that reads rows as they were known."""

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
        """The series of `symbol` as known at `as_of`, by default with every vintage. A date alone means its 00:00 UTC.

        - `date_range` is a pair of the first and the last valid_time, both included. Either may be None.
        - `columns` are those to read, by default all that were known.
        - `where` has a value or a list for some keys, as in `{"fuel": ["gas", "coal"]}`.
        - `at_commit` reads the store as it was after the commit with that number, or that of a pin.
        - `exclude_reconstructed` leaves out the vintages whose as_of is assumed.
        - `provenance` adds the columns as_of, version, source, source_url, fetched_at and vintage_reconstructed.
        - `output` is "pandas" (indexed by valid_time), "polars" or "arrow".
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
        """These `symbols`, by default all, as known at `as_of`: a long frame with a `symbol` column, from one commit.

        `ahead` is as in `read_ahead`. `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`,
        `provenance` and `output` are as in `read_as_of`.
        """
        options = reading(as_of, others, symbols=listed(symbols), ahead=length(ahead))
        return frame_out(_native.read_many(self._handle, "read_many", self.name, self._at(options)), output)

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
        """Each row of `symbol` as known some time before its own valid_time. A row not known by then is left out.

        `ahead` says when: "24h", a timedelta, or "12:00 Europe/Berlin the day before". `as_of`, `date_range`,
        `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are as in `read_as_of`.
        """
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
        Without valid_time, with `match="backward"`, and by default for events, the newest row at or before it matches,
        within `tolerance`. The result has the requests' columns and then the row's. `provenance` is off by default;
        with it, the row's own as_of is `vintage_as_of`.

        `ahead` makes each as_of from the valid_time, as in `read_ahead`. `as_of` limits what any request sees. With
        `missing="null"`, a symbol that the library lacks has no match, and is no error. `date_range`, `columns`,
        `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read_as_of`.
        """
        options = reading(as_of, others, match=match, tolerance=length(tolerance), ahead=length(ahead), missing=missing)
        options["provenance"] = others.get("provenance", False)
        rows = requests_in(requests)
        joined = frame_out(_native.asof_join(self._handle, self.name, rows, self._at(options)), output, None)
        if output == "pandas" and keeps_index(requests):
            joined.index = requests.index.copy(deep=True)
        return joined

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
        """For each of some rising `times`, that time and the rows of `read_many` as known then. All from one commit.

        Each step reads only what has changed since the one before. `window` leaves out the rows whose valid_time is
        that long before the time, or longer. `provenance` is off by default. `symbols`, `date_range`, `columns`,
        `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read_many`.
        """
        options = reading(None, {"provenance": False, **others}, symbols=listed(symbols), window=length(window))
        options["times"] = [latest(time) for time in each_time(times)]
        steps = _native.Replay(self._handle, self.name, self._at(options))
        return ((pd.Timestamp(nanos, tz="UTC"), frame_out(rows, output)) for nanos, rows in steps)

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
        """The rows of `read_many` in Arrow batches, from one commit and in bounded memory.

        `provenance` is off by default. `symbols`, `as_of`, `ahead`, `date_range`, `columns`, `where`, `at_commit` and
        `exclude_reconstructed` are as in `read_many`.
        """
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
        """The rows of `read_many` as a `polars.LazyFrame`, at the commit of this call.

        Filters on symbol, valid_time and keys, the choice of columns and a limit narrow what is decoded.

        `provenance` is off by default. `symbols`, `as_of`, `ahead`, `date_range`, `columns`, `where`, `at_commit` and
        `exclude_reconstructed` are as in `read_many`.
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
        """The rows of `read_many` as a Dask DataFrame indexed by valid_time. All workers read the commit of this call.

        A partition is a group of symbols or a stretch of one, with about `partition_rows` rows, by default 64 MB.

        `provenance` is off by default. `symbols`, `as_of`, `ahead`, `date_range`, `columns`, `where`, `at_commit` and
        `exclude_reconstructed` are as in `read_many`.
        """
        return dask_frame(self._scan(symbols, as_of, ahead, others), partition_rows)
