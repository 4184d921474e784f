"""Digests of answers, so that systems in separate processes can be compared."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def digest(answer: Any) -> str:
    """Covers names, labels, order and values, but not the unit of times or the width of numbers."""
    state = hashlib.sha1()
    for name, values in sorted(_parts(answer).items()):
        if values.size == 0:
            raise ValueError(f"an answer has no {name}, so comparing it would prove nothing")
        state.update(f"{name}{values.shape}".encode())
        state.update(_content(values))
    return state.hexdigest()


def _parts(answer: Any) -> dict[str, Any]:
    if isinstance(answer, pd.DataFrame):
        index = {} if "valid_time" in answer else {"valid_time": answer.index.values}
        return index | {name: column.values for name, column in answer.items()}
    if isinstance(answer, xr.Dataset):
        return {f"{name}{variable.dims}": variable.values for name, variable in answer.variables.items()}
    return {"value": answer.values}


def _content(values: Any) -> Any:
    if values.dtype.kind == "M":
        return np.ascontiguousarray(values, dtype="datetime64[ns]").view(np.int64).data
    if values.dtype.kind in "fiu":
        numbers = np.array(values, dtype=float, order="C")
        numbers[np.isnan(numbers)] = np.nan  # One bit pattern for every NaN.
        return numbers.data
    return "\0".join(values).encode()
