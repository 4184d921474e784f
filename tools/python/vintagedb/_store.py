"""Opening a store, transactions, and upkeep."""

from __future__ import annotations

import contextlib
import datetime as dt
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._cache import P, T, cached
from ._errors import InvalidInput, NotFound, checked
from ._frames import Output, frame_out
from ._instrument import Instrument
from ._library import Library
from ._library_writer import LibraryWriter
from ._panel_writer import PanelWriter
from ._reads import Reads
from ._results import Backup, Compaction, Repair, Salvage, Vacuum, Verification
from ._snapshot import Snapshot
from ._table import TableWriter
from ._values import Length, Time, latest, length, listed, moment, plain

PathLike = str | os.PathLike[str]


@checked
def open(path: PathLike, read_only: bool = False, timeout: float = 30, *, create: bool = True) -> Store:
    """Open the store in the directory `path`. A missing one is created, unless `create` is off or `read_only` is set.

    With `read_only` it refuses writes. A write waits `timeout` seconds for another writer. Each read sees every commit
    that was acknowledged before it.
    """
    path = os.path.expanduser(path)
    return Store(_native.Handle(path, read_only, create, timeout), Path(path).absolute())


@checked
def salvage(path: PathLike, destination: PathLike) -> Salvage:
    """Copy all that is provably intact in the store at `path` to a new one at `destination`, and list what is not."""
    return Salvage(*_native.salvage(path, destination))


@checked
def repair(path: PathLike, backup: PathLike) -> Repair:
    """Mend the damaged bytes of the store at `path` from a backup that has them.

    `backup` is the path of one that was made since the last vacuum. The commits made since that backup stay.
    """
    return Repair(*_native.repair(os.path.expanduser(path), os.path.expanduser(backup)))


