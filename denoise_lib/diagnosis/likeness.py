"""Tell whether another plane shows the same scene as this one, under noise of its own.

Each answer comes from the planes that are compared, and from no others. So it does not depend on
where a stack is cut into chunks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.picture import Region
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis.constants import (
    FEW_STRUCTURED,
    LEAST_CORRELATION,
    MOST_FLICKER,
    MOST_NOISE_RATIO,
    QUIET_QUANTILE,
    SHARED_NOISE,
    STRUCTURE,
    UNREST,
)
from denoise_lib.gaussian.sequence.motion import CELL, Flow, follow, leap, motion, warp
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import BAND_SIZES, BLOCK, band_energies

BLOCKS_A_SIDE = 24
"""A larger plane is judged on so many, spread over it."""

COARSE = np.array([0.55, 0.45, 0, 0, 0])
"""The share of each band in the differences between a block's cells."""

FINE = np.array([0, 0, 1, 1, 0]) * BAND_SIZES / BAND_SIZES[2:4].sum()
"""The bands in which noise is compared: above most detail, and below what resampling loses."""

Floats = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Look:
    """A plane, with the few figures by which it is compared with others."""

    levels: Planes
    """With NaN in the gaps."""
    scale: Scale
    means: Planes
    """Of the brightness, over the cell that starts at every second pixel."""
    fine: Floats
    """The energy of each block's fine detail, noise included."""
    noise: Floats
    """(blocks, bands): the variance of its noise; 0 if that is not known."""

    @classmethod
    def of(cls, levels: Planes, scale: Scale, grains: Sequence[GrainModel]) -> "Look":
        """The plane is at least one block high and wide."""
        filled, gaps = fill_gaps(levels), np.asarray(~np.isfinite(levels).all(axis=0))
        means, blocks = _cell_means(brightness(filled)), _blocks(filled)
        fine = fine_energies(brightness(blocks))
        if gaps.any():
            means[_cell_means(gaps.astype(np.float32)) > 0.5] = np.nan
            fine[_blocks(gaps).mean(axis=(1, 2)) > 0.25] = np.nan
        noise, tones = np.zeros((len(fine), len(FINE))), blocks.mean(axis=(2, 3))
        for grain in grains:
            share = (len(grain.channels) / len(levels)) ** 2 / len(grain.spectrum)
            variances = np.mean(grain.deviation(grain.select(tones)).astype(float) ** 2, axis=0)
            noise += share * np.outer(variances, grain.spectrum[0])
        return cls(levels, scale, means, fine, noise)

    @property
    def quiet(self) -> float:
        """The fine energy of its quiet blocks, in the image's own values. It is mostly noise."""
        varied = np.sort(self.fine[self.fine > 0])
        energy = float(varied[int(QUIET_QUANTILE * len(varied))]) if len(varied) else 0.0
        return math.sqrt(energy) * self.scale.unit


class Link(NamedTuple):
    """From one plane to the next."""

    flow: Flow
    shares_noise: bool
    """Whether they differ by less than their noise, as repeated or interpolated frames do."""

    @classmethod
    def of(cls, first: Look, second: Look, flow: Flow | None = None) -> "Link":
        """Measure the motion, unless it is given, and what is left of the difference after it."""
        (one, other), (ratio, _) = side_by_side(first, second), onto(second.scale, first.scale)
        flow = flow_between(first, second) if flow is None else flow
        change = fine_energies(_blocks(one - warp(other[None], follow([flow])[0])[0])) / 2
        noise = np.maximum(first.noise, ratio**2 * second.noise) @ FINE
        most = np.minimum(noise, (first.fine + ratio**2 * second.fine) / 2)  # it may be clipped
        usable = np.isfinite(change) & (most > 0)
        is_less = np.count_nonzero(change[usable] < SHARED_NOISE * most[usable])
        return cls(flow, bool(2 * is_less > np.count_nonzero(usable) or not np.nansum(change)))


