"""The xarray engine: lazy, selective, and fixed at one commit."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb

DIMS = ("timestamp", "symbol")
PRICES = xr.Dataset(
    {
        "sector": ("symbol", np.array(["oil", "gas", "oil"], object)),
        "close": (DIMS, np.arange(600.0).reshape(200, 3), {"unit": "USD"}),
        "holiday": ("timestamp", np.arange(200) % 7 == 0),
        "scale": ((), 2.5),
    },
    {"timestamp": pd.date_range("2020-01-01", periods=200), "symbol": ["C", "A", "B"], "lot": ("symbol", [1, 5, 9])},
    {"vendor": "made up"},
)


@pytest.fixture
def store(tmp_path):
    with vintagedb.open(tmp_path / "s.vdb") as store:
        store.panel("prices").write(PRICES, grid=(64, 2), as_of="2021-01-01")
        yield store


def lazy(store, **options):
    return xr.open_dataset(store.path, engine="vintagedb", **options)


def overwrite(store):
    store.panel("prices").write(PRICES.assign(close=-PRICES["close"]), as_of="2022-01-01")


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"timestamp": 5, "symbol": -1},
        {"timestamp": slice(None, None, -3)},
        {"timestamp": [199, 0, 0, 70], "symbol": [2, 0, 2]},
        {"timestamp": slice(0, 0)},
        {"symbol": []},
        {"timestamp": xr.DataArray([3, 1], dims="point"), "symbol": xr.DataArray([0, 2], dims="point")},
    ],
)
def test_a_selection_equals_that_in_memory(store, selection):
    xr.testing.assert_identical(lazy(store, panel="prices").isel(selection).load(), PRICES.isel(selection))


@pytest.mark.parametrize("times", [np.arange(200) * 10, pd.date_range("2020-03-28", periods=200, tz="Europe/Berlin")])
def test_other_kinds_of_labels(store, times):
    data = PRICES.assign_coords(timestamp=times, symbol=[30, 10, 20])
    store.panel("prices").write(data)
    selection = {"timestamp": slice(1, 3), "symbol": [1]}
    xr.testing.assert_identical(lazy(store).isel(selection).load(), data.isel(selection))


def test_only_the_selection_is_read(store, monkeypatch):
    sizes, read = [], vintagedb.Panel.read

    def recording(*args, **kwargs):
        result = read(*args, **kwargs)
        sizes.append({name: variable.shape for name, variable in result.data_vars.items()})
        return result

    monkeypatch.setattr(vintagedb.Panel, "read", recording)
    part = lazy(store)["close"].sel(symbol="A").isel(timestamp=[0, 1, 199])
    assert sizes == []
    assert part.values.tolist() == [1, 4, 598]
    assert sizes == [{"close": (2, 1)}, {"close": (1, 1)}]


def test_it_stays_at_its_commit(store):
    opened = lazy(store)
    store.pin("paper")
    overwrite(store)
    opened.close()
    earlier = [{"as_of": "2021-06-01"}, {"at_commit": opened.encoding["commit"]}, {"at_commit": "paper"}]
    for dataset in [pickle.loads(pickle.dumps(opened)), opened, *(lazy(store, **moment) for moment in earlier)]:
        assert dataset["close"][1].values.tolist() == [3, 4, 5]
    assert lazy(store)["close"][1].values.tolist() == [-3, -4, -5]
    assert lazy(store, as_of="2020-01-01").sizes == {"timestamp": 0, "symbol": 0}


def test_choosing_what_to_open(store, tmp_path):
    assert list(xr.open_dataset(store.path, drop_variables=["sector", "scale"])) == ["close", "holiday"]
    store.panel("other").write(PRICES)
    with pytest.raises(vintagedb.InvalidInput, match="other"):
        lazy(store)
    for missing in [{"panel": "absent"}, {"panel": "prices", "at_commit": "absent"}]:
        with pytest.raises(vintagedb.NotFound, match="absent"):
            lazy(store, **missing)
    with pytest.raises(vintagedb.NotFound):
        xr.open_dataset(tmp_path / "absent.vdb", engine="vintagedb")


def test_two_dask_processes_read_one_commit(store):
    from distributed import Client

    close = lazy(store, chunks={})["close"]
    assert close.chunks == ((64, 64, 64, 8), (2, 1))
    overwrite(store)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        workers = client.run(os.getpid)
        assert len({os.getpid(), *workers.values()}) == 3
        assert close.sum("timestamp").compute().values.tolist() == [59700, 59900, 60100]
        for worker in workers:
            assert client.compute(close.data[199], workers=[worker]).result().tolist() == [597, 598, 599]


def test_dask_tells_two_opens_apart_across_a_commit(store):
    old = lazy(store, chunks={})["close"]
    overwrite(store)
    difference = lazy(store, chunks={})["close"] - old
    assert float(difference.sum()) == -2 * float(PRICES["close"].sum())


def test_another_store_at_the_path_is_not_read_for_the_first(store):
    dataset = lazy(store)
    store.close()
    store.path.rename(store.path.with_name("old.vdb"))
    with vintagedb.open(store.path) as other:
        other.panel("prices").write(PRICES.assign(close=-PRICES["close"]), as_of="2021-01-01")
    with pytest.raises(vintagedb.NotFound, match="another store"):
        dataset["close"].load()


@pytest.mark.parametrize("is_written_again", [False, True])
def test_a_lazy_dataset_does_not_read_another_history_after_a_restore(tmp_path, is_written_again):
    def revise(value):
        with vintagedb.open(tmp_path / "s") as store:
            store.panel("p").write(pd.DataFrame({"timestamp": [1], "symbol": "A", "c": value}))

    revise(1.0)
    with vintagedb.open(tmp_path / "s") as store:
        store.backup(tmp_path / "backup")
    revise(2.0)
    dataset = xr.open_dataset(tmp_path / "s", engine="vintagedb")
    (tmp_path / "s").rename(tmp_path / "old")
    (tmp_path / "backup").rename(tmp_path / "s")
    if is_written_again:
        revise(777.0)
    with pytest.raises(vintagedb.NotFound, match="another store"):
        dataset.load()
