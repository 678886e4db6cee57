"""What the gauge is told of each block. No feature depends on the picture's scale or offset.

Noise has the same spectrum in every block, and an energy that follows the brightness. Detail is
uneven, peaked, directed and nearly grey; drawings have runs of equal values.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis.blocks import Blocks
from denoise_lib.noise.curve import KNOTS, Table
from denoise_lib.noise.spectrum import (
    ALONG,
    BAND_MEANS,
    BAND_SIZES,
    DOWN,
    IN_BAND,
    OPPONENT,
    RADII,
    SECTOR_MEANS,
    coefficients,
    to_opponent,
)

FEATURES = 58
"""The first is the block's place among the knots, and the next three say which channel it shows."""

COLOUR = FEATURES - 7
"""The one that says whether the picture is in colour."""

FLOOR = 2e-3
"""Of the usual energy. It is added before each logarithm."""

_PARTS = np.array(
    [
        (RADII > 0) & (RADII < 1.5),  # a slope
        RADII > 17,  # the finest corner
        (ALONG == 0) & (DOWN > 3),  # rows with offsets of their own
        (DOWN == 0) & (ALONG > 3),
    ]
)
_PART_MEANS = (_PARTS / _PARTS.sum(axis=1, keepdims=True)).T.astype(np.float32)
_PIXEL_MEAN = (IN_BAND.any(axis=0) / BAND_SIZES.sum()).astype(np.float32)


class Features(NamedTuple):
    """The gauge's input, and what turns its answer back into levels."""

    table: NDArray[np.float32]
    """(blocks, features)."""
    energy: float
    """The unit of every variance, in levels²."""
    knots: Table
    """The levels at which the gauge gives the variance: close together where it is dark."""
    levels: Planes
    """The mean of each block, in the channel that it shows."""
    deviations: Planes
    """The standard deviation there, without the block's slope."""


def describe_blocks(blocks: Blocks, repaired: float = 0.0) -> Features:
    """``repaired`` is the share of the values that were impulses."""
    channels, count = blocks.values.shape[:2]
    shown, known = (np.arange(count) % channels, np.arange(count)), blocks.known.astype(float)
    means = blocks.values.mean(axis=(2, 3))
    reach = max(known[-1] - known[0], float(np.ptp(blocks.values)))
    centred = (blocks.values - means[..., None, None]) / np.float32(reach)
    waves = coefficients(centred)
    own = waves[shown] ** 2
    unit = np.float32(np.quantile(own @ _PIXEL_MEAN, 0.3) + 1e-11)
    sigma, levels = float(unit) ** 0.5 * reach, means[shown]

    low = float(means.min())
    top = max(known[round(0.9995 * (len(known) - 1))], float(means.max()), low + 2 * sigma)
    stretch = np.arcsinh((top - low) / (3 * sigma))
    places = np.arcsinh((levels - low) / (3 * sigma)) / stretch
    gaps = np.diff(np.unique(known))
    whole = (
        channels == 3,
        np.log(min(count, 250) / 100),
        np.log(sigma / (gaps.min(initial=reach) + 1e-3 * sigma)).clip(-2, 4) - 1,
        np.log(min(len(gaps) + 1, 256)) / 2 - 2,
        stretch - 2,
        2 * blocks.blank,
        3 * repaired**0.5,
    )
    columns = [
        places,
        *np.eye(3)[shown[0]].T,
        *_energies(own / unit, to_opponent(waves) ** 2 / unit),
        *_shapes(centred / np.sqrt(unit), centred[shown] / np.sqrt(unit)),
        *_repeats(blocks.values[shown], known[0], known[-1]),
        np.log((levels - known[0]).clip(0) / sigma + 0.05) / 2,
        np.log((known[-1] - levels).clip(0) / sigma + 0.05) / 2 - 1,
        places * stretch - 1,
        2 * blocks.missing,
        *(np.full(count, each) for each in whole),
    ]
    knots = low + 3 * sigma * np.sinh(np.linspace(0, stretch, KNOTS))
    deviations = np.sqrt(own @ _PIXEL_MEAN) * np.float32(reach)
    return Features(np.array(columns, np.float32).T, sigma**2, knots, levels, deviations)


