"""Caching the frames that a function returns, in a store. They are kept as Arrow, and never pickled."""

import contextlib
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


def _frequency(index: Any) -> str | None:
    """The frequency of an index, where its name says all about it. A calendar's holidays, for one, are not in it."""
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        with contextlib.suppress(ValueError):
            return index.freqstr if pd.tseries.frequencies.to_offset(index.freqstr) == index.freq else None
    return None


def _from_pandas(frame: pd.DataFrame | pd.Series) -> tuple[pa.Table, dict[bytes, str]]:
    if isinstance(frame, pd.Series):
        table = pa.Table.from_pandas(frame.to_frame())
        notes = {_KIND: "unnamed" if frame.name is None else "series"}
    else:
        table = pa.Table.from_pandas(frame)
        notes = {_KIND: "pandas"}
    if frequency := _frequency(frame.index):
        notes[_FREQUENCY] = frequency
    return table, notes


def _to_arrow(frame: Any) -> tuple[pa.Table, dict[bytes, str]]:
    """The frame as a table, and the notes that say how to turn that back."""
    if isinstance(frame, pd.DataFrame | pd.Series):
        return _from_pandas(frame)
    if isinstance(frame, pa.Table):
        return frame, {_KIND: "arrow"}
    if type(frame).__module__.startswith("polars") and type(frame).__name__ == "DataFrame":
        if require("polars").Object in frame.dtypes:
            raise TypeError("a column holds Python objects")
        return frame.to_arrow(), {_KIND: "polars"}
    raise InvalidInput(f"a {type(frame).__name__} cannot be cached; return a pandas, polars or Arrow frame")


def _to_bytes(frame: Any) -> bytes:
    table, notes = _to_arrow(frame)
    table = table.replace_schema_metadata({**(table.schema.metadata or {}), **notes})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        if table.num_rows > 0:
            writer.write(table)
        else:
            # An empty table has no batch, and only a batch carries the categories.
            columns = [column.combine_chunks() for column in table.columns]
            writer.write(pa.record_batch(columns, schema=table.schema))
    return bytes(sink.getvalue())


def _from_bytes(data: bytes) -> Any:
    table = pa.ipc.open_stream(data).read_all()
    notes = dict(table.schema.metadata)
    kind = notes.pop(_KIND).decode()
    frequency = notes.pop(_FREQUENCY, None)
    table = table.replace_schema_metadata(notes or None)
    if kind == "arrow":
        return table
    if kind == "polars":
        return require("polars").from_arrow(table)
    frame = table.to_pandas().copy()
    if frequency:
        frame.index.freq = frequency.decode()
    if kind == "pandas":
        return frame
    name = None if kind == "unnamed" else frame.columns[0]
    return frame.iloc[:, 0].rename(name)


def _exactly(frame: Any) -> bytes:
    """The bytes of a frame that they give back as it is."""
    advice = "give each column one plain type, and a text of its own as its name"
    try:
        data = _to_bytes(frame)
        back = _from_bytes(data) if isinstance(frame, pd.DataFrame | pd.Series) else None
    except InvalidInput:
        raise
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise InvalidInput(f"this frame cannot be cached ({error}); {advice}") from error
    if back is not None and not (back.equals(frame) and back.index.names == frame.index.names):
        raise InvalidInput(f"this frame would not come back from Arrow as it is; {advice}")
    return data


def cached(
    handle: Any, namespace: str | None, ttl: str | None, ignore: list[str]
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The decorator that `Store.cached` returns."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        if not hasattr(function, "__qualname__"):
            raise InvalidInput(f"a {type(function).__name__} has no name to cache its results under; decorate a def")
        space = namespace or f"{function.__module__}.{function.__qualname__}"
        signature = inspect.signature(function)
        if "<lambda>" in space:
            raise InvalidInput("a lambda has no name to cache its results under; give a namespace")
        if unknown := [name for name in ignore if name not in signature.parameters]:
            raise InvalidInput(f"argument ignore: {function.__name__} has no argument {unknown[0]!r}; correct it")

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
