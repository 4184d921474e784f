"""A Zarr store that is larger than the memory which the process may use, copied in and out."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

import xarray as xr

import generators
from findings import Finding, bounded
from formatting import figure
from generators import scaled
from measuring import in_new_process, peak_megabytes
from vintagedb.migrate import from_zarr, to_zarr

# Of this, the allocators of Arrow and of the engine each reserve 1 GiB without using it.
CAP_MB = 3_000
PIECES = 25


def _capped(direction: str, source: Path, destination: Path) -> tuple[float, float]:
    """Copies with the process's writable memory capped. Returns its seconds and its peak resident MB."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 10**6,) * 2)
    start = time.perf_counter()
    {"from_zarr": from_zarr, "to_zarr": to_zarr}[direction](source, destination)
    return time.perf_counter() - start, peak_megabytes()


def zarr(folder: Path, scale: float) -> Iterator[Finding]:
    """5 GB of cells on three axes."""
    days, size = scaled(1_000, scale), 0
    paths = folder / "in.zarr", folder / "store", folder / "out.zarr"
    for piece in range(PIECES):
        dataset = generators.cube(days, 500, 50, piece * days)
        first = {"encoding": {"temperature": {"chunks": (100, 50, 50)}}}
        dataset.to_zarr(paths[0], consolidated=False, **({"append_dim": "timestamp"} if piece else first))
        size += dataset.nbytes
    for direction, source, destination in (("from_zarr", *paths[:2]), ("to_zarr", *paths[1:])):
        seconds, megabytes = in_new_process(_capped, direction, source, destination)
        measure = f"{direction} of {figure(size / 1e6)} MB, with {figure(CAP_MB)} MB allowed: peak memory"
        yield bounded(measure, megabytes, " MB", CAP_MB, f"{figure(seconds)} s")
    with xr.open_zarr(paths[0], chunks=None, consolidated=False) as old, xr.open_zarr(paths[2], chunks=None) as new:
        for piece in range(PIECES):
            window = {"timestamp": slice(piece * days, (piece + 1) * days)}
            xr.testing.assert_identical(new.isel(window), old.isel(window))
