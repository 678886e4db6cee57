"""Stacks whose planes are read one by one: from a file's bytes, or by another library."""

import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.formats.base import Refusal, check_size, read_span


def stored_planes(
    stream: IO[bytes], start: int, shape: tuple[int, ...], stored: np.dtype, depth: int
) -> Stack:
    """An array in C order from byte ``start``, in this machine's byte order."""
    if stored.kind not in "buif" or len(shape) < 2 or min(shape) < 1:
        raise Refusal(f"holds an array of {stored} with the shape {shape}, which is not an image.")
    check_size(*shape[depth : depth + 2][::-1])
    if start + math.prod(shape) * stored.itemsize > stream.seek(0, 2):
        raise EOFError("part of the pixels is missing")
    length, native = math.prod(shape[depth:]) * stored.itemsize, stored.newbyteorder("=")

    def read(numbers: Sequence[int]) -> Frames:
        for number in numbers:
            values = np.frombuffer(read_span(stream, start + int(number) * length, length), stored)
            yield values.astype(native, copy=False).reshape(shape[depth:])

    return Stack(shape, native, depth, read)


def indexed_planes(
    counts: Mapping[str, int],
    shape: tuple[int, ...],
    dtype: Any,
    plane: Callable[[dict[str, int]], Image],
) -> Stack:
    """Planes of this shape, each of which ``plane`` gives for its place along the named axes."""
    check_size(shape[1], shape[0])

    def read(numbers: Sequence[int]) -> Frames:
        for number in numbers:
            place = map(int, np.unravel_index(number, tuple(counts.values())))
            # A copy, since a view of a library's memory dies with its file.
            yield np.array(plane(dict(zip(counts, place, strict=True))), dtype).reshape(shape)

    return Stack((*counts.values(), *shape), np.dtype(dtype), len(counts), read)


def each_plane(pixels: Image | Stack, depth: int) -> Iterator[Image]:
    """What lies below the first ``depth`` axes, in order."""
    with Stack.of(pixels, depth).frames() as frames:
        for frame in frames:
            yield from frame.reshape(-1, *pixels.shape[depth:])


@contextmanager
def on_disk(stream: IO[bytes]) -> Iterator[str]:
    """A path to those bytes, for a library that reads no streams."""
    if not isinstance(stream, BytesIO):
        yield stream.name
        return
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "image")).open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield str(path)
