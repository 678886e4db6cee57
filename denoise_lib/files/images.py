"""Read an image file, and write the same file back with other pixels."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.errors import FileError
from denoise_lib.core.picture import Region
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files import stores
from denoise_lib.files.atomic import Draft, writing
from denoise_lib.files.formats import conversion, previews, zarr_blocks
from denoise_lib.files.formats.base import Format, Refusal, copy_span, left_out
from denoise_lib.files.formats.image_file import ImageFile, NamedBytes, Original
from denoise_lib.files.formats.metadata import upright
from denoise_lib.files.formats.ome_zarr import OME_ZARR
from denoise_lib.files.formats.pillow import JPEG
from denoise_lib.files.formats.png import PNG
from denoise_lib.files.formats.tiff import TIFF
from denoise_lib.files.recognition import (
    BY_SUFFIX,
    CONVERTED,
    FORMATS,
    IMAGE_SUFFIXES,
    check_installed,
    format_of,
    output_name,
    suffix_of,
)

__all__ = [
    "IMAGE_SUFFIXES",
    "ImageFile",
    "check_writable",
    "decode_image",
    "encode_image",
    "open_image",
    "output_name",
    "read_image",
    "upright",
    "write_image",
    "write_stream",
]

# Without a handler, Python would print what these log. What matters in it becomes our error.
for library in ("tifffile", "imagecodecs", "liffile"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def read_image(path: str | Path, series: int | None = None) -> ImageFile:
    """Read an image file into memory. Its content tells the format, whatever it is called.

    Parameters
    ----------
    path : str or Path
        A file, or an OME-Zarr store.
    series : int, optional
        Picks one series alone, counted from 0. By default you get the first, which carries the
        ``others`` along.

    Returns
    -------
    file : ImageFile
        With ``pixels``, ``axes`` and the metadata.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     notes = write_image(f"{folder}/a.png", np.zeros((48, 64, 3), np.uint16))
    ...     read_image(f"{folder}/a.png").summary
    'PNG, 64 × 48, 16-bit colour'
    """
    with _open(path) as source, _read(source, str(path), series, lazily=False) as file:
        return file


@contextmanager
def open_image(path: str | Path, series: int | None = None) -> Iterator[ImageFile]:
    """Open an image file, and leave a stack's planes on disk until they are needed.

    Parameters
    ----------
    path, series
        As for ``read_image``.

    Yields
    ------
    file : ImageFile
        Its ``pixels`` can be read, cleaned and written only inside the ``with`` block.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     notes = write_image(f"{folder}/a.tif", ImageFile(np.ones((5, 8, 8)), axes="TYX"))
    ...     with open_image(f"{folder}/a.tif") as file:
    ...         file.sizes
    {'T': 5, 'Y': 8, 'X': 8}
    """
    with _open(path) as source, _read(source, str(path), series, lazily=True) as file:
        yield file


def window_of(file: ImageFile, window: Region) -> ImageFile:
    """Those rows and columns of a series in an open store. No other chunks are read for it."""
    assert file.original
    stack = zarr_blocks.Reader().stack(file.storage.level(0), window)
    pixels = _blamed(stack, file.original.name, OME_ZARR, None)
    return replace(file, pixels=pixels, others=(), original=None)


def decode_image(data: bytes, name: str, series: int | None = None) -> ImageFile:
    """Like ``read_image``, for a file in memory that errors are to call ``name``."""
    with _read(NamedBytes(data, name), name, series, lazily=False) as file:
        return file


def write_image(path: str | Path, file: ImageFile | ArrayLike) -> list[str]:
    """Write an image, whole or not at all, over whatever is at ``path``.

    Parameters
    ----------
    path : str or Path
        The suffix picks the format; the suffix that a file was read under keeps its own.
    file : ImageFile or array_like
        If nothing has changed since it was read, the result is a copy, byte for byte.

    Returns
    -------
    notes : list of str
        A sentence for each thing that had to be stored differently or left out.

    Notes
    -----
    A file that is replaced keeps its mode, and the result is no more readable than the file that
    was read.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/black.png", np.zeros((8, 8), np.uint16))
    []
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


