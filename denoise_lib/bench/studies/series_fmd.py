"""Repeated frames of real microscopes, as stacks."""

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.studies._series import (
    ALONE,
    gains_over_alone,
    plane_light_change,
    plane_scores,
)
from denoise_lib.bench.study import Study


def scaled_psnr(outcome: Outcome) -> float:
    """The mean of the planes' PSNR, each multiplied to the truth's mean."""
    return float(plane_scores(outcome, outcome.restored, is_scaled=True).mean())


def least_gain(outcome: Outcome) -> float:
    """In dB, of the plane that gains least over being cleaned alone."""
    return float(gains_over_alone(outcome, is_scaled=True).min())


def study() -> Study:
    """The mixed test set of Zhang and others (CVPR 2019)."""
    return Study(
        Stacks("FMD", label="FMD"),
        Condition(name="microscope"),
        ["auto", ALONE],
        metrics=[scaled_psnr, least_gain, plane_light_change],
        name="series-fmd",
        title="Repeated microscope frames, blind",
        description=(
            "The four repeats of each of twelve fields make a stack, scored against the mean of "
            "50 frames. Their brightness differs by up to 10%, so each cleaned frame is first "
            "multiplied to the truth's mean."
        ),
    )
