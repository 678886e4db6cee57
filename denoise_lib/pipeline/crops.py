"""Choose the parts of a channel's pictures on which to measure."""

import numpy as np

from denoise_lib.core.picture import Picture, Region
from denoise_lib.noise.spectrum import BLOCK
from denoise_lib.pipeline.sample import SURVEYED_PIXELS

CROP_SIDE, RUN_SIDE = 192, 384

MOSTLY_VALID = 0.9
"""A crop with this share of valid values is as good as any."""


def crop_regions(picture: Picture, number: int, count: int) -> list[Region]:
    """For one of ``count`` pictures: all of it if they are small, else its share of the crops.

    They lie where the values are valid, as far as there are such places.
    """
    (top, bottom), (left, right) = _valid_box(picture)
    height, width = bottom - top, right - left
    rows, columns = height, width
    if height * width * min(count, 8) > SURVEYED_PIXELS:
        rows, columns = min(height, CROP_SIDE), min(width, CROP_SIDE)
    down, across = height // rows, width // columns
    cells = count * down * across
    wanted = min(cells, SURVEYED_PIXELS // max(rows * columns, 64**2))
    drawn = np.sort(np.random.default_rng(0).choice(cells, wanted, replace=False))
    own = (drawn[drawn // (down * across) == number] % (down * across)).tolist()

    def region(cell: int) -> Region:
        y, x = top + cell // across * height // down, left + cell % across * width // across
        return slice(y, y + rows), slice(x, x + columns)

    if own and (valid := picture.valid) is not None:
        order = dict.fromkeys([*own, *np.random.default_rng(0).permutation(down * across).tolist()])
        shares = {cell: min(valid[region(cell)].mean(), MOSTLY_VALID) for cell in order}
        best = sorted(shares, key=lambda cell: -shares[cell])[: len(own)]
        own = sorted(cell for cell in best if shares[cell]) or own[:1]
    return [region(cell) for cell in own]


def middle_region(picture: Picture) -> Region:
    """The middle of the valid values, on which consecutive planes are compared."""
    spans = []
    for (first, end), length in zip(_valid_box(picture), picture.values.shape, strict=False):
        side = min(max(end - first, BLOCK), RUN_SIDE)
        start = min(max((first + end - side) // 2, 0), length - side)
        spans.append(slice(max(start, 0), start + side))
    return spans[0], spans[1]


def _valid_box(picture: Picture) -> list[tuple[int, int]]:
    """The first and the end of the rows, and of the columns, that hold valid values."""
    if picture.valid is None or not picture.valid.any():
        return [(0, length) for length in picture.values.shape[:2]]
    lines = (np.flatnonzero(picture.valid.any(axis=other)) for other in ((1, 2), (0, 2)))
    return [(int(line[0]), int(line[-1]) + 1) for line in lines]
