"""What calls return beside frames and datasets."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Receipt:
    """What became of one vintage. `commit` is None where nothing was written.

    `differs` says, where a vintage with its as_of was kept, whether the frame is other than it.
    """

    outcome: Literal["written", "unchanged", "exists"]
    version: int | None
    commit: int | None
    rows_changed: int
    duplicates_dropped: int
    differs: bool


@dataclass(frozen=True)
class LoadReceipt:
    """What became of the vintages of a bulk load. `differing` counts the existing ones with other content."""

    commit: int | None
    symbols: int
    written: int
    unchanged: int
    existing: int
    differing: int
    rows_changed: int
    duplicates_dropped: int


@dataclass(frozen=True, kw_only=True)
class ImportReceipt(LoadReceipt):
    """What `import_file` stored, or in a dry run would. A write to a table or a panel counts as one vintage.

    `layout` says how the files were understood, and `preview` has the first of their `rows` as they are stored.
    """

    files: int
    rows: int
    layout: str = field(repr=False)
    preview: pd.DataFrame = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.layout}\n{self.preview.to_string(index=False)}\n{self!r}"


@dataclass(frozen=True)
class VariableInfo:
    """A panel's variable, without its cells."""

    dims: tuple[str, ...]
    dtype: np.dtype[Any]
    attrs: dict[str, Any]
    is_coordinate: bool


@dataclass(frozen=True)
class PanelInfo:
    """A panel without its cells. `as_of` and `commit` are those of its last change.

    `further_labels` and `further_attrs` have each axis besides time and symbol, by its name.
    """

    time_dim: str
    symbol_dim: str
    times: pd.Index
    symbols: pd.Index
    time_attrs: dict[str, Any]
    symbol_attrs: dict[str, Any]
    variables: dict[str, VariableInfo]
    attrs: dict[str, Any]
    grid: tuple[int, int]
    as_of: pd.Timestamp
    commit: int
    further_labels: dict[str, pd.Index] = field(default_factory=dict)
    further_attrs: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Verification:
    """What `verify` checked and found sound."""

    commits: int
    log_bytes: int
    chunks: int
    index_entries: int


@dataclass(frozen=True)
class Backup:
    """The commits in a backup, and what it lacked."""

    commits: int
    commits_copied: int
    bytes_copied: int


@dataclass(frozen=True)
class Export:
    """What `Library.export` wrote."""

    rows: int
    files: int


@dataclass(frozen=True)
class Extraction:
    """How many symbols, tables and panels `Snapshot.extract` wrote."""

    symbols: int
    tables: int
    panels: int


@dataclass(frozen=True)
class Compaction:
    """The commits in a compacted store, and what was left out."""

    commits: int
    vintages_discarded: int
    panel_changes_discarded: int


@dataclass(frozen=True)
class Vacuum:
    """What `Store.vacuum` left out and freed, or would, and the room that it asks for before it starts."""

    commits: int
    vintages_discarded: int
    panel_changes_discarded: int
    bytes_freed: int
    bytes_needed: int


@dataclass(frozen=True)
class Repair:
    """The commits in a repaired store, and what came from its backup."""

    commits: int
    places_mended: int
    bytes_copied: int


@dataclass(frozen=True)
class Salvage:
    """The commits in a salvaged store, and each thing that it lacks."""

    commits: int
    losses: list[str]
