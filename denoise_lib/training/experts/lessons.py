"""What noisy planes can teach, as in Noise2Noise (Lehtinen and others, 2018).

A plane's neighbours show its scene under other noise. So an estimate that comes closer to them
comes closer to the truth, wherever they agree with the plane.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts, conditions
from denoise_lib.gaussian.coupled.neighbours import as_members, weighed
from denoise_lib.gaussian.coupled.removal import remove_grain
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.sequence.members import Neighbour
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.grain_model import GrainModel

ANCHOR = 0.25
"""The weight of the shipped experts' own estimate in a label, where a plane that agrees has 1.
Where none agrees, as on a flash, they are thus taught to stay as they are."""

BLOCK = 16
SURE, LEAST_GAIN = 2.0, 0.02
"""A gain counts if it is so many standard errors, over the held-out blocks, and so many dB."""


class Square(NamedTuple):
    """A part of a plane with no gaps, whose side is a multiple of ``BLOCK``."""

    noisy: Planes
    neighbours: Sequence[Neighbour]
    grain: GrainModel

    def cleaned(self, model: Experts | SeriesExperts) -> Planes:
        """As a run would clean it."""
        grain = replace(self.grain, channels=tuple(range(len(self.noisy))))
        return remove_grain(self.noisy, [grain], lambda _: model, neighbours=self.neighbours)


class Lesson(NamedTuple):
    """A square, with the mean of the neighbours that it does not get to see."""

    square: Square
    mean: Planes
    planes: Planes
    """How many of them agree with each pixel."""
    estimate: Planes
    """The shipped experts'."""

    @property
    def label(self) -> Planes:
        """What the experts are taught to give."""
        return self.estimate + (self.mean - self.estimate) * self.planes / (self.planes + ANCHOR)


def lesson(
    square: Square, model: Experts | SeriesExperts, judge: SeriesExperts, rng: Rng
) -> Lesson:
    """Experts for a series are shown about half of the neighbours, and others none."""
    noisy, neighbours, grain = square
    order = rng.permutation(len(neighbours)).tolist()
    shown = len(order) // 2 if isinstance(model, SeriesExperts) else 0
    given, hidden = ([neighbours[n] for n in part] for part in (order[:shown], order[shown:]))
    scale = Stabiliser(grain)
    members = as_members(noisy, hidden, scale, None)
    agreement = weighed(judge, noisy, members, scale, conditions(grain), None).agreement
    weights = agreement * members.counts
    planes = weights.sum(axis=0)
    change = (weights * members.differences).sum(axis=0) / (planes + 1e-6)
    seen = square._replace(neighbours=given)
    return Lesson(seen, noisy + change * members.deviation, planes, seen.cleaned(model))


def gain(model: Experts | SeriesExperts, lessons: Sequence[Lesson]) -> float:
    """In dB over the shipped experts, on lessons that it was not taught; 0 unless that is sure.

    The mean's own noise is in both errors, and is taken out: the plane and a mean of n others
    differ by n + 1 times its variance.
    """
    sums = []
    for square, mean, planes, estimate in lessons:
        own_noise = (square.noisy - mean) / np.sqrt(planes + 1)
        errors = np.square([estimate - mean, square.cleaned(model) - mean, own_noise])
        errors = (errors * planes / (planes + 1)).mean(axis=1) / square.grain.sigma**2
        blocks = errors.reshape(3, -1, BLOCK, errors.shape[2] // BLOCK, BLOCK)
        sums.append(blocks.mean(axis=(2, 4)).reshape(3, -1))
    old, new, own = np.hstack(sums)
    saved = old - new
    if not saved.mean() > SURE * saved.std() / len(saved) ** 0.5:
        return 0.0
    left = max((new - own).mean(), 2 * (new - own).std() / len(new) ** 0.5, saved.mean() / 3)
    decibels = float(10 * np.log10(1 + saved.mean() / left))
    return decibels if decibels >= LEAST_GAIN else 0.0
