"""Panels: variables on a time axis, a symbol axis and any further axes, which grow in place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import pandas as pd
import pyarrow as pa
from typing_extensions import Unpack

from . import _native, _settings
from ._datasets import dataset_out, info_out
from ._errors import InvalidInput, checked
from ._frames import Output, array_in, frame_out
from ._importing import PanelImport, Paths, options_in, paths_in, receipt_out
from ._panel_writer import PanelWriter
from ._picture import Picture
from ._polars import lazy_frame
from ._results import ImportReceipt, PanelInfo
from ._scan import Scan
from ._values import Names, Range, Time, listed, moment

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr


class _Rows(TypedDict, total=False):
    date_range: Range
    symbols: Iterable[Any] | None
    select: Mapping[str, Any] | None
    as_of: Time | None
    at_commit: int | str | None


class _Choice(_Rows, total=False):
    variables: Iterable[str] | None
    tz: str | None
    zoneless: bool


def _choice(
    variables: Iterable[str] | None = None,
    date_range: Range = None,
    symbols: Iterable[Any] | None = None,
    as_of: Time | None = None,
    at_commit: int | str | None = None,
    tz: str | None = None,
    zoneless: bool = False,
    select: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    chosen: dict[str, Any] = {
        "variables": listed(variables),
        "symbols": listed(symbols),
        "tz": tz,
        "zoneless": zoneless,
    }
    chosen["select"] = [(axis, listed(labels)) for axis, labels in dict(select or {}).items()]
    return chosen | moment(as_of, date_range, at_commit)


class Panel(PanelWriter):
    """A panel of a store, which need not exist yet. Each operation is one commit."""

    def __repr__(self) -> str:
        if not self.exists():
            return f"<Panel {self.name!r}, not yet written>"
        info = self.info()
        axes = {info.time_dim: info.times, info.symbol_dim: info.symbols, **info.further_labels}
        sizes = " x ".join(f"{len(labels)} {name}" for name, labels in axes.items())
        return f"<Panel {self.name!r}: {sizes}; {', '.join(info.variables)}>"

    @checked
    def import_file(
        self,
        path: Paths,
        *,
        operation: Literal["append", "widen_and_append", "write", "create", "insert", "revise"] = "append",
        time_column: Names = None,
        symbol_column: str | None = None,
        as_of: Time | None = None,
        dry_run: bool = False,
        **options: Unpack[PanelImport],
    ) -> ImportReceipt:
        """Store the files at `path` by the method that `operation` names. A `dry_run` only shows how they are read.

        They have a row for each time and symbol, or a header of several rows whose lowest names the symbols.
        `time_column`, `symbol_column` and `axis_column` name the columns of the two axes and of further ones, which by
        default are the panel's. `variables` names those to take, by default all others, and `types` the type of a new
        one, such as `{"volume": "int32"}`.

        `as_of`, `known`, `allow_future`, `fill_values` and `grid` are as in `write`, and these as in
        `Library.import_file`:

        - Times: `tz`, `date_format`, `epoch`, `hour_column`, `hour_ending`, `interval_column`, `interval`, `dst_column`
          and `as_of_time`.
        - Layout: `header_row`, `skip_rows`, `sheet`, `records` and `encoding`.
        - Values: `rename`, `null`, `text`, `decimal` and `exact`.
        """
        roles = {"time_column": time_column, "symbol_column": symbol_column}
        given = options_in(PanelImport, options, as_of=as_of, dry_run=dry_run, **roles)
        return receipt_out(_native.import_panel(self._handle, self.name, paths_in(path), operation, given))

    def exists(self) -> bool:
        """Whether the panel has been written."""
        return self.name in self._handle.panels({})

    @checked
    def configure(self, **settings: Unpack[_settings.Freshness]) -> int | None:
        """Set a panel's one setting: `Store.status` calls it stale when its last change is older than `stale_after`.

        None puts the default back, which is never. Returns the commit, or None if nothing changes.
        """
        return _settings.configure(self._handle, "panel", self.name, settings)

    def settings(self) -> dict[str, Any]:
        """Its one setting, `stale_after`, as `configure` takes it."""
        return {"stale_after": _settings.settings(self._handle, "panel", self.name)["stale_after"]}

    @checked
    def info(self, as_of: Time | None = None, at_commit: int | str | None = None) -> PanelInfo:
        """The axes, variables and attributes, without reading a cell. `as_of` and `at_commit` are as in `read`."""
        return info_out(*_native.panel_info(self._handle, self.name, _choice(as_of=as_of, at_commit=at_commit)))

    @checked
    def read(
        self,
        variables: Iterable[str] | None = None,
        date_range: Range = None,
        symbols: Iterable[Any] | None = None,
        as_of: Time | None = None,
        at_commit: int | str | None = None,
        *,
        tz: str | None = None,
        zoneless: bool = False,
        select: Mapping[str, Any] | None = None,
    ) -> xr.Dataset:
        """The panel as known at `as_of`, by default the latest, with the axes and variables of that moment.

        - `variables` and `symbols` are those to read, by default all.
        - `date_range` is a pair of the first and the last time, both included. Either may be None.
        - `select` gives a label or a list of them for any other axis, as in `{"member": [0, 1]}`.
        - `at_commit` reads the store as it was after that commit or pin.
        - `tz` shows the time axis in that zone, and is the zone of times given here without one.
        - `zoneless` gives the labels as a clock in their zone shows them, without the zone, which xarray needs for
          `.dt` and `groupby`.
        """
        choice = _choice(variables, date_range, symbols, as_of, at_commit, tz, zoneless, select)
        return dataset_out(_native.panel_read(self._handle, self.name, choice))

    @checked
    def read_long(self, *, output: Output = "pandas", **choice: Unpack[_Choice]) -> Any:
        """A row for each time, symbol and label of any further axis. `output` is "pandas", "polars" or "arrow".

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        return frame_out(_native.panel_long(self._handle, self.name, _choice(**choice)), output, None)

    @checked
    def plot(self, variable: str | None = None, **choice: Unpack[_Rows]) -> Picture:
        """A heat map of where a `variable`, by default the first, has values.

        `date_range`, `symbols`, `select`, `as_of` and `at_commit` are as in `read`.
        """
        return Picture(_native.panel_plot(self._handle, self.name, _choice(variable, **choice)))

    @checked
    def batches(self, **choice: Unpack[_Choice]) -> pa.RecordBatchReader:
        """The rows of `read_long` in Arrow batches, from one commit and in bounded memory.

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        return Scan(self._handle, "panel", self.name, _choice(**choice)).reader()

    @checked
    def scan(self, **choice: Unpack[_Choice]) -> pl.LazyFrame:
        """The rows of `read_long` as a `polars.LazyFrame`, at the commit of this call.

        Filters on the axes, the choice of variables and a limit narrow what is decoded.

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        return lazy_frame(Scan(self._handle, "panel", self.name, _choice(**choice)))

    def lazyframe(self, **choice: Unpack[_Choice]) -> pl.LazyFrame:
        """The same as `scan`.

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        return self.scan(**choice)

    @checked
    def head(self, n: int = 10, *, output: Output = "pandas", **choice: Unpack[_Choice]) -> Any:
        """The first `n` rows of `read_long`, without reading the rest. `output` is "pandas", "polars" or "arrow".

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        rows = _native.panel_long(self._handle, self.name, {"n": n, **_choice(**choice)})
        return frame_out(rows, output, None)

    @checked
    def resample(
        self, by: str | pd.Series | Mapping[Any, Any], how: Mapping[str, str], **choice: Unpack[_Choice]
    ) -> xr.Dataset:
        """The cells grouped by time. `by` is a period such as "month" or "15min", or maps each time to its group.

        `how` gives each variable one of first, last, min, max, mean, sum and count. With `tz`, periods follow that
        zone's calendar.

        `variables`, `date_range`, `symbols`, `select`, `as_of`, `at_commit`, `tz` and `zoneless` are as in `read`.
        """
        if isinstance(how, str):
            raise InvalidInput(f"argument how: give a method for each variable, as in {{'close': {how!r}}}")
        options = {"how": list(dict(how).items()), **_choice(**choice)}
        if isinstance(by, str):
            options["period"] = by
        else:
            groups = pd.Series(by)
            options |= {"labels": array_in("labels", groups.index), "groups": array_in("groups", groups)}
        return dataset_out(_native.panel_resample(self._handle, self.name, options))
