"""Show the impulse repair's work: one pixel's story, and every sample's probability of a hit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Planes
from denoise_lib.core.axes import pictures
from denoise_lib.core.errors import InputError
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.progress import Progress, silent
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import HALO, infer, mend, restored
from denoise_lib.impulse.repair.prediction import DIAGONAL
from denoise_lib.pipeline import defects
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.tiles import tile_grid

SHOWN_REACH = 3

Values = NDArray[np.float64]


@dataclass(frozen=True)
class PixelStory:
    """How one pixel was judged, in the image's own values, with an entry per colour sample."""

    value: Values
    predicted: Values
    """What its neighbours said."""
    spread: Values
    """How far from that a clean value typically lies there."""
    probability: Values
    """That an impulse hit the sample."""
    repaired: Values
    recurs: bool
    """Whether it was spared because its colour recurs nearby."""
    impulses: Impulses
    """What the survey found. If they are smeared, the brightness alone was judged."""
    before: Image
    after: Image
    """The pixel and those around it, as (rows, columns, colours)."""
    centre: tuple[int, int]
    """Its place among them."""


def explain_pixel(job: Job, row: int, column: int, strength: float = 1.0) -> PixelStory:
    """Why the method ``impulse`` did what it did to a pixel of a single grey or colour picture.

    >>> flat = np.full((9, 9), 100, np.uint8)
    >>> explain_pixel(Job(flat), 4, 4).predicted.round().tolist()
    [100.0]
    """
    views = job.layout.channels(np.asarray(job.image))
    *planes, height, width, colours = views.shape
    if np.prod(planes) > 1:
        raise InputError("Pixels are explained in single pictures. Pass one plane of this stack.")
    if not (0 <= row < height and 0 <= column < width):
        raise InputError(f"Row {row}, column {column} is outside this {width}×{height} picture.")
    picture, (channel,) = views.reshape(height, width, colours), job.channels
    impulses, scale = channel.impulses, channel.scale
    shown = tuple(slice(max(at - SHOWN_REACH, 0), at + SHOWN_REACH + 1) for at in (row, column))
    levels, inner = _with_halo(channel, picture, shown)
    centre = row - shown[0].start, column - shown[1].start

    def at_centre(part: Planes) -> Values:
        there = part[..., inner[0].start + centre[0], inner[1].start + centre[1]]
        return np.broadcast_to(there, colours).astype(np.float64)

    inference = infer(levels, impulses, strength)
    unflatten, unit = inference.sheet.picture, impulses.unit * scale.unit
    variance = inference.covariance[DIAGONAL[: len(inference.hit)], :]
    mended = restored(levels, inference, strength)[:, *inner]
    after = scale.put_back(picture[shown], levels[:, *inner], mended)
    return PixelStory(
        value=picture[row, column].astype(np.float64),
        predicted=scale.low + unit * at_centre(unflatten(inference.prediction)),
        spread=unit * np.sqrt(at_centre(unflatten(variance))),
        probability=at_centre(unflatten(inference.hit)),
        repaired=after[centre].astype(np.float64),
        recurs=bool(at_centre(unflatten(inference.prior.spared))[0]),
        impulses=impulses,
        before=picture[shown],
        after=after,
        centre=centre,
    )


def probability_map(job: Job, strength: float = 1.0, progress: Progress = silent) -> Image:
    """The probability that an impulse hit each sample: float32, in the image's shape.

    It is 0 for alpha and NaNs, and everywhere in an image that has no impulses.
    """
    image = np.asarray(job.image)
    probability = np.zeros(image.shape, np.float32)
    views = zip(job.channels, *map(job.layout.channels, (image, probability)), strict=True)
    tiles = [
        (channel, picture, target, region)
        for channel, sources, targets in views
        if channel.impulses.density
        for picture, target in zip(pictures(sources), pictures(targets), strict=True)
        for region in tile_grid(picture.shape[0], picture.shape[1], ())
    ]
    for done, (channel, picture, target, region) in enumerate(tiles):
        progress(done / len(tiles))
        levels, inner = _with_halo(channel, picture, region)
        hit = mend(levels, channel.impulses, strength).probability[:, *inner]
        target[region] = np.moveaxis(hit, 0, -1).clip(0, 1) * np.isfinite(picture[region])
    progress(1.0)
    return probability


def _with_halo(
    channel: Channel, picture: Image, region: tuple[slice, ...]
) -> tuple[Planes, tuple[slice, ...]]:
    """A region and all that bears on it, in levels; and where in that the region lies."""
    outer = tuple(slice(max(span.start - HALO, 0), span.stop + HALO) for span in region)
    inner = tuple(
        slice(min(span.start, HALO), span.stop - max(span.start - HALO, 0)) for span in region
    )
    source = defects.mend(picture, outer, channel.defects)
    return fill_gaps(channel.scale.to_levels(source)), inner
