"""One stage of coupled experts as a torch operation, with its gradient written out.

Matrix products go to torch, and the rest to fused kernels. On a processor it trains two
to three times as fast as ``plain_stage``, which it is tested against.
"""

from typing import Any

import torch
from torch import Tensor

from denoise_lib.gaussian.coupled.model import SIDE
from denoise_lib.training.experts import kernels


def _rows(tensor: Tensor, height: int) -> kernels.Array:
    """A (features, sites) tensor as the kernels see it, sharing its memory."""
    raw = tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor
    return raw.numpy().reshape(len(tensor), height, -1)


class FusedStage(torch.autograd.Function):
    """(planes, context, weights) → (what to take out of the estimate, the new context).

    Planes are (channels, rows, columns, batch), with the estimate's channels first. The type of
    the context, (features, rows / 2, columns / 2, batch), is the type that the stage works in.
    """

    @staticmethod
    def forward(ctx: Any, offset: int, planes: Tensor, context: Tensor, *weights: Tensor) -> Any:
        """``weights`` are the four matrices, the two sets of taps, and biases for each crop."""
        inward, mixing, coupling, outward = (w.to(context.dtype) for w in weights[:4])
        energy_taps, context_taps, biases = (w.detach().numpy() for w in weights[4:])
        (features, height, width, batch), experts = context.shape, len(inward)
        sites, channels = height * width * batch, outward.shape[1] // SIDE**2
        biases = biases[:, None].repeat(width, axis=1).reshape(len(biases), -1)

        patches = context.new_empty(inward.shape[1], sites)
        patches[-1] = 1
        kernels.gather(
            planes.detach().contiguous().numpy(), offset, channels, _rows(patches, height)
        )
        responses = inward @ patches
        seen = context.new_empty(features + experts + features, sites)  # c, e, c′
        seen[:features] = context.reshape(features, sites)
        r, cec = _rows(responses, height), _rows(seen, height)
        kernels.energy(r, energy_taps, batch, cec[features:-features])
        mixed = mixing @ seen[:-features]
        m = _rows(mixed, height)
        kernels.spread(m, biases[experts:], context_taps, batch, cec[:features], cec[-features:])
        odds, gated = coupling @ seen[features:], torch.empty_like(responses)
        kernels.gate(r, _rows(odds, height), biases[:experts], _rows(gated, height))
        removed = planes.new_zeros(channels, *planes.shape[1:])
        kernels.scatter(_rows(outward.T @ gated, height), offset, removed.numpy())

        ctx.weights = (inward, mixing, coupling, outward, energy_taps, context_taps, biases)
        ctx.values = (offset, patches, responses, seen.detach(), mixed, odds, gated)
        return removed, seen[-features:].view(context.shape).detach()

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        """The forward pass, line by line in reverse. It uses up what that pass saved."""
        inward, mixing, coupling, outward, energy_taps, context_taps, biases = ctx.weights
        offset, patches, responses, seen, mixed, odds, gated = ctx.values
        del ctx.values
        d_removed, d_context = slopes
        (features, height, width, batch), experts = d_context.shape, len(inward)
        d_biases = torch.zeros(biases.shape)
        d_energy_taps, d_context_taps = torch.empty(experts, 9), torch.empty(features, 9)
        r, d_b = _rows(responses, height), d_biases.numpy()

        d_patches = seen.new_empty(outward.shape[1], seen.shape[1])
        kernels.gather(d_removed.contiguous().numpy(), offset, 0, _rows(d_patches, height))
        d_outward, d_responses = gated @ d_patches.T, outward @ d_patches
        d_r = _rows(d_responses, height)
        kernels.gate_backward(r, _rows(odds, height), biases[:experts], d_r, d_b[:experts])
        d_coupling, d_seen = odds @ seen[features:].T, torch.empty_like(seen)
        torch.mm(coupling.T.contiguous(), odds, out=d_seen[features:])
        torch.add(d_seen[-features:], d_context.reshape(features, -1), out=d_seen[:features])
        m, d_cec = _rows(mixed, height), _rows(d_seen, height)
        kernels.spread_backward(
            m, biases[experts:], context_taps, batch, d_cec[:features], d_b[experts:],
            d_context_taps.numpy(),
        )  # fmt: skip
        d_mixing = mixed @ seen[:-features].T
        d_seen[:-features].addmm_(mixing.T.contiguous(), mixed)
        d_e = d_cec[features:-features]
        kernels.energy_backward(r, energy_taps, batch, d_e, d_r, d_energy_taps.numpy())
        d_inward = d_responses @ patches.T
        d_planes = d_removed.new_zeros(len(patches) // SIDE**2, *d_removed.shape[1:])
        d_patches = inward.T.contiguous() @ d_responses
        kernels.scatter(_rows(d_patches, height), offset, d_planes.numpy())
        return (
            None,
            d_planes,
            d_seen[:features].view(d_context.shape),
            *(d.float() for d in (d_inward, d_mixing, d_coupling, d_outward)),
            d_energy_taps,
            d_context_taps,
            d_biases.view(-1, width, batch).sum(dim=1),
        )
