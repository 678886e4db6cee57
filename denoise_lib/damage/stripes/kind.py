"""The detector and the repair of stripes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from denoise_lib.core.arrays import Mask
from denoise_lib.core.inpainting import inpaint
from denoise_lib.core.picture import EVERYWHERE, Picture
from denoise_lib.core.ranges import Scale
from denoise_lib.damage.kind import Kind, Remedy, Repair, Sampled
from denoise_lib.damage.stripes.direction import Direction
from denoise_lib.damage.stripes.look import (
    CLOSER_ROWS,
    FADING,
    FAINTLY_STANDS_OUT,
    LEAST_SIDE,
    STEADY,
    Look,
    Sample,
    broken_spans,
    look,
    look_for_stripes,
    may_be_dead,
)
from denoise_lib.damage.stripes.pattern import Pattern
from denoise_lib.damage.stripes.proof import is_sharp, proof
from denoise_lib.diagnosis.value import Finding

MEASURED_ROWS, FADING_ROWS = 1024, 2048
"""Of longer lines, evenly spaced rows are measured."""

ASKED_STEADY, ASKED_FADING = 0.003, 0.16
"""When the repair was asked for, it takes less to find stripes than it does to name them."""

NAMED_LINES = 5


def detect(sampled: Sampled) -> Finding | None:
    """In the middle frame. Two others may prove them."""
    (middle,) = sampled.read([sampled.count // 2])
    if not (looks := look_for_stripes(middle := _unmapped(middle, sampled.defects), sampled.scale)):
        return None
    proofs: list[str | None] = [None]
    if sampled.count > 1:
        numbers = [sampled.count // 8, sampled.count - 1 - sampled.count // 8]
        frames = [_unmapped(frame, sampled.defects) for frame in sampled.read(numbers)]
        proofs = [proof(each, frames, sampled.scale) for each in looks]
    reasons = [why for each in looks for why in _reasons(each)]
    reasons += [why for why in dict.fromkeys(proofs) if why and all(proofs)]
    words = " and ".join(map(_words, looks))
    samples = (Sample.of(middle, sampled.scale, each.direction.axis, CLOSER_ROWS) for each in looks)
    if not all(proofs) and not any(map(is_sharp, samples)):
        words += ", which may belong to the scene"
        reasons.append("Nothing shows them to be finer than optics can draw, so they may be real.")
    return Finding("stripes", words, all(proofs), tuple(reasons))


def remedy(sampled: Sampled, is_asked: bool) -> Remedy:
    """Measure what all the frames share."""
    (middle,) = sampled.read([sampled.count // 2])
    middle, scale = _unmapped(middle, sampled.defects), sampled.scale
    named = {each.direction.axis: each for each in look_for_stripes(middle, scale)}
    axes = [0, 1] if is_asked and min(middle.values.shape[:2]) >= LEAST_SIDE else [*named]
    fixed = []
    for axis, pool in zip(axes, _pools(sampled, axes), strict=True):
        if not is_asked:
            pattern = Pattern.steady(pool, Direction(axis), scale)
            lone = look(pool, axis, FAINTLY_STANDS_OUT).lone
            fixed.append(pattern if named[axis].is_striped else pattern.only(lone))
        elif found := _suspected(pool, axis, named):
            named[axis] = found
            fixed.append(Pattern.steady(pool, found.direction, scale))
    explanation = (
        "Each line's offset and gain are measured against the lines beside it, where the picture "
        f"is flattest{', once for all the frames' * (sampled.count > 1)}, and taken off. "
        "A dead line is filled from its surroundings."
        f"{' Stripes that fade are measured piece by piece.' * is_asked}"
    )
    patterns = [pattern for pattern in fixed if not pattern.is_empty]
    repair = _Destriper(patterns, scale, sampled.defects, axes, sampled.count > 1, is_asked)
    return Remedy("Remove stripes", explanation, repair)


def _suspected(pool: Sample, axis: int, named: dict[int, Look]) -> Look | None:
    """What a closer look finds. Stripes along the other axis make it harder to convince."""
    if 1 - axis not in named or not named[1 - axis].direction.slope:
        closer = look(pool, axis, FAINTLY_STANDS_OUT)
        has_lone = len(closer.lone) or any(broken_spans(plane).any() for plane in pool.levels)
        if closer.steady > (STEADY / 2 if named else ASKED_STEADY) or (has_lone and not named):
            return closer
    return named.get(axis)


@dataclass(frozen=True, eq=False)
class _Destriper:
    """Takes off the fixed patterns, and then any stripes that the picture has for itself."""

    fixed: Sequence[Pattern]
    scale: Scale
    defects: Mask | None
    axes: Sequence[int]
    is_stack: bool
    is_asked: bool

    def __call__(self, picture: Picture, beside: Sequence[Picture] = ()) -> Repair | None:
        now, done = picture, []
        for pattern in self.fixed:
            now = pattern.removed(now)
            done.append(pattern)
        for axis in self.axes:
            if self.is_stack and (own := self._own(now, axis, done)):
                sample = self._sample(now, axis, MEASURED_ROWS, done)
                done.append(Pattern.steady(sample, own.direction, self.scale))
                now = done[-1].removed(now)
            if self.is_asked and _fades(seen := self._look(now, axis, done), done):
                sample = self._sample(now, axis, FADING_ROWS, done)
                done.append(Pattern.fading(sample, seen.direction, self.scale))
                now = done[-1].removed(now)
        if all(pattern.is_empty for pattern in done):
            return None
        if (dead := _dead_lines(done, picture)) is not None:
            now = _mended(now, dead, self.defects)

        def reason(row: int, column: int) -> str | None:
            if not (change := np.nansum(now.values[row, column] - picture.values[row, column])):
                return None
            if dead is not None and dead[row, column].any():
                return "Its line is dead or erratic, so it was filled from the lines beside it."
            return f"Taking off its stripe moved it by {change / now.values.shape[2]:+.3g}."

        return Repair(now.values, reason, now.valid)

    def _own(self, picture: Picture, axis: int, done: Sequence[Pattern]) -> Look | None:
        """A frame's own stripes. Unless it was asked for, a lone line may be passing through."""
        seen = look(sample := self._sample(picture, axis, CLOSER_ROWS, done), axis)
        if self.is_asked:
            return seen if seen.is_striped or len(seen.lone) else None
        is_read_out = seen.steady > STEADY and not seen.direction.slope and is_sharp(sample)
        return seen if is_read_out else None

    def _look(self, picture: Picture, axis: int, done: Sequence[Pattern]) -> Look:
        return look(self._sample(picture, axis, CLOSER_ROWS, done), axis)

    def _sample(self, picture: Picture, axis: int, rows: int, done: Sequence[Pattern]) -> Sample:
        picture = _unmapped(_unmapped(picture, self.defects), _dead_lines(done, picture))
        return Sample.of(picture, self.scale, axis, rows)


