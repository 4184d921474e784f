"""Panels in each system, used as well as it allows. Datasets are xarray."""

from typing import Any

import xarray as xr

from system import System, VintageDBStore


class VintageDBPanel(VintageDBStore):
    def open(self) -> None:
        super().open()
        self.panel = self.store.panel("p")

    def write(self, dataset: xr.Dataset) -> None:
        self.panel.write(dataset)

    def append(self, dataset: xr.Dataset) -> None:
        self.panel.append(dataset)

    def read(self, day: Any = None, symbol: str | None = None) -> xr.Dataset:
        return self.panel.read(date_range=(day, day), symbols=symbol)

    def read_member(self, member: int) -> xr.Dataset:
        return self.panel.read(select={"member": member})


class Zarr(System):
    """Chunks of 512 x 1,024. The dataset stays open from one read to the next, with its axes but none of its cells."""

    modules: tuple[str, ...] = ("zarr",)
    layout: Any = (("chunks", (512, 1024)),)
    opened: xr.Dataset | None = None

    @classmethod
    def preload(cls) -> None:
        super().preload()
        xr.backends.list_engines()

    def _save(self, dataset: xr.Dataset, **how: Any) -> None:
        dataset.to_zarr(self.path, consolidated=False, **how)

    def _store(self) -> Any:
        return self.path

    def write(self, dataset: xr.Dataset) -> None:
        self._save(dataset, encoding={name: dict(self.layout) for name in dataset})
        self.opened = None

    def append(self, dataset: xr.Dataset) -> None:
        self._save(dataset, append_dim="timestamp")
        self.opened = None

    def _dataset(self) -> xr.Dataset:
        if self.opened is None:
            self.opened = xr.open_dataset(self._store(), engine="zarr", cache=False, consolidated=False)
        return self.opened

    def read_member(self, member: int) -> xr.Dataset:
        return self._dataset().sel(member=[member]).load()

    def read(self, day: Any = None, symbol: str | None = None) -> xr.Dataset:
        dataset = self._dataset().sel(timestamp=slice(day, day))
        return (dataset if symbol is None else dataset.sel(symbol=[symbol])).load()


class ZarrSharded(Zarr):
    """Small chunks in shards of 512 x 1,024, for information."""

    counts_in_ratios = False
    layout = (("chunks", (128, 128)), ("shards", (512, 1024)))


class Icechunk(Zarr):
    modules = ("zarr", "icechunk")

    def open(self) -> None:
        import icechunk

        icechunk.set_logs_filter("error")
        opener = icechunk.Repository.open if self.path.exists() else icechunk.Repository.create
        self.repository = opener(icechunk.local_filesystem_storage(str(self.path)))

    def _save(self, dataset: xr.Dataset, **how: Any) -> None:
        session = self.repository.writable_session("main")
        dataset.to_zarr(session.store, consolidated=False, **how)
        session.commit("write")

    def _store(self) -> Any:
        return self.repository.readonly_session("main").store


class ZarrCube(Zarr):
    """Chunks of 100 days x 50 sites x all members, which suit whole reads and one site."""

    layout = (("chunks", (100, 50, 50)),)


class ZarrCubeByDay(Zarr):
    """A chunk for each day, which suits appends."""

    layout = (("chunks", (1, 500, 50)),)


class IcechunkCube(Icechunk):
    layout = ZarrCube.layout
