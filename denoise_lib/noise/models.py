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
    """Replace a share ``density`` of the values (impulse paper, section 3.1).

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
    """Add white noise of deviation ``sigma``, in the image's own values (ensemble paper, eq. 1).

    The result is unclipped floats. With ``clip`` it keeps the image's type and range instead.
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
    """Like ``add_noise``, and also return the true impulse mask, in the image's shape."""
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
    """A noisy copy of ``image``. Several models apply in turn; alpha is left alone.

    All but impulses give unclipped floats. ``clip`` keeps the image's type and range after each
    model, as ``GaussianNoise(sigma, clip=True)`` does.

    >>> add_noise(np.zeros((2, 2), np.uint8), ImpulseNoise("salt", 1.0), rng=0).tolist()
    [[255, 255], [255, 255]]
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
