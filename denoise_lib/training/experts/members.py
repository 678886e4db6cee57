"""The non-local members in training. No gradient flows through them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from denoise_lib.gaussian.coupled.guides import Guide


def consult(guide: Guide, estimate: Tensor, residual: Tensor) -> Tensor:
    """A member's estimate of each crop, from the kernels; on a GPU, from ``plain_means``."""
    pilots, observed = estimate.detach(), (estimate + residual).detach()
    if estimate.is_cuda:
        around = guide.around
        return plain_means(observed, pilots, guide.h, around.window, around.taps.tolist())
    crops = (each.movedim(-1, 0).contiguous().numpy() for each in (observed, pilots))
    return torch.from_numpy(np.stack(list(map(guide.estimate, *crops)), axis=-1))


def plain_means(
    observed: Tensor, pilots: Tensor, h: float, window: int, taps: list[float]
) -> Tensor:
    """``Guide.estimate`` in plain torch, on (channels, rows, columns, batch)."""

    def windows(planes: Tensor, beyond: int) -> Tensor:
        margins = (window // 2 + beyond,) * 4
        padded = functional.pad(planes.movedim(-1, 0), margins, "reflect").movedim(0, -1)
        views = padded.contiguous().unfold(1, window, 1).unfold(2, window, 1)
        return views.permute(4, 5, 0, 1, 2, 3)

    run = _compiled if pilots.is_cuda else _averaged
    return run(windows(observed, 0), windows(pilots / h, len(taps) // 2), taps)


def _averaged(observed: Tensor, pilots: Tensor, taps: list[float]) -> Tensor:
    centre = len(pilots) // 2
    distances = (pilots - pilots[centre, centre]).square().mean(dim=2, keepdim=True)
    for axis in (3, 4):
        terms = [t * distances.narrow(axis, n, observed.shape[axis]) for n, t in enumerate(taps)]
        distances = sum(terms[1:], terms[0])
    weights = torch.exp(-distances)
    return (weights * observed).sum(dim=(0, 1)) / weights.sum(dim=(0, 1))


_compiled = torch.compile(_averaged, dynamic=False)
