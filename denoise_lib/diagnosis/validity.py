"""Decide which values of a picture count, and what range they span."""

import math

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Span, extremes
from denoise_lib.diagnosis.constants import (
    HIGH_MARKER,
    LOW_MARKER,
    MARKER_SPANS,
    MOST_WILD,
    WILD_GAP,
)
from denoise_lib.diagnosis.fills import find_fills

SAMPLE_SIDE = 256


def examine(plane: Image, to_mend: Mask | None = None) -> Picture:
    """A (height, width, colours) plane, which is a masked array if any values were declared void.

    ``to_mend`` is the user's map of bad pixels: a dead column that it marks is not a fill.
    """
    values, gaps = np.ma.getdata(plane), np.ma.getmask(plane)
    valid = ~np.asarray(gaps) if gaps.any() else None
    if values.dtype.kind == "f":
        valid = _real_floats(values, valid)
    if (fills := find_fills(values, valid)) is not None:
        fills = np.broadcast_to(fills[..., np.newaxis], values.shape)
        fills = fills if to_mend is None else fills & ~to_mend
        valid = ~fills if valid is None else valid & ~fills
    return spanned(values, valid, fills)


def spanned(values: Image, valid: Mask | None, fills: Mask | None = None) -> Picture:
    """The picture of these values, with the range that the valid ones span."""
    counted = values if valid is None else values[valid]
    if not counted.size:
        return Picture(values, valid, (0.0, 0.0))
    whole = extremes(counted)
    span = _without_wild(counted, whole)
    return Picture(values, valid, span, span != whole, fills)


def _real_floats(values: Image, valid: Mask | None) -> Mask | None:
    """``valid`` without NaN, infinity and markers such as −9999."""
    if valid is None and float(values.min()) >= LOW_MARKER and float(values.max()) <= HIGH_MARKER:
        return None
    valid = np.isfinite(values) if valid is None else valid & np.isfinite(values)
    low, high = extremes(values[valid]) if valid.any() else (0.0, 0.0)
    if suspects := [low] * (low < LOW_MARKER) + [high] * (high > HIGH_MARKER):
        rest = values[valid & ~np.isin(values, suspects)]
        least, most = _without_wild(rest, extremes(rest)) if rest.size else (0.0, 0.0)
        far = [v for v in suspects if max(least - v, v - most) > MARKER_SPANS * (most - least) > 0]
        valid &= ~np.isin(values, far)
    return None if valid.all() else valid


def _without_wild(values: Image, whole: Span) -> Span:
    """The span of the values, which is ``whole`` unless some of them are wild.

    Those are few, or else impulses that all have the least or the greatest value.
    """
    if values.itemsize == 1:
        return whole
    stride = max(math.isqrt(values.size) // SAMPLE_SIDE, 1)
    sample = values[::stride, ::stride] if values.ndim > 1 else values[:: stride**2 | 1]
    between = sample[(sample > whole[0]) & (sample < whole[1])]
    sample = between if 2 * between.size > sample.size else sample
    bottom, top = np.quantile(sample, (MOST_WILD, 1 - MOST_WILD), method="nearest")
    bulk = max(float(top) - float(bottom), float(values.dtype.kind != "f"))
    low, high = whole
    if bulk and high - float(top) > WILD_GAP * bulk:
        high = _last_before_gap(values[values >= top].astype(np.float64), bulk)
    if bulk and float(bottom) - low > WILD_GAP * bulk:
        low = -_last_before_gap(-values[values <= bottom].astype(np.float64), bulk)
    return (low, high) if low < high else whole  # points on a blank ground are the picture


def _last_before_gap(tail: Image, bulk: float) -> float:
    """Climb from the top of the bulk of the values, as long as no step is too large."""
    tail = np.unique(tail)
    too_far = np.diff(tail) / WILD_GAP > bulk + tail[:-1] - tail[0]
    return float(tail[too_far.argmax() if too_far.any() else -1])
