"""The noise of real detectors, one effect to a model. They compose, and each keeps the mean.

A model is any value with ``apply(values, rng)``, which takes float64 values shaped
(..., height, width, colours) and returns noisy ones.
"""

import math
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from scipy import ndimage

from denoise_lib.core.errors import InputError

Values = NDArray[np.float64]
Rng = np.random.Generator
Resampling = Literal["nearest", "bilinear", "bicubic", "lanczos"]

MOST_PHOTONS = 1e15
"""NumPy cannot draw many more. No detector counts so many in a pixel."""


@runtime_checkable
class Effect(Protocol):
    """What ``add_noise`` needs of a noise model."""

    def apply(self, values: Values, rng: Rng) -> Values:
        """A noisy copy of ``values``, which are shaped (..., height, width, colours)."""


def require(name: str, value: float, least: float = 0.0, most: float = math.inf) -> None:
    """Refuse a parameter that is not a finite number in this range."""
    if not (least <= value <= most and math.isfinite(value)):
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
        raise InputError(f"{name} must be a number {span}, not {value}.")


@dataclass(frozen=True)
class PhotonNoise:
    """Poisson (shot) noise and Gaussian read noise, in the image's own values.

    A value x stands for (x − offset) / gain photons, and gets the variance
    gain × (x − offset) × (1 + excess) + read². ``add_noise`` simulates it, and ``denoise`` takes
    it as ``noise``.

    Parameters
    ----------
    gain : float
        Counts for each photon.
    offset : float, optional
        The value of no light.
    read : float, optional
        The standard deviation of the read noise, in counts.
    excess : float, optional
        The variance of one photon's gain over its square: 0 for a camera or a photon counter,
        about 0.2 to 0.7 for a photomultiplier, and 1 for an EMCCD.

    Examples
    --------
    >>> PhotonNoise(gain=2, offset=100, read=3).variance(np.array([100.0, 150.0])).tolist()
    [9.0, 109.0]
    """

    gain: float
    offset: float = 0.0
    read: float = 0.0
    excess: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.gain < math.inf:
            raise InputError(f"gain must be a positive number, not {self.gain}.")
        if not math.isfinite(self.offset):
            raise InputError(f"offset must be a number, not {self.offset}.")
        require("read", self.read)
        require("excess", self.excess)

    def variance(self, values: Values) -> Values:
        """Of a sample whose true value is each of these."""
        return self.gain * (1 + self.excess) * np.maximum(values - self.offset, 0) + self.read**2

    def apply(self, values: Values, rng: Rng) -> Values:
        """Count photons, amplify them, and read them out."""
        light = np.nan_to_num((values - self.offset) / self.gain).clip(0, MOST_PHOTONS)
        counted = rng.poisson(light).astype(np.float64)
        if self.excess:
            counted = rng.gamma(counted / self.excess, self.excess)
        noisy = self.offset + self.gain * counted
        if self.read:
            noisy += rng.normal(0, self.read, values.shape)
        return np.where(np.isfinite(values) & (light < MOST_PHOTONS), noisy, values)


@dataclass(frozen=True)
class SpeckleNoise:
    """Multiplicative noise, as in ultrasound and radar: each value times a gamma variate.

    Parameters
    ----------
    contrast : float
        The standard deviation over the mean; it is 1 / √looks.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> round(dl.add_noise(np.full((200, 200), 50), dl.SpeckleNoise(0.2), rng=0).std())
    10
    """

    contrast: float

    def __post_init__(self) -> None:
        require("contrast", self.contrast, 1e-6, 10)

    def apply(self, values: Values, rng: Rng) -> Values:
        """Multiply."""
        return values * rng.gamma(self.contrast**-2, self.contrast**2, values.shape)


@dataclass(frozen=True)
class SmearedNoise:
    """Another model's noise, smeared along the scan line as a slow amplifier does.

    Parameters
    ----------
    noise : noise model
        Any but ``ImpulseNoise``.
    tail : float, optional
        The share of its noise that each pixel passes on to the next, up to 0.9.
    along : {"rows", "columns"}, optional
        The direction of the scan.

    Examples
    --------
    The correlation of neighbours in a row:

    >>> import denoise_lib as dl
    >>> noisy = dl.add_noise(np.zeros((200, 200)), dl.SmearedNoise(dl.GaussianNoise(1)), rng=0)
    >>> round(float(np.mean(noisy[:, 1:] * noisy[:, :-1]) / noisy.var()), 1)
    0.3
    """

    noise: Effect
    tail: float = 0.3
    along: Literal["rows", "columns"] = "rows"

    def __post_init__(self) -> None:
        require("tail", self.tail, 0, 0.9)
        if self.along not in ("rows", "columns"):
            raise InputError(f'along is "rows" or "columns", not {self.along!r}.')

    def apply(self, values: Values, rng: Rng) -> Values:
        """Filter the noise with a decaying exponential."""
        taps = self.tail ** np.arange(math.ceil(math.log(1e-3) / math.log(self.tail + 1e-9)) + 1)
        kernel = np.pad(taps / taps.sum(), (len(taps) - 1, 0))
        axis = -2 if self.along == "rows" else -3
        return values + ndimage.convolve1d(_noise(self.noise, values, rng), kernel, axis)


