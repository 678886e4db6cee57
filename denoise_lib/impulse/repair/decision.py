"""Whether what a fitted model found is impulses, and not grain, counts or drawn detail."""

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import PEAK, Mask
from denoise_lib.impulse.repair.fitting import calmness
from denoise_lib.impulse.repair.independence import is_scattered
from denoise_lib.impulse.repair.inference import Inference
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import MOST_DENSITY
from denoise_lib.impulse.repair.prior import FAR

CLEAR_DISTANCE = 6.5
"""No grain strays this many spreads from its prediction."""

FEWEST_CLEAR, LEAST_CLEAR_SHARE = 8, 0.007
"""So many impulses, and such a share of them, must be that far off."""

HALFTONE = 0.15
"""In a dithered picture more pixels than this stand out and recur; in small print, fewer."""


def is_convincing(inference: Inference) -> bool:
    """Whether enough hits are beyond doubt, take values as impulses do, and lie at random."""
    if inference.impulses.density >= MOST_DENSITY:
        return False
    clear = clear_cases(inference)
    return _are_many(inference, clear) and _are_varied(inference) and _are_random(inference, clear)


def _are_random(inference: Inference, clear: Mask) -> bool:
    """Test the hits' independence, wherever this kind of picture lets it be seen."""
    model, picture = inference.impulses, inference.sheet.picture
    belief = picture(np.maximum(inference.hit, inference.prior.unseen[0]).mean(axis=0))
    clear = picture(clear)
    slack = 0.07 + model.uniform * (0.04 + 0.3 * model.density)  # dense ones hide each other
    unevenness = min(0.8, 0.008 / model.density)
    if model.grainy:  # clipped grain passes for stuck values, and only in places
        belief = clear.astype(np.float32)
    if model.lookalikes:  # beside a stroke, a mistake is easy; on blank paper, it is not
        blank = ~ndimage.maximum_filter(picture(inference.prior.spared), 5)
        if blank.mean() > 0.15 and inference.prior.spared_share < HALFTONE:
            hits = picture(inference.touched) * blank
            belief = np.where(blank, hits, hits.sum() / np.float32(blank.sum()))
            clear, unevenness = hits > 0.9, 0.3 * blank.mean()
    elif model.density > 0.005 or _is_peppered_in_colour(model):
        unevenness = 10.0  # nothing else looks like this, so it may well cover only a part
        has_tones = clear.size > 64**2 and len(np.unique(inference.seen.levels[0])) > 32
        slack += 0.2 * has_tones  # so it is no dither, and no icon
    return is_scattered(belief, clear, slack, unevenness)


def _is_peppered_in_colour(model: Impulses) -> bool:
    """Real detail that reaches both black and white does so in all channels at once."""
    return model.is_salt_and_pepper and model.single > 0.7 * model.density


def clear_cases(inference: Inference) -> Mask:
    """The pixels that were hit beyond doubt."""
    clear = (inference.touched > 0.9) & (inference.sheet.inside > 0)
    limit = np.full_like(inference.distance, CLEAR_DISTANCE)
    values = inference.seen.values
    low, high = values.min(), values.max()
    at_an_end = (np.minimum(inference.prediction - low, high - inference.prediction) < 2).any(0)
    if inference.impulses.grainy:
        limit[at_an_end] *= 1.45  # grain that is clipped on one side has a long tail on the other
        # A channel that the others put beyond the range was clipped, not hit.
        clear &= ((inference.estimate > low - 1) & (inference.estimate < high + 1)).all(axis=0)
    else:  # detail pokes out of a burnt highlight one value at a time, but not far
        clear &= ~at_an_end | (np.abs(values - inference.prediction) > 2 * FAR).any(axis=0)
    return clear & (inference.distance > limit**2)


def _are_many(inference: Inference, clear: Mask) -> bool:
    """Whether the clear cases are too many to be the grain's tail, or strays from real detail."""
    weights, spared = calmness(inference), inference.prior.spared_share
    believed = float((weights * inference.touched).sum())
    share = LEAST_CLEAR_SHARE + 0.6 * inference.impulses.offset  # any tail can pass for offsets
    in_its_palette = spared > HALFTONE and inference.impulses.uniform < 0.5
    strays = spared * (0.25 if in_its_palette else 0.03) * inference.sheet.inside.sum()
    in_calm_places = float((weights * clear).sum())
    return bool(
        in_calm_places >= max(FEWEST_CLEAR, share * believed)
        and clear.sum() >= max(FEWEST_CLEAR, strays)
    )


def _are_varied(inference: Inference) -> bool:
    """Whether impulses that may have any value do have many. Counts and palettes have few."""
    model = inference.impulses
    values = inference.seen.levels[(inference.hit > 0.5) & (inference.sheet.inside > 0)]
    expected = min(len(values) * model.uniform, PEAK / model.step, 64)
    return model.uniform < 0.4 or len(np.unique(values)) > expected / 3
