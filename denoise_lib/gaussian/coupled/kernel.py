"""One stage of coupled experts, a row of sites at a time, so that it stays in the cache.

Three rows are in flight: one is being filtered, the one above it has its energies, and the one
above that has its context and can be gated. Each is worked through in panels of a few sites.
"""

import math
from typing import NamedTuple

import numpy as np

from denoise_lib.core.lanes import (
    LANES,
    LINE,
    Symbol,
    along,
    at_least,
    at_most,
    blank,
    exactly_along,
    kernel,
    power_of_two,
    span,
    when,
)
from denoise_lib.gaussian.coupled.model import SIDE, Weights
from denoise_lib.gaussian.coupled.register_tile import COLUMNS, PANEL, product

ENERGY_FLOOR = np.float32(0.05)
LARGEST_RESPONSE = np.float32(64)

_QUARTIC = (0.4380676, -0.6746666, 0.3178909, -0.0812919)
"""log₂(1 + f) − f, for f from 0 to 1."""


class _Rows(NamedTuple):
    """The rows in flight. Each array of several is used as a ring."""

    phases: Weights
    """(6, channels, 2, sites): the even and the odd pixels, of which a patch's taps are shifts."""
    responses: Weights
    """(3, panels, experts, sites)."""
    squares: Weights
    """(3, experts, sites): r², between zeros. The sites start a cache line in."""
    active: Weights
    """(3, features, sites): max(A·[c, e] + a, 0), laid out likewise."""
    line: Weights
    """One row of one feature of the context, on its way between the scales."""
    sums: Weights
    """(6, channels, 2, sites): the even and the odd pixels of what is removed."""
    patches: Weights
    """A panel of [patches, 1]."""
    seen: Weights
    """(2, panels, [c, e, 1, c′], sites)."""
    gains: Weights
    gated: Weights
    """A panel of w, and one of w·r."""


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
    inward, mixing, _, outward = matrices
    experts, features, channels = len(inward), len(mixing), len(outward) // SIDE**2
    height, width = padded.shape[1] // 2 - 2, padded.shape[2] // 2 - 2
    panels = -(-width // COLUMNS)
    stride = (panels * COLUMNS // LINE + 2 | 1) * LINE  # odd, to spread a panel over the cache
    rows = _Rows(
        blank(SIDE, len(padded), 2, stride),
        blank(3, panels, experts, COLUMNS),
        blank(3, experts, stride),
        blank(3, features, stride),
        blank(context.shape[2] + 2 * COLUMNS),
        blank(SIDE, channels, 2, stride),
        blank(inward.shape[1], COLUMNS),
        blank(2, panels, 2 * features + experts + 1, COLUMNS),
        *blank(2, experts, COLUMNS),
    )
    rows.patches[-1] = rows.seen[:, :, features + experts] = 1
    inside = (np.arange(stride) < width).astype(np.float32)
    removed = np.empty((channels, *padded.shape[1:]), np.float32)
    probed = blank(len(probes), height, panels * COLUMNS)
    _stage(padded, context, matrices, taps, probes, rows, inside, removed, probed)
    return removed, probed


@kernel
def _stage(
    padded: Symbol,
    context: Symbol,
    matrices: Symbol,
    taps: Symbol,
    probes: Symbol,
    rows: _Rows,
    inside: Symbol,
    removed: Symbol,
    probed: Symbol,
) -> None:
    inward, mixing, coupling, outward = matrices
    (experts, _), (features, _) = inward.shape, mixing.shape
    height, width = padded.shape[1] // 2 - 2, padded.shape[2] // 2 - 2
    patches, gains, gated = map(_panel, (rows.patches, rows.gains, rows.gated))

    for row in span(-2, height + 4):
        for y in span(2 * row + 4, at_most(2 * row + 6, padded.shape[1])):
            _split(padded, y, rows.phases[y % SIDE])
        for now in _entering(rows.squares, row, height):
            for x in along(0, width, COLUMNS):
                _gather(rows.phases, 2 * row, x, removed.shape[0], patches)
                responses = _panel(rows.responses[row % 3, x // COLUMNS])
                for k, r in product(inward, patches):
                    responses[k, PANEL] = r
                for k in span(0, experts):
                    r = _within(responses[k, PANEL], LARGEST_RESPONSE) * inside[x]
                    responses[k, PANEL], now[k, x + LINE] = r, r * r

        at = row - 1
        for now in _entering(rows.active, at, height):
            seen = rows.seen[at % 2]
            for k in span(0, features):
                for x, mean in _read_context(context, at, k, width, rows.line):
                    seen[x // COLUMNS, k, PANEL] = mean
            for k in span(0, experts):
                for x, energy in _pooled(rows.squares, at, k, width, taps[0]):
                    seen[x // COLUMNS, features + k, PANEL] = _half_log(energy + ENERGY_FLOOR)
            for x in along(0, width, COLUMNS):
                for k, mixed in product(mixing, _panel(seen[x // COLUMNS])):
                    now[k, x + LINE] = at_least(mixed, 0) * inside[x]

        at = row - 2
        for _ in when((at >= 0) & (at < height)):
            seen = rows.seen[at % 2]
            for k in span(0, features):
                for x, new in _pooled(rows.active, at, k, width, taps[1]):
                    rows.line[x], old = new, seen[x // COLUMNS, k, PANEL]
                    seen[x // COLUMNS, features + experts + 1 + k, PANEL] = old + new
                _write_context(rows.line, at, k, width, context)
            for x in along(0, width, COLUMNS):
                responses = _panel(rows.responses[at % 3, x // COLUMNS])
                for k, odds in product(coupling, _panel(seen[x // COLUMNS, features])):
                    gains[k, PANEL] = odds
                for k in span(0, experts):
                    gains[k, PANEL] = gain = _sigmoid(gains[k, PANEL])
                    gated[k, PANEL] = gain * responses[k, PANEL]
                for n in span(0, probes.shape[0]):
                    for k in span(0, experts):
                        probed[n, at, x] += probes[n, k] * gains[k, PANEL]
                for tap, values in product(outward, gated):
                    patches[tap, PANEL] = values
                _scatter(patches, 2 * at, x, rows.sums)
        for y in span(at_least(2 * at, 0), 2 * at + 2):
            _merge(rows.sums[y % SIDE], y, removed)


def _panel(start: Symbol) -> Symbol:
    return start.reshape(None, COLUMNS)


def _entering(ring: Symbol, row: Symbol, height: Symbol) -> Symbol:
    """The place for a row of the picture. The one below the last is cleared instead."""
    for _ in when(row.equals(height)):
        flat = ring[row % 3].reshape(None)
        for x in along(0, ring.shape[1] * ring.shape[2]):
            flat[x] = 0
    for _ in when((row >= 0) & (row < height)):
        yield ring[row % 3]


def _split(padded: Symbol, y: Symbol, phases: Symbol) -> None:
    for c in span(0, padded.shape[0]):
        for x in exactly_along(padded.shape[2] // 2):
            phases[c, range(2), x] = padded[c, y].pairs(x)


def _merge(phases: Symbol, y: Symbol, padded: Symbol) -> None:
    """The inverse of ``_split``. It leaves zeros, ready for another row."""
    for c in span(0, padded.shape[0]):
        for x in exactly_along(padded.shape[2] // 2):
            padded[c, y].set_pairs(x, *phases[c, range(2), x])
            phases[c, range(2), x] = 0


def _gather(phases: Symbol, top: Symbol, x: Symbol, centred: Symbol, patches: Symbol) -> None:
    """The estimate's patches lose their level, which would only cost zero-mean filters digits."""
    for c in span(0, phases.shape[1]):
        level = phases[(top + 2) % SIDE, c, 0, x + 1] * (c < centred).real()
        for dy in span(0, SIDE):
            row, first = phases[(top + dy) % SIDE, c], (c * SIDE + dy) * SIDE
            for dx in range(SIDE):
                patches[first + dx, PANEL] = row[dx % 2, x + dx // 2] - level


def _scatter(patches: Symbol, top: Symbol, x: Symbol, sums: Symbol) -> None:
    """A row is returned to only after all the others, when its last store has gone through."""
    for dx in span(0, SIDE):
        for c in span(0, sums.shape[1]):
            for dy in range(SIDE):
                row = sums[(top + dy) % SIDE, c, dx % 2]
                row[x + dx // 2] += patches[(c * SIDE + dy) * SIDE + dx, PANEL]


def _pooled(ring: Symbol, at: Symbol, k: Symbol, width: Symbol, taps: Symbol) -> Symbol:
    """Each panel's place, and feature ``k`` summed over 3×3 sites."""
    rows, own = [ring[(at + dy) % 3, k] for dy in (2, 0, 1)], taps[k, range(9)]
    for x in along(0, width, COLUMNS):
        yield x, own @ np.array([row[x + (LINE + dx)] for row in rows for dx in (-1, 0, 1)])


def _read_context(context: Symbol, at: Symbol, k: Symbol, width: Symbol, line: Symbol) -> Symbol:
    """Each panel's place, and the mean of feature ``k`` over the fine sites under its own."""
    fine, scale = context.shape[2], context.shape[2] // width
    for x in exactly_along(fine):
        line[x] = context[at * scale, k, x]
    for y in span(at * scale + 1, (at + 1) * scale):
        for x in exactly_along(fine):
            line[x] += context[y, k, x]
    for halving in span(1, _halvings(scale) + 1):
        for x in along(0, fine >> halving):
            line[x] = np.sum(line.pairs(x))
    for x in along(0, width, COLUMNS):
        yield x, line[x] * (1 / (scale * scale).real())


def _write_context(line: Symbol, at: Symbol, k: Symbol, width: Symbol, context: Symbol) -> None:
    """Add a ``line`` of feature ``k`` to the fine sites under it."""
    fine, scale = context.shape[2], context.shape[2] // width
    for doubling in span(0, _halvings(scale)):
        last = ((width << doubling) - 1) // LANES * LANES
        for x in along(0, last + 1):
            line.set_pairs(last - x, *[line[last - x]] * 2)
    for y in span(at * scale, (at + 1) * scale):
        for x in exactly_along(fine):
            context[y, k, x] += line[x]


def _halvings(scale: Symbol) -> Symbol:
    """log₂ of a power of two: its exponent as a float."""
    return ((scale.real().bits() >> 23) - 127).index()


def _within(value: Symbol, limit: Symbol) -> Symbol:
    return at_most(at_least(value, -limit), limit)


def _half_log(x: Symbol) -> Symbol:
    """½ ln x to four digits, from the float's exponent and a quartic in its fraction."""
    bits, unit = x.bits(), math.log(2) / 2
    f = (bits & 0x7FFFFF).real()  # in units of 2⁻²³, as the bits are
    a, b, c, d = (unit * weight * 2.0 ** (-23 * n) for n, weight in enumerate(_QUARTIC, 1))
    return (bits - (127 << 23)).real() * (unit * 2.0**-23) + f * (a + f * (b + f * (c + f * d)))


def _sigmoid(x: Symbol) -> Symbol:
    """1 / (1 + exp(−x)) to four digits."""
    return 1 / (1 + power_of_two(127 - _within(x, 20) * math.log2(math.e)))
