"""Planes of a store that are too large to hold: their windows, and a sample to measure them on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product, zip_longest
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.axes import resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.picture import Region
from denoise_lib.files.formats.ome_zarr import OME_ZARR
from denoise_lib.files.images import ImageFile, window_of
from denoise_lib.pipeline.batch.file_job import series_job
from denoise_lib.pipeline.crops import CROP_SIDE
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.source import Source, spread_marks

WHOLE_PIXELS = 2**25
"""No larger plane of a store is held whole. The frames of nearly all cameras are smaller."""

WINDOW_SIDE = 4096

MARGIN, GRID = 128, 64
"""A window is read with a margin beyond our steps' reach, from a corner on their grids."""

CELL_SIDE, CROPS_A_SIDE = 1024, 4
"""The sample is a square of crops. They are looked for in cells, as large as a usual chunk."""

MAPS = ("ignore", "defects")


def is_cut(file: ImageFile) -> bool:
    """Whether this is a series of an open store, with planes that are read by windows."""
    is_open = file.format == OME_ZARR.name and not isinstance(file.pixels, np.ndarray)
    return is_open and math.prod(file.pixels.shape[-2:]) > WHOLE_PIXELS


def window_shape(chunk: Sequence[int]) -> tuple[int, int]:
    """Whole chunks, as near to a square of ``WINDOW_SIDE`` as they come."""
    rows, columns = chunk
    width = columns * max(min(WINDOW_SIDE, WINDOW_SIDE**2 // rows) // columns, 1)
    return rows * max(WINDOW_SIDE**2 // width // rows, 1), width


def with_margin(window: Sequence[slice]) -> Region:
    """All that is read for a window. It may reach past the plane's bottom and right edges."""
    rows, columns = (
        slice(max(s.start - MARGIN, 0) // GRID * GRID, s.stop + MARGIN) for s in window
    )
    return rows, columns


def middle(file: ImageFile) -> tuple[ImageFile, Region]:
    """The window in the middle of the planes, and where it lies."""
    starts = (max(n - WINDOW_SIDE, 0) // 2 // GRID * GRID for n in file.pixels.shape[-2:])
    rows, columns = (slice(start, start + WINDOW_SIDE) for start in starts)
    return window_of(file, (rows, columns)), (rows, columns)


def stated_in(window: Region, file: ImageFile, stated: dict[str, Any]) -> dict[str, Any]:
    """Arguments of ``Job`` for a series, as those for a window of it."""
    maps = {name: stated[name] for name in MAPS if stated.get(name) is not None}
    for name, marks in maps.items():
        if marks.shape[-2:] != (shape := file.pixels.shape[-2:]):
            raise InputError(f"The {name} map has shape {marks.shape}, and a plane has {shape}.")
    return stated | {name: marks[..., *window] for name, marks in maps.items()}


def sample_job(file: ImageFile, stated: dict[str, Any]) -> Job:
    """A job on crops from all over the planes, side by side. Its noise is that of the series."""
    axes = resolve_axes(file.pixels.shape, stated.get("axes") or file.axes)
    channels = Source(file.pixels, axes).shape[0]
    pixels = np.ma.stack([_sample(file, stated, axes, n) for n in range(channels)])
    sample = replace(file, pixels=pixels, axes="CYX")
    return series_job(sample, **{n: v for n, v in stated.items() if n not in ("axes", *MAPS)})


def _sample(file: ImageFile, stated: dict[str, Any], axes: str, channel: int) -> Image:
    """Blank crops are passed over: most of a slide may be empty."""
    shape, wanted = [min(CROP_SIDE, n) for n in file.pixels.shape[-2:]], CROPS_A_SIDE**2
    cells = (_telling_crops(cell, *shape) for cell in _cells(file, stated, axes, channel))
    turns = zip_longest(*islice(filter(None, cells), wanted))
    crops = [crop for turn in turns for crop in turn if crop is not None]
    crops = [*crops, *[np.ma.array(np.zeros(shape, file.pixels.dtype), mask=True)] * wanted]
    return np.ma.vstack([np.ma.hstack(crops[n:wanted:CROPS_A_SIDE]) for n in range(CROPS_A_SIDE)])


def _cells(file: ImageFile, stated: dict[str, Any], axes: str, channel: int) -> Iterator[Image]:
    """Every cell of every plane, masked where void, in an order that spreads evenly at once."""
    _, planes, *sides, _ = Source(file.pixels, axes).shape
    counts = (planes, *(-(-side // CELL_SIDE) for side in sides))
    for number in _scattered(math.prod(counts)):
        plane, *place = map(int, np.unravel_index(number, counts))
        starts = (
            min(n * CELL_SIDE, max(side - CELL_SIDE, 0))
            for n, side in zip(place, sides, strict=True)
        )
        rows, columns = (slice(start // 2 * 2, start + CELL_SIDE) for start in starts)  # mosaics
        stack = window_of(file, (rows, columns)).pixels
        ignore = stated_in((rows, columns), file, stated).get("ignore")
        marks = None if ignore is None else spread_marks(ignore, stack.shape, axes)
        source = Source(stack, axes, marks, stated.get("nodata"))
        ((_, _, values),) = source.read([channel], [plane])
        yield values[..., 0]


def _telling_crops(cell: Image, height: int, width: int) -> list[Image]:
    """Those that hold more than one value, in a shuffled order."""
    tops, lefts = (
        range(0, n - side + 1, side) for n, side in zip(cell.shape, (height, width), strict=True)
    )
    crops = [cell[y : y + height, x : x + width] for y, x in product(tops, lefts)]
    values = (np.ma.compressed(crop) for crop in crops)
    finite = (each[np.isfinite(each)] for each in values)
    crops = [crop for crop, each in zip(crops, finite, strict=True) if (each != each[:1]).any()]
    return [crops[n].copy() for n in np.random.default_rng(0).permutation(len(crops))]


def _scattered(count: int) -> Iterator[int]:
    """Each number below ``count`` once, in steps of its golden section."""
    step = next(n for n in range(round(count * 0.618), count + 1) if math.gcd(n, count) == 1)
    return ((count // 2 + n * step) % count for n in range(count))
