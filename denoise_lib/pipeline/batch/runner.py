"""Clean files and folders: each comes back in its own form, and none stops the others."""

import os
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from typing import Any

from pydantic import ValidationError

from denoise_lib.core.errors import Cancelled, DenoiseError, FileError, InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.files.documents import Document
from denoise_lib.files.images import ImageFile, check_writable, open_image, write_stream
from denoise_lib.pipeline.batch.claim import WAIT_SECONDS, Claim
from denoise_lib.pipeline.batch.file_job import Account, FileJob, as_written
from denoise_lib.pipeline.batch.paths import Task, list_tasks
from denoise_lib.pipeline.batch.source import WatchedFile
from denoise_lib.pipeline.recipe import Recipe


class Cleaned(Document):
    """What was found in a file, and what was done."""

    digest: str
    """The SHA-256 of the input."""
    series: tuple[Account, ...]
    notes: tuple[str, ...]
    """What had to be stored differently or left out."""
    is_earlier: bool = False
    """Whether an earlier run had done the work."""


@dataclass(frozen=True)
class Failed:
    """One line that names the file and the cause."""

    reason: str


Outcome = Cleaned | Failed


class Batch:
    """Files to clean by one recipe. Making one checks the settings and the names.

    ``reports`` are further files that the caller is to write, whose names must not clash.
    """

    def __init__(
        self,
        inputs: Sequence[str | Path],
        output: str | Path,
        recipe: Recipe | None = None,
        *,
        overwrite: bool = False,
        masks: bool = False,
        reports: Sequence[Path] = (),
    ) -> None:
        self.recipe, self.overwrite = recipe or Recipe(), overwrite
        self.recipe.planner()  # so that a typo is reported once, and not for each file
        self.recipe.job_arguments()
        also_read, as_floats = list(self.recipe.files.values()), bool(self.recipe.dtype)
        listing = list_tasks(inputs, output, masks, reports, also_read, as_floats)
        self.tasks, self.skipped, self.folder = listing.tasks, listing.skipped, listing.folder
        self.inputs = [Path(os.path.realpath(path)) for path in inputs]
        self.stamp = self.recipe.digest()
        self._cleaner = _Cleaner(self.recipe, self.stamp, self.folder, overwrite)

    def run(
        self,
        progress: Progress = silent,
        executor: Executor | None = None,
        worker_progress: Progress = silent,
    ) -> Iterator[tuple[Task, Outcome]]:
        """Do the tasks here, or on an executor that sees the same files, and yield each as it ends.

        A task is skipped if the record shows that its outputs are from this input, recipe and code.
        ``worker_progress`` is called on the executor, with the share done of one file.
        """
        sizes = {task: _size(task.source) for task in self.tasks}
        done, total = 0, sum(sizes.values())

        def advance(task: Task, share: float) -> None:
            progress((done + share * sizes[task]) / total)

        here = ((task, self._cleaner(task, partial(advance, task))) for task in self.tasks)
        there = executor and self._elsewhere(
            executor, worker_progress, lambda: progress(done / total)
        )
        with closing(there or here) as outcomes:
            for task, outcome in outcomes:
                done += sizes[task]
                yield task, outcome
                progress(done / total)

    def _elsewhere(
        self, executor: Executor, progress: Progress, waiting: Callable[[], None]
    ) -> Generator[tuple[Task, Outcome], None, None]:
        """Workers have other working folders, and each of their threads takes a file."""
        files = {name: path.absolute() for name, path in self.recipe.files.items()}
        folder = self.folder and self.folder.absolute()
        recipe = self.recipe.with_options(threads=self.recipe.threads or 1, **files)
        cleaner = replace(self._cleaner, recipe=recipe, folder=folder)
        futures = {executor.submit(cleaner, task.absolute(), progress): task for task in self.tasks}
        try:
            for future in _as_completed(futures, waiting):
                task = futures[future]
                if error := future.exception():
                    yield task, Failed(f"{task.source} was lost with its worker: {error}")
                elif isinstance(future.result(), Cleaned) and not _is_there(task.target):
                    yield task, Failed(f"{task.target} went to a disk that is not shared.")
                else:
                    yield task, future.result()
        finally:
            for future in futures:
                future.cancel()


def _as_completed(
    futures: Collection[Future[Outcome]], waiting: Callable[[], None]
) -> Iterator[Future[Outcome]]:
    """Each future as it ends. ``waiting`` is called in between, and may raise."""
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    while left:
        try:
            yield ended.get(timeout=WAIT_SECONDS)
            left -= 1
        except Empty:
            waiting()


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size + 1
    return 1


def _is_there(path: Path) -> bool:
    with suppress(OSError):
        os.scandir(path.parent).close()  # a network disk then forgets that it was absent
    return path.exists()


@dataclass(frozen=True)
class _Cleaner:
    """Small enough to travel with each task."""

    recipe: Recipe
    stamp: str
    folder: Path | None
    overwrite: bool

    def __call__(self, task: Task, progress: Progress = silent) -> Outcome:
        try:
            return self._clean(task, progress)
        except Cancelled:
            raise
        except FileError as error:
            return Failed(str(error))
        except Exception as error:  # whatever one file does, the rest of the batch goes on
            cause = error if isinstance(error, DenoiseError) else repr(error)
            return Failed(f"{task.source} cannot be cleaned: {cause}")

    def _clean(self, task: Task, progress: Progress) -> Cleaned:
        source, waiting = WatchedFile(task.source), partial(progress, 0.0)
        if self.folder and any(map(os.path.lexists, task.outputs)):
            with self._claim(task, source).held(waiting) as claim:
                if earlier := _earlier(claim):
                    return earlier
        with open_image(task.source) as file:  # its header may refuse it before all of it is read
            check_writable(as_written(file, self.recipe), task.target)
            with self._claim(task, source).held(waiting) as claim:
                return _earlier(claim) or self._write(task, source, file, claim, progress)

    def _claim(self, task: Task, source: WatchedFile) -> Claim:
        return Claim(task.outputs, f"{source.digest} {self.stamp}", self.folder, self.overwrite)

    def _write(
        self, task: Task, source: WatchedFile, file: ImageFile, claim: Claim, progress: Progress
    ) -> Cleaned:
        def account() -> dict[str, Any]:
            source.check()
            if self.recipe.digest() != self.stamp:
                names = " or ".join(map(str, self.recipe.files.values())) or "Denoise Lab"
                raise InputError(f"{names} changed after the run began. Run again.")
            progress(1.0)
            return cleaned.model_dump()

        with (
            claim.writing([source.status], account) as streams,
            TemporaryFile(dir=claim.scratch) if task.mask else nullcontext() as spool,
        ):
            job = FileJob(file, self.recipe, progress, spool)
            notes = write_stream(streams[0], job.result(), task.target)
            if task.mask:
                write_stream(streams[1], job.masks(), task.mask)
            cleaned = Cleaned(digest=source.digest, series=job.accounts(), notes=tuple(notes))
        return cleaned


def _earlier(claim: Claim) -> Cleaned | None:
    """The work of an earlier run, if it stands. Otherwise the outputs must be free to write."""
    with suppress(ValidationError):
        return Cleaned.model_validate(claim.account()).model_copy(update={"is_earlier": True})
    claim.check()
    return None
