"""Train one set of coupled experts, for every level of the noise that it is meant for."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from denoise_lib.gaussian.coupled.model import EXITS, Experts
from denoise_lib.training.experts.examples import Example, Examples
from denoise_lib.training.experts.fused_stage import FusedStage
from denoise_lib.training.experts.network import Batch, Network
from denoise_lib.training.soap import Soap

BATCH, GPU_BATCH = 8, 32
SIDE, LATE_SIDE, LATE = 64, 96, 0.7
"""Small crops give more steps; larger ones, late in the training, teach the longer reach."""

PEAK_RATE, WARM_UP_STEPS = {1: 2.5e-3, 3: 1.5e-3}, 200
EXIT_WEIGHTS = (0.08, 0.3, 1.0)
ERROR_FLOOR = 0.02
"""Of the noise's variance. It is added before the logarithm, so blank crops do not dominate."""

EVEN_SHARE = 0.3
"""Of the loss, for the error in units of the local noise, which keeps dim regions in view."""


@dataclass(frozen=True)
class Checkpoint:
    """The state of a training run."""

    network: Network
    steps: int
    pixels: int
    share: float
    loss: float


def budget(minutes: float, wall_minutes: float) -> Callable[[], float]:
    """A function that gives the share used of whichever limit is nearer."""
    processor, clock = time.process_time(), time.monotonic()
    return lambda: max(
        (time.process_time() - processor) / 60 / minutes,
        (time.monotonic() - clock) / 60 / wall_minutes,
    )


def train_experts(
    start: Experts, examples: Examples, spent: Callable[[], float], shallow: float = 0.0
) -> Iterator[Checkpoint]:
    """Improve ``start`` until ``spent``, the share of the budget used, reaches 1.

    It uses a GPU if torch has one. The first ``shallow`` of the budget goes to the stages of the
    normal effort alone. Yields after every step.
    """
    torch.set_flush_denormal(True)
    if torch.cuda.is_available():
        network, device, count = Network(start, device="cuda"), "cuda", GPU_BATCH
    else:
        precision = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        network, device, count = Network(start, FusedStage.apply, "cpu", precision), "cpu", BATCH
    optimiser, pixels, usual_norm = Soap(network.parameters.values()), 0, float("inf")
    while (share := spent() if optimiser.steps else 0.0) < 1:
        side = SIDE if share < LATE else LATE_SIDE
        batch = stacked([examples.draw(side) for _ in range(count)], device)
        exits = network(batch, EXITS["normal" if share < shallow else "best"])
        losses = torch.stack([_loss(*each, batch) for each in exits])
        (losses @ losses.new_tensor(EXIT_WEIGHTS[-len(exits) :])).backward()
        norm = float(torch.nn.utils.clip_grad_norm_(network.parameters.values(), 2 * usual_norm))
        usual_norm = min(0.98 * usual_norm + 0.02 * min(norm, 2 * usual_norm), 10 * norm)
        warmth = min((optimiser.steps + 1) / WARM_UP_STEPS, 1)
        optimiser.step(PEAK_RATE[start.channels] * warmth * (1 - share))
        pixels += count * side**2
        yield Checkpoint(network, optimiser.steps, pixels, share, losses[-1].item())


def stacked(examples: list[Example], device: str = "cpu") -> Batch:
    """The examples side by side, along a last axis."""
    fields = zip(Example._fields, zip(*examples, strict=True), strict=True)
    return {
        name: torch.from_numpy(np.stack(each, axis=-1, dtype=np.float32)).to(device)
        for name, each in fields
    }


def _loss(levels: Tensor, deviation: Tensor, batch: Batch) -> Tensor:
    """The log of each crop's squared error, in linear light, so that the mean is the best guess."""
    squares, variance = (levels - batch["clean"]).square(), batch["variance"]
    weights = deviation.detach() ** -2
    plain, even = (
        (
            ((squares * w).mean(dim=(0, 1, 2)) / (variance * w).mean(dim=(0, 1, 2))) + ERROR_FLOOR
        ).log()
        for w in (1.0, weights)
    )
    return plain.lerp(even, EVEN_SHARE).mean()
