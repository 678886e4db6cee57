"""One independent channel of an image, and what can be measured on it."""

import math
from functools import cached_property, lru_cache

import numpy as np

from denoise_lib.core.arrays import Image, Mask, Planes
from denoise_lib.core.ranges import Scale
from denoise_lib.core.stack import Stack
from denoise_lib.diagnosis.measure import find_impulses, measure_grain
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.noise.grain_model import Grain
from denoise_lib.pipeline.defects import mend, search

SURVEYED_PIXELS = 600_000
"""The noise of anything larger is measured on crops, so diagnosis takes a bounded time."""

CROP_SIDE = 192

SAMPLED_PLANES = 16


def sampled_planes(count: int, pixels_in_each: int) -> list[int]:
    """The planes that a stack is measured on: evenly spread, and more of them if they are tiny."""
    wanted = max(SAMPLED_PLANES, SURVEYED_PIXELS // max(pixels_in_each, 64**2))
    return np.linspace(0, count - 1, min(count, wanted)).round().astype(int).tolist()


class Channel:
    """All the pictures of one channel. They share a scale and a noise model."""

    def __init__(
        self,
        pixels: Image | Stack,
        data_range: float | None,
        defect_map: Mask | None = None,
        span: Image | None = None,
    ) -> None:
        """``span`` holds the channel's extremes, which saves a search through ``pixels``."""
        whole = Stack.of(pixels, pixels.ndim - 3)
        chosen = sampled_planes(whole.count, math.prod(whole.shape[-3:-1]))
        self.pixels = whole.select(chosen)
        """The pictures to measure, shaped (planes, height, width, colours)."""
        span = np.asarray(pixels) if span is None else span
        self.scale = Scale.around_gaps(span, lambda: self.pixels.frame(0), data_range)
        self.has_map, self._map = defect_map is not None, defect_map

    @cached_property
    def defects(self) -> Mask | None:
        """The samples that the map marks, or else those that are bad in every frame, if any."""
        if self._map is None:
            return search(self.pixels, self.scale)
        return self._map if self._map.any() else None

    @cached_property
    def crops(self) -> list[Planes]:
        """The whole channel if it is small, else crops spread over it. NaNs are still there."""
        count, height, width, _ = self.pixels.shape
        rows, columns = height, width
        if height * width * min(count, 8) > SURVEYED_PIXELS:
            rows, columns = min(height, CROP_SIDE), min(width, CROP_SIDE)
        grid = (count, height // rows, width // columns)
        cells = math.prod(grid)
        wanted = min(cells, SURVEYED_PIXELS // max(rows * columns, 64**2))
        crops, picture = [], lru_cache(1)(self.pixels.frame)
        for cell in np.sort(np.random.default_rng(0).choice(cells, wanted, replace=False)):
            plane, row, column = np.unravel_index(cell, grid)
            top, left = row * height // grid[-2], column * width // grid[-1]
            crop = mend(
                picture(plane), np.s_[top : top + rows, left : left + columns], self.defects
            )
            crops.append(self.scale.to_levels(crop))
        return crops

    @cached_property
    def impulses(self) -> Impulses:
        """The impulses that the channel has, if any."""
        return find_impulses(self.crops, self.step)

    @cached_property
    def grain(self) -> Grain:
        """The grain that lies under the impulses."""
        return measure_grain(self.crops, self.impulses, self.step)

    @property
    def step(self) -> float:
        """One count in levels; 0 for floats."""
        return 1 / self.scale.unit if self.pixels.dtype.kind in "iu" else 0.0
