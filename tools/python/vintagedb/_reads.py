"""The reads that a store and a snapshot have in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from typing_extensions import Unpack

from . import _native
from ._errors import checked
from ._features import Feature, matrix
from ._frames import Output, frame_out
from ._instrument import Instrument
from ._library import Library
from ._options import Reading, reading
from ._panel import Panel
from ._sql import Parameters, sql
from ._table import Table
from ._values import Length, Time, length, moment


class Reads:
    """The libraries, tables and panels of a store or a snapshot."""

    def __init__(self, handle: Any, path: Path) -> None:
        self._handle = handle
        self.path = path

    def __contains__(self, name: object) -> bool:
        return name in self.libraries()

    def __iter__(self) -> Iterator[str]:
        return iter(self.libraries())

    def __getitem__(self, name: str) -> Library:
        return self.library(name)

    @checked
    def library(self, name: str, *, at_commit: int | str | None = None) -> Library:
        """The library of this `name`, as `store[name]` gives it.

        With `at_commit` it is the library as it was at that commit or pin, even if it was dropped since. Its reads are
        then at that commit, and it takes no writes.
        """
        options = moment(None, None, at_commit)
        self._handle.mode(name, options)
        return Library(self._handle, name, options["at_commit"])

    def libraries(self) -> list[str]:
        """The names of the libraries."""
        return list(self._handle.libraries())

    def table(self, name: str) -> Table:
        """The table of this `name`, which need not exist yet."""
        return Table(self._handle, name)

    def tables(self) -> list[str]:
        """The names of the tables."""
        return list(self._handle.tables())

    def panel(self, name: str) -> Panel:
        """The panel of this `name`, which need not exist yet."""
        return Panel(self._handle, name)

    def panels(self) -> list[str]:
        """The names of the panels."""
        return list(self._handle.panels({}))

    def symbology(self) -> str | None:
        """The symbology's TOML text."""
        return self._handle.symbology()

    @checked
    def instrument(self, id: str) -> Instrument:
        """The series that an `id` of the symbology stands for: `store.instrument("FRED.WTI.SPOT").read_as_of(t)`."""
        return Instrument(self._handle, Library, id)

    @checked
    def read_curve(
        self,
        commodity: str,
        as_of: Time | None = None,
        *,
        ahead: Length | None = None,
        output: Output = "pandas",
        **others: Unpack[Reading],
    ) -> Any:
        """The contracts of a curve that were known at `as_of`, in order, with a `symbol` column.

        `commodity` is the curve's name in the symbology. `ahead`, `date_range`, `columns`, `where`, `at_commit`,
        `exclude_reconstructed`, `provenance` and `output` are as in `Library.read_many`.
        """
        options = reading(as_of, others, ahead=length(ahead))
        return frame_out(self._handle.read_curve(commodity, options), output)

    @checked
    def features(
        self,
        requests: Any = None,
        features: Mapping[str, Feature] | None = None,
        *,
        times: Iterable[Time] | None = None,
        symbols: Iterable[str] | None = None,
        ahead: Length | None = None,
        as_of: Time | None = None,
        at_commit: int | str | None = None,
        exclude_reconstructed: bool = False,
        output: Output | Literal["xarray"] = "pandas",
    ) -> Any:
        """The requests with a column for each `Feature`, as known at each request's own as_of. All from one commit.

        `features` has each by its column's name, as in `{"close": Feature("bars", "close")}`. A symbol that a source
        lacks gives null. A feature that is null in every row warns, and says why.

        `requests` has the columns symbol, as_of, optionally valid_time, and any keys that a feature does not fix. In
        its place, `times` and `symbols` ask for every pair, which `output="xarray"` gives as a time x symbol dataset.
        `ahead`, such as "12:00 Europe/Berlin the day before", makes each as_of from the valid_time; `times` are then
        valid_times. `as_of` limits what any request sees.

        `at_commit`, `exclude_reconstructed` and any other `output` are as in `Library.read_as_of`.
        """
        options = moment(as_of, None, at_commit)
        options |= {"ahead": length(ahead), "exclude_reconstructed": exclude_reconstructed}
        return matrix(self._handle, requests, features, times, symbols, output, options)

    @checked
    def sql(
        self,
        query: str,
        as_of: Time | None = None,
        at_commit: int | str | None = None,
        output: Output = "pandas",
        *,
        params: Parameters = None,
    ) -> Any:
        """DuckDB's answer to a `query`, from one commit and as known at `as_of`.

        Its tables are the libraries, tables and panels. The schema `history` has the history of each library and table.
        `params` is a list for `?` or `$1`, or a dictionary for `$name`. `at_commit` reads the store as it was after
        that commit or pin. `output` is "pandas", "polars" or "arrow".
        """
        snapshot, _, as_of_nanos = _native.snapshot(self._handle, moment(as_of, None, at_commit))
        return sql(snapshot, as_of_nanos, query, params, output)
