"""PNG. imagecodecs codes the pixels, since Pillow cuts 16-bit colour to 8; chunks are copied."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import IO, NamedTuple

import imagecodecs
import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats import depth, previews
from denoise_lib.files.formats.base import Format, check_size, packed, several
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import CENTIMETRE, NO_UNIT, Metadata, Resolution

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">IIBBxxx")
GREY, INDEXED = 0, 3
XMP_KEYWORD = "XML:com.adobe.xmp"
MAX_INFLATED_BYTES = 64_000_000
"""Of all the text and the profile together."""
BEST_DEFLATE_RATIO = 1032

METADATA_CHUNKS = {b"iCCP", b"eXIf", b"pHYs", b"tEXt", b"zTXt", b"iTXt"}
COLOUR_CHUNKS = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI"}
LAYOUT_CHUNKS = {b"PLTE", b"tRNS", b"bKGD", b"sBIT", b"hIST"}
"""These mean something only with the depth and colour type that they were written for."""
OTHER_CHUNKS = {b"tIME", b"sPLT", b"sCAL", b"pCAL"}
KNOWN_CHUNKS = METADATA_CHUNKS | COLOUR_CHUNKS | LAYOUT_CHUNKS | OTHER_CHUNKS | {b"IHDR", b"iDOT"}


class Chunk(NamedTuple):
    """A four-letter name and its bytes."""

    name: bytes
    data: bytes


def _read(stream: IO[bytes]) -> list[ImageFile]:
    width, height, bits, colour_type = HEADER.unpack_from(stream.read(29), 16)
    check_size(width, height)
    stream.seek(0)
    data = stream.read()
    if width * height * bits > 8 * BEST_DEFLATE_RATIO * len(data):
        raise EOFError("part of the pixels is missing")
    chunks = [Chunk(name, bytes(body)) for name, body in _split(data) if name != b"IDAT"]
    named = dict(chunks)
    if sum(chunk.name == b"IHDR" for chunk in chunks) > 1:
        raise ValueError("it has two headers")
    if b"acTL" in named:
        raise several("an animation")
    pixels = imagecodecs.png_decode(data)
    if pixels.shape[2:] not in ((2,), (4,)):  # a colour key that libpng ignored must stay ignored
        chunks = [chunk for chunk in chunks if chunk.name != b"tRNS"]
    if (bits, colour_type) == (1, GREY) and pixels.ndim == 2:
        pixels = pixels > 0
    tagged = b"iCCP" not in named and b"sRGB" not in named and COLOUR_CHUNKS & named.keys()
    private = ("the gamma and primaries",) if tagged else ()
    unsafe = [name for name in named if not (name in KNOWN_CHUNKS or name[3:].islower())]
    end = len(SIGNATURE) + sum(len(body) + 12 for _, body in _split(data)) + 12
    derived = (*map(previews.chunk_name, unsafe), *previews.trailer(data[end:]))
    return [ImageFile(pixels, _metadata(chunks), storage=chunks, private=private, derived=derived)]


def _split(data: bytes | bytearray) -> Iterator[tuple[bytes, memoryview]]:
    """The name and body of each chunk before the end."""
    view, start = memoryview(data), len(SIGNATURE)
    while start + 12 <= len(data):
        size, name = struct.unpack_from(">I4s", data, start)
        if name == b"IEND":
            return
        yield name, view[start + 8 : start + 8 + size]
        start += size + 12
    raise EOFError("its end is missing")


def _metadata(chunks: Sequence[Chunk]) -> Metadata:
    named, text, profile, resolution = dict(chunks), [], b"", None
    limit = 1 + MAX_INFLATED_BYTES // max(1, sum(map(_is_compressed, chunks)))
    for name, data in chunks:
        with suppress(zlib.error, ValueError, IndexError, struct.error):  # as viewers do
            if name in (b"tEXt", b"zTXt", b"iTXt"):
                text.append(_text(name, data, limit))
            elif name == b"iCCP":
                profile = _inflate(data.split(b"\0", 1)[1][1:], limit)
            elif name == b"pHYs":
                x, y, in_metres = struct.unpack(">IIB", data)
                unit, per = (CENTIMETRE, 100) if in_metres else (NO_UNIT, 1)
                resolution = Resolution(Fraction(x, per), Fraction(y, per), unit) if x * y else None
    return Metadata(
        icc_profile=profile,
        exif=named.get(b"eXIf", b"").removeprefix(b"Exif\0\0"),
        xmp=dict(text).get(XMP_KEYWORD, "").encode(),
        text=tuple(entry for entry in text if entry[0] != XMP_KEYWORD),
        resolution=resolution,
    )


def _is_compressed(chunk: Chunk) -> bool:
    is_flagged = chunk.name == b"iTXt" and not chunk.data.partition(b"\0")[2].startswith(b"\0")
    return is_flagged or chunk.name in (b"zTXt", b"iCCP")


def _text(name: bytes, data: bytes, limit: int) -> tuple[str, str]:
    keyword, body = data.split(b"\0", 1)
    if name == b"iTXt":
        words = body[2:].split(b"\0", 2)[2]
        return keyword.decode("latin-1"), (_inflate(words, limit) if body[0] else words).decode()
    words = _inflate(body[1:], limit) if name == b"zTXt" else body
    return keyword.decode("latin-1"), words.decode("latin-1")


def _inflate(data: bytes, limit: int) -> bytes:
    return zlib.decompressobj().decompress(data, limit)


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    old: list[Chunk] = file.storage or []
    picture, notes = _encode(file.pixels, dict(old))
    (_, header), *pixel_data = picture
    same_layout = bool(old) and header[8:10] == old[0].data[8:10]
    wanted = COLOUR_CHUNKS | OTHER_CHUNKS | (LAYOUT_CHUNKS if same_layout else set())
    if b"tRNS" in dict(old) and not (notes or same_layout):
        notes = ["The transparent colour is now an alpha channel."]
    # A lower-case last letter marks a chunk as safe to copy whatever happens to the pixels.
    wanted |= METADATA_CHUNKS | {name for name, _ in old if name[3:].islower()}
    chunks = [chunk for chunk in old if chunk.name in wanted]
    if _metadata(old) != file.metadata:
        chunks = _describe(file.metadata) + [c for c in chunks if c.name not in METADATA_CHUNKS]
    stream.write(SIGNATURE)
    for kind, data in [(b"IHDR", header), *chunks, *pixel_data, (b"IEND", b"")]:
        stream.write(struct.pack(">I4s", len(data), kind))
        stream.write(data)
        stream.write(struct.pack(">I", zlib.crc32(data, zlib.crc32(kind))))
    return notes


def _encode(
    pixels: Image, old: dict[bytes, bytes]
) -> tuple[Sequence[tuple[bytes, bytes | memoryview]], list[str]]:
    """The header and pixel chunks, with the old palette or depth if the values still fit it."""
    bits, colour_type = HEADER.unpack(old[b"IHDR"])[2:] if old else (8, GREY)
    counts, notes = None, []
    if pixels.dtype == bool:
        counts, bits, colour_type = pixels.view(np.uint8), 1, GREY
    elif colour_type == INDEXED:
        counts, notes = depth.palette_indices(pixels, _palette(old)), [depth.PALETTE_WIDENED]
    elif bits < 8 and pixels.ndim == 2 and pixels.dtype == np.uint8:
        counts, notes = depth.narrow(pixels, bits), [depth.DEPTH_WIDENED]
    if counts is None:
        # On photos, run lengths pack as well as the default search, in a fraction of its time.
        data = imagecodecs.png_encode(packed(pixels), strategy=zlib.Z_RLE)
        return list(_split(data)), notes
    height, width = counts.shape
    low_bits = np.unpackbits(counts[..., np.newaxis], axis=-1)[..., -bits:] if bits > 1 else counts
    rows = np.packbits(low_bits.reshape(height, -1), axis=1)
    unfiltered = np.pad(rows, ((0, 0), (1, 0)))
    header = HEADER.pack(width, height, bits, colour_type)
    return [(b"IHDR", header), (b"IDAT", zlib.compress(unfiltered.tobytes()))], []


def _palette(chunks: dict[bytes, bytes]) -> Image:
    colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    if b"tRNS" not in chunks:
        return colours
    alpha = np.frombuffer(chunks[b"tRNS"].ljust(len(colours), b"\xff"), np.uint8, len(colours))
    return np.column_stack([colours, alpha])


def _describe(metadata: Metadata) -> list[Chunk]:
    """Chunks for metadata that came from elsewhere."""
    chunks = []
    if metadata.icc_profile:
        chunks.append(Chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)))
    if metadata.exif:
        chunks.append(Chunk(b"eXIf", metadata.exif))
    if resolution := metadata.resolution:
        chunks += _physical_size(resolution)
    texts = [(keyword, words.encode()) for keyword, words in metadata.text]
    for keyword, words in [*texts, (XMP_KEYWORD, metadata.xmp)]:
        if words:
            chunks.append(Chunk(b"iTXt", keyword.encode("latin-1") + bytes(5) + words))
    return chunks


def _physical_size(resolution: Resolution) -> list[Chunk]:
    if dpi := resolution.dpi:
        x, y = (round(value / 0.0254) for value in dpi)
    else:
        x, y = (resolution.x / resolution.y).limit_denominator(2**16).as_integer_ratio()
    fits = min(x, y) > 0 and max(x, y) < 2**31
    return [Chunk(b"pHYs", struct.pack(">IIB", x, y, bool(dpi)))] if fits else []


def _obstacle(file: ImageFile) -> str | None:
    return "1-bit colour or alpha" if file.pixels.dtype == bool and file.samples > 1 else None


PNG = Format(
    "PNG",
    (".png",),
    SIGNATURE,
    _read,
    _write,
    types=("bool", "uint8", "uint16"),
    max_side=1_000_000,  # libpng's limit
    obstacle=_obstacle,
)
