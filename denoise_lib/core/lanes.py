"""Compile loops and formulas about one pixel into vector code.

Numba vectorises only short loops over a few arrays, and takes most of a second to compile each.
Here a kernel is run once, on symbols, and each operation that it does is written down in LLVM's
portable vector types. Python's own loops and calls vanish in that run; ``span`` and ``along`` make
the loops that remain. Numba only passes the arguments, and keeps the machine code.
"""

import math
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, cast

import numpy as np
from llvmlite import binding
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from denoise_lib.core.arrays import Planes
from denoise_lib.core.symbols import (
    BUILDER,
    BYTE,
    FLOAT,
    INDEX,
    WORD,
    Array,
    Real,
    Whole,
    lanes_of,
    spread,
    vector,
)
from denoise_lib.core.symbols import Symbol as Symbol

LINE = 16
"""The floats in a cache line. Rows that are padded to a multiple of it hold whole vectors."""

_STATED = config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES: str = binding.get_host_cpu_features().flatten() if _STATED is None else _STATED
"""The instruction sets that kernels are compiled for."""

LANES = 16 if "+avx512f" in FEATURES else 8
"""The floats in a register of AVX-512, or else in one of AVX2's or two of Arm's."""

VECTOR = Whole(INDEX(0), LANES)
"""The index of a whole row that is one vector long."""


def kernel(formula: Callable[..., None]) -> Callable[..., None]:
    """Compile ``formula`` when it is first called, and keep the code on disk.

    It takes numbers, C-ordered arrays of float32, int32 or booleans, and tuples of those. Each
    length of a tuple is compiled by itself. It runs without the interpreter's lock.
    """

    @intrinsic
    def traced(_: Any, arguments: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            BUILDER.set(builder)
            for name in ("optsize", "noinline"):  # the loops are as they should be: copy none
                builder.function.attributes.add(name)
            formula(*_symbol(context, signature.args[0], values[0]))
            return context.get_dummy_value()

        return types.void(arguments), build

    # Numba names the cache after the code's file, and renews it when that file changes.
    own = formula.__code__
    code = (lambda *arguments: body(arguments)).__code__.replace(  # type: ignore[name-defined]  # noqa: F821
        co_filename=own.co_filename, co_firstlineno=own.co_firstlineno, co_name=own.co_name
    )
    entry = FunctionType(code, {"body": traced, "__name__": formula.__module__})
    entry.__qualname__, entry.__doc__ = formula.__qualname__, formula.__doc__
    return njit(nogil=True, cache=True, no_cfunc_wrapper=True)(entry)  # type: ignore[call-overload,no-any-return]


def span(start: Symbol, stop: Symbol, step: Symbol = 1) -> Iterator[Symbol]:
    """``range``, as a loop of the compiled code. The step is positive."""
    ends = (spread(each, INDEX, 1) for each in (start, stop, step))
    with cgutils.for_range_slice(BUILDER.get(), *ends) as (index, _):
        yield Whole(index)


def along(start: Symbol, stop: Symbol, lanes: int = LANES) -> Iterator[Symbol]:
    """A loop over a row, so many places at a time. The last of them may pass ``stop``."""
    for x in span(start, stop, lanes):
        yield Whole(x.value, lanes)


def exactly_along(stop: Symbol) -> Iterator[Symbol]:
    """A loop over a row that has no room to spare. The last few places go one by one."""
    yield from along(0, stop // LANES * LANES)
    yield from span(stop // LANES * LANES, stop)


def when(condition: Symbol) -> Iterator[None]:
    """``if``, as a loop that runs once or not at all. The condition holds for all lanes alike."""
    with BUILDER.get().if_then(condition.value):
        yield


class Running:
    """A value for each lane that is carried through a loop, in a register."""

    def __init__(self, first: Symbol, lanes: int = LANES) -> None:
        self._lanes, self._place = lanes, cgutils.alloca_once(BUILDER.get(), vector(FLOAT, lanes))
        self.value = first

    @property
    def value(self) -> Symbol:
        """The latest."""
        return Real(BUILDER.get().load(self._place))

    @value.setter
    def value(self, value: Symbol) -> None:
        BUILDER.get().store(spread(value, FLOAT, self._lanes), self._place)


def blank(*shape: int) -> Planes:
    """Zeros that start on a cache line, from which vectors load in one go."""
    size = math.prod(shape)
    room = np.zeros(size + LINE, np.float32)
    start = -room.ctypes.data // room.itemsize % LINE
    return room[start : start + size].reshape(shape)


def choose(condition: Symbol, then: Symbol, otherwise: Symbol) -> Symbol:
    """``numpy.where``. Between two plain numbers it gives a float."""

    def one(first: Symbol, second: Symbol) -> Symbol:
        known = [each for each in (first, second) if isinstance(each, Real | Whole)]
        kind, element = (type(known[0]), known[0].element) if known else (Real, FLOAT)
        lanes = max(map(lanes_of, (condition, first, second)))
        values = (spread(each, element, lanes) for each in (first, second))
        picked = BUILDER.get().select(spread(condition, condition.element, lanes), *values)
        return kind(picked, max([1, *(each.run for each in known)]))

    return np.frompyfunc(one, 2, 1)(then, otherwise)


def at_least(value: Symbol, least: Symbol) -> Symbol:
    """``numpy.maximum``."""
    return choose(value > least, value, least)


def at_most(value: Symbol, most: Symbol) -> Symbol:
    """``numpy.minimum``."""
    return choose(value < most, value, most)


def power_of_two(biased: Symbol) -> Symbol:
    """2^(biased − 127) to four digits, as 2^whole × a cubic in the fraction, from 1 to 254."""
    whole = biased.whole()
    f = biased - whole.real()
    return (whole << 23).from_bits() * (1 + f * (0.6951168 + f * (0.2276449 + f * 0.0770670)))


def _symbol(context: Any, kind: Any, value: Any) -> Symbol:
    builder = BUILDER.get()
    if isinstance(kind, types.BaseTuple):
        parts = zip(cast(Any, kind), cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        symbols = [_symbol(context, *part) for part in parts]
        return getattr(kind, "instance_class", lambda *each: each)(*symbols)
    if isinstance(kind, types.Array):
        assert kind.layout == "C"
        element = {types.float32: FLOAT, types.int32: WORD, types.boolean: BYTE}[kind.dtype]
        array = context.make_array(kind)(context, builder, value)
        shape = map(Whole, cgutils.unpack_tuple(builder, array.shape, kind.ndim))
        return Array(array.data, element, tuple(shape))
    if isinstance(kind, types.Integer):
        return Whole(context.cast(builder, value, kind, types.intp))
    return Real(context.cast(builder, value, kind, types.float32))
