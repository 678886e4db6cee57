"""The steps of our own grain removal."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.errors import InputError
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.files.experts import read_experts, shipped_experts
from denoise_lib.files.gauge import shipped_gauge
from denoise_lib.gaussian.coupled.model import ALIGNMENT, EXITS, PLACES, Experts
from denoise_lib.gaussian.coupled.removal import Models, remove_grain
from denoise_lib.gaussian.coupled.risk import member_weights
from denoise_lib.gaussian.coupled.stages import HALO, VIEWS
from denoise_lib.noise.blocks import find_rails
from denoise_lib.noise.curves import Even
from denoise_lib.noise.grain import measure_grain, stated_grain
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.pipeline.members import on_levels
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.step import Step, Tile, on_planes

OPTIONS = ("model", "members")

PROBE_SEED = 0x5_7E1_1981
"""Not a seed that anyone would add noise with: a probe must not be the noise itself."""

NEGLIGIBLE, OVERWHELMING = 1e-9, 1e9
"""Deviations, in levels, beyond which float32 cannot work."""


def grain_models(request: Request) -> tuple[GrainModel, ...]:
    """The grain to remove: as measured, or white noise of the stated deviation."""
    if request.sigma is None:
        return request.channel.grain.models if request.strength > NEGLIGIBLE else ()
    if request.sigma * request.strength < NEGLIGIBLE:
        return ()
    sigma, crops = min(request.sigma, OVERWHELMING), request.channel.crops
    stated = stated_grain(crops, sigma)
    if np.isinf(find_rails(crops)).all():
        return stated
    # Undoing the clipping of noise that is not there would crush the shadows, so check first.
    measured = [model.curve for model in measure_grain(crops, shipped_gauge()).models]
    if any(isinstance(curve, Even) and 0.8 < curve.sigma / sigma < 1.25 for curve in measured):
        return tuple(replace(model, curve=Even(sigma, find_rails(crops))) for model in stated)
    return stated


def chosen_experts(request: Request) -> Models:
    """The shipped experts, with the user's ``model`` in place of the grey or the colour ones."""
    model = request.options.get("model")
    if model is None:
        return shipped_experts
    if isinstance(model, str | PathLike):
        model = read_experts(Path(model))[0]
    if not isinstance(model, Experts):
        raise InputError(f"model is a file from `denoise-lab train experts`, not {model!r}.")
    return lambda channels: model if channels == model.channels else shipped_experts(channels)


def grain_steps(request: Request) -> list[Step]:
    """Remove the grain, if there is any."""
    experts, members = chosen_experts(request), request.options.get("members", ())
    if not isinstance(members, Sequence) or not all(map(callable, members)):
        raise InputError("members is a list of image -> image functions; they need no σ here.")
    grains = grain_models(request)
    if not grains:
        return []
    run = partial(
        remove_grain,
        grains=grains,
        experts=experts,
        effort=request.effort,
        strength=request.strength,
    )
    step = Step(
        "Remove grain",
        _explain(request, grains[0]),
        on_planes(run),
        HALO[request.effort],
        ALIGNMENT,
    )
    return [_with_members(step, request, grains) if members else step]


def _explain(request: Request, grain: GrainModel) -> str:
    places = PLACES[: EXITS[request.effort]]
    guides, views = sum(place.guide is not None for place in places), VIEWS[request.effort]
    sigma = request.white_sigma * request.channel.scale.unit
    return "".join(
        (
            ""
            if isinstance(grain.curve, Even)
            else "The values are rescaled so that the noise is even. ",
            f"{len(places)} stages of coupled experts",
            ("", ", guided by a non-local member,", ", guided by two non-local members,")[guides],
            f" remove {'white' if grain.is_white else 'correlated'} noise of σ ≈ {sigma:.3g}.",
            f" {views} turned views are averaged." if views > 1 else "",
        )
    )


def _with_members(step: Step, request: Request, grains: Sequence[GrainModel]) -> Step:
    """Eq. 19, with each member's share found from the noisy picture alone."""
    members = [on_levels(member, request.channel) for member in request.options["members"]]
    crops, rng = (
        [fill_gaps(crop) for crop in request.channel.crops],
        np.random.default_rng(PROBE_SEED),
    )
    probes = [np.zeros_like(crop) for crop in crops]
    for crop, probe in zip(crops, probes, strict=True):
        for grain in grains:
            probe[list(grain.channels)] = request.strength * grain.draw(grain.select(crop), rng)
    weights = member_weights(lambda planes: step.run(Tile(planes)), members, crops, probes)

    def run(tile: Tile) -> Planes:
        planes, ours = tile.planes, step.run(tile)
        shares = zip(weights.astype(np.float32), members, strict=True)
        return ours + sum(weight * (member(planes) - ours) for weight, member in shares if weight)

    shares = ", ".join(f"{weight:.2f} for member {n}" for n, weight in enumerate(weights, 1))
    explanation = f"{step.explanation} Stein's estimate of the error gives a share of {shares}."
    return Step(step.title, explanation, run, None)
