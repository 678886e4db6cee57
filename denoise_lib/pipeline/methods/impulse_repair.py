"""The steps of our own impulse removal."""

from functools import partial

from denoise_lib.impulse.repair.passes import HALO, repair
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.step import Step, on_planes

EXPLANATION = (
    "Each value is compared with what its neighbours and its pixel's other channels predict. "
    "Those that an impulse explains better take that prediction; the rest stay as they are."
)
SMEARED_EXPLANATION = (
    "JPEG has spread the impulses over every value. Spikes in the brightness are replaced, the "
    "colour is smoothed, and the lost contrast is put back."
)


def impulse_steps(request: Request) -> list[Step]:
    """Repair the impulses that the survey found, if it found any."""
    impulses = request.channel.impulses
    if not impulses.density:
        return []
    run = on_planes(partial(repair, impulses=impulses, strength=request.strength))
    if impulses.smeared:
        return [Step("Repair smeared impulses", SMEARED_EXPLANATION, run, HALO)]
    return [Step("Repair impulses", EXPLANATION, run, HALO)]
