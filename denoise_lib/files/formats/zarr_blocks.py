"""Between a Zarr array and a stack. A chunk may span many planes, so they move in blocks."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image, cast
from denoise_lib.core.stack import Frames, Stack

BLOCK_BYTES = 2**28
"""A block of planes is no larger than this, unless one plane is."""
REDUCED_SIDE = 1024

Region = tuple[slice, ...]


def _block(array: Any, chunks: Sequence[int]) -> list[int]:
    """How many planes along each leading axis."""
    sides = [min(pair) for pair in zip(chunks[:-2], array.shape[:-2], strict=True)]
    plane = math.prod(array.shape[-2:]) * array.dtype.itemsize
    while math.prod(sides) * plane > BLOCK_BYTES and max(sides, default=1) > 1:
        sides[sides.index(max(sides))] = -(-max(sides) // 2)
    return sides


def _regions(shape: Sequence[int], sides: Sequence[int]) -> Iterator[Region]:
    spans = zip(shape, sides, strict=True)
    return product(*([slice(n, min(n + s, end)) for n in range(0, end, s)] for end, s in spans))


def _checked(array: Any) -> Any:
    """Blosc trusts the length in a chunk's header, and would make up what a cut one lacks."""
    import zarr

    class Store(zarr.storage.LocalStore):
        async def get(self, key: str, *arguments: Any, **named: Any) -> Any:
            data = await super().get(key, *arguments, **named)
            if data is not None and len(data) < int.from_bytes(data[12:16].to_bytes(), "little"):
                raise EOFError(f"part of the chunk {key} is missing")
            return data

    is_blosc = any(type(codec).__name__.startswith("Blosc") for codec in array.compressors[-1:])
    if array.shards or not is_blosc:  # a shard ends in a checksum
        return array
    path = zarr.storage.StorePath(Store(array.store.root, read_only=True), array.path)
    return zarr.Array(zarr.AsyncArray(array.metadata, path))


class Reader:
    """Makes stacks that keep the blocks last read. All the arrays of a store share that room."""

    def __init__(self) -> None:
        self._array: Any = None
        self._fetch: Any = None

    def stack(self, array: Any) -> Stack:
        """The array without its leading axes of length 1."""
        array = _checked(array)
        counts, sides = array.shape[:-2], _block(array, array.chunks)
        dtype = array.dtype.newbyteorder("=")
        size = math.prod([*sides, *array.shape[-2:]]) * dtype.itemsize

        def fetch(corner: tuple[int, ...]) -> Image:
            return array[
                tuple(slice(n * s, (n + 1) * s) for n, s in zip(corner, sides, strict=True))
            ]

        def read(numbers: Sequence[int]) -> Frames:
            for number in numbers:
                if self._array is not array:
                    room = max(2 * BLOCK_BYTES // size, 1) if math.prod(sides) > 1 else 0
                    self._array, self._fetch = array, lru_cache(room)(fetch)
                corner, inside = np.divmod(np.array(np.unravel_index(number, counts), int), sides)
                yield self._fetch(tuple(map(int, corner)))[*map(int, inside)].astype(dtype)

        shape = (*(n for n in counts if n > 1), *array.shape[-2:])
        return Stack(shape, dtype, len(shape) - 2, read)


def fill(array: Any, pixels: Image | Stack) -> None:
    """Write planes, counted as the array's are, so that each chunk is stored once."""
    counts = array.shape[:-2]
    numbers = np.arange(math.prod(counts)).reshape(counts)
    blocks = list(_regions(counts, _block(array, array.shards or array.chunks)))
    order = [int(number) for block in blocks for number in numbers[block].flat]
    stack = Stack.of(pixels, pixels.ndim - 2)
    if stack.depth != stack.ndim - 2:
        stack = Stack.of(np.asarray(stack), stack.ndim - 2)
    with stack.frames(order) as frames:
        for block in blocks:
            values = np.empty((*numbers[block].shape, *array.shape[-2:]), array.dtype)
            for index in np.ndindex(values.shape[:-2]):
                values[index] = next(frames)
            array[*block, :, :] = values


def reduce_into(small: Any, large: Any) -> None:
    """Fill a level of a pyramid with the means of the level before it, along whichever axes."""
    edges = [_edges(*pair) for pair in zip(large.shape, small.shape, strict=True)]
    chunks = small.shards or small.chunks
    sides = [*chunks[:-2], *(side * max(REDUCED_SIDE // side, 1) for side in chunks[-2:])]
    while math.prod(sides) > BLOCK_BYTES // 32:
        sides[sides.index(max(sides))] = -(-max(sides) // 2)
    for region in _regions(small.shape, sides):
        cuts = [each[span.start : span.stop + 1] for each, span in zip(edges, region, strict=True)]
        values = large[tuple(slice(int(each[0]), int(each[-1])) for each in cuts)]
        for axis, each in reversed(list(enumerate(cuts))):
            if len(each) - 1 < values.shape[axis]:
                sums = np.add.reduceat(values, each[:-1] - each[0], axis, np.float64)
                values = sums / np.diff(each).reshape(-1, *[1] * (values.ndim - axis - 1))
        small[region] = values if values.dtype == small.dtype else cast(values, small.dtype)


def _edges(large: int, small: int) -> Image:
    """Where each reduced sample starts. Writers round an odd length either way."""
    near = (2 ** round(math.log2(large / small)), round(large / small))
    factor = next((f for f in near if small in (large // f, -(-large // f))), large / small)
    return np.minimum(np.rint(np.arange(small + 1) * factor), large).astype(int)
