"""Who may read a new file: no one who could not read what it was made from."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

OWNER, GROUP, OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO
PUBLIC = stat.S_IRGRP | stat.S_IROTH
NEW_FILE = 0o666
"""Before the umask."""

Source = str | Path | os.stat_result
"""A file that an output is made from, or its status when it was read."""


def create(path: Path, replaced: os.stat_result | None, sources: Iterable[Source]) -> int:
    """Make an empty file with the mode of the one that it is to replace, and return its descriptor.

    Where that mode would let more people read it than could read a source, it is narrowed.
    """
    private = _private(sources)
    allowed = OWNER | GROUP | OTHERS
    if private:
        allowed = OWNER | (GROUP if all(each.st_mode & stat.S_IRGRP for each in private) else 0)
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, NEW_FILE & (OWNER if replaced else allowed))
    if os.name == "posix" and (replaced or private):
        # A drive without owners or modes refuses these calls, and has nothing to protect.
        mode = (replaced or os.fstat(descriptor)).st_mode & allowed
        with suppress(OSError):
            os.fchown(descriptor, -1, (replaced or private[0]).st_gid)
            os.fchown(descriptor, replaced.st_uid if replaced else -1, -1)  # only root may
        group = os.fstat(descriptor).st_gid
        if any(each.st_gid != group for each in [*private, replaced] if each):
            mode &= ~GROUP | (mode & OTHERS) << 3  # another group gets what everyone does
        with suppress(OSError):
            os.fchmod(descriptor, mode)
    return descriptor


def create_folder(path: Path, replaced: os.stat_result | None, sources: Iterable[Source]) -> None:
    """Have a folder there, which only its owner may enter if a source is not public."""
    allowed = OWNER if _private(sources) else OWNER | GROUP | OTHERS
    allowed &= replaced.st_mode | OWNER if replaced else allowed
    path.mkdir(allowed, exist_ok=True)
    with suppress(OSError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & (GROUP | OTHERS) & ~allowed:
            path.chmod(mode & (allowed | stat.S_ISGID))


def _private(sources: Iterable[Source]) -> list[os.stat_result]:
    statuses = [each if isinstance(each, os.stat_result) else Path(each).stat() for each in sources]
    return [each for each in statuses if each.st_mode & PUBLIC != PUBLIC]
