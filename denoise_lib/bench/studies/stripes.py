"""Stripes of several kinds, laid over the usual grey benchmark."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import NOISY, Entry
from denoise_lib.bench.study import Part, Study
from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.noise.models import Corrupted

WHITE, OFFSETS, GAINS = 3.0, 10.0, 0.05
"""Standard deviations."""

FADING_BLUR = (50, 1)
"""In rows and columns: what turns white noise into stripes that fade."""

ALGOTOM: dict[str, dict[str, Any]] = {
    "normalization": {"sigma": 3, "sort": False},
    "fft": {"u": 30, "n": 1, "v": 1},
    "regularization": {"alpha": 0.04, "apply_log": False, "sort": False},
    "filtering": {"sigma": 1, "size": 15},
    "wavelet_fft": {"level": 3, "size": 1},
}
"""Its five best filters, each with the settings that did best on Set12 with column offsets."""


def offsets(picture: Image, rng: Generator) -> Image:
    """One for each column."""
    return picture + rng.normal(0, OFFSETS, picture.shape[1])


def gains(picture: Image, rng: Generator) -> Image:
    """One for each column."""
    return picture * rng.normal(1, GAINS, picture.shape[1])


def fading(picture: Image, rng: Generator) -> Image:
    """Curtains, as strong as the offsets."""
    field = ndimage.gaussian_filter(rng.normal(size=picture.shape), FADING_BLUR)
    return picture + OFFSETS * field / field.std()


def bad_columns(picture: Image, rng: Generator) -> Image:
    """One in a hundred is stuck, at any value."""
    chosen = rng.choice(picture.shape[1], -(-picture.shape[1] // 100), replace=False)
    picture[:, chosen] = rng.uniform(0, PEAK, len(chosen))
    return picture


def striped(kind: Callable[[Image, Generator], Image], clean: Image, rng: Generator) -> Corrupted:
    """White noise and then the stripes, neither clipped nor rounded."""
    noisy = kind(clean + rng.normal(0, WHITE, clean.shape), rng)
    return Corrupted(noisy.astype(np.float32), np.zeros(clean.shape, bool))


def algotom(noisy: Image, filter: str, **settings: Any) -> Image:
    """One of the stripe filters of Vo and others (2021)."""
    removal = import_module("algotom.prep.removal")
    return getattr(removal, f"remove_stripe_based_{filter}")(noisy, **settings)


def study() -> Study:
    """algotom takes part if it is installed. It leaves the white noise, as ``stripes`` does."""
    peers = [
        Entry(algotom, f"algotom, {name}", {"filter": name, **settings})
        for name, settings in ALGOTOM.items()
        if find_spec("algotom")
    ]
    ours = [Entry("auto", "auto, also stripes", {"also": "stripes"}), Entry("stripes")]
    first, *others = (
        Condition(partial(striped, kind), name=kind.__name__.replace("_", " "))
        for kind in (offsets, gains, fading, bad_columns)
    )
    return Study(
        "Set12",
        metrics=["psnr", "ssim"],
        name="stripes",
        title="Stripes, blind",
        description=(
            f"Over white noise of {WHITE:g}: column offsets and fading stripes of deviation "
            f"{OFFSETS:g}, column gains of {GAINS:.0%}, and 1% of stuck columns. algotom's "
            "settings were chosen for the offsets, on these pictures."
        ),
        parts=[
            Part("Column offsets", noise=first, methods=[NOISY, *ours, *peers]),
            Part("Other stripes", noise=others, methods=[NOISY, "stripes", *peers[:2]]),
        ],
    )
