"""The steps of our own grain removal."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.errors import InputError
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.diagnosis.stated import FARTHEST, is_clipped, white_models, with_ends
from denoise_lib.diagnosis.words import is_correlated
from denoise_lib.files.experts import experts_for, read_models, shipped_series
from denoise_lib.gaussian.coupled.light import SPACING
from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts
from denoise_lib.gaussian.coupled.removal import HALO, Models, Trust, remove_grain, stages_of, views
from denoise_lib.gaussian.coupled.risk import member_weights
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.pipeline.across import Line
from denoise_lib.pipeline.adapted import Adapted
from denoise_lib.pipeline.members import on_levels
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.step import Step, Tile

OPTIONS = ("model", "members")

ALONE = "This model has no experts for a series, so each plane is cleaned alone."

SERIES_HALO = 2 * SPACING
"""The neighbours' flicker is fitted under tents, which reach further than the experts do."""

PROBE_SEED = 0x5_7E1_1981
"""Not a seed that anyone would add noise with: a probe must not be the noise itself."""

Prepare = Callable[[Planes], tuple[Planes, Planes]]
"""From planes to repaired ones, and the probability that each sample had been an impulse."""


def grain_models(request: Request) -> tuple[GrainModel, ...]:
    """The grain to remove: as measured, or white noise of the stated deviation."""
    channel = request.channel
    if request.sigma is None:
        models = channel.grain.models
    else:
        models = white_models(channel.crops, min(request.sigma, FARTHEST))
        if request.sigma and models and is_clipped(channel.crops):
            models = with_ends(models, channel.grain)
    return tuple(
        model.times(FARTHEST / model.sigma) if model.sigma > FARTHEST else model
        for model in models
        if model.sigma * request.strength > 1 / FARTHEST
    )


def chosen_experts(request: Request, series: bool = False) -> Models:
    """The shipped experts for each grain; with ``series``, those that use neighbouring planes.

    A user's ``model`` serves all grey, or all colour. If it has no experts for a series, it cleans
    each plane alone.
    """
    model = request.options.get("model")
    alone: Experts | None
    if isinstance(model, str | PathLike):
        (alone, along), _ = read_models(Path(model))
    elif isinstance(model, Adapted):
        alone, along = model.alone, model.series
    elif isinstance(model, Experts | None):
        alone, along = model, None
    else:
        raise InputError(f"model comes from adapt or `denoise-lab train experts`, not {model!r}.")

    def choose(grain: GrainModel) -> Experts | SeriesExperts:
        channels = len(grain.spectrum)
        if alone and alone.channels == channels:
            return along if series and along else alone
        return shipped_series(channels) if series else experts_for(grain)

    return choose


def grain_steps(request: Request, prepare: Prepare | None = None) -> list[Step]:
    """Remove the grain, if there is any. Gaps, and what ``prepare`` repairs, are not believed."""
    experts, members = chosen_experts(request), request.options.get("members", ())
    if not isinstance(members, Sequence) or not all(map(callable, members)):
        raise InputError("members is a list of image -> image functions; they need no σ here.")
    grains, effort = grain_models(request), request.effort
    if not grains:
        return []
    distrusted = request.channel.impulses.density if prepare else 0.0
    black = max(-request.channel.scale.low / request.channel.scale.unit, 0.0)

    strongest = max(grains, key=lambda grain: grain.sigma)
    line = request.line if request.line and request.line.reach else None
    together = chosen_experts(request, series=True) if line else experts
    is_joint = isinstance(together(strongest), SeriesExperts)

    def run(tile: Tile) -> Planes:
        planes, trust = tile.planes, None
        if prepare:
            planes, probability = prepare(planes)
            trust = Trust(1 - probability, distrusted)
        if tile.valid is not None:
            trust = Trust(tile.valid * (trust.samples if trust else np.float32(1)), distrusted)
        models, strength = together if tile.neighbours else experts, request.strength
        return remove_grain(
            planes, grains, models, effort, strength, trust, tile.record, tile.neighbours, black
        )

    explanation = _explain(request, strongest, stages_of(together(strongest)))
    if line:
        explanation += _of_neighbours(line) if is_joint else f" {ALONE}"
    used = tuple(choose(grain) for choose in (experts, together) for grain in grains)
    halo = SERIES_HALO if is_joint else HALO[effort]
    step = Step("Remove grain", explanation, run, halo, SPACING, is_joint, used)
    return [_with_members(step, request, grains) if members else step]


def _explain(request: Request, grain: GrainModel, model: Experts) -> str:
    places = model.places[: model.depth(request.effort)]
    guides, count = sum(place.guide is not None for place in places), views(model, request.effort)
    sigma = request.white_sigma * request.channel.scale.unit
    guided = ("", ", guided by a non-local member,", ", guided by non-local members,")
    kind = "correlated" if is_correlated(grain) else "white"
    return "".join(
        (
            "" if grain.curve.is_even else "The values are rescaled so that the noise is even. ",
            f"{len(places)} stages of coupled experts{guided[min(guides, 2)]}",
            f" remove {kind} noise of σ ≈ {sigma:.3g}.",
            f" {count} turned views are averaged." if count > 1 else "",
        )
    )


def _of_neighbours(line: Line) -> str:
    return (
        f" Up to {line.reach} neighbouring planes on each side, {line.where}, are aligned and "
        "trusted as far as they agree. So the cleaned planes are no longer independent."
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
    return Step(step.title, explanation, run, None, experts=step.experts)
