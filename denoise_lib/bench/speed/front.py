"""Quality against time, for our methods and their peers, on one thread and on all cores."""

from functools import partial
from typing import Any

import pandas as pd

from denoise_lib.bench.pareto import non_dominated
from denoise_lib.bench.speed.peers import Filter, grain_peers, impulse_peers
from denoise_lib.bench.speed.timing import best_seconds, mirrored
from denoise_lib.core.arrays import Image, cast
from denoise_lib.metrics.quality import score
from denoise_lib.noise.models import GaussianNoise, ImpulseNoise, NoiseModel, add_noise
from denoise_lib.pipeline.api import denoise
from denoise_lib.pipeline.pool import thread_count
from denoise_lib.pipeline.settings import EFFORTS

SIGMA = 25
OURS = "ours, "
TIMES = ("one thread (s)", "all cores (s)")


def quality_and_time(scale: float = 1.0) -> pd.DataFrame:
    """A row for each noise and filter. ``front`` marks those that no other beats on both counts.

    Filters for grain are told its deviation. ``scale`` multiplies the sides of the pictures.
    """
    grain = GaussianNoise(SIGMA, clip=True)
    smoothers = {OURS + effort: _ours("gaussian", effort=effort) for effort in EFFORTS}
    smoothers |= {OURS + name: _ours(name) for name in ("nlm", "ensemble")} | grain_peers()
    menders = {OURS + name: _ours(name) for name in ("impulse", "gp")} | impulse_peers()
    grey = mirrored("camera", 512 * scale, 1024 * scale)
    colour = mirrored("motorcycle", 500 * scale, 741 * scale)
    tables = [
        _contest(f"Grey, σ = {SIGMA}", grey, grain, smoothers),
        _contest(f"Colour, σ = {SIGMA}", colour, grain, smoothers),
        _contest("Colour, 10% impulses", colour, ImpulseNoise("uniform", 0.1), menders),
    ]
    return pd.concat(tables, ignore_index=True)


def _ours(method: str, **settings: Any) -> Filter:
    return lambda noisy, sigma, threads: denoise(
        noisy, method, sigma=sigma or None, threads=threads, **settings
    )


def _contest(
    title: str, clean: Image, noise: NoiseModel, filters: dict[str, Filter]
) -> pd.DataFrame:
    noisy, sigma = add_noise(clean, noise, rng=0), getattr(noise, "sigma", 0)
    results: dict[str, Image] = {}

    def run(name: str, threads: int) -> None:
        results[name] = filters[name](noisy, sigma, threads)

    for each in filters.values():
        each(noisy[:48, :48].copy(), sigma, 1)  # loads kernels and models
    table = pd.DataFrame({"noise": title, "filter": list(filters)})
    for column, threads in zip(TIMES, (1, thread_count(None)), strict=True):
        seconds = best_seconds({name: partial(run, name, threads) for name in filters}, threads)
        table[column] = list(seconds.values())
    table.insert(2, "PSNR", [score(clean, cast(results[n], clean.dtype)).psnr for n in filters])
    table["front"] = non_dominated(table[["PSNR", TIMES[0]]] * [1, -1])
    return table
