"""What a search of the evolution's settings found, and its file."""

import math
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator
from scipy import stats

from denoise_lib.files.documents import MAX_ARRAY_BYTES, Document, parse_json, read_limited
from denoise_lib.files.models.base import shipped
from denoise_lib.training.evolution.algorithm import Settings

TUNED = ("population", "crossover_rate", "mutation_rate", "tournament", "survivors", "size_penalty")
"""The settings that are searched."""


class Gain(NamedTuple):
    """A mean difference, and the ends of its 95% interval."""

    mean: float
    low: float
    high: float


class Evolution(Document):
    """One run, and the tree that the validation pictures chose from it."""

    settings: Settings
    score: float
    """On the validation pictures."""
    nodes: int
    tests: tuple[float, ...] = ()
    """The score on each test picture, in the comparison alone."""


class TunedSettings(Document):
    """Every evolution of a search, and of the comparison that follows it."""

    format: Literal["denoise-lab tuned settings"] = "denoise-lab tuned settings"
    version: Literal[1] = 1
    data: str
    measure: str
    trials: tuple[Evolution, ...] = Field(min_length=2)
    finals: tuple[Evolution, ...]
    test_pictures: tuple[str, ...] = Field(min_length=1)
    usual: tuple[Evolution, ...] = Field(min_length=2)
    tuned: tuple[Evolution, ...]
    """The winner of the finals, on the same seeds as ``usual``."""

    @model_validator(mode="after")
    def _is_paired(self) -> Self:
        counts = {len(run.tests) for run in self.usual + self.tuned}
        if len(self.usual) != len(self.tuned) or counts != {len(self.test_pictures)}:
            raise ValueError("the comparison lacks a run or a picture")
        return self

    @property
    def gain(self) -> Gain:
        """Of the tuned settings over the usual ones, on the test pictures."""
        tuned, usual = ([run.tests for run in runs] for runs in (self.tuned, self.usual))
        return crossed_interval(np.subtract(tuned, usual))

    @property
    def effects(self) -> dict[str, Gain]:
        """What each setting adds to a trial's score, from its lowest value to its highest.

        One least-squares fit to the ranks of all six, with intervals by resampling the trials.
        For ``survivors``, it is what ``fittest`` adds to ``children``.
        """
        values = ([getattr(run.settings, name) for run in self.trials] for name in TUNED)
        ranks = [np.unique(each, return_inverse=True)[1] for each in values]
        design = np.array([*(r / max(r.max(), 1) for r in ranks), np.ones(len(self.trials))]).T
        scores = np.array([run.score for run in self.trials])

        def slopes(rows: NDArray[np.intp]) -> NDArray[np.float64]:
            return np.linalg.lstsq(design[rows], scores[rows] - scores.mean())[0][:-1]

        rows = np.arange(len(scores))
        found = stats.bootstrap(
            [rows], slopes, n_resamples=2000, method="percentile", random_state=0
        )
        return dict(zip(TUNED, map(Gain, slopes(rows), *found.confidence_interval), strict=True))

    @property
    def is_better(self) -> bool:
        """Whether the tuned settings lead on the validation pictures. Tests decide nothing."""
        return sum(run.score for run in self.tuned) > sum(run.score for run in self.usual)

    @property
    def verdict(self) -> str:
        """The comparison in words."""
        mean, low, high = self.gain
        finding = "a gain" if low > 0 else "a loss" if high < 0 else "no gain is shown"
        return (
            f"On {len(self.tuned)} fresh seeds and {len(self.test_pictures)} fresh pictures, "
            f"tuning changes the mean {self.measure} by {mean:+.3f} "
            f"(95% interval {low:+.3f} to {high:+.3f}): {finding}."
        )


def crossed_interval(differences: ArrayLike) -> Gain:
    """The mean of a table of seeds by pictures, both of which are samples.

    The squared errors of the two add up, with Welch and Satterthwaite's degrees of freedom. What
    is peculiar to one seed on one picture counts twice, so the interval errs on the wide side.
    """
    table = np.asarray(differences, float)
    mean = float(table.mean())
    sides = [means for means in (table.mean(axis=0), table.mean(axis=1)) if len(means) > 1]
    errors = [(stats.sem(means) ** 2, len(means) - 1) for means in sides if np.ptp(means)]
    if not errors:
        return Gain(mean, mean, mean)
    variance = sum(error for error, _ in errors)
    freedom = 1 / sum((error / variance) ** 2 / count for error, count in errors)
    return Gain(mean, *map(float, stats.t.interval(0.95, freedom, mean, math.sqrt(variance))))


def read_tuned_settings(path: str | Path | None = None) -> TunedSettings:
    """The record that ``denoise-lab train gp --tune`` wrote; by default the shipped one.

    >>> read_tuned_settings().usual[0].settings.population
    100
    """
    path, what = path or shipped("tuned-settings.json"), "a record of tuned settings"
    return parse_json(read_limited(path, MAX_ARRAY_BYTES, what), TunedSettings, path, what)
