"""Photographs as cameras, scanners and picture editors leave them: simulated, and real pairs."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow
from scipy import fft, ndimage

from denoise_lib.core.arrays import PEAK, Image, cast, from_planes, to_planes
from denoise_lib.noise.camera import CameraNoise
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.detectors import Resampling, Rng, Values, resized
from denoise_lib.noise.spectrum import cut_blocks, from_opponent
from denoise_lib.training.simulation.chance import log_uniform, pick
from denoise_lib.training.simulation.graphics import graphic
from denoise_lib.training.simulation.photographs import (
    Photographs,
    texture,
    turned,
    with_channels,
)
from denoise_lib.training.simulation.specimens import sky, specimen
from denoise_lib.training.simulation.truth import Exposure, exposure

FAINT_SIGMA, PLAIN_SIGMA = 1.9, 2.4
"""In levels of 255. A clean photograph has up to the first of its own; from the second on, white
noise is worth removing."""


UNEQUAL_SHARE, BENT_SHARE = 0.25, 0.15
"""Of white noise: that whose channels differ, and that which changes with brightness."""

TEXTURE_SHARE = 0.12

HIDDEN_SHARE = 0.35
"""In grey, noise under this share of the detail in the flattest places cannot be told from it."""

CLEAN_KINDS = {"picture": 8, "texture": 1.5, "graphic": 1.7, "specimen": 0.8, "sky": 0.4}


class Shots(NamedTuple):
    """Real photographs, each with its truth."""

    pairs: Sequence[tuple[Image, Image]]
    developed: bool
    """Whether the truth was averaged before the tone curve, and so is brighter than the shots."""


def picture(photographs: Photographs, side: int, channels: int, rng: Rng, busy: int = 1) -> Values:
    """A photograph, a texture or a graphic, in 8-bit levels."""
    zoom = pick(rng, {1.0: 5, 0.5: 2, log_uniform(rng, 0.5, 2.5): 3})
    kind = pick(rng, {"photograph": 0.78, "graphic": 0.1, "texture": TEXTURE_SHARE})
    levels = texture(side, rng) if kind == "texture" else photographs.busiest(side, rng, zoom, busy)
    if kind == "graphic":
        levels = graphic(levels, rng)
    elif rng.random() < 0.25:  # crushed shadows, burnt highlights, or a flat print
        levels = (levels - levels.mean()) * log_uniform(rng, 0.5, 1.8) + rng.normal(
            levels.mean(), 40
        )
    return np.rint(with_channels(levels.clip(0, PEAK), channels))


def clean(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A picture with no noise worth removing."""
    kind = pick(rng, CLEAN_KINDS)
    faint, is_rounded = rng.uniform(0, 1.15) * (rng.random() < 0.5), rng.random() < 0.85
    if kind == "picture":
        levels = picture(photographs, side, channels, rng, pick(rng, {1: 2, 3: 1, 8: 1}))
        levels = _sharpened(levels, rng) if rng.random() < 0.3 else levels
        faint *= FAINT_SIGMA / 1.15
    elif kind == "texture":
        busiest = photographs.busiest(side, rng, log_uniform(rng, 0.4, 1), 10)
        levels = texture(side, rng) if rng.random() < 0.7 else busiest
        levels = with_channels(_sharpened(levels, rng), channels)
        blocks = cut_blocks(to_planes(levels[..., :1]), 8, 8)
        hidden = HIDDEN_SHARE * np.quantile(blocks.std(axis=(2, 3)), 0.05) * (channels == 1)
        faint = rng.random() * max(float(hidden), FAINT_SIGMA)
    elif kind == "graphic":
        levels, faint = graphic(photographs.draw(side, rng), rng), 0
    else:
        light = PEAK * specimen(side, rng) if kind == "specimen" else 10 * sky(side, rng)
        levels = light[..., None] * rng.uniform(0.3, 1, 3) + rng.uniform(0, 20)
    levels = with_channels(levels, channels)
    if is_rounded:
        blur = rng.choice([0, 0, 0.5, 0.7])
        noise = ndimage.gaussian_filter(rng.standard_normal(levels.shape), blur, axes=(0, 1))
        levels = np.rint(levels + noise * (faint / noise.std())).clip(0, PEAK)
        if rng.random() < 0.15:
            levels = through_jpeg(levels, rng, 60)
    elif kind == "picture":  # as resizing or a colour conversion leaves it
        levels = ndimage.gaussian_filter(levels, rng.uniform(0.25, 0.6), axes=(0, 1))
    return Exposure(to_planes(levels), to_planes(levels))


