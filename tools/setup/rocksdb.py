"""Compiles RocksDB once for each user, and prints the folder that holds the library.

The crate librocksdb-sys would compile its 343 sources one by one, for each checkout and profile. Most of that time
goes into reading the same headers again, so here the sources are included into a few large units instead.
"""

import fcntl
import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = "librocksdb.a"
# More units cost more time in all. Fewer leave cores idle, and need more memory each.
UNITS = 8
UNIT_MEMORY_BYTES = 2 << 30

# What librocksdb-sys defines, with the feature zstd. The engine spends little of its time in RocksDB, and -O2
# would take nearly twice as long to compile.
FLAGS = [
    *("-std=c++20", "-O1", "-fPIC", "-ffunction-sections", "-fdata-sections", "-w", "-include", "cstdint"),
    *("-DNDEBUG", "-DZSTD", "-DHAVE_ALIGNED_NEW", "-DHAVE_UINT128_EXTENSION"),
    *("-DROCKSDB_PLATFORM_POSIX", "-DROCKSDB_LIB_IO_POSIX"),
]
SYSTEM_FLAGS = {
    "Linux": [
        *("-DOS_LINUX", "-DROCKSDB_SCHED_GETCPU_PRESENT", "-DROCKSDB_AUXV_GETAUXVAL_PRESENT"),
        *("-DROCKSDB_FALLOCATE_PRESENT", "-DROCKSDB_RANGESYNC_PRESENT"),
    ],
    "Darwin": ["-DOS_MACOSX"],
}
# Parts of RocksDB that the engine never calls. The linker drops the C interface's wrappers for them, and would
# report a missing symbol if one were needed after all.
UNUSED = (
    *("tools/", "test_util/", "utilities/transactions/", "utilities/backup/", "utilities/blob_db/"),
    *("utilities/persistent_cache/", "utilities/fault_injection", "utilities/simulator_cache/"),
)
NEEDED_BY_COMPACTION = "utilities/transactions/snapshot_checker.cc"


def _output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def _compiler() -> list[str]:
    """The command that compiles a unit, without its include paths and files."""
    if platform.system() not in SYSTEM_FLAGS:
        sys.exit(f"VintageDB builds on Linux and macOS, and not on {platform.system()}.")
    return [*shlex.split(os.environ.get("CXX", "c++")), *FLAGS, *SYSTEM_FLAGS[platform.system()]]


def _locked_version(crate: str) -> str:
    after_name = (ROOT / "Cargo.lock").read_text().partition(f'name = "{crate}"\n')[2]
    return after_name.split('"')[1]


def _cache_folder() -> Path:
    """Named after all that decides the library's contents, so that checkouts share it only where they may."""
    compiler_version = _output(_compiler()[0], "--version")
    recipe = [_compiler(), compiler_version, UNUSED, NEEDED_BY_COMPACTION, _locked_version("zstd-sys")]
    digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "vintagedb" / f"rocksdb-{_locked_version('librocksdb-sys')}-{platform.machine()}-{digest}"


def _crate_folders() -> dict[str, Path]:
    """Where cargo keeps the source of each dependency. It downloads those that it lacks."""
    host = _output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(_output("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))
    return {package["name"]: Path(package["manifest_path"]).parent for package in metadata["packages"]}


def _sources(crate: Path) -> list[Path]:
    names = (crate / "rocksdb_lib_sources.txt").read_text().split()
    # The crate has a filled-in copy of this one template.
    wanted = [name for name in names if name != "util/build_version.cc" and not name.startswith(UNUSED)]
    wanted.append(NEEDED_BY_COMPACTION)
    return [*(crate / "rocksdb" / name for name in wanted), crate / "build_version.cc"]


def _units(sources: list[Path]) -> list[list[Path]]:
    """Stretches of about equal size. Neighbours in the list share the most headers."""
    share = sum(source.stat().st_size for source in sources) / UNITS
    units: list[list[Path]] = [[] for _ in range(UNITS)]
    before = 0
    for source in sources:
        units[int(before / share)].append(source)
        before += source.stat().st_size
    return units


def _jobs() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(os.cpu_count() or 1, memory // UNIT_MEMORY_BYTES))


def _build(work: Path) -> Path:
    crates = _crate_folders()
    crate = crates["librocksdb-sys"]
    includes = [crate / "rocksdb/include", crate / "rocksdb", crate, crates["zstd-sys"] / "zstd/lib"]

    def compile_unit(number: int, sources: list[Path]) -> Path:
        unit = work / f"unit{number}.cc"
        unit.write_text("".join(f'#include "{source}"\n' for source in sources))
        compiled = unit.with_suffix(".o")
        subprocess.run([*_compiler(), *(f"-I{path}" for path in includes), "-c", unit, "-o", compiled], check=True)
        return compiled

    with ThreadPoolExecutor(_jobs()) as pool:
        objects = list(pool.map(compile_unit, range(UNITS), _units(_sources(crate))))
    subprocess.run([os.environ.get("AR", "ar"), "rcs", work / LIBRARY, *objects], check=True)
    return work / LIBRARY


def library_folder() -> Path:
    """The folder with the compiled library, which is made first if need be."""
    folder = _cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        # A second build waits for the first, and then finds its library.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / LIBRARY).exists():
            print(f"Compiling RocksDB into {folder}. This happens once, and takes a few minutes.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=folder) as work:
                _build(Path(work)).rename(folder / LIBRARY)
    return folder


if __name__ == "__main__":
    print(library_folder())
