"""What a set of results was made from, on what, and by which command."""

import platform
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version

import pandas as pd

from denoise_lib.bench.study import Study
from denoise_lib.files.documents import Document

PACKAGES = ("denoise-lab", "numpy", "scipy", "numba", "scikit-image", "pillow")


class MethodRecord(Document):
    """How a method was called."""

    label: str
    settings: str
    digest: str
    """Of its code, its settings and its model files."""
    note: str = ""


class PartRecord(Document):
    """What a part ran on."""

    name: str
    images: list[str]
    seeds: list[int]
    methods: list[MethodRecord]


class StudyRecord(Document):
    """All that a reader needs to repeat a study."""

    name: str
    title: str
    description: str
    command: str
    date: str
    machine: str
    versions: dict[str, str]
    parts: list[PartRecord]

    @property
    def notes(self) -> dict[str, str]:
        """What to say beside a method's scores, by label."""
        return {each.label: each.note for part in self.parts for each in part.methods if each.note}


def versions() -> dict[str, str]:
    """Those of Python and of the packages that do the arithmetic."""
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def describe(
    study: Study, cases: pd.DataFrame, command: str, digest: Callable[[str, str], str]
) -> StudyRecord:
    """The record of a run that has just ended. It names no user, host or folder."""
    parts = []
    for grid in (grid for grid in study.grids if grid.entries):
        counts = cases[cases.part == grid.name].groupby("dataset").image.nunique()
        images = [
            f"{each.name} ({counts.get(each.name, 0)})"
            + (", grey" if each.grey else "")
            + (f", central {each.size}×{each.size}" if each.size else "")
            + (f", range {each.data_range:g}" if each.data_range else "")
            for each in grid.pictures
        ]
        methods = [
            MethodRecord(
                label=e.label, settings=e.settings, digest=digest(grid.name, e.label), note=e.note
            )
            for e in grid.entries
        ]
        parts.append(
            PartRecord(name=grid.name, images=images, seeds=list(grid.seeds), methods=methods)
        )
    return StudyRecord(
        name=study.name,
        title=study.title or study.name,
        description=study.description,
        command=command,
        date=datetime.now(UTC).date().isoformat(),
        machine=f"{platform.system()} {platform.machine()}",
        versions=versions(),
        parts=parts,
    )
