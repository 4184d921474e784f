"""The arguments of `import_file`, which are the command's flags, and how the native module takes them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

import pandas as pd

from ._errors import InvalidInput
from ._frames import frame_out
from ._options import Provenance, metadata_in, only_named
from ._results import ImportReceipt
from ._values import Length, Names, length, listed, plain, stamp

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_LISTS = ("null", "text", "exact", "columns", "variables", "key", "key_column", "axis_column")


class FileOptions(TypedDict, total=False):
    """How files are read, where their content leaves it open."""

    tz: str | None
    date_format: str | None
    null: Any
    text: Names
    decimal: Literal[".", ","] | None
    exact: Mapping[str, int] | Names
    encoding: str | None
    sheet: str | None
    header_row: int | Iterable[int] | None
    skip_rows: int | None
    records: str | None
    rename: Mapping[str, str] | None
    as_of_time: str | None


class ValidTimeOptions(TypedDict, total=False):
    """How a row's valid_time is read."""

    epoch: Literal["s", "ms", "us", "ns", "excel"] | None
    hour_column: str | None
    hour_ending: bool | Length | None
    interval_column: str | None
    interval: Length | None
    dst_column: str | None


class TableImport(FileOptions, Provenance, total=False):
    """The options of an import into a table."""

    columns: Names


class SeriesImport(TableImport, ValidTimeOptions, total=False):
    """The same for a library."""

    as_of_from_name: bool | str
    vintage_columns: bool | str
    as_of_row: int | str | None
    known: str | None
    backfill: bool
    patch: bool
    overwrite: bool
    on_duplicate: Literal["last", "error"]
    key_column: Names
    mode: str | None


class PanelImport(FileOptions, ValidTimeOptions, total=False):
    """The same for a panel."""

    axis_column: Names
    variables: Names
    types: Mapping[str, str] | None
    fill_values: Mapping[str, Any] | None
    grid: tuple[int, int] | None
    known: str | None
    allow_future: bool


def paths_in(paths: Paths) -> list[str]:
    """One path or many, as a list."""
    if hasattr(paths, "read") or hasattr(paths, "columns"):
        raise InvalidInput(f"argument path: give a file's path, not a {type(paths).__name__}")
    each = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not each:
        raise InvalidInput("argument path: the list is empty; name a file to read")
    return [os.path.expanduser(path) for path in each]


def _pairs(name: str, given: Any) -> list[tuple[str, str]]:
    if not isinstance(given, Mapping):
        raise InvalidInput(f"argument {name}: give a dictionary, by the names of columns")
    return [(str(column), str(value)) for column, value in given.items()]


def _as_native(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name == "rename" or (name == "exact" and isinstance(value, Mapping)):
        return ["=".join(pair) for pair in _pairs(name, value)]
    if name in _LISTS:
        return [str(item) for item in listed(value) or []]
    if name == "hour_ending" and isinstance(value, bool):
        return "1h" if value else None
    conversions: dict[str, Any] = {
        "as_of": stamp,
        "fetched_at": stamp,
        "metadata": metadata_in,
        "hour_ending": length,
        "interval": length,
        "known": length,
        "header_row": listed,
        "as_of_row": str,
        "as_of_time": str,
        "grid": tuple,
        "time_column": lambda parts: ",".join(listed(parts) or []),
        "types": lambda types: _pairs(name, types),
        "fill_values": lambda fills: {variable: plain(fill) for variable, fill in dict(fills).items()},
    }
    return conversions.get(name, plain)(value)


def options_in(kind: type[FileOptions], given: Mapping[str, Any], **named: Any) -> dict[str, Any]:
    """The options of an import, which takes the arguments of `kind` beside those that it names."""
    checked = only_named(dict(given), [*named, *kind.__annotations__])
    return {name: _as_native(name, value) for name, value in (checked | named).items()}


def receipt_out(report: Any) -> ImportReceipt:
    """What the native module says of an import."""
    commit, counts, files, rows, layout, first_rows = report
    preview = pd.DataFrame() if first_rows is None else frame_out(first_rows, "pandas", None)
    return ImportReceipt(commit, *counts, files=files, rows=rows, layout=layout, preview=preview)
