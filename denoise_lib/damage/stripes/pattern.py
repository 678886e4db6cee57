"""The stripes of one direction as a value: measured on samples, and taken from whole pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Image, Mask, Planes
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale
from denoise_lib.damage.stripes import fit
from denoise_lib.damage.stripes.direction import Direction, Rows
from denoise_lib.damage.stripes.look import (
    FAINTLY_STANDS_OUT,
    STANDS_OUT,
    Floats,
    Sample,
    broken_spans,
    clipped_at,
    is_stuck,
    stands_out,
)
from denoise_lib.diagnosis.validity import spanned

FADING_SPACINGS = (128, 48, 24)
"""In sampled rows. Long stripes are taken first, since more rows tell them from the scene."""

BAND_PIXELS = 2**20


@dataclass(frozen=True, eq=False)
class Pattern:
    """In levels, a stripe is its offset plus its gain times the level."""

    direction: Direction
    scale: Scale
    offsets: Sequence[Planes]
    """Each is (colours, knots, lines), with its knots evenly spaced along the lines."""
    gains: Planes
    """(colours, 1, lines)."""
    dead: Rows
    """(2, lines, colours): the first and the end row of what no offset and gain put right."""

    @classmethod
    def steady(cls, sample: Sample, direction: Direction, scale: Scale) -> "Pattern":
        """An offset and a gain for each line."""
        found, dead = [], np.zeros((2, *sample.levels.shape[::-2]), np.intp)
        for plane in sample.shown(direction):
            centre = np.nanmean(plane) if np.isfinite(plane).any() else 0.0
            offset, gain = fit.steady(plane, plane - centre)
            found.append((offset - gain * centre, gain))
        offsets, gains = np.swapaxes(found, 0, 1)[:, :, np.newaxis].astype(np.float32)
        if not direction.slope:
            after = sample.levels - np.where(sample.hidden, 0, offsets + gains * sample.levels)
            spans = np.dstack([_dead(*pair) for pair in zip(sample.levels, after, strict=True)])
            dead = np.array([0, *sample.rows[1:], sample.length])[spans]
            is_dead = (dead[1] > dead[0]).T[:, np.newaxis]
            offsets, gains = np.where(is_dead, np.float32(0), [offsets, gains])
        return cls(direction, scale, [offsets], gains, dead)

    @classmethod
    def fading(cls, sample: Sample, direction: Direction, scale: Scale) -> "Pattern":
        """Offsets that change along each line."""
        shown, offsets, rows = sample.shown(direction), [], np.arange(len(sample.rows))
        for spacing in FADING_SPACINGS:
            offsets.append(knots := np.array([fit.fading(plane, spacing) for plane in shown]))
            shown = shown - fit.hats(rows, len(rows), knots.shape[1]) @ knots
        dead = np.zeros((2, *sample.levels.shape[::-2]), np.intp)
        return cls(direction, scale, offsets, np.zeros_like(shown[:, :1]), dead)

    def only(self, lines: Rows) -> "Pattern":
        """With nothing on the other lines."""
        kept = np.isin(np.arange(self.gains.shape[-1]), lines)
        offsets, dead = [each * kept for each in self.offsets], self.dead * kept[:, np.newaxis]
        return replace(self, offsets=offsets, gains=self.gains * kept, dead=dead)

    @property
    def is_empty(self) -> bool:
        """Whether it changes nothing."""
        return not (self.dead.any() or self.gains.any() or any(each.any() for each in self.offsets))

    def removed(self, picture: Picture) -> Picture:
        """The picture in floats, without the offsets and gains. Dead lines are still there."""
        values = picture.values.astype(np.result_type(picture.values.dtype, np.float32))
        turned, ends = self.direction.turned(values), clipped_at(values, picture.span)
        length, width = turned.shape[:2]
        tame = picture.without_wild().valid
        for top in range(0, length, count := max(BAND_PIXELS // width, 1)):
            part = turned[band := slice(top, top + count)]
            valid = True if tame is None else self.direction.turned(tame)[band]
            before = np.where(valid, part, np.nan)
            stripes = self._stripes(self.scale.to_levels(before), np.arange(length)[band], length)
            after = before - np.moveaxis(stripes, 0, -1) * np.float64(self.scale.unit)
            for end in ends:
                after = _unclipped(after, before == end, end, 1 if end == picture.span[1] else -1)
            np.copyto(part, after, "same_kind", where=valid)
        return spanned(values, picture.valid, picture.fills)

    def _stripes(self, levels: Planes, rows: Rows, length: int) -> Planes:
        total = sum(fit.hats(rows, length, each.shape[1]) @ each for each in self.offsets)
        offsets, gains = (
            self.direction.slanted(each, rows, length, levels.shape[2])
            for each in np.broadcast_arrays(total, self.gains)
        )
        return offsets + gains * levels


def _dead(before: Floats, after: Floats) -> Rows:
    """A line that still stands out without its offset and gain holds no data."""
    whole, parts = stands_out(before, STANDS_OUT), broken_spans(before)
    is_whole = (whole & stands_out(after, FAINTLY_STANDS_OUT)) | stands_out(after, STANDS_OUT)
    is_part = ~whole & (parts[1] - parts[0] < 0.9 * len(before))
    parts = np.where(is_part & parts.any(axis=0), parts, broken_spans(after))
    return np.where(is_whole | is_stuck(before), [[0], [len(before)]], parts)


def _unclipped(after: Image, clipped: Mask, end: float, outwards: int) -> Image:
    """A clipped value less its stripe is only a bound. Within that it takes its neighbours' mean,
    so that no stripes are printed into a highlight that had none."""
    guess = ndimage.correlate1d(np.where(clipped, end, after), np.full(5, 0.2), axis=1)
    beyond = np.fmax(outwards * (guess - end), outwards * (after - end)).clip(max=0)
    return np.where(clipped, end + outwards * beyond, after)
