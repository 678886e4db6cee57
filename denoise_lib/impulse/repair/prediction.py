"""What a pixel's neighbours say about it: a prediction, and how far off that tends to be.

The kernels are formulas about one pixel, which ``core.lanes`` compiles.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import Symbol, along, at_least, at_most, choose, kernel, span
from denoise_lib.impulse.repair.sheet import MARGIN, Sheet
from denoise_lib.impulse.repair.window import Window, pooling

PAIRS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (2, 2), (2, -2))
"""A prediction is a weighted sum of the means of these pairs of opposite neighbours."""

BASE_WEIGHTS = np.array([0.45, 0.45, 0.06, 0.06, -0.01, -0.01, 0, 0])
"""The weights of the pairs where the neighbourhood has nothing better to suggest."""

DAMPING, RIDGE = 0.075, 0.2
"""They shrink fitted weights towards the base ones: in proportion, and in units squared."""

FITTING_TRUST = (0.65, 0.01)
"""What a pixel counts for in that fit if some of it was replaced, and if all was."""

LEAST_RISE = 5.0
"""In units. Neighbours that rise less than this towards a pixel do so by chance, in grain."""

SLACK = 2e-3
"""Widens each variance, so that no channel ever follows exactly from the others."""

CELL = 2
"""So many rows share their weights."""

ERROR_ROWS = 32
"""A window's reach and a block of rows fit in so many."""

SMALL_WINDOW = (7, 6, 3, 1)

DIAGONAL = (0, 2, 5)
"""Where the variances lie among a covariance's planes."""

Numbers = tuple[float, ...]


class Beliefs(NamedTuple):
    """The grids of a ``Sheet`` that the passes read and write."""

    channels: tuple[int, ...]
    inside: Planes
    observed: Planes
    estimate: Planes
    prediction: Planes
    weights: Planes
    """A plane for each pair, shared by the channels, with a row for each ``CELL``."""
    covariance: Planes
    """Of the prediction's errors: the lower triangle."""
    hit: Planes
    summary: Planes
    """The probabilities that any channel was hit and that all were; the squared distance."""


class Fit(NamedTuple):
    """What the regression for the weights looks at."""

    pairs: tuple[tuple[int, int], ...]
    """The first few of ``PAIRS``."""
    shared: float
    """This part of what the channels have in common is left out, as clean ones will supply it."""


class Spread(NamedTuple):
    """How the covariance follows from the errors around a pixel."""

    near: Numbers
    """What each of the nearest neighbours adds, against 1 for the whole of the window."""
    scale: float
    """Multiplies the errors' covariance."""
    floor: float
    """Is added to each channel's variance, in units squared."""
    peak: float
    """How far a pixel may rise because its neighbours rise towards it, as at a star."""
    trust: Numbers
    """What a pixel counts for if some of it was replaced, and if all was."""


def triangle(size: int) -> Iterator[tuple[int, int]]:
    """The entries of a symmetric matrix, in the order in which they are stored."""
    return ((i, j) for i in range(size) for j in range(i + 1))


def moments(pairs: int) -> int:
    """How many sums the normal equations for so many pairs' weights have."""
    return pairs * (pairs + 3) // 2


def outer(vector: Symbol, weight: Symbol = 1) -> Symbol:
    """The lower triangle of a vector's outer product with itself, times ``weight``."""
    weighted = vector * weight
    return np.array([weighted[i] * vector[j] for i, j in triangle(len(vector))])


def pair_sums(picture: Symbol, c: Symbol, y: Symbol, x: Symbol) -> Symbol:
    """(pairs, channels): the sums of the ``PAIRS`` round a pixel."""
    return np.array([picture[c, y + i, x + j] + picture[c, y - i, x - j] for i, j in PAIRS])


def _trust(at: Beliefs, y: Symbol, x: Symbol, touched: Symbol, lost: Symbol) -> Symbol:
    """How much a pixel counts: 1 if clean, and as given if partly or wholly replaced."""
    any_hit, all_hit = at.summary[range(2), y, x]
    return at.inside[0, y, x] * (1 + any_hit * (touched - 1) + all_hit * (lost - touched))


def _rows(at: Beliefs) -> tuple[Symbol, Symbol]:
    return MARGIN, at.inside.shape[1] - MARGIN


