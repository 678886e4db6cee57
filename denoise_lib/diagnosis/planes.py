"""Tell whether a plane of a stack has the same noise as the others.

Each plane gets a quick signature, from that plane alone. Those that agree with the most typical
one share a diagnosis, so that nothing flickers. Any other is diagnosed by itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale, Span
from denoise_lib.diagnosis.constants import (
    CLEAR_DEVIATIONS,
    PLANE_CHANCE,
    PLANE_TOLERANCE,
    QUIET_QUANTILE,
    SPIKE_DEVIATIONS,
    SPIKE_SPREADS,
)

BLOCK, BLOCKS_A_SIDE = 16, 32

MOST_GROUPS, GROUP_BLOCKS = 6, 32
"""Blocks are grouped by their brightness, since shot noise grows with it."""

SPIKE_CHANCE = CLEAR_DEVIATIONS / 2
"""Between the square roots of two counts of spikes, each of which has a deviation of a half."""

BAND_SAMPLES = 2**18


@dataclass(frozen=True, eq=False)
class Signature:
    """A plane's noise in a few figures, in the image's own values."""

    span: Span
    brightness: NDArray[np.float64]
    """Of each group of blocks, in rising order. A plane that is too small has none."""
    roughness: NDArray[np.float64]
    """(2, groups): the logarithm of the noise, at full and at half resolution."""
    blocks: int
    """In a group."""
    spikes: int

    @classmethod
    def of(cls, picture: Picture) -> "Signature":
        """Takes a few milliseconds a megapixel."""
        low, high = picture.span
        scale = Scale(low, high / PEAK - low / PEAK or 1.0)
        floor = 0.3 / scale.unit if picture.values.dtype.kind != "f" else 1e-4
        height, width, colours = picture.values.shape
        rows = max(BAND_SAMPLES // (width * colours * BLOCK), 1) * BLOCK
        measured, heights = [], []
        for top in range(0, height, rows):
            band = picture.levels(scale, np.s_[top : top + rows, 0:])
            measured.append(_measure_blocks(band, max(height, width) // (BLOCK * BLOCKS_A_SIDE)))
            heights.append(_spike_heights(band))
        blocks = np.concatenate(measured, axis=1)
        count = min(-(-blocks.shape[1] // GROUP_BLOCKS), MOST_GROUPS)
        groups = np.array_split(blocks[:, blocks[0].argsort()], count, axis=1) if count else []
        brightness = np.array([np.median(group[0]) for group in groups], np.float64)
        quiet = np.reshape(
            [np.quantile(group[1:], QUIET_QUANTILE, axis=1) for group in groups], (-1, 2)
        ).T
        noise = np.hypot(quiet.astype(np.float64), floor)
        least = SPIKE_DEVIATIONS * (np.median(noise[0]) if count else np.inf)
        return cls(
            picture.span,
            low + scale.unit * brightness,
            np.log(noise) + math.log(scale.unit),
            blocks.shape[1] // max(count, 1),
            int(np.count_nonzero(np.concatenate(heights) > least)),
        )

    @property
    def is_blank(self) -> bool:
        """Whether the plane holds one value, or none."""
        return self.span[0] == self.span[1]

    def agrees_with(self, other: "Signature") -> bool:
        """Whether one diagnosis will do for both."""
        if self.is_blank or other.is_blank:
            return self.is_blank and other.is_blank
        (low, high), (other_low, other_high) = self.span, other.span
        apart = max(low - other_high, other_low - high) > max(high - low, other_high - other_low)
        few, many = sorted((self.spikes, other.spikes))
        if apart or (many > 2 * few and many**0.5 - few**0.5 > SPIKE_CHANCE):
            return False
        if not (self.blocks and other.blocks):
            return True
        shared = (self.brightness >= other.brightness[0]) & (
            self.brightness <= other.brightness[-1]
        )
        expected = [np.interp(self.brightness, other.brightness, row) for row in other.roughness]
        gaps = np.abs(self.roughness - expected)[:, shared if shared.any() else slice(None)]
        allowed = PLANE_TOLERANCE + PLANE_CHANCE / math.sqrt(min(self.blocks, other.blocks))
        fine, coarse = np.sort(gaps, axis=1)[:, gaps.shape[1] // 2]
        return bool(fine < allowed and coarse < 2 * allowed)


@dataclass(frozen=True)
class Norm:
    """What a plane must be like for its channel's diagnosis to hold."""

    typical: Signature
    span: Span
    """That was measured. A plane may overshoot it by as much again."""

    def fits(self, picture: Picture) -> bool:
        """Judged from that plane alone, so equal planes get equal answers."""
        (low, high), (least, most) = self.span, picture.span
        if max(low - least, most - high) > high - low:
            return False
        return Signature.of(picture).agrees_with(self.typical)


def most_typical(signatures: Sequence[Signature]) -> Signature:
    """The one that most of the others agree with; blank only if all are."""
    filled = [each for each in signatures if not each.is_blank] or list(signatures)
    few = filled[:: -(-len(filled) // 16)]  # tiny planes come by the hundred
    return max(few, key=lambda one: sum(other.agrees_with(one) for other in few))


def _measure_blocks(band: Planes, skip: int) -> Planes:
    """(3, blocks): the mean, and the roughness at both resolutions. Large planes skip blocks."""
    colours, height, width = band.shape
    rows, columns = height // BLOCK, width // BLOCK
    blocks = band[:, : rows * BLOCK, : columns * BLOCK].reshape(
        colours, rows, BLOCK, columns, BLOCK
    )
    blocks = blocks.swapaxes(2, 3)[:, :, :: skip + 1].reshape(-1, BLOCK, BLOCK)
    halved = blocks[:, ::2] + blocks[:, 1::2]
    halved = (halved[..., ::2] + halved[..., 1::2]) / 2
    twists = [(np.abs(np.diff(np.diff(b, axis=1))) / 2).astype("f4") for b in (blocks, halved)]
    measured = np.array([_mean_of_most(each) for each in [blocks, *twists]])
    return measured[:, np.isfinite(measured).all(axis=0)]


def _mean_of_most(blocks: Planes) -> Planes:
    """Of each block; NaN where over half of it is missing."""
    means = blocks.mean(axis=(1, 2))
    gappy = np.flatnonzero(np.isnan(means))
    usable = gappy[np.isnan(blocks[gappy]).mean(axis=(1, 2)) <= 0.5]
    means[usable] = np.nanmean(blocks[usable], axis=(1, 2))
    return means


def _spike_heights(band: Planes) -> Planes:
    """How far they stand out, for the samples that lie well outside their four neighbours."""
    centre, above, below = band[:, 1:-1, 1:-1], band[:, :-2, 1:-1], band[:, 2:, 1:-1]
    left, right = band[:, 1:-1, :-2], band[:, 1:-1, 2:]
    high = np.maximum(np.maximum(above, below), np.maximum(left, right))
    low = np.minimum(np.minimum(above, below), np.minimum(left, right))
    excess = np.maximum(centre - high, low - centre)
    return excess[excess > SPIKE_SPREADS * (high - low)]
