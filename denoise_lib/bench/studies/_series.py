"""What the studies of movies and volumes share."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from denoise_lib.bench.entries import Entry
from denoise_lib.bench.measures import Outcome
from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.pipeline.api import denoise

ALONE = Entry("auto", "auto, each plane alone", {"across": ""})


def bm4d(noisy: Image, sigma: float) -> Image:
    """Maggioni and others' filter, through their package, on one thread."""
    package = import_module("bm4d")
    profile = package.BM4DProfile()
    profile.num_threads = 1
    volume = package.bm4d(np.moveaxis(noisy, 0, -1) / PEAK, sigma / PEAK, profile)
    return np.moveaxis(volume, -1, 0) * PEAK


PEERS = [Entry(bm4d, told="sigma")] * (find_spec("bm4d") is not None)


def plane_scores(outcome: Outcome, result: Image, is_scaled: bool = False) -> NDArray[np.float64]:
    """Each plane's PSNR, if ``is_scaled`` after it is multiplied to the truth's mean."""
    clean, result = (np.reshape(each, (len(each), -1)) * 1.0 for each in (outcome.clean, result))
    if is_scaled:
        result *= clean.mean(axis=1, keepdims=True) / result.mean(axis=1, keepdims=True)
    return 10 * np.log10(outcome.data_range**2 / np.mean((result - clean) ** 2, axis=1))


def gains_over_alone(outcome: Outcome, is_scaled: bool = False) -> NDArray[np.float64]:
    """In dB, for each plane."""
    top = outcome.data_range
    alone = denoise(outcome.noisy, axes=outcome.axes, across="", data_range=top, threads=1)
    scores = (plane_scores(outcome, x, is_scaled) for x in (outcome.restored, alone.clip(0, top)))
    return np.subtract(*scores)


def plane_light_change(outcome: Outcome) -> float:
    """The most that any plane's mean moved from the noisy one's, either way, in per cent."""
    pairs = zip(outcome.restored, outcome.noisy, strict=True)
    return max(100 * abs(float(after.mean() / before.mean()) - 1) for after, before in pairs)
