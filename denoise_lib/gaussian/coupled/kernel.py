"""One stage of coupled experts, a row of sites at a time, so that it stays in the cache.

Three rows are in flight: one is being filtered, the one above it has its energies, and the one
above that has its context and can be gated. Rows are (features, sites).
"""

import math

import numpy as np
from numba import njit, uint64

from denoise_lib.gaussian.coupled.model import SIDE, Weights
from denoise_lib.gaussian.coupled.register_tile import COLUMNS, ROWS, multiply_tile

ENERGY_FLOOR = np.float32(0.05)
LARGEST_RESPONSE = np.float32(64)

kernel = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


@kernel
def run_stage(
    padded: Weights,
    context: Weights,
    matrices: tuple[Weights, Weights, Weights, Weights],
    taps: tuple[Weights, Weights],
    probes: Weights,
) -> tuple[Weights, Weights]:
    """Σ Oᵀ(w·r) over the padded area, and each of the ``probes`` · w at each site.

    ``padded`` has the estimate's channels first. ``context`` is (rows, features, columns) at the
    finest scale, and is updated in place. The matrices act on columns [patches, 1], [c, e, 1]
    and [e, 1, c′].
    """
    inward, mixing, coupling, outward = matrices
    experts, features, channels = len(inward), len(mixing), len(outward) // SIDE**2
    height, width = padded.shape[1] // 2 - 2, padded.shape[2] // 2 - 2
    span = -(-width // COLUMNS) * COLUMNS
    phases = np.zeros((SIDE, len(padded), 2, span + 2), np.float32)
    patches = np.ones((inward.shape[1], span), np.float32)
    responses = np.empty((3, experts, span), np.float32)
    squares = np.zeros((3, experts, span + 2), np.float32)
    active = np.zeros((3, features, span + 2), np.float32)
    seen = np.ones((2, 2 * features + experts + 1, span), np.float32)
    mixed, odds = np.empty((features, span), np.float32), np.empty((experts, span), np.float32)
    sums = np.zeros((SIDE, channels, 2, span + 2), np.float32)
    removed = np.empty((channels, padded.shape[1], padded.shape[2]), np.float32)
    probed = np.zeros((len(probes), height, span), np.float32)
    for y in range(4):
        _split(padded, y, phases[y])
    for row in range(height + 2):
        if row < height:
            for y in (2 * row + 4, 2 * row + 5):
                _split(padded, y, phases[y % SIDE])
            _gather(phases, 2 * row, channels, patches)
            _multiply(inward, patches, responses[row % 3])
        _square(responses[row % 3], width if row < height else 0, squares[row % 3])
        at = row - 1
        if 0 <= at < height:
            now = seen[at % 2]
            _read_context(context, at, width, now[:features])
            _pool(squares, at, taps[0], now[features : features + experts])
            _logarithm(now[features : features + experts].ravel())
            _multiply(mixing, now[:-features], mixed)
        _rectify(mixed, width if 0 <= at < height else 0, active[at % 3])
        at = row - 2
        if at >= 0:
            now = seen[at % 2]
            _pool(active, at, taps[1], now[-features:])
            _write_context(now[-features:], now[:features], at, width, context)
            _multiply(coupling, now[features:], odds)
            for n in range(len(probes)):
                for k in range(experts):
                    for i in range(span):
                        probed[n, at, i] += probes[n, k] * sigmoid(odds[k, i])
            _gate(responses[at % 3].ravel(), odds.ravel())
            _multiply(outward, odds, patches[: len(outward)])
            _scatter(patches, 2 * at, width, sums)
            for y in range(2 * at, 2 * at + (2 if at < height - 1 else SIDE)):
                _merge(sums[y % SIDE], y, removed)
    return removed, probed


@kernel
def _multiply(left: Weights, right: Weights, out: Weights) -> None:
    """The matrix product. The last tile of rows overlaps the one before, if it has to."""
    for column in range(0, out.shape[1], COLUMNS):
        for row in range(0, len(out), ROWS):
            multiply_tile(left, right, out, min(row, len(out) - ROWS), column)  # type: ignore[call-arg]


@kernel
def _split(padded: Weights, y: int, phases: Weights) -> None:
    """Part a row into its even and odd pixels; a patch's taps are then shifts of those."""
    for c in range(len(padded)):
        source, even, odd = padded[c, y], phases[c, 0], phases[c, 1]
        for i in range(len(source) // 2):
            even[i], odd[i] = source[uint64(2 * i)], source[uint64(2 * i + 1)]


@kernel
def _merge(phases: Weights, y: int, padded: Weights) -> None:
    """The inverse of ``_split``. It leaves zeros, ready for another row."""
    for c in range(len(padded)):
        target, even, odd = padded[c, y], phases[c, 0], phases[c, 1]
        for i in range(len(target) // 2):
            target[uint64(2 * i)], target[uint64(2 * i + 1)] = even[i], odd[i]
    phases[:] = 0


@kernel
def _gather(phases: Weights, top: int, centred: int, patches: Weights) -> None:
    """The estimate's patches lose their level, which would only cost zero-mean filters digits."""
    for c in range(phases.shape[1]):
        share, level = np.float32(c < centred), (top + 2) % SIDE
        for dy in range(SIDE):
            y = (top + dy) % SIDE
            for dx in range(SIDE):
                tap, shift = (c * SIDE + dy) * SIDE + dx, dx // 2
                for i in range(patches.shape[1]):
                    value = phases[uint64(y), c, dx & 1, uint64(i + shift)]
                    patches[uint64(tap), i] = value - share * phases[uint64(level), c, 0, i + 1]


@kernel
def _scatter(patches: Weights, top: int, width: int, sums: Weights) -> None:
    for c in range(sums.shape[1]):
        for dy in range(SIDE):
            y = (top + dy) % SIDE
            for dx in range(SIDE):
                tap, shift = (c * SIDE + dy) * SIDE + dx, dx // 2
                for i in range(patches.shape[1]):
                    value = patches[uint64(tap), i] * np.float32(i < width)
                    sums[uint64(y), c, dx & 1, uint64(i + shift)] += value


@kernel
def _square(responses: Weights, width: int, out: Weights) -> None:
    """r², between zeros; a width of 0 makes the row of zeros beyond the picture."""
    if width == 0:
        out[:] = 0
        return
    for k in range(len(responses)):
        for i in range(responses.shape[1]):
            value = bounded(responses[k, i])
            out[k, i + 1] = value * value
        out[k, width + 1] = 0


@kernel
def _rectify(mixed: Weights, width: int, out: Weights) -> None:
    """max(m, 0), laid out as by ``_square``."""
    if width == 0:
        out[:] = 0
        return
    for k in range(len(mixed)):
        for i in range(mixed.shape[1]):
            out[k, i + 1] = max(mixed[k, i], np.float32(0))
        out[k, width + 1] = 0


@kernel
def _pool(rows: Weights, at: int, taps: Weights, out: Weights) -> None:
    above, here, below = rows[(at + 2) % 3], rows[at % 3], rows[(at + 1) % 3]
    for k in range(len(out)):
        t0, t1, t2, t3, t4 = taps[k, 0], taps[k, 1], taps[k, 2], taps[k, 3], taps[k, 4]
        t5, t6, t7, t8 = taps[k, 5], taps[k, 6], taps[k, 7], taps[k, 8]
        for i in range(out.shape[1]):
            out[k, i] = (
                (t0 * above[k, i] + t1 * above[k, i + 1] + t2 * above[k, i + 2])
                + (t3 * here[k, i] + t4 * here[k, i + 1] + t5 * here[k, i + 2])
                + (t6 * below[k, i] + t7 * below[k, i + 1] + t8 * below[k, i + 2])
            )


@kernel
def _logarithm(energies: Weights) -> None:
    for i in range(len(energies)):
        energies[i] = half_log(ENERGY_FLOOR + energies[i])


@kernel
def _gate(responses: Weights, odds: Weights) -> None:
    for i in range(len(odds)):
        odds[i] = bounded(responses[i]) * sigmoid(odds[i])


@kernel
def _read_context(context: Weights, at: int, width: int, out: Weights) -> None:
    """The mean context of the fine sites that lie under each site of this row."""
    scale = context.shape[2] // width
    share = np.float32(1 / scale**2)
    for k in range(len(out)):
        if scale == 1:
            for i in range(width):
                out[k, i] = context[uint64(at), k, i]
            continue
        out[k] = 0
        for y in range(at * scale, (at + 1) * scale):
            for dx in range(scale):
                for i in range(width):
                    out[k, i] += share * context[uint64(y), k, uint64(i * scale + dx)]


@kernel
def _write_context(new: Weights, old: Weights, at: int, width: int, context: Weights) -> None:
    """Add what is ``new`` to the fine sites under this row, and then ``old`` to it."""
    scale = context.shape[2] // width
    wide = np.empty(context.shape[2], np.float32)
    for k in range(len(new)):
        for dx in range(scale if scale > 1 else 0):
            for i in range(width):
                wide[uint64(i * scale + dx)] = new[k, i]
        added = wide if scale > 1 else new[k]
        for y in range(at * scale, (at + 1) * scale):
            for i in range(len(wide)):
                context[uint64(y), k, i] += added[i]
        for i in range(width):
            new[k, i] += old[k, i]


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
