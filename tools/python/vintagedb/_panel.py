"""Panels: variables on a time axis, a symbol axis and any further axes, which grow in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict

import pandas as pd
import pyarrow as pa
from typing_extensions import Unpack

from . import _native, _settings
from ._datasets import dataset_in, dataset_out, empty_variable, info_out
from ._errors import InvalidInput, checked
from ._frames import Output, array_in, frame_out
from ._importing import PanelImport, Paths, options_in, paths_in, receipt_out
from ._picture import Picture
from ._polars import lazy_frame
from ._results import ImportReceipt, PanelInfo
from ._scan import Scan
from ._values import Names, Range, Time, latest, length, listed, moment, plain, stamp

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr

Fills = Mapping[str, Any] | None
Dims = str | Iterable[str] | None

_WRITE_ARGUMENTS = """

    `data` is an `xarray.Dataset`, or a long frame with a row for each time and symbol. `time_dim` and `symbol_dim`
    name its axes where their names or types do not show them. `further_dims` names a long frame's columns for further
    axes, which by default are the panel's. `as_of` defaults to now. `fill_values` gives, by variable, what added
    cells without a value read as. `grid` is the chunk size of a new panel. Returns the commit, or None where nothing
    changed.
    """
_KNOWN_ARGUMENT = """
    In place of `as_of`, `known` is a rule for when each time became known, such as
    "16:30 America/New_York the same day".
    """


class _Write(Protocol):
    def __call__(
        self,
        data: Any,
        *,
        as_of: Time | None = None,
        fill_values: Fills = None,
        grid: tuple[int, int] | None = None,
        time_dim: str | None = None,
        symbol_dim: str | None = None,
        allow_future: bool = False,
        further_dims: Dims = None,
    ) -> int | None: ...


class _RuledWrite(Protocol):
    def __call__(
        self,
        data: Any,
        *,
        as_of: Time | None = None,
        fill_values: Fills = None,
        grid: tuple[int, int] | None = None,
        time_dim: str | None = None,
        symbol_dim: str | None = None,
        allow_future: bool = False,
        known: str | None = None,
        further_dims: Dims = None,
    ) -> int | None: ...


def changing(as_of: Time | None, fill_values: Fills, allow_future: bool = False, **others: Any) -> dict[str, Any]:
    """The options of an operation that changes a panel."""
    fills = {name: plain(value) for name, value in dict(fill_values or {}).items()}
    return {"as_of": stamp(as_of), "fill_values": fills, "allow_future": allow_future, **others}


def _write_method(operation: str, summary: str) -> Callable[..., int | None]:
    """One of the six operations that take cells. They differ in nothing but what the engine does."""

    def write_by_rule(
        self: PanelWriter,
        data: Any,
        *,
        as_of: Time | None = None,
        fill_values: Fills = None,
        grid: tuple[int, int] | None = None,
        time_dim: str | None = None,
        symbol_dim: str | None = None,
        allow_future: bool = False,
        known: str | None = None,
        further_dims: Dims = None,
    ) -> int | None:
        options = changing(as_of, fill_values, allow_future, grid=grid and tuple(grid), known=length(known))
        parts = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        commit: int | None = _native.panel_write(self._handle, operation, self.name, parts, options)
        return commit

    def write(
        self: PanelWriter,
        data: Any,
        *,
        as_of: Time | None = None,
        fill_values: Fills = None,
        grid: tuple[int, int] | None = None,
        time_dim: str | None = None,
        symbol_dim: str | None = None,
        allow_future: bool = False,
        further_dims: Dims = None,
    ) -> int | None:
        dims: dict[str, Any] = {"time_dim": time_dim, "symbol_dim": symbol_dim, "further_dims": further_dims}
        return write_by_rule(
            self, data, as_of=as_of, fill_values=fill_values, grid=grid, allow_future=allow_future, **dims
        )

    # A rule dates only times that come last.
    takes_rule = operation not in ("insert", "revise")
    method: Callable[..., int | None] = write_by_rule if takes_rule else write
    method.__name__ = method.__qualname__ = operation
    method.__doc__ = summary + _WRITE_ARGUMENTS + (_KNOWN_ARGUMENT if takes_rule else "")
    return checked(method)


class PanelWriter:
    """The operations that change a panel. One that is refused changes nothing."""

    if TYPE_CHECKING:
        write: _RuledWrite
        create: _RuledWrite
        append: _RuledWrite
        widen_and_append: _RuledWrite
        insert: _Write
        revise: _Write
    else:
        write = _write_method("write", "Replace the panel, with the symbols in the given order.")
        create = _write_method("create", "Replace the panel, with the symbols sorted.")
        append = _write_method("append", "Create the panel, or add later times. A window that is held changes nothing.")
        widen_and_append = _write_method("widen_and_append", "Append, aligning by label and adding what is new.")
        insert = _write_method("insert", "Add times before or between those held.")
        revise = _write_method("revise", "Overwrite cells at held labels, and leave the rest.")

    def __init__(self, handle: Any, name: str) -> None:
        self._handle = handle
        self.name = name

    @checked
    def extend_symbol_axis(
        self,
        symbols: Iterable[Any],
        fill_values: Fills = None,
        *,
        as_of: Time | None = None,
        allow_future: bool = False,
    ) -> int | None:
        """Add symbols at the end, in the given order, and skip those held."""
        return self._change_symbols("extend_symbol_axis", symbols, changing(as_of, fill_values, allow_future))

    @checked
    def extend_axis(
        self,
        name: str,
        labels: Iterable[Any],
        fill_values: Fills = None,
        *,
        as_of: Time | None = None,
        allow_future: bool = False,
    ) -> int | None:
        """Add labels at the end of any axis but time, in the given order, and skip those held."""
        options = changing(as_of, fill_values, allow_future, labels=listed(labels))
        return _native.panel_extend(self._handle, self.name, name, options)

    @checked
    def widen_symbol_axis(
        self,
        symbols: Iterable[Any],
        fill_values: Fills = None,
        *,
        as_of: Time | None = None,
        allow_future: bool = False,
    ) -> int | None:
        """Move to exactly these symbols, which include all that are held. Each keeps its history."""
        return self._change_symbols("widen_symbol_axis", symbols, changing(as_of, fill_values, allow_future))

    def _change_symbols(self, operation: str, symbols: Iterable[Any], options: dict[str, Any]) -> int | None:
        return _native.panel_symbols(self._handle, operation, self.name, options | {"symbols": listed(symbols)})

    @checked
    def widen_data_vars(
        self,
        variables: Mapping[str, Any],
        fill_values: Fills = None,
        *,
        as_of: Time | None = None,
        allow_future: bool = False,
    ) -> int | None:
        """Add variables, given as a dtype by name, that lie on all axes and read as their fill. Skip those held."""
        parts = [empty_variable(name, dtype) for name, dtype in dict(variables).items()]
        return _native.panel_variables(self._handle, self.name, parts, changing(as_of, fill_values, allow_future))

    @checked
    def shorten_axis(
        self, last: Any, axis: str | None = None, *, as_of: Time | None = None, allow_future: bool = False
    ) -> int | None:
        """Drop the labels after `last` from the axis of this name, by default from the time axis."""
        options = changing(as_of, None, allow_future, last=latest(last), axis=axis)
        return _native.panel_shorten(self._handle, self.name, options)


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
        operation: Literal["append", "widen_and_append", "write", "create", "insert", "revise"] = "append",
        *,
        time_column: Names = None,
        symbol_column: str | None = None,
        as_of: Time | None = None,
        dry_run: bool = False,
        **options: Unpack[PanelImport],
    ) -> ImportReceipt:
        """Store files by the method that `operation` names.

        They have a row for each time and symbol, or a header of several rows whose lowest names the symbols.
        `axis_column` names the columns of further axes, `variables` those to take, and `types` the type of a new one,
        such as `{"volume": "int32"}`. It takes `fill_values`, `grid`, `known` and `allow_future` as `append` does, and
        the arguments of `Library.import_file` for times, layout and values.
        """
        roles = {"time_column": time_column, "symbol_column": symbol_column}
        given = options_in(PanelImport, options, as_of=as_of, dry_run=dry_run, **roles)
        return receipt_out(_native.import_panel(self._handle, self.name, paths_in(path), operation, given))

    def exists(self) -> bool:
        """Whether the panel has been written."""
        return self.name in self._handle.panels({})

    @checked
    def configure(self, **settings: Unpack[_settings.Freshness]) -> int | None:
        """Set `stale_after`, which is a panel's one setting. See `Library.configure`."""
        return _settings.configure(self._handle, "panel", self.name, settings)

    def settings(self) -> dict[str, Any]:
        """Its settings, as `configure` takes them."""
        return _settings.settings(self._handle, "panel", self.name)

    @checked
    def info(self, as_of: Time | None = None, at_commit: int | str | None = None) -> PanelInfo:
        """The axes, variables and attributes, without reading a cell."""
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
        """Read some or all cells, with the axes and variables of that moment. `date_range` includes both ends.

        `select` gives a label or a list of them for any other axis, as in `{"member": [0, 1]}`.
        `tz` shows the time axis in that zone, and is the zone of times given here without one. `zoneless` gives the
        labels as a clock in their zone shows them, without the zone, which xarray needs for `.dt` and `groupby`.
        """
        choice = _choice(variables, date_range, symbols, as_of, at_commit, tz, zoneless, select)
        return dataset_out(_native.panel_read(self._handle, self.name, choice))

    @checked
    def read_long(self, *, output: Output = "pandas", **choice: Unpack[_Choice]) -> Any:
        """A row for each time, symbol and label of any further axis. It takes the arguments of `read`."""
        return frame_out(_native.panel_long(self._handle, self.name, _choice(**choice)), output, None)

    @checked
    def plot(self, variable: str | None = None, **choice: Unpack[_Rows]) -> Picture:
        """A heat map of where a variable, by default the first, has values. It takes the arguments of `read`."""
        return Picture(_native.panel_plot(self._handle, self.name, _choice(variable, **choice)))

    @checked
    def batches(self, **choice: Unpack[_Choice]) -> pa.RecordBatchReader:
        """The long frame in batches, from one commit and in bounded memory. It takes the arguments of `read`."""
        return Scan(self._handle, "panel", self.name, _choice(**choice)).reader()

    @checked
    def scan(self, **choice: Unpack[_Choice]) -> pl.LazyFrame:
        """The long frame as a `polars.LazyFrame`, at the commit of this call. It takes the arguments of `read`.

        Filters on the axes, the choice of variables and a limit narrow what is decoded.
        """
        return lazy_frame(Scan(self._handle, "panel", self.name, _choice(**choice)))

    def lazyframe(self, **choice: Unpack[_Choice]) -> pl.LazyFrame:
        """The same as `scan`."""
        return self.scan(**choice)

    @checked
    def head(self, n: int = 10, *, output: Output = "pandas", **choice: Unpack[_Choice]) -> Any:
        """The first rows of the long frame, without reading the rest."""
        rows = _native.panel_long(self._handle, self.name, {"n": n, **_choice(**choice)})
        return frame_out(rows, output, None)

    @checked
    def resample(
        self, by: str | pd.Series | Mapping[Any, Any], how: Mapping[str, str], **choice: Unpack[_Choice]
    ) -> xr.Dataset:
        """Group the times by a period such as "month" or "15min", or by a mapping from each label to its group.

        `how` gives each variable one of first, last, min, max, mean, sum and count. It takes the arguments of `read`;
        with `tz`, periods follow that zone's calendar.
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
