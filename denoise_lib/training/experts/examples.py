"""Noisy pictures with their clean originals, as the experts will meet them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis.likeness import Look, compare, flow_between
from denoise_lib.diagnosis.series import LEVELS
from denoise_lib.gaussian.coupled.model import Weights, conditions
from denoise_lib.gaussian.coupled.neighbours import as_members
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.sequence.members import REACH, Neighbour
from denoise_lib.gaussian.sequence.motion import Flow, way_to
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.training.simulation.chance import cloud, log_uniform, pick
from denoise_lib.training.simulation.movies import expose_series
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

SIDE, SERIES_SIDE = 160, 128
"""Large enough to be diagnosed, and to give several crops."""

TARGETS = 4
"""How many planes of a series become examples."""

DISTRUSTED_SHARE = 0.08

Diagnose = Callable[[Planes], GrainModel | None]

Example = dict[str, Weights]
"""All that the experts are given of a picture, and its truth: see ``example``."""


@dataclass(frozen=True)
class Examples:
    """Draws examples for one set of experts: ``white``, ``detector`` or ``series``.

    With ``diagnose`` the experts are told its estimate of the noise, so that they learn to
    forgive its errors.
    """

    studio: Studio
    channels: int
    purpose: str
    diagnose: Diagnose | None

    def __call__(self, rng: Rng) -> list[Example]:
        """A few, all of one size."""
        if self.purpose == "series":
            return self._series(rng)
        made = self.studio.expose(SHARES[self.channels, self.purpose], SIDE, self.channels, rng)
        margins = [(0, 0), *((0, SIDE - length) for length in made.noisy.shape[1:])]
        told = self._told(made, made.noisy, rng, 0.85)
        noisy, clean = (np.pad(each, margins, "symmetric") for each in (made.noisy, made.clean))
        return [example(replace(made, noisy=noisy, clean=clean), told, rng)]

    def _series(self, rng: Rng) -> list[Example]:
        count = rng.integers(*pick(rng, {(2, 6): 3, (6, 14): 4, (14, 2 * REACH + 4): 3}))
        made = expose_series(self.studio, int(count), SERIES_SIDE, self.channels, rng)
        noisy, clean = (
            each.reshape(self.channels, -1, SERIES_SIDE, SERIES_SIDE).swapaxes(0, 1)
            for each in (made.noisy, made.clean)
        )
        told = self._told(made, made.noisy[:, : 3 * SERIES_SIDE], rng, 0.35)
        aligner = Aligner(noisy, told)
        return [
            example(replace(made, noisy=noisy[n], clean=clean[n]), told, rng, aligner.near(n))
            for n in rng.permutation(len(noisy))[:TARGETS].tolist()
        ]

    def _told(self, made: Exposure, seen: Planes, rng: Rng, diagnosed: float) -> GrainModel:
        assert made.grain
        found = self.diagnose(seen) if self.diagnose and rng.random() < diagnosed else None
        return replace(found or _blurred(made.grain, rng), developed=made.grain.developed)


class Aligner:
    """Aligns the planes of (planes, channels, rows, columns) as a run does, but refuses none."""

    def __init__(self, stack: Planes, grain: GrainModel) -> None:
        self.looks = [Look.of(planes, LEVELS, [grain]) for planes in stack]
        self.flows: dict[tuple[int, int], Flow] = {}

    def near(self, target: int) -> list[Neighbour]:
        """The planes within reach of ``target``."""

        def aligned(offset: int) -> Neighbour:
            flow = way_to(offset, lambda n, m: self._flow(target + n, target + m))
            match = compare(self.looks[target], self.looks[target + offset], flow)
            return Neighbour(match.aligned(LEVELS, (slice(None), slice(None))), offset)

        offsets = range(max(-REACH, -target), min(REACH + 1, len(self.looks) - target))
        return [aligned(offset) for offset in offsets if offset]

    def _flow(self, first: int, last: int) -> Flow:
        if (first, last) not in self.flows:
            middle = (first + last) // 2
            halves = [self._flow(first, middle), self._flow(middle, last)] if middle > first else []
            self.flows[first, last] = flow_between(self.looks[first], self.looks[last], *halves)
        return self.flows[first, last]


def example(
    made: Exposure, told: GrainModel, rng: Rng, neighbours: Sequence[Neighbour] | None = None
) -> Example:
    """``made`` as the experts see it, in levels less the first level of its curve.

    In a few, some samples are lost and roughly filled in. ``variance`` is the true one.
    """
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
    fields = {
        "noisy": noisy - scale.origin,
        "clean": made.clean - scale.origin,
        "trust": trust,
        "hints": scale.hints(noisy),
        "told": conditions(told, lost),
        "pieces": scale.pieces,
        "units": scale.units,
        "variance": made.grain.deviation(made.clean) ** 2,
    }
    if neighbours is not None:
        fields |= as_members(noisy, neighbours, scale, trust)._asdict()
    return {name: np.ascontiguousarray(array, np.float32) for name, array in fields.items()}


def _blurred(grain: GrainModel, rng: Rng) -> GrainModel:
    """The truth, with errors such as a diagnosis makes."""
    levels, variances = grain.curve.levels, grain.curve.variances
    errors = rng.normal(0, 0.1) + np.linspace(rng.normal(0, 0.1), rng.normal(0, 0.1), len(levels))
    grain = replace(grain, curve=Curve(levels, variances * np.exp(errors)))
    if grain.is_white:
        return grain
    errors = rng.normal(0, (0.25, 0.15, 0.1, 0.05, 0.1), grain.spectrum.shape)
    return replace(grain, spectrum=grain.spectrum * np.exp(errors))
