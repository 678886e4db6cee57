"""Small pictures of a file and its cleaned copy, where they differ most."""

import base64
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.stack import Stack
from denoise_lib.files.images import encode_image, open_image, upright
from denoise_lib.pipeline.source import Source
from denoise_lib.views.pictures import display_range, to_display

PLACES_A_SIDE = 8


@dataclass(frozen=True)
class Crops:
    """Two PNG data addresses, and where they were cut."""

    before: str
    after: str
    place: str


def before_and_after(source: Path, target: Path, side: int) -> Crops:
    """From the middle plane of the first channel, upright, with the same black and white."""
    (before, bits, plane), (after, new_bits, _) = _picture(source), _picture(target)
    limits = display_range(before)
    new_limits = limits if bits == new_bits else display_range(after)

    def pair(top: int, left: int) -> tuple[Image, Image]:
        region = np.s_[top : top + side, left : left + side]
        return to_display(before[region], limits), to_display(after[region], new_limits)

    def gap(place: tuple[int, int]) -> float:
        old, new = pair(*place)
        return float(np.abs(old - new.astype(np.int16)).sum())

    tops, lefts = (
        np.unique(np.linspace(0, max(n - side, 0), PLACES_A_SIDE, dtype=int))
        for n in before.shape[:2]
    )
    top, left = max(((top, left) for top in tops for left in lefts), key=gap)
    old, new = (base64.b64encode(encode_image(p, "crop.png")).decode() for p in pair(top, left))
    place = f"From row {top}, column {left}{plane}"
    return Crops(f"data:image/png;base64,{old}", f"data:image/png;base64,{new}", place)


def _picture(path: Path) -> tuple[Image, int | None, str]:
    with open_image(path) as file:
        source = Source(Stack.of(file.pixels), file.axes)
        channels, planes, *_ = source.shape
        ((_, middle, plane),) = source.read([0], [planes // 2])
        words = f", plane {middle + 1} of {planes}" * (planes > 1) + ", channel 1" * (channels > 1)
        return upright(np.asarray(plane), file.orientation), file.bits, words
