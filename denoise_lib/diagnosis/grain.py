"""Measure a picture's grain: how it grows with brightness, and its spectrum in each channel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis import words
from denoise_lib.diagnosis.blocks import Blocks
from denoise_lib.diagnosis.constants import (
    LEAST_BLOCKS,
    LIKELY,
    MOST_ERROR,
    PHOTOGRAPH,
    SURE,
    WHITE,
)
from denoise_lib.diagnosis.features import Features, describe_blocks
from denoise_lib.diagnosis.gauge_file import shipped_gauge
from denoise_lib.diagnosis.network import Reading, read_blocks
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.grain_model import Grain, GrainModel, white_model
from denoise_lib.noise.spectrum import BANDS, band_energies, pixel_variance, to_opponent


def gauge_grain(crops: Sequence[Planes], repaired: float = 0.0) -> Grain:
    """The grain of the picture that ``crops`` come from, in which this share was repaired."""
    each = [_gauged(group, crops, repaired) for group in channel_groups(crops)]
    return joined(each or [Grain(reasons=(words.BLANK,))], len(crops[0]))


def joined(each: Sequence[Grain], channels: int) -> Grain:
    """The grain of a picture from that of its groups of channels, in the strongest one's words."""
    strongest = max(each, key=lambda grain: (grain.sigma, grain.chance or 0))
    models = tuple(model for grain in each for model in grain.models)
    variance = sum(model.sigma**2 * len(model.channels) for model in models) / channels
    return replace(strongest, sigma=variance**0.5, models=models)


def placed(model: GrainModel, blocks: Blocks, crops: Sequence[Planes] = ()) -> GrainModel:
    """``model`` with what depends on the picture. Without blocks, its crops' values serve."""
    levels = blocks.values.mean(axis=(2, 3))
    if not len(blocks):
        known = np.concatenate([crop[np.isfinite(crop)] for crop in crops])
        levels = known[None] if known.size else np.zeros((1, 1), np.float32)
    low, high = np.quantile(levels, (0.01, 0.99))
    sigma = float(np.sqrt(np.mean(model.deviation(levels).astype(float) ** 2)))
    return replace(model, sigma=sigma, span=(float(low), float(high)), ends=blocks.ends)


def assumed_grain(picture: Planes | Blocks) -> GrainModel | None:
    """The grain of a picture that is known to be noisy; None if it has too few blocks."""
    blocks = picture if isinstance(picture, Blocks) else Blocks.of([picture])
    if len(blocks) < LEAST_BLOCKS:
        return None
    seen = describe_blocks(blocks)
    return _model(read_blocks(shipped_gauge(), seen.table), seen, blocks)


def channel_groups(crops: Sequence[Planes]) -> list[tuple[int, ...]]:
    """The channels together; or each alone if one is blank, as in a two-dye composite."""
    channels = tuple(range(len(crops[0])))
    if is_grey(crops):
        return [channels]
    varied = np.any([np.fmin.reduce(c, (1, 2)) < np.fmax.reduce(c, (1, 2)) for c in crops], axis=0)
    return [channels] if varied.all() else [(k,) for k in channels if varied[k]]


def is_grey(crops: Sequence[Planes]) -> bool:
    """Whether there is one channel, or three that are equal."""
    return all(np.array_equal(c[0], plane, equal_nan=True) for c in crops for plane in c[1:])


def group_blocks(group: tuple[int, ...], crops: Sequence[Planes]) -> Blocks:
    """The blocks of these channels; of one only, if they are equal."""
    if len(group) == 1 or is_grey(crops):
        return Blocks.of([crop[group[0], None] for crop in crops])
    return Blocks.of(crops)


def _gauged(group: tuple[int, ...], crops: Sequence[Planes], repaired: float) -> Grain:
    blocks = group_blocks(group, crops)
    if len(blocks) < LEAST_BLOCKS:
        if blocks.blank > LIKELY:
            return Grain(reasons=(words.BLANK,))
        return Grain(chance=None, reasons=(words.unmeasured(crops),))
    seen = describe_blocks(blocks, repaired)
    reading = read_blocks(shipped_gauge(), seen.table)
    chance = float(special.expit(reading.odds[0]))
    reasons = [words.verdict(chance, len(blocks))]
    if chance < LIKELY:
        return Grain(chance=chance, reasons=tuple(reasons))
    model = replace(_model(reading, seen, blocks), channels=group)
    error = float(np.exp(reading.errors[0 if model.curve.is_even else 1]))
    if error > MOST_ERROR:
        return Grain(chance=None, reasons=(words.UNCERTAIN,))
    reasons += words.reasons(model, error)
    model = model.times(float(np.interp(chance, (LIKELY, SURE), (0.3, 1))))
    return Grain(model.sigma, words.describe(model), (model,), chance, tuple(reasons))


def _model(reading: Reading, seen: Features, blocks: Blocks) -> GrainModel:
    rows = len(blocks.values)
    _, white, even, photograph, developed = special.expit(reading.odds).tolist()
    is_white, is_even = white > WHITE, even > LIKELY
    sharp = photograph > (LIKELY if is_even else PHOTOGRAPH)
    sigma = float(np.exp(reading.even[0])) * seen.energy**0.5
    if is_even and is_white and rows == 3:
        sigma = min(sigma, _ceiling(blocks))
    model = white_model(sigma, tuple(range(rows)), rows)
    if not is_even:
        shared = reading.gains[:rows].mean()
        gains = np.exp(reading.gains[:rows] - shared, dtype=float)
        variances = np.exp(2 * (reading.curve + shared), dtype=float) * seen.energy
        model = replace(model, curve=Curve(seen.knots, variances), gains=gains)
    if not is_white:
        spectrum = np.exp(2 * reading.spectrum.reshape(3, BANDS)[:rows], dtype=float) - 0.01
        spectrum, tilt = spectrum.clip(1e-3, 1e3), 2 * reading.tilt.astype(float).clip(-4, 4)
        model = replace(model, spectrum=spectrum / pixel_variance(spectrum), tilt=tilt)
    believed = reading.widths <= np.quantile(reading.widths, 1 / 3)
    readings = np.array([seen.levels, seen.deviations], float)[:, believed]
    model = replace(model, sharp=sharp, developed=developed > SURE and rows == 3, readings=readings)
    return placed(model, blocks)


def _ceiling(blocks: Blocks) -> float:
    """White noise cannot exceed the finest colour differences, which hold little else."""
    low, high = blocks.ends
    is_whole = ((blocks.values > low) & (blocks.values < high)).all(axis=(0, 2, 3)) & (
        blocks.missing == 0
    )
    if is_whole.sum() < len(blocks) / 2:
        return np.inf
    return float(band_energies(to_opponent(blocks.values[:, is_whole])[1:])[..., -1].mean() ** 0.5)
