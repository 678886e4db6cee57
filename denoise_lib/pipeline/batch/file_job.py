"""Clean every series of an open file. Frames are worked out as the writer asks for them."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import IO, Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Mask
from denoise_lib.core.axes import COLOUR_SAMPLES, Layout
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.documents import Document
from denoise_lib.files.experts import SHIPPED_EXPERTS, shipped_experts
from denoise_lib.files.formats.tiff import channel_names
from denoise_lib.files.images import ImageFile
from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts
from denoise_lib.pipeline.checks import Audit, Checks
from denoise_lib.pipeline.frames import Pairs, changed_samples, restore_frames
from denoise_lib.pipeline.job import Job, Plan
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.treatment import Treatment

SURVEY_SHARE = 0.05
"""Of a stack's progress, for the pass that finds its range."""


class Account(Document):
    """What was found in one series, and what was done."""

    name: str
    form: str
    diagnosis: str = "Data about the picture, such as its variance or mask: kept as it is."
    sigma: float = 0.0
    impulse_density: float = 0.0
    bad_pixels: int = 0
    steps: tuple[tuple[str, str], ...] = ()
    """Titles and explanations."""
    experts: tuple[str, ...] | None = None
    """The shipped files that removed its grain. None if some planes made their own choice."""
    mixes_planes: bool = False
    changed: float = 0.0
    """The share of the colour values that changed."""
    checks: Checks | None = None
    """None for data that is kept as it is, and in a record of the first release."""

    @property
    def findings(self) -> tuple[str, ...]:
        """The checks in words, if there was anything to check."""
        is_worth_saying = self.checks and (self.changed or self.checks.wants_float)
        return self.checks.findings if self.checks and is_worth_saying else ()

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not self.checks or self.checks.passed


def series_job(file: ImageFile, progress: Progress = silent, **stated: Any) -> Job:
    """The job of one series. Arguments of ``Job`` that are ``stated`` win over the file's own."""
    arguments: dict[str, Any] = {"axes": file.axes, "nodata": file.nodata, "mosaic": file.mosaic}
    arguments |= {name: value for name, value in stated.items() if value is not None}
    pixels = file.pixels
    if isinstance(pixels, Stack) and set(arguments["axes"][: pixels.depth].upper()) & set("YXS"):
        pixels = np.asarray(pixels)  # a picture is spread over the file's pages
    return Job(pixels, progress=progress, **arguments)


def series_plan(file: ImageFile, recipe: Recipe, progress: Progress, **stated: Any) -> Plan:
    """The plan for one series. It leaves the alpha among a file's channels alone."""
    job, treat = series_job(file, progress, **stated), recipe.planner()
    alpha = file.alpha_channels if job.layout.axes == file.axes else ()
    channels = enumerate(job.channels)
    return Plan(job, [Treatment(c.scale, ()) if n in alpha else treat(c) for n, c in channels])


def account_of(file: ImageFile, plan: Plan) -> Account:
    """What is known of a series before it is cleaned. Its channels go by the file's names."""
    job, noise = plan.job, plan.job.noise
    names = channel_names(file) if job.layout.axes == file.axes else []

    def label(number: int) -> str:
        name = names[number - 1] if number <= len(names) else ""
        return f"Channel {number}{f' ({name})' * bool(name)}: " * (len(job.channels) > 1)

    return Account(
        name=file.name,
        form=file.summary,
        diagnosis=re.sub(r"Channel (\d+): ", lambda found: label(int(found[1])), noise.summary),
        sigma=noise.sigma,
        impulse_density=noise.impulse_density,
        bad_pixels=noise.bad_pixels,
        steps=tuple(
            (label(number) + step.title, step.explanation)
            for number, treatment in enumerate(plan.treatments, 1)
            for step in treatment.steps
        ),
        experts=None if any(channel.odd_planes for channel in job.channels) else _files(plan),
        mixes_planes=any(step.uses_neighbours for step in plan.steps),
    )


