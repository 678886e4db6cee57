"""FMPGF, the fuzzy-metric peer group filter (Camarena, Gregori, Morillas and Sapena, 2008)."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoise_lib.baselines.neighbour_mean import neighbour_mean
from denoise_lib.core.arrays import Mask, Planes

K = 1024
"""Keeps the ratio of two dark values from counting for much more than that of two bright ones."""

SIMILARITY = 0.965
"""Neighbours are peers if (min + K) / (max + K) reaches this in every channel."""

PEERS = 3


def fmpgf(planes: Planes, similarity: float = SIMILARITY, peers: int = PEERS) -> Planes:
    """Replace each pixel that has too few look-alikes by the mean of its clean neighbours.

    Written without the original paper. Later papers confirm the outline: peers by a fuzzy metric,
    a vote on their number, and a mean. Not confirmed: how the metric combines the channels, the
    order of the second pass (here no order matters), and the settings, which we tuned.
    The metric's least value over the channels scored 2 dB above their product. Thresholds of 0.95
    to 0.98 were tried, with 2 or 3 peers, on 17 crops of the training pictures.
    """
    return neighbour_mean(planes, without_peers(planes, similarity, peers))


def without_peers(planes: Planes, similarity: float = SIMILARITY, peers: int = PEERS) -> Mask:
    """The pixels that FMPGF takes for impulses."""
    lifted = np.maximum(planes, 0) + K
    is_peer = [
        (np.minimum(lifted, other) / np.maximum(lifted, other)).min(axis=0) >= similarity
        for other in _neighbours(lifted, outside=0)
    ]
    popular = np.add.reduce(is_peer, dtype=np.uint8) >= peers

    def has_peer_in(group: Mask) -> Mask:
        each = zip(is_peer, _neighbours(group, outside=False), strict=True)
        return np.logical_or.reduce([peer & member for peer, member in each])

    # The centre of each disjoint 3×3 block, if it has enough peers, vouches for them too.
    centres = np.zeros_like(popular)
    centres[1::3, 1::3] = popular[1::3, 1::3]
    cleared = centres | has_peer_in(centres)
    return ~(cleared | popular | has_peer_in(cleared))


def _neighbours(array: NDArray[Any], outside: float) -> list[NDArray[Any]]:
    """``array`` shifted by one pixel in each of the eight directions."""
    height, width = array.shape[-2:]
    padded = np.pad(array, [(0, 0)] * (array.ndim - 2) + [(1, 1)] * 2, constant_values=outside)
    offsets = (offset for offset in product(range(3), repeat=2) if offset != (1, 1))
    return [padded[..., y : y + height, x : x + width] for y, x in offsets]
