"""An array that is read a frame at a time, so that it need never be in memory."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from denoise_lib.core.arrays import Image

Frames = Generator[Image, None, None]


@dataclass(frozen=True, eq=False)
class Stack:
    """The first ``depth`` axes count the frames, and the others are those of one frame."""

    shape: tuple[int, ...]
    dtype: np.dtype
    depth: int
    read: Callable[[Sequence[int]], Frames]
    """Yields the frames with these numbers, in this order. It may work ahead."""

    @classmethod
    def of(cls, image: "Image | Stack", depth: int = 0) -> "Stack":
        """``image`` if it is a stack already, and otherwise a stack of views of it."""
        if isinstance(image, Stack):
            return image
        counts = image.shape[:depth]

        def read(numbers: Sequence[int]) -> Frames:
            return (image[np.unravel_index(number, counts)] for number in numbers)

        return cls(image.shape, image.dtype, depth, read)

    @property
    def ndim(self) -> int:
        """How many axes there are in all."""
        return len(self.shape)

    @property
    def count(self) -> int:
        """How many frames there are."""
        return math.prod(self.shape[: self.depth])

    @property
    def nbytes(self) -> int:
        """The memory that all the frames together would take."""
        return math.prod(self.shape) * self.dtype.itemsize

    def frames(self, numbers: Sequence[int] | None = None) -> "closing[Frames]":
        """For a ``with`` block: those frames, or all. Work on them stops when the block ends."""
        return closing(self.read(range(self.count) if numbers is None else numbers))

    def frame(self, number: int) -> Image:
        """One frame, counted through all the leading axes."""
        with self.frames([number]) as frames:
            return next(frames)

    def __array__(self, dtype: object = None, copy: object = None) -> Image:
        """All of it, in memory."""
        if self.count == 1:
            return self.frame(0).reshape(self.shape)
        whole = np.empty((self.count, *self.shape[self.depth :]), self.dtype)
        with self.frames() as frames:
            for number, frame in enumerate(frames):
                whole[number] = frame
        return whole.reshape(self.shape)
