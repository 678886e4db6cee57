"""The record of finished work, from which a study, a batch or a store's regions carry on.

A key is a digest of all that a piece of work depends on. So nothing is ever marked as out of date:
after any change, the work has a key that no entry has.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import ConfigDict, ValidationError

from denoise_lib.core.errors import FileError
from denoise_lib.files import permissions
from denoise_lib.files.documents import Document


class Entry(Document):
    """One piece of finished work. A subclass adds what there is to know of it."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    format: Literal[1] = 1
    key: str


E = TypeVar("E", bound=Entry)


def key_of(*facts: object) -> str:
    """The SHA-256 of numbers, strings and containers of them."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


class Journal(Generic[E]):
    """A file of JSON entries that only grows. Without a path, nothing is kept.

    An entry that a crash has cut short is passed over, and its work is done again.
    """

    def __init__(self, path: str | Path | None, kind: type[E]) -> None:
        self.path = None if path is None else Path(path)
        self._entries: dict[str, list[E]] = {}
        texts = [b""]
        try:
            if self.path and os.path.exists(self.path):
                texts = re.split(rb"\n(?=\{)", self.path.read_bytes())
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror}.") from error
        for text in texts:
            with suppress(ValidationError):
                entry = kind.model_validate_json(text)
                self._entries.setdefault(entry.key, []).append(entry)
        self.is_foreign = bool(texts[0].strip()) and not self._entries
        """Whether the file holds something else."""

    def recall(self, key: str) -> list[E]:
        """The entries with that key when the file was opened, from the latest."""
        return self._entries.get(key, [])[::-1]

    def record(self, entry: E, sources: Sequence[permissions.Source] = ()) -> None:
        """Put an entry on the disk. A new file is no more readable than ``sources``."""
        if not self.path:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.close(permissions.create(self.path, None, sources))
            with self.path.open("ab") as file:
                # The break comes first, to end any entry that a crash left unfinished.
                file.write(b"\n" + entry.model_dump_json().encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise FileError(f"{self.path} cannot be written: {error.strerror}.") from error
