"""Noise that the user states, in place of a measurement."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.core.errors import InputError
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis import words
from denoise_lib.diagnosis.blocks import Blocks
from denoise_lib.diagnosis.constants import AGREEMENT
from denoise_lib.diagnosis.grain import (
    assumed_grain,
    channel_groups,
    group_blocks,
    is_grey,
    joined,
    placed,
)
from denoise_lib.diagnosis.stored import ChannelNoise
from denoise_lib.diagnosis.value import Noise
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.detectors import PhotonNoise
from denoise_lib.noise.grain_model import Grain, GrainModel, white_model

Known = ChannelNoise | PhotonNoise

FARTHEST = 1e9
"""In levels: no stated deviation or offset is taken to be larger, since float32 could not work."""


def of_channel(noise: object, number: int, count: int, colours: int) -> Known | None:
    """What ``noise=`` says of one of an image's ``count`` channels."""
    if noise is None or isinstance(noise, PhotonNoise):
        return noise
    if not isinstance(noise, Noise) or not noise.channels:
        raise InputError(
            f"noise is a PhotonNoise, or comes from estimate_noise or read_noise; not {noise!r}. "
            "For white Gaussian noise, pass sigma."
        )
    if len(noise.channels) not in (1, count):
        raise InputError(
            f"The noise was measured on {len(noise.channels)} channels, and this image has {count}."
        )
    known = noise.channels[number % len(noise.channels)]
    if known.colours != colours:
        measured, here = (("grey", "colour")[each > 1] for each in (known.colours, colours))
        raise InputError(f"The noise was measured on a {measured} image, and this one is {here}.")
    return known


def stated_grain(known: Known, crops: Sequence[Planes], scale: Scale) -> Grain:
    """The grain that ``known`` gives a picture with these crops."""
    if isinstance(known, ChannelNoise):
        models, chance = known.grains_on(scale), known.chance
        reason = "The noise was measured beforehand, on another image."
    else:
        levels = np.clip((known.offset - scale.low) / scale.unit, -4 * PEAK, FARTHEST)
        levels = levels + np.array([0, PEAK])
        variances = known.variance(scale.low + scale.unit * levels) / scale.unit / scale.unit
        curve = Curve(levels, variances.clip(FARTHEST**-2, FARTHEST**2))
        models = [replace(model, curve=curve, sharp=False) for model in white_models(crops, 1.0)]
        chance, reason = 1.0, f"The noise was stated: {words.of_photons(known)}."
    grains = []
    for model in models:
        if len(blocks := group_blocks(model.channels, crops)) or not blocks.blank:
            model = placed(model, blocks, crops)
            if isinstance(known, PhotonNoise) and (seen := assumed_grain(blocks)):
                model = replace(model, sharp=seen.sharp)  # the scene chooses the experts
            grains.append(Grain(model.sigma, words.describe(model), (model,), chance, (reason,)))
    return joined(grains or [Grain(chance=chance, reasons=(reason,))], len(crops[0]))


def white_models(crops: Sequence[Planes], sigma: float) -> tuple[GrainModel, ...]:
    """White noise of deviation ``sigma``, in each channel that holds anything."""
    rows = 1 if is_grey(crops) else 3
    return tuple(
        white_model(sigma, group, min(rows, len(group))) for group in channel_groups(crops)
    )


def is_clipped(crops: Sequence[Planes]) -> bool:
    """Whether values pile up at an end of their range."""
    return bool(np.isfinite(Blocks.of(crops).ends).any())


def with_ends(models: Sequence[GrainModel], measured: Grain) -> tuple[GrainModel, ...]:
    """Stated white noise, clipped where the measurement agrees with it and found it clipped.

    Undoing the clipping of noise that is not there would crush the shadows.
    """
    for found in measured.models:
        if found.is_plain and 1 / AGREEMENT < found.sigma / models[0].sigma < AGREEMENT:
            return tuple(replace(model, ends=found.ends) for model in models)
    return tuple(models)
