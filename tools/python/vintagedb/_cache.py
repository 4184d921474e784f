"""Caching the frames that a function returns, in a store. They are kept as Arrow, and never pickled."""

import datetime as dt
import enum
import functools
import hashlib
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ._errors import InvalidInput, require

P = ParamSpec("P")
T = TypeVar("T")

_KIND = b"vintagedb.kind"
_FREQUENCY = b"vintagedb.frequency"


def _spelled(value: Any) -> str:
    """An argument as text that is the same in every process, and differs for any other value."""
    kind = type(value).__qualname__
    if isinstance(value, dt.datetime):
        return f"{kind}({value.isoformat()} {value.tzinfo})"
    if value is None or isinstance(value, str | bytes | int | float | dt.date | dt.timedelta | enum.Enum | np.generic):
        return f"{kind}({value!r})"
    if isinstance(value, os.PathLike):
        return f"path({os.fspath(value)!r})"
    if isinstance(value, list | tuple):
        return f"{kind}({','.join(map(_spelled, value))})"
    if isinstance(value, Mapping):
        return f"{kind}({','.join(sorted(map(_spelled, value.items())))})"
    if isinstance(value, set | frozenset):
        return f"{kind}({','.join(sorted(map(_spelled, value)))})"
    raise InvalidInput(
        f"an argument of type {kind} cannot be part of a cache key; name it in `ignore`, or pass plain values"
    )


def _to_bytes(frame: Any) -> bytes:
    notes = {}
    if isinstance(frame, pd.DataFrame | pd.Series):
        is_series, frequency = isinstance(frame, pd.Series), getattr(frame.index, "freqstr", None)
        kind = ("unnamed" if frame.name is None else "series") if is_series else "pandas"
        notes = {_FREQUENCY: frequency} if frequency and isinstance(frame.index, pd.DatetimeIndex) else {}
        table = pa.Table.from_pandas(frame.to_frame() if is_series else frame)
    elif isinstance(frame, pa.Table):
        kind, table = "arrow", frame
    elif type(frame).__module__.startswith("polars") and type(frame).__name__ == "DataFrame":
        kind, table = "polars", frame.to_arrow()
    else:
        raise InvalidInput(f"a {type(frame).__name__} cannot be cached; return a pandas, polars or Arrow frame")
    table, sink = (
        table.replace_schema_metadata({**(table.schema.metadata or {}), _KIND: kind, **notes}),
        pa.BufferOutputStream(),
    )
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _from_bytes(data: bytes) -> Any:
    table = pa.ipc.open_stream(data).read_all()
    notes = dict(table.schema.metadata)
    kind, frequency = notes.pop(_KIND).decode(), notes.pop(_FREQUENCY, None)
    table = table.replace_schema_metadata(notes or None)
    if kind in ("arrow", "polars"):
        return table if kind == "arrow" else require("polars").from_arrow(table)
    frame = table.to_pandas().copy()
    if frequency:
        frame.index.freq = frequency.decode()
    return frame if kind == "pandas" else frame.iloc[:, 0].rename(None if kind == "unnamed" else frame.columns[0])


def _exactly(frame: Any) -> bytes:
    """The bytes of a frame that they give back as it is."""
    try:
        data = _to_bytes(frame)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InvalidInput(f"this frame cannot be cached ({error}); give each column one type") from error
    if isinstance(frame, pd.DataFrame | pd.Series) and not _from_bytes(data).equals(frame):
        raise InvalidInput("this frame would not come back from Arrow as it is; give each column one plain type")
    return data


def cached(
    handle: Any, namespace: str | None, ttl: str | None, ignore: list[str]
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The decorator that `Store.cached` returns."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        name, signature = f"{function.__module__}.{function.__qualname__}", inspect.signature(function)
        space = namespace or name
        if "<lambda>" in space:
            raise InvalidInput("a lambda has no name to cache its results under; give a namespace")

        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> Any:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            arguments = {argument: value for argument, value in given.arguments.items() if argument not in ignore}
            key = hashlib.sha256(_spelled((function.__qualname__, arguments)).encode()).digest()
            if (held := handle.cache_get(space, key)) is not None:
                return _from_bytes(held)
            result = function(*args, **kwargs)
            handle.cache_put(space, key, _exactly(result), {"ttl": ttl})
            return result

        call.cache_clear = lambda: handle.cache_clear(space)  # type: ignore[attr-defined]
        return call

    return decorate
