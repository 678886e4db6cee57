"""Outputs that appear whole or not at all, and the record of what they were made from.

The record is written before the outputs are moved into place, and holds their digests. So at
whatever moment a run dies, each file in the folder is either provably ours or someone else's.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from denoise_lib.core.errors import DenoiseError, FileError
from denoise_lib.files.documents import (
    MAX_ARRAY_BYTES,
    Document,
    parse_json,
    read_limited,
    write_json,
)

RECORDS = ".denoise-lab"
"""The folder of records, inside the output folder."""

UNFINISHED = ".partial"


class Record(Document):
    """What some outputs were made from."""

    format: Literal[1] = 1
    key: str
    outputs: list[str]
    earlier: list[str]
    """The digests of those that were about to be replaced, and had the same key."""
    account: dict[str, Any]


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror or error}.") from error


class Claim:
    """The right to write ``outputs``, which ``key`` determines. Without a folder, no record."""

    def __init__(
        self, outputs: Sequence[Path], key: str, folder: Path | None, overwrite: bool
    ) -> None:
        self.outputs, self.key, self.overwrite = outputs, key, overwrite
        name = os.path.relpath(outputs[0], folder) if folder else outputs[0].name
        label = hashlib.sha256(os.fsencode(name)).hexdigest()[:24]
        self.scratch = outputs[0].parent / f".{label}{UNFINISHED}"
        self._path = folder / RECORDS / f"{label}.json" if folder else None
        self._record = self._read()
        self._ours = [self._own_digest(output) for output in outputs]

    @property
    def account(self) -> dict[str, Any] | None:
        """What an earlier run said, if all the outputs are still as it left them."""
        if self._record and self._ours == self._record.outputs[: len(self._ours)]:
            return self._record.account
        return None

    def check(self) -> None:
        """Refuse to replace what is not ours, unless that was asked for."""
        for output, digest in zip(self.outputs, self._ours, strict=True):
            place = output.parent.resolve() / output.name
            if place.is_dir():
                raise FileError(f"{output} is a folder, so no file can be saved under that name.")
            if os.path.lexists(place) and not (digest or self.overwrite):
                other = " and is not from this input with these settings" if self._path else ""
                raise FileError(f"{output} already exists{other}. Pass --overwrite to replace it.")

    def tidy(self) -> None:
        """Remove what a killed run left of these outputs."""
        shutil.rmtree(self.scratch, ignore_errors=True)

    @contextmanager
    def writing(self, account: dict[str, Any]) -> Iterator[list[IO[bytes]]]:
        """A stream for each output. If the block ends well they take their places.

        ``account`` goes into the record as it is at that moment.
        """
        self.tidy()
        drafts = [self.scratch / secrets.token_hex(6) for _ in self.outputs]
        try:
            self.scratch.mkdir(parents=True)
            with ExitStack() as opened:
                streams: list[IO[bytes]] = [opened.enter_context(d.open("x+b")) for d in drafts]
                yield streams
                for stream in streams:
                    stream.flush()
                    os.fsync(stream.fileno())
            self.check()  # the work may have taken hours
            if self._path:
                digests, earlier = list(map(file_digest, drafts)), list(filter(None, self._ours))
                record = Record(key=self.key, outputs=digests, earlier=earlier, account=account)
                write_json(self._path, record)
            for draft, output in zip(drafts, self.outputs, strict=True):
                draft.replace(output)
        except DenoiseError:
            raise
        except OSError as error:
            cause = error.strerror or f"the disk may be full ({error})"
            raise FileError(f"{self.outputs[0]} cannot be written: {cause}.") from error
        finally:
            self.tidy()

    def _read(self) -> Record | None:
        with suppress(FileError):
            if self._path:
                data = read_limited(self._path, MAX_ARRAY_BYTES, "a record")
                record = parse_json(data, Record, self._path, "a record")
                return record if record.key == self.key else None
        return None

    def _own_digest(self, output: Path) -> str | None:
        if not (self._record and output.is_file()):
            return None
        digest = file_digest(output)
        return digest if digest in self._record.outputs + self._record.earlier else None
