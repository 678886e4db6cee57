"""An image with its diagnosis, and the plans that can be run on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image, Mask, as_image
from denoise_lib.core.axes import Layout, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.damage.kind import Repaired
from denoise_lib.diagnosis.constants import LEAST_FRAMES
from denoise_lib.diagnosis.value import Noise
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.declared import Declared
from denoise_lib.pipeline.defect_maps import join_map
from denoise_lib.pipeline.diagnosis import diagnose
from denoise_lib.pipeline.frames import Watch, restore_frames
from denoise_lib.pipeline.neighbours import Key, Window
from denoise_lib.pipeline.planner import planner
from denoise_lib.pipeline.pool import serial_blas
from denoise_lib.pipeline.sample import Choice
from denoise_lib.pipeline.source import (
    masked_like,
    spread_marks,
    with_own_mask,
)
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.survey import remarks, survey
from denoise_lib.pipeline.treatment import Treatment, converted


class Placed(NamedTuple):
    """One picture of a job."""

    picture: Picture
    channel: int
    place: tuple[Any, ...]
    """Where it lies in ``Layout.channels``. The last two are its rows and its columns."""


class Job:
    """An image to clean. Its noise is measured once, when first needed, for all its plans.

    Parameters
    ----------
    image : array_like
        As for ``denoise``.
    progress : callable, optional
        Follows the first look at every plane, which tells whether it has the noise of the others.
    every_plane : bool, optional
        If false, that look is at a sample only. The diagnosis then names fewer planes that differ,
        and the result is the same.
    **arguments
        Those of ``denoise`` that describe the image: ``axes``, ``across``, ``data_range``,
        ``defects``, ``noise``, ``nodata``, ``ignore``, ``mosaic`` and ``dtype``. ``plan`` takes the
        method and the rest.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> plan = Job(dl.sample("camera", 64)).plan("median")
    >>> np.array_equal(plan.preview(slice(8, 16), slice(0, 8)), plan.run()[8:16, :8])
    True
    """

    _whole: "tuple[Job, list[Key]] | None" = None
    """For a job on one plane: that of its stack, and the plane's keys there."""
    _window: tuple[Any, Window] | None = None
    """The last settings with which one of its planes was planned, and what that left."""

    def __init__(
        self,
        image: ArrayLike | Stack,
        *,
        progress: Progress = silent,
        every_plane: bool = True,
        **arguments: Any,
    ) -> None:
        declared = Declared(**arguments)
        self.image = image if isinstance(image, Stack) else as_image(image)
        self.layout = Layout(axes := resolve_axes(shape := self.image.shape, declared.axes))
        self.given = image
        """The image as it came, which may be a masked array."""
        ignore = declared.ignore
        marks = None if ignore is None else spread_marks(np.asarray(ignore), shape, axes)
        self.source, self.channels = survey(
            declared.source(self.image, axes, with_own_mask(marks, image)),
            declared.stated(shape, axes),
            Choice.of(shape, axes, declared.across),
            not isinstance(self.image, Stack),
            progress,
            every_plane,
        )

    @cached_property
    def noise(self) -> Noise:
        """The diagnosis. In a stack it is that of the planes that are alike."""
        with serial_blas():
            noise = diagnose(self.channels)
        found = remarks(self.source, self.channels, bool(noise.sigma or noise.impulse_density))
        return replace(noise, summary=" ".join([noise.summary, *found]))

    @cached_property
    def pictures(self) -> list[Placed]:
        """All of them, in memory: for work on parts of the image."""
        source, image = self.source, np.asarray(self.image)
        source = replace(source, stack=Stack.of(image))
        return [
            Placed(self.channels[n].stated.examine(source.plane(0, image, index)), n, index)
            for n, _, index in source.places(0)
        ]

    def channel_of(self, placed: Placed) -> Channel:
        """The channel whose diagnosis holds for a picture: its own, if it is unlike the rest."""
        shared = self.channels[placed.channel]
        return shared.odd_ones.channel_of(placed.picture) or shared

    def plane(self, channel: int, number: int) -> "Job":
        """A job on one plane of a channel along C, which cleans it as this job does."""
        ((_, _, plane),) = replace(self.source, mosaic=False).read([channel], [number])
        values, void = np.ma.getdata(plane), np.ma.getmaskarray(plane)
        if plane.shape[2] == 1:
            values, void = values[..., 0], void[..., 0]
        job, sites = Job(values, ignore=void, mosaic=False), len(self.source.sites)
        job.source = replace(job.source, mosaic=self.source.mosaic, as_floats=self.source.as_floats)
        job.channels = self.channels[channel * sites : (channel + 1) * sites]
        job.channels = [job.channel_of(placed) for placed in job.pictures]
        job._whole = self, [(channel * sites + site, number) for site in range(sites)]
        return job

    def defect_map(self) -> tuple[Mask, str]:
        """The pixels that are bad in every frame, and the axes of that mask."""
        channels, planes, *shape = self.source.shape
        if planes < LEAST_FRAMES:
            raise InputError(
                f"It takes {LEAST_FRAMES} frames or more to tell a bad pixel from a one-frame hit."
            )
        whole, sites = np.zeros((channels, *shape), bool), self.source.sites
        for number, channel in enumerate(self.channels):
            if channel.defects is not None:
                whole[number // len(sites), *sites[number % len(sites)]] = channel.defects
        return join_map(whole)

    def plan(self, method: str = "auto", **settings: Any) -> "Plan":
        """Choose the steps for these settings, which are those of ``planner``."""
        treat = planner(method, **settings)
        if not self._whole:
            return Plan(self, [treat(channel) for channel in self.channels])
        whole, keys = self._whole
        asked, kept = (method, settings), whole._window
        if not kept or kept[0] != asked:
            treatments = cache(lambda number: treat(whole.channels[number]))
            kept = whole._window = asked, Window(whole.source, treatments)
        return Plan(self, [_for_itself(*kept[1].suited(key)) for key in keys])


@dataclass(frozen=True)
class Plan:
    """What is to be done to each channel of a job."""

    job: Job
    treatments: Sequence[Treatment]

    @property
    def steps(self) -> tuple[Step, ...]:
        """All the steps, in order. None means that the image comes back as it is."""
        return tuple(step for treatment in self.treatments for step in treatment.steps)

    @property
    def wants_floats(self) -> bool:
        """Whether the result is in integers that are too coarse to hold it well."""
        return any(each.wants_floats(self.job.source.result_dtype) for each in self.treatments)

    def run(
        self, progress: Progress = silent, threads: int | None = None, watch: Watch | None = None
    ) -> Image:
        """The whole restored image. ``threads`` is all the cores by default."""
        return masked_like(np.asarray(self.stream(progress, threads, watch)), self.job.given)

    def stream(
        self, progress: Progress = silent, threads: int | None = None, watch: Watch | None = None
    ) -> Stack:
        """The restored image, of which each frame is worked out when it is read."""
        source = self.job.source

        def read(numbers: Sequence[int]) -> Frames:
            pairs = restore_frames(source, self.treatments, numbers, progress, threads, watch)
            return (after for _, after in pairs)

        return replace(source.stack, dtype=source.result_dtype, read=read)

    def preview(
        self,
        rows: slice,
        columns: slice,
        record: list[Any] | None = None,
        watch: Watch | None = None,
    ) -> Image:
        """That part of what ``run`` gives, at the cost of that part alone.

        A method that cannot be tiled sees only the part, so its preview is approximate. The steps
        find ``record`` on their tile, which is the part with its margin.
        """
        job, layout = self.job, self.job.layout
        height, width = job.source.shape[2:4]
        region: Region = (slice(*rows.indices(height)[:2]), slice(*columns.indices(width)[:2]))
        spans = dict(zip("YX", region, strict=True))
        index = tuple(spans.get(letter, slice(None)) for letter in layout.axes)
        dtype = job.source.result_dtype
        part = converted(np.asarray(job.image)[index], dtype)
        with serial_blas():
            for placed, (picture, treatment) in zip(job.pictures, self.suited, strict=True):
                own, places = _on_site(region, placed.place[-2:])
                target = layout.channels(part)[*placed.place[:-2], *places]
                if treatment.steps and target.size:
                    target[:] = treatment.restore(picture, own, dtype, record)
                if watch and target.size:
                    watch(placed.channel, picture, own, target)
        return masked_like(part, job.given, index)

    def reason(self, *index: int) -> str | None:
        """Why the repair of tracks or stripes changed ``image[index]``; None if it did not."""
        marked = np.zeros(shape := self.job.image.shape, bool)
        if len(index) != len(shape) or not all(
            -n <= at < n for at, n in zip(index, shape, strict=True)
        ):
            raise InputError(f"{index} is not the index of a value in an image of shape {shape}.")
        marked[index] = True
        marks = self.job.layout.channels(marked)
        for placed, (picture, _) in zip(self.job.pictures, self.suited, strict=True):
            if isinstance(picture, Repaired) and len(found := np.argwhere(marks[placed.place])):
                return picture.reason(*found[0, :2])
        return None

    @cached_property
    def suited(self) -> list[tuple[Picture, Treatment]]:
        """Each of the job's pictures without its tracks and stripes, and its own treatment."""
        source = replace(self.job.source, stack=Stack.of(np.asarray(self.job.image)))
        window = Window(source, self.treatments.__getitem__)
        keys = [(channel, plane) for channel, plane, _ in source.places(0)]
        found = {key: window.suited(key) for key in sorted(keys, key=window.order)}
        return [found[key] for key in keys]


def _for_itself(picture: Picture, treatment: Treatment) -> Treatment:
    """The treatment of a plane that is taken out of its stack, and keeps its neighbours."""
    repair = replace(treatment.repair, only=picture)
    return replace(treatment, repair=repair, for_odd=None, line=None)


def _on_site(region: Region, site: Sequence[slice]) -> tuple[Region, Region]:
    """The samples that a region shares with a site: among the site's, and among the region's."""
    own, places = [], []
    for span, lattice in zip(region, site, strict=True):
        step = lattice.step or 1
        own.append(slice(*(-((lattice.start - end) // step) for end in (span.start, span.stop))))
        places.append(slice((lattice.start - span.start) % step, None, step))
    return (own[0], own[1]), (places[0], places[1])