def each_pixel(at: Beliefs) -> Iterator[tuple[Symbol, Symbol]]:
    """For a kernel: each y and x of the picture's rows."""
    for y in span(*_rows(at)):
        for x in along(0, at.inside.shape[2]):
            yield y, x


def _each_pooled(at: Beliefs, window: Window, terms: Symbol, step: Symbol = 1) -> Symbol:
    """The margin's first row, where nothing is trusted, stands in for all below the picture."""
    rows, width = _rows(at), at.inside.shape[2]
    return pooling(window, rows, width, lambda y, x: terms(at_most(y, rows[1]), x), step)


@kernel
def pool(plane: Symbol, window: Window) -> None:
    """Replace each value of a grid of one plane by the weighted sum of those around it."""
    _, bottom, width = plane.shape

    def terms(y: Symbol, x: Symbol) -> Symbol:
        return [choose(y < bottom, plane[0, at_most(y, bottom - 1), x], 0)]

    for y, x, (total,) in pooling(window, (0, bottom), width, terms):
        plane[0, y, x] = total


def pooled(sheet: Sheet, plane: Planes, shape: Sequence[float] = SMALL_WINDOW) -> Planes:
    """``pool`` one flat plane of ``sheet`` in place, and return it."""
    pool(sheet.grid(plane), Window.of(shape, 1, sheet.stride))
    return plane


@kernel
def guess(
    at: Beliefs, outlying: Symbol, free: Symbol, median: Symbol, most: Symbol, window: Window
) -> None:
    """Believe that the free outliers were hit, where their share around is less than ``most``."""
    (_, bottom, width), c = at.inside.shape, at.channels

    def share(y: Symbol, x: Symbol) -> Symbol:
        count = sum(each.real() for each in outlying[c, at_most(y, bottom - 1), x])
        return [count * ((y < bottom).real() * (1 / len(c)))]

    for y, x, (crowd,) in pooling(window, (0, bottom), width, share):
        hit = np.array(
            [(each & free[0, y, x] & (crowd < most)).real() for each in outlying[c, y, x]]
        )
        values = at.observed[c, y, x]
        at.hit[c, y, x], at.estimate[c, y, x] = hit, values + (median[c, y, x] - values) * hit
        at.summary[range(2), y, x] = at_most(hit.sum(), 1), hit.prod()


@kernel
def blur(at: Beliefs, window: Window) -> None:
    """Predict each pixel by the mean of the values around it that are believed clean."""

    def believed(y: Symbol, x: Symbol) -> Symbol:
        faith = (1.001 - at.hit[at.channels, y, x]) * at.inside[0, y, x]
        return [*faith, *faith * at.observed[at.channels, y, x]]

    for y, x, sums in _each_pooled(at, window, believed):
        faith, total = sums.reshape(2, -1)
        at.prediction[at.channels, y, x] = total / [at_least(each, 1e-4) for each in faith]


