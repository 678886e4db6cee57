"""The noise of a study: what is done to a clean picture, and what the results call it."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass, replace

import numpy as np
import PIL.Image

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError
from denoise_lib.noise.models import Corrupted, GaussianNoise, ImpulseNoise, NoiseModel, corrupt

Damage = Callable[[Image, np.random.Generator], Corrupted]
"""A noise model of one's own. It gets a copy of the clean picture."""


@dataclass(frozen=True)
class Condition:
    """The noise in one cell of a study. ``Condition()`` is no noise at all.

    Parameters
    ----------
    noise : noise model, list of them, or callable, optional
        Models apply in turn. A function takes ``(clean, rng)``, and returns the noisy picture and
        the mask of its impulses.
    jpeg : int, optional
        Then save as JPEG of this quality, from 1 to 100. Chroma is subsampled 4:2:0, as most
        programs do.
    name : str, optional
        What the results call this noise. A function needs one.
    level : float, optional
        Its level in the results; by default the last model's density or sigma.

    Notes
    -----
    In a study's file, ``noise`` has the keys ``kind``, ``density``, ``sigma``, ``clip`` and
    ``jpeg``. With both levels, the Gaussian noise goes under the impulses.

    Examples
    --------
    >>> Condition(ImpulseNoise("uniform", 0.1), jpeg=90).label
    ('uniform, JPEG 90', 0.1)
    >>> Condition(GaussianNoise(25, clip=True)).label
    ('gaussian, clipped', 25.0)
    """

    noise: NoiseModel | Sequence[NoiseModel] | Damage = ()
    jpeg: int | None = None
    name: str | None = None
    level: float | None = None

    def __post_init__(self) -> None:
        if callable(self.noise) and not self.name:
            raise InputError("Noise that a function makes needs a name: Condition(f, name=...).")
        if strays := [model for model in self.models if not isinstance(model, NoiseModel)]:
            raise InputError(
                f"Noise is a model such as ImpulseNoise or GaussianNoise, not {strays[0]!r}."
            )
        if self.jpeg is not None and not 1 <= self.jpeg <= 100:
            raise InputError(f"The JPEG quality goes from 1 to 100, not {self.jpeg}.")

    @property
    def models(self) -> tuple[NoiseModel, ...]:
        """The noise models, in order; none if a function makes the noise."""
        if callable(self.noise):
            return ()
        return tuple(self.noise) if isinstance(self.noise, list | tuple) else (self.noise,)  # type: ignore[return-value]

    @property
    def sigma(self) -> float:
        """The true deviation of all the Gaussian noise."""
        return sum(m.sigma**2 for m in self.models if isinstance(m, GaussianNoise)) ** 0.5

    @property
    def density(self) -> float:
        """The true density of all the impulses."""
        spared = [1 - m.density for m in self.models if isinstance(m, ImpulseNoise)]
        return round(1 - float(np.prod(spared)), 12)

    @property
    def label(self) -> tuple[str, float]:
        """The ``noise`` and ``level`` columns. The level is that of the last model."""
        *earlier, (name, level) = [_label(model) for model in self.models] or [("none", 0.0)]
        name = " + ".join([*(f"{kind} {amount:g}" for kind, amount in earlier), name])
        name = (self.name or name) + (f", JPEG {self.jpeg}" if self.jpeg else "")
        return name, float(level if self.level is None else self.level)

    def apply(
        self, clean: Image, rng: np.random.Generator, data_range: float, axes: str | None = None
    ) -> Corrupted:
        """The noisy picture, and where the impulses are."""
        if callable(self.noise):
            noisy, mask = self.noise(clean.copy(), rng)
        else:
            models = self.models
            if self.jpeg:  # a JPEG file holds no values outside its range
                models = tuple(
                    replace(m, clip=True) if isinstance(m, GaussianNoise) else m for m in models
                )
            noisy, mask = corrupt(clean, models, rng, axes=axes, data_range=data_range)
        return Corrupted(_through_jpeg(noisy, self.jpeg) if self.jpeg else noisy, mask)


def _label(model: NoiseModel) -> tuple[str, float]:
    if isinstance(model, ImpulseNoise):
        return model.kind, model.density
    if isinstance(model, GaussianNoise):
        return "gaussian, clipped" if model.clip else "gaussian", model.sigma
    return repr(model) if is_dataclass(model) else type(model).__name__, 0.0


def _through_jpeg(picture: Image, quality: int) -> Image:
    if picture.dtype != np.uint8:
        raise InputError(f"JPEG holds 8-bit pictures, not {picture.dtype}. Leave out jpeg.")
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return np.array(PIL.Image.open(file))
