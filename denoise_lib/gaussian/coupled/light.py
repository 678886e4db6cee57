"""Keep the light: zero-mean noise adds up to nothing, so neither may what is removed."""

import math

import numpy as np
from scipy import special

from denoise_lib.core.arrays import Planes
from denoise_lib.noise.grain_model import UNCLIPPED, Ends, GrainModel

SPACING = 32
"""Sums are kept under overlapping tents this many pixels apart. That puts back only noise too
coarse for the experts to remove."""

_DEPTHS = np.linspace(0, 4, 41)
_CLIPPED_MEANS = _DEPTHS * special.ndtr(_DEPTHS) + np.exp(-(_DEPTHS**2) / 2) / math.sqrt(2 * np.pi)
"""The mean of max(x, 0), for x Gaussian with deviation 1 about each depth."""

_FINE = 1024
_MEANS = np.arange(4 * _FINE + 1) / _FINE
_LIFTS = np.float32(_MEANS - np.interp(_MEANS, _CLIPPED_MEANS, _DEPTHS)) * (_MEANS < 4)
"""How far clipping has lifted a mean that it leaves at each depth, in steps of 1 / ``_FINE``."""


def keep_light(noisy: Planes, cleaned: Planes, grain: GrainModel, trust: Planes | None) -> Planes:
    """``cleaned`` with the local sums of ``noisy``, over the samples that are trusted.

    What is missing goes to each pixel in proportion to its variance, which is the likeliest
    correction, and spares a dim region the errors of a bright one beside it.
    """
    rows, columns = (_tents(length) for length in noisy.shape[1:])
    if grain.is_plain and trust is None:
        sizes = np.outer(rows.sum(axis=1), columns.sum(axis=1)) + np.float32(1e-9)
        return cleaned + rows.T @ (rows @ (noisy - cleaned) @ columns.T / sizes) @ columns
    ends = UNCLIPPED if grain.is_plain else grain.ends
    shares = (grain.curve.variance(cleaned) / grain.sigma**2 + 1e-3).astype(np.float32)
    believed = np.ones((), np.float32) if trust is None else trust
    for _ in range(1 if ends == UNCLIPPED else 3):  # nothing can be taken from a pixel at an end
        cleaned = cleaned.clip(*ends)
        free = shares * np.where((cleaned > ends[0]) & (cleaned < ends[1]), 1, np.float32(0.01))
        missing, room = (rows @ (believed * each) @ columns.T for each in (noisy - cleaned, free))
        lift = free * (rows.T @ (missing / (room + np.float32(1e-6))) @ columns)
        cleaned = np.add(cleaned, lift, dtype=np.float32)
    return cleaned.clip(*ends)


def unclipped(levels: Planes, sigma: float, ends: Ends) -> Planes:
    """Clipping lifts the mean of dark areas and lowers that of bright ones; this undoes it."""
    levels = levels.copy()
    for end, inwards in zip(ends, (1, -1), strict=True):
        if math.isfinite(end):
            depth = (levels - np.float32(end)) * np.float32(inwards / sigma)
            steps = np.rint(depth.clip(0, _DEPTHS[-1]) * _FINE).astype(np.intp)
            lift = _LIFTS.take(steps, mode="clip") + np.minimum(depth, 0)
            levels -= np.float32(inwards * sigma) * lift
    return levels


def _tents(length: int) -> Planes:
    """(tents, pixels). At each pixel they add up to 1."""
    places = (np.arange(length, dtype=np.float32) + 0.5) / SPACING
    return (1 - np.abs(places - np.arange(-(-length // SPACING) + 1, dtype="f4")[:, None])).clip(0)
