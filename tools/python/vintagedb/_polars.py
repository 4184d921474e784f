"""A scan as a polars LazyFrame."""

from __future__ import annotations

import functools
import io
import json
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._errors import require
from ._native import Condition
from ._scan import Scan

if TYPE_CHECKING:
    import polars as pl

# Older ones neither pass some filters to a source nor apply them, so they get all rows at once.
_FIRST_LAZY_VERSION = (1, 31)
_JOINS = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
_COMPARISONS = {
    "Eq": "equal",
    "NotEq": "not_equal",
    "Lt": "less",
    "LtEq": "less_equal",
    "Gt": "greater",
    "GtEq": "greater_equal",
}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}


def lazy_frame(scan: Scan) -> pl.LazyFrame:
    """The scan's rows, of which each `collect` decodes what it needs."""
    polars = require("polars")
    if tuple(map(int, re.findall(r"\d+", polars.__version__)[:2])) < _FIRST_LAZY_VERSION:
        return polars.from_arrow(scan.reader().read_all()).lazy()
    schema = polars.from_arrow(scan.schema.empty_table()).schema
    from polars.io.plugins import register_io_source

    labels = {name: schema[name] for name in scan.label_columns()}
    return register_io_source(functools.partial(_frames, scan, labels), schema=schema)


def _frames(
    scan: Scan,
    labels: dict[str, Any],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    limit: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """The source that polars calls. Its limit counts the rows before the predicate."""
    import polars as pl

    needed, condition = columns, None
    if predicate is not None:
        needed = None if columns is None else list(dict.fromkeys([*columns, *predicate.meta.root_names()]))
        condition = _condition(predicate, labels) if limit is None else None
    # Told how many rows are taken, the engine does not start with small batches.
    for table in scan.tables(needed, condition, sys.maxsize if limit is None else limit, symbols_as="views"):
        frame = pl.from_arrow(table)
        frame = frame if predicate is None else frame.filter(predicate)
        yield frame if needed == columns else frame.select(columns)


def _condition(predicate: pl.Expr, labels: dict[str, Any]) -> Any:
    """What the predicate says of labels. Polars may change how it spells one, which costs speed and no row."""
    import polars as pl

    try:
        return _Reader(labels).implied(json.loads(predicate.meta.serialize(format="json")), is_negated=False)
    except (pl.exceptions.PolarsError, RecursionError):
        return None


class _Reader:
    """Reads the JSON of an expression, given the types of the columns that hold labels."""

    def __init__(self, labels: dict[str, Any]) -> None:
        self._labels = labels

    def implied(self, node: Any, is_negated: bool) -> Any:
        """What holds where an expression is true, or with `is_negated` where it is false."""
        match node:
            case {"BinaryExpr": {"left": left, "op": operator, "right": right}} if operator in _JOINS:
                return self._joining(_JOINS[operator], [left, right], is_negated)
            case {"BinaryExpr": {"left": left, "op": operator, "right": right}} if operator in _COMPARISONS:
                if self._label(left) is None:
                    left, operator, right = right, _MIRRORED.get(operator, operator), left
                return self._comparing(left, _COMPARISONS[operator], right, is_negated)
            case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
                return self.implied(inner, not is_negated)
            case {"Function": {"input": [column, values], "function": {"Boolean": {"IsIn": _}}}}:
                return self._comparing(column, "is_in", values, is_negated)
            case {"Function": {"input": [column, first, last], "function": {"Boolean": {"IsBetween": _}}}}:
                ends = [("greater_equal", first), ("less_equal", last)]
                return Condition.joining("and", [self._comparing(column, *end, is_negated) for end in ends], is_negated)
        return Condition()

    def _joining(self, operator: str, nodes: list[Any], is_negated: bool) -> Any:
        return Condition.joining(operator, [self.implied(node, is_negated) for node in nodes], is_negated)

    def _label(self, node: Any) -> tuple[str, str | None] | None:
        """The column of labels that an expression is, and the unit that it rounds its times to, if it does."""
        import polars as pl

        match node:
            case {"Column": name} if name in self._labels:
                return name, None
            case {"Cast": {"expr": {"Column": name}, "dtype": {"Literal": {"Datetime": [unit, zone]}}}}:
                own = self._labels.get(name)
                if isinstance(own, pl.Datetime) and (own.time_zone is None) == (zone is None):
                    return name, {"Milliseconds": "ms", "Microseconds": "us"}.get(unit)
        return None

    def _comparing(self, column: Any, operator: str, constants: Any, is_negated: bool) -> Any:
        import polars as pl

        expression = pl.Expr.deserialize(io.StringIO(json.dumps(constants)), format="json")
        if (label := self._label(column)) is None or expression.meta.root_names():
            return Condition()
        name, rounded_to = label
        values = pl.select(expression).to_series()
        if isinstance(values.dtype, pl.List):
            values = values[0] if values.len() == 1 else None
        elif operator != "is_in" and values.len() != 1:
            values = None
        # A constant stands for all times within one of its own ticks, which has to cover the rounding.
        if values is None or (rounded_to and getattr(values.dtype, "time_unit", None) != rounded_to):
            return Condition()
        return Condition.comparing(name, operator, values.rechunk().to_arrow(), is_negated)
