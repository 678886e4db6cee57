"""Cut a picture into tiles, each with the margin that its steps need."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

from denoise_lib.core.picture import Region
from denoise_lib.pipeline.rounding import CELL
from denoise_lib.pipeline.step import Step

TILE_SIDE = 512

HUGE_PIXELS, HUGE_TILE_SIDE, HUGE_THREADS = 50_000_000, 384, 12
"""Beside a huge picture and its result there is room for about 900 MB of tiles within 2 GB."""


def total_halo(steps: Sequence[Step]) -> int | None:
    """How far the steps reach together; None if one of them needs the whole picture."""
    halos = [step.halo for step in steps if step.halo is not None]
    return sum(halos) if len(halos) == len(steps) else None


def tile_grid(height: int, width: int, steps: Sequence[Step]) -> list[Region]:
    """Even tiles that cover the picture, and split none of the rounding's cells."""
    if total_halo(steps) is None:
        return [(slice(0, height), slice(0, width))]

    side = HUGE_TILE_SIDE if height * width > HUGE_PIXELS else TILE_SIDE

    def spans(length: int) -> list[slice]:
        count, cells = -(-length // side), -(-length // CELL)
        edges = (min(cells * i // count * CELL, length) for i in range(count + 1))
        return [slice(*ends) for ends in pairwise(edges)] if count else []

    return list(product(spans(height), spans(width)))


def with_margin(region: Region, steps: Sequence[Step]) -> Region:
    """All that bears on a region. It may reach past the picture's bottom and right edges."""
    halo, grid = total_halo(steps) or 0, math.lcm(*(step.alignment for step in steps))
    rows, columns = (slice(max(s.start - halo, 0) // grid * grid, s.stop + halo) for s in region)
    return rows, columns


def whole_cells(region: Region) -> Region:
    """The rounding's cells that a region touches."""
    rows, columns = (slice(s.start // CELL * CELL, -(-s.stop // CELL) * CELL) for s in region)
    return rows, columns


def within(region: Region, outer: Region) -> Region:
    """Where a region lies, counted from the corner of a larger one."""
    rows, columns = (
        slice(span.start - around.start, span.stop - around.start)
        for span, around in zip(region, outer, strict=True)
    )
    return rows, columns
