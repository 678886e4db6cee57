"""Small pictures of a file and its cleaned copy, where they differ most."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.stack import Stack
from denoise_lib.files.formats.tiff import channel_names
from denoise_lib.files.images import encode_image, open_image, upright
from denoise_lib.pipeline.batch import windows
from denoise_lib.pipeline.source import Source
from denoise_lib.views.pictures import Limits, to_display, valid_range

PLACES_A_SIDE = 8
MOST_CHANNELS = 6


@dataclass(frozen=True)
class Crops:
    """Two PNG data addresses, and where they were cut."""

    before: str
    after: str
    place: str


def before_and_after(
    source: Path, target: Path, side: int, nodata: float | None = None
) -> list[Crops]:
    """From the middle plane of each channel, upright, with the same black and white."""
    with open_image(source) as old, open_image(target) as new:
        corner = 0, 0
        if windows.is_cut(old) and windows.is_cut(new):
            (old, (rows, columns)), (new, _) = windows.middle(old), windows.middle(new)
            corner = rows.start, columns.start
        names, nodata = channel_names(old), old.nodata if nodata is None else nodata
        sources = [Source(Stack.of(file.pixels), file.axes, nodata=nodata) for file in (old, new)]
        channels, planes, *_ = sources[0].shape
        shown = range(min(channels, MOST_CHANNELS))
        each = zip(*(source.read(shown, [planes // 2]) for source in sources), strict=True)
        crops = []
        for (channel, plane, before), (_, _, after) in each:
            name = f" ({names[channel]})" if names and names[channel] else ""
            place = f", plane {plane + 1} of {planes}" * (planes > 1)
            place += f", channel {channel + 1}{name}" * (channels > 1)
            limits = valid_range(before)
            is_stretched = old.bits != new.bits and after.dtype.kind != "f"
            pair = (before, limits), (after, valid_range(after) if is_stretched else limits)
            crops.append(
                _crops(
                    [(upright(np.asarray(p), old.orientation), ends) for p, ends in pair],
                    side,
                    corner,
                    place,
                )
            )
        return crops


def _crops(
    pictures: Sequence[tuple[Image, Limits]], side: int, corner: tuple[int, int], place: str
) -> Crops:
    def pair(top: int, left: int) -> list[Image]:
        region = np.s_[top : top + side, left : left + side]
        return [to_display(picture[region], limits) for picture, limits in pictures]

    def gap(start: tuple[int, int]) -> float:
        old, new = pair(*start)
        return float(np.abs(old - new.astype(np.int16)).sum())

    tops, lefts = (
        np.unique(np.linspace(0, max(n - side, 0), PLACES_A_SIDE, dtype=int))
        for n in pictures[0][0].shape[:2]
    )
    top, left = max(product(tops, lefts), key=gap)
    old, new = (base64.b64encode(encode_image(p, "crop.png")).decode() for p in pair(top, left))
    place = f"From row {corner[0] + top}, column {corner[1] + left}{place}"
    return Crops(f"data:image/png;base64,{old}", f"data:image/png;base64,{new}", place)
