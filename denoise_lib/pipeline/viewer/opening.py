"""Open a file that lies on this machine, to look at it. It may be far larger than memory."""

import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.images import ImageFile, open_image, read_image
from denoise_lib.pipeline.batch import windows

HELD_BYTES = 1_000_000_000
"""The planes of a larger file stay on disk."""


def open_for_viewing(path: Path) -> ImageFile:
    """All of a small file. A large one stays open as long as the result is in use, and any thread
    may read its planes; of those that go by windows it gives the middle."""
    with ExitStack() as opened:
        series = opened.enter_context(open_image(path)).series
        if sum(each.pixels.nbytes for each in series) <= HELD_BYTES:
            return read_image(path)
        lock = threading.Lock()
        first, *others = (_in_turn(_viewable(each), lock) for each in series)
        file = replace(first, others=tuple(others))
        weakref.finalize(file, opened.pop_all().close)
        return file


def _viewable(file: ImageFile) -> ImageFile:
    if not windows.is_cut(file):
        return file
    (part, (rows, columns)), (height, width) = windows.middle(file), file.pixels.shape[-2:]
    place = f"from row {rows.start}, column {columns.start} of {width} × {height}"
    return replace(part, name=f"{file.name} {place}".strip())


def _in_turn(file: ImageFile, lock: threading.Lock) -> ImageFile:
    """All the series share one place in the file."""
    if not isinstance(stack := file.pixels, Stack):
        return file

    def read(numbers: Sequence[int]) -> Frames:
        for number in numbers:
            with lock:
                frame = stack.frame(number)
            yield frame

    return replace(file, pixels=replace(stack, read=read))
