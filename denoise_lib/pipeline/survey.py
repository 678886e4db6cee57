"""The first look at an image: whether it is a mosaic, its channels, and which planes differ."""

from collections.abc import Sequence
from dataclasses import replace

from denoise_lib.core.progress import Progress, silent
from denoise_lib.diagnosis.mosaic import looks_like_mosaic
from denoise_lib.pipeline.channel import Channel, Stated
from denoise_lib.pipeline.sample import Sample, sampled_planes
from denoise_lib.pipeline.source import Source

NAMED_PLANES = 5


def survey(
    source: Source, stated: Sequence[Stated], is_in_memory: bool, progress: Progress = silent
) -> tuple[Source, list[Channel]]:
    """``stated`` has an entry for each channel along C. A mosaic gives four channels for its one.

    Only a single grey channel can be a mosaic: a developed frame often keeps its header.
    """
    _, planes, height, width, colours = source.shape
    is_mosaic = source.mosaic is not False and stated[0].count == colours == 1 < min(height, width)
    if is_mosaic and source.mosaic is None:
        numbers = sampled_planes(planes, height * width)
        ((_, _, middle),) = source.read([0], [numbers[len(numbers) // 2]])  # the first may be dark
        is_mosaic = looks_like_mosaic(stated[0].examine(middle))
    source = replace(source, mosaic=is_mosaic)
    if is_mosaic:
        marks = stated[0].defect_map
        stated = [
            replace(stated[0], number=n, count=4, defect_map=None if marks is None else marks[site])
            for n, site in enumerate(source.sites)
        ]
    sample = Sample(source, is_in_memory)
    channels = [Channel(sample.planes(n), each) for n, each in enumerate(stated)]
    if len(sample.numbers) < planes:
        for channel in channels:
            channel.odd_planes = []
        for done, (number, plane, values) in enumerate(source.read_all(), 1):
            channel = channels[number]
            if channel.norm and not channel.norm.fits(channel.stated.examine(values)):
                channel.odd_planes.append(plane)
            progress(done / (planes * len(channels)))
    progress(1.0)
    return source, channels


def remarks(source: Source, channels: Sequence[Channel], is_noisy: bool) -> list[str]:
    """What the survey found, in sentences."""
    found = ["The channels are the four sites of a Bayer mosaic."] if source.mosaic else []
    if (filled := sum(channel.filled for channel in channels) / len(channels)) and is_noisy:
        share = f"{filled:.0%}" if filled >= 0.01 else "Under 1%"
        found.append(f"{share} of the pixels are a fill of one value, which is left as it is.")
    if odd := sorted({plane for channel in channels for plane in channel.odd_planes}):
        found.append(odd_words(odd))
    return found


def odd_words(planes: Sequence[int]) -> str:
    """That these planes differ. They are counted from 1.

    >>> odd_words([1, 6])
    'Planes 2, 7 have another noise or range, and are measured one by one.'
    """
    if len(planes) == 1:
        return f"Plane {planes[0] + 1} has another noise or range, and is measured by itself."
    names = ", ".join(str(plane + 1) for plane in planes[:NAMED_PLANES])
    more = f" and {len(planes) - NAMED_PLANES:,} more" * (len(planes) > NAMED_PLANES)
    return f"Planes {names}{more} have another noise or range, and are measured one by one."
