"""σ_NL from the noisy picture alone, and for each part of it, by Stein's estimate of the error.

For white Gaussian noise, (uᵢ − Nᵢ)² − σ² + 2σ² ∂uᵢ/∂Nᵢ has the same expectation as the squared
error of uᵢ (Stein, 1981). A second run, on a picture nudged by a random probe, gives the
derivatives (Ramani, Blu and Unser, 2008). The constants were chosen on BSDS500's training set.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Mask, Planes
from denoise_lib.gaussian.ensemble import shares
from denoise_lib.gaussian.prior import Floats

Solve = Callable[[float], Planes]
"""The ensemble of one picture, at any σ_NL."""

RATIOS = (math.inf, 2.0, 1.0, 0.25)
"""The values of σ_NL/σ that compete. Others between them add nothing."""

NUDGE = 0.1
"""The probe's size, against the noise's."""

PROBE_SIDE, PROBE_SEED = 128, 1981
"""The probe repeats, at a distance that no filter reaches, so that tiles agree on it."""

WINDOWS = {3.0: 0.15, 14.0: 0.85}
"""The Gaussians over which the estimate is averaged: each one's deviation in pixels, and share."""

REACH = 35
"""Where those windows are cut off."""

DOUBT = 0.015
"""An estimated error that is larger by this many σ² divides a result's weight by e."""


class Blend(NamedTuple):
    """The ensemble with a σ_NL that varies over the picture."""

    image: Planes
    trust: Floats
    """β of eq. 17 at each pixel: the share of non-local means, averaged over the results used."""


class Stein:
    """Judges the ensembles of a noisy picture, which ``prepare`` makes ready to solve.

    ``origin`` is where the planes start, if they are a tile of a larger picture.
    """

    def __init__(
        self,
        noisy: Planes,
        sigma: float,
        prepare: Callable[[Planes], Solve],
        origin: tuple[int, int] = (0, 0),
    ) -> None:
        self.noisy, self.sigma, self._probe = noisy, sigma, _probe(noisy.shape, origin)
        self._solve = prepare(noisy)
        self._solve_nudged = prepare(noisy + np.float32(NUDGE * sigma) * self._probe)

    def judge(self, sigma_nl: float) -> tuple[Planes, Planes]:
        """The ensemble at this σ_NL, and the estimate of each sample's squared error, in σ²."""
        result, sigma = self._solve(sigma_nl), np.float32(self.sigma)
        slope = self._probe * (self._solve_nudged(sigma_nl) - result) / (NUDGE * sigma)
        return result, ((result - self.noisy) / sigma) ** 2 - 1 + 2 * slope

    def blend(self, valid: Mask | None = None) -> Blend:
        """At each pixel, favour the results that seem to err least around it.

        Only the ``valid`` samples hold noise, so only they are evidence.
        """
        results, errors = zip(*(self.judge(ratio * self.sigma) for ratio in RATIOS), strict=True)
        evidence = np.mean(errors if valid is None else np.where(valid, errors, 0), axis=1)
        nearby = sum(
            share * ndimage.gaussian_filter(evidence, width, radius=REACH, axes=(1, 2))
            for width, share in WINDOWS.items()
        )
        weights = np.exp((np.min(nearby, axis=0) - nearby) / DOUBT)
        weights /= weights.sum(axis=0)
        changes = np.einsum("kyx,kcyx->cyx", weights, np.subtract(results, self.noisy))
        betas = np.array([shares([1, ratio])[1] for ratio in RATIOS], np.float32)
        return Blend(self.noisy + changes, np.tensordot(betas, weights, 1))


def _probe(shape: tuple[int, ...], origin: tuple[int, int]) -> Planes:
    """±1 for each sample, by its place in the whole picture."""
    signs = np.random.default_rng(PROBE_SEED).choice([-1, 1], (shape[0], PROBE_SIDE, PROBE_SIDE))
    rows, columns = (
        (start + np.arange(length)) % PROBE_SIDE
        for start, length in zip(origin, shape[1:], strict=True)
    )
    return signs.astype(np.float32)[:, rows[:, None], columns]
