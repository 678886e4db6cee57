"""How well a detector's mask matches the true one (impulse paper, section 5.3)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Mask
from denoise_lib.core.errors import InputError

DETECTION_METRICS = ("accuracy", "precision", "recall", "specificity", "f1")


@dataclass(frozen=True)
class DetectionScores:
    """A confusion matrix and its ratios. With no chance to go wrong, a ratio is 1."""

    hits: int
    false_alarms: int
    misses: int
    left_alone: int

    @property
    def accuracy(self) -> float:
        """The share of all decisions that are right."""
        return _share(self.hits + self.left_alone, self.false_alarms + self.misses)

    @property
    def precision(self) -> float:
        """The share of the flags that are on impulses."""
        return _share(self.hits, self.false_alarms)

    @property
    def recall(self) -> float:
        """The share of the impulses that are flagged."""
        return _share(self.hits, self.misses)

    @property
    def specificity(self) -> float:
        """The share of the clean values that are left alone."""
        return _share(self.left_alone, self.false_alarms)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall. The paper's formula lacks the 2."""
        return _share(2 * self.hits, self.false_alarms + self.misses)


def detection_scores(true_mask: ArrayLike, found_mask: ArrayLike) -> DetectionScores:
    """Score a detector's mask against the true one, as in [1]_.

    Parameters
    ----------
    true_mask, found_mask : array_like of bool
        They are counted element by element. To score whole pixels, pass ``mask.any(axis=-1)``.

    Returns
    -------
    scores : DetectionScores
        With ``accuracy``, ``precision``, ``recall``, ``specificity`` and ``f1``. A ratio with
        nothing to count is 1.

    References
    ----------
    .. [1] Fajardo-Delgado and others, Genetic Programming to Remove Impulse Noise in Color Images,
       Applied Sciences 14(1), 126, 2024, section 5.3. :DOI:`10.3390/app14010126`

    Examples
    --------
    >>> detection_scores([True, True, False, False], [True, False, False, False]).recall
    0.5
    """
    truth, found = _as_mask(true_mask), _as_mask(found_mask)
    if truth.shape != found.shape:
        raise InputError(f"The masks must have one shape, not {truth.shape} and {found.shape}.")
    hits, flagged, noisy = (int(np.count_nonzero(mask)) for mask in (truth & found, found, truth))
    return DetectionScores(hits, flagged - hits, noisy - hits, truth.size - flagged - noisy + hits)


def _as_mask(values: ArrayLike) -> Mask:
    array = np.asarray(values)
    if array.dtype.kind not in "buif" or not array.size:
        raise InputError("A mask is an array of booleans with at least one element.")
    mask = array.astype(bool)
    if array.dtype.kind != "b" and not (array[mask] == array.max()).all():
        raise InputError("A mask has two values, off and on. Threshold it first: scores > 0.5.")
    return mask


def _share(right: int, wrong: int) -> float:
    return right / (right + wrong) if wrong else 1.0
