"""One colour of a picture, with its noise, to be read at scattered places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.picture import Picture

Floats = NDArray[np.floating]
Places = NDArray[np.intp]
"""Indices into the flattened plane, margin included. A neighbour is a constant step away."""

MARGIN = 4
"""Of NaN around the plane: as far as anything looks from a pixel."""

BLOCK = 32
"""The noise is measured in squares of this side."""

BAND_PIXELS, BATCH = 2**16, 2**12
"""So many pixels, or scattered places, are worked on at once."""

WILDEST = 1e6
"""In ranges. A wilder value is drawn in, so that its square still fits a float32."""

RIDGE = 4.0
"""A pixel is looked at if it stands so many deviations above both sides of its row or column."""

GROUND_QUANTILE, GROUND_BIAS = 0.3, 0.65
"""The ground is a low quantile of a ring, which a star or a track in the ring does not lift.
In noise alone, the lower of two lies so many deviations below the mean."""

UNKNOWN_NOISE = 1e9
"""In ranges: where there is nothing to measure it on, nothing stands out."""

FAINTEST_NOISE = 1e-5
"""Of the range, for floats that show no noise. For whole numbers it is half a count."""


@cache
def offsets(reach: int) -> NDArray[np.intp]:
    """The (rows, columns) from a pixel to each one of the square around it, itself included."""
    return np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach


@dataclass(frozen=True, eq=False)
class Frame:
    """The values as float32, counted from ``low`` in steps of ``unit``, with NaN in the gaps."""

    padded: Floats
    low: float
    unit: float
    least_noise: float

    @classmethod
    def of(cls, picture: Picture, colour: int, like: "Frame | None" = None) -> "Frame":
        """On the scale of the picture's own range, or on that of ``like``."""
        values, (low, high) = picture.values[..., colour], picture.span
        low, unit = (like.low, like.unit) if like else (low, high / 2 - low / 2 or 1.0)
        few = values[:: len(values) // 32 + 1, :: values.shape[1] // 32 + 1]
        is_whole = values.dtype.kind != "f" or not (np.abs(np.modf(few)[0]) > 0).any()
        padded = np.full(np.add(values.shape, 2 * MARGIN), np.nan, np.float32)
        frame = cls(padded, low, unit, max(FAINTEST_NOISE, is_whole * min(0.5 / unit, 1.0)))
        exact = np.result_type(values.dtype, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in frame._bands():
                levels = np.subtract(values[rows], low, dtype=exact) / unit
                np.clip(levels, -WILDEST, WILDEST, out=frame.plane[rows])
        if picture.valid is not None:
            frame.plane[~picture.valid[..., colour]] = np.nan
        return frame

    @property
    def negative(self) -> "Frame":
        """With dark and bright exchanged, and the same noise."""
        negative = replace(self, padded=-self.padded)
        vars(negative)["noise_map"] = self.noise_map
        return negative

    def holding(self, plane: Floats) -> "Frame":
        """Another plane of this shape and scale."""
        padded = np.pad(plane.astype(np.float32, copy=False), MARGIN, constant_values=np.nan)
        return replace(self, padded=padded)

    @property
    def plane(self) -> Floats:
        """Without the margin."""
        return self.padded[MARGIN:-MARGIN, MARGIN:-MARGIN]

    @property
    def flat(self) -> Floats:
        """What places index."""
        return self.padded.ravel()

    def steps(self, offsets: NDArray[np.intp]) -> Places:
        """What to add to a place to move by those (rows, columns)."""
        return offsets @ (self.padded.shape[1], 1)

    def around(self, places: Places, reach: int) -> Places:
        """(places, pixels): the square around each."""
        return places[:, np.newaxis] + self.steps(offsets(reach))

    def coordinates(self, places: Places) -> tuple[Places, Places]:
        """The rows and the columns in the picture."""
        rows, columns = np.divmod(places, self.padded.shape[1])
        return rows - MARGIN, columns - MARGIN

    def noise(self, places: Places) -> Floats:
        """The standard deviation around those places. Fine texture counts as noise."""
        cells = zip(self.coordinates(places), self.noise_map.shape, strict=True)
        return self.noise_map[*(np.minimum(at // BLOCK, count - 1) for at, count in cells)]

    @cached_property
    def noise_map(self) -> Floats:
        """For each block, from pixels that are two apart, since neighbours may share noise."""
        sparse = self.plane[::2, ::2]
        twists = np.abs(np.diff(np.diff(sparse, axis=0), axis=1)) / 2
        if not twists.size:
            return np.full((1, 1), UNKNOWN_NOISE, np.float32)
        height, width = (min(length, BLOCK // 2) for length in twists.shape)
        rows, columns = len(twists) // height, twists.shape[1] // width
        blocks = twists[: rows * height, : columns * width].reshape(rows, height, columns, width)
        (typical,) = quantiles(blocks.swapaxes(1, 2).reshape(rows, columns, -1), [0.6])
        found = typical / 0.842  # that quantile of a normal distribution
        known = np.isfinite(found)
        total, count = ndimage.uniform_filter([np.where(known, found, 0), known], (1, 3, 3))
        smooth = np.where(count > 0.01, total / np.maximum(count, 0.01), UNKNOWN_NOISE)
        return np.maximum(smooth, self.least_noise).astype(np.float32)

    def ground(self, places: Places) -> Floats:
        """The level on which each stands: the lower of a near ring and a far one."""
        square, lowest = offsets(MARGIN), np.full(len(places), np.nan, np.float32)
        for distance, start in product((2, MARGIN), range(0, len(places), BATCH)):
            ring = self.steps(square[np.abs(square).max(axis=1) == distance])
            part = slice(start, start + BATCH)
            (level,) = quantiles(self.flat[places[part, np.newaxis] + ring], [GROUND_QUANTILE])
            lowest[part] = np.fmin(lowest[part], level)
        return lowest + GROUND_BIAS * self.noise(places)

    def ridges(self, deviations: float = RIDGE) -> Places:
        """The pixels that stand out, in order. Those of a bad column or row are left out."""
        height, width = self.plane.shape
        cells = np.minimum(np.arange(width) // BLOCK, self.noise_map.shape[1] - 1)
        least, stride, found = deviations * self.noise_map[:, cells], self.padded.shape[1], []
        least = np.pad(least, ((0, 0), (MARGIN, MARGIN)))
        for rows in self._bands():
            start, stop = (np.array([rows.start, min(rows.stop, height)]) + MARGIN) * stride
            own, left, right, up, down = (
                self.flat[start + step : stop + step]
                for step in (0, -2, 2, -2 * stride, 2 * stride)
            )
            excess = own - np.fmin(np.maximum(left, right), np.maximum(up, down))
            cells = np.minimum(np.arange(height)[rows] // BLOCK, len(least) - 1)
            found.append(start + np.flatnonzero(excess > least[cells].ravel()))
        places = np.concatenate(found)
        for lines, length in ((1, height), (0, width)):
            at = self.coordinates(places)[lines]
            places = places[np.bincount(at)[at] < max(length / 2, BLOCK)]
        return places

    def _bands(self) -> list[slice]:
        height, width = self.plane.shape
        rows = max(BAND_PIXELS // width, 1)
        return [slice(top, top + rows) for top in range(0, height, rows)]


def quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """For each share, along the last axis, without NaN. NumPy's own is far slower with NaN."""
    ordered = np.sort(values, axis=-1)
    count = np.full(ordered.shape[:-1], ordered.shape[-1])
    gappy = np.isnan(ordered[..., -1])
    count[gappy] = (~np.isnan(ordered[gappy])).sum(axis=-1)
    at = np.rint(np.multiply.outer(np.maximum(count - 1, 0), shares)).astype(np.intp)
    return np.moveaxis(np.take_along_axis(ordered, at, axis=-1), -1, 0)
