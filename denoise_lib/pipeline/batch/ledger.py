"""The right to write some outputs, and the record of what they were made from.

The record is written before the outputs are moved into place, and holds their digests. So at
whatever moment a run dies, each file in the folder is either provably ours or someone else's.

Drafts lie in a scratch folder beside the outputs, with a lock that one run holds at a time. The
system lifts the lock when a process dies, so whatever its next holder finds there is abandoned.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from filelock import FileLock, Timeout

from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import UNFINISHED, discard, writing
from denoise_lib.files.documents import (
    MAX_ARRAY_BYTES,
    Document,
    file_digest,
    parse_json,
    read_limited,
)
from denoise_lib.files.permissions import Source
from denoise_lib.files.stores import is_store

RECORDS = ".denoise-lab"
"""The folder of records, inside the output folder."""

LOCK = "lock"
WAIT_SECONDS = 0.2
"""How long to wait for a lock before asking whether to go on."""

_in_use: set[Path] = set()
"""The scratch folders of this process."""


class Record(Document):
    """What some outputs were made from."""

    format: Literal[1] = 1
    key: str
    outputs: list[str]
    earlier: list[str]
    """The digests of those that were about to be replaced, and had the same key."""
    account: dict[str, Any]


@dataclass(frozen=True)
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

    @contextmanager
    def held(self, waiting: Callable[[], None] = lambda: None) -> Iterator["Claim"]:
        """Keep other runs off the outputs. While one is at them, wait, and call ``waiting``."""
        scratches = [self.scratch, *([self._record_scratch] if self.folder else [])]
        with ExitStack() as undo:
            lock = self._lock(waiting)
            undo.callback(_remove_if_empty, self.scratch)
            undo.callback(lock.release)
            undo.callback(_discard, scratches)
            _in_use.update(scratches)
            for draft in self.scratch.iterdir():
                if draft.name != LOCK:
                    with suppress(OSError):
                        discard(draft)
            yield self

    def account(self) -> dict[str, Any] | None:
        """What an earlier run said, if all the outputs are still as it left them."""
        record = self._record()
        if record and self._own_digests(record) == record.outputs[: len(self.outputs)]:
            return record.account
        return None

    def check(self) -> list[str]:
        """Refuse to replace what is not ours, unless asked to. Returns the digests of what is."""
        ours = self._own_digests(self._record())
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
        return list(filter(None, ours))

    @contextmanager
    def writing(
        self, sources: Sequence[Source], account: Callable[[], dict[str, Any]] = dict
    ) -> Iterator[list[IO[bytes]]]:
        """A stream for each output of a held claim. If the block ends well they take their places.

        ``account`` is asked what to record just before that, and may still raise to prevent it.
        """

        def record(drafts: Sequence[Path]) -> None:
            told, earlier = account(), self.check()  # again, since the work may have taken hours
            if self.folder:
                digests = list(map(file_digest, drafts))
                record = Record(key=self.key, outputs=digests, earlier=earlier, account=told)
                self._record_scratch.mkdir(parents=True, exist_ok=True)
                with writing(self._path, sources=sources, scratch=self._record_scratch) as (file,):
                    file.write(record.model_dump_json(indent=1).encode() + b"\n")

        with writing(
            *self.outputs, sources=sources, scratch=self.scratch, before_move=record
        ) as streams:
            yield streams

    @property
    def _path(self) -> Path:
        assert self.folder
        name = os.path.relpath(self.outputs[0], self.folder)
        return self.folder / RECORDS / f"{_label(name)}.json"

    @property
    def _record_scratch(self) -> Path:
        """The records may be on another drive than the outputs."""
        return self._path.with_suffix(UNFINISHED)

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

    def _record(self) -> Record | None:
        with suppress(FileError):
            if self.folder:
                data = read_limited(self._path, MAX_ARRAY_BYTES, "a record")
                record = parse_json(data, Record, self._path, "a record")
                return record if record.key == self.key else None
        return None

    def _own_digests(self, record: Record | None) -> list[str | None]:
        """The digest of each output that the record vouches for."""
        known = record.outputs + record.earlier if record else []
        found = (
            file_digest(path) if known and (path.is_file() or is_store(path)) else None
            for path in self.outputs
        )
        return [digest if digest in known else None for digest in found]


def abandon_drafts() -> None:
    """Remove all that this process has not finished. It must then exit at once."""
    _discard(list(_in_use))


def _label(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:24]


def _discard(scratches: Sequence[Path]) -> None:
    for scratch in reversed(scratches):  # the lock goes last
        _in_use.discard(scratch)
        shutil.rmtree(scratch, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    """On Windows and NFS, an open lock keeps its folder from being removed."""
    with suppress(OSError):
        folder.rmdir()
