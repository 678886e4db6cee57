"""Decide whether a picture has impulses at all, and measure them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.impulse.repair import smear
from denoise_lib.impulse.repair.decision import is_convincing
from denoise_lib.impulse.repair.fitting import fit, stuck_values
from denoise_lib.impulse.repair.inference import Inference
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import distinct_channels
from denoise_lib.impulse.repair.prior import Observation
from denoise_lib.impulse.repair.resolution import least_grain, value_step
from denoise_lib.impulse.repair.screen import may_have_impulses

PILOT_PIXELS = 32_000
"""A first look at this many pixels tells how many more are needed."""

WANTED_IMPULSES = 1500
"""So many give the density to 3%."""

COARSE_STEP = 32.0
"""Values this many levels apart may be those of a palette."""

BAND = 32
"""Part of a picture is taken as bands of this many rows."""


def survey(crops: Sequence[Planes], least_step: float = 0.0) -> Impulses:
    """The impulses in these equally wide crops of one picture. The density is 0 if it has none.

    ``least_step`` is the size of one count in levels, where the picture holds counts.
    """
    picture = distinct_channels(np.concatenate(crops, axis=1))
    luma = smear.brightness(bands(picture, 2 * PILOT_PIXELS))
    density = smear.smeared_density(luma)
    # JPEG leaves all of 256 levels. Sparse counts have few, and lack fine cosines too.
    if density and value_step(luma) < 2 and smear.is_compressed(smear.brightness(crops[0])):
        return Impulses(grey=density, unit=max(least_grain(luma.round(), 1.0), 1.0), smeared=True)
    inference = _fitted(picture, least_step, may_stick=True)
    model = inference.impulses
    if is_convincing(inference):
        return model
    if model.lookalikes and model.stuck and model.density * model.uniform > 0.002:
        # The stuck values may have been a palette's, with real impulses among them.
        inference = _fitted(picture, least_step, may_stick=False)
        if is_convincing(inference):
            return inference.impulses
    if model.step > COARSE_STEP and len(picture) > 1:
        # So few values are counts, or else a palette's. Counts stray upwards only.
        inference = _fitted(picture, least_step, may_stick=True, most_step=COARSE_STEP / 8)
        if inference.impulses.is_salt_and_pepper and is_convincing(inference):
            return inference.impulses
    return replace(model, single=0.0, coloured=0.0, grey=0.0, stuck=(), offset=0.0)


def _fitted(
    picture: Planes, least_step: float, may_stick: bool, most_step: float = PEAK
) -> Inference:
    """The model that best explains as much of ``picture`` as it takes."""
    pilot = bands(picture, PILOT_PIXELS)
    step = max(min(value_step(pilot), most_step), least_step)
    grain = min(least_grain(pilot, step), most_step)
    blank, has_grain = Impulses(step=step, unit=max(step, grain)), grain > 0.8 * step
    seen = Observation(pilot, blank.unit)
    inference = Inference(pilot, _plus(blank, seen.sheet.picture(seen.outlying).mean(), pilot))
    if may_stick:
        inference.assume(replace(inference.impulses, stuck=stuck_values(inference)))
    fit(inference, has_grain, may_stick, passes=4)

    model = inference.impulses
    sample = bands(picture, WANTED_IMPULSES / (model.density + 2 * model.single))
    model = _plus(model, 0.0, sample)
    if sample.size > 1.5 * pilot.size and (not model.grainy or may_have_impulses(sample, model)):
        inference = Inference(sample, model)
        fit(inference, has_grain, may_stick, passes=2)
    return inference


def _plus(model: Impulses, density: float, picture: Planes) -> Impulses:
    """``model`` with that much more of all kinds together, and at least a trace."""
    more = max(float(density), 1e-4)
    if len(picture) == 1:
        return replace(model, grey=model.grey + more)
    single, coloured, grey = (
        model.single + more / 2,
        model.coloured + more / 4,
        model.grey + more / 4,
    )
    return replace(model, single=single, coloured=coloured, grey=grey)


def bands(picture: Planes, pixels: float) -> Planes:
    """About so many pixels, in bands spread evenly down ``picture``."""
    _, height, width = picture.shape
    count = max(round(pixels / (BAND * width)), 1)
    if 1.3 * count * BAND > height:
        return picture
    tops = ((np.arange(count) + 0.5) * height / count).astype(int) - BAND // 2
    return np.concatenate([picture[:, top : top + BAND] for top in tops], axis=1)
