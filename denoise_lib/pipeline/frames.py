"""Take a stack's frames through the pipeline, with only a few in memory at once."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.progress import Progress, silent
from denoise_lib.pipeline.pool import thread_count, tile_pool
from denoise_lib.pipeline.source import Source
from denoise_lib.pipeline.tiles import HUGE_PIXELS, HUGE_THREADS, tile_grid
from denoise_lib.pipeline.treatment import Treatment, converted

Tiles = list[Future[None]]

Watch = Callable[[int, Picture, Region, Image], None]
"""Takes a channel's number, one of its pictures, a region, and what became of that."""

Started = Future[Tiles]
"""A plane that is being looked at, and then the tiles of it that are left to wait for."""


def restore_frames(
    source: Source,
    treatments: Sequence[Treatment],
    numbers: Sequence[int],
    progress: Progress = silent,
    threads: int | None = None,
    watch: Watch | None = None,
) -> Generator[tuple[Image, Image], None, None]:
    """Each of those frames, before and after. Small frames are worked on side by side.

    ``watch`` is called from the threads, with each part of a plane that is finished.
    """
    height, width, colours = source.shape[2:]
    if threads is None and height * width > HUGE_PIXELS:
        threads = min(thread_count(None), HUGE_THREADS)
    waiting: deque[tuple[Image, Image, list[Started]]] = deque()
    enough, finished, dtype = 2 * thread_count(threads), 0, source.result_dtype
    tiles_each = len(tile_grid(height, width, [step for t in treatments for step in t.steps]))

    def finish() -> tuple[Image, Image]:
        nonlocal finished
        before, after, planes = waiting.popleft()
        for done, plane in enumerate(planes):
            tiles = plane.result()
            for count, tile in enumerate(tiles):
                progress((finished + (done + count / len(tiles)) / len(planes)) / len(numbers))
                tile.result()
            progress((finished + (done + 1) / len(planes)) / len(numbers))
        finished += 1
        if not planes:
            progress(finished / len(numbers))
        return before, after

    progress(0.0)
    with tile_pool(threads) as pool, source.stack.frames(numbers) as frames:

        def start(
            number: int, before: Image, after: Image, channel: int, index: tuple[Any, ...]
        ) -> Tiles:
            target = source.samples(after)[index][..., :colours]
            plane, seen = source.plane(number, before, index), watch and partial(watch, channel)
            return _restore(treatments[channel], plane, target, pool, seen)

        for number, before in zip(numbers, frames, strict=True):
            after = converted(before, dtype)
            planes = [
                pool.submit(start, number, before, after, channel, index)
                for channel, _, index in source.places(number)
                if treatments[channel].steps or treatments[channel].for_odd
            ]
            waiting.append((before, after, planes))
            while sum(len(each[2]) * tiles_each or 1 for each in waiting) > enough:
                yield finish()
        while waiting:
            yield finish()


def _restore(
    shared: Treatment, plane: Image, target: Image, pool: Executor, seen: Callable[..., None] | None
) -> Tiles:
    """Look at a plane, and hand its tiles to the pool. A single tile is done at once."""
    picture = shared.repair(shared.examine(plane))
    treatment = shared.suiting(picture)

    def fill(region: Region) -> None:
        if treatment.steps:
            target[region] = treatment.restore(picture, region, target.dtype)
        if seen:
            seen(picture, region, target[region])

    regions = (
        tile_grid(len(plane), plane.shape[1], treatment.steps) if treatment.steps or seen else []
    )
    if len(regions) == 1:
        fill(regions.pop())
    return [pool.submit(fill, region) for region in regions]


def changed_samples(before: Image, after: Image) -> Mask:
    """Where the two differ. A NaN that stays a NaN has not changed, nor has a mere new type."""
    before, after = np.asarray(before), np.asarray(after)
    changed = (before if before.dtype == after.dtype else converted(before, after.dtype)) != after
    if before.dtype.kind == "f":
        changed &= ~np.isnan(before)
    return changed
