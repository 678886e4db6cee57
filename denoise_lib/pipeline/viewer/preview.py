"""Clean an open file a part at a time, for someone who is looking at it.

The work is done on the pixels as stored, so it matches ``denoise``. Places are upright.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.axes import Layout
from denoise_lib.core.picture import Region
from denoise_lib.core.progress import Progress
from denoise_lib.core.stack import Stack
from denoise_lib.files.images import ImageFile, upright
from denoise_lib.pipeline.batch.file_job import account_of, series_job, with_result
from denoise_lib.pipeline.checks import Audit, Checks
from denoise_lib.pipeline.explanation import probability_map
from denoise_lib.pipeline.frames import changed_samples
from denoise_lib.pipeline.job import Job, Plan
from denoise_lib.pipeline.pool import tile_pool
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.tiles import tile_grid
from denoise_lib.pipeline.treatment import converted

PREVIEW_ROWS, PREVIEW_COLUMNS = 640, 1152
"""The most that a preview covers: a laptop's viewer at actual size."""


class Box(NamedTuple):
    """A rectangle of pixels; ``bottom`` and ``right`` are just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def region(self) -> Region:
        """Its rows and columns."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def covers(self, other: "Box") -> bool:
        """Whether all of ``other`` is inside."""
        starts = self.top <= other.top and self.left <= other.left
        return starts and self.bottom >= other.bottom and self.right >= other.right


@dataclass(frozen=True, eq=False)
class Preview:
    """The part ``box`` of an image, cleaned."""

    source: "OpenImage"
    settings: Recipe
    plan: Plan
    box: Box
    stored: Image
    """The part's pixels, turned as in the file."""
    changed: float
    """The share of its colour samples that differ from the input."""
    removed: float
    """The root mean square of those differences."""
    checks: Checks

    @property
    def steps(self) -> tuple[Step, ...]:
        """What was done."""
        return self.plan.steps

    @property
    def is_whole(self) -> bool:
        """Whether the part is all of the image."""
        return self.box == self.source.box

    @property
    def repairs_impulses(self) -> bool:
        """Whether our own impulse repair, which can explain itself, is among the steps."""
        is_ours = self.settings.method in ("auto", "impulse") and bool(self.steps)
        return is_ours and self.source.noise.impulse_density > 0

    def after(self, region: Region) -> Image:
        """A region of the upright image, with any step. Outside the box it is as it was."""
        before, (top, left, bottom, right) = self.source.before, self.box
        rows, columns = (np.arange(n)[span] for n, span in zip(before.shape, region, strict=False))
        in_rows, in_columns = (rows >= top) & (rows < bottom), (columns >= left) & (columns < right)
        part = upright(self.stored, self.source.file.orientation)
        pixels = converted(before[region], part.dtype)
        inside = np.ix_(rows[in_rows] - top, columns[in_columns] - left)
        pixels[np.ix_(in_rows, in_columns)] = part[inside]
        return pixels


