"""Remove measured grain: make it even, run the experts, go back to levels, and keep the light."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.light import keep_light, unclipped
from denoise_lib.gaussian.coupled.model import ALIGNMENT, EXITS, Experts, conditions
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import unroll
from denoise_lib.gaussian.coupled.workings import Recorder
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import from_opponent

Models = Callable[[GrainModel], Experts]
"""The experts for some grain."""

HALO = {"fast": 32, "normal": 32, "best": 48}
"""Beyond this many pixels an input changes the result by far less than the noise that is left."""

MOST_REMOVED = 6.0
"""In deviations. Grain is never this large, so whatever stands out further is kept."""


class Trust(NamedTuple):
    """How far each sample is believed, and the share that is not over the whole picture."""

    samples: Planes
    distrusted: float


def views(model: Experts, effort: str) -> int:
    """How many turned and shifted views are cleaned and averaged (a self-ensemble)."""
    return 1 if effort != "best" else 2 if model.depth(effort) > EXITS["normal"] else 4


def remove_grain(
    planes: Planes,
    grains: Sequence[GrainModel],
    experts: Models,
    effort: str = "normal",
    strength: float = 1.0,
    trust: Trust | None = None,
    record: list[Any] | None = None,
) -> Planes:
    """``planes`` without the grain that ``grains`` describe, times ``strength``.

    A distrusted sample should hold a rough guess, which is only where the estimate starts.
    With a ``record``, each grain appends its ``Trace``.
    """
    cleaned = planes.copy()
    for grain in grains:
        own, model = grain.select(planes), experts(grain)
        believed = trust and trust._replace(samples=grain.select(trust.samples))
        scale = Stabiliser(grain, strength)
        recorder = None if record is None else Recorder(model, scale, own)
        count = views(model, effort)
        estimates = [
            _view(model, own, scale, effort, believed, view, None if view else recorder)
            for view in range(count)
        ]
        estimate = estimates[0] if count == 1 else np.mean(estimates, axis=0)
        result = _finished(own, estimate, scale, strength, believed.samples if believed else None)
        if record is not None and recorder:
            record.append(recorder.trace(result))
        cleaned[list(grain.channels)] += result - own
    return cleaned


def _view(
    model: Experts,
    noisy: Planes,
    scale: Stabiliser,
    effort: str,
    trust: Trust | None,
    view: int,
    recorder: Recorder | None,
) -> Planes:
    """The stabilised estimate. The shift moves the coarse grids, and the turn the fine one."""
    (height, width), shift = noisy.shape[1:], 2 * view
    margins = [(0, 0), *((shift, -(length + shift) % ALIGNMENT) for length in (height, width))]

    def turned(planes: Planes) -> Planes:
        return np.ascontiguousarray(np.rot90(np.pad(planes, margins, "symmetric"), view, (1, 2)))

    grain = replace(scale.grain, tilt=scale.grain.tilt * (-1) ** view)
    told = conditions(grain, trust.distrusted if trust else 0.0)
    believed, probes = (
        turned(trust.samples) if trust else None,
        recorder.probes if recorder else None,
    )
    stages = unroll(model, turned(noisy), scale, told, believed, probes)
    for stage in islice(stages, model.depth(effort)):
        if recorder:
            recorder.add(stage)
    estimate = np.rot90(stage.estimate, -view, (1, 2))
    return from_opponent(estimate[:, shift : shift + height, shift : shift + width])


def _finished(
    noisy: Planes, estimate: Planes, scale: Stabiliser, strength: float, trust: Planes | None
) -> Planes:
    """A stabilised estimate as levels, with all that the experts should not have taken put back."""
    grain, start = scale.grain, scale.stabilise(noisy)
    most = np.float32(MOST_REMOVED) / (1 if trust is None else trust**4 + np.float32(1e-6))
    result = scale.restore(start + (estimate - start).clip(-most, most))
    if grain.developed:  # there the experts have learnt how far the mean was moved
        return result
    result = keep_light(noisy, result, grain, trust)
    if not grain.unclips:
        return result
    result = unclipped(result, grain.sigma, grain.ends)
    if strength < 1:  # that corrects the bias of noise removed, and only part of it was
        result -= np.float32(1 - strength**2) * (unclipped(noisy, grain.sigma, grain.ends) - noisy)
    return result
