"""``gaussian.coupled.stages`` and ``gaussian.coupled.neighbours`` in torch, for training."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.guides import GUIDES
from denoise_lib.gaussian.coupled.model import EXITS, SIDE, Experts, SeriesExperts
from denoise_lib.gaussian.coupled.neighbours import brightness, pooled
from denoise_lib.noise.spectrum import OPPONENT
from denoise_lib.training.experts.members import consult
from denoise_lib.training.experts.plain_stage import plain_stage
from denoise_lib.training.experts.pool import Batch

STEP_SCALES = {
    "output_filters": 1 / 9,  # nine patches overlap at each pixel
    "energy_taps": 4.0,  # these are learnt as logarithms
    "biases": 2.0,
    "data_weights": 0.5,
    "offsets": 2.0,
    "hint_weights": 4.0,
    "extra_filters": 0.5,
}
"""Parameters are weights divided by these, so that one learning rate suits them all."""

Stage = Callable[..., tuple[Tensor, Tensor]]

Exits = list[tuple[Tensor, Tensor]]
"""At each exit, the estimate in levels and the told σ there."""


class Network:
    """``Experts`` as parameters. Pictures are shaped (channels, rows, columns, batch)."""

    def __init__(
        self,
        start: Experts,
        stage: Stage = plain_stage,
        device: str = "cpu",
        precision: torch.dtype = torch.float32,
    ) -> None:
        self.places, self.stage, self.precision = start.places, stage, precision
        weights = start.weights | {"energy_taps": np.log(start.energy_taps + 1e-6)}
        self.parameters = {
            name: torch.tensor(array / STEP_SCALES.get(name, 1.0), device=device).requires_grad_()
            for name, array in weights.items()
        }
        self.opponent = torch.tensor(OPPONENT, device=device)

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

    def __call__(self, batch: Batch, depth: int = EXITS["best"]) -> Exits:
        """The exits up to ``depth``."""
        return self.unroll(batch, depth)[0]

    def unroll(
        self, batch: Batch, depth: int, extra: Tensor | None = None, context: Tensor | None = None
    ) -> tuple[Exits, Tensor]:
        """The exits, and the last context."""
        weights = self.weights()
        banks = [weights[name] for name in ("filters", "residual_filters", "extra_filters")]
        stages = zip(
            self.places,
            torch.cat(banks, dim=2),
            weights["offsets"][..., None],
            weights["data_weights"],
            *(weights[name] for name in ("mixing", "coupling", "output_filters")),
            *(weights[name] for name in ("energy_taps", "context_taps")),
            weights["biases"] @ batch["told"],
            strict=True,
        )
        if context is None:
            context = torch.tensordot(weights["hint_weights"], batch["hints"], 1)
        context, scales = context.to(self.precision), (batch["pieces"], batch["units"])
        estimate = _rotate(_stabilise(batch["noisy"], *scales), self.opponent)
        residual, exits = torch.zeros_like(estimate), []
        compare = _compiled if estimate.is_cuda else _compare
        for done, (place, inward, offsets, data_weight, *rest) in enumerate(
            islice(stages, depth), 1
        ):
            seen, banks = [estimate, residual, *([] if extra is None else [extra])], [inward]
            if place.guide is not None:
                seen.append(consult(GUIDES[place.guide], estimate, residual) - estimate)
                banks.append(weights["guide_filters"][place.guide])
            planes, inward = torch.cat(seen), torch.cat([*banks, offsets], dim=1)
            if (scale := place.scale) == 1:
                removed, context = self.stage(place.offset, planes, context, inward, *rest)
            else:
                coarse = _reduce(context, scale)
                planes = _reduce(planes, scale) * scale
                removed, new = self.stage(place.offset, planes, coarse, inward, *rest)
                removed = _interpolate(removed / scale, scale)
                context = _add_coarse(context, new - coarse)
            estimate = estimate - removed + data_weight * residual
            levels, deviation, residual = compare(
                estimate, batch["noisy"], batch["trust"], *scales, self.opponent
            )
            if done in EXITS.values() or done == len(self.places):
                exits.append((levels, deviation))
        return exits, context


class SeriesNetwork:
    """``SeriesExperts`` as parameters."""

    def __init__(
        self,
        start: SeriesExperts,
        stage: Stage = plain_stage,
        device: str = "cpu",
        precision: torch.dtype = torch.float32,
    ) -> None:
        self.judge, self.stages = (
            Network(each, stage, device, precision) for each in (start.judge, start.experts)
        )
        self.verdicts, self.handover = (
            torch.tensor(each, device=device).requires_grad_()
            for each in (start.verdicts, start.handover)
        )
        self.parameters = {f"judge.{name}": each for name, each in self.judge.parameters.items()}
        self.parameters |= {"verdicts": self.verdicts, "handover": self.handover}
        self.parameters |= self.stages.parameters

    def experts(self) -> SeriesExperts:
        """The model as it stands."""
        matrices = (each.detach().cpu().numpy().copy() for each in (self.verdicts, self.handover))
        return SeriesExperts(self.judge.experts(), self.stages.experts(), *matrices)

    def __call__(self, batch: Batch, depth: int = EXITS["best"]) -> Exits:
        """The exits up to ``depth``."""
        differences = batch["differences"]
        context = self.judge.unroll(batch, EXITS["best"], brightness(differences))[1].float()
        odds = torch.tensordot(self.verdicts[:, :-1], context, 1)
        agreement = torch.sigmoid(odds + self.verdicts[:, -1, None, None, None])
        weights = _sites(batch["counts"], 2) * agreement[:, None, :, None, :, None]
        weights = weights.view(batch["counts"].shape)
        shift, total, contrasts = pooled(differences, weights, batch["trust"])
        planes = total[:, ::2, ::2].mean(dim=0, keepdim=True).clamp(min=1).log()
        observed = {"noisy": batch["noisy"] + shift * batch["deviation"]}
        return self.stages.unroll(
            batch | observed | {"trust": total.clamp(max=1)},
            depth,
            torch.cat([_rotate(contrast, self.stages.opponent) for contrast in contrasts]),
            torch.tensordot(self.handover, torch.cat([context, planes]), 1),
        )[0]


def _rotate(planes: Tensor, rotation: Tensor) -> Tensor:
    """Term by term, since a GPU's matrix products keep too few digits for bright pictures."""
    if len(planes) == 1:
        return planes
    first, *others = (rotation[:, n, None, None, None] * plane for n, plane in enumerate(planes))
    return sum(others, first)


