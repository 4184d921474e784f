"""What the benchmark asks of every system."""

import importlib
from pathlib import Path
from typing import Any


class System:
    """Opens the store at a path, or creates it.

    `notes` is what an application would keep in memory beside the store. A fresh process is given them for free.
    """

    modules: tuple[str, ...] = ()
    counts_in_ratios = True

    def __init__(self, path: Path, notes: dict[str, Any] | None = None) -> None:
        self.path, self.notes = path, notes or {}
        self.open()

    @classmethod
    def preload(cls) -> None:
        """Imports what opening and reading would import."""
        for module in cls.modules:
            importlib.import_module(module)

    def open(self) -> None:
        """Takes hold of the store."""

    def take_notes(self) -> None:
        """Brings `notes` up to date. It is called before each measure, and is not timed."""

    def close(self) -> None:
        """Lets go of the store."""


class VintageDBStore(System):
    modules = ("vintagedb",)

    def open(self) -> None:
        import vintagedb

        self.store = vintagedb.open(self.path)

    def close(self) -> None:
        self.store.close()
