"""Check a result against its input: is the light kept, and was only noise removed?

Each tile adds to a few sums as it is finished, so a stack of any length needs no more memory.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.picture import Picture, Region
from denoise_lib.damage.kind import unrepaired
from denoise_lib.pipeline.catalogue import find_method
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.job import Plan
from denoise_lib.pipeline.method import Method
from denoise_lib.pipeline.next_plane import holds_middle, next_plane_trial
from denoise_lib.pipeline.treatment import Treatment, converted

MOST_LIGHT = 0.01
"""A larger change in total light fails, unless something that was done explains it."""

BLOCK, LEAST_BLOCK = 32, 16
"""Structure is looked for in squares of the first side; a picture under the second has none."""

LEEWAY = 0.15
"""How far wrong the measured correlation of the noise may be, as a share of the way to 1."""

SURE = 3.5
"""In standard errors. Pure noise passes this in about one block of 2,000."""

MOST_STRUCTURE = 0.02
"""A larger share of blocks with structure fails."""

TRIED_EVERY, MOST_REPEATED = 8, 0.25
"""One plane in so many is checked by the next. If that shows a larger share of what was removed,
it fails: at a half, the result is no nearer the truth than the noisy plane."""

IMPULSE_SIGMAS = 3
"""A repaired impulse counts as no more than so much grain, or it would drown all else."""

FLOAT_ADVICE = (
    "Whole numbers are too coarse for this result, since rounding puts noise back. "
    'To keep it all, use --float, which is dtype="float32" in Python.'
)


@dataclass(frozen=True)
class Checks:
    """What a run verified of its own result. Each figure is that of the worst channel."""

    light_change: float = 0.0
    """The change in the sum of the valid values, as a share of the sum of their sizes."""
    mean_change: float = 0.0
    """The change in their mean, in the image's own values. Unlike a share, it ignores an offset."""
    structure: float | None = None
    """The share of blocks in which what was removed shows structure; None if none was checked."""
    wants_float: bool = False
    """Whether integers are too coarse to hold the result well."""
    passed: bool = True
    """Whether the light is kept or its change explained, and hardly any structure was removed."""
    findings: tuple[str, ...] = field(default=("No value was changed.",), repr=False)
    """The same in words, a sentence or two for each check."""
    repeated: float | None = None
    """The share of what was removed that the next plane shows too; None without neighbours."""

    @property
    def summary(self) -> str:
        """All the findings."""
        return " ".join(self.findings)


@dataclass
class Sums:
    """Of one channel. Fractions add up to the same in whatever order the threads finish."""

    causes: list[str]
    """What was done that moves the mean on purpose."""
    kinds: str = ""
    """The kinds of damage that were removed, in words."""
    correlation: tuple[float, float] = (0.0, 0.0)
    largest: float = math.inf
    """The most that one sample's change counts for, in the search for structure."""
    wants_float: bool = False
    light: Fraction = Fraction()
    gained: Fraction = Fraction()
    """Both in the image's own values."""
    values: int = 0
    changed: int = 0
    blocks: int = 0
    structured: int = 0
    repeated: Fraction = Fraction()
    tried: Fraction = Fraction()
    """The two sums of ``next_plane_trial``."""

    def __add__(self, other: "Sums") -> "Sums":
        """Of two parts of the channel together."""
        pairs = ((name, value, getattr(other, name)) for name, value in vars(self).items())
        return replace(
            self,
            causes=sorted({*self.causes, *other.causes}),
            wants_float=self.wants_float or other.wants_float,
            **{name: one + two for name, one, two in pairs if type(one) in (int, Fraction)},
        )

    @property
    def share(self) -> float:
        """Of the light, that was gained."""
        return float(self.gained / (self.light or abs(self.gained) or 1))

    @property
    def has_drifted(self) -> bool:
        """Whether that is too much, and nothing explains it."""
        return abs(self.share) > MOST_LIGHT and not self.causes


