"""Run trials in other processes: those of this machine, or a Dask scheduler's."""

import multiprocessing
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import cloudpickle
from pebble import ProcessExpired, ProcessPool

from denoise_lib.bench.trial import Trial, Verdict, run_trial
from denoise_lib.core.errors import InputError

CRASHED = Verdict(error="The method crashed its process, or ran out of memory.")

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """Somewhere to send trials."""

    submit: Callable[[bytes], Future[Verdict]]
    count: Callable[[], int]
    crash: type[Exception]
    """What a trial raises if it has killed its worker."""

    def run(
        self,
        trials: Iterator[tuple[T, Trial]],
        modules: Collection[str],
        finish: Callable[[T, Verdict], None],
    ) -> None:
        """Keep each worker busy, and pass each trial's tag and verdict to ``finish``."""
        running: dict[Future[Verdict], T] = {}
        while True:
            for tag, trial in islice(trials, max(max(self.count(), 1) - len(running), 0)):
                running[self.submit(_pack(trial, modules))] = tag
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                has_crashed = isinstance(future.exception(), self.crash)
                finish(running.pop(future), CRASHED if has_crashed else future.result())


@contextmanager
def on_this_machine(count: int) -> Iterator[Workers]:
    """Nothing listens on a port, and a crash costs only the trial that caused it."""
    context = multiprocessing.get_context("spawn")
    (probe := context.Process()).start()  # the pool would restart a failing worker for ever
    probe.join()
    if probe.exitcode:
        raise InputError(
            'A worker cannot start. In a script, run the study under if __name__ == "__main__".'
        )
    pool = ProcessPool(count, context=context)  # type: ignore[arg-type]
    try:
        yield Workers(lambda data: pool.schedule(_run, [data]), lambda: count, ProcessExpired)
    finally:
        pool.stop()
        pool.join()


@contextmanager
def on_cluster(scheduler: str) -> Iterator[Workers]:
    """What a dying worker takes with it, Dask runs again elsewhere."""
    from distributed import KilledWorker  # Dask takes a second to import

    from denoise_lib.pipeline.batch.cluster import check_workers, connect

    with connect(scheduler) as client:
        check_workers(client)
        executor = client.get_executor(pure=False)
        yield Workers(
            lambda data: executor.submit(_run, data), lambda: len(client.nthreads()), KilledWorker
        )


def _pack(trial: Trial, modules: Collection[str]) -> bytes:
    """A trial with the code of the user's ``modules``, so that a worker needs no copy of them."""
    with ExitStack() as stack:
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return cloudpickle.dumps(trial)
        except Exception as error:  # the user's objects decide how they are copied
            raise InputError(
                f"The method {trial.entry.label} cannot be sent to a worker ({error}). "
                "Run the study without workers."
            ) from error


def _run(packed: bytes) -> Verdict:
    try:
        trial = cloudpickle.loads(packed)
    except ImportError as error:
        return Verdict(error=f"The worker lacks a package: {error}.")
    return run_trial(trial)
