"""Tune experts on lessons from noisy planes, for a short and fixed time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts
from denoise_lib.noise.detectors import Rng
from denoise_lib.training.experts.examples import Example, example
from denoise_lib.training.experts.lessons import Lesson
from denoise_lib.training.experts.loop import Pace, train_experts
from denoise_lib.training.simulation.truth import Exposure

M = TypeVar("M", Experts, SeriesExperts)

PACE, RATE = Pace(8, 64, 2e8, 8), 4e-4


def tuned(model: M, lessons: Sequence[Lesson], seconds: float, tick: Callable[[], object]) -> M:
    """``model`` after so long a training on lessons of one size. Each step calls ``tick``."""

    def draw(rng: Rng) -> list[Example]:
        chosen = lessons[int(rng.integers(len(lessons)))]
        noisy, given, grain = chosen.square
        flip = np.s_[:, :: rng.choice([1, -1]), :: rng.choice([1, -1])]
        near = [each._replace(planes=each.planes[flip]) for each in given]
        made = Exposure(noisy[flip], chosen.label[flip], grain)
        return [example(made, grain, rng, near if isinstance(model, SeriesExperts) else None)]

    began = cache(time.monotonic)  # from the end of the first step, which may compile the kernels

    def spent() -> float:
        return (-began() + time.monotonic()) / seconds

    pace = replace(PACE, side=min(PACE.side, lessons[0].mean.shape[1]))
    with torch.compiler.set_stance("force_eager"):  # compiling for a GPU takes a minute
        for state in train_experts(model, draw, spent, workers=0, pace=pace, rate=RATE):
            tick()
            network = state.network
    result = network.experts()
    assert isinstance(result, type(model))
    return result
