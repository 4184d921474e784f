"""SPEC.md, "Type": column types, and what their words mean."""

import math
import struct
from typing import NamedTuple

from .primitives import require, signed

FLOATS = {2: "<e", 4: "<f", 8: "<d"}
SIZES = {"int": (1, 2, 4, 8), "uint": (1, 2, 4, 8), "float": FLOATS, "list": FLOATS}


class Type(NamedTuple):
    kind: str
    size: int = 0
    items: int = 1
    unit: str = ""
    zone: str | None = None

    def __str__(self):
        if self.kind == "timestamp":
            return f"timestamp[{self.unit}, {self.zone}]" if self.zone else f"timestamp[{self.unit}]"
        if self.kind == "list":
            return f"float{self.size * 8}[{self.items}]"
        return f"{self.kind}{self.size * 8 or ''}"


FLOAT64 = Type("float", 8)


def read_type(cursor):
    kind = cursor.enum("type", "null bool int uint float text timestamp date32 date64 list")
    if kind == "timestamp":
        return Type(kind, unit=cursor.enum("unit", "s ms us ns"), zone=cursor.option("zone", cursor.string))
    if kind not in SIZES:
        return Type(kind)
    size = cursor.u8()
    items = cursor.var() if kind == "list" else 1
    require(size in SIZES[kind] and items >= 1, "a type has an unknown size")
    cursor.note(f"{kind} size {size}")
    return Type(kind, size, items)


def float_of(word, size):
    return struct.unpack(FLOATS[size], word.to_bytes(size, "little"))[0]


def word_of(number, size):
    return int.from_bytes(struct.pack(FLOATS[size], number), "little")


def value_of(word, type):
    """A word as JSON can hold it. Times are integers; NaN and the infinities are their bits in hex."""
    if type.kind in ("float", "list"):
        number = float_of(word, type.size)
        return number if math.isfinite(number) else hex(word)
    if type.kind == "bool":
        require(word <= 1, "a bool is neither 0 nor 1")
        return word == 1
    return word if type.kind in ("uint", "text") else signed(word)
