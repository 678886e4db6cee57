"""Find the impulses in crops of a picture.

Crops are in levels, with NaN wherever a value is not valid.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from denoise_lib.core.arrays import Planes
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.diagnosis.constants import LIKELY, SURE
from denoise_lib.diagnosis.gauge_file import shipped_gauge
from denoise_lib.diagnosis.network import read_spikes
from denoise_lib.diagnosis.spikes import describe_spikes
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import repair
from denoise_lib.impulse.survey import survey

PATCH = 24
"""In pixels a side: enough to average the read noise away."""


def find_impulses(crops: Sequence[Planes], step: float) -> Impulses:
    """The impulses that the crops have, if any. The survey proposes them, and the gauge decides.

    ``step`` is one count in levels, and 0 if the values are not counts.
    """
    width = min(crop.shape[2] for crop in crops)
    known = [fill_gaps(crop[..., :width]) for crop in crops]
    suspected = survey(known, step)
    if not suspected.density:
        return suspected
    chance = float(special.expit(read_spikes(shipped_gauge(), describe_spikes(known, suspected))))
    is_believed = chance > SURE or (chance > LIKELY and chance > _chance_needed(known, suspected))
    found = suspected if is_believed else Impulses(step=suspected.step, unit=suspected.unit)
    return replace(found, chance=chance)


def _chance_needed(crops: Sequence[Planes], suspected: Impulses) -> float:
    """The more of the light a repair would take, the surer we must be: it may be photons."""
    rests = [repair(crop, suspected) for crop in crops]
    taken = sum(float((crop - rest).sum()) for crop, rest in zip(crops, rests, strict=True))
    # Light counts from the darkest patch, since the darkest pixel lies deep in the read noise.
    patches = [ndimage.uniform_filter(rest, PATCH, axes=(1, 2)) for rest in rests]
    dark = min(np.quantile(each, 0.05) for each in patches)
    left = max(sum(float((rest - dark).sum()) for rest in rests), 0.0)
    return float(np.interp(taken / (abs(taken) + left or 1), (0, 1), (LIKELY, SURE)))


def repaired(crop: Planes, impulses: Impulses) -> Planes:
    """The crop without its impulses, in the values that it could have had."""
    if not impulses.density:
        return crop
    known, step = fill_gaps(crop), np.float32(impulses.step)
    change = repair(known, impulses).clip(known.min(), known.max()) - known
    return crop + step * np.rint(change / step)  # a burnt highlight must come back blank
