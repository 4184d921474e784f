"""Model-ready rows for day-ahead price forecasting, from ENTSO-E's data.

Each function takes a `Store`, or the path of one. A range runs from `start` up to, but without, `end`, in `tz` where
they state no zone. A pandas result has its counts in `attrs["report"]`.
"""

import contextlib
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from typing_extensions import Unpack

from . import _native
from ._errors import InvalidInput, checked
from ._frames import Output, frame_in, frame_out
from ._options import only_named
from ._store import PathLike, Store, open
from ._values import Length, Time, latest, length, listed, plain

__all__ = ["Loaded", "build_feature_frame", "dataset", "datasets", "fetch_inputs", "load", "run_feature_pipeline"]

Columns = Mapping[str, str | Iterable[str]]


@dataclass(frozen=True)
class Loaded:
    """What `load` did: its `commit`, or None, and as `values_stored` how many hourly values were new or revised."""

    commit: int | None
    values_stored: int


class _Fetching(TypedDict, total=False):
    tz: str | None
    backfill: bool
    refresh: bool
    cache_ttl: Length | None
    base_url: str | None
    token: str | None
    request_timeout: Length | None


class _Building(TypedDict, total=False):
    tz: str | None
    cutoff: str | None
    horizons: Iterable[int] | None
    feature_version: str | None
    as_of: Time | None
    at_commit: int | str | None
    library: str | None
    symbol: str | None
    mapping: Columns | None


@contextlib.contextmanager
def _opened(store: Store | PathLike, create: bool) -> Iterator[Any]:
    with contextlib.nullcontext(store) if isinstance(store, Store) else open(store, create=create) as opened:
        yield opened._handle


def _options(zone: str | None, start: Time | None, end: Time | None, given: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: plain(value) for name, value in {"zone": zone, "start": start, "end": end, **given}.items()}
    mapping = [
        f"{name}={'+'.join(listed(columns) or [])}" for name, columns in dict(given.get("mapping") or {}).items()
    ]
    lengths = {name: length(options.get(name)) for name in ("cache_ttl", "request_timeout")}
    options["as_of"] = latest(given.get("as_of"))
    return options | lengths | {"mapping": mapping, "horizons": listed(given.get("horizons"))}


def _result(frame: Any, output: Output, report: dict[str, Any]) -> Any:
    result = frame_out(frame, output)
    if output == "pandas":
        result.attrs["report"] = report
    return result


