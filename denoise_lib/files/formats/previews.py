"""Take out of metadata what shows the old pixels, or points to parts that are left behind."""

import re
import struct
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from denoise_lib.files.formats import exif
from denoise_lib.files.formats.metadata import Metadata

THUMBNAIL = "the thumbnail"
EXTRA_PICTURES = "the embedded previews or gain map"
MOTION = "the motion clip"
CREDENTIALS = "the content credentials"
TRAILER = "the data after the end of the picture"

XMP_PROPERTIES = (
    ("http://ns.adobe.com/xap/1.0/", "Thumbnails", THUMBNAIL),
    ("http://ns.adobe.com/hdr-gain-map/1.0/", "Version", EXTRA_PICTURES),
    ("http://ns.google.com/photos/1.0/container/", "Directory", EXTRA_PICTURES),
    ("http://ns.google.com/photos/1.0/camera/", "MotionPhoto", MOTION),
    ("http://ns.google.com/photos/1.0/camera/", "MicroVideo", MOTION),
    ("http://purl.org/dc/terms/", "provenance", CREDENTIALS),
)
"""A namespace, how the property's name starts, and what it stands for."""

THUMBNAIL_TAGS = ((513, 514), (273, 279))
"""The starts and lengths of an EXIF thumbnail, as a JPEG or as strips."""
PHOTOSHOP_THUMBNAILS = (1033, 1036)


def from_metadata(metadata: Metadata) -> tuple[Metadata, list[str]]:
    """The metadata that stays true of new pixels, and the names of what does not."""
    block, (xmp, lost) = from_exif(metadata.exif), from_xmp(metadata.xmp)
    return replace(metadata, exif=block, xmp=xmp), [THUMBNAIL] * (block != metadata.exif) + lost


def from_exif(block: bytes) -> bytes:
    """The block without its thumbnail. Nothing else moves, so a maker note's offsets still hold."""
    order = exif.byte_order(block)
    try:
        (first,) = struct.unpack_from(order + "I", block, 4)
        link = first + 2 + 12 * struct.unpack_from(order + "H", block, first)[0]
        (second,) = struct.unpack_from(order + "I", block, link)
        tags = exif.Dialect(order).read(BytesIO(block), second) if second else {}
    except struct.error:
        return block
    spans = [
        (start, min(start + length, len(block)))
        for starts, lengths in THUMBNAIL_TAGS
        for start, length in zip(
            exif.numbers(tags, starts), exif.numbers(tags, lengths), strict=False
        )
        if isinstance(start + length, int) and 0 < start < start + length
    ]
    if not spans:
        return block
    unlinked = block[:link] + bytes(4) + block[link + 4 :]
    start, end = min(spans)[0], max(end for _, end in spans)
    erased = unlinked[:start] + (
        bytes(max(end - start, 0)) + rest if (rest := block[end:]) else b""
    )
    return erased if exif.parse_exif(erased) == exif.parse_exif(block) else unlinked


def from_xmp(xmp: bytes) -> tuple[bytes, list[str]]:
    """The packet without ``XMP_PROPERTIES``, and the names of those that it had."""
    likely = [each for each in XMP_PROPERTIES if f":{each[1]}".encode() in xmp]
    likely = [each for each in likely if each[0].encode() in xmp]
    lost: list[str] = []
    with suppress(ExpatError, LookupError, ValueError, RecursionError):  # then no reader uses them
        if likely:
            document = minidom.parseString(xmp.rstrip(b"\0"))
            for element in document.getElementsByTagNameNS("*", "Description"):
                lost += _drop_properties(element)
        if lost:
            return "".join(node.toxml() for node in document.childNodes).encode(), lost
    return xmp, []


def _drop_properties(description: minidom.Element) -> list[str]:
    lost = []
    for node in [*description.attributes.values(), *description.childNodes]:
        for namespace, start, name in XMP_PROPERTIES:
            if node.namespaceURI == namespace and (node.localName or "").startswith(start):
                lost.append(name)
                if isinstance(node, minidom.Attr):
                    description.removeAttributeNode(node)
                else:
                    description.removeChild(node)
    return lost


def from_photoshop(resources: bytes) -> bytes:
    """Photoshop's image resources, which hold the IPTC captions too, without their thumbnail."""
    kept, start = [], 0
    with suppress(struct.error):
        while resources.startswith(b"8BIM", start):
            code, name_length = struct.unpack_from(">HB", resources, start + 4)
            place = start + 6 + (name_length | 1) + 1  # names and data are padded to even lengths
            (length,) = struct.unpack_from(">I", resources, place)
            end = place + 4 + length + length % 2
            kept += [resources[start:end]] * (code not in PHOTOSHOP_THUMBNAILS)
            start = end
    return b"".join(kept) + resources[start:]


def trailer(rest: bytes | bytearray) -> tuple[str, ...]:
    """The name for what follows the end of a picture, unless that is only padding."""
    return (TRAILER,) if re.search(rb"[^\0\xff\s]", rest) else ()


def chunk_name(name: bytes) -> str:
    """The name for a chunk of a PNG or WebP file."""
    return CREDENTIALS if name in (b"caBX", b"C2PA") else f"the chunk {ascii(name)[2:-1]}"
