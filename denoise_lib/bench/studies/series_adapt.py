"""What the experts learn from a microscope's own noisy frames."""

import numpy as np

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import Entry
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.studies._series import plane_scores
from denoise_lib.bench.study import Study
from denoise_lib.core.arrays import Image
from denoise_lib.pipeline.adaptation import adapt
from denoise_lib.pipeline.api import denoise


def adapted(noisy: Image, minutes: float) -> Image:
    """The stack with its last plane cleaned alone, by experts adapted to the others."""
    model = adapt(noisy[:-1], axes="TYX", minutes=minutes)
    return np.concatenate([noisy[:-1], [denoise(noisy[-1], model=model, threads=1)]])


def last_psnr(outcome: Outcome) -> float:
    """Of the last plane, multiplied to the truth's mean."""
    return float(plane_scores(outcome, outcome.restored, is_scaled=True)[-1])


def over_shipped(outcome: Outcome) -> float:
    """In dB, over the last plane as the shipped experts clean it."""
    shipped = np.concatenate([outcome.noisy[:-1], [denoise(outcome.noisy[-1], threads=1)]])
    return last_psnr(outcome) - float(plane_scores(outcome, shipped, is_scaled=True)[-1])


def study() -> Study:
    """It needs the extra ``train``, and its scores depend on the machine's speed."""
    return Study(
        Stacks("FMD", label="FMD"),
        Condition(name="microscope"),
        [Entry(adapted, options={"minutes": 1.0})],
        metrics=[last_psnr, over_shipped],
        name="series-adapt",
        title="Adapting to a microscope",
        description=(
            "For each of FMD's twelve fields, the experts adapt for a minute on three noisy "
            "repeats. They then clean the fourth alone, which is scored against the mean of 50."
        ),
    )
