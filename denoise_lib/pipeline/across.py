"""The axes along which planes may be neighbours, and the runs of planes that are tried there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from denoise_lib.core.errors import InputError
from denoise_lib.gaussian.sequence.members import REACH
from denoise_lib.noise.spectrum import BLOCK
from denoise_lib.pipeline.settings import check

APART = "CMPR"
"""Channels, a mosaic's tiles, positions and regions. They mix only if ``across`` names them."""

RUN_PLANES, RUNS = 9, 2

WINDOW_SAMPLES = 2**28
"""A plane and its neighbours hold no more together, so a very large one has fewer neighbours."""

NAMES = {"T": "in time", "Z": "in depth", "E": "in wavelength", "C": "along the channels"}


@dataclass(frozen=True)
class Line:
    """Where a plane's neighbours lie."""

    axis: int
    """Among all the image's axes."""
    letter: str
    step: int = 1
    reach: int = REACH
    """How many steps there are to each side."""
    is_named: bool = False
    """Whether the user chose the axis, so that a sample of planes cannot rule it out."""

    @property
    def where(self) -> str:
        """Such as "in time"."""
        return NAMES.get(self.letter, "in the stack")


class Run(NamedTuple):
    """Consecutive planes of a channel, by their numbers. Along C there are none to try."""

    line: Line
    planes: list[int]


def candidates(shape: Sequence[int], axes: str, across: str | None) -> list[Line]:
    """The axes that ``across`` allows, with as many neighbours as planes of this size can have."""
    check(across=across)
    stacked = [letter for letter in axes if letter not in "YXS"]
    if stacked and (absent := [each for each in (across or "").upper() if each not in stacked]):
        raise InputError(
            f"across={across!r} names {absent[0]}, but the planes of this image, whose axes are "
            f'{axes}, lie along {" and ".join(stacked)}. Name that, or "" to clean each alone.'
        )
    sizes = dict(zip(axes, shape, strict=True))
    samples = sizes["Y"] * sizes["X"] * sizes.get("S", 1)
    reach = min((WINDOW_SAMPLES // max(samples, 1) - 1) // 2, REACH)
    if reach < 1 or min(sizes["Y"], sizes["X"]) < BLOCK:
        return []
    allowed = set(stacked) - set(APART) if across is None else set(stacked) & set(across.upper())
    return [
        Line(axis, letter, 1, reach, across is not None)
        for axis, letter in enumerate(axes)
        if letter in allowed and shape[axis] > 1
    ]


def plane_stride(shape: Sequence[int], axes: str, axis: int) -> int:
    """How far apart the numbers of a channel's planes are along an axis."""
    later = zip(shape[axis + 1 :], axes[axis + 1 :], strict=True)
    return math.prod(length for length, letter in later if letter not in "CYXS")


def sampled_runs(shape: Sequence[int], axes: str, across: str | None) -> list[Run]:
    """A run or two along each axis that is allowed, away from the ends of all the axes."""
    runs, others = [], [axis for axis, letter in enumerate(axes) if letter not in "CYXS"]
    for line in candidates(shape, axes, across):
        if line.letter == "C":
            runs.append(Run(line, []))
            continue
        length, stride = shape[line.axis], plane_stride(shape, axes, line.axis)
        planes, count = min(length, RUN_PLANES), min(max(length // RUN_PLANES, 1), RUNS)
        for place in range(1, 2 * count, 2):
            middles = {axis: shape[axis] * place // (2 * count) for axis in others}
            middles[line.axis] -= planes // 2
            first = sum(at * plane_stride(shape, axes, axis) for axis, at in middles.items())
            runs.append(Run(line, list(range(first, first + planes * stride, stride))))
    return runs
