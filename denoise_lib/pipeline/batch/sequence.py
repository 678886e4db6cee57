"""Clean a folder's numbered files as the frames of one series, and give each its own result."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.axes import resolve_axes
from denoise_lib.core.errors import DenoiseError
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.progress import Progress
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.images import ImageFile, open_image
from denoise_lib.files.journal import key_of
from denoise_lib.pipeline.batch.file_job import Account, Cleaning, account_of, series_plan
from denoise_lib.pipeline.batch.paths import Task
from denoise_lib.pipeline.batch.source import WatchedFile
from denoise_lib.pipeline.checks import Audit
from denoise_lib.pipeline.frames import Pairs, restore_frames
from denoise_lib.pipeline.job import Plan
from denoise_lib.pipeline.recipe import Recipe

NUMBER = re.compile(r"([0-9]+)")

APART = re.compile(r"(?<![a-z])(c|ch|channel|w|s|scene|pos|position|xy)[-_ ]?$", re.IGNORECASE)
"""What microscopes write before the number of a channel or a position."""

LEFT_OUT = "No other numbered file has its size and type, so it was cleaned alone."


def numbered(tasks: Iterable[Task]) -> list[list[Task]]:
    """The files of a folder whose names differ only in their numbers, in natural order.

    A number that is marked as a channel's or a position's must agree, unless it is the only one.

    >>> names = ["t10_c1.tif", "t9_c2.tif", "t9_c1.tif", "map.tif"]
    >>> groups = numbered(Task(Path(name), Path()) for name in names)
    >>> [[task.source.name for task in group] for group in groups]
    [['t9_c1.tif', 't10_c1.tif'], ['t9_c2.tif'], ['map.tif']]
    """
    groups: dict[Any, list[Task]] = defaultdict(list)
    for task in tasks:
        words, numbers = _split(task.source)
        fixed = [n for word, n in zip(words, numbers, strict=False) if APART.search(word)]
        groups[task.source.parent, *words, *fixed * (len(fixed) < len(numbers))].append(task)
    return [sorted(group, key=lambda task: _split(task.source)[1]) for group in groups.values()]


def _split(path: Path) -> tuple[list[str], list[int]]:
    parts = NUMBER.split(path.stem)
    return [*parts[::2], path.suffix.lower()], list(map(int, parts[1::2]))


class Form(NamedTuple):
    """What files must have in common to be frames of one series."""

    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    depth: int
    declared: str

    @classmethod
    def of(cls, file: ImageFile, axes: str | None) -> "Form":
        """Of a file's first series, whose ``axes`` may be stated."""
        stack = Stack.of(file.pixels)
        axes = resolve_axes(stack.shape, axes or file.axes)
        depth = 0 if set(axes[: stack.depth]) & set("YXS") else stack.depth
        declared = ascii((file.nodata, file.mosaic, file.orientation, file.alpha_channels))
        return cls(stack.shape, stack.dtype, axes, depth, declared)


class FileSequence:
    """One group from ``numbered``. ``alive`` is called while all its files are gone through.

    A file that cannot be read is passed over here, and says why in its own turn.
    """

    def __init__(self, tasks: Sequence[Task], recipe: Recipe, alive: Callable[[], None]) -> None:
        self.recipe, self._alive, self._sources = recipe, alive, dict[Path, WatchedFile]()
        digests = []
        for task in tasks:
            alive()
            with suppress(DenoiseError):
                digests.append((source := WatchedFile(task.source)).digest)
                self._sources[task.source] = source
        self.digest = key_of(digests)
        """Each result depends on all the files."""
        owners = {(s.st_mode, s.st_gid): s for s in (e.status for e in self._sources.values())}
        self.statuses = list(owners.values())
        """Who may read them."""
        self._current: _Series | None = None

    def source(self, path: Path) -> WatchedFile:
        """A file as it was when the digest was taken."""
        return self._sources.get(path) or WatchedFile(path)

    def cleaning(self, path: Path, progress: Progress) -> Cleaning | None:
        """A file's part in its series; None if it has no other frames."""
        if (series := self._series.get(path)) is not self._current:
            self.close()
        self._current = series
        return series.cleaning(path, progress) if series else None

    def note(self, path: Path) -> str:
        """Where a file stands, in words."""
        if not (series := self._series.get(path)):
            return LEFT_OUT
        first, last = series.paths[0].name, series.paths[-1].name
        return f"Frame {series.places[path] + 1} of {len(series.paths)}, from {first} to {last}."

    def close(self) -> None:
        """Stop the work that has run ahead."""
        if self._current:
            self._current.close()

    @cached_property
    def _series(self) -> dict[Path, "_Series"]:
        alike: dict[Form, list[Path]] = defaultdict(list)
        for path in self._sources:
            self._alive()
            with suppress(DenoiseError), open_image(path) as file:
                alike[Form.of(file, self.recipe.axes)].append(path)
        found = (_Series(paths, form, self.recipe) for form, paths in alike.items() if paths[1:])
        return {path: series for series in found for path in series.paths}


