"""What is known of a picture's grain: all the noise that touches every pixel. In levels."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import fft

from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.noise.curve import Curve, Table
from denoise_lib.noise.spectrum import BANDS, Spectrum, from_opponent, power_at

Ends = tuple[float, float]
"""The levels at which a picture was clipped; infinite on a side where it was not."""

UNCLIPPED: Ends = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class GrainModel:
    """The noise of some channels."""

    channels: tuple[int, ...]
    """Three channels with a spectrum of one row are grey stored as RGB."""
    curve: Curve
    gains: Table
    """Each channel's standard deviation, as a multiple of the curve's."""
    spectrum: Spectrum
    """Of the noise divided by its standard deviation, so white noise has 1 everywhere."""
    sigma: float
    """The root mean square over the picture."""
    tilt: Table = field(default_factory=lambda: np.zeros(BANDS))
    """In each band, the log of how much more the noise varies along a row than down a column."""
    span: tuple[float, float] = (0.0, PEAK)
    """The levels that nearly all of the picture lies between."""
    ends: Ends = UNCLIPPED
    sharp: bool = True
    """Whether the scene is a photograph or a drawing, and not a specimen or a sky."""
    developed: bool = False
    """Whether a camera has put the noise through its tone curve, and clipped it."""
    readings: Table | None = field(default=None, repr=False)
    """The levels, and the standard deviations read there, of the blocks that show it best."""

    @property
    def is_white(self) -> bool:
        """Whether the spectrum is flat in every channel."""
        return not (np.ptp(self.spectrum, axis=1).any() or self.tilt.any())

    @property
    def is_plain(self) -> bool:
        """Whether this is white Gaussian noise on a photograph, as in the papers."""
        return self.is_white and self.curve.is_even and self.sharp

    @property
    def unclips(self) -> bool:
        """Whether removing it undoes clipping or a tone curve, and so moves the mean."""
        return self.developed or (self.is_plain and self.ends != UNCLIPPED)

    @property
    def correlation(self) -> tuple[float, float]:
        """Between neighbours in a row, and between neighbours in a column."""
        along, down = self.correlations(1)[:, 1].round(9).tolist()
        return along + 0, down + 0  # no negative zero

    def correlations(self, reach: int) -> Table:
        """(2, reach + 1): between pixels so far apart in a row, and in a column."""
        waves = (np.arange(32) + 0.5) / 64
        power = power_at(self.spectrum, self.tilt, waves[:, None], waves).sum(axis=0)
        cosines = np.cos(2 * np.pi * np.outer(waves, np.arange(reach + 1)))
        return np.array([power.sum(axis=0), power.sum(axis=1)]) @ cosines / power.sum()

    def times(self, factor: float) -> "GrainModel":
        """The same kind of noise, with ``factor`` times the standard deviation."""
        curve = Curve(self.curve.levels, self.curve.variances * factor**2)
        return replace(self, curve=curve, sigma=self.sigma * factor)

    def select(self, planes: Planes) -> Planes:
        """The planes that this is the noise of: one for each row of the spectrum."""
        own = planes if len(self.channels) == len(planes) else planes[list(self.channels)]
        return own if len(own) == len(self.spectrum) else own.mean(axis=0, keepdims=True)

    def deviation(self, planes: Planes) -> Planes:
        """The standard deviation of one sample at each of these levels."""
        gains = self.gains.reshape(-1, *[1] * (planes.ndim - 1))
        return (np.sqrt(self.curve.variance(planes)) * gains).astype(np.float32)

    def draw(self, planes: Planes, rng: np.random.Generator) -> Planes:
        """New Gaussian noise of this kind, for a picture with these levels."""
        height, width = planes.shape[1:]
        power = power_at(
            self.spectrum, self.tilt, fft.fftfreq(height)[:, None], fft.rfftfreq(width)
        )
        waves = fft.rfft2(rng.standard_normal(planes.shape)) * np.sqrt(power)
        noise = from_opponent(fft.irfft2(waves, (height, width)).astype(np.float32))
        return noise * self.deviation(planes)


def white_model(sigma: float, channels: tuple[int, ...], rows: int) -> GrainModel:
    """White noise of this standard deviation at every level."""
    return GrainModel(channels, Curve.even(sigma), np.ones(rows), np.ones((rows, BANDS)), sigma)


@dataclass(frozen=True)
class Grain:
    """A measurement."""

    sigma: float = 0.0
    """The root mean square standard deviation; 0 if there is no grain to remove."""
    description: str = ""
    models: tuple[GrainModel, ...] = ()
    """One for all the channels, as a rule."""
    chance: float | None = 0.0
    """That there is grain worth removing; None if that could not be measured."""
    reasons: tuple[str, ...] = ()
