"""An embedded store of what a value was (valid_time) and when it became known (as_of). Start at `open`."""

from . import entsoe, migrate
from ._backend import PanelBackend
from ._errors import Busy, Corrupt, Error, InvalidInput, NotFound, StorageError
from ._features import Feature
from ._instrument import Instrument
from ._library import Library
from ._library_writer import LibraryWriter
from ._native import __version__
from ._panel import Panel
from ._panel_writer import PanelWriter
from ._picture import Picture
from ._results import (
    Backup,
    Compaction,
    Export,
    Extraction,
    ImportReceipt,
    LoadReceipt,
    PanelInfo,
    Receipt,
    Repair,
    Salvage,
    Vacuum,
    VariableInfo,
    Verification,
)
from ._snapshot import Snapshot
from ._store import Store, Transaction, open, repair, salvage
from ._table import Table, TableWriter

__all__ = [
    "Backup",
    "Busy",
    "Compaction",
    "Corrupt",
    "Error",
    "Export",
    "Extraction",
    "Feature",
    "ImportReceipt",
    "Instrument",
    "InvalidInput",
    "Library",
    "LibraryWriter",
    "LoadReceipt",
    "NotFound",
    "Panel",
    "PanelBackend",
    "PanelInfo",
    "PanelWriter",
    "Picture",
    "Receipt",
    "Repair",
    "Salvage",
    "Snapshot",
    "StorageError",
    "Store",
    "Table",
    "TableWriter",
    "Transaction",
    "Vacuum",
    "VariableInfo",
    "Verification",
    "__version__",
    "entsoe",
    "migrate",
    "open",
    "repair",
    "salvage",
]
