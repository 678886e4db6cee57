"""Tell an undeveloped colour frame, a Bayer mosaic, by its look.

Its four sites differ in their local means, except for the two green ones, which lie on a diagonal.
Stripes, and a sensor's odd and even lines, make the sites differ along both diagonals.
"""

import numpy as np
from scipy import fft

from denoise_lib.core.picture import Picture, Region
from denoise_lib.diagnosis.constants import (
    LEAST_MOSAIC_BLOCKS,
    LEAST_MOSAIC_VALUES,
    MOSAIC_ERRORS,
    MOST_BETWEEN_GREENS,
)

SITES: tuple[Region, ...] = tuple(
    (slice(row, None, 2), slice(column, None, 2)) for row, column in np.ndindex(2, 2)
)

BLOCK, BLOCKS_A_SIDE = 32, 8

_TAPER = np.sin(np.pi * (np.arange(BLOCK) + 0.5) / BLOCK) ** 2  # hides slopes and halftones
_AWAY = np.abs(np.indices((BLOCK, BLOCK // 2 + 1)) - BLOCK // 2).max(axis=0)
_BESIDE = (_AWAY > 2) & (_AWAY <= 8)
"""The frequencies around the pattern's. Noise, spikes and detail reach them as much as it, and a
lattice of spots has peaks as high among them."""


def looks_like_mosaic(picture: Picture) -> bool:
    """Whether a grey picture is a Bayer mosaic."""
    blocks = _blocks(picture)
    if len(blocks) < LEAST_MOSAIC_BLOCKS:
        return False
    tapered = np.nan_to_num(blocks - np.nanmean(blocks, axis=(1, 2), keepdims=True))
    spectra = fft.rfft2(tapered * np.outer(_TAPER, _TAPER)) / _TAPER.sum() ** 2
    half = BLOCK // 2
    checker, across, down = spectra[:, (half, 0, half), (half, half, 0)].real.T
    diagonals = np.abs([across + down, across - down]) / 2**0.5
    greens, others = diagonals[np.argsort(np.median(diagonals, axis=1))]
    patterns = np.hypot(checker, others)
    errors = np.abs(spectra[:, _BESIDE]).max(axis=1) / np.log(_BESIDE.sum()) ** 0.5  # as of noise
    is_plain = np.mean(patterns > MOSAIC_ERRORS * errors) > 0.5
    if not is_plain or np.median(greens) > MOST_BETWEEN_GREENS * np.median(patterns):
        return False
    values = np.unique(blocks[np.isfinite(blocks)])
    step, roughness = np.median(np.diff(values)), np.nanmedian(abs(np.diff(blocks[..., ::2])))
    is_dither = np.median(patterns) < 0.6 * step and roughness < 1.5 * step
    return len(values) >= LEAST_MOSAIC_VALUES and not is_dither


def _blocks(picture: Picture) -> np.ndarray:
    """Blocks from all over the picture that are mostly valid and not blank, with NaN in gaps."""
    tops, lefts = (
        np.linspace(0, (n - BLOCK) // 2, min(n // BLOCK, BLOCKS_A_SIDE), dtype=int) * 2
        for n in picture.values.shape[:2]
    )
    rows = (tops[:, None] + np.arange(BLOCK))[:, None, :, None]
    columns = (lefts[:, None] + np.arange(BLOCK))[None, :, None, :]
    blocks = picture.values[rows, columns, 0].astype(np.float64).clip(*picture.span)
    if picture.valid is not None:
        blocks[~picture.valid[rows, columns, 0]] = np.nan
    blocks = blocks.reshape(-1, BLOCK, BLOCK)
    blocks = blocks[np.isfinite(blocks).mean(axis=(1, 2)) > 0.8]
    return blocks[np.fmin.reduce(blocks, axis=(1, 2)) < np.fmax.reduce(blocks, axis=(1, 2))]
