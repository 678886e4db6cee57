"""Fill holes in a picture, so that the edges and lines that reach a hole go on across it.

A missing pixel is a weighted sum of the known pixels nearest to it. Its weights are those that
best predict the known pixels around it from their own neighbours, lying in the same pattern: least
squares, as in edge-directed interpolation (Li and Orchard, 2001). Beside an edge they lie along
the edge, and in noise they make a mean. Some of those neighbours lie in the hole, so kriging fills
it first. The depths of a large hole get a smooth guess.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.arrays import Mask
from denoise_lib.core.picture import Picture

NEIGHBOURS, NEIGHBOUR_REACH = 16, 6
"""How many known pixels predict a missing one, and how far away they may be."""

EXAMPLE_REACH = 8
"""How far away the pixels lie that the weights are fitted on."""

SMOOTHNESS = 1.8
"""For kriging: the mean square difference of two pixels grows as their distance to this power."""

RIDGE = 0.01
"""Draws the fitted weights towards those of kriging, as a share of the examples' variance."""

DEEPEST = 6
"""From half this depth in a hole to all of it, the smooth guess takes over."""

TILE, BATCH = 512, 64

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]
Places = tuple[Indices, ...]
"""Rows, columns and colours."""

_MARGIN = NEIGHBOUR_REACH + EXAMPLE_REACH


