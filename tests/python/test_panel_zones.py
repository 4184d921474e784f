"""A panel's time axis in a zone of the reader's choice, or without one."""

import json

import pandas as pd
import pytest
import xarray as xr

import vintagedb

# The last two hours of January in Berlin, and the first two of February.
HOURS = pd.date_range("2024-01-31T21:00Z", periods=4, freq="h")
LOCAL = HOURS.tz_convert("Europe/Berlin")


@pytest.fixture
def lib(lib):
    lib.commit_vintage("DE", pd.DataFrame({"load": [1.0, 2.0, 4.0, 8.0]}, index=HOURS), "2024-02-02T08:30Z")
    return lib


@pytest.fixture
def panel(store, lib):
    lib.pivot("p")
    return store.panel("p")


def times(dataset):
    index = dataset.indexes["timestamp"]
    return str(index.tz), list(index)


CHOICES = [
    ({}, HOURS),
    ({"tz": "europe/berlin"}, LOCAL),
    ({"zoneless": True}, HOURS.tz_localize(None)),
    ({"tz": "Europe/Berlin", "zoneless": True}, LOCAL.tz_localize(None)),
]


@pytest.mark.parametrize(("choice", "expected"), CHOICES)
def test_read_and_pivot(store, lib, panel, choice, expected):
    lib.pivot("q", **choice)
    assert times(panel.read(**choice)) == times(store.panel("q").read()) == (str(expected.tz), list(expected))
    assert list(panel.read_long(**choice)["timestamp"]) == list(expected)


@pytest.mark.filterwarnings("ignore::UserWarning:zarr")
def test_xarray_can_group_and_save_a_zoneless_axis(panel, tmp_path):
    local = panel.read(tz="Europe/Berlin", zoneless=True)
    assert local["timestamp"].dt.month.values.tolist() == [1, 1, 2, 2]
    assert local["load"].groupby("timestamp.month").sum().values.ravel().tolist() == [3, 12]
    local.to_zarr(tmp_path / "out.zarr")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "out.zarr", chunks=None), local)


def test_the_zone_counts_for_periods_ranges_and_the_as_of(store, lib, panel):
    months = panel.resample("month", {"load": "sum"}, tz="Europe/Berlin", zoneless=True)
    assert months["load"].to_pandas()["DE"].to_dict() == {pd.Timestamp("2024-01"): 3, pd.Timestamp("2024-02"): 12}
    assert panel.resample("month", {"load": "sum"})["load"].values.ravel().tolist() == [7, 8]
    assert panel.read(date_range=("2024-02", None), tz="Europe/Berlin")["load"].values.ravel().tolist() == [4, 8]
    for as_of, rows in [("2024-02-02 09:00", 0), ("2024-02-02 09:30", 4)]:
        lib.pivot("q", as_of=as_of, tz="Europe/Berlin")
        assert len(store.panel("q").info().times) == rows


def test_the_hour_that_autumn_repeats(store, lib):
    autumn = pd.date_range("2024-10-27T00:00Z", periods=2, freq="h")
    lib.commit_vintage("DE", pd.DataFrame({"load": [1.0, 2.0]}, index=autumn))
    with pytest.raises(vintagedb.InvalidInput, match="2024-10-27T02:00:00 would come twice"):
        lib.pivot("p", tz="Europe/Berlin", zoneless=True)
    lib.pivot("p", tz="Europe/Berlin")
    assert times(store.panel("p").read(zoneless=True))[1][-2:] == [pd.Timestamp("2024-10-27 02:00")] * 2


def test_what_has_no_zone_is_refused(store, panel):
    store.panel("steps").write(pd.DataFrame({"timestamp": [1], "symbol": ["a"], "v": [1.0]}))
    with pytest.raises(vintagedb.InvalidInput, match="integers"):
        store.panel("steps").read(tz="Europe/Berlin")
    store.panel("days").write(pd.DataFrame({"timestamp": [pd.Timestamp("2024")], "symbol": ["a"], "v": [1.0]}))
    with pytest.raises(vintagedb.InvalidInput, match="has no zone"):
        store.panel("days").read(tz="Europe/Berlin")
    with pytest.raises(vintagedb.InvalidInput, match="not a time zone"):
        panel.read(tz="Mars/Base")


def test_the_command(store, lib, command):
    command("panel", "pivot", store.path, "p", "l", "--tz", "Europe/Berlin")
    flags = ["--period", "month", "--how", "load=sum", "--zoneless", "--format", "json"]
    rows = json.loads(command("panel", "resample", store.path, "p", *flags).stdout)
    assert [(row["timestamp"], row["load"]) for row in rows] == [
        ("2024-01-01T00:00:00", 3),
        ("2024-02-01T00:00:00", 12),
    ]


@pytest.mark.parametrize(
    ("day", "period", "starts", "hours"),
    [
        ("2024-03-31", "6h", ["00:00+0100", "06:00+0200"], [5, 3]),
        ("2024-10-27", "6h", ["00:00+0200", "06:00+0100"], [7, 1]),
        ("2024-03-31", "2h", ["00:00+0100", "03:00+0200", "04:00+0200"], [2, 1, 2]),
        ("2024-10-27", "2h", ["00:00+0200", "02:00+0200", "02:00+0100"], [2, 1, 2]),
    ],
)
def test_a_part_of_a_day_follows_the_clock_through_its_change(store, day, period, starts, hours):
    times = pd.date_range(day, periods=8, freq="h", tz="Europe/Berlin")
    store.panel("p").write(
        xr.Dataset({"x": (("timestamp", "symbol"), [[1]] * 8)}, {"timestamp": times, "symbol": ["A"]})
    )
    summed = store.panel("p").resample(period, {"x": "sum"}).isel(timestamp=slice(len(starts)))
    assert summed.indexes["timestamp"].strftime("%H:%M%z").tolist() == starts
    assert summed["x"].values.ravel().tolist() == hours
