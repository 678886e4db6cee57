"""Take a stack's frames through the pipeline, with only a few in memory at once."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.progress import Progress, silent
from denoise_lib.pipeline.neighbours import KEPT_SAMPLES, Key, Recent, Window
from denoise_lib.pipeline.pool import thread_count, tile_pool
from denoise_lib.pipeline.source import Source
from denoise_lib.pipeline.tiles import HUGE_PIXELS, HUGE_THREADS, tile_grid
from denoise_lib.pipeline.treatment import Treatment, converted

Tiles = list[Future[None]]

Pairs = Generator[tuple[Image, Image], None, None]
"""Frames, before and after."""

Watch = Callable[[int, Picture, Region, Image], None]
"""Takes a channel's number, one of its pictures, a region, and what became of that."""


class _Waiting(NamedTuple):
    """A plane that is being worked on, or the end of a frame."""

    start: float
    end: float
    """The progress before and after it."""
    started: Future[Tiles] | None = None
    """The look at the plane, and then the tiles of it that are left to wait for."""
    frame: tuple[Image, Image] | None = None


def restore_frames(
    source: Source,
    treatments: Sequence[Treatment],
    numbers: Sequence[int],
    progress: Progress = silent,
    threads: int | None = None,
    watch: Watch | None = None,
    only: Callable[[Key], bool] = lambda _: True,
) -> Pairs:
    """Each of those frames, before and after. Small planes are worked on side by side.

    Their neighbours are read too, so a frame comes out the same whichever others are asked for.
    ``watch`` is called from the threads, with each part of a plane that is finished. Planes that
    ``only`` turns down are copied.
    """
    height, width, colours = source.shape[2:]
    if threads is None and height * width > HUGE_PIXELS:
        threads = min(thread_count(None), HUGE_THREADS)
    tiles_each = len(tile_grid(height, width, [step for t in treatments for step in t.steps]))
    enough, waiting = 2 * thread_count(threads), deque[_Waiting]()
    window = Window(source, treatments.__getitem__)

    def finish(is_last: bool = False) -> Iterator[tuple[Image, Image]]:
        while waiting and (
            is_last or sum(tiles_each if each.started else 1 for each in waiting) > enough
        ):
            start, end, started, frame = waiting.popleft()
            tiles = started.result() if started else []
            for count, tile in enumerate(tiles):
                progress(start + (end - start) * count / len(tiles))
                tile.result()
            progress(end)
            if frame:
                yield frame

    progress(0.0)
    with tile_pool(threads) as pool, closing(_with_neighbours(window, numbers)) as read:
        for done, (number, frames) in enumerate(zip(numbers, read, strict=True)):
            after = converted(frames[number], source.result_dtype)
            places = {
                (channel, plane): index
                for channel, plane, index in source.places(number)
                if (treatments[channel].steps or treatments[channel].for_odd)
                and only((channel, plane))
            }
            shares = (done + np.linspace(0, 1, len(places) + 1)) / len(numbers)
            for count, key in enumerate(sorted(places, key=window.order)):
                prepare = window.prepare(key, partial(_plane, source, frames))
                target = source.samples(after)[places[key]][..., :colours]
                seen = watch and partial(watch, key[0])
                started = pool.submit(_restore, prepare, target, pool, seen)
                waiting.append(_Waiting(*shares[count : count + 2].tolist(), started))  # type: ignore[call-arg]
                yield from finish()
            end = (done + 1) / len(numbers)
            waiting.append(_Waiting(end, end, frame=(frames[number], after)))
            yield from finish()
        yield from finish(is_last=True)


def _with_neighbours(
    window: Window, numbers: Sequence[int]
) -> Generator[dict[int, Image], None, None]:
    """For each of those frames, it and the frames of its planes' neighbours, by their numbers.

    The reading is rehearsed, so that the stack is asked once for all, and can work ahead.
    """
    source, stack = window.source, window.source.stack

    def needed(number: int) -> list[int]:
        keys = ((channel, plane) for channel, plane, _ in source.places(number))
        steps = ((window.frames_apart(key[0]), key) for key in keys)
        found = {number + n * apart for apart, key in steps if apart for n in window.around(key)}
        return sorted({number, *found})

    def walk(read: Callable[[int], Any]) -> Iterator[dict[int, Any]]:
        kept, fitting = Recent[Any](0), KEPT_SAMPLES // math.prod(stack.shape[stack.depth :])
        for number in numbers:
            wanted = needed(number)
            kept.room = max(kept.room, len(wanted), min(wanted[-1] - wanted[0] + 2, fitting))
            for each in filter(kept.__contains__, wanted):
                kept.move_to_end(each)
            yield {each: kept.fetch(each, partial(read, each)) for each in wanted}

    reads: list[int] = []
    deque(walk(reads.append), maxlen=0)
    with stack.frames(reads) as frames:
        yield from walk(lambda _: next(frames))


def _plane(source: Source, frames: dict[int, Image], key: Key) -> Image:
    number, index = source.locate(*key)
    return source.plane(number, frames[number], index)


def _restore(
    prepare: Callable[[], tuple[Picture, Treatment]],
    target: Image,
    pool: Executor,
    seen: Callable[..., None] | None,
) -> Tiles:
    """Look at a plane, and hand its tiles to the pool. A single tile is done at once."""
    picture, treatment = prepare()

    def fill(region: Region) -> None:
        if treatment.steps:
            target[region] = treatment.restore(picture, region, target.dtype)
        if seen:
            seen(picture, region, target[region])

    height, width = target.shape[:2]
    regions = tile_grid(height, width, treatment.steps) if treatment.steps or seen else []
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
