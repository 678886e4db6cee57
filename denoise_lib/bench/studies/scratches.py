"""Scratches that were painted by hand, so that every method knows where they are."""

import numpy as np
from skimage.restoration import inpaint_biharmonic

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import Entry
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.study import Study
from denoise_lib.core.arrays import PEAK, Image, Mask
from denoise_lib.noise.models import Corrupted
from denoise_lib.pipeline.api import denoise

WIDTH, COUNT = 3, 3


def scratched(clean: Image, rng: np.random.Generator) -> Corrupted:
    """White arcs at any angle, right across the picture."""
    size, mask = np.array(clean.shape[:2]), np.zeros(clean.shape[:2], bool)
    rows, columns = np.indices(mask.shape)
    for _ in range(COUNT):
        middle, radius = size * rng.uniform(0.25, 0.75, 2), size.min() * rng.uniform(1, 4)
        angle = rng.uniform(0, 2 * np.pi)
        top, left = middle + radius * np.array([np.sin(angle), np.cos(angle)])
        mask |= np.abs(np.hypot(rows - top, columns - left) - radius) <= WIDTH / 2
    mask = np.repeat(mask[..., np.newaxis], clean.shape[2], axis=2)
    return Corrupted(np.where(mask, np.uint8(PEAK), clean), mask)


def mended(noisy: Image, mask: Mask) -> Image:
    """What the brush does, with no removal of noise after it."""
    return denoise(noisy, "blur", sigma=0, defects=mask, threads=1)


def biharmonic(noisy: Image, mask: Mask) -> Image:
    """scikit-image's inpainting."""
    return PEAK * inpaint_biharmonic(noisy, mask[..., 0].copy(), channel_axis=-1)


def psnr_inside(outcome: Outcome) -> float:
    """In dB, over the scratches alone."""
    errors = outcome.restored[outcome.mask].astype(np.float64) - outcome.clean[outcome.mask]
    return float(10 * np.log10(outcome.data_range**2 / np.mean(errors**2)))


def study() -> Study:
    """Colour photographs."""
    return Study(
        "Kodak24",
        Condition(scratched, name="scratches", level=WIDTH),
        [Entry(mended, "defect map", told="mask"), Entry(biharmonic, told="mask")],
        metrics=[psnr_inside],
        name="scratches",
        title="Painted scratches",
        description=f"{COUNT} curved scratches in each picture, {WIDTH} pixels wide.",
    )
