"""The whole repair of a picture whose noise model is known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.impulse.repair import smear
from denoise_lib.impulse.repair.inference import (
    ALL_IDEAS,
    GRAIN,
    KEEN,
    MIXED,
    WARY,
    Ideas,
    Inference,
    Shape,
)
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.prediction import CELL, PAIRS, SMALL_WINDOW

HALO = 32
"""Each pass reaches 9 pixels or more, but influence fades: past this it is lost in rounding."""

ALIGNMENT = CELL
"""So many rows share their weights, so a tile starts at a multiple of it."""

MOST_DENSITY = 0.9
NARROW, WIDE = (3, 2, 1), SMALL_WINDOW

NEAR_PAIRS = 6
"""While impulses remain among the neighbours, the farthest pairs are not worth their cost."""

SPARSE = 0.015
"""Below this density impulses seldom touch, and few passes settle them."""


class Mended(NamedTuple):
    """A repaired picture, and the probability that each sample had been hit."""

    planes: Planes
    probability: Planes


def distinct_channels(planes: Planes) -> Planes:
    """One channel of a grey picture that is stored as RGB; any other picture as it is."""
    return planes[:1] if (planes[1:] == planes[0]).all() else planes


def blur_windows(density: float) -> list[Shape]:
    """The windows of the extra opening passes that dense noise needs."""
    if density < 0.25:
        return []
    return [WIDE, NARROW, NARROW] if density < 0.5 else [WIDE, WIDE, *[NARROW] * 8]


def infer(
    planes: Planes, impulses: Impulses, strength: float = 1.0, ideas: Ideas = ALL_IDEAS
) -> Inference:
    """Run all the passes; ``strength`` multiplies the density.

    They see one channel if the picture is grey, or only its brightness if it is smeared.
    """
    if impulses.smeared:
        planes = smear.brightness(planes)
    elif impulses.grey == impulses.density:
        planes = distinct_channels(planes)
    gain = min(strength, MOST_DENSITY / max(impulses.density, 1e-9))
    scaled = replace(
        impulses,
        single=min(gain * impulses.single, MOST_DENSITY),
        coloured=gain * impulses.coloured,
        grey=gain * impulses.grey,
    )
    inference = Inference(planes, scaled, ideas)
    is_sparse = impulses.density < SPARSE
    grain = GRAIN if is_sparse else MIXED
    inference.tails, late = (grain, grain) if impulses.grainy else (WARY, KEEN)
    if not is_sparse:
        _open(inference)
        inference.sharp_pass()
        inference.fit_weights(NEAR_PAIRS)
        inference.sharp_pass()
        inference.sharp_pass(new_spread=False)
    inference.sharp_pass()
    inference.fit_weights(NEAR_PAIRS if is_sparse else len(PAIRS))
    inference.tails = late
    inference.sharp_pass()
    inference.sharp_pass(new_spread=False)
    return inference


def _open(inference: Inference) -> None:
    """The passes that see past clumps of impulses."""
    model = inference.impulses
    windows = [NARROW] * (not model.lookalikes) + blur_windows(model.density)
    for window in windows:  # none for small print, whose strokes a blur would wash out
        inference.blur_pass(window)
    if windows:
        inference.sharp_pass(new_spread=False)


def repair(
    planes: Planes, impulses: Impulses, strength: float = 1.0, ideas: Ideas = ALL_IDEAS
) -> Planes:
    """Replace the impulses. Every other sample keeps its exact bits."""
    return restored(planes, infer(planes, impulses, strength, ideas), strength)


def mend(planes: Planes, impulses: Impulses, strength: float = 1.0) -> Mended:
    """Like ``repair``, and also say how sure it was."""
    inference = infer(planes, impulses, strength)
    probability = np.broadcast_to(inference.sheet.picture(inference.hit), planes.shape)
    return Mended(restored(planes, inference, strength), probability.copy())


def unsmear(planes: Planes, impulses: Impulses, strength: float = 1.0) -> Planes:
    """Replace impulses that JPEG has smeared, and smooth what it spread over all the values."""
    return _smoothed(planes, infer(planes, impulses, strength), strength)


def restored(planes: Planes, inference: Inference, strength: float) -> Planes:
    """The picture that follows from a finished inference about ``planes``."""
    if inference.impulses.smeared:
        hit = inference.sheet.picture(inference.hit) > 0.5
        return np.where(hit, _smoothed(planes, inference, strength), planes)
    mended = inference.repaired()
    return mended if len(mended) == len(planes) else mended.repeat(len(planes), axis=0)


def _smoothed(planes: Planes, inference: Inference, strength: float) -> Planes:
    # Each of the three lets some spikes or some grain through, and seldom the same.
    guesses, model = (
        inference.estimate + inference.prediction + inference.seen.median,
        inference.impulses,
    )
    luma = inference.sheet.picture(guesses) * np.float32(model.unit / 3)
    whole = smear.recombine(planes, luma, min(model.density, smear.MOST_DENSITY))
    return planes + np.float32(min(strength, 1)) * (whole - planes)
