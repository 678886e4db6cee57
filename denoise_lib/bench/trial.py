"""One method on one case: add the noise, filter, time it, score it."""

import hashlib
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import NOISY, Entry
from denoise_lib.bench.measures import Metric, Outcome, evaluate, metric_name
from denoise_lib.core.arrays import Image, as_image
from denoise_lib.core.errors import Cancelled, DenoiseError, InputError
from denoise_lib.core.ranges import extremes
from denoise_lib.noise.models import Corrupted

WARM_UP_SIDE, WARM_UP_PLANES = 96, 3

_one_at_a_time = threading.Lock()
"""Processor time is read for the whole process, so a worker's threads must take turns."""

_warm: set[tuple[str, str | int]] = set()


@dataclass(frozen=True)
class Case:
    """A picture, a noise and a seed."""

    name: str
    clean: Image
    data_range: float
    condition: Condition
    seed: int
    twin: Image | None = None
    """The same scene with real noise."""
    axes: str | None = None
    """Of a stack."""

    def corrupted(self) -> Corrupted:
        """The noise comes from the case alone: not from the order, the worker or the method."""
        identity = ascii((self.name, *self.condition.label, self.seed)).encode()
        rng = np.random.default_rng(int.from_bytes(hashlib.sha256(identity).digest()))
        start = self.clean if self.twin is None else self.twin
        return self.condition.apply(start, rng, self.data_range, self.axes)


@dataclass(frozen=True)
class Trial:
    """What a worker is sent."""

    case: Case
    entry: Entry
    metrics: tuple[Metric, ...]
    paths: tuple[Path, ...] = ()
    """The files that the method may use."""


@dataclass(frozen=True)
class Verdict:
    """What a worker sends back."""

    values: dict[str, float] = field(default_factory=dict)
    error: str = ""
    logs: tuple[str, ...] = ()
    """The files that the method appended to. They are its output, not part of it."""


def run_trial(trial: Trial) -> Verdict:
    """A failure of the method is a verdict like any other."""
    with _one_at_a_time, threadpool_limits(1):
        noisy = trial.case.corrupted()
        before = _sizes(trial.paths)
        try:
            _warm_up(trial, noisy)
            values = measure(trial, noisy)
        except Cancelled:
            raise
        except DenoiseError as error:
            return Verdict(error=str(error))
        except (Exception, SystemExit) as error:
            return Verdict(error=f"{type(error).__name__}: {error}")
        logs = [
            path
            for path, (inode, size) in _sizes(trial.paths).items()
            if path not in before or (before[path][0] == inode and before[path][1] < size)
        ]
    return Verdict(values, logs=tuple(logs))


def measure(trial: Trial, corrupted: Corrupted) -> dict[str, float]:
    """The metrics, and the processor time of the method alone."""
    case, entry = trial.case, trial.entry
    restored, seconds = _timed(trial, corrupted)
    if entry.method != NOISY:
        restored = _fit_for_scoring(restored, case)
    arrays = (case.clean, *corrupted, restored)
    outcome = Outcome(
        case.name, case.condition, *arrays, case.data_range, entry.detector, case.axes
    )
    return {metric_name(m): evaluate(m, outcome) for m in trial.metrics} | {"seconds": seconds}


def _timed(trial: Trial, corrupted: Corrupted) -> tuple[Image, float]:
    condition, noisy = trial.case.condition, corrupted.image.copy()
    truth = {"sigma": condition.sigma, "density": condition.density, "mask": corrupted.mask.copy()}
    start = time.process_time()
    restored = trial.entry.run(noisy, trial.case.data_range, truth, trial.case.axes)
    return restored, time.process_time() - start


def _warm_up(trial: Trial, corrupted: Corrupted) -> None:
    """Load a catalogue method's kernels and model, so that its first time is like the others."""
    method, axes = trial.entry.method, trial.case.axes
    if isinstance(method, str) and (kind := (method, axes or corrupted.image.ndim)) not in _warm:
        _warm.add(kind)
        corner = (slice(WARM_UP_PLANES),) * bool(axes) + (slice(WARM_UP_SIDE),) * 2
        _timed(trial, Corrupted(*(each[corner] for each in corrupted)))


def _fit_for_scoring(result: object, case: Case) -> Image:
    """The method's result, clipped to the range but not rounded."""
    if result is None:
        raise InputError("The filter returned nothing. It has to return the filtered image.")
    restored = as_image(result)  # type: ignore[arg-type]
    if restored.shape != case.clean.shape:
        raise InputError(f"The filter returned shape {restored.shape} for {case.clean.shape}.")
    if (np.isfinite(case.clean) & ~np.isfinite(restored)).any():
        raise InputError("The filter returned NaNs or infinities.")
    (low, high), (_, top) = extremes(case.clean), extremes(restored)
    if restored.dtype.kind == "f" and 0 < top < min(high / 16, 2):
        raise InputError(
            f"The filter returned values within 0–1 for a picture of 0–{case.data_range:g}, "
            f"as scikit-image's do. Multiply its result by {case.data_range:g}."
        )
    if high <= 1 and top > 16 * case.data_range:
        raise InputError(f"The filter returned values up to {top:g} for a picture of 0–1.")
    low, high = min(low, 0), max(high, case.data_range)
    inside = low <= extremes(restored)[0] and top <= high
    return restored if inside else restored.astype(np.float64).clip(low, high)


def _sizes(paths: tuple[Path, ...]) -> dict[str, tuple[int, int]]:
    sizes = {}
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        sizes[str(path)] = status.st_ino, status.st_size
    return sizes