@kernel
def predict(at: Beliefs) -> None:
    """Predict each pixel from its repaired neighbours."""
    for y, x in each_pixel(at):
        weights = at.weights[range(len(PAIRS)), y // CELL, x]
        at.prediction[at.channels, y, x] = 0.5 * (
            weights @ pair_sums(at.estimate, at.channels, y, x)
        )


def _moments(at: Beliefs, fit: Fit, y: Symbol, x: Symbol) -> Symbol:
    """A pixel's part in the normal equations: the lower triangle, then the right-hand side."""
    sums, count = pair_sums(at.estimate, at.channels, y, x), len(at.channels)
    base = BASE_WEIGHTS[BASE_WEIGHTS != 0] @ sums[BASE_WEIGHTS != 0]
    variance = at.covariance[DIAGONAL[:count], y, x].sum()
    trust = _trust(at, y, x, *FITTING_TRUST) * 30 / (variance + 1.5)
    scale = 0.5 * np.sqrt(trust)  # or else the strongest edge would decide alone
    terms = np.array([*sums[: len(fit.pairs)], 2 * at.estimate[at.channels, y, x]]) - base
    terms -= terms.sum(axis=1, keepdims=True) * (fit.shared * (1 / count))
    terms *= scale
    return [terms[i] @ terms[j] for i, j in [*triangle(len(terms))][:-1]]


def _solve(sums: Symbol, size: int) -> Symbol:
    """The weights, by Gaussian elimination. The right-hand side is the triangle's last row."""
    m = dict(zip(triangle(size + 1), sums, strict=False))
    for i in range(size):
        m[i, i] = m[i, i] * (1 + DAMPING) + RIDGE
    for pivot in range(size):
        inverse = 1 / m[pivot, pivot]
        for i in range(size, pivot, -1):
            factor = m[i, pivot] * inverse
            for j in range(pivot + 1, min(i + 1, size)):
                m[i, j] -= factor * m[j, pivot]
            m[i, pivot] = factor
    change: dict[int, Symbol] = {}
    for i in reversed(range(size)):
        change[i] = m[size, i] - sum(m[j, i] * change[j] for j in change)
    rest = 1 - sum(change.values())
    return [base * rest + change.get(pair, 0) for pair, base in enumerate(BASE_WEIGHTS.tolist())]


@kernel
def fit_weights(at: Beliefs, fit: Fit, window: Window) -> None:
    """Give each cell the weights, adding up to 1, that best predict the trusted pixels round it."""
    for y, x, sums in _each_pooled(at, window, partial(_moments, at, fit), CELL):
        at.weights[range(len(PAIRS)), y // CELL, x] = _solve(sums, len(fit.pairs))


def _errors(at: Beliefs, spread: Spread, kept: Symbol, y: Symbol, x: Symbol) -> Symbol:
    """The errors' trusted products, and the trust. The trust and the errors are also ``kept``.

    A pixel that is probably clean counts with its whole error, not its repaired one. Otherwise
    each pass would trim the tails, narrow the spread, and find yet more impulses.
    """
    here = at.channels, y, x
    value = choose(at.summary[0, y, x] > 0.5, at.estimate[here], at.observed[here])
    error, trust = value - at.prediction[here], _trust(at, y, x, *spread.trust)
    kept[y % ERROR_ROWS, range(len(error) + 1), x + 1] = trust, *error
    return [*outer(error, trust), trust]


def _covariance(
    at: Beliefs, spread: Spread, kept: Symbol, y: Symbol, x: Symbol, sums: Symbol
) -> None:
    """The nearest neighbours count with the errors that they would have if the centre equalled
    its prediction, so that an impulse cannot widen its own margin."""
    c, count = at.channels, len(at.channels)
    products, total = sums[:-1], sums[-1]
    excess = 0.5 * (at.estimate[c, y, x] - at.prediction[c, y, x])
    for (pair, share), side in product(enumerate(spread.near), (1, -1)):
        row, column = y + side * PAIRS[pair][0], x + (1 + side * PAIRS[pair][1])
        trust, *error = kept[row % ERROR_ROWS, range(count + 1), column]
        products += outer(np.array(error) + excess * at.weights[pair, y // CELL, x], share * trust)
        total += share * trust
    matrix = products * (at.inside[0, y, x] * spread.scale / at_least(total, 1e-3))
    around = pair_sums(at.estimate, c, y, x)
    at.covariance[range(len(matrix)), y, x] = widened(matrix, around, spread)


def widened(matrix: Symbol, around: Symbol, spread: Spread) -> Symbol:
    """A covariance with its floor, and with room for the peak that the ``pair_sums`` suggest."""
    across, down, _, _, wide, tall, *_ = around
    rise = across + down - wide - tall
    size = (rise @ rise) * (1 / (len(rise) * LEAST_RISE**2))
    matrix = matrix + outer(rise * (spread.peak * size / (1 + size)))
    variances = list(DIAGONAL[: len(rise)])
    matrix[variances] = matrix[variances] * (1 + SLACK) + spread.floor
    return matrix


@kernel
def pool_covariance(at: Beliefs, spread: Spread, window: Window, kept: Symbol) -> None:
    """The covariance of the prediction errors around each pixel.

    ``kept`` starts as zeros: (``ERROR_ROWS``, channels + 1, at least two more than the stride).
    """
    for y, x, sums in _each_pooled(at, window, partial(_errors, at, spread, kept)):
        _covariance(at, spread, kept, y, x, sums)
