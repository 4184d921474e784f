"""SPEC.md, "Metadata": the changes to a library's or a symbol's metadata, and what is known of it at a time."""

import math


class Metadata:
    def __init__(self, seen):
        self.seen, self.changes = seen, []

    def revert(self, record):
        if any(change.commit == record.undone for change in self.changes):
            self.seen["revert metadata"] += 1
            self.changes = [change for change in self.changes if change.commit != record.undone]

    def read(self, as_of):
        values, set_at = {}, {}
        for change in self.changes:
            known = -math.inf if change.as_of is None else change.as_of
            if as_of is not None and known > as_of:
                continue
            for key, value in change.json.items():
                if change.as_of is None or set_at.get(key, known) <= known:
                    values[key], set_at[key] = value, known
        return {key: value for key, value in values.items() if value is not None}
