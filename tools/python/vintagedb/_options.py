"""The arguments that several reads and writes share, and how the native module takes them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

import numpy as np

from ._errors import InvalidInput, warn
from ._results import LoadReceipt, Receipt
from ._values import Range, Time, listed, moment, plain, stamp

Where: TypeAlias = Mapping[str, Any] | None
_Receipt = TypeVar("_Receipt", Receipt, LoadReceipt)


class Origin(TypedDict, total=False):
    source: str | None
    source_url: str | None
    reconstructed: bool
    force: bool
    allow_future: bool
    skip_checks: bool
    metadata: Mapping[str, Any] | None


class Provenance(Origin, total=False):
    """Where a vintage came from, and which guards to lift. `LibraryWriter.commit_vintage` explains each."""

    fetched_at: Time | None


class Timing(TypedDict, total=False):
    """Where a frame has its valid times."""

    time_column: str | None


class Shaping(Timing, total=False):
    """That, and how its rows are taken where each has an identity."""

    patch: bool
    on_duplicate: Literal["last", "error"]


class Writing(Provenance, Shaping, total=False):
    """The arguments of a write of a frame."""


class Fetching(Origin, Shaping, total=False):
    """Those, for a write that is known from its fetch."""


class EventFetching(Origin, Timing, total=False):
    """Those that apply to events."""


class RowChoice(TypedDict, total=False):
    """The arguments of `Library.read_as_of` that choose rows, which the other reads take by name."""

    date_range: Range
    at_commit: int | str | None
    exclude_reconstructed: bool
    where: Where


class Part(RowChoice, total=False):
    """Those, and the columns."""

    columns: Iterable[str] | None


class Reading(Part, total=False):
    """Those, for a read whose provenance is optional."""

    provenance: bool


def only_named(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The arguments, unless one has none of these names."""
    if unknown := given.keys() - set(names):
        raise InvalidInput(f"there is no argument {unknown.pop()!r}; the others are {', '.join(names)}")
    return given


def json_value(value: Any) -> Any:
    """A NumPy value as JSON takes it."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return value.tolist()
    raise TypeError(f"{value!r} is a {type(value).__name__}")


def _check_integer(digits: str) -> None:
    if not -(2**63) <= int(digits) < 2**64:
        raise ValueError(f"{digits} has more than 64 bits")


def metadata_in(metadata: Mapping[str, Any] | None) -> str | None:
    """Metadata as JSON."""
    if metadata is None:
        return None
    if not isinstance(metadata, Mapping):
        raise InvalidInput(f'metadata is a dictionary such as {{"unit": "MW"}}, not a {type(metadata).__name__}')
    for key, value in metadata.items():
        if not isinstance(key, str):
            raise InvalidInput(f"metadata has the key {key!r}; its keys have to be text")
        try:
            written = json.dumps({key: value}, allow_nan=False, default=json_value, ensure_ascii=False)
            json.loads(written.encode(), parse_int=_check_integer)
        except (TypeError, ValueError, RecursionError) as error:
            advice = "use text, finite numbers, bools, lists and dictionaries"
            raise InvalidInput(f"metadata {key!r} is not JSON ({error}); {advice}") from error
    return json.dumps(dict(metadata), default=json_value, ensure_ascii=False)


def metadata_change(
    metadata: Mapping[str, Any], as_of: Time | None, always: bool, allow_future: bool
) -> dict[str, Any]:
    """The options of `set_metadata`."""
    if metadata is None:
        raise InvalidInput('argument metadata: give a dictionary; {"unit": None} removes a key')
    flags = {"always": plain(always), "allow_future": plain(allow_future)}
    return {"metadata": metadata_in(metadata), "as_of": stamp(as_of), **flags}


def where_in(where: Where, of_metadata: bool = False) -> list[tuple[str, list[str]]] | None:
    """Each key with its values as they are written. Only a key of metadata can be absent."""
    if where is None:
        return None
    if not isinstance(where, Mapping):
        raise InvalidInput('argument where: give a dictionary such as {"fuel": ["gas", "coal"]}')
    pairs = []
    for key, given in where.items():
        values = listed([None] if given is None else given) or []
        if not of_metadata and any(value is None or value != value for value in values):
            raise InvalidInput(f"argument where: key {key!r} is never null; give the values that it may have")
        pairs.append((key, [value if isinstance(value, str) else json.dumps(value) for value in values]))
    return pairs


def writing(as_of: Time | None, given: Mapping[str, Any], kind: type[Provenance] = Writing) -> dict[str, Any]:
    """The options of a write, which takes the arguments of `kind`."""
    named = only_named(dict(given), kind.__annotations__)
    times = {"as_of": stamp(as_of), "fetched_at": stamp(named.get("fetched_at"))}
    metadata = {"metadata": metadata_in(named.get("metadata"))}
    return {name: plain(value) for name, value in named.items()} | times | metadata


def _read_options(as_of: Time | None, given: dict[str, Any]) -> dict[str, Any]:
    when = moment(as_of, given.get("date_range"), given.get("at_commit"))
    return {**given, **when, "columns": listed(given.get("columns")), "where": where_in(given.get("where"))}


def reading(as_of: Time | None, given: Reading, **others: Any) -> dict[str, Any]:
    """The options of a read, as the native module takes them."""
    options = _read_options(as_of, only_named(dict(given), Reading.__annotations__))
    return {"provenance": True, **options, **others}


def part(as_of: Time | None, given: Part, **others: Any) -> dict[str, Any]:
    """The same, for a read that takes no `provenance`."""
    return _read_options(as_of, only_named(dict(given), Part.__annotations__)) | others


def of_one_column(as_of: Time | None, column: str | None, given: RowChoice) -> dict[str, Any]:
    """The same, for a read of one column."""
    return _read_options(as_of, only_named(dict(given), RowChoice.__annotations__) | {"columns": column})


def warned(receipt: _Receipt) -> _Receipt:
    """Warn of rows that were given and not stored, since a script seldom looks at its receipts."""
    if receipt.duplicates_dropped:
        message = (
            f"{receipt.duplicates_dropped} rows were dropped, as a later row of their vintage has the same valid_time"
        )
        kinds = 'with keys=[...] or mode="events"'
        warn(f"{message}; if they are other series, give each its own symbol, or keep all in a library {kinds}")
    differs = receipt.differs if isinstance(receipt, Receipt) else receipt.differing
    if differs and isinstance(receipt, Receipt) and receipt.outcome == "written":
        message = "only the rows of new keys were written: the others are stored at this as_of, with other content"
        warn(f"{message}; give a later as_of, or the whole release with force=True")
    elif differs:
        message = "a vintage with this as_of and other content is stored already, and was kept"
        warn(f"{message}; give a later as_of, or force=True to replace it")
    return receipt
