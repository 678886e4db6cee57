"""Replace the samples that are known to be bad."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Mask, cast
from denoise_lib.core.picture import Picture, Region

REACHES = (1, 2, 4, 8)


def cut(picture: Picture, region: Region, defects: Mask | None) -> Picture:
    """That region, with each bad sample replaced by the median of the nearest good ones."""
    part, valid = picture.values[region], None if picture.valid is None else picture.valid[region]
    if defects is not None:
        part, left = part.copy(), np.nonzero(defects[region] & (True if valid is None else valid))
        for reach in REACHES:
            places = (left[0] + region[0].start, left[1] + region[1].start, left[2])
            square = _squares(places, reach, picture.values.shape)
            good = ~defects[square] & (True if picture.valid is None else picture.valid[square])
            if (done := good.any(axis=1)).any():
                values = np.where(good, picture.values[square].astype(np.float64), np.nan)
                medians = np.nanmedian(values[done], axis=1)
                part[tuple(index[done] for index in left)] = cast(medians, part.dtype)
            left = tuple(index[~done] for index in left)
    return replace(picture, values=part, valid=valid)


def _squares(
    places: tuple[NDArray[np.intp], ...], reach: int, shape: tuple[int, ...]
) -> tuple[NDArray[np.intp], ...]:
    """An index of the square around each (row, column, colour), mirrored at the borders."""
    offsets = np.indices((2 * reach + 1,) * 2).reshape(2, 1, -1) - reach
    rows, columns = (
        np.abs(length - 1 - np.abs(length - 1 - np.abs(place[:, np.newaxis] + offset))) % length
        for place, offset, length in zip(places, offsets, shape, strict=False)
    )
    return rows, columns, places[2][:, np.newaxis]
