"""Measure stripes that run down the columns of a (rows, lines) array, with NaN in its gaps.

The *step* between two nearby lines is the difference of their stripes, plus that of the scene. The
scene's part is small where the picture is flat, so each step is averaged along the lines with the
weight of the flat places. The stripes s are then what minimises

    Σ (step[j, k] − (s[k] − s[j]))² / variance[j, k]  +  Σ s[j]² / prior[j]

The prior is measured too, from how much more the steps scatter than the scene explains. Where it is
0, nothing is removed. It also leaves broad shading to the scene, from which no step can tell it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, ndimage, special

Floats = NDArray[np.floating]

LAGS, FADING_LAGS = (1, 2), (1, 2, 4)
"""How many lines apart steps are taken. The longer ones see broad stripes, and bridge a gap."""

ROUNDS, FADING_ROUNDS = 3, 2
"""After the first, a place is flat if it is so without the stripes that were found."""

GAINS_LEAVE = 0.6
"""Gains are assumed from the start if they leave no more than this share of the steps' scatter."""

FLAT_WINDOW = 5

SHADING, SHADING_WINDOW = 5.0, 7
"""A place's mean step does not average away along a line, so its square counts so many times."""

SLOPE_BLUR = 25.0
"""In lines: what the steps have in common over this distance is the slope of the scene."""

FLATTEST = 0.02
"""As a share of the usual variance. It keeps a blank patch from outweighing all else."""

BANDS = 8
"""The scatter between so many parts of a line shows how far its mean step can be trusted."""

MARGIN = 3.0
"""The scene's steps are alike from line to line, so their variance counts so many times."""

LONE = 4.0
"""A line that stands out by so many deviations has a prior of its own."""

LOCAL = 41
"""Fading stripes are as strong as is usual among this many lines."""

WIDEST, FADING_WIDEST = 60.0, 12.0
"""In lines: the scale beyond which shading is the scene's, however flat the picture is."""

_TINY = 1e-12
"""The weight of a gap."""


def steady(values: Floats, light: Floats) -> tuple[Floats, Floats]:
    """Each line's offset and its gain, which make its stripe ``offset + gain × light``."""
    steps = [_Steps(values, light, lag) for lag in LAGS]
    residuals = [each.first_residual() for each in steps]
    offset, gain = np.zeros((2, values.shape[1]), np.float32)
    for _ in range(ROUNDS):
        sums = [each.sums(residual) for each, residual in zip(steps, residuals, strict=True)]
        pivot = _pivot(offset, gain)
        means, slopes = zip(*(each.estimates(gain, pivot) for each in sums), strict=True)
        priors = np.array([_steady_prior(means), _steady_prior(slopes)])
        scene = _scene_variance(means[0], priors[0])
        equations = [each.equations(pivot, scene) for each in sums]
        offset, gain = _solve(equations, priors)[0].astype(np.float32)
        offset += pivot * gain
        residuals = [s.values - s.of(offset) - s.of(gain) * s.light for s in steps]
    return offset, gain


def fading(values: Floats, spacing: int) -> Floats:
    """Stripes that change along their length, at knots about ``spacing`` rows apart.

    The first knot is on the first row and the last on the last. Each row of stripes sums to 0.
    """
    count = max(round(len(values) / spacing), 1) + 1
    shares = hats(np.arange(len(values)), len(values), count)
    steps = [_Steps(values, values, lag) for lag in FADING_LAGS]
    residuals = [s.values - ndimage.uniform_filter1d(s.values, spacing, axis=0) for s in steps]
    for _ in range(FADING_ROUNDS):
        means = [s.near_knots(r, shares) for s, r in zip(steps, residuals, strict=True)]
        prior = np.max([_local_prior(*each) for each in means], axis=0)
        knots = np.zeros(prior.shape, np.float32)
        for knot in np.flatnonzero(prior.any(axis=1)):
            equations = []
            for lag, mean, variance in means:
                scene = prior[knot, lag:] * (lag / FADING_WIDEST) ** 2
                trust = 1 / (lag * variance[knot] + scene)
                equations.append(_Equations(lag, trust[None, None], trust[None] * mean[knot]))
            knots[knot] = _solve(equations, prior[knot, None])[0][0]
        field = shares @ knots
        residuals = [each.values - each.of(field) for each in steps]
    return knots - ndimage.gaussian_filter1d(knots, 2 * FADING_WIDEST, axis=1)


