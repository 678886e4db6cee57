"""Coupled experts: a Fields of Experts, unrolled into stages and guided by non-local members.

With u the estimate, y − u what it leaves of the noisy picture and D a member's estimate, each
stage computes

    r = J∗u + G∗(y − u) + Gₘ∗(D − u) + r₀  the experts' responses
    e = ½ log(0.05 + pool(r²))             their local energies
    c ← c + pool(max(A·[c, e] + a, 0))     context, which is carried from stage to stage
    w = sigmoid(W·[e, c] + b)              the share of each response that is noise
    u ← u − Oᵀ(w·r) + λ(y − u)

in opponent colours, on the scale of ``Stabiliser``, where the noise is even.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.guides import GUIDES
from denoise_lib.gaussian.coupled.kernel import run_stage
from denoise_lib.gaussian.coupled.model import Experts, Weights
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.noise.spectrum import from_opponent, to_opponent


@dataclass(frozen=True)
class StageResult:
    """The state after one stage."""

    estimate: Planes
    """In opponent colours."""
    member: Planes | None
    """The estimate of the member that this stage consulted."""
    probed: Weights
    """With ``probes``, (probes, rows, columns): Σ probe × gain over the experts, at each site."""


def unroll(
    model: Experts,
    noisy: Planes,
    scale_of: Stabiliser,
    told: Weights,
    trust: Planes | None = None,
    probes: Weights | None = None,
    extra: Planes | None = None,
    context: Weights | None = None,
) -> Iterator[StageResult]:
    """Run the stages one by one, on RGB or grey levels whose sides are multiples of 8.

    Args:
        told: The kind of noise, from ``conditions``.
        trust: How far each sample is believed, from 0 to 1. A distrusted sample should hold
            a rough guess, which is only where the estimate starts.
        probes: (stages, probes, experts), to record the gains.
        extra: More planes that every stage sees, through the model's ``extra_filters``.
        context: To start from, in place of ``first_context``. It is updated in place.
    """
    experts = model.filters.shape[1]
    context = first_context(model, noisy, scale_of) if context is None else context
    start = estimate = to_opponent(scale_of.stabilise(noisy))
    for stage, (scale, offset, guide) in enumerate(model.places):
        if scale_of.is_linear or not stage:
            residual = start - estimate
            if trust is not None:
                residual = to_opponent(trust * from_opponent(residual))
        else:
            residual = scale_of.residual(noisy, from_opponent(estimate))
            residual = to_opponent(residual if trust is None else trust * residual)
        seen, member = [estimate, residual], None
        banks = [model.filters[stage], model.residual_filters[stage]]
        if guide is not None:
            member = GUIDES[guide].estimate(estimate + residual, estimate)
            seen.append(member - estimate)
            banks.append(model.guide_filters[guide])
        if extra is not None:
            seen.append(extra)
            banks.append(model.extra_filters[stage])
        bias = model.biases[stage] @ told
        matrices = (
            np.hstack([*banks, model.offsets[stage][:, None]]),
            np.column_stack([model.mixing[stage], bias[experts:]]),
            np.insert(model.coupling[stage], experts, bias[:experts], axis=1),
            np.ascontiguousarray(model.output_filters[stage].T),
        )
        taps = (model.energy_taps[stage], model.context_taps[stage])
        probe = np.empty((0, 0), np.float32) if probes is None else probes[stage]
        padded = _mirror([_reduce(planes, scale) for planes in seen], offset)
        removed, probed = run_stage(padded, context, matrices, taps, probe)
        residual *= model.data_weights[stage]
        residual -= _enlarge(_fold(removed, offset), scale)
        estimate = estimate + residual
        yield StageResult(estimate, member, probed[..., : noisy.shape[2] // 2 // scale])


def first_context(model: Experts, noisy: Planes, scale_of: Stabiliser) -> Weights:
    """(rows / 2, features, columns / 2), from the maps of the local noise."""
    if model.hint_weights.any():
        return model.hint_weights @ scale_of.hints(noisy).swapaxes(0, 1)
    return np.zeros((noisy.shape[1] // 2, len(model.hint_weights), noisy.shape[2] // 2), "f4")


def _mirror(parts: list[Planes], offset: int) -> Planes:
    """The parts in one array, with a mirrored margin of ``offset`` before and the rest after."""
    height, width = parts[0].shape[1:]
    padded = np.empty((sum(map(len, parts)), height + 4, width + 4), np.float32)
    np.concatenate(parts, out=padded[:, offset : offset + height, offset : offset + width])
    for view in (padded, padded.swapaxes(1, 2)):
        for outside, inside in _reflections(view.shape[1] - 4, offset):
            view[:, outside] = view[:, inside]
    return padded


def _fold(padded: Planes, offset: int) -> Planes:
    """The adjoint of ``_mirror``; it uses up its argument."""
    for view in (padded, padded.swapaxes(1, 2)):
        for outside, inside in _reflections(view.shape[1] - 4, offset):
            view[:, inside] += view[:, outside]
    return padded[:, offset : offset - 4, offset : offset - 4]


@lru_cache
def _reflections(length: int, offset: int) -> list[tuple[int, int]]:
    """Each index of the margin, with the index that it copies."""
    sources = offset + np.pad(np.arange(length), (offset, 4 - offset), mode="symmetric")
    return [(i, sources[i]) for i in (*range(offset), *range(offset + length, length + 4))]


def _reduce(planes: Planes, scale: int) -> Planes:
    """Sums of ``scale``² pixels over ``scale``, so that white noise keeps its deviation."""
    if scale == 1:
        return planes
    rows = planes[:, ::2] + planes[:, 1::2]
    return _reduce((rows[..., ::2] + rows[..., 1::2]) * np.float32(0.5), scale // 2)


def _enlarge(planes: Planes, scale: int) -> Planes:
    """Back from ``_reduce``'s size and units, by linear interpolation."""
    if scale == 1:
        return planes
    planes = planes / np.float32(scale)
    for axis in (2, 1):
        shape = list(planes.shape)
        shape[axis] *= scale
        small, planes = planes.swapaxes(1, axis), np.empty(shape, np.float32)
        large, slope, half = planes.swapaxes(1, axis), np.diff(small, axis=1), scale // 2
        large[:, :half], large[:, -half:] = small[:, :1], small[:, -1:]
        for phase in range(scale):
            between = large[:, half + phase : -half : scale]
            np.add(small[:, :-1], slope * np.float32((phase + 0.5) / scale), out=between)
    return planes
