"""Random scientific detectors, pointed at random specimens."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import PEAK
from denoise_lib.noise.detectors import (
    CorrelatedNoise,
    Effect,
    PhotonNoise,
    ResampledNoise,
    Rng,
    SmearedNoise,
    SpeckleNoise,
    Values,
)
from denoise_lib.noise.models import GaussianNoise
from denoise_lib.training.simulation.chance import log_uniform, pick
from denoise_lib.training.simulation.photographs import Photographs, with_channels
from denoise_lib.training.simulation.specimens import sky, specimen
from denoise_lib.training.simulation.truth import Exposure, exposure, quadratic

GAUSSIAN_ENOUGH = 3.0
"""Counts with more variance than this suit the experts for white noise, on a photograph."""


def scene(photographs: Photographs, side: int, channels: int, rng: Rng) -> tuple[Values, bool]:
    """Light of about 0 to 1, as (side, side, channels), and whether it is a sharp photograph."""
    if rng.random() < 0.66:
        dyes = np.dstack(
            [specimen(side, rng) for _ in range(min(channels, int(rng.integers(2, 4))))]
        )
        colours = rng.dirichlet(np.full(channels, 0.3), dyes.shape[2])
        light = dyes @ (colours / colours.max(axis=1, keepdims=True))
        if rng.random() < 0.3:  # no real specimen is as regular as a drawn one
            detail = np.log(with_channels(photographs.draw(side, rng, 0.6), 1) + 30)
            detail = ndimage.gaussian_filter(detail, rng.uniform(0.5, 1.8), axes=(0, 1))
            light *= np.exp((detail - detail.mean()) * rng.uniform(-1, 1))
        return (1.05 - light.clip(0, 1) if rng.random() < 0.1 else light), False
    light = with_channels(photographs.draw(side, rng, pick(rng, {1.0: 2, 0.6: 1})), channels) / PEAK
    if rng.random() < 0.4:
        return light ** pick(rng, {1.0: 3, 2.2: 1}), True
    light = (1 - light if rng.random() < 0.5 else light) ** rng.uniform(1, 3)
    light = ndimage.gaussian_filter(light - light.min(), rng.uniform(0.8, 2.5), axes=(0, 1))
    return light / (light.max() + 1e-9), False


def counted(
    photographs: Photographs, side: int, channels: int, rng: Rng, spiky: bool = False
) -> Exposure:
    """A sky or a scene, through ``count``.

    ``spiky`` favours what looks like impulses: stars, and few photons with a spread of gains.
    """
    if rng.random() < (0.3 if spiky else 0.15):
        background = log_uniform(rng, 1, 3000)
        stars = sky(side, rng)[..., None] * rng.uniform(0.6, 1, channels)
        photons = background + stars * background**0.5 * log_uniform(rng, 1, 20)
        return count(photons, False, rng, spiky)
    light, sharp = scene(photographs, side, channels, rng)
    return count(lit(light, sharp, rng, spiky), sharp, rng, spiky)


def count(photons: Values, sharp: bool, rng: Rng, spiky: bool = False) -> Exposure:
    """Photons, perhaps amplified, smeared or blurred; then read out, rounded and clipped."""
    height, width, channels = photons.shape
    excess = pick(
        rng, {0.0: 1 if spiky and photons.mean() < 10 else 5, 0.17: 1.5, 0.4: 1, 0.7: 1, 1.0: 1.5}
    )
    shot: Effect = PhotonNoise(1, excess=excess)
    read = 0.0 if rng.random() < 0.2 else log_uniform(rng, 0.02, 0.5 if excess else 6)
    spread = pick(rng, {"none": 5 if not sharp else 15, "smeared": 2.5, "blurred": 2.5})
    readout: Effect = GaussianNoise(read)
    if spread != "none":
        shot = filtered = _spread(spread, shot, rng)
        readout = replace(filtered, noise=readout) if rng.random() < 0.5 else readout
    shots, reads = (each.apply(photons, rng) - photons for each in (shot, readout))
    slope = 1 + excess if spread == "none" else np.mean(shots**2) / photons.mean() + 1e-9
    is_white = spread == "none"
    if rng.random() < 0.08:  # each row or column is read with an offset of its own
        shape = (height, 1, channels) if rng.random() < 0.6 else (1, width, channels)
        reads, is_white = reads + rng.normal(0, rng.uniform(0.05, 0.3) * reads.std(), shape), False
    uneven = log_uniform(rng, 0.003, 0.05) if rng.random() < 0.1 else 0.0
    noise = shots + reads + (uneven * photons * rng.standard_normal(shots.shape) if uneven else 0)

    deviation = float(noise.std()) + 1e-9
    gain = log_uniform(rng, 2, 25) / deviation if rng.random() < 0.6 else log_uniform(rng, 1, 300)
    if spread == "none" and not excess and read < 0.1:
        gain, noise, reads = pick(rng, {1.0: 3, gain: 1}), noise - reads, 0 * reads
    gain = max(gain, 1.6 / deviation if gain != 1 else 1)
    gains = np.exp(rng.normal(0, pick(rng, {0.0: 3, 0.3: 1}), channels))
    gains /= gains.prod() ** (1 / channels)
    clean = gain * photons
    noisy = clean + gain * noise * gains
    floor, is_rounded = gain**2 * float(np.mean(reads**2)), rng.random() < 0.8
    if rng.random() < 0.35:
        noisy, clean = _clipped(noisy, clean, rng.normal(-0.3, 0.8) * floor**0.5, 1)
    if rng.random() < 0.15:
        top = max(
            np.quantile(noisy, 1 - log_uniform(rng, 1e-4, 0.03)), clean.mean() + gain * deviation
        )
        noisy, clean = _clipped(noisy, clean, top, -1)
    if is_rounded:
        noisy, floor = np.rint(noisy), floor + (floor > 0.1) / 12
    curve = quadratic(clean, 0, (floor + 1e-6 * gain**2, gain * slope, uneven**2))
    sharp = sharp and not excess and photons.mean() + read**2 > GAUSSIAN_ENOUGH
    return exposure(noisy, clean, (curve, gains), white=is_white, sharp=sharp)


def scanned(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A scene, through ``scan``."""
    return scan(scene(photographs, side, channels, rng)[0], rng)


