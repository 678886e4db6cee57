"""Run steps over a picture a tile at a time."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.ranges import Scale
from denoise_lib.pipeline.defects import mend
from denoise_lib.pipeline.step import Step, Tile

TILE_SIDE = 512

HUGE_PIXELS, HUGE_TILE_SIDE, HUGE_THREADS = 50_000_000, 384, 12
"""Beside a huge picture and its result there is room for about 900 MB of tiles within 2 GB."""

Region = tuple[slice, slice]
"""Rows and columns."""


def total_halo(steps: Sequence[Step]) -> int | None:
    """How far the steps reach together; None if one of them needs the whole picture."""
    halos = [step.halo for step in steps if step.halo is not None]
    return sum(halos) if len(halos) == len(steps) else None


def tile_grid(height: int, width: int, steps: Sequence[Step]) -> list[Region]:
    """Even tiles that cover the picture."""
    if total_halo(steps) is None:
        return [(slice(0, height), slice(0, width))]

    side = HUGE_TILE_SIDE if height * width > HUGE_PIXELS else TILE_SIDE

    def spans(length: int) -> list[slice]:
        count = -(-length // side)
        return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]

    return list(product(spans(height), spans(width)))


def run_tile(
    picture: Image, region: Region, scale: Scale, steps: Sequence[Step], defects: Mask | None = None
) -> Image:
    """The restored ``region`` of a (height, width, colours) picture, in the picture's type.

    Samples that no step changed, and those that are not finite, keep their exact bits.
    """
    halo, grid = total_halo(steps) or 0, math.lcm(*(step.alignment for step in steps))
    outer = tuple(
        slice(max(span.start - halo, 0) // grid * grid, span.stop + halo) for span in region
    )
    inner = tuple(
        slice(span.start - around.start, span.stop - around.start)
        for span, around in zip(region, outer, strict=True)
    )
    source = mend(picture, outer, defects)
    valid = np.isfinite(levels := scale.to_levels(source))
    before = after = fill_gaps(levels)
    for step in steps:
        after = step.run(
            Tile(after, None if valid.all() else valid, (outer[0].start, outer[1].start))
        )
    return scale.put_back(source[inner], before[:, *inner], after[:, *inner])
