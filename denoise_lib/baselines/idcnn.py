"""IDCNN: a deep network flags whole pixels, and a local mean repairs them.

After Radlak, Malinski and Smolka (Sensors 20, 2020); the code and the weights are our own.
Written without the original paper. Not confirmed: the repair's weights and window. Here it is a
plain mean, in the smallest window up to 17×17 that has a clean pixel.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.baselines.convolution import Layer, run_layers
from denoise_lib.baselines.neighbour_mean import MAX_RADIUS, neighbour_mean
from denoise_lib.core.arrays import PEAK, Image, Mask, Planes, as_image, cast, to_planes
from denoise_lib.core.axes import Layout, pictures, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.impulse.vector_median import vector_median


def network_input(levels: Planes) -> Planes:
    """Levels mapped to −2…2, which gives photographs a deviation of about 1."""
    return levels * (4 / PEAK) - 2


def detect(planes: Planes, layers: Sequence[Layer]) -> Mask:
    """The pixels to which the network gives a probability above 0.5, shaped (height, width).

    The network knows only coloured impulses. So a grey picture goes in as the green channel,
    with its 3×3 median as red and blue, which makes its impulses coloured. That is our addition.
    """
    if len(planes) == 1:
        median = vector_median(planes)
        planes = np.concatenate([median, planes, median])
    return run_layers(network_input(planes.clip(0, PEAK)), layers)[0] > 0


def reach(layers: Sequence[Layer]) -> int:
    """How many pixels away an input can matter: the grey median, the network and the repair."""
    return 1 + len(layers) + MAX_RADIUS


def idcnn(planes: Planes, layers: Sequence[Layer]) -> Planes:
    """Detect and repair. The network takes 1.1 million operations per pixel."""
    return neighbour_mean(planes, detect(planes, layers))


def idcnn_ceiling(noisy: ArrayLike, true_mask: ArrayLike, axes: str | None = None) -> Image:
    """What IDCNN would give if its network never erred: the true mask, and the same repair.

    The arguments are the two results of ``corrupt``. A pixel counts as hit if any sample was.
    It is no strict bound: an impulse near the true value is better left, as a network may do.

    >>> idcnn_ceiling([[10, 255, 30]], [[False, True, False]]).tolist()
    [[10, 20, 30]]
    """
    restored, mask = as_image(noisy).copy(), np.asarray(true_mask, bool)
    if mask.shape != restored.shape:
        raise InputError(
            f"The mask must have the image's shape {restored.shape}, not {mask.shape}."
        )
    layout = Layout(resolve_axes(restored.shape, axes))
    each = zip(pictures(layout.channels(restored)), pictures(layout.channels(mask)), strict=True)
    for picture, hits in each:
        hit, gap = hits.max(axis=-1), ~np.isfinite(picture).min(axis=-1)
        repaired = neighbour_mean(to_planes(picture), hit | gap)
        picture[hit] = cast(repaired[:, hit].T, picture.dtype)
    return restored
