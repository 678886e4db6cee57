"""Tell the pixels that are bad in every frame of a stack from points of light that stay still.

A one-frame hit vanishes from the mean of the frames, and both of these stay. Light has passed
through the optics, so it has *wings*: it lifts the four pixels beside it by a share of its height.
That share is much the same for all the points of a picture, so those that show it clearly say what
to expect of the faint ones. A point is called bad only if it lacks the wings that it should have.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import special

from denoise_lib.core.arrays import Mask, Planes
from denoise_lib.core.picture import Region
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis.constants import (
    CROSSTALK,
    EVERY_FRAME,
    ISOLATION,
    LEAST_FRAMES,
    NARROWEST_WINGS,
    OFF_CENTRE,
    SURE_EXCESS,
    SURELY_BAD,
    TALL,
    WIDEST_WINGS,
    WITH_CROSSTALK,
    WITHIN_GRAIN,
)

BAND_SAMPLES = 2**18

_OFFSETS = np.abs(np.indices((5, 5)).reshape(2, -1) - 2)
_SIDES, _CORNERS = np.flatnonzero(_OFFSETS.sum(axis=0) == 1), np.flatnonzero(_OFFSETS.prod(0) == 1)
_RING, _RIM = (np.flatnonzero(_OFFSETS.max(axis=0) == distance) for distance in (1, 2))

_POINT = np.dtype(
    [(name, np.intp) for name in ("colour", "row", "column")]
    + [(name, np.float64) for name in ("height", "wings", "error")]
    + [(name, bool) for name in ("suspect", "stuck")]
)

Floats = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class StillPoints:
    """The samples in and beside sharp points that may be light, so that no one takes them for
    impulses. They are few, and kept as a list."""

    places: NDArray[np.intp]
    """(3, samples): the colour, the row and the column."""
    usual: Floats
    leeway: Floats
    """In levels. A sample further than this from its usual level was hit in that frame."""

    def above(self, sigma: float) -> "StillPoints":
        """Those that stand out of grain of this deviation. The others are grain's to judge."""
        tall = 2 * self.leeway > WITHIN_GRAIN * sigma
        return StillPoints(self.places[:, tall], self.usual[tall], self.leeway[tall])

    def among(self, levels: Planes, region: Region) -> Mask:
        """Which samples of that region, given in levels, belong to a point."""
        places = self.places - np.array([[0], [region[0].start], [region[1].start]])
        inside = ((places >= 0) & (places < np.array(levels.shape)[:, np.newaxis])).all(axis=0)
        there = np.abs(levels[*places[:, inside]] - self.usual[inside]) <= self.leeway[inside]
        mask = np.zeros(levels.shape, bool)
        mask[*places[:, inside][:, there]] = True
        return mask


@dataclass(frozen=True, eq=False)
class Still:
    """What stands out in every frame."""

    bad: Mask | None = None
    """Shaped as a picture: (height, width, colours)."""
    points: StillPoints | None = None

    def rescaled(self, old: Scale, new: Scale) -> "Still":
        """For pictures whose levels are on another scale."""
        if self.points is None:
            return self
        usual = (old.low - new.low + old.unit * self.points.usual.astype(np.float64)) / new.unit
        leeway = self.points.leeway * (old.unit / new.unit)
        return Still(self.bad, StillPoints(self.points.places, usual, leeway))


def search(frames: Callable[[], Iterable[Planes]], count: int) -> Still:
    """``frames`` gives the ``count`` frames afresh at each call: in levels, with NaN in gaps."""
    if count < LEAST_FRAMES:
        return Still()
    mean, flicker = _mean_and_flicker(frames(), count)
    if min(mean.shape[1:]) < 5:
        return Still()
    planes = enumerate(zip(mean, flicker, strict=True))
    points = np.concatenate([_points(colour, *pair, count) for colour, pair in planes])
    if len(points):
        points = points[_frames_standing(frames(), points) >= math.ceil(EVERY_FRAME * count)]
    chance = np.zeros(len(points))
    for same_sign in (points["height"] > 0, points["height"] < 0):
        chance[same_sign] = _chance_of_bad(points["wings"][same_sign], points["error"][same_sign])
    # Light brings shot noise with it, so a pixel that never moves needs wings to be spared.
    is_bad = points["suspect"] & (chance > np.where(points["stuck"], 1 - SURELY_BAD, SURELY_BAD))
    bad, light = np.zeros(mean.shape, bool), points[~is_bad]
    bad[points["colour"], points["row"], points["column"]] = is_bad
    places = np.reshape(np.broadcast_arrays(*_squares(light, mean.shape)), (3, -1))
    spared = StillPoints(places, mean[*places], np.repeat(np.abs(light["height"]) / 2, 9))
    return Still(np.moveaxis(bad, 0, -1) if is_bad.any() else None, spared if len(light) else None)


def _mean_and_flicker(frames: Iterable[Planes], count: int) -> tuple[Planes, Planes]:
    """Each sample's mean without its two extremes, and the distance between those."""
    total = next(frames := iter(frames)).copy()
    low, high = total.copy(), total.copy()
    for levels in frames:
        total += levels
        np.minimum(low, levels, out=low)
        np.maximum(high, levels, out=high)
    return (total - low - high) / np.float32(count - 2), high - low  # type: ignore[return-value]


