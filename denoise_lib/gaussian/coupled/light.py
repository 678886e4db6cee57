"""Keep the light: zero-mean noise adds up to nothing, so neither may what is removed."""

import math

import numpy as np
from scipy import special

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import Symbol, at_least, at_most, choose, exactly_along, kernel
from denoise_lib.noise.grain_model import UNCLIPPED, Ends, GrainModel

SPACING = 32
"""Sums are kept under overlapping tents this many pixels apart. That puts back only noise too
coarse for the experts to remove."""

SLACK, MOST_SLACK = 2.5, 0.008
"""Under a tent, a plane takes its neighbours' light if the two differ by less than so many
deviations of its noise, and by less than this share of the light."""

_DEPTHS = np.linspace(0, 4, 41)
_CLIPPED_MEANS = _DEPTHS * special.ndtr(_DEPTHS) + np.exp(-(_DEPTHS**2) / 2) / math.sqrt(2 * np.pi)
"""The mean of max(x, 0), for x Gaussian with deviation 1 about each depth."""


def keep_light(
    noisy: Planes,
    cleaned: Planes,
    grain: GrainModel,
    trust: Planes | None,
    towards_others: Planes | None = None,
    black: float = 0.0,
) -> Planes:
    """``cleaned`` with the local sums of ``noisy``, over the samples that are trusted.

    What is missing goes to each pixel in proportion to its variance, which is the likeliest
    correction, and spares a dim region the errors of a bright one beside it.
    ``towards_others`` leads from ``noisy`` to its mean with any neighbouring planes, and ``black``
    is the level of no light.
    """
    rows, columns = (tents(length) for length in noisy.shape[1:])
    if grain.is_plain and trust is None and towards_others is None:
        sizes = np.outer(rows.sum(axis=1), columns.sum(axis=1)) + np.float32(1e-9)
        return cleaned + rows.T @ (rows @ (noisy - cleaned) @ columns.T / sizes) @ columns
    ends = UNCLIPPED if grain.is_plain else grain.ends
    shares = (grain.curve.variance(cleaned) / grain.sigma**2 + 1e-3).astype(np.float32)
    believed = np.ones((), np.float32) if trust is None else trust
    spared: Planes | float = 0.0
    if towards_others is not None:
        terms = (
            towards_others,
            noisy - np.float32(black),
            shares * grain.sigma**2 * coarse_energy(grain),
        )
        spared = doubtful(*(rows @ (believed * each) @ columns.T for each in terms))
    for _ in range(1 if ends == UNCLIPPED else 3):  # nothing can be taken from a pixel at an end
        cleaned = cleaned.clip(*ends)
        free = shares * np.where((cleaned > ends[0]) & (cleaned < ends[1]), 1, np.float32(0.01))
        missing, room = (rows @ (believed * each) @ columns.T for each in (noisy - cleaned, free))
        lift = free * (rows.T @ ((missing + spared) / (room + np.float32(1e-6))) @ columns)
        cleaned = np.add(cleaned, lift, dtype=np.float32)
    return cleaned.clip(*ends)


def doubtful(change: Planes, light: Planes, variance: Planes) -> Planes:
    """The part of a change of light that is taken for noise. All three are sums under tents."""
    slack = np.minimum(SLACK * np.sqrt(variance), MOST_SLACK * np.abs(light))
    share = slack / np.maximum(np.abs(change), slack + np.float32(1e-9))
    return np.multiply(change, share**2, dtype=np.float32)


def coarse_energy(grain: GrainModel) -> float:
    """How many times more the noise's sums vary than those of white noise."""
    return float(grain.spectrum[0, :2].mean())


def unclipped(levels: Planes, sigma: float, ends: Ends) -> Planes:
    """Clipping lifts the mean of dark areas and lowers that of bright ones; this undoes it."""
    levels = np.array(levels, np.float32, order="C")
    for end, inwards in zip(ends, (1, -1), strict=True):
        if math.isfinite(end):
            _unclip(levels.reshape(-1), float(end), float(inwards * sigma))
    return levels


@kernel
def _unclip(levels: Symbol, end: Symbol, sigma: Symbol) -> None:
    """Interpolate ``_DEPTHS`` by a sum of ramps. ``sigma`` is negative at the upper end."""
    bends = np.diff(np.diff(_DEPTHS) / np.diff(_CLIPPED_MEANS), prepend=0)
    for x in exactly_along(levels.shape[0]):
        mean = at_most((levels[x] - end) * (1 / sigma), _CLIPPED_MEANS[-1])
        ramps = np.array([at_least(mean - knot, 0) for knot in _CLIPPED_MEANS[:-1]]) * bends
        depth = ramps.reshape(-1, 4).sum(axis=0).sum()  # four sums at once wait less than one
        levels[x] -= choose(mean < _CLIPPED_MEANS[-1], sigma * (mean - depth), 0)


def tents(length: int) -> Planes:
    """(tents, pixels). At each pixel they add up to 1."""
    places = (np.arange(length, dtype=np.float32) + 0.5) / SPACING
    return (1 - np.abs(places - np.arange(-(-length // SPACING) + 1, dtype="f4")[:, None])).clip(0)
