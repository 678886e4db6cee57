"""A sensor's bad pixels as users keep them: a picture in which anything but 0 is bad."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Mask, as_image
from denoise_lib.core.axes import COLOUR_SAMPLES
from denoise_lib.core.errors import InputError

DefectMap = ArrayLike | None
"""An array; None to search for bad pixels, and False to leave them."""

MOST_BAD = 0.25
"""A map that marks a greater share is a photograph, or has good and bad the wrong way round."""


def check_map(defects: DefectMap) -> Mask | None:
    """The map as booleans: one value alone for False, and None for None."""
    if defects is None:
        return None
    if defects is False:
        return np.array(False)
    marks = as_image(defects) != 0
    if (share := marks.mean()) > MOST_BAD:
        raise InputError(
            f"The defect map marks {share:.0%} of the pixels as bad. In a map, good pixels are 0."
        )
    return marks


def split_map(marks: Mask | None, shape: Sequence[int], axes: str) -> list[Mask | None]:
    """A (height, width, colours) mask for each channel of an image, or None without a map."""
    sizes = dict(zip(axes, shape, strict=True))
    count, colours = sizes.get("C", 1), COLOUR_SAMPLES[sizes.get("S", 1)]
    if marks is None:
        return [None] * count
    whole = (count, sizes["Y"], sizes["X"], colours)
    own = tuple(n for n, letter in zip(whole, "CYXS", strict=True) if letter in "YX" or n > 1)
    if marks.shape == own:
        return list(marks.reshape(whole))
    if marks.shape in ((), whole[1:3]):
        return list(np.broadcast_to(marks[..., np.newaxis], whole))
    fitting = " or ".join(map(str, dict.fromkeys([whole[1:3], own])))
    raise InputError(
        f"The defect map has shape {marks.shape}, and this image needs {fitting}. "
        "Use a map made with the same sensor, crop and binning."
    )


def join_map(whole: Mask) -> tuple[Mask, str]:
    """A CYXS mask as users keep it, with its axes: YX, and C and S where there are several."""
    single = tuple(axis for axis in (0, 3) if whole.shape[axis] == 1)
    return whole.squeeze(single), "".join(c for axis, c in enumerate("CYXS") if axis not in single)
