"""Find fills: connected regions of one exact value that the noise beside them could not produce.

Masked backgrounds, a detector's gaps, the border of a turned frame and scale bars are fills.
Zeros among sparse counts, clipped highlights and the flat areas of a drawing look the same from
the inside, so a region is judged from its edge. A *probe* is the run of four pixels that leads
away from the edge, along a row or a column:

- In a drawing, it is flat.
- Where the data can take the region's value, it soon takes it again, or slopes up to it.
- Beside a fill it is noisy, and shows no sign of the region.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.diagnosis.constants import (
    CLEAR_DEVIATIONS,
    FILL_OVER_FLAT,
    LEAST_PROBES,
    MOST_FILL_VALUES,
    SOLID_SHAPES,
    WILD_GAP,
)

PROBE = 4

BAND = 512
"""Rows that are searched at once, so that a large picture needs little memory."""

MOST_PROBES, AREA_SAMPLES = 40_000, 4096
"""In each of the four directions; and of the flat areas. They bound the time."""


@dataclass(frozen=True)
class _Probes:
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    """Of the last pixel inside the region."""
    inside: Image
    """The region's value: (probes, colours)."""
    outside: Image
    """(probes, PROBE, colours)."""

    def where(self, chosen: Mask | NDArray[np.intp]) -> "_Probes":
        return _Probes(*(field[chosen] for field in vars(self).values()))

    @property
    def heights(self) -> Image:
        """(probes, PROBE): the brightness, less the region's."""
        return (self.outside.astype(np.float64) - self.inside[:, np.newaxis]).mean(axis=2)

    @property
    def returns(self) -> Mask:
        """Whether the region's value comes again."""
        return np.any((self.outside == self.inside[:, np.newaxis]).all(axis=2), axis=1)

    @property
    def is_flat(self) -> Mask:
        """Beyond the first pixel, which interpolation may have mixed with the region."""
        return np.all(self.outside[:, 2:] == self.outside[:, 1:2], axis=(1, 2))

    @property
    def slopes_up(self) -> Mask:
        """Whether it rises, or falls, to the region's value, as towards a clipped highlight."""
        away = self.heights * np.sign(self.heights[:, -1:])
        joins = away[:, 0] <= CLEAR_DEVIATIONS * (away[:, 1] - away[:, 0])
        return joins & (away[:, 0] > 0) & (away[:, 1] < away[:, -1])

    @property
    def noise(self) -> float:
        """The deviation of the noise, from second differences."""
        return float(np.median(np.abs(np.diff(self.heights[:, 1:], 2)))) / (0.674 * 6**0.5)


def find_fills(values: Image, valid: Mask | None = None) -> Mask | None:
    """The pixels of a (height, width, colours) picture that are fill; None if there are none."""
    if values.dtype == bool:
        return None
    known = None if valid is None else np.asarray(valid.all(axis=2))
    if (solid := _solid(values, known)) is None:
        return None
    least, solid = _outstanding(values, solid)
    if not solid.any():
        return None
    probes = _probe(values, solid, known)
    suspects, counts = _tally(probes.inside[~probes.returns & ~probes.is_flat])
    fills = np.zeros(solid.shape, bool)
    for rank in np.argsort(-counts, kind="stable")[:MOST_FILL_VALUES]:
        if counts[rank] >= LEAST_PROBES:
            own = probes.where((probes.inside == suspects[rank]).all(axis=1))
            _mark_fills(fills, values, known, own, least)
    return fills if fills.any() else None


def _tally(pixels: Image) -> tuple[Image, NDArray[np.intp]]:
    """The different rows, and how often each comes. One key for a row is far quicker to sort."""
    keys = (pixels * np.pi ** -np.arange(1, pixels.shape[1] + 1)).sum(axis=1)
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return pixels[firsts], counts


def _outstanding(values: Image, solid: Mask) -> tuple[int, Mask]:
    """The area that the picture's ordinary flatness explains, and the solid pixels beyond that."""
    stride = int(np.count_nonzero(solid)) // AREA_SAMPLES | 1
    places = np.flatnonzero(solid.ravel()[::stride]) * stride
    colours, counts = _tally(values[np.unravel_index(places, solid.shape)])
    if len(counts) <= MOST_FILL_VALUES:
        return 0, solid
    least = FILL_OVER_FLAT * int(np.sort(counts)[-MOST_FILL_VALUES - 1])
    chosen = np.zeros_like(solid)
    for value in colours[counts > least]:
        chosen |= _equal(values, value)
    return least * stride, solid & chosen


def _mark_fills(
    fills: Mask, values: Image, known: Mask | None, probes: _Probes, least: int
) -> None:
    """Judge each connected region, of over ``least`` pixels, of the value of these probes."""
    if np.mean(~probes.returns) < 0.1:  # sparse counts, or a picture under dense impulses
        return
    same = _equal(values, probes.inside[0])
    labels, _ = ndimage.label(same if known is None else same & known)
    boxes, owners = ndimage.find_objects(labels), labels[probes.rows, probes.columns]
    order = np.argsort(owners, kind="stable")
    names, starts = np.unique(owners[order], return_index=True)
    for name, chosen in zip(names, np.split(order, starts[1:]), strict=True):
        if len(chosen) < LEAST_PROBES or labels[box := boxes[name - 1]].size <= least:
            continue
        region = labels[box] == name
        if np.count_nonzero(region) > least and _is_fill(own := probes.where(chosen)):
            specks = _specks(region) & (True if known is None else known[box])
            if not _are_impulses(values[box][specks], own):
                fills[box] |= region


