"""Decide whether a picture has tracks to speak of.

Much else is sharp: the detail of a photograph, print, impulses, amplified photons. Tracks differ
from all those in being bright only, alone on a quiet ground, and longer than chance makes them.
The quickest tests come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from denoise_lib.core.picture import Picture
from denoise_lib.damage.tracks.frame import MARGIN, Floats, Frame, Places, quantiles
from denoise_lib.damage.tracks.optics import Optics
from denoise_lib.damage.tracks.sharpness import extents, touching
from denoise_lib.damage.tracks.witnesses import Witness, sharp_and_difference

GLANCED_SIDE = 128
"""The first look is at a grid of about so many pixels each way."""

DIP, MOST_DIPS = 5.0, 0.003
"""A picture is too detailed if more than this share of it lies so many typical differences
below the pixels to both sides."""

LEAST_LENGTH, LEAST_HEIGHT = 5, 6.0
"""A track spans so many pixels that are so many deviations high. A narrow flash spans fewer."""

MOST_LOOKED_AT = 4000
"""Of the pixels that stand out, for the first sign of a track."""

MOST_SPECKS, LONG = 10, 8
"""With more specks than that for each track, the picture has impulses or amplified photons. Those
form short chains by chance, so a track must then be long. So must one that keeps to one row or
column, along which a detector may smear its photons."""

MOST_IN_DETAIL = 2.2
"""The pixels of all the sharp lines, for each that is a track's. The rest are the scene's."""

ABOVE_DARK = 3
"""Tracks must be so many times as frequent as dark lines."""


@dataclass(frozen=True)
class Census:
    """The sharp things in one frame."""

    tracks: int
    longest: int
    shortest: int
    """The length from which a hit can be told from this frame's noise."""
    optics: Optics


def is_plain(picture: Picture, colour: int, less: Picture | None = None) -> bool:
    """Whether the picture, or its difference from another, is mostly noise on a smooth ground."""
    height, width = picture.values.shape[:2]
    steps = height // GLANCED_SIDE + 1, width // GLANCED_SIDE + 1

    def grid(down: int, right: int) -> Floats:
        rows = slice(2 + down, height - 2 + down, steps[0])
        at = rows, slice(2 + right, width - 2 + right, steps[1]), colour
        values = picture.values[at].astype(np.float64) - (less.values[at] if less else 0)
        return values if picture.valid is None else np.where(picture.valid[at], values, np.nan)

    if min(height, width) <= 2 * MARGIN or picture.values.dtype == bool:
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        own = grid(0, 0)
        for down, right in ((0, 2), (2, 0)):  # a spectrum has its detail in one direction
            one, other = grid(down, right) - own, grid(-down, -right) - own
            rises = np.abs(one[np.isfinite(one)])
            if not rises.any():
                return False
            typical = rises.clip(max=2 * rises.mean()).mean()
            if np.count_nonzero(np.minimum(one, other) > DIP * typical) <= MOST_DIPS * len(rises):
                return True
    return False


def lone_lines(frame: Frame) -> int:
    """How many thin, bright lines stand on a quiet ground, as tracks do."""
    places = _in_lines(frame, frame.ridges(LEAST_HEIGHT))[:MOST_LOOKED_AT]
    return _count(frame, _in_lines(frame, _on_quiet_ground(frame, places, LEAST_HEIGHT)))


def outnumber_dark_ones(lines: int, frame: Frame, difference: Frame | None = None) -> bool:
    """Whether so many bright lines are far more than the frame has dark ones.

    The gap between two stars is none, and neither is what another frame's track leaves in the
    difference: they do not lie below the frame's ground.
    """
    if not lines:
        return False
    negative, least = (difference or frame).negative, LEAST_HEIGHT / 2
    places = _in_lines(frame, negative.ridges(LEAST_HEIGHT))
    places = places[frame.ground(places) - frame.flat[places] > least * frame.noise(places)]
    places = _in_lines(frame, _on_quiet_ground(negative, places, least))
    return lines > ABOVE_DARK * _count(frame, places)


def take_census(frame: Frame, witnesses: Sequence[Witness] = ()) -> Census | None:
    """Of what is too sharp and absent from the witnesses; None unless there are tracks."""
    sharp, difference = sharp_and_difference(frame, witnesses)
    places = _on_quiet_ground(difference or frame, sharp.places, LEAST_HEIGHT)
    height, width = extents(frame, places)
    length = np.maximum(height, width)
    is_track = length >= np.where(np.minimum(height, width) > 1, LEAST_LENGTH, LONG)
    is_speckled = _count(frame, sharp.places) > MOST_SPECKS * _count(frame, places[is_track])
    places = places[length >= LONG if is_speckled else is_track]
    tracks, in_lines = _count(frame, places), len(_in_lines(frame, sharp.places))
    if in_lines > MOST_IN_DETAIL * len(places) or not outnumber_dark_ones(
        tracks, frame, difference
    ):
        return None
    return Census(tracks, int(length.max()), LONG if is_speckled else 1, sharp.optics)


def _count(frame: Frame, places: Places) -> int:
    """How many groups they form. A track may have short gaps."""
    return int(touching(frame, places, 3).max(initial=-1)) + 1


def _in_lines(frame: Frame, places: Places) -> Places:
    return places[extents(frame, places).max(axis=0) >= LEAST_LENGTH]


def _on_quiet_ground(frame: Frame, places: Places, deviations: float) -> Places:
    """Those that are high beside the spread of the square around them. A track covers too little
    of that to count."""
    low, middle, high = quantiles(frame.flat[frame.around(places, MARGIN)], (0.1, 0.45, 0.7))
    spread = np.maximum((high - low) / 1.8, frame.noise(places))  # 1.8 deviations lie between
    return places[frame.flat[places] - middle > deviations * spread]
