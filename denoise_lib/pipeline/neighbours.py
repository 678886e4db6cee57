"""Give each plane its neighbours. What was worked out of one is kept while others still need it."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, Generic, TypeVar

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.core.picture import Picture
from denoise_lib.diagnosis.likeness import Link, Look, Match, flow_between, matches
from denoise_lib.gaussian.sequence.motion import STRIDES, Flow, way_to
from denoise_lib.pipeline.across import plane_stride
from denoise_lib.pipeline.pool import serial_blas
from denoise_lib.pipeline.source import Source
from denoise_lib.pipeline.treatment import Treatment

KEPT_SAMPLES = 2**26
"""Where several lines of planes are walked at once, no more than this is kept of them."""

Key = tuple[int, int]
"""A channel, and the number of one of its planes."""

T = TypeVar("T")


class Recent(OrderedDict[Any, T], Generic[T]):
    """Keeps the ``room`` values that were last asked for."""

    def __init__(self, room: int) -> None:
        super().__init__()
        self.room = room

    def fetch(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value that was kept, or else a new one."""
        value = self[key] = self.pop(key) if key in self else make()
        while len(self) > self.room:
            self.popitem(last=False)
        return value


class _Once:
    """A value that the first thread to need it works out."""

    def __init__(self) -> None:
        self._lock, self._value = threading.Lock(), list[Any]()

    def __call__(self, make: Callable[[], T]) -> T:
        with self._lock:
            if not self._value:
                self._value.append(make())
        return self._value[0]  # type: ignore[no-any-return]


class _Plane:
    def __init__(self, values: Image, shared: Treatment) -> None:
        self.shared, self.suited, self.look = shared, _Once(), _Once()
        self.examined = partial(_Once(), partial(shared.examine, values))


