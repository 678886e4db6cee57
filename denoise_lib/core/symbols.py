"""The values that a kernel of ``core.lanes`` works with. Each operation writes LLVM code."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

Symbol = Any
"""A number, a ``Whole``, a ``Real``, or a NumPy array of those."""

BUILDER: ContextVar[Any] = ContextVar("builder")
"""Where the code of the kernel that is being compiled goes."""

FLOAT, INDEX, WORD, BYTE, BIT = ir.FloatType(), *map(ir.IntType, (64, 32, 8, 1))

_FLOAT_FLAGS = ("contract", "nsz", "nnan")
"""Products may fuse with sums, but nothing is reordered."""


def lanes_of(value: Symbol) -> int:
    """How many values a symbol holds."""
    return getattr(value.value.type, "count", 1) if isinstance(value, _Value) else 1


def vector(element: Any, lanes: int) -> Any:
    """The LLVM type of so many elements."""
    return element if lanes == 1 else ir.VectorType(element, lanes)


def spread(value: Symbol, element: Any, lanes: int) -> Any:
    """The LLVM value for so many lanes. A single value is given to all."""
    if not isinstance(value, _Value):
        number = element(float(value) if element == FLOAT else int(value))
        return number if lanes == 1 else vector(element, lanes)([number] * lanes)
    if lanes_of(value) == lanes:
        return value.value
    builder = BUILDER.get()
    first = builder.insert_element(vector(element, lanes)(ir.Undefined), value.value, WORD(0))
    return builder.shuffle_vector(first, first, vector(WORD, lanes)(None))


def _operator(instruction: str, swapped: bool = False) -> Callable[..., Symbol]:
    flags = _FLOAT_FLAGS if instruction.startswith("f") else ()

    def apply(self: Any, other: Symbol) -> Symbol:
        if isinstance(other, np.ndarray):
            return NotImplemented
        operands = self.paired(other)[:: -1 if swapped else 1]
        result = type(self)(getattr(BUILDER.get(), instruction)(*operands, flags=flags))
        result.run = max(self.run, getattr(other, "run", 1))
        return result

    return apply


def _comparison(sign: str) -> Callable[..., Symbol]:
    def apply(self: Any, other: Symbol) -> Symbol:
        builder, operands = BUILDER.get(), self.paired(other)
        if self.element == FLOAT:
            return Whole(builder.fcmp_ordered(sign, *operands, flags=_FLOAT_FLAGS))
        return Whole(builder.icmp_signed(sign, *operands))

    return apply


class _Value:
    def __init__(self, value: Any, run: int = 1) -> None:
        self.value, self.element = value, getattr(value.type, "element", value.type)
        self.run = run
        """As a last index, it stands for so many places in a row."""

    def paired(self, other: Symbol) -> list[Any]:
        lanes = max(lanes_of(self), lanes_of(other))
        return [spread(each, self.element, lanes) for each in (self, other)]

    def converted(self, instruction: str, element: Any) -> Any:
        return getattr(BUILDER.get(), instruction)(self.value, vector(element, lanes_of(self)))

    def __bool__(self) -> bool:
        raise TypeError("A symbol has no value yet. Use choose or when.")

    __gt__, __lt__, __ge__, equals = map(_comparison, (">", "<", ">=", "=="))


class Whole(_Value):
    """An index; or for each lane, 32 bits or a truth value. Division is for those not negative."""

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = (_operator("sub", swap) for swap in (False, True))
    __floordiv__, __mod__, __lshift__, __rshift__ = map(_operator, ("udiv", "urem", "shl", "lshr"))
    __rfloordiv__ = _operator("udiv", swapped=True)
    __and__, __or__, __xor__ = map(_operator, ("and_", "or_", "xor"))

    def __invert__(self) -> Symbol:
        return self ^ -1

    def real(self) -> Symbol:
        """The same number as a float."""
        return Real(self.converted("uitofp" if self.element == BIT else "sitofp", FLOAT))

    def index(self) -> Symbol:
        """A single truth value, or 32 bits that are not negative, as an index."""
        return Whole(self.converted("zext", INDEX))

    def from_bits(self) -> Symbol:
        """The float that has these bits."""
        return Real(self.converted("bitcast", FLOAT))


class Real(_Value):
    """One float, or one for each lane."""

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = (_operator("fsub", swap) for swap in (False, True))
    __truediv__, __rtruediv__ = (_operator("fdiv", swap) for swap in (False, True))

    def __abs__(self) -> Symbol:
        return (self.bits() & 0x7FFFFFFF).from_bits()

    def sqrt(self) -> Symbol:
        """``numpy.sqrt`` calls this."""
        builder, kind, lanes = BUILDER.get(), self.value.type, lanes_of(self)
        name = f"llvm.sqrt.v{lanes}f32" if lanes > 1 else "llvm.sqrt.f32"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return Real(builder.call(root, [self.value]))

    def slid(self, before: "Real", after: "Real", reach: int) -> list[Symbol]:
        """The vectors from ``reach`` places before this one to as many after it, in their row."""
        lanes = lanes_of(self)

        def between(first: Real, second: Real, start: int) -> Real:
            order = vector(WORD, lanes)([*range(start, start + lanes)])
            return Real(BUILDER.get().shuffle_vector(first.value, second.value, order))

        earlier = [between(before, self, lanes - n) for n in range(reach, 0, -1)]
        return [*earlier, self, *(between(self, after, n) for n in range(1, reach + 1))]

    def whole(self) -> Symbol:
        """Rounded towards zero."""
        return Whole(self.converted("fptosi", WORD))

    def bits(self) -> Symbol:
        """The float's 32 bits."""
        return Whole(self.converted("bitcast", WORD))


