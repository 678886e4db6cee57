"""Clean an open file a part at a time, for someone who is looking at it.

The work is done on the pixels as stored, so it matches ``denoise``. Places are upright.
"""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.axes import Layout
from denoise_lib.core.picture import Region
from denoise_lib.core.progress import Progress
from denoise_lib.files.images import ImageFile, upright
from denoise_lib.pipeline.batch.file_job import series_job
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.pool import tile_pool
from denoise_lib.pipeline.settings import Effort
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.tiles import tile_grid

PREVIEW_ROWS, PREVIEW_COLUMNS = 640, 1152
"""The most that a preview covers: a laptop's viewer at actual size."""


class Settings(NamedTuple):
    """The arguments of ``denoise`` that a viewer offers."""

    method: str = "auto"
    strength: float = 1.0
    effort: Effort = "normal"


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
    settings: Settings
    steps: tuple[Step, ...]
    box: Box
    stored: Image
    """The part's pixels, turned as in the file."""
    changed: float
    """The share of its colour samples that differ from the input."""
    removed: float
    """The root mean square of those differences."""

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
        part, pixels = upright(self.stored, self.source.file.orientation), before[region].copy()
        inside = np.ix_(rows[in_rows] - top, columns[in_columns] - left)
        pixels[np.ix_(in_rows, in_columns)] = part[inside]
        return pixels


class OpenImage:
    """One picture with its diagnosis."""

    def __init__(self, name: str, file: ImageFile, job: Job | None = None) -> None:
        self.name, self.file, self.whole_file = name, file, file
        self.job = job or series_job(file)
        self.shared_channel = self.job.channels[0]
        """The same for all the planes of a channel, even those that are measured alone."""
        self.noise = self.job.noise
        self.before = upright(file.pixels, file.orientation)
        self.box = Box(0, 0, *self.before.shape[:2])
        self.is_small = self.box.bottom * self.box.right <= PREVIEW_ROWS * PREVIEW_COLUMNS
        self._whole: Preview | None = None
        self._cleaning = threading.Lock()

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
        return Preview(self, Settings(), (), Box(0, 0, 0, 0), self.file.pixels[:0, :0], 0.0, 0.0)

    def preview(self, settings: Settings, box: Box, progress: Progress) -> Preview:
        """Clean ``box`` alone, unless all of the image has been cleaned that way already."""
        if box == self.box or (self._whole and self._whole.settings == settings):
            return self.whole(settings, progress)
        plan, stored = self.job.plan(**settings._asdict()), self.stored_box(box)
        part, top, left = self.file.pixels[stored.region].copy(), stored.top, stored.left

        def fill(tile: Region) -> None:
            progress(0.0)
            rows, columns = tile
            moved = Box(
                top + rows.start, left + columns.start, top + rows.stop, left + columns.stop
            )
            part[tile] = plan.preview(*moved.region)

        with tile_pool(None) as pool:
            list(pool.map(fill, tile_grid(part.shape[0], part.shape[1], plan.steps)))
        return self._measured(settings, plan.steps, box, part)

    def whole(self, settings: Settings, progress: Progress) -> Preview:
        """Clean all of it, unless that has just been done, or is being done, with ``settings``."""
        with self._cleaning:
            if self._whole is None or self._whole.settings != settings:
                plan = self.job.plan(**settings._asdict())
                self._whole = self._measured(settings, plan.steps, self.box, plan.run(progress))
            return self._whole

    def cleaned_file(self, settings: Settings, progress: Progress) -> ImageFile:
        """The file to save."""
        return self.file.with_pixels(self.whole(settings, progress).stored)

    def _measured(
        self, settings: Settings, steps: tuple[Step, ...], box: Box, stored: Image
    ) -> Preview:
        layout, original = Layout(self.file.axes), self.file.pixels[self.stored_box(box).region]
        before, after = layout.channels(original)[0], layout.channels(stored)[0]
        count, squares = 0, 0.0
        for old, new in zip(before, after, strict=True):  # by rows, to need no memory
            differs = (old != new) & np.isfinite(old)
            gaps = old[differs].astype(np.float64) - new[differs]
            count, squares = count + gaps.size, squares + float(gaps @ gaps)
        removed = (squares / max(count, 1)) ** 0.5
        return Preview(self, settings, steps, box, stored, count / before.size, removed)
