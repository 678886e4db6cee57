"""Open a file where it lies, with no upload."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import ipywidgets as widgets

from denoise_lib.files.confinement import path_under, started_in
from denoise_lib.panels.worker import Worker

T = TypeVar("T")


class PathBox(widgets.Text):
    """Takes a path under the folder where Denoise Lab was started, and reaches nothing else.

    The worker runs ``read(path, name)``, then ``show(result)``. ``name`` starts from that folder.
    """

    def __init__(
        self, worker: Worker, read: Callable[[Path, str], T], show: Callable[[T], object]
    ) -> None:
        self._worker, self._read, self._show, self._folder = worker, read, show, started_in()
        super().__init__(
            description="Or a path",
            placeholder="data/cells.ome.zarr",
            tooltip=f"A file or store of any size under {self._folder}. Press Enter to open it.",
            continuous_update=False,
        )
        self.observe(self._open, "value")

    def _open(self, _: object) -> None:
        def read(_: object) -> object:
            path = path_under(self._folder, name)
            return self._read(path, path.relative_to(self._folder).as_posix())

        def show(result: object) -> None:
            self.value = ""
            self._show(result)  # type: ignore[arg-type]

        if name := self.value.strip().strip('"'):  # Windows copies a path in quotes
            self._worker.submit(read, show, lane="path", label=f"Reading {name}")
