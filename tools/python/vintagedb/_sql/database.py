"""The DuckDB database in which a query runs. No query sees what another has made or set."""

from __future__ import annotations

import contextlib
import ctypes
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from .names import Relation, quoted

# Starting a database takes longer than a small query. So this list keeps one, for queries that can change nothing.
_shared: list[Any] = []


def _leave_to_parent() -> None:
    """A forked child has none of the database's threads, and closing it would wait for them."""
    for database in _shared:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(database))
    _shared.clear()


os.register_at_fork(after_in_child=_leave_to_parent)


def _start() -> Any:
    import duckdb

    # DuckDB makes the folder when a query outgrows memory, by default in the working directory.
    spill = os.path.join(tempfile.gettempdir(), f"vintagedb-sql-{uuid.uuid4()}")
    database = duckdb.connect(config={"temp_directory": spill})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL python_enable_replacements = false")
    # DuckDB takes every scan for tiny, and would then make an ASOF JOIN by comparing each pair of rows.
    database.execute("SET GLOBAL asof_loop_join_threshold = 0")
    return database


def _cursor() -> Any:
    if not _shared:
        _shared.append(_start())
    return _shared[0].cursor()


def is_one_select(query: str) -> bool:
    """Whether a query only reads, and so can be run again."""
    import duckdb

    with _cursor() as connection:
        return [it.type for it in connection.extract_statements(query)] == [duckdb.StatementType.SELECT]


@contextlib.contextmanager
def connected(sources: Mapping[Relation, Any], only_reads: bool) -> Iterator[Any]:
    """A connection for one query, with these sources as its tables."""
    may_share = only_reads and all(relation.schema == "main" for relation in sources)
    with _cursor() if may_share else _start() as connection:
        for relation, source in sources.items():
            _register(connection, relation, source)
        yield connection


def answer_to(connection: Any, query: str, parameters: Any) -> Any:
    """A query's Arrow table, or None for a statement without one.

    DuckDB may give a long task to the thread that asks, and then misses Ctrl-C. So another thread asks.
    """

    def ask() -> Any:
        relation = connection.sql(query, params=parameters)
        return None if relation is None else relation.to_arrow_table()

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            return asking.result()
        finally:
            # An interrupt is lost on a query that has not begun.
            while not asking.done():
                connection.interrupt()
                wait([asking], timeout=0.05)


def _register(connection: Any, relation: Relation, source: Any) -> None:
    if relation.schema == "main":
        connection.register(relation.name, source)
        return
    # DuckDB registers objects in one schema alone. No name in a store has a control character.
    inner = f"{relation.schema}\t{relation.name}"
    connection.register(inner, source)
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {relation.schema}")
    connection.execute(f"CREATE VIEW {relation.schema}.{quoted(relation.name)} AS FROM {quoted(inner)}")
