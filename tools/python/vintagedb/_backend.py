"""`PanelBackend`: a panel behind the interface of a Zarr-backed panel store."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import pandas as pd
from typing_extensions import Unpack

from . import _store
from ._errors import InvalidInput, NotFound, require
from ._panel import Panel
from ._panel_writer import Dims, Fills
from ._resample import METHODS, reduced
from ._results import PanelInfo

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr
    from typing_extensions import Self

StrPath = str | os.PathLike[str]

_PANEL = "panel"
_TIME = "timestamp"
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray", ".zmetadata")


class _Layout(TypedDict, total=False):
    """Zarr's arguments, which are ignored. So is `append_dim_size`, which some calls have in their signature."""

    align_chunks: Any
    consolidated: Any
    encoding: Any
    engine: Any
    mode: Any
    safe_chunks: Any
    write_empty_chunks: Any
    zarr_format: Any
    zarr_version: Any


class _Storing(_Layout, total=False):
    """Those, and the arguments of `Panel.write` that no call has in its signature."""

    as_of: Any
    known: str | None
    allow_future: bool
    grid: tuple[int, int] | None
    time_dim: str | None
    symbol_dim: str | None
    further_dims: Dims


class _WithSize(_Storing, total=False):
    append_dim_size: int | None


class _WithFills(_Storing, total=False):
    fill_values: Fills


class _WithSizeAndFills(_WithSize, _WithFills, total=False):
    pass


_ZARR_ARGUMENTS = frozenset({*_Layout.__annotations__, "append_dim_size"})


