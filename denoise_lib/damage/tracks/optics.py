"""Measure how sharp a picture's optics are, on its own points of light.

Sharpness is given as the *fall*: how much the logarithm of a centred Gaussian spot drops from its
peak to the next pixel. It is half the second difference of that logarithm, so it is the same
wherever in its pixel the spot lies.
"""

import math
from dataclasses import dataclass

import numpy as np

from denoise_lib.damage.tracks.frame import Floats

Sides = tuple[Floats, Floats]
"""The heights before and after each pixel, in deviations: (row, column and diagonals, pixels)."""


def fall_of(width: float) -> float:
    """For a full width at half height, in pixels."""
    return 4 * math.log(2) / width**2


NARROWEST, USUAL, WIDEST = fall_of(0.9), fall_of(2.0), fall_of(2.8)
"""The optics that are believed. A picture without points of light is taken to be well sampled."""

UNDERSAMPLED = fall_of(1.4)
"""A spot as wide as this is kept, unless many points agree that the optics are softer."""

LEEWAY = 1.35
"""Light may fall so many times as fast as was measured: no blur is quite Gaussian, or even."""

ELECTRONS = 4.0
"""With no gain given, one deviation of the noise is taken to be only this many electrons. That
overstates the shot noise of nearly every detector, so it errs towards keeping light."""

CLEAR_PEAK = 8.0
"""In deviations: the height from which a spot has a shape."""

MOST_OVAL, MISSHAPEN = 3.3, 0.3
"""A spot may fall so many times as fast one way as the other, and depart so far from a Gaussian."""

OUT_OF_SHAPE = 0.1
"""The points of a picture are all drawn out alike, to within this share of their fall."""

ROUND_HITS = 0.06
"""How many hits pass for points of light, for each peak that is plainly a hit."""

FEW_POINTS, MANY_POINTS = 3, 10
"""It takes the first to believe that light is sharper than ``UNDERSAMPLED``, and the second to
believe that it never is as sharp."""


@dataclass(frozen=True)
class Optics:
    """How fast light can fall in a picture."""

    fall: float = USUAL
    steepest_point: float = UNDERSAMPLED
    """A lone Gaussian spot that falls no faster than this is light."""
    points: int = 0
    """How many points of light they were measured on."""

    @property
    def description(self) -> str:
        """A sentence."""
        if not self.points:
            return (
                f"With no points of light to measure, the blur is taken as {self.width:.2g} pixels."
            )
        least = "at least " * (self.fall <= WIDEST)
        return f"The picture's points of light are {least}{self.width:.1f} pixels wide."

    @property
    def width(self) -> float:
        """The full width at half height, in pixels."""
        return math.sqrt(fall_of(1) / self.fall)


def measure_optics(own: Floats, near: Sides, far: Sides) -> tuple[Optics, Floats]:
    """From the pixels that stand out, and those one and two steps away. Also, the least fall
    that each may have if it is the peak of a lone Gaussian spot; infinity if it is not."""
    one, other = (np.maximum(side, 0.5) for side in near)
    falls = np.log(np.maximum(own, 0.5) ** 2 / (one * other)) / 2
    errors = np.sqrt(sum((1 + side / ELECTRONS) / side**2 for side in (one, other))) / 2
    usual, error = (falls[0] + falls[1]) / 2, errors[:2].max(axis=0)
    slant = falls[2] - falls[3]
    slant = np.sign(slant) * np.maximum(np.abs(slant) - np.hypot(*errors[2:]), 0)
    oval = np.array([(falls[0] - falls[1]) / 2, slant / 4])
    steep, gentle = usual + np.hypot(*oval), usual - np.hypot(*oval)  # along the spot's own axes

    is_peak = (own > CLEAR_PEAK) & (np.maximum(*near) <= own).all(axis=0)
    off = np.abs((falls[2] + falls[3]) / 2 - 2 * usual)  # a Gaussian has 0
    is_spot = is_peak & (error < 0.6) & (steep - 2 * error < MOST_OVAL * gentle)
    is_spot &= off < MISSHAPEN * usual + 1.5 * np.hypot(*errors[2:])
    is_spot &= (np.maximum(*far) < own * np.exp(-1.8 * gentle.clip(0)) + 3).all(axis=0)  # alone
    is_clear = is_spot & (error < steep / 4)
    shape = np.median(oval[:, is_clear] / usual[is_clear], axis=1) if is_clear.any() else (0, 0)
    is_point = is_spot & (np.hypot(*(oval - np.outer(shape, usual))) < OUT_OF_SHAPE * usual + error)

    hits = np.count_nonzero(is_peak & ~is_point & (steep > UNDERSAMPLED))
    clear = np.sort((steep - error / 2)[is_point & is_clear])
    optics = _agreed(clear[: max(len(clear) - int(ROUND_HITS * hits), 0)])
    return optics, np.where(is_point, steep - error, np.inf)


def _agreed(falls: Floats) -> Optics:
    """The more the points differ, as when the focus varies, the sharper light may be."""
    if len(falls) < FEW_POINTS:
        falls = falls[falls < UNDERSAMPLED]
    if not len(falls):
        return Optics()
    middle, upper = np.quantile(falls, (0.5, 0.75)).tolist()
    fall = max(middle, min(middle + 2.5 * (upper - middle), UNDERSAMPLED))
    steepest = min(middle + 10 * (upper - middle), UNDERSAMPLED)
    steepest = max(steepest if len(falls) >= MANY_POINTS else UNDERSAMPLED, LEEWAY * fall)
    return Optics(min(max(fall, WIDEST), NARROWEST), steepest, len(falls))
