"""A noisy picture with its clean original, and the diagnosis that would be right for it."""

from dataclasses import dataclass, replace

import numpy as np

from denoise_lib.core.arrays import Planes, to_planes
from denoise_lib.noise.curve import KNOTS, Curve, Table
from denoise_lib.noise.detectors import Values
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import BANDS, pixel_variance, spectrum_of


@dataclass(frozen=True)
class Exposure:
    """What a detector gave, and what the mean of endless such pictures would be."""

    noisy: Planes
    clean: Planes
    grain: GrainModel | None = None
    """None if the picture is clean, or its noise is not worth removing."""
    exact: bool = False
    """Whether the curve holds beyond the levels that the picture has."""


def exposure(
    noisy: Values,
    clean: Values,
    law: tuple[Curve, Table] | None = None,
    *,
    white: bool = False,
    sharp: bool = False,
    developed: bool = False,
) -> Exposure:
    """From (height, width, colours) values. ``law``, the curve and gains, is fitted if unknown."""
    curve, gains = law or _fitted(noisy - clean, clean)
    after, before = to_planes(noisy), to_planes(clean)
    sigma = float(np.sqrt(np.mean(curve.variance(clean[::2, ::2]) * gains**2)))
    channels = tuple(range(len(gains)))
    grain = GrainModel(channels, curve, gains, np.ones((len(gains), BANDS)), sigma)
    if not white:
        even = (after - before) / replace(grain, curve=curve.floored()).deviation(before)
        spectrum, tilt = spectrum_of(even)
        spectrum += 1e-3 * spectrum.mean() + 1e-30
        grain = replace(grain, spectrum=spectrum / pixel_variance(spectrum), tilt=tilt)
    return Exposure(after, before, replace(grain, sharp=sharp, developed=developed), bool(law))


def quadratic(clean: Values, black: float, terms: tuple[float, float, float]) -> Curve:
    """The curve a + b·x + c·x², with x the level above ``black``."""
    if not any(terms[1:]):
        return Curve.even(terms[0] ** 0.5)
    top = max(clean.max() - black, 1e-9)
    above = top * (np.linspace(0, 1, KNOTS) ** 2 if terms[2] else np.arange(2.0))
    return Curve(black + above, terms[0] + above * (terms[1] + above * terms[2]))


def _fitted(noise: Values, clean: Values) -> tuple[Curve, Table]:
    """The variance in overlapping ranges of brightness, and each channel's share of it."""
    low, high = np.quantile(clean[::3, ::3], (0.003, 0.997))
    levels = np.linspace(low, max(high, low + 3 * noise.std() + 1e-6), KNOTS - 2)
    places = np.rint(np.interp(clean, levels, 4 * np.arange(len(levels)))).astype(int).ravel()
    fine = np.arange(4 * len(levels) - 3)
    near = np.exp(-0.5 * ((fine - 4 * np.arange(len(levels))[:, None]) / 2) ** 2) + 1e-5
    squares, gains = (noise - noise.mean(axis=(0, 1))) ** 2 + 1e-6, np.ones(noise.shape[2])
    for _ in range(1 if len(gains) == 1 else 2):
        sums, counts = (
            np.bincount(places, w, len(fine)) for w in ((squares / gains**2).ravel(), None)
        )
        curve = Curve(levels, near @ sums / (near @ counts))
        gains = np.sqrt(
            squares.mean(axis=(0, 1)) / curve.variance(clean[::2, ::2]).mean(axis=(0, 1))
        )
        gains /= gains.prod() ** (1 / len(gains))
    return curve, gains
