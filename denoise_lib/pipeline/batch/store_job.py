"""Clean an OME-Zarr store into another by regions, and carry on where an earlier run stopped.

The regions depend on the store alone, so this machine and a cluster do the same work, and either
can finish what the other began.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from denoise_lib.core.errors import Cancelled, DenoiseError, InputError
from denoise_lib.core.picture import EVERYWHERE
from denoise_lib.core.progress import Progress
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files import stores
from denoise_lib.files.atomic import discard
from denoise_lib.files.formats import zarr_blocks
from denoise_lib.files.formats.base import MAX_PIXELS
from denoise_lib.files.formats.ome_zarr import OME_ZARR, begin_copy, finish_copy
from denoise_lib.files.images import ImageFile, open_image, window_of
from denoise_lib.files.journal import Journal
from denoise_lib.pipeline.batch import windows
from denoise_lib.pipeline.batch.crew import Crew, Parcel, Work
from denoise_lib.pipeline.batch.file_job import Account, account_of
from denoise_lib.pipeline.batch.paths import Task
from denoise_lib.pipeline.batch.regions import Finished, Part, plan, regions_in
from denoise_lib.pipeline.checks import Sums, checks_of
from denoise_lib.pipeline.frames import changed_samples
from denoise_lib.pipeline.recipe import Recipe

JOURNAL = "regions.jsonl"


def goes_by_regions(file: ImageFile, task: Task, recipe: Recipe) -> bool:
    """Whether a store is to become a store, with the planes that its chunks hold."""
    if file.format != OME_ZARR.name or not stores.names_store(task.target):
        return False
    if task.mask and any(math.prod(each.pixels.shape[-2:]) > MAX_PIXELS for each in file.series):
        raise InputError("a mask is a TIFF, and the planes are too large for one. Omit --mask.")
    axes = (recipe.axes or "YX").upper()
    return axes.endswith("YX") and "S" not in axes


@contextmanager
def resumable(folder: Path) -> Iterator[Path]:
    """The place for a draft. It outlives a failure, unless the input or a setting is at fault."""
    is_of_use = True
    try:
        yield folder / "draft"
        is_of_use = False
    except DenoiseError as error:
        is_of_use = isinstance(error, Cancelled) or isinstance(error.__cause__, OSError)
        raise
    finally:
        if not (is_of_use and (folder / JOURNAL).exists()):
            discard(folder)


@dataclass
class _Series:
    file: ImageFile
    found: Account
    changed: int = 0
    sums: Sequence[Sums] = ()

    def account(self) -> Account:
        checks = checks_of(self.sums) if self.sums else None
        changed = self.changed / math.prod(self.file.pixels.shape)
        return self.found.model_copy(update={"changed": changed, "checks": checks})


class StoreJob:
    """``draft`` is the new store's folder, from ``resumable``."""

    def __init__(
        self, file: ImageFile, recipe: Recipe, draft: Path, progress: Progress, crew: Crew
    ) -> None:
        self._recipe, self._stated = recipe, recipe.job_arguments()
        self._draft, self._root, self._progress, self._crew = (
            draft,
            file.storage.root,
            progress,
            crew,
        )
        self._journal = Journal(draft.with_name(JOURNAL), Finished)
        self._is_resumed = any(draft.iterdir())
        self._sources = [file.storage.root]
        self._series = [_Series(s, Account(name=s.name, form=s.summary)) for s in file.series]
        self._pictures = [each for each in self._series if each.file.role == "picture"]
        self._total = sum(math.prod(each.file.pixels.shape) for each in self._pictures)
        self._done = self._regions = self._earlier = 0

    def write(self) -> list[str]:
        """Complete the draft. Returns what there is to say of that."""
        self._run(work for series in self._pictures for work in self._series_work(series))
        renewed = [each for each in self._pictures if each.changed or self._recipe.dtype]
        storages = [each.file.storage for each in renewed]
        for level in range(1, max((len(each.levels) for each in storages), default=0)):
            self._run(work for each in renewed for work in self._level_work(each, level))
        finish_copy(self._draft, self._root, storages)
        notes = [f"Done earlier: {self._earlier} of {self._regions} regions."] * bool(self._earlier)
        if any(windows.is_cut(each.file) for each in self._pictures):
            notes.append("The planes were cleaned in windows, all with the noise of one sample.")
        return notes

    def accounts(self) -> tuple[Account, ...]:
        """One for each series, once the draft is written."""
        return tuple(series.account() for series in self._series)

    def masks(self) -> ImageFile:
        """255 where a value changed, once the draft is written."""
        with open_image(self._draft) as new:
            first, *others = map(_mask, (each.file for each in self._series), new.series)
        return replace(first, others=tuple(others))

    def _run(self, works: Iterable[Work]) -> None:
        def advance(pixels: float) -> None:
            self._progress((self._done + pixels) / max(self._total, 1))

        self._crew.run(works, advance, [self._root, self._draft])

    def _series_work(self, series: _Series) -> Iterator[Work]:
        file, recipe = series.file, self._recipe
        array, *_ = begin_copy(
            self._draft, file.storage, np.dtype(recipe.dtype or file.pixels.dtype)
        )
        plane = zarr_blocks.whole(array)[-2:]
        if not windows.is_cut(file):
            yield from self._window_work(series, array, plane, self._stated)
            return

        def go_on(measured: tuple[Account, dict[str, Any]]) -> Iterator[Work]:
            series.found, shared = measured
            sides = windows.window_shape(zarr_blocks.file_shape(array)[-2:])
            for window in zarr_blocks.split(plane, sides):
                yield from self._window_work(series, array, window, self._stated | shared)

        yield Work(partial(_measure, file, self._stated, recipe), go_on)

    def _window_work(
        self, series: _Series, array: Any, window: Sequence[slice], stated: dict[str, Any]
    ) -> Iterator[Work]:
        """Measure the window once, if any of its regions is left to do, and then clean those."""
        file, is_cut = series.file, windows.is_cut(series.file)
        regions = regions_in(array, window, (self._recipe.axes or file.axes).upper())
        parts = self._left(series, (Part(self._draft, file.storage, 0, each) for each in regions))
        key = file.storage.levels[0]
        if not is_cut and (earlier := self._journal.recall(key)):
            series.found = earlier[0].found or series.found
        if not parts:
            return
        outer = windows.with_margin(window) if is_cut else EVERYWHERE
        stated = windows.stated_in(outer, file, stated) if is_cut else stated
        measure = partial(plan, window_of(file, outer), outer, stated, self._recipe)

        def note(found: Account) -> None:
            if not is_cut:
                series.found = found
                self._journal.record(Finished(key=key, found=found), self._sources)

        def spread(planned: tuple[Account, Parcel]) -> Iterator[Work]:
            note(planned[0])
            for part in parts:
                finish = partial(self._finish, series, part)
                yield Work(partial(part.clean, planned[1]), finish, part.size)

        def finish(both: tuple[Account, Finished]) -> Sequence[Work]:
            note(both[0])
            return self._finish(series, parts[0], both[1])

        if len(parts) > 1:
            yield Work(measure, spread)
        else:  # a plan need not travel for one region
            yield Work(partial(_plan_and_clean, measure, parts[0]), finish, parts[0].size)

    def _level_work(self, series: _Series, level: int) -> Iterator[Work]:
        if level >= len((storage := series.file.storage).levels):
            return
        array = storage.level(level, self._draft)
        sides = windows.window_shape(zarr_blocks.file_shape(array)[-2:])
        for window in zarr_blocks.split(zarr_blocks.whole(array)[-2:], sides):
            regions = regions_in(array, window, "Q" * array.ndim)
            for part in self._left(series, (Part(self._draft, storage, level, r) for r in regions)):
                yield Work(part.reduce, partial(self._finish, series, part))

    def _left(self, series: _Series, parts: Iterable[Part]) -> list[Part]:
        """Those of which the journal has no word, or whose chunks are not as it says."""
        left = []
        for part in parts:
            earlier = self._journal.recall(part.key)
            if earlier and earlier[0].digest == part.digest():
                self._earlier += not part.level
                self._count(series, part, earlier[0])
            else:
                left.append(part)
                for path in part.files if self._is_resumed else ():
                    path.unlink(missing_ok=True)  # a power cut may have left it unreadable
        return left

    def _finish(self, series: _Series, part: Part, finished: Finished) -> Sequence[Work]:
        self._journal.record(finished, self._sources)
        self._count(series, part, finished)
        return ()

    def _count(self, series: _Series, part: Part, finished: Finished) -> None:
        if not part.level:
            self._regions, self._done = self._regions + 1, self._done + part.size
            series.changed += finished.changed
            pairs = zip(series.sums, finished.sums, strict=False)
            series.sums = [one + other for one, other in pairs] or finished.sums


