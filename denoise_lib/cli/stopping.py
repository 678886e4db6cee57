"""Stop a command promptly, and leave no draft behind.

An exception from a signal handler can land anywhere: inside a lock, a thread that is starting, or
the clean-up itself. So the work runs in a thread of its own, and the handler only takes a note.
"""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import TypeVar

import typer

from denoise_lib.cli.console import complain, progress_bar
from denoise_lib.core.errors import Cancelled
from denoise_lib.core.progress import Progress

INTERRUPTED = 130

SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

POLL_SECONDS = 0.1
GRACE_SECONDS = 1.0
"""Work that takes longer to notice, such as a filter on one whole picture, is cut short."""

T = TypeVar("T")


def run_stoppably(
    work: Callable[[Progress], T], label: str, farewell: Callable[[], str] = lambda: "Stopped."
) -> T:
    """Do ``work`` under a progress bar. After a signal, say ``farewell`` and exit."""
    from denoise_lib.cli.compiling import telling_of_compilation
    from denoise_lib.pipeline.batch.claim import abandon_drafts

    heard: list[int] = []
    with ExitStack() as handlers, telling_of_compilation(), ThreadPoolExecutor(1) as thread:
        for number in SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as nohup has it
                usual = signal.signal(number, lambda number, _: heard.append(number))
                handlers.callback(signal.signal, number, usual)
        with suppress(OSError), progress_bar(label) as bar:  # after SIGHUP there is no terminal

            def progress(share: float) -> None:
                if heard:
                    raise Cancelled
                bar(share)

            future: Future[T] = thread.submit(work, progress)
            while not (heard or future.done()):
                wait([future], POLL_SECONDS)
            wait([future], GRACE_SECONDS)
        if not heard:
            return future.result()
        with suppress(OSError):
            complain(farewell())
        if not future.done():
            abandon_drafts()
            os._exit(INTERRUPTED)
    raise typer.Exit(INTERRUPTED)
