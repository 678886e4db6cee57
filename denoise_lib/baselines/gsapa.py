"""GSAPA, the generalized synthesis and analysis prior algorithm (Aggarwal and Majumdar, 2014)."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from denoise_lib.core.arrays import Planes

WEIGHT = 0.55
"""λ. A lone impulse costs 4λ to keep and 1 to remove, so nothing below 0.25 works."""

THRESHOLD = 200.0
"""1/μ, in levels. It sets only the speed, which is best near the height of an impulse."""

ITERATIONS = 20


def gsapa(
    planes: Planes,
    weight: float = WEIGHT,
    threshold: float = THRESHOLD,
    iterations: int = ITERATIONS,
) -> Planes:
    """Minimise ‖Y − X‖₁ + λ‖DX‖₁ in each channel, with D the finite differences, by split Bregman.

    Written without the original paper. The impulse paper confirms only that it is a sparsity
    prior solved by split Bregman. Not confirmed: that the analysis form was the one compared, the
    choice of D, and the settings, which we tuned on training pictures (λ from 0.45 to 0.65).
    """
    return np.stack([_solve(plane, weight, threshold, iterations) for plane in planes])


def _solve(
    y: NDArray[np.float32], weight: float, threshold: float, iterations: int
) -> NDArray[np.float32]:
    height, width = y.shape
    # With mirrored borders, I + DᵀD is diagonal in the cosine basis.
    down, across = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in (height, width))
    inverse = (1 / (1 + down[:, None] + across)).astype(np.float32)
    fit, vertical, horizontal = (
        np.zeros(shape, np.float32) for shape in (y.shape, (height - 1, width), (height, width - 1))
    )
    x = y.copy()
    for _ in range(iterations):
        # The step that solves (I + DᵀD)·step = the pull of the two sparse terms.
        pull = _pull(x - y, fit, threshold)
        edge = _pull(x[1:] - x[:-1], vertical, weight * threshold)
        pull[1:] += edge
        pull[:-1] -= edge
        edge = _pull(x[:, 1:] - x[:, :-1], horizontal, weight * threshold)
        pull[:, 1:] += edge
        pull[:, :-1] -= edge
        x += fft.idctn(fft.dctn(pull, overwrite_x=True) * inverse, overwrite_x=True)
    return x


def _pull(
    term: NDArray[np.float32], bregman: NDArray[np.float32], threshold: float
) -> NDArray[np.float32]:
    """Update ``bregman``, and return how far ``term`` is from its new target.

    With v = term + b, soft thresholding gives d = v − clip(v), and the new b is clip(v). The
    target is d − b, which lies (old b − 2 × new b) from the term.
    """
    pull = bregman.copy()
    np.clip(term + bregman, -threshold, threshold, out=bregman)
    pull -= 2 * bregman
    return pull
