"""Reducing the rows of an array in memory by their groups, with the engine's arithmetic and pandas' types."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import _native
from ._datasets import cells_in, cells_out

Cells: TypeAlias = np.ndarray[Any, Any]

METHODS = ("first", "last", "min", "max", "mean", "sum", "count")


def reduced(name: str, cells: Cells, groups: Cells, group_count: int, method: str) -> Cells:
    """One row for each group, from the rows of `cells` that `groups` puts in it."""
    shape = (group_count, *cells.shape[1:])
    if cells.size == 0:
        return np.empty(shape)
    rows = cells.reshape(len(cells), -1)

    def by_engine(values: Cells) -> Cells:
        result = _native.reduce_groups(
            cells_in(name, values), rows.shape[1], groups.tolist(), group_count, method, name
        )
        return cells_out(result).reshape(shape)

    if not _engine_reduces(rows, method):
        return pd.DataFrame(rows).groupby(groups).agg(method).to_numpy().reshape(shape)
    if rows.dtype.kind in "OU":
        # Texts are reduced by their positions, since the engine would skip an empty one.
        result = by_engine(_positions(rows))
        return result if method == "count" else _at_positions(rows, result)
    if method == "sum" and rows.dtype.kind in "iu":
        return _narrowed(by_engine(rows), rows.dtype)
    return by_engine(rows)


def _engine_reduces(rows: Cells, method: str) -> bool:
    """The engine has no rule for some things that a dataset allows, such as the sum of texts or of durations."""
    kind = rows.dtype.kind
    if not rows.dtype.isnative:
        return False
    if kind in "OU":
        return method in ("first", "last", "count")
    if kind == "M":
        return method not in ("mean", "sum")
    if kind in "iu" and method == "sum":
        largest = max(int(rows.max()), -int(rows.min()))
        return largest * len(rows) < 2**63
    return kind in "biu" or rows.dtype in (np.float32, np.float64)


def _positions(rows: Cells) -> Cells:
    """The position of each cell, or NaN where it is missing."""
    positions = np.arange(rows.size, dtype=float).reshape(rows.shape)
    positions[pd.isna(rows)] = np.nan
    return positions


def _at_positions(rows: Cells, positions: Cells) -> Cells:
    """The cell at each position, or None where there is no position."""
    picked = np.full(positions.shape, None, dtype=object)
    found = ~np.isnan(positions)
    picked[found] = rows.ravel()[positions[found].astype(np.intp)]
    return picked


def _narrowed(sums: Cells, dtype: np.dtype[Any]) -> Cells:
    """Sums in the type of their terms if all fit in that, and otherwise in 64 bits of the same signedness."""
    narrow = sums.astype(dtype)
    return narrow if np.array_equal(narrow, sums) else sums.astype(f"{dtype.kind}8")
