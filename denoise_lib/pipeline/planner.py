"""From the settings to what is done to a channel."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from denoise_lib.core.errors import InputError
from denoise_lib.core.picture import Picture
from denoise_lib.damage.kinds import KINDS
from denoise_lib.pipeline.across import Line
from denoise_lib.pipeline.catalogue import find_method
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defects import HOW
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.methods.impulse_repair import impulse_steps
from denoise_lib.pipeline.pool import serial_blas
from denoise_lib.pipeline.settings import SETTINGS, Effort, check
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.survey import odd_words
from denoise_lib.pipeline.treatment import Treatment

MAX_SIGMA = 1e37
"""In levels. A larger one is taken as this, so that it still fits a float32."""

Planner = Callable[[Channel], Treatment]


def planner(
    method: str = "auto",
    *,
    sigma: float | None = None,
    strength: float = 1.0,
    effort: Effort = "normal",
    also: str | Sequence[str] | None = None,
    **options: Any,
) -> Planner:
    """Check the settings of ``denoise``, and return what applies them to a channel."""
    entry = find_method(method)
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - entry.options):
        takes = ", ".join(("sigma", "strength", "effort", "also", *entry.options))
        raise InputError(f"The method {method} has no setting {unknown[0]}. It has: {takes}.")
    check(sigma=sigma, strength=strength, effort=effort)
    repairs = entry.family == "ours" and entry.removes_impulses
    draws_on_others = uses_neighbours(method) and "members" not in options
    asked = SETTINGS["also"].checked(also) or ()
    if unknown := [name for name in asked if name not in KINDS]:
        raise InputError(f"also has no kind {unknown[0]!r}. Choose from: {', '.join(KINDS)}.")

    def shared(channel: Channel, line: Line | None) -> Treatment:
        if sigma is not None and channel.stated.noise is not None:
            raise InputError("State either sigma or the noise, not both.")
        levels = None if sigma is None else min(sigma / channel.scale.unit, MAX_SIGMA)
        with serial_blas():
            request = Request(channel, levels, strength, effort, options, line)
            steps = list(entry.plan(request))
            grain = sigma if entry.removes_grain and steps else 0.0
            if grain is None:
                grain = channel.grain.sigma * channel.scale.unit
            is_hit = repairs and channel.impulses.density > 0
            spared = channel.still.points if is_hit else None
            spared = spared and spared.above(grain / channel.scale.unit)
        defects = channel.defects if repairs or channel.has_map else None
        if defects is not None:
            source = "the defect map marks" if channel.has_map else "are bad in every frame"
            explanation = (
                f"The pixels that {source} ({np.count_nonzero(defects.any(axis=-1))}) are mended "
                f"from the good ones around them. {HOW}"
            )
            steps.insert(0, _notice("Mend bad pixels", explanation))
        removes = is_hit if entry.family == "ours" else entry.removes_impulses
        examine = channel.stated.examine
        treatment = Treatment(channel.scale, steps, defects, spared, grain, removes, examine)
        if not (line and line.reach):
            return treatment
        with serial_blas():
            noise, mending = channel.measured.models, impulse_steps(request) if is_hit else ()
        return replace(treatment, noise=noise, as_neighbour=mending)

    def treat(channel: Channel) -> Treatment:
        is_blind = method == "auto" and sigma is None and not asked
        if not strength or (is_blind and channel.is_label_map):
            return Treatment(channel.scale, ())
        channel = channel.without((method, *asked), proven=method == "auto")
        with serial_blas():
            line = channel.line if draws_on_others else None
        if not line and channel.remedies and channel.runs:
            line = replace(channel.line or channel.runs[0][0], reach=0)
        treatment = shared(channel, line)
        steps = [_notice(each.title, each.explanation) for each in channel.remedies.values()]
        steps += treatment.steps
        treatment = replace(treatment, steps=steps, repair=channel.repairer, line=line)
        if channel.norm is None:
            return treatment
        odd_ones, notices = channel.odd_ones, steps[: len(channel.remedies)]

        def for_odd(picture: Picture) -> Treatment | None:
            if (own := odd_ones.channel_of(picture)) is None:
                return None
            apart = shared(own, line)
            return replace(apart, steps=[*notices, *apart.steps])

        if channel.odd_planes:
            explanation = f"{odd_words(channel.odd_planes)} Each gets the steps that it needs."
            steps.append(_notice("Treat differing planes apart", explanation))
        return replace(treatment, steps=steps, for_odd=for_odd)

    return treat


def uses_neighbours(method: str) -> bool:
    """Whether the method cleans a plane with the help of those around it."""
    return (entry := find_method(method)).family == "ours" and entry.removes_grain


def _notice(title: str, explanation: str) -> Step:
    """A step for the record. Its work is done by the treatment, on the picture's own values."""
    return Step(title, explanation, lambda tile: tile.planes, halo=0)
