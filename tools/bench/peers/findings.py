"""The lines of the growth table, and the measures that several of them share."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from formatting import figure
from measuring import in_new_process, peak_megabytes, reset_peak, timed
from system import System

ABOUT_THE_SAME = 1.5
ABOUT_TENFOLD = 15
OPEN_MS = 50
READ_OVERHEAD_MB = 200

Calls = tuple[Callable[..., Any], Iterable[tuple[Any, ...]]]


class Finding(NamedTuple):
    measure: str
    result: str
    bound: str = ""
    holds: bool | None = None


def bounded(measure: str, value: float, unit: str, bound: float | None = None, detail: str = "") -> Finding:
    result = f"{figure(value)}{unit}" + f" ({detail})" * bool(detail)
    return Finding(measure, result) if bound is None else Finding(measure, result, f"{bound:,}{unit}", value <= bound)


def duration(measure: str, call: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> Finding:
    return bounded(measure, statistics.median(timed(call, *each)[0] for each in arguments), " ms")


def against(measure: str, grown: float, base: float, unit: str, bound: float | None = ABOUT_THE_SAME) -> Finding:
    return bounded(measure, grown / base, "x", bound, f"{figure(grown)} {unit} against {figure(base)}")


def ratio(measure: str, base: Calls, grown: Calls, bound: float | None = ABOUT_THE_SAME) -> Finding:
    """The calls take turns, so that a change in the machine's load falls on both."""
    turns = zip(base[1], grown[1], strict=True)
    pairs = [(timed(base[0], *first)[0], timed(grown[0], *second)[0]) for first, second in turns]
    before, after = map(statistics.median, zip(*pairs, strict=True))
    return against(measure, after, before, "ms", bound)


def open_milliseconds(closed: System) -> float:
    """Opens the store in fresh processes."""
    return statistics.median(in_new_process(_open, type(closed), closed.path) for _ in range(5))


def opening(measure: str, closed: System) -> Finding:
    return bounded(measure, open_milliseconds(closed), " ms", OPEN_MS)


def run_command(*arguments: str | Path) -> None:
    subprocess.run([Path(sys.executable).with_name("vintagedb"), *arguments], check=True, capture_output=True)


def read_overhead(measure: str, closed: System, *arguments: Any) -> Finding:
    """How far opening and one read raise a fresh process's peak memory, beyond the size of the result."""
    growth, size = in_new_process(_read, type(closed), closed.path, arguments)
    detail = f"{figure(growth)} MB for a result of {figure(size)}"
    return bounded(measure, growth - size, " MB", READ_OVERHEAD_MB, detail)


def _open(kind: type[System], path: Path) -> float:
    kind.preload()
    milliseconds, system = timed(kind, path)
    system.close()
    return milliseconds


def _read(kind: Any, path: Path, arguments: tuple[Any, ...]) -> tuple[float, float]:
    kind.preload()
    reset_peak()
    before = peak_megabytes()
    system = kind(path)
    answer = system.read(*arguments)
    growth = peak_megabytes() - before
    system.close()
    return growth, (answer.nbytes if hasattr(answer, "nbytes") else int(answer.memory_usage().sum())) / 1e6