def _stabilise(above: Tensor, pieces: Tensor, units: Tensor) -> Tensor:
    """``Stabiliser.stabilise``, of levels less the curve's first."""
    _, lengths, sigmas, slopes = pieces[:, :, None, None, None]
    rises = (lengths * (sigmas + slopes * lengths / 2)).clamp(max=1e30)
    knots = torch.cat([torch.zeros_like(rises[:1]), rises[:-1].cumsum(dim=0)])
    run = torch.minimum((above - knots).clamp(min=0), rises)
    ends = (sigmas**2 + 2 * slopes * run).clamp(min=1e-20).sqrt()
    within = (2 * run / (sigmas + ends)).sum(dim=0)
    return (above.clamp(max=0) / sigmas[0] + within) / units[:, None, None]


def _compare(
    estimate: Tensor, noisy: Tensor, trust: Tensor, pieces: Tensor, units: Tensor, opponent: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """``Stabiliser.restore``, the deviation there, and ``Stabiliser.residual``."""
    units = units[:, None, None]
    v = _rotate(estimate, opponent.T) * units
    starts, lengths, sigmas, slopes = pieces[:, :, None, None, None]
    run = torch.minimum((v - starts).clamp(min=0), lengths)
    levels = v.clamp(max=0) * sigmas[0] + (run * (sigmas + slopes * run / 2)).sum(dim=0)
    deviation = (sigmas[0] + (slopes * run).sum(dim=0)) * units
    return levels, deviation, _rotate((noisy - levels) / deviation * trust, opponent)


_compiled = torch.compile(_compare, dynamic=False, fullgraph=True)


def _sites(planes: Tensor, side: int) -> Tensor:
    """(…, rows, columns, batch) as (…, rows / side, side, columns / side, side, batch)."""
    return planes.unflatten(-2, (-1, side)).unflatten(-4, (-1, side))


def _reduce(planes: Tensor, scale: int) -> Tensor:
    return _sites(planes, scale).mean(dim=(2, 4))


def _add_coarse(context: Tensor, coarse: Tensor) -> Tensor:
    sites = _sites(context, context.shape[1] // coarse.shape[1])
    return (sites + coarse[:, :, None, :, None]).reshape(context.shape)


def _interpolate(planes: Tensor, scale: int) -> Tensor:
    planes = planes.permute(0, 3, 1, 2)
    return functional.interpolate(planes, scale_factor=scale, mode="bilinear").permute(0, 2, 3, 1)
