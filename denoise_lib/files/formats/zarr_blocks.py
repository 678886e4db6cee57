"""Between a Zarr array and a stack. A chunk may span many planes, so they move in blocks."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image, cast
from denoise_lib.core.picture import EVERYWHERE
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.formats.base import MAX_PIXELS, Refusal

BLOCK_BYTES = 2**28
"""A block of planes is no larger than this, unless one plane is."""
REDUCED_SIDE = 1024

Region = tuple[slice, ...]
"""A span along each axis, within the array."""


def whole(array: Any) -> Region:
    """The region that covers an array."""
    return tuple(slice(0, length) for length in array.shape)


def lengths(region: Region) -> list[int]:
    """Its shape."""
    return [span.stop - span.start for span in region]


def split(region: Region, sides: Sequence[int]) -> Iterator[Region]:
    """Its parts of that shape, in order. The last along each axis may be shorter."""
    spans = zip(region, sides, strict=True)
    return product(
        *([slice(n, min(n + s, r.stop)) for n in range(r.start, r.stop, s)] for r, s in spans)
    )


def file_shape(array: Any) -> list[int]:
    """What one file holds: a shard, or else a chunk. No two writers may share one."""
    return [min(pair) for pair in zip(array.shards or array.chunks, array.shape, strict=True)]


def files_of(array: Any, region: Region) -> list[Path]:
    """Those that hold a region. One that would hold only the fill value is absent."""
    spans = zip(region, file_shape(array), strict=True)
    places = product(*(range(span.start // side, -(-span.stop // side)) for span, side in spans))
    return [array.store.root / array.path / array.metadata.encode_chunk_key(at) for at in places]


def _block(array: Any, chunks: Sequence[int], window: Region) -> list[int]:
    """How many planes along each leading axis."""
    sides = [min(pair) for pair in zip(chunks[:-2], array.shape[:-2], strict=True)]
    plane = math.prod(lengths(window)) * array.dtype.itemsize
    while math.prod(sides) * plane > BLOCK_BYTES and max(sides, default=1) > 1:
        sides[sides.index(max(sides))] = -(-max(sides) // 2)
    return sides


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

    def __reduce__(self) -> tuple[type["Reader"], tuple[()]]:
        """The blocks do not travel to a worker."""
        return Reader, ()

    def stack(self, array: Any, window: Region = EVERYWHERE) -> Stack:
        """Those rows and columns of the array, without its leading axes of length 1."""
        array, spans = _checked(array), zip(window, array.shape[-2:], strict=True)
        window = tuple(slice(*span.indices(length)[:2]) for span, length in spans)
        counts, sides = array.shape[:-2], _block(array, array.chunks, window)
        dtype, (height, width) = array.dtype.newbyteorder("="), lengths(window)
        size = math.prod([*sides, height, width]) * dtype.itemsize

        def fetch(corner: tuple[int, ...]) -> Image:
            if height * width > MAX_PIXELS:
                raise Refusal(
                    f"has {width} × {height} pixels, and the limit for a whole plane is "
                    f"{MAX_PIXELS // 10**6} megapixels. Clean it with 'denoise-lab run' into "
                    "another .zarr, which goes by regions."
                )
            block = (slice(n * s, (n + 1) * s) for n, s in zip(corner, sides, strict=True))
            return array[*block, *window]

        def read(numbers: Sequence[int]) -> Frames:
            for number in numbers:
                if self._array is not array:
                    room = max(2 * BLOCK_BYTES // size, 1) if math.prod(sides) > 1 else 0
                    self._array, self._fetch = array, lru_cache(room)(fetch)
                corner, inside = np.divmod(np.array(np.unravel_index(number, counts), int), sides)
                yield self._fetch(tuple(map(int, corner)))[*map(int, inside)].astype(dtype)

        shape = (*(n for n in counts if n > 1), height, width)
        return Stack(shape, dtype, len(shape) - 2, read)


def fill(array: Any, region: Region, frames: Callable[[list[int]], "closing[Frames]"]) -> None:
    """Write a region, a block at a time. ``frames`` gives its part of the planes so numbered."""
    counts, window = array.shape[:-2], region[-2:]
    blocks = list(split(region[:-2], _block(array, file_shape(array), window)))
    places = (at for block in blocks for at in product(*(range(s.start, s.stop) for s in block)))
    with frames([int(np.ravel_multi_index(at, counts)) if at else 0 for at in places]) as planes:
        for block in blocks:
            values = np.empty(lengths((*block, *window)), array.dtype)
            for index in np.ndindex(values.shape[:-2]):
                values[index] = next(planes)
            array[*block, *window] = values


def reduce_into(small: Any, large: Any, part: Region) -> None:
    """Fill a part of a pyramid's level with the means of the level before it, along any axes."""
    edges = [_edges(*pair) for pair in zip(large.shape, small.shape, strict=True)]
    chunks = file_shape(small)
    sides = [*chunks[:-2], *(side * max(REDUCED_SIDE // side, 1) for side in chunks[-2:])]
    while math.prod(sides) > BLOCK_BYTES // 32:
        sides[sides.index(max(sides))] = -(-max(sides) // 2)
    for region in split(part, sides):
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
