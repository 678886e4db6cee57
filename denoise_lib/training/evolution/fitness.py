"""How good a tree is on one noisy picture (impulse paper, section 4.1 and Fig. 2)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denoise_lib.core.arrays import PEAK, Planes, as_image, from_planes, to_planes
from denoise_lib.core.axes import Layout, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.ranges import Scale
from denoise_lib.impulse.likelihoods import Likelihoods
from denoise_lib.impulse.machine import tally
from denoise_lib.impulse.primitives import find_primitives
from denoise_lib.impulse.tree import Tree, encode
from denoise_lib.noise.models import PAPER_KINDS, ImpulseNoise, Seed, corrupt

PAPER_NOISE = tuple(ImpulseNoise(kind, 0.1) for kind in PAPER_KINDS)
"""The training noise of section 5.1: the three models, one on top of the other."""

MAX_PIXELS = 2048**2
"""A lesson takes about 250 bytes a pixel, and a 256×256 one is enough to learn from."""

LEAST_ERROR = 1e-6
"""Stands in for no error at all, so that a perfect tree has a finite fitness."""

FALSE_ALARM_COST = 50.0
"""In dB for flagging every clean sample, which is half a dB for each per cent."""


@dataclass(frozen=True)
class Marks:
    """What a tree achieved on a lesson."""

    psnr: float
    mae: float
    f1: float
    false_alarms: float
    """The share of the clean samples that it flagged."""


FITNESSES: dict[str, Callable[[Marks], float]] = {
    "ratio": lambda marks: marks.psnr / marks.mae,
    "psnr": lambda marks: marks.psnr,
    "mae": lambda marks: -marks.mae,
    "f1": lambda marks: marks.f1,
    "false-alarms": lambda marks: marks.psnr - FALSE_ALARM_COST * marks.false_alarms,
}
"""Evolution maximises one of these. The paper's is ``ratio``."""

MATCH = "log-odds"
"""One more: minus the root-mean-square gap to the log-odds that Bayes' rule gives."""

MATCHED_SAMPLES = 10_000


class Lesson:
    """A clean picture and a noisy copy, prepared so that trees are quick to mark.

    A pixel's correction depends only on the noisy picture and its own flags, so the errors of
    all eight patterns of flags are worked out once.
    """

    def __init__(
        self,
        image: ArrayLike,
        noise: ImpulseNoise | Sequence[ImpulseNoise] = PAPER_NOISE,
        rng: Seed = 0,
        primitives: str = "paper",
        axes: str | None = None,
    ) -> None:
        self.clean = clean_planes(image, axes)
        whole = np.array_equal(self.clean, np.rint(self.clean))
        picture = from_planes(self.clean.astype(np.uint8) if whole else self.clean)
        noisy, mask = corrupt(picture, noise, rng, data_range=PEAK)
        self.noisy, self.truth = to_planes(noisy), to_planes(mask) > 0
        self.primitives = primitives
        self.evidence = find_primitives(primitives).observe(self.noisy)
        self._table = self._tabulate()

    def mark(self, trees: Sequence[Tree]) -> list[Marks]:
        """The marks of the picture that each tree would make. Many at once is much faster."""
        if any(tree.primitives != self.primitives for tree in trees):
            raise InputError(
                f"This lesson can only mark trees of the {self.primitives} primitives."
            )
        if not trees:
            return []
        terminals = self.evidence.terminals
        totals = tally(
            *encode(trees),
            np.cumsum([0, *map(len, trees)]),
            terminals.reshape(*terminals.shape[:2], -1),
            trees[0].vocabulary.threshold,
            self._table,
        )
        samples, impulses = self.truth.size, int(np.count_nonzero(self.truth))
        return [
            Marks(
                psnr=10 * math.log10(PEAK**2 / max(squared / samples, LEAST_ERROR)),
                mae=max(absolute / samples, LEAST_ERROR),
                f1=2 * hits / max(hits + false_alarms + impulses, 1),
                false_alarms=false_alarms / max(samples - impulses, 1),
            )
            for squared, absolute, hits, false_alarms in totals.tolist()
        ]

    def fitness(self, trees: Sequence[Tree], name: str = "ratio") -> list[float]:
        """One of ``FITNESSES``, or ``MATCH``, for each tree."""
        if name != MATCH:
            return [FITNESSES[name](marks) for marks in self.mark(trees)]
        terminals, wanted = self._log_odds
        gaps = (tree.outputs(terminals) - wanted for tree in trees)
        return [-math.sqrt(np.mean(np.square(gap), dtype=np.float64)) for gap in gaps]

    @cached_property
    def _log_odds(self) -> tuple[Planes, Planes]:
        """The terminals and the log-odds of samples spread evenly over the picture."""
        if not isinstance(self.evidence, Likelihoods):
            raise InputError(f"The fitness {MATCH} needs the likelihood primitives.")
        wanted = self.evidence.log_odds.ravel()
        chosen = np.linspace(0, len(wanted) - 1, min(len(wanted), MATCHED_SAMPLES), dtype=int)
        terminals = self.evidence.terminals.reshape(-1, len(wanted))
        return terminals.take(chosen, axis=1), wanted[chosen]

    def _tabulate(self) -> NDArray[np.float32]:
        """Squared error, absolute error, hits and false alarms, as (pixels, patterns, 4)."""
        channels, height, width = self.clean.shape
        table = np.empty((height * width, 2**channels, 4), np.float32)
        for index, pattern in enumerate(product((False, True), repeat=channels)):
            flags = np.tile(np.reshape(pattern, (-1, 1, 1)), (1, height, width))
            error = self.evidence.repair(flags) - self.clean
            columns = error**2, np.abs(error), flags & self.truth, flags & ~self.truth
            for column, values in enumerate(columns):
                table[:, index, column] = values.sum(axis=0, dtype=np.float32).ravel()
        return table


def clean_planes(image: ArrayLike, axes: str | None = None) -> Planes:
    """One grey or colour picture in levels, without its alpha."""
    array = as_image(image)
    pictures = Layout(resolve_axes(array.shape, axes)).channels(array)
    if math.prod(pictures.shape[:-3]) > 1:
        raise InputError("A tree learns from one picture, and this is a stack. Pick a plane.")
    picture = pictures.reshape(pictures.shape[-3:])
    if math.prod(picture.shape[:2]) > MAX_PIXELS:
        raise InputError("A tree learns from at most 2048×2048 pixels. Crop the picture.")
    if not np.isfinite(picture).all():
        raise InputError("A tree cannot learn from NaN or infinite values. Crop them away.")
    return Scale.of(picture).to_levels(picture)
