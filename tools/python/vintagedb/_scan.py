"""Reads that give their rows in batches."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, Literal

import pyarrow as pa

from . import _native


class Scan:
    """A read of a library, a table or a panel whose commit and columns are settled. It can be made again and again.

    It pickles, and works after a fork. Arguments that cannot be read are refused when it is made.
    """

    def __init__(
        self, handle: Any, shape: Literal["library", "table", "panel"], name: str, options: dict[str, Any]
    ) -> None:
        snapshot, _, _ = _native.snapshot(handle, {"at_commit": options.get("at_commit")})
        self._arguments = (snapshot, shape, name, options | {"at_commit": None})
        self.has_symbols = shape == "library"
        self._by_process: dict[int, Any] = {}
        self.schema: pa.Schema = pa.table(self._own().outline()).schema

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_by_process": {}}

    def _own(self) -> Any:
        if os.getpid() not in self._by_process:
            self._by_process[os.getpid()] = _native.Scan(*self._arguments)
        return self._by_process[os.getpid()]

    def label_columns(self) -> list[str]:
        """The columns about which a condition can spare work."""
        return list(self._own().label_columns())

    def partitions(self, rows: int) -> list[Any]:
        """Parts of about this many rows, which `tables` takes as its `partition`."""
        return list(self._own().partitions(rows))

    def tables(
        self,
        columns: list[str] | None = None,
        condition: Any = None,
        limit: int | None = None,
        partition: Any = None,
        symbols_as: Literal["text", "dictionary", "views"] = "text",
        empty_cells_as_null: bool = False,
    ) -> Iterator[pa.Table]:
        """Some columns, batch by batch. A condition only spares work: rows that fail it may still come.

        `symbols_as` is the type of a library's `symbol` column. `empty_cells_as_null` is for a panel's NaN and "".
        """
        narrowing = {"columns": columns, "condition": condition, "limit": limit, "partition": partition}
        form = {"symbols_as": symbols_as, "empty_cells_as_null": empty_cells_as_null}
        return map(pa.table, self._own().batches(narrowing | form))

    def reader(self) -> pa.RecordBatchReader:
        """All its rows."""
        return reader_of(self.schema, self.tables())


def reader_of(schema: pa.Schema, tables: Iterator[pa.Table]) -> pa.RecordBatchReader:
    """The batches of some tables, each of which is made only when it is reached."""
    return pa.RecordBatchReader.from_batches(schema, (batch for table in tables for batch in table.to_batches()))
