"""Migrations, against stores that the zarr package writes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb
from vintagedb.migrate import from_zarr, to_zarr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:zarr")

DIMS = ("timestamp", "symbol")
TIMES = pd.DatetimeIndex(["1969-12-31", "2024-01-02", "2024-01-03", "2024-01-03 00:00:00.000000001", "2024-02-01"])
PRICES = xr.Dataset(
    {
        "sector": ("symbol", np.array(["oil", "électricité"], object)),
        "close": (DIMS, np.array([[np.nan, 1], [2, 3], [4, 5], [6, 7], [8, 9]], "float32"), {"unit": "USD"}),
        "volume": (DIMS, np.arange(10).reshape(5, 2) + 9007199254740993),
        "holiday": ("timestamp", [True, False, False, True, False]),
        "settled": ("timestamp", TIMES.where(TIMES.day != 2)),
        "scale": ((), 2.5),
    },
    {"timestamp": TIMES, "symbol": np.array(["B", "A"], object), "lot": ("symbol", [1, 5])},
    {"vendor": "made up", "levels": [1, 2]},
)


@pytest.fixture
def store(tmp_path):
    with vintagedb.open(tmp_path / "s.vdb") as store:
        yield store


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("window", [None, 2])
def test_a_zarr_round_trip(store, tmp_path, zarr_format, window):
    PRICES.to_zarr(tmp_path / "in", zarr_format=zarr_format)
    from_zarr(tmp_path / "in", store, "prices", window=window)
    assert store.last_commit() == 1
    xr.testing.assert_identical(store.panel("prices").read(), PRICES)
    to_zarr(store.path, tmp_path / "out", "prices", zarr_format=zarr_format, window=window)
    assert (tmp_path / "out" / "zarr.json").exists() == (zarr_format == 3)
    result = xr.open_zarr(tmp_path / "out", chunks=None).load()
    xr.testing.assert_identical(result, xr.open_zarr(tmp_path / "in", chunks=None).load())
    assert [result[name].dtype for name in ("close", "volume", "holiday")] == ["float32", "int64", "bool"]


def test_the_default_panel_is_that_of_the_backend(tmp_path):
    PRICES.to_zarr(tmp_path / "in")
    from_zarr(tmp_path / "in", tmp_path / "s.vdb")
    xr.testing.assert_identical(vintagedb.PanelBackend().read(tmp_path / "s.vdb").data.load(), PRICES)


def test_a_refused_window_leaves_nothing(store, tmp_path):
    PRICES.isel(timestamp=[0, 1, 2, 1]).to_zarr(tmp_path / "in")
    with pytest.raises(vintagedb.InvalidInput):
        from_zarr(tmp_path / "in", store, window=3)
    assert (store.panels(), store.last_commit()) == ([], 0)


def test_to_zarr_of_the_past_and_over_a_destination(store, tmp_path):
    zoned = PRICES.assign_coords(timestamp=TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"))
    store.panel("panel").write(zoned, as_of="2024-03-01")
    store.panel("panel").shorten_axis("2024-01-01", as_of="2024-04-01")
    to_zarr(store, tmp_path / "out")
    with pytest.raises(FileExistsError):
        to_zarr(store, tmp_path / "out", as_of="2024-03-02")
    assert xr.open_zarr(tmp_path / "out").sizes["timestamp"] == 1
    to_zarr(store, tmp_path / "out", as_of="2024-03-02", overwrite=True)
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "out", chunks=None).load(), PRICES)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_to_zarr_keeps_times_of_any_unit(store, tmp_path, unit, zone, zarr_format):
    days = pd.DatetimeIndex(["2024-01-02", "2024-01-03", "2024-01-04"], tz=zone).as_unit(unit)
    announced = (days - pd.Timedelta(15, "h") + pd.Timedelta(1, unit)).as_unit(unit).where([False, True, True])
    store.panel("panel").write(pd.DataFrame({"timestamp": days, "symbol": "AAA", "announced": announced}))
    to_zarr(store, tmp_path / "out.zarr", window=1, zarr_format=zarr_format)
    back = xr.open_zarr(tmp_path / "out.zarr", chunks=None)
    np.testing.assert_array_equal(back["timestamp"].values, days.values)
    np.testing.assert_array_equal(back["announced"].values.ravel(), announced.values)