def _is_fill(probes: _Probes) -> bool:
    """Whether most of a region's edge speaks for it."""
    beside = probes.where(~probes.returns)
    if len(beside.rows) < max(LEAST_PROBES, 0.1 * len(probes.rows)):
        return False
    heights = beside.heights
    nearest, spread = np.abs(heights).min(), np.ptp(heights)
    below_counts = probes.inside.dtype.kind == "i" and probes.inside.max() < 0
    if spread and (nearest > WILD_GAP * spread or (below_counts and beside.outside.min() >= 0)):
        return True  # a detector's mark, which shows even beside counts that are mostly zero
    noisy = ~beside.is_flat & ~beside.slopes_up
    # A threshold leaves a ragged edge, to which the value returns, but no value that is near it.
    all_heights = np.abs(probes.heights)
    is_cut = (
        all_heights.min(where=all_heights > 0, initial=np.inf) > CLEAR_DEVIATIONS * beside.noise > 0
    )
    return bool(noisy.sum() > 0.5 * len((beside if is_cut else probes).rows))


def _specks(region: Mask) -> Mask:
    """The single pixels that the region surrounds."""
    specks = np.zeros_like(region)
    specks[1:-1, 1:-1] = ~region[1:-1, 1:-1]
    for row, column in np.ndindex(3, 3):
        if (row, column) != (1, 1):
            specks[1:-1, 1:-1] &= region[row : row - 2 or None, column : column - 2 or None]
    return specks


def _are_impulses(specks: Image, probes: _Probes) -> bool:
    """Whether specks are unlike the data at the edge. What impulses hit is part of the picture."""
    if not len(specks):
        return False
    beside = probes.where(~probes.returns)
    heights = (specks.astype(np.float64) - probes.inside[0]).mean(axis=1)
    return bool(
        np.median(np.abs(heights - np.median(beside.heights))) > CLEAR_DEVIATIONS * beside.noise
    )


def _equal(one: Image, other: Image) -> Mask:
    """In all the colours. One at a time is far quicker than a reduction along that axis."""
    same = one[..., 0] == other[..., 0]
    for colour in range(1, one.shape[-1]):
        same &= one[..., colour] == other[..., colour]
    return same


def _solid(values: Image, known: Mask | None) -> Mask | None:
    """The pixels that lie in one of the ``SOLID_SHAPES`` of one value; None if there are none."""
    solid, reach = None, max(height for height, _ in SOLID_SHAPES)
    for top in range(0, len(values), BAND):
        rows = slice(top, top + BAND + reach - 1)
        planar = np.moveaxis(np.ascontiguousarray(np.moveaxis(values[rows], 2, 0)), 0, 2)
        if (found := _solid_in_band(planar, None if known is None else known[rows])) is not None:
            solid = np.zeros(values.shape[:2], bool) if solid is None else solid
            solid[rows] |= found
    return solid


def _solid_in_band(values: Image, known: Mask | None) -> Mask | None:
    across, down = _equal(values[:, 1:], values[:, :-1]), _equal(values[1:], values[:-1])
    if known is not None:
        across &= known[:, 1:] & known[:, :-1]
        down &= known[1:] & known[:-1]
    solid = None
    for height, width in SOLID_SHAPES:
        if height > len(values) or width > values.shape[1]:
            continue
        corners = _all_of(_all_of(across.T, width - 1).T, height) if width > 1 else True
        if height > 1 and np.any(corners):
            corners = corners & _all_of(down, height - 1)[:, : values.shape[1] - width + 1]
        if np.any(corners):
            outside = np.pad(~corners, ((height - 1,) * 2, (width - 1,) * 2), constant_values=True)
            covered = ~_all_of(_all_of(outside.T, width).T, height)
            solid = covered if solid is None else solid | covered
    return solid


def _all_of(mask: Mask, length: int) -> Mask:
    """Whether a row and the ``length − 1`` below it are all true."""
    done = 1
    while done < length:
        shift = min(done, length - done)
        mask, done = mask[shift:] & mask[:-shift], done + shift
    return mask


def _probe(values: Image, solid: Mask, known: Mask | None) -> _Probes:
    """The probes that lead away from solid areas, over valid pixels and within the picture."""
    found, steps = [], np.arange(1, PROBE + 1)
    for down, right in ((0, 1), (1, 0)):
        first, second = np.s_[: -down or None, : -right or None], np.s_[down:, right:]
        parted = ~(solid[first] & solid[second] & _equal(values[first], values[second]))
        for side, sign in ((first, 1), (second, -1)):
            edges = np.flatnonzero(solid[side] & parted)
            rows, columns = np.divmod(edges[:: len(edges) // MOST_PROBES + 1], parted.shape[1] or 1)
            rows, columns = rows + (side[0].start or 0), columns + (side[1].start or 0)
            ys, xs = rows[:, None] + sign * down * steps, columns[:, None] + sign * right * steps
            fits = (np.minimum(ys, xs)[:, -1] >= 0) & (ys[:, -1] < len(values))
            fits &= xs[:, -1] < values.shape[1]
            if known is not None:
                fits[fits] = known[ys[fits], xs[fits]].all(axis=1)
            found.append((rows[fits], columns[fits], values[ys[fits], xs[fits]]))
    rows, columns, outside = map(np.concatenate, zip(*found, strict=True))
    return _Probes(rows, columns, values[rows, columns], outside)