class _Series:
    """Files of one form. Each takes its frames from one stream of work that runs through all."""

    def __init__(self, paths: Sequence[Path], form: Form, recipe: Recipe) -> None:
        self.paths, self.form, self.recipe = paths, form, recipe
        self.places = {path: place for place, path in enumerate(paths)}
        self._frames_each = math.prod(form.shape[: form.depth])
        self._planned: tuple[Plan, Account] | DenoiseError | None = None
        self._stream: Pairs | None = None
        self._next, self._audits = 0, dict[int, Audit]()
        self._alive: Callable[[], None] = lambda: None

    def cleaning(self, path: Path, progress: Progress) -> Cleaning:
        self._alive, place = partial(progress, 0.0), self.places[path]
        plan, found = self._plan()
        self._audits.pop(place - 1, None)
        pairs = partial(self._pairs, place * self._frames_each)
        return Cleaning.of(plan, found, self._audit(place), pairs)._replace(
            axes=self.form.axes, depth=self.form.depth
        )

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def _plan(self) -> tuple[Plan, Account]:
        """It is measured once, and if that is refused, then for all the files."""
        if self._planned is None:
            shape, dtype, axes, depth, _ = self.form
            stack = Stack((len(self.paths), *shape), dtype, depth + 1, self._read)
            axes = ("I" if "T" in axes else "T") + axes
            try:
                with open_image(self.paths[0]) as first:
                    whole = replace(first, pixels=stack, axes=axes, others=())
                stated = self.recipe.job_arguments() | {"axes": None}
                plan = series_plan(whole, self.recipe, lambda _: self._alive(), **stated)
                self._planned = plan, account_of(whole, plan)
            except DenoiseError as error:
                self._planned = error
        if isinstance(self._planned, DenoiseError):
            raise self._planned
        return self._planned

    def _read(self, numbers: Sequence[int]) -> Frames:
        for place, own in groupby(numbers, lambda number: number // self._frames_each):
            inner = [number % self._frames_each for number in own]
            with open_image(self.paths[place]) as file:
                stack = Stack.of(file.pixels if self.form.depth else np.asarray(file.pixels))
                with stack.frames(inner) as frames:
                    yield from frames

    def _audit(self, place: int) -> Audit:
        return self._audits.get(place) or self._audits.setdefault(
            place, Audit(self._plan()[0], self.recipe.method)
        )

    def _watch(self, channel: int, picture: Picture, region: Region, after: Image) -> None:
        planes_each = self._plan()[0].job.source.shape[1] // len(self.paths)
        self._audit(picture.number // planes_each)(channel, picture, region, after)

    def _pairs(self, first: int, numbers: Sequence[int], progress: Progress) -> Pairs:
        plan, _ = self._plan()
        for done, number in enumerate(numbers):
            self._alive = partial(progress, done / len(numbers))
            if not self._stream or self._next != first + number:
                self.close()
                own = first // self._frames_each
                self._audits = {own: self._audit(own)}  # those of later files begin again
                rest = range(first + number, plan.job.source.stack.count)
                work = (rest, lambda _: self._alive(), self.recipe.threads, self._watch)
                self._stream = restore_frames(plan.job.source, plan.treatments, *work)
            self._next = -1  # until the frame has come
            pair = next(self._stream)
            self._next = first + number + 1
            yield pair
        progress(1.0)
