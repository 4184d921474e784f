"""SQL over a snapshot, by DuckDB."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from .._errors import Error, InvalidInput, StorageError, require
from .._frames import Output, table_out
from .._scan import Scan
from . import names
from .database import answer_to, connected, is_one_select
from .names import Relation
from .values import answer_out, parameters_in

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None

# DuckDB would cut such a time short, to compare it with a column of microseconds.
_FINER_THAN_MICROSECONDS = re.compile(r":\d\d[.,]\d{7}")
_MISSING_TABLE = re.compile(r'Table with name ("?)(.*?)\1 does not exist')


def sql(handle: Any, as_of_nanos: int | None, text: str, parameters: Parameters, output: Output) -> Any:
    """The answer to a query of a snapshot's handle, or None for a statement without one."""
    duckdb = require("duckdb", extra="sql")
    if not isinstance(text, str):
        raise InvalidInput(f"argument query: give SQL as text, not a {type(text).__name__}")
    table_out(pa.table({}), output)
    query = _Query(handle, text, parameters_in(parameters))
    try:
        answer = query.answer()
    except duckdb.Error as error:
        raise query.explained(error, as_of_nanos) from error
    if answer is not None and output == "polars" and len(set(answer.column_names)) < answer.num_columns:
        raise InvalidInput(f"polars needs a name for each column, and the answer has {answer.column_names}; use AS")
    return None if answer is None else table_out(answer, output)


class _Query:
    """One query, and a scan for each table that it may name."""

    def __init__(self, handle: Any, text: str, parameters: Parameters) -> None:
        self._text = text
        self._parameters = parameters
        self._words = f"{text} {parameters}"
        self._relations = names.relations(handle)
        self._scans: dict[Relation, Scan] = {}
        # A name in the text may be that of a column, so a table that cannot be read is no error yet.
        self._refusals: dict[str, Error] = {}
        for relation in names.mentioned(self._relations, self._words):
            try:
                options = {"history": relation.schema == "history"}
                self._scans[relation] = Scan(handle, relation.shape, relation.name, options)
            except Error as error:
                self._refusals[str(relation).lower()] = error
        self._types = {field.name: field.type for scan in self._scans.values() for field in scan.schema}

    def answer(self) -> pa.Table | None:
        """Runs it with times in microseconds, and again for each column that turns out to need nanoseconds."""
        from .source import FinerTimes

        only_reads = is_one_select(self._text)
        if not only_reads or _FINER_THAN_MICROSECONDS.search(self._words):
            return self._run(only_reads, exact=self._types)
        exact: set[str] = set()
        known = None
        while True:
            try:
                return self._run(only_reads, exact, known)
            except FinerTimes as finer:
                known = finer.condition if self._has_one_scan(exact) else None
                exact.add(finer.column)

    def _sources(self, exact: Collection[str], known: Any = None) -> dict[Relation, Any]:
        from .source import Source

        return {relation: Source(scan, exact, known) for relation, scan in self._scans.items()}

    def _run(self, only_reads: bool, exact: Collection[str], known: Any = None) -> pa.Table | None:
        sources = self._sources(exact, known)
        try:
            with connected(sources, only_reads) as connection:
                answer = answer_to(connection, self._text, self._parameters)
        finally:
            for source in sources.values():
                if source.failure is not None:
                    raise source.failure from None
        return None if answer is None else answer_out(answer, self._types)

    def _has_one_scan(self, exact: Collection[str]) -> bool:
        """Whether the filter of one scan is that of the whole query."""
        with connected(self._sources(exact), only_reads=True) as connection:
            query = connection.extract_statements(self._text)[-1].query.lstrip("; \t\r\n")
            plan = connection.sql(f"EXPLAIN (FORMAT json) {query}", params=self._parameters).fetchall()
        return len(re.findall(r'"name": "\w*ARROW_SCAN', str(plan[0][1]))) == 1

    def explained(self, error: Exception, as_of_nanos: int | None) -> Error:
        """The package's exception for one of DuckDB's."""
        import duckdb

        message = str(error)
        if isinstance(error, duckdb.CatalogException) and (missing := _MISSING_TABLE.search(message)):
            name = names.as_written(missing[2].replace('""', '"'), self._text)
            if name.lower() in self._refusals:
                return self._refusals[name.lower()]
            if name not in map(str, self._scans):
                as_of = None if as_of_nanos is None else pd.Timestamp(as_of_nanos, tz="UTC")
                return names.not_found(name, self._relations, as_of)
        if isinstance(error, duckdb.BinderException) and "_NS" in message:
            message += "\nA column here is in nanoseconds; cut it to microseconds, as in as_of::timestamptz"
        return (StorageError if isinstance(error, duckdb.OperationalError) else InvalidInput)(message)
