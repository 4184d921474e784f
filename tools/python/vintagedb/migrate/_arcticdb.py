"""Series from an ArcticDB library: plain symbols, symbols with a sidecar index, and bars."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

import vintagedb

from .._errors import InvalidInput, NotFound
from ._target import opened

_SIDECAR = "__vintages"
# The provenance that a sidecar store stamps on each row.
_STAMPS = ["as_of", "source", "source_url", "fetched_at", "vintage_reconstructed"]


def from_arcticdb(
    source: Any,
    store: vintagedb.Store | str | os.PathLike[str],
    library: str,
    *,
    symbols: Iterable[str] | None = None,
    modes: str | Mapping[str, str] | None = None,
    rename: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Copy the symbols of the ArcticDB library ``source`` with their history, and return each one's library.

    - A plain symbol becomes a vintage per version, known from the time it was written, in replace mode.
    - A symbol with a ``SYM__vintages`` sidecar becomes the vintages listed there. Its mode is merge, unless its
      versions drop rows and never carry one over, which means replace.
    - A symbol with provenance columns and no sidecar becomes degenerate bars, each known from its ``fetched_at``.

    ``modes`` sets the mode instead, for all symbols or per symbol. Where the modes differ, the libraries are named
    ``LIBRARY.MODE``. ``rename`` renames value columns, such as those whose names are reserved here.

    Each symbol is one commit. Running this again adds only what is new.
    """
    held = set(source.list_symbols())
    names = sorted(name for name in held if not name.endswith(_SIDECAR)) if symbols is None else list(symbols)
    if unknown := [name for name in names if name not in held]:
        raise NotFound(f"the ArcticDB library has no symbols {unknown}")
    given = dict.fromkeys(names, modes) if isinstance(modes, str) else modes or {}
    plan = {}
    for name in names:
        symbol = _Symbol(source, name, name + _SIDECAR in held, rename or {})
        if mode := given.get(name) or symbol.mode():
            plan[name] = symbol, mode
        else:
            warnings.warn(f"left out {name!r}: it has vintages, but no sidecar has committed any", stacklevel=2)
    is_mixed = len({mode for _, mode in plan.values()}) > 1
    libraries = {name: f"{library}.{mode}" if is_mixed else library for name, (_, mode) in plan.items()}
    with opened(store) as target:
        for name, (symbol, mode) in plan.items():
            with target.transaction() as transaction:
                transaction.create_library(libraries[name], mode=mode)
                symbol.copy(transaction[libraries[name]], mode)
    return libraries


