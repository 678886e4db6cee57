"""Non-local means (ensemble paper, section 2.3; Buades, Coll and Morel, 2005)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.core.errors import InputError
from denoise_lib.core.lanes import (
    LANES,
    LINE,
    Running,
    Symbol,
    along,
    at_least,
    at_most,
    blank,
    kernel,
    power_of_two,
    span,
)

MAX_PATCH, MAX_WINDOW = 15, 61

FARTHEST = 70.0
"""Distances are cut off at this many h², before their weights underflow and slow the sums."""

LEAST_OWN_WEIGHT = math.exp(-55)
"""A pixel that resembles nothing keeps its value, rather than the mean of cut-off weights."""

CHUNK, GROUP = 12_288, 7
"""So many pixels and offsets are weighed at a time, to stay in the second-level cache."""

BLOCK = 4
"""Rows are summed this many at a time, so that each is fetched less often."""


@dataclass(frozen=True)
class Neighbourhood:
    """What is compared, and how far away. The defaults reproduce the paper's Table 1."""

    patch: int = 7
    window: int = 11
    patch_sd: float = 2.0
    """The Gaussian kernel of eq. 6; infinity makes the patch flat."""

    def __post_init__(self) -> None:
        for name, size, most in (
            ("patch", self.patch, MAX_PATCH),
            ("window", self.window, MAX_WINDOW),
        ):
            if not isinstance(size, int | np.integer) or size not in range(1, most + 1, 2):
                raise InputError(f"{name} must be an odd number from 1 to {most}, not {size}.")
        if not self.patch_sd > 0:
            raise InputError(f"patch_sd must be positive, not {self.patch_sd}.")

    @property
    def reach(self) -> int:
        """How far away a pixel can matter."""
        return self.patch // 2 + self.window // 2

    @property
    def taps(self) -> NDArray[np.float32]:
        """The patch's kernel along one axis; it sums to 1."""
        bell = np.exp(-0.5 * ((np.arange(self.patch) - self.patch // 2) / self.patch_sd) ** 2)
        return (bell / bell.sum()).astype(np.float32)


PAPER_NEIGHBOURHOOD = Neighbourhood()


class _Work(NamedTuple):
    compared: tuple[int, ...]
    averaged: tuple[int, ...]
    """The planes of ``values`` that serve each purpose."""
    taps: tuple[float, ...]
    """From the centre outwards."""
    values: Planes
    squares: Planes
    """The squared differences at one offset, in the rows that the next block shares."""
    columns: Symbol
    """Their sums down the patches, for a block of rows. It lies between two spare ones."""
    weights: Planes
    """(rows, offsets, columns), for a band of rows and a group of offsets."""
    sums: Planes
    """For each pixel i: Σ w, max w and Σ w·(v_j − v_i), over the other pixels j of its window."""


def non_local_means(
    planes: Planes,
    h: float,
    around: Neighbourhood = PAPER_NEIGHBOURHOOD,
    least_own_weight: float = LEAST_OWN_WEIGHT,
    pilot: Planes | None = None,
) -> Planes:
    """Average each pixel with those whose patches resemble its own (eqs. 5 to 8).

    A weight is exp(−d/h²), d being the mean squared difference of the two patches over all
    channels, in ``pilot`` if there is one. A pixel's own weight is the largest of the others, and
    at least ``least_own_weight``. Take h = σ. The cost is proportional to pixels × window² × patch.
    """
    (channels, height, width), margin = planes.shape, around.reach + 1
    both = planes if pilot is None else np.concatenate([pilot, planes])
    compared = range(len(planes if pilot is None else pilot))
    unit = np.float32(h * math.sqrt(len(compared) * math.log(2)))  # so a weight is 2^−Σ squares
    left = -(-margin // LINE) * LINE
    stride = (-(-(left + width + margin) // LINE) + 1 | 1) * LINE  # odd, to spread over the cache
    values, sums = np.split(
        blank(len(both) + channels + 2, height + 2 * margin + BLOCK, stride), [len(both)]
    )
    inside = np.s_[:, margin : margin + height, left : left + width]
    np.divide(both, unit, out=values[inside])
    _reflect(values.swapaxes(1, 2), left, width)
    _reflect(values, margin, height)
    band = min(max(CHUNK // stride // BLOCK, 2), 8) * BLOCK
    work = _Work(
        tuple(compared),
        tuple(range(len(both) - channels, len(both))),
        tuple(around.taps[around.patch // 2 :].tolist()),
        values,
        blank(around.patch, stride),
        blank(BLOCK + 2, stride)[1:],
        blank(band, GROUP, stride),
        sums,
    )
    _weigh_pairs(work, around.window // 2, (margin, margin + height), (left, left + width))
    (totals, largest), pulls = sums[inside][:2], sums[inside][2:]
    np.maximum(largest, np.float32(least_own_weight), out=largest)
    cleaned = pulls / np.add(totals, largest, out=totals)
    cleaned *= unit
    return np.add(cleaned, planes, out=cleaned)


def _reflect(padded: Planes, start: int, count: int) -> None:
    """Fill the other rows with the mirror image of so many from ``start`` on."""
    sources = np.pad(np.arange(count), (start, padded.shape[1] - start - count), "reflect") + start
    padded[:, :start] = padded[:, sources[:start]]
    padded[:, start + count :] = padded[:, sources[start + count :]]


def pixel_weights(
    planes: Planes, row: int, column: int, h: float, around: Neighbourhood = PAPER_NEIGHBOURHOOD
) -> NDArray[np.float64]:
    """The weights w(i, j) of eq. 7 for one pixel i, as a window centred on it."""
    reach = around.reach
    padded = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)), mode="reflect")
    region = padded[:, row : row + 2 * reach + 1, column : column + 2 * reach + 1].astype(float)
    patches = np.lib.stride_tricks.sliding_window_view(region, (around.patch,) * 2, axis=(1, 2))
    centre = around.window // 2
    squares = ((patches - patches[:, centre, centre, None, None]) ** 2).mean(axis=0)
    weights = np.exp(-np.minimum(squares @ around.taps @ around.taps / h**2, FARTHEST))
    weights[centre, centre] = 0
    weights[centre, centre] = max(weights.max(), LEAST_OWN_WEIGHT)
    return weights / weights.sum()


@kernel
def _weigh_pairs(work: _Work, search: Symbol, rows: Symbol, columns: Symbol) -> None:
    """Each weight serves both of its pixels, of which one lies among these rows and columns."""
    band = work.weights.shape[0]
    for top in span(rows[0] - search, rows[1], band):
        for down in span(0, search + 1):
            part = at_least(top, rows[0] - down), at_most(top + band, rows[1])
            for first in span(at_least(1 - down * (search + 1), 0 - search), search + 1, GROUP):
                count = at_most(search + 1 - first, GROUP)
                for n in span(0, count):
                    _weigh(work, part, columns, down, first + n, n)
                for y in span(*part):
                    _tally(work, y, columns, work.weights[y - part[0]], down, first, count)


def _weigh(
    work: _Work, rows: Symbol, columns: Symbol, down: Symbol, across: Symbol, n: Symbol
) -> None:
    """The weights of a band of pixels with those that lie at one offset from them."""
    values, c, taps, half = work.values, work.compared, work.taps, len(work.taps) - 1
    left, right = columns[0] - at_least(across, 0), columns[1] - at_most(across, 0)
    wider = (left - half) // LANES * LANES, right + half

    def square(y: Symbol, x: Symbol) -> Symbol:
        gaps = values[c, y + down, x + across] - values[c, y, x]
        return gaps @ gaps

    for row in span(0, 2 * half):
        for x in along(*wider):
            work.squares[row, x] = square(rows[0] - half + row, x)
    for top in span(rows[0], rows[1], BLOCK):
        for x in along(*wider):
            squares = [work.squares[row, x] for row in range(2 * half)]
            squares += [square(top + half + row, x) for row in range(BLOCK)]
            work.squares[range(2 * half), x] = squares[BLOCK:]
            for row in range(BLOCK):
                work.columns[row, x] = _summed(squares[row:], taps)
        for row in span(0, BLOCK):
            for x in along(left // LANES * LANES, right, LINE):
                power = _summed(work.columns[row].around(x, half), [0 - t for t in taps], 127)
                weight = power_of_two(at_least(power, 127 - FARTHEST / math.log(2)))
                work.weights[top - rows[0] + row, n, x] = weight


def _summed(values: Symbol, taps: Symbol, start: Symbol = None) -> Symbol:
    """The first few ``values`` under the symmetric ``taps``."""
    half = len(taps) - 1
    total = values[half] * taps[0] if start is None else start + values[half] * taps[0]
    return sum(((values[half - n] + values[half + n]) * taps[n] for n in range(1, half + 1)), total)


def _tally(
    work: _Work,
    y: Symbol,
    columns: Symbol,
    weights: Symbol,
    down: Symbol,
    first: Symbol,
    count: Symbol,
) -> None:
    """Add a row of ``weights`` to the pixels of row ``y``, and then to their partners."""
    values, c, sums = work.values, work.averaged, work.sums
    for own, other, way in ((y, y + down, 1), (y + down, y, -1)):
        for x in along(columns[0], columns[1], LINE):
            state = [Running(each, LINE) for each in sums[range(len(c) + 2), own, x]]
            (total, largest, *pulls), centre = state, values[c, own, x]
            for n in span(0, count):
                there = x + way * (first + n)
                weight = weights[n, x if way > 0 else there]
                total.value += weight
                largest.value = at_least(weight, largest.value)
                for pull, gap in zip(pulls, values[c, other, there] - centre, strict=True):
                    pull.value += weight * gap
            sums[range(len(state)), own, x] = [each.value for each in state]