def _measure(
    file: ImageFile, stated: dict[str, Any], recipe: Recipe, _: Progress
) -> tuple[Account, dict[str, Any]]:
    """What a sample of a series shows, and what every window is to be told."""
    job = windows.sample_job(file, stated)
    sample = replace(file, pixels=job.image, axes=job.layout.axes)
    found = account_of(sample, job.plan(**recipe.plan_arguments()))
    found = found.model_copy(update={"form": file.summary})
    is_stated = recipe.sigma is not None or stated["noise"] is not None
    return found, {"mosaic": job.source.mosaic} | ({} if is_stated else {"noise": job.noise})


def _plan_and_clean(measure: Any, part: Part, progress: Progress) -> tuple[Account, Finished]:
    found, parcel = measure(lambda _: progress(0.0))
    return found, part.clean(parcel, progress)


def _mask(old: ImageFile, new: ImageFile) -> ImageFile:
    def read(numbers: Sequence[int]) -> Frames:
        with old.pixels.frames(numbers) as before, new.pixels.frames(numbers) as after:
            for pair in zip(before, after, strict=True):
                yield changed_samples(*pair) * np.uint8(255)

    pixels = Stack(old.pixels.shape, np.dtype(np.uint8), old.pixels.depth, read)
    return ImageFile(pixels, axes=old.axes, role=old.role)
