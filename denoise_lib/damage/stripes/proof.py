"""Whether two frames prove stripes to be damage: they stay as the scene moves, or the reverse."""

import numpy as np
from scipy import fft, ndimage

from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale
from denoise_lib.damage.stripes.direction import Direction
from denoise_lib.damage.stripes.look import LOOKED_ROWS, STEADY, Floats, Look, Sample, look

SIDE = 512
"""Scenes are compared in the middle square of this side."""

FINE, COARSE = 4, 16

HAS_SCENE = 2.0
"""Coarse blocks differ this many times more than the noise of the fine ones would make them."""

SAME, UNLIKE = 0.7, 0.4
"""Correlations."""


def proof(found: Look, frames: list[Picture], scale: Scale) -> str | None:
    """The evidence in two frames, in a sentence; None if there is none."""
    axis = found.direction.axis
    one, other = (look(Sample.of(frame, scale, axis, LOOKED_ROWS), axis) for frame in frames)
    if any(each.direction.slope for each in (found, one, other)):
        return None
    stays = not len(found.lone) or len(np.intersect1d(one.lone, other.lone)) >= len(found.lone) / 2
    changes = False
    if found.is_striped:
        if min(one.steady, other.steady) < STEADY / 2:
            return None
        likeness = _correlations(one.profile, other.profile)
        stays = stays and likeness[0] > UNLIKE and likeness.argmax() == 0
        changes = np.abs(likeness).max() < UNLIKE and not len(found.lone)  # no grating that drifts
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