def hats(rows: NDArray[np.intp], length: int, count: int) -> Floats:
    """The (rows, knots) weights that interpolate between evenly spaced knots."""
    places = rows[:, np.newaxis] * (count - 1) / max(length - 1, 1)
    return (1 - np.abs(places - np.arange(count))).clip(0).astype(np.float32)


class _Means(NamedTuple):
    """The mean step at each line, and its variance."""

    lag: int
    steps: Floats
    variances: Floats


class _Equations(NamedTuple):
    """The normal equations of each step: (terms, terms, steps) and (terms, steps)."""

    lag: int
    gram: Floats
    aim: Floats


class _Sums(NamedTuple):
    """For a straight line through each pair of lines' steps, against the light."""

    lag: int
    weight: Floats
    light: Floats
    step: Floats
    """The weighted means."""
    spread: Floats
    slope: Floats
    """The weighted sum of the light's squared deviations, and how the step grows with it."""

    def estimates(self, gain: Floats, pivot: float) -> tuple[_Means, _Means]:
        """The steps of the offsets, given these gains; and the steps of the gains."""
        step = self.step - (gain[self.lag :] - gain[: -self.lag]) * (self.light + pivot)
        return _Means(self.lag, step, 1 / self.weight), _Means(
            self.lag, self.slope, 1 / self.spread
        )

    def equations(self, pivot: float, scene: float) -> _Equations:
        """``scene`` is the variance that no length of line averages away."""
        doubt = MARGIN * self.lag**2
        weight, light = 1 / (doubt / self.weight + scene * self.lag**2), self.light + pivot
        spread, mixed = self.spread / doubt, weight * light
        gram = np.array([[weight, mixed], [mixed, mixed * light + spread]])
        aim = np.array([weight * self.step, mixed * self.step + spread * self.slope])
        return _Equations(self.lag, gram, aim)


