"""Noisy crops with their clean originals, as the experts will meet them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.model import Weights, conditions
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import to_opponent
from denoise_lib.training.simulation.chance import cloud, log_uniform
from denoise_lib.training.simulation.studio import Studio
from denoise_lib.training.simulation.truth import Exposure

SHARES = {
    (1, "white"): {"white": 9, "counted": 1},
    (3, "white"): {"white": 9, "counted": 1},
    (1, "detector"): {
        "counted": 66,
        "scanned": 6,
        "even": 8,
        "speckled": 3,
        "processed": 7,
        "enlarged": 7,
        "real": 3,
    },
    (3, "detector"): {
        "real": 60,
        "phone": 8,
        "processed": 13,
        "counted": 13,
        "even": 3,
        "enlarged": 3,
    },
}
"""How often each set of experts meets each kind of exposure."""

EXPOSURE_SIDE = 160
"""Large enough to be diagnosed, and to give several crops."""

POOL, CROPS_EACH = 160, 5
DISTRUSTED_SHARE = 0.08

Diagnose = Callable[[Planes], GrainModel | None]


class Example(NamedTuple):
    """A crop in levels, less the first level of its curve, and all that the experts are given."""

    noisy: Planes
    clean: Planes
    start: Planes
    """The noisy crop, stabilised and in opponent colours."""
    trust: Planes
    hints: Weights
    told: Weights
    pieces: Weights
    units: Weights
    variance: Weights
    """The true variance of each sample."""


class Examples:
    """Crops from a pool of exposures, which is renewed as it is drawn on.

    With ``diagnose`` the experts are told its estimate of the noise, so that they learn to
    forgive its errors.
    """

    def __init__(
        self, studio: Studio, channels: int, purpose: str, rng: Rng, diagnose: Diagnose | None
    ) -> None:
        self.studio, self.channels, self.rng, self.diagnose = studio, channels, rng, diagnose
        self.shares = SHARES[channels, purpose]
        self._pool: list[tuple[Exposure, GrainModel]] = []
        self._drawn = 0

    def draw(self, side: int) -> Example:
        """One crop."""
        rng = self.rng
        if len(self._pool) < POOL or self._drawn % CROPS_EACH == 0:
            made = self.studio.expose(self.shares, EXPOSURE_SIDE, self.channels, rng)
            assert made.grain
            found = self.diagnose(made.noisy) if self.diagnose and rng.random() < 0.85 else None
            told = found or _blurred(made.grain, rng)
            self._pool = [
                *self._pool[1 - POOL :],
                (made, replace(told, developed=made.grain.developed)),
            ]
        self._drawn += 1
        made, told = self._pool[rng.integers(len(self._pool))]
        top, left = (rng.integers(length - side + 1) for length in made.noisy.shape[1:])
        crop = np.s_[:, top : top + side, left : left + side]
        return example(replace(made, noisy=made.noisy[crop], clean=made.clean[crop]), told, rng)


def example(made: Exposure, told: GrainModel, rng: Rng) -> Example:
    """``made`` as the experts see it; in a few, some samples are lost and roughly filled in."""
    assert made.grain
    noisy, trust, lost = made.noisy, np.ones(made.noisy.shape, np.float32), 0.0
    if rng.random() < DISTRUSTED_SHARE:
        lost, side = log_uniform(rng, 0.02, 0.6), noisy.shape[1]
        hit = rng.random(noisy.shape[1:] if rng.random() < 0.6 else noisy.shape) < lost
        if rng.random() < 0.25:  # a gap, and not impulses
            hit = cloud(side, rng, 15, 4) > rng.uniform(0.3, 1.5)
        trust -= hit
        lost = float(hit.mean())
        near, far = (
            ndimage.gaussian_filter([trust, trust * noisy], s, axes=(2, 3)) for s in (0.7, 4)
        )
        weights, sums = near + 1e-2 * far
        noisy = np.where(hit, (sums + 1e-8 * noisy.mean()) / (weights + 1e-8), noisy)
    scale = Stabiliser(told)
    return Example(
        noisy - scale.origin,
        made.clean - scale.origin,
        to_opponent(scale.stabilise(noisy)),
        trust,
        scale.hints(noisy),
        conditions(told, lost),
        scale.pieces,
        scale.units,
        made.grain.deviation(made.clean) ** 2,
    )


def _blurred(grain: GrainModel, rng: Rng) -> GrainModel:
    """The truth, with errors such as a diagnosis makes."""
    levels, variances = grain.curve.levels, grain.curve.variances
    errors = rng.normal(0, 0.1) + np.linspace(rng.normal(0, 0.1), rng.normal(0, 0.1), len(levels))
    grain = replace(grain, curve=Curve(levels, variances * np.exp(errors)))
    if grain.is_white:
        return grain
    errors = rng.normal(0, (0.25, 0.15, 0.1, 0.05, 0.1), grain.spectrum.shape)
    return replace(grain, spectrum=grain.spectrum * np.exp(errors))
