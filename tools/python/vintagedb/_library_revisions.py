"""The reads of how a library's rows were revised."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from typing_extensions import Unpack

from . import _native
from ._errors import checked
from ._frames import Output, frame_out
from ._library_reads import LibraryBase
from ._options import Part, Reading, RowChoice, of_one_column, part, reading
from ._picture import Picture
from ._values import Length, Time, latest, length, listed, plain


class LibraryRevisions(LibraryBase):
    """The part of `Library` that compares vintages."""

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
        """A row for each vintage of `symbol` up to `as_of`: its as_of, version, commit, provenance and rows changed.

        `at_commit`, `exclude_reconstructed` and `output` are as in `read_as_of`.
        """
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
        """Every value that each row of `symbol` has had up to `as_of`, with its provenance and a `retracted` column.

        It has no row where a vintage repeats a value, so a mean by lead time taken from it is wrong. For that, give
        `stated=True`: every row that each stored vintage stated. A list of symbols, or None for all, adds a `symbol`
        column.

        `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read_as_of`.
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
        """Each row of `symbol` as it was first published.

        Its rows come from different vintages, so `pct_change` of them is no growth that was ever published. For that,
        use `release`.

        `as_of`, `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are
        as in `read_as_of`.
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
        """Each row of `symbol` at release number `n`: the nth stored vintage that states it, changed or not.

        For each column and each of the `lags`, which count rows, it adds NAME_lag1 and so on, from the series as known
        at that vintage. Growth from those is the growth that was published.

        `as_of`, `date_range`, `columns`, `where`, `at_commit`, `exclude_reconstructed`, `provenance` and `output` are
        as in `read_as_of`.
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
        """One `column` of `symbol` by valid_time and as_of, each cell as it was known then.

        Name the column where the symbol has several. The result has a column for each as_of at which one of the rows
        changed. In pandas, any keys join the index and the as_ofs are a DatetimeIndex.

        `as_of`, `date_range`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read_as_of`.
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
        """For each of the `symbols`, by default all, how a `column` of numbers is revised.

        `rows` have had a value, and `share_revised` of them a later, other one. `mean_revision` and
        `mean_absolute_revision` are of each row's last value less its first. `first_release_delay` is the median time
        from valid_time to first value, and `time_to_settle` that from first value to last change in the revised rows.

        Name the column where there are several. `as_of`, `date_range`, `where`, `at_commit`, `exclude_reconstructed`
        and `output` are as in `read_as_of`.
        """
        options = self._at(of_one_column(as_of, column, others) | {"symbols": listed(symbols)})
        return frame_out(_native.read_many(self._handle, "revision_summary", self.name, options), output, "symbol")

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
        """The rows of `symbol` that differ between what was known at `since` and at `as_of`, by default the latest.

        `change` says "added", "revised" or "removed", and each column comes as NAME_old and NAME_new. `date_range`,
        `columns`, `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read_as_of`.
        """
        return self._read("diff", symbol, output, part(as_of, others, since=latest(since)))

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
        """Draw `symbol` with its earlier vintages behind it or, with `valid_time`, that period's value by as_of.

        It shows the first of the `columns` that holds numbers, with a line for each key unless `where` chooses one.
        `triangle=True` draws a heat map by valid_time and as_of, of how far each value stood from its first release.

        `ahead` is for the plain chart, and as in `read_ahead`. `as_of`, `date_range`, `at_commit` and
        `exclude_reconstructed` are as in `read_as_of`.
        """
        options = part(as_of, others, valid_time=plain(valid_time), triangle=triangle, ahead=length(ahead))
        return Picture(_native.plot(self._handle, self.name, symbol, self._at(options)))