def white(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A picture, through ``add_white``."""
    return add_white(picture(photographs, side, channels, rng), rng)


def add_white(levels: Values, rng: Rng) -> Exposure:
    """White Gaussian noise, as in the papers: as floats, or clipped to 8 bits."""
    channels = levels.shape[2]
    sigma = log_uniform(rng, *pick(rng, {(PLAIN_SIGMA, 11): 4, (11, 58): 5, (58, 110): 0.5}))
    curve, gains = (
        Curve.even(sigma),
        np.exp(rng.normal(0, 0.35 * (rng.random() < UNEQUAL_SHARE), channels)),
    )
    if sigma > 5 and rng.random() < BENT_SHARE:  # a tone curve has bent it
        bends = rng.normal(0, 1) * np.array([-1, 0, 1]) + rng.normal(0, 0.4, 3)
        curve = Curve(np.array([0, 0.5, 1]) * PEAK, sigma**2 * np.exp(bends))
    gains /= gains.prod() ** (1 / channels)
    noisy = levels + rng.standard_normal(levels.shape) * np.sqrt(curve.variance(levels)) * gains
    if rng.random() < 0.5:
        noisy = np.rint(noisy).clip(0, PEAK)
    return exposure(noisy, levels, (curve, gains), white=True, sharp=True)


def processed(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A picture, sharp or soft, through ``process``."""
    levels = picture(photographs, side, channels, rng)
    if rng.random() < 0.5:
        levels = ndimage.gaussian_filter(levels, rng.uniform(0.4, 1.3), axes=(0, 1))
    return process(levels, rng)


def process(levels: Values, rng: Rng) -> Exposure:
    """Noise of a random smooth spectrum and a bent curve, perhaps saved as a JPEG."""
    brightness = (levels - levels.mean()) / 64
    uneven = np.exp(rng.normal(0, 0.2) * brightness - abs(rng.normal(0, 0.05)) * brightness**2)
    levels = levels * 0.8 + 25  # so that little is clipped
    noise = coloured_noise(levels.shape, rng) * uneven * log_uniform(rng, 3.5, 25)
    noisy = np.rint(levels + noise)
    return exposure(through_jpeg(noisy, rng, 70) if rng.random() < 0.35 else noisy, levels)


def phone(photographs: Photographs, side: int, channels: int, rng: Rng) -> Exposure:
    """A photograph, through ``develop``."""
    return develop(photographs.draw(side, rng, log_uniform(rng, 0.6, 3)), channels, rng)


def develop(levels: Values, channels: int, rng: Rng) -> Exposure:
    """A raw frame of these RGB levels, developed with no noise reduction."""
    levels = levels * log_uniform(rng, 0.3, 1)
    camera = CameraNoise(
        log_uniform(rng, 25, 1500),
        log_uniform(rng, 0.5, 4),
        balance=(rng.uniform(1.3, 2.4), rng.uniform(1.3, 2.4)),
        saturation=rng.uniform(1.1, 2),
        sharing=rng.random(),
    )
    noisy = with_channels(np.rint(camera.apply(levels, rng)), channels)
    return exposure(noisy, with_channels(levels, channels), developed=channels == 3)


def real(shots: Shots, side: int, channels: int, rng: Rng) -> Exposure:
    """A crop of a real pair."""
    noisy, truth = _real_crop(shots, side, channels, rng)
    if not shots.developed:
        noisy = np.rint(truth + (noisy - truth) * log_uniform(rng, 0.9, 1.5))
    return exposure(noisy, truth, developed=shots.developed and channels == 3)


def transplanted(
    shots: Shots, photographs: Photographs, side: int, channels: int, rng: Rng
) -> Exposure:
    """A real camera's noise on another scene, so that the noise is learnt and not the scenes."""
    noisy, truth = _real_crop(shots, side, channels, rng)
    noise = ndimage.gaussian_filter(noisy - truth, rng.choice([0, 0, 0.5, 0.7]), axes=(0, 1))
    noise -= noise.mean(axis=(0, 1))
    grey = noise.mean(axis=2, keepdims=True)
    noise = grey + (noise - grey) * log_uniform(rng, 0.4, 1.5)  # cameras differ most in this
    levels = with_channels(photographs.draw(len(noise), rng, log_uniform(rng, 0.8, 4)), channels)
    levels = (
        ndimage.gaussian_filter(levels, rng.uniform(0, 1), axes=(0, 1)) * rng.uniform(0.5, 0.9) + 12
    )
    noisy = np.rint(levels + noise * (log_uniform(rng, PLAIN_SIGMA, 7) / (noise.std() + 1e-9)))
    return exposure(through_jpeg(noisy, rng, 92) if rng.random() < 0.4 else noisy, levels)


def real_truth(shots: Shots, side: int, channels: int, rng: Rng) -> Exposure:
    """The clean half of a real pair."""
    truth = to_planes(np.rint(_real_crop(shots, side, channels, rng)[1]))
    return Exposure(truth, truth)


def enlarged(small: Exposure, side: int, rng: Rng) -> Exposure:
    """An exposure made larger, noise and all."""
    hows: dict[Resampling, float] = {"nearest": 1, "bilinear": 1, "bicubic": 2, "lanczos": 0.5}
    how = pick(rng, hows)
    noisy, truth = (
        resized(np.dstack(list(p)), side, side, how) for p in (small.noisy, small.clean)
    )
    is_whole = not (small.noisy % 1).any() and (noisy - truth).std() > 2
    return exposure(np.rint(noisy) if is_whole else noisy, truth)


def coloured_noise(shape: tuple[int, ...], rng: Rng) -> Values:
    """Noise of deviation 1 that is fine or coarse; its colour part is coarser than the rest."""
    height, width, channels = shape
    stretch = np.exp(rng.normal(0, 0.1))
    frequency = np.hypot(fft.fftfreq(height)[:, None] * stretch, fft.rfftfreq(width) / stretch)

    def power(cutoff: float) -> Values:
        falling = np.exp(-((frequency / cutoff) ** rng.uniform(1, 3))) + log_uniform(rng, 1e-3, 0.2)
        blotches = log_uniform(rng, 0.05, 4) / (1 + (frequency / rng.uniform(0.03, 0.12)) ** 2) ** 2
        sharpened = 1 + max(rng.normal(0, 1), 0) * np.exp(-(((frequency - 0.22) / 0.12) ** 2))
        total = (falling + blotches) * sharpened
        return total / total.mean()

    cutoff = log_uniform(rng, 0.14, 1.2)
    powers = [power(cutoff)]
    if channels == 3:
        colour = power(cutoff * log_uniform(rng, 0.15, 1.2)) * log_uniform(rng, 0.01, 2.5)
        powers += [colour, colour * log_uniform(rng, 0.4, 1.5)]
    field = fft.rfft2(rng.standard_normal((channels, height, width), np.float32)) * np.sqrt(powers)
    noise = np.moveaxis(from_opponent(fft.irfft2(field, (height, width))), 0, -1)
    return noise / noise.std()


def through_jpeg(levels: Values, rng: Rng, least_quality: int) -> Values:
    """The picture after saving as a JPEG."""
    buffer, saved = io.BytesIO(), Pillow.fromarray(cast(from_planes(to_planes(levels)), np.uint8))
    quality, subsampling = int(rng.integers(least_quality, 99)), int(rng.integers(3))
    saved.save(buffer, "JPEG", quality=quality, subsampling=subsampling)
    return np.atleast_3d(np.asarray(Pillow.open(buffer), np.float64))


def _sharpened(levels: Values, rng: Rng) -> Values:
    """Through an unsharp mask, as most cameras and scanners apply."""
    blurred = ndimage.gaussian_filter(levels, rng.uniform(0.5, 1.2), axes=(0, 1))
    return (levels + rng.uniform(0, 1.2) * (levels - blurred)).clip(0, PEAK)


def _real_crop(shots: Shots, side: int, channels: int, rng: Rng) -> list[Values]:
    pair = shots.pairs[int(rng.integers(len(shots.pairs)))]
    side = min(side, *pair[0].shape[:2])
    top, left = (rng.integers(length - side + 1) for length in pair[0].shape[:2])
    symmetry, order = int(rng.integers(8)), pick(rng, {1: 2, -1: 1})
    crops = (np.atleast_3d(each)[top : top + side, left : left + side, ::order] for each in pair)
    return [with_channels(turned(crop.astype(np.float64), symmetry), channels) for crop in crops]
