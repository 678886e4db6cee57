"""One picture under one level of Gaussian noise, and the ensemble paper's filters on it."""

import math
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import PEAK, Image, Planes, from_planes, to_planes
from denoise_lib.files.priors import shipped_prior
from denoise_lib.files.tunings import shipped_tuning
from denoise_lib.gaussian.blind import Blend, Solve, Stein
from denoise_lib.gaussian.ensemble import Observation, pseudo_observation
from denoise_lib.gaussian.foe import fields_of_experts
from denoise_lib.gaussian.nlm import non_local_means, pixel_weights
from denoise_lib.metrics.quality import Score, score
from denoise_lib.noise.models import GaussianNoise, add_noise


class EnsembleTrial:
    """Adds noise to a grey or RGB picture on the 0–255 scale. Each member is computed once."""

    def __init__(self, clean: Image, sigma: float, seed: int = 0) -> None:
        self.clean, self.sigma = clean, sigma
        self.noisy = add_noise(clean, GaussianNoise(sigma), seed)
        self._observed = Observation(to_planes(self.noisy), sigma)

    @cached_property
    def nlm(self) -> Image:
        """D_NL."""
        return from_planes(non_local_means(self._observed.image, self.sigma))

    @cached_property
    def foe(self) -> Image:
        """Fields of Experts alone."""
        weight = shipped_tuning().weight(self.sigma)
        return from_planes(fields_of_experts(*self._observed, weight, shipped_prior()))

    @cached_property
    def blind(self) -> Image:
        """The ensemble with ``sigma_nl="blind"``."""
        return from_planes(self._blend.image)

    @property
    def trust(self) -> NDArray[np.float32]:
        """The share β that non-local means has in ``blind`` at each pixel."""
        return self._blend.trust

    def ensemble(self, sigma_nl: float) -> Image:
        """Fields of Experts on the pseudo-observation."""
        return from_planes(self._solve(self._observed.image, to_planes(self.nlm), sigma_nl))

    def true_and_estimated(self, sigma_nl: float) -> tuple[float, float]:
        """The ensemble's PSNR, and Stein's estimate of it: NaN if that finds no error at all."""
        result, errors = self._clipped.judge(sigma_nl)
        error = self.sigma**2 * float(errors.mean(dtype=np.float64))
        estimate = 10 * math.log10(PEAK**2 / error) if error > 0 else math.nan
        return self.score(from_planes(result)).psnr, estimate

    def stages(self, sigma_nl: float) -> dict[str, Image]:
        """The four pictures of the paper's Fig. 4."""
        ensemble = self.ensemble(sigma_nl)
        return {"Noisy": self.noisy, "NLM": self.nlm, "FoE": self.foe, "Ensemble": ensemble}

    def score(self, picture: Image) -> Score:
        """As the paper scores: a result is clipped to the range, the noisy picture is not."""
        scored = picture if picture is self.noisy else picture.clip(0, PEAK)
        return score(self.clean, scored, data_range=PEAK)

    def weights(self, row: int, column: int) -> NDArray[np.float64]:
        """How much each pixel of its window counts in one pixel's non-local mean."""
        return pixel_weights(self._observed.image, row, column, self.sigma)

    @cached_property
    def _blend(self) -> Blend:
        return Stein(*self._observed, self._prepare).blend()

    @cached_property
    def _clipped(self) -> Stein:
        def prepare(noisy: Planes) -> Solve:
            solve = self._prepare(noisy)
            return lambda sigma_nl: solve(sigma_nl).clip(0, PEAK)

        return Stein(*self._observed, prepare)

    def _prepare(self, noisy: Planes) -> Solve:
        return partial(self._solve, noisy, non_local_means(noisy, self.sigma))

    def _solve(self, noisy: Planes, nlm: Planes, sigma_nl: float) -> Planes:
        pseudo = pseudo_observation(Observation(noisy, self.sigma), [Observation(nlm, sigma_nl)])
        weight = shipped_tuning().weight(self.sigma, sigma_nl)
        return fields_of_experts(*pseudo, weight, shipped_prior())
