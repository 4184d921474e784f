"""Time and memory, in this process or in a new one. Memory is read from Linux's /proc."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def timed(call: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """The milliseconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call(*arguments)
    return (time.perf_counter() - start) * 1e3, result


def in_new_process(call: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(call, *arguments).result()


def proc_field(file: str, name: str) -> str | None:
    pairs = (line.partition(":") for line in Path("/proc", file).read_text().splitlines())
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)


def proc_megabytes(file: str, name: str) -> float:
    return int(str(proc_field(file, name)).removesuffix(" kB")) * 1024 / 1e6


def peak_megabytes() -> float:
    """This process's peak resident memory. Unlike `ru_maxrss`, it is not inherited from the parent."""
    return proc_megabytes("self/status", "VmHWM")


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def disk_megabytes(folder: Path) -> float:
    return sum(file.stat().st_blocks for file in (folder, *folder.rglob("*"))) * 512 / 1e6
