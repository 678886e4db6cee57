"""Round a smooth result to whole counts without losing its light.

Plain rounding turns a background of 0.3 counts into 0. So in each cell of a grid, just enough
samples are rounded the other way to keep the cell's sum. Those nearest to halfway go first,
which costs least, and none is moved where the rounding errors cancel anyway.
"""

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Mask

CELL = 16
"""The grid is fixed to the picture, so that tiles and previews agree."""

FEW_COUNTS, CHANCE = 4.0, 3.0
"""Under stronger noise, a cell is left alone unless it is off by so many times its chance error."""

SPREAD = (0.7548776662466927, 0.5698402909980532)
"""Steps along a row and a column that spread thresholds evenly: Roberts's R2 sequence."""

Floats = NDArray[np.floating]


def round_keeping_light(values: Floats, noisy: Image, changed: Mask) -> Floats:
    """Whole numbers for the (height, width, colours) ``values``, which start at a cell's corner.

    ``noisy`` is what they were, and only the ``changed`` samples take part.
    """
    limits = np.iinfo(noisy.dtype)
    whole = np.rint(values).clip(limits.min, limits.max)
    error = np.where(changed, (values - whole).clip(-0.5, 0.5), 0).astype(np.float32)
    removed = np.where(changed, values - noisy, 0)
    lost = _sums(error)
    is_faint = _sums(removed**2) < FEW_COUNTS**2 * _sums(changed.astype(np.float32))
    lost *= is_faint | (lost**2 > CHANCE**2 * _sums(error**2))
    if not lost.any():
        return whole
    way = _spread(np.sign(lost), values.shape)
    near = np.maximum(error * way, 0) * (whole + way >= limits.min) * (whole + way <= limits.max)
    chance = near * _spread(np.abs(lost) / np.maximum(_sums(near), 1e-20), values.shape)
    return whole + way * (_thresholds(noisy * changed) < chance)


def _thresholds(noisy: Image) -> Floats:
    """An even pattern within 0–1, which each cell shifts by a hash of its own noisy values.

    Without that shift, the same pixels would get the counts in every frame of a stack.
    """
    rows, columns, _ = (index % CELL for index in np.indices(noisy.shape, sparse=True))
    pattern = (SPREAD[0] * columns + SPREAD[1] * rows) % 1
    hashes = _sums(noisy.astype(np.uint32) * (pattern * 2**32).astype(np.uint32))
    shifts = (hashes % 2**32 / 2**32).astype(np.float32)
    thresholds = pattern.astype(np.float32) + _spread(shifts, noisy.shape)
    return thresholds - np.floor(thresholds)


def _sums(values: Image) -> Image:
    """Over each cell."""
    for axis in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], CELL), axis)
    return values


def _spread(cells: Floats, shape: tuple[int, ...]) -> Floats:
    """Each cell's value at each of its samples."""
    return cells.repeat(CELL, axis=1)[:, : shape[1]].repeat(CELL, axis=0)[: shape[0]]