class OpenImage:
    """One picture with its diagnosis, under what ``settings`` say of the picture."""

    def __init__(
        self, name: str, file: ImageFile, settings: Recipe | None = None, job: Job | None = None
    ) -> None:
        self.name, self.file, self.whole_file = name, file, file
        self.stated = (settings or Recipe()).of_the_picture
        self.job = job or series_job(file, **self.stated.job_arguments())
        self.series_job, self.channel = self.job, 0
        self.noise = self.job.noise
        self.before = upright(file.pixels, file.orientation)
        self.box = Box(0, 0, *self.before.shape[:2])
        self.is_small = self.box.bottom * self.box.right <= PREVIEW_ROWS * PREVIEW_COLUMNS
        self._whole: Preview | None = None
        self._cleaning = threading.Lock()

    @property
    def is_on_disk(self) -> bool:
        """Whether the file is too large to hold, so that only a command can clean all of it."""
        return isinstance(self.whole_file.pixels, Stack)

    def under(self, settings: Recipe) -> "OpenImage":
        """The same picture, measured again under other settings."""
        return OpenImage(self.name, self.file, settings)

    def channel_planes(self, most: int) -> Iterator[Image]:
        """Planes from the first to the last of this picture's channel, masked where void."""
        source = replace(self.series_job.source, mosaic=False)
        numbers = np.unique(np.linspace(0, source.shape[1] - 1, most).round().astype(int))
        return (plane for _, _, plane in source.read([self.channel], numbers.tolist()))

    def probabilities(self, strength: float, progress: Progress) -> ImageFile:
        """That an impulse hit each colour sample, in every plane of the series."""
        job = self.series_job
        found, axes = probability_map(job, strength, progress), job.layout.axes
        return ImageFile(
            found[..., : job.source.shape[-1]] if axes[-1] == "S" else found, axes=axes
        )

    def preview_box(self, visible: Box) -> Box:
        """All of a small image; otherwise as much of the middle of ``visible`` as is quick."""
        if self.is_small:
            return self.box
        top = max(visible.top, (visible.top + visible.bottom - PREVIEW_ROWS) // 2)
        left = max(visible.left, (visible.left + visible.right - PREVIEW_COLUMNS) // 2)
        bottom = min(visible.bottom, top + PREVIEW_ROWS)
        return Box(top, left, bottom, min(visible.right, left + PREVIEW_COLUMNS))

    def stored_box(self, box: Box) -> Box:
        """Where an upright box lies in the pixels as stored."""
        grids = np.broadcast_arrays(*np.indices(self.file.pixels.shape[:2], sparse=True))
        corners = [box.top, box.bottom - 1], [box.left, box.right - 1]
        rows, columns = (upright(grid, self.file.orientation)[corners].tolist() for grid in grids)
        return Box(min(rows), min(columns), max(rows) + 1, max(columns) + 1)

    def untouched(self) -> Preview:
        """The image with no part of it cleaned yet."""
        nothing, plan = self.file.pixels[:0, :0], Plan(self.job, ())
        return Preview(self, Recipe(), plan, Box(0, 0, 0, 0), nothing, 0.0, 0.0, Checks())

    def preview(self, settings: Recipe, box: Box, progress: Progress) -> Preview:
        """Clean ``box`` alone, unless all of the image has been cleaned that way already."""
        if box == self.box or (self._whole and self._whole.settings == settings):
            return self.whole(settings, progress)
        plan, stored = self.job.plan(**settings.plan_arguments()), self.stored_box(box)
        part = converted(self.file.pixels[stored.region], self.job.source.result_dtype)
        top, left, audit = stored.top, stored.left, Audit(plan, settings.method)

        def fill(tile: Region) -> None:
            progress(0.0)
            rows, columns = tile
            moved = Box(
                top + rows.start, left + columns.start, top + rows.stop, left + columns.stop
            )
            part[tile] = plan.preview(*moved.region, watch=audit)

        with tile_pool(None) as pool:
            list(pool.map(fill, tile_grid(part.shape[0], part.shape[1], plan.steps)))
        return self._measured(settings, plan, box, part, audit)

    def whole(self, settings: Recipe, progress: Progress) -> Preview:
        """Clean all of it, unless that has just been done, or is being done, with ``settings``."""
        with self._cleaning:
            if self._whole is None or self._whole.settings != settings:
                plan = self.job.plan(**settings.plan_arguments())
                result = plan.run(progress, watch=(audit := Audit(plan, settings.method)))
                self._whole = self._measured(settings, plan, self.box, result, audit)
            return self._whole

    def cleaned_file(self, settings: Recipe, progress: Progress) -> ImageFile:
        """The file to save."""
        file, cleaned = self.file, self.whole(settings, progress)
        pixels, account = file.fit(cleaned.stored, file.pixels), account_of(file, cleaned.plan)
        return with_result(file, pixels, account, settings)

    def _measured(
        self, settings: Recipe, plan: Plan, box: Box, stored: Image, audit: Audit
    ) -> Preview:
        layout, original = Layout(self.file.axes), self.file.pixels[self.stored_box(box).region]
        before, after = layout.channels(original)[0], layout.channels(stored)[0]
        count, squares = 0, 0.0
        for old, new in zip(before, after, strict=True):  # by rows, to need no memory
            differs = changed_samples(old, new) & np.isfinite(old)
            gaps = old[differs].astype(np.float64) - new[differs]
            count, squares = count + gaps.size, squares + float(gaps @ gaps)
        removed = (squares / max(count, 1)) ** 0.5
        return Preview(
            self, settings, plan, box, stored, count / before.size, removed, audit.checks()
        )
