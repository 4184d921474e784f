"""SPEC.md, "Type": column types, what their words mean, and casts between them."""

import math
import struct
from fractions import Fraction
from typing import Any, NamedTuple

from .primitives import require, signed

FLOATS = {2: "<e", 4: "<f", 8: "<d"}
SIZES = {"int": (1, 2, 4, 8), "uint": (1, 2, 4, 8), "float": FLOATS, "list": FLOATS}
TICK_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class Type(NamedTuple):
    kind: str
    size: int = 0
    items: int = 1
    unit: str = ""
    zone: str | None = None
    digits: int = 0
    places: int = 0

    def __str__(self):
        if self.unit:
            return f"{self.kind}[{self.unit}, {self.zone}]" if self.zone else f"{self.kind}[{self.unit}]"
        if self.kind == "decimal":
            return f"decimal128({self.digits}, {self.places})"
        if self.kind == "list":
            return f"float{self.size * 8}[{self.items}]"
        return f"{self.kind}{self.size * 8 or ''}"


class Cell(NamedTuple):
    """A value that is not null, in the type that it is stored in. A decimal is its integer."""

    value: Any
    type: Type


FLOAT64 = Type("float", 8)


def read_type(cursor):
    kind = cursor.enum("type", "null bool int uint float text timestamp date32 date64 list", "decimal duration")
    if kind == "decimal":
        digits, places = cursor.u8(), cursor.u8()
        require(1 <= digits <= 38 and places <= digits, "a decimal has too many digits or places")
        return Type(kind, digits=digits, places=places)
    if kind == "duration":
        return Type(kind, unit=cursor.enum("unit", "s ms us ns"))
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


def step_of(type):
    """What a type of integers measures, and how much of that its 1 stands for."""
    match type.kind:
        case "int" | "uint" | "decimal":
            return "number", Fraction(1, 10**type.places)
        case "timestamp":
            return "instant", TICK_NANOS[type.unit]
        case "date32" | "date64":
            return "instant", 86_400 * 10**9 if type.kind == "date32" else 10**6
        case "duration":
            return "length", TICK_NANOS[type.unit]
    require(False, f"values of {type} are cast")


def cast(value, type, to):
    """The same value in another type, which must hold it exactly."""
    if value is None or type == to:
        return value
    if type.kind == to.kind == "list":
        return [cast(item, Type("float", type.size), Type("float", to.size)) for item in value]
    if to.kind == "float":
        require(type.kind in ("int", "uint", "float"), f"{type} is cast to {to}")
        number = float_of(int(value, 16), type.size) if isinstance(value, str) else value
        word = word_of(number, to.size)
        require(math.isnan(number) or float_of(word, to.size) == number, f"{to} rounds a value")
        return value_of(word, to)
    (measure, step), (other_measure, other_step) = step_of(type), step_of(to)
    steps = Fraction(value * step, other_step)
    require(measure == other_measure and steps.denominator == 1, f"{to} cannot hold a value of {type}")
    return int(steps)
