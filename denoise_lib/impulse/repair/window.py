"""Weighted sums over a window round each pixel, taken while the terms are still in the cache."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import LANES, VECTOR, Symbol, along, at_least, at_most, blank, span, when

BLOCK = 4
"""Rows are pooled this many at a time, so that each is fetched from the ring less often."""


class Window(NamedTuple):
    """Weights that apply down and across, and the room to pool planes by them.

    The centre of the window is always left out.
    """

    taps: tuple[float, ...]
    """From the centre outwards, to at most 8 pixels."""
    ring: Planes
    """The terms of the last few blocks of rows, for one vector of columns after another."""
    recent: Planes
    """What the sums across need of the last two vectors of columns, and those sums."""

    @classmethod
    def of(cls, shape: Sequence[float], planes: int, stride: int) -> "Window":
        """``shape`` goes outwards from the centre. ``stride`` is the length of the rows."""
        total = 2 * sum(shape) - shape[0]
        ring = blank((stride + LANES) * planes * _blocks(shape) * BLOCK)
        return cls(tuple(tap / total for tap in shape), ring, blank(planes * 4 * BLOCK * LANES))


def pooling(
    window: Window, first: Symbol, stop: Symbol, width: Symbol, terms: Callable[..., Symbol]
) -> Iterator[tuple[Symbol, Symbol, Symbol]]:
    """For a kernel: each y and x of these rows, and the sums of ``terms(y, x)`` around there.

    The terms are asked for in rows past ``stop`` too, and always a row and a vector of columns
    before the sums beside them are given.
    """
    reach, blocks = len(window.taps) - 1, _blocks(window.taps)
    for top in span(first, stop + reach, BLOCK):
        newest = (top - first) // BLOCK
        for x in along(0, width + LANES):
            for row in span(0, BLOCK * (x < width).index()):  # the last vector stays zero
                new = terms(top + row, x)
                ring = window.ring.reshape(None, len(new), blocks, BLOCK, LANES)
                ring[x // LANES, range(len(new)), newest % blocks, row, VECTOR] = new
            recent = window.recent.reshape(len(new), 4, BLOCK, LANES)
            for plane in span(0, len(new)):
                rows = [
                    ring[x // LANES, plane, (newest + 1 + n // BLOCK) % blocks, n % BLOCK, VECTOR]
                    for n in range((blocks - 1) * BLOCK - 2 * reach, blocks * BLOCK)
                ]
                _pool_block(rows, window.taps, recent[plane])
            for _ in when(x > 0):
                for y in span(at_least(top - reach, first), at_most(top - reach + BLOCK, stop)):
                    yield y, x - LANES, recent[range(len(new)), 3, y - top + reach, VECTOR]


def _blocks(shape: Sequence[Symbol]) -> int:
    """How many blocks of rows bear on one."""
    return 1 + -(-2 * (len(shape) - 1) // BLOCK)


def _pool_block(rows: Symbol, taps: Symbol, recent: Symbol) -> None:
    """Sum these rows down, and then the previous vector of columns across."""
    reach = len(taps) - 1
    for row in range(BLOCK):
        others = _sides(rows[row:], taps)
        right = others + taps[0] * rows[row + reach]
        left, middle, centre = recent[range(3), row, VECTOR]
        beside = middle.slid(left, right, reach)
        recent[range(4), row, VECTOR] = middle, right, others, _sides(beside, taps) + taps[0] * centre


def _sides(values: Symbol, taps: Symbol) -> Symbol:
    """The first few ``values`` under the taps, but for the middle one."""
    reach = len(taps) - 1
    return sum((values[reach - n] + values[reach + n]) * taps[n] for n in range(1, reach + 1))
