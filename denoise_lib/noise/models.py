"""The noise models of both papers, as values, and the calls that add any model to an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image, Mask, as_image, cast
from denoise_lib.core.axes import Layout, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.ranges import required_range
from denoise_lib.noise.detectors import Effect, Rng, Values

ImpulseKind = Literal[
    "salt-and-pepper", "uniform", "correlated", "salt", "pepper", "black-and-white", "grey"
]
IMPULSE_KINDS: tuple[ImpulseKind, ...] = get_args(ImpulseKind)
PAPER_KINDS = IMPULSE_KINDS[:3]

Seed = int | np.random.Generator | np.random.SeedSequence | None


@dataclass(frozen=True)
class ImpulseNoise:
    """Impulse noise, such as salt and pepper: some values are replaced.

    Parameters
    ----------
    kind : str
        One of these. The first three are those of [1]_.

        ===================  ===========  ================================
        kind                 hits         with
        ===================  ===========  ================================
        ``salt-and-pepper``  each sample  0 or the top of the range
        ``uniform``          each sample  any value
        ``correlated``       each pixel   any value in each channel
        ``salt``             each pixel   white
        ``pepper``           each pixel   black
        ``black-and-white``  each pixel   black or white
        ``grey``             each pixel   any one value for all channels
        ===================  ===========  ================================
    density : float
        The chance of each hit, from 0 to 1.

    References
    ----------
    .. [1] Fajardo-Delgado and others, Genetic Programming to Remove Impulse Noise in Color Images,
       Applied Sciences 14(1), 126, 2024, section 3.1. :DOI:`10.3390/app14010126`

    Examples
    --------
    >>> add_noise(np.zeros((2, 2), np.uint8), ImpulseNoise("salt", 1.0)).tolist()
    [[255, 255], [255, 255]]
    """

    kind: ImpulseKind
    density: float

    def __post_init__(self) -> None:
        if self.kind not in IMPULSE_KINDS:
            kinds = ", ".join(IMPULSE_KINDS)
            raise InputError(f"There is no impulse noise {self.kind!r}. Choose from: {kinds}.")
        if not 0 <= self.density <= 1:
            raise InputError(f"The density is a share from 0 to 1, not {self.density}.")


@dataclass(frozen=True)
class GaussianNoise:
    """Additive white Gaussian noise, as in [1]_.

    Parameters
    ----------
    sigma : float
        The standard deviation, in the image's own values.
    clip : bool, optional
        Keep the image's type and range. By default the result is unclipped floats.

    References
    ----------
    .. [1] Oh, Bayesian ensemble learning for image denoising, 2013, eq. 1. :arXiv:`1308.1374`

    Examples
    --------
    >>> round(add_noise(np.zeros((200, 200)), GaussianNoise(25), rng=0).std())
    25
    """

    sigma: float
    clip: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.sigma < math.inf:
            raise InputError(f"sigma must be zero or a positive number, not {self.sigma}.")

    def apply(self, values: Values, rng: Rng) -> Values:
        """Add the noise, unclipped."""
        return values + rng.normal(0, self.sigma, values.shape)


NoiseModel = ImpulseNoise | Effect


class Corrupted(NamedTuple):
    """A noisy image, and the samples that impulses hit (a few may have kept their value)."""

    image: Image
    mask: Mask


def corrupt(
    image: ArrayLike,
    noise: NoiseModel | Sequence[NoiseModel],
    rng: Seed = None,
    *,
    axes: str | None = None,
    data_range: float | None = None,
    clip: bool = False,
) -> Corrupted:
    """Like ``add_noise``, and also say where the impulses are.

    Parameters
    ----------
    image, noise, rng, axes, data_range, clip
        As for ``add_noise``.

    Returns
    -------
    image : ndarray
        The noisy copy.
    mask : ndarray of bool
        The samples that impulses hit, in the image's shape. A few may have kept their value.

    Examples
    --------
    >>> noisy, mask = corrupt(np.zeros((9, 9), np.uint8), ImpulseNoise("salt", 0.2), rng=0)
    >>> np.array_equal(mask, noisy == 255)
    True
    """
    clean = as_image(image)
    layout = Layout(resolve_axes(clean.shape, axes))
    generator = np.random.default_rng(rng)
    noisy, mask = clean.copy(), np.zeros(clean.shape, bool)
    for model in noise if isinstance(noise, Sequence) else [noise]:
        if isinstance(model, ImpulseNoise):
            top = required_range(clean, data_range)
            layout.channels(mask)[_strike(layout.channels(noisy), model, top, generator)] = True
        elif isinstance(model, Effect):
            noisy = noisy.astype(np.float64)
            samples = layout.channels(noisy)
            samples[:] = model.apply(samples, generator)
            if clip or (isinstance(model, GaussianNoise) and model.clip):
                if data_range is not None or clean.dtype.kind == "f":
                    samples.clip(0, required_range(clean, data_range), out=samples)
                noisy = cast(noisy, clean.dtype)
        else:
            raise InputError(
                "Noise is a model such as ImpulseNoise, GaussianNoise or PhotonNoise, or a value "
                f"with a method apply(values, rng); not {noise!r}."
            )
    return Corrupted(noisy, mask)


def add_noise(
    image: ArrayLike,
    noise: NoiseModel | Sequence[NoiseModel],
    rng: Seed = None,
    *,
    axes: str | None = None,
    data_range: float | None = None,
    clip: bool = False,
) -> Image:
    """Add simulated noise to a copy of an image. Alpha is left alone.

    Parameters
    ----------
    image : array_like
        The clean image.
    noise : noise model, or a list of them
        Such as ``GaussianNoise`` or ``PhotonNoise``; a list applies in turn. Any value with a
        method ``apply(values, rng)`` is a model too. It gets float64 values shaped
        (..., height, width, colours), and returns noisy ones.
    rng : int or numpy.random.Generator, optional
        A seed gives the same noise each time.
    axes : str, optional
        As for ``denoise``.
    data_range : float, optional
        White. Impulses need it unless the image is uint8, or floats within 0–1.
    clip : bool, optional
        Keep the image's type and range after each model.

    Returns
    -------
    noisy : ndarray
        In the image's type under impulses alone or ``clip``; otherwise unclipped floats.

    Examples
    --------
    >>> both = [GaussianNoise(15, clip=True), ImpulseNoise("uniform", 0.1)]
    >>> add_noise(np.full((4, 4), 100, np.uint8), both, rng=0).dtype
    dtype('uint8')
    """
    return corrupt(image, noise, rng, axes=axes, data_range=data_range, clip=clip).image


def _strike(samples: Image, noise: ImpulseNoise, top: float, rng: np.random.Generator) -> Mask:
    """Put impulses into ``samples``, whose last axis is colour, and return where."""
    each_sample, each_pixel = samples.shape, (*samples.shape[:-1], 1)
    hits_samples = noise.kind in ("salt-and-pepper", "uniform")
    hit = rng.random(each_sample if hits_samples else each_pixel) < noise.density
    draw = rng.random(each_sample if noise.kind in PAPER_KINDS else each_pixel)
    if noise.kind in ("salt", "pepper"):
        values = np.full(each_pixel, top if noise.kind == "salt" else 0.0)
    elif noise.kind in ("salt-and-pepper", "black-and-white"):
        values = top * (draw < 0.5)
    else:
        values = top * draw if samples.dtype.kind == "f" else np.floor((top + 1) * draw)
    np.copyto(samples, cast(values, samples.dtype), where=hit)
    return np.broadcast_to(hit, each_sample)