def _fetch(handle: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    frame, counts, notices = _native.entsoe_fetch(handle, options)
    for notice in notices:
        warnings.warn(notice, stacklevel=4)
    return frame, dict(zip(("cache_hits", "hours_held", "requests_made", "values_stored"), counts, strict=True))


def _features(handle: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    frame, (complete, skipped, hidden, unreported, advice, commit) = _native.entsoe_features(handle, options)
    if advice:
        warnings.warn(advice, stacklevel=4)
    report = {"rows_complete": complete, "rows_skipped": dict(skipped), "not_yet_known": dict(hidden)}
    return frame, report | {"unreported": unreported, "commit": commit}


@checked
def fetch_inputs(
    store: Store | PathLike, zone: str, start: Time, end: Time, *, output: Output = "pandas", **how: Unpack[_Fetching]
) -> Any:
    """The four inputs by the hour: from the cache, or the store, and from the service for the hours that it lacks.

    - `store` is a `Store` or its path, and `zone` a bidding zone such as "NL", or its EIC code.
    - The hours run from `start` up to, but without, `end`. `tz` is their zone where they state none, by default UTC.
    - `backfill` dates each delivery day to its legal deadline, and not to the fetch.
    - `refresh` asks for every hour again. `cache_ttl` is how long a result is kept: 24 hours, or with None for ever.
    - `token` and `base_url` default to ENTSOE_API_KEY and ENTSOE_BASE_URL, and `request_timeout` to two minutes.
    - `output` is "pandas", "polars" or "arrow".

    Hours in another currency than EUR, or another unit than MW, stay missing, and a warning names them.
    """
    options = _options(zone, start, end, {"cache_ttl": "24h", **only_named(dict(how), _Fetching.__annotations__)})
    with _opened(store, create=True) as handle:
        frame, report = _fetch(handle, options)
    return _result(frame, output, report)


@checked
def build_feature_frame(
    source: Any,
    zone: str | None = None,
    start: Time | None = None,
    end: Time | None = None,
    *,
    persist: bool = False,
    output: Output = "pandas",
    **how: Unpack[_Building],
) -> Any:
    """The features, from a `source` that is a store, its path, or a frame of the four inputs. Nothing is fetched.

    - `zone`, `start`, `end`, `tz` and `output` are as in `fetch_inputs`. The range defaults to all that is held.
    - With a `cutoff` such as "12:00 Europe/Berlin", each row has only what was known then on the day before its
      delivery.
    - `horizons` adds, for each, a label with the price that many hours later.
    - `persist` stores the rows under `feature_version`, by default "v1", or a name of its own for each cutoff.
    - `as_of` takes the inputs as known then, and `at_commit` as they were after that commit or pin.
    - `library` and `symbol` name a stored series to take the inputs from.
    - `mapping` gives the column, or the columns to add up, for an input that has another name.
    """
    options = _options(zone, start, end, only_named(dict(how), _Building.__annotations__)) | {"persist": persist}
    if isinstance(source, Store | str | os.PathLike):
        with _opened(source, create=False) as handle:
            frame, report = _features(handle, options)
    else:
        frame, report = _features(None, options | {"frame": frame_in(source)})
    return _result(frame, output, report)


@checked
def run_feature_pipeline(
    store: Store | PathLike,
    zone: str,
    start: Time,
    end: Time,
    *,
    cutoff: str | None = None,
    horizons: Iterable[int] | None = None,
    feature_version: str | None = None,
    persist: bool = True,
    output: Output = "pandas",
    **how: Unpack[_Fetching],
) -> Any:
    """Fetch what the `store` lacks, then build the features, store them unless `persist` is off, and return them.

    `zone`, `start`, `end`, `tz`, `backfill`, `refresh`, `cache_ttl`, `token`, `base_url`, `request_timeout` and
    `output` are as in `fetch_inputs`. `cutoff`, `horizons` and `feature_version` are as in `build_feature_frame`.
    """
    building = {"cutoff": cutoff, "horizons": horizons, "feature_version": feature_version, "persist": persist}
    options = _options(
        zone, start, end, {"cache_ttl": "24h", **only_named(dict(how), _Fetching.__annotations__), **building}
    )
    with _opened(store, create=True) as handle:
        _, fetched = _fetch(handle, options | {"with_lags": True})
        frame, built = _features(handle, options)
    return _result(frame, output, fetched | built)


@checked
def load(
    store: Store | PathLike,
    files: PathLike | Iterable[PathLike],
    zone: str,
    *,
    backfill: bool = False,
    as_of: Time | None = None,
    mapping: Columns | None = None,
    time_column: str | None = None,
    tz: str | None = None,
    date_format: str | None = None,
) -> Loaded:
    """Put `files` of the bidding `zone` into a `store`, in one commit. It needs no token.

    They are saved replies (XML or ZIP), the portal's CSV downloads, or any table. `mapping` gives a table's column, or
    the columns to add up, for an input that has another name. `time_column`, `tz` and `date_format` are as in
    `Library.import_file`.

    The values are known from `as_of`, by default now. `backfill` instead dates each delivery day to its legal deadline.
    Hours in another currency than EUR, or another unit than MW, are left out, and a warning names them.
    """
    reading = {"time_column": time_column, "tz": tz, "date_format": date_format}
    options = _options(zone, None, None, {"backfill": backfill, "as_of": as_of, "mapping": mapping, **reading})
    with contextlib.ExitStack() as stack:
        commit, values_stored, notices = _native.entsoe_load(
            lambda: stack.enter_context(_opened(store, create=True)), listed(files), options
        )
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
    return Loaded(commit, values_stored)


@checked
def dataset(
    store: Store | PathLike,
    name: str,
    zone: str | None = None,
    start: Time | None = None,
    end: Time | None = None,
    *,
    metadata: Mapping[str, Any] | None = None,
    output: Output = "pandas",
    **how: Unpack[_Building],
) -> Any:
    """The training set `name` of a `store`, which reads back identical ever after.

    A `zone`, with any `start` and `end`, makes it; its name alone reads it. `horizons` defaults to 1 and 24.
    `metadata`, such as a model's name and scores, is added to what the set has.

    `tz`, `cutoff`, `feature_version`, `as_of`, `at_commit`, `library`, `symbol`, `mapping` and `output` are as in
    `build_feature_frame`.
    """
    options = _options(zone, start, end, only_named(dict(how), _Building.__annotations__))
    try:
        notes = json.dumps(dict(metadata or {}), default=plain, allow_nan=False)
    except ValueError as error:
        raise InvalidInput(f"argument metadata: {error}; give what JSON can hold") from error
    with _opened(store, create=False) as handle:
        return frame_out(_native.entsoe_dataset(handle, str(name), notes, options), output)


@checked
def datasets(store: Store | PathLike, *, output: Output = "pandas") -> Any:
    """A row for each training set of a `store`: its definition, its pin, and its metadata as JSON text.

    `output` is "pandas", "polars" or "arrow".
    """
    with _opened(store, create=False) as handle:
        return frame_out(_native.entsoe_dataset(handle, None, "{}", {}), output, "name")
