"""Arrays of any type as pictures for a screen: 8-bit, (height, width[, samples])."""

from collections.abc import Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from denoise_lib.core.arrays import PEAK, Image, Mask
from denoise_lib.core.axes import COLOUR_SAMPLES
from denoise_lib.core.ranges import extremes
from denoise_lib.diagnosis.validity import examine

Display = NDArray[np.uint8]
Limits = tuple[float, float]
"""The values shown as black and as white."""

PROBES_A_SIDE = 256
"""The display range comes from a grid of this many places a side, whatever the image's size."""

UNCLIPPED_SHARE = 0.1
"""Noise that was added to floats may carry so many of the probes beyond black or white."""


def display_range(picture: Image, valid: Mask | None = None) -> Limits:
    """Black and white for a picture: its type's if it fills that, else what its content spans.

    Each probe is a 3×3 median, so hot pixels and impulses do not darken everything else.
    """
    if picture.dtype == np.uint8 or picture.dtype == bool:
        return 0.0, _opaque(picture.dtype)
    colours = without_alpha(picture)
    rows, columns = (
        np.linspace(0, n - 1, min(n, PROBES_A_SIDE), dtype=int) for n in colours.shape[:2]
    )

    def around(values: Image) -> list[Image]:
        return [
            values[np.ix_(np.maximum(rows - down, 0), np.maximum(columns - right, 0))]
            for down, right in product(range(3), repeat=2)
        ]

    probes = np.sort(around(colours), axis=0)[4].astype(np.float64)
    if valid is not None:
        probes = probes[np.all(around(valid), axis=0)]
    probes = probes[np.isfinite(probes)]
    low, high = np.percentile(probes, [0.05, 99.95]) if probes.size else (0.0, 0.0)
    usual_tops = (1.0, PEAK) if picture.dtype.kind == "f" else (PEAK, _opaque(picture.dtype))
    most_beyond = UNCLIPPED_SHARE if picture.dtype.kind == "f" else 0
    for top in usual_tops:
        fills = low > -top / 2 and top / 2 < high < top * 1.5 and high - low > top / 4
        if fills and np.mean((probes < 0) | (probes > top)) <= most_beyond:
            return 0.0, top
    if picture.dtype.kind in "iu":
        low, high = np.floor(low), np.ceil(high)
    if low == high:
        low, high = extremes(colours)
    return float(low), float(high if high > low else low + max(abs(low), 1.0))


def valid_range(plane: Image) -> Limits:
    """The ``display_range`` of a (height, width, colours) plane, without its gaps and fills."""
    picture = examine(plane)
    return display_range(picture.values, picture.valid)


def to_display(picture: Image, limits: Limits | None = None) -> Display:
    """``picture`` in 8 bits, which uint8 is already. NaN is black, and alpha stays alpha."""
    if picture.dtype == np.uint8:
        return picture
    if picture.dtype == bool:
        return picture * np.uint8(255)
    low, high = limits or display_range(picture)
    shares = (picture.astype(np.float64) - low) / (high - low)
    if picture.ndim == 3 and picture.shape[2] in (2, 4):
        shares[..., -1] = picture[..., -1] / _opaque(picture.dtype)
    return _bytes(shares)


def without_alpha(picture: Image) -> Image:
    """A view of the colour samples alone."""
    return picture if picture.ndim == 2 else picture[..., : COLOUR_SAMPLES[picture.shape[2]]]


def difference(first: Image, second: Image | float = 0.0, span: float = 64.0) -> Display:
    """``first - second`` around mid grey; ``-span`` is black and ``span`` is white."""
    with np.errstate(invalid="ignore"):  # infinity less infinity
        gap = without_alpha(np.subtract(first, second, dtype=np.float64))
    return _bytes(0.5 + np.nan_to_num(gap, posinf=0, neginf=0) / (2 * span))


def mask_picture(mask: Mask) -> Display:
    """Marked samples light up on black, each in its own channel's colour."""
    return to_display(without_alpha(mask).astype(bool))


def overlay(picture: Image, marks: Mapping[str, Mask], dim: float = 0.45) -> Display:
    """A dimmed grey ``picture`` under masks, each in its CSS colour; later ones lie on top."""
    grey = np.atleast_3d(without_alpha(to_display(picture))).mean(axis=2, keepdims=True)
    painted = np.repeat((grey * dim).astype(np.uint8), 3, axis=2)
    for colour, mask in marks.items():
        painted[np.atleast_3d(mask).any(axis=2)] = ImageColor.getrgb(colour)[:3]
    return painted


def _opaque(dtype: np.dtype) -> float:
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def _bytes(shares: NDArray[np.float64]) -> Display:
    return np.rint(np.nan_to_num(shares.clip(0, 1), copy=False) * PEAK).astype(np.uint8)
