"""One plane of a channel, with which of its values count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from denoise_lib.core.arrays import PEAK, Image, Mask, Planes
from denoise_lib.core.ranges import Scale, Span

WILD_SPANS = 3
"""A wild value is shown to a filter this many spans outside the range: plainly an impulse, and
near enough for float32 to keep the noise beside it."""

Region = tuple[slice, slice]
"""Rows and columns."""

EVERYWHERE: Region = (slice(0, None), slice(0, None))


class Adjacent(Protocol):
    """Another plane of the stack that shows the same scene."""

    @property
    def offset(self) -> int:
        """How many steps later it is."""

    def aligned(self, scale: Scale, region: Region) -> Planes:
        """As it lies on that region of the picture, in those levels; NaN where it is not valid."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Values as the user has them, shaped (height, width, colours)."""

    values: Image
    valid: Mask | None
    """None if all are. The others are not measured, not used and not changed."""
    span: Span
    """The least and the greatest valid value that is not wild."""
    has_wild: bool = False
    """Whether a few valid values lie absurdly far outside ``span``."""
    fills: Mask | None = None
    """The samples that are not valid only because they were found to be a fill."""
    neighbours: Sequence[Adjacent] = ()
    number: int = 0
    """Its place among the planes of its channel, while it is being cleaned."""

    @property
    def filled(self) -> int:
        """How many pixels those are."""
        return 0 if self.fills is None else int(np.count_nonzero(self.fills[..., 0]))

    def without_wild(self) -> "Picture":
        """The same, with gaps in place of its wild values."""
        if not self.has_wild:
            return self
        tame = (self.values >= self.span[0]) & (self.values <= self.span[1])
        return replace(
            self, valid=tame if self.valid is None else tame & self.valid, has_wild=False
        )

    def levels(self, scale: Scale, region: Region = EVERYWHERE) -> Planes:
        """That region in working form, with NaN in the gaps and wild values drawn in."""
        values = self.values[region]
        if self.has_wild:
            low, high = self.span
            reach = WILD_SPANS * max(high - low, PEAK * scale.unit)
            values = values.astype(np.float64).clip(low - reach, high + reach)
        if self.valid is not None:
            values = np.where(self.valid[region], values, np.float32(np.nan))
        return scale.to_levels(values)
