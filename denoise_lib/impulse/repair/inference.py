"""The passes: predict each pixel, weigh the hypotheses, repair, and go round again.

The constants were tuned on Set5, BSDS500's training pictures and seeded graphics.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import LINE, blank
from denoise_lib.impulse.repair import prediction as kernels
from denoise_lib.impulse.repair.hypotheses import settle, student_peaks, weigh
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.prediction import (
    CELL,
    DIAGONAL,
    ERROR_ROWS,
    PAIRS,
    SMALL_WINDOW,
    Beliefs,
    Fit,
    Spread,
    pooled,
)
from denoise_lib.impulse.repair.prior import ImpulsePrior, Observation
from denoise_lib.impulse.repair.window import Window

Shape = tuple[float, ...]
"""The weights of a ``Window``, outwards from its centre."""

NEIGHBOUR_MEAN = np.array([0.25, 0.25, 0.25, 0.25, 0, 0, 0, 0], np.float32)

FITTING_WINDOW = (100, 47, 36, 29, 24, 21, 18)
CROWD_WINDOW = (5, 4, 4, 2, 1)


class Tails(NamedTuple):
    """The Student-t law of a clean pixel's error, given the errors around it."""

    freedom: int
    window: Shape
    spread: Spread
    cell: int = 1
    """So many rows share the sums over the window."""


_NEAR, _TRUST = (0.04, 0.04, 0.03, 0.03), (0.15, 0.05)
GRAIN = Tails(16, SMALL_WINDOW, Spread(_NEAR, scale=0.42, floor=0.48, peak=0.15, trust=_TRUST))
DETAIL = Tails(8, (3, 2, 3, 2, 3, 1, 1, 1), Spread(_NEAR, 0.8, 0.15, 0.0, _TRUST))
"""The noise is measured under one of these."""

WARY = Tails(6, (1,) * 7, Spread((0.033, 0.033, 0.017, 0.017), 0.94, 0.08, 0.016, (0.2, 0.2)), CELL)
KEEN = WARY._replace(spread=WARY.spread._replace(scale=0.5, trust=(0.7, 0.2)))
"""Detail is repaired under these in turn: a pixel that is wrongly replaced early stays so."""

MIXED = Tails(16, WARY.window, Spread(_NEAR, scale=0.75, floor=0.2, peak=0.22, trust=_TRUST), CELL)
"""Grain is repaired under this if impulses are common, when detail easily passes for one."""


@dataclass(frozen=True)
class Ideas:
    """The parts of the method that can be switched off, to measure what each is worth."""

    other_channels: bool = True
    fitted_weights: bool = True
    near_neighbours: bool = True
    twins: bool = True


ALL_IDEAS = Ideas()


