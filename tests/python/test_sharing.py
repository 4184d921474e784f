"""A result shares memory with nothing: not the caller's frame, the store, another result or another of its columns."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from vintagedb import entsoe

TIMES = pd.date_range("2024-01-01", periods=40, freq="h", tz="UTC")


def memory(result):
    """The values of each column or variable that NumPy can point at."""
    if isinstance(result, pd.DataFrame):
        arrays = [result[name].values for name in result]
    elif isinstance(result, pa.Table | pl.DataFrame):
        table = result if isinstance(result, pa.Table) else result.to_arrow()
        arrays = [column.chunk(0).to_numpy(zero_copy_only=False) for column in table.columns]
    else:
        arrays = [variable.values for variable in result.variables.values()]
    return [array for array in arrays if isinstance(array, np.ndarray) and array.dtype != object]


def assert_apart(given, *results):
    own = [array for result in results for array in memory(result)]
    assert own
    assert not any(np.shares_memory(*pair) for pair in itertools.product(memory(given), own))
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(own, 2))


@pytest.fixture
def rows(lib):
    rows = pd.DataFrame({"valid_time": TIMES, "x": np.arange(40.0), "n": np.arange(40)})
    lib.commit_vintage("a", rows, "2024-03-01T08:00Z")
    return rows


def requests():
    narrow = {"size": np.arange(40, dtype="int32"), "risk": np.arange(40, dtype="float32")}
    return pd.DataFrame({"symbol": "a", "as_of": TIMES + pd.Timedelta("90D"), "weight": np.arange(40.0), **narrow})


@pytest.mark.parametrize("output", ["pandas", "arrow", "polars"])
@pytest.mark.parametrize("kind", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_a_join(lib, rows, kind, output):
    given = kind(requests())
    assert_apart(given, lib.asof_join(given, output=output, provenance=True))


def test_writing_to_a_join_leaves_the_requests(lib, rows):
    given = requests()
    joined = lib.asof_join(given)
    joined.loc[0, ["weight", "size"]] = 99
    joined.index.name = "decision"
    pd.testing.assert_frame_equal(given, requests())


def test_a_join_has_its_own_index(lib, rows):
    given = requests().set_index(pd.Index(np.arange(40) ** 2))
    joined = lib.asof_join(given)
    assert joined.index.equals(given.index)
    assert not np.shares_memory(joined.index.values, given.index.values)


def test_the_reads_of_a_series(lib, rows):
    reads = [lib.read_as_of("a"), lib.read_as_of("a"), lib.read_many(), lib.history("a"), lib.diff("a", "2024-01-01")]
    assert_apart(rows, *reads, lib.vintages("a"), lib.describe())


def test_the_reads_of_a_panel(store, rows):
    long = rows.rename(columns={"valid_time": "timestamp"}).assign(symbol="a")
    panel = store.panel("p")
    panel.write(long)
    assert_apart(long, panel.read(), panel.read(), panel.read_long(), panel.head(3))


def test_features_from_a_frame():
    names = ["day_ahead_price", "load_forecast", "wind_forecast", "solar_forecast"]
    inputs = pd.DataFrame({"valid_time": TIMES, **{name: np.arange(40.0) for name in names}})
    assert_apart(inputs, entsoe.build_feature_frame(inputs))


def test_a_frame_that_changes_after_its_write_changes_no_commit(store, lib):
    values = np.arange(40.0)
    with store.transaction() as transaction:
        transaction["l"].commit_vintage("a", pd.DataFrame({"x": values}, index=TIMES, copy=False))
        values[:] = -1
    assert lib.read_as_of("a")["x"].tolist() == list(range(40))