@dataclass(frozen=True)
class CorrelatedNoise:
    """Another model's noise, blurred as by an intensifier or a scintillator.

    Parameters
    ----------
    noise : noise model
        Any but ``ImpulseNoise``.
    width : float, optional
        The standard deviation of the Gaussian blur, in pixels. The picture stays sharp.

    Examples
    --------
    The correlation of neighbours in a row:

    >>> import denoise_lib as dl
    >>> noisy = dl.add_noise(np.zeros((200, 200)), dl.CorrelatedNoise(dl.GaussianNoise(1)), rng=0)
    >>> round(float(np.mean(noisy[:, 1:] * noisy[:, :-1]) / noisy.var()), 1)
    0.6
    """

    noise: Effect
    width: float = 0.7

    def __post_init__(self) -> None:
        require("width", self.width, 0, 100)

    def apply(self, values: Values, rng: Rng) -> Values:
        """Blur the noise, and leave the picture sharp."""
        noise = _noise(self.noise, values, rng)
        return values + ndimage.gaussian_filter(noise, self.width, axes=(-3, -2))


@dataclass(frozen=True)
class ResampledNoise:
    """Another model's noise, as it is after the picture was enlarged.

    Parameters
    ----------
    noise : noise model
        Any but ``ImpulseNoise``.
    factor : float, optional
        The enlargement.
    how : {"nearest", "bilinear", "bicubic", "lanczos"}, optional
        The interpolation.

    Examples
    --------
    The correlation of neighbours in a row:

    >>> import denoise_lib as dl
    >>> noisy = dl.add_noise(np.zeros((200, 200)), dl.ResampledNoise(dl.GaussianNoise(1)), rng=0)
    >>> round(float(np.mean(noisy[:, 1:] * noisy[:, :-1]) / noisy.var()), 1)
    0.7
    """

    noise: Effect
    factor: float = 2.0
    how: Resampling = "bicubic"

    def __post_init__(self) -> None:
        require("factor", self.factor, 1, 100)
        if self.how.upper() not in Pillow.Resampling.__members__:
            raise InputError(f"how is nearest, bilinear, bicubic or lanczos, not {self.how!r}.")

    def apply(self, values: Values, rng: Rng) -> Values:
        """Add the noise to a reduced picture, and enlarge that noise."""
        height, width = values.shape[-3:-1]
        rows, columns = (max(round(length / self.factor), 1) for length in (height, width))
        noise = _noise(self.noise, resized(values, rows, columns, "bilinear"), rng)
        return values + resized(noise, height, width, self.how)


@dataclass(frozen=True)
class Digitised:
    """Rounding and clipping, as by a converter. Clipping is the one effect that moves the mean.

    Parameters
    ----------
    low, high : float, optional
        The least and the greatest value.
    step : float, optional
        Values are rounded to its multiples.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> dl.add_noise([[-3, 1.4, 5000]], dl.Digitised(high=4095)).tolist()
    [[0.0, 1.0, 4095.0]]
    """

    low: float = 0.0
    high: float = math.inf
    step: float = 1.0

    def __post_init__(self) -> None:
        if not (self.low < self.high and 0 < self.step < math.inf):
            raise InputError("Digitised needs low < high, and a positive step.")

    def apply(self, values: Values, rng: Rng) -> Values:
        """It draws nothing from ``rng``."""
        return (np.rint(values / self.step) * self.step).clip(self.low, self.high)


def resized(values: Values, height: int, width: int, how: Resampling) -> Values:
    """Pictures shaped (..., height, width, colours) at another size."""
    planes, method = np.moveaxis(values, -1, 0), Pillow.Resampling[how.upper()]
    each = planes.reshape(-1, *planes.shape[-2:]).astype(np.float32)
    sized = np.array([Pillow.fromarray(p).resize((width, height), method) for p in each], float)
    return np.moveaxis(sized.reshape(*planes.shape[:-2], height, width), 0, -1)


def _noise(model: Effect, values: Values, rng: Rng) -> Values:
    """What ``model`` adds. A NaN gets none, so that filtering cannot spread it."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(model.apply(values, rng) - values, posinf=0, neginf=0)
