"""What a symbol's versions say against a rule: a row that one of them lacked was not known then."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

import pandas as pd

from ..._store import Store
from .rows import TIME


@dataclass
class Tally:
    """A number of rows, and the time of one of them."""

    count: int = 0
    example: pd.Timestamp | None = None

    def add(self, times: pd.DatetimeIndex) -> None:
        if self.example is None and len(times):
            self.example = times[0]
        self.count += len(times)


class Rule:
    """A rule for `known`. Only the engine can apply one, so single times are loaded into a store made for that."""

    def __init__(self, text: str, scratch: Store) -> None:
        self._text = text
        self._library = scratch.create_library("rule")
        self._answers: dict[tuple[pd.Timestamp, str, bool], pd.Timestamp] = {}

    def count_due(self, times: pd.DatetimeIndex, by: pd.Timestamp, are_dates: bool) -> int:
        """How many of some sorted times it makes known by a moment. It never makes a later time known earlier."""

        def due(time: pd.Timestamp) -> pd.Timestamp:
            return self._due(time, are_dates)

        if not len(times) or due(times[0]) > by:
            return 0
        return len(times) if due(times[-1]) <= by else bisect_right(times, by, key=due)

    def _due(self, time: pd.Timestamp, is_date: bool) -> pd.Timestamp:
        question = (time, str(time.tz), is_date)
        if question not in self._answers:
            # By itself, a midnight would count as a date.
            times = [time] if is_date else [time + pd.Timedelta(nanoseconds) for nanoseconds in range(3)]
            symbol = str(len(self._answers))
            self._library.load(pd.DataFrame({TIME: times, "value": 0}), symbol=symbol, known=self._text, backfill=True)
            self._answers[question] = self._library.vintages(symbol)["as_of"].min()
        return self._answers[question]
