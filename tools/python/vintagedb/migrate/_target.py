"""The store that a migration writes to."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TypeAlias

from .. import _store
from .._store import Store

Target: TypeAlias = "Store | str | os.PathLike[str]"


def opened(store: Target) -> AbstractContextManager[Store]:
    """Open a path for the length of a block. A store that the caller opened stays open."""
    return nullcontext(store) if isinstance(store, Store) else _store.open(store)


def exists(path: str | os.PathLike[str]) -> bool:
    """Whether there is anything at a path, other than an empty folder."""
    path = os.path.expanduser(path)
    return os.path.exists(path) and not (os.path.isdir(path) and not os.listdir(path))


@contextmanager
def inspected(store: Target | None) -> Iterator[Store]:
    """Open a store only to look at it. An empty one in a temporary folder stands for one that does not exist yet."""
    with ExitStack() as stack:
        if isinstance(store, Store):
            yield store
        elif store is not None and exists(store):
            yield stack.enter_context(_store.open(store, read_only=True))
        else:
            yield stack.enter_context(_store.open(stack.enter_context(tempfile.TemporaryDirectory())))
