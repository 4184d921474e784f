"""An embedded store of what a value was (valid_time) and when it became known (as_of). Start at `open`."""

from . import entsoe, migrate
from ._backend import PanelBackend
from ._errors import Busy, Corrupt, Error, InvalidInput, NotFound, StorageError
from ._library import Instrument, Library
from ._native import __version__
from ._panel import Panel
from ._picture import Picture
from ._results import Backup, Compaction, LoadReceipt, PanelInfo, Receipt, Salvage, VariableInfo, Verification
from ._store import Store, Transaction, open, salvage

__all__ = [
    "Backup",
    "Busy",
    "Compaction",
    "Corrupt",
    "Error",
    "Instrument",
    "InvalidInput",
    "Library",
    "LoadReceipt",
    "NotFound",
    "Panel",
    "PanelBackend",
    "PanelInfo",
    "Picture",
    "Receipt",
    "Salvage",
    "StorageError",
    "Store",
    "Transaction",
    "VariableInfo",
    "Verification",
    "__version__",
    "entsoe",
    "migrate",
    "open",
    "salvage",
]
