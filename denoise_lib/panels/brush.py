"""The maps that are painted in a viewer, kept as the files that a recipe names."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import ipywidgets as widgets

from denoise_lib.files.images import write_image
from denoise_lib.panels.transfer import Download
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Task, Worker
from denoise_lib.pipeline.viewer.painting import painted_maps
from denoise_lib.pipeline.viewer.planes import OpenPlane
from denoise_lib.pipeline.viewer.preview import OpenImage
from denoise_lib.views.cleaning import plain_stem

PURPOSES = {"defects": "mend", "ignore": "leave"}


class Brush(widgets.VBox):
    """A button to save each map."""

    maps: dict[str, Path]
    """Their files, by setting."""

    def __init__(self, worker: Worker, viewer: Viewer) -> None:
        self.downloads = {
            setting: Download(worker, f"Save the map of what to {to}", partial(self._save, setting))
            for setting, to in PURPOSES.items()
        }
        super().__init__([*self.downloads.values()])
        self.add_class("dl-group").add_class("dl-optional")
        self._worker, self._viewer = worker, viewer
        self._folder = TemporaryDirectory(prefix="denoise-lab-")
        self._offer({})

    def on_paint(self, changed: Callable[[], None]) -> None:
        """Call ``changed`` whenever a stroke, or its undoing, has given new ``maps``."""

        def follow(_: object) -> None:
            if self._viewer.strokes or self.maps:
                self._paint()
                changed()

        self._viewer.observe(self._worker.guard(follow), "strokes")

    def begin(self, image: OpenImage) -> None:
        """Start afresh on a new file. One map serves all its series, so they need one size."""
        sizes = {
            tuple(file.pixels.shape[file.axes.index(letter)] for letter in "YX")
            for file in image.whole_file.series
            if file.role == "picture"
        }
        self._file, self._stem = image.file, plain_stem(image)
        self._found = None
        if isinstance(image, OpenPlane) and image.noise.bad_pixels and not image.whole_file.others:
            self._found = image.defect_map()
        self._offer({})
        self._viewer.has_brush, self._viewer.strokes = len(sizes) == 1, []

    def _paint(self) -> None:
        """Each state has files of its own, since work on an earlier one may be under way."""
        folder, paths = Path(mkdtemp(dir=self._folder.name)), {}
        for setting, picture in painted_maps(self._viewer.strokes, self._file, self._found).items():
            suffix = "png" if picture.is_picture else "tif"
            paths[setting] = folder / f"{self._stem}-{PURPOSES[setting]}.{suffix}"
            write_image(paths[setting], picture)
        self._worker.unsaved |= bool(paths)
        self._offer(paths)

    def _offer(self, paths: dict[str, Path]) -> None:
        for setting, download in self.downloads.items():
            download.layout.display = None if setting in paths else "none"
        self.maps = paths

    def _save(self, setting: str, _: Task) -> tuple[str, bytes]:
        path = self.maps[setting]
        return path.name, path.read_bytes()
