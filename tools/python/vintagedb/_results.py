"""What calls return beside frames and datasets."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Receipt:
    """What became of one vintage.

    - `outcome` is "written", "unchanged" where it would change nothing, or "exists" where its as_of is held.
    - `version` is that of the vintage that was written, that exists, or that is in effect, if any.
    - `commit` is None where nothing was written.
    - `rows_changed` counts the rows added, revised or removed.
    - `duplicates_dropped` counts the rows left out because a later one has the same valid_time and keys.
    - `differs` says, where a vintage with its as_of was kept, whether the frame is other than it.
    """

    outcome: Literal["written", "unchanged", "exists"]
    version: int | None
    commit: int | None
    rows_changed: int
    duplicates_dropped: int
    differs: bool


@dataclass(frozen=True)
class LoadReceipt:
    """What became of the vintages of a bulk load. `commit` is None where nothing was written.

    The frame had so many `symbols`. Of their vintages, `written` were stored, `unchanged` would change nothing, and
    `existing` have an as_of that is held; `differing` counts those of the last with other content. `rows_changed` and
    `duplicates_dropped` are as in `Receipt`, for all together.
    """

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

    It read so many `files` and `rows`. `layout` says how they were understood, and `preview` has the first rows as they
    are stored. `commit`, `symbols`, `written`, `unchanged`, `existing`, `differing`, `rows_changed` and
    `duplicates_dropped` are as in `LoadReceipt`.
    """

    files: int
    rows: int
    layout: str = field(repr=False)
    preview: pd.DataFrame = field(repr=False, compare=False)

    def __str__(self) -> str:
        preview = "" if self.preview.empty else self.preview.to_string(index=False)
        return "\n".join(filter(None, [self.layout, preview, repr(self)]))


@dataclass(frozen=True)
class VariableInfo:
    """A panel's variable, without its cells.

    `dims` names its axes, `dtype` is the type of its cells, and `attrs` has its attributes. `is_coordinate` says
    whether xarray has it among the coordinates.
    """

    dims: tuple[str, ...]
    dtype: np.dtype[Any]
    attrs: dict[str, Any]
    is_coordinate: bool


@dataclass(frozen=True)
class PanelInfo:
    """A panel without its cells.

    - `time_dim` and `symbol_dim` name its two axes, `times` and `symbols` are their labels, and `time_attrs` and
      `symbol_attrs` their attributes.
    - `further_labels` and `further_attrs` have the same for each further axis, by its name.
    - `variables` describes each variable by its name, and `attrs` has the panel's own attributes.
    - `grid` is the times and symbols in a chunk.
    - `as_of` and `commit` are those of its last change.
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
    """What `Store.verify` found sound: the log's `commits` and `log_bytes`, panels' `chunks`, and `index_entries`."""

    commits: int
    log_bytes: int
    chunks: int
    index_entries: int


@dataclass(frozen=True)
class Backup:
    """A backup has so many `commits`. It lacked `commits_copied` of them, and `bytes_copied` of log and chunks."""

    commits: int
    commits_copied: int
    bytes_copied: int


@dataclass(frozen=True)
class Export:
    """How many `rows` an `export` wrote, and in how many Parquet `files`."""

    rows: int
    files: int


@dataclass(frozen=True)
class Extraction:
    """How many `symbols`, `tables` and `panels` `Snapshot.extract` wrote."""

    symbols: int
    tables: int
    panels: int


@dataclass(frozen=True)
class Compaction:
    """What `Store.compact` wrote: a store with so many `commits`.

    `vintages_discarded` counts the vintages that it left out, and `panel_changes_discarded` the changes of panels that
    it left out, or left without their cells.
    """

    commits: int
    vintages_discarded: int
    panel_changes_discarded: int


@dataclass(frozen=True)
class Vacuum:
    """What `Store.vacuum` did, or in a dry run would.

    `bytes_freed` is how much smaller the store is, which a dry run mostly puts too low. `bytes_needed` is the free room
    that it asks for before it starts. `commits`, `vintages_discarded` and `panel_changes_discarded` are as in
    `Compaction`.
    """

    commits: int
    vintages_discarded: int
    panel_changes_discarded: int
    bytes_freed: int
    bytes_needed: int


@dataclass(frozen=True)
class Repair:
    """What `repair` did to a store, which has so many `commits`.

    `places_mended` counts the damaged pieces that it took from the backup, and `bytes_copied` is their size.
    """

    commits: int
    places_mended: int
    bytes_copied: int


@dataclass(frozen=True)
class Salvage:
    """A salvaged store has so many `commits`. `losses` has a line for each thing that it lacks, and why."""

    commits: int
    losses: list[str]
