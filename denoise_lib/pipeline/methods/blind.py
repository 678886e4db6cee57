"""Our own methods, which find out for themselves what noise there is."""

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis.measure import FEW_IMPULSES
from denoise_lib.gaussian.coupled.removal import Trust, remove_grain
from denoise_lib.impulse.repair.passes import mend
from denoise_lib.pipeline.method import Method, Request
from denoise_lib.pipeline.methods.grain_removal import (
    OPTIONS,
    chosen_experts,
    grain_models,
    grain_steps,
)
from denoise_lib.pipeline.methods.impulse_repair import impulse_steps
from denoise_lib.pipeline.step import Step, Tile
from denoise_lib.pipeline.tiles import total_halo


def _auto_steps(request: Request) -> list[Step]:
    """Impulses and then grain; or both at once, if there are enough impulses for it to matter."""
    impulses = request.channel.impulses
    if impulses.smeared and request.sigma is None:  # that repair has smoothed the grain already
        return impulse_steps(request)
    apart = [*impulse_steps(request), *grain_steps(request)]
    joint = impulses.density > FEW_IMPULSES and not impulses.smeared
    if len(apart) < 2 or not joint or "members" in request.options:
        return apart
    repair, grain = apart
    grains, experts = grain_models(request), chosen_experts(request)

    def run(tile: Tile) -> Planes:
        repaired, probability = mend(tile.planes, impulses, request.strength)
        trust = Trust(1 - probability, impulses.density)
        return remove_grain(repaired, grains, experts, request.effort, request.strength, trust)

    explanation = (
        "Each value gets a probability of being an impulse, from how far it lies from its "
        "neighbours against the grain, and the experts believe it that much less. "
    )
    title, halo = "Remove impulses and grain", total_halo([repair, grain])
    return [Step(title, explanation + grain.explanation, run, halo, grain.alignment)]


METHODS = (
    Method(
        "auto",
        "Finds out what noise there is, and removes it",
        "ours",
        "both",
        _auto_steps,
        OPTIONS,
    ),
    Method(
        "impulse",
        "Repairs impulses, and leaves every other value as it is",
        "ours",
        "impulses",
        impulse_steps,
    ),
    Method("gaussian", "Removes grain only", "ours", "grain", grain_steps, OPTIONS),
)