def scan(light: Values, rng: Rng) -> Exposure:
    """About a photon a pixel, as in a fast scan: tall pulses with tails, through an amplifier that
    saturates softly."""
    light = light + light.mean() * log_uniform(rng, 0.1, 4)
    photons = light * (log_uniform(rng, 0.15, 5) / (light.mean() + 1e-9))
    pulses = PhotonNoise(1, excess=log_uniform(rng, 0.03, 1)).apply(photons, rng)
    tail, axis = rng.uniform(0, 0.4) * (rng.random() < 0.8), int(rng.random() < 0.8)
    taps, top = tail ** np.arange(5.0), log_uniform(rng, 1.5, 20) * max(photons.mean(), 1)
    kernel = np.pad(taps / taps.sum(), (4, 0))
    pulses, photons = (ndimage.convolve1d(each, kernel, axis) for each in (pulses, photons))
    noisy = np.minimum(top * np.tanh(pulses / top), top * rng.uniform(0.8, 1.2))
    clean, gain = _mean_of(noisy, pulses, photons, np.linspace(0, 1, 9)), log_uniform(rng, 20, 1500)
    noisy = gain * (noisy + rng.normal(0, log_uniform(rng, 0.005, 0.15), noisy.shape))
    offset = gain * rng.uniform(0, 0.15)
    return exposure(np.rint(noisy + offset).clip(0), gain * clean + offset, white=not tail)


