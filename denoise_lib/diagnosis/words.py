"""The diagnosis in plain words."""

from collections.abc import Sequence

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.diagnosis.constants import LIKELY, SURE, UNLIKELY
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.noise.detectors import PhotonNoise
from denoise_lib.noise.grain_model import Grain, GrainModel
from denoise_lib.noise.spectrum import BLOCK, Spectrum

NOTICEABLE = 1.25
"""A ratio of deviations that is worth a mention."""

BLANK = "Nearly every block of the picture has one value only, so there is no noise in it."
UNCERTAIN = (
    "No part of the picture shows noise apart from detail. State sigma or the noise instead."
)


def percent(chance: float) -> str:
    """A chance that is never rounded to certainty.

    >>> [percent(chance) for chance in (0.001, 0.5, 0.999)]
    ['under 1%', '50%', 'over 99%']
    """
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def summary(found: Sequence[str], impulses: Impulses, grain: Grain) -> str:
    """What was found, and any doubt. "Already clean" means measured, and clean."""
    listed, doubt = ", and ".join(found), ""
    if grain.chance is None:
        doubt = f"Grain was not measured. {grain.reasons[0]}"
    elif UNLIKELY < grain.chance < SURE:
        done = "only part of it is removed" if grain.models else "it is left in"
        doubt = f"In doubt: what looks like grain may be the picture's own detail, so {done}."
    elif not impulses.density and impulses.chance > UNLIKELY:
        doubt = "In doubt: what looks like impulses may be points of light, so they are left in."
    if not listed:
        return doubt or "Already clean: no impulses, and no grain worth removing."
    return f"{listed[0].upper()}{listed[1:]}. {doubt}".rstrip()


def left_in(kind: str) -> str:
    """How to remove a kind of damage that is not proven."""
    return (
        f"No other frames prove the {kind} to be damage, so they are left in unless you ask: use "
        f'the method {kind}, or add --also {kind}, which is also=["{kind}"] in Python.'
    )


def of_photons(noise: PhotonNoise) -> str:
    """The figures of a stated detector."""
    excess = f", excess {noise.excess:g}" if noise.excess else ""
    return f"gain {noise.gain:g}, offset {noise.offset:g}, read noise {noise.read:g}{excess}"


def unmeasured(crops: Sequence[Planes]) -> str:
    """Why there are too few blocks."""
    is_gappy = any(np.isnan(crop).any() for crop in crops)
    cause = "Too few of its values are valid" if is_gappy else "The picture is too small"
    return f"{cause}: measuring noise takes about 25×25 pixels. State sigma or the noise instead."


def verdict(chance: float, blocks: int) -> str:
    """The chance of grain, and what follows from it."""
    judged = (
        f"From {blocks} blocks of {BLOCK}×{BLOCK} pixels, the chance of noise worth removing is "
        f"{percent(chance)}."
    )
    if chance < UNLIKELY or chance > SURE:
        return judged
    done = "it is left in" if chance < LIKELY else "only part of it is removed"
    return (
        f"{judged} It may be the picture's own fine detail, so {done}. To remove it, state sigma."
    )


def of_impulses(impulses: Impulses) -> str:
    """The chance of impulses, and what follows from it."""
    chance = f"The chance of impulses is {percent(impulses.chance)}"
    if impulses.density:
        return f"{chance}: scattered values stand out, wherever the picture is bright or dark."
    if impulses.chance:
        return f"{chance}. The values that stand out do so as photons or sharp points of light do."
    return "No values stand out as impulses do."


def reasons(model: GrainModel, error: float) -> list[str]:
    """What was measured. ``error`` is the likely one of the deviation, as a share of it."""
    dark, bright = np.sqrt(model.curve.variance(np.array(model.span)))
    growth = "is the same at every brightness"
    if not model.curve.is_even:
        growth = f"is {bright / dark:.2g} times as large in the brightest parts as in the darkest"
    along, down = model.correlation
    kinship = "Neighbouring pixels have independent (white) noise."
    if is_correlated(model):
        kinship = f"Neighbours correlate by {along:.2f} along rows, and by {down:.2f} down columns."
    found = [
        f"Its standard deviation {growth}, and is known to about {max(error, 0.01):.0%}.",
        kinship,
    ]
    if model.developed:
        found.append(
            "A camera's tone curve and clipping have darkened it a little, which is undone."
        )
    elif _clipped(model):
        found.append(f"It was clipped in the {_clipped(model)}, which is undone.")
    return found


def is_correlated(model: GrainModel) -> bool:
    """Whether neighbours share enough of their noise for it to be worth a mention."""
    return max(map(abs, model.correlation)) > 0.05


def describe(model: GrainModel) -> str:
    """A phrase such as "coarse colour noise, stronger in the shadows"."""
    deviations = np.sqrt(model.curve.variance(np.linspace(*model.span, 7)[1::2]))
    place = ("shadows", "midtones", "highlights")[deviations.argmax()]
    where = f"stronger in the {place}" if deviations.max() > NOTICEABLE * deviations.min() else ""
    kind, (along, down) = _kind(model.spectrum), model.correlation
    if abs(along - down) > 0.1:
        kind = f"noise smeared along the {'rows' if along > down else 'columns'}"
    elif not is_correlated(model) and where and place == "highlights":
        kind = "shot noise"
    clipped = _clipped(model)
    return ", ".join(filter(None, (kind, where, clipped and f"clipped in the {clipped}")))


def _kind(spectrum: Spectrum) -> str:
    coarseness = spectrum[:, 1:3].mean(axis=1) / spectrum[:, 4]
    grain = "fine grain" if coarseness[0] < 2.5 else "coarse grain"
    if len(spectrum) == 1 or coarseness[1:].mean() < 2.5:
        return grain
    colour = spectrum[1:, :2].mean() / spectrum[0, :2].mean()
    if colour > 0.8:
        return "coarse colour noise"
    return f"{grain} with blotches of colour" if colour > 0.15 else grain


def _clipped(model: GrainModel) -> str:
    (low, high), (darkest, brightest) = model.ends, model.span
    near = {"shadows": darkest - low, "highlights": high - brightest}
    return " and ".join(
        end for end, gap in near.items() if model.is_plain and gap < 1.5 * model.sigma
    )
