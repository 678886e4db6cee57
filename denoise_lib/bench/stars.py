"""Seeded star fields, and cosmic rays to put on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denoise_lib.bench.spots import Floats, points_of_light
from denoise_lib.core.arrays import Image, cast
from denoise_lib.noise.models import Corrupted

GAIN, READ_NOISE = 2.0, 5.0
"""Electrons for each count, and electrons."""

PIXELS_A_STAR, PIXELS_A_HIT = 1500, 2500


class StarField(NamedTuple):
    """A frame in counts, and the row and column of each star's brightest pixel."""

    counts: Image
    peaks: NDArray[np.intp]


def sky_noise(sky: float) -> float:
    """The standard deviation in counts, under a sky of so many electrons."""
    return float(np.hypot(sky**0.5, READ_NOISE)) / GAIN


def star_field(seed: int, width: float, sky: float = 400, side: int = 512) -> StarField:
    """Gaussian stars of one full width at half height, 3 to 1,000 deviations of the sky high."""
    rng = np.random.default_rng(seed)
    count = side * side // PIXELS_A_STAR
    places = rng.uniform(0, side - 1, (count, 2))
    heights = GAIN * sky_noise(sky) * np.exp(rng.uniform(np.log(3), np.log(1000), count))
    light = sky + points_of_light(side, places, heights, np.full(count, width))
    electrons = rng.poisson(light) + rng.normal(0, READ_NOISE, light.shape)
    return StarField((electrons / GAIN).astype(np.float32), np.rint(places).astype(np.intp))


def drawn_hit(rng: np.random.Generator, deviation: float) -> Floats:
    """A straight or curved track, 2 to 30 pixels long and 10 to 100 deviations high."""
    length, bend = rng.integers(2, 31), rng.choice([0, rng.normal(0, 0.15)])
    angles = rng.uniform(0, 2 * np.pi) + bend * np.arange(length)
    path = np.rint(np.cumsum([np.sin(angles), np.cos(angles)], axis=1)).astype(int)
    path -= path.min(axis=1, keepdims=True)
    hit = np.zeros(path.max(axis=1) + 1)
    hit[*path] = 10 * deviation * 5 ** rng.random() * rng.uniform(1, 2, length)
    return hit


def read_hits(path: Path) -> dict[int, Floats]:
    """A small picture of each hit in one of imSim's tables, whose rows are runs of pixels."""
    from astropy.io import fits

    runs: dict[int, list[tuple[int, int, Floats]]] = {}
    table = fits.getdata(path, 1)
    for number, *run in zip(
        *(table[c] for c in ("fp_id", "y0", "x0", "pixel_values")), strict=True
    ):
        runs.setdefault(int(number), []).append((int(run[0]), int(run[1]), run[2]))
    hits = {}
    for number, own in runs.items():
        top, left = np.min([(row, column) for row, column, _ in own], axis=0)
        bottom, right = np.max([(row + 1, column + len(v)) for row, column, v in own], axis=0)
        hits[number] = hit = np.zeros((bottom - top, right - left))
        for row, column, values in own:
            hit[row - top, column - left : column - left + len(values)] = values
    return hits


def pasted(frame: Image, hits: Sequence[Floats], rng: np.random.Generator) -> Corrupted:
    """Add each small picture at a random place. One that is larger than the frame is cut."""
    charge = np.zeros(frame.shape)
    for hit in hits:
        hit = hit[: len(frame), : frame.shape[1]]
        top, left = rng.integers(np.subtract(frame.shape, hit.shape) + 1)
        charge[top : top + len(hit), left : left + hit.shape[1]] += hit
    return Corrupted(cast(frame + charge, frame.dtype), charge > 0)
