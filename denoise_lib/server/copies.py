"""The user's copy of the notebooks: add what it lacks, and refresh what has not been edited.

A copy is unedited if it has the digest of a notebook that we once wrote under its name. Running
and saving a notebook leave its digest as it was.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import write_bytes
from denoise_lib.files.documents import MAX_ARRAY_BYTES, read_limited
from denoise_lib.server.folders import bundled

RECORD = Path(".denoise-lab", "copied.txt")
"""In the user's folder: a name and a digest for each notebook that was written there."""

UNRECORDED = Path(__file__).with_name("unrecorded.txt")
"""The same for the notebooks of 0.1.0, which left no record."""

REPLACED = RECORD.with_name("replaced")
"""Where a copy goes, with its outputs, before it is refreshed."""

SET_BY_JUPYTER = {"display_name", "language_info", "widgets", "collapsed", "scrolled", "execution"}
"""Metadata that changes when a notebook is only run or read."""


@dataclass
class Copies:
    """What became of the notebooks, by name. Those that were up to date are not listed."""

    added: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def copy_notebooks(folder: Path) -> Copies:
    """Bring ``folder`` up to date. An edited, linked or read-only notebook is left as it is."""
    record = _lines(folder / RECORD)
    ours, copies = record | _lines(UNRECORDED), Copies()
    sources = {path.name: path for path in sorted(bundled("notebooks").glob("*.ipynb"))}
    for name, source in sources.items():
        copy = folder / name
        if not os.path.lexists(copy):
            copies.added.append(name)
        elif (found := identify(copy)) != identify(source):
            is_free = found in ours and not copy.is_symlink() and os.access(copy, os.W_OK)
            (copies.refreshed if is_free else copies.kept).append(name)
    if written := copies.added + copies.refreshed:
        record |= {identify(sources[name]) for name in written}
        write_bytes(folder / RECORD, "".join(f"{line}\n" for line in sorted(record)).encode())
    for name in copies.refreshed:
        _set_aside(folder / name)
    for name in written:
        write_bytes(folder / name, sources[name].read_bytes())
    return copies


class _Cell(BaseModel):
    cell_type: str
    source: str | list[str]
    metadata: dict[str, Any] = {}
    attachments: dict[str, Any] = {}


class _Notebook(BaseModel):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def identify(path: Path) -> str:
    """A notebook's name and the digest of what a person put in it; "" if it cannot be read."""
    if not os.path.isfile(path):
        return ""
    try:
        notebook = _Notebook.model_validate_json(read_limited(path, MAX_ARRAY_BYTES, "a notebook"))
    except (FileError, ValidationError):
        return ""
    cells = [
        (cell.cell_type, text, _chosen(cell.metadata), cell.attachments)
        for cell in notebook.cells
        if (text := "".join(cell.source))  # running the last cell adds an empty one
    ]
    content = json.dumps([_chosen(notebook.metadata), cells], sort_keys=True)
    return f"{path.name} {_digest(content.encode())}"


def _chosen(metadata: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _chosen(value) if isinstance(value, dict) else value
        for key, value in metadata.items()
        if key not in SET_BY_JUPYTER
    }


def _set_aside(copy: Path) -> None:
    data = copy.read_bytes()
    name = f"{copy.stem}-{_digest(data)}{copy.suffix}"
    write_bytes(copy.parent / REPLACED / name, data, sources=[copy])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _lines(path: Path) -> set[str]:
    """Without a record, a copy that differs from ours counts as edited."""
    try:
        return set(path.read_text(encoding="utf-8", errors="replace").splitlines()) - {""}
    except OSError:
        return set()