class _Steps:
    """The differences between lines ``lag`` apart, with 0 where either has a gap."""

    def __init__(self, values: Floats, light: Floats, lag: int) -> None:
        self.lag = lag
        self.known = ~np.isnan(differences := self.of(values))
        self.values = np.where(self.known, differences, np.float32(0))
        self.light = np.where(self.known, (light[:, lag:] + light[:, :-lag]) / 2, np.float32(0))
        self._around = np.maximum(ndimage.uniform_filter(self.known, FLAT_WINDOW, "f4"), 0.01)

    def of(self, lines: Floats) -> Floats:
        """The steps of anything."""
        return lines[..., self.lag :] - lines[..., : -self.lag]

    def first_residual(self) -> Floats:
        """A guess at the scene's part. Strong gains left in it would make no bright place flat."""
        light = self.light - self.light.mean(axis=0)
        slope = (light * self.values).sum(axis=0) / ((light * light).sum(axis=0) + _TINY)
        plain, sloped = (
            x - np.median(x, axis=0) for x in (self.values, self.values - slope * light)
        )
        return sloped if np.abs(sloped).mean() < GAINS_LEAVE * np.abs(plain).mean() else plain

    def sums(self, residual: Floats) -> _Sums:
        """Along the whole of each line."""
        shading = ndimage.uniform_filter(self.known * residual, SHADING_WINDOW)
        w, u, d = self._weights(residual, SHADING * shading**2), self.light, self.values
        bands = np.linspace(0, len(w), min(BANDS, len(w)), endpoint=False).astype(int)
        weights, rests = (np.add.reduceat(x, bands, dtype=np.float64) for x in (w, w * residual))
        weight = weights.sum(axis=0)
        light, step, rest = (x.sum(axis=0) / weight for x in (w * u, w * d, rests))
        scatter = ndimage.uniform_filter1d((weights * (rests / weights - rest) ** 2).sum(axis=0), 3)
        inflation = np.maximum(scatter / max(len(bands) - 1, 1), 1.0)
        u = u - light.astype(np.float32)
        spread = np.einsum("ij,ij,ij->j", w, u, u).astype(np.float64) + _TINY
        slope = np.einsum("ij,ij,ij->j", w, u, d - step.astype(np.float32)) / spread
        even = np.minimum(weight, np.median(weight))
        step -= np.divide(*ndimage.gaussian_filter1d([rest * even, even], SLOPE_BLUR))
        return _Sums(self.lag, weight / inflation, light, step, spread / inflation, slope)

    def near_knots(self, residual: Floats, shares: Floats) -> _Means:
        """For each knot."""
        weights = self._weights(residual)
        total = (shares.T @ weights).astype(np.float64)
        return _Means(self.lag, shares.T @ (weights * self.values) / total, 1 / total)

    def _weights(self, residual: Floats, more: Floats | float = 0.0) -> Floats:
        """Each line's sum is one over the variance of its weighted mean."""
        variance = ndimage.uniform_filter(self.known * residual**2, FLAT_WINDOW) / self._around
        some = variance.ravel()[:: variance.size // 5000 | 1]
        usual = np.median(some[some > 1e-6]) if some.max() > 1e-6 else 1e-6
        variance = np.abs(variance) + FLATTEST * usual + more
        weights = self.known / (variance * np.sqrt(variance))
        weights *= weights.sum(axis=0) / ((weights * variance * weights).sum(axis=0) + _TINY**2)
        return weights + np.float32(_TINY)


def _pivot(offset: Floats, gain: Floats) -> float:
    """What to add to the light so that offsets and gains are independent, if they plainly are not.
    Gains alone make stripes that vanish in the dark."""
    together, gains = float(offset @ gain), float(gain @ gain)
    return together / gains if together**2 > 0.2 * gains * float(offset @ offset) else 0.0


def _bends(lag: int, steps: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The size of the second differences, which a slope does not reach, and their variance.
    Both are scaled to those of one stripe."""
    bends = np.abs(steps[..., lag:] - steps[..., :-lag]) / special.ndtri(0.75) / 6**0.5
    return bends, (variances[..., lag:] + variances[..., :-lag]) / 4


def _steady_prior(means: Sequence[_Means]) -> Floats:
    """For each line."""
    usual = 0.0
    for bends, errors in (_bends(*each) for each in means):
        if (seen := errors < 1e-6 / _TINY).any():
            excess = np.median(bends[seen]) ** 2 - MARGIN * np.median(errors[seen])
            usual = max(usual, float(excess))
    _, steps, variances = means[0]
    profile = np.concatenate([[0], steps.cumsum()])
    height = profile - ndimage.median_filter(profile, 7, mode="nearest")
    error = np.minimum(np.pad(variances, (1, 0), "edge"), np.pad(variances, (0, 1), "edge"))
    return usual + np.where(height**2 > LONE**2 * (usual + MARGIN * error), height**2, 0)


def _local_prior(lag: int, steps: Floats, variances: Floats) -> Floats:
    """For each knot and line."""
    bends, errors = (
        np.array([ndimage.median_filter(row, LOCAL) for row in each])
        for each in _bends(lag, steps, variances)
    )
    return np.pad((bends**2 - MARGIN * errors).clip(0), ((0, 0), (lag, lag)), "edge")


def _scene_variance(means: _Means, prior: Floats) -> float:
    """The variance of the steps that the scene has all along its lines. It is half as much again
    as the likeliest: to take scene for stripes costs more than to leave some."""
    lag, steps, variances = means

    def cost(scene: float) -> float:
        trust = 1 / (MARGIN * variances + scene)
        _, gained = _solve([_Equations(lag, trust[None, None], trust[None] * steps)], prior[None])
        return float(trust @ steps**2 - np.log(trust).sum() - gained)

    return 1.5 * min(np.median(prior) / np.geomspace(2, WIDEST, 10) ** 2, key=cost)


def _solve(equations: Sequence[_Equations], priors: Floats) -> tuple[Floats, float]:
    """The (terms, lines) of least cost, and twice the log of the evidence for having stripes."""
    terms, lines = priors.shape
    band, right = np.zeros(((equations[-1].lag + 1) * terms, lines, terms)), np.zeros(priors.shape)
    spreads = np.sqrt(priors)  # solving for s / spread allows a prior of 0
    band[0] = 1
    for lag, gram, aim in equations:
        first, second = spreads[:, :-lag], spreads[:, lag:]
        right[:, :-lag] -= first * aim
        right[:, lag:] += second * aim
        for a, b in np.ndindex(terms, terms):
            band[lag * terms + a - b, :-lag, b] -= gram[a, b] * second[a] * first[b]
            if a >= b:
                band[a - b, :-lag, b] += gram[a, b] * first[a] * first[b]
                band[a - b, lag:, b] += gram[a, b] * second[a] * second[b]
    band[0] *= 1 + 1e-12  # or rounding would lose the prior beside steps without noise
    factor = linalg.cholesky_banded(band.reshape(len(band), -1), lower=True)
    solved = linalg.cho_solve_banded((factor, True), aims := right.T.ravel())
    return spreads * solved.reshape(lines, terms).T, solved @ aims - 2 * np.log(factor[0]).sum()
