"""Train one set of coupled experts, for every level of the noise that it is meant for."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.model import EXITS, Experts, SeriesExperts
from denoise_lib.training.experts.fused_stage import FusedStage
from denoise_lib.training.experts.network import Exits, Network, SeriesNetwork
from denoise_lib.training.experts.plain_stage import plain_stage
from denoise_lib.training.experts.pool import Batch, Draw, Pool, Supply
from denoise_lib.training.soap import Soap


@dataclass(frozen=True)
class Pace:
    """How a device is best kept busy."""

    batch: int
    side: int
    pool_bytes: float
    crops_each: float
    """How many crops are trained on for each new example."""


PROCESSOR, GPU = Pace(8, 72, 2e8, 5), Pace(32, 96, 4e9, 25)

PEAK_RATE = {1: 2.5e-3, 3: 1.5e-3}
WARM_UP_STEPS, WARM_UP_SHARE = 200, 0.15
EXIT_WEIGHTS = (0.08, 0.3, 1.0)
ERROR_FLOOR = 0.02
"""Of the noise's variance. It is added before the logarithm, so blank crops do not dominate.
Neighbouring planes leave less, so there it is a third of this."""

EVEN_SHARE = 0.3
"""Of the loss, for the error in units of the local noise, which keeps dim regions in view."""

FAINT, LOST_LIGHT = 0.1, 1.6
"""In deviations, and as a factor. The best guess dims a point that it is unsure of. So in a series,
where the ground is flat to within the first, light that a point loses costs the second."""


@dataclass(frozen=True)
class Checkpoint:
    """The state of a training run."""

    network: Network | SeriesNetwork
    steps: int
    pixels: int
    share: float
    loss: Tensor
    """A running mean."""


def budget(minutes: float, wall_minutes: float) -> Callable[[], float]:
    """A function that gives the share used of whichever limit is nearer."""
    processor, clock = time.process_time(), time.monotonic()
    return lambda: max(
        (time.process_time() - processor) / 60 / minutes,
        (time.monotonic() - clock) / 60 / wall_minutes,
    )


def log_error(exits: Exits, batch: Batch) -> Tensor:
    """The log of each crop's squared error, in linear light, so that the mean is the best guess."""
    floor, total = ERROR_FLOOR / (3 if "counts" in batch else 1), []
    points = _points_of_light(batch) if "counts" in batch else None
    for (levels, deviation), share in zip(exits, EXIT_WEIGHTS[-len(exits) :], strict=True):
        squares = (levels - batch["clean"]).square()
        if points is not None:
            squares = torch.where(points & (levels < batch["clean"]), LOST_LIGHT * squares, squares)
        plain, even = (
            ((squares * w).mean((0, 1, 2)) / (batch["variance"] * w).mean((0, 1, 2)) + floor).log()
            for w in (1.0, deviation.detach() ** -2)
        )
        total.append(share * plain.lerp(even, EVEN_SHARE).mean())
    return torch.stack(total).sum()


def _points_of_light(batch: Batch) -> Tensor:
    """Where the truth rises over its ground, in the crops that are mostly flat."""
    clean = batch["clean"].movedim(-1, 0)
    ground = functional.avg_pool2d(clean, 15, 1, 7, count_include_pad=False)
    rise = (clean - ground).movedim(0, -1) / (batch["variance"].sqrt() + 1e-12)
    return (rise > FAINT) & ((rise.abs() < 2 * FAINT).float().mean((0, 1, 2)) > 0.7)


def train_experts(
    start: Experts | SeriesExperts,
    draw: Draw,
    spent: Callable[[], float],
    seed: int = 0,
    *,
    workers: int | None = None,
    pace: Pace | None = None,
    rate: float | None = None,
) -> Iterator[Checkpoint]:
    """Improve ``start`` until ``spent``, the share of the budget used, reaches 1.

    It uses a GPU if torch has one, and then ``workers`` processes draw the examples: by default,
    one for each other core. Yields after every step.
    """
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    rng, on_gpu = np.random.default_rng(seed), torch.cuda.is_available()
    device, pace = "cuda" if on_gpu else "cpu", pace or (GPU if on_gpu else PROCESSOR)
    workers = ((os.cpu_count() or 1) - 1) * on_gpu if workers is None else workers
    deliveries, pool = Supply(draw, seed).deliveries(workers), Pool(pace.pool_bytes, device)
    is_half = on_gpu or torch.cpu._is_avx512_bf16_supported()
    setup = (plain_stage if on_gpu else FusedStage.apply, device)
    precision = torch.bfloat16 if is_half else torch.float32
    network = (
        Network(start, *setup, precision)
        if isinstance(start, Experts)
        else SeriesNetwork(start, *setup, precision)
    )
    parameters, peak = list(network.parameters.values()), rate or PEAK_RATE[start.channels]
    optimiser, batch = Soap(parameters), Batch()
    usual_norm, mean_loss = torch.tensor(1e3, device=device), torch.zeros((), device=device)

    def learn() -> None:
        error = log_error(network(batch, EXITS["best"]), batch)
        error.backward()  # type: ignore[no-untyped-call]
        gradients = [each.grad.nan_to_num_(0, 0, 0) for each in parameters if each.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        torch._foreach_mul_(gradients, (2 * usual_norm / (norm + 1e-12)).clamp(max=1))
        usual_norm.lerp_(norm.minimum(2 * usual_norm), 0.02).clamp_(max=10 * norm + 1e-6)
        mean_loss.lerp_(error.detach().nan_to_num(0, 0, 0), 0.005)
        optimiser.move()

    step = learn
    while (share := spent() if optimiser.steps else 0.0) < 1:
        while pool.added < (optimiser.steps / pace.crops_each + 4) * pace.batch:
            pool.add(next(deliveries))
        for name, crops in pool.crops(pace.batch, pace.side, rng).items():
            batch.setdefault(name, torch.empty(crops.shape, device=device)).copy_(crops)
        if on_gpu and step is learn:
            step = _recorded(learn)
        warmth = max((optimiser.steps + 1) / WARM_UP_STEPS, share / WARM_UP_SHARE)
        optimiser.step(peak * min(warmth, 1) * (1 - share), step)
        pixels = optimiser.steps * pace.batch * pace.side**2
        yield Checkpoint(network, optimiser.steps, pixels, share, mean_loss)


def _recorded(learn: Callable[[], None]) -> Callable[[], None]:
    """As a CUDA graph. A step is a thousand small kernels, and Python cannot keep up with them."""
    torch.compiler.config.recompile_limit = 64  # type: ignore[attr-defined]
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):  # these compile it; the optimiser's rate is still 0
            learn()
    with torch.cuda.graph(graph, stream=side):
        learn()
    return graph.replay
