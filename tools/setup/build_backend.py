"""What pip calls to build the package: maturin, on the RocksDB that `rocksdb.py` keeps for this user."""

import os
from typing import Any

import maturin

import rocksdb

# maturin cannot know that this is only a wrapper around it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

build_sdist = maturin.build_sdist
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel


def _use_cached_rocksdb() -> None:
    if "ROCKSDB_LIB_DIR" not in os.environ:
        os.environ["ROCKSDB_LIB_DIR"] = str(rocksdb.library_folder())
        os.environ["ROCKSDB_STATIC"] = "1"


def build_wheel(*args: Any, **kwargs: Any) -> str:
    _use_cached_rocksdb()
    return str(maturin.build_wheel(*args, **kwargs))


def build_editable(*args: Any, **kwargs: Any) -> str:
    _use_cached_rocksdb()
    return str(maturin.build_editable(*args, **kwargs))
