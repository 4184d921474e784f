"""One workload on one system: its stores, its figures and its answers."""

import shutil
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from answers import digest
from generators import scaled
from measuring import disk_megabytes, in_new_process, peak_megabytes, timed
from system import System

REPEATS = 3
TOO_SLOW_TO_REPEAT_MS = 10_000


class Run:
    def __init__(self, kind: type[System], folder: Path, scale: float) -> None:
        self.kind, self.folder, self.scale = kind, folder, scale
        self.figures: dict[str, float] = {}
        self.answers: dict[str, list[str]] = {}
        self.system: Any = kind(folder / "store")

    def size(self, full: int, least: int = 1) -> int:
        return scaled(full, self.scale, least)

    def time(self, measure: str, method: str, arguments: Iterable[tuple[Any, ...]]) -> None:
        """Calls a method of the system with each of the arguments."""
        self.system.take_notes()
        self._note(measure, [_sample(self.system, method, each) for each in arguments])

    def time_in_fresh_stores(self, measure: str, method: str, *arguments: Any) -> None:
        """Times a first write. The last of its stores stays for the measures that follow."""
        samples = [_sample(self.system, method, arguments)]
        while len(samples) < REPEATS and samples[0][0] < TOO_SLOW_TO_REPEAT_MS:
            self.system.close()
            shutil.rmtree(self.system.path)
            self.system = self.kind(self.folder / f"store{len(samples)}")
            samples.append(_sample(self.system, method, arguments))
        self._note(measure, samples)

    def check(self, name: str, method: str, *arguments: Any) -> None:
        """Notes an answer without its time."""
        self.system.take_notes()
        self.answers[name] = [_sample(self.system, method, arguments)[1]]

    def finish(self, first_read: tuple[Any, ...] | None = None) -> None:
        """Closes the store, times a `read` with the given arguments in fresh processes, and notes disk and memory."""
        self.system.close()
        disk = disk_megabytes(self.system.path)
        if first_read is not None:
            arguments = self.kind, self.system.path, self.system.notes, first_read
            samples = [in_new_process(_first_read, *arguments) for _ in range(REPEATS)]
            self._note("first read in a fresh process", samples)
        self.figures |= {"disk, MB": disk, "peak memory, MB": peak_megabytes()}

    def _note(self, measure: str, samples: list[tuple[float, str]]) -> None:
        self.figures[f"{measure}, ms"] = statistics.median(milliseconds for milliseconds, _ in samples)
        self.answers[measure] = [answer for _, answer in samples if answer]


def _sample(system: System, method: str, arguments: tuple[Any, ...]) -> tuple[float, str]:
    milliseconds, answer = timed(getattr(system, method), *arguments)
    return milliseconds, "" if answer is None else digest(answer)


def _first_read(kind: type[System], path: Path, notes: dict[str, Any], arguments: tuple[Any, ...]) -> tuple[float, str]:
    kind.preload()
    opening, system = timed(kind, path, notes)
    reading, answer = _sample(system, "read", arguments)
    system.close()
    return opening + reading, answer
