"""Look at a stack, or at a file of several series, one plane at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from denoise_lib.core.progress import Progress
from denoise_lib.files.images import ImageFile
from denoise_lib.pipeline.batch.file_job import FileJob, series_job
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.preview import OpenImage, Settings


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


def open_file(name: str, file: ImageFile) -> OpenImage:
    """The picture, or else the first plane."""
    if file.is_picture and not file.others:
        return OpenImage(name, file)
    series = file.series
    jobs = cache(lambda number: series_job(series[number]))
    return OpenPlane(name, file, jobs, Place(0, (0,) * len(plane_axes(file))))


class OpenPlane(OpenImage):
    """One picture of ``whole_file``, cleaned with the noise model of all of its channel."""

    def __init__(
        self, name: str, whole_file: ImageFile, jobs: Callable[[int], Job], place: Place
    ) -> None:
        self.place, self._jobs = place, jobs
        self.series, self.series_job = whole_file.series[place.series], jobs(place.series)
        letters = [letter for letter, _ in plane_axes(self.series)]
        self.channel = place.indices[letters.index("C")] if "C" in letters else 0
        planes = [n for n, letter in zip(place.indices, letters, strict=True) if letter != "C"]
        lengths = [length for letter, length in plane_axes(self.series) if letter != "C"]
        number = int(np.ravel_multi_index(planes, lengths)) if planes else 0
        job = self.series_job.plane(self.channel, number)
        pixels = job.image
        super().__init__(name, replace(self.series, pixels=pixels, axes="", inks=False), job)
        self.whole_file = whole_file
        self.shared_channel = self.series_job.channels[self.channel]

    def at(self, place: Place) -> "OpenPlane":
        """Another plane of the same file."""
        return OpenPlane(self.name, self.whole_file, self._jobs, place)

    def defect_map(self) -> ImageFile:
        """The bad pixels of this series."""
        return map_picture(self.series_job, self.series)

    def cleaned_file(self, settings: Settings, progress: Progress) -> ImageFile:
        """Every plane of every series, as ``denoise-lab run`` would clean them."""
        return FileJob(self.whole_file, Recipe(**settings._asdict()), progress).result()
