"""Find how far a hit extends, and what lay under it.

Both come from predicting a pixel from the undamaged ones around it, by kriging. The covariance is
that of the picture's own detail, so stars come out round and the lines of a spectrum go on.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Mask
from denoise_lib.damage.tracks.frame import BATCH, MARGIN, Floats, Frame, Places, offsets
from denoise_lib.damage.tracks.optics import ELECTRONS, Optics
from denoise_lib.damage.tracks.sharpness import breaks_bound, may_be_light, touching

REACH, NEAREST = 3, 16
"""A pixel is predicted from so many known ones, in the square that reaches so far."""

FLANK_PIXELS, FLANK = 2, 2.5
"""A hit may extend so far beyond its sharp pixels, where it is so many errors above the light."""

CLIMB = 1.5
"""A flank does not rise by more than this factor, so it stops at the foot of a star."""

ROUNDS = 3
"""Each pixel that is found to be light helps to predict those that are still in doubt."""

FLAT, BUSY = 0.5, 8.0
"""The variance of detail, over that of the noise. Under the first the prediction is a plain mean.
Squares over the second are the examples for the covariance."""

EXAMPLES, PRIOR_EXAMPLES = 8000, 20
"""How many squares are looked at, and how many a smooth covariance with no direction is worth."""

SQUARE = offsets(REACH)
CENTRE, *BY_DISTANCE = np.argsort(np.hypot(*SQUARE.T), kind="stable")


class Guess(NamedTuple):
    """What lay under some pixels."""

    levels: Floats
    errors: Floats
    """How far from that an undamaged value typically is."""
    borrowed: Mask
    """Where it comes from other frames."""


def fill_hits(
    frame: Frame, seeds: Places, optics: Optics, difference: Frame | None = None
) -> tuple[Places, Guess]:
    """All the pixels of the hits to which ``seeds`` belong, in order, and what lay under them.

    ``difference`` is the frame less what the other frames show.
    """
    unknown, flanks = np.isnan(frame.flat), _flanks(frame, seeds, optics)
    unknown[seeds] = unknown[flanks] = True
    predict = _predictor(frame, difference, unknown)
    for _ in range(ROUNDS):
        levels, errors, _ = predict(flanks)
        is_light = frame.flat[flanks] - levels < FLANK * errors
        unknown[flanks[is_light]], flanks = False, flanks[~is_light]
    labels = touching(frame, places := np.union1d(seeds, flanks))
    places = places[np.isin(labels, labels[np.isin(places, seeds)])]  # a hit is in one piece
    levels, errors, borrowed = predict(places)
    is_added = levels < frame.flat[places]  # a hit only adds charge
    return places[is_added], Guess(levels[is_added], errors[is_added], borrowed[is_added])


def _flanks(frame: Frame, seeds: Places, optics: Optics) -> Places:
    """The pixels near the seeds that stand above the ground, and may be part of a hit."""
    flat, seen, front, grounds = frame.flat, seeds, seeds, [frame.ground(seeds)]
    for _ in range(FLANK_PIXELS):
        around, least = frame.around(front, 1), grounds[-1] + 2 * frame.noise(front)
        parent, side = np.nonzero((flat[around] > least[:, np.newaxis]) & ~np.isin(around, seen))
        places, ground = around[parent, side], grounds[-1][parent]
        fits = flat[places] - ground < CLIMB * (flat[front[parent]] - ground)
        fits |= breaks_bound(frame, places, ground, optics)
        front, first = np.unique(places[fits], return_index=True)
        seen, grounds = np.concatenate([seen, front]), [*grounds, ground[fits][first]]
    is_light = may_be_light(frame, seen, np.concatenate(grounds), optics)
    return seen[len(seeds) :][~is_light[len(seeds) :]]


def _predictor(frame: Frame, difference: Frame | None, unknown: Mask) -> Callable[[Places], Guess]:
    """The other frames are used where they agree with this one, and show more than its
    surroundings do. Elsewhere they would only add their noise."""
    covariance = _covariance(frame, unknown)

    def predict(places: Places) -> Guess:
        levels, errors, detail = _kriged(frame, places, unknown, covariance)
        if difference is None:
            return Guess(levels, errors, np.zeros(len(places), bool))
        change, own_errors, unlike = _kriged(difference, places, unknown, covariance)
        theirs = frame.flat[places] - difference.flat[places] + change
        noise = difference.noise(places)
        borrowed = (unlike < detail / 2 + noise**2) & (np.abs(theirs - levels) > 2 * noise)
        levels[borrowed], errors[borrowed] = theirs[borrowed], own_errors[borrowed]
        return Guess(levels, errors, borrowed)

    return predict


def _covariance(frame: Frame, unknown: Mask) -> Floats:
    """Between the pixels of a square, for detail whose variance is 1, on any constant level."""
    distances = np.linalg.norm(SQUARE[:, np.newaxis] - SQUARE, axis=2)
    smooth = np.exp(-(distances**2) / 8) + 0.05 * np.exp(-distances / 2)
    drawn = np.random.default_rng(0).integers(frame.plane.shape, size=(EXAMPLES, 2))
    places = frame.steps(drawn[: frame.plane.size // 16] + MARGIN)
    places = places[~unknown[frame.around(places, REACH)].any(axis=1)]
    squares = frame.flat[frame.around(places, REACH)] / frame.noise(places)[:, np.newaxis]
    squares = squares[squares.var(axis=1) > BUSY].astype(np.float64)
    squares = (squares - squares.mean(axis=1, keepdims=True)) / squares.std(axis=1, keepdims=True)
    seen = squares.T @ squares
    total = (seen + seen[::-1, ::-1]) / 2 + PRIOR_EXAMPLES * smooth
    return total / (len(squares) + PRIOR_EXAMPLES) + 1


def _kriged(frame: Frame, places: Places, unknown: Mask, covariance: Floats) -> Floats:
    """(3, places): the prediction, its error, and the variance of the detail around it."""
    result = np.empty((3, len(places)))
    for start in range(0, len(places), BATCH):
        batch = places[start : start + BATCH]
        around, noise = frame.around(batch, REACH)[:, BY_DISTANCE], frame.noise(batch)
        known = ~unknown[around] & ~np.isnan(values := frame.flat[around])
        values, count = np.where(known, values, 0), known.sum(axis=1)
        mean = values.sum(axis=1) / np.maximum(count, 1)
        mean[count == 0] = frame.ground(batch[count == 0])
        heights = (values - mean[:, np.newaxis]) * known / noise[:, np.newaxis]
        detail = np.maximum((heights**2).sum(axis=1) / np.maximum(count, 1) - 1, 0)
        rise, doubt, busy = np.zeros(len(batch)), detail.copy(), detail > FLAT
        rise[busy], doubt[busy] = _solved(heights[busy], known[busy], detail[busy], covariance)
        error = noise * np.sqrt(1 + doubt + np.maximum(rise, 0) / ELECTRONS / 2)
        result[:, start : start + BATCH] = mean + noise * rise, error, detail * noise**2
    return result


def _solved(heights: Floats, known: Mask, detail: Floats, covariance: Floats) -> Floats:
    """The mean and the variance of each square's centre. All is in deviations of the noise."""
    nearest = np.argsort(~known, axis=1, kind="stable")[:, :NEAREST]
    heights, known = np.take_along_axis(heights, nearest, 1), np.take_along_axis(known, nearest, 1)
    pixels = np.take(BY_DISTANCE, nearest)
    system, links = covariance[pixels[..., None], pixels[:, None]], covariance[CENTRE, pixels]
    noise = np.maximum(1 / detail[:, np.newaxis], 1e-6)
    np.einsum("pnn->pn", system)[:] += np.where(known, noise, 1e9)
    weights = np.linalg.solve(system, links[..., np.newaxis])[..., 0]
    unexplained = np.maximum(covariance[CENTRE, CENTRE] - (weights * links).sum(axis=1), 0)
    return np.array([(weights * heights).sum(axis=1), detail * unexplained])
