"""The right to write some outputs, and the record of what they were made from.

The record is written before the outputs are moved into place, and holds their digests. So at
whatever moment a run dies, each file in the folder is either provably ours or someone else's.

Drafts lie in a scratch folder beside the outputs, with a lock that one run holds at a time. The
system lifts the lock when a process dies, so whatever its next holder finds there is abandoned,
but for a store that was begun under the same key.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import Field

from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import UNFINISHED, discard, writing
from denoise_lib.files.documents import file_digest
from denoise_lib.files.journal import Entry, Journal
from denoise_lib.files.permissions import Source
from denoise_lib.files.stores import is_store

RECORDS = ".denoise-lab"
"""The folder of records, inside the output folder."""

LOCK = "lock"
WAIT_SECONDS = 0.2
"""How long to wait for a lock before asking whether to go on."""

_held: set["Claim"] = set()
"""By this process."""


class Record(Entry):
    """Some outputs, which are about to be moved into place."""

    outputs: list[str]
    """Their digests."""
    earlier: list[str] = Field(default=[], exclude=True)
    """In a record of the first release, the digests of those that they replaced."""
    account: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Claim:
    """A claim on ``outputs``, which ``key`` determines. Without a folder, no record is kept."""

    outputs: Sequence[Path]
    key: str
    folder: Path | None
    overwrite: bool

    @property
    def scratch(self) -> Path:
        """Where the drafts lie while the claim is held."""
        first = self.outputs[0]
        return Path(os.path.realpath(first.parent), f".{_label(first.name)}{UNFINISHED}")

    @property
    def begun(self) -> Path:
        """A folder for work that outlives the run, so that the next can carry on with it."""
        return self.scratch / _label(self.key)

    @contextmanager
    def held(self, waiting: Callable[[], None] = lambda: None) -> Iterator["Claim"]:
        """Keep other runs off the outputs. While one is at them, wait, and call ``waiting``."""
        with ExitStack() as undo:
            lock = self._lock(waiting)
            undo.callback(_remove_if_empty, self.scratch)
            undo.callback(lock.release)
            undo.callback(self._leave)
            _held.add(self)
            self._sweep()
            yield self

    def account(self) -> dict[str, Any] | None:
        """What an earlier run said, if all the outputs are still as it left them."""
        records = self._records()
        digests = self._own_digests(records)
        return next((r.account for r in records if r.outputs[: len(digests)] == digests), None)

    def check(self) -> None:
        """Refuse to replace what is not ours, unless asked to."""
        ours = self._own_digests(self._records())
        for output, digest in zip(self.outputs, ours, strict=True):
            place = output.parent.resolve() / output.name
            if place.is_dir() and not is_store(place):
                raise FileError(f"{output} is a folder, so no file can be saved under that name.")
            if os.path.lexists(place) and not (digest or self.overwrite):
                other = ", and is not from this input, these settings and this version"
                raise FileError(
                    f"{output} already exists{other if self.folder else ''}. "
                    "Pass --overwrite to replace it."
                )

    @contextmanager
    def writing(
        self,
        sources: Sequence[Source],
        account: Callable[[], dict[str, Any]] = dict,
        begun: Path | None = None,
    ) -> Iterator[list[Any]]:
        """A draft for each output of a held claim. If the block ends well they take their places.

        ``account`` is asked what to record just before that, and may still raise to prevent it.
        ``begun`` is as for ``files.atomic.writing``.
        """

        def record(drafts: Sequence[Path]) -> None:
            told = account()
            self.check()  # again, since the work may have taken hours
            if path := self._path:
                if not self._records():
                    discard(path)  # it tells of another input, which others may have been let read
                digests = list(map(file_digest, drafts))
                entry = Record(key=self.key, outputs=digests, account=told)
                Journal(path, Record).record(entry, sources)

        with writing(
            *self.outputs, sources=sources, scratch=self.scratch, before_move=record, begun=begun
        ) as drafts:
            yield drafts

    @property
    def _path(self) -> Path | None:
        if self.folder is None:
            return None
        name = os.path.relpath(self.outputs[0], self.folder)
        return self.folder / RECORDS / f"{_label(name)}.json"

    def _sweep(self) -> None:
        for draft in self.scratch.glob("*"):
            if draft.name not in (LOCK, self.begun.name):
                with suppress(OSError):
                    discard(draft)

    def _leave(self) -> None:
        _held.discard(self)
        self._sweep()
        with suppress(OSError):
            (self.scratch / LOCK).unlink()
        _remove_if_empty(self.scratch)

    def _lock(self, waiting: Callable[[], None]) -> FileLock:
        lock = FileLock(self.scratch / LOCK, WAIT_SECONDS)
        while not lock.is_locked:
            try:
                self.scratch.mkdir(parents=True, exist_ok=True)
                with suppress(Timeout, FileNotFoundError):  # its last holder removes the folder
                    lock.acquire()
            except OSError as error:
                cause = error.strerror or error
                raise FileError(f"{self.outputs[0]} cannot be written: {cause}.") from error
            if not lock.is_locked:
                waiting()
        return lock

    def _records(self) -> list[Record]:
        with suppress(FileError):
            return Journal(self._path, Record).recall(self.key)
        return []

    def _own_digests(self, records: Sequence[Record]) -> list[str | None]:
        """The digest of each output that a record vouches for."""
        known = [digest for each in records for digest in each.outputs + each.earlier]
        found = (
            file_digest(path) if known and (path.is_file() or is_store(path)) else None
            for path in self.outputs
        )
        return [digest if digest in known else None for digest in found]


def abandon_drafts() -> None:
    """Remove the drafts of this process. It must then exit at once."""
    for claim in list(_held):
        claim._leave()


def _label(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:24]


def _remove_if_empty(folder: Path) -> None:
    """On Windows and NFS, an open lock keeps its folder from being removed."""
    with suppress(OSError):
        folder.rmdir()
