"""Write files whole or not at all. Every output of the package goes through ``writing``."""

import io
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from denoise_lib.core.errors import DenoiseError, FileError
from denoise_lib.files import permissions, stores
from denoise_lib.files.permissions import Source

UNFINISHED = ".partial"

Draft = IO[bytes] | Path
"""An empty stream, or for a store an empty folder."""


@contextmanager
def writing(
    *paths: str | Path,
    sources: Sequence[Source] = (),
    scratch: Path | None = None,
    before_move: Callable[[Sequence[Path]], None] | None = None,
    begun: Path | None = None,
) -> Iterator[list[Any]]:
    """Yield a ``Draft`` for each path. If the block ends well, all are synced and then moved there.

    Args:
        paths: A file that is already there is replaced, and its mode is kept.
        sources: The files that the outputs are made from. No output is more readable than they.
        scratch: A folder on the same drive for the drafts; by default each lies beside its path.
        before_move: Called with the paths of the finished drafts. If it raises, none is moved.
        begun: The draft to use for the first path, a store. It may hold earlier work, and it
            stays if the block fails.
    """
    targets = [Path(path) for path in paths]
    drafts = [(scratch or each.parent) / f".{secrets.token_hex(6)}{UNFINISHED}" for each in targets]
    target, drafts[0] = targets[0], begun or drafts[0]
    try:
        with ExitStack() as removed:
            with ExitStack() as opened:
                streams: list[_Stream | Path] = []
                for target, draft in zip(targets, drafts, strict=True):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if draft != begun:
                        removed.callback(discard, draft)
                    if stores.names_store(target):
                        draft.parent.mkdir(exist_ok=True)
                        permissions.create_folder(draft, _replaced(target), sources)
                        streams.append(draft)
                        continue
                    descriptor = permissions.create(draft, _replaced(target), sources)
                    streams.append(opened.enter_context(_Stream(io.FileIO(descriptor, "r+"))))
                target = targets[0]
                yield [*streams]
                for stream in streams:
                    _sync(stream)
            if before_move:
                before_move(drafts)
            for target, draft in zip(targets, drafts, strict=True):
                if draft.is_dir() and _replaced(target):  # no system renames a folder over another
                    removed.callback(discard, old := draft.with_suffix(f".old{UNFINISHED}"))
                    target.replace(old)
                draft.replace(target)
    except DenoiseError:
        raise
    except OSError as error:
        raise FileError(f"{target} cannot be written: {error.strerror or error}.") from error


def write_bytes(path: str | Path, data: bytes, sources: Sequence[Source] = ()) -> None:
    """Write ``data`` to ``path``, as ``writing`` does."""
    if stores.names_store(path):
        raise FileError(f"{path} names a store of images. Give the file another suffix.")
    with writing(path, sources=sources) as (stream,):
        stream.write(data)


def discard(draft: Path) -> None:
    """Remove a draft, if it is there."""
    if draft.is_dir() and not draft.is_symlink():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


class _Stream(io.BufferedRandom):
    """A file that hides its descriptor, as one in memory does.

    Given the descriptor, Pillow and NumPy write to it from C, and miss a write that a full disk
    cuts short. Python's own writes never do.
    """

    name = "draft"  # in place of the descriptor, which libraries would take for a path

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


def _sync(draft: _Stream | Path) -> None:
    if isinstance(draft, Path):
        for path in stores.files_in(draft):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
    else:
        draft.flush()
        os.fsync(draft.raw.fileno())


def _replaced(path: Path) -> os.stat_result | None:
    """The status of the file at ``path``, if there is one."""
    if not os.path.exists(path):
        return None
    if stores.names_store(path):
        if not stores.is_store(path):
            raise FileError(f"{path} cannot be written: something other than a store is there.")
        return path.stat()
    if not stat.S_ISREG((status := path.stat()).st_mode):
        raise FileError(f"{path} cannot be written: it is a folder or a device, not a file.")
    return status
