"""Which way stripes run, and a view of a picture in which they run straight down."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Planes

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Direction:
    """Nearer to the columns (``axis`` 0) or to the rows (1), and turned from them by ``slope``."""

    axis: int
    slope: float = 0.0

    @property
    def line(self) -> str:
        """What one of its lines is called."""
        return ("column", "row")[self.axis]

    @property
    def stripes(self) -> str:
        """What its stripes are called.

        >>> Direction(1).stripes, Direction(0, -0.1).stripes
        ('horizontal stripes', 'stripes at 5.7° to the vertical')
        """
        name, degrees = ("vertical", "horizontal")[self.axis], math.degrees(math.atan(self.slope))
        return f"stripes at {abs(degrees):.2g}° to the {name}" if degrees else f"{name} stripes"

    def turned(self, picture: Image) -> Image:
        """A view of a (height, width, ...) array in which the stripes are nearer to the columns."""
        return picture.swapaxes(0, self.axis)

    def straightened(self, planes: Planes, rows: Rows, length: int) -> Planes:
        """Those of a turned picture's ``length`` rows, each moved so that a stripe is a column.

        They are longer by as much as the stripes lean, with NaN at their ends.
        """
        if not self.slope:
            return planes
        lines = planes.shape[-1] + math.ceil(abs(self.slope) * length)
        return _moved(planes, self._starts(rows, length), lines, np.nan)

    def slanted(self, planes: Planes, rows: Rows, length: int, width: int) -> Planes:
        """The inverse of ``straightened``."""
        return _moved(planes, -self._starts(rows, length), width, 0) if self.slope else planes

    def _starts(self, rows: Rows, length: int) -> NDArray[np.float64]:
        return self.slope * rows - max(self.slope * length, 0)


def _moved(planes: Planes, starts: NDArray[np.float64], width: int, outside: float) -> Planes:
    """``width`` values of each row from its own start, by cubic (Catmull-Rom) interpolation."""
    whole, margin = np.floor(starts).astype(int), width + math.ceil(np.abs(starts).max()) + 3
    margin -= min(width, planes.shape[-1])
    padded = np.pad(planes, ((0, 0), (0, 0), (margin, margin)), constant_values=outside)
    windows = np.lib.stride_tricks.sliding_window_view(padded, width + 3, axis=2)
    taps = windows[:, np.arange(len(starts)), whole + margin - 1]
    cubic = np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2
    weights = (np.vander(starts - whole, 4) @ cubic).astype(np.float32)
    return np.sum([taps[..., n : n + width] * weights[:, n, None] for n in range(4)], axis=0)
