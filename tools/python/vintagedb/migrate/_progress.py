"""How far a migration has come, on standard error."""

from __future__ import annotations

import sys
import time

_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """A count of work done, shown for the length of a `with` block.

    ::

        with Progress("copying", total=1000, unit="times", shown=progress) as bar:
            bar.advance(250)

    With ``shown=None`` it shows only on a terminal. There it redraws one line; in a log it adds a line now and then.
    """

    def __init__(self, task: str, total: int, unit: str, shown: bool | None = None) -> None:
        self._task = task
        self._total = total
        self._unit = unit
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._is_shown = self._is_terminal if shown is None else shown
        self._done = 0
        self._line = ""
        self._drawn_at = 0.0

    def __enter__(self) -> Progress:
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._draw()
        if self._is_shown and self._is_terminal:
            print(file=sys.stderr)

    def advance(self, count: int = 1) -> None:
        """Count this much more work as done."""
        self._done += count
        pause = _SECONDS_BETWEEN_REDRAWS if self._is_terminal else _SECONDS_BETWEEN_LINES
        if time.monotonic() - self._drawn_at >= pause:
            self._draw()

    def _draw(self) -> None:
        percent = 100 * self._done // self._total if self._total else 100
        line = f"{self._task}: {self._done:,} of {self._total:,} {self._unit} ({percent}%)"
        if self._is_shown and line != self._line:
            sys.stderr.write(f"\r{line}" if self._is_terminal else f"{line}\n")
            sys.stderr.flush()
        self._line = line
        self._drawn_at = time.monotonic()
