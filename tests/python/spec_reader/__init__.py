"""A reader of a store's log and chunk files, written from SPEC.md alone. It shares no code with the engine.

It is slow, holds everything in memory, and leaves out recovery and most of the limits.
"""

from .abridge import abridged
from .primitives import Malformed
from .store import Store

__all__ = ["Malformed", "Store", "abridged"]
