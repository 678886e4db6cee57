"""Clean files and folders: each comes back in its own form, and none stops the others."""

import os
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from typing import Any

from pydantic import ValidationError

from denoise_lib.core.errors import Cancelled, DenoiseError, FileError, InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.files import stores
from denoise_lib.files.atomic import discard
from denoise_lib.files.documents import Document
from denoise_lib.files.images import ImageFile, check_writable, open_image, write_stream
from denoise_lib.pipeline.batch.claim import WAIT_SECONDS, Claim
from denoise_lib.pipeline.batch.crew import Crew
from denoise_lib.pipeline.batch.file_job import Account, FileJob, as_written
from denoise_lib.pipeline.batch.paths import Task, list_tasks
from denoise_lib.pipeline.batch.sequence import FileSequence, numbered
from denoise_lib.pipeline.batch.source import WatchedFile
from denoise_lib.pipeline.batch.store_job import StoreJob, goes_by_regions, resumable
from denoise_lib.pipeline.recipe import Recipe

STORES_AT_ONCE = 32
"""Whose regions are being handed to an executor."""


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

    ``reports`` are further files that the caller is to write, whose names must not clash. With
    ``sequence``, the numbered files of a folder are the frames of one series.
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
        sequence: bool = False,
    ) -> None:
        self.recipe, self.overwrite = recipe or Recipe(), overwrite
        self.recipe.planner()  # so that a typo is reported once, and not for each file
        self.recipe.job_arguments()
        also_read, as_floats = list(self.recipe.files.values()), bool(self.recipe.dtype)
        listing = list_tasks(inputs, output, masks, reports, also_read, as_floats)
        self.tasks, self.skipped, self.folder = listing.tasks, listing.skipped, listing.folder
        self._groups = numbered(self.tasks) if sequence else [[task] for task in self.tasks]
        if sequence and len(self._groups) == len(self.tasks) > 1:
            raise FileError(
                "--sequence needs files of one folder whose names differ only in their numbers, "
                "such as frame1.tif and frame2.tif, and there are none. Leave it out."
            )
        self.tasks = [task for group in self._groups for task in group]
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
        ``worker_progress`` is called on the executor, with the share done of one file or region.
        """
        sizes = {task: _size(task.source) for task in self.tasks}
        done, total = 0, sum(sizes.values())

        def advance(task: Task, share: float) -> None:
            progress((done + share * sizes[task]) / total)

        def here() -> Generator[tuple[Task, Outcome], None, None]:
            for group in self._groups:
                yield from self._cleaner.together(group, advance)

        there = executor and self._elsewhere(
            Crew(executor, worker_progress),
            lambda shares: progress((done + sum(sizes[t] * s for t, s in shares)) / total),
        )
        with closing(there or here()) as outcomes:
            for task, outcome in outcomes:
                done += sizes[task]
                yield task, outcome
                progress(done / total)

    def _elsewhere(
        self, crew: Crew, waiting: Callable[[list[tuple[Task, float]]], None]
    ) -> Generator[tuple[Task, Outcome], None, None]:
        """Workers have other working folders, and each of their threads takes a file or a region.

        A sequence goes to one of them. A store is led from a thread here, and ``waiting`` is told
        how far each such has got.
        """
        files = {name: path.absolute() for name, path in self.recipe.files.items()}
        folder = self.folder and self.folder.absolute()
        recipe = self.recipe.with_options(threads=self.recipe.threads or 1, **files)
        cleaner = replace(self._cleaner, recipe=recipe, folder=folder)
        shares: dict[Task, float] = {}
        leaders, is_over = ThreadPoolExecutor(STORES_AT_ONCE), threading.Event()

        def follow(task: Task, share: float) -> None:
            if is_over.is_set():
                raise Cancelled
            shares[task] = share

        def submit(group: Sequence[Task]) -> Future[list[Outcome]]:
            assert crew.executor
            first, tasks = group[0], [task.absolute() for task in group]
            if stores.is_store(first.source) and stores.names_store(first.target) and not tasks[1:]:
                return leaders.submit(cleaner, tasks, partial(follow, first), crew)
            return crew.executor.submit(cleaner, tasks, crew.progress)

        futures = {submit(group): group for group in self._groups}
        try:
            for future in _as_completed(futures, lambda: waiting(list(shares.copy().items()))):
                for n, task in enumerate(futures[future]):
                    shares.pop(task, None)
                    if error := future.exception():
                        yield task, Failed(f"{task.source} was lost with its worker: {error}")
                    elif isinstance(future.result()[n], Cleaned) and not _is_there(task.target):
                        yield task, Failed(f"{task.target} went to a disk that is not shared.")
                    else:
                        yield task, future.result()[n]
        finally:
            is_over.set()
            for future in futures:
                future.cancel()
            leaders.shutdown()


def _as_completed(
    futures: Collection[Future[Any]], waiting: Callable[[], None]
) -> Iterator[Future[Any]]:
    """Each future as it ends. ``waiting`` is called in between, and may raise."""
    ended: SimpleQueue[Future[Any]] = SimpleQueue()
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
        files = stores.files_in(path) if stores.is_store(path) else [path]
        return sum(each.stat().st_size for each in files) + 1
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
    sequence: FileSequence | None = None
    """That its file belongs to."""

    def __call__(
        self, tasks: Sequence[Task], progress: Progress, crew: Crew | None = None
    ) -> list[Outcome]:
        return [outcome for _, outcome in self.together(tasks, lambda _, s: progress(s), crew)]

    def together(
        self,
        tasks: Sequence[Task],
        progress: Callable[[Task, float], None],
        crew: Crew | None = None,
    ) -> Iterator[tuple[Task, Outcome]]:
        """One file, or those of a sequence."""
        with ExitStack() as ends:
            cleaner = self
            if len(tasks) > 1:
                sequence = FileSequence(tasks, self.recipe, partial(progress, tasks[0], 0.0))
                cleaner = replace(self, sequence=ends.enter_context(closing(sequence)))
            for task in tasks:
                yield task, cleaner._attempt(task, partial(progress, task), crew or Crew())

    def _attempt(self, task: Task, progress: Progress, crew: Crew) -> Outcome:
        try:
            return self._clean(task, progress, crew)
        except Cancelled:
            raise
        except FileError as error:
            return Failed(str(error))
        except Exception as error:  # whatever one file does, the rest of the batch goes on
            cause = error if isinstance(error, DenoiseError) else repr(error)
            return Failed(f"{task.source} cannot be cleaned: {cause}")

    def _clean(self, task: Task, progress: Progress, crew: Crew) -> Cleaned:
        source = self.sequence.source(task.source) if self.sequence else WatchedFile(task.source)
        waiting = partial(progress, 0.0)
        if self.folder and any(map(os.path.lexists, task.outputs)):
            with self._claim(task, source).held(waiting) as claim:
                if earlier := _earlier(claim):
                    return earlier
        with open_image(task.source) as file:  # its header may refuse it before all of it is read
            check_writable(as_written(file, self.recipe), task.target)
            with self._claim(task, source).held(waiting) as claim:
                return _earlier(claim) or self._write(task, source, file, claim, progress, crew)

    def _claim(self, task: Task, source: WatchedFile) -> Claim:
        key = f"{source.digest} {self.stamp}" + (
            f" {self.sequence.digest}" if self.sequence else ""
        )
        return Claim(task.outputs, key, self.folder, self.overwrite)

    def _write(
        self,
        task: Task,
        source: WatchedFile,
        file: ImageFile,
        claim: Claim,
        progress: Progress,
        crew: Crew,
    ) -> Cleaned:
        def account() -> dict[str, Any]:
            source.check()
            if self.recipe.digest() != self.stamp:
                names = " or ".join(map(str, self.recipe.files.values())) or "Denoise Lab"
                raise InputError(f"{names} changed after the run began. Run again.")
            progress(1.0)
            return cleaned.model_dump()

        job: FileJob | StoreJob
        sequence = self.sequence
        frame = sequence.cleaning(task.source, progress) if sequence else None
        by_regions = not frame and goes_by_regions(file, task, self.recipe)
        statuses = sequence.statuses if sequence and frame else [source.status]
        with ExitStack() as ends:
            begun = ends.enter_context(resumable(claim.begun)) if by_regions else None
            streams = ends.enter_context(claim.writing(statuses, account, begun))
            if begun:
                job = StoreJob(file, self.recipe, begun, progress, crew)
                notes = job.write()
            else:
                spool = ends.enter_context(TemporaryFile(dir=claim.scratch)) if task.mask else None
                job = FileJob(file, self.recipe, progress, spool, frame)
                notes = write_stream(streams[0], job.result(), task.target)
            if task.mask:
                write_stream(streams[1], job.masks(), task.mask)
            notes += [sequence.note(task.source)] if sequence else []
            cleaned = Cleaned(digest=source.digest, series=job.accounts(), notes=tuple(notes))
        return cleaned


def _earlier(claim: Claim) -> Cleaned | None:
    """The work of an earlier run, if it stands. Otherwise the outputs must be free to write."""
    with suppress(ValidationError):
        cleaned = Cleaned.model_validate(claim.account())
        discard(claim.begun)  # that run may have died at its very end
        return cleaned.model_copy(update={"is_earlier": True})
    claim.check()
    return None
