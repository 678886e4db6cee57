"""Denoise a Dask array without computing any of it."""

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
from denoise_lib.damage.kinds import KINDS
from denoise_lib.diagnosis.constants import MOST_INTERLEAVED
from denoise_lib.gaussian.sequence.members import REACH
from denoise_lib.pipeline.channel import Stated
from denoise_lib.pipeline.declared import Declared
from denoise_lib.pipeline.frames import restore_frames
from denoise_lib.pipeline.planner import Planner, planner, uses_neighbours
from denoise_lib.pipeline.pool import thread_count
from denoise_lib.pipeline.sample import Choice
from denoise_lib.pipeline.source import masked_like, spread_marks
from denoise_lib.pipeline.survey import survey
from denoise_lib.pipeline.treatment import BESIDE, Treatment

MOST_SPAN = REACH + max(BESIDE, MOST_INTERLEAVED)
"""In planes: as far as any treatment reaches."""


def denoise_lazily(
    image: Any, declared: Declared, method: str, threads: int | None, **settings: Any
) -> Any:
    """A graph that measures each channel once, and then restores each chunk of whole planes.

    A chunk overlaps the next along each axis where neighbours may lie, since nothing is measured
    yet that would tell which it is.
    """
    treat, axes = planner(method, **settings), resolve_axes(image.shape, declared.axes)
    empty = declared.source(as_image(np.broadcast_to(np.zeros((), image.dtype), image.shape)), axes)
    choice, layout = Choice.of(image.shape, axes, declared.across), Layout(axes)
    within = [axis for axis, letter in enumerate(axes) if letter in "YXS"]
    if any(image.numblocks[axis] > 1 for axis in within):
        image = image.rechunk({axis: -1 if axis in within else 1 for axis in range(image.ndim)})
    marks = declared.ignore
    if marks is not None:
        marks = marks if isinstance(marks, da.Array) else da.from_array(np.asarray(marks))
        marks = spread_marks(marks, image.shape, axes).rechunk(image.chunks)
    plain = replace(declared, ignore=None, defects=None, noise=None)
    treatments = delayed(list)(
        [
            delayed(partial(_treat, treat, plain, stated, choice.gathered()))(
                _sample(layout.samples(image)[n], choice.numbers),
                None if marks is None else _sample(layout.samples(marks)[n], choice.numbers),
            )
            for n, stated in enumerate(declared.stated(image.shape, axes))
        ]
    )
    reaches = settings.get("strength") != 0 and (
        uses_neighbours(method) or method in KINDS or settings.get("also")
    )
    depths = {run.line.axis: MOST_SPAN for run in choice.runs if reaches}
    chunks = tuple(_at_least(depths.get(n, 1), sizes) for n, sizes in enumerate(image.chunks))
    depths = {axis: depth for axis, depth in depths.items() if len(chunks[axis]) > 1}

    def overlapping(array: Any) -> Any:
        array = _again_after(array, treatments).rechunk(chunks)
        return da.overlap.overlap(array, depths, "none", allow_rechunk=False) if depths else array

    threads = thread_count(1 if threads is None and max(map(len, chunks)) > 1 else threads)
    return da.map_blocks(
        partial(_restore, plain, axes, chunks, depths, threads),
        overlapping(image),
        None if marks is None else overlapping(marks),
        treatments,
        chunks=chunks,
        meta=da.utils.meta_from_array(image, dtype=empty.result_dtype),
    ).rechunk(image.chunks)


def _at_least(least: int, sizes: Sequence[int]) -> tuple[int, ...]:
    """Chunks along one axis, joined until none is smaller than that."""
    joined = [0]
    for size in sizes:
        joined[-1] += size
        joined += [0] * (joined[-1] >= least)
    return (*joined[:-2], sum(joined[-2:]))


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


def _sample(pixels: Any, numbers: Sequence[int]) -> Any:
    counts = pixels.shape[:-3]
    return da.stack([pixels[tuple(map(int, np.unravel_index(n, counts)))] for n in numbers])


def _treat(
    treat: Planner, declared: Declared, stated: Stated, choice: Choice, sample: Image, marks: Any
) -> list[Treatment]:
    """One treatment for the channel, or one for each site of a mosaic."""
    _, channels = survey(declared.source(sample, "TYXS", marks), [stated], choice, True)
    return [treat(channel) for channel in channels]


def _restore(
    declared: Declared,
    axes: str,
    chunks: Sequence[Sequence[int]],
    depths: dict[int, int],
    threads: int,
    chunk: Image,
    marks: Any,
    treatments: Sequence[Sequence[Treatment]],
    block_id: Sequence[int] = (),
) -> Image:
    """The chunk without its overlap, which is read and not cleaned."""
    starts = [depths.get(axis, 0) * bool(block) for axis, block in enumerate(block_id)]
    sizes = [each[block] for each, block in zip(chunks, block_id, strict=True)]
    inner = tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))
    along_c = axes.find("C")
    first = sum(chunks[along_c][: block_id[along_c]]) - starts[along_c] if along_c >= 0 else 0
    source = replace(declared.source(chunk, axes, marks), mosaic=len(treatments[0]) > 1)
    is_inner = np.zeros([1 if a in "YXS" else n for a, n in zip(axes, chunk.shape, strict=True)])
    is_inner[inner] = 1
    wanted = Layout(axes).samples(is_inner).reshape(source.shape[:2]).repeat(len(source.sites), 0)
    own = [treatment for channel in treatments[first:] for treatment in channel]
    ((_, after),) = restore_frames(source, own, [0], threads=threads, only=wanted.item)
    return masked_like(after[inner].copy() if depths else after, chunk, inner)
