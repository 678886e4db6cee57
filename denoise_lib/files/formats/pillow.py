"""JPEG and WebP, through Pillow.

Its readers are called by class, so that our limit on pixels applies and not its lower one.
"""

import struct
import warnings
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any

import numpy as np
import PIL.Image
from PIL import JpegImagePlugin, WebPImagePlugin

from denoise_lib.files.formats import exif, jpeg_parts, previews
from denoise_lib.files.formats.base import Format, Refusal, check_size, left_out, read_span, several
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import (
    CENTIMETRE,
    INCH,
    Metadata,
    Resolution,
    Text,
    add_text,
    decode_text,
)

QUALITY = 95
COARSEST_STEP = 12
"""In JPEG's brightness table at that quality. A file with finer steps keeps its own tables."""

EXIF_PREFIX = b"Exif\0\0"
WEBP_CHUNKS = {b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP "}

LOSSY = "{} is lossy, so every pixel may shift a little. Save as .png to keep exact values."


@dataclass(frozen=True)
class JpegStorage:
    """What a JPEG passes on to the next."""

    tables: dict[int, list[int]]
    segments: bytes


def open_with(reader: Any, stream: IO[bytes]) -> Any:
    """The image with its header read, if it is within the limit."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd EXIF, which we only copy
            image = reader(stream)
    except PIL.Image.DecompressionBombError:  # the WebP reader checks for itself
        raise Refusal("has more pixels than Pillow will read. Save it as .tif or .png.") from None
    check_size(*image.size)
    return image


def metadata_of(
    info: dict[str, Any], stated: Resolution | None = None, text: Text = ()
) -> Metadata:
    """What Pillow's ``info`` holds."""
    block = (info.get("exif") or b"").removeprefix(EXIF_PREFIX)
    return Metadata(
        icc_profile=info.get("icc_profile") or b"",
        exif=block,
        xmp=info.get("xmp") or b"",
        text=text,
        resolution=stated or Resolution.from_tags(exif.parse_exif(block)),
    )


def options_for(file: ImageFile, name: str, text: Text) -> tuple[dict[str, Any], list[str]]:
    """Pillow's metadata arguments, and what finds no place in them.

    The text and resolution of a file in another format move into the EXIF block.
    """
    metadata, homeless = file.metadata, []
    block = metadata.exif
    if file.format != name:
        stated = exif.parse_exif(block)
        tags = (metadata.resolution.to_tags() if metadata.resolution else {}) | stated
        homeless = add_text(tags, text)
        block = block if tags == stated else exif.build_exif(tags, exif.byte_order(block))
    options = {"icc_profile": metadata.icc_profile, "xmp": metadata.xmp}
    return options | {"exif": block and EXIF_PREFIX + block}, homeless


def _read_jpeg(stream: IO[bytes]) -> list[ImageFile]:
    segments, derived = jpeg_parts.sort_parts(stream.read())
    stream.seek(0)
    image = open_with(JpegImagePlugin.JpegImageFile, stream)
    unit = {1: INCH, 2: CENTIMETRE}.get(image.info.get("jfif_unit"))
    x, y = image.info.get("jfif_density", (0, 0))
    comments = [decode_text(data) for name, data in image.applist if name == "COM"]
    resolution = Resolution(Fraction(x), Fraction(y), unit) if unit and x * y else None
    file = ImageFile(
        np.array(image),
        metadata_of(image.info, resolution, tuple(("Comment", words) for words in comments)),
        axes="YXC" if image.mode == "CMYK" else "",
        inks=image.mode == "CMYK",
        storage=JpegStorage(image.quantization, segments),
        private=("the IPTC and Photoshop records",) if segments else (),
        derived=derived,
    )
    return [file]


def _jpeg_options(file: ImageFile) -> tuple[dict[str, Any], list[str]]:
    text, resolution = file.metadata.text, file.metadata.resolution
    options, homeless = options_for(file, "JPEG", tuple(t for t in text if t[0] != "Comment"))
    options["comment"] = "\n".join(words for key, words in text if key == "Comment").encode()
    if resolution and (dpi := resolution.dpi) and min(dpi) >= 1 and max(dpi) < 2**16 - 1:
        options["dpi"] = dpi
    return options, homeless


def _write_jpeg(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    options, homeless = _jpeg_options(file)
    old: JpegStorage = file.storage or JpegStorage({}, b"")
    finer = 0 in old.tables and max(old.tables[0]) < COARSEST_STEP
    options |= {"qtables": old.tables} if finer else {"quality": QUALITY}
    if file.inks:
        image = PIL.Image.frombytes("CMYK", file.pixels.shape[1::-1], file.pixels.tobytes())
    else:
        image = PIL.Image.fromarray(file.pixels)
    image.save(stream, "JPEG", subsampling="4:4:4", extra=old.segments, **options)
    return [LOSSY.format("JPEG"), *left_out(homeless)]


def _jpeg_obstacle(file: ImageFile) -> str | None:
    options, _ = _jpeg_options(file)
    longest = max(len(options[part]) for part in ("exif", "xmp", "comment"))
    fits = longest <= jpeg_parts.MAX_SEGMENT_BYTES or (
        file.format == "JPEG" and longest < 2**16 - 2
    )
    return None if fits else "more than 64 kB of EXIF, XMP or text"


def _read_webp(stream: IO[bytes]) -> list[ImageFile]:
    image = open_with(WebPImagePlugin.WebPImageFile, stream)
    if image.is_animated:
        raise several("an animation")
    pixels, chunks, start = np.array(image), [], 12
    end = 8 + int.from_bytes(read_span(stream, 4, 4), "little")
    while start + 8 <= end:
        name, size = struct.unpack("<4sI", read_span(stream, start, 8))
        chunks.append(name)
        start += 8 + size + size % 2
    stream.seek(end)
    others = [name for name in chunks if name not in WEBP_CHUNKS]
    derived = (*map(previews.chunk_name, others), *previews.trailer(stream.read()))
    storage = "lossy" if b"VP8 " in chunks else None
    return [ImageFile(pixels, metadata_of(image.info), storage=storage, derived=derived)]


def _write_webp(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    options, homeless = options_for(file, "WebP", file.metadata.text)
    lossy = file.storage == "lossy"
    options |= {"quality": QUALITY} if lossy else {"lossless": True}
    PIL.Image.fromarray(file.pixels).save(stream, "WEBP", exact=True, **options)
    return [LOSSY.format("This WebP")] * lossy + left_out(homeless)


JPEG = Format(
    "JPEG",
    (".jpg", ".jpeg", ".jpe", ".jfif"),
    rb"\xff\xd8\xff",
    _read_jpeg,
    _write_jpeg,
    types=("uint8",),
    samples=(1, 3),
    max_side=65_500,
    inks=True,
    obstacle=_jpeg_obstacle,
)
WEBP = Format(
    "WebP",
    (".webp",),
    rb"RIFF....WEBP",
    _read_webp,
    _write_webp,
    types=("uint8",),
    samples=(3, 4),
    max_side=16_383,
)
