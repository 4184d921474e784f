import datetime as dt

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb


def window(start, symbols, days=2):
    cells = np.arange(days * len(symbols), dtype=float).reshape(days, -1)
    return xr.Dataset(
        {"close": (("timestamp", "symbol"), cells)},
        {"timestamp": pd.date_range(start, periods=days), "symbol": symbols},
    )


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_dataset_comes_back_identical(store, zone):
    attrs = {
        "n": np.float32(1.5),
        "range": np.array([1, 2]),
        "pair": (1, "a"),
        "nan": np.nan,
        "day": dt.date(2024, 1, 1),
        "nested": {"a": [None]},
    }
    both = ("date", "permno")
    given = xr.Dataset(
        {
            "close": (both, np.array([[0.0, np.nan], [1.5, -0.0]], dtype="float32"), attrs),
            "flag": (both, [[True, False], [False, True]]),
            "seen": (both, np.array([["1960-01-01", "NaT"]] * 2, dtype="M8[ns]")),
            "note": ("date", np.array(["", "holiday"], dtype=object)),
            "scale": ((), np.int16(3)),
        },
        {
            "date": pd.date_range("2024-01-01", periods=2, tz=zone),
            "permno": ("permno", [14593, 7000], {"kind": "id"}),
            "sector": ("permno", ["a", "b"]),
        },
        attrs,
    )
    panel = store.panel("p")
    assert panel.write(given.transpose("permno", "date")) == 1
    read = panel.read()
    xr.testing.assert_identical(read, given)
    assert [read[name].dtype for name in given] == [given[name].dtype for name in given]
    assert (read.attrs["pair"], type(read.attrs["n"])) == ((1, "a"), np.float32)
    read["close"][0, 0] = 9
    xr.testing.assert_identical(
        panel.read(["close"], ("2024-01-02", None), [7000]), given[["close"]].isel(date=[1], permno=[1])
    )


def test_a_panel_grows_and_remembers(store):
    panel = store.panel("p")
    panel.append(window("2024-01-01", ["A", "B"]), as_of="2024-01-03")
    panel.widen_data_vars({"n": "int32"}, {"n": np.int32(-1)})
    later = window("2024-01-03", ["C", "A"]).assign(n=lambda ds: ds["close"].astype("int32"))
    with pytest.raises(vintagedb.InvalidInput, match="widen_and_append"):
        panel.append(later)
    panel.widen_and_append(later)
    panel.shorten_axis(pd.Timestamp("2024-01-03"))
    panel.extend_symbol_axis("DD", fill_values={"n": 7})
    panel.revise(pd.DataFrame({"timestamp": ["2024-01-01"], "symbol": ["B"], "close": [9.0]}))
    assert panel.read()["n"].values.tolist() == [[-1, -1, -1, 7], [-1, -1, -1, 7], [1, -1, 0, 7]]
    xr.testing.assert_identical(panel.read(as_of="2024-06-01"), window("2024-01-01", ["A", "B"]))
    assert panel.lazyframe(symbols=["B"]).collect()["close"].to_list()[:2] == [9.0, 3.0]
    assert panel.head(3)["symbol"].tolist() == ["A", "B", "C"]
    assert panel.resample("month", {"close": "sum", "n": "max"})["close"].values.tolist() == [[3.0, 12.0, 0.0, 0.0]]
    assert repr(panel) == "<Panel 'p': 3 timestamp x 4 symbol; close, n>"


def test_what_is_no_panel_is_refused_by_name(store):
    panel, given = store.panel("p"), window("2024-01-01", ["A"])
    for dataset, words in [
        (given.drop_vars("symbol"), "no labels"),
        (given.isel(timestamp=0), "expand_dims"),
        (given.assign(z=given["close"] * 1j), "'z'"),
        (given.assign_attrs(handle=object()), "attributes"),
    ]:
        with pytest.raises(vintagedb.InvalidInput, match=words):
            panel.write(dataset)
    with pytest.raises(vintagedb.NotFound, match="no panel"):
        panel.read()


def test_a_library_pivots(store, lib):
    lib.load(window("2024-01-01", ["B", "A"]).to_dataframe().reset_index("symbol"), "symbol")
    lib.pivot("p")
    assert store.panel("p").read()["close"].values.tolist() == [[1.0, 0.0], [3.0, 2.0]]


def test_times_without_a_zone_do_not_join_a_zoned_axis(store):
    first = window("2024-01-01", ["A"])
    store.panel("p").write(first.assign_coords(timestamp=first.indexes["timestamp"].tz_localize("America/New_York")))
    with pytest.raises(vintagedb.InvalidInput, match="America/New_York"):
        store.panel("p").append(window("2024-01-04", ["A"]))


def test_a_long_frame_may_use_the_panels_own_names_for_its_axes(store):
    panel = store.panel("p")
    panel.write(window("2024-01-01", [7, 9]).rename(timestamp="date", symbol="permno"))
    panel.revise(panel.read_long().assign(close=5.0))
    assert panel.read()["close"].values.tolist() == [[5, 5], [5, 5]]


def test_every_change_can_allow_the_future(store):
    panel, future = store.panel("p"), {"as_of": "2200-01-01", "allow_future": True}
    panel.write(window("2024-01-01", ["A"]))
    assert [
        panel.extend_symbol_axis(["B"], **future),
        panel.widen_symbol_axis(["B", "A"], **future),
        panel.widen_data_vars({"x": "float32"}, **future),
        panel.shorten_axis("2024-01-01", **future),
    ] == [2, 3, 4, 5]


def test_the_command_plots_a_range_of_the_panels_own_labels(store, command):
    store.panel("p").write(window(pd.Timestamp("2024-01-01", tz="Asia/Tokyo"), ["A"]))
    store.panel("n").write(window("2024-01-01", ["A"]).assign_coords(timestamp=[-2, -1]))
    for name, start in {"p": "2024-01-02", "n": "-1"}.items():
        assert "1 of 1 cell" in command("plot", store.path, name, "--from", start).stdout


def test_cells_in_the_other_byte_order_keep_their_values(store):
    waits = np.array([[10**9]], "m8[ns]")
    swapped = xr.Variable(("timestamp", "symbol"), waits.astype(waits.dtype.newbyteorder()), fastpath=True)
    store.panel("p").write(xr.Dataset({"wait": swapped}, {"timestamp": [1], "symbol": ["A"]}))
    assert store.panel("p").read()["wait"].values.tolist() == waits.tolist()
