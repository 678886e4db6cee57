"""Denoise a Dask array without computing any of it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from dask.graph_manipulation import bind

from denoise_lib.core.arrays import Image, as_image
from denoise_lib.core.axes import Layout, resolve_axes
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline.channel import Stated
from denoise_lib.pipeline.defect_maps import DefectMap, check_map, split_map
from denoise_lib.pipeline.frames import restore_frames
from denoise_lib.pipeline.planner import Planner, planner
from denoise_lib.pipeline.pool import thread_count
from denoise_lib.pipeline.sample import sampled_planes
from denoise_lib.pipeline.source import (
    Source,
    asks_for_floats,
    check_nodata,
    masked_like,
    spread_marks,
    with_own_mask,
)
from denoise_lib.pipeline.survey import survey
from denoise_lib.pipeline.treatment import Treatment


def denoise_lazily(
    image: Any,
    method: str = "auto",
    *,
    axes: str | None = None,
    data_range: float | None = None,
    defects: DefectMap = None,
    noise: Any = None,
    nodata: float | None = None,
    ignore: Any = None,
    mosaic: bool | str | None = None,
    dtype: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Any:
    """A graph that measures each channel once, and then restores each chunk of whole planes.

    The arguments are those of ``Job`` and of its ``plan``.
    """
    treat, nodata = planner(method, **settings), check_nodata(nodata)
    as_image(np.broadcast_to(np.zeros((), image.dtype), image.shape))
    layout = Layout(axes := resolve_axes(image.shape, axes))
    within = [axis for axis, letter in enumerate(axes) if letter in "YXS"]
    if any(image.numblocks[axis] > 1 for axis in within):
        image = image.rechunk({axis: -1 if axis in within else 1 for axis in range(image.ndim)})
    marks = None
    if ignore is not None:
        ignore = ignore if isinstance(ignore, da.Array) else da.from_array(np.asarray(ignore))
        marks = spread_marks(ignore, image.shape, axes).rechunk(image.chunks)
    maps = split_map(check_map(defects), image.shape, axes)
    treatments = delayed(list)(
        [
            delayed(partial(_treat, treat, Stated(n, len(maps), data_range, noise, bad)))(
                _sample(layout.samples(image)[n]),
                None if marks is None else _sample(layout.samples(marks)[n]),
                nodata,
                None if mosaic is None else bool(mosaic),
            )
            for n, bad in enumerate(maps)
        ]
    )
    as_floats = asks_for_floats(dtype)
    return da.map_blocks(
        _restore,
        _again_after(image, treatments),
        None if marks is None else _again_after(marks, treatments),
        treatments,
        axes=axes,
        nodata=nodata,
        as_floats=as_floats,
        threads=thread_count(1 if threads is None and image.npartitions > 1 else threads),
        meta=da.utils.meta_from_array(image, dtype=np.float32 if as_floats else image.dtype),
    )


def _again_after(image: Any, gate: Any) -> Any:
    """The same chunks, made afresh after ``gate``. Otherwise all would wait for it in memory."""
    # bind renames the keys inside plain tuples only, so Dask's task objects are put into such.
    graph = {
        key: (partial(_run_task, task, needs := list(task.dependencies)), *needs)
        if callable(task) and hasattr(task, "dependencies")
        else task
        for key, task in image.dask.items()
    }
    return bind(da.Array(graph, image.name, image.chunks, meta=image), gate)


def _run_task(task: Any, keys: Sequence[Any], *values: Any) -> Any:
    return task(dict(zip(keys, values, strict=True)))


def _sample(pixels: Any) -> Any:
    *planes, height, width, _ = pixels.shape
    chosen = sampled_planes(math.prod(planes), height * width)
    return da.stack([pixels[tuple(map(int, np.unravel_index(n, planes)))] for n in chosen])


def _treat(
    treat: Planner,
    stated: Stated,
    sample: Image,
    marks: Any,
    nodata: float | None,
    mosaic: bool | None,
) -> list[Treatment]:
    """One treatment for the channel, or one for each site of a mosaic."""
    _, channels = survey(_source(sample, "TYXS", marks, nodata, mosaic), [stated], True)
    return [treat(channel) for channel in channels]


def _restore(
    chunk: Image,
    marks: Any,
    treatments: Sequence[Sequence[Treatment]],
    axes: str,
    nodata: float | None,
    as_floats: bool,
    threads: int,
    block_info: Any = None,
) -> Image:
    first = block_info[0]["array-location"][axes.index("C")][0] if "C" in axes else 0
    source = _source(chunk, axes, marks, nodata, mosaic=len(treatments[0]) > 1)
    own = [treatment for channel in treatments[first:] for treatment in channel]
    ((_, after),) = restore_frames(replace(source, as_floats=as_floats), own, [0], threads=threads)
    return masked_like(after, chunk)


def _source(
    chunk: Image, axes: str, marks: Any, nodata: float | None, mosaic: bool | None
) -> Source:
    return Source(Stack.of(np.asarray(chunk)), axes, with_own_mask(marks, chunk), nodata, mosaic)
