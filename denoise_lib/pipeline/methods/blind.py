"""Our own methods, which find out for themselves what noise there is."""

from dataclasses import replace
from functools import partial

from denoise_lib.diagnosis.constants import FEW_IMPULSES
from denoise_lib.impulse.repair.passes import mend
from denoise_lib.pipeline.method import Method, Request
from denoise_lib.pipeline.methods.grain_removal import OPTIONS, grain_steps
from denoise_lib.pipeline.methods.impulse_repair import impulse_steps, smear_steps
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.tiles import total_halo


def _auto_steps(request: Request) -> list[Step]:
    """Impulses and then grain; or both at once, if there are enough impulses for it to matter."""
    impulses = request.channel.impulses
    if impulses.smeared:  # that repair smooths the grain too
        return [*smear_steps(request), *(grain_steps(request) if request.sigma else ())]
    repairs = impulse_steps(request)
    if impulses.density <= FEW_IMPULSES or "members" in request.options:
        return [*repairs, *grain_steps(request)]
    joint = grain_steps(request, partial(mend, impulses=impulses, strength=request.strength))
    if not joint:
        return repairs
    explanation = (
        "Each value gets a probability of being an impulse, from how far it lies from its "
        "neighbours against the grain, and the experts believe it that much less. "
    ) + joint[0].explanation
    title, halo = "Remove impulses and grain", total_halo([*repairs, *joint])
    return [replace(joint[0], title=title, explanation=explanation, halo=halo)]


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
