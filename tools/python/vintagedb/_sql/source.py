"""A scan as DuckDB takes it: as a pyarrow dataset, whose scanner is told the columns and the filters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.dataset

from .._errors import InvalidInput
from .._native import Condition
from .._scan import Scan, reader_of

# DuckDB groups a dictionary faster than plain text, but with an older pyarrow it passes on no filter about one.
_SYMBOLS_AS: Literal["text", "dictionary"] = "dictionary" if int(pa.__version__.partition(".")[0]) >= 26 else "text"


class FinerTimes(Exception):
    """A column that shows as microseconds has a time between two of them. `condition` is that of its read."""

    def __init__(self, column: str, condition: Any) -> None:
        self.column = column
        self.condition = condition


class _Scanner(NamedTuple):
    """All that DuckDB asks of one. pyarrow's own would read ahead on other threads."""

    to_reader: Callable[[], pa.RecordBatchReader]


class Source(pyarrow.dataset.Dataset):
    """DuckDB can do little with nanoseconds, and passes on no filter about them. So they show as microseconds.

    That is but for times in the `exact` columns. `known` is a condition that the query implies, besides any that DuckDB
    passes on.
    """

    def __init__(self, scan: Scan, exact: Collection[str], known: Any = None) -> None:
        self._scan = scan
        self._known = known or Condition()
        self._schema = pa.schema(field.with_type(_shown_type(field.type, field.name in exact)) for field in scan.schema)
        if scan.has_symbols and _SYMBOLS_AS == "dictionary":
            coded = pa.field("symbol", pa.dictionary(pa.int32(), pa.string()))
            self._schema = self._schema.set(self._schema.get_field_index("symbol"), coded)
        #: What ended a read. DuckDB keeps only its text.
        self.failure: BaseException | None = None

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def scanner(self, columns: list[str] | None = None, filter: Any = None, **_: Any) -> _Scanner:
        """DuckDB leaves the filter to the scanner, which therefore applies all of it."""
        wanted = self._schema.names if columns is None else columns
        schema = pa.schema([self._schema.field(name) for name in wanted])
        return _Scanner(lambda: reader_of(schema, self._tables(wanted, filter)))

    def _tables(self, wanted: list[str], filter: Any) -> Iterator[pa.Table]:
        try:
            condition, filtered = self._implied(filter)
            columns = list(dict.fromkeys([*wanted, *filtered]))
            for table in self._scan.tables(columns, condition, symbols_as=_SYMBOLS_AS, empty_cells_as_null=True):
                shown = self._as_shown(table, condition)
                yield (shown if filter is None else shown.filter(filter)).select(wanted)
        except (Exception, KeyboardInterrupt) as error:
            self.failure = error
            raise

    def _implied(self, filter: Any) -> tuple[Any, list[str]]:
        """What a filter says of labels, and the columns that it needs."""
        if filter is None:
            return self._known, []
        _, (serialized,) = filter.__reduce__()
        condition, columns = Condition.of_arrow(serialized.to_pybytes()) or (Condition(), self._schema.names)
        return Condition.joining("and", [self._known, condition], False), columns

    def _as_shown(self, table: pa.Table, condition: Any) -> pa.Table:
        for at, name in enumerate(table.column_names):
            field = self._schema.field(name)
            if field.type == table.field(at).type:
                continue
            try:
                table = table.set_column(at, field, table.column(at).cast(field.type, safe=True))
            except pa.ArrowInvalid:
                if pa.types.is_timestamp(field.type):
                    raise FinerTimes(name, condition) from None
                flaw = f"column {name!r} has durations finer than a microsecond, which DuckDB cannot hold"
                raise InvalidInput(f"{flaw}; leave it out, or query it with scan") from None
        return table


def _shown_type(stored: pa.DataType, is_exact: bool) -> pa.DataType:
    if pa.types.is_timestamp(stored) and stored.unit == "ns" and not is_exact:
        return pa.timestamp("us", stored.tz)
    return pa.duration("us") if stored == pa.duration("ns") else stored
