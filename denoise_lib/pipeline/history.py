"""One pixel of a stack: its value from plane to plane, and the neighbours that it drew on."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError
from denoise_lib.core.picture import Region
from denoise_lib.core.progress import Progress, silent
from denoise_lib.damage.kind import unrepaired
from denoise_lib.gaussian.coupled.workings import Trace
from denoise_lib.pipeline.across import plane_stride
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.neighbours import Window
from denoise_lib.pipeline.planner import planner
from denoise_lib.pipeline.pool import serial_blas
from denoise_lib.pipeline.tiles import whole_cells, with_margin


@dataclass(frozen=True)
class PixelHistory:
    """A pixel along one axis. Planes are counted from 0."""

    axis: str
    plane: int
    """Where the chosen plane lies along that axis."""
    planes: NDArray[np.intp]
    before: Image
    after: Image
    """Both (planes, colours), in the image's own values; NaN where there are no data."""
    weights: dict[int, float]
    """Of the planes that served the pixel in the chosen one, whose own weight is 1."""


def pixel_history(
    job: Job,
    row: int,
    column: int,
    plane: int = 0,
    channel: int = 0,
    *,
    reach: int = 32,
    progress: Progress = silent,
    **settings: Any,
) -> PixelHistory:
    """Follow a pixel through a stack, cleaning only the area around it.

    Parameters
    ----------
    job : Job
        Of a stack.
    row, column : int
        The pixel.
    plane, channel : int, optional
        The plane whose neighbours are weighed, counted through its channel; and that channel.
    reach : int, optional
        How many planes to follow it on each side.
    progress : callable, optional
        Called with the share done.
    **settings
        Those of ``Job.plan``.

    Returns
    -------
    history : PixelHistory
        Along the axis whose planes serve each other, or else the first axis of planes.

    Examples
    --------
    >>> stack = np.random.default_rng(0).normal(100, 10, (3, 32, 32))
    >>> sorted(pixel_history(Job(stack, axes="TYX"), 16, 16, plane=1).weights)
    [0, 2]
    """
    source, axes, shape = job.source, job.layout.axes, job.source.stack.shape
    limits = zip((channel, plane, row, column), source.shape, strict=False)
    if not all(0 <= index < length for index, length in limits):
        raise InputError(f"The image has no pixel {row, column} in plane {plane} of that channel.")
    period = 2 if source.mosaic else 1
    channel = channel * period**2 + row % period * period + column % period
    row, column, treat = row // period, column // period, planner(**settings)
    window = Window(source, treatments := cache(lambda number: treat(job.channels[number])))

    line, stacked = treatments(channel).line, [n for n, a in enumerate(axes) if a not in "YXS"]
    if not stacked:
        raise InputError("A single picture has no other planes to follow a pixel through.")
    axis = line.axis if line else min(stacked, key=lambda n: (shape[n] == 1, axes[n] == "C"))
    step = (1, 0) if axes[axis] == "C" else (0, plane_stride(shape, axes, axis))
    at = channel if axes[axis] == "C" else plane // step[1] % shape[axis]
    planes = range(max(at - abs(reach), 0), min(at + abs(reach) + 1, shape[axis]))

    pixel: Region = slice(row, row + 1), slice(column, column + 1)
    values, weights = [], dict[int, float]()
    for place in planes:
        progress((place - planes[0]) / len(planes))
        key = channel + (place - at) * step[0], plane + (place - at) * step[1]
        (picture, treatment), record = window.suited(key), list[Any]()
        with serial_blas():
            after = treatment.restore(
                picture, pixel, source.result_dtype, record if place == at else None
            )
        is_valid = True if picture.valid is None else picture.valid[row, column]
        pair = unrepaired(picture).values[row, column], after[0, 0]
        values.append(np.where(is_valid, np.array(pair, np.float64), np.nan))
        if line and (traces := [each for each in record if isinstance(each, Trace)]):
            rounds = treatment.grain > 0 and source.result_dtype.kind in "iu"
            rows, columns = with_margin(whole_cells(pixel) if rounds else pixel, treatment.steps)
            inside = row - rows.start, column - columns.start
            maps = max(traces, key=lambda each: each.grain.sigma).neighbours
            weights = {at + n * line.step: float(each[inside]) for n, each in maps.items()}
    before, after = np.swapaxes(values, 0, 1)
    return PixelHistory(axes[axis], at, np.array(planes), before, after, weights)
