"""Series by their instrument id."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate

from typing_extensions import Unpack

from ._errors import InvalidInput, P, T, checked
from ._frames import Output
from ._library import Library
from ._library_writer import LibraryWriter
from ._options import EventFetching, Fetching, Part, Provenance, Reading, RowChoice, Where, Writing
from ._picture import Picture
from ._results import Receipt
from ._values import Length, Range, Time, moment


def _looked_up(method: Callable[Concatenate[Instrument, P], T]) -> Callable[Concatenate[Instrument, P], T]:
    """Look the id up anew for each call: in the symbology of an `at_commit` that is given by name, or the newest."""

    @functools.wraps(method)
    def call(self: Instrument, /, *args: P.args, **kwargs: P.kwargs) -> T:
        at_commit: Any = kwargs.get("at_commit")
        return method(Instrument(self._handle, self._kind, self._id, at_commit), *args, **kwargs)

    return checked(call)


class Instrument:
    """The series that an instrument id stands for. It has the calls of its library, without their `symbol`.

    `library` and `symbol` are what the id stood for when it was asked for. Each call looks it up again, and a read with
    `at_commit` given by name does so in the symbology of that commit. An instrument of a transaction only writes.
    """

    def __init__(
        self, handle: Any, kind: type[LibraryWriter], instrument_id: str, at_commit: int | str | None = None
    ) -> None:
        self._handle = handle
        self._kind = kind
        self._id = instrument_id
        library, symbol = handle.instrument(instrument_id, moment(None, None, at_commit))
        self.library = kind(handle, library)
        self.symbol: str = symbol

    def __repr__(self) -> str:
        return f"<Instrument {self._id!r}: {self.symbol!r} of {self.library.name!r}>"

    def _reader(self) -> Library:
        if not isinstance(self.library, Library):
            raise InvalidInput(f"a transaction only writes; read through store.instrument({self._id!r})")
        return self.library

    @_looked_up
    def commit_vintage(self, frame: Any, as_of: Time | None = None, **provenance: Unpack[Writing]) -> Receipt:
        """Store a `frame` as what became known at `as_of`, by default now. For merge and replace mode.

        `source`, `source_url`, `fetched_at`, `reconstructed`, `metadata`, `force`, `allow_future`, `skip_checks`,
        `time_column`, `patch` and `on_duplicate` are as in `Library.commit_vintage`.
        """
        return self.library.commit_vintage(self.symbol, frame, as_of, **provenance)

    @_looked_up
    def write_bars(self, frame: Any, fetched_at: Time | None = None, **provenance: Unpack[Fetching]) -> Receipt:
        """Store a `frame` of bars, known from `fetched_at`, by default now. For degenerate mode.

        `source`, `source_url`, `reconstructed`, `metadata`, `force`, `allow_future`, `skip_checks`, `time_column`,
        `patch` and `on_duplicate` are as in `Library.commit_vintage`.
        """
        return self.library.write_bars(self.symbol, frame, fetched_at, **provenance)

    @_looked_up
    def write_events(
        self,
        frame: Any,
        fetched_at: Time | None = None,
        *,
        overwrite: bool = False,
        known: str | None = None,
        backfill: bool = False,
        **provenance: Unpack[EventFetching],
    ) -> Receipt:
        """Store a `frame` as a batch of events, known from `fetched_at`, by default now. For events mode.

        `overwrite`, `known`, `backfill`, `source`, `source_url`, `reconstructed`, `metadata`, `force`, `allow_future`,
        `skip_checks` and `time_column` are as in `Library.write_events`.
        """
        return self.library.write_events(
            self.symbol, frame, fetched_at, overwrite=overwrite, known=known, backfill=backfill, **provenance
        )

    @_looked_up
    def retract(
        self,
        valid_times: Iterable[Time],
        as_of: Time | None = None,
        *,
        where: Where = None,
        **provenance: Unpack[Provenance],
    ) -> Receipt:
        """Make the rows at these `valid_times` absent from `as_of` on, by default from now. For merge mode.

        `where`, `source`, `source_url`, `fetched_at`, `reconstructed`, `metadata`, `force`, `allow_future` and
        `skip_checks` are as in `Library.retract`.
        """
        return self.library.retract(self.symbol, valid_times, as_of, where=where, **provenance)

    @_looked_up
    def set_metadata(
        self,
        metadata: Mapping[str, Any],
        as_of: Time | None = None,
        *,
        always: bool = False,
        allow_future: bool = False,
    ) -> int | None:
        """Add or replace keys of its `metadata`, a dictionary in which the value None removes its key.

        `as_of`, `always` and `allow_future` are as in `Library.set_metadata`.
        """
        return self.library.set_metadata(self.symbol, metadata, as_of, always=always, allow_future=allow_future)

    @_looked_up
    def metadata(self, as_of: Time | None = None, *, at_commit: int | str | None = None) -> dict[str, Any]:
        """Its metadata as known at `as_of`. `at_commit` reads the store as it was after that commit or pin."""
        return self._reader().metadata(self.symbol, as_of, at_commit)

    @_looked_up
    def read_as_of(
        self,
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
        """The series as known at `as_of`, by default with every vintage.

        `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are as in
        `Library.read_as_of`.
        """
        others = Reading(
            date_range=date_range, columns=columns, at_commit=at_commit, provenance=provenance, where=where
        )
        others["exclude_reconstructed"] = exclude_reconstructed
        return self._reader().read_as_of(self.symbol, as_of, output=output, **others)

    @_looked_up
    def read_ahead(
        self, ahead: Length, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Reading]
    ) -> Any:
        """Each row as known `ahead` of its own valid_time: "24h", a timedelta, or "12:00 Europe/Berlin the day before".

        `as_of`, `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are
        as in `Library.read_as_of`.
        """
        return self._reader().read_ahead(self.symbol, ahead, as_of, output=output, **others)

    @_looked_up
    def vintages(
        self,
        as_of: Time | None = None,
        *,
        at_commit: int | str | None = None,
        exclude_reconstructed: bool = False,
        output: Output = "pandas",
    ) -> Any:
        """A row for each vintage up to `as_of`: its as_of, version, commit, provenance and rows changed.

        `at_commit`, `exclude_reconstructed` and `output` are as in `Library.read_as_of`.
        """
        return self._reader().vintages(
            self.symbol, as_of, at_commit=at_commit, exclude_reconstructed=exclude_reconstructed, output=output
        )

    @_looked_up
    def history(
        self, as_of: Time | None = None, *, stated: bool = False, output: Output = "pandas", **others: Unpack[Part]
    ) -> Any:
        """Every value that each row has had up to `as_of`, or with `stated` every row that each vintage stated.

        `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in
        `Library.read_as_of`.
        """
        return self._reader().history(self.symbol, as_of, stated=stated, output=output, **others)

    @_looked_up
    def diff(self, since: Time, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Part]) -> Any:
        """The rows that differ between what was known at `since` and at `as_of`, as `Library.diff` gives them.

        `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in
        `Library.read_as_of`.
        """
        return self._reader().diff(self.symbol, since, as_of, output=output, **others)

    @_looked_up
    def first_release(self, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Reading]) -> Any:
        """Each row as it was first published. For growth as it was published, use `release`.

        `as_of`, `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are
        as in `Library.read_as_of`.
        """
        return self._reader().first_release(self.symbol, as_of, output=output, **others)

    @_looked_up
    def release(
        self,
        n: int = 1,
        lags: Iterable[int] | int | None = (1,),
        *,
        as_of: Time | None = None,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """Each row at release number `n`, beside its `lags` as known then, as `Library.release` gives them.

        `as_of`, `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are
        as in `Library.read_as_of`.
        """
        return self._reader().release(self.symbol, n, lags, as_of=as_of, output=output, **others)

    @_looked_up
    def triangle(
        self,
        column: str | None = None,
        *,
        as_of: Time | None = None,
        output: Output = "pandas",
        **others: Unpack[RowChoice],
    ) -> Any:
        """One `column` by valid_time and as_of, each cell as it was known then, as `Library.triangle` gives it.

        `as_of`, `date_range`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in
        `Library.read_as_of`.
        """
        return self._reader().triangle(self.symbol, column, as_of=as_of, output=output, **others)

    @_looked_up
    def plot(
        self,
        as_of: Time | None = None,
        *,
        valid_time: Time | None = None,
        triangle: bool = False,
        ahead: Length | None = None,
        **others: Unpack[Part],
    ) -> Picture:
        """A chart of the series with its earlier vintages behind it.

        `as_of`, `valid_time`, `triangle`, `ahead`, `date_range`, `columns`, `where`, `at_commit` and
        `exclude_reconstructed` are as in `Library.plot`.
        """
        return self._reader().plot(self.symbol, as_of, valid_time=valid_time, triangle=triangle, ahead=ahead, **others)
