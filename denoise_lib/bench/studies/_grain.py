"""What the studies of grain removal share."""

from importlib.util import find_spec

import numpy as np
from scipy import ndimage

from denoise_lib.bench.entries import Entry
from denoise_lib.bench.measures import Outcome
from denoise_lib.pipeline.settings import Effort

HAS_BM3D = find_spec("bm3d") is not None


def told(effort: Effort = "normal") -> Entry:
    """Our method at this effort, given the true σ."""
    return Entry("gaussian", f"gaussian, {effort}", {"effort": effort}, told="sigma")


def light_change(outcome: Outcome) -> float:
    """How far the mean moved from the noisy picture's, either way, in per cent."""
    return float(100 * abs(outcome.restored.mean() / outcome.noisy.mean() - 1))


def over_best_blur(outcome: Outcome) -> float:
    """In dB, over the Gaussian blur whose width is the best in hindsight."""
    noisy, clean = outcome.noisy.astype(np.float32), outcome.clean.astype(np.float32)
    blurs = (ndimage.gaussian_filter(noisy, w, axes=(0, 1)) for w in np.geomspace(0.5, 6, 16))
    least = min(np.mean((blur - clean) ** 2) for blur in blurs)
    return float(10 * np.log10(least / np.mean((outcome.restored - clean) ** 2)))