class Transaction:
    """Changes that become one commit. After the `with` block, `commit` is its number, or None if nothing changed."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.commit: int | None = None

    def __repr__(self) -> str:
        return f"<Transaction, commit {self.commit}>"

    def __getitem__(self, name: str) -> LibraryWriter:
        return self.library(name)

    def library(self, name: str) -> LibraryWriter:
        """The library of this `name`, as `transaction[name]` gives it."""
        return LibraryWriter(self._handle, name)

    @checked
    def create_library(
        self, name: str, mode: str = "merge", *, keys: str | Iterable[str] | None = None
    ) -> LibraryWriter:
        """Create a library as part of this commit. `name`, `mode` and `keys` are as in `Store.create_library`."""
        self._handle.create_library(name, mode, listed(keys) or [])
        return self[name]

    @checked
    def instrument(self, id: str) -> Instrument:
        """The series that an `id` of the symbology stands for, to write to."""
        return Instrument(self._handle, LibraryWriter, id)

    def table(self, name: str) -> TableWriter:
        """The table of this `name`, which need not exist yet."""
        return TableWriter(self._handle, name)

    def panel(self, name: str) -> PanelWriter:
        """The panel of this `name`, which need not exist yet."""
        return PanelWriter(self._handle, name)


class Store(Reads):
    """An open store; see `vintagedb.open`. Any thread may use it. After a fork, open it again."""

    def __repr__(self) -> str:
        try:
            tables = f", tables {names}" if (names := self.tables()) else ""
            contents = f"libraries {self.libraries()}{tables}, panels {self.panels()}"
            return f"<Store {str(self.path)!r}: commit {self.last_commit()}, {contents}>"
        except InvalidInput:
            return f"<Store {str(self.path)!r}, closed>"

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store. Every commit is durable already."""
        self._handle.close()

    def release(self) -> None:
        """Publish this handle's part of the index. An idle handle holds no lock, so there is none to let go."""
        self._handle.release()

    def last_commit(self) -> int:
        """The number of the newest commit, or 0 in a new store."""
        return int(self._handle.last_commit())

    @checked
    def commits(self, since: int | Time | Length | None = None, *, output: Output = "pandas") -> Any:
        """A row for each commit, with its time and what it did to what.

        `since` leaves out the earlier ones, and is as in `changes`. `output` is "pandas", "polars" or "arrow".
        """
        return frame_out(_native.commits(self._handle, _since(since)), output, "commit")

    @checked
    def status(self, *, output: Output = "pandas") -> Any:
        """A row for each symbol, table and panel: its last valid_time, as_of and fetch, and whether it is `stale`.

        `output` is "pandas", "polars" or "arrow".
        """
        return frame_out(_native.status(self._handle), output, None)

    @checked
    def changes(self, since: int | Time | Length = "24h", *, output: Output = "pandas") -> Any:
        """A row for each symbol, table and panel touched `since` a commit, a pin, a time or a length of time ago.

        It counts the rows `added`, `revised` and `removed`, gives their range of valid_times, and says whether the past
        was `rewritten` by a backfill, a force, a revert or a drop. `output` is "pandas", "polars" or "arrow".
        """
        return frame_out(_native.changes(self._handle, _since(since)), output, None)

    @checked
    def at(
        self,
        at_commit: int | str | None = None,
        as_of: Time | None = None,
        *,
        stored_by: Time | None = None,
        worker_path: PathLike | None = None,
    ) -> Snapshot:
        """A snapshot of the commit or pin `at_commit`, by default the newest.

        In place of that, `stored_by` takes the last commit made by that time. With `as_of`, nothing that became known
        later shows in it. `worker_path` is where other processes find the store, or a backup of it, when the snapshot
        is pickled; the default is this store's path.
        """
        elsewhere = None if worker_path is None else os.path.abspath(os.path.expanduser(worker_path))
        options = moment(as_of, None, at_commit) | {"stored_by": latest(stored_by), "worker_path": elsewhere}
        return Snapshot(self.path, *_native.snapshot(self._handle, options))

    @checked
    def create_library(self, name: str, mode: str = "merge", *, keys: str | Iterable[str] | None = None) -> Library:
        """Create the library `name`, or return it if it exists with this mode and these keys.

        `mode` is "merge" for releases that revise some rows, "replace" for releases of the whole series, "degenerate"
        for bars that are known from their fetch, or "events" for rows that may share a time. `keys` are the columns
        that identify a row besides its valid_time, such as a fuel or a member.
        """
        self._handle.create_library(name, mode, listed(keys) or [])
        return Library(self._handle, name)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Hold the writer's lock, and commit all changes of the `with` block at once, or none if it raises."""
        handle = self._handle.begin()
        try:
            transaction = Transaction(handle)
            yield transaction
            transaction.commit = handle.commit()
        finally:
            handle.close()

    @checked
    def load_symbology(self, path: PathLike) -> int | None:
        """Replace the instrument ids, prefix rules and curves with those of the TOML file at `path`.

        Returns the commit, or None if the text is the same.
        """
        if not Path(path).is_file():
            raise NotFound(f"there is no file {str(path)!r}; check the path")
        return self._handle.load_symbology(Path(path).read_text(encoding="utf-8"))

    @checked
    def revert(self, commit: int) -> int:
        """Make the changes of a `commit` count as never stored, and return the commit that does so."""
        return int(self._handle.revert(commit))

    @checked
    def pin(self, name: str, commit: int | None = None) -> int:
        """Give a `commit`, by default the newest, a `name` for `at_commit` to take. Returns its number."""
        return int(self._handle.pin(name, commit))

    @checked
    def unpin(self, name: str) -> int:
        """Remove the pin `name`, as a commit."""
        return int(self._handle.unpin(name))

    def pins(self) -> dict[str, int]:
        """The commit of each pin."""
        return dict(self._handle.pins())

    @checked
    def drop_library(self, name: str) -> int:
        """Remove the library `name` and its symbols, as a commit."""
        return int(self._handle.drop_library(name))

    @checked
    def drop_symbol(self, library: str, symbol: str) -> int:
        """Remove a `symbol` from a `library`, as a commit."""
        if symbol is None:
            raise InvalidInput("argument symbol: name the symbol to drop")
        return int(self._handle.drop_symbol(library, symbol))

    @checked
    def drop_panel(self, name: str) -> int:
        """Remove the panel `name`, as a commit."""
        return int(self._handle.drop_panel(name))

    @checked
    def drop_table(self, name: str) -> int:
        """Remove the table `name`, as a commit."""
        return int(self._handle.drop_table(name))

    @checked
    def rename_library(self, old: str, new: str) -> int:
        """Give the library `old` the name `new` at every as_of, as a commit. Earlier commits keep the old name."""
        return int(self._handle.rename_library(old, new))

    @checked
    def rename_table(self, old: str, new: str) -> int:
        """Give the table `old` the name `new`, as `rename_library` does."""
        return int(self._handle.rename_table(old, new))

    @checked
    def rename_panel(self, old: str, new: str) -> int:
        """Give the panel `old` the name `new`, as `rename_library` does."""
        return int(self._handle.rename_panel(old, new))

    def cached(
        self, namespace: str | None = None, *, ttl: Length | None = "24h", ignore: Iterable[str] = ()
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """A decorator that keeps the frames a function returns, by its arguments, for `ttl` or with None for ever.

        They are kept under `namespace`, by default the function's module and name. `ignore` names arguments that are no
        part of the key, such as a client. The decorated function has a `cache_clear()`.
        """
        if callable(namespace):
            raise InvalidInput("write the decorator with brackets: @store.cached()")
        return cached(self._handle, namespace, length(ttl), listed(ignore) or [])

    def reconcile_orphans(self) -> list[str]:
        """Remove the chunk files that a crash left and no commit names, and return their names."""
        return list(_native.reconcile_orphans(self._handle))

    def verify(self) -> Verification:
        """Check every checksum, and the index against the log. Damage raises `Corrupt`, which lists it all."""
        return Verification(*_native.verify(self._handle))

    def rebuild(self) -> int:
        """Make the index anew from the log, and return the number of commits."""
        return int(_native.rebuild(self._handle))

    @checked
    def upgrade(self) -> int | None:
        """Move the store to the newest format, which older releases cannot open.

        Returns the commit, or None if the store is in that format. The first write that needs it does the same.
        """
        commit: int | None = _native.upgrade(self._handle)
        return commit

    @checked
    def backup(self, destination: PathLike) -> Backup:
        """Make a consistent copy at `destination`, even beside a writer, or bring an earlier one there up to date."""
        return Backup(*_native.backup(self._handle, destination))

    @checked
    def compact(self, destination: PathLike, *, discard_replaced_cells: bool = False) -> Compaction:
        """Write a new store at `destination` without what was dropped or reverted. Commit numbers and pins stay.

        `discard_replaced_cells` also leaves out the cells that panels have overwritten or cut since the highest pinned
        commit. Such a panel can then be read only as it is now and at the pins.
        """
        return Compaction(*_native.compact(self._handle, destination, discard_replaced_cells))

    @checked
    def vacuum(self, *, discard_replaced_cells: bool = False, dry_run: bool = False) -> Vacuum:
        """Do what `compact` does in place, beside readers and writers.

        `discard_replaced_cells` is as in `compact`. A `dry_run` only estimates what it would free, and the room it
        needs.
        """
        return Vacuum(*_native.vacuum(self._handle, discard_replaced_cells, dry_run))


def _since(since: int | Time | Length | None) -> dict[str, Any]:
    is_time = isinstance(since, dt.date | np.datetime64 | pd.Period)
    return {"time" if is_time else "since": plain(since)}