class PanelBackend:
    """Holds an `xarray.Dataset` as `data`, and moves it to and from a store with one panel, named `"panel"`.

    Methods that return no result return the backend, so calls chain. Each change to a store is one commit, and takes
    an optional `as_of`. Arguments about Zarr's layout (`append_dim_size`, `encoding`, `mode` and the like) are
    ignored. A missing store raises `FileNotFoundError`, and a refused change `ValueError`.

    >>> PanelBackend().to_internal(window).widen_and_append("prices.vdb")
    >>> PanelBackend().read("prices.vdb").filter_by_symbol("symbol", ("AAA",)).data
    """

    #: The chunk length along time of a panel that this class creates.
    APPEND_DIM_CHUNK = 512
    #: The chunk width along symbols of a panel that this class creates.
    SYMBOL_DIM_CHUNK = 1024

    #: The dataset held, once `to_internal` or `read` has set it.
    data: xr.Dataset

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def to_internal(self, data: xr.Dataset) -> Self:
        """Hold the dataset `data` itself, not a copy."""
        self.data = data
        return self

    def read(self, path: StrPath, **kwargs: Any) -> Self:
        """Hold the panel stored at `path`, lazily and at its present commit.

        `as_of` and `at_commit` choose an earlier state. Other `kwargs`, such as `chunks` and `drop_variables`, go to
        `xarray.open_dataset`, but for those about Zarr's layout that `write` ignores.
        """
        xarray = require("xarray")
        from ._xarray_backend import VintageDBBackendEntrypoint

        options = _without_layout(kwargs)
        with _existing(path, read_only=True, at_commit=options.get("at_commit")) as panel:
            # xarray names Dask tasks after these arguments, so two states of a panel must differ in them.
            if options.get("at_commit") is None and options.get("as_of") is None:
                options["at_commit"] = panel.info().commit
        return self.to_internal(xarray.open_dataset(path, engine=VintageDBBackendEntrypoint, panel=_PANEL, **options))

    def head(self, path: StrPath, n: int) -> pl.LazyFrame:
        """Return the first `n` long rows of the panel stored at `path`, without touching `data`."""
        with _existing(path, read_only=True) as panel:
            return panel.head(n, output="polars").lazy()

    def write(self, path: StrPath, **kwargs: Unpack[_WithSizeAndFills]) -> Self:
        """Store `data` at `path` in place of any panel there, with its symbols in their order.

        `as_of`, `known`, `allow_future`, `fill_values`, `grid`, `time_dim`, `symbol_dim` and `further_dims` go to
        `Panel.write`. Zarr's `align_chunks`, `append_dim_size`, `consolidated`, `encoding`, `engine`, `mode`,
        `safe_chunks`, `write_empty_chunks`, `zarr_format` and `zarr_version` are ignored.
        """
        return self._store("write", path, None, kwargs)

    def create(
        self,
        path: StrPath,
        fill_values: Fills = None,
        *,
        dim: str = "symbol",
        append_dim: str = _TIME,
        **kwargs: Unpack[_WithSize],
    ) -> Self:
        """Store `data` at `path` as `write` does, but sort the symbols first.

        `dim` names the symbol axis and `append_dim` the time axis. `fill_values` become the variables' default fills.

        `as_of`, `known`, `allow_future`, `grid`, `time_dim`, `symbol_dim` and `further_dims` go to `Panel.create`.
        Zarr's `align_chunks`, `append_dim_size`, `consolidated`, `encoding`, `engine`, `mode`, `safe_chunks`,
        `write_empty_chunks`, `zarr_format` and `zarr_version` are ignored.
        """
        options = {"time_dim": append_dim, "symbol_dim": dim, **kwargs}
        return self.sort_symbols(dim)._store("create", path, fill_values, options)

    def append(
        self,
        path: StrPath,
        append_dim: str = _TIME,
        *,
        append_dim_size: int | None = None,
        **kwargs: Unpack[_WithFills],
    ) -> Self:
        """Add `data` after the last time stored at `path`, or create the panel. `append_dim` names the time axis.

        An overlap, other symbols, other variables and a changed type are refused, unless that only widens a variable.

        `as_of`, `known`, `allow_future`, `fill_values`, `grid`, `time_dim`, `symbol_dim` and `further_dims` go to
        `Panel.append`. Zarr's `align_chunks`, `append_dim_size`, `consolidated`, `encoding`, `engine`, `mode`,
        `safe_chunks`, `write_empty_chunks`, `zarr_format` and `zarr_version` are ignored.
        """
        return self._store("append", path, None, {"time_dim": append_dim, **kwargs})

    def widen_and_append(
        self,
        path: StrPath,
        append_dim: str = _TIME,
        dim: str = "symbol",
        fill_values: Fills = None,
        **kwargs: Unpack[_WithSize],
    ) -> Self:
        """Append `data` at `path`, but take in new symbols and variables, and fill the symbols that it lacks.

        `append_dim` names the time axis and `dim` the symbol axis.

        `as_of`, `known`, `allow_future`, `fill_values`, `grid`, `time_dim`, `symbol_dim` and `further_dims` go to
        `Panel.widen_and_append`. Zarr's `align_chunks`, `append_dim_size`, `consolidated`, `encoding`, `engine`,
        `mode`, `safe_chunks`, `write_empty_chunks`, `zarr_format` and `zarr_version` are ignored.
        """
        return self._store("widen_and_append", path, fill_values, {"time_dim": append_dim, "symbol_dim": dim, **kwargs})

    def extend_symbol_axis(
        self,
        path: StrPath,
        symbols: Iterable[Any],
        dim: str = "symbol",
        fill_values: Fills = None,
        *,
        as_of: Any = None,
    ) -> Self:
        """Put the `symbols` that the panel at `path` lacks at the end of its symbol axis `dim`, in the given order.

        `fill_values` gives, by variable, what the added cells read as, and `as_of` is when the change became known.
        """
        return self._change_symbols("extend_symbol_axis", path, symbols, fill_values, as_of, dim=dim)

    def extend_axis(
        self, path: StrPath, dim: str, labels: Iterable[Any], fill_values: Fills = None, *, as_of: Any = None
    ) -> Self:
        """Put the `labels` that the panel at `path` lacks at the end of its axis `dim`, which is any but time.

        `fill_values` gives, by variable, what the added cells read as, and `as_of` is when the change became known.
        """
        with _existing(path) as panel:
            panel.extend_axis(dim, labels, _fills_for(fill_values, panel.info().variables), as_of=as_of)
        return self

    def widen_symbol_axis(
        self,
        path: StrPath,
        symbols: Iterable[Any],
        dim: str = "symbol",
        append_dim: str = _TIME,
        fill_values: Fills = None,
        *,
        append_dim_size: int | None = None,
        as_of: Any = None,
    ) -> Self:
        """Make `symbols`, which must include every stored one, the axis of the panel at `path`. Each keeps its history.

        `dim` names the symbol axis and `append_dim` the time axis. `fill_values` gives, by variable, what the added
        cells read as, and `as_of` is when the change became known. `append_dim_size` is ignored.
        """
        dims = {"dim": dim, "append_dim": append_dim}
        return self._change_symbols("widen_symbol_axis", path, symbols, fill_values, as_of, **dims)

    def widen_data_vars(
        self,
        path: StrPath,
        variables: Mapping[str, Any],
        append_dim: str = _TIME,
        fill_values: Fills = None,
        *,
        append_dim_size: int | None = None,
        as_of: Any = None,
    ) -> Self:
        """Add the `variables` (name to dtype) that the panel at `path` lacks. They read as their fill over all history.

        `append_dim` names the time axis. `fill_values` gives, by variable, what the added cells read as, and `as_of` is
        when the change became known. `append_dim_size` is ignored.
        """
        with _existing(path) as panel:
            _checked_info(panel, append_dim=append_dim)
            panel.widen_data_vars(variables, fill_values=_fills_for(fill_values, variables), as_of=as_of)
        return self

    def shorten_axis(self, path: StrPath, last: Any, dim: str = _TIME, *, as_of: Any = None) -> Self:
        """Drop the labels of `dim` after `last` from the panel at `path`. `as_of` is when the change became known."""
        with _existing(path) as panel:
            panel.shorten_axis(last, dim, as_of=as_of)
        return self

    def sort_symbols(self, dim: str = "symbol") -> Self:
        """Order `data` along `dim`, if it has it: by number where all labels are integers or digits, else by text."""
        if dim not in self.data.dims:
            return self
        order = _sorted_positions(self.data[dim].values.tolist())
        if order == sorted(order):
            return self
        return self.to_internal(self.data.isel({dim: order}))

    def filter_by_date(self, col: str, start_date: Any, end_date: Any) -> Self:
        """Narrow `data` to the labels of `col` from `start_date` to `end_date`, both included."""
        return self.to_internal(self.data.sel({col: slice(start_date, end_date)}))

    def filter_by_symbol(self, col: str, symbols: Iterable[Any]) -> Self:
        """Narrow `data` to the labels `symbols` of the axis `col`."""
        return self.to_internal(self.data.sel({col: list(symbols)}))

    def resample(self, labels: pd.Series, how: Mapping[str, str]) -> Self:
        """Group the times of `data` by `labels` (time to group), and reduce each variable by its method in `how`.

        The methods are first, last, min, max, mean, sum and count, and skip NaN. Variables off the time axis stay.
        """
        times = self.data.indexes[_TIME]
        groups = labels.reindex(times)
        if groups.isna().any():
            raise InvalidInput(f"labels gives no group for {times[groups.isna()][0]}; map every time that is held")
        on_time = {str(name): held.variable for name, held in self.data.data_vars.items() if _TIME in held.dims}
        if unhandled := [name for name in on_time if how.get(name) not in METHODS]:
            raise InvalidInput(f"how gives no method for {unhandled}; choose from {', '.join(METHODS)}")
        codes, bars = pd.factorize(groups, sort=True)
        result = self.data.drop_dims(_TIME).assign_coords({_TIME: (_TIME, bars, self.data[_TIME].attrs)})
        for name, variable in on_time.items():
            by_time = variable.transpose(_TIME, ...)
            cells = reduced(name, by_time.values, codes, len(bars), how[name])
            result[name] = require("xarray").Variable(by_time.dims, cells, by_time.attrs).transpose(*variable.dims)
        return self.to_internal(result)

    def get_xarray_dataset(self, indexes: Iterable[str] | None = None) -> xr.Dataset:
        """Return `data` itself, or the part of it that lies on the dimensions `indexes` alone, in their order."""
        if indexes is None:
            return self.data
        dims = list(indexes)
        if unknown := [dim for dim in dims if dim not in self.data.dims]:
            raise InvalidInput(f"{unknown} are not dimensions of the data, which has {list(self.data.dims)}")
        kept = self.data.drop_dims([dim for dim in self.data.dims if dim not in dims]).transpose(*dims)
        # A dataset lists its dimensions in the order in which its variables first name them.
        variables = {name: kept.variables[name] for name in [*dims, *kept.variables] if name in kept.variables}
        return require("xarray").Dataset(variables, attrs=kept.attrs).set_coords(list(kept.coords))

    def get_lazyframe(self) -> pl.LazyFrame:
        """Return `data` as long rows: the time, the other axes, then the variables."""
        dims = sorted(self.data.dims, key=lambda dim: dim != _TIME)
        rows = self.data.to_dataframe(dims).reset_index()
        return require("polars").from_pandas(rows, nan_to_null=False).lazy()

    def _change_symbols(
        self, operation: str, path: StrPath, symbols: Iterable[Any], fill_values: Fills, as_of: Any, **dims: str
    ) -> Self:
        with _existing(path) as panel:
            fills = _fills_for(fill_values, _checked_info(panel, **dims).variables)
            getattr(panel, operation)(list(symbols), fill_values=fills, as_of=as_of)
        return self

    def _store(self, operation: str, path: StrPath, fill_values: Fills, options: Mapping[str, Any]) -> Self:
        data = self.data
        options = _without_layout(options)
        _refuse_zarr(path)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with _store.open(path) as store:
            panel = store.panel(_PANEL)
            if operation in ("write", "create") or not panel.exists():
                options.setdefault("grid", (self.APPEND_DIM_CHUNK, self.SYMBOL_DIM_CHUNK))
            options.setdefault("fill_values", _fills_for(fill_values, data.variables))
            commit = getattr(panel, operation)(data, **options)
            time_dim = options.get("time_dim", _TIME)
            # A panel lets a job that is run again bring a window that it holds. Zarr's backend does not.
            if commit is None and data.sizes.get(time_dim):
                raise InvalidInput(
                    f"the window overlaps the panel, which already has {data.indexes[time_dim][0]}; "
                    "leave out the times that it holds, or use shorten_axis first"
                )
        return self


