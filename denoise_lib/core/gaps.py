"""Stand-ins for missing values, so that a filter can run over a picture with gaps."""

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Planes

WINDOWS = {3: 1.0, 7: 0.1, 21: 2e-3, 63: 1e-5}
"""The side of each window, and the weight of a value in it. The nearest values count most."""

FAR_WEIGHT = 1e-7
"""Of the mean of all the values, which is all there is where no window reaches one."""


def fill_gaps(planes: Planes) -> Planes:
    """Replace each NaN and infinity by a weighted mean of the finite values around it.

    A mean is smooth. Copies of the nearest value would turn its noise into a streak, which a
    filter takes for detail.
    """
    known = np.isfinite(planes)
    if known.all():
        return np.ascontiguousarray(planes)
    filled = np.where(known, planes, np.float32(0))
    for plane, has in zip(filled, known, strict=True):
        if has.all() or not has.any():
            continue
        gaps, share = ~has, has.astype(np.float32)
        total, weight = FAR_WEIGHT * plane[has].mean(dtype=np.float64), np.float64(FAR_WEIGHT)
        for side, each in WINDOWS.items():
            total += each * side**2 * ndimage.uniform_filter(plane, side)[gaps]
            weight += each * side**2 * ndimage.uniform_filter(share, side)[gaps]
        plane[gaps] = total / weight
    return filled