def _files(plan: Plan) -> tuple[str, ...]:
    used = [model for step in plan.steps for model in step.experts]
    alone = {id(model): model.channels for model in used if isinstance(model, Experts)}
    series = {model.experts.channels for model in used if isinstance(model, SeriesExperts)}
    return tuple(
        path.name
        for (channels, purpose), path in SHIPPED_EXPERTS.items()
        if (purpose == "detector" and channels in series)
        or (channels in alone.values() and id(shipped_experts(channels, purpose)) in alone)
    )


def with_result(file: ImageFile, pixels: Any, account: Account, recipe: Recipe) -> ImageFile:
    """The series with its clean pixels, and with their history for a format that keeps one."""
    settings = ", ".join(f"{name} = {value}" for name, value in recipe.used.items())
    history = [
        f"Denoised with Denoise Lab {version('denoise-lab')}: {settings}.",
        account.diagnosis,
        *(f"{title}: {explanation}" for title, explanation in account.steps),
    ]
    return replace(file.as_float() if recipe.dtype else file, pixels=pixels).with_history(history)


def as_written(file: ImageFile, recipe: Recipe) -> ImageFile:
    """The file in the types that its result will have, to ask which formats can hold that."""
    if not recipe.dtype:
        return file
    first, *others = (each.as_float() if each.role == "picture" else each for each in file.series)
    return replace(first, others=tuple(others))


class Cleaning(NamedTuple):
    """All that is kept of a series' plan, since a file may have a thousand series."""

    axes: str
    depth: int
    """How many of the axes count frames."""
    dtype: np.dtype
    has_work: bool
    found: Account
    audit: Audit
    pairs: Callable[[Sequence[int], Progress], Pairs]
    """Cleans the frames with these numbers."""

    @classmethod
    def of(
        cls,
        plan: Plan,
        found: Account,
        audit: Audit,
        pairs: Callable[[Sequence[int], Progress], Pairs],
    ) -> "Cleaning":
        """The rest is read from ``plan``."""
        source = plan.job.source
        has_work = source.as_floats or bool(plan.steps)
        axes, depth = source.axes, source.stack.depth
        return cls(axes, depth, source.result_dtype, has_work, found, audit, pairs)


class FileJob:
    """Making one measures the noise of each series. ``spool`` is where to keep what changes.

    ``first`` takes the place of that for the first series, if it is a frame of a longer one.
    """

    def __init__(
        self,
        file: ImageFile,
        recipe: Recipe,
        progress: Progress = silent,
        spool: IO[bytes] | None = None,
        first: Cleaning | None = None,
    ) -> None:
        self._progress, self._spool = progress, spool
        self._total, self._done = sum(each.pixels.nbytes for each in file.series), 0.0
        self._series: list[_Series] = []
        self._recipe, stated, start = recipe, recipe.job_arguments(), 0
        for each in file.series:
            cleaning = None if self._series else first
            if not cleaning and each.role != "ancillary":
                # A thumbnail has a shape, values and noise of its own.
                cleaning = self._measured(each, stated if each.role == "picture" else {})
            self._series.append(series := _Series(each, start, cleaning))
            start += series.stack.count * series.mask_bytes
        if spool:
            spool.truncate(start)

    def result(self) -> ImageFile:
        """The clean file. An array is cleaned now, and a ``Stack`` when it is read."""
        first, *others = (self._cleaned(series) for series in self._series)
        return replace(first, others=tuple(others))

    def accounts(self) -> tuple[Account, ...]:
        """One for each series; complete once the result has been read."""
        return tuple(series.account() for series in self._series)

    def masks(self) -> ImageFile:
        """255 where a value changed, from the spool; for after the result has been read."""
        assert self._spool
        first, *others = (series.mask(self._spool) for series in self._series)
        return replace(first, others=tuple(others))

    def _measured(self, file: ImageFile, stated: dict[str, Any]) -> Cleaning:
        recipe = self._recipe
        plan = series_plan(file, recipe, self._part(file, SURVEY_SHARE), **stated)
        work, audit = (plan.job.source, plan.treatments), Audit(plan, recipe.method)
        pairs = partial(restore_frames, *work, threads=recipe.threads, watch=audit)
        return Cleaning.of(plan, account_of(file, plan), audit, pairs)

    def _part(self, file: ImageFile, weight: float) -> Progress:
        reached = 0.0

        def advance(share: float) -> None:
            nonlocal reached
            self._done += (share - reached) * weight * file.pixels.nbytes / self._total
            reached = share
            self._progress(min(self._done, 1.0))

        return advance

    def _cleaned(self, series: "_Series") -> ImageFile:
        file, stack, cleaning = series.file, series.stack, series.cleaning
        if not cleaning or not cleaning.has_work:
            return file
        progress = self._part(file, 1 - SURVEY_SHARE)

        def read(numbers: Sequence[int]) -> Frames:
            with closing(cleaning.pairs(numbers, progress)) as pairs:
                for number, (before, after) in zip(numbers, pairs, strict=True):
                    after = file.fit(after, before)
                    series.note(number, changed_samples(before, after), self._spool)
                    yield after

        cleaned = replace(stack, dtype=cleaning.dtype, read=read)
        pixels = cleaned if stack is file.pixels else np.asarray(cleaned)
        recipe = self._recipe if file.role == "picture" else replace(self._recipe, dtype=None)
        return with_result(file, pixels, cleaning.found, recipe)


