"""How near the hottest kernels come to the most arithmetic that one core can do."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from denoise_lib.bench.speed.timing import best_seconds, mirrored
from denoise_lib.core.arrays import to_planes
from denoise_lib.core.lanes import Running, Symbol, blank, kernel, span
from denoise_lib.files.experts import shipped_experts
from denoise_lib.gaussian.coupled.model import EXITS, PLACES, Experts
from denoise_lib.gaussian.coupled.register_tile import COLUMNS, PANEL, ROWS
from denoise_lib.gaussian.coupled.removal import remove_grain
from denoise_lib.gaussian.nlm import Neighbourhood, non_local_means
from denoise_lib.impulse.repair.inference import FITTING_WINDOW
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import infer
from denoise_lib.impulse.repair.prediction import PAIRS, moments
from denoise_lib.noise.grain_model import white_model

LAPS = 20_000_000


def peak_shares(scale: float = 1.0) -> pd.DataFrame:
    """Only the sums of products that a kernel cannot do without are counted, as two operations."""
    colour = to_planes(mirrored("motorcycle", 496 * scale, 496 * scale))
    grey, pixels = colour[1:2], colour[0].size
    laps = round(LAPS * scale)
    idle = partial(_multiply_and_add, blank(ROWS, COLUMNS), 0.5, laps)
    work: dict[str, tuple[Callable[[], object], float]] = {}
    work["Peak: multiply-adds in registers"] = idle, 2 * ROWS * COLUMNS * laps
    for name, planes in (("grey", grey), ("colour", colour)):
        model, grain = (
            shipped_experts(len(planes)),
            white_model(25, (0, 1, 2)[: len(planes)], len(planes)),
        )
        stages = partial(
            remove_grain, planes, [grain], lambda g: shipped_experts(len(g.gains)), "fast"
        )
        work[f"The experts' stages, {name}"] = stages, pixels * _experts_operations(model)
    around = Neighbourhood(patch=7, window=21)
    pairs, each = around.window**2 // 2, 2 * (2 * around.patch + 3)
    work["Non-local means"] = partial(non_local_means, grey, 20, around), pixels * pairs * each
    fit, taps = infer(colour, Impulses(single=0.1)).fit_weights, 2 * len(FITTING_WINDOW) - 1
    work["The impulse repair's regression"] = fit, pixels * moments(len(PAIRS)) * 2 * (3 + 2 * taps)

    for run, _ in work.values():
        run()
    seconds = best_seconds({name: run for name, (run, _) in work.items()})
    rates = np.array([count / seconds[name] / 1e9 for name, (_, count) in work.items()])
    shares = 100 * rates / rates[0]
    return pd.DataFrame({"kernel": list(work), "GFLOP/s": rates, "share (%)": shares})


def _experts_operations(model: Experts) -> float:
    """For each pixel, in the matrix products of the fast effort."""
    banks = (model.filters, model.residual_filters, model.output_filters)
    weights = sum(each[0].size for each in (*banks, model.mixing, model.coupling))
    return sum(2 * weights / (2 * place.scale) ** 2 for place in PLACES[: EXITS["fast"]])


@kernel
def _multiply_and_add(values: Symbol, factor: Symbol, laps: Symbol) -> None:
    chains = [Running(values[row, PANEL], COLUMNS) for row in range(ROWS)]
    for _ in span(0, laps):
        for chain in chains:
            chain.value = chain.value * factor + factor
    values[range(ROWS), PANEL] = [chain.value for chain in chains]
