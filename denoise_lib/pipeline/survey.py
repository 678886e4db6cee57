"""The first look at an image: whether it is a mosaic, its channels, and which planes differ."""

from collections.abc import Sequence
from dataclasses import replace

from denoise_lib.core.progress import Progress, silent
from denoise_lib.diagnosis.mosaic import looks_like_mosaic
from denoise_lib.noise.spectrum import BLOCK
from denoise_lib.pipeline.channel import Channel, Stated
from denoise_lib.pipeline.sample import Choice, Sample
from denoise_lib.pipeline.source import Source

NAMED_PLANES = 5


def survey(
    source: Source,
    stated: Sequence[Stated],
    choice: Choice,
    is_in_memory: bool,
    progress: Progress = silent,
    every_plane: bool = True,
) -> tuple[Source, list[Channel]]:
    """``stated`` has an entry for each channel along C. A mosaic gives four channels for its one.

    Only a single grey channel can be a mosaic: a developed frame often keeps its header.
    """
    _, planes, height, width, colours = source.shape
    is_mosaic = source.mosaic is not False and stated[0].count == colours == 1 < min(height, width)
    if is_mosaic and source.mosaic is None:
        numbers = choice.spread
        ((_, _, middle),) = source.read([0], [numbers[len(numbers) // 2]])  # the first may be dark
        is_mosaic = looks_like_mosaic(stated[0].examine(middle))
    source = replace(source, mosaic=is_mosaic)
    if is_mosaic:
        marks = stated[0].defect_map
        stated = [
            replace(stated[0], number=n, count=4, defect_map=None if marks is None else marks[site])
            for n, site in enumerate(source.sites)
        ]
    sample = Sample(source, is_in_memory, choice.numbers)
    runs = [] if is_mosaic and min(height, width) < 2 * BLOCK else choice.runs
    channels = [
        Channel(
            sample.planes(n, choice.spread),
            each,
            runs=[(line, sample.planes(n, numbers)) for line, numbers in runs],
        )
        for n, each in enumerate(stated)
    ]
    if len(choice.spread) < planes:
        for channel in channels:
            channel.odd_planes = [choice.spread[n] for n in channel.odd_planes if not every_plane]
    if len(choice.spread) < planes and every_plane:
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
    if is_noisy:
        found += dict.fromkeys(filter(None, (_likeness(c.without(proven=True)) for c in channels)))
    if odd := sorted({plane for channel in channels for plane in channel.odd_planes}):
        found.append(odd_words(odd))
    return found


def _likeness(channel: Channel) -> str:
    """What its planes have to do with each other."""
    if not channel.runs or not channel.grain.sigma:
        return ""
    if channel.shares_noise:
        return "Planes share their noise, as repeated or interpolated frames do; those do not mix."
    if not (line := channel.line):
        return "The planes are not alike, so each is cleaned alone."
    if line.step > 1:
        return f"{line.step} kinds of plane take turns, and only those of one kind mix."
    return f"Neighbouring planes {line.where} serve each other where they are alike."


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
