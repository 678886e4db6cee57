"""Study a few runs of consecutive planes: are they alike, and what do their differences show?

The scene cancels in the difference of two planes, and independent noise does not. Such noise makes
planes differ by as much after one step as after three. Noise that they share, and a scene that
changes, make the difference grow, and then one frame is the better judge.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis import words
from denoise_lib.diagnosis.blocks import Blocks
from denoise_lib.diagnosis.constants import (
    FEW_CLIPPED,
    IN_TURN,
    INTERLEAVED,
    LEAST_BLOCKS,
    LEAST_PROVEN,
    LEAST_TURNS,
    MOST_INTERLEAVED,
    SAME_READING,
    STEADY,
    SURE,
    UNLIKELY,
)
from denoise_lib.diagnosis.grain import assumed_grain, channel_groups, group_blocks, is_grey, joined
from denoise_lib.diagnosis.likeness import (
    Link,
    Look,
    brightness,
    compare,
    fine_energies,
    flow_between,
    matches,
)
from denoise_lib.gaussian.sequence.motion import Flow, follow, warp
from denoise_lib.noise.grain_model import Grain, GrainModel
from denoise_lib.noise.spectrum import BLOCK, cut_blocks

FAR = 3
"""In steps. The difference over this distance is compared with that over one."""

LEVELS = Scale(0.0, 1.0)

DIFFERENCES = "The differences between neighbouring planes, in which the scene cancels"


class Shown(NamedTuple):
    """The same crop of one plane of a run."""

    levels: Planes
    is_typical: bool
    """Whether the plane has its channel's noise."""


@dataclass(frozen=True)
class Series:
    """What the runs along one axis showed."""

    step: int
    """How many planes apart the nearest of a kind are: more than 1 if channels are interleaved."""
    worth: float
    """The precision that a plane's neighbours would add, in 1 / levels²; 0 if none can serve."""
    shares_noise: bool
    grain: Grain


def study(runs: Sequence[Sequence[Shown]], alone: Grain) -> Series:
    """``alone`` is the grain as single planes show it."""
    if not any(runs):
        return Series(1, 0.0, False, alone)
    looks = [[Look.of(shown.levels, LEVELS, alone.models) for shown in run] for run in runs]
    step = _step(looks)
    runs = [run[first::step] for run in runs for first in range(step) if len(run) > first + step]
    looks = [run[first::step] for run in looks for first in range(step) if len(run) > first + step]
    flows = [[flow_between(*pair) for pair in pairwise(run)] for run in looks]
    near, far = [], []
    for run, seen, moves in zip(runs, looks, flows, strict=True):
        distance = min(FAR, len(run) - 1)
        near += _differences(run, seen, moves, 1)
        far += _differences(run, seen, moves, distance) if distance > 1 else []
    grain = _from_differences(near, alone) if far and near and _is_steady(near, far) else alone

    worth, shared = [], []
    for run, moves in zip(runs, flows, strict=True):
        seen = [Look.of(shown.levels, LEVELS, grain.models) for shown in run]
        links = [Link.of(*pair, flow) for pair, flow in zip(pairwise(seen), moves, strict=True)]
        shared += [link.shares_noise for link in links]
        for first in range(0, len(links), 2):  # each pair is tried, or its like
            found = matches(seen[first], seen[first + 1 :], links[first:], follow(moves[first:]), 1)
            worth.append(sum(1 / match.mismatch for match in found))
    return Series(step, float(np.mean(worth)), 4 * sum(shared) >= len(shared), grain)


