"""Two-photon calcium imaging, which has no truth."""

import numpy as np
from scipy import ndimage

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.studies._series import ALONE, plane_light_change
from denoise_lib.bench.study import Study
from denoise_lib.core.arrays import Mask

MOVIES = ("two-photon-sima", "two-photon-neurofinder")


def over_best_blur(outcome: Outcome) -> float:
    """In dB, over the best Gaussian blur of one frame in time and 0.7 to 2 pixels in space."""
    return _lead(outcome, np.ones(outcome.noisy.shape[:2], bool))


def over_blur_on_scanned_lines(outcome: Outcome) -> float:
    """The same without the rows of zeros, which the microscope dropped."""
    return _lead(outcome, np.asarray(outcome.noisy.any(axis=2)))


def _lead(outcome: Outcome, rows: Mask) -> float:
    noisy, clean = outcome.noisy.astype(np.float32), outcome.clean
    blurs = (ndimage.gaussian_filter(noisy, (1, w, w)) for w in np.geomspace(0.7, 2, 7))
    least = min(np.mean((blur - clean)[rows] ** 2) for blur in blurs)
    return float(10 * np.log10(least / np.mean((outcome.restored - clean)[rows] ** 2)))


def study() -> Study:
    """The even frames are cleaned, and scored against the mean of the odd ones."""
    return Study(
        Stacks("sequences", MOVIES, data_range=4095, label="two-photon", halves=True),
        Condition(name="microscope"),
        ["auto", ALONE],
        metrics=["psnr", over_best_blur, over_blur_on_scanned_lines, plane_light_change],
        name="series-calcium",
        title="Calcium imaging, blind",
        description=(
            "The even frames of two raw movies are cleaned, and scored against the mean of the odd "
            "ones: the 20 frames of SIMA's example, and 64 frames of 192×192 from Neurofinder."
        ),
    )
