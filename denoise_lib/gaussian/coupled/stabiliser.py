"""The scale on which the noise is even: a generalised Anscombe transform, v = ∫ dx / σ(x).

Averaging on that scale would lose light. So the experts' estimate lives there, but what it leaves
of the noisy picture is always taken in levels, as (y − x) / σ(x), which has zero mean.
"""

import numpy as np

from denoise_lib.core.arrays import PEAK, Planes
from denoise_lib.core.lanes import Symbol, at_least, at_most, exactly_along, kernel, span, when
from denoise_lib.gaussian.coupled.model import HINTS, Weights, noise_unit
from denoise_lib.noise.curve import KNOTS
from denoise_lib.noise.grain_model import GrainModel


class Stabiliser:
    """For planes in levels that have this ``grain``, times ``strength``."""

    def __init__(self, grain: GrainModel, strength: float = 1.0) -> None:
        self.grain, self.curve = grain, grain.curve.floored()
        self.is_linear = grain.curve.is_even
        self.origin = np.float32(self.curve.levels[0])
        self.units = (grain.gains * noise_unit(grain.spectrum) * strength).astype(np.float32)
        """What each channel is divided by, after the transform."""
        sigmas = np.sqrt(self.curve.variances)
        lengths = 2 * np.diff(self.curve.levels) / (sigmas[:-1] + sigmas[1:])
        pieces = (np.append(0, lengths.cumsum()), np.append(lengths, 1e30), sigmas)
        self.pieces = np.zeros((4, KNOTS), np.float32)
        """σ is piecewise linear in v. Each piece's start, its length, its first σ and its slope."""
        self.pieces[:, : len(sigmas)] = (*pieces, self.curve.slopes / 2)

    def stabilise(self, levels: Planes) -> Planes:
        """From levels to v."""
        if self.is_linear:
            return (levels - self.origin) / self._steps()
        knots = np.full(KNOTS + 1, np.inf, np.float32)
        knots[: len(self.curve.levels)] = self.curve.levels - self.origin
        above = np.ascontiguousarray(levels - self.origin, np.float32)
        stabilised = np.minimum(above, 0) / self.pieces[2, 0]
        _forward(above.reshape(-1), knots, self.pieces, stabilised.reshape(-1))
        return stabilised / self.units[:, None, None]

    def restore(self, stabilised: Planes) -> Planes:
        """From v to levels."""
        if self.is_linear:
            return stabilised * self._steps() + self.origin
        return self._inverse(stabilised)[0]

    def residual(self, noisy: Planes, stabilised: Planes) -> Planes:
        """(y − x) / σ(x), for the x that ``stabilised`` stands for."""
        levels, deviations = self._inverse(stabilised)
        deviations *= self.units[:, None, None]
        return np.divide(np.subtract(noisy, levels, out=levels), deviations, out=levels)

    def hints(self, noisy: Planes) -> Weights:
        """(channels × hints, rows / 2, columns / 2): how noisy each place is, and how clipped."""
        channels, height, width = noisy.shape
        hints = np.zeros((HINTS, channels, height // 4, width // 4), np.float32)
        rows = noisy.reshape(channels, -1, 4, width).sum(axis=2)
        levels = (rows[..., ::4] + rows[..., 1::4] + rows[..., 2::4] + rows[..., 3::4]) / 16
        sigmas = np.sqrt(self.curve.variance(levels)) + 1e-30
        hints[0] = np.log(sigmas / self.grain.sigma).clip(-2, 2) * (not self.is_linear)
        if self.grain.developed:
            sigmas *= self.grain.gains[:, None, None]
            hints[1:] = 2 * sigmas / (sigmas + np.maximum([levels, PEAK - levels], 0))
        return hints.reshape(-1, height // 4, width // 4).repeat(2, axis=1).repeat(2, axis=2)

    def _steps(self) -> Planes:
        return (self.pieces[2, 0] * self.units)[:, None, None]

    def _inverse(self, stabilised: Planes) -> tuple[Planes, Planes]:
        levels = np.ascontiguousarray(stabilised * self.units[:, None, None], np.float32)
        deviations = np.empty_like(levels)
        _inverse(levels.reshape(-1), self.origin, self.pieces, deviations.reshape(-1))
        return levels, deviations


@kernel
def _forward(above: Symbol, knots: Symbol, pieces: Symbol, stabilised: Symbol) -> None:
    """Add ∫ dx / σ over each piece, which is the distance over the mean of σ at its ends."""
    for k in span(0, KNOTS):
        start, length, sigma, slope = knots[k], knots[k + 1] - knots[k], pieces[2, k], pieces[3, k]
        for _ in when(sigma > 0):
            for x in exactly_along(above.shape[0]):
                run = at_most(at_least(above[x] - start, 0), length)
                variance = at_least(sigma * sigma + 2 * slope * run, 0)
                stabilised[x] += 2 * run / (sigma + np.sqrt(variance))


@kernel
def _inverse(values: Symbol, origin: Symbol, pieces: Symbol, deviations: Symbol) -> None:
    """Replace each v by its level, and give σ there."""
    table = [pieces[range(4), k] for k in range(KNOTS)]
    for x in exactly_along(values.shape[0]):
        stabilised, deviation = values[x], pieces[2, 0]
        level = at_most(stabilised, 0) * deviation
        for start, length, sigma, slope in table:
            run = at_most(at_least(stabilised - start, 0), length)
            level += run * (sigma + 0.5 * slope * run)
            deviation += slope * run
        values[x], deviations[x] = origin + level, deviation
