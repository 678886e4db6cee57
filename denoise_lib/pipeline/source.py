"""An image as the planes of its channels, each masked where its values were declared void."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.axes import Layout
from denoise_lib.core.errors import InputError
from denoise_lib.core.picture import EVERYWHERE, Region
from denoise_lib.core.stack import Stack
from denoise_lib.diagnosis.mosaic import SITES


@dataclass(frozen=True, eq=False)
class Source:
    """Planes are numbered through their channel. A mosaic has a channel for each of its sites."""

    stack: Stack
    axes: str
    marks: Mask | None = None
    """The samples to ignore, in the image's shape."""
    nodata: float | None = None
    mosaic: bool | None = None
    """None until its look has told."""
    as_floats: bool = False

    @property
    def result_dtype(self) -> np.dtype:
        """The image's own type, unless floats were asked for."""
        return np.dtype(np.float32 if self.as_floats else self.stack.dtype)

    @cached_property
    def shape(self) -> tuple[int, int, int, int, int]:
        """The channels along C, the planes of each, and a plane's height, width and colours."""
        view = Layout(self.axes).channels(np.broadcast_to(0, self.stack.shape))
        channels, *planes, height, width, colours = view.shape
        return channels, math.prod(planes), height, width, colours

    @property
    def sites(self) -> tuple[Region, ...]:
        """The parts of a plane that are cleaned apart."""
        return SITES if self.mosaic else (EVERYWHERE,)

    def places(self, number: int) -> Iterator[tuple[int, int, tuple[Any, ...]]]:
        """The channel and number of each plane in a frame, and its index in ``samples``."""
        counts, first_channel, first_plane = self.stack.shape[: self.stack.depth], 0, 0
        for letter, length, at in zip(self.axes, counts, _unravel(number, counts), strict=False):
            if letter == "C":
                first_channel = at
            else:
                first_plane = first_plane * length + at
        channels, *inner = self._in_frame
        for channel in range(channels):
            for plane, place in enumerate(np.ndindex(*inner), first_plane * math.prod(inner)):
                for own, site in enumerate(self.sites, (first_channel + channel) * len(self.sites)):
                    yield own, plane, (channel, *place, *site)

    def samples(self, frame: Image) -> Image:
        """A view of a frame as (channels, *planes, height, width, samples), alpha included."""
        return Layout(self.axes[self.stack.depth :]).samples(frame)

    def plane(self, number: int, frame: Image, index: tuple[Any, ...]) -> Image:
        """One (height, width, colours) plane of that frame; a masked array if any of it is void."""
        samples, colours = self.samples(frame)[index], self.shape[-1]
        values, void = samples[..., :colours], []
        if self.marks is not None:
            marks = self.marks[np.unravel_index(number, self.stack.shape[: self.stack.depth])]
            void.append(self.samples(marks)[index][..., :colours])
        if self.nodata is not None:
            void.append(_equal_to(values, self.nodata))
        if samples.shape[-1] > colours:
            void.append(samples[..., colours:] == 0)
        if not (void := [each for each in void if each.any()]):
            return values
        return np.ma.array(values, mask=np.broadcast_to(reduce(np.logical_or, void), values.shape))

    def read(
        self, channels: Sequence[int], planes: Sequence[int]
    ) -> Iterator[tuple[int, int, Image]]:
        """Those planes of those channels, with their numbers. Planes of one frame share a read."""
        wanted = [(*self.locate(c, plane), c, plane) for plane in planes for c in channels]
        groups = [(number, list(group)) for number, group in groupby(wanted, itemgetter(0))]
        with self.stack.frames([number for number, _ in groups]) as frames:
            for (number, group), frame in zip(groups, frames, strict=True):
                for _, index, channel, plane in group:
                    yield channel, plane, self.plane(number, frame, index)

    def read_all(self) -> Iterator[tuple[int, int, Image]]:
        """Every plane with its channel and its number, in one pass over the frames."""
        with self.stack.frames() as frames:
            for number, frame in enumerate(frames):
                for channel, plane, index in self.places(number):
                    yield channel, plane, self.plane(number, frame, index)

    @property
    def planes_in_frame(self) -> int:
        """How many planes one frame has, of all the channels."""
        return math.prod(self._in_frame) * len(self.sites)

    @cached_property
    def _in_frame(self) -> tuple[int, ...]:
        """How many channels along C one frame has, and the lengths of its axes of planes."""
        return self.samples(np.broadcast_to(0, self.stack.shape[self.stack.depth :])).shape[:-3]

    def locate(self, channel: int, plane: int) -> tuple[int, tuple[Any, ...]]:
        """The inverse of ``places``: a plane's frame, and its index there."""
        outer, inner = self.axes[: self.stack.depth], self._in_frame[1:]
        along_c, site = divmod(channel, len(self.sites))
        counts, (rest, place) = self.stack.shape[: len(outer)], divmod(plane, math.prod(inner))
        at = _unravel(rest, [n for n, letter in zip(counts, outer, strict=True) if letter != "C"])
        if "C" in outer:
            at.insert(outer.index("C"), along_c)
        number = sum(i * math.prod(counts[axis + 1 :]) for axis, i in enumerate(at))
        return number, (0 if "C" in outer else along_c, *_unravel(place, inner), *self.sites[site])


