"""White noise on video and on an MRI volume."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from denoise_lib.bench.entries import Entry
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.studies._series import (
    ALONE,
    PEERS,
    gains_over_alone,
    plane_light_change,
    plane_scores,
)
from denoise_lib.bench.study import Part, Study
from denoise_lib.files.datasets import Loader
from denoise_lib.noise.models import GaussianNoise

CLIPS = ("vid4-calendar", "vid4-foliage")


class WithCut(Stacks):
    """The first half of one clip, and then the second half of the other."""

    def find(self, data: str | Path | None) -> dict[str, Loader]:
        """The one stack."""
        both = Stacks.find(replace(self, limit=None), data)
        one, other = (load() for load in both.values())
        return {"cut": np.concatenate([one[: len(one) // 2], other[len(other) // 2 :]]).copy}


def plane_psnr(outcome: Outcome) -> float:
    """The mean of the planes' PSNR."""
    return float(plane_scores(outcome, outcome.restored).mean())


def least_gain(outcome: Outcome) -> float:
    """In dB, of the plane that gains least over being cleaned alone."""
    return float(gains_over_alone(outcome).min())


def study() -> Study:
    """Blind, but for bm4d, which is told σ."""
    ours, clips = [Entry("auto"), ALONE], Stacks("sequences", CLIPS, label="Vid4")
    return Study(
        noise=GaussianNoise(25),
        methods=ours,
        metrics=[plane_psnr, least_gain, plane_light_change],
        name="series-video",
        title="Video and MRI, blind",
        description=(
            "Unclipped white noise. The clips are the central 192×192 of the first 12 frames of "
            "Vid4's calendar and foliage. The volume is [80:96, 44:172, 26:154] of the Colin 27 "
            "average, which is ch2.nii.gz in MRIcron."
        ),
        parts=[
            Part("Grey", replace(clips, grey=True), methods=[*ours, *PEERS]),
            Part("Colour", clips),
            Part("MRI", Stacks("sequences", ["mri"], label="MRI"), GaussianNoise(15), ours + PEERS),
            Part("Scene cut", WithCut("sequences", CLIPS, grey=True, label="Vid4")),
        ],
    )
