"""Tell a label map, whose values are the numbers of objects, from a picture.

Among n patches of measured values that span R counts, chance repeats n − R(1 − e^(−n/R)) of the
values, or more if some are commoner than others. Objects that were numbered repeat hardly any.
"""

import math
from collections.abc import Iterable

import numpy as np

from denoise_lib.core.arrays import Image

SIDE = 2048
"""Of a larger plane, the middle is looked at."""
LEAST_BACKGROUND = 0.1
"""The share of zeros. A ramp repeats no value either, and has none."""
LEAST_EXPECTED, MOST_SEEN = 12, 0.25
"""Chance gives a quarter of twelve repeats, or fewer, about once in 400 times."""

SUMMARY = "A label map: each object has a number of its own, so there is no noise in it."


def are_label_maps(planes: Iterable[Image]) -> bool:
    """For (height, width) planes of whole numbers. An object may fall apart in a slice."""
    expected = seen = 0.0
    for plane in planes:
        part = plane[*(slice(max(n - SIDE, 0) // 2, (n + SIDE) // 2) for n in plane.shape)]
        if np.mean(part == 0) < LEAST_BACKGROUND or not 0 <= part.min() <= part.max() < 2**53:
            return False
        if (numbers := np.unique(part[part > 0])).size:
            from skimage.measure import label

            _, patches = label(part.astype(np.int64), return_num=True)
            if patches > 2 * numbers.size + LEAST_EXPECTED:
                return False
            span = int(numbers[-1]) - int(numbers[0]) + 1
            expected += patches + span * math.expm1(-patches / span)
            seen += patches - numbers.size
    return expected >= LEAST_EXPECTED and seen <= MOST_SEEN * expected
