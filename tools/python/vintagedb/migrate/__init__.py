"""Moving data in from ArcticDB and Zarr, and out to Zarr."""

from ._arcticdb import from_arcticdb
from ._zarr import from_zarr, to_zarr

__all__ = ["from_arcticdb", "from_zarr", "to_zarr"]
