"""The threads that run tiles."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numba
from threadpoolctl import ThreadpoolController

from denoise_lib.pipeline.settings import check


def thread_count(threads: int | None) -> int:
    """``threads``, or else as many as this process has cores."""
    check(threads=threads)
    return threads or numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]


@contextmanager
def tile_pool(threads: int | None) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops the tiles still waiting when the block ends."""
    pool = ThreadPoolExecutor(thread_count(threads), initializer=serial_blas().limit)
    with serial_blas():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


class _SerialBlas:
    """Some libraries take a limit for each thread, and others one for the whole process.

    That one is set by the first caller and lifted by the last, through a thread that outlives
    both, since only the thread that set it may lift it. It is a daemon, so that Python can exit
    at whatever moment Ctrl-C comes.
    """

    def __init__(self) -> None:
        self.limit = partial(ThreadpoolController().limit, limits=1, user_api="blas")
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                is_set, self._lift = threading.Event(), threading.Event()
                self._keeper = threading.Thread(
                    target=self._keep, args=(is_set, self._lift), daemon=True
                )
                try:
                    self._keeper.start()
                    is_set.wait()
                except BaseException:
                    self._lift.set()
                    raise
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._lift.set()
                self._keeper.join()

    def _keep(self, is_set: threading.Event, lift: threading.Event) -> None:
        try:
            with self.limit():
                is_set.set()
                lift.wait()
        finally:
            is_set.set()


@cache
def serial_blas() -> _SerialBlas:
    """For a ``with`` block: keep BLAS to one thread, since the tiles take all the cores."""
    return _SerialBlas()