def inpaint(picture: Picture, bad: Mask, places: Places) -> NDArray[np.float64]:
    """New values for those of the ``bad`` samples, from the pixels that are good and valid.

    A value does not depend on which others are asked for. Time grows with their number.
    """
    values = picture.values[places].astype(np.float64)
    tiles = places[0] // TILE * picture.values.shape[1] + places[1] // TILE
    order = np.argsort(tiles, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
        values[own] = _in_part(picture, bad, tuple(at[own] for at in places))
    return values


def _in_part(picture: Picture, bad: Mask, places: Places) -> Floats:
    """Work on a part of the picture, which grows until it holds all that bears on the places."""
    margin, needed = 0, _reach(2)
    while margin < needed:
        margin = needed
        box = tuple(slice(max(at.min() - margin, 0), at.max() + margin + 1) for at in places[:2])
        own = places[0] - box[0].start, places[1] - box[1].start
        valid = None if picture.valid is None else picture.valid[box]
        part = replace(picture, values=picture.values[box], valid=valid).without_wild()
        known = (~bad[box] & (True if part.valid is None else part.valid)).all(axis=2)
        if known.any():
            depth = ndimage.distance_transform_cdt(~known)
            needed = _reach(int(depth[own].max()))
        elif part.values.shape == picture.values.shape:
            return picture.values[places].astype(np.float64)
        else:
            needed = 2 * margin
    wanted, unit = np.zeros(known.shape, bool), max(map(abs, picture.span)) or 1.0
    wanted[own] = True
    values = np.where(np.expand_dims(known, -1), part.values, 0).astype(np.float64) / unit
    return _filled(values, depth, wanted)[*own, places[2]] * unit


def _reach(depth: int) -> int:
    """How far away a value can matter to a pixel at that depth in a hole."""
    return 2 * (depth + _MARGIN) + 1 + _MARGIN


def _filled(values: Floats, depth: NDArray[np.int32], wanted: Mask) -> Floats:
    """``depth`` is how many rows or columns each pixel is from a known one."""
    known = depth == 0
    near = ndimage.maximum_filter(wanted, 2 * _MARGIN + 1) & ~known
    values[near] = _smooth_guess(values, known, depth, near)
    for chosen, is_fitted in ((near, False), (wanted, True)):
        chosen = chosen & (depth < DEEPEST)
        trust = (2 - 2 * depth[chosen] / DEEPEST).clip(0, 1)[:, np.newaxis]
        values[chosen] += trust * (_predicted(values, known, chosen, is_fitted) - values[chosen])
    return values


def _smooth_guess(values: Floats, known: Mask, depth: NDArray[np.int32], chosen: Mask) -> Floats:
    """Means over squares that just reach out of the hole. ``values`` are 0 where not known."""
    sums = np.pad(np.dstack([values, known]), ((1, 0), (1, 0), (0, 0))).cumsum(0).cumsum(1)
    (rows, columns), least, total = np.nonzero(chosen), depth[chosen], np.zeros(1)
    for radius, weight in ((least, 16), (least * 3 // 2 + 1, 4), (2 * least + 1, 1)):
        top, bottom = np.clip([rows - radius, rows + radius + 1], 0, known.shape[0])
        left, right = np.clip([columns - radius, columns + radius + 1], 0, known.shape[1])
        square = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        total = total + weight * square
    return total[:, :-1] / total[:, -1:]


def _predicted(filled: Floats, known: Mask, chosen: Mask, is_fitted: bool) -> Floats:
    """Each chosen pixel from its neighbours, and within their range."""
    planes = np.pad(np.moveaxis(filled, 2, 0), ((0, 0), *[(_MARGIN, _MARGIN)] * 2), "edge")
    values, is_known = planes.reshape(len(planes), -1), np.pad(known, _MARGIN).ravel()
    around, disc = _disc(NEIGHBOUR_REACH), _disc(EXAMPLE_REACH)
    steps, examples = around @ (planes.shape[2], 1), disc @ (planes.shape[2], 1)
    points = np.vstack([around, (0, 0)])
    variogram = np.linalg.norm(points[:, np.newaxis] - points, axis=2) ** SMOOTHNESS
    places = np.flatnonzero(np.pad(chosen, _MARGIN))
    result = np.empty((len(places), len(values)))
    for start in range(0, len(places), BATCH):
        at = places[start : start + BATCH, np.newaxis]
        nearest = np.argsort(~is_known[at + steps], axis=1, kind="stable")[:, :NEIGHBOURS]
        offsets, weights = steps[nearest], _kriging(variogram, nearest)
        if is_fitted:
            seen = values.take((at + examples)[..., np.newaxis] + offsets[:, np.newaxis], axis=1)
            worth = is_known[at + examples] / (np.hypot(*disc.T) + 2)
            weights = _fitted(weights, seen, values.take(at + examples, axis=1), worth)
        own = values.take(at + offsets, axis=1)
        guess = (own * weights).sum(axis=2).clip(own.min(axis=2), own.max(axis=2))
        result[start : start + BATCH] = guess.T
    return result


def _kriging(variogram: Floats, nearest: Indices) -> Floats:
    """The (pixels, neighbours) weights that suit a picture with no direction. They sum to 1."""
    to_centre = variogram[nearest, -1]
    between = variogram[nearest[..., np.newaxis], nearest[:, np.newaxis]]
    covariance = to_centre[..., np.newaxis] + to_centre[:, np.newaxis] - between
    weights = np.linalg.solve(covariance, np.ones(NEIGHBOURS))
    return weights / weights.sum(axis=1, keepdims=True)


def _fitted(prior: Floats, seen: Floats, examples: Floats, worth: Floats) -> Floats:
    """The weights with which (colours, pixels, examples, neighbours) best give the examples."""
    errors = examples[..., np.newaxis] - seen @ prior[..., np.newaxis]
    seen = seen - seen.mean(axis=3, keepdims=True)  # so that the weights still sum to 1
    weighted = (seen * worth[..., np.newaxis]).swapaxes(2, 3)
    gram, aim = (weighted @ seen).sum(axis=0), (weighted @ errors).sum(axis=0)
    size = np.einsum("pnn->p", gram)[:, np.newaxis, np.newaxis] + 1e-22  # more than rounding
    change = np.linalg.solve(gram / size + RIDGE * np.eye(NEIGHBOURS), aim / size)[..., 0]
    return prior + change - change.mean(axis=1, keepdims=True)


def _disc(radius: int) -> Indices:
    """The (row, column) offsets of the pixels around one, nearest first."""
    offsets = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
    distances = np.hypot(*offsets.T)
    return offsets[np.argsort(distances, kind="stable")[1 : np.sum(distances <= radius + 0.5)]]