def _is_number(label: Any) -> bool:
    return isinstance(label, int) or (str(label).isascii() and str(label).isdigit())


def _sorted_positions(labels: list[Any]) -> list[int]:
    by_number = all(map(_is_number, labels))
    keys = [(int(label) if by_number else 0, str(label)) for label in labels]
    return sorted(range(len(labels)), key=keys.__getitem__)


def _without_layout(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _ZARR_ARGUMENTS}


def _fills_for(fill_values: Fills, names: Mapping[Any, Any]) -> dict[str, Any]:
    """Callers keep one table of fills for all their stores, so entries for other variables are no error."""
    return {name: fill for name, fill in (fill_values or {}).items() if name in names}


def _checked_info(panel: Panel, **given: str) -> PanelInfo:
    info = panel.info()
    for argument, kind, held in [("dim", "symbol", info.symbol_dim), ("append_dim", "time", info.time_dim)]:
        if given.get(argument, held) != held:
            raise InvalidInput(f"the panel's {kind} axis is {held!r}, not {given[argument]!r}; pass that as {argument}")
    return info


def _refuse_zarr(path: StrPath) -> None:
    if any(Path(path, marker).exists() for marker in _ZARR_MARKERS):
        raise InvalidInput(f"{path} is a Zarr store; copy it to a new path with vintagedb.migrate.from_zarr")


@contextmanager
def _existing(path: StrPath, read_only: bool = False, at_commit: int | str | None = None) -> Iterator[Panel]:
    _refuse_zarr(path)
    try:
        store = _store.open(path, read_only=read_only, create=False)
    except NotFound as error:
        raise FileNotFoundError(f"there is no store at {path}") from error
    with store:
        if _PANEL not in store._handle.panels({"at_commit": at_commit}):
            raise FileNotFoundError(f"the store at {path} has no panel named {_PANEL!r}")
        yield store.panel(_PANEL)
