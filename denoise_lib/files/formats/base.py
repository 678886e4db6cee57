"""What each format has to provide, and the words for what it cannot."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.image_file import ImageFile

MAX_PIXELS = 500_000_000
"""In one plane."""

COPY_BYTES = 2**22
GZIP = b"\x1f\x8b"


class Refusal(Exception):
    """Why a file cannot be used, worded to follow its name."""


@dataclass(frozen=True)
class Format:
    """How to tell, read and write a format, and what it can hold."""

    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression for its first bytes."""
    read: Callable[[Any], Sequence[ImageFile] | AbstractContextManager[Sequence[ImageFile]]]
    """Gives the series in a stream, or in a store's folder. Their pixels may be ``Stack``s, which
    go on using it; if they keep more open, they come from a ``with`` block."""
    write: Callable[[Any, ImageFile, str], list[str]] | None
    """Gets the new name too. Returns a sentence for each thing that it stored differently."""
    types: tuple[str, ...] | None = None
    """Names of NumPy types; None for all."""
    samples: tuple[int, ...] = (1, 2, 3, 4)
    max_side: int = 2**31 - 1
    stacks: bool = False
    """Whether it holds planes and channels."""
    several: bool = True
    """Whether it then holds several series too."""
    inks: bool = False
    counts: bool = False
    """Whether 12-bit counts can stay as they are, where a picture would have to fill 16 bits."""
    turns: bool = True
    """Whether it can state an orientation."""
    obstacle: Callable[[ImageFile], str | None] = lambda file: None
    """Anything else about a series that the format cannot hold."""
    can_copy: Callable[[ImageFile, str], bool] = lambda file, name: True
    """Whether an unchanged file's bytes can go under that name."""
    library: str = ""
    """The module that it needs, if that is optional."""


def check_size(width: int, height: int) -> None:
    """Refuse a plane that is too large, before any memory is set aside for it."""
    if width * height > MAX_PIXELS:
        raise Refusal(
            f"has {width} × {height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels. "
            "Split it into parts."
        )


def several(what: str) -> Refusal:
    """The refusal of several pictures in a format that is read as one."""
    return Refusal(f"is {what}, which cannot be carried over. Save its frames as a TIFF stack.")


def needs_its_header(file: ImageFile, storage: Any) -> str | None:
    """The obstacle of a format that is written only with the header that it was read with."""
    fits = type(file.storage) is storage and file.storage.shape == file.pixels.shape
    return None if fits else "an image without a header of its own for this shape"


def left_out(parts: Sequence[str]) -> list[str]:
    """The sentence that names ``parts``, if there are any."""
    return [f"Not carried over: {', '.join(dict.fromkeys(parts))}."] if parts else []


def packed(pixels: Image) -> Image:
    """In C order, as imagecodecs needs. ``ascontiguousarray`` overlooks axes of length 1."""
    return pixels.ravel().reshape(pixels.shape)


def read_span(source: IO[bytes], start: int, length: int) -> bytearray:
    """Exactly those bytes."""
    if start + length > source.seek(0, 2):
        raise EOFError("part of the pixels is missing")
    source.seek(start)
    if source.readinto(data := bytearray(length)) != length:  # type: ignore[attr-defined]
        raise EOFError("it was cut while it was being read")
    return data


def copy_span(source: IO[bytes], target: IO[bytes], start: int = 0, end: int | None = None) -> None:
    """Append those bytes of ``source`` to ``target``; by default, all."""
    end = source.seek(0, 2) if end is None else min(end, source.seek(0, 2))
    for place in range(start, end, COPY_BYTES):
        target.write(read_span(source, place, min(COPY_BYTES, end - place)))
