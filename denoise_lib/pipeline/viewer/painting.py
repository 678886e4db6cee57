"""Turn the strokes of a brush into maps for ``defects`` and ``ignore``."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, TypedDict

import numpy as np

from denoise_lib.files.images import ImageFile, upright

SETTING_OF = {"mend": "defects", "leave": "ignore"}


class Stroke(TypedDict):
    """A line with round ends. It covers the pixels whose centres lie within it."""

    tool: Literal["mend", "leave", "erase"]
    width: float
    points: Sequence[Sequence[float]]
    """Rows and columns of the upright picture."""


def painted_maps(
    strokes: Sequence[Stroke], file: ImageFile, found: ImageFile | None = None
) -> dict[str, ImageFile]:
    """By setting, the maps that mark anything, as pictures. A stroke covers those before it.

    A defect map takes the place of the search for bad pixels, so it includes those ``found``.
    """
    sizes = dict(zip(file.axes, file.pixels.shape, strict=True))
    stored, tools = np.zeros((sizes["Y"], sizes["X"]), np.uint8), ["erase", *SETTING_OF]
    canvas = upright(stored, file.orientation)
    for stroke in strokes:
        points, radius = np.array(stroke["points"], float), stroke["width"] / 2
        for start, end in pairwise([points[0], *points]):
            top, left = np.ceil(np.minimum(start, end) - radius).clip(0).astype(int)
            bottom, right = np.floor(np.maximum(start, end) + radius + 1).clip(0).astype(int)
            box = canvas[top:bottom, left:right]
            rows, columns = np.arange(box.shape[0])[:, np.newaxis], np.arange(box.shape[1])
            rows, columns = rows + top - start[0], columns + left - start[1]
            down, across = end - start
            along = ((rows * down + columns * across) / (down**2 + across**2 or 1)).clip(0, 1)
            is_covered = np.hypot(rows - along * down, columns - along * across) <= radius
            box[is_covered] = tools.index(stroke["tool"])
    marks = {setting: stored == tools.index(tool) for tool, setting in SETTING_OF.items()}
    maps = {
        setting: ImageFile(mask * np.uint8(255), file.metadata.placement())
        for setting, mask in marks.items()
        if mask.any()
    }
    if found and "defects" in maps:
        spread = tuple(slice(None) if letter in "YX" else None for letter in found.axes)
        maps["defects"] = replace(found, pixels=found.pixels | maps["defects"].pixels[spread])
    return maps