@dataclass
class _Symbol:
    """One symbol of an ArcticDB library."""

    source: Any
    name: str
    has_sidecar: bool
    rename: Mapping[str, str]

    def mode(self) -> str | None:
        """Tell the mode from what is stored. `None` means that all versions are orphans."""
        if not self.has_sidecar:
            frame = self._read(None)
            if not _is_stamped(frame):
                return "replace"
            return "degenerate" if _utc(frame["as_of"]).equals(_utc(frame["fetched_at"])) else None
        drops_rows = False
        before = None
        for frame, vintage in self._vintages():
            if _is_stamped(frame) and (_utc(frame["as_of"]) != vintage["as_of"]).any():
                return "merge"
            drops_rows |= before is not None and not before.isin(frame.index).all()
            before = frame.index
        if before is None:
            return None
        return "replace" if drops_rows else "merge"

    def copy(self, library: Any, mode: str) -> None:
        """Write the whole history to a library of this mode."""
        if mode == "degenerate":
            return self._copy_bars(library)
        before = None
        for frame, vintage in self._vintages():
            if mode.endswith("merge") and before is not None:
                self._copy_changes(library, frame, before, vintage)
            else:
                self._copy_whole(library, frame, vintage)
            before = frame

    def _copy_whole(self, library: Any, frame: pd.DataFrame, vintage: dict[str, Any]) -> None:
        values = self._values(frame)
        try:
            library.commit_vintage(self.name, values, **vintage)
        except InvalidInput:
            if len(values):
                raise
            # An emptied series needs force. Forcing at once would write it again on every run.
            library.commit_vintage(self.name, values, force=True, **vintage)

    def _copy_changes(self, library: Any, frame: pd.DataFrame, before: pd.DataFrame, vintage: dict[str, Any]) -> None:
        """Write what turns one whole series into the next. Only a load states and retracts rows in one vintage."""
        rows = self._values(frame[~_is_carried_over(frame, before)]).assign(retracted=False)
        if len(gone := before[~before.index.isin(frame.index)]):
            gone = self._values(gone).reindex(columns=rows.columns).assign(retracted=True)
            rows = pd.concat([rows, gone]) if len(rows) else gone
        stamps = {name: vintage.get(name) for name in _STAMPS}
        stamps |= {"version": 0, "vintage_reconstructed": vintage.get("reconstructed", False)}
        if len(rows):
            library.load(rows.assign(**stamps), symbol=self.name)

    def _copy_bars(self, library: Any) -> None:
        frame = self._read(None)
        if self.has_sidecar or not _is_stamped(frame):
            raise InvalidInput(f"symbol {self.name!r} holds versions, not bars; choose the mode merge or replace")
        fetches = frame.groupby(["fetched_at", "source", "source_url", "vintage_reconstructed"], dropna=False)
        for _, bars in fetches:
            bar = bars.iloc[0]
            flag = _is_set(bar["vintage_reconstructed"])
            library.write_bars(self.name, self._values(bars), bar["fetched_at"], reconstructed=flag, **_origin(bars))

    def _vintages(self) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
        """Yield the whole series and the arguments of its vintage, in as_of order."""
        if not self.has_sidecar:
            versions = self.source.list_versions(self.name)
            for time, version in sorted((info.date, key.version) for key, info in versions.items()):
                yield self._read(version), {"as_of": time, "fetched_at": time, "source": "arcticdb"}
            return
        index = self.source.read(self.name + _SIDECAR).data
        index = index.reset_index(drop="as_of" in index)
        index["as_of"] = _utc(index["as_of"])
        # A forced vintage is listed again under the same as_of.
        newest = index.sort_values(["as_of", "version"]).drop_duplicates("as_of", keep="last")
        for entry in newest.to_dict("records"):
            frame = self._read(int(entry["version"]))
            vintage = {"as_of": entry["as_of"], "fetched_at": entry["fetched_at"]}
            vintage["reconstructed"] = _is_set(entry["vintage_reconstructed"])
            if _is_stamped(frame):
                vintage |= _origin(frame[_utc(frame["as_of"]) == entry["as_of"]])
            yield frame, vintage

    def _read(self, version: int | None) -> pd.DataFrame:
        """Return a version, indexed by valid_time."""
        frame = self.source.read(self.name, as_of=version).data
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        if isinstance(frame, pd.DataFrame) and "valid_time" in frame:
            frame = frame.set_index(pd.DatetimeIndex(_utc(frame["valid_time"]))).drop(columns="valid_time")
        if not isinstance(frame, pd.DataFrame) or not (isinstance(frame.index, pd.DatetimeIndex) or len(frame) == 0):
            raise InvalidInput(f"symbol {self.name!r} is not a frame indexed by time; leave it out with symbols=")
        if frame.index.has_duplicates:
            raise InvalidInput(f"symbol {self.name!r} has several rows for one time; leave it out with symbols=")
        return frame.set_axis(pd.to_datetime(frame.index, utc=True).rename("valid_time"))

    def _values(self, frame: pd.DataFrame) -> pd.DataFrame:
        values = (frame.drop(columns=_STAMPS) if _is_stamped(frame) else frame).rename(columns=self.rename)
        if taken := [name for name in (*_STAMPS, "version", "retracted") if name in values]:
            raise InvalidInput(f"symbol {self.name!r} has columns with the reserved names {taken}; use rename=")
        return values


def _is_carried_over(frame: pd.DataFrame, before: pd.DataFrame) -> Any:
    """Mark the rows that the version before had too, with the same values and provenance."""
    shared = frame.index.intersection(before.index)
    if not before.columns.isin(frame.columns).all():
        shared = shared[:0]
    new = frame.loc[shared]
    old = before.loc[shared].reindex(columns=frame.columns)
    is_same = (new == old) | (new.isna() & old.isna())
    return frame.index.isin(shared[is_same.all(axis=1)])


def _origin(rows: pd.DataFrame) -> dict[str, Any]:
    return {name: text for name in ("source", "source_url") for text in rows[name].dropna().tail(1)}


def _is_stamped(frame: pd.DataFrame) -> bool:
    return all(name in frame for name in _STAMPS)


def _is_set(flag: Any) -> bool:
    return bool(pd.notna(flag) and flag)


def _utc(times: pd.Series) -> pd.Series:
    return pd.to_datetime(times, utc=True).dt.as_unit("ns")
