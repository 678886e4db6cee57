"""Round a smooth result to whole counts without losing its light.

Plain rounding turns a background of 0.3 counts into 0. So in each cell of a grid, enough samples
are rounded the other way to keep the cell's sum. The nearer one is to halfway, the likelier it is
to go, and none is moved where the rounding errors cancel anyway.
"""

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Mask

CELL = 16
"""The grid is fixed to the picture, so that tiles and previews agree."""

FEW_COUNTS = 2.0
"""Cleaning leaves about a quarter of the noise. Under this, that is less than rounding adds."""

CHANCE = 3.0
"""Under stronger noise, a cell is left alone unless it is off by so many times its chance error."""

Floats = NDArray[np.floating]


def round_keeping_light(
    values: Floats, noisy: Image, changed: Mask, origin: tuple[int, int] = (0, 0)
) -> Floats:
    """Whole numbers for (height, width, colours) ``values`` that start at a cell's corner.

    ``noisy`` is what they were, and only the ``changed`` samples take part.

    >>> dim, zeros = np.full((64, 64, 1), 0.25), np.zeros((64, 64, 1), np.uint8)
    >>> float(round_keeping_light(dim, zeros, dim > 0).mean().round(2))
    0.25
    """
    limits, (height, width, _) = np.iinfo(noisy.dtype), values.shape
    takes_part, before, exact = _cells(changed), _cells(noisy), _cells(values)
    whole, removed = np.rint(exact), exact - before
    error = np.subtract(exact, whole.clip(limits.min, limits.max, out=whole), out=exact)
    error.clip(-0.5, 0.5, out=error)
    error *= takes_part
    removed *= takes_part
    lost, count = error.sum(axis=-1), takes_part.view(np.uint8).sum(axis=-1, dtype=np.uint16)
    is_faint = _energy(removed) < FEW_COUNTS**2 * count
    off = np.nonzero(is_faint | (lost**2 > CHANCE**2 * _energy(error)))

    way = np.sign(lost[off])[:, np.newaxis]
    moved = whole[off] + way
    near = np.maximum(error[off] * way, 0) * ((moved >= limits.min) & (moved <= limits.max))
    chance = near * (np.abs(lost[off]) / np.maximum(near.sum(axis=1), 1e-20))[:, np.newaxis]
    places = off[0] + origin[0] // CELL, off[1] + origin[1] // CELL, off[2]
    keys = np.column_stack([before[off].astype(np.uint16) * takes_part[off], *places])
    whole[off] += way * _chosen(chance, keys)
    rows, columns, colours, _ = whole.shape
    squares = whole.reshape(rows, columns, colours, CELL, CELL).transpose(2, 0, 3, 1, 4)
    return np.moveaxis(squares.reshape(colours, rows * CELL, columns * CELL), 0, -1)[
        :height, :width
    ]


def _cells(picture: Image) -> Image:
    """A copy, as (rows, columns, colours, samples), padded with zeros."""
    height, width, colours = picture.shape
    rows, columns = -(-height // CELL), -(-width // CELL)
    planes = np.zeros((colours, rows * CELL, columns * CELL), picture.dtype)
    planes[:, :height, :width] = np.moveaxis(picture, -1, 0)
    squares = planes.reshape(colours, rows, CELL, columns, CELL).transpose(1, 3, 0, 2, 4)
    return squares.reshape(rows, columns, colours, CELL**2)


def _energy(cells: Floats) -> Floats:
    return np.einsum("...i,...i", cells, cells)


def _hilbert_ranks() -> NDArray[np.int_]:
    """Each sample's place along a Hilbert curve through its cell."""
    ranks = np.zeros((1, 1), int)
    while len(ranks) < CELL:
        n = ranks.size
        ranks = np.block([[ranks.T, ranks[::-1, ::-1].T + 3 * n], [ranks + n, ranks + 2 * n]])
    return ranks.ravel()


_RANKS = _hilbert_ranks()
_HASH = np.sqrt(np.arange(CELL**2 + 3) + np.pi) % 1


def _chosen(chance: Floats, keys: Image) -> Floats:
    """1 for a sample wherever the running sum of the chances passes a whole number, else 0.

    It starts from a hash of the cell's ``keys``: its place, and its noisy values, without which
    the same pixels would get the counts in every frame of a stack.
    """
    start = (keys * _HASH).sum(axis=1, keepdims=True) % 1
    running = start + np.cumsum(chance[:, np.argsort(_RANKS)], axis=1, dtype=np.float64)
    return np.diff(np.floor(running), prepend=0)[:, _RANKS]
