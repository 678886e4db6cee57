"""What a JPEG holds besides its picture: segments, further pictures, and data after its end."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from denoise_lib.files.formats import exif, previews
from denoise_lib.files.formats.base import several

APP0, APP1, APP2, APP11, APP13, APP15, END = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEF, 0xD9
FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
"""One that has a length, or ends the picture."""

MAX_SEGMENT_BYTES = 65_500
PHOTOSHOP, MORE_XMP = b"Photoshop 3.0\0", b"http://ns.adobe.com/xmp/extension/\0"
INDEX, ISO_GAIN_MAP = b"MPF\0", b"urn:iso:std:iso:ts:21496:-1\0"
WRITTEN = (b"JFIF\0", b"Exif\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0", b"Adobe")
"""How the segments start that Pillow writes again."""

AUXILIARY = (ISO_GAIN_MAP, b"http://ns.adobe.com/hdr-gain-map/", b"AuxiliaryImageType")
"""How ISO 21496-1, Ultra HDR and Apple mark a picture as a gain map, a depth map or a matte."""
PICTURE_LIST, PREVIEW, MULTI_FRAME, GAIN_MAP = 0xB002, 1, 2, 5
"""The index's tag, and the classes of pictures in it (CIPA DC-007)."""


class Segment(NamedTuple):
    """A marker, where its data start, and the data."""

    marker: int
    start: int
    data: bytes


def sort_parts(file: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The segments to copy as they are, and the names of the parts that would be left out.

    Raises:
        Refusal: If the file is a stereo pair or a burst, not one photo with its extras.
    """
    segments = list(_segments(file, 0))
    resources = b"".join(s.data[len(PHOTOSHOP) :] for s in segments if s.data.startswith(PHOTOSHOP))
    kept = previews.from_photoshop(resources)
    copied = [(APP1, each.data) for each in segments if each.data.startswith(MORE_XMP)]
    for start in range(0, len(kept), MAX_SEGMENT_BYTES):
        copied.append((APP13, PHOTOSHOP + kept[start : start + MAX_SEGMENT_BYTES]))
    lost = [previews.THUMBNAIL] * (kept != resources)
    for each in segments:
        if APP0 <= each.marker <= APP15 and not each.data.startswith(
            (*WRITTEN, PHOTOSHOP, MORE_XMP)
        ):
            lost.append(_name(each, file))
    end = max([segments[-1].start, *_ends_of_extras(file, segments)])
    packed = (struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in copied)
    return b"".join(packed), (*lost, *previews.trailer(file[end:]))


def _segments(file: bytes, start: int) -> Iterator[Segment]:
    """Those of the picture at ``start``, and last its end, which a cut file has where it stops."""
    while (found := MARKER.search(file, start)) and found[0][1] != END:
        start = found.end() + max(int.from_bytes(file[found.end() : found.end() + 2]), 2)
        yield Segment(found[0][1], found.end() + 2, file[found.end() + 2 : start])
    yield Segment(END, found.end() if found else len(file), b"")


def _name(segment: Segment, file: bytes) -> str:
    if segment.data.startswith((INDEX, ISO_GAIN_MAP)):
        return previews.EXTRA_PICTURES
    if segment.data.startswith(b"JFXX\0"):
        return previews.THUMBNAIL
    if segment.marker == APP11 and file.find(b"c2pa", 0, segment.start + len(segment.data)) > 0:
        return previews.CREDENTIALS
    return f"the segment APP{segment.marker - APP0}"


def _ends_of_extras(file: bytes, segments: list[Segment]) -> Iterator[int]:
    index = next((s for s in segments if s.marker == APP2 and s.data.startswith(INDEX)), None)
    tag = index and exif.parse_exif(block := index.data[len(INDEX) :]).get(PICTURE_LIST)
    if not (index and isinstance(tag, exif.Tag) and isinstance(tag.value, bytes)):
        return
    count, end = len(tag.value) // 16, 0
    entries = struct.iter_unpack(exif.byte_order(block) + "III4x", tag.value[16 : 16 * count])
    for attributes, length, offset in sorted(entries, key=lambda entry: entry[2]):
        kind, start = attributes >> 16 & 0xFF, index.start + len(INDEX) + offset
        # Editors drop the extra pictures and leave their index.
        if start < end or not file.startswith(b"\xff\xd8", start):
            continue
        extra = list(_segments(file, start))
        is_marked = any(mark in each.data for each in extra for mark in AUXILIARY)
        is_twin = _form(extra) == _form(segments) and not (is_marked or kind in (PREVIEW, GAIN_MAP))
        if kind == MULTI_FRAME or is_twin:
            raise several(f"a set of {count} photos")
        end = extra[-1].start
        yield max(end, start + length)


def _form(segments: list[Segment]) -> list[bytes]:
    """The height, width and number of colours."""
    return [each.data[1:6] for each in segments if each.marker in FRAME_HEADERS]