def write_stream(stream: Draft, file: ImageFile | ArrayLike, name: str | Path) -> list[str]:
    """Like ``write_image``, into an empty stream that can also be read, or a store's folder."""
    file, notes = conversion.as_file(file), list[str]()
    format = _target(file, str(name))
    if isinstance(stream, Path) != (format is OME_ZARR):
        raise FileError(f"{name} would be a folder, which cannot go here. Save it as {CONVERTED}.")
    lost = [part for each in file.series for part in each.derived]
    if format.name != file.format:
        own = FORMATS[file.format or format.name]
        file, notes, dropped = conversion.for_other_format(file, format)
        if not own.write:
            new = "OME-TIFF" if format is TIFF else format.name
            notes.insert(0, f"The format changed: {own.name} is only read, so this is {new}.")
        lost += dropped
    elif (source := file.source()) and _can_copy(file, format, str(name)):
        copy_span(source, stream)  # type: ignore[arg-type]
        return []
    elif kept := [str(n) for n, each in enumerate(file.others, 1) if each.is_untouched()]:
        notes.append(f"Kept as they were: series {', '.join(kept)}.")
    series = []
    for each in file.series:
        metadata, dropped = previews.from_metadata(each.metadata)
        is_stale = dropped and not each.is_untouched()
        series.append(replace(each, metadata=metadata) if is_stale else each)
        lost += dropped if is_stale else []
    assert format.write
    notes += format.write(stream, replace(series[0], others=tuple(series[1:])), Path(name).name)
    return list(dict.fromkeys(notes + left_out(lost)))


def check_writable(file: ImageFile, name: str | Path) -> None:
    """Raise now, before the slow work, if a file called ``name`` cannot hold this image."""
    _target(file, str(name))


def _can_copy(file: ImageFile, format: Format, name: str) -> bool:
    return format.can_copy(file, name) and all(each.is_untouched() for each in file.series)


@contextmanager
def _open(path: str | Path) -> Iterator[IO[bytes] | Path]:
    if stores.is_store(path) or (stores.names_store(path) and Path(path).is_dir()):
        yield Path(path)
        return
    with ExitStack() as opened:
        try:
            stream = opened.enter_context(Path(path).open("rb"))
            stream.seek(0)
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror or error}.") from error
        yield stream


@contextmanager
def _read(
    source: IO[bytes] | Path, name: str, series: int | None, lazily: bool
) -> Iterator[ImageFile]:
    format, stream = format_of(source, name), None if isinstance(source, Path) else source
    check_installed(name, format)
    status = source.stat() if isinstance(source, Path) else _status(source)
    with ExitStack() as opened:
        with _decoding(name, format):
            found = format.read(source)
            if isinstance(found, AbstractContextManager):
                found = opened.enter_context(found)
            if not (found := sorted(found, key=lambda each: each.role != "picture")):
                raise Refusal("holds no image.")
            if series is not None and not 0 <= series < len(found):
                raise Refusal(f"has no series {series}: it has {len(found)}, counted from 0.")
            count, found = len(found), found if series is None else [found[series]]
            if lazily and (not stream or len(found) > 1 or Stack.of(found[0].pixels).count > 1):
                pixels = [_blamed(each.pixels, name, format, stream) for each in found]
            else:
                pixels = [np.asarray(each.pixels) for each in found]  # type: ignore[misc]
            data: bytes | IO[bytes] | None = None
            if stream and format.write and series is None:
                stream.seek(0)
                data = stream if lazily else stream.read()
        files = [
            replace(f, pixels=p, format=format.name) for f, p in zip(found, pixels, strict=True)
        ]
        first, *others = (
            replace(file, original=Original(name, data, count, file.fingerprint(), status))
            for file in files
        )
        yield replace(first, others=tuple(others))


def _status(stream: IO[bytes]) -> os.stat_result | None:
    return None if isinstance(stream, BytesIO) else os.fstat(stream.fileno())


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


def _blamed(stack: Stack, name: str, format: Format, stream: IO[bytes] | None) -> Stack:
    def read(numbers: Sequence[int]) -> Frames:
        with _decoding(name, format), stack.frames(numbers) as frames:
            for _ in numbers:
                if stream and stream.closed:  # a library's closed reader may crash the process
                    raise Refusal("is closed. Read its frames inside the 'with' block.")
                yield next(frames)

    return replace(stack, read=read)


def _target(file: ImageFile, name: str) -> Format:
    """The format that ``name`` asks for, if it can hold the file."""
    own = file.format and file.original and suffix_of(file.original.name) == suffix_of(name)
    own = own and file.format != OME_ZARR.name and not stores.names_store(name)
    format = FORMATS[file.format] if file.format and own else BY_SUFFIX.get(suffix_of(name))
    if format and not format.write:
        raise FileError(
            f"{name} cannot be written: {format.name} is only read. Save it as {CONVERTED}."
        )
    if format and not (obstacle := conversion.obstacle(file, format)):
        check_installed(name, format)
        return format
    able = [each.suffixes[0] for each in (TIFF, PNG, JPEG) if not conversion.obstacle(file, each)]
    way_out = f"Save it as {' or '.join(able)}." if able else "Convert it to uint8 or float32."
    if format is None:
        raise FileError(f"{name} does not end in the name of a format to write. {way_out}")
    raise FileError(f"{name} cannot be written: {format.name} cannot hold {obstacle}. {way_out}")
