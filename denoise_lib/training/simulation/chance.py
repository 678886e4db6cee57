"""Random numbers and random fields."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy import fft

from denoise_lib.noise.detectors import Rng, Values

T = TypeVar("T")


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def pick(rng: Rng, shares: Mapping[T, float]) -> T:
    """One of the keys, with a chance in proportion to its share."""
    weights = np.array(list(shares.values()), float)
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]


def cloud(side: int, rng: Rng, size: float, steepness: float = 2.0, stretch: float = 1.0) -> Values:
    """A field of deviation 1 whose features are about ``size`` pixels wide, and finer."""
    angle = rng.uniform(0, np.pi)
    down, along = fft.fftfreq(side)[:, None], fft.rfftfreq(side)
    u, v = (
        down * np.cos(angle) + along * np.sin(angle),
        along * np.cos(angle) - down * np.sin(angle),
    )
    squared = (u * u * stretch + v * v / stretch) * (3 * size) ** 2
    amplitude = (1 + squared.astype(np.float32)) ** np.float32(-steepness / 2)
    waves = rng.standard_normal((*amplitude.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = fft.irfft2(waves * amplitude, (side, side))
    return (field - field.mean()) / (field.std() + 1e-30)
