"""Let the next plane check a result. It shows the same scene, under noise of its own.

A cleaned plane has drawn on the next one, so a part of it is cleaned again without that. With r
what is then removed, c what is left and n the next plane, r·(n − c) is 0 on average if r is
noise, and r·r if it is the scene. A change of the scene between the two planes adds nothing.
"""

from dataclasses import replace

import numpy as np

from denoise_lib.core.picture import Picture, Region
from denoise_lib.pipeline.treatment import Treatment

SIDE = 128
"""Of the part, in the plane's middle. Under white noise that gives the share to about 1%."""


def holds_middle(picture: Picture, region: Region) -> bool:
    """Whether this is the one of a picture's tiles on which the trial falls."""
    pairs = zip(region, picture.values.shape, strict=False)
    return all(span.start <= length // 2 < span.stop for span, length in pairs)


def next_plane_trial(picture: Picture, treatment: Treatment, largest: float) -> tuple[float, float]:
    """r·(n − c) and r·r, in levels. No sample's r counts for more than ``largest``."""
    held, *others = sorted(picture.neighbours, key=lambda n: (abs(n.offset), -n.offset))
    starts = (max(length - SIDE, 0) // 2 for length in picture.values.shape[:2])
    rows, columns = (slice(start, start + SIDE) for start in starts)
    part, scale = (rows, columns), treatment.scale
    left = treatment.restore(replace(picture, neighbours=others), part, np.dtype(np.float64))
    with np.errstate(invalid="ignore", over="ignore"):
        levels = scale.to_levels(left).astype(np.float64)
        removed = (picture.without_wild().levels(scale, part) - levels).clip(-largest, largest)
        products = removed * (held.aligned(scale, part) - levels)
    known = np.isfinite(products)
    return float(products[known].sum()), float(np.square(removed[known]).sum())
