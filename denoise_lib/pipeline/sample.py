"""The few planes of each channel on which its noise is measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.pipeline.across import Run, plane_stride, sampled_runs
from denoise_lib.pipeline.source import Source

SURVEYED_PIXELS = 600_000
"""The noise of anything larger is measured on crops, so diagnosis takes a bounded time."""

SAMPLED_PLANES = 16

KEPT_BYTES = 2**28
"""Channels that share their frames on disk are read together, as many as fit in this."""


def sampled_planes(count: int, pixels_in_each: int) -> list[int]:
    """The planes that a stack is measured on: evenly spread, and more of them if they are tiny."""
    wanted = max(SAMPLED_PLANES, SURVEYED_PIXELS // max(pixels_in_each, 64**2))
    return np.linspace(0, count - 1, min(count, wanted)).round().astype(int).tolist()


class Choice(NamedTuple):
    """The planes that each channel is measured on: some that are spread out, and some runs."""

    spread: list[int]
    runs: list[Run]

    @classmethod
    def of(cls, shape: Sequence[int], axes: str, across: str | None) -> "Choice":
        """For an image of that shape."""
        planes, sizes = plane_stride(shape, axes, -1), dict(zip(axes, shape, strict=True))
        return cls(
            sampled_planes(planes, sizes["Y"] * sizes["X"]), sampled_runs(shape, axes, across)
        )

    @property
    def numbers(self) -> list[int]:
        """All of them, in order."""
        return sorted({*self.spread, *(number for run in self.runs for number in run.planes)})

    def gathered(self) -> "Choice":
        """The same planes in a stack that holds no others."""
        place = {number: n for n, number in enumerate(self.numbers)}
        runs = [Run(line, [place[n] for n in planes]) for line, planes in self.runs]
        return Choice([place[number] for number in self.spread], runs)


class Sample:
    """Reads those planes. A frame that holds 200 bands is not decoded once for each."""

    def __init__(self, source: Source, is_in_memory: bool, numbers: Sequence[int]) -> None:
        channels, _, height, width, colours = source.shape
        self.source, self.numbers = source, numbers
        self.channels = channels * len(source.sites)
        size = len(self.numbers) * height * width * colours * source.stack.dtype.itemsize
        is_shared = len({channel for channel, _, _ in source.places(0)}) > 1 and not is_in_memory
        self._together = KEPT_BYTES * len(source.sites) // size if is_shared else 0
        self._kept: dict[tuple[int, int], Image] = {}

    def planes(self, channel: int, chosen: Sequence[int]) -> Stack:
        """Those of its planes, shaped (planes, height, width, colours)."""
        _, _, height, width, colours = self.source.shape
        site = self.source.sites[channel % len(self.source.sites)]
        shape = (len(chosen), *np.broadcast_to(0, (height, width, colours))[site].shape)

        def read(wanted: Sequence[int]) -> Frames:
            numbers = [chosen[n] for n in wanted]
            if self._together < 2:
                return (plane for _, _, plane in self.source.read([channel], numbers))
            kept = self._with(channel)
            return (kept[channel, number] for number in numbers)

        return Stack(shape, self.source.stack.dtype, 1, read)

    def _with(self, channel: int) -> dict[tuple[int, int], Image]:
        if (channel, 0) not in (kept := self._kept):
            first, self._kept = channel - channel % self._together, {}
            group = range(first, min(first + self._together, self.channels))
            kept = {(c, n): plane.copy() for c, n, plane in self.source.read(group, self.numbers)}
            self._kept = kept
        return kept
