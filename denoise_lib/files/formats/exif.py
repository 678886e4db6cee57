"""Tag directories, the structure that TIFF headers and EXIF blocks share.

Tags move between the two with their types and bytes intact. Pillow's writer guesses each type
anew and turns a "©" into question marks, and tifffile writes no nested directories.
"""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import SEEK_END, BytesIO
from typing import IO, Any, Literal, NamedTuple

ASCII, SHORT, LONG, RATIONAL, IFD, IFD8 = 2, 3, 4, 5, 13, 18
FIELDS = {1: "s", 2: "s", 3: "H", 4: "I", 5: "II", 6: "b", 7: "s", 8: "h", 9: "i", 10: "ii"}
FIELDS |= {11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q"}
"""The struct codes of one value of each type."""

ORIENTATION, EXIF_DIRECTORY, GPS_DIRECTORY, INTEROP_DIRECTORY = 274, 34665, 34853, 40965
NESTED = {0: (EXIF_DIRECTORY, GPS_DIRECTORY), EXIF_DIRECTORY: (INTEROP_DIRECTORY,)}
"""The directories that each directory may point to; 0 is the top one."""

ByteOrder = Literal["<", ">"]


class Tag(NamedTuple):
    """A type, and its bytes or numbers. A rational is two numbers."""

    type: int
    value: Any

    @property
    def length(self) -> int:
        """How many values there are."""
        return len(self.value) // len(FIELDS[self.type])


Directory = dict[int, "Tag | Directory"]


@dataclass(frozen=True)
class Dialect:
    """A byte order, and whether offsets have 32 bits or BigTIFF's 64."""

    order: ByteOrder = "<"
    big: bool = False

    @property
    def _codes(self) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
        """How a number of entries, an entry and an offset are stored."""
        codes = ("Q", "HHQ8s", "Q") if self.big else ("H", "HHI4s", "I")
        count, entry, offset = (struct.Struct(self.order + code) for code in codes)
        return count, entry, offset

    def read(self, stream: IO[bytes], start: int, group: int = 0) -> Directory:
        """The directory at ``start``, without the tags that point outside the stream."""
        count, entry, offset = self._codes
        budget = end = stream.seek(0, SEEK_END)  # tags that overlap must not multiply the bytes
        stream.seek(start)
        (entries,) = count.unpack(stream.read(count.size))
        table = stream.read(min(entries * entry.size, end))
        tags: Directory = {}
        for code, kind, length, data in entry.iter_unpack(table):
            if kind not in FIELDS:
                continue
            size = length * struct.calcsize(self.order + FIELDS[kind])
            if size > offset.size:
                (place,) = offset.unpack(data)
                if place + size > end or size > budget:
                    continue
                stream.seek(place)
                data, budget = stream.read(size), budget - size
            values = struct.unpack(self._format(kind, length), data[:size])
            if code in NESTED.get(group, ()):
                with suppress(struct.error, IndexError, TypeError, ValueError):
                    tags[code] = self.read(stream, values[0], code)
            elif length and kind not in (IFD, IFD8):
                tags.setdefault(code, Tag(kind, values[0] if FIELDS[kind] == "s" else values))
        return tags

    def pack(self, tags: Mapping[int, Tag | Directory], start: int) -> bytes:
        """The bytes of a directory that is to stand at ``start``."""
        count, entry, offset = self._codes
        table, heap = bytearray(count.pack(len(tags))), bytearray()
        heap_start = start + count.size + len(tags) * entry.size + offset.size
        for code, tag in sorted(tags.items()):
            place = heap_start + len(heap)
            if isinstance(tag, dict):
                heap += self.pack(tag, place)
                tag = Tag(LONG, (place,))
            values = (tag.value,) if isinstance(tag.value, bytes) else tag.value
            data = struct.pack(self._format(tag.type, tag.length), *values)
            if len(data) > offset.size:
                heap += data + bytes(len(data) % 2)
                data = offset.pack(place)
            table += entry.pack(code, tag.type, tag.length, data)
        return bytes(table + offset.pack(0) + heap)

    def _format(self, kind: int, length: int) -> str:
        return f"{self.order}{length * len(FIELDS[kind])}{FIELDS[kind][0]}"


def byte_order(block: bytes) -> ByteOrder:
    """The struct code for the byte order of an EXIF block."""
    return ">" if block.startswith(b"MM") else "<"


def parse_exif(block: bytes) -> Directory:
    """The tags of an EXIF block; none if it is damaged, which does not spoil the picture."""
    order = byte_order(block)
    try:
        (start,) = struct.unpack_from(order + "I", block, 4)
        return Dialect(order).read(BytesIO(block), start)
    except struct.error:
        return {}


def build_exif(tags: Directory, order: ByteOrder = "<") -> bytes:
    """An EXIF block that holds ``tags``; no bytes for no tags."""
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8)
    return header + Dialect(order).pack(tags, len(header)) if tags else b""


def numbers(tags: Directory, code: int) -> tuple[Any, ...]:
    """The numbers that a tag holds, if it is there and holds any."""
    tag = tags.get(code)
    return tag.value if isinstance(tag, Tag) and isinstance(tag.value, tuple) else ()


def blob(tags: Directory, code: int) -> bytes:
    """The bytes or text that a tag holds, if it is there and holds any."""
    tag = tags.get(code)
    return tag.value if isinstance(tag, Tag) and isinstance(tag.value, bytes) else b""