def _fades(seen: Look, done: Sequence[Pattern]) -> bool:
    """Once stripes have been found, lines in another direction are more likely the scene's."""
    own = seen.direction
    others = (each.direction for each in done if not each.is_empty)
    agrees = all(way.axis == own.axis and abs(way.slope - own.slope) < 0.05 for way in others)
    return seen.fading > (ASKED_FADING if agrees else FADING)


def _unmapped(picture: Picture, marks: Mask | None) -> Picture:
    """With gaps where values are known to be bad."""
    if marks is None or not marks.any():
        return picture
    valid = ~marks if picture.valid is None else picture.valid & ~marks
    return replace(
        picture, valid=valid, fills=None if picture.fills is None else picture.fills & ~marks
    )


def _dead_lines(patterns: Sequence[Pattern], picture: Picture) -> Mask | None:
    if not any(pattern.dead.any() for pattern in patterns):
        return None
    dead = np.zeros(picture.values.shape, bool)
    for pattern in patterns:
        turned = pattern.direction.turned(dead)
        for line, colour in np.argwhere(pattern.dead.any(axis=0)):
            turned[slice(*pattern.dead[:, line, colour]), line, colour] = True
    return dead


def _mended(picture: Picture, dead: Mask, defects: Mask | None) -> Picture:
    """With the dead lines filled, and valid. ``picture`` has values of its own, which change."""
    if picture.valid is not None:
        valid = picture.valid | (dead & may_be_dead(picture, EVERYWHERE))
        picture, dead = replace(picture, valid=valid), dead & valid
    places = np.nonzero(dead)
    picture.values[places] = inpaint(picture, dead if defects is None else dead | defects, places)
    return picture


def _pools(sampled: Sampled, axes: Sequence[int]) -> list[Sample]:
    """For each axis, rows from all the frames, in their order along the lines."""
    most, each = max(MEASURED_ROWS // sampled.count, 4 * LEAST_SIDE), []
    for number, frame in enumerate(sampled.read(range(sampled.count))):
        frame, phase = _unmapped(frame, sampled.defects), number / sampled.count
        each.append([Sample.of(frame, sampled.scale, axis, most, phase) for axis in axes])
    return [Sample.joined(samples) for samples in zip(*each, strict=True)]


def _words(found: Look) -> str:
    count, direction = len(found.lone), found.direction
    lone = f"{count} hot or dead {direction.line}{'s' * (count > 1)}"
    if not found.is_striped:
        return f"{Direction(direction.axis).stripes} ({lone})"
    return direction.stripes + " that fade along their length" * (found.steady <= STEADY)


def _reasons(found: Look) -> list[str]:
    reasons, line = [], found.direction.line
    if found.is_striped:
        far = "from one end of the picture to the other" if found.steady > STEADY else "for long"
        reasons.append(f"Many lines stay brighter or darker than those beside them {far}.")
    if len(found.lone):
        names = ", ".join(map(str, found.lone[:NAMED_LINES]))
        more = f" and {len(found.lone) - NAMED_LINES} more" * (len(found.lone) > NAMED_LINES)
        reasons.append(f"Unlike its neighbours over most of its length: {line} {names}{more}.")
    return reasons


STRIPES = Kind(
    "stripes", "Removes stripes, and mends hot and dead rows and columns", detect, remedy
)
