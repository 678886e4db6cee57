"""Aligned neighbours, gathered into the few members that the experts weigh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes

REACH = 8
"""How many planes on each side can serve."""

MEMBERS = 8
"""On each side: the next plane, the second, the third and fourth, and the fifth to eighth."""


class Neighbour(NamedTuple):
    """Another noisy plane, aligned with the one that is being cleaned."""

    planes: Planes
    """In levels; NaN where it is not valid."""
    offset: int
    """How many planes later it is, from −``REACH`` to ``REACH``."""

    @property
    def member(self) -> int:
        """Which member it is part of. The nearest come first."""
        return 2 * (abs(self.offset) - 1).bit_length() + (self.offset > 0)


def gathered(noisy: Planes, neighbours: Sequence[Neighbour]) -> tuple[Planes, Planes]:
    """Each member's mean less ``noisy``, and of how many planes that is the mean, at each pixel.

    They are shaped (members, channels, rows, columns) and (members, 1, rows, columns).
    """
    sums = np.zeros((MEMBERS, *noisy.shape), np.float32)
    counts = np.zeros((MEMBERS, 1, *noisy.shape[1:]), np.float32)
    for neighbour in neighbours:
        difference = neighbour.planes - noisy
        valid = np.isfinite(difference).all(axis=0)
        difference[:, ~valid] = 0
        sums[neighbour.member] += difference
        counts[neighbour.member] += valid
    return np.divide(sums, np.maximum(counts, 1), out=sums), counts
