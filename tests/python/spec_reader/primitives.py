"""SPEC.md, "Primitives": numbers and strings, and a count of the variants that were met."""

import pyarrow as pa


class Malformed(Exception):
    """The bytes break a rule of the format."""


class Unreadable(Exception):
    """A read that the format says must fail. Its argument is "missing", "discarded" or "lost"."""


def require(holds, rule):
    if not holds:
        raise Malformed(rule)


def unzigzag(z):
    return (z >> 1) ^ -(z & 1)


def signed(word):
    return word - 2**64 if word >= 2**63 else word


class Cursor:
    """Reads bytes from the front, and counts variants in `seen`. A `with` block must use up all the bytes.

    `format` is the version of the segment that the bytes belong to.
    """

    def __init__(self, data, seen, format=1):
        self.data, self.at, self.seen, self.format = data, 0, seen, format

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        require(error or not self.left(), "bytes are left over")

    def over(self, data):
        return Cursor(data, self.seen, self.format)

    def left(self):
        return len(self.data) - self.at

    def note(self, what):
        self.seen[what] += 1

    def take(self, size):
        require(size <= self.left(), "the bytes end too soon")
        self.at += size
        return self.data[self.at - size : self.at]

    def fixed(self, size):
        return int.from_bytes(self.take(size), "little")

    def u8(self):
        return self.fixed(1)

    def leb(self):
        value = 0
        for shift in range(0, 70, 7):
            byte = self.u8()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                require(value < 2**64, "a leb exceeds 64 bits")
                return value
        raise Malformed("a leb exceeds ten bytes")

    def zleb(self):
        return unzigzag(self.leb())

    def sized(self):
        return self.take(self.leb())

    def squeezed(self, what):
        length, stored = self.leb(), self.sized()
        if length == len(stored):
            self.note(f"squeezed {what} plain")
            return stored
        self.note(f"squeezed {what} zstd")
        return pa.Codec("zstd").decompress(stored, length, asbytes=True)

    def var(self):
        first = self.u8()
        require(first <= 253, "a var starts with an unknown byte")
        size = {251: 2, 252: 4, 253: 8}.get(first, 0)
        self.note(f"var +{size}")
        return self.fixed(size) if size else first

    def zvar(self):
        return unzigzag(self.var())

    def bool(self):
        byte = self.u8()
        require(byte <= 1, "a bool is neither 0 nor 1")
        return byte == 1

    def flag(self, what):
        """A bool that is counted."""
        value = self.bool()
        self.note(f"{what} {'yes' if value else 'no'}")
        return value

    def bytes(self):
        return self.take(self.var())

    def string(self):
        return self.bytes().decode()

    def list(self, item):
        return [item() for _ in range(self.var())]

    def option(self, what, item):
        return item() if self.flag(what) else None

    def enum(self, what, names, later=""):
        """The name of the variant whose tag comes next. Those in `later` are of version 2."""
        tag, names = self.var(), names.split() + later.split() * (self.format >= 2)
        require(tag < len(names), f"unknown {what} {tag}")
        self.note(f"{what} {names[tag]}")
        return names[tag]