class Audit:
    """Watches a run. Give it to ``Plan.run`` as ``watch``, and then ask for ``checks``."""

    _lock = threading.Lock()

    def __init__(self, plan: Plan, method: str) -> None:
        pairs = zip(plan.job.channels, plan.treatments, strict=True)
        self.sums = [_expected(find_method(method), *pair) for pair in pairs]
        self._units = [treatment.scale.unit for treatment in plan.treatments]
        self._every = TRIED_EVERY if plan.job.source.shape[1] > 1 else 1
        treatments = plan.treatments  # a copy of the audit shares them
        self._suiting = lambda channel, picture: treatments[channel].suiting(picture)
        self._defects = lambda channel: treatments[channel].defects
        for sums in self.sums:
            sums.wants_float = plan.wants_floats

    def __call__(self, channel: int, picture: Picture, region: Region, after: Image) -> None:
        """Count a finished region of one of that channel's pictures."""
        sums, unit = self.sums[channel], self._units[channel]
        valid = np.True_ if picture.valid is None else picture.valid[region]
        before, removed = _in_levels(unrepaired(picture).values[region], after, valid, unit)
        light, gained, changed = np.abs(before).sum(), -removed.sum(), np.count_nonzero(removed)
        if picture is not unrepaired(picture):  # tracks and stripes are structure, and meant to go
            repaired = converted(picture.values[region], after.dtype)
            _, removed = _in_levels(repaired, after, valid, unit)
        if (defects := self._defects(channel)) is not None:  # and so is a scratch
            removed = np.where(defects[region], 0, removed)
        brightness = np.einsum("ijk->ij", removed.clip(-sums.largest, sums.largest))
        found = structured_blocks(brightness, sums.correlation)
        values = np.count_nonzero(np.broadcast_to(valid, after.shape))
        repeated = tried = 0.0
        is_due = picture.number % self._every == 1 % self._every  # the first has one side only
        if picture.neighbours and is_due and holds_middle(picture, region):
            treatment = self._suiting(channel, picture)
            repeated, tried = next_plane_trial(picture, treatment, sums.largest)
        with self._lock:
            sums.repeated += Fraction(repeated)
            sums.tried += Fraction(tried)
            sums.light += Fraction(light) * Fraction(unit)
            sums.gained += Fraction(gained) * Fraction(unit)
            sums.values += int(values)
            sums.changed += int(changed)
            sums.blocks += int(found.count())
            sums.structured += int(found.filled(False).sum())

    def checks(self) -> Checks:
        """What has been found so far."""
        return checks_of(self.sums)


def checks_of(channels: Sequence[Sums]) -> Checks:
    """What the sums of an image's channels show."""

    def where(channel: int) -> str:
        return f" in channel {channel + 1} (the worst)" if len(channels) > 1 else ""

    wants_float = any(sums.wants_float for sums in channels)
    advice = [FLOAT_ADVICE] * wants_float
    if not (each := {number: sums for number, sums in enumerate(channels) if sums.changed}):
        return Checks(wants_float=wants_float, findings=(*Checks().findings, *advice))
    worst = max(each, key=lambda n: (each[n].has_drifted, abs(each[n].share)))
    light = each[worst]
    mean_change = float(light.gained / light.values)
    shares = {n: sums.structured / sums.blocks for n, sums in each.items() if sums.blocks}
    busiest = max(shares, key=shares.__getitem__, default=0)
    structure = shares.get(busiest)
    trials = {n: float(sums.repeated / sums.tried) for n, sums in each.items() if sums.tried}
    poorest = max(trials, key=trials.__getitem__, default=0)
    repeated = trials.get(poorest)
    findings = (
        _light_words(light, mean_change, where(worst)),
        _structure_words(structure, where(busiest), light.kinds),
        *([] if repeated is None else [_next_plane_words(repeated, where(poorest))]),
        *advice,
    )
    passed = not light.has_drifted and (structure or 0) <= MOST_STRUCTURE
    passed &= (repeated or 0) <= MOST_REPEATED
    return Checks(light.share, mean_change, structure, wants_float, passed, findings, repeated)


def _expected(method: Method, channel: Channel, treatment: Treatment) -> Sums:
    """What the diagnosis leads one to expect of the removed part."""
    sums = Sums(["mending bad pixels"] * (treatment.defects is not None))
    if kinds := " and ".join(treatment.repair.remedies):
        sums.kinds = kinds
        sums.causes.append(f"removing {kinds}")
    elif treatment.defects is not None:
        sums.kinds = "bad pixels"
    if not treatment.steps or method.removes == "lines":
        return sums
    if method.removes_impulses and channel.impulses.density:
        sums.causes.append("repairing impulses")
        sums.largest = IMPULSE_SIGMAS * treatment.grain / treatment.scale.unit or math.inf
    if models := channel.grain.models:
        of_brightness = [replace(m, spectrum=m.spectrum[:1]).correlation for m in models]
        along, down = np.max(of_brightness, axis=0).clip(0, 1).tolist()
        sums.correlation = along, down
        if treatment.grain and method.family == "ours" and any(m.unclips for m in models):
            sums.causes.append("undoing the clipping of the noise, or a camera's tone curve")
    return sums


