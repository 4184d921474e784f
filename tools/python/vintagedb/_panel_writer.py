"""The operations that change a panel."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._datasets import dataset_in, empty_variable
from ._errors import checked
from ._values import Time, latest, length, listed, plain, stamp

Fills = Mapping[str, Any] | None
Dims = str | Iterable[str] | None


def changing(as_of: Time | None, fill_values: Fills, allow_future: bool = False, **others: Any) -> dict[str, Any]:
    """The options of an operation that changes a panel."""
    fills = {name: plain(value) for name, value in dict(fill_values or {}).items()}
    return {"as_of": stamp(as_of), "fill_values": fills, "allow_future": allow_future, **others}


class PanelWriter:
    """The operations that change a panel. Each returns its commit, or None; one that is refused changes nothing."""

    def __init__(self, handle: Any, name: str) -> None:
        self._handle = handle
        self.name = name

    def _write(self, operation: str, window: Any, grid: tuple[int, int] | None, options: dict[str, Any]) -> int | None:
        return _native.panel_write(self._handle, operation, self.name, window, options | {"grid": grid and tuple(grid)})

    @checked
    def write(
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
    ) -> int | None:
        """Create or replace the panel, with the symbols in the given order. Returns the commit.

        - `data` is an `xarray.Dataset` or `DataArray`, or a long frame with a row for each time and symbol.
        - `time_dim` and `symbol_dim` name its axes, where their names or types do not show them. `further_dims` names a
          long frame's columns for further axes, which by default are the panel's.
        - `as_of` is when the change became known, by default now. In its place, `known` is a rule for when each time
          did, such as "16:30 America/New_York the same day".
        - `allow_future` accepts an as_of more than a day ahead of the clock.
        - `fill_values` gives, by variable, what added cells without a value read as. Integers and bools have no
          default.
        - `grid` is the times and symbols in a chunk of a new or replaced panel: by default its own, or 512 by 1,024.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write("write", window, grid, changing(as_of, fill_values, allow_future, known=length(known)))

    @checked
    def create(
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
    ) -> int | None:
        """Create or replace the panel with `data`, with the symbols sorted. Returns the commit.

        `as_of`, `known`, `allow_future`, `fill_values`, `grid`, `time_dim`, `symbol_dim` and `further_dims` are as in
        `write`.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write("create", window, grid, changing(as_of, fill_values, allow_future, known=length(known)))

    @checked
    def append(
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
    ) -> int | None:
        """Add the later times of `data`, which has the panel's symbols and variables, or create the panel.

        Returns the commit, or None for a window that is held already. `as_of`, `known`, `allow_future`, `fill_values`,
        `grid`, `time_dim`, `symbol_dim` and `further_dims` are as in `write`.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write("append", window, grid, changing(as_of, fill_values, allow_future, known=length(known)))

    @checked
    def widen_and_append(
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
    ) -> int | None:
        """Append `data`, aligning it by label: new symbols and variables are added, and absent symbols are filled.

        Returns the commit, or None for a window that is held already. `as_of`, `known`, `allow_future`, `fill_values`,
        `grid`, `time_dim`, `symbol_dim` and `further_dims` are as in `write`.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write(
            "widen_and_append", window, grid, changing(as_of, fill_values, allow_future, known=length(known))
        )

    @checked
    def insert(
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
    ) -> int | None:
        """Add the times of `data` as `append` does, but they may lie before or between those held.

        Returns the commit, or None for a window that is held already. `as_of`, `allow_future`, `fill_values`,
        `time_dim`, `symbol_dim` and `further_dims` are as in `write`. `grid` has no effect, since the panel exists.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write("insert", window, grid, changing(as_of, fill_values, allow_future))

    @checked
    def revise(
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
    ) -> int | None:
        """Overwrite cells at held labels with those of `data`. A null leaves its cell alone, and NaN overwrites it.

        Returns the commit, or None if there is nothing to do. `as_of`, `allow_future`, `fill_values`, `time_dim`,
        `symbol_dim` and `further_dims` are as in `write`. `grid` has no effect, since the panel exists.
        """
        window = dataset_in(data, time_dim, symbol_dim, listed(further_dims))
        return self._write("revise", window, grid, changing(as_of, fill_values, allow_future))

    @checked
    def extend_symbol_axis(
        self,
        symbols: Iterable[Any],
        fill_values: Fills = None,
        *,
        as_of: Time | None = None,
        allow_future: bool = False,
    ) -> int | None:
        """Add `symbols` at the end, in the given order, and skip those held.

        `fill_values`, `as_of` and `allow_future` are as in `write`.
        """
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
        """Add `labels` at the end of the axis `name`, which is any but time, in the given order, and skip those held.

        `fill_values`, `as_of` and `allow_future` are as in `write`.
        """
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
        """Move to exactly these `symbols`, which include all that are held. Each keeps its history.

        `fill_values`, `as_of` and `allow_future` are as in `write`.
        """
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
        """Add `variables`, given as a dtype by name, that lie on all axes and read as their fill. Skip those held.

        `fill_values`, `as_of` and `allow_future` are as in `write`.
        """
        parts = [empty_variable(name, dtype) for name, dtype in dict(variables).items()]
        return _native.panel_variables(self._handle, self.name, parts, changing(as_of, fill_values, allow_future))

    @checked
    def shorten_axis(
        self, last: Any, axis: str | None = None, *, as_of: Time | None = None, allow_future: bool = False
    ) -> int | None:
        """Drop the labels after `last` from the `axis` of this name, by default from the time axis.

        `as_of` and `allow_future` are as in `write`.
        """
        options = changing(as_of, None, allow_future, last=latest(last), axis=axis)
        return _native.panel_shorten(self._handle, self.name, options)
