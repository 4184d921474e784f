"""Describes the hardware and the software that figures come from."""

import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

from measuring import proc_field, proc_megabytes


def hardware() -> str:
    processor = proc_field("cpuinfo", "model name") or platform.machine()
    cores, gigabytes = len(os.sched_getaffinity(0)), proc_megabytes("meminfo", "MemTotal") / 1e3
    return f"{processor}, {cores} cores, {gigabytes:.0f} GB of memory, {platform.system()} on {_file_system()}"


def versions(*peers: str) -> str:
    packages = ("vintagedb", *peers, "xarray", "pandas", "numpy", "pyarrow")
    return ", ".join([*(f"{name} {version(name)}" for name in packages), f"Python {platform.python_version()}"])


def _file_system() -> str:
    """That of the temporary directory, where the stores are."""
    folder = Path(tempfile.gettempdir()).resolve()
    kinds = dict(line.split()[1:3] for line in Path("/proc/mounts").read_text().splitlines())
    return kinds[max(filter(folder.is_relative_to, kinds), key=len)]
