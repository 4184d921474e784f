"""The exceptions, by what the caller does next."""

import functools
import importlib
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Error(Exception):
    """Any error of VintageDB."""


class InvalidInput(Error, ValueError):
    """The arguments or data were refused, and the store is as it was."""


class NotFound(Error, LookupError):
    """No such store, library, symbol, panel, column, commit or pin."""


class Busy(Error, TimeoutError):
    """Another writer held the store for the whole timeout."""


class Corrupt(Error):
    """The store is damaged, or of a newer format."""


class StorageError(Error, OSError):
    """The disk or an outside service failed."""


def warn(message: str) -> None:
    """Give a RuntimeWarning that points at the user's line, however deep in this package it arises."""
    frame: FrameType | None = sys._getframe(1)
    level = 2
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in ("vintagedb", "contextlib"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def require(name: str, extra: str | None = None) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {name}; install it with: pip install 'vintagedb[{extra or name}]'") from error


def checked(method: Callable[P, T]) -> Callable[P, T]:
    """Report an argument of the wrong type or size as invalid input."""

    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except (TypeError, OverflowError, UnicodeError) as error:
            notes = " ".join(getattr(error, "__notes__", ()))
            raise InvalidInput(f"{method.__name__}: {error} {notes}".strip()) from error

    return call
