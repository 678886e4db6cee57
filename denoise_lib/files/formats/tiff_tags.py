"""Which of a TIFF's tags are metadata, and how to hand them back to tifffile."""

import re
from collections.abc import Collection
from typing import Any

import tifffile

from denoise_lib.files.formats import exif, previews, tiff_values
from denoise_lib.files.formats.exif import Dialect, Directory, Tag
from denoise_lib.files.formats.metadata import (
    DESCRIPTION,
    RESOLUTION_UNIT,
    X_RESOLUTION,
    Y_RESOLUTION,
    Metadata,
    Resolution,
    add_text,
    text_from_tags,
)

XMP, ICC_PROFILE, SOFTWARE, PHOTOSHOP = 700, 34675, 305, 34377
RESOLUTION_TAGS = {X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT}

EXIF_TAGS = {269, 270, 271, 272, 274, 305, 306, 315, 316, 318, 319, 18246, 18249, 33432}
EXIF_TAGS |= {exif.EXIF_DIRECTORY, exif.GPS_DIRECTORY, *range(40091, 40096)}
"""Title, description, camera, orientation, date, author, white point, rating, rights."""

CODING_TAGS = {*range(254, 267), 273, 277, 278, 279, 284, 288, 289, 292, 293, 317, 330, 338, 339}
CODING_TAGS |= {*range(322, 329), 347, *range(512, 533), 32997, 32998, 50674}
"""They say how the old pixels were stored."""

POINTER_TAGS = {400, *range(33628, 33632), 34412, 40965}
"""They hold offsets into the old file."""

UNTRUE_TAGS = {37724: "Photoshop's layers", 52545: previews.CREDENTIALS}
"""Photoshop would show its old layers in place of the new pixels, and a signature would fail."""

NOT_PRIVATE = CODING_TAGS | POINTER_TAGS | tiff_values.RANGE_TAGS | UNTRUE_TAGS.keys()
NOT_PRIVATE |= EXIF_TAGS | RESOLUTION_TAGS | {XMP, ICC_PROFILE}
PAGE_NUMBER, COLOUR_MAP = 297, 320

LAYOUT_DESCRIPTION = re.compile(rb'ImageJ=|\{"shape"|.*OME>\s*\x00*$', re.DOTALL)
"""Descriptions that state the shape and type of the pixels."""


def to_metadata(tags: Directory, order: exif.ByteOrder) -> Metadata:
    """The part of a page's tags that other formats can hold too."""
    resolution = Resolution.from_tags(tags)
    shared = {code: tag for code, tag in tags.items() if code in EXIF_TAGS}
    return Metadata(
        icc_profile=exif.blob(tags, ICC_PROFILE),
        exif=exif.build_exif(shared, order),
        xmp=exif.blob(tags, XMP),
        text=text_from_tags(tags),
        resolution=resolution,
    )


def private(tags: Directory, is_indexed: bool) -> Directory:
    """The tags that pass only from TIFF to TIFF, such as IPTC, GeoTIFF and ImageJ's."""
    others = NOT_PRIVATE | {COLOUR_MAP} if is_indexed else NOT_PRIVATE  # else it is a display table
    return {code: tag for code, tag in (tags | trimmed(tags)[0]).items() if code not in others}


def carried(tags: Directory, is_indexed: bool) -> Directory:
    """All of a page's tags that stay true of new pixels."""
    shared = EXIF_TAGS | RESOLUTION_TAGS | {XMP, ICC_PROFILE}
    tags = tags | trimmed(tags)[0]
    return private(tags, is_indexed) | {code: tag for code, tag in tags.items() if code in shared}


def trimmed(tags: Directory) -> tuple[Directory, list[str]]:
    """The tags that hold a thumbnail or statistics of the old pixels, without; and their names."""
    resources, gdal = (exif.blob(tags, code) for code in (PHOTOSHOP, tiff_values.GDAL_METADATA))
    edits = {
        XMP: previews.from_xmp(exif.blob(tags, XMP)),
        PHOTOSHOP: (previews.from_photoshop(resources), [previews.THUMBNAIL]),
        tiff_values.GDAL_METADATA: (
            tiff_values.GDAL_STATISTICS.sub(b"", gdal),
            ["GDAL's statistics"],
        ),
    }
    new, lost = Directory(), []
    for code, (value, words) in edits.items():
        if isinstance(tag := tags.get(code), Tag) and value != exif.blob(tags, code):
            new[code] = Tag(tag.type, value or b"\0")
            lost += words
    return new, lost


def states_layout(tags: Directory) -> bool:
    """Whether the description gives the shape of the pixels."""
    return bool(LAYOUT_DESCRIPTION.match(exif.blob(tags, DESCRIPTION)))


def drop_layout(tags: Directory) -> list[str]:
    """Remove a description that gives the old shape, and name it."""
    if not states_layout(tags):
        return []
    del tags[DESCRIPTION]
    return ["the description of the old layout"]


def names(codes: Collection[int]) -> tuple[str, ...]:
    """Words for tags, but for those that mean nothing apart from the old pages."""
    codes = sorted(set(codes) - CODING_TAGS - UNTRUE_TAGS.keys() - {PAGE_NUMBER})
    return tuple(f"the tag {tifffile.TIFF.TAGS.get(code, str(code))}" for code in codes)


def derived(tags: Directory) -> tuple[str, ...]:
    """Words for the parts of a page that would contradict new pixels."""
    return (*(name for code, name in UNTRUE_TAGS.items() if code in tags), *trimmed(tags)[1])


def from_metadata(metadata: Metadata) -> tuple[Directory, list[str]]:
    """The tags for ``metadata``, and the names of the parts that TIFF has no tag for."""
    tags = {code: tag for code, tag in exif.parse_exif(metadata.exif).items() if code in EXIF_TAGS}
    homeless = add_text(tags, metadata.text)
    if not exif.blob(tags, DESCRIPTION):
        tags.pop(DESCRIPTION, None)
    if metadata.resolution:
        tags |= metadata.resolution.to_tags()
    if metadata.icc_profile:
        tags[ICC_PROFILE] = Tag(7, metadata.icc_profile)
    if metadata.xmp:
        tags[XMP] = Tag(1, metadata.xmp)
    return tags, homeless


def arguments(tags: Directory, handle: tifffile.FileHandle, dialect: Dialect) -> dict[str, Any]:
    """tifffile's arguments for ``tags``. It cannot nest, so nested directories are written now."""
    extra: list[tuple[Any, ...]] = []
    for code, tag in tags.items():
        if isinstance(tag, dict):
            handle.write(bytes(handle.seek(0, 2) % 2))
            start = handle.tell()
            handle.write(dialect.pack(tag, start))
            # tifffile lets these through by name only, trusting that the offset is right.
            extra.append((tifffile.TIFF.TAGS[code], exif.LONG, 1, start, True))
        elif code not in {DESCRIPTION, SOFTWARE, *RESOLUTION_TAGS}:
            extra.append((code, tag.type, tag.length, tag.value, True))
    options: dict[str, Any] = {
        "description": exif.blob(tags, DESCRIPTION).rstrip(b"\0") or None,
        "software": exif.blob(tags, SOFTWARE) or False,
        "metadata": None,
        "extratags": extra,
    }
    if resolution := Resolution.from_tags(tags):
        ratios = (resolution.x.as_integer_ratio(), resolution.y.as_integer_ratio())
        options |= {"resolution": ratios, "resolutionunit": resolution.unit}
    return options
