"""Decide whether a picture has tracks to speak of.

Much else is sharp: the detail of a photograph, print, impulses, amplified photons. Tracks differ
from all those in being bright only, few, and longer than chance makes them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denoise_lib.core.picture import Picture
from denoise_lib.damage.tracks.frame import Frame
from denoise_lib.damage.tracks.optics import Optics
from denoise_lib.damage.tracks.sharpness import Sharp, find_sharp, lengths
from denoise_lib.damage.tracks.witnesses import Witness, in_one_frame

GLANCED_SIDE = 128
"""The first look is at a grid of about so many pixels each way."""

DIP, MOST_DIPS = 8.0, 0.002
"""A picture is too detailed if more than this share of it lies so many typical differences
below the pixels to both sides."""

LEAST_LENGTH, LEAST_HEIGHT = 3, 7.0
"""A track spans so many pixels, counting those that are so many deviations high."""

MOST_COVERED = 0.05
"""The share of a picture that hits can cover."""

CHANCE_CHAINS, ABOVE_CHANCE = 16, 10
"""Three touching pixels can span three rows or columns in so many ways. Tracks must be so many
times as frequent as such chains of lone pixels, and as their dark counterparts."""


@dataclass(frozen=True)
class Census:
    """The sharp things in one frame."""

    tracks: int
    specks: int
    """The hits that are too short or faint to be called tracks."""
    longest: int
    optics: Optics


def is_plain(picture: Picture, colour: int, less: Picture | None = None) -> bool:
    """A quick look: whether the picture, or its difference from another, is mostly noise on a
    smooth ground. Only there does a line stand out as a track."""
    height, width = picture.values.shape[:2]
    steps = height // GLANCED_SIDE + 1, width // GLANCED_SIDE + 1

    def grid(down: int, right: int) -> np.ndarray:
        rows = slice(2 + down, height - 2 + down, steps[0])
        at = rows, slice(2 + right, width - 2 + right, steps[1]), colour
        values = picture.values[at].astype(np.float64) - (less.values[at] if less else 0)
        return values if picture.valid is None else np.where(picture.valid[at], values, np.nan)

    if min(height, width) < 8 or picture.values.dtype == bool:
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        own, shares = grid(0, 0), []
        for down, right in ((0, 2), (2, 0)):  # a spectrum has its detail in one direction
            one, other = grid(down, right) - own, grid(-down, -right) - own
            if not len(rises := np.abs(one[np.isfinite(one)])):
                return False
            typical = np.partition(rises, at := len(rises) * 3 // 4)[at] * 0.6
            dips = np.count_nonzero(np.minimum(one, other) > DIP * typical)
            shares.append(dips / len(rises) if typical else 1)
    return min(shares) <= MOST_DIPS


def take_census(frame: Frame, sharp: Sharp, witnesses: Sequence[Witness] = ()) -> Census | None:
    """Of what is ``sharp`` and absent from the witnesses; None unless there are tracks."""
    bright = _count(frame, in_one_frame(frame, sharp, witnesses) if witnesses else sharp)
    pixels = np.count_nonzero(~np.isnan(frame.flat))
    by_chance = CHANCE_CHAINS * bright.specks**3 / max(pixels, 1) ** 2
    if bright.tracks <= ABOVE_CHANCE * by_chance or len(sharp.places) > MOST_COVERED * pixels:
        return None
    negative = _negative(frame)
    dips = find_sharp(negative, sharp.optics)
    if witnesses:
        others = [Witness(_negative(each.still), _negative(each.moved)) for each in witnesses]
        dips = in_one_frame(negative, dips, others)
    return bright if bright.tracks > ABOVE_CHANCE * _count(negative, dips).tracks else None


def has_track(frame: Frame, sharp: Sharp) -> bool:
    """Whether any of it is long and high enough."""
    return _count(frame, sharp).tracks > 0


def _count(frame: Frame, sharp: Sharp) -> Census:
    heights = (frame.flat[sharp.places] - frame.ground(sharp.places)) / frame.noise(sharp.places)
    high = sharp.only(heights > LEAST_HEIGHT)
    spans = lengths(frame, high)
    tracks = len(np.unique(high.labels[spans >= LEAST_LENGTH]))
    specks = len(np.unique(sharp.labels)) - tracks
    return Census(tracks, specks, int(spans.max(initial=0)), sharp.optics)


def _negative(frame: Frame) -> Frame:
    return replace(frame, padded=-frame.padded)
