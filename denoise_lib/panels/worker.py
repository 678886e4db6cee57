"""Run a panel's work off the kernel's loop, and show its progress and errors in one place."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import traitlets
from IPython import get_ipython

from denoise_lib.core.errors import Cancelled, DenoiseError
from denoise_lib.panels.assets import Scripted, script

T = TypeVar("T")

PROGRESS_SECONDS = 0.1
"""The least time between two updates of the progress bar."""


class Task:
    """One request, as its work sees it. It is also that work's progress callback."""

    def __init__(
        self, worker: "Worker", label: str, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        self.worker, self.label, self.loop = worker, label, loop
        self.superseded = self.cancelled = self.failed = False
        self._reported = 0.0

    def __call__(self, share: float) -> None:
        """Report progress, and stop here if the result is no longer wanted."""
        if self.superseded or self.cancelled:
            raise Cancelled
        if self.label and time.monotonic() - self._reported > PROGRESS_SECONDS:
            self._reported = time.monotonic()
            self.post(self.worker.set_trait, "share", float(share))

    def post(self, show: Callable[..., object], *values: Any) -> None:
        """Call ``show(*values)`` on the kernel's loop, the only place to touch widgets."""
        self.on_loop(self.attempt, lambda: self.cancelled or show(*values))

    def on_loop(self, call: Callable[..., object], *values: Any) -> None:
        """Like ``post``, whatever has become of the request."""
        if self.loop:
            self.loop.call_soon_threadsafe(call, *values)
        else:
            call(*values)

    def attempt(self, call: Callable[[], object]) -> None:
        """The one place where a panel's exceptions are caught."""
        try:
            call()
        except Cancelled:
            pass
        except Exception as error:
            self.failed = True
            if not (self.superseded or self.cancelled):
                self.on_loop(self.worker.set_trait, "error", _in_words(error))
            if not isinstance(error, DenoiseError):
                if not self.loop:
                    raise  # so that a test or a notebook cell fails
                logging.getLogger(__name__).exception("A panel's work failed")


class Worker(Scripted):
    """Runs a panel's requests. As a widget, it shows their progress and their errors."""

    _esm = script("status")
    error = traitlets.Unicode().tag(sync=True)
    label = traitlets.Unicode().tag(sync=True)
    share = traitlets.Float().tag(sync=True)
    busy = traitlets.Bool().tag(sync=True)
    unsaved = traitlets.Bool(help="Whether to warn before the page is left.").tag(sync=True)
    failed = traitlets.Bool(help="Whether the main lane's last request failed.")

    def __init__(self) -> None:
        super().__init__()
        self._threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        self._tasks: dict[Task, str] = {}
        self.on_msg(lambda *_: self.cancel())

    def submit(
        self,
        work: Callable[[Task], T],
        show: Callable[[T], object],
        *,
        lane: str = "main",
        label: str = "",
    ) -> None:
        """Run ``work(task)`` in a thread, then ``show(result)`` on the loop.

        In each ``lane`` the latest request wins: waiting ones are skipped, and a running one
        stops when it next reports progress. If it ends first it is still shown, so that a picture
        follows a dragged slider. A ``label`` brings a progress bar with a Cancel button.

        Without a loop all this happens before returning. So it does in the main lane when a
        notebook cell made the request, so that the cell can use the result.
        """
        for earlier in self._in_lane(lane):
            earlier.superseded = True
        task = Task(self, label, None if lane == "main" and _in_cell() else _running_loop())
        self._tasks[task] = lane
        self.error = ""
        self._show_state()

        def run() -> None:
            try:
                if not (task.superseded or task.cancelled):
                    task.attempt(lambda: task.post(show, work(task)))
            finally:
                task.on_loop(self._forget, task)

        if task.loop:
            self._threads[lane].submit(run)
        else:
            run()

    def cancel(self, lane: str | None = None) -> None:
        """Stop one lane, or else all that has a progress bar. Nothing more of it is shown."""
        for task in self._in_lane(lane) if lane else [task for task in self._tasks if task.label]:
            task.cancelled = True
        self._show_state()

    def fail(self, error: DenoiseError) -> None:
        """A request that cannot even be made counts as a failure of the main lane."""
        self.cancel("main")
        self.error, self.failed = str(error), True

    def is_working(self, lane: str) -> bool:
        """Whether a request of that lane is still to be shown."""
        return any(not task.cancelled for task in self._in_lane(lane))

    def guard(self, callback: Callable[..., object]) -> Callable[..., None]:
        """Wrap a quick callback, so that its errors show in the panel too."""
        return lambda *values: Task(self, "", None).attempt(lambda: callback(*values))

    def _in_lane(self, lane: str) -> list[Task]:
        return [task for task, its_lane in self._tasks.items() if its_lane == lane]

    def _forget(self, task: Task) -> None:
        if self._tasks.pop(task) == "main" and not (task.superseded or task.cancelled):
            self.failed = task.failed
        self._show_state()

    def _show_state(self) -> None:
        wanted = [task for task in self._tasks if not task.cancelled]
        label = next((task.label for task in reversed(wanted) if task.label), "")
        with self.hold_sync():
            if label != self.label:
                self.label, self.share = label, 0.0
            self.busy = bool(wanted)


def _in_words(error: Exception) -> str:
    if isinstance(error, DenoiseError):
        return str(error)
    return f"Something went wrong ({type(error).__name__}: {error})."


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _in_cell() -> bool:
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and kernel.get_parent().get("msg_type") == "execute_request"
