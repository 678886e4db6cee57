"""BMP. Pillow does most of it, but reads and writes alpha only in part."""

import struct
from fractions import Fraction
from typing import IO, Any

import imagecodecs
import numpy as np
import PIL.Image
from PIL import BmpImagePlugin

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats import depth
from denoise_lib.files.formats.base import Format, left_out, packed, read_span
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import CENTIMETRE, Metadata, Resolution
from denoise_lib.files.formats.pillow import open_with

FILE_HEADER_BYTES, RESOLUTION_AT, V5_BYTES = 14, 38, 124


def _read(stream: IO[bytes]) -> list[ImageFile]:
    image = open_with(BmpImagePlugin.BmpImageFile, stream)
    decoder, _, start, (_, row_bytes, *_) = image.tile[0]
    if decoder == "raw" and start + row_bytes * (image.height - 1) >= stream.seek(0, 2):
        raise EOFError("part of the pixels is missing")  # before Pillow makes room for them
    x, y = (Fraction(round(dpi / 0.0254), 100) for dpi in image.info.get("dpi", (0, 0)))
    resolution = Resolution(x, y, CENTIMETRE) if x * y else None
    metadata = Metadata(icc_profile=_profile(stream), resolution=resolution)
    if image.mode == "P":
        palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
        return [ImageFile(np.array(image.convert("RGB")), metadata, storage=palette)]
    alpha = _unannounced_alpha(image, stream)
    pixels = np.array(image) if alpha is None else np.dstack([image, alpha])
    # Pillow stores True as 255, where NumPy means 1.
    return [ImageFile(pixels.view(np.uint8) > 0 if image.mode == "1" else pixels, metadata)]


def _profile(stream: IO[bytes]) -> bytes:
    """The ICC profile that a version 5 header can point to."""
    if int.from_bytes(read_span(stream, FILE_HEADER_BYTES, 4), "little") != V5_BYTES:
        return b""
    header = read_span(stream, FILE_HEADER_BYTES, V5_BYTES)
    start, length = struct.unpack_from("<II", header, 112)
    if header[56:60] != b"DEBM" or FILE_HEADER_BYTES + start + length > stream.seek(0, 2):
        return b""
    return bytes(read_span(stream, FILE_HEADER_BYTES + start, length))


def _unannounced_alpha(image: Any, stream: IO[bytes]) -> Image | None:
    """Many programs keep alpha in the spare byte of a 32-bit pixel, where others write zeros."""
    _, _, start, (layout, *_, direction) = image.tile[0]
    if layout != "BGRX" or image.info["compression"]:
        return None
    data = read_span(stream, start, 4 * image.width * image.height)
    alpha = np.frombuffer(data, np.uint8)[3::4].reshape(image.height, image.width)
    return alpha[::direction] if alpha.any() else None


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    palette, metadata = file.storage, file.metadata
    indices = None if palette is None else depth.palette_indices(file.pixels, palette)
    if file.samples == 4:
        stream.write(imagecodecs.bmp_encode(packed(file.pixels)))
    else:
        image = PIL.Image.fromarray(file.pixels if indices is None else indices)
        if indices is not None:
            image.putpalette(palette.tobytes())
        image.save(stream, "BMP")
    dpi = (metadata.resolution and metadata.resolution.dpi) or (0, 0)
    stream.seek(RESOLUTION_AT)
    stream.write(struct.pack("<II", *(min(round(each / 0.0254), 2**31 - 1) for each in dpi)))
    widened = [depth.PALETTE_WIDENED] * (palette is not None and indices is None)
    return widened + left_out(metadata.parts(but=["resolution"]))


BMP = Format(
    "BMP",
    (".bmp",),
    rb"BM.{12}.\x00\x00\x00",
    _read,
    _write,
    types=("bool", "uint8"),
    samples=(1, 3, 4),
    turns=False,
    obstacle=lambda file: (
        "1-bit colour" if file.pixels.dtype == bool and file.samples > 1 else None
    ),
)
