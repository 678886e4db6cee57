"""Take a stack's frames through the pipeline, with only a few in memory at once."""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.axes import Layout, pictures
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.ranges import Scale
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.pipeline.pool import thread_count, tile_pool
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.tiles import HUGE_PIXELS, HUGE_THREADS, Region, run_tile, tile_grid


@dataclass(frozen=True, eq=False)
class Treatment:
    """All that is done to every picture of one channel."""

    scale: Scale
    steps: Sequence[Step]
    defects: Mask | None = None
    """The samples to mend before the steps, shaped as a picture."""

    def apply(self, picture: Image, region: Region, target: Image) -> None:
        """Restore that region of ``picture`` into ``target``, which has the region's size."""
        target[:] = run_tile(picture, region, self.scale, self.steps, self.defects)


def restore_frames(
    stack: Stack,
    axes: str,
    treatments: Sequence[Treatment],
    numbers: Sequence[int],
    progress: Progress = silent,
    threads: int | None = None,
) -> Generator[tuple[Image, Image], None, None]:
    """Each of those frames, before and after. Small frames are worked on side by side."""
    if threads is None and math.prod(stack.shape[axes.index(c)] for c in "YX") > HUGE_PIXELS:
        threads = min(thread_count(None), HUGE_THREADS)
    waiting: deque[tuple[Image, Image, list[Future[None]]]] = deque()
    enough, finished = 2 * thread_count(threads), 0

    def finish() -> tuple[Image, Image]:
        nonlocal finished
        before, after, tiles = waiting.popleft()
        for done, tile in enumerate(tiles, 1):
            tile.result()
            progress((finished + done / len(tiles)) / len(numbers))
        finished += 1
        if not tiles:
            progress(finished / len(numbers))
        return before, after

    progress(0.0)
    with tile_pool(threads) as pool, stack.frames(numbers) as frames:
        for number, before in zip(numbers, frames, strict=True):
            after = before.copy()
            sources, targets = (_channels(stack, axes, number, each) for each in (before, after))
            tiles = [
                pool.submit(treatment.apply, picture, region, target[region])
                for (channel, source), (_, results) in zip(sources, targets, strict=True)
                if (treatment := treatments[channel]).steps
                for picture, target in zip(pictures(source), pictures(results), strict=True)
                for region in tile_grid(picture.shape[0], picture.shape[1], treatment.steps)
            ]
            waiting.append((before, after, tiles))
            while sum(len(each[2]) or 1 for each in waiting) > enough:
                yield finish()
        while waiting:
            yield finish()


def changed_samples(before: Image, after: Image) -> Mask:
    """Where the two differ. A NaN that stays a NaN has not changed."""
    changed = before != after
    if before.dtype.kind == "f":
        changed &= ~np.isnan(before)
    return changed


def _channels(stack: Stack, axes: str, number: int, frame: Image) -> Iterator[tuple[int, Image]]:
    """The channels in one frame, each with its number in the stack."""
    place = dict(zip(axes, np.unravel_index(number, stack.shape[: stack.depth]), strict=False))
    return enumerate(Layout(axes[stack.depth :]).channels(frame), int(place.get("C", 0)))


def channel_stacks(stack: Stack, axes: str) -> list[Stack]:
    """What ``Layout.channels`` gives for an array: (*planes, height, width, colours) each."""
    count, *shape = Layout(axes).channels(np.broadcast_to(0, stack.shape)).shape
    inner, numbers = Layout(axes[stack.depth :]), np.arange(stack.count)
    is_outer = "C" in axes[: stack.depth]

    def one(channel: int) -> Stack:
        own = numbers.reshape(stack.shape[: stack.depth])
        own = (own.take(channel, axes.index("C")) if is_outer else own).ravel()
        in_a_frame = math.prod(shape[:-3]) // len(own)

        def read(wanted: Sequence[int]) -> Frames:
            for number in wanted:
                view = inner.channels(stack.frame(own[number // in_a_frame]))
                view = view[0 if is_outer else channel]
                yield view[np.unravel_index(number % in_a_frame, view.shape[:-3])]

        return Stack(tuple(shape), stack.dtype, len(shape) - 3, read)

    return [one(channel) for channel in range(count)]


def channel_spans(stack: Stack, axes: str, progress: Progress = silent) -> list[Image]:
    """The ``value_span`` of each channel, from one pass over all the frames."""
    spans: dict[int, Image] = {}
    with stack.frames() as frames:
        for number, frame in enumerate(frames):
            for channel, view in _channels(stack, axes, number, frame):
                span = value_span(view)
                spans[channel] = value_span(np.append(spans.get(channel, span), span))
            progress((number + 1) / stack.count)
    return [spans[channel] for channel in sorted(spans)]


def value_span(values: Any) -> Any:
    """The least and greatest finite value of a NumPy or Dask array; infinities if there is none."""
    if values.dtype.kind != "f":
        return np.stack([values.min(), values.max()])
    finite, beyond = np.isfinite(values), values.dtype.type(np.inf)
    return np.stack(
        [np.where(finite, values, beyond).min(), np.where(finite, values, -beyond).max()]
    )
