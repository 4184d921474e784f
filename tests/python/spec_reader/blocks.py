"""SPEC.md, "Runs" and "Chunks": the encodings of columns."""

import zlib
from itertools import accumulate, pairwise

from .primitives import require, signed, unzigzag
from .types import Cell, float_of, read_type, value_of, word_of


def packed(cursor, n):
    residuals = []
    for start in range(0, n, 64):
        count, head = min(64, n - start), cursor.u8()
        width = head & 0x7F
        require(width <= 56 or head == 64, "a group has an unknown width")
        cursor.note(f"width {width if width in (0, 64) else '1-56'}")
        bits = cursor.fixed((count * width + 7) // 8)
        group = [(bits >> i * width) % 2**width for i in range(count)]
        for _ in range(cursor.u8() if head & 0x80 else 0):
            cursor.note("packed outlier")
            index = cursor.u8()
            require(index < count, "an outlier lies outside its group")
            group[index] |= (cursor.leb() << width) % 2**64
        residuals += group
    return residuals


def planes(cursor, n):
    data = cursor.squeezed("planes")
    require(len(data) % n == 0 and len(data) <= 8 * n, "planes have a wrong length")
    return [int.from_bytes(data[i::n], "little") for i in range(n)]


def integers(cursor, n):
    """The `n` words of an integer block, unsigned."""
    if n == 0:
        return []
    tag = cursor.u8()
    require(tag <= 4, "unknown integer encoding")
    cursor.note(f"integers {tag}")
    if tag == 0:
        first, step = cursor.zleb(), cursor.zleb()
        return [(first + i * step) % 2**64 for i in range(n)]
    centre, scale = cursor.zleb(), cursor.leb()
    cursor.note(f"integers {'scaled' if scale > 1 else 'unscaled'}")
    previous = cursor.zleb() if tag in (2, 4) else None
    values = [centre + scale * unzigzag(residual) for residual in (packed if tag <= 2 else planes)(cursor, n)]
    if previous is not None:
        values = [previous + total for total in accumulate(values)]
    return [value % 2**64 for value in values]


def mask(cursor, n):
    words = integers(cursor, (n + 63) // 64)
    return [words[i // 64] >> i % 64 & 1 for i in range(n)]


def floats(cursor, n, size):
    tag = cursor.u8()
    if tag == 255:
        cursor.note(f"bits size {size}")
        return integers(cursor, n)
    require((tag <= 18 and size >= 4) or (tag, size) == (254, 8), "unknown float encoding")
    has_exceptions = cursor.u8() != 0
    cursor.note(f"{'single' if tag == 254 else 'decimal'} size {size} {'patched' if has_exceptions else 'exact'}")
    numbers = [signed(word) for word in integers(cursor, n)]
    if tag == 254:
        words = [word_of(float_of(number % 2**32, 4), 8) for number in numbers]
    else:
        require(all(-(2**50) <= number < 2**50 for number in numbers), "a decimal is out of range")
        words = [word_of(float(number) / float(10**tag), size) for number in numbers]
    if has_exceptions:
        places = [i for i, bit in enumerate(mask(cursor, n)) if bit]
        for place, word in zip(places, integers(cursor, len(places)), strict=True):
            words[place] = word
    return words


def texts(cursor, n):
    count = cursor.leb()
    require(count <= n, "more texts than words")
    lengths = integers(cursor, count)
    with cursor.over(cursor.squeezed("texts")) as joined:
        distinct = [joined.take(length).decode() for length in lengths]
    indexes = integers(cursor, n)
    require(all(index < count for index in indexes), "a text's index is too high")
    return [distinct[index] for index in indexes]


def decimals(cursor, rows):
    lows, highs = integers(cursor, rows), integers(cursor, rows)
    if any(highs):
        cursor.note("decimal beyond 64 bits")
    return [signed(high ^ (2**64 - 1 if low >> 63 else 0)) * 2**64 + low for low, high in zip(lows, highs, strict=True)]


def column(cursor, rows, type, masks=True):
    """The values of a column block, which is all of `cursor`. Null is None."""
    with cursor:
        n, flags = rows * type.items, cursor.u8()
        require(flags <= (0 if not masks else 3 if type.kind == "list" else 1), "unknown flags")
        cursor.note(f"masks {['none', 'rows', 'items', 'both'][flags]}")
        row_mask = mask(cursor, rows) if flags & 1 else [1] * rows
        item_mask = mask(cursor, n) if flags & 2 else [1] * n
        if type.kind == "decimal":
            return [value if present else None for value, present in zip(decimals(cursor, rows), row_mask, strict=True)]
        if type.kind in ("float", "list"):
            words = floats(cursor, n, type.size)
        else:
            words = texts(cursor, n) if type.kind == "text" else integers(cursor, n)
    values = [value_of(words[i], type) if item_mask[i] and row_mask[i // type.items] else None for i in range(n)]
    if type.kind != "list":
        return values
    return [values[i * type.items : (i + 1) * type.items] if row_mask[i] else None for i in range(rows)]


def rising(items):
    return all(a < b for a, b in pairwise(items))


def numbers(cursor, n):
    """Signed numbers from an integer block, which is all of `cursor`."""
    require(n <= 65_536, "too many numbers")
    with cursor:
        return [signed(word) for word in integers(cursor, n)]


def times(cursor, n):
    found = numbers(cursor, n)
    require(rising(found), "times do not rise")
    return found


def with_slots(cursor, valid_times, what):
    """Each time with its slot, from a block that is all the rest of `cursor`, or empty."""
    with cursor:
        if not cursor.left():
            return [(time, 0) for time in valid_times]
        require(cursor.format >= 2, "version 1 has no slots")
        cursor.note(f"slots {what}")
        return list(zip(valid_times, integers(cursor, len(valid_times)), strict=True))


def closing_slots(cursor, put, removed, what):
    """The ids of a run's rows and of those that it removes, from what follows its columns."""
    first, second = (cursor.sized(), cursor.sized()) if cursor.left() and cursor.format >= 2 else (b"", b"")
    return with_slots(cursor.over(first), put, what), with_slots(cursor.over(second), removed, "removed")


def ids(cursor, n):
    """The ids of a Times in a Rows record."""
    require(n <= 65_536, "too many ids")
    found = with_slots(cursor, [signed(word) for word in integers(cursor, n)], "restated")
    require(rising(found), "ids do not rise")
    return found


def columns(cursor, count):
    """The rows that the columns of a run make. A row is {name: Cell} without its nulls."""
    rows, names = [{} for _ in range(count)], []
    for _ in range(cursor.leb()):
        names.append(cursor.sized())
        type = read_type(cursor)
        cursor.note(f"run of {type.kind}")
        for row, value in zip(rows, column(cursor.over(cursor.sized()), count, type), strict=True):
            if value is not None:
                row[names[-1].decode()] = Cell(value, type)
    require(rising(names), "column names do not rise")
    return rows


def run(cursor):
    """A run as {id: row}, with None for a removed id."""
    with cursor:
        count = cursor.leb()
        put = numbers(cursor.over(cursor.sized()), count)
        count = cursor.leb()
        removed = numbers(cursor.over(cursor.sized()), count)
        cursor.note(f"removed {'yes' if removed else 'no'}")
        rows = columns(cursor, len(put))
        put, removed = closing_slots(cursor, put, removed, "changed")
    require(rising(put) and rising(removed), "ids do not rise")
    require(set(put).isdisjoint(removed), "an id is both changed and removed")
    return dict(zip(put, rows, strict=True)) | dict.fromkeys(removed)


def releases(cursor):
    """Releases as a list of (id, vintage number, as_of, row)."""
    with cursor:
        count = cursor.leb()
        valid_times, lags, vintages = (numbers(cursor.over(cursor.sized()), count) for _ in range(3))
        as_ofs = [signed((time + lag) % 2**64) for time, lag in zip(valid_times, lags, strict=True)]
        rows = columns(cursor, count)
        put, _ = closing_slots(cursor, valid_times, [], "released")
    return list(zip(put, vintages, as_ofs, rows, strict=True))


def chunk(cursor, rows, columns, type, directory_crc):
    """A chunk's cells as {(time slot, symbol slot): value}. `directory_crc` is None for a chunk in the log."""
    cells = {}
    with cursor:
        height, width, down, across = (cursor.fixed(4) for _ in range(4))
        require((height, width) == (len(rows), len(columns)), "a chunk's shape is not its record's")
        require(1 <= min(down, height) * min(across, width) <= 65_536, "a tile has too many cells, or none")
        corners = [(top, left) for top in range(0, height, down) for left in range(0, width, across)]
        cursor.note(f"tiles {'one' if len(corners) == 1 else 'grid' if height > down and width > across else 'strip'}")
        directory = [(cursor.fixed(4), cursor.fixed(4)) for _ in corners]
        crc = zlib.crc32(cursor.data[: cursor.at])
        require(cursor.fixed(4) == crc and directory_crc in (None, crc), "a chunk's directory fails its CRC")
        for (top, left), (end, crc) in zip(corners, directory, strict=True):
            require(end >= cursor.at, "a tile ends before it starts")
            tile = cursor.take(end - cursor.at)
            require(zlib.crc32(tile) == crc, "a tile fails its CRC")
            slots = [(r, c) for c in columns[left : left + across] for r in rows[top : top + down]]
            cells.update(zip(slots, column(cursor.over(tile), len(slots), type, masks=False), strict=True))
    return cells
