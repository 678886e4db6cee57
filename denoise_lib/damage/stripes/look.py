"""A quick look for stripes, on a few rows spread along their length.

A stripe is brighter or darker than the lines beside it, far along its length. So only the signs of
the second differences across the lines are used: the *agreement* of two places on a line is the
mean product of their signs. It is near 0 in a scene, however strong its edges are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from denoise_lib.core.arrays import Image, Mask, Planes
from denoise_lib.core.picture import Picture, Region
from denoise_lib.core.ranges import Scale, Span
from denoise_lib.damage.stripes.direction import Direction, Rows

Floats = NDArray[np.floating]

LEAST_SIDE = 32
"""A smaller picture is not searched."""

LOOKED_ROWS, CLOSER_ROWS = 48, 256
"""For the look at every picture, and for one at stripes that were found or asked about."""

BLOCK = 32
"""Agreement is counted in blocks of so many lines, so that a few lines cannot make it."""

STEADY, FADING = 0.025, 0.28
"""The agreement that names stripes: between the picture's far ends, and over ``NEAR`` rows.
The photographs of BSDS500's training set stay below both."""

NEAR = 32

BEAM_SLOPE = 0.3
"""Stripes that fade are left by a beam, which runs near an axis. Steeper ones are a texture."""

GAPS = (0.05, 0.11, 0.23, 0.37, 0.7)
"""As shares of the length: how far apart the rows are that show the stripes' slope."""

SURE = 5.0
"""Agreement counts only beyond so many standard errors."""

DRAWN = 0.4
"""Stripes leave no place blank. With this share of blank ones, lines are text or a drawing."""

STANDS_OUT, PART_STANDS_OUT = 5.0, 8.0
"""A lone line has second differences this many times those of the lines around it: along
all of its length, or along a quarter."""

FAINTLY_STANDS_OUT = 2.0
"""Enough, where there is another reason to expect a lone line."""

LONE_WIDTH, FRAME = 3, 10
"""The widest lone line, and how near the picture's edge one is taken for a frame around it."""

FLAT = 1e-4
"""In levels: what float32 makes of no difference."""

