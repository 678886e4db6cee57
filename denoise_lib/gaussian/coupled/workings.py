"""What the experts did to one picture, for drawing."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from denoise_lib.core.arrays import Mask, Planes
from denoise_lib.gaussian.coupled.guides import GUIDES
from denoise_lib.gaussian.coupled.model import Experts, Weights
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import StageResult
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import (
    BAND_SIZES,
    BLOCK,
    band_energies,
    cut_blocks,
    from_opponent,
    to_opponent,
)

CHANCE = 0.01
"""Pure noise has about this share of its blocks taken for structure."""


@dataclass(frozen=True)
class Opinion:
    """What a member proposed, and where it was believed."""

    title: str
    estimate: Planes
    trust: Weights
    """How much of a change in the member's value at a pixel the stage passes on to that pixel."""


@dataclass(frozen=True)
class StageWork:
    """One stage. Pictures are in levels, and maps have the picture's size."""

    scale: int
    estimate: Planes
    gain: Weights
    """The mean over the experts of w, the share of a response that is taken for noise."""
    opinion: Opinion | None


@dataclass(frozen=True)
class Trace:
    """One run of the experts. The last stage's estimate is the result that the run returned."""

    grain: GrainModel
    experts: Experts
    before: Planes
    stages: list[StageWork]
    neighbours: dict[int, Weights] = field(default_factory=dict)
    """By its offset, each neighbour's weight at each pixel, where the plane's own is 1."""


class Recorder:
    """Watches the stages of a run on ``before``."""

    def __init__(self, model: Experts, scale: Stabiliser, before: Planes) -> None:
        self.model, self.scale, self.before = model, scale, before
        self.stages: list[StageWork] = []
        self.neighbours: dict[int, Weights] = {}
        count, experts = model.filters.shape[:2]
        self.probes = np.zeros((count, 2, experts), np.float32)
        """For the mean gain, and for the trust in a member."""
        self.probes[:, 0] = 1 / experts
        for stage, place in enumerate(model.places):
            if place.guide is not None:
                # With the gains held, ∂u/∂D is −Oᵀ diag(w) Gₘ; a site's samples share its trace.
                overlaps = model.output_filters[stage] * model.guide_filters[place.guide]
                self.probes[stage, 1] = -overlaps.sum(axis=1) / (4 * model.channels)

    def add(self, result: StageResult) -> None:
        """Note the next stage."""
        place, (height, width) = self.model.places[len(self.stages)], self.before.shape[1:]

        def in_levels(estimate: Planes) -> Planes:
            return self.scale.restore(from_opponent(estimate[:, :height, :width]))

        side, opinion = 2 * place.scale, None
        gain, trust = result.probed.repeat(side, axis=1).repeat(side, axis=2)[:, :height, :width]
        if place.guide is not None and result.member is not None:
            opinion = Opinion(GUIDES[place.guide].title, in_levels(result.member), trust)
        self.stages.append(StageWork(place.scale, in_levels(result.estimate), gain, opinion))

    def trace(self, result: Planes) -> Trace:
        """All that was seen, of a run that returned ``result``."""
        stages = [*self.stages[:-1], replace(self.stages[-1], estimate=result)]
        return Trace(self.scale.grain, self.model, self.before, stages, self.neighbours)


def leftover_structure(before: Planes, after: Planes, grain: GrainModel) -> Mask:
    """The 16×16 blocks that lost more, in some band, than their noise can account for.

    It works on any filter's result. The mask has one entry for each whole block.
    """
    rows, columns = (length // BLOCK for length in before.shape[1:])
    if not rows or not columns:
        return np.zeros((rows, columns), bool)
    removed = (before - after) / replace(grain, curve=grain.curve.floored()).deviation(after)
    ratios = band_energies(cut_blocks(to_opponent(removed))) / grain.spectrum[:, None]
    limits: NDArray[np.float64] = special.chdtri(BAND_SIZES, CHANCE / grain.spectrum.size)
    return (ratios * BAND_SIZES > limits).any(axis=(0, 2)).reshape(rows, columns)