def sparse(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """Lone photons on a dark ground: counted, or as pulses over a baseline that is clipped."""
    light, _ = scene(photographs, side, channels, rng)
    light = (light + light.mean() * log_uniform(rng, 0.01, 3)) ** rng.uniform(1, 2)
    photons = light * (log_uniform(rng, 4e-4, 0.06) / (light.mean() + 1e-12))
    if rng.random() < 0.4:
        return exposure(PhotonNoise(1).apply(photons, rng), photons, white=True)
    gain, read = log_uniform(rng, 5, 400), log_uniform(rng, 0.3, 3)
    pulses = PhotonNoise(gain, read=read, excess=log_uniform(rng, 0.1, 2)).apply(
        gain * photons, rng
    )
    return exposure(np.rint(pulses - read * rng.uniform(0, 4)).clip(0), gain * photons, white=True)


def speckled(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """Multiplicative noise, white or correlated."""
    light, _ = scene(photographs, side, channels, rng)
    clean = PEAK * (light + log_uniform(rng, 0.01, 0.5))
    model: Effect = SpeckleNoise(log_uniform(rng, 0.04, 1))
    if not (is_white := rng.random() < 0.6):
        model = _spread("blurred", model, rng)
    noisy = model.apply(clean, rng)
    curve = quadratic(clean, 0, (1e-3, 0, float(np.mean((noisy / clean - 1) ** 2))))
    return exposure(noisy, clean, (curve, np.ones(channels)), white=is_white)


def even(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A scene, through ``add_even``."""
    return add_even(*scene(photographs, side, channels, rng), rng)


def add_even(light: Values, sharp: bool, rng: Rng, sigma: float | None = None) -> Exposure:
    """Gaussian noise that is the same at every level: white, smeared or blurred."""
    clean, spread = PEAK * light, pick(rng, {"none": 4, "smeared": 2, "blurred": 4})
    model = GaussianNoise(1) if spread == "none" else _spread(spread, GaussianNoise(1), rng)
    noise = model.apply(0 * clean, rng)
    sigma = sigma or log_uniform(rng, 4 if sharp else 1.6, 150 if rng.random() < 0.3 else 50)
    noisy = clean + noise * (sigma / noise.std())
    law = quadratic(clean, 0, (sigma**2, 0, 0)), np.ones(light.shape[2])
    noisy = np.rint(noisy) if rng.random() < 0.6 else noisy
    return exposure(noisy, clean, law, white=spread == "none", sharp=sharp)


def lit(light: Values, sharp: bool, rng: Rng, spiky: bool = False) -> Values:
    """The mean number of photons in each pixel, background included."""
    peaks = {(0.3, 20): 1.0} if spiky else {(0.15, 2): 1.2, (2, 200): 7, (200, 5000): 1.8}
    peak = log_uniform(rng, *pick(rng, peaks))
    background = log_uniform(rng, 0.002, 0.6) if rng.random() < 0.9 else log_uniform(rng, 0.6, 10)
    photons = peak * (light + background * (not sharp))
    return photons * max(1, 0.02 / (photons.mean() + 1e-9)) + 1e-6


def _spread(how: str, model: Effect, rng: Rng) -> CorrelatedNoise | ResampledNoise | SmearedNoise:
    if how == "blurred" and rng.random() < 0.4:  # as in one colour of a colour camera
        factor = pick(rng, {2.0: 1, rng.uniform(1.2, 2.4): 1})
        return ResampledNoise(model, factor, "bicubic" if rng.random() < 0.7 else "bilinear")
    if how == "blurred":
        return CorrelatedNoise(model, rng.uniform(0.36, 1.2))
    return SmearedNoise(model, rng.uniform(0.08, 0.6), "rows" if rng.random() < 0.7 else "columns")


def _clipped(noisy: Values, clean: Values, end: float, side: int) -> tuple[Values, Values]:
    """Clip from below (``side`` 1) or above, and move the truth as the mean then moves."""
    cut = side * np.maximum(side * noisy, side * end)
    moved = _mean_of(cut, noisy, clean, np.linspace(0, 1, 13) ** 2 * side + (side < 0))
    return cut, side * np.maximum(side * moved, side * end)


def _mean_of(bent: Values, noisy: Values, clean: Values, quantiles: Values) -> Values:
    """The mean of ``bent`` at each pixel, from those of like brightness. ``clean`` is noisy's."""
    levels = np.unique(np.quantile(clean[::2, ::2], quantiles))
    nearest = np.rint(np.interp(clean, levels, np.arange(len(levels)))).astype(int).ravel()
    sums, counts = (np.bincount(nearest, w, len(levels)) for w in ((bent - noisy).ravel(), None))
    return clean + np.interp(clean, levels, sums / np.maximum(counts, 1))
