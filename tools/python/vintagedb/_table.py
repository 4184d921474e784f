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
        key: str | Iterable[str] | None = None,
        **provenance: Unpack[Provenance],
    ) -> Receipt:
        """Store a frame as the whole table at `as_of`, by default now. Only the rows that change take space.

        `key` names the columns that identify a row, and is needed only in the first write. Without one, the rows keep
        their order, repeats included. It also takes `source`, `source_url`, `fetched_at`, `reconstructed`, `force`,
        `allow_future`, `skip_checks` and `metadata`.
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
        """Add or replace keys of the table's metadata. See `Library.set_metadata`."""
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

        It also takes `columns`, `where` with a value or a list for some columns of the key, `at_commit` and
        `exclude_reconstructed`.
        """
        return self._read("read", output, _rows(as_of, others, provenance=provenance))

    @checked
    def batches(
        self, as_of: Time | None = None, *, provenance: bool = False, **others: Unpack[Rows]
    ) -> pa.RecordBatchReader:
        """The rows of `read` in batches. A table with a key is sorted whole, so it is one batch."""
        return Scan(self._handle, "table", self.name, _rows(as_of, others, provenance=provenance)).reader()

    @checked
    def scan(self, as_of: Time | None = None, *, provenance: bool = False, **others: Unpack[Rows]) -> "pl.LazyFrame":
        """The rows of `read` as a `polars.LazyFrame`, at the commit of this call."""
        return lazy_frame(Scan(self._handle, "table", self.name, _rows(as_of, others, provenance=provenance)))

    @checked
    def history(self, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Rows]) -> Any:
        """Every value that each row has had, with its provenance and a `retracted` column.

        Without a key, `row_order` tells the rows apart.
        """
        return self._read("history", output, _rows(as_of, others))

    @checked
    def diff(self, since: Time, as_of: Time | None = None, *, output: Output = "pandas", **others: Unpack[Rows]) -> Any:
        """The rows added, revised and removed between two as_of: `change`, and each column as NAME_old and NAME_new."""
        return self._read("diff", output, _rows(as_of, others, since=latest(since)))

    @checked
    def vintages(
        self, as_of: Time | None = None, *, at_commit: int | str | None = None, output: Output = "pandas"
    ) -> Any:
        """A row for each write: as_of, version, commit, provenance and rows changed."""
        return self._read("vintages", output, _rows(as_of, Rows(at_commit=at_commit)))

    @checked
    def describe(self, *, output: Output = "pandas") -> Any:
        """One row: its number of vintages, first and last as_of, and columns."""
        return self._read("describe", output, {})

    @checked
    def metadata(self, as_of: Time | None = None, at_commit: int | str | None = None) -> dict[str, Any]:
        """Its metadata as known at `as_of`."""
        options = _rows(as_of, Rows(at_commit=at_commit), is_table=True)
        return dict(json.loads(_native.metadata(self._handle, self.name, None, options)))

    @checked
    def configure(self, **settings: Unpack[_settings.Settings]) -> int | None:
        """Change some settings. See `Library.configure`."""
        return _settings.configure(self._handle, "table", self.name, settings)

    def settings(self) -> dict[str, Any]:
        """Its settings, as `configure` takes them."""
        return _settings.settings(self._handle, "table", self.name)

    @checked
    def import_file(
        self,
        path: Paths,
        as_of: Time | None = None,
        key: Names = None,
        *,
        dry_run: bool = False,
        **options: Unpack[TableImport],
    ) -> ImportReceipt:
        """Store files as the whole table at `as_of`, as `write` stores a frame.

        It takes the provenance of `write`, and the arguments of `Library.import_file` for layout and values.
        """
        given = options_in(TableImport, options, as_of=as_of, key=key, dry_run=dry_run)
        return receipt_out(_native.import_table(self._handle, self.name, paths_in(path), given))

    @checked
    def export(self, destination: str | os.PathLike[str], as_of: Time | None = None, **others: Unpack[Rows]) -> Export:
        """Write the whole history to a new folder of Parquet files."""
        return Export(*_native.table_export(self._handle, self.name, destination, _rows(as_of, others)))
