"""Pictures whose noise is known, as the gauge sees them, each with the right answer."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.core.arrays import PEAK, Planes, to_planes
from denoise_lib.diagnosis.blocks import Blocks
from denoise_lib.diagnosis.constants import LEAST_BLOCKS
from denoise_lib.diagnosis.features import describe_blocks
from denoise_lib.diagnosis.impulses import repaired
from denoise_lib.diagnosis.spikes import describe_spikes
from denoise_lib.impulse.repair.passes import distinct_channels
from denoise_lib.impulse.survey import survey
from denoise_lib.noise.curve import KNOTS
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.models import IMPULSE_KINDS, ImpulseNoise, add_noise
from denoise_lib.noise.spectrum import BANDS
from denoise_lib.training.simulation.cameras import through_jpeg
from denoise_lib.training.simulation.chance import log_uniform, pick
from denoise_lib.training.simulation.studio import Studio
from denoise_lib.training.simulation.truth import Exposure

SHARES: dict[int, dict[str, float]] = {
    1: {
        "clean": 30,
        "white": 17,
        "counted": 29,
        "scanned": 4,
        "even": 6,
        "speckled": 2,
        "processed": 4,
    }
    | {"enlarged": 4, "phone": 1, "real": 1.5, "real truth": 1.5},
    3: {"clean": 30, "white": 19, "counted": 9, "even": 3, "speckled": 1, "processed": 9}
    | {"enlarged": 2, "phone": 5, "real": 15, "real noise": 7, "real truth": 4},
}
"""How often the gauge meets each kind of exposure, in grey and in colour."""

PURPOSES = {"grain": 67, "spiky": 20, "hit": 10, "hot": 3}
UNDER_HOT: dict[str, float] = {"counted": 7, "even": 2, "white": 1}
UNDER_IMPULSES: dict[str, float] = {
    "clean": 60,
    "white": 22,
    "counted": 12,
    "real": 3,
    "real truth": 3,
}
SPIKY: dict[str, float] = {
    "spiky": 52,
    "sparse": 8,
    "scanned": 15,
    "counted": 10,
    "clean": 9,
    "speckled": 3,
    "phone": 1,
    "enlarged": 2,
}
"""The exposures in which the survey may see impulses that are not there."""

BLOCKS = 224
GAPPY_SHARE, FRAMED_SHARE = 0.06, 0.06

MOTTLE = 3.5
"""In levels. Many repairs leave a mottle, so grain under them counts only if it is stronger."""

Array = Any
"""NumPy's; or torch's, in a batch."""


class Case(NamedTuple):
    """The blocks of one picture, and the ``Reading`` that would be right."""

    table: Array
    classes: Array
    curve: Array
    knot_weights: Array
    """How much of the picture lies near each knot."""
    gains: Array
    spectrum: Array
    tilt: Array


class Spikes(NamedTuple):
    """What the survey took for impulses, and whether they were."""

    features: Array
    are_impulses: bool


def draw_case(studio: Studio, rng: Rng) -> tuple[Case | None, Spikes | None]:
    """One picture. It may be blank, and the survey may find nothing in it."""
    channels, purpose = pick(rng, {1: 3, 3: 2}), pick(rng, PURPOSES)
    side = pick(rng, {int(log_uniform(rng, 26, 128)): 16, 144: 60, 240: 24 / channels})
    shares = {"grain": SHARES[channels], "spiky": SPIKY, "hit": UNDER_IMPULSES, "hot": UNDER_HOT}[
        purpose
    ]
    made = studio.expose(shares, side, channels, rng)
    if len(distinct_channels(made.noisy)) < channels:
        made = replace(made, noisy=made.noisy[:1], clean=made.clean[:1], grain=None)
    if purpose == "grain":
        return case(replace(made, noisy=_cut_out(made.noisy, rng))), None

    noisy = _with_hot_pixels(made, rng) if purpose == "hot" else made.noisy
    as_floats = rng.random() < 0.25 or bool((noisy % 1).any())
    low, unit = _scale(noisy, is_wide=as_floats or rng.random() < 0.3)
    levels = (noisy - low) / unit
    if purpose == "hit":
        levels = _struck(levels, rng)
    elif purpose == "spiky" and rng.random() < 0.15:
        levels = to_planes(through_jpeg(np.moveaxis(levels, 0, -1).astype(float), rng, 60))
    suspected = survey([levels], 0.0 if as_floats else 1 / float(unit))
    spikes = None
    if suspected.density:
        spikes = Spikes(describe_spikes([levels], suspected), purpose != "spiky")
    if purpose == "spiky" or not spikes:
        return case(made), spikes
    is_faint = (
        purpose == "hit"
        and made.grain
        and made.grain.sigma / unit < MOTTLE * (1 + 6 * suspected.density**2)
    )
    if suspected.smeared or is_faint:
        return None, spikes
    mended = repaired(levels, suspected) * unit + low
    return case(replace(made, noisy=mended), suspected.density), spikes


def case(made: Exposure, impulses: float = 0.0) -> Case | None:
    """``impulses`` is the share of the values that were repaired."""
    blocks = Blocks.of([made.noisy.astype(np.float32)], BLOCKS)
    if len(blocks) < LEAST_BLOCKS:
        return None
    seen, grain = describe_blocks(blocks, impulses), made.grain
    table = seen.table[np.arange(BLOCKS) % len(blocks)].astype(np.float16)
    if grain is None:
        return Case(table, *map(np.zeros, (5, KNOTS, KNOTS, 3, 3 * BANDS, BANDS)))
    is_even = grain.curve.is_even and not np.ptp(grain.gains)
    classes = np.array([True, grain.is_white, is_even, grain.sharp, grain.developed], float)
    variances = grain.curve.variance(seen.knots) + 0.01 * grain.sigma**2 * (not is_even)
    places = np.interp(made.clean[:, ::3, ::3], seen.knots, np.arange(KNOTS)).ravel()
    near = (1 - np.abs(places - np.arange(KNOTS)[:, None])).clip(0).mean(axis=1)
    weights = np.sqrt(near) + (0.1 if made.exact else 0.02)
    return Case(
        table,
        classes,
        np.log(variances / seen.energy) / 2,
        weights / weights.sum(),
        np.resize(np.log(grain.gains), 3),
        np.resize(np.log(grain.spectrum + 0.01), 3 * BANDS) / 2,
        grain.tilt / 2,
    )


def _cut_out(planes: Planes, rng: Rng) -> Planes:
    """A few pictures lose values at random, and a few stand on a plain ground."""
    side, chance = planes.shape[1], rng.random()
    if chance < GAPPY_SHARE:
        return np.where(rng.random((side, side)) < rng.random() ** 2 * 0.72, np.nan, planes)
    if chance > GAPPY_SHARE + FRAMED_SHARE:
        return planes
    margins = [(0, 0), *rng.integers(side // 2, size=(2, 2))]
    ground = rng.choice([planes.min(), planes.max(), rng.choice(planes.ravel())])
    return np.pad(planes, margins, constant_values=ground)


def _scale(planes: Planes, is_wide: bool) -> tuple[np.float32, np.float32]:
    """The value of level 0 and the size of a level, as they would be for a file of these values."""
    low, high = planes.min(), planes.max()
    if low >= 0 and high <= PEAK and not is_wide:
        return np.float32(0), np.float32(1)
    return low, (high - low) / np.float32(PEAK) + np.float32(1e-9)


def _with_hot_pixels(made: Exposure, rng: Rng) -> Planes:
    """A few pixels that are many deviations too bright, or too dark."""
    shape, sigma = made.noisy.shape, made.grain.sigma if made.grain else 1.0
    hot = rng.random(shape) < log_uniform(rng, 6e-4, 0.01)
    least, spread = log_uniform(rng, 8, 40), log_uniform(rng, 1, 20)
    heights = least * (
        spread ** rng.random(shape) if rng.random() < 0.5 else rng.uniform(1, spread, shape)
    )
    signs = np.where(rng.random(shape) < pick(rng, {0.0: 3, 0.2: 1, 0.5: 1}), -1, 1)
    changes = hot * signs * sigma * heights
    if (made.noisy % 1).any():
        return np.array(made.noisy + changes, np.float32)
    return np.array(np.rint(made.noisy + changes).clip(min(made.noisy.min(), 0)), np.float32)


def _struck(levels: Planes, rng: Rng) -> Planes:
    """With impulses of any kind and density, perhaps saved as a JPEG."""
    density = log_uniform(rng, *pick(rng, {(5e-4, 0.03): 2, (0.03, 0.45): 4, (0.45, 0.85): 0.5}))
    noise = ImpulseNoise(IMPULSE_KINDS[pick(rng, dict(enumerate((3, 3, 2, 1, 1, 1, 1))))], density)
    picture = np.moveaxis(levels, 0, -1)
    picture = picture if (picture % 1).any() else picture.astype(np.uint8)
    struck = add_noise(picture, noise, rng, axes="YXS", data_range=PEAK)
    is_saved = 0.01 < density < 0.3 and rng.random() < 0.2
    return to_planes(through_jpeg(struck.astype(float), rng, 60) if is_saved else struck)
