"""The element-wise parts of a stage and their gradients, fused, for training.

Arrays are (features, rows, columns × batch): with the batch innermost, every loop is long and
contiguous. They hold float32, or bfloat16 viewed as uint16; sums are always float32.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types, uint64
from numba.extending import overload
from numpy.typing import NDArray

from denoise_lib.gaussian.coupled.kernel import ENERGY_FLOOR, LARGEST_RESPONSE
from denoise_lib.gaussian.coupled.model import SIDE

Array = NDArray[Any]
ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)

kernel = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


def load(row: Array, i: int) -> Any:
    """``row[i]`` as float32. For use in kernels."""


def store(row: Array, i: int, value: np.float32) -> None:
    """Round ``value`` into ``row[i]``. For use in kernels."""


@overload(load)
def _load(row, i):  # type: ignore[no-untyped-def]
    if row.dtype == types.uint16:
        return lambda row, i: np.uint32(np.uint32(row[i]) << 16).view(np.float32)
    return lambda row, i: row[i]


@overload(store)
def _store(row, i, value):  # type: ignore[no-untyped-def]
    def narrow(row, i, value):  # type: ignore[no-untyped-def]
        row[i] = np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16

    def plain(row, i, value):  # type: ignore[no-untyped-def]
        row[i] = value

    return narrow if row.dtype == types.uint16 else plain


@kernel
def half_log(x: np.float32) -> np.float32:
    """½ ln x to four digits, from the float's exponent and a quartic; the library's is scalar."""
    bits = np.float32(x).view(np.int32)
    f = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    quartic = f * (
        np.float32(1.4380676)
        + f * (np.float32(-0.6746666) + f * (np.float32(0.3178909) - f * np.float32(0.0812919)))
    )
    return (np.float32(np.int32((bits >> 23) - 127)) + quartic) * np.float32(math.log(2) / 2)


@kernel
def sigmoid(x: np.float32) -> np.float32:
    """1 / (1 + exp(−x)) to four digits."""
    x = min(max(x, np.float32(-20)), np.float32(20))
    power = np.float32(127) - x * np.float32(math.log2(math.e))
    whole = np.int32(power)
    f = power - np.float32(whole)
    rest = f * (np.float32(0.6951168) + f * (np.float32(0.2276449) + f * np.float32(0.0770670)))
    scale = np.int32(whole << 23).view(np.float32)
    return np.float32(1) / (np.float32(1) + scale + scale * rest)


@kernel
def bounded(response: np.float32) -> np.float32:
    """A response, cut off where it is far too large to be noise."""
    return min(max(response, -LARGEST_RESPONSE), LARGEST_RESPONSE)


@kernel
def _mirrored(index: int, size: int) -> int:
    return -1 - index if index < 0 else min(index, 2 * size - 1 - index)


@kernel
def gather(planes: Array, offset: int, centred: int, out: Array) -> None:
    """Patches of (channels, rows, columns, batch) planes.

    The first ``centred`` channels have their local level taken off, which zero-mean filters
    ignore, so that bfloat16's few digits are spent on the detail.
    """
    channels, height, width, batch = planes.shape
    phases = np.empty((height + 4, 2, (width // 2 + 2) * batch), np.float32)
    for c in range(channels):
        for y in range(height + 4):
            for x in range(width + 4):
                row, column = _mirrored(y - offset, height), _mirrored(x - offset, width)
                for n in range(batch):
                    phases[y, x & 1, uint64(x // 2 * batch + n)] = planes[c, row, column, n]
        share = ONE if c < centred else ZERO
        for tap in range(SIDE**2):
            dy, dx = divmod(tap, SIDE)
            start = dx // 2 * batch
            for y in range(height // 2):
                source, level = phases[2 * y + dy, dx & 1], phases[2 * y + 2, 0]
                target = out[c * SIDE**2 + tap, y]
                for i in range(len(target)):
                    store(target, i, source[uint64(i + start)] - share * level[uint64(i + batch)])


@kernel
def scatter(patches: Array, offset: int, planes: Array) -> None:
    """Add patches into planes: the adjoint of ``gather``."""
    channels, height, width, batch = planes.shape
    phases = np.empty((height + 4, 2, (width // 2 + 2) * batch), np.float32)
    for c in range(channels):
        phases[:] = 0
        for tap in range(SIDE**2):
            dy, dx = divmod(tap, SIDE)
            start = dx // 2 * batch
            for y in range(height // 2):
                source, target = patches[c * SIDE**2 + tap, y], phases[2 * y + dy, dx & 1]
                for i in range(len(source)):
                    target[uint64(i + start)] += load(source, i)
        for y in range(height + 4):
            for x in range(width + 4):
                row, column = _mirrored(y - offset, height), _mirrored(x - offset, width)
                for n in range(batch):
                    planes[c, row, column, n] += phases[y, x & 1, uint64(x // 2 * batch + n)]


@kernel
def _pool(padded: Array, taps: Array, batch: int, out: Array) -> None:
    """3×3 taps over a zero-padded plane. ``out`` has the same stride, and no leading margin."""
    stride, source, target = padded.shape[1], padded.ravel(), out.ravel()
    t0, t1, t2, t3, t4, t5, t6, t7, t8 = taps
    for i in range(len(source) - 2 * stride - 2 * batch):
        a, b, c = uint64(i), uint64(i + stride), uint64(i + 2 * stride)
        one, two = uint64(batch), uint64(2 * batch)
        target[i] = (
            (t0 * source[a] + t1 * source[a + one] + t2 * source[a + two])
            + (t3 * source[b] + t4 * source[b + one] + t5 * source[b + two])
            + (t6 * source[c] + t7 * source[c + one] + t8 * source[c + two])
        )


@kernel
def _pool_gradients(
    padded: Array, slope: Array, taps: Array, batch: int, d_taps: Array, out: Array
) -> None:
    """Given the padded ``slope`` of ``_pool``'s result, the slopes of its taps and its input."""
    stride, source, weight = padded.shape[1], padded.ravel(), slope.ravel()
    count = len(source) - 2 * stride - 2 * batch
    for down in range(3):
        left = middle = right = ZERO
        for i in range(count):
            here, at = weight[uint64(i + stride + batch)], i + down * stride
            left += here * source[uint64(at)]
            middle += here * source[uint64(at + batch)]
            right += here * source[uint64(at + 2 * batch)]
        d_taps[3 * down], d_taps[3 * down + 1], d_taps[3 * down + 2] = left, middle, right
    _pool(slope, taps[::-1], batch, out)


