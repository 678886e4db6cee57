"""The steps of our own impulse removal."""

from functools import partial

from denoise_lib.impulse.repair.passes import ALIGNMENT, HALO, repair, unsmear
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.step import Step, on_planes

EXPLANATION = (
    "Each value is compared with what its neighbours and its pixel's other channels predict. "
    "Those that an impulse explains better take that prediction; the rest stay as they are."
)
SPIKES_EXPLANATION = (
    "JPEG has spread the impulses over every value. Only the pixels whose brightness stands out "
    "are replaced; the method auto also smooths what the compression spread."
)
SMEAR_EXPLANATION = (
    "JPEG has spread the impulses over every value. Spikes in the brightness are replaced, the "
    "colour is smoothed, and the lost contrast is put back."
)


def impulse_steps(request: Request) -> list[Step]:
    """Repair the impulses that the diagnosis found, if it found any, and nothing else."""
    impulses = request.channel.impulses
    if not impulses.density:
        return []
    run = on_planes(partial(repair, impulses=impulses, strength=request.strength))
    explanation = SPIKES_EXPLANATION if impulses.smeared else EXPLANATION
    return [Step("Repair impulses", explanation, run, HALO, ALIGNMENT)]


def smear_steps(request: Request) -> list[Step]:
    """Undo what JPEG made of impulses. This changes nearly every value."""
    run = partial(unsmear, impulses=request.channel.impulses, strength=request.strength)
    return [Step("Repair smeared impulses", SMEAR_EXPLANATION, on_planes(run), HALO, ALIGNMENT)]