def _points(colour: int, mean: Floats, flicker: Floats, count: int) -> np.ndarray:
    """What stands out in one plane of the mean."""
    means, flickers = (
        sliding_window_view(np.pad(plane, 2, mode="reflect"), (5, 5)) for plane in (mean, flicker)
    )
    flicker_per_error = 2 * special.ndtri((count - 0.375) / (count + 0.25)) * (count - 1) ** 0.5
    found, width = [], mean.shape[1]
    for top in range(0, len(mean), rows := max(BAND_SAMPLES // width, 1)):
        window = means[top : top + rows].reshape(-1, 25)
        centre, others = window[:, 12], np.sort(np.delete(window, 12, axis=1), axis=1)
        alone = _excess(centre, others) > ISOLATION * (others[:, -2] - others[:, 1])
        tall = np.abs(centre - others[:, 12]) > TALL * (others[:, 17] - others[:, 6])
        tall &= (centre >= others[:, -1]) | (centre <= others[:, 0])
        frozen = flicker[top : top + rows].ravel() == 0
        chosen = np.flatnonzero((alone | tall | frozen) & ~np.isnan(others[:, -1]))
        row, column = np.divmod(chosen + top * width, width)
        around = flickers[row, column].reshape(-1, 25)
        moving = around.max(axis=1, initial=0) > 0  # where nothing flickers, the dot was drawn
        chosen, around = chosen[moving], around[moving]

        window, moves = window[chosen], np.median(around[:, _RING], axis=1)
        centre, ring = window[:, 12], np.sort(window[:, _RING], axis=1)
        least = np.where(moves > 0, np.minimum(moves, SURE_EXCESS), SURE_EXCESS)
        sides, corners, rim = (np.median(window[:, at], axis=1) for at in (_SIDES, _CORNERS, _RIM))
        texture = 1.48 * np.median(np.abs(window[:, _RIM] - rim[:, np.newaxis]), axis=1)
        points = np.zeros(len(chosen), _POINT)
        points["colour"], points["row"], points["column"] = colour, row[moving], column[moving]
        points["height"], points["wings"] = centre - corners, sides - corners
        points["error"] = 0.77 * np.maximum(texture, moves / flicker_per_error)  # of two medians
        points["stuck"] = frozen[chosen] & (moves > 0)  # that shows even in fine texture
        points["suspect"] = (alone[chosen] | points["stuck"]) & (_excess(centre, ring) > least)
        found.append(points[(points["suspect"] | tall[chosen]) & (centre != corners)])
    points = np.concatenate(found)
    points["wings"] /= points["height"]
    points["error"] /= np.abs(points["height"])
    return points


def _excess(centre: Floats, others: Floats) -> Floats:
    """How far a value lies outside the sorted others, of which one may be bad as well."""
    return np.maximum(centre - others[:, -2], others[:, 1] - centre)


def _squares(points: np.ndarray, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """An index of each point's 3×3 square, as (points, 9), mirrored at the borders."""
    offsets = np.indices((3, 3)).reshape(2, 1, 9) - 1
    rows, columns = (
        length - 1 - np.abs(length - 1 - np.abs(points[name][:, np.newaxis] + offset))
        for name, offset, length in zip(("row", "column"), offsets, shape[1:], strict=True)
    )
    return points["colour"][:, np.newaxis], rows, columns


def _frames_standing(frames: Iterable[Planes], points: np.ndarray) -> NDArray[np.int_]:
    """In how many frames each point has at least a third of its height."""
    standing = np.zeros(len(points), int)
    for levels in frames:
        squares = levels[_squares(points, levels.shape)]
        standing += (squares[:, 4] - np.median(squares, axis=1)) / points["height"] > 1 / 3
    return standing


def _chance_of_bad(wings: Floats, error: Floats) -> Floats:
    """The posterior probability for each point, over all optics and all shares of bad points."""

    def density(middle: float, spread: float) -> Floats:
        width = np.hypot(error, spread)
        return (1 + ((wings - middle) / width) ** 2 / 12) ** -6.5 / width  # Student's t

    bad = (1 - WITH_CROSSTALK) * density(0, 0.003) + WITH_CROSSTALK * density(0, CROSSTALK)
    wide = 0.1 * density(0.4, 0.15) * (wings > 0)  # blobs, and points beside others
    chances, evidence = [], []
    for centred in np.geomspace(NARROWEST_WINGS, WIDEST_WINGS, 12):
        shares = np.multiply(centred, OFF_CENTRE).clip(max=0.5)
        light = wide + 0.9 * np.mean([density(each, 0.25 * each) for each in shares], axis=0)
        for share_bad in special.expit(np.linspace(-5, 5, 11)):
            either = share_bad * bad + (1 - share_bad) * light
            evidence.append(np.log(either).sum())
            chances.append((share_bad * bad / either).astype(np.float32))
    return np.average(chances, axis=0, weights=special.softmax(evidence))