class _Series:
    """One of a file's series, and which of its values have changed."""

    def __init__(self, file: ImageFile, spool_start: int, cleaning: Cleaning | None) -> None:
        self.file, self.cleaning, self._start = file, cleaning, spool_start
        self.stack = Stack.of(file.pixels)
        if cleaning and cleaning.depth != self.stack.depth:  # a picture is spread over its pages
            self.stack = replace(self.stack, depth=cleaning.depth)
        self._changed: dict[int, int] = {}

    @property
    def _frame_shape(self) -> tuple[int, ...]:
        return self.stack.shape[self.stack.depth :]

    @property
    def mask_bytes(self) -> int:
        return -(-math.prod(self._frame_shape) // 8)

    def note(self, number: int, changed: Mask, spool: IO[bytes] | None) -> None:
        self._changed[number] = int(np.count_nonzero(changed))
        if spool:
            spool.seek(self._start + number * self.mask_bytes)
            spool.write(np.packbits(changed).data)

    def account(self) -> Account:
        named = {"name": self.file.name, "form": self.file.summary}
        if not (cleaning := self.cleaning):
            return Account.model_validate(named)
        values = Layout(cleaning.axes).channels(np.broadcast_to(0, self.stack.shape)).size
        done = {"changed": sum(self._changed.values()) / values, "checks": cleaning.audit.checks()}
        return cleaning.found.model_copy(update=named | done)

    def mask(self, spool: IO[bytes]) -> ImageFile:
        """Without alpha, and with one plane for all the inks."""
        file, shape = self.file, self.stack.shape
        colours = COLOUR_SAMPLES[file.samples] if file.axes[-1] == "S" else None
        is_merged = file.inks or colours == 1

        def read(numbers: Sequence[int]) -> Frames:
            for number in numbers:
                spool.seek(self._start + number * self.mask_bytes)
                packed = np.frombuffer(spool.read(self.mask_bytes), np.uint8)
                bits = np.unpackbits(packed, count=math.prod(self._frame_shape))
                bits *= 255
                frame = bits.reshape(self._frame_shape)
                yield frame.max(axis=-1) if is_merged else frame[..., :colours]

        shape = shape[:-1] if is_merged else (*shape[:-1], colours or shape[-1])
        pixels = Stack(shape, np.dtype(np.uint8), self.stack.depth, read)
        return ImageFile(
            pixels, file.metadata.placement(), axes=file.axes[: len(shape)], role=file.role
        )
