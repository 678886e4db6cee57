"""The stages of ``gaussian.coupled.stages`` in torch, for training."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.guides import GUIDES, Guide
from denoise_lib.gaussian.coupled.model import EXITS, SIDE, Experts
from denoise_lib.noise.spectrum import OPPONENT
from denoise_lib.training.experts.plain_stage import plain_stage

STEP_SCALES = {
    "output_filters": 1 / 9,  # nine patches overlap at each pixel
    "energy_taps": 4.0,  # these are learnt as logarithms
    "biases": 2.0,
    "data_weights": 0.5,
    "offsets": 2.0,
    "hint_weights": 4.0,
}
"""Parameters are weights divided by these, so that one learning rate suits them all."""

Batch = dict[str, Tensor]
"""The fields of ``Example``, each with the batch as its last axis."""


class Network:
    """``Experts`` as parameters. Pictures are shaped (channels, rows, columns, batch)."""

    def __init__(
        self,
        start: Experts,
        stage: Callable[..., tuple[Tensor, Tensor]] = plain_stage,
        device: str = "cpu",
        precision: torch.dtype = torch.float32,
    ) -> None:
        self.places, self.stage, self.precision = start.places, stage, precision
        weights = start.weights | {"energy_taps": np.log(start.energy_taps + 1e-6)}
        self.parameters = {
            name: torch.tensor(array / STEP_SCALES.get(name, 1.0), device=device).requires_grad_()
            for name, array in weights.items()
        }

    def weights(self) -> dict[str, Tensor]:
        """The arrays of ``Experts``."""
        weights = {
            name: parameter * STEP_SCALES[name] if name in STEP_SCALES else parameter
            for name, parameter in self.parameters.items()
        }
        filters = weights["filters"].unflatten(2, (-1, SIDE**2))
        weights["filters"] = (filters - filters.mean(dim=3, keepdim=True)).flatten(2)
        return weights | {"energy_taps": weights["energy_taps"].exp()}

    def experts(self) -> Experts:
        """The model as it stands."""
        arrays = {name: w.detach().cpu().numpy().copy() for name, w in self.weights().items()}
        return Experts(**arrays, places=self.places)

    def __call__(self, batch: Batch, depth: int = EXITS["best"]) -> list[tuple[Tensor, Tensor]]:
        """At each exit up to ``depth``, the estimate in levels and the told σ there."""
        weights = self.weights()
        stages = zip(
            self.places,
            torch.cat([weights["filters"], weights["residual_filters"]], dim=2),
            weights["offsets"][..., None],
            weights["data_weights"],
            *(weights[name] for name in ("mixing", "coupling", "output_filters")),
            *(weights[name] for name in ("energy_taps", "context_taps")),
            weights["biases"] @ batch["told"],
            strict=True,
        )
        context = torch.tensordot(weights["hint_weights"], batch["hints"], 1).to(self.precision)
        estimate, residual, exits = batch["start"], torch.zeros_like(batch["start"]), []
        for done, (place, inward, offsets, data_weight, *rest) in enumerate(
            islice(stages, depth), 1
        ):
            seen, banks = [estimate, residual], [inward]
            if place.guide is not None:
                seen.append(_consult(GUIDES[place.guide], estimate, residual) - estimate)
                banks.append(weights["guide_filters"][place.guide])
            planes, inward, scale = (
                torch.cat(seen),
                torch.cat([*banks, offsets], dim=1),
                place.scale,
            )
            if scale == 1:
                removed, context = self.stage(place.offset, planes, context, inward, *rest)
            else:
                coarse = _reduce(context, scale)
                planes = _reduce(planes, scale) * scale
                removed, new = self.stage(place.offset, planes, coarse, inward, *rest)
                removed = _enlarge(removed / scale, scale, "bilinear")
                context = context + _enlarge(new - coarse, scale, "nearest")
            estimate = estimate - removed + data_weight * residual
            levels, deviation = _restore(_rotate(estimate, OPPONENT.T), batch)
            residual = _rotate((batch["noisy"] - levels) / deviation * batch["trust"], OPPONENT)
            if done in EXITS.values() or done == len(self.places):
                exits.append((levels, deviation))
        return exits


def _rotate(planes: Tensor, rotation: np.ndarray) -> Tensor:
    return planes if len(planes) == 1 else torch.tensordot(planes.new_tensor(rotation), planes, 1)


def _restore(stabilised: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """``Stabiliser.restore``, and the deviation that it divides a residual by."""
    units = batch["units"][:, None, None]
    starts, lengths, sigmas, slopes = batch["pieces"]
    v = stabilised * units
    with torch.no_grad():
        piece = sum((v > start) & (sigma > 0) for start, sigma in zip(starts, sigmas, strict=True))
        risen = functional.pad(
            (lengths * (sigmas + slopes * lengths / 2))[:-1].cumsum(0), (0, 0, 1, 0)
        )
        table = torch.stack([starts, risen, sigmas, slopes])
        below = table[:, :1] * table.new_tensor([1, 1, 1, 0])[:, None, None]
        index = piece * v.shape[-1] + torch.arange(v.shape[-1], device=v.device)
        start, level, sigma, slope = torch.cat([below, table], dim=1).flatten(1)[:, index]
    run = v - start
    deviation = torch.addcmul(sigma, slope, run)
    return torch.addcmul(level, run, sigma + deviation, value=0.5), deviation * units


def _consult(guide: Guide, estimate: Tensor, residual: Tensor) -> Tensor:
    """A member's estimate of each crop. No gradient flows through it."""
    pilots, residuals = (
        t.detach().permute(3, 0, 1, 2).contiguous().cpu() for t in (estimate, residual)
    )
    pairs = zip((pilots + residuals).numpy(), pilots.numpy(), strict=True)
    return estimate.new_tensor(np.stack([guide.estimate(*pair) for pair in pairs], axis=-1))


def _reduce(planes: Tensor, scale: int) -> Tensor:
    return functional.avg_pool2d(planes.permute(0, 3, 1, 2), scale).permute(0, 2, 3, 1)


def _enlarge(planes: Tensor, scale: int, mode: str) -> Tensor:
    larger = functional.interpolate(planes.permute(0, 3, 1, 2), scale_factor=scale, mode=mode)
    return larger.permute(0, 2, 3, 1)
