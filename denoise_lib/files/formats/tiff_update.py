"""Give an existing TIFF new pixels. Its pages keep their order and their own tags."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from typing import IO, Any

import numpy as np
import PIL.Image
from tifffile import FILETYPE, PHOTOMETRIC, TiffFile, TiffWriter

from denoise_lib.core.arrays import Image, cast
from denoise_lib.files.formats import exif, tiff_surplus, tiff_tags, tiff_values
from denoise_lib.files.formats.base import Refusal, copy_span, left_out
from denoise_lib.files.formats.exif import Dialect, Directory, Tag
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import DESCRIPTION
from denoise_lib.files.formats.tiff_coding import Coding
from denoise_lib.files.formats.tiff_frames import Framing

MAX_CLASSIC_BYTES = 2**31
"""Well short of the 4 GB that needs BigTIFF, since compression can make noise larger."""

Pairs = Sequence[tuple[Framing, ImageFile]]
"""Each series of the old file, with what it is to hold."""


def can_patch(framing: Framing) -> bool:
    """Whether new values fit exactly where the old ones lie, and make nothing else untrue."""
    key = framing.series.key
    is_alone = not key.subifds and not any(code in key.tags for code in tiff_tags.UNTRUE_TAGS)
    return key.is_final and is_alone and not framing.coding.is_widened


def patch(
    tiff: TiffFile, source: IO[bytes], stream: IO[bytes], pairs: Pairs, header: bytes | None
) -> None:
    """Copy the file and write over its pixels, the tags that speak of them, and its OME header.

    Every other byte stays, whoever defined it.
    """
    copy_span(source, stream)
    dialect, edits = Dialect(tiff.byteorder, tiff.is_bigtiff), dict[int, Directory]()
    for framing, file in pairs:
        series = framing.series
        stored = series.key.dtype.newbyteorder(series.key.parent.byteorder)
        order = range(0 if file.is_untouched() else series.count)
        tags = dialect.read(source, series.key.offset)
        has_edits = tags.keys() & tiff_values.RANGE_TAGS or tiff_tags.trimmed(tags)[0]
        with framing.pictures(file.pixels, order) as pictures:
            for number, picture in enumerate(pictures):
                values: Any = framing.coding.encode(picture)
                stream.seek(series.offset(number))
                stream.write(np.ascontiguousarray(values, stored).data)
                if has_edits and number < len(series.indices):
                    tags = dialect.read(source, tiff.pages.get(series.indices[number]).offset)
                    ranges = _ranges(tags, framing.coding, values)
                    edits[series.indices[number]] = tiff_tags.trimmed(tags)[0] | ranges
    if header:
        _overwrite(stream, {0: {DESCRIPTION: Tag(exif.ASCII, header)}})
    if edits:
        _overwrite(stream, edits)


def _overwrite(stream: IO[bytes], edits: dict[int, Directory]) -> None:
    stream.seek(0)
    pages: Any = TiffFile(stream).pages
    for index, tags in edits.items():
        old = pages.get(index).tags
        for code, tag in tags.items():
            if isinstance(tag, Tag) and code in old:
                entry = old[code]
                if code in tiff_values.RANGE_TAGS:  # pages may share the old value's bytes
                    entry = entry.overwrite((), dtype=exif.SHORT, erase=False)
                entry.overwrite(tag.value, dtype=tag.type, erase=code != DESCRIPTION)


def _ranges(tags: Directory, coding: Coding, values: Image) -> Directory:
    return tiff_values.ranges(tags, np.moveaxis(values, 0, -1) if coding.planar else values)


def rebuild(
    tiff: TiffFile, source: IO[bytes], stream: IO[bytes], pairs: Pairs, header: bytes | None
) -> list[str]:
    """Write each page again. The levels of a pyramid are redrawn from the page that they reduce."""
    old = Dialect(tiff.byteorder, tiff.is_bigtiff)
    new = dialect_for(old, [file for _, file in pairs])
    owners = {index: n for n, (framing, _) in enumerate(pairs) for index in framing.series.indices}
    lasts = [max(framing.series.indices) for framing, _ in pairs]
    notes: dict[str, None] = {}
    writer = TiffWriter(stream, byteorder=new.order, bigtiff=new.big, ome=False)
    with writer, ExitStack() as running:
        # A series is started when its first page is due, and ends with its last.
        queues = [running.enter_context(closing(_in_file_order(*pair))) for pair in pairs]
        for index, n in sorted(owners.items()):
            page: Any = tiff.pages.get(index)
            tags = old.read(source, page.offset)
            if header and index == 0:
                tags[DESCRIPTION] = Tag(exif.ASCII, header)
            notes |= dict.fromkeys(_write_page(writer, new, page, tags, *next(queues[n])))
            if index == lasts[n]:
                queues[n].close()
    return list(notes)


def _in_file_order(framing: Framing, file: ImageFile) -> Generator[tuple[Any, ...], None, None]:
    """For each page: its coding, its picture, and what to say about the coding."""
    indices, notes = framing.series.indices, list[str]()
    coding = framing.coding.retyped(framing.dtype, file.pixels.dtype)
    if framing.coding.has_display_table and coding.colormap is None:
        notes = left_out(["the display table"])
    if len(indices) > 1 and not file.is_untouched():  # the pages of a series must stay alike
        coding, widening = coding.widened()
        notes += widening
    with framing.pictures(file.pixels, np.argsort(indices).tolist()) as pictures:
        for picture in pictures:
            yield coding, picture, notes


def _write_page(
    writer: TiffWriter,
    dialect: Dialect,
    page: Any,
    tags: Directory,
    coding: Coding,
    picture: Image,
    notes: list[str],
) -> list[str]:
    if (values := coding.encode(picture)) is None:
        coding, notes = coding.widened()
        values = coding.encode(picture)
    assert values is not None
    kept = tiff_tags.carried(tags, is_indexed=page.photometric == PHOTOMETRIC.PALETTE)
    kept |= _ranges(tags, coding, values)
    dropped = {tag.code for tag in page.tags} - kept.keys() - {tiff_tags.COLOUR_MAP}
    lost, second = [*tiff_tags.derived(tags), *tiff_tags.names(dropped)], page.description1
    if values.size != page.size:
        lost += tiff_tags.drop_layout(kept)
        second = ""
    options, changes = coding.arguments(values.dtype)
    about = tiff_tags.arguments(kept, writer.filehandle, dialect)
    if second:  # tifffile lets a repeated tag through by name only
        about["extratags"].append(("ImageDescription", 2, 0, second.encode(), True))
    sizes = level_sizes(page)
    writer.write(
        values, subfiletype=page.subfiletype or None, subifds=len(sizes), **options, **about
    )
    wide = coding.widened()[0]
    for size in sizes:
        level: Any = wide.encode(_reduced(picture, size))
        options, _ = wide.arguments(level.dtype)
        writer.write(level, subfiletype=FILETYPE.REDUCEDIMAGE, metadata=None, **options)
    return notes + changes + left_out(lost)


def level_sizes(page: Any) -> list[tuple[int, int]]:
    """The width and height of each reduced copy that hangs from a page."""
    sizes = []
    for level in tiff_surplus.levels(page):
        if level.imagewidth * level.imagelength >= page.imagewidth * page.imagelength:
            raise Refusal("keeps a picture in a sub-directory, as raw files do. Export it as TIFF.")
        sizes.append((level.imagewidth, level.imagelength))
    return sizes


def _reduced(picture: Image, size: tuple[int, int]) -> Image:
    planes = [
        PIL.Image.fromarray(plane.astype(np.float32)).resize(size, PIL.Image.Resampling.BOX)
        for plane in np.moveaxis(np.atleast_3d(picture), -1, 0)
    ]
    return cast(np.dstack([np.asarray(plane) for plane in planes]), picture.dtype).reshape(
        *size[::-1], *picture.shape[2:]
    )


def dialect_for(old: Dialect, series: Sequence[ImageFile]) -> Dialect:
    """The old dialect, or BigTIFF if the pixels need it."""
    return Dialect(old.order, old.big or sum(f.pixels.nbytes for f in series) > MAX_CLASSIC_BYTES)