def _energies(own: Planes, opponent: Planes) -> list[Planes]:
    """From squared cosines: the channel's energy, and how the spectrum departs from flat."""
    energy, bands = _log(own @ _PIXEL_MEAN), _log(opponent @ BAND_MEANS)
    colour = (bands[1:] - energy[:, None]).transpose(0, 2, 1).reshape(-1, len(own))
    along, down = _log(opponent.mean(axis=0) @ SECTOR_MEANS)
    peaked = bands[0] - _log(opponent[0]) @ BAND_MEANS - 0.6  # a screen, a weave or JPEG
    return [
        energy,
        _log(own @ BAND_MEANS[:, 4]) - energy,
        *(bands[0].T - energy),
        *(colour if len(colour) else np.zeros((10, len(own)), np.float32)),
        *(along - down).T,
        *(_log(own @ _PART_MEANS).T - energy),
        *2 * peaked.T[3:],
    ]


def _shapes(centred: Planes, own: Planes) -> list[Planes]:
    """Skewness, kurtosis, evenness and direction of the differences between neighbours."""
    columns = []
    for gap in (2, 1):
        bends = _standard(_bends(own, gap))
        squares = bends * bends
        columns += [np.arcsinh(_mean(squares * bends)), np.log(_mean(squares**2) / 3 + 0.1)]
    quarters = squares.reshape(-1, 2, 7, 2, 7).sum(axis=2).mean(axis=3).reshape(-1, 4) / 7
    around = _standard(own[:, 1:-1, 1:-1] - _bends(own, 1) * np.float32(0.8))
    corner = own[:, :-1, :-1]
    steps = [own[:, :-1, 1:] - corner, own[:, 1:, :-1] - corner]
    diagonals = [own[:, 1:, 1:] - corner, own[:, 1:, :-1] - own[:, :-1, 1:]]
    tint = np.zeros(len(own), np.float32)
    if len(centred) == 3:  # in detail, colour follows shading
        grey, *colours = (_standard(_bends(np.tensordot(row, centred, 1), 1)) for row in OPPONENT)
        tint = 3 * np.hypot(*(_mean(grey * colour) for colour in colours))
    return [
        *columns,
        np.log(quarters.min(axis=1) + 0.01) + 0.5,
        4 * _mean(np.abs(bends) * around),
        *(np.arcsinh(2 * np.abs(_mean(each * each * each))) for each in map(_standard, steps)),
        3 * np.abs(np.subtract(*(_log(_mean(each * each)) for each in diagonals))),
        tint,
    ]


def _repeats(values: Planes, lowest: float, highest: float) -> list[Planes]:
    """The roots of the shares of values that are extreme, or that their neighbours repeat."""
    across, down = np.diff(values, axis=2), np.diff(values, axis=1)
    straight = np.abs(np.diff(across, axis=1)) <= 1e-5 * (highest - lowest)
    shares = (values == lowest, values == highest, across == 0, down == 0, straight)
    return [2 * np.sqrt(each.mean(axis=(1, 2), dtype=np.float32)) for each in shares]


def _bends(blocks: Planes, gap: int) -> Planes:
    """Each value less the mean of the four that lie ``gap`` away."""
    middle, before, after = slice(gap, -gap), slice(-2 * gap), slice(2 * gap, None)
    rows, columns = blocks[:, :, middle], blocks[:, middle]
    around = rows[:, before] + rows[:, after] + columns[..., before] + columns[..., after]
    return rows[:, middle] - around * np.float32(0.25)


def _standard(blocks: Planes) -> Planes:
    blocks = blocks - _mean(blocks)[:, None, None]
    return blocks / np.sqrt(_mean(blocks * blocks) + np.float32(FLOOR))[:, None, None]


def _mean(blocks: Planes) -> Planes:
    return np.einsum("bij->b", blocks) / np.float32(blocks[0].size)


def _log(energies: Planes) -> Planes:
    """Half the logarithm: that of a deviation."""
    return np.log(energies.clip(0, 1e6) + np.float32(FLOOR)) / 2
