"""Optical flow between noisy planes, by Lucas and Kanade's method on a pyramid.

A flow that followed the noise would line the noise up, and the planes would then agree on detail
that is not there. So each correction is kept only as far as it stands out from what noise gives.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.core.arrays import Planes

Flow = NDArray[np.float32]
"""(2, rows / CELL, columns / CELL): how many pixels down and across each cell has moved."""

CELL = 4
LEAST_SIDE = 12
"""Of the pyramid's smallest picture."""

STRIDES = (1, 2, 4, 8)
"""The motion is measured between planes that are so far apart. Any other is a sum of those."""

WINDOWS = (None, 7, 3)
"""In cells. Motion is fitted over the whole picture, and then under tents of these widths."""

NOISE_SCORE = 24.0
"""The score of a correction below which none of it is kept; white noise alone gives about 8. It
rises by half with each level of the pyramid, since a false step is twice as long there."""

STILL_SCORE = 200.0
"""The same under a tent, in a scene that stands still. There a weak correction is mostly noise, and
correlated noise can score 50."""

MOST_STEP = 1.5
"""In pixels of a pyramid's picture. Its slopes say nothing of what lies further away."""

TAPS, PHASES = 6, 64
_DISTANCES = np.arange(1 - TAPS // 2, 1 + TAPS // 2) - np.arange(PHASES)[:, None] / PHASES
_WINDOWED = np.sinc(_DISTANCES) * np.sinc(_DISTANCES / (TAPS // 2))
_LANCZOS = (_WINDOWED / _WINDOWED.sum(axis=1, keepdims=True)).astype(np.float32)

kernel = njit(nogil=True, cache=True, error_model="numpy")


def motion(first: Planes, second: Planes, unrest: float = 1.0) -> Flow:
    """The motion from one 2-D plane to the next; its negative is the way back.

    NaN counts for nothing. The planes' brightness may differ, and so may their noise.
    ``unrest`` is how sure it is that the scene has changed, from 0 to 1.
    """
    pyramid = [_standardised(np.stack([first, second], dtype=np.float32))]
    while min(pyramid[-1].shape[1:]) >= 2 * LEAST_SIDE:
        pyramid.append(_halved(pyramid[-1]))
    flow = np.zeros((2, 1, 1), np.float32)
    for level, pair in reversed(list(enumerate(pyramid))):
        rows, columns = ((np.arange(-(-n // CELL), dtype="f4") - 0.5) / 2 for n in pair.shape[1:])
        places: Any = np.meshgrid(rows, columns, indexing="ij")
        flow = 2 * _sampled(flow, *places)
        detail = _detail(pair)
        for _ in range(2):
            flow = _corrected(flow, detail, level, unrest)
    return flow


def leap(first: Planes, last: Planes, before: Flow, after: Flow, unrest: float = 1.0) -> Flow:
    """The motion between two planes, from the flows to and from one that lies between them.

    Their sum is corrected on the planes themselves. A drift that the noise hides in each step
    shows over both, and the errors of the steps do not add up.
    """
    cells = np.indices(before.shape[1:], np.float32)
    flow = _sampled(before, *(cells - after / (2 * CELL)))
    flow += _sampled(after, *(cells + before / (2 * CELL)))
    detail = _detail(_standardised(np.stack([first, last], dtype=np.float32)))
    return _corrected(flow, detail, 0, unrest)


def follow(flows: Sequence[Flow]) -> list[Flow]:
    """From the flows between planes in a row, where each cell of the first lies in each other."""
    if not flows:
        return []
    cells = np.indices(flows[0].shape[1:], np.float32)

    def further(moved: Flow, flow: Flow) -> Flow:  # a flow is measured half way along
        halfway = moved + _sampled(flow, *(cells + moved / CELL)) / 2
        return moved + _sampled(flow, *(cells + halfway / CELL))

    return list(accumulate(flows, further, initial=np.zeros_like(flows[0])))[1:]


def way_to(offset: int, between: Callable[[int, int], Flow]) -> Flow:
    """Where each cell of plane 0 lies in another. ``between`` gives the motion over a stride.

    The longest strides come first, as 7 is 4 + 2 + 1.
    """
    stops = sorted({0, *(abs(offset) // stride * stride for stride in STRIDES)})
    flows = [between(n, m) if offset > 0 else -between(-m, -n) for n, m in pairwise(stops)]
    return follow(flows)[-1]


def warp(
    planes: Planes, flow: Flow, rows: slice = slice(None), columns: slice = slice(None)
) -> Planes:
    """A neighbour's whole ``planes`` as they lie on this window of the target; NaN outside them.

    ``flow`` comes from ``follow``. Each cell moves as one, by Lanczos interpolation.
    """
    (top, bottom, _), (left, right, _) = map(slice.indices, (rows, columns), planes.shape[1:])
    cells = flow[:, top // CELL : -(-bottom // CELL), left // CELL : -(-right // CELL)]
    moved = _warp(
        np.ascontiguousarray(planes, np.float32),
        np.rint(cells * PHASES).astype(np.int64, order="C"),
        top - top % CELL,
        left - left % CELL,
        _LANCZOS,
    )
    return moved[:, top % CELL :, left % CELL :][:, : bottom - top, : right - left]


def _standardised(pair: Planes) -> Planes:
    """Of a size whose fourth power fits a float. Where either plane has a gap, both are smooth."""
    valid = np.asarray(np.isfinite(pair).all(axis=0))
    if not valid.all():
        known = np.where(valid, pair, np.float32(0))
        near = ndimage.uniform_filter(np.concatenate([known, valid[None]]), 9, axes=(1, 2))
        mean = known.sum() / max(2 * valid.sum(), 1)
        pair = np.where(valid, pair, (near[:2].mean(axis=0) + 1e-3 * mean) / (near[2] + 1e-3))
    pair = pair - pair.mean()
    return np.asarray(pair / (np.abs(pair).mean() + 1e-30), np.float32)


def _detail(pair: Planes) -> Planes:
    """Smoothed, and without its local mean, so that a change of light is not taken for motion."""
    pair = np.pad(pair, ((0, 0), (1, 1), (1, 1)), "edge")
    for _ in range(2):
        pair = pair[:, 1:] + pair[:, :-1]
        pair = pair[..., 1:] + pair[..., :-1]
    pair *= np.float32(1 / 16)
    return pair - ndimage.uniform_filter(pair, 9, axes=(1, 2))


def _halved(pair: Planes) -> Planes:
    pair = np.pad(pair, [(0, 0), *((0, n % 2) for n in pair.shape[1:])], "edge")
    rows = pair[:, ::2] + pair[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)


def _corrected(flow: Flow, detail: Planes, level: int, unrest: float) -> Flow:
    """Add the least-squares motion under each window in turn, shrunk by the garrote."""
    moments, usual = _moments(detail, flow), NOISE_SCORE * (1 + level / 2)
    for width in WINDOWS:
        if width is None:
            means, cells = moments.mean(axis=(1, 2), keepdims=True), float(moments[0].size)
            least_score = usual
        else:
            means, cells = moments, min((1.5 * width) ** 2, moments[0].size)
            for _ in range(2):
                means = ndimage.uniform_filter(means, width, axes=(1, 2))
            least_score = STILL_SCORE ** (1 - unrest) * (usual if level else usual / 2) ** unrest
        step = _step(means, cells * CELL**2 / least_score)
        flow = flow + step
        slopes = moments[[[0, 1], [1, 2]], ...]
        change = (slopes * step).sum(axis=1)
        moments[5] += ((2 * moments[3:5] + change) * step).sum(axis=0)
        moments[3:5] += change
    return flow


@kernel
def _step(means: Planes, worth: float) -> Flow:
    step = np.zeros((2, means.shape[1], means.shape[2]), np.float32)
    for y in range(means.shape[1]):
        for x in range(means.shape[2]):
            ridge = 0.02 * (abs(means[0, y, x]) + abs(means[2, y, x])) + 1e-6
            yy, xy, xx = means[0, y, x] + ridge, means[1, y, x], means[2, y, x] + ridge
            yt, xt, determinant = means[3, y, x], means[4, y, x], yy * xx - xy * xy
            down, across = (xy * xt - xx * yt) / determinant, (xy * yt - yy * xt) / determinant
            explained = -(down * yt + across * xt) / (abs(means[5, y, x]) + 1e-9)
            score = explained * means[6, y, x] * worth
            if score > 1:
                kept = min(1 - score**-2, MOST_STEP / np.hypot(down, across))
                step[0, y, x], step[1, y, x] = kept * down, kept * across
    return step


@kernel
def _moments(pair: Planes, flow: Flow) -> Planes:
    """In each cell, the mean products of the slopes y and x and the change t: yy, xy, xx, yt, xt
    and tt; then 1 if the cell is in view. Each plane is moved half way towards the other."""
    height, width = pair.shape[1:]
    moments = np.zeros((7, flow.shape[1], flow.shape[2]), np.float32)
    patch = np.empty((2, CELL + 1, CELL + 1), np.float32)
    for row in range(flow.shape[1]):
        for column in range(flow.shape[2]):
            inside = True
            for n in range(2):
                y = row * CELL + (n - 0.5) * flow[0, row, column] - 0.5
                x = column * CELL + (n - 0.5) * flow[1, row, column] - 0.5
                inside &= 0 <= y < height - CELL - 1 and 0 <= x < width - CELL - 1
                top, left = int(y), int(x)
                down, across = np.float32(y - top), np.float32(x - left)
                for j in range(CELL + 1 if inside else 0):
                    for i in range(CELL + 1):
                        v, u, one = uint64(top + j), uint64(left + i), uint64(1)
                        near = pair[n, v, u] + down * (pair[n, v + one, u] - pair[n, v, u])
                        far = pair[n, v, u + one]
                        far += down * (pair[n, v + one, u + one] - far)
                        patch[n, j, i] = near + across * (far - near)
            yy = xy = xx = yt = xt = tt = np.float32(0)
            for j in range(CELL if inside else 0):
                for i in range(CELL):
                    dy = dx = dt = np.float32(0)
                    for n in range(2):
                        a, b = patch[n, j, i], patch[n, j, i + 1]
                        c, d = patch[n, j + 1, i], patch[n, j + 1, i + 1]
                        dy, dx, dt = dy + (c + d - a - b), dx + (b + d - a - c), a + b + c + d - dt
                    yy, xy, xx = yy + dy * dy, xy + dy * dx, xx + dx * dx
                    yt, xt, tt = yt + dy * dt, xt + dx * dt, tt + dt * dt
            for k, total in enumerate((yy, xy, xx, yt, xt, tt)):
                moments[k, row, column] = total / (16 * CELL**2)
            moments[6, row, column] = inside
    return moments


@kernel
def _sampled(flow: Flow, rows: Planes, columns: Planes) -> Flow:
    """Bilinear interpolation at these places, which are held inside the grid."""
    height, width = flow.shape[1:]
    out = np.empty((2, rows.shape[0], rows.shape[1]), np.float32)
    for j in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            y, x = min(max(rows[j, i], 0), height - 1), min(max(columns[j, i], 0), width - 1)
            top, left = int(y), int(x)
            bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
            for n in range(2):
                near = flow[n, top, left] + (y - top) * (flow[n, bottom, left] - flow[n, top, left])
                far = flow[n, top, right]
                far += (y - top) * (flow[n, bottom, right] - far)
                out[n, j, i] = near + (x - left) * (far - near)
    return out


@kernel
def _warp(planes: Planes, phases: NDArray[np.int64], top: int, left: int, taps: Planes) -> Planes:
    channels, height, width = planes.shape
    out = np.empty((channels, phases.shape[1] * CELL, phases.shape[2] * CELL), np.float32)
    side, before = CELL + TAPS - 1, TAPS // 2 - 1
    patch, rows = np.empty((side, side), np.float32), np.empty((side, CELL), np.float32)
    for c in range(channels):
        for row in range(phases.shape[1]):
            for column in range(phases.shape[2]):
                down, v = divmod(phases[0, row, column], PHASES)
                across, u = divmod(phases[1, row, column], PHASES)
                y, x = top + row * CELL + down - before, left + column * CELL + across - before
                inside = 0 <= y <= height - side and 0 <= x <= width - side
                for j in range(side):
                    source = uint64(min(max(y + j, 0), height - 1))
                    for i in range(side):
                        place = x + i if inside else min(max(x + i, 0), width - 1)
                        patch[j, i] = planes[c, source, uint64(place)]
                for j in range(side):  # a whole shift copies, so that a gap does not spread
                    for i in range(CELL):
                        total = np.float32(0)
                        for k in range(TAPS):
                            total += taps[u, k] * patch[j, i + k]
                        rows[j, i] = total if u else patch[j, i + before]
                for j in range(CELL):
                    for i in range(CELL):
                        total = np.float32(0)
                        for k in range(TAPS):
                            total += taps[v, k] * rows[j + k, i]
                        total = total if v else rows[j + before, i]
                        if not inside and not (
                            0 <= y + before + j + 2 * v // PHASES < height
                            and 0 <= x + before + i + 2 * u // PHASES < width
                        ):
                            total = np.float32(np.nan)
                        out[c, uint64(row * CELL + j), uint64(column * CELL + i)] = total
    return out