def _in_levels(
    before: Image, after: Image, valid: Mask | np.bool_, unit: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The values and what was taken from them: 0 in the gaps, and safe to square and to add."""
    with np.errstate(invalid="ignore", over="ignore"):
        same = before.astype(after.dtype, copy=False) == after  # a new type is no change
        old = np.where(valid, np.divide(before, unit, dtype=np.float64), 0).clip(-1e30, 1e30)
        new = np.divide(after, unit, dtype=np.float64).clip(-1e30, 1e30)
        return old, np.where(valid & ~same, old - new, 0)


def structured_blocks(
    removed: NDArray[np.float64], correlation: tuple[float, float] = (0.0, 0.0)
) -> np.ma.MaskedArray:
    """For each block of a plane, whether neighbours in it are more alike than in
    noise with that correlation along a row and down a column. An untouched block is masked.

    An edge or a line that was removed has the same sign from pixel to pixel, in one direction at
    least. The products of neighbours are judged by their own scatter, so the test holds for noise
    of any strength and distribution, and one pair of impulses cannot pass it.
    """
    height, width = (min(length, BLOCK) for length in removed.shape)
    if min(height, width) < LEAST_BLOCK:
        return np.ma.masked_all((0, 0), bool)
    rows, columns = removed.shape[0] // height, removed.shape[1] // width
    cut = removed[: rows * height, : columns * width].reshape(rows, height, columns, width)
    blocks = np.ascontiguousarray(cut.swapaxes(1, 2))
    is_untouched = ~blocks.any(axis=(2, 3))
    blocks = blocks - blocks.mean(axis=(2, 3), keepdims=True)
    found = np.zeros((rows, columns), bool)
    pairs = (blocks[..., 1:], blocks[..., :-1]), (blocks[..., 1:, :], blocks[..., :-1, :])
    for (one, other), usual in zip(pairs, correlation, strict=True):
        allowed = usual + LEEWAY * (1 - usual)
        excess = one * other - allowed / 2 * (one * one + other * other)
        scatter = np.sqrt(np.einsum("...ij,...ij->...", excess, excess))
        found |= excess.sum(axis=(2, 3)) > SURE * scatter
    return np.ma.array(found, mask=is_untouched)


def _light_words(sums: Sums, mean_change: float, where: str) -> str:
    share = f"{100 * sums.share:+.2f}%" if abs(sums.share) >= 5e-5 else "under 0.01%"
    words = f"Total light changed by {share}{where}, and the mean by {mean_change:+.2g}."
    if sums.has_drifted:
        return f"{words} That is more than removing noise should: measure light on the original."
    if sums.causes and abs(sums.share) > MOST_LIGHT / 10:
        return f"{words} A change is expected from {', and from '.join(sums.causes)}."
    return words


def _next_plane_words(share: float, where: str) -> str:
    shown = f"{share:.0%}" if share >= 0.01 else "none"
    words = f"The next plane, left out of a trial, shows {shown} of what was removed{where}"
    if share <= MOST_REPEATED:
        return f"{words}."
    return f"{words}: that much is detail, or a fixed pattern. Try a lower strength."


def _structure_words(share: float | None, where: str, kinds: str) -> str:
    if share is None and kinds:
        return f"Look at the difference to see that only {kinds} were removed."
    if share is None:
        return "The picture is too small to look for structure in what was removed."
    if not share:
        return "No structure shows in what was removed."
    blocks = f"{100 * share:.2g}% of its blocks{where}" if share < 0.995 else f"all of it{where}"
    if share <= MOST_STRUCTURE:
        return f"Hardly any structure shows in what was removed: in {blocks}."
    return (
        f"Structure shows in what was removed, in {blocks}: detail may be lost. "
        "Look at the difference, and try a lower strength or another method."
    )
