"""Read an image file, and write the same file back with other pixels."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.errors import FileError
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.atomic import writing
from denoise_lib.files.formats import conversion, previews
from denoise_lib.files.formats.base import Format, Refusal, copy_span, left_out
from denoise_lib.files.formats.bmp import BMP
from denoise_lib.files.formats.fits import FITS
from denoise_lib.files.formats.image_file import ImageFile, NamedBytes, Original
from denoise_lib.files.formats.metadata import upright
from denoise_lib.files.formats.pillow import JPEG, WEBP
from denoise_lib.files.formats.png import PNG
from denoise_lib.files.formats.pnm import PNM
from denoise_lib.files.formats.tiff import TIFF

__all__ = [
    "BY_SUFFIX",
    "IMAGE_SUFFIXES",
    "ImageFile",
    "check_writable",
    "decode_image",
    "encode_image",
    "is_image",
    "open_image",
    "output_name",
    "read_image",
    "upright",
    "write_image",
    "write_stream",
]

FORMATS = {format.name: format for format in (PNG, JPEG, TIFF, WEBP, BMP, PNM, FITS)}
BY_SUFFIX = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}
IMAGE_SUFFIXES = tuple(BY_SUFFIX)
SIGNATURE_BYTES = 32

# Without a handler, Python would print what these log. What matters in it becomes our error.
for library in ("tifffile", "imagecodecs"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_image(path: str | Path, series: int | None = None) -> ImageFile:
    """Read a PNG, JPEG, TIFF, WebP, BMP, PNM or FITS file into memory, whatever it is called.

    Of several series you get the first, which carries the ``others`` along. ``series`` picks
    one alone, counted from 0.
    """
    with _open(path) as stream:
        return _read(stream, str(path), series, lazily=False)


@contextmanager
def open_image(path: str | Path, series: int | None = None) -> Iterator[ImageFile]:
    """Like ``read_image``, but the frames of a stack stay on disk until the block ends."""
    with _open(path) as stream:
        yield _read(stream, str(path), series, lazily=True)


def decode_image(data: bytes, name: str, series: int | None = None) -> ImageFile:
    """Like ``read_image``, for a file in memory that errors are to call ``name``."""
    return _read(NamedBytes(data, name), name, series, lazily=False)


def write_image(path: str | Path, file: ImageFile | ArrayLike) -> list[str]:
    """Write a file or a bare array, whole or not at all, over whatever is at ``path``.

    The suffix picks the format; the suffix that a file was read under keeps its own. If nothing
    has changed, the result is a copy of the original, byte for byte. A file that is replaced keeps
    its mode, and the result is no more readable than the file that was read.

    Returns:
        A sentence for each thing that had to be stored differently or left out.
    """
    file = conversion.as_file(file)
    check_writable(file, path)
    sources = [each.original.status for each in file.series if each.original]
    with writing(path, sources=[status for status in sources if status]) as (stream,):
        return write_stream(stream, file, path)


def encode_image(file: ImageFile | ArrayLike, name: str) -> bytes:
    """The bytes that ``write_image`` would write under ``name``."""
    write_stream(stream := BytesIO(), file, name)
    return stream.getvalue()


def write_stream(stream: IO[bytes], file: ImageFile | ArrayLike, name: str | Path) -> list[str]:
    """Like ``write_image``, into an empty stream that can also be read."""
    file, notes = conversion.as_file(file), list[str]()
    format = _target(file, str(name))
    lost = [part for each in file.series for part in each.derived]
    if format.name != file.format:
        file, notes, dropped = conversion.for_other_format(file, format)
        lost += dropped
    elif (source := file.source()) and all(each.is_untouched() for each in file.series):
        copy_span(source, stream)
        return []
    elif kept := [str(n) for n, each in enumerate(file.others, 1) if each.is_untouched()]:
        notes.append(f"Kept as they were: series {', '.join(kept)}.")
    series = []
    for each in file.series:
        metadata, dropped = previews.from_metadata(each.metadata)
        is_stale = dropped and not each.is_untouched()
        series.append(replace(each, metadata=metadata) if is_stale else each)
        lost += dropped if is_stale else []
    notes += format.write(stream, replace(series[0], others=tuple(series[1:])), Path(name).name)
    return list(dict.fromkeys(notes + left_out(lost)))


def check_writable(file: ImageFile, name: str | Path) -> None:
    """Raise now, before the slow work, if a file called ``name`` cannot hold this image."""
    _target(file, str(name))


def output_name(file: ImageFile, name: str) -> str:
    """``name``, with a suffix added if it does not fit the file's own format."""
    own = FORMATS[file.format or PNG.name]
    return name if _suffix(name) in own.suffixes else name + own.suffixes[0]


