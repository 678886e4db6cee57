"""The work on one region of a store, wherever it is done. A region shares no chunk with another."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.picture import Picture
from denoise_lib.core.picture import Region as Window
from denoise_lib.core.progress import Progress
from denoise_lib.core.stack import Frames
from denoise_lib.files.documents import file_digest
from denoise_lib.files.formats import zarr_blocks
from denoise_lib.files.formats.ome_zarr import Storage
from denoise_lib.files.formats.zarr_blocks import Region
from denoise_lib.files.images import ImageFile
from denoise_lib.files.journal import Entry, key_of
from denoise_lib.pipeline.batch.crew import Parcel
from denoise_lib.pipeline.batch.file_job import Account, account_of, series_plan
from denoise_lib.pipeline.checks import Audit, Sums
from denoise_lib.pipeline.frames import changed_samples, restore_frames
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.source import Source
from denoise_lib.pipeline.tiles import within
from denoise_lib.pipeline.treatment import Treatment

REGION_PIXELS = 2**22
"""A region has about so many pixels or more: a few seconds of work."""

LEAST_PLANES = 8
"""In a row, since each run of planes also reads those beside it."""


class Finished(Entry):
    """A region that has been written, or else what was found in a series."""

    digest: str = ""
    changed: int = 0
    sums: tuple[Sums, ...] = ()
    found: Account | None = None


class Planned(NamedTuple):
    """All that a worker needs to clean any planes of one window."""

    source: Source
    treatments: Sequence[Treatment]
    audit: Audit
    outer: Window
    """Where the planes of ``source`` lie in the store's."""
    threads: int | None


def plan(
    file: ImageFile, outer: Window, stated: dict[str, Any], recipe: Recipe, progress: Progress
) -> tuple[Account, Parcel]:
    """Measure ``file``, which is that window of a series. The parcel holds a ``Planned``."""
    plan = series_plan(file, recipe, progress, **stated)
    audit = Audit(plan, recipe.method)
    planned = Planned(plan.job.source, plan.treatments, audit, outer, recipe.threads)
    return account_of(file, plan), Parcel(planned)


@dataclass(frozen=True)
class Part:
    """A region of one level of a series, in the draft of the new store.

    Dask may run a task again even after it has ended, so writing one only ever replaces a chunk
    with the same.
    """

    draft: Path
    storage: Storage
    level: int
    region: Region

    @property
    def key(self) -> str:
        """What the journal knows it by."""
        spans = " ".join(f"{span.start}:{span.stop}" for span in self.region)
        return f"{self.storage.levels[self.level]} {spans}"

    @property
    def size(self) -> int:
        """In pixels."""
        return math.prod(zarr_blocks.lengths(self.region))

    @property
    def files(self) -> list[Path]:
        """Where its chunks go."""
        return zarr_blocks.files_of(self._array, self.region)

    def digest(self) -> str:
        """Of its chunks as they are on the disk."""
        return key_of([path.exists() and file_digest(path) for path in self.files])

    def clean(self, parcel: Parcel, progress: Progress) -> Finished:
        """Write it from the old store's finest level."""
        source, treatments, unused, outer, threads = parcel.content
        inner, changed = within((self.region[-2], self.region[-1]), outer), 0
        audit = copy.deepcopy(unused)
        watch = partial(_watch_inside, audit, inner, 2 if source.mosaic else 1)

        def read(numbers: list[int]) -> Frames:
            nonlocal changed
            with closing(
                restore_frames(source, treatments, numbers, progress, threads, watch)
            ) as pairs:
                for before, after in pairs:
                    changed += int(np.count_nonzero(changed_samples(before[inner], after[inner])))
                    yield after[inner]

        zarr_blocks.fill(self._array, self.region, lambda numbers: closing(read(numbers)))
        return Finished(key=self.key, digest=self.digest(), changed=changed, sums=tuple(audit.sums))

    def reduce(self, progress: Progress) -> Finished:
        """Write it from the level before, which is finished."""
        progress(0.0)
        large = self.storage.level(self.level - 1, self.draft)
        zarr_blocks.reduce_into(self._array, large, self.region)
        return Finished(key=self.key, digest=self.digest())

    @property
    def _array(self) -> Any:
        return self.storage.level(self.level, self.draft)


def regions_in(array: Any, window: Sequence[slice], axes: str) -> Iterator[Region]:
    """A window through the planes, in runs of whole chunks. ``axes`` lacks those of length 1."""
    counts, sides = array.shape[:-2], zarr_blocks.file_shape(array)[:-2]
    longer = [axis for axis, count in enumerate(counts) if count > 1]
    along = [axis for axis, letter in zip(longer, axes, strict=False) if letter != "C"]
    area = zarr_blocks.lengths(tuple(window))
    for axis in reversed(along):
        wanted = REGION_PIXELS // math.prod([*sides, *area])
        least = -(-LEAST_PLANES // math.prod(sides[each] for each in along))
        sides[axis] = min(sides[axis] * max(wanted, least), counts[axis])
    return zarr_blocks.split((*zarr_blocks.whole(array)[:-2], *window), [*sides, *area])


def _watch_inside(
    audit: Audit,
    inner: Window,
    step: int,
    channel: int,
    picture: Picture,
    tile: Window,
    after: Image,
) -> None:
    """A margin is counted by the window that it belongs to. A mosaic's sites have a step of 2."""
    rows, columns = (
        slice(max(own.start, -(-span.start // step)), min(own.stop, -(-span.stop // step)))
        for own, span in zip(tile, inner, strict=True)
    )
    if rows.start < rows.stop and columns.start < columns.stop:
        audit(channel, picture, (rows, columns), after[within((rows, columns), tile)])
