"""Weigh every hypothesis of which channels were hit, and repair under each."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import Symbol, choose, kernel
from denoise_lib.impulse.repair.prediction import Beliefs, Numbers, each_pixel

TINY = 1e-36
"""Added to the weight of a clean pixel, so that the weights never add up to zero."""

LEAST_PROBABILITY = 0.05
"""A sample that is less likely than this to have been hit keeps its exact value."""

ENTRIES = np.array([[0, 1, 3], [1, 2, 4], [3, 4, 5]])
"""Where each entry of a covariance matrix is stored."""


class Hypothesis(NamedTuple):
    """That certain channels are clean, and what follows from their errors."""

    clean: tuple[int, ...]
    expected: Symbol
    """The error that each channel is then expected to have."""
    covariance: Symbol
    """What remains uncertain of it."""
    distance: Symbol = 0
    """Their squared distance from the prediction, in spreads."""
    precision: Symbol = 1
    """One over the determinant of their covariance."""


def hypotheses(errors: Symbol, so_far: Hypothesis) -> Iterator[Hypothesis]:
    """``so_far``, then those that follow from conditioning on one more channel."""
    yield so_far
    clean, expected, covariance, distance, precision = so_far
    for new in range(max(clean, default=-1) + 1, len(errors)):
        inverse, error = 1 / covariance[new, new], errors[new] - expected[new]
        slopes = covariance[new] * inverse
        given = Hypothesis(
            (*clean, new),
            expected + slopes * error,
            covariance - slopes[:, np.newaxis] * covariance[new],
            distance + error * error * inverse,
            precision * inverse,
        )
        yield from hypotheses(errors, given)


@cache
def student_peaks(freedom: int) -> Numbers:
    """The height of the standard Student-t density in none to three dimensions."""
    logs = (math.lgamma((freedom + k) / 2) - math.lgamma(freedom / 2) for k in range(4))
    return tuple(math.exp(log) / (freedom * math.pi) ** (k / 2) for k, log in enumerate(logs))


def _density(given: Hypothesis, freedom: Symbol, peaks: Numbers) -> Symbol:
    """Of the clean channels' errors, under 6, 8 or 16 degrees of freedom."""
    count, u = len(given.clean), freedom / (freedom + given.distance)
    power = u * u * choose(freedom > 6, u * u, u)
    power *= choose(freedom > 8, power, 1)
    root = np.sqrt(given.precision * (u if count % 2 else 1))
    return peaks[count] * power * root * (u if count > 1 else 1)


def _weigh(
    x: Symbol, y: Symbol, at: Beliefs, odds: tuple[Planes, Planes], freedom: float, peaks: Numbers
) -> None:
    here, count = (at.channels, y, x), len(at.channels)
    errors, single = at.observed[here] - at.prediction[here], odds[0][here]
    covariance = at.covariance[range(count * (count + 1) // 2), y, x][ENTRIES[:count, :count]]
    _, *others = hypotheses(errors, Hypothesis((), np.zeros(count, object), covariance))

    damaged = lost = single.prod() + odds[1][0, y, x]
    hit, shift = np.full(count, lost), errors * (0 - lost)
    for given in others:
        struck = [channel for channel in range(count) if channel not in given.clean]
        weight = _density(given, freedom, peaks) * single[struck].prod()
        if struck:
            damaged += weight
            hit[struck] += weight
            shift[struck] += (given.expected - errors)[struck] * weight
        else:
            whole, distance = weight + TINY, given.distance
    share = 1 / (whole + damaged)
    at.estimate[here], at.hit[here] = at.observed[here] + shift * share, hit * share
    at.summary[range(3), y, x] = damaged * share, lost * share, distance


@kernel
def weigh(at: Beliefs, odds: tuple[Planes, Planes], freedom: float, peaks: Numbers) -> None:
    """Bayes' rule, given the prior's ``odds`` of a hit on each channel and on the whole pixel."""
    for y, x in each_pixel(at):
        _weigh(x, y, at, odds, freedom, peaks)


@kernel
def settle(at: Beliefs, levels: Planes, unit: float, out: Planes) -> None:
    """The estimate in levels where a hit is likely enough, and elsewhere ``levels`` themselves."""
    for y, x in each_pixel(at):
        for c in at.channels:
            was_hit = at.hit[c, y, x] > LEAST_PROBABILITY
            out[c, y, x] = choose(was_hit, at.estimate[c, y, x] * unit, levels[c, y, x])
