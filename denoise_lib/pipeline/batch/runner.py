"""Clean files and folders: each comes back in its own form, and none stops the others."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pydantic import ValidationError

from denoise_lib.core.errors import Cancelled, DenoiseError, FileError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.files.documents import Document
from denoise_lib.files.images import check_writable, open_image, write_stream
from denoise_lib.pipeline.batch.file_job import Account, FileJob
from denoise_lib.pipeline.batch.ledger import Claim, file_digest
from denoise_lib.pipeline.batch.paths import Task, list_tasks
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
        self.recipe.defect_map()
        listing = list_tasks(inputs, output, masks, reports, list(self.recipe.files.values()))
        self.tasks, self.skipped, self.folder = listing.tasks, listing.skipped, listing.folder
        self.inputs = [Path(os.path.realpath(path)) for path in inputs]
        self.stamp = self.recipe.digest()
        self._cleaner = _Cleaner(self.recipe, self.stamp, self.folder, overwrite)

    def run(
        self, progress: Progress = silent, executor: Executor | None = None
    ) -> Iterator[tuple[Task, Outcome]]:
        """Do the tasks here, or on an executor that sees the same files, and yield each as it ends.

        A task is skipped if the record shows that its outputs are from this input and recipe.
        """
        sizes = {task: _size(task.source) for task in self.tasks}
        done, total = 0, sum(sizes.values())

        def advance(task: Task, share: float) -> None:
            progress((done + share * sizes[task]) / total)

        here = ((task, self._cleaner(task, partial(advance, task))) for task in self.tasks)
        for task, outcome in self._elsewhere(executor) if executor else here:
            done += sizes[task]
            progress(done / total)
            yield task, outcome

    def _elsewhere(self, executor: Executor) -> Iterator[tuple[Task, Outcome]]:
        """Workers have other working folders, and each of their threads takes a file."""
        files = {name: path.absolute() for name, path in self.recipe.files.items()}
        folder = self.folder and self.folder.absolute()
        cleaner = replace(
            self._cleaner, recipe=self.recipe.with_options(**files), folder=folder, threads=1
        )
        futures = {executor.submit(cleaner, task.absolute()): task for task in self.tasks}
        try:
            for future in as_completed(futures):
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
    threads: int | None = None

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
        digest = ""
        if self.folder and any(map(os.path.lexists, task.outputs)):
            digest = file_digest(task.source)
            claim = self._claim(task, digest)
            with suppress(ValidationError):
                earlier = Cleaned.model_validate(claim.account)
                claim.tidy()
                return earlier.model_copy(update={"is_earlier": True})
            claim.check()
        with open_image(task.source) as file:  # its header may refuse it before all of it is read
            check_writable(file, task.target)
            digest = digest or file_digest(task.source)
            claim, account = self._claim(task, digest), dict[str, Any]()
            claim.check()
            with (
                claim.writing(account) as streams,
                TemporaryFile(dir=claim.scratch) if task.mask else nullcontext() as spool,
            ):
                treat, defects = self.recipe.planner(), self.recipe.defect_map()
                job = FileJob(file, treat, defects, progress, self.threads, spool)
                notes = write_stream(streams[0], job.result(), task.target)
                if task.mask:
                    write_stream(streams[1], job.masks(), task.mask)
                cleaned = Cleaned(digest=digest, series=job.accounts(), notes=tuple(notes))
                account.update(cleaned.model_dump())
        return cleaned

    def _claim(self, task: Task, digest: str) -> Claim:
        return Claim(task.outputs, f"{digest} {self.stamp}", self.folder, self.overwrite)
