"""One stage of coupled experts in plain torch, for any device. Autograd gives its gradient."""

import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.kernel import ENERGY_FLOOR, LARGEST_RESPONSE
from denoise_lib.gaussian.coupled.model import SIDE


def plain_stage(
    offset: int, planes: Tensor, context: Tensor, *weights: Tensor
) -> tuple[Tensor, Tensor]:
    """What to take out of the estimate, and the new context: ``gaussian.coupled.stages``.

    Planes are (channels, rows, columns, batch), and the context has half their rows and columns.
    ``weights`` are the four matrices, the two sets of taps, and biases for each crop.
    """
    inward, mixing, coupling, outward, energy_taps, context_taps, biases = weights
    planes, c = planes.permute(3, 0, 1, 2), context.permute(3, 0, 1, 2)
    experts, (height, width) = len(inward), planes.shape[2:]
    rows, columns = (_mirrored(length, offset, planes.device) for length in (height, width))
    b, a = biases.T[..., None, None].split([experts, len(mixing)], dim=1)

    padded = planes[:, :, rows][..., columns]
    r = functional.conv2d(padded, _filters(inward[:, :-1]), inward[:, -1], stride=2)
    r = r.clamp(-float(LARGEST_RESPONSE), float(LARGEST_RESPONSE))
    e = 0.5 * torch.log(float(ENERGY_FLOOR) + _pool(r * r, energy_taps))
    c = c + _pool(torch.relu(_mix(mixing, c, e) + a), context_taps)
    w = torch.sigmoid(_mix(coupling, e, c) + b)
    spread = functional.conv_transpose2d(w * r, _filters(outward), stride=2)

    folded = spread.new_zeros(*spread.shape[:2], height, width + 4).index_add(2, rows, spread)
    removed = spread.new_zeros(*spread.shape[:2], height, width).index_add(3, columns, folded)
    return removed.permute(1, 2, 3, 0), c.permute(1, 2, 3, 0)


def _filters(bank: Tensor) -> Tensor:
    return bank.reshape(len(bank), -1, SIDE, SIDE)


def _pool(maps: Tensor, taps: Tensor) -> Tensor:
    return functional.conv2d(maps, taps.reshape(-1, 1, 3, 3), padding=1, groups=len(taps))


def _mix(matrix: Tensor, *maps: Tensor) -> Tensor:
    return functional.conv2d(torch.cat(maps, dim=1), matrix[..., None, None])


def _mirrored(length: int, offset: int, device: torch.device) -> Tensor:
    """The index that each place of a padded row shows."""
    places = torch.arange(-offset, length + 4 - offset, device=device) % (2 * length)
    return torch.minimum(places, 2 * length - 1 - places)
