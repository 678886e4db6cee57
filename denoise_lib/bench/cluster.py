"""Run trials on a Dask scheduler's workers."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import TypeVar

from distributed import Client, Future, KilledWorker, as_completed

from denoise_lib.bench.processes import CRASHED, pack, unpack_and_run
from denoise_lib.bench.trial import Trial, Verdict

T = TypeVar("T")


def run_on_cluster(
    client: Client,
    trials: Iterator[tuple[T, Trial]],
    modules: Collection[str],
    finish: Callable[[T, Verdict], None],
) -> None:
    """Like ``run_in_processes``. What a dying worker takes with it, Dask runs again elsewhere."""
    running: dict[Future, T] = {}
    arrivals = as_completed(loop=client.loop)

    def top_up() -> None:
        room = max(len(client.nthreads()), 1) - len(running)
        for tag, trial in islice(trials, max(room, 0)):
            future = client.submit(unpack_and_run, pack(trial, modules), pure=False)
            running[future] = tag
            arrivals.add(future)

    top_up()
    for future in arrivals:
        try:
            verdict = future.result()
        except KilledWorker:
            verdict = CRASHED
        finish(running.pop(future), verdict)
        top_up()