CLIPPED = 0.002
"""If such a share of the values have the least or the greatest one, it hides the stripes."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a turned picture, in levels: (colours, rows, lines)."""

    levels: Planes
    """With NaN for what was declared void. A dead line is here, even if it looks like a fill."""
    hidden: Mask
    """Where a stripe would not show: in clipped values and in fills."""
    rows: Rows
    length: int

    @classmethod
    def of(
        cls, picture: Picture, scale: Scale, axis: int, most: int, phase: float = 0.0
    ) -> "Sample":
        """At ``most`` rows, evenly spaced. ``phase`` moves them by that share of their spacing."""
        length = picture.values.shape[axis]
        step = -(-length // most)
        rows = slice(int(phase * step), None, step)
        region = (slice(None), rows) if axis else (rows, slice(None))
        values, valid = np.ascontiguousarray(picture.values[region]), None
        hidden = np.zeros(values.shape, bool)
        if picture.valid is not None:
            hidden = ~picture.valid[region]
            valid = ~hidden | may_be_dead(picture, region)
        for end in clipped_at(values, picture.span):
            hidden |= values == end
        levels = replace(picture, values=values, valid=valid).levels(scale)
        hidden = np.moveaxis(hidden, 2, 0)
        if axis:
            levels, hidden = (np.ascontiguousarray(a.swapaxes(1, 2)) for a in (levels, hidden))
        return cls(levels, hidden, np.arange(length)[rows], length)

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        """The rows of several frames, in their order along the lines."""
        rows = np.concatenate([each.rows for each in samples])
        order = np.argsort(rows, kind="stable")
        levels = np.concatenate([each.levels for each in samples], axis=1)
        hidden = np.concatenate([each.hidden for each in samples], axis=1)
        return cls(levels[:, order], hidden[:, order], rows[order], samples[0].length)

    def shown(self, direction: Direction) -> Planes:
        """Straightened, with NaN where it is hidden."""
        planes = np.where(self.hidden, np.float32(np.nan), self.levels)
        return direction.straightened(planes, self.rows, self.length)


@dataclass(frozen=True, eq=False)
class Look:
    """What shows along one axis."""

    direction: Direction
    steady: float
    fading: float
    """Agreements, less their standard errors' margin."""
    lone: Rows
    """The hot, dark and dead lines."""
    profile: Floats
    """Each line's mean sign."""

    @property
    def is_striped(self) -> bool:
        """Whether there are stripes across much of the picture."""
        return self.steady > STEADY or self.fading > FADING


def clipped_at(values: Image, span: Span) -> list[float]:
    """The ends of the span that too many of the values lie on."""
    return [end for end in span if np.count_nonzero(values == end) > CLIPPED * values.size]


def may_be_dead(picture: Picture, region: Region) -> Mask | np.bool_:
    """A dead line looks like a fill. A negative one is a detector's mark for no data."""
    if picture.fills is None:
        return np.False_
    return picture.fills[region] & (picture.values[region] >= 0)


def look_for_stripes(picture: Picture, scale: Scale) -> list[Look]:
    """Along each axis in which there are any, or lone lines."""
    if min(picture.values.shape[:2]) < LEAST_SIDE:
        return []
    looks = [look(Sample.of(picture, scale, axis, LOOKED_ROWS), axis) for axis in (0, 1)]
    return [each for each in looks if each.is_striped or len(each.lone)]


def look(sample: Sample, axis: int, times: float = STANDS_OUT) -> Look:
    """All colours count together."""
    grey = _grey(sample.shown(direction := Direction(axis)))
    is_drawn = np.count_nonzero(np.diff(levels := _grey(sample.levels)) == 0) > DRAWN * grey.size
    broad = _signs(grey, 2)
    if slope := _slope(broad, sample):
        direction = Direction(axis, slope)
        grey = direction.straightened(grey[np.newaxis], sample.rows, sample.length)[0]
        broad = _signs(grey, 2)
    fine = _signs(grey, 1)
    steady, fading = max(_far(fine), _far(broad) / 2), _near(broad, sample)
    if is_drawn:
        steady = min(steady, STEADY)
    if is_drawn or abs(slope) > BEAM_SLOPE:
        fading = min(fading, FADING)
    lone = np.flatnonzero(stands_out(levels, times) | is_stuck(levels))
    lone = lone[(lone >= FRAME) & (lone < levels.shape[1] - FRAME)]
    return Look(direction, steady, fading, lone, fine.mean(axis=0))


def stands_out(levels: Floats, times: float, widest: int = LONE_WIDTH) -> Mask:
    """The lines that, over most of their length, bend the rows so many times more than is usual.

    Up to ``widest`` lines together bend them there and at one line on each side. An edge bends
    them at two lines only. Nothing stands out in a picture without noise.
    """
    bends = np.fmax(np.abs(_bends(levels, 1)).T, 0, order="C")
    bends.sort(axis=1)
    bends = bends[:, len(levels) // 4]
    usual = np.maximum(ndimage.median_filter(bends, 21), _quantile(bends, 0.5))
    lone, high = (
        np.zeros(levels.shape[1], bool),
        np.flatnonzero((bends > times * usual) & (usual > FLAT)),
    )
    for run in np.split(high, np.flatnonzero(np.diff(high) > 2) + 1) if len(high) else ():
        if len(run) > 2 and run[-1] - run[0] <= widest + 1:
            lone[run[0] + 2 : run[-1] + 1] = True
        elif len(run) == 1 and bends[run[0]] > 1.5 * times * usual[run[0]]:
            lone[run[0] + 1] = True  # a faint one shows only in the middle, twice as strongly
    return lone


def broken_spans(levels: Floats) -> Rows:
    """The (2, lines) first and end rows of what stands out from one end of a line only, as behind
    a hot pixel or a trap of a CCD."""
    spans = np.zeros((2, levels.shape[1]), np.intp)
    for rows in (levels, levels[::-1]):
        for line in np.flatnonzero(stands_out(end := rows[: len(rows) // 4], PART_STANDS_OUT, 1)):
            bends = np.fmax(np.abs(_bends(rows[:, line - 1 : line + 2], 1)), 0)
            length = np.cumsum(np.sign(bends - np.median(bends[: len(end)]) / 3)).argmax() + 1
            spans[:, line] = (0, length) if rows is levels else (len(rows) - length, len(rows))
    return spans


def is_stuck(levels: Floats) -> Mask:
    """Whether each line has one value, between lines that have many."""
    same = (levels[1:] == levels[:-1]).mean(axis=0, dtype=np.float32)
    return (same > 0.9) & (ndimage.median_filter(same, 2 * LONE_WIDTH + 1, mode="nearest") < 0.4)


def _grey(planes: Planes) -> Floats:
    return planes[0] if len(planes) == 1 else planes.mean(axis=0)


def _bends(grey: Floats, lag: int) -> Floats:
    return 2 * grey[:, lag:-lag] - grey[:, : -2 * lag] - grey[:, 2 * lag :]


def _signs(grey: Floats, lag: int) -> Floats:
    """0 beside a gap."""
    bends = _bends(grey, lag)
    return (bends > FLAT).astype(np.float32) - (bends < -FLAT)


def _blocks(sums: Floats) -> Floats:
    """(rows, lines) summed over each block of lines."""
    return np.add.reduceat(sums, np.arange(0, sums.shape[1] - BLOCK // 2, BLOCK), axis=1)


def _agreement(products: Floats, counts: Floats, share: float, errors: float) -> float:
    """What all but that share of the blocks reach, less so many standard errors. Blocks that are
    mostly gaps do not count."""
    full = counts > counts.max() / 4
    means = products[full] / counts[full]
    return _quantile(means, share) - errors / float(counts.sum()) ** 0.5 if means.size else 0.0


def _quarters(values: Floats) -> Floats:
    """The sums over each quarter of the rows."""
    return values[: len(values) // 4 * 4].reshape(4, -1, values.shape[1]).sum(axis=1)


def _far(signs: Floats) -> float:
    """The agreement of the usual block, between the distant quarters that agree least."""
    quarters = _quarters(signs), _quarters(np.abs(signs))
    products, counts = (_blocks(each[[0, 1, 0]] * each[[2, 3, 3]]) for each in quarters)
    return min(_agreement(*pair, 0.5, SURE / 2) for pair in zip(products, counts, strict=True))


def _near(signs: Floats, sample: Sample) -> float:
    """The agreement over ``NEAR`` rows that a quarter of the blocks reach."""
    apart = min(max(round(NEAR * len(signs) / sample.length), 1), len(signs) // 2)
    products = signs[apart:] * signs[:-apart]
    return _agreement(_blocks(_quarters(products)), _blocks(_quarters(products**2)), 0.75, SURE)


def _quantile(values: Floats, share: float) -> float:
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _slope(signs: Floats, sample: Sample) -> float:
    """The one along which rows agree best; 0 unless it is clearly better."""
    width, count = fft.next_fast_len(signs.shape[1], real=True), len(signs)
    spectra, gaps = fft.rfft(signs, width), (count * np.array(GAPS)).astype(int).clip(1)
    conjugates = spectra.conj()
    crossed = fft.irfft([(spectra[gap:] * conjugates[:-gap]).sum(axis=0) for gap in gaps], width)
    slopes = np.arange(-sample.length, sample.length + 1) / sample.length
    shifts = (gaps * np.ptp(sample.rows) / (count - 1))[:, np.newaxis] * slopes
    nearest = zip(crossed, np.rint(shifts).astype(int), strict=True)
    scores = np.sum([row.take(places, mode="wrap") for row, places in nearest], axis=0)
    best, pairs = int(np.argmax(scores)), (count - gaps).sum() * signs.shape[1]
    if scores[best] < 1.2 * scores[sample.length] + 2 * SURE * pairs**0.5:
        return 0.0
    near = slice(max(best - 3, 0), best + 4)
    return float(np.average(slopes[near], weights=(scores[near] - 0.6 * scores[best]).clip(0)))
