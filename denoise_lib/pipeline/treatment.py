"""All that is done to a channel's pictures, from their own values and back to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from denoise_lib.core.arrays import PEAK, Image, Mask, Planes, cast
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.picture import EVERYWHERE, Picture, Region
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis.bad_pixels import StillPoints
from denoise_lib.diagnosis.likeness import Look
from denoise_lib.diagnosis.validity import examine
from denoise_lib.gaussian.sequence.members import Neighbour
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.pipeline.across import Line
from denoise_lib.pipeline.channel import Repairer
from denoise_lib.pipeline.defects import cut
from denoise_lib.pipeline.rounding import FEW_COUNTS, round_keeping_light
from denoise_lib.pipeline.step import Step, Tile
from denoise_lib.pipeline.tiles import tile_grid, whole_cells, with_margin, within

BESIDE = 2
"""The repairs of tracks and stripes are shown so many planes to each side."""


@dataclass(frozen=True, eq=False)
class Treatment:
    """The steps for one channel, and what is done before and after them."""

    scale: Scale
    steps: Sequence[Step]
    defects: Mask | None = None
    """The samples to replace before the steps, shaped as a picture."""
    spared: StillPoints | None = None
    """Points of light that the steps would take for impulses."""
    grain: float = 0.0
    """The deviation of the grain that the steps remove, in the image's own values."""
    removes_impulses: bool = False
    """Otherwise the steps do not see wild values, which they would only spread."""
    examine: Callable[[Image], Picture] = examine
    for_odd: Callable[[Picture], "Treatment | None"] | None = None
    """For a stack: a plane's own treatment, if its noise is not that of the others."""
    repair: Repairer = field(default_factory=Repairer)
    """Removes tracks and stripes from a whole picture, before ``suiting`` and ``restore``."""
    line: Line | None = None
    """Where a plane's neighbours lie, if any are read."""
    noise: Sequence[GrainModel] = ()
    """As it was measured, whatever was stated. Planes are compared against it."""
    as_neighbour: Sequence[Step] = ()
    """What is done to a plane before it serves others: the repair of its impulses."""

    @property
    def span(self) -> int:
        """How many steps along its line another plane can matter."""
        return self.line.reach + self.beside if self.line else 0

    @property
    def beside(self) -> int:
        """How many steps to each side its repairs of tracks and stripes look."""
        return -(-BESIDE // self.line.step) if self.line and self.repair.remedies else 0

    @property
    def uses_neighbours(self) -> bool:
        """Whether any step does."""
        return any(step.uses_neighbours for step in self.steps)

    def look(self, picture: Picture) -> Look:
        """A picture as other planes may see it: without bad pixels, impulses or wild values."""
        if self.as_neighbour:
            mending = replace(self, steps=self.as_neighbour, grain=0.0)
            values = np.empty(picture.values.shape, np.result_type(picture.values, np.float32))
            for region in tile_grid(len(values), values.shape[1], mending.steps):
                values[region] = mending.restore(picture, region, values.dtype)
            picture = replace(picture, values=values)
        else:
            picture = cut(picture, EVERYWHERE, self.defects)
        return Look.of(picture.without_wild().levels(self.scale), self.scale, self.noise)

    def wants_floats(self, dtype: np.dtype) -> bool:
        """Whether rounding to ``dtype`` would put back much of the noise that was removed."""
        return dtype.kind in "iu" and 0 < self.grain < FEW_COUNTS

    def suiting(self, picture: Picture) -> "Treatment":
        """This one, or the picture's own."""
        return (self.for_odd and self.for_odd(picture)) or self

    def restore(
        self, picture: Picture, region: Region, dtype: np.dtype, record: list[Any] | None = None
    ) -> Image:
        """That region of the result. Gaps, and samples that no step changed, keep their bits."""
        rounds = self.grain > 0 and dtype.kind in "iu"
        wanted = whole_cells(region) if rounds else region
        outer = with_margin(wanted, self.steps)
        part, inner = cut(picture, outer, self.defects), within(wanted, outer)
        part = part if self.removes_impulses else part.without_wild()
        before = part.levels(self.scale)
        near = picture.neighbours if self.uses_neighbours else ()
        aligned = [Neighbour(each.aligned(self.scale, outer), each.offset) for each in near]
        after = self._run_steps(before, outer, record, aligned)

        changed = (after != before) & ~np.isnan(before)
        if self.spared:
            changed &= ~self.spared.among(before, outer)
        if part.has_wild:
            changed &= ~self._is_wild(part, after)
        source, changed = part.values[inner], np.moveaxis(changed[:, *inner], 0, -1)
        values, result = self.scale.to_floats(after[:, *inner]), converted(source, dtype)
        if rounds:
            values = round_keeping_light(
                values, result, changed, (wanted[0].start, wanted[1].start)
            )
        for c in range(result.shape[-1]):  # far quicker than all at once, as their layouts differ
            new = cast(np.where(changed[..., c], values[..., c], 0), dtype)
            np.copyto(result[..., c], new, where=changed[..., c])
        return result[within(region, wanted)]

    def _run_steps(
        self, levels: Planes, outer: Region, record: list[Any] | None, near: Sequence[Neighbour]
    ) -> Planes:
        known, origin = ~np.isnan(levels), (outer[0].start, outer[1].start)
        if not known.any():
            return levels
        valid = None if known.all() else known
        for step in self.steps:
            planes = levels if valid is None else fill_gaps(np.where(valid, levels, np.nan))
            levels = step.run(Tile(planes, valid, origin, record, near))
        return levels

    def _is_wild(self, part: Picture, after: Planes) -> Mask:
        """The wild values that the steps did not repair. They saw only a stand-in for them."""
        (low, high), values = part.span, np.moveaxis(part.values, -1, 0)
        reach = max(high - low, PEAK * self.scale.unit)
        result = np.moveaxis(self.scale.to_floats(after), -1, 0)
        return ((values > high) & (result > high + reach)) | (
            (values < low) & (result < low - reach)
        )


def converted(values: Image, dtype: np.dtype) -> Image:
    """A copy of ``values``, in the type of the result."""
    is_rounded = values.dtype.kind == "f" and dtype.kind != "f"
    is_narrowed = is_rounded or values.itemsize > dtype.itemsize
    return cast(values, dtype) if is_narrowed else values.astype(dtype)
