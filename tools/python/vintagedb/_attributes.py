"""Attributes as JSON. What JSON lacks is wrapped in an object that names its kind."""

import datetime as dt
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._errors import InvalidInput

KIND = "$vintagedb"
_READERS: dict[str, Any] = {
    "float": float,
    "int": int,
    "tuple": tuple,
    "bytes": bytes.fromhex,
    "timestamp": pd.Timestamp,
    "datetime": dt.datetime.fromisoformat,
    "date": dt.date.fromisoformat,
    "dict": dict,
    "scalar": lambda value: np.array(value[1], dtype=value[0])[()],
    "array": lambda value: np.array(value[1], dtype=value[0]).reshape(value[2]),
}


def _date_kind(value: dt.date) -> str:
    if isinstance(value, pd.Timestamp):
        return "timestamp"
    return "datetime" if isinstance(value, dt.datetime) else "date"


def _wrapped(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        items = value.astype(str) if value.dtype.kind == "M" else value
        return {KIND: kind, "value": [value.dtype.str, _wrapped(items.tolist()), value.shape]}
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != KIND for key in value):
            return {key: _wrapped(item) for key, item in value.items()}
        return {KIND: "dict", "value": [_wrapped([key, item]) for key, item in value.items()]}
    if isinstance(value, tuple):
        return {KIND: "tuple", "value": _wrapped(list(value))}
    if isinstance(value, dt.date):
        return {KIND: _date_kind(value), "value": value.isoformat()}
    if isinstance(value, bytes):
        return {KIND: "bytes", "value": value.hex()}
    if (isinstance(value, float) and not math.isfinite(value)) or (isinstance(value, int) and abs(value) >= 2**63):
        return {KIND: type(value).__name__, "value": str(value)}
    return value


def _unwrapped(item: dict[str, Any]) -> Any:
    if KIND not in item:
        return item
    return _READERS[item[KIND]](item["value"])


def to_json(attrs: Mapping[Any, Any], owner: object) -> str:
    """The attributes of `owner`, as the engine stores them."""
    try:
        return json.dumps(_wrapped(attrs)) if attrs else "{}"
    except (TypeError, RecursionError) as error:
        raise InvalidInput(
            f"the attributes of {owner!r} cannot be stored ({error}); use numbers, text and lists"
        ) from error


def from_json(text: str) -> dict[str, Any]:
    """The reverse of `to_json`."""
    return dict(json.loads(text, object_hook=_unwrapped))
