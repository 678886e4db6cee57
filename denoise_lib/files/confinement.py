"""Let someone name a file under one folder, and none elsewhere."""

import os
from pathlib import Path

from denoise_lib.core.errors import FileError
from denoise_lib.files import stores

FOLDER_VARIABLE = "DENOISE_LAB_FOLDER"
"""Tells a dashboard's kernel, which starts beside its notebook, where the server was started."""


def started_in() -> Path:
    """The folder whose files a dashboard may open."""
    return Path(os.path.realpath(os.getenv(FOLDER_VARIABLE) or os.curdir))


def path_under(folder: Path, name: str) -> Path:
    """Where ``name`` really leads, if that is a file or a store that lies wholly under ``folder``.

    ``folder`` has no links in it. A refusal does not tell what exists outside it.
    """
    path = Path(os.path.realpath(folder / os.path.expanduser(name.replace("\0", "?"))))
    # Where realpath meets a loop of links, it leaves the rest of them as they are.
    if not path.is_relative_to(folder) or any(map(os.path.islink, (path, *path.parents))):
        raise FileError(
            f"{name} leads outside {folder}, where Denoise Lab was started. "
            "Upload it, or start Denoise Lab in a folder above it."
        )
    if stores.is_store(path):
        _check_store(folder, name, path, set())
    elif os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise FileError(f"{name} is a folder. Name a file or a .zarr store in it.")
    elif not os.path.isfile(path):
        raise FileError(f"There is no file {name} in {folder}.")
    return path


def _check_store(folder: Path, name: str, part: Path, seen: set[Path]) -> None:
    """Any of its chunks or groups may be a link."""
    seen.add(part)
    try:
        with os.scandir(part) as listed:
            entries = [each for each in listed if each.is_symlink() or each.is_dir()]
        targets = [Path(os.path.realpath(each, strict=True)) for each in entries]
    except OSError:
        targets = None
    if targets is None or not all(target.is_relative_to(folder) for target in targets):
        raise FileError(f"{name} has a part that is unreadable, or a link that leaves {folder}.")
    for target in targets:
        if target not in seen and target.is_dir():
            _check_store(folder, name, target, seen)
