"""Use other frames of the same scene: a hit is in one frame only, and they show what it hides."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from denoise_lib.core.arrays import Mask
from denoise_lib.damage.tracks.frame import MARGIN, Floats, Frame, Places, quantiles
from denoise_lib.damage.tracks.sharpness import Sharp, breaks_bound, find_sharp, touching

MATCHED_SIDE, MATCHED = 512, 0.4
"""The drift between two frames is measured on so much of their middles, and believed from that
correlation."""

CLIPPED = 5.0
"""In deviations. Nothing higher counts for more in that, or the brightest hit would decide."""

CELL = 4
"""Scenes are compared by the medians of squares of this side, which a track hardly moves."""

ALIKE = 0.7
"""The correlation from which two frames' contrasts tell how their exposures differ."""

ALONE, CONTINUED = 0.5, 0.08
"""A change of focus or a small shift leaves sharp remains in a difference too. So a hit that shows
only there must reach the first share of the scene's own contrast; or the second, where it
continues one that is sure."""

MOVING_PIXELS, MOVING_SHARE = 12, 0.9
"""A line of so many pixels has moved if other frames have one beside that share of it."""

PRESENT = 0.5
"""What has this share of its height in another frame is there too."""


class Witness(NamedTuple):
    """Another frame of the scene, as bright as the one in question."""

    still: Frame
    """As it lay on the detector, where hot pixels stay."""
    moved: Frame
    """Shifted by whole pixels to fit the scene."""


def witnesses_among(frame: Frame, others: Iterable[Frame]) -> list[Witness]:
    """Those of the other frames that show the same scene, or like it show none, as darks do."""
    found = []
    for other in others:
        shift = _drift(frame, other)
        moved = ndimage.shift(other.plane, shift, order=0, cval=np.nan) if any(shift) else None
        own, theirs = _cells(frame.plane), _cells(other.plane if moved is None else moved)
        if (both := ~np.isnan(own + theirs)).sum() < CELL**2:
            continue
        own, theirs = own[both].astype(np.float64), theirs[both].astype(np.float64)
        chance = np.median(frame.noise_map) ** 2 / CELL  # well above the variance of such a median
        variances, shared = np.array([own.var(), theirs.var()]) + chance, np.cov(own, theirs)[0, 1]
        is_alike = shared > ALIKE * np.sqrt(variances.prod())
        gain = np.sqrt(variances[0] / variances[1]).clip(1 / 4, 4) if is_alike else 1.0
        if np.var(own - gain * theirs) < own.var() + chance:
            offset = np.median(own - gain * theirs)
            still = frame.holding(other.plane * np.float32(gain) + np.float32(offset))
            found.append(
                Witness(still, still if moved is None else frame.holding(moved * gain + offset))
            )
    return found


def sharp_and_difference(frame: Frame, witnesses: Sequence[Witness]) -> tuple[Sharp, Frame | None]:
    """What is too sharp and absent from the witnesses, and the frame less what they show.

    That difference also brings out the hits that the scene's detail hides.
    """
    sharp = find_sharp(frame)
    if not witnesses:
        return sharp, None
    difference = _difference_from(frame, witnesses)
    new = find_sharp(difference, sharp.optics)
    places = new.places
    around = frame.around(places, 1)
    contrast = np.ptp(frame.flat[around] - difference.flat[around], axis=1)
    is_hidden = difference.flat[places] > ALONE * contrast
    is_hidden &= breaks_bound(frame, places, frame.ground(places), sharp.optics)
    sharp = _in_one_frame(frame, _joined(frame, sharp, places[is_hidden]), witnesses)
    goes_on = np.isin(new.labels, new.labels[np.isin(places, sharp.places)])
    goes_on &= difference.flat[places] > CONTINUED * contrast
    return _joined(frame, sharp, places[goes_on]), difference