@dataclass(frozen=True, eq=False)
class Match:
    """Another plane, as it compares with the one that is being cleaned."""

    look: Look
    flow: Flow
    gain: float
    shift: float
    scale: Scale
    """The two take its levels to those of that plane, on this scale, without any flicker."""
    mismatch: float
    """Half the mean square difference of their cells. It is their noise if nothing has changed."""
    is_alike: bool
    offset: int = 0

    def aligned(self, scale: Scale, region: Region) -> Planes:
        """As it lies on a region of that plane."""
        planes, (ratio, shift) = warp(self.look.levels, self.flow, *region), onto(self.scale, scale)
        return planes * np.float32(ratio * self.gain) + np.float32(ratio * self.shift + shift)


def matches(
    target: Look, side: Sequence[Look], links: Sequence[Link], flows: Sequence[Flow], sign: int
) -> Iterator[Match]:
    """Those of the planes on one side that can serve. The nearest come first, in all the lists.

    ``flows`` say where the target's cells lie in each.

    Of planes that share their noise only the nearest serves, and none that shares the target's.
    """
    for distance, (look, link, flow) in enumerate(zip(side, links, flows, strict=True), 1):
        if not link.shares_noise and (match := compare(target, look, flow)).is_alike:
            least = min(float(target.noise.mean(axis=0) @ COARSE), float(np.nanmin(target.fine)))
            if match.mismatch > least / CELL**2 / 10:  # or else it is a copy from further off
                yield replace(match, offset=sign * distance)


