"""How the noise grows with brightness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

KNOTS = 8
"""The most points that a curve has. Eight follow a camera's tone curve well enough."""

ANSCOMBE = 3 / 8
"""In photons: what Anscombe's transform adds, so that no light does not mean no noise."""


@dataclass(frozen=True, eq=False)
class Curve:
    """The variance at some levels, with straight lines between, as shot and read noise give.

    It is level below the first point, and goes on rising beyond the last.

    >>> Curve(np.array([0.0, 10.0]), np.array([1.0, 21.0])).variance(np.array([-5, 5, 20])).tolist()
    [1.0, 11.0, 41.0]
    """

    levels: Table
    variances: Table

    @classmethod
    def even(cls, sigma: float) -> "Curve":
        """The same standard deviation at every level."""
        return cls(np.zeros(1), np.full(1, float(sigma) ** 2))

    @property
    def is_even(self) -> bool:
        """Whether the noise is the same at every level."""
        return not np.ptp(self.variances)

    @property
    def slopes(self) -> Table:
        """Of the line that starts at each point. For shot noise it is the gain."""
        slopes = np.diff(self.variances) / np.diff(self.levels)
        return np.append(slopes, slopes[-1:].clip(0).sum())

    def variance(self, levels: NDArray[np.floating]) -> Table:
        """At each of these levels."""
        beyond = self.slopes[-1] * np.maximum(levels - self.levels[-1], 0, dtype=np.float64)
        return np.interp(levels, self.levels, self.variances) + beyond

    def floored(self) -> "Curve":
        """The curve raised until no level has less noise than a fraction of a photon gives."""
        lack = (ANSCOMBE * self.slopes**2 - self.variances).max()
        return Curve(self.levels, self.variances + max(lack, 1e-6 * self.variances.mean()))
