"""Feature matrices."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd
import pyarrow as pa

from . import _native
from ._errors import InvalidInput, require
from ._frames import Output, array_in, frame_out, keeps_index, pandas_values, requests_in
from ._options import Where, where_in
from ._values import Length, Time, each_time, latest, length, listed, plain

Aggregate: TypeAlias = Literal["sum", "mean", "min", "max", "std", "prod", "count", "first", "last"]


@dataclass(frozen=True)
class Feature:
    """One column of a feature matrix, taken from a `column` of a `source`: a library, a panel or a table.

    The series is taken as known at the request's as_of. Let t be the request's valid_time, or else its as_of. Without
    further options, the feature is the value of the newest row at or before t. With match="exact" that row has to be
    at t, and `tolerance` limits its age.

    `lag` goes back so many rows from that one. `last` takes so many rows that end there, and `window` those after
    t - window up to and including t. `agg` makes one value of them, which is null with fewer than `min_count` values:
    by default `last`, and for a window 1.

    `symbol` takes the series of another symbol, where "{symbol}" stands for the request's. `where` has a value for
    each key that the requests have no column for.
    """

    source: str
    column: str
    _: KW_ONLY
    lag: int | None = None
    last: int | None = None
    window: Length | None = None
    agg: Aggregate | None = None
    min_count: int | None = None
    symbol: str | None = None
    where: Where = None
    match: Literal["exact", "backward"] | None = None
    tolerance: Length | None = None


def _feature_in(name: str, feature: Feature) -> dict[str, Any]:
    if not isinstance(name, str) or not isinstance(feature, Feature):
        raise InvalidInput(f'feature {name!r}: give a name and a Feature, as in {{"close": Feature("bars", "close")}}')
    try:
        if callable(feature.agg):
            raise InvalidInput('agg is a name such as "mean"; for a function of your own, use Library.replay')
        lengths = {"window": length(feature.window), "tolerance": length(feature.tolerance)}
        return vars(feature) | lengths | {"where": where_in(feature.where)}
    except InvalidInput as error:
        raise InvalidInput(f"feature {name!r}: {error}") from error


def _times_in(times: Any, are_as_ofs: bool) -> pa.Array:
    if isinstance(times, pd.DatetimeIndex):
        return array_in("times", times)
    return pa.array(map(latest if are_as_ofs else plain, times), pa.string())


def _dataset(table: pa.Table, times: Any, symbols: list[Any]) -> Any:
    """The answers to every pair, which come time by time. xarray can group only by times without a zone."""
    if not symbols:
        raise InvalidInput("argument symbols: a dataset needs at least one")
    time, symbol, *features = table.column_names
    if not isinstance(times, pd.DatetimeIndex):
        times = pd.DatetimeIndex(table[time][:: len(symbols)].to_numpy())
    cells = {name: table[name].to_numpy().reshape(len(times), len(symbols)).copy() for name in features}
    labels = {time: times.rename(time), symbol: symbols}
    return require("xarray").Dataset({name: ((time, symbol), values) for name, values in cells.items()}, labels)


def matrix(
    handle: Any,
    requests: Any,
    features: Mapping[str, Feature] | None,
    times: Iterable[Time] | None,
    symbols: Iterable[str] | None,
    output: Output | Literal["xarray"],
    options: dict[str, Any],
) -> Any:
    """The arguments are those of `Store.features`."""
    if features is None and isinstance(requests, Mapping):
        requests, features = None, requests
    if not isinstance(features, Mapping):
        raise InvalidInput('argument features: give a dictionary such as {"close": Feature("bars", "close")}')
    if (times is None, symbols is None) != (requests is not None, requests is not None):
        raise InvalidInput("give either a frame of requests, or both times and symbols")
    if output == "xarray" and requests is not None:
        raise InvalidInput('output="xarray" has a cell for every pair; give times and symbols in place of requests')
    named = [(name, _feature_in(name, feature)) for name, feature in features.items()]
    names = listed(symbols) or []
    if requests is not None:
        asked = {"requests": requests_in(requests)}
    else:
        times = each_time(times)
        asked = {"times": _times_in(times, options["ahead"] is None), "symbols": array_in("symbols", pd.Index(names))}
    answers = _native.features(handle, named, options | asked)
    if output == "xarray":
        return _dataset(pa.table(answers), times, names)
    if output == "pandas" and keeps_index(requests):
        # The requests' own columns need no way back from Arrow.
        added = {name: pandas_values(array) for name, array in answers.columns() if name in features}
        return pd.concat([requests, pd.DataFrame(added, requests.index, copy=False)], axis="columns")
    return frame_out(answers, output, None)
