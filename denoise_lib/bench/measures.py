"""The metrics of a study: numbers computed from one method's result on one case."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from denoise_lib.bench.conditions import Condition
from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.errors import InputError
from denoise_lib.metrics.detection import DETECTION_METRICS, DetectionScores, detection_scores
from denoise_lib.metrics.quality import METRICS, Score, score

KNOWN_METRICS = (*METRICS, *DETECTION_METRICS)
LOWER_IS_BETTER = ("mae", "seconds")


@dataclass(frozen=True)
class Outcome:
    """All that a metric may look at."""

    name: str
    """The picture's."""
    condition: Condition
    clean: Image
    noisy: Image
    mask: Mask
    """The samples that impulses hit."""
    restored: Image
    """Clipped to the range."""
    data_range: float
    detector: Callable[[Image], Mask] | None = None
    axes: str | None = None
    """Of a stack."""

    @cached_property
    def quality(self) -> Score:
        """The result against the clean picture."""
        return score(self.clean, self.restored, self.data_range, self.axes)

    @cached_property
    def detection(self) -> DetectionScores:
        """Whole pixels, as in the impulse paper: one is noisy if an impulse changed it."""
        found = self.detector(self.noisy.copy()) if self.detector else self.restored != self.noisy
        truth = self.mask & (self.noisy != self.clean)
        return detection_scores(*(np.atleast_3d(mask).any(axis=-1) for mask in (truth, found)))


Metric = str | Callable[[Outcome], float]
"""A name in ``KNOWN_METRICS``, or a function, whose name becomes the column's."""


def metric_name(metric: Metric) -> str:
    """The metric's column."""
    if not isinstance(metric, str):
        return metric.__name__
    if metric not in KNOWN_METRICS:
        raise InputError(f"There is no metric {metric!r}. Choose from: {', '.join(KNOWN_METRICS)}.")
    return metric


def evaluate(metric: Metric, outcome: Outcome) -> float:
    """The metric's value."""
    if callable(metric):
        return float(metric(outcome))
    return float(getattr(outcome.quality if metric in METRICS else outcome.detection, metric))
