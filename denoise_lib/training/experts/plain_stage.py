"""One stage of coupled experts in plain torch, for any device. Autograd gives its gradient."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.kernel import ENERGY_FLOOR, LARGEST_RESPONSE
from denoise_lib.gaussian.coupled.model import SIDE

FLOOR, LARGEST = float(ENERGY_FLOOR), float(LARGEST_RESPONSE)
SHIFTS = tuple(product(range(3), repeat=2))


def plain_stage(
    offset: int, planes: Tensor, context: Tensor, *weights: Tensor
) -> tuple[Tensor, Tensor]:
    """What to take out of the estimate, and the new context: ``gaussian.coupled.stages``.

    Planes are (channels, rows, columns, batch), with the estimate's channels first. The context has
    half their rows and columns, and its type is the one that the matrix products work in.
    ``weights`` are the four matrices, the two sets of taps, and biases for each crop.
    """
    rows, columns = (_mirrored(length, offset, planes.device) for length in planes.shape[1:3])
    run = _compiled if planes.is_cuda else on_padded
    spread, context = run(planes.index_select(1, rows).index_select(2, columns), context, *weights)
    for axis, places in ((1, rows), (2, columns)):
        shape = (*spread.shape[:axis], len(places) - 4, *spread.shape[axis + 1 :])
        spread = spread.new_zeros(shape).index_add(axis, places, spread)
    return spread, context


def on_padded(padded: Tensor, c: Tensor, *weights: Tensor) -> tuple[Tensor, Tensor]:
    """The stage, on planes that have their mirrored margin."""
    inward, mixing, coupling, outward, energy_taps, context_taps, biases = weights
    channels, (_, height, width, batch) = outward.shape[1] // SIDE**2, c.shape
    b, a = biases[:, None, None].split([len(inward), len(mixing)])

    # A patch is 3×3 sites of 2×2 pixels. The estimate's lose their level, as in the kernels.
    phases = padded.view(-1, height + 2, 2, width + 2, 2, batch).permute(0, 2, 4, 1, 3, 5)
    levels = phases[:channels, :1, :1, 1:-1, 1:-1].detach()
    levels = functional.pad(levels, (0, 0) * 5 + (0, len(padded) - channels))
    patches = torch.stack(
        [(phases[..., y : y + height, x : x + width, :] - levels).to(c.dtype) for y, x in SHIFTS]
    )
    r = _mix(_by_shift(inward[:, :-1]), patches.flatten(0, 3)) + inward[:, -1, None, None, None]
    r = r.clamp(-LARGEST, LARGEST)
    e = (0.5 * torch.log(FLOOR + _pool(r * r, energy_taps))).to(c.dtype)
    c = (c + _pool(torch.relu(_mix(mixing, c, e) + a), context_taps)).to(c.dtype)
    w = torch.sigmoid(_mix(coupling, e, c) + b)
    parts = _mix(_by_shift(outward).T, (w * r).to(c.dtype)).unflatten(0, (9, channels, 2, 2))

    spread = torch.stack(
        [
            functional.pad(part, (0, 0, x, 2 - x, y, 2 - y))
            for part, (y, x) in zip(parts, SHIFTS, strict=True)
        ]
    ).sum(dim=0)
    return spread.permute(0, 3, 1, 4, 2, 5).reshape(channels, *padded.shape[1:]), c


_compiled = torch.compile(on_padded, dynamic=False, fullgraph=True)
"""Fused, it moves a quarter as much through a GPU's memory."""


def _by_shift(bank: Tensor) -> Tensor:
    """Filters with their taps in the order of ``patches``."""
    return bank.reshape(len(bank), -1, 3, 2, 3, 2).permute(0, 2, 4, 1, 3, 5).flatten(1)


def _pool(maps: Tensor, taps: Tensor) -> Tensor:
    height, width = maps.shape[1:3]
    maps, taps = functional.pad(maps, (0, 0, 1, 1, 1, 1)), taps[:, :, None, None, None]
    terms = [taps[:, 3 * y + x] * maps[:, y : y + height, x : x + width] for y, x in SHIFTS]
    return sum(terms[1:], terms[0])


def _mix(matrix: Tensor, *maps: Tensor) -> Tensor:
    seen = torch.cat(maps) if len(maps) > 1 else maps[0]
    return (matrix.to(seen.dtype) @ seen.flatten(1)).view(-1, *seen.shape[1:]).float()


def _mirrored(length: int, offset: int, device: torch.device) -> Tensor:
    """The index that each place of a padded row shows."""
    places = torch.arange(-offset, length + 4 - offset, device=device) % (2 * length)
    return torch.minimum(places, 2 * length - 1 - places)
