"""Show the impulse repair's work: one pixel's story, and every sample's probability of a hit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Mask, Planes
from denoise_lib.core.errors import InputError
from denoise_lib.core.gaps import fill_gaps
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.progress import Progress, silent
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import ALIGNMENT, HALO, infer, mend
from denoise_lib.impulse.repair.prediction import DIAGONAL
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defects import cut
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.planner import planner
from denoise_lib.pipeline.tiles import tile_grid, within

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
    """Say why the method ``impulse`` did what it did to a pixel.

    Parameters
    ----------
    job : Job
        On a single grey or colour picture.
    row, column : int
        The pixel, counted from 0.
    strength : float, optional
        As for ``denoise``.

    Returns
    -------
    story : PixelStory
        With an entry for each colour in ``value``; ``predicted`` by the neighbours; the ``spread``
        of clean values around that; the ``probability`` of a hit; and the ``repaired`` value.

    Examples
    --------
    >>> flat = np.full((9, 9), 100, np.uint8)
    >>> explain_pixel(Job(flat), 4, 4).predicted.round().tolist()
    [100.0]
    """
    channels, planes, height, width, colours = job.source.shape
    if channels * planes > 1:
        raise InputError("Pixels are explained in single pictures. Pass one plane of this stack.")
    if not (0 <= row < height and 0 <= column < width):
        raise InputError(f"Row {row}, column {column} is outside this {width}×{height} picture.")
    period = 2 if job.source.mosaic else 1  # in a mosaic, its neighbours are those of its colour
    placed = job.pictures[row % period * period + column % period]
    picture, channel, place = (
        placed.picture,
        job.channel_of(placed),
        (row // period, column // period),
    )
    impulses, scale = channel.impulses, channel.scale
    rows, columns = (slice(max(at - SHOWN_REACH, 0), at + SHOWN_REACH + 1) for at in place)
    levels, judged, inner = _with_halo(channel, picture, shown := (rows, columns))
    centre = place[0] - rows.start, place[1] - columns.start

    def at_centre(part: Planes) -> Values:
        there = part[..., inner[0].start + centre[0], inner[1].start + centre[1]]
        return np.broadcast_to(there, colours).astype(np.float64)

    inference = infer(levels, impulses, strength)
    unflatten, unit = inference.sheet.picture, impulses.unit * scale.unit
    variance = inference.covariance[DIAGONAL[: len(inference.hit)], :]
    after = planner("impulse", strength=strength)(channel).restore(
        picture, shown, picture.values.dtype
    )
    return PixelStory(
        value=picture.values[place].astype(np.float64),
        predicted=scale.low + unit * at_centre(unflatten(inference.prediction)),
        spread=unit * np.sqrt(at_centre(unflatten(variance))),
        probability=at_centre(unflatten(inference.hit) * judged),
        repaired=after[centre].astype(np.float64),
        recurs=bool(at_centre(unflatten(inference.prior.spared))[0]),
        impulses=impulses,
        before=picture.values[shown],
        after=after,
        centre=centre,
    )


def probability_map(job: Job, strength: float = 1.0, progress: Progress = silent) -> Image:
    """The probability that an impulse hit each value.

    Parameters
    ----------
    job : Job
        On a picture or a stack.
    strength, progress : optional
        As for ``denoise``.

    Returns
    -------
    probability : ndarray of float32
        In the image's shape. It is 0 for alpha and for values that are not valid, and everywhere
        in a plane without impulses.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> noisy, hit = dl.corrupt(dl.sample("chelsea", 128), dl.ImpulseNoise("salt", 0.1), rng=0)
    >>> bool(probability_map(Job(noisy))[hit].mean() > 0.9)
    True
    """
    probability = np.zeros(job.image.shape, np.float32)
    for number, placed in enumerate(job.pictures):
        channel, target = job.channel_of(placed), job.layout.channels(probability)[placed.place]
        regions = (
            tile_grid(target.shape[0], target.shape[1], ()) if channel.impulses.density else []
        )
        for done, region in enumerate(regions):
            progress((number + done / len(regions)) / len(job.pictures))
            levels, judged, inner = _with_halo(channel, placed.picture, region)
            hit = mend(levels, channel.impulses, strength).probability * judged
            target[region] = np.moveaxis(hit[:, *inner], 0, -1).clip(0, 1)
    progress(1.0)
    return probability


def _with_halo(channel: Channel, picture: Picture, region: Region) -> tuple[Planes, Mask, Region]:
    """A region and all that bears on it, in levels; which of those samples the repair may change;
    and where among them the region lies."""
    rows, columns = (
        slice(max(s.start - HALO, 0) // ALIGNMENT * ALIGNMENT, s.stop + HALO) for s in region
    )
    levels = cut(picture, outer := (rows, columns), channel.defects).levels(channel.scale)
    judged, points = ~np.isnan(levels), channel.still.points
    if points:
        judged &= ~points.among(levels, outer)
    return fill_gaps(levels), judged, within(region, outer)