def _joined(frame: Frame, sharp: Sharp, places: Places) -> Sharp:
    places = np.union1d(sharp.places, places)
    return Sharp(places, touching(frame, places), sharp.optics)


def _in_one_frame(frame: Frame, sharp: Sharp, witnesses: Sequence[Witness]) -> Sharp:
    """Without what the witnesses show too. One of them may have a hit of its own close by, so it
    counts by itself only for the very same pixels."""
    places, labels = sharp.places, sharp.labels
    least = PRESENT * (frame.flat[places] - (ground := frame.ground(places)))
    same, near, beside = np.zeros((3, len(witnesses), len(places)), bool)
    square, wide = frame.around(places, 1), frame.around(places, MARGIN)
    for n, (still, moved) in enumerate(witnesses):
        same[n] = np.fmax(still.flat[places], moved.flat[places]) > ground + least
        near[n] = same[n] | (np.fmax.reduce(moved.flat[square], axis=1) > ground + least)
        beside[n] = np.fmax.reduce(moved.flat[wide] - frame.flat[wide], axis=1) > least
    own = ~near.all(axis=0)
    sizes = np.bincount(labels, own)

    def votes(shown: Mask, share: float) -> Floats:
        """For each group, the share of the witnesses that show so much of it."""
        return np.mean([np.bincount(labels, each & own) > share * sizes for each in shown], axis=0)

    recurs = (votes(same, 0.5) > 0) | (votes(near, 0.5) > 0.5)
    moves = (sizes >= MOVING_PIXELS) & (votes(beside, MOVING_SHARE) >= 0.5)
    return sharp.only(own & ~(recurs | moves)[labels])


def _difference_from(frame: Frame, witnesses: Sequence[Witness]) -> Frame:
    """The frame less the witnesses' mean, or their lowest where one of them was hit."""
    lowest = np.fmin.reduce([witness.moved.plane for witness in witnesses])
    mean = sum(witness.moved.plane for witness in witnesses) / len(witnesses)
    agree = mean - lowest < 3 * np.median(frame.noise_map)
    return frame.holding(frame.plane - np.where(agree, mean, lowest))


def _cells(plane: Floats) -> Floats:
    """The medians of squares all over it; of some only, if it is large."""
    rows, columns = (length // CELL for length in plane.shape)
    squares = plane[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL)
    skip = max(rows, columns) * CELL // (2 * MATCHED_SIDE) + 1
    return quantiles(squares[::skip, :, ::skip].swapaxes(1, 2).reshape(-1, CELL**2), [0.5])[0]


def _drift(frame: Frame, other: Frame) -> tuple[int, ...]:
    """The shift of ``other`` that fits best, if it matches a good part of both frames' detail."""
    noise = float(np.median(frame.noise_map))
    own, theirs = _detail(frame.plane, noise), _detail(other.plane, noise)
    fit = fft.irfft2(fft.rfft2(own) * fft.rfft2(theirs).conj(), own.shape)
    if not fit.max() > max(
        MATCHED * np.linalg.norm(own) * np.linalg.norm(theirs), 1.05 * fit[0, 0]
    ):
        return 0, 0
    best = np.unravel_index(fit.argmax(), fit.shape)
    return tuple(int((at + n // 2) % n - n // 2) for at, n in zip(best, fit.shape, strict=True))


def _detail(plane: Floats, noise: float) -> Floats:
    """What stands out in the middle of a plane, without thin lines, which would match up."""
    starts = (max(length - MATCHED_SIDE, 0) // 2 for length in plane.shape)
    plane = plane[*(slice(start, start + MATCHED_SIDE) for start in starts)]
    known: Mask = ~np.isnan(plane)
    plane = np.where(known, plane, plane[known].mean() if known.any() else 0)
    plane = ndimage.minimum_filter(plane, 2)
    detail = ndimage.uniform_filter(plane, 3) - ndimage.uniform_filter(plane, 25)
    detail = (detail / noise - 1).clip(0, CLIPPED)
    return detail - detail.mean()
