"""Measure the impulses and the grain on crops of a picture.

Crops are in levels, with NaN wherever a value is not valid. ``step`` is one count in levels, and
0 for floats.
"""

from collections.abc import Sequence

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.files.gauge import shipped_gauge
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import repair
from denoise_lib.impulse.survey import survey
from denoise_lib.noise import grain as gauged
from denoise_lib.noise.grain_model import Grain

FEW_IMPULSES = 0.005
"""Up to this density, impulses and grain can be dealt with as if the other were not there."""

MOTTLE = {(True, True): 0.0, (True, False): 2.5, (False, True): 5.0, (False, False): 10.0}
"""The most levels of grain to overlook: by whether it is white, and whether the survey saw it."""


def find_impulses(crops: Sequence[Planes], step: float) -> Impulses:
    """The impulses that the crops have, if any."""
    width = min(crop.shape[2] for crop in crops)
    return survey([fill_gaps(crop[..., :width]) for crop in crops], step)


def measure_grain(crops: Sequence[Planes], impulses: Impulses, step: float) -> Grain:
    """The grain that lies under the impulses.

    Many repairs leave a mottle of their own, which is weak and not white. So under them,
    grain must be clearly more than that, and less clearly if the survey saw it too.
    """
    grain = gauged.measure_grain([_repaired(crop, impulses) for crop in crops], shipped_gauge())
    is_white, density = all(model.is_white for model in grain.models), impulses.density
    least = max(MOTTLE[is_white, impulses.grainy], 2.5 * min(impulses.step, 1))
    least *= 1 + 6 * density**2
    return grain if density <= FEW_IMPULSES or grain.sigma > least else Grain()


def _repaired(crop: Planes, impulses: Impulses) -> Planes:
    if not impulses.density:
        return crop
    known, step = fill_gaps(crop), np.float32(impulses.step)
    change = repair(known, impulses).clip(known.min(), known.max()) - known
    return crop + step * np.rint(change / step)  # a burnt highlight must come back blank