def compare(target: Look, other: Look, flow: Flow | None = None) -> Match:
    """Whether the structure that stands out of the noise, if any does, is the same in both."""
    height, width = target.levels.shape[1:]
    if flow is None:
        flow = np.zeros((2, -(-height // CELL), -(-width // CELL)), np.float32)
    gain, shift = onto(other.scale, target.scale)
    own, moved = _paired_cells(target, other, flow)
    seen = np.isfinite(own + moved).all(axis=1)
    if not seen.any() or not target.quiet:
        return Match(other, flow, gain, shift, target.scale, math.inf, False)
    own, moved = own[seen], moved[seen] * gain + shift
    noise = target.noise[seen] @ COARSE / CELL**2
    flicker, lift = _flicker(own.ravel(), moved.ravel(), float(noise.mean()))
    moved = moved * flicker + lift
    changes = (own - moved).var(axis=1, ddof=1) / 2
    is_alike = (
        1 / MOST_FLICKER < flicker < MOST_FLICKER
        and 1 / MOST_NOISE_RATIO < flicker * other.quiet / target.quiet < MOST_NOISE_RATIO
        and correlation(own, moved, noise) > LEAST_CORRELATION
    )
    gain, shift = gain * flicker, shift * flicker + lift
    return Match(other, flow, gain, shift, target.scale, float(changes.mean()), is_alike)


def correlation(own: Floats, other: Floats, noise: Floats) -> float:
    """Of the structure in two planes' (blocks, cells), with that noise. It is 1 if there is none.

    A flat ground agrees in any two pictures, so only blocks with structure vote. No block counts
    for much more than the others, since a flash or a moving object does not make a new scene.
    """
    energy = (own.var(axis=1, ddof=1) + other.var(axis=1, ddof=1)) / 2
    shared = energy - (own - other).var(axis=1, ddof=1) / 2
    voters = energy > STRUCTURE * noise
    if np.count_nonzero(voters) > FEW_STRUCTURED * len(voters):
        signal = (energy - noise)[voters]
        weights = np.minimum(signal, np.sort(signal)[len(signal) * 3 // 4])
        return float(weights @ (shared[voters] / signal) / weights.sum())
    # A faint scene shows only in the means of the blocks.
    means = own[~voters].mean(axis=1), other[~voters].mean(axis=1)
    energy, level = (means[0].var() + means[1].var()) / 2, noise.mean() / own.shape[1]
    if energy <= STRUCTURE**2 * level:
        return 1.0
    return float((energy - np.subtract(*means).var() / 2) / (energy - level))


def flow_between(first: Look, last: Look, *halves: Flow) -> Flow:
    """The motion from a plane to the next, or to a later one by way of two ``halves``."""
    noise = float(first.noise.mean(axis=0) @ COARSE) / CELL**2
    excess = compare(first, last).mismatch / noise if noise else math.inf
    planes, unrest = side_by_side(first, last), float(np.interp(excess, UNREST, (0, 1)))
    return leap(*planes, halves[0], halves[1], unrest) if halves else motion(*planes, unrest)


def side_by_side(first: Look, second: Look) -> tuple[Planes, Planes]:
    """The brightness of both, in the levels of the first."""
    ratio, shift = onto(second.scale, first.scale)
    return brightness(first.levels), brightness(second.levels) * ratio + shift


def brightness(planes: Planes) -> Planes:
    """The mean of the colours."""
    return planes[0] if len(planes) == 1 else planes.mean(axis=0)


def fine_energies(blocks: Planes) -> Floats:
    """Of each of (blocks, 16, 16). White noise gives its variance."""
    return band_energies((blocks - blocks[:, :1, :1])[None])[0] @ FINE


def onto(old: Scale, new: Scale) -> tuple[float, float]:
    """The factor and the shift that take levels from one scale to another."""
    return old.unit / new.unit, (old.low - new.low) / new.unit


def _flicker(own: Floats, other: Floats, noise: float) -> tuple[float, float]:
    """The gain and shift that give ``other`` the brightness of ``own``.

    The difference is fitted against the mean, whose noise is independent of it. Cells that are far
    off the line have changed by themselves, and are left out of the next fit.
    """
    mean, change = (own + other) / 2, own - other
    slope, rest = 0.0, change - np.median(change)
    for _ in range(3):
        kept = np.abs(rest) <= 3 * np.abs(rest).mean()
        x, y = mean[kept], change[kept]
        centre, level = x.mean(), y.mean()
        x -= centre
        slope = float(np.clip(x @ y / (x @ x + 4 * noise * len(x) + 1e-30), -1, 1))
        rest = change - level - slope * (mean - centre)
    return (2 + slope) / (2 - slope), float(2 * (level - slope * centre) / (2 - slope))


def _paired_cells(target: Look, other: Look, flow: Flow) -> tuple[Floats, Floats]:
    """(blocks, cells): the means of the target's cells, and of where they lie in the other."""
    side = np.arange(BLOCK // CELL)
    tops, lefts = (_starts(length) // CELL for length in target.levels.shape[1:])
    rows, columns = (tops[:, None] + side)[:, None, :, None], (lefts[:, None] + side)[:, None, :]
    y, x = np.rint(flow[:, rows, columns] / 2).astype(np.intp)
    y, x = y + rows * (CELL // 2), x + columns * (CELL // 2)
    inside = (y >= 0) & (y < len(other.means)) & (x >= 0) & (x < other.means.shape[1])
    moved = np.where(inside, other.means[y * inside, x * inside], np.nan)
    own = target.means[rows * (CELL // 2), columns * (CELL // 2)]
    return own.reshape(-1, side.size**2).astype(float), moved.reshape(-1, side.size**2).astype(
        float
    )


def _cell_means(plane: Planes) -> Planes:
    rows = plane[:-1:2] + plane[1::2]
    halved = rows[:, :-1:2] + rows[:, 1::2]
    rows = halved[:-1] + halved[1:]
    return np.divide(rows[:, :-1] + rows[:, 1:], CELL**2, dtype=np.float32)


def _starts(length: int) -> NDArray[np.intp]:
    count = min(length // BLOCK, BLOCKS_A_SIDE)
    return np.arange(count) * (length // BLOCK) // count * BLOCK


def _blocks(planes: NDArray[np.generic]) -> Planes:
    """(..., blocks, 16, 16)."""
    windows = np.lib.stride_tricks.sliding_window_view(planes, (BLOCK, BLOCK), axis=(-2, -1))
    tops, lefts = (_starts(length) for length in planes.shape[-2:])
    return windows[..., tops[:, None], lefts, :, :].reshape(*planes.shape[:-2], -1, BLOCK, BLOCK)
