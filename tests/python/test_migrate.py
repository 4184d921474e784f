"""Migrations, against stores that the zarr package writes."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb
from vintagedb.migrate import from_arcticdb, from_zarr, to_zarr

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
    with pytest.raises(vintagedb.InvalidInput, match="must rise"):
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


def cube(dims, unit):
    """Generated data on some of five axes, in the order given, with variables on a part of them."""
    start = np.datetime64("2024-01-01", unit)
    labels = {
        "time": start + np.array([0, 1, 5], f"m8[{unit}]"),
        "site": np.array(["north", "south", "east", "west"], object),
        "member": [2, 0, 1],
        "step": np.array([0, 1], f"m8[{unit}]"),
        "level": [850.0, 0.5],
    }
    shape = [len(labels[dim]) for dim in dims]
    cells = np.arange(np.prod(shape)).reshape(shape)
    variables = {
        "heat": (dims, np.where(cells % 5, cells / 4, np.nan).astype("float32"), {"unit": "K"}),
        "count": (dims[::-1], cells.T),
        "weight": ([dim for dim in dims if dim != "time"], cells.take(0, dims.index("time"))),
        "issued": ("time", labels["time"] - np.timedelta64(1, unit)),
    }
    return xr.Dataset(variables, {dim: (dim, labels[dim], {"about": dim}) for dim in dims}, {"made": "up"})


@pytest.mark.filterwarnings("ignore:.*Zarr V3 specification")
@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize(
    "dims",
    [("time", "site", "member"), ("member", "time", "step", "site"), ("level", "site", "step", "member", "time")],
    ids=len,
)
def test_cubes_go_in_and_out_identical(store, tmp_path, dims, unit, zarr_format):
    cube(dims, unit).to_zarr(tmp_path / "in", zarr_format=zarr_format)
    options = {"decode_times": xr.coders.CFDatetimeCoder(time_unit=unit)}
    source = xr.open_zarr(tmp_path / "in", chunks=None, **options).load()
    from_zarr(tmp_path / "in", store, window=2, **options)
    xr.testing.assert_identical(store.panel("panel").read(), source)
    to_zarr(store, tmp_path / "out", zarr_format=zarr_format, window=2)
    back = xr.open_zarr(tmp_path / "out", chunks=None, **options).load()
    xr.testing.assert_identical(back, cube(dims, unit))
    assert {name: it.dtype for name, it in back.variables.items()} == {
        name: it.dtype for name, it in source.variables.items()
    }


def test_a_rule_dates_the_times_of_a_cube(store, tmp_path):
    source = cube(("time", "site", "member"), "s")
    source["time"] = source["time"].astype("M8[ns]")
    source.to_zarr(tmp_path / "in", zarr_format=2)
    from_zarr(tmp_path / "in", store, window=1, known="1h after", fill_values={"count": 0, "weight": 0})
    assert store.panel("panel").read(as_of="2024-01-01T01:00:01Z").sizes["time"] == 2
    xr.testing.assert_identical(store.panel("panel").read(), source)


def test_the_command_copies_zarr_in_and_out(tmp_path, command):
    PRICES.to_zarr(tmp_path / "in", zarr_format=2)
    copy_in = ["migrate", "from-zarr", "in", "s.vdb", "--as-of", "2024-03-01T00:00Z"]
    copy_in += ["--fill-value", "volume=0", "--fill-value", "sector=12", "prices"]
    assert "copying: 5 of 5 times" in command(*copy_in, "--progress").stderr
    copy_out = ["migrate", "to-zarr", "s.vdb", "out", "prices", "--zarr-format", "2", "--at-commit", "1"]
    command(*copy_out)
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "out", chunks=None).load(), PRICES)
    assert "error: " in command(*copy_out, status=2).stderr
    assert "absent" in command("migrate", "from-zarr", "absent", "s.vdb", status=3).stderr
    assert "--fill-value names" in command(*copy_in[:4], "--fill-value", "volum=0", status=2).stderr
    with vintagedb.open(tmp_path / "s.vdb") as store, store.transaction():
        command(*copy_in, "--timeout", "0", status=4)


def test_overwrite_replaces_nothing_but_a_zarr_dataset(store, tmp_path):
    store.panel("panel").write(PRICES)
    for destination in (store.path, store.path / "log", tmp_path):
        with pytest.raises(vintagedb.InvalidInput, match="would be deleted"):
            to_zarr(store, destination, overwrite=True)
    store.verify()


def test_a_dataset_of_times_alone_gains_no_axis(store, tmp_path):
    PRICES[["holiday"]].to_zarr(tmp_path / "in")
    from_zarr(tmp_path / "in", store)
    to_zarr(store, tmp_path / "out")
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "out", chunks=None).load(), PRICES[["holiday"]])


@pytest.mark.parametrize("consolidated", [None, False])
def test_no_warning_about_consolidated_metadata_is_passed_on(store, tmp_path, consolidated):
    store.panel("panel").write(PRICES)
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        to_zarr(store, tmp_path / "out", window=2, consolidated=consolidated)
        from_zarr(tmp_path / "out", store, "again")
    assert [str(warning.message) for warning in given] == []
    assert ('"must_understand": false' in (tmp_path / "out" / "zarr.json").read_text()) == (consolidated is None)


def test_the_arguments_of_xarray_are_passed_on(store, tmp_path):
    store.panel("panel").write(PRICES)
    to_zarr(store, tmp_path / "out", group="g", encoding={"close": {"chunks": (1, 1)}}, write_empty_chunks=True)
    assert xr.open_zarr(tmp_path / "out", group="g")["close"].encoding["chunks"] == (1, 1)
    from_zarr(tmp_path / "out", store, "again", group="g", drop_variables=["volume"])
    xr.testing.assert_identical(store.panel("again").read(), PRICES.drop_vars("volume"))


def test_a_fill_hides_a_later_listing(store, tmp_path):
    labels = {"timestamp": pd.to_datetime(["2024-03-04", "2024-03-05"]), "symbol": np.array(["OLD", "IPO"], object)}
    xr.Dataset({"volume": (DIMS, [[5, 0], [5, 7]])}, labels).to_zarr(tmp_path / "in")
    from_zarr(tmp_path / "in", store, known="1h after", fill_values={"volume": 0})
    assert store.panel("panel").read(as_of="2024-03-04T12:00Z")["symbol"].values.tolist() == ["OLD"]


@pytest.mark.parametrize("call", [from_arcticdb, from_zarr, to_zarr])
def test_each_argument_is_in_its_docstring(call):
    assert [name for name in inspect.signature(call).parameters if f"``{name}``" not in call.__doc__] == []
