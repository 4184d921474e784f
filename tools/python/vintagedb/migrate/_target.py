"""The store that a migration writes to."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext

import vintagedb


def opened(store: vintagedb.Store | str | os.PathLike[str]) -> AbstractContextManager[vintagedb.Store]:
    """Open a path for the length of a block. A store that the caller opened stays open."""
    return nullcontext(store) if isinstance(store, vintagedb.Store) else vintagedb.open(store)
