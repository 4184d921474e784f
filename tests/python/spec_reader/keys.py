"""SPEC.md, "Row ids": a symbol's book of keys, and the slots that a library allows."""

from .primitives import require
from .types import Type

KEY_TYPES = (Type("text"), Type("int", 8), Type("date32"), Type("timestamp", unit="ns"))


def starts_book(record):
    return min(record.rows)[0] % 2**32 == 1


class Book:
    """The keys that each slot stands for, as a tuple. Python orders texts as their UTF-8 bytes are ordered."""

    def __init__(self, fields):
        require(all(field.type._replace(zone=None) in KEY_TYPES for field in fields), "a key has a wrong type")
        self.fields, self.keys = fields, {}

    def add(self, record):
        require(record.fields == self.fields, "a book's fields change")
        first = max(self.keys) + 1 if self.keys else min(record.rows)[0]
        for due, ((slot, _), row) in enumerate(record.rows.items(), first):
            require(slot == due > 0, "a book's slots do not follow each other")
            types = {name: cell.type for name, cell in (row or {}).items()}
            require(types == {field.name: field.type for field in self.fields}, "a key is null or of another type")
            self.keys[slot] = tuple(row[field.name].value for field in self.fields)
        require(len(set(self.keys.values())) == len(self.keys), "two slots have the same keys")

    def columns(self, ids):
        return [
            {"name": field.name, "type": str(field.type), "values": [self.keys[slot][at] for _, slot in ids]}
            for at, field in enumerate(self.fields)
        ]


def check_id(id, library, book):
    time, slot = id
    if library.keys:
        require(book and slot in book.keys, "a slot is not in its symbol's book")
        require(time == 0 or library.mode != "table", "a row of a table with keys has a time")
    else:
        require(1 <= slot < 2**63 - 1 if library.mode == "events" else slot == 0, "a slot does not fit its library")
