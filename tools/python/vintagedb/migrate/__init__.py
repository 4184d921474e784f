"""Moving data in from ArcticDB and Zarr, and out to Zarr. At the shell, it is `vintagedb migrate`."""

from ._arcticdb import Migration, from_arcticdb
from ._zarr import from_zarr, to_zarr

__all__ = ["Migration", "from_arcticdb", "from_zarr", "to_zarr"]