@kernel
def _padded(like: Array, batch: int) -> Array:
    return np.zeros((like.shape[1] + 2, like.shape[2] + 2 * batch), np.float32)


@kernel
def _square(responses: Array, batch: int, padded: Array) -> None:
    for y in range(len(responses)):
        source, target = responses[y], padded[y + 1]
        for i in range(len(source)):
            value = bounded(load(source, i))
            target[uint64(i + batch)] = value * value


@kernel
def _rectify(mixed: Array, bias: Array, batch: int, padded: Array) -> None:
    for y in range(len(mixed)):
        source, target = mixed[y], padded[y + 1]
        for i in range(len(source)):
            target[uint64(i + batch)] = max(load(source, i) + bias[i], ZERO)


@kernel
def energy(responses: Array, taps: Array, batch: int, out: Array) -> None:
    """e = ½ log(floor + pool(r²))."""
    squares, pooled = _padded(responses, batch), _padded(responses, batch)
    for k in range(len(responses)):
        _square(responses[k], batch, squares)
        _pool(squares, taps[k], batch, pooled)
        for y in range(out.shape[1]):
            source, target = pooled[y], out[k, y]
            for i in range(len(target)):
                store(target, i, half_log(ENERGY_FLOOR + source[i]))


@kernel
def energy_backward(
    responses: Array, taps: Array, batch: int, d_energy: Array, d_responses: Array, d_taps: Array
) -> None:
    """Adds to ``d_responses``, and fills ``d_taps``."""
    squares, pooled = _padded(responses, batch), _padded(responses, batch)
    slope = _padded(responses, batch)
    for k in range(len(responses)):
        _square(responses[k], batch, squares)
        _pool(squares, taps[k], batch, pooled)
        for y in range(responses.shape[1]):
            source, total, target = d_energy[k, y], pooled[y], slope[y + 1]
            for i in range(len(source)):
                target[uint64(i + batch)] = HALF * load(source, i) / (ENERGY_FLOOR + total[i])
        _pool_gradients(squares, slope, taps[k], batch, d_taps[k], pooled)
        for y in range(responses.shape[1]):
            source, total, target = responses[k, y], pooled[y], d_responses[k, y]
            for i in range(len(source)):
                r = load(source, i)
                whole = load(target, i) + TWO * r * total[i]
                store(target, i, whole * np.float32(abs(r) < LARGEST_RESPONSE))


