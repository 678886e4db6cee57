"""The detector and the repair of cosmic-ray tracks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from denoise_lib.core.picture import Picture
from denoise_lib.damage.kind import Kind, Remedy, Sampled
from denoise_lib.damage.tracks.census import (
    Census,
    is_plain,
    lone_lines,
    outnumber_dark_ones,
    take_census,
)
from denoise_lib.damage.tracks.frame import Frame
from denoise_lib.damage.tracks.hits import repair_hits
from denoise_lib.damage.tracks.witnesses import witnesses_among
from denoise_lib.diagnosis.value import Finding

SEARCHED_SIDE, SEARCHED_PIXELS = 2048, 2**22
"""The diagnosis searches so much of a frame's middle, and so many pixels in all."""


class _Seen(NamedTuple):
    census: Census
    is_proven: bool
    is_whole: bool
    """Whether all of the frame was searched."""


def detect(sampled: Sampled) -> Finding | None:
    """In the first of the sampled frames that has any."""
    if not (seen := _search(sampled)):
        return None
    count, where = seen.census.tracks, "frame" if sampled.count > 1 else "picture"
    tracks = f"{count:,} cosmic-ray track{'s' * (count > 1)}"
    reasons = [
        f"{'One' if sampled.count > 1 else 'The'} {where} has "
        f"{'a bright line that is' if count == 1 else f'{count:,} bright lines that are'} sharper "
        f"than its optics allow, up to {seen.census.longest} pixels long. "
        f"{seen.census.optics.description}",
        *["Other frames show the same scene without them."] * seen.is_proven,
    ]
    words = tracks if sampled.count == 1 and seen.is_whole else "cosmic-ray tracks"
    return Finding("tracks", words, seen.is_proven, tuple(reasons))


def remedy(sampled: Sampled, is_asked: bool) -> Remedy:
    """Each picture is searched for its own."""
    seen = None if is_asked else _search(sampled)
    others = " and that the frames beside it do not show" * sampled.has_neighbours
    explanation = (
        f"A hit is what is sharper than the picture's own points of light{others}. Its pixels are "
        f"filled from their surroundings{', or from those frames' * sampled.has_neighbours}."
    )
    shortest = seen.census.shortest if seen else 1
    repair = partial(repair_hits, needs_proof=not is_asked, shortest=shortest)
    return Remedy("Remove cosmic-ray tracks", explanation, repair)


def _search(sampled: Sampled) -> _Seen | None:
    """A frame whose tracks are proven, or else one that has any."""
    found, searched = None, 0
    for picture, others in _with_others(sampled):
        part = _middle(picture)
        searched += part.values[..., 0].size
        if seen := _look(part, [_middle(other) for other in others]):
            found = _Seen(*seen, is_whole=part.values.shape == picture.values.shape)
        if searched >= SEARCHED_PIXELS or (found and (found.is_proven or not others)):
            break
    return found


def _look(picture: Picture, others: Sequence[Picture]) -> tuple[Census, bool] | None:
    """At one colour: its tracks, and whether the others prove them."""
    colour = picture.values.shape[-1] // 2
    by_itself = is_plain(picture, colour)
    still = [other for other in others[-1:] if is_plain(picture, colour, other)]
    if not (by_itself or still):
        return None
    frame = Frame.of(picture, colour)
    by_itself = by_itself and outnumber_dark_ones(lone_lines(frame), frame)
    changes = (frame.holding(frame.plane - Frame.of(each, colour, frame).plane) for each in still)
    if not (by_itself or any(map(lone_lines, changes))):
        return None
    witnesses = witnesses_among(frame, (Frame.of(other, colour, frame) for other in others))
    census = take_census(frame, witnesses) if witnesses or by_itself else None
    return (census, bool(witnesses)) if census else None


def _with_others(sampled: Sampled) -> Iterator[tuple[Picture, list[Picture]]]:
    """Each frame, with the ones before and after it if they may serve."""
    pictures = sampled.read(range(sampled.count))
    before, own = None, next(pictures, None)
    while own:
        after = next(pictures, None)
        yield own, [each for each in (before, after) if each and sampled.has_neighbours]
        before, own = own, after


def _middle(picture: Picture) -> Picture:
    starts = (max(length - SEARCHED_SIDE, 0) // 2 for length in picture.values.shape[:2])
    region = tuple(slice(start, start + SEARCHED_SIDE) for start in starts)
    valid = None if picture.valid is None else picture.valid[region]
    return replace(picture, values=picture.values[region], valid=valid)


TRACKS = Kind("tracks", "Removes cosmic-ray tracks, and changes no other value", detect, remedy)
