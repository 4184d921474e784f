"""Panels in each system. Datasets are xarray."""

from pathlib import Path
from typing import Any

import xarray as xr


class VintageDBPanel:
    def __init__(self, path: Path) -> None:
        import vintagedb

        self.store = vintagedb.open(path)
        self.panel = self.store.panel("p")

    def write(self, dataset: xr.Dataset) -> None:
        self.panel.write(dataset)

    def append(self, dataset: xr.Dataset) -> None:
        self.panel.append(dataset)

    def read(self, day: Any = None, symbol: str | None = None) -> xr.Dataset:
        return self.panel.read(date_range=(day, day), symbols=symbol)

    def close(self) -> None:
        self.store.close()


class Zarr:
    """Chunks of 512 x 1,024."""

    layout: Any = (("chunks", (512, 1024)),)

    def __init__(self, path: Path) -> None:
        self.path = path

    def _save(self, dataset: xr.Dataset, **how: Any) -> None:
        dataset.to_zarr(self.path, consolidated=False, **how)

    def _store(self) -> Any:
        return self.path

    def write(self, dataset: xr.Dataset) -> None:
        self._save(dataset, encoding={name: dict(self.layout) for name in dataset})

    def append(self, dataset: xr.Dataset) -> None:
        self._save(dataset, append_dim="timestamp")

    def read(self, day: Any = None, symbol: str | None = None) -> xr.Dataset:
        dataset = xr.open_zarr(self._store(), chunks=None, consolidated=False).sel(timestamp=slice(day, day))
        return (dataset if symbol is None else dataset.sel(symbol=[symbol])).load()

    def close(self) -> None:
        """It holds nothing open."""


class ZarrSharded(Zarr):
    """Small chunks in shards of 512 x 1,024. For information: no ratio is taken against it."""

    layout = (("chunks", (128, 128)), ("shards", (512, 1024)))


class Icechunk(Zarr):
    def __init__(self, path: Path) -> None:
        import icechunk

        self.repository = icechunk.Repository.create(icechunk.local_filesystem_storage(str(path)))

    def _save(self, dataset: xr.Dataset, **how: Any) -> None:
        session = self.repository.writable_session("main")
        dataset.to_zarr(session.store, consolidated=False, **how)
        session.commit("write")

    def _store(self) -> Any:
        return self.repository.readonly_session("main").store
