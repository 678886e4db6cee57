"""Varied crops of clean photographs."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw
from scipy import ndimage

from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.files.datasets import LUMA
from denoise_lib.noise.detectors import Rng, Values
from denoise_lib.training.simulation.chance import cloud, log_uniform


class Photographs:
    """Random crops of 8-bit pictures, as (side, side, 3) levels."""

    def __init__(self, pictures: Sequence[Image]) -> None:
        self.pictures = [Pillow.fromarray(picture).convert("RGB") for picture in pictures]

    def draw(self, side: int, rng: Rng, zoom: float = 1.0) -> Values:
        """One crop. JPEG halves the resolution of colour, so reduced ones teach colour best."""
        picture = self.pictures[rng.integers(len(self.pictures))]
        source = min(round(side / zoom), *picture.size)
        left, top = (int(rng.integers(length - source + 1)) for length in picture.size)
        crop = picture.crop((left, top, left + source, top + source))
        crop = crop.resize((side, side), Pillow.Resampling.LANCZOS)
        levels = turned(np.asarray(crop, np.float64), int(rng.integers(8)))
        return _recoloured(levels, rng) if zoom < 1 and rng.random() < 0.6 else levels

    def busiest(self, side: int, rng: Rng, zoom: float, among: int) -> Values:
        """The most textured of a few crops."""
        crops = [self.draw(side, rng, zoom) for _ in range(among)]
        return max(crops, key=lambda crop: np.quantile(np.abs(np.diff(crop[::4, :, 1])), 0.3))


def texture(side: int, rng: Rng) -> Values:
    """Detail that fills the picture, and leaves no flat place to measure noise on."""
    field = (_heap if rng.random() < 0.65 else _rough)(side, rng)
    field = (field - field.mean()) / field.std()
    tint = np.exp(rng.normal(0, 0.15, 3))
    return (tint * (120 + log_uniform(rng, 14, 50) * field[..., None])).clip(0, PEAK)


def _rough(side: int, rng: Rng) -> Values:
    """Stone, sand or cloth: a strong random field whose energy keeps rising with its scale."""
    field = cloud(side, rng, log_uniform(rng, 3, 30), rng.uniform(1, 2), log_uniform(rng, 1, 4))
    field = np.tanh(field * log_uniform(rng, 0.2, 2) + rng.normal(0, 0.3))
    field += np.roll(field, 1, axis=0) * rng.uniform(-0.3, 1)
    return field + np.roll(field, 1, axis=1) * rng.uniform(0, 1)


def _heap(side: int, rng: Rng) -> Values:
    """Pebbles, leaves, blades or hairs that hide and shade one another (a dead-leaves model)."""
    width, stretch = log_uniform(rng, 2.5, 16), log_uniform(rng, 1, 12)
    count = min(round(2.5 * (2 * side) ** 2 / width**2 / stretch), 2500)
    sizes = np.exp(rng.normal(0, rng.uniform(0.2, 0.6), (count, 1))) * width / 2
    ring = np.exp(2j * np.pi * np.arange(6) / 6)
    turns = np.exp(1j * rng.normal(rng.uniform(0, np.pi), log_uniform(rng, 0.3, 3), (count, 1)))
    centres = rng.uniform(0, 2 * side, (count, 2)) @ [[1], [1j]]
    corners = centres + sizes * turns * (stretch * ring.real + 1j * ring.imag)
    tones = rng.normal(np.linspace(-1, 1, count) * rng.uniform(0, 2), 1)
    canvas = Pillow.fromarray(np.float32(cloud(2 * side, rng, width) - 1))
    pen = ImageDraw.Draw(canvas)
    for outline, tone in zip(corners.view(float).tolist(), tones.tolist(), strict=True):
        pen.polygon(outline, tone)
    field = np.array(canvas.resize((side, side), Pillow.Resampling.LANCZOS), float)
    field += cloud(side, rng, log_uniform(rng, 1.5, 8), 2) * rng.uniform(0, 0.6)
    return ndimage.gaussian_filter(field, rng.uniform(0, 0.7))


def with_channels(picture: Values, channels: int) -> Values:
    """A (height, width, colours) picture as grey or as RGB."""
    if picture.shape[2] == channels:
        return picture
    return (picture @ LUMA)[..., None] if channels == 1 else picture.repeat(3, axis=2)


def turned(picture: Values, symmetry: int) -> Values:
    """One of the eight turns and flips."""
    return np.rot90(picture[::-1] if symmetry > 3 else picture, symmetry)


def _recoloured(levels: Values, rng: Rng) -> Values:
    """Other hues and more saturation, so that one channel says less about another."""
    grey = levels.mean(axis=2, keepdims=True)
    vivid = grey + (levels[..., rng.permutation(3)] - grey) * rng.uniform(1, 2.2)
    return (vivid * np.exp(rng.normal(-0.1, 0.25, 3))).clip(0, PEAK)
