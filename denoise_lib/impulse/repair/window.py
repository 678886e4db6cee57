"""Weighted sums over a window round each pixel, taken while the terms are in the cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import (
    LANES,
    VECTOR,
    Symbol,
    along,
    at_least,
    at_most,
    blank,
    span,
)

BLOCK = 4
"""Rows are pooled this many at a time, so that each is fetched from the ring less often."""


class Window(NamedTuple):
    """Weights that apply down and across, and the room to pool planes by them.

    The pixels of a *cell*, a few rows of one column, share their sums, and are left out of them.
    """

    cell: int
    """How many rows it has: 1, 2 or 4."""
    down: tuple[float, ...]
    across: tuple[float, ...]
    """From the centre outwards, to at most 8 cells."""
    ring: Planes
    """The terms of the last few rows of cells. The planes lie together, a vector of each."""
    sums: Planes
    """Of one block of rows, laid out likewise."""
    recent: Symbol
    """What the sums across need of the last two vectors of columns."""

    @classmethod
    def of(cls, shape: Sequence[float], planes: int, stride: int, cell: int = 1) -> "Window":
        """``shape`` goes outwards from the centre, in pixels. ``stride`` is a row's length."""
        down, size = _taps(tuple(shape), cell), planes * (stride + LANES)
        ring, sums = blank(2 * len(down) + BLOCK - 2, size), blank(BLOCK, size)
        recent = blank(planes, 3, BLOCK, LANES)
        return cls(cell, down, _taps(tuple(shape), 1), ring, sums, recent)


def pooling(
    window: Window, rows: Symbol, width: Symbol, terms: Callable[..., Symbol], step: Symbol = 1
) -> Iterator[tuple[Symbol, Symbol, Symbol]]:
    """For a kernel: each y and x of these ``rows``, and the sums of ``terms(y, x)`` around there.

    The terms are asked for once each, from the top down, and in some rows past the last too.
    """
    (first, stop), cell, reach = rows, window.cell, len(window.down) - 1
    depth = 2 * reach + BLOCK
    for top in span(first // cell, (stop + cell - 1) // cell + reach, BLOCK):
        for y in span(top * cell, (top + BLOCK) * cell):
            slot, carried = window.ring[y // cell % depth], (y % cell > 0).real()
            for x in along(0, width):
                new = terms(y, x)
                planes = range(len(new))
                for plane, term in enumerate(new):
                    part = _part(slot, x, planes)
                    part[plane, VECTOR] = carried * part[plane, VECTOR] + term
        for x in along(0, width + LANES):  # the last vector of the ring stays zero
            for plane in span(0, len(planes)):
                slots = [window.ring[(top + BLOCK + n) % depth] for n in range(depth)]
                values = np.array([_part(slot, x, planes)[plane, VECTOR] for slot in slots])
                recent = window.recent.reshape(None, 3, BLOCK, LANES)[plane]
                for row, total in enumerate(_pooled(values, window, recent)):
                    _part(window.sums[row], x, planes)[plane, VECTOR] = total
        start = (top - reach) * cell
        for y in span(at_least(start, first), at_most(start + BLOCK * cell, stop), step):
            sums = window.sums[(y - start) // cell]
            for x in along(0, width):
                yield y, x, _part(sums, x + LANES, planes)[planes, VECTOR]


@cache
def _taps(shape: tuple[float, ...], cell: int) -> tuple[float, ...]:
    """The mean weight between the pixels of two cells. Over all the pixels they add up to 1."""
    means = np.convolve([*shape[:0:-1], *shape], np.bartlett(2 * cell + 1), "same")
    outwards = means[len(shape) - 1 :: cell]
    return tuple((outwards / cell / (2 * outwards.sum() - outwards[0])).tolist())


def _part(row: Symbol, x: Symbol, planes: range) -> Symbol:
    """The vector of each plane that starts at ``x``."""
    return row.reshape(None, len(planes), LANES)[x // LANES]


def _pooled(values: Symbol, window: Window, recent: Symbol) -> Symbol:
    """Sum a vector of columns down, and give the whole sums of the one before it.

    The rows of the block take turns at each step, so that none waits for its own last result.
    """
    block, reach = range(BLOCK), len(window.down) - 1
    others = _sides([values[n : n + BLOCK] for n in range(2 * reach + 1)], window.down)
    right = others + values[reach : reach + BLOCK] * window.down[0]
    left, middle, centre = (recent[n, block, VECTOR] for n in range(3))
    for n, kept in enumerate((middle, right, others)):
        recent[n, block, VECTOR] = kept
    beside = [middle[row].slid(left[row], right[row], len(window.across) - 1) for row in block]
    return _sides(np.transpose(beside), window.across) + centre * window.across[0]


def _sides(values: Symbol, taps: Symbol) -> Symbol:
    """``values`` under the taps, but for the middle one."""
    reach = len(taps) - 1
    return sum((values[reach - n] + values[reach + n]) * taps[n] for n in range(1, reach + 1))
