"""Cosmic-ray hits among stars, beside astroscrappy; and pictures that have none."""

import math
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import ndimage

from denoise_lib.bench.entries import NOISY, Entry
from denoise_lib.bench.graphics import graphics
from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.pictures import Pictures
from denoise_lib.bench.stars import (
    GAIN,
    PIXELS_A_HIT,
    READ_NOISE,
    StarField,
    drawn_hit,
    pasted,
    read_hits,
    sky_noise,
    star_field,
)
from denoise_lib.bench.study import Part, Study
from denoise_lib.core.arrays import Image
from denoise_lib.files.datasets import Loader
from denoise_lib.pipeline.job import Job

SKIES = (30, 300, 3000)
"""In electrons."""

HITS_FILE = "artefacts/cosmic-ray-hits.fits.gz"
"""In the folder of data: the table of hits in CCD darks that comes with LSSTDESC/imSim."""


class WithDrawnHits(Pictures):
    """Star fields, whose noisy twins have simulated tracks."""

    def twin(self, name: str, data: str | Path | None) -> Image:
        """The field with its tracks."""
        frame, rng = _field(name).counts, np.random.default_rng(list(name.encode()))
        deviation = sky_noise(_numbers(name)[1])
        hits = [drawn_hit(rng, deviation) for _ in range(frame.size // PIXELS_A_HIT)]
        return pasted(frame, hits, rng).image


class WithRealHits(Pictures):
    """Star fields, whose noisy twins have the odd real hits. The even ones were for tuning."""

    def find(self, data: str | Path | None) -> dict[str, Loader]:
        """None, without the file of hits."""
        return super().find(data) if data and Path(data, HITS_FILE).expanduser().exists() else {}

    def twin(self, name: str, data: str | Path | None) -> Image:
        """The field with all those hits, which are taken as electrons."""
        hits = read_hits(Path(data or "", HITS_FILE).expanduser())
        odd = [hit / GAIN for number, hit in hits.items() if number % 2]
        return pasted(_field(name).counts, odd, np.random.default_rng(list(name.encode()))).image


def _fields(width: float, side: int) -> dict[str, Image]:
    names = (f"width {width:g}, sky {sky}, side {side}" for sky in SKIES)
    return {name: _field(name).counts for name in names}


def _numbers(name: str) -> list[float]:
    return [float(part.split()[1]) for part in name.split(",")]


def _field(name: str) -> StarField:
    width, sky, side = _numbers(name)
    return star_field(int(1000 * sky + 10 * width), width, sky, int(side))


def _sets(kind: type[Pictures], widths: Sequence[float], side: int) -> list[Pictures]:
    return [
        kind(partial(_fields, width, side), data_range=2**20, label=f"stars {width:g} pixels wide")
        for width in widths
    ]


def astroscrappy(noisy: Image) -> Image:
    """With its default settings, and only its masked pixels replaced."""
    from astroscrappy import detect_cosmics

    mask, cleaned = detect_cosmics(noisy, gain=GAIN, readnoise=READ_NOISE, satlevel=math.inf)
    return np.where(mask, cleaned, noisy)


def mended_percent(outcome: Outcome) -> float:
    """The hit pixels of whose hit under a quarter remains."""
    hit = outcome.noisy - outcome.clean
    return 100 * float(np.mean((np.abs(outcome.restored - outcome.clean) < hit / 4)[hit > 0]))


def false_percent(outcome: Outcome) -> float:
    """The other pixels that changed, as a share of the hit ones."""
    is_hit = outcome.noisy != outcome.clean
    return 100 * float(np.sum((outcome.restored != outcome.noisy) & ~is_hit) / is_hit.sum())


def stars_kept_percent(outcome: Outcome) -> float:
    """Of the stars with no hit within 1.5 widths, those that keep their light there within 1%."""
    (width, sky, _), peaks = _numbers(outcome.name), _field(outcome.name).peaks.T
    side, is_hit = 2 * math.ceil(1.5 * width) + 1, outcome.noisy != outcome.clean
    light, change = (
        np.abs(ndimage.uniform_filter(each.astype(np.float64), side)[*peaks])
        for each in (outcome.clean - sky / GAIN, outcome.restored - outcome.clean)
    )
    untouched = ~ndimage.maximum_filter(is_hit, side)[*peaks]
    return 100 * float(np.mean((change <= light / 100)[untouched]))


def named_percent(outcome: Outcome) -> float:
    """100 if the diagnosis speaks of tracks."""
    found = (each.kind for channel in Job(outcome.noisy).channels for each in channel.findings)
    return 100.0 * ("tracks" in found)


def study() -> Study:
    """Three skies for each width of the stars."""
    peer = Entry(astroscrappy, note="Given the true gain and read noise.")
    clean = ["Kodak24", "McMaster-odd", "Set12", "BSD68", "FMD/truth"]
    return Study(
        name="tracks",
        title="Cosmic-ray tracks, blind",
        description=(
            "Single frames of Gaussian stars, 3 to 1,000 deviations high. Simulated tracks are 2 "
            "to 30 pixels long and 10 to 100 deviations high. The real hits are scored only if "
            f"the folder of data has {HITS_FILE}."
        ),
        noise=[None],
        methods=["tracks", *[peer] * (find_spec("astroscrappy") is not None)],
        metrics=[mended_percent, false_percent, stars_kept_percent],
        parts=[
            Part("Real hits", _sets(WithRealHits, (2, 3, 4), 1024)),
            Part("Simulated tracks", _sets(WithDrawnHits, (1.5, 2, 3, 4), 512)),
            Part(
                "Clean pictures",
                [*clean, Pictures(graphics, label="graphics")],
                methods=[NOISY],
                metrics=[named_percent],
            ),
        ],
    )
