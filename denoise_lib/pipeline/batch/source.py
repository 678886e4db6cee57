"""Make sure that an output is made from the very bytes whose digest is recorded."""

import os
from functools import cached_property
from pathlib import Path

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import file_digest


class WatchedFile:
    """An input, to be made before it is opened. Another program may replace it at any moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.status = self._stat()

    @cached_property
    def digest(self) -> str:
        """Its SHA-256. It may have been opened by now, so it must not have been touched since."""
        digest, then, now = file_digest(self.path), self.status, self._stat()
        self._expect((then.st_ino, then.st_ctime_ns) == (now.st_ino, now.st_ctime_ns))
        return digest

    def check(self) -> None:
        """Refuse a file that has changed. Dates alone do not tell: some drives count seconds."""
        is_same = self.digest == file_digest(self.path)
        self._expect(is_same and self._stat().st_mtime_ns == self.status.st_mtime_ns)

    def _stat(self) -> os.stat_result:
        try:
            return self.path.stat()
        except OSError as error:
            raise FileError(f"{self.path} cannot be read: {error.strerror}.") from error

    def _expect(self, is_unchanged: bool) -> None:
        if not is_unchanged:
            raise FileError(f"{self.path} changed while it was being read. Run again to clean it.")
