"""Folders that stand for one file, as a Zarr store does."""

import os
from collections.abc import Iterator
from pathlib import Path

SUFFIX = ".zarr"
MARKS = ("zarr.json", ".zgroup", ".zarray")


def names_store(path: str | Path) -> bool:
    """Whether an output of that name is a store."""
    return Path(path).suffix.lower() == SUFFIX


def is_store(path: str | Path) -> bool:
    """Whether a store lies there."""
    return any(os.path.isfile(Path(path, mark)) for mark in MARKS)


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below ``folder``, through links, in an order that is the same everywhere."""
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        yield from files_in(path) if path.is_dir() else [path]
