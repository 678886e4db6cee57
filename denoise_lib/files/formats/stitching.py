"""Lay the tiles of a scan side by side, where the stage says that they were taken."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.base import MAX_PIXELS

SLACK = 1.05
"""Tiles belong together if their corners are no more tile lengths apart than this."""
REPEAT = 0.4
"""Tiles that are nearer than this are visits to one place, and one would hide the other."""


class Montage(NamedTuple):
    """Some tiles, and the plane that they make."""

    corners: dict[int, tuple[int, int]]
    """The first row and column of each, by its number."""
    shape: tuple[int, ...]

    def plane(self, tile: Callable[[int], Image]) -> Image:
        """Gaps are 0. An overlap is the earlier tile's, since a mean would have other noise."""
        plane = None
        for number, (top, left) in reversed(self.corners.items()):
            values = tile(number)
            plane = np.zeros(self.shape, values.dtype) if plane is None else plane
            plane[top : top + values.shape[0], left : left + values.shape[1]] = values
        assert plane is not None
        return plane


def apart(numbers: range | list[int], shape: tuple[int, ...]) -> list[Montage]:
    """Each of those tiles by itself."""
    return [Montage({number: (0, 0)}, shape) for number in numbers]


def montages(places: Image, shape: tuple[int, ...]) -> Iterator[Montage]:
    """One for each group of tiles that touch, such as a well. ``places`` are rows and columns.

    A group stays in tiles if one would hide another, or if it is too large for a plane.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    tree = KDTree(places / shape[:2])
    links = tree.sparse_distance_matrix(tree, SLACK, np.inf, output_type="coo_matrix")
    count, groups = connected_components(links, directed=False)
    is_repeated = tree.query_ball_point(tree.data, REPEAT, np.inf, return_length=True) > 1
    for group in range(count):
        numbers = np.flatnonzero(groups == group).tolist()
        corners = np.rint(places[numbers] - places[numbers].min(axis=0)).astype(int)
        height, width = (corners.max(axis=0) + shape[:2]).tolist()
        if is_repeated[numbers].any() or height * width > MAX_PIXELS:
            yield from apart(numbers, shape)
        else:
            placed = dict(zip(numbers, map(tuple, corners.tolist()), strict=True))
            yield Montage(placed, (height, width, *shape[2:]))
