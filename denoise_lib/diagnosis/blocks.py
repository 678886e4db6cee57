"""Blocks cut from crops of a picture. The gauge reads the noise from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.diagnosis.constants import END_SHARE, MOST_BLOCKS, MOST_MISSING
from denoise_lib.noise.grain_model import Ends
from denoise_lib.noise.spectrum import BLOCK, cut_blocks

CLOSEST = 9
"""How many pixels apart blocks start, at least. Odd steps keep them off JPEG's grid."""


@dataclass(frozen=True)
class Blocks:
    """Blocks whose values are known and not all alike."""

    values: Planes
    """(channels, blocks, 16, 16), with any gaps filled."""
    missing: NDArray[np.floating]
    """The share of each block that was filled."""
    blank: float
    """The share of the picture's blocks that have one value only."""
    known: Planes
    """A sorted sample of the values that were not filled."""

    @classmethod
    def of(cls, crops: Sequence[Planes], most: int = MOST_BLOCKS) -> "Blocks":
        """Cut up crops, which may hold NaNs."""
        empty = np.full((len(crops[0]), BLOCK, BLOCK), np.nan, np.float32)
        crops = [crop for crop in crops if min(crop.shape[1:]) >= BLOCK] or [empty]
        area = sum((crop.shape[1] - BLOCK + 1) * (crop.shape[2] - BLOCK + 1) for crop in crops)
        step = int(np.clip(math.sqrt(area / most), CLOSEST, BLOCK + 1)) | 1
        values = np.concatenate([cut_blocks(crop, step) for crop in crops], axis=1)
        flat = values.reshape(*values.shape[:2], -1)
        missing = np.isnan(flat).mean(axis=(0, 2))
        # Blocks at the edge of a gap are not needed, unless the gaps are everywhere.
        usual = np.median(missing[missing < 1]) if missing.min() < 1 else 0
        usable = missing <= min(usual + 0.1, MOST_MISSING)
        varied = usable & (np.fmin.reduce(flat, 2) < np.fmax.reduce(flat, 2)).any(axis=0)
        chosen = np.flatnonzero(varied)
        if len(chosen) > most:
            chosen = np.sort(np.random.default_rng(0).choice(chosen, most, replace=False))
        known = flat[:, chosen].ravel()
        known = known[:: len(known) // 20_000 * 2 + 1]
        if missing[chosen].any():
            values = np.concatenate([cut_blocks(fill_gaps(crop), step) for crop in crops], axis=1)
        blank = 1 - varied.sum() / usable.sum() if usable.any() else 0.0
        return cls(values[:, chosen], missing[chosen], blank, np.sort(known[~np.isnan(known)]))

    def __len__(self) -> int:
        return self.values.shape[1]

    @property
    def ends(self) -> Ends:
        """Where samples pile up at an end of their range."""
        least = max(round(END_SHARE * len(self.known)), 4)
        if len(self.known) < 2 * least:
            return -math.inf, math.inf
        low, above, below, high = self.known[[0, least - 1, -least, -1]].tolist()
        return low if low == above else -math.inf, high if high == below else math.inf