def _step(runs: Sequence[Sequence[Look]]) -> int:
    """The least distance at which all planes are clearly more alike than adjacent ones are."""

    def recurs(lag: int, gap: Callable[[Look, Look], float], share: float, least: int) -> bool:
        def gaps(lag: int) -> Iterator[float]:
            return (gap(*pair) for run in runs for pair in zip(run, run[lag:], strict=False))

        if sum(len(run[lag:]) for run in runs) < least:
            return False
        most = share * np.quantile(list(gaps(1)), 0.5, method="higher")
        return all(each < most for each in gaps(lag))

    in_structure = cache(lambda one, other: compare(one, other).mismatch)
    longest = min(MOST_INTERLEAVED, max(map(len, runs)) // 2)  # every plane must have its like
    for lag in range(2, longest + 1):
        if recurs(lag, in_structure, INTERLEAVED, 2) or recurs(
            lag, _in_light, IN_TURN, LEAST_TURNS
        ):
            return lag
    return 1


def _in_light(one: Look, other: Look) -> float:
    """The square of the difference of their means, which neither noise nor motion changes much."""
    differences = (one.means - other.means)[np.isfinite(one.means + other.means)]
    return float(differences.mean(dtype=float) ** 2) if differences.size else np.inf


def _differences(
    run: Sequence[Shown], looks: Sequence[Look], flows: Sequence[Flow], lag: int
) -> list[tuple[Planes, Planes]]:
    """Pairs of planes that far apart, aligned by whole pixels, which leaves the noise as it is."""
    pairs = []
    for n in range(len(run) - lag):
        is_copy = np.array_equal(run[n].levels, run[n + lag].levels, equal_nan=True)
        if run[n].is_typical and run[n + lag].is_typical and not is_copy:
            flow = np.rint(follow(flows[n : n + lag])[-1])
            if (match := compare(looks[n], looks[n + lag], flow)).is_alike:
                other = warp(run[n + lag].levels, flow) * np.float32(match.gain)
                pairs.append((run[n].levels, other + np.float32(match.shift)))
    return pairs


def _is_steady(near: Sequence[tuple[Planes, Planes]], far: Sequence[tuple[Planes, Planes]]) -> bool:
    """Whether planes differ by hardly more when they are further apart."""

    def energy(one: Planes, other: Planes) -> float:
        change = np.nan_to_num(brightness(one - other))
        energies = fine_energies(cut_blocks(change[None], BLOCK)[0])
        return float(np.median(energies[energies > 0])) if energies.any() else 0.0

    adjacent = np.quantile([energy(*pair) for pair in near], 0.25)
    return bool(0 < np.median([energy(*pair) for pair in far]) < STEADY * adjacent)


def _from_differences(pairs: Sequence[tuple[Planes, Planes]], alone: Grain) -> Grain:
    crops = [one for one, _ in pairs]
    grains = [_of_group(group, pairs, alone) for group in channel_groups(crops)]
    return joined(grains, len(crops[0])) if grains and all(grains) else alone  # type: ignore[arg-type]


def _of_group(
    group: tuple[int, ...], pairs: Sequence[tuple[Planes, Planes]], alone: Grain
) -> Grain | None:
    """The gauge reads blocks that hold only noise, each at its own brightness."""
    crops = [one for one, _ in pairs]
    rows = list(group[:1] if is_grey(crops) else group)
    both = Blocks.of([np.concatenate([one[rows], other[rows]]) for one, other in pairs])
    seen = next((m for m in alone.models if m.channels == group), None)
    if not len(both) or not (scene := seen or assumed_grain(group_blocks(group, crops))):
        return None
    if scene.unclips:  # it describes the noise before the clipping, which only other blocks show
        at_ends = (both.values <= scene.ends[0]) | (both.values >= scene.ends[1])
        whole = at_ends.mean(axis=(0, 2, 3)) <= FEW_CLIPPED
        both = replace(both, values=both.values[:, whole], missing=both.missing[whole])
    if len(both) < LEAST_BLOCKS:
        return None
    one, other = np.split(both.values, 2)
    tones = (one + other).mean(axis=(2, 3), keepdims=True) / 2
    values = tones + (one - other) * np.float32(0.5**0.5)
    read = assumed_grain(replace(both, values=values))
    if not read or not (read.sigma > LEAST_PROVEN or (alone.chance or 0) > UNLIKELY):
        return None
    tones = tones[..., 0, 0]
    if read.sigma < scene.sigma and _misfit(read, values, tones) > _misfit(scene, values, tones):
        read = scene  # the gauge takes the differences of sparse counts for detail
    if scene.unclips:  # a tone curve spares the middle tones
        tones = np.full((len(tones), 1), np.clip(np.mean(scene.span), 0.3 * 255, 0.7 * 255), "f4")
    ratios = _band_deviations(read, tones) / _band_deviations(scene, tones)
    ratio = float(np.sqrt(np.mean(read.deviation(tones) ** 2 / scene.deviation(tones) ** 2)))
    if abs(ratio - 1) < SAME_READING and np.abs(ratios - 1).max() < 3 * SAME_READING:
        if seen and (alone.chance or 0) >= SURE:
            model, verdict = seen, "agree with that"
            return Grain(
                model.sigma,
                words.describe(model),
                (model,),
                1.0,
                (*alone.reasons, f"{DIFFERENCES}, {verdict}."),
            )
        model = scene
    elif scene.developed or (scene.unclips and read.is_white):
        model = scene.times(ratio)
    else:
        model = replace(read, sharp=scene.sharp)
    model = replace(model, channels=group)
    reasons = (f"{DIFFERENCES}, show noise.", *words.reasons(model, SAME_READING))
    return Grain(model.sigma, words.describe(model), (model,), 1.0, reasons)


def _misfit(model: GrainModel, blocks: Planes, tones: Planes) -> float:
    """How far the variance of a typical block of pure noise is from the model's, as a logarithm."""
    ratios = (blocks.var(axis=(2, 3)) / (model.deviation(tones) ** 2 + 1e-30)).mean(axis=0)
    return abs(float(np.log(np.median(ratios[ratios > 0])))) if ratios.any() else 0.0


def _band_deviations(model: GrainModel, tones: Planes) -> Planes:
    """In the brightness, without the coarsest band, where a change of the scene shows most."""
    return np.sqrt(np.mean(model.deviation(tones) ** 2) * model.spectrum[0, 1:])  # type: ignore[no-any-return]
