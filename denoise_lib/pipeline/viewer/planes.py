"""Look at a stack, or at a file of several series, one plane at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from denoise_lib.core.progress import Progress
from denoise_lib.core.stack import Stack
from denoise_lib.files.images import ImageFile
from denoise_lib.pipeline.batch.file_job import FileJob, series_job
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.preview import OpenImage


class Place(NamedTuple):
    """A series, and an index for each of its axes but Y, X and S."""

    series: int
    indices: tuple[int, ...]


def plane_axes(file: ImageFile) -> list[tuple[str, int]]:
    """The letter and length of each axis that a ``Place`` indexes."""
    return [pair for pair in zip(file.axes, file.pixels.shape, strict=True) if pair[0] not in "YXS"]


def map_picture(job: Job, file: ImageFile) -> ImageFile:
    """The defect map of a job on ``file``, as a picture with 255 for bad."""
    marks, axes = job.defect_map()
    return ImageFile(marks * np.uint8(255), file.metadata.placement(), axes=axes)


def open_file(
    name: str, file: ImageFile, settings: Recipe | None = None, place: Place | None = None
) -> OpenImage:
    """The picture; or else the plane at ``place``, which is the first by default."""
    is_on_disk = isinstance(file.pixels, Stack)
    if file.is_picture and not (file.others or is_on_disk):
        return OpenImage(name, file, settings)
    series, stated = file.series, (settings or Recipe()).job_arguments()
    jobs = cache(lambda number: series_job(series[number], every_plane=not is_on_disk, **stated))
    return OpenPlane(name, file, settings, jobs, place or Place(0, (0,) * len(plane_axes(file))))


class OpenPlane(OpenImage):
    """One picture of ``whole_file``, cleaned with the noise model of all of its channel."""

    def __init__(
        self,
        name: str,
        whole_file: ImageFile,
        settings: Recipe | None,
        jobs: Callable[[int], Job],
        place: Place,
    ) -> None:
        self.place, self._jobs = place, jobs
        self.series, whole_job = whole_file.series[place.series], jobs(place.series)
        letters = [letter for letter, _ in plane_axes(self.series)]
        channel = place.indices[letters.index("C")] if "C" in letters else 0
        planes = [n for n, letter in zip(place.indices, letters, strict=True) if letter != "C"]
        lengths = [length for letter, length in plane_axes(self.series) if letter != "C"]
        number = int(np.ravel_multi_index(planes, lengths)) if planes else 0
        job, self.number = whole_job.plane(channel, number), number
        pixels = job.image
        super().__init__(
            name, replace(self.series, pixels=pixels, axes="", inks=False), settings, job
        )
        self.whole_file, self.series_job, self.channel = whole_file, whole_job, channel

    def at(self, place: Place) -> "OpenPlane":
        """Another plane of the same file."""
        return OpenPlane(self.name, self.whole_file, self.stated, self._jobs, place)

    def under(self, settings: Recipe) -> OpenImage:
        """The same plane, with its series measured again under other settings."""
        return open_file(self.name, self.whole_file, settings, self.place)

    def defect_map(self) -> ImageFile:
        """The bad pixels of this series."""
        return map_picture(self.series_job, self.series)

    def cleaned_file(self, settings: Recipe, progress: Progress) -> ImageFile:
        """Every plane of every series, as ``denoise-lab run`` would clean them."""
        return FileJob(self.whole_file, settings, progress).result()