class Array:
    """A C-ordered array of float32, int32 or booleans.

    Too few indices give a part of it, and a range or a tuple as one index gives a NumPy array of
    symbols. Indices are not checked, and one that passes a row's end runs on into the next.
    """

    def __init__(self, start: Any, element: Any, shape: tuple[Symbol, ...]) -> None:
        self.start, self.element, self.shape = start, element, shape

    def reshape(self, *shape: Symbol) -> "Array":
        """The same memory. Sides that are plain numbers make for simpler addresses."""
        return Array(self.start, self.element, shape)

    def __getitem__(self, index: Symbol) -> Symbol:
        index = index if isinstance(index, tuple) else (index,)
        if several := _each(index):
            return np.array([self[each] for each in several], object)
        if len(index) < len(self.shape):
            return Array(self._address(index), self.element, self.shape[len(index) :])
        value = BUILDER.get().load(self._address(index), align=1)
        if self.element == BYTE:
            return Whole(value) > 0
        return Real(value) if self.element == FLOAT else Whole(value)

    def __setitem__(self, index: Symbol, values: Symbol) -> None:
        index = index if isinstance(index, tuple) else (index,)
        if several := _each(index):
            for each, value in zip(several, np.broadcast_to(values, len(several)), strict=True):
                self[each] = value
            return
        if self.element == BYTE:
            values = Whole(values.converted("zext", BYTE))
        value = spread(values, self.element, getattr(index[-1], "run", 1))
        BUILDER.get().store(value, self._address(index), align=1)

    def around(self, x: Whole, reach: int) -> list[Symbol]:
        """From a row, the values at x − reach to x + reach.

        Loads are what limits a filter, so every second one is shuffled from its neighbours.
        """
        values = [self[x - reach]]
        order = vector(WORD, x.run)([i + (1 if i % 4 < 2 else x.run - 1) for i in range(x.run)])
        for offset in range(2 - reach, reach + 1, 2):
            after = self[x + offset]
            between = BUILDER.get().shuffle_vector(values[-1].value, after.value, order)
            values += [Real(between), after]
        return values

    def pairs(self, x: Whole) -> tuple[Symbol, Symbol]:
        """From a row, the values at 2x and at 2x + 1."""
        if x.run == 1:
            return self[2 * x], self[2 * x + 1]
        both = self[Whole((2 * x).value, 2 * x.run)].value
        orders = (vector(WORD, x.run)([*range(first, 2 * x.run, 2)]) for first in (0, 1))
        even, odd = (Real(BUILDER.get().shuffle_vector(both, both, order)) for order in orders)
        return even, odd

    def set_pairs(self, x: Whole, even: Symbol, odd: Symbol) -> None:
        """The inverse of ``pairs``."""
        if x.run == 1:
            self[2 * x], self[2 * x + 1] = even, odd
            return
        order = vector(WORD, 2 * x.run)(np.arange(2 * x.run).reshape(2, -1).T.ravel().tolist())
        both = BUILDER.get().shuffle_vector(even.value, odd.value, order)
        self[Whole((2 * x).value, 2 * x.run)] = Real(both)

    def _address(self, index: tuple[Symbol, ...]) -> Any:
        builder, address = BUILDER.get(), self.start
        for axis, place in enumerate(index):
            for side in self.shape[axis + 1 :]:
                place = place * side
            if isinstance(place, Whole) or place:
                address = builder.gep(address, [spread(place, INDEX, 1)])
        if len(index) < len(self.shape):
            return address
        return builder.bitcast(address, vector(self.element, getattr(place, "run", 1)).as_pointer())


def _each(index: tuple[Symbol, ...]) -> list[tuple[Symbol, ...]]:
    """The plain indices that one with a range or a tuple in it stands for."""
    for axis, places in enumerate(index):
        if isinstance(places, tuple | range):
            return [(*index[:axis], place, *index[axis + 1 :]) for place in places]
    return []
