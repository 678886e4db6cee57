"""A quick look at the pixels that stand out of the grain, which spares most pictures a fit."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from denoise_lib.core.arrays import Planes
from denoise_lib.core.lanes import Symbol, at_least, at_most, kernel
from denoise_lib.impulse.repair.decision import CLEAR_DISTANCE, FEWEST_CLEAR, clear_cases
from denoise_lib.impulse.repair.hypotheses import ENTRIES, Hypothesis, hypotheses
from denoise_lib.impulse.repair.inference import GRAIN, Inference
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.prediction import Spread, outer, pair_sums, widened
from denoise_lib.impulse.repair.sheet import MARGIN, Sheet
from denoise_lib.impulse.repair.window import Window, pooling

LENIENCE = 0.8
"""The limits for clear cases are eased by this, since a fit would measure a little differently."""

MOST_SUSPECTS, REACH = 400, 6
"""Up to so many pixels are judged by themselves, each with so many around it."""


def may_have_impulses(planes: Planes, model: Impulses) -> bool:
    """Whether a grainy picture has enough pixels that a fit might find to be clear cases."""
    distances = squared_distances(planes, model.unit)
    rows, columns = np.divmod(
        np.flatnonzero(distances > (LENIENCE * CLEAR_DISTANCE) ** 2), planes.shape[2]
    )
    needed, side = int(LENIENCE * FEWEST_CLEAR), 2 * REACH + 1
    if not needed <= len(rows) <= MOST_SUSPECTS:
        return len(rows) > MOST_SUSPECTS
    padded = np.pad(planes, ((0, 0), (REACH, REACH), (REACH, REACH)), "reflect")
    patches = sliding_window_view(padded, (side, side), (1, 2))[:, rows, columns]
    inference = Inference(np.concatenate(patches.swapaxes(0, 1), axis=2), model)
    for _ in range(2):
        inference.sharp_pass()
    return bool(inference.sheet.picture(clear_cases(inference))[REACH, REACH::side].sum() >= needed)


def squared_distances(planes: Planes, unit: float) -> Planes:
    """Of each pixel from the mean of its neighbours, in spreads.

    Where impulses are sparse, this is close to what the passes find under ``GRAIN``.
    """
    sheet, count = Sheet(*planes.shape[1:]), len(planes)
    window = Window.of(GRAIN.window, count * (count + 1) // 2 + 1, sheet.stride, cell=2)
    values, distances = sheet.flatten(planes), sheet.blank(1)
    values /= np.float32(unit)
    grids = map(sheet.grid, (values, sheet.inside, distances))
    _measure(tuple(range(count)), *grids, window, GRAIN.spread)
    return sheet.picture(distances)[0]


@kernel
def _measure(
    c: Symbol,
    values: Symbol,
    inside: Symbol,
    out: Symbol,
    window: Window,
    spread: Spread,
) -> None:
    stop = inside.shape[1] - MARGIN

    def terms(y: Symbol, x: Symbol) -> Symbol:
        y = at_most(y, stop)
        errors = values[c, y, x] - pair_sums(values, c, y, x)[:4].sum(axis=0) * (1 / 8)
        return [*outer(errors, inside[0, y, x]), inside[0, y, x]]

    for y, x, sums in pooling(window, (MARGIN, stop), inside.shape[2], terms):
        around = pair_sums(values, c, y, x)
        means = around[:4].sum(axis=0) * (1 / 8)
        matrix = widened(sums[:-1] * (spread.scale / at_least(sums[-1], 1e-3)), around, spread)
        first = Hypothesis((), np.zeros(len(c), object), matrix[ENTRIES[: len(c), : len(c)]])
        given = hypotheses(values[c, y, x] - means, first)
        out[0, y, x] = next(each.distance for each in given if len(each.clean) == len(c))
