"""Do pieces of work that lead to others: here, or on an executor's workers."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from denoise_lib.core.errors import FileError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.pipeline.batch.claim import WAIT_SECONDS

MOST_UNDER_WAY = 512


class Work(NamedTuple):
    """``call`` may run anywhere. ``then`` takes its result here, and gives the next work."""

    call: Callable[[Progress], Any]
    then: Callable[[Any], Iterable["Work"]]
    size: int = 0


@dataclass(frozen=True)
class Crew:
    """Without an executor, the calling thread. Workers call ``progress``, which may stop them."""

    executor: Executor | None = None
    progress: Progress = silent

    def run(self, works: Iterable[Work], advance: Progress, paths: Sequence[Path]) -> None:
        """Do it all, and what follows from a work before any new one.

        ``advance`` is told how much of the work under way is done, by its size; it may raise.
        ``paths`` are what the workers must see.
        """
        left: list[Iterator[Work]] = [iter(works)]
        running: dict[Future[Parcel], Work] = {}
        try:
            while left or running:
                advance(0)
                if not left or len(running) >= MOST_UNDER_WAY:
                    ended = wait(running, WAIT_SECONDS, FIRST_COMPLETED).done
                    for future in sorted(ended, key=lambda each: bool(each.exception())):
                        left.append(iter(running.pop(future).then(future.result().content)))
                elif not (work := next(left[-1], None)):
                    left.pop()
                elif self.executor:
                    call = Parcel(work.call)
                    running[self.executor.submit(_on_worker, call, self.progress, paths)] = work
                else:
                    result = work.call(partial(_scaled, advance, work.size))
                    left.append(iter(work.then(result)))
        finally:
            for future in running:
                future.cancel()


def _scaled(advance: Progress, size: int, share: float) -> None:
    advance(share * size)


class Parcel:
    """Carries anything, closures too, between processes. It is packed once, and only if it goes."""

    def __init__(self, content: Any = None, packed: bytes | None = None) -> None:
        vars(self).update({"packed": packed} if packed else {"content": content})

    @cached_property
    def content(self) -> Any:
        """What it carries."""
        return cloudpickle.loads(zlib.decompress(self.packed))

    @cached_property
    def packed(self) -> bytes:
        """Compressed, since maps of bad pixels are large and nearly empty."""
        _Packer(stream := BytesIO()).dump(self.content)
        return zlib.compress(stream.getbuffer(), 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (None, self.packed)


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A map that is spread over a stack's planes goes as one plane."""
        if type(value) is np.ndarray and value.size > 1:
            least = value[tuple(slice(None if stride else 1) for stride in value.strides)]
            if least.size < value.size:
                return np.broadcast_to, (least.copy(), value.shape)
        return super().reducer_override(value)


def _on_worker(call: Parcel, progress: Progress, paths: Sequence[Path]) -> Parcel:
    for path in paths:
        if not path.exists():  # a store's missing chunks would be read as blank
            raise FileError(f"A worker does not see {path}. Put it on a disk that all share.")
    return Parcel(call.content(progress))
