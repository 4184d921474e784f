"""Tables: reference data, which has no valid_time but changes."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

import pyarrow as pa
from typing_extensions import Unpack

from . import _native, _settings
from ._errors import checked
from ._frames import Output, frame_out, table_in
from ._importing import Paths, TableImport, options_in, paths_in, receipt_out
from ._options import Part, Provenance, Where, metadata_change, only_named, part, warned, writing
from ._polars import lazy_frame
from ._results import Export, ImportReceipt, Receipt
from ._scan import Scan
from ._values import Names, Time, latest, listed

if TYPE_CHECKING:
    import polars as pl


class Rows(TypedDict, total=False):
    """The arguments of `Table.read` that choose rows and columns, which the other reads take by name."""

    columns: Iterable[str] | None
    where: Where
    at_commit: int | str | None
    exclude_reconstructed: bool


def _rows(as_of: Time | None, given: Rows, **others: Any) -> dict[str, Any]:
    only_named(dict(given), Rows.__annotations__)
    return part(as_of, Part(**given), **others)


class TableWriter:
    """The writes to a table, which need not exist yet."""

    def __init__(self, handle: Any, name: str) -> None:
        self._handle = handle
        self.name = name

    @checked
    def write(
        self,
        frame: Any,
        as_of: Time | None = None,
        *,
        key: str | Iterable[str] | None = None,
        **provenance: Unpack[Provenance],
    ) -> Receipt:
        """Store a `frame` as the whole table at `as_of`, by default now. Only the rows that change take space.

        `key` names the columns that identify a row, and is needed only in the first write. Without one, the rows keep
        their order, repeats included.

        `source`, `source_url`, `fetched_at`, `reconstructed`, `metadata`, `force`, `allow_future` and `skip_checks` are
        as in `Library.commit_vintage`.
        """
        options = writing(as_of, provenance, Provenance) | {"key": listed(key)}
        return warned(Receipt(*_native.table_write(self._handle, self.name, table_in(frame), options)))

    @checked
    def set_metadata(
        self,
        metadata: Mapping[str, Any],
        as_of: Time | None = None,
        *,
        always: bool = False,
        allow_future: bool = False,
    ) -> int | None:
        """Add or replace keys of its `metadata`, a dictionary in which the value None removes its key.

        `as_of`, `always` and `allow_future` are as in `Library.set_metadata`.
        """
        options = metadata_change(metadata, as_of, always, allow_future) | {"is_table": True}
        commit: int | None = _native.set_metadata(self._handle, self.name, None, options)
        return commit


class Table(TableWriter):
    """Reference data, such as a security master or an index's members. Each write is one commit."""

    def __repr__(self) -> str:
        return f"<Table {self.name!r}>"

    @property
    def key(self) -> list[str]:
        """The columns that identify a row. There may be none."""
        return list(_native.table_key(self._handle, self.name))

    def _read(self, question: str, output: Output, options: dict[str, Any]) -> Any:
        return frame_out(_native.table_read(self._handle, question, self.name, options), output, None)

    @checked
    def read(
        self,
        as_of: Time | None = None,
        *,
        provenance: bool = False,
        output: Output = "pandas",
        **others: Unpack[Rows],
    ) -> Any:
        """The table as known at `as_of`: sorted by its key, which comes first, or else as it was written.

        `where` has a value or a list for some columns of the key. `output` is "pandas", "polars" or "arrow". `columns`,
        `at_commit`, `exclude_reconstructed` and `provenance` are as in `Library.read_as_of`.
        """
        return self._read("read", output, _rows(as_of, others, provenance=provenance))

    @checked
    def batches(
        self, as_of: Time | None = None, *, provenance: bool = False, **others: Unpack[Rows]
    ) -> pa.RecordBatchReader:
        """The rows of `read` in Arrow batches. A table with a key is sorted whole, so it is one batch.

        `as_of`, `columns`, `where`, `at_commit`, `exclude_reconstructed` and `provenance` are as in `read`.
        """
        return Scan(self._handle, "table", self.name, _rows(as_of, others, provenance=provenance)).reader()

    @checked
    def scan(self, as_of: Time | None = None, *, provenance: bool = False, **others: Unpack[Rows]) -> "pl.LazyFrame":
        """The rows of `read` as a `polars.LazyFrame`, at the commit of this call.

        `as_of`, `columns`, `where`, `at_commit`, `exclude_reconstructed` and `provenance` are as in `read`.
        """
        return lazy_frame(Scan(self._handle, "table", self.name, _rows(as_of, others, provenance=provenance)))

    @checked
    def history(self, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Rows]) -> Any:
        """Every value that each row has had up to `as_of`, with its provenance and a `retracted` column.

        Without a key, `row_order` tells the rows apart. `columns`, `where`, `at_commit`, `exclude_reconstructed` and
        `output` are as in `read`.
        """
        return self._read("history", output, _rows(as_of, others))

    @checked
    def diff(self, since: Time, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Rows]) -> Any:
        """The rows that differ between what was known at `since` and at `as_of`, by default the latest.

        `change` says "added", "revised" or "removed", and each column comes as NAME_old and NAME_new. `columns`,
        `where`, `at_commit`, `exclude_reconstructed` and `output` are as in `read`.
        """
        return self._read("diff", output, _rows(as_of, others, since=latest(since)))

    @checked
    def vintages(
        self,
        as_of: Time | None = None,
        *,
        at_commit: int | str | None = None,
        exclude_reconstructed: bool = False,
        output: Output = "pandas",
    ) -> Any:
        """A row for each write up to `as_of`: its as_of, version, commit, provenance and rows changed.

        `at_commit`, `exclude_reconstructed` and `output` are as in `read`.
        """
        others = Rows(at_commit=at_commit, exclude_reconstructed=exclude_reconstructed)
        return self._read("vintages", output, _rows(as_of, others))

    @checked
    def describe(self, *, output: Output = "pandas") -> Any:
        """One row: its number of vintages, first and last as_of, and columns. `output` is as in `read`."""
        return self._read("describe", output, {})

    @checked
    def metadata(self, as_of: Time | None = None, *, at_commit: int | str | None = None) -> dict[str, Any]:
        """Its metadata as known at `as_of`. `at_commit` reads the store as it was after that commit or pin."""
        options = _rows(as_of, Rows(at_commit=at_commit), is_table=True)
        return dict(json.loads(_native.metadata(self._handle, self.name, None, options)))

    @checked
    def configure(self, **settings: Unpack[_settings.Settings]) -> int | None:
        """Change some settings, and return the commit, or None if nothing changes.

        `checks`, `columns`, `on_duplicate`, `keep_unchanged` and `stale_after` are as in `Library.configure`.
        """
        return _settings.configure(self._handle, "table", self.name, settings)

    def settings(self) -> dict[str, Any]:
        """Its settings, as `configure` takes them."""
        return _settings.settings(self._handle, "table", self.name)

    @checked
    def import_file(
        self,
        path: Paths,
        as_of: Time | None = None,
        *,
        key: Names = None,
        dry_run: bool = False,
        **options: Unpack[TableImport],
    ) -> ImportReceipt:
        """Store the files at `path` as the whole table at `as_of`. A `dry_run` only shows how they are read.

        The folder of a table's `export` is loaded with all its history, and its own key and columns.

        `columns` are those to keep besides the key, by default all. `key`, `source`, `source_url`, `fetched_at`,
        `reconstructed`, `metadata`, `force`, `allow_future` and `skip_checks` are as in `write`, and these as in
        `Library.import_file`:

        - Times: `tz`, `date_format` and `as_of_time`.
        - Layout: `header_row`, `skip_rows`, `sheet`, `records` and `encoding`.
        - Values: `rename`, `null`, `text`, `decimal` and `exact`.
        """
        given = options_in(TableImport, options, as_of=as_of, key=key, dry_run=dry_run)
        return receipt_out(_native.import_table(self._handle, self.name, paths_in(path), given))

    @checked
    def export(self, destination: str | os.PathLike[str], as_of: Time | None = None, **others: Unpack[Rows]) -> Export:
        """Write its history as Parquet files in the new folder `destination`.

        `as_of`, `columns`, `where`, `at_commit` and `exclude_reconstructed` narrow it, as in `read`.
        """
        return Export(*_native.table_export(self._handle, self.name, destination, _rows(as_of, others)))
