"""Noiseless pictures that are not photographs: drawings, print, dithers and masks."""

from functools import cache

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont
from scipy import ndimage

from denoise_lib.core.arrays import PEAK
from denoise_lib.noise.detectors import Rng, Values, resized
from denoise_lib.training.simulation.chance import cloud, log_uniform, pick


def graphic(photograph: Values, rng: Rng) -> Values:
    """An RGB picture of this photograph's size, which it may show."""
    kinds = {_drawing: 5, _halftone: 2, _dither: 2, _regions: 1, _pattern: 1, _blend: 0.7}
    picture = pick(rng, kinds)(photograph, rng)
    picture = np.broadcast_to(np.atleast_3d(picture), photograph.shape).astype(np.float64)
    if rng.random() < 0.2:  # as a scanner sees it
        picture = ndimage.gaussian_filter(picture, rng.uniform(0.4, 1.2), axes=(0, 1))
        picture = rng.uniform(0, 50) + picture * rng.uniform(0.6, 0.8)
    return picture


_font = cache(ImageFont.load_default)


def _drawing(photograph: Values, rng: Rng) -> Values:
    """Flat colours, thin lines and lettering."""
    side, inks = len(photograph), rng.random()

    def colour(usual: int) -> tuple[int, ...]:
        levels = [usual] if inks < 0.35 else rng.integers(256, size=rng.choice([1, 3]))
        return tuple(np.resize(levels, 3).tolist())

    picture = Pillow.new("RGB", (side, side), colour(255))
    pen = ImageDraw.Draw(picture)
    pen.fontmode = "1" if rng.random() < 0.4 else "L"
    for _ in range(rng.integers(8) * rng.integers(4)):
        box = np.sort(rng.integers(-side // 2, side * 3 // 2, (2, 2)), axis=0).ravel().tolist()
        shape = (pen.rectangle, pen.ellipse)[rng.integers(2)]
        shape(box, *((colour(200), None) if rng.random() < 0.3 else (None, colour(0))))
        pen.line(rng.integers(side, size=4).tolist(), colour(0))
    size, ink = int(log_uniform(rng, 8, 28)), colour(0)
    for top in range(int(side * rng.random() ** 3), side, size + int(rng.integers(1, 8))):
        letters = "".join(map(chr, rng.integers(46, 123, 2 * side // size)))
        pen.text((0, top), letters, ink, _font(size))
    drawn = np.array(picture, np.float64)
    if rng.random() < 0.2:
        corner = np.s_[: rng.integers(side), : rng.integers(side)]
        drawn[corner] = photograph[corner]
    return drawn


def _halftone(photograph: Values, rng: Rng) -> Values:
    """A screen of dots for one ink, or for three at different angles."""
    y, x = np.indices(photograph.shape[:2])
    pitch, turn = 2 * np.pi / log_uniform(rng, 3, 10), rng.choice([np.pi / 4, rng.random()])
    tones = photograph if rng.random() < 0.4 else photograph.mean(axis=2, keepdims=True)
    inks = []
    for ink, tone in enumerate(np.moveaxis(tones, -1, 0)):
        across = (x + 1j * y) * pitch * np.exp(1j * (turn + ink * np.pi / 6))
        screen = PEAK / 2 + PEAK / 4 * (np.cos(across.real) + np.cos(across.imag))
        dots = (tone - screen) * log_uniform(rng, 0.02, 10)
        inks.append(ndimage.gaussian_filter(PEAK * (dots + 0.5).clip(0, 1), rng.uniform(0, 1)))
    return np.dstack(inks)


def _dither(photograph: Values, rng: Rng) -> Values:
    """Error diffusion to two values or to a palette, an ordered dither, or a plain palette."""
    picture = Pillow.fromarray((photograph * log_uniform(rng, 0.6, 2.5)).clip(0, PEAK).astype("u1"))
    kind = rng.integers(4)
    if kind == 3:
        order = np.zeros((1, 1))
        for _ in range(rng.integers(1, 4)):
            order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
        y, x = np.indices(photograph.shape[:2]) % len(order)
        step = PEAK / rng.choice([1, 1, 3, 5])
        return step * np.floor(np.array(picture) / step + (order[y, x, None] + 0.5) / order.size)
    palette = picture.quantize(int(log_uniform(rng, 4, 256)), Pillow.Quantize.FASTOCTREE)
    choices = (picture.convert("1"), picture.convert("P"), palette)
    return np.array(choices[kind].convert("RGB"), np.float64)


def _regions(photograph: Values, rng: Rng) -> Values:
    """A mask, or a map of labels."""
    field = cloud(len(photograph), rng, log_uniform(rng, 3, 40), rng.uniform(2, 4))
    if rng.random() < 0.15:  # a thresholded noisy picture, or a code
        speckled = field * rng.uniform(0, 2) + rng.normal(size=field.shape)
        return np.array(PEAK * (speckled > rng.normal(0, 0.4)), float)
    labels, count = ndimage.label(field > rng.uniform(-0.5, 2))
    values = np.ones(count) * PEAK if rng.random() < 0.5 else rng.integers(256, size=count)
    return np.append(0, values)[labels]


def _pattern(photograph: Values, rng: Rng) -> Values:
    """Ramps, gratings, zone plates and checks."""
    y, x = np.indices(photograph.shape[:2]) - rng.uniform(0, len(photograph), (2, 1, 1))
    rate = log_uniform(rng, 0.01, 2.5)
    phase = rate * (x * rng.normal() + y * rng.normal() + (x * x + y * y) / 200 * rng.integers(2))
    waves = np.sin(phase) if rng.random() < 0.6 else np.sign(np.sin(rate * x) * np.sin(rate * y))
    return np.array(PEAK / 2 * (1 + waves[..., None] * rng.uniform(0.1, 1, 3)), float)


def _blend(photograph: Values, rng: Rng) -> Values:
    """Smooth blends between a few colours, as in icons and backgrounds."""
    side = len(photograph)
    count = int(np.clip(side / log_uniform(rng, 6, 60), 2, 8))
    colours = rng.uniform(0, PEAK, (count, count, rng.choice([1, 3])))
    return resized(colours, side, side, "bilinear" if rng.random() < 0.6 else "bicubic").clip(
        0, PEAK
    )