@kernel
def spread(mixed: Array, bias: Array, taps: Array, batch: int, old: Array, out: Array) -> None:
    """c′ = c + pool(max(m + bias, 0)). ``bias`` is one row for each feature."""
    active, pooled = _padded(mixed, batch), _padded(mixed, batch)
    for k in range(len(mixed)):
        _rectify(mixed[k], bias[k], batch, active)
        _pool(active, taps[k], batch, pooled)
        for y in range(out.shape[1]):
            before, source, target = old[k, y], pooled[y], out[k, y]
            for i in range(len(target)):
                store(target, i, load(before, i) + source[i])


@kernel
def spread_backward(
    mixed: Array, bias: Array, taps: Array, batch: int, d_out: Array, d_bias: Array, d_taps: Array
) -> None:
    """Overwrites ``mixed`` with its slope, adds to ``d_bias``, and fills ``d_taps``."""
    active, pooled, slope = _padded(mixed, batch), _padded(mixed, batch), _padded(mixed, batch)
    for k in range(len(mixed)):
        _rectify(mixed[k], bias[k], batch, active)
        for y in range(mixed.shape[1]):
            source, target = d_out[k, y], slope[y + 1]
            for i in range(len(source)):
                target[uint64(i + batch)] = load(source, i)
        _pool_gradients(active, slope, taps[k], batch, d_taps[k], pooled)
        for y in range(mixed.shape[1]):
            on, total, target, sums = active[y + 1], pooled[y], mixed[k, y], d_bias[k]
            for i in range(len(target)):
                value = total[i] * np.float32(on[uint64(i + batch)] > 0)
                store(target, i, value)
                sums[i] += value


@kernel
def gate(responses: Array, odds: Array, bias: Array, out: Array) -> None:
    """q = r · sigmoid(a + bias)."""
    for k in range(len(responses)):
        for y in range(responses.shape[1]):
            r, a, b, target = responses[k, y], odds[k, y], bias[k], out[k, y]
            for i in range(len(target)):
                store(target, i, bounded(load(r, i)) * sigmoid(load(a, i) + b[i]))


@kernel
def gate_backward(responses: Array, odds: Array, bias: Array, slope: Array, d_bias: Array) -> None:
    """Turns ``slope`` from q's into r's, overwrites ``odds`` with its own, adds to ``d_bias``."""
    for k in range(len(responses)):
        for y in range(responses.shape[1]):
            r, a, b, d, sums = responses[k, y], odds[k, y], bias[k], slope[k, y], d_bias[k]
            for i in range(len(r)):
                gain = sigmoid(load(a, i) + b[i])
                d_response = load(d, i) * gain
                d_odds = d_response * bounded(load(r, i)) * (ONE - gain)
                store(d, i, d_response)
                store(a, i, d_odds)
                sums[i] += d_odds