def _unravel(number: int, lengths: Sequence[int]) -> list[int]:
    return [int(index) for index in np.unravel_index(number, tuple(lengths))]


def check_nodata(nodata: Any) -> Any:
    """``nodata``, if it is a number or None."""
    if nodata is not None and (not isinstance(nodata, Real) or isinstance(nodata, bool)):
        raise InputError(f"nodata must be the number that marks missing values, not {nodata!r}.")
    return nodata


def asks_for_floats(dtype: Any) -> bool:
    """Whether the setting ``dtype`` is float32, and not None."""
    with suppress(TypeError, ValueError):
        if dtype is None or np.dtype(dtype) == np.float32:
            return dtype is not None
    raise InputError(f"dtype is 'float32', or None for the image's own type; not {dtype!r}.")


def spread_marks(ignore: Any, shape: Sequence[int], axes: str) -> Any:
    """A NumPy or Dask map of what to ignore, as booleans in the image's shape.

    It has that shape already, or that of the pixels without their samples, or of one plane.
    """
    if ignore.dtype.kind not in "buif":
        raise InputError(
            f"ignore is an array of booleans or numbers, not of {ignore.dtype}. "
            "To open a map, use read_image(path).pixels."
        )
    marks = ignore if ignore.dtype == bool else ignore != 0
    fitting: dict[tuple[int, ...], list[bool]] = {}
    for letters in (axes, axes.replace("S", ""), "YXS", "CYX", "YX"):
        kept = [letter in letters for letter in axes]
        fitting.setdefault(tuple(n for n, k in zip(shape, kept, strict=True) if k), kept)
    if marks.shape not in fitting:
        raise InputError(
            f"The map of what to ignore has shape {marks.shape}, and this image needs "
            f"{' or '.join(map(str, fitting))}."
        )
    index = tuple(slice(None) if is_kept else None for is_kept in fitting[marks.shape])
    return np.broadcast_to(marks[index], tuple(shape))


def with_own_mask(marks: Mask | None, image: Any) -> Mask | None:
    """``marks``, and the mask of ``image`` if it is a masked array."""
    if not (mask := np.ma.getmask(image)).any():
        return marks
    return np.asarray(mask if marks is None else marks | mask)


def masked_like(result: Image, image: Any, index: Any = ...) -> Image:
    """``result``, which is that part of ``image``, with its mask if it is a masked array."""
    if not isinstance(image, np.ma.MaskedArray):
        return result
    fill = image.fill_value if result.dtype == image.dtype else None
    return np.ma.array(result, mask=np.ma.getmaskarray(image)[index].copy(), fill_value=fill)


def _equal_to(values: Image, nodata: float) -> Mask:
    """Floats hold the marker only as nearly as their type can."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values == values.dtype.type(nodata)
    return values == (int(nodata) if float(nodata).is_integer() else nodata)
