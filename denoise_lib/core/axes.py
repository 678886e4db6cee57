"""Axis letters, and how an array divides into channels and pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError

COLOUR_SAMPLES = {1: 1, 2: 1, 3: 3, 4: 3}
"""How many of a pixel's samples are colour; the one left over is alpha."""


def resolve_axes(shape: tuple[int, ...], axes: str | None) -> str:
    """Check ``axes`` against ``shape``, or work them out where there is only one reading."""
    if axes is None:
        if len(shape) == 2:
            return "YX"
        if len(shape) == 3 and shape[-1] in (3, 4):
            return "YXS"
        raise InputError(
            f"An array of shape {shape} is neither grey nor RGB, so pass axes, one letter per "
            'axis: Y and X, S for colour samples, C for channels, any other for planes ("TYX").'
        )
    axes = axes.upper()
    if len(axes) != len(shape):
        raise InputError(f"axes={axes!r} needs one letter for each axis of shape {shape}.")
    if axes.count("Y") != 1 or axes.count("X") != 1 or max(map(axes.count, "SC")) > 1:
        raise InputError(f"axes={axes!r} needs one Y and one X, and at most one S and one C.")
    if "S" in axes and (samples := shape[axes.index("S")]) not in COLOUR_SAMPLES:
        raise InputError(f"A pixel has 1 to 4 colour samples (S), not {samples}. Call that axis C.")
    return axes


@dataclass(frozen=True)
class Layout:
    """The meaning of an array's axes."""

    axes: str

    def channels(self, image: Image) -> Image:
        """A view of ``image`` as (channels, *planes, height, width, colours), without alpha."""
        view = self.samples(image)
        return view[..., : COLOUR_SAMPLES[view.shape[-1]]]

    def samples(self, image: Image) -> Image:
        """The same with alpha, if there is any."""
        axes = self.axes
        for letter in "CS":
            if letter not in axes:
                image, axes = image[..., np.newaxis], axes + letter
        return np.moveaxis(image, [axes.index(letter) for letter in "CYXS"], [0, -3, -2, -1])


def pictures(channel: Image) -> Iterator[Image]:
    """Each (height, width, colours) view in one channel of ``Layout.channels``."""
    return (channel[index] for index in np.ndindex(channel.shape[:-3]))
