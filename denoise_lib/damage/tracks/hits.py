"""Find and fill the hits in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from denoise_lib.core.arrays import cast
from denoise_lib.core.picture import Picture
from denoise_lib.damage.kind import Repair
from denoise_lib.damage.tracks.filling import Guess, fill_hits
from denoise_lib.damage.tracks.frame import Frame, Places
from denoise_lib.damage.tracks.optics import Optics
from denoise_lib.damage.tracks.sharpness import extents, touching
from denoise_lib.damage.tracks.witnesses import sharp_and_difference, witnesses_among


@dataclass(frozen=True, eq=False)
class Hits:
    """The damaged pixels of one colour of a picture, in order."""

    rows: Places
    columns: Places
    under: Guess
    """In the picture's own values."""
    heights: np.ndarray
    """Above that, in deviations of the noise."""
    sizes: Places
    """How many pixels the hit has that each belongs to."""
    is_sharp: np.ndarray
    optics: Optics
    witnesses: int

    def reason(self, row: int, column: int) -> str | None:
        """Why that pixel was filled, if it was."""
        for at in np.flatnonzero((self.rows == row) & (self.columns == column)):
            size = self.sizes[at]
            how = "is" if self.is_sharp[at] else "lies beside pixels that are"
            others = "the other frame does" if self.witnesses == 1 else "the other frames do"
            source = "the other frames" if self.under.borrowed[at] else "the pixels around it"
            return (
                f"Part of a cosmic-ray hit of {size} pixel{'s' * int(size > 1)}. It stands "
                f"{self.heights[at]:,.0f} standard deviations too high, and {how} sharper than "
                "the optics allow"
                f"{f'; {others} not show it' if self.witnesses else ''}. {self.optics.description} "
                f"It is filled from {source}."
            )
        return None


def repair_hits(
    picture: Picture, others: Sequence[Picture], needs_proof: bool = False, shortest: int = 1
) -> Repair | None:
    """Fill what is too sharp and absent from the ``others``, as far as they show the same scene.

    With ``needs_proof``, nothing is filled if none of them does. Hits under ``shortest`` pixels
    long are left.
    """
    colours = range(picture.values.shape[-1] if picture.values.dtype != bool else 0)
    found = {c: _hits(picture, c, others, needs_proof, shortest) for c in colours}
    if not (hit := {colour: hits for colour, hits in found.items() if hits and len(hits.rows)}):
        return None
    values = picture.values.copy()
    for colour, hits in hit.items():
        values[hits.rows, hits.columns, colour] = cast(hits.under.levels, values.dtype)
    return Repair(values, partial(_reason, list(hit.values())))


def _reason(colours: Sequence[Hits], row: int, column: int) -> str | None:
    return next(filter(None, (hits.reason(row, column) for hits in colours)), None)


def _hits(
    picture: Picture, colour: int, others: Sequence[Picture], needs_proof: bool, shortest: int
) -> Hits | None:
    frame = Frame.of(picture, colour)
    witnesses = witnesses_among(frame, (Frame.of(other, colour, frame) for other in others))
    if needs_proof and others and not witnesses:
        return None
    sharp, difference = sharp_and_difference(frame, witnesses)
    sharp = sharp.only(extents(frame, sharp.places).max(axis=0) >= shortest)
    if not len(sharp.places):
        return None
    places, (levels, errors, borrowed) = fill_hits(frame, sharp.places, sharp.optics, difference)
    labels = touching(frame, places)
    return Hits(
        *frame.coordinates(places),
        under=Guess(frame.low + frame.unit * levels, frame.unit * errors, borrowed),
        heights=(frame.flat[places] - levels) / frame.noise(places),
        sizes=np.bincount(labels)[labels],
        is_sharp=np.isin(places, sharp.places),
        optics=sharp.optics,
        witnesses=len(witnesses),
    )
