"""A matrix product for kernels, summed tile by tile in the processor's vector registers.

The experts' products are small and already in the cache, where BLAS spends much of its time on
repacking them. Here each tile is also used up before it leaves the registers.
"""

from collections.abc import Iterator

from denoise_lib.core.lanes import LANES, Running, Symbol, at_most, span
from denoise_lib.core.symbols import INDEX, Whole

ROWS, COLUMNS = 6, 2 * LANES
"""The sums fill 12 of AVX2's 16 registers, or 24 of Arm's 32."""

SHORT = 4
"""The rows of the last one or two tiles, so that any even number of rows is met exactly."""

PANEL = Whole(INDEX(0), COLUMNS)
"""The index of a whole row of a *panel*, which is a matrix of ``COLUMNS`` columns."""


def product(left: Symbol, panel: Symbol) -> Iterator[tuple[Symbol, Symbol]]:
    """Each row's number and values in ``left @ panel``. The last row may come more than once."""
    rows, terms = left.shape
    shorts = 2 * ((rows + 1) // 2) % 3
    split = rows - SHORT * at_most(shorts, rows // SHORT)
    for size, start, stop in ((ROWS, 0, split), (SHORT, split, rows)):
        for first in span(start, stop, size):
            numbers = [at_most(first + n, stop - 1) for n in range(size)]
            sums = [Running(0, COLUMNS) for _ in numbers]
            for term in span(0, terms):
                values = panel[term, PANEL]
                for number, total in zip(numbers, sums, strict=True):
                    total.value += left[number, term] * values
            yield from zip(numbers, (total.value for total in sums), strict=True)
