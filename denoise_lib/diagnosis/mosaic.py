"""Tell an undeveloped colour frame, a Bayer mosaic, by its look.

Its four sites differ in their local means, except for the two green ones, which lie on a diagonal.
Stripes and dithers also repeat every two pixels, but neither of their diagonals is level.
"""

import numpy as np

from denoise_lib.core.picture import Picture, Region

SITES: tuple[Region, ...] = tuple(
    (slice(row, None, 2), slice(column, None, 2)) for row, column in np.ndindex(2, 2)
)

BLOCK, BLOCKS_A_SIDE = 32, 8

LEAST_PATTERN = 0.2
"""In deviations of the noise. Chance gives a quarter of this, and less would do no harm."""

MOST_BETWEEN_GREENS = 0.25
"""As a share of the pattern. An ordered dither has a third."""

LEAST_VALUES = 12
"""A picture with fewer different values is a halftone or a drawing."""


def looks_like_mosaic(picture: Picture) -> bool:
    """Whether a grey picture is a Bayer mosaic."""
    blocks = _blocks(picture)
    if len(values := np.unique(blocks[np.isfinite(blocks)])) < LEAST_VALUES:
        return False
    taper = np.sin(np.pi * (np.arange(BLOCK) + 0.5) / BLOCK) ** 2  # hides slopes and halftones
    weights, known = np.outer(taper, taper) * np.isfinite(blocks), np.nan_to_num(blocks)
    a, b, c, d = (
        (weights * known)[:, *site].sum(axis=(1, 2)) / weights[:, *site].sum(axis=(1, 2))
        for site in SITES
    )
    noise = np.nanmedian(np.abs(blocks[..., 2:] - blocks[..., :-2])) / (0.674 * 2**0.5)
    checker, diagonals = (a - b - c + d) / 4, np.abs([a - d, b - c]) / 8**0.5
    greens, others = diagonals[np.argsort(np.median(diagonals, axis=1))]
    pattern, step = np.median(np.hypot(checker, others)), np.median(np.diff(values))
    is_dither = pattern < 0.6 * step and noise < 1.5 * step
    is_plain = pattern > LEAST_PATTERN * noise and not is_dither
    return bool(is_plain and np.median(greens) < MOST_BETWEEN_GREENS * pattern)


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
