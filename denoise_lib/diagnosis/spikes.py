"""What the gauge is told of the values that look like impulses.

Impulses fall anywhere, and their heights owe nothing to the scene. Amplified photons are commoner
where it is bright, only point upwards, and grow rarer with height. A star lifts its neighbours.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis.constants import JUDGED_SPIKES
from denoise_lib.impulse.repair import smear
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import distinct_channels, repair
from denoise_lib.impulse.survey import PILOT_PIXELS, bands

QUANTILES = (0.1, 0.5, 0.9)


def describe_spikes(crops: Sequence[Planes], suspected: Impulses) -> NDArray[np.float32]:
    """For finite, equally wide crops in which the survey suspects these impulses."""
    whole = distinct_channels(np.concatenate(crops, axis=1))
    per_pixel = suspected.density + (len(whole) - 1) * suspected.single
    picture = bands(whole, max(JUDGED_SPIKES / per_pixel, PILOT_PIXELS / 2))
    if suspected.smeared:
        picture = smear.brightness(picture)
        under = ndimage.median_filter(picture, 3, axes=(1, 2))
        heights = np.abs(picture - under)
        under = np.where(heights > np.quantile(heights, 1 - suspected.density), under, picture)
    else:
        under = repair(picture, suspected)
    hit = picture != under
    count = int(hit.sum())
    if not count:
        hit.flat[0] = True
    channel, row, column = (each[:: count // 2000 + 1] for each in np.nonzero(hit))
    values, heights = picture[channel, row, column], (picture - under)[channel, row, column]
    sizes, signs = np.abs(heights) + 1e-6, np.sign(heights)

    padded = np.pad(
        picture, ((0, 0), (2, 2), (2, 2)), mode="reflect" if min(hit.shape[1:]) > 2 else "edge"
    )

    def at(down: int, right: int) -> Planes:
        return padded[channel, row + 2 + down, column + 2 + right]

    ring = np.median([at(*way) for way in ((2, 2), (2, -2), (-2, 2), (-2, -2), (0, 2), (2, 0))], 0)
    sides = np.array([at(*way) for way in ((0, 1), (0, -1), (1, 0), (-1, 0))])
    lifts = np.sort(((sides - ring) * signs / sizes).clip(-1, 1), axis=0)

    # The surroundings' brightness, without the spike itself.
    around = ndimage.uniform_filter(picture, 7, axes=(1, 2)) - picture / 49
    ranked, sample = (
        np.sort(each.ravel()[:: each.size // 20_000 * 2 + 1]) for each in (around, picture)
    )
    ranks = _rank(ranked, around[channel, row, column])
    differences = np.abs(np.diff(under, axis=int(np.argmax(under.shape[1:])) + 1))
    grain = differences.mean() + 1e-3 * sizes.mean()
    low, high = picture.min(), picture.max()
    usual, reach = np.median(sizes), high - low + 1e-6
    features = [
        np.log(count + 1) / 2 - 2,
        np.log(suspected.density) / 2 + 2,
        np.log((count + 1) / hit.size / suspected.density),
        len(picture) == 3,
        suspected.single / suspected.density,
        suspected.grey / suspected.density,
        suspected.offset,
        suspected.uniform,
        suspected.grainy,
        suspected.lookalikes,
        suspected.smeared,
        suspected.is_salt_and_pepper,
        signs.mean(),
        *np.log(np.quantile(sizes, QUANTILES) / grain) - 2,
        *np.log(np.quantile(sizes, (0.1, 0.9, 0.99)) / usual),
        2 * usual / reach,
        *2 * np.quantile((values - low) / reach, QUANTILES) - 1,
        *(2 * np.mean(values == end) for end in (low, high)),
        *(2 * np.mean(sample == end) ** 0.5 for end in (low, high)),
        *4 * (np.quantile(ranks, QUANTILES) - QUANTILES),
        6 * np.average(ranks - 0.5, weights=sizes),
        *4 * np.median(lifts, axis=1),
        *8 * np.average(lifts, axis=1, weights=sizes)[1:],
        np.log(len(np.unique(values)) / min(len(values), 200)),
        np.log(min(len(np.unique(sample)), 256)) / 2 - 2,
        2 * np.mean(differences == 0),
        np.log(np.mean(differences**2) / grain**2 + 0.1) - 1,
        np.log((ranked[-len(ranked) // 20] - ranked[len(ranked) // 20]) / grain + 0.1) - 1,
        np.log((np.median(sample) - low) / grain + 0.1) / 2,
    ]
    return np.array(features, np.float32).clip(-6, 6)


def _rank(ranked: Planes, values: Planes) -> NDArray[np.float64]:
    """The share of ``ranked`` that lies below each value, with ties split."""
    below, up_to = np.searchsorted(ranked, values, "left"), np.searchsorted(ranked, values, "right")
    return (below + up_to) / (2 * len(ranked))
