"""Noise by frequency: its variance in five bands, for brightness and two colour differences."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes

BLOCK = 16
"""The side of the blocks whose cosine transform is taken."""

BAND_EDGES = (1.5, 3.1, 5.5, 9.0, 14.0, 22.0)
"""Radii in a block's transform, coarse to fine. Radius k is k / 32 cycles per pixel."""

BANDS = len(BAND_EDGES) - 1

OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype("f4")
"""RGB to brightness, red–blue and magenta–green. It is a rotation, so white noise stays white."""

Spectrum = NDArray[np.float64]
"""Variances shaped (opponent channels, bands). White noise has σ² in all of them."""


def to_opponent(planes: Planes) -> Planes:
    """Rotate RGB planes; grey stays as it is."""
    return planes if len(planes) == 1 else np.einsum("oc,c...->o...", OPPONENT, planes)


def from_opponent(planes: Planes) -> Planes:
    """The inverse of ``to_opponent``."""
    return planes if len(planes) == 1 else np.einsum("oc,o...->c...", OPPONENT, planes)


def cosines(size: int) -> NDArray[np.float32]:
    """The orthonormal DCT-II; each row is one cosine."""
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)


_COSINES = cosines(BLOCK)
DOWN, ALONG = np.mgrid[:BLOCK, :BLOCK].reshape(2, -1)
"""Each coefficient's frequency down a column, and along a row."""

RADII = np.hypot(DOWN, ALONG)
IN_BAND = np.array([(low <= RADII) & (high > RADII) for low, high in pairwise(BAND_EDGES)])
"""Which of a block's coefficients belong to each band."""

BAND_SIZES = IN_BAND.sum(axis=1)

BAND_MEANS = (IN_BAND / BAND_SIZES[:, None]).T.astype(np.float32)
"""(256, bands): from a block's squared coefficients to their mean in each band."""

_SECTORS = np.array([IN_BAND & (ALONG > 1.2 * DOWN), IN_BAND & (DOWN > 1.2 * ALONG)])
SECTOR_MEANS = (_SECTORS / _SECTORS.sum(axis=2, keepdims=True)).swapaxes(1, 2).astype(np.float32)
"""(2, 256, bands): the same for the waves that run along rows, and for those that run down."""

_LEAN = 0.7
"""Turns a tilt, which compares the means of two sectors, into the swing between the two axes."""

BAND_CENTRES = IN_BAND @ RADII / BAND_SIZES / (2 * BLOCK)
"""In cycles per pixel."""


def cut_blocks(planes: Planes, step: int = BLOCK, side: int = BLOCK) -> Planes:
    """Square blocks ``step`` apart, shaped (channels, blocks, side, side)."""
    windows = np.lib.stride_tricks.sliding_window_view(planes, (side, side), axis=(1, 2))
    return windows[:, ::step, ::step].reshape(len(planes), -1, side, side)


def coefficients(blocks: Planes) -> NDArray[np.float32]:
    """Each block's cosine transform: (channels, blocks, 256)."""
    return (_COSINES @ blocks @ _COSINES.T).reshape(*blocks.shape[:2], BLOCK**2)


def band_energies(blocks: Planes) -> NDArray[np.float32]:
    """The mean square of each block's coefficients in each band: (channels, blocks, bands)."""
    return coefficients(blocks) ** 2 @ BAND_MEANS


def spectrum_of(noise: Planes) -> tuple[Spectrum, NDArray[np.float64]]:
    """The spectrum and the tilt of RGB or grey planes that hold nothing but noise."""
    squares = np.mean(coefficients(cut_blocks(to_opponent(noise))) ** 2, axis=1, dtype=np.float64)
    along, down = squares.sum(axis=0) @ SECTOR_MEANS + 1e-3 * squares.mean() + 1e-30
    return squares @ BAND_MEANS, np.log(along / down)


def pixel_variance(spectrum: Spectrum) -> float:
    """The variance of one sample of noise that has this spectrum."""
    return float(np.average(spectrum.mean(axis=0), weights=BAND_SIZES))


def power_at(
    spectrum: Spectrum, tilt: NDArray[np.float64], down: NDArray[Any], along: NDArray[Any]
) -> NDArray[np.float64]:
    """Each row of the spectrum on a grid of frequencies, in cycles per pixel."""
    radius = np.hypot(down, along)
    lean = np.interp(radius, BAND_CENTRES, tilt) * (along**2 - down**2) / (radius**2 + 1e-12)
    rows = [np.interp(radius, BAND_CENTRES, np.log(row + 1e-12)) for row in spectrum]
    return np.exp(np.array(rows) + lean * _LEAN)
