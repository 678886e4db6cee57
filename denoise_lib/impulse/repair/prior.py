"""How likely each value is as an impulse, before the prediction has its say."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from denoise_lib.core.arrays import PEAK, Mask, Planes
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.neighbours import TWIN_PLACES, count_twins, median_of_nine
from denoise_lib.impulse.repair.prediction import pooled
from denoise_lib.impulse.repair.sheet import Sheet

DOUBT = {False: 1e-5, True: 3e-3}
"""A colour is real if impulses would give it so many twins less often than this. A picture with
lookalikes gets more benefit of the doubt."""

COINCIDENCE = 1e-4
"""The chance that a neighbour happens to match whatever the noise: a twin or two prove little."""

CLIPPED_WIDTH = 20
"""Clipping gathers about this many units' worth of clean values at one."""

FAR = 24
"""A channel this many units from its median must have been hit, if the pixel is an impulse."""


class Observation:
    """A noisy picture as flat planes, with what can be said of it without a noise model."""

    def __init__(self, planes: Planes, unit: float, reserved: int = 0) -> None:
        """So many more planes are ``reserved`` in its sheet."""
        self.sheet = sheet = Sheet(planes.shape[1], planes.shape[2], len(planes) + 1 + reserved)
        self.levels = sheet.flatten(planes)
        self.values = self.levels if unit == 1 else self.levels / np.float32(unit)
        """In units, as is everything derived from them."""
        self.median = median_of_nine(self.values, sheet.stride, 1)
        self.far: Mask = np.empty(self.values.shape, bool)
        self.outlying: Mask = np.empty_like(self.far)
        for channel in range(len(planes)):
            deviation, roughness = self.deviations(channel)
            np.greater(deviation, FAR, out=self.far[channel])
            np.greater(deviation, 6 + 3 * roughness, out=self.outlying[channel])
        self.is_grey: Mask = (self.levels == self.levels[0]).all(axis=0)
        twins = count_twins(self.levels, sheet.inside, sheet.stride)
        self.twinned = np.flatnonzero(twins > 1)
        self.twins = twins[self.twinned]
        """How many equals each of the pixels at ``twinned`` has nearby."""
        self._values_seen: dict[float, tuple[Mask, Planes]] = {}

    def deviations(self, channel: int) -> tuple[Planes, Planes]:
        """Each value's distance from its median, and the typical such distance within 3 pixels."""
        deviation = np.abs(self.values[channel] - self.median[channel])[np.newaxis]
        nearby = median_of_nine(deviation, self.sheet.stride, 1)
        return deviation[0], median_of_nine(nearby, self.sheet.stride, 2)[0]

    def at_value(self, value: float) -> tuple[Mask, Planes]:
        """The samples that have ``value``; and for those, the share around them that has it too."""
        if value not in self._values_seen:
            at = self.levels == value
            company = at.astype(np.float32)
            for plane in company:
                pooled(self.sheet, plane)
            self._values_seen[value] = at, np.multiply(company, at, company)
        return self._values_seen[value]

    @cached_property
    def offset_shape(self) -> Planes:
        """Offsets may have any order of magnitude, from well above the grain."""
        each = map(self.deviations, range(len(self.values)))
        return np.array([(size > 4 + 2 * roughness) / (size + 1) for size, roughness in each])


class ImpulsePrior:
    """The odds of each kind of hit, times the density of the value that it would have left."""

    def __init__(self, seen: Observation, impulses: Impulses, spare_twins: bool = True) -> None:
        self.seen, self.impulses = seen, impulses
        channels, span = len(seen.values), PEAK / impulses.unit
        self.parts: list[tuple[Mask | Planes, np.float32]] = []
        """The density of each value as a stuck one, then as an offset: a shape times a weight."""
        self.clipped: Mask = np.zeros_like(seen.far)
        """The samples at a stuck value that is too common around them to be noise alone."""
        for value, share in impulses.stuck:
            at, company = seen.at_value(value)
            rate = impulses.density * share
            self.clipped |= company > min(rate + 0.16, rate + 0.5 * (1 - impulses.density))
            self.parts.append((at, np.float32(share)))
        if impulses.offset:
            weight = impulses.offset / (2 * np.log(2 + span))
            self.parts.append((seen.offset_shape, np.float32(weight)))
        self.mixture: Planes = np.full((1, 1), impulses.uniform / span, np.float32)
        for shape, weight in self.parts:
            self.mixture = self.mixture + shape * weight
        density = self.mixture
        if self.clipped.any():
            density = density * (1 - self.clipped * np.float32(1 - 1 / CLIPPED_WIDTH))

        self.free: Mask = np.ones_like(seen.is_grey)
        """The pixels that may be impulses at all."""
        if spare_twins:
            self.free[seen.twinned] = ~self._recurring()
        missed = (1 - impulses.coloured - impulses.grey) * (1 - impulses.single) ** channels
        free = self.free.astype(np.float32)
        self.single: Planes = np.empty_like(seen.values)
        np.multiply(density, free * (impulses.single / (1 - impulses.single)), out=self.single)
        self.coloured = impulses.coloured / missed / span**channels
        grey = seen.is_grey * (density[0] * (impulses.grey / missed))
        self.whole: Planes = free * (self.coloured + grey)

    @cached_property
    def spared(self) -> Mask:
        """The pixels that stand out, but recur too often to be impulses."""
        return self.seen.far.any(axis=0) & ~self.free

    @property
    def spared_share(self) -> float:
        """Their share of the picture."""
        return float(self.seen.sheet.picture(self.spared).mean())

    @cached_property
    def unseen(self) -> tuple[Planes, Planes]:
        """The probability that a recurring or clipped value was hit all the same, to no effect.

        It is given for each sample and any kind of hit, then for whole pixels.
        """
        model, places = self.impulses, np.flatnonzero(~self.free | self.clipped.any(axis=0))
        chance = self._chance(places) * (~self.free[places] | self.clipped.take(places, axis=1))
        single, grey = model.single * chance, model.grey * chance[0] * self.seen.is_grey[places]
        samples, pixels = np.zeros_like(self.single), np.zeros_like(self.whole)
        pixels[places] = grey = grey / (1 - model.grey + grey)
        samples[:, places] = single / (1 - model.single + single) + grey
        return samples, pixels

    def _chance(self, places: NDArray[np.intp]) -> Planes:
        """The probability that an impulse has exactly the value of each sample at ``places``."""
        model, levels = self.impulses, self.seen.levels.take(places, axis=1)
        chance = np.full_like(levels, model.uniform * model.step / PEAK)
        for value, share in model.stuck:
            chance += (levels == value) * np.float32(share)
        return chance

    def _recurring(self) -> Mask:
        """Which twinned pixels have more twins than impulses can explain: strokes and dither."""
        seen, model = self.seen, self.impulses
        chance, far = self._chance(seen.twinned), seen.far.take(seen.twinned, axis=1)
        struck = model.single * chance
        by_channels = np.minimum((far * (struck - 1) + 1).prod(axis=0), struck.max(axis=0))
        as_grey = seen.is_grey[seen.twinned] * chance[0] * model.grey
        counts = np.arange(1, TWIN_PLACES + 1)
        unsurprising = gammaincinv(counts, DOUBT[model.lookalikes]) / TWIN_PLACES
        return by_channels + as_grey + COINCIDENCE < unsurprising.take(seen.twins - 1)