def is_image(path: Path) -> bool:
    """Whether the file starts as one of the formats does."""
    with path.open("rb") as stream:
        return _recognise(stream.read(SIGNATURE_BYTES)) is not None


def _suffix(name: str) -> str:
    return Path(name).suffix.lower()


def _recognise(start: bytes) -> Format | None:
    return next((f for f in FORMATS.values() if re.match(f.signature, start, re.DOTALL)), None)


@contextmanager
def _open(path: str | Path) -> Iterator[IO[bytes]]:
    with ExitStack() as opened:
        try:
            stream = opened.enter_context(Path(path).open("rb"))
            stream.seek(0)
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror or error}.") from error
        yield stream


def _read(stream: IO[bytes], name: str, series: int | None, lazily: bool) -> ImageFile:
    start = stream.read(SIGNATURE_BYTES)
    if not start:
        raise FileError(f"{name} is empty.")
    if (format := _recognise(start)) is None:
        raise FileError(f"{name} is not an image in a known format ({', '.join(FORMATS)}).")
    stream.seek(0)
    with _decoding(name, format):
        found = sorted(format.read(stream), key=lambda each: each.role != "picture")
        if series is not None and not 0 <= series < len(found):
            raise Refusal(f"has no series {series}: it has {len(found)}, counted from 0.")
        found = found if series is None else [found[series]]
        if lazily and (len(found) > 1 or Stack.of(found[0].pixels).count > 1):
            pixels = [_blamed(each.pixels, name, format) for each in found]
        else:
            pixels = [np.asarray(each.pixels) for each in found]  # type: ignore[misc]
        stream.seek(0)
        data = None if series is not None else stream if lazily else stream.read()
    files = [replace(f, pixels=p, format=format.name) for f, p in zip(found, pixels, strict=True)]
    status = None if isinstance(stream, BytesIO) else os.fstat(stream.fileno())
    first, *others = (
        replace(file, original=Original(name, data, len(files), file.fingerprint(), status))
        for file in files
    )
    return replace(first, others=tuple(others))


@contextmanager
def _decoding(name: str, format: Format) -> Iterator[None]:
    """Turn whatever goes wrong into one line that names the file."""
    try:
        yield
    except Refusal as refusal:
        raise FileError(f"{name} {refusal}") from None
    except MemoryError as error:
        raise FileError(
            f"{name} does not fit in memory. 'denoise-lab run' reads a stack a plane at a time."
        ) from error
    except Exception as error:  # on damaged bytes, decoders raise nearly every kind there is
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        doubt = "" if isinstance(error, EOFError) else ", or a rare kind of one"
        cause = f"a cut or damaged {format.name} file{doubt} ({detail})"
        raise FileError(f"{name} is {cause}. Copy or export it again.") from error


def _blamed(stack: Stack, name: str, format: Format) -> Stack:
    def read(numbers: Sequence[int]) -> Frames:
        with _decoding(name, format):
            yield from stack.read(numbers)

    return replace(stack, read=read)


def _target(file: ImageFile, name: str) -> Format:
    """The format that ``name`` asks for, if it can hold the file."""
    own = file.format and file.original and _suffix(file.original.name) == _suffix(name)
    format = FORMATS[file.format] if file.format and own else BY_SUFFIX.get(_suffix(name))
    if format and not (obstacle := conversion.obstacle(file, format)):
        return format
    able = [each.suffixes[0] for each in (TIFF, PNG, JPEG) if not conversion.obstacle(file, each)]
    way_out = f"Save it as {' or '.join(able)}." if able else "Convert it to uint8 or float32."
    if format is None:
        raise FileError(f"{name} does not end in the name of a format to write. {way_out}")
    raise FileError(f"{name} cannot be written: {format.name} cannot hold {obstacle}. {way_out}")
