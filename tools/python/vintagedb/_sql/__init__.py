"""SQL over a snapshot, by DuckDB."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from .._errors import Error, InvalidInput, StorageError, require
from .._frames import Output, table_out
from .._scan import Scan
from . import names
from .database import connected
from .names import Relation

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None

# DuckDB would cut such a time short, to compare it with a column of microseconds.
_FINER_THAN_MICROSECONDS = re.compile(r":\d\d[.,]\d{7}")
_MISSING_TABLE = re.compile(r'Table with name ("?)(.*?)\1 does not exist')


def sql(handle: Any, text: str, parameters: Parameters, output: Output) -> Any:
    """The answer to a query of a snapshot's handle, or None for a statement without one."""
    duckdb = require("duckdb", extra="sql")
    if not isinstance(text, str):
        raise InvalidInput(f"argument query: give SQL as text, not a {type(text).__name__}")
    table_out(pa.table({}), output)
    query = _Query(handle, text, parameters)
    try:
        answer = query.answer()
    except duckdb.Error as error:
        raise query.explained(error) from error
    return None if answer is None else table_out(answer, output)


class _Query:
    """One query, and a scan for each table that it may name."""

    def __init__(self, handle: Any, text: str, parameters: Parameters) -> None:
        self._text = text
        self._parameters = _exact(parameters)
        self._relations = names.relations(handle)
        self._scans: dict[Relation, Scan] = {}
        # A name in the text may be that of a column, so a table that cannot be read is no error yet.
        self._refusals: dict[str, Error] = {}
        for relation in names.mentioned(self._relations, text):
            try:
                options = {"history": relation.schema == "history"}
                self._scans[relation] = Scan(handle, relation.shape, relation.name, options)
            except Error as error:
                self._refusals[str(relation).lower()] = error

    def answer(self) -> pa.Table | None:
        """First with labels in microseconds, so that filters on them narrow the read. Then exactly, if need be."""
        from .source import FinerTimes

        known = None
        if not _FINER_THAN_MICROSECONDS.search(f"{self._text} {self._parameters}"):
            try:
                return self._run(is_coarse=True)
            except FinerTimes as finer:
                known = finer.condition if self._has_one_scan() else None
        return self._run(is_coarse=False, known=known)

    def _run(self, is_coarse: bool, known: Any = None) -> pa.Table | None:
        from .source import Source

        sources = {relation: Source(scan, is_coarse, known) for relation, scan in self._scans.items()}
        try:
            with connected(self._text, sources) as connection:
                relation = connection.sql(self._text, params=self._parameters)
                answer = None if relation is None else relation.to_arrow_table()
        finally:
            for source in sources.values():
                if source.failure is not None:
                    raise source.failure from None
        coarse = {name for source in sources.values() for name in source.coarse_columns}
        return None if answer is None else _in_usual_types(answer, coarse)

    def _has_one_scan(self) -> bool:
        """Whether the filter of one scan is that of the whole query."""
        import duckdb

        from .source import Source

        sources = {relation: Source(scan, is_coarse=True) for relation, scan in self._scans.items()}
        with connected(self._text, sources) as connection, contextlib.suppress(duckdb.Error):
            if len(connection.extract_statements(self._text)) == 1:
                plan = connection.sql(f"EXPLAIN (FORMAT json) {self._text}", params=self._parameters).fetchall()
                return len(re.findall(r'"name": "\w*ARROW_SCAN', str(plan[0][1]))) == 1
        return False

    def explained(self, error: Exception) -> Error:
        """The package's exception for one of DuckDB's."""
        import duckdb

        if isinstance(error, duckdb.CatalogException) and (missing := _MISSING_TABLE.search(str(error))):
            name = missing[2].replace('""', '"')
            name = names.as_written(name, self._text)
            return self._refusals.get(name.lower()) or names.not_found(name, self._relations)
        kind = StorageError if isinstance(error, duckdb.OperationalError) else InvalidInput
        return kind(str(error))


def _exact(parameters: Any) -> Any:
    """DuckDB would drop a time's nanoseconds. As text they stay."""
    if isinstance(parameters, Mapping):
        return {name: _exact(value) for name, value in parameters.items()}
    if isinstance(parameters, list | tuple):
        return [_exact(value) for value in parameters]
    time = pd.Timestamp(parameters) if isinstance(parameters, np.datetime64) else parameters
    return time.isoformat() if isinstance(time, pd.Timestamp) and time.nanosecond else time


def _in_usual_types(answer: pa.Table, coarse: set[str]) -> pa.Table:
    """Labels go back to nanoseconds, and sums of integers, which DuckDB makes 128 bits wide, to 64 where they fit."""
    for at, field in enumerate(answer.schema):
        if field.name in coarse and pa.types.is_timestamp(field.type):
            usual = pa.timestamp("ns", field.type.tz)
        elif field.type == pa.decimal128(38, 0):
            usual = pa.int64()
        else:
            continue
        with contextlib.suppress(pa.ArrowInvalid):
            answer = answer.set_column(at, field.name, answer.column(at).cast(usual))
    return answer