class Inference:
    """What is believed about each pixel, as flat planes in the model's units."""

    def __init__(self, planes: Planes, impulses: Impulses, ideas: Ideas = ALL_IDEAS) -> None:
        channels, cells = len(planes), len(PAIRS) // CELL
        sizes = [channels, channels, channels * (channels + 1) // 2, channels, 3]
        self.seen = Observation(planes, impulses.unit, reserved=sum(sizes) + cells + channels)
        self.sheet, self.ideas = self.seen.sheet, ideas
        flat = np.split(self.sheet.blank(sum(sizes)), np.cumsum(sizes)[:-1])
        self.estimate, self.prediction, self.covariance, self.hit, summary = flat
        self.touched, self.lost, self.distance = summary
        """The probabilities that any channel was hit, and that all were; and the pixel's
        squared distance from its prediction, in spreads."""
        inside, *grids = map(self.sheet.grid, (self.sheet.inside, self.seen.values, *flat))
        shape = len(PAIRS), inside.shape[1] // CELL, self.sheet.stride
        weights = self.sheet.blank(cells).ravel()[: math.prod(shape)].reshape(shape)
        weights[:] = NEIGHBOUR_MEAN[:, np.newaxis, np.newaxis]
        self._beliefs = Beliefs._make(
            [tuple(range(channels)), inside, *grids[:3], weights, *grids[3:]]
        )
        self.assume(impulses)
        self._guess()

    def assume(self, impulses: Impulses) -> None:
        """Use this noise model from the next pass on."""
        self.impulses = impulses
        self.prior = ImpulsePrior(self.seen, impulses, self.ideas.twins)
        self.tails = GRAIN if impulses.grainy else DETAIL

    def blur_pass(self, shape: Shape) -> None:
        """Predict from the values believed clean, over a window. This sees past clumps."""
        kernels.blur(self._beliefs, Window.of(shape, 2 * len(self.hit), self.sheet.stride))
        self._pool_covariance()
        self._weigh()

    def sharp_pass(self, new_spread: bool = True) -> None:
        """Predict from the repaired neighbours. Keeping the old spread halves the cost."""
        kernels.predict(self._beliefs)
        if new_spread:
            self._pool_covariance()
        self._weigh()

    def fit_weights(self, pairs: int = len(PAIRS)) -> None:
        """Give each pixel the weights that work best around it, so that they follow edges.

        Only so many ``pairs`` are free. The cost grows with the square of their number.
        """
        if not self.ideas.fitted_weights:
            return
        model = self.impulses
        has_others = len(self.hit) > 1 and self.ideas.other_channels
        shared = 0.65 + (0.25 - 0.08 * model.uniform) * model.single / (model.density or 1)
        window = Window.of(FITTING_WINDOW, kernels.moments(pairs), self.sheet.stride, CELL)
        kernels.fit_weights(self._beliefs, Fit(PAIRS[:pairs], float(shared * has_others)), window)

    def variance(self) -> Planes:
        """The expected squared error of each pixel's prediction, over all its channels."""
        first, *others = DIAGONAL[: len(self.hit)]
        return sum((self.covariance[entry] for entry in others), self.covariance[first])

    def repaired(self) -> Planes:
        """The picture in levels. Samples that were not hit keep their exact bits."""
        out, grid = self.sheet.blank(len(self.hit)), self.sheet.grid
        settle(self._beliefs, grid(self.seen.levels), float(self.impulses.unit), grid(out))
        return self.sheet.picture(out).copy()

    def _guess(self) -> None:
        """Replace outliers by their median, unless there are more of them than noise can be."""
        seen, model = self.seen, self.impulses
        chance = 0.3 * (model.single / 3 + model.coloured + model.grey) ** 0.5
        grids = map(self.sheet.grid, (seen.outlying, self.prior.free, seen.median))
        window = Window.of(SMALL_WINDOW, 1, self.sheet.stride)
        kernels.guess(self._beliefs, *grids, float(model.density + chance + 0.1), window)
        self.sheet.mirror(self.estimate)

    def _pool_covariance(self) -> None:
        (_, shape, spread, cell), channels = self.tails, len(self.hit)
        if not self.ideas.near_neighbours:
            spread = spread._replace(near=(0.0,) * len(spread.near))
        window = Window.of(shape, len(self.covariance) + 1, self.sheet.stride, cell)
        kept = blank(ERROR_ROWS, channels + 1, self.sheet.stride + LINE)
        kernels.pool_covariance(self._beliefs, spread, window, kept)
        if not self.ideas.other_channels and channels > 1:
            self.covariance[[1, 3, 4]] = 0

    def _weigh(self) -> None:
        odds = self.sheet.grid(self.prior.single), self.sheet.grid(self.prior.whole)
        weigh(self._beliefs, odds, float(self.tails.freedom), student_peaks(self.tails.freedom))
        if self.impulses.lookalikes:
            self._doubt_crowds()
        self.sheet.mirror(self.estimate)

    def _doubt_crowds(self) -> None:
        """Where more pixels seem lost than the density allows, only that share can really be."""
        model = self.impulses
        rate = model.coloured + model.grey + model.single**3
        allowed = rate + 0.3 * rate**0.5 + 0.03
        crowd = pooled(self.sheet, self.lost * self.sheet.inside, CROWD_WINDOW)
        doubt = self.lost * (1 - allowed / np.maximum(crowd, allowed))
        self.estimate += doubt * (self.seen.values - self.estimate)
        for part in (self.hit, self.touched, self.lost):
            part *= 1 - doubt
