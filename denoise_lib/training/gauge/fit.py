"""Fit the gauge to its cases."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.diagnosis.features import COLOUR
from denoise_lib.diagnosis.network import LAYERS, Gauge, Reading, read_blocks, read_spikes
from denoise_lib.noise.detectors import Rng
from denoise_lib.noise.spectrum import BANDS
from denoise_lib.training.gauge.cases import BLOCKS, Case, Spikes
from denoise_lib.training.soap import Soap

BATCH, SEEN_BLOCKS = 64, 112
"""Each step sees another half of a picture's blocks, which keeps it from learning them by heart."""

PEAK_RATE, WARM_UP_STEPS, DECAY = 3e-3, 100, 0.2
SPIKE_STEPS, SPIKE_JITTER = 2500, 0.1
CLASS_WEIGHTS = (4.0, 0.7, 0.7, 0.7, 0.5)
BAND_WEIGHTS = (0.25, 0.3, 0.25, 0.12, 0.08)
"""Coarse noise is the hardest to tell from detail, and matters most."""


def untrained(rng: Rng) -> Gauge:
    """Random hidden layers, and outputs that start near zero."""
    quiet = ("glance", "opinion", "answer", "direct", "spike_answer")
    return {
        name: np.pad(
            rng.normal(0, (0.05 if name in quiet else 1.2) / ins**0.5, (ins, outs)),
            ((0, 1), (0, 0)),
        )
        for name, (ins, outs) in LAYERS.items()
    }


def fit_gauge(
    start: Gauge,
    cases: Sequence[Case],
    spikes: Sequence[Spikes],
    steps: int,
    rng: Rng,
    progress: Callable[[float], object] = float,
) -> Gauge:
    """``start`` after so many steps on the blocks, and some more on the spikes."""
    torch.set_flush_denormal(True)
    gauge = {
        name: torch.tensor(w, dtype=torch.float32).requires_grad_() for name, w in start.items()
    }

    def on_blocks() -> Tensor:
        chosen = [cases[n] for n in rng.integers(len(cases), size=BATCH)]
        truth = Case(*(torch.from_numpy(np.stack(each)) for each in zip(*chosen, strict=True)))
        table = truth.table[:, rng.permutation(BLOCKS)[:SEEN_BLOCKS]].float()
        return block_loss(read_blocks(gauge, table, torch), truth)

    def on_spikes() -> Tensor:
        features, labels = zip(
            *(spikes[n] for n in rng.integers(len(spikes), size=128)), strict=True
        )
        jittered = np.stack(features) + rng.normal(0, SPIKE_JITTER, np.shape(features))
        odds = read_spikes(gauge, torch.from_numpy(jittered).float())
        return functional.binary_cross_entropy_with_logits(odds, odds.new_tensor(labels))

    _descend([w for name, w in gauge.items() if "spike" not in name], on_blocks, steps, progress)
    if spikes:
        own = [w for name, w in gauge.items() if "spike" in name]
        _descend(own, on_spikes, min(SPIKE_STEPS, steps), float)
    return {name: w.detach().numpy() for name, w in gauge.items()}


def block_loss(reading: Reading, truth: Case) -> Tensor:
    """Cross-entropy for the classes, and for the rest a Laplace law whose width is learnt too."""
    classes, curve, knot_weights, gains, spectrum, tilt = (
        torch.as_tensor(t).float() for t in truth[1:]
    )
    noisy, white, even = classes.T[:3]
    wrong = functional.binary_cross_entropy_with_logits(reading.odds, classes, reduction="none")
    counted = torch.cat([torch.ones_like(classes[:, :1]), classes[:, :1].expand(-1, 4)], dim=1)
    bands = classes.new_tensor(BAND_WEIGHTS)
    is_colour = torch.as_tensor(truth.table[:, :1, COLOUR]) > 0
    shared = torch.where(is_colour, reading.gains.mean(1, True), reading.gains[:, :1])
    own_gains = (reading.gains - shared) * is_colour
    errors = torch.stack(
        [
            (reading.even - curve[:, :1]).abs()[:, 0],
            ((reading.curve + shared - curve).abs() * knot_weights).sum(1)
            + (own_gains - gains).abs().mean(1),
            (reading.spectrum - spectrum).abs().unflatten(1, (3, BANDS)).mean(1) @ bands
            + (reading.tilt - tilt).abs().mean(1) / 2,
        ],
        dim=1,
    )
    widths = reading.errors.exp() + 0.004
    # Weighed by the root of the width, hard cases are not given up for easy ones.
    laplace = (errors / widths + (widths / 0.004).log()) * widths.detach().sqrt()
    needed = torch.stack([even, noisy * (1 - 0.7 * even), noisy * (1 - 0.8 * white)], dim=1)
    expected = (reading.design @ torch.cat([curve, gains], dim=1)[..., None])[..., 0]
    each = (reading.blocks - expected).abs() / reading.widths + (reading.widths / 0.02).log()
    of_blocks = (each * reading.widths.detach().sqrt()).mean(1) * noisy
    of_classes = (wrong * counted) @ classes.new_tensor(CLASS_WEIGHTS)
    return (of_classes + 3 * (laplace * needed).sum(1) + 2 * of_blocks).mean()


def _descend(
    weights: list[Tensor],
    loss: Callable[[], Tensor],
    steps: int,
    progress: Callable[[float], object],
) -> None:
    optimiser = Soap(weights)
    for step in range(steps):
        loss().backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights, 5.0)
        rate = PEAK_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        optimiser.step(rate)
        with torch.no_grad():
            for each in weights:
                each.mul_(1 - DECAY * rate)
        progress(step / steps)
