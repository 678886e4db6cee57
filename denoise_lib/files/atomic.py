"""Write files whole or not at all. Every output of the package goes through ``writing``."""

import io
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from denoise_lib.core.errors import DenoiseError, FileError
from denoise_lib.files import permissions
from denoise_lib.files.permissions import Source

UNFINISHED = ".partial"


@contextmanager
def writing(
    *paths: str | Path,
    sources: Sequence[Source] = (),
    scratch: Path | None = None,
    before_move: Callable[[Sequence[Path]], None] | None = None,
) -> Iterator[list[IO[bytes]]]:
    """Yield a stream for each path. If the block ends well, all are synced and then moved there.

    Args:
        paths: A file that is already there is replaced, and its mode is kept.
        sources: The files that the outputs are made from. No output is more readable than they.
        scratch: A folder on the same drive for the drafts; by default each lies beside its path.
        before_move: Called with the paths of the finished drafts. If it raises, none is moved.
    """
    targets = [Path(path) for path in paths]
    drafts = [(scratch or each.parent) / f".{secrets.token_hex(6)}{UNFINISHED}" for each in targets]
    target = targets[0]
    try:
        with ExitStack() as removed:
            with ExitStack() as opened:
                streams: list[_Draft] = []
                for target, draft in zip(targets, drafts, strict=True):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    removed.callback(draft.unlink, missing_ok=True)
                    descriptor = permissions.create(draft, _replaced(target), sources)
                    streams.append(opened.enter_context(_Draft(io.FileIO(descriptor, "r+"))))
                target = targets[0]
                yield [*streams]
                for stream in streams:
                    stream.flush()
                    os.fsync(stream.raw.fileno())
            if before_move:
                before_move(drafts)
            for target, draft in zip(targets, drafts, strict=True):
                draft.replace(target)
    except DenoiseError:
        raise
    except OSError as error:
        raise FileError(f"{target} cannot be written: {error.strerror or error}.") from error


def write_bytes(path: str | Path, data: bytes, sources: Sequence[Source] = ()) -> None:
    """Write ``data`` to ``path``, as ``writing`` does."""
    with writing(path, sources=sources) as (stream,):
        stream.write(data)


class _Draft(io.BufferedRandom):
    """A file that hides its descriptor, as one in memory does.

    Given the descriptor, Pillow and NumPy write to it from C, and miss a write that a full disk
    cuts short. Python's own writes never do.
    """

    name = "draft"  # in place of the descriptor, which libraries would take for a path

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


def _replaced(path: Path) -> os.stat_result | None:
    """The status of the file at ``path``, if there is one."""
    if not os.path.exists(path):
        return None
    if not stat.S_ISREG((status := path.stat()).st_mode):
        raise FileError(f"{path} cannot be written: it is a folder or a device, not a file.")
    return status
