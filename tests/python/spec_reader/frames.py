"""SPEC.md, "Segments" and "Frames": the log as a list of commits. A torn tail is refused like damage."""

import re
import zlib
from typing import NamedTuple

from .primitives import Cursor, require, signed


class Commit(NamedTuple):
    number: int
    format: int
    clock: int
    records: list  # the plain bytes of each records frame, and of the closing frame
    blobs: dict  # payloads by the position of their header


def segments(store, seen):
    """Each segment's store id, format, base, and a cursor at its first frame."""
    paths = sorted(path for path in (store / "log").iterdir() if re.fullmatch(r"[0-9a-f]{16}\.vlog", path.name))
    require(paths, "there is no segment")
    base, first_id, format = 0, None, 1
    for path in paths:
        cursor = Cursor(path.read_bytes(), seen)
        require(cursor.take(8) == b"VINTAGE\n", "not a segment")
        before, format = format, cursor.fixed(4)
        require(before <= format <= 2, "a format version is unknown, or falls")
        store_id = cursor.take(16)
        first_id = first_id or store_id
        require(cursor.fixed(8) == base == int(path.stem, 16), "a segment has a wrong base")
        require(cursor.fixed(4) == zlib.crc32(cursor.data[:36]), "a segment's header fails its CRC")
        require(store_id == first_id, "a segment is of another store")
        cursor.note(f"segment {'later' if base else 'first'}")
        yield store_id, format, base, cursor
        base += len(cursor.data)


def commits(store, seen):
    number, chain = 1, 0
    for store_id, format, base, cursor in segments(store, seen):
        start, records, blobs = base + cursor.at, [], {}
        while cursor.left():
            position, head = base + cursor.at, cursor.take(17)
            crc = zlib.crc32(store_id + position.to_bytes(8, "little") + head)
            require(cursor.fixed(4) == crc, "a frame's header fails its CRC")
            with cursor.over(head) as header:
                kind, commit, length, crc = header.u8(), header.fixed(8), header.fixed(4), header.fixed(4)
            require(kind in (1, 2, 3) and commit == number, "a frame has a wrong kind or number")
            cursor.note(f"frame {['blob', 'records', 'closing'][kind - 1]}")
            with cursor.over(cursor.take(length)) as payload:
                require(zlib.crc32(payload.data) == crc, "a payload fails its CRC")
                if kind == 3:
                    require(payload.fixed(4) == chain, "the chain is broken")
                    clock = signed(payload.fixed(8))
                    require(payload.leb() == position - start, "bytes_before is wrong")
                if kind == 1:
                    blobs[position] = payload.take(length)
                else:
                    records.append(payload.squeezed("records"))
            chain = zlib.crc32(head[13:], chain)
            if kind == 3:
                cursor.note(f"commit {'filled' if any(records) else 'empty'}")
                yield Commit(number, format, clock, records, blobs)
                number, start, records, blobs = number + 1, base + cursor.at, [], {}
        require(start == base + cursor.at, "a segment ends inside a commit")
