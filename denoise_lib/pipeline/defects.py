"""Replace the samples that are known to be bad."""

from dataclasses import replace

import numpy as np

from denoise_lib.core.arrays import Mask, cast
from denoise_lib.core.inpainting import Places, inpaint
from denoise_lib.core.picture import Picture, Region

SPECK_NEIGHBOURS = 7
"""With so many good ones of its eight, a pixel takes their median, which adds the least noise."""

HOW = "A single one takes the median of its neighbours; across a larger area, edges are continued."


def cut(picture: Picture, region: Region, defects: Mask | None) -> Picture:
    """That region, with each bad sample mended from the good ones around it."""
    part, valid = picture.values[region], None if picture.valid is None else picture.valid[region]
    if defects is None:
        return replace(picture, values=part, valid=valid)
    part, own = part.copy(), np.nonzero(defects[region] & (True if valid is None else valid))
    places = (own[0] + region[0].start, own[1] + region[1].start, own[2])
    square, mended = _squares(places, picture.values.shape), np.empty(len(own[0]))
    good = ~defects[square] & (True if picture.valid is None else picture.valid[square])
    if (is_speck := good.sum(axis=1) >= SPECK_NEIGHBOURS).any():
        around = np.where(good, picture.values[square].astype(np.float64), np.nan)
        mended[is_speck] = np.nanmedian(around[is_speck], axis=1)
    if not is_speck.all():
        mended[~is_speck] = inpaint(picture, defects, tuple(at[~is_speck] for at in places))
    part[own] = cast(mended, part.dtype)
    return replace(picture, values=part, valid=valid)


def _squares(places: Places, shape: tuple[int, ...]) -> Places:
    """An index of the 3×3 square around each place, mirrored at the borders."""
    offsets = np.indices((3, 3)).reshape(2, 1, -1) - 1
    rows, columns = (
        np.abs(length - 1 - np.abs(length - 1 - np.abs(place[:, np.newaxis] + offset))) % length
        for place, offset, length in zip(places, offsets, shape, strict=False)
    )
    return rows, columns, places[2][:, np.newaxis]