class Window:
    """Slides over a source. ``treatments`` gives that of a channel."""

    def __init__(self, source: Source, treatments: Callable[[int], Treatment]) -> None:
        self.source, self.treatments = source, treatments
        self._planes, self._links = Recent[_Plane](0), Recent[_Once](0)
        self._lock = threading.Lock()

    def around(self, key: Key) -> dict[int, Key]:
        """The planes that bear on one, itself included, by their offsets."""
        treatment = self.treatments(key[0])
        if not (line := treatment.line) or not treatment.span:
            return {0: key}
        at, (channels, planes) = self._place(key)
        first = -min(at // line.step, treatment.span)
        last = min((self.source.stack.shape[line.axis] - 1 - at) // line.step, treatment.span)
        return {n: (key[0] + n * channels, key[1] + n * planes) for n in range(first, last + 1)}

    def order(self, key: Key) -> tuple[Key, int]:
        """Sorts planes so that neighbours follow each other."""
        if not (line := self.treatments(key[0]).line):
            return key, 0
        at, (channels, planes) = self._place(key)
        steps = at // line.step
        return (key[0] - steps * channels, key[1] - steps * planes), steps

    def frames_apart(self, channel: int) -> int:
        """How many frames lie from one of its planes to the next; 0 if they share a frame."""
        line, stack = self.treatments(channel).line, self.source.stack
        if not line or line.axis >= stack.depth:
            return 0
        return line.step * math.prod(stack.shape[line.axis + 1 : stack.depth])

    def prepare(
        self, key: Key, read: Callable[[Key], Image]
    ) -> Callable[[], tuple[Picture, Treatment]]:
        """What any thread can call for a plane's repaired picture, with its neighbours, and its
        own treatment. ``read`` is asked now for the planes that are not kept."""
        with self._lock:
            return self._prepare(key, read)

    def suited(self, key: Key) -> tuple[Picture, Treatment]:
        """The same at once, for a plane that is wanted by itself."""
        with serial_blas():
            return self.prepare(key, lambda k: next(self.source.read([k[0]], [k[1]]))[2])()

    def _prepare(
        self, key: Key, read: Callable[[Key], Image]
    ) -> Callable[[], tuple[Picture, Treatment]]:
        keys, stack = self.around(key), self.source.stack
        lines = self.frames_apart(key[0]) * self.source.planes_in_frame or 1
        least = (2 * self.treatments(key[0]).span + 1) * len(self.source.sites)
        fitting = KEPT_SAMPLES * stack.count * self.source.planes_in_frame // math.prod(stack.shape)
        if len(keys) > 1:
            self._planes.room = max(self._planes.room, least, min(lines * least, fitting))
            linked = max(least, min(lines * least, 2 * fitting))
            self._links.room = max(self._links.room, len(STRIDES) * linked)
        planes = {
            n: self._planes.fetch(each, lambda k=each: _Plane(read(k), self.treatments(k[0])))  # type: ignore[misc]
            for n, each in keys.items()
        }
        pairs = ((n, n + stride) for n, stride in product(keys, STRIDES) if n + stride in keys)
        links = {(n, m): self._links.fetch((keys[n], keys[m]), _Once) for n, m in pairs}
        return partial(_Neighbourhood(planes, links).prepared, key[1])

    def _place(self, key: Key) -> tuple[int, Key]:
        """How far along its line a plane is, and what one step adds to its key."""
        line, shape = self.treatments(key[0]).line, self.source.stack.shape
        assert line
        if line.letter == "C":
            return key[0], (line.step, 0)
        stride = plane_stride(shape, self.source.axes, line.axis)
        return key[1] // stride % shape[line.axis], (0, line.step * stride)


class _Neighbourhood:
    """Planes by their offsets, and what lies between two: a ``Link``, or if not adjacent a flow."""

    def __init__(
        self, planes: Mapping[int, _Plane], links: Mapping[tuple[int, int], _Once]
    ) -> None:
        self.planes, self.links = planes, links

    def prepared(self, number: int) -> tuple[Picture, Treatment]:
        picture, treatment = self._suited(0)
        picture, line = replace(picture, number=number), self.planes[0].shared.line
        if not line or not treatment.uses_neighbours:
            return picture, treatment
        with np.errstate(invalid="ignore", over="ignore"):  # an odd plane may be beyond float32
            later, earlier = (self._matches(sign, line.reach) for sign in (1, -1))
        return replace(picture, neighbours=(*earlier[::-1], *later)), treatment

    def _matches(self, sign: int, reach: int) -> list[Match]:
        offsets = [n for n in range(sign, sign * (reach + 1), sign) if n in self.planes]
        # The farthest comes first, since other threads are busy with the nearer ones.
        links = [self._link(min(n, n - sign)) for n in reversed(offsets)][::-1]
        flows = [way_to(n, self._flow) for n in offsets]
        return list(matches(self._look(0), [self._look(n) for n in offsets], links, flows, sign))

    def _flow(self, first: int, last: int) -> Flow:
        def measure() -> Flow:
            middle, ends = (first + last) // 2, (self._look(first), self._look(last))
            return flow_between(*ends, self._flow(first, middle), self._flow(middle, last))

        return self._link(first).flow if last == first + 1 else self.links[first, last](measure)

    def _suited(self, offset: int) -> tuple[Picture, Treatment]:
        plane = self.planes[offset]

        def suit() -> tuple[Picture, Treatment]:
            steps = range(1, plane.shared.beside + 1)
            near = (self.planes.get(offset + sign * n) for n in steps for sign in (-1, 1))
            picture = plane.shared.repair(plane.examined(), [n.examined() for n in near if n])
            return picture, plane.shared.suiting(picture)

        return plane.suited(suit)

    def _look(self, offset: int) -> Look:
        picture, treatment = self._suited(offset)
        return self.planes[offset].look(partial(treatment.look, picture))

    def _link(self, offset: int) -> Link:
        def link() -> Link:
            second = self._look(offset + 1)
            return Link.of(self._look(offset), second)

        return self.links[offset, offset + 1](link)
