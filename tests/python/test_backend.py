"""PanelBackend, used as a Zarr-backed panel store is."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import vintagedb
from vintagedb import PanelBackend


def window(start="2024-01-02", symbols=("AAA", "CCC"), days=2, first=0.0, **constants):
    shape, dims = (days, len(symbols)), ("timestamp", "symbol")
    variables = {"close": (dims, first + np.arange(days * len(symbols), dtype=float).reshape(shape))}
    variables |= {name: (dims, np.full(shape, value)) for name, value in constants.items()}
    return xr.Dataset(variables, {"timestamp": pd.date_range(start, periods=days), "symbol": list(symbols)})


def holding(*args, **kwargs):
    return PanelBackend().to_internal(window(*args, **kwargs))


def stored(path, **kwargs):
    return PanelBackend().read(path, **kwargs).data.load()


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "new" / "prices.vdb")


def test_write_keeps_the_order_and_ignores_zarr_layout(path):
    backend = holding(symbols=("B", "A"))
    assert backend.write(path, mode="w", encoding={"close": {"chunks": (1, 1)}}) is backend
    assert repr(backend) == "PanelBackend()"
    xr.testing.assert_identical(stored(path, consolidated=False), backend.data)
    assert stored(path).symbol.dtype == object
    with vintagedb.open(path) as store:
        assert store.panels() == ["panel"]


def test_a_lazy_read_can_be_written_over_its_own_store(path):
    holding(days=4).write(path)
    backend = PanelBackend().read(path).filter_by_date("timestamp", "2024-01-03", "2024-01-04")
    backend.filter_by_symbol("symbol", ("CCC",)).write(path)
    assert stored(path)["close"].values.tolist() == [[3.0], [5.0]]


def test_dask_tells_two_states_apart(path):
    old, new = (holding(first=first).write(path).read(path, chunks={}).data["close"] for first in (0, 10))
    assert (new - old).values.tolist() == [[10, 10], [10, 10]]


def test_create_sorts_and_pins_fills(path):
    holding(symbols=("10", "9"), volume=5).create(path, {"volume": -1, "elsewhere": 0}).extend_symbol_axis(path, ["1"])
    assert stored(path).symbol.values.tolist() == ["9", "10", "1"]
    assert stored(path).volume.values.tolist() == [[5, 5, -1]] * 2
    assert_array_equal(stored(path)["close"][0], [1, 0, np.nan])


def test_append_creates_extends_and_remembers(path):
    holding().append(path, append_dim_size=100, as_of="2024-01-04")
    holding("2024-01-08", first=10).append(path, append_dim_size=100, as_of="2024-01-10")
    assert stored(path)["close"].values.tolist() == [[0, 1], [2, 3], [10, 11], [12, 13]]
    xr.testing.assert_identical(stored(path, as_of="2024-01-05"), window())


@pytest.mark.parametrize(
    "refused",
    [
        window("2024-01-03"),
        window("2024-02-01", ("CCC", "AAA")),
        window("2024-02-01", volume=1.0),
        window("2024-02-01").drop_vars("close"),
        window("2024-02-01").astype("int64"),
    ],
)
def test_append_refuses(path, refused):
    holding().append(path)
    with pytest.raises(ValueError):
        PanelBackend().to_internal(refused).append(path)
    xr.testing.assert_identical(stored(path), window())


def test_widen_and_append(path):
    holding(symbols=("CCC", "AAA"), days=1).widen_and_append(path, fill_values={"flag": False})
    grown = holding("2024-01-03", ("DDD", "BBB"), days=1, first=7, flag=True)
    grown.widen_and_append(path, fill_values={"flag": False}, append_dim_size=9)
    assert stored(path).symbol.values.tolist() == ["AAA", "CCC", "BBB", "DDD"]
    assert_array_equal(stored(path)["close"], [[1, 0, np.nan, np.nan], [np.nan, np.nan, 8, 7]])
    assert stored(path).flag.values.tolist() == [[False] * 4, [False, False, True, True]]


def test_changes_to_axes_and_variables(path):
    backend = holding().write(path).widen_symbol_axis(path, ["AAA", "BBB", "CCC"], append_dim_size=9)
    backend.widen_data_vars(path, {"close": "int8", "flag": "bool"}, fill_values={"flag": True})
    backend.shorten_axis(path, pd.Timestamp("2024-01-02"))
    assert_array_equal(stored(path)["close"], [[0, np.nan, 1]])
    assert stored(path).flag.values.tolist() == [[True] * 3]
    backend.shorten_axis(path, "BBB", dim="symbol")
    assert stored(path).symbol.values.tolist() == ["AAA", "BBB"]
    xr.testing.assert_identical(backend.data, window())
    for named, refused in {
        "BBB": lambda: backend.widen_symbol_axis(path, ["AAA"]),
        "count": lambda: backend.widen_data_vars(path, {"count": "int64"}),
        "ticker": lambda: backend.extend_symbol_axis(path, ["Z"], dim="ticker"),
    }.items():
        with pytest.raises(ValueError, match=named):
            refused()


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("read", ()),
        ("head", (1,)),
        ("extend_symbol_axis", (["A"],)),
        ("widen_symbol_axis", (["A"],)),
        ("widen_data_vars", ({"a": "float64"},)),
        ("shorten_axis", ("2024-01-01",)),
    ],
)
def test_a_missing_store(tmp_path, method, arguments):
    with pytest.raises(FileNotFoundError):
        getattr(PanelBackend(), method)(tmp_path / "absent", *arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("method", ["read", "write", "append"])
def test_a_zarr_directory_is_refused(tmp_path, method):
    window().to_zarr(tmp_path / "old", zarr_format=2)
    with pytest.raises(ValueError, match="from_zarr"):
        getattr(holding(), method)(tmp_path / "old")


def test_long_frames(path):
    backend = holding().write(path)
    frame = backend.get_lazyframe().collect()
    assert frame.columns == ["timestamp", "symbol", "close"]
    assert frame.select("symbol", "close").rows() == [("AAA", 0), ("CCC", 1), ("AAA", 2), ("CCC", 3)]
    assert backend.filter_by_symbol("symbol", ("CCC",)).head(path, 3).collect().rows() == frame.head(3).rows()


def test_get_xarray_dataset():
    data = window().assign(weight=("symbol", [1, 2])).assign_attrs(vendor="x")
    backend = PanelBackend().to_internal(data)
    assert backend.get_xarray_dataset() is data
    turned = backend.get_xarray_dataset(["symbol", "timestamp"])
    assert tuple(turned.dims) == ("symbol", "timestamp")
    xr.testing.assert_identical(turned, data.transpose("symbol", "timestamp"))
    xr.testing.assert_identical(backend.get_xarray_dataset(["symbol"]), data[["weight"]])
    with pytest.raises(ValueError, match="venue"):
        backend.get_xarray_dataset(["venue"])


def test_sort_symbols():
    assert holding(symbols=("A", "9", "10")).sort_symbols().data["close"][0].values.tolist() == [2, 1, 0]
    assert holding(symbols=(10, 9)).sort_symbols().data.symbol.values.tolist() == [9, 10]
    assert holding(symbols=("B", "A")).sort_symbols("venue").data.symbol.values.tolist() == ["B", "A"]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("first", [[0, 3], [4, np.nan]]),
        ("last", [[2, 3], [4, np.nan]]),
        ("min", [[0, 3], [4, np.nan]]),
        ("max", [[2, 3], [4, np.nan]]),
        ("mean", [[1, 3], [4, np.nan]]),
        ("sum", [[2, 3], [4, 0]]),
        ("count", [[2, 1], [1, 0]]),
    ],
)
def test_resample(method, expected):
    data = window("2024-01-30", days=3).assign(weight=("symbol", [1, 2]))
    data["close"][[0, 2], 1] = np.nan
    times = data.indexes["timestamp"]
    labels = pd.Series(times.to_period("M").to_timestamp(), times)
    result = PanelBackend().to_internal(data).resample(labels, {"close": method}).data
    assert_array_equal(result["close"], expected)
    assert result["close"].dtype.kind == ("i" if method == "count" else "f")
    assert result.indexes["timestamp"].strftime("%F").tolist() == ["2024-01-01", "2024-02-01"]
    assert result.weight.values.tolist() == [1, 2]


def test_resample_refuses():
    times = window().indexes["timestamp"]
    with pytest.raises(ValueError, match="2024-01-03"):
        holding().resample(pd.Series(times, times)[:1], {"close": "last"})
    with pytest.raises(ValueError, match="close"):
        holding().resample(pd.Series(times, times), {})
