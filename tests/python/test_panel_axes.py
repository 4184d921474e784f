"""Panels with further axes, as a user meets them. The data is generated."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb
from served import serving
from test_serve import ask

DIMS = ("time", "site", "member")


def cube(days=(1, 2), sites=("A", "B", "C"), members=(0, 1)):
    """Each cell spells its own day, site and member."""
    cells = [[[day * 100.0 + (ord(site) - 64) * 10 + member for member in members] for site in sites] for day in days]
    times = pd.DatetimeIndex([pd.Timestamp(2024, 1, day) for day in days]).as_unit("ns")
    return xr.Dataset({"x": (DIMS, cells)}, {"time": times, "site": np.array(sites, object), "member": list(members)})


@pytest.fixture
def panel(store):
    store.panel("p").write(cube(), symbol_dim="site", as_of="2024-02-01T00:00Z")
    return store.panel("p")


def test_a_read_chooses_by_any_axis(panel):
    xr.testing.assert_identical(panel.read(), cube())
    chosen = panel.read(symbols=["C", "A"], select={"member": 1}, date_range=("2024-01-02", None))
    xr.testing.assert_identical(chosen, cube([2], ("C", "A"), [1]))
    assert panel.info().further_labels["member"].tolist() == [0, 1]
    with pytest.raises(vintagedb.NotFound, match=r"member.*7|7.*member"):
        panel.read(select={"member": [7]})
    with pytest.raises(vintagedb.NotFound, match="membr"):
        panel.read(select={"membr": [0]})


def test_a_further_axis_grows_and_shrinks_in_place_and_the_past_stays(panel):
    panel.extend_axis("member", [1, 5], as_of="2024-02-02T00:00Z")
    panel.widen_and_append(cube([3], ("D", "A", "B", "C"), [7, 5]), as_of="2024-02-03T00:00Z")
    panel.revise(cube([1], ("B",), [5]), time_dim="time", symbol_dim="site", as_of="2024-02-04T00:00Z")
    read = panel.read()["x"]
    assert read["member"].values.tolist() == [0, 1, 5, 7]
    np.testing.assert_array_equal(
        read.sel(site="B"), [[120, 121, 125, np.nan], [220, 221, np.nan, np.nan], [np.nan, np.nan, 325, 327]]
    )
    panel.shorten_axis(1, "member", as_of="2024-02-05T00:00Z")
    panel.extend_axis("member", [5], as_of="2024-02-06T00:00Z")
    assert panel.read(select={"member": 5})["x"].isnull().all()
    xr.testing.assert_identical(panel.read(as_of="2024-02-01T12:00Z"), cube())


def test_a_window_may_have_its_axes_in_any_order_and_of_any_length(panel):
    panel.widen_and_append(cube([3], ("A",), range(5)).transpose("member", "site", "time"))
    assert panel.read()["x"].sel(site="A").values[-1].tolist() == [310, 311, 312, 313, 314]
    panel.revise(cube([1], ("C",), [0, 1]) + 0.5)
    assert panel.read()["x"].sel(site="C", member=1).values[0] == 131.5


def test_three_further_axes_with_65536_combinations_and_no_chunk_file_touched(store):
    labels = {"time": pd.date_range("2024", periods=2), "symbol": ["A", "B"]}
    labels |= {"a": np.arange(64), "b": np.arange(32) / 2, "c": pd.to_timedelta(np.arange(32), "h")}
    cells = np.random.default_rng(0).random([len(it) for it in labels.values()])
    source = xr.Dataset({"x": (list(labels), cells)}, labels)
    panel = store.panel("p")
    panel.write(source)

    def chunk_files():
        files = [path for path in (store.path / "chunks").rglob("*") if path.is_file()]
        return {path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest()) for path in files}

    before = chunk_files()
    for axis, label in {"a": 64, "b": -1.5, "c": pd.Timedelta("40h"), "symbol": "C"}.items():
        panel.extend_axis(axis, [label])
    assert before
    assert chunk_files() == before
    read = panel.read()["x"]
    np.testing.assert_array_equal(read.values[:, :2, :64, :32, :32], cells)
    assert int(read.notnull().sum()) == cells.size


def test_past_the_limits_is_refused(store):
    labels = {"time": pd.date_range("2024", periods=1), "symbol": ["A"]}
    many = labels | {f"axis{number}": [0] for number in range(9)}
    with pytest.raises(vintagedb.InvalidInput, match="8"):
        store.panel("p").write(xr.Dataset({"x": (list(many), np.zeros([1] * 11))}, many))
    few = labels | {"a": [0], "b": [0]}
    store.panel("p").write(xr.Dataset({"x": (list(few), np.zeros([1] * 4))}, few))
    store.panel("p").extend_axis("a", range(20_000))
    with pytest.raises(vintagedb.InvalidInput, match="268"):
        store.panel("p").extend_axis("b", range(20_000))


def test_an_append_that_is_run_again_does_nothing(store, panel):
    last = panel.append(cube([3, 4]))
    for again in (panel.append, panel.widen_and_append):
        assert (again(cube([3, 4])), again(cube([2]))) == (None, None)
        for other in (cube([3, 4]) + 1, cube([4, 5])):
            with pytest.raises(vintagedb.InvalidInput, match=r"2024-01-0[34]"):
                again(other)
    assert store.last_commit() == last


def test_the_backend_grows_a_cube_and_refuses_any_overlap(tmp_path):
    def backend(dataset):
        return vintagedb.PanelBackend().to_internal(dataset.rename(time="timestamp", site="symbol"))

    path = tmp_path / "s.vdb"
    backend(cube()).write(path)
    with pytest.raises(ValueError, match="2024-01-0"):
        backend(cube()).append(path)
    backend(cube([3], members=[1, 2])).widen_and_append(path)
    read = vintagedb.PanelBackend().read(path).filter_by_symbol("symbol", ["B"]).data["x"]
    np.testing.assert_array_equal(read.values[:, 0], [[120, 121, np.nan], [220, 221, np.nan], [np.nan, 321, 322]])


def test_the_lazy_engine_and_dask(store, panel):
    with xr.open_dataset(store.path, engine="vintagedb", panel="p") as lazy:
        for choice in [{"member": 1}, {"member": [1, 0], "site": slice(None, None, -2)}, {"time": 0, "site": [2, 2]}]:
            xr.testing.assert_identical(lazy.isel(choice).load(), cube().isel(choice))
    with xr.open_dataset(store.path, engine="vintagedb", panel="p", chunks={}) as chunked:
        xr.testing.assert_identical(chunked.mean("member").compute(), cube().mean("member"))


def test_a_rule_hides_labels_that_have_no_value_yet(store):
    source = cube()
    source["x"][0, :, 1] = np.nan
    store.panel("p").write(source, known="1h after")
    assert store.panel("p").read(as_of="2024-01-01T12:00Z")["member"].values.tolist() == [0]
    xr.testing.assert_identical(store.panel("p").read(as_of="2024-01-02T01:00Z"), source)


def test_resample_keeps_further_axes(panel):
    monthly = panel.resample("month", {"x": "mean"})["x"]
    assert (monthly.dims, monthly.values[0, 0].tolist()) == (DIMS, [160, 161])


def test_long_frames_have_a_column_for_each_axis(store, panel):
    long = panel.read_long()
    assert (sorted(long), len(long)) == (["member", "site", "time", "x"], 12)
    shuffled = long.sample(frac=1, random_state=1)
    store.panel("q").create(shuffled, time_dim="time", symbol_dim="site", further_dims="member")
    xr.testing.assert_equal(store.panel("q").read().transpose(*DIMS).sortby("member"), cube())
    with pytest.raises(vintagedb.InvalidInput, match="further_dims"):
        store.panel("r").create(shuffled, time_dim="time", symbol_dim="site")


def test_the_commands_and_routes(tmp_path, command):
    (tmp_path / "a.csv").write_text("date,symbol,member,x\n2024-01-01,A,0,1.5\n2024-01-01,A,1,2\n")
    (tmp_path / "b.csv").write_text("date,symbol,member,x\n2024-01-02,A,2,3\n")
    assert "--axis-column" in command("panel", "create", "s.vdb", "p", "a.csv", status=2).stderr
    command("panel", "create", "s.vdb", "p", "a.csv", "--axis-column", "member")
    assert "--widen" in command("panel", "append", "s.vdb", "p", "b.csv", status=2).stderr
    for _ in range(2):
        command("panel", "append", "s.vdb", "p", "b.csv", "--widen")
    command("panel", "extend", "s.vdb", "p", "9", "--axis", "member")
    assert "member" in command("panel", "info", "s.vdb", "p").stdout
    read = command("panel", "read", "s.vdb", "p", "--select", "member=2,9", "--from", "2024-01-02", "--format", "csv")
    assert read.stdout.splitlines() == [
        "date,symbol,member,x",
        "2024-01-02T00:00:00Z,A,2,3.0",
        "2024-01-02T00:00:00Z,A,9,NaN",
    ]
    command("plot", "s.vdb", "p", "--select", "member=0", "-o", "one.svg")
    command("plot", "s.vdb", "p", "--select", "member=2", "-o", "other.svg")
    assert (tmp_path / "one.svg").read_text() != (tmp_path / "other.svg").read_text()
    with serving(tmp_path / "s.vdb") as address:
        rows = json.loads(ask(address, "/panel?panel=p&select=member%3D1").body)
    assert [(row["member"], row["x"]) for row in rows] == [(1, 2), (1, "NaN")]


def test_an_axis_without_a_coordinate_goes_by_position_and_never_by_guess(store, panel):
    unlabelled = store.panel("q")
    unlabelled.write(cube(members=[0, 1, 2]).drop_vars("member"), symbol_dim="site")
    unlabelled.revise(-unlabelled.read(select={"member": panel.read()["member"][1]}))
    read = unlabelled.read()
    assert ("member" in read.coords, read["x"].values[0, 0].tolist()) == (False, [110, -111, 112])
    with pytest.raises(vintagedb.InvalidInput, match='"member" has no labels here'):
        unlabelled.revise(read.isel(member=[2]))
    with pytest.raises(vintagedb.InvalidInput, match='"member" has no labels here'):
        panel.widen_and_append(cube([3]).drop_vars("member"))
    unlabelled.widen_and_append(cube([3], members=[850]))
    assert unlabelled.read()["member"].values.tolist() == [0, 1, 2, 850]
