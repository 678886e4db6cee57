"""Tune the experts on a user's noisy stacks, and find out whether that helped."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.errors import InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.stack import Stack
from denoise_lib.files.experts import experts_for, shipped_series
from denoise_lib.files.models.base import Provenance
from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.grain_model import white_model
from denoise_lib.pipeline.adapted import Adapted
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.squares import squares
from denoise_lib.training.experts.lessons import Square, gain, lesson
from denoise_lib.training.needs import need_torch

M = TypeVar("M", Experts, SeriesExperts)

MOST_MINUTES = 24 * 60
MOST_SQUARES, MOST_PLANES = 240, 240

GATHERED, ALONE_DONE = 0.12, 0.65
"""The shares of the time by which the squares are cut, and the experts for one plane are tuned."""

LEAST_TUNING = 0.25
"""Each tuning gets this share, even if the first use has spent the time on compiling."""

SEED = 0

NOTHING_TO_LEARN = (
    "Nothing could be learnt, so these are the shipped weights. It takes noisy planes that show "
    "the same scene, of 32 pixels a side or more."
)


def adapt(
    stack: ArrayLike | Stack, *, minutes: float = 2.0, progress: Progress = silent, **known: Any
) -> Adapted:
    """Tune the experts on a noisy stack, with no clean picture. It needs the ``train`` extra.

    Each plane is taught by the neighbours that show its scene under other noise [1]_. A fifth of
    the field is held out, and where no sure gain shows there, the shipped weights are returned.
    It uses a GPU if torch has one.

    Parameters
    ----------
    stack : array_like
        A movie, a volume, or repeated frames.
    minutes : float, optional
        How long to work, by the clock. The first use also compiles, and takes longer.
    progress : callable, optional
        Called with the share done. Raise ``Cancelled`` in it to stop.
    **known
        What ``denoise`` can be told of an image: ``axes``, ``across``, ``nodata`` and so on.

    Returns
    -------
    model : Adapted
        To pass as ``model=``, for this stack or other pictures from the same instrument. It has
        a ``summary``, the ``gain`` and ``series_gain`` in dB, and ``save(path)``.

    References
    ----------
    .. [1] Lehtinen and others, Noise2Noise: Learning Image Restoration without Clean Data, 2018.
       :arXiv:`1803.04189`

    Examples
    --------
    >>> model = adapt(movie, axes="TYX", minutes=2)  # doctest: +SKIP
    >>> clean = dl.denoise(movie, axes="TYX", model=model)  # doctest: +SKIP
    """
    return adapt_jobs(lambda: [Job(stack, **known)], minutes, progress)


def adapt_jobs(jobs: Callable[[], Sequence[Job]], minutes: float, progress: Progress) -> Adapted:
    """``adapt``, on several images of one instrument. Opening them counts towards the time."""
    if not (isinstance(minutes, Real) and 0 < minutes <= MOST_MINUTES):
        raise InputError(f"minutes is a number above 0 and up to {MOST_MINUTES}, not {minutes!r}.")
    need_torch("Adapting")
    clock, rng = _Clock(60 * minutes, progress), np.random.default_rng(SEED)
    opened = jobs()
    taught, held_out = _gather(opened, clock, rng)
    grains = [square.grain for square in taught] or opened[0].channels[0].grain.models
    grain = grains[0] if grains else white_model(1.0, (0,), 1)
    alone, series = experts_for(grain), shipped_series(len(grain.spectrum))
    gained, series_gained, summary = 0.0, 0.0, NOTHING_TO_LEARN
    if taught and held_out:
        alone, gained = _better(alone, taught, held_out, clock, ALONE_DONE, rng)
        series, series_gained = _better(series, taught, held_out, clock, 1.0, rng)
        summary = (
            f"On parts that were held out, planes cleaned alone {_gain_words(gained)}, and planes "
            f"cleaned with their neighbours {_gain_words(series_gained)}."
        )
    progress(1.0)
    record = Provenance(
        data=f"The shipped experts' data, then {len(taught)} squares of noisy planes. {summary}",
        seed=SEED,
        budget=f"{minutes:g} minutes of adapting",
    )
    return Adapted(gained, series_gained, summary, alone, series, record)


class _Clock:
    def __init__(self, seconds: float, progress: Progress) -> None:
        self.seconds, self.progress, self.began = seconds, progress, time.monotonic()

    def share(self) -> float:
        share = (time.monotonic() - self.began) / self.seconds
        self.progress(min(share, 1.0))
        return share


def _gather(jobs: Sequence[Job], clock: _Clock, rng: Rng) -> tuple[list[Square], list[Square]]:
    """Squares to teach and to hold out, from each image in turn, all of the first one's shape."""
    turns: Iterator[Any] = zip_longest(*(squares(job.plan(), rng) for job in jobs), fillvalue=[])
    taught, held_out, shape = list[Square](), list[Square](), None
    for number, turn in enumerate(turns):
        for square, is_held_out in chain(*turn):
            if square.noisy.shape == (shape := shape or square.noisy.shape):
                (held_out if is_held_out else taught).append(square)
        enough = len(taught) >= MOST_SQUARES or clock.share() > GATHERED
        if (enough and taught and held_out) or number >= MOST_PLANES:
            break
    return taught, held_out


def _better(
    model: M, taught: list[Square], held_out: list[Square], clock: _Clock, until: float, rng: Rng
) -> tuple[M, float]:
    """The tuned model and its gain; or ``model``, and 0."""
    from denoise_lib.training.experts.adaptation import tuned

    judge, began = shipped_series(model.channels), clock.share()
    tests = [lesson(square, model, judge, rng) for square in held_out]
    testing = clock.share() - began
    lessons = [lesson(square, model, judge, rng) for square in taught]
    seconds = max(until - testing - clock.share(), LEAST_TUNING) * clock.seconds
    new = tuned(model, lessons, seconds, clock.share)
    return (new, gained) if (gained := gain(new, tests)) else (model, 0.0)


def _gain_words(gained: float) -> str:
    return f"gain {gained:.2f} dB" if gained else "show no sure gain and keep the shipped weights"
