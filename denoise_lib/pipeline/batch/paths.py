"""Which files a batch reads and where each result goes, settled before any work."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import UNFINISHED
from denoise_lib.files.recognition import (
    BY_SUFFIX,
    CONVERTED,
    default_name,
    has_image_suffix,
    is_image,
)
from denoise_lib.files.stores import is_store, names_store
from denoise_lib.pipeline.batch.claim import RECORDS


@dataclass(frozen=True)
class Task:
    """One image, and the files to make of it."""

    source: Path
    target: Path
    mask: Path | None = None

    @property
    def outputs(self) -> list[Path]:
        """The target, and the mask if there is one."""
        return [path for path in (self.target, self.mask) if path]

    def absolute(self) -> "Task":
        """The same task, for a process with another working folder."""
        return Task(*(path.absolute() for path in (self.source, *self.outputs)))


@dataclass
class Listing:
    """What was found in the inputs."""

    tasks: list[Task] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Things in folders that are not images, and links to other folders."""
    folder: Path | None = None
    """Where the results go, unless the output is one file."""


def list_tasks(
    inputs: Sequence[str | Path],
    output: str | Path,
    masks: bool = False,
    also_written: Sequence[Path] = (),
    also_read: Sequence[Path] = (),
    as_floats: bool = False,
) -> Listing:
    """Pair each image with its output, or refuse if two clash or an input would be lost.

    ``output`` is a file if there is one input file and it has a suffix, and otherwise a folder.
    One folder's contents go straight into it; each of several folders keeps its name. There,
    ``as_floats`` makes a TIFF of a file whose format holds none.
    """
    sources, folder = list(dict.fromkeys(map(Path, inputs))), Path(output)
    is_folder = str(output).endswith(("/", os.sep)) or _is_folder(folder)
    is_folder = is_folder and not (names_store(folder) or is_store(folder))
    listing, pairs = Listing(), []
    if len(sources) == 1 and not _is_folder(sources[0]) and folder.suffix and not is_folder:
        pairs.append((sources[0], folder))
    elif not is_folder and (_identity(folder) or has_image_suffix(folder)):
        raise FileError(f"{output} names a file, and these inputs need a folder for their results.")
    else:
        listing.folder = folder
        for source in sources:
            if not _is_folder(source):
                pairs.append((source, folder / source.name))
                continue
            into = folder if len(sources) == 1 else folder / source.resolve().name
            for path in _walk(source, _identity(folder)):
                if _is_wanted(path):
                    pairs.append((path, into / path.relative_to(source)))
                else:
                    listing.skipped.append(path)
        pairs = _renamed(pairs)
    for source, target in pairs:
        if as_floats and listing.folder:
            target = _for_floats(target)
        listing.tasks.append(Task(source, target, _mask_path(target) if masks else None))
    if not listing.tasks:
        raise FileError(f"There are no images in {', '.join(map(str, sources))}.")
    outputs = [path for task in listing.tasks for path in task.outputs]
    check_inputs_survive([*(source for source, _ in pairs), *also_read], [*outputs, *also_written])
    _check_distinct([*listing.tasks, *(Task(Path("the report"), path) for path in also_written)])
    return listing


def _renamed(pairs: Sequence[tuple[Path, Path]]) -> list[tuple[Path, Path]]:
    """``a.czi`` becomes ``a.ome.tif``, or ``a.czi.ome.tif`` if another input wants that name."""
    wanted = [target.with_name(default_name(source)) for source, target in pairs]
    claims = Counter(str(path).casefold() for path in wanted)
    return [
        (source, old.with_name(old.name + CONVERTED))
        if new != old and new.name.endswith(CONVERTED) and claims[str(new).casefold()] > 1
        else (source, new)
        for (source, old), new in zip(pairs, wanted, strict=True)
    ]


def _for_floats(target: Path) -> Path:
    format = BY_SUFFIX.get(target.suffix.lower())
    is_unfit = format and format.types and "float32" not in format.types
    return target.with_suffix(".tif") if is_unfit else target


def _mask_path(target: Path) -> Path:
    """PNG beside a format that holds one picture, and otherwise TIFF."""
    format = BY_SUFFIX.get(target.suffix.lower())
    return target.with_name(
        f"{target.name}.mask.{'png' if format and not format.stacks else 'tif'}"
    )


def _is_folder(path: Path) -> bool:
    is_directory = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where access is denied)
    return is_directory and not (names_store(path) or is_store(path))


def _identity(path: Path) -> Hashable:
    """The same for all the names of a file, through symbolic and hard links; None if absent."""
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:
            return status.st_dev, status.st_ino
        # Some network drives number no files. They have no hard links, but may ignore letter case.
        return os.path.realpath(path).casefold(), status.st_size, status.st_mtime_ns
    return None


def _walk(folder: Path, output: Hashable) -> Iterator[Path]:
    """All that is below ``folder``, in order, but for the output folder and a run's own files.

    A folder that cannot be listed stands for itself, and fails when it is read.
    """
    try:
        with os.scandir(folder) as listed:
            entries = sorted(listed, key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name == RECORDS or (entry.name.startswith(".") and path.suffix == UNFINISHED):
            continue
        if not entry.is_dir(follow_symlinks=False) or not _is_folder(path):
            yield path
        elif _identity(path) != output:
            yield from _walk(path, output)


def _is_wanted(path: Path) -> bool:
    """Whether a file is an image, or should have been one and so must be reported."""
    if path.name.startswith("._"):
        return False  # macOS's attributes of another file
    try:
        if path.is_dir():
            return not (path.is_symlink() and _is_folder(path))
        if not path.exists():
            return has_image_suffix(path)
        return path.is_file() and (is_image(path) or has_image_suffix(path))
    except OSError:
        return True


def check_inputs_survive(sources: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Refuse an output that is an input under any name."""
    inputs = {_identity(source): source for source in sources}
    holders = {_identity(store): source for source in sources for store in _stores_above(source)}
    for output in outputs:
        # Resolved first, because "new/../photo.png" leads somewhere only once "new" is made.
        identity = _identity(Path(os.path.realpath(output)))
        lost = [inputs.get(identity), holders.get(identity)] if identity else []
        lost += [inputs.get(_identity(store)) for store in _stores_above(output)]
        if source := next(filter(None, lost), None):
            raise FileError(
                f"Writing {output} would overwrite the input {source}. Choose another output."
            )


def _stores_above(path: Path) -> list[Path]:
    return [each for each in Path(os.path.realpath(path)).parents if names_store(each)]


def _check_distinct(tasks: Sequence[Task]) -> None:
    """Letter case does not tell outputs apart, unless it told their inputs apart in a folder."""
    claimed: dict[str, list[tuple[Path, Path]]] = {}
    for task in tasks:
        for output in task.outputs:
            rivals = claimed.setdefault(os.path.realpath(output).casefold(), [])
            for source, other in rivals:
                if other == output or source.parent != task.source.parent:
                    raise FileError(
                        f"{source} and {task.source} would both be written to {output}. "
                        "Rename one, or clean them in separate runs."
                    )
            rivals.append((task.source, output))
