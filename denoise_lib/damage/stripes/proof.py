"""Whether two frames prove stripes to be damage: they stay as the scene moves, or the reverse.

So do the walls of a flow channel, the sky's lines in a spectrum, and fringes. But those came
through the optics, which blur them, and a detector's stripes did not.
"""

import numpy as np
from scipy import fft, ndimage

from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale
from denoise_lib.damage.stripes.direction import Direction
from denoise_lib.damage.stripes.look import (
    CLOSER_ROWS,
    FAINTLY_STANDS_OUT,
    STEADY,
    SURE,
    Floats,
    Look,
    Sample,
    look,
)

SIDE = 512
"""Scenes are compared in the middle square of this side."""

FINE, COARSE = 4, 16

HAS_SCENE = 2.0
"""Coarse blocks differ this many times more than the noise of the fine ones would make them."""

SAME, UNLIKE = 0.7, 0.4
"""Correlations."""

SHARP = 0.45
"""The power of the finest quarter of the frequencies across the lines, as a share of that of the
middle half. It is 1 for a detector's stripes, and under 0.2 after a blur 1.5 pixels wide."""


def proof(found: Look, frames: list[Picture], scale: Scale) -> str | None:
    """The evidence in two frames, in a sentence; None if there is none."""
    axis = found.direction.axis
    samples = [Sample.of(frame, scale, axis, CLOSER_ROWS) for frame in frames]
    one, other = (look(sample, axis, FAINTLY_STANDS_OUT) for sample in samples)
    if any(each.direction.slope for each in (found, one, other)) or not all(map(is_sharp, samples)):
        return None
    stays, changes = bool({*found.lone} & {*one.lone} & {*other.lone}), False
    if found.is_striped:
        if min(one.steady, other.steady) < STEADY / 2:
            return None
        likeness = _correlations(one.profile, other.profile)
        changes = np.abs(likeness).max() < UNLIKE and not stays  # no grating that drifts
        stays = likeness[0] > UNLIKE and likeness.argmax() == 0
    if not (stays or changes):
        return None
    scenes = [_middle(frame, scale, found.direction) for frame in frames]
    if not all(map(_has_scene, scenes)):
        return None
    coarse = _correlations(*(_steps(scene, COARSE) for scene in scenes))[0, 0]
    fine = _correlations(*(_detail(scene) for scene in scenes))
    along = fine[:, 0].max()  # a scene that slides along its own lines keeps them too
    has_moved = fine.max() > along + 0.1 or max(along, coarse) < UNLIKE / 2
    if stays and has_moved:
        return "They stay in place while the scene changes, so they belong to the detector."
    if changes and coarse > SAME:
        return "They differ from frame to frame while the scene stays, so they are no part of it."
    return None


def is_sharp(sample: Sample) -> bool:
    """Whether what the two halves of the lines share is finer than optics can draw."""
    steps = np.nan_to_num(np.diff(sample.levels.mean(axis=0)))
    one, other = (fft.rfft(np.median(half, axis=0)) for half in np.array_split(steps, 2))
    response = np.sin(np.pi * fft.rfftfreq(steps.shape[1])[1:]) ** 2  # of taking steps
    shared = np.array_split((one * other.conj()).real[1:] / response, 4)
    noise = np.array_split(np.abs(one - other)[1:] ** 2 / 2 / response, 4)[-1]
    least = max(SHARP * np.hstack(shared[1:3]).mean(), SURE * noise.mean() / len(noise) ** 0.5)
    return bool(shared[-1].mean() > least)


def _middle(frame: Picture, scale: Scale, direction: Direction) -> Floats:
    rows, columns = (slice(max(n - SIDE, 0) // 2, (n + SIDE) // 2) for n in frame.values.shape[:2])
    return direction.turned(fill_gaps(frame.levels(scale, (rows, columns))).mean(axis=0))


def _steps(scene: Floats, side: int) -> Floats:
    """Between the means of blocks, along the lines: offsets cancel."""
    return np.diff(
        ndimage.uniform_filter(scene, side)[side // 2 :: side, side // 2 :: side], axis=0
    )


def _detail(scene: Floats) -> Floats:
    """The same at each pixel. Strong edges are held back, so that one object does not decide."""
    smooth = ndimage.uniform_filter(scene, FINE)
    steps = smooth[FINE:] - smooth[:-FINE]
    limit = 2 * np.median(np.abs(steps))
    return steps.clip(-limit, limit)


def _has_scene(scene: Floats) -> bool:
    """Over most of the picture."""
    fine, coarse = (side * np.median(np.abs(_steps(scene, side))) for side in (FINE, COARSE))
    return bool(coarse > HAS_SCENE * fine > 0)


def _correlations(one: Floats, other: Floats) -> Floats:
    """At every cyclic shift."""
    one, other = one - one.mean(), other - other.mean()
    crossed = fft.irfftn(fft.rfftn(one) * fft.rfftn(other).conj(), one.shape)
    return crossed / (np.linalg.norm(one) * np.linalg.norm(other) or 1.0)
