"""Remove measured grain: make it even, run the experts, go back to levels, and keep the light."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.light import keep_light, unclipped
from denoise_lib.gaussian.coupled.model import ALIGNMENT, EXITS, Experts, SeriesExperts, conditions
from denoise_lib.gaussian.coupled.neighbours import Members, as_members, weighed
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import unroll
from denoise_lib.gaussian.coupled.workings import Recorder
from denoise_lib.gaussian.sequence.members import Neighbour
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import from_opponent

Models = Callable[[GrainModel], Experts | SeriesExperts]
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
    neighbours: Sequence[Neighbour] = (),
    black: float = 0.0,
) -> Planes:
    """``planes`` without the grain that ``grains`` describe, times ``strength``.

    A distrusted sample should hold a rough guess, which is only where the estimate starts.
    With a ``record``, each grain appends its ``Trace``. ``neighbours`` are used by
    ``SeriesExperts`` alone; their noise must be like that of ``planes``, and independent of it.
    The plane's light, which they may hardly change, is counted from the level ``black``.
    """
    cleaned = planes.copy()
    for grain in grains:
        own, model = grain.select(planes), experts(grain)
        believed = trust and trust._replace(samples=grain.select(trust.samples))
        samples, scale = believed.samples if believed else None, Stabiliser(grain, strength)
        members, aligned = None, [n._replace(planes=grain.select(n.planes)) for n in neighbours]
        if isinstance(model, SeriesExperts):
            members = as_members(own, aligned, scale, samples, black)
        recorder = None if record is None else Recorder(stages_of(model), scale, own)
        count = views(stages_of(model), effort)
        estimates, agreements = zip(
            *(
                _view(model, own, scale, effort, believed, members, n, None if n else recorder)
                for n in range(count)
            ),
            strict=True,
        )
        estimate = estimates[0] if count == 1 else np.mean(estimates, axis=0)
        result = _finished(own, estimate, scale, strength, samples, members, black)
        if record is not None and recorder:
            for each in aligned if members else ():
                valid = np.isfinite(each.planes).all(axis=0)
                recorder.neighbours[each.offset] = agreements[0][each.member, 0] * valid
            record.append(recorder.trace(result))
        cleaned[list(grain.channels)] += result - own
    return cleaned


def stages_of(model: Experts | SeriesExperts) -> Experts:
    """The stages that clean."""
    return model.experts if isinstance(model, SeriesExperts) else model


def _view(
    model: Experts | SeriesExperts,
    noisy: Planes,
    scale: Stabiliser,
    effort: str,
    trust: Trust | None,
    members: Members | None,
    view: int,
    recorder: Recorder | None,
) -> tuple[Planes, Any]:
    """The stabilised estimate, and how far any members agree.

    The shift moves the coarse grids, and the turn the fine one.
    """
    (height, width), shift = noisy.shape[1:], 2 * view
    margins = [(shift, -(length + shift) % ALIGNMENT) for length in (height, width)]

    def turned(planes: Planes) -> Planes:
        if np.any(margins):
            planes = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + margins, "symmetric")
        return np.ascontiguousarray(np.rot90(planes, view, (-2, -1)))

    def back(planes: Planes) -> Planes:
        return np.rot90(planes, -view, (-2, -1))[..., shift : shift + height, shift : shift + width]

    grain = replace(scale.grain, tilt=scale.grain.tilt * (-1) ** view)
    told = conditions(grain, trust.distrusted if trust else 0.0)
    noisy, believed = turned(noisy), turned(trust.samples) if trust else None
    extra = context = agreement = None
    if isinstance(model, SeriesExperts) and members:
        noisy, believed, extra, context, agreement = weighed(
            model, noisy, Members(*map(turned, members)), scale, told, believed
        )
    probes = recorder.probes if recorder else None
    stages = unroll(stages_of(model), noisy, scale, told, believed, probes, extra, context)
    for stage in islice(stages, stages_of(model).depth(effort)):
        if recorder:
            recorder.add(stage)
    return from_opponent(back(stage.estimate)), None if agreement is None else back(agreement)


def _finished(
    noisy: Planes,
    estimate: Planes,
    scale: Stabiliser,
    strength: float,
    trust: Planes | None,
    members: Members | None,
    black: float,
) -> Planes:
    """A stabilised estimate as levels, with all that the experts should not have taken put back."""
    grain, start = scale.grain, scale.stabilise(noisy)
    most = np.float32(MOST_REMOVED) / (1 if trust is None else trust**4 + np.float32(1e-6))
    result = scale.restore(start + (estimate - start).clip(-most, most))
    if grain.developed:  # there the experts have learnt how far the mean was moved
        return result
    result = keep_light(
        noisy, result, grain, trust, members.towards_mean if members else None, black
    )
    if not grain.unclips:
        return result
    result = unclipped(result, grain.sigma, grain.ends)
    if strength < 1:  # that corrects the bias of noise removed, and only part of it was
        result -= np.float32(1 - strength**2) * (unclipped(noisy, grain.sigma, grain.ends) - noisy)
    return result
