"""Kernels that look at small windows of flat planes: their medians, and their equal colours."""

from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import LANES, Symbol, along, at_least, at_most, choose, kernel, span

TWIN_RADIUS = 3
TWIN_PLACES = (2 * TWIN_RADIUS + 1) ** 2 - 1


def median_of_nine(planes: Planes, stride: int, gap: int) -> Planes:
    """The median of a 3×3 grid of flat planes' pixels that lie ``gap`` apart."""
    medians, reach = np.empty_like(planes), gap * (stride + 1)
    medians[:, :reach], medians[:, -reach:] = planes[:, :reach], planes[:, -reach:]
    _medians(planes, stride, gap, medians)
    return medians


def count_twins(planes: Planes, inside: Planes, stride: int) -> NDArray[np.int32]:
    """How many pixels within ``TWIN_RADIUS`` have the colour of each pixel, by a 32-bit hash."""
    keys, twins = np.zeros(len(inside), np.int32), np.zeros(len(inside), np.int32)
    _count_twins(planes, inside, stride, ~np.arange(len(inside), dtype=np.int32), keys, twins)
    return twins


def _within(reach: Symbol, length: Symbol) -> Symbol:
    """The places that lie so far from both ends. The last vector overlaps the one before."""
    for x in along(reach, length - reach):
        yield at_most(x, length - reach - LANES)


def _middle(a: Symbol, b: Symbol, c: Symbol) -> Symbol:
    return at_least(at_most(a, b), at_most(at_least(a, b), c))


@kernel
def _medians(planes: Symbol, stride: Symbol, gap: Symbol, out: Symbol) -> None:
    for c in span(0, planes.shape[0]):
        for x in _within(gap * (stride + 1), planes.shape[1]):
            rows = [[planes[c, x + gap * (i * stride + j)] for j in (-1, 0, 1)] for i in (-1, 0, 1)]
            out[c, x] = _middle(
                reduce(at_least, (reduce(at_most, row) for row in rows)),
                _middle(*(_middle(*row) for row in rows)),
                reduce(at_most, (reduce(at_least, row) for row in rows)),
            )


@kernel
def _count_twins(
    planes: Symbol, inside: Symbol, stride: Symbol, unique: Symbol, keys: Symbol, twins: Symbol
) -> None:
    for c in span(0, planes.shape[0]):
        for x in along(0, planes.shape[1]):
            bits = planes[c, x].bits()
            mixed = (keys[x] ^ bits ^ (bits >> 15)) * 0x9E3779B1
            keys[x] = choose(inside[x] > 0, mixed ^ (mixed >> 13), unique[x])
    offsets = range(-TWIN_RADIUS, TWIN_RADIUS + 1)
    for x in _within(TWIN_RADIUS * (stride + 1), planes.shape[1]):
        own = keys[x]
        count = own * 0 - 1
        for down, right in product(offsets, offsets):
            count = choose(keys[x + down * stride + right].equals(own), count + 1, count)
        twins[x] = count
