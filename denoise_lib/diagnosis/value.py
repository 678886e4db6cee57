"""What noise an image has, in the image's own units and in plain words."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denoise_lib.core.errors import FileError
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis.stored import ChannelNoise
from denoise_lib.files.documents import Document, parse_json, read_limited, write_json
from denoise_lib.noise.grain_model import GrainModel

WHAT = "a noise measurement"

MOST_BYTES = 50_000_000
"""Of its file. A channel takes about 2,500."""


@dataclass(frozen=True)
class Finding:
    """Damage that comes in lines, such as cosmic-ray tracks, in one channel."""

    kind: str
    """The name of the method that removes it, which ``also`` takes too."""
    words: str
    """For the summary, such as "12 cosmic-ray tracks"."""
    proven: bool
    """Whether other frames prove it to be damage. Only then does ``auto`` remove it."""
    reasons: tuple[str, ...] = field(default=(), repr=False)
    channel: int = 0
    """Counted from 0."""


@dataclass(frozen=True)
class Noise:
    """A diagnosis, from ``estimate_noise``. Pass it as ``noise=`` to clean other images like it.

    Attributes
    ----------
    sigma : float
        The standard deviation of the grain (Gaussian, Poisson and read noise), in the image's own
        values; 0 if there is none to remove. ``deviation`` gives it at each brightness.
    impulse_density : float
        The share of values that impulses hit.
    summary : str
        The diagnosis in words.
    bad_pixels : int
        How many pixels of a stack are bad in every frame. They do not count as impulses.
    reasons : tuple of str
        Why the summary says what it does, a sentence or two for each finding.
    findings : tuple of Finding
        The tracks and stripes. Another image that is given this noise is searched for its own.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> counts = dl.add_noise(dl.sample("camera", 256) * 1.0, dl.PhotonNoise(gain=4), rng=0)
    >>> dim, bright = dl.estimate_noise(counts).deviation([40, 160])
    >>> round(bright / dim)
    2
    """

    sigma: float
    impulse_density: float
    summary: str
    bad_pixels: int = 0
    reasons: tuple[str, ...] = field(default=(), repr=False)
    channels: tuple[ChannelNoise, ...] = field(default=(), repr=False)
    findings: tuple[Finding, ...] = field(default=(), repr=False)

    @property
    def impulse_chance(self) -> float:
        """That the image has impulses, in the channel where it is highest."""
        return max((channel.impulses.chance for channel in self.channels), default=0.0)

    @property
    def grain_chance(self) -> float | None:
        """That it has grain worth removing; None if that could not be measured."""
        return max((c.chance for c in self.channels if c.chance is not None), default=None)

    def deviation(self, values: ArrayLike, channel: int = 0) -> NDArray[np.float64]:
        """The standard deviation of the grain where the image has these values."""
        values, model = np.asarray(values, np.float64), self._model(channel)
        return np.sqrt(model.curve.variance(values)) if model else np.zeros(values.shape)

    def correlation(self, channel: int = 0) -> tuple[float, float]:
        """Of the grain, between neighbours in a row and between neighbours in a column."""
        model = self._model(channel)
        return model.correlation if model else (0.0, 0.0)

    def save(self, path: str | Path) -> None:
        """Write a JSON file, for ``read_noise`` and ``--noise``."""
        write_json(path, _NoiseFile(format="noise", version=1, noise=self))

    def _model(self, channel: int) -> GrainModel | None:
        return next(iter(self.channels[channel].grains_on(Scale(0.0, 1.0))), None)


class _NoiseFile(Document):
    format: Literal["noise"]
    version: Literal[1]
    noise: Noise


def read_noise(path: str | Path) -> Noise:
    """Load a saved diagnosis.

    Parameters
    ----------
    path : str or Path
        A file that ``Noise.save`` or ``denoise-lab inspect --save-noise`` wrote.

    Returns
    -------
    noise : Noise
        To pass as ``noise=``, for images with the same units and channels.

    Examples
    --------
    >>> import tempfile
    >>> import denoise_lib as dl
    >>> noise = dl.estimate_noise(dl.add_noise(dl.sample("camera", 64), dl.GaussianNoise(20), 0))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     noise.save(f"{folder}/camera.json")
    ...     read_noise(f"{folder}/camera.json").sigma == noise.sigma
    True
    """
    noise = parse_json(read_limited(path, MOST_BYTES, WHAT), _NoiseFile, path, WHAT).noise
    if not noise.channels:
        raise FileError(f"{path} is not {WHAT} (it has no channels).")
    return noise
