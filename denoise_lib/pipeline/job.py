"""An image with its diagnosis, and the plans that can be run on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image, Mask, Planes, as_image
from denoise_lib.core.axes import Layout, pictures, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.diagnosis.value import Noise
from denoise_lib.pipeline.catalogue import find_method
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defect_maps import DefectMap, check_map, join_map, split_map
from denoise_lib.pipeline.defects import LEAST_FRAMES
from denoise_lib.pipeline.diagnosis import diagnose
from denoise_lib.pipeline.frames import Treatment, channel_spans, channel_stacks, restore_frames
from denoise_lib.pipeline.method import Request
from denoise_lib.pipeline.pool import serial_blas
from denoise_lib.pipeline.settings import Effort, check
from denoise_lib.pipeline.step import Step, Tile
from denoise_lib.pipeline.tiles import Region

MAX_SIGMA = 1e37
"""In levels. A larger one is taken as this, so that it still fits a float32."""


class Job:
    """An image to clean. Its noise is measured once, when first needed, for all its plans.

    A ``Stack`` is read through once here, for its range; ``progress`` follows that.
    """

    def __init__(
        self,
        image: ArrayLike | Stack,
        *,
        axes: str | None = None,
        data_range: float | None = None,
        defects: DefectMap = None,
        progress: Progress = silent,
    ) -> None:
        self.image = image if isinstance(image, Stack) else as_image(image)
        self.layout = Layout(axes := resolve_axes(self.image.shape, axes))
        maps = split_map(check_map(defects), self.image.shape, axes)
        if isinstance(self.image, Stack):
            spans = channel_spans(self.image, axes, progress)
            each = zip(channel_stacks(self.image, axes), maps, spans, strict=True)
            self.channels = [Channel(pixels, data_range, bad, span) for pixels, bad, span in each]
        else:
            views = zip(self.layout.channels(self.image), maps, strict=True)
            self.channels = [Channel(pixels, data_range, bad) for pixels, bad in views]

    @cached_property
    def noise(self) -> Noise:
        """The diagnosis."""
        with serial_blas():
            return diagnose(self.channels)

    def defect_map(self) -> tuple[Mask, str]:
        """The pixels that are bad in every frame, and the axes of that mask."""
        if self.channels[0].pixels.count < LEAST_FRAMES:
            raise InputError(
                f"It takes {LEAST_FRAMES} frames or more to tell a bad pixel from a one-frame hit."
            )
        masks = [channel.defects for channel in self.channels]
        return join_map(masks, self.channels[0].pixels.shape[-3:])

    def plan(self, method: str = "auto", **settings: Any) -> "Plan":
        """Choose the steps for these settings, which are those of ``planner``."""
        treat = planner(method, **settings)
        return Plan(self, [treat(channel) for channel in self.channels])


def planner(
    method: str = "auto",
    *,
    sigma: float | None = None,
    strength: float = 1.0,
    effort: Effort = "normal",
    **options: Any,
) -> Callable[[Channel], Treatment]:
    """Check the settings of ``denoise``, and return what applies them to a channel."""
    entry = find_method(method)
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - entry.options):
        takes = ", ".join(("sigma", "strength", "effort", *entry.options))
        raise InputError(f"The method {method} has no setting {unknown[0]}. It has: {takes}.")
    check(sigma=sigma, strength=strength, effort=effort)
    mends_unasked = entry.family == "ours" and entry.removes != "grain"

    def treat(channel: Channel) -> Treatment:
        if not strength:
            return Treatment(channel.scale, ())
        levels = None if sigma is None else min(sigma / channel.scale.unit, MAX_SIGMA)
        with serial_blas():
            steps = entry.plan(Request(channel, levels, strength, effort, options))
        if not (mends_unasked or channel.has_map) or channel.defects is None:
            return Treatment(channel.scale, steps)
        source = "the defect map marks" if channel.has_map else "are bad in every frame"
        explanation = (
            f"The pixels that {source} ({np.count_nonzero(channel.defects.any(axis=-1))}) take "
            "the median of their good neighbours."
        )
        mending = Step("Mend bad pixels", explanation, _already_mended, halo=0)
        return Treatment(channel.scale, [mending, *steps], channel.defects)

    return treat


def _already_mended(tile: Tile) -> Planes:
    """A step does not know where its tile lies, so the mending is done as the tile is cut."""
    return tile.planes


@dataclass(frozen=True)
class Plan:
    """What is to be done to each channel of a job."""

    job: Job
    treatments: Sequence[Treatment]

    @property
    def steps(self) -> tuple[Step, ...]:
        """All the steps, in order. None means that the image comes back as it is."""
        return tuple(step for treatment in self.treatments for step in treatment.steps)

    def run(self, progress: Progress = silent, threads: int | None = None) -> Image:
        """The whole restored image. ``threads`` is all the cores by default."""
        return np.asarray(self.stream(progress, threads))

    def stream(self, progress: Progress = silent, threads: int | None = None) -> Stack:
        """The restored image, of which each frame is worked out when it is read."""
        stack, axes = Stack.of(self.job.image), self.job.layout.axes

        def read(numbers: Sequence[int]) -> Frames:
            pairs = restore_frames(stack, axes, self.treatments, numbers, progress, threads)
            return (after for _, after in pairs)

        return Stack(stack.shape, stack.dtype, stack.depth, read)

    def preview(self, rows: slice, columns: slice) -> Image:
        """That part of what ``run`` gives, at the cost of that part alone.

        A method that cannot be tiled sees only the part, so its preview is approximate.
        """
        image, layout = np.asarray(self.job.image), self.job.layout
        height, width = (image.shape[layout.axes.index(letter)] for letter in "YX")
        region: Region = (slice(*rows.indices(height)[:2]), slice(*columns.indices(width)[:2]))
        spans = dict(zip("YX", region, strict=True))
        part = image[tuple(spans.get(letter, slice(None)) for letter in layout.axes)].copy()
        each = zip(self.treatments, layout.channels(image), layout.channels(part), strict=True)
        with serial_blas():
            for treatment, sources, targets in each if part.size else ():
                for picture, target in zip(pictures(sources), pictures(targets), strict=True):
                    if treatment.steps:
                        treatment.apply(picture, region, target)
        return part
