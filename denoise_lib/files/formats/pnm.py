"""PBM, PGM and PPM, plain and raw. Pillow rescales odd ranges, and cuts 16-bit colour to 8."""

import re
from typing import IO, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats import depth
from denoise_lib.files.formats.base import Format, check_size, left_out, several
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import Metadata, decode_text

COMMENT = re.compile(rb"#([^\r\n]*)")
NUMBER = rb"(?:\s|#[^\r\n]*[\r\n])+(\d+)"
MAX_HEADER_BYTES = 2**20
NUMBERS_IN_A_LINE = 11
"""A plain file's lines may have 70 characters."""


class Storage(NamedTuple):
    """The file's white, and whether its values were text."""

    top: int
    is_plain: bool


def _read(stream: IO[bytes]) -> list[ImageFile]:
    start = stream.read(MAX_HEADER_BYTES)
    kind = int(start[1:2])
    is_bilevel, is_plain = kind in (1, 4), kind < 4
    header = re.match(rb"P." + NUMBER * (2 if is_bilevel else 3) + rb"\s", start)
    if not header:
        raise EOFError("its header is incomplete")
    width, height, top = (*map(int, header.groups()), 1)[:3]
    check_size(width, height)
    if not (width and height and 0 < top < 2**16):
        raise ValueError(f"its header gives {width} × {height} pixels up to {top}")
    stream.seek(header.end())
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    values = (_from_text if is_plain else _from_bytes)(stream.read(), shape, top, is_bilevel)
    if values.max() > top or values.min() < 0:
        raise ValueError(f"it has values outside 0 to {top}")
    pixels = values == 0 if is_bilevel else values.astype(np.min_scalar_type(top))
    if not is_bilevel and top < 255:
        pixels = _levels(top)[pixels]
    text = tuple(("Comment", decode_text(line.strip())) for line in COMMENT.findall(header[0]))
    bits = top.bit_length() if 255 < top < 2**15 else None
    return [ImageFile(pixels, Metadata(text=text), bits=bits, storage=Storage(top, is_plain))]


def _from_text(data: bytes, shape: tuple[int, ...], top: int, is_bilevel: bool) -> Image:
    data = COMMENT.sub(b"", data)
    if is_bilevel:
        return (np.frombuffer(b"".join(data.split()), np.uint8) - ord("0")).reshape(shape)
    return np.fromstring(data, np.int32, sep=" ").reshape(shape)


def _from_bytes(data: bytes, shape: tuple[int, ...], top: int, is_bilevel: bool) -> Image:
    packed = (shape[0], -(-shape[1] // 8)) if is_bilevel else shape
    values = np.frombuffer(data, ">u2" if top > 255 else "u1", np.prod(packed)).reshape(packed)
    if rest := data[values.nbytes :].strip(b" \t\r\n\0"):
        if re.match(PNM.signature, rest):
            raise several("a sequence of pictures")
        raise ValueError("it has more bytes than its header says")
    return np.unpackbits(values, axis=1, count=shape[1]) if is_bilevel else values


def _levels(top: int) -> Image:
    return np.rint(np.linspace(0, 255, top + 1)).astype(np.uint8)


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    old: Storage = file.storage or Storage(0, is_plain=False)
    values, top, notes = _counts(file, old.top)
    is_bilevel, (height, width) = file.pixels.dtype == bool, values.shape[:2]
    kind = (1 if is_bilevel else 2 if file.samples == 1 else 3) + (0 if old.is_plain else 3)
    comments = [
        f"# {line}"
        for keyword, words in file.metadata.text
        for line in (words if keyword == "Comment" else f"{keyword}: {words}").splitlines()
    ]
    lines = [f"P{kind}", *comments, f"{width} {height}", *[str(top)] * (not is_bilevel), ""]
    stream.write("\n".join(lines).encode())
    for row in values:
        if old.is_plain:
            for part in np.array_split(row.ravel(), -(-row.size // NUMBERS_IN_A_LINE)):
                stream.write(" ".join(map(str, part.tolist())).encode() + b"\n")
        else:
            stored = np.packbits(row) if is_bilevel else row.astype(">u2" if top > 255 else "u1")
            stream.write(stored.tobytes())
    return notes + left_out(file.metadata.parts(but=["text"]))


def _counts(file: ImageFile, old_top: int) -> tuple[Image, int, list[str]]:
    """The values to store, their white, and what had to change."""
    pixels = file.pixels
    if pixels.dtype == bool:
        return (~pixels).view(np.uint8), 1, []
    if pixels.dtype == np.uint16:
        top = old_top if old_top > 255 else 2 ** (file.bits or 16) - 1
        return np.minimum(pixels, top), top, []
    if not 0 < old_top < 255:
        return pixels, 255, []
    counts = np.rint(np.linspace(0, old_top, 256)).astype(np.uint8)[pixels]
    if np.array_equal(_levels(old_top)[counts], pixels):
        return counts, old_top, []
    return pixels, 255, [depth.DEPTH_WIDENED]


PNM = Format(
    "PNM",
    (".pnm", ".pgm", ".ppm", ".pbm"),
    rb"P[1-6](\s+\d|\s*#)",
    _read,
    _write,
    types=("bool", "uint8", "uint16"),
    samples=(1, 3),
    counts=True,
    turns=False,
    obstacle=lambda file: (
        "1-bit colour" if file.pixels.dtype == bool and file.samples > 1 else None
    ),
)
