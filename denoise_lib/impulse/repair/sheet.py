"""Pictures laid out flat, so that a neighbour is always a fixed number of places away."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import LINE, Symbol, blank, kernel, span

MARGIN = 4
"""Flat planes have at least this many spare pixels on every side."""


@dataclass(frozen=True)
class Sheet:
    """The layout of a picture with a margin round it, row after row in one line."""

    height: int
    width: int
    reserved: int = 0
    """So many planes are allocated at once. Many small blocks would each cost page faults."""

    @property
    def stride(self) -> int:
        """How many places apart the rows are."""
        return -(-(self.width + 2 * MARGIN) // LINE) * LINE

    def blank(self, count: int) -> Planes:
        """So many flat planes of zeros."""
        spare = self._spare[0]
        if len(spare) < count:
            return blank(count, spare.shape[1])
        self._spare[0] = spare[count:]
        return spare[:count]

    def flatten(self, planes: Planes, mirror: bool = True) -> Planes:
        """Lay ``planes`` out. The margin mirrors the picture, or else is zero."""
        flat = self.blank(len(planes))
        self.picture(flat)[:] = planes
        if mirror:
            self.mirror(flat)
        return flat

    def grid(self, flat: NDArray[Any]) -> NDArray[Any]:
        """A view of one or more flat planes as (planes, rows, columns), with the margin."""
        return flat.reshape(-1, self.height + 2 * MARGIN, self.stride)

    def picture(self, flat: NDArray[Any]) -> NDArray[Any]:
        """A view of flat planes as rows and columns, without the margin."""
        rows = flat.reshape(*flat.shape[:-1], -1, self.stride)
        return rows[..., MARGIN:-MARGIN, MARGIN : MARGIN + self.width]

    def mirror(self, flat: Planes) -> None:
        """Bring the margin up to date with the picture."""
        _mirror(self.grid(flat), self.width, *self._sources)

    @cached_property
    def inside(self) -> Planes:
        """1 in the picture, 0 in the margin."""
        (plane,) = self.blank(1)
        self.picture(plane)[:] = 1
        return plane

    @cached_property
    def _spare(self) -> list[Planes]:
        return [blank(self.reserved, (self.height + 2 * MARGIN) * self.stride)]

    @cached_property
    def _sources(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For each row and each column, the one that it shows."""
        right = self.stride - self.width - MARGIN
        return (
            MARGIN + np.pad(np.arange(self.height, dtype=np.int32), MARGIN, "reflect"),
            MARGIN + np.pad(np.arange(self.width, dtype=np.int32), (MARGIN, right), "reflect"),
        )


@kernel
def _mirror(grid: Symbol, width: Symbol, rows: Symbol, columns: Symbol) -> None:
    for plane in span(0, grid.shape[0]):
        for y in span(0, grid.shape[1]):
            source = rows[y].index()
            for start, stop in (
                (0, MARGIN),
                (MARGIN + width * y.equals(source).index(), grid.shape[2]),
            ):
                for x in span(start, stop):
                    grid[plane, y, x] = grid[plane, source, columns[x].index()]
