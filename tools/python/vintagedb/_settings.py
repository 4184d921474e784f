"""The settings of libraries, tables and panels. They cross to the native module as JSON."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal, TypedDict

from . import _native
from ._errors import InvalidInput
from ._options import json_value, only_named
from ._values import Length, length

Kind = Literal["library", "table", "panel"]


class Freshness(TypedDict, total=False):
    """The one setting of a panel."""

    stale_after: Length | None


class Settings(Freshness, total=False):
    """The settings of a library or a table. None puts the default back."""

    checks: Mapping[str, Mapping[str, Any]] | None
    columns: Literal["any", "strict"] | None
    on_duplicate: Literal["last", "error"] | None
    keep_unchanged: bool | None


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else json_value(value)


def configure(handle: Any, kind: Kind, name: str, given: Freshness) -> int | None:
    """Change the settings that are given, and return the commit if there is one."""
    values = only_named(dict(given), Settings.__annotations__)
    if "stale_after" in values:
        values["stale_after"] = length(values["stale_after"])
    try:
        written = json.dumps(values, allow_nan=False, default=_as_json)
    except ValueError as error:
        raise InvalidInput(f"argument checks: {error}; leave out a min or max that is not finite") from error
    commit: int | None = _native.configure(handle, kind, name, written)
    return commit


def settings(handle: Any, kind: Kind, name: str, at_commit: int | str | None = None) -> dict[str, Any]:
    """All settings, as `configure` takes them."""
    return dict(json.loads(_native.settings(handle, kind, name, {"at_commit": at_commit})))
