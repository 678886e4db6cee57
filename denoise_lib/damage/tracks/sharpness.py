"""Find the pixels that are sharper than light can be.

Optics whose blur has the fall k turn any scene into a picture f in which, for a step d,

    √(f(x − d) f(x + d)) ≥ f(x) exp(−k |d|²),

with f counted from the ground. A point of light has equality, and all else is smoother. Charge
that a particle frees in the detector has not passed the optics, and breaks the bound.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.arrays import Mask
from denoise_lib.damage.tracks.frame import Floats, Frame, Places
from denoise_lib.damage.tracks.optics import ELECTRONS, LEEWAY, USUAL, Optics, measure_optics

DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
SQUARED_LENGTHS = (DIRECTIONS**2).sum(axis=1)[:, np.newaxis]

WEAK, SURE, SURE_HEIGHT = 1.5, 6.0, 4.5
"""In deviations. Pixels that break the bound by the first are joined up. Together they must break
it by the second, and stand out by the third."""

BRIGHT = 20.0
"""In deviations. Above this a pixel must break the bound by more, as its shot noise grows, or a
hit would take the star beside it along."""

NOISE_HEIGHT = 3.0
"""In deviations: what noise alone often reaches, and so does not count as standing out."""

POINT_SIDE, SURE_SMALL = 3, 4.0
"""A group that fits in such a square may be a faint star. So it is held against the steepest point
that the optics, or usual ones, may give. It must break that bound by so many deviations."""

LOWERINGS, LIGHT_SHARE, REMAINS = 8, 0.9, 8.5
"""After so many rounds of lowering, light still has this share of its height. A hit four pixels
thick is then left with about exp(``REMAINS`` × fall) deviations."""

SATURATED = 0.99
"""Of the highest value."""


@dataclass(frozen=True, eq=False)
class Sharp:
    """The pixels that are too sharp, in order."""

    places: Places
    labels: NDArray[np.intp]
    """Those that touch have the same."""
    optics: Optics

    def only(self, chosen: Mask) -> "Sharp":
        """A part of them."""
        return replace(self, places=self.places[chosen], labels=self.labels[chosen])


def find_sharp(frame: Frame, optics: Optics | None = None) -> Sharp:
    """Too sharp for the ``optics``, which by default are measured on the frame."""
    places = frame.ridges()
    profiles = _profiles(frame, places, frame.ground(places), 2)
    before, left, (own, *_), right, after = profiles
    measured, point_falls = measure_optics(own, (left, right), (before, after))
    optics = optics or measured
    points = places[point_falls < optics.steepest_point]

    evidence = _evidence(profiles, optics.fall, LEEWAY * optics.fall)
    weak = evidence > WEAK * np.sqrt(np.maximum(own / BRIGHT, 1))
    places, evidence, profiles, own = places[weak], evidence[weak], profiles[..., weak], own[weak]
    labels = touching(frame, places)
    small = extents(frame, places, labels).max(axis=0) <= POINT_SIDE
    steepest = max(optics.steepest_point, LEEWAY * USUAL)
    evidence[small] = _evidence(profiles[..., small], steepest, steepest)
    evidence[np.isin(places, frame.around(points, 1))] = 0

    is_sure = np.bincount(labels, evidence**2 - WEAK**2) > SURE**2
    is_sure[labels[small]] |= (np.bincount(labels, evidence**2) > SURE_SMALL**2)[labels[small]]
    is_sure &= np.bincount(labels, own**2 - NOISE_HEIGHT**2) > SURE_HEIGHT**2
    sharp = Sharp(places, labels, optics).only(is_sure[labels])
    return sharp.only(~_overexposed(frame, sharp))


def _evidence(profiles: Floats, fall: float, steepest: float) -> Floats:
    """In deviations: how far the sides of each crest lie below those of light with that ``fall``.
    Only the directions count in which even the ``steepest`` light would not do."""
    before, left, (own, *_), right, after = profiles
    near, far = (left, right), (before, after)
    is_crest = (np.maximum(*near) <= own) & (np.maximum(*far) < own / 2)  # and so not an edge
    shortfall = np.zeros(is_crest.shape)
    for sides, squared in ((near, SQUARED_LENGTHS), (far, 4 * SQUARED_LENGTHS)):
        breaks = is_crest & (_lack(*sides, own * np.exp(-steepest * squared)) > 0)
        expected = np.maximum(own, 0) * np.exp(-fall * squared)
        lack = _lack(*sides, expected) * np.sqrt(2 / (1 + expected / ELECTRONS))
        shortfall = np.maximum(shortfall, np.where(breaks & (expected > 1), lack, 0))
    return np.linalg.norm(shortfall, axis=0)


def _overexposed(frame: Frame, sharp: Sharp) -> Mask:
    """Which belong to a saturated star, whose flat top and bleeding column break the bound too.
    Unlike a saturated track, it has a pixel that does not."""
    top = SATURATED * np.fmax.reduce(frame.flat) if len(sharp.places) else 0
    if not (is_high := frame.flat[sharp.places] >= top).any():
        return is_high
    blots = ndimage.label(frame.padded >= top, np.ones((3, 3)))[0].ravel()
    places = np.flatnonzero(blots)
    ground = np.median(frame.ground(sharp.places))
    clipped = Optics(2 * sharp.optics.fall)
    is_smooth = ~breaks_bound(frame, places, np.full(len(places), ground), clipped)
    in_star = np.isin(blots[sharp.places], blots[places[is_smooth]])
    return in_star & is_high


def extents(frame: Frame, places: Places, labels: Places | None = None) -> NDArray[np.intp]:
    """(2, places): how many rows and columns are spanned by the group that each one touches."""
    labels, spans = touching(frame, places) if labels is None else labels, []
    count = labels.max(initial=-1) + 1
    for at in frame.coordinates(places):
        first, last = np.full(count, at.max(initial=0)), np.zeros(count, np.intp)
        np.minimum.at(first, labels, at)
        np.maximum.at(last, labels, at)
        spans.append(last - first + 1)
    return np.array(spans)[:, labels]


def breaks_bound(frame: Frame, places: Places, ground: Floats, optics: Optics) -> Mask:
    """Whether each pixel is too sharp in some direction, as one on the rim of a thick hit is."""
    one, own, other = _profiles(frame, places, ground, 1)
    least = own * np.exp(-LEEWAY * optics.fall * SQUARED_LENGTHS)
    return np.fmax.reduce(_lack(one, other, least)) > 1


def may_be_light(frame: Frame, places: Places, ground: Floats, optics: Optics) -> Mask:
    """Which of these pixels the optics allow to be light, if all the others are.

    Each is lowered to its bound, again and again. A star stays, and a hit crumbles from its rim.
    """
    flat, noise, steps = frame.flat.copy(), frame.noise(places), frame.steps(DIRECTIONS)[:, None]
    most = np.exp(LEEWAY * optics.fall * SQUARED_LENGTHS)
    for _ in range(LOWERINGS):
        one, other = (np.maximum(flat[places + each] - ground, noise) for each in (steps, -steps))
        bound = np.fmin.reduce(most * np.sqrt(one * other))
        flat[places] = np.fmin(flat[places], ground + bound)
    remains = max(np.exp(REMAINS * optics.fall), NOISE_HEIGHT) * noise
    return flat[places] - ground > np.maximum(LIGHT_SHARE * (frame.flat[places] - ground), remains)


def touching(frame: Frame, places: Places, reach: int = 1) -> NDArray[np.intp]:
    """A label for each of the sorted places, the same for those that are within ``reach``.

    Its time follows the number of places, where that of SciPy's ``label`` follows the picture's.
    """
    around = frame.around(places, reach)
    around = around[:, around.shape[1] // 2 + 1 :]
    found = np.minimum(np.searchsorted(places, around), len(places) - 1)
    own, side = np.nonzero(places[found] == around)
    links, roots = np.array([own, found[own, side]]), np.arange(len(places))
    while (ends := roots[links]).size and (ends[0] != ends[1]).any():
        np.minimum.at(roots, ends.max(axis=0), ends.min(axis=0))
        while (roots != (higher := roots[roots])).any():
            roots = higher
    return (np.cumsum(roots == np.arange(len(places))) - 1)[roots]


def _profiles(frame: Frame, places: Places, ground: Floats, reach: int) -> Floats:
    """(steps, directions, places): the heights along lines through each, in deviations."""
    steps = np.outer(np.arange(-reach, reach + 1), frame.steps(DIRECTIONS))
    return (frame.flat[places + steps[..., np.newaxis]] - ground) / frame.noise(places)


def _lack(one: Floats, other: Floats, wanted: Floats) -> Floats:
    """What must be added to both for their geometric mean to be ``wanted``."""
    return (np.hypot(one - other, 2 * wanted) - one - other) / 2
