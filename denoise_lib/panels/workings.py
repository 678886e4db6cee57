"""The part of the Denoise dashboard that shows how the grain was measured and removed."""

import ipywidgets as widgets

from denoise_lib.files.images import upright
from denoise_lib.panels.layout import Html, group, row
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Worker
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.preview import Box, OpenImage
from denoise_lib.pipeline.workings import Workings, watch_work
from denoise_lib.views import grain
from denoise_lib.views.pictures import Display

SIDE = 256
NOTHING = "There is no grain to remove here with this method, so there is no work to show."


class WorkingsBox(widgets.VBox):
    """Follows the experts over the middle of what is in view."""

    work: Workings | None = None
    _orientation = 1
    _asked: tuple[OpenImage, Recipe, Box] | None = None

    def __init__(self, worker: Worker) -> None:
        self.worker, self.note, self.structure, self.about = worker, Html(), Html(), Html()
        self.curve, self.spectrum, self.coupling = Plot(), Plot(), Plot()
        self.stage = widgets.IntSlider(5, min=1, max=8, description="Stage")
        self.pictures, self.removed = Viewer(height="250px"), Viewer(height="300px")
        self.filters = Viewer(height="270px")
        self.body = widgets.VBox(
            [
                row(self.curve, self.spectrum),
                group("Stage by stage", self.stage, self.about, self.pictures),
                row(self.filters, self.coupling),
                group("What was removed", self.structure, self.removed),
            ]
        )
        super().__init__([self.note, self.body])
        self.body.layout.display = "none"
        self.stage.observe(worker.guard(self._draw_stage), "value")

    def follow(self, image: OpenImage, settings: Recipe, visible: Box) -> None:
        """Work it out, and draw it."""
        if (asked := (image, settings, visible)) == self._asked:
            return
        self._asked = asked
        top = max((visible.top + visible.bottom - SIDE) // 2, 0)
        left = max((visible.left + visible.right - SIDE) // 2, 0)
        box = Box(top, left, min(top + SIDE, image.box.bottom), min(left + SIDE, image.box.right))
        job, period = image.job, 2 if image.job.source.mosaic else 1
        region = Box(*(edge // period for edge in image.stored_box(box))).region
        chosen = settings.plan_arguments()
        if settings.method not in ("auto", "gaussian"):
            chosen["strength"] = 0.0
        self._orientation = image.file.orientation
        self.worker.submit(
            lambda _: watch_work(*job.plan(**chosen).suited[0], region), self._show, lane="work"
        )

    def _upright(self, pictures: dict[str, Display]) -> dict[str, Display]:
        return {name: upright(each, self._orientation) for name, each in pictures.items()}

    def _show(self, work: Workings | None) -> None:
        self.work = work
        self.note.show("" if work else NOTHING)
        self.body.layout.display = None if work else "none"
        if work is None:
            return
        self.curve.show(grain.curve_figure(work.grain, work.scale))
        self.spectrum.show(grain.spectrum_figure(work.grain, work.scale))
        self.structure.show(grain.structure_words(work.structure))
        self.removed.show(self._upright(grain.removed_pictures(work)))
        self.stage.max = len(work.stages)
        self._draw_stage()

    def _draw_stage(self, _: object = None) -> None:
        if (work := self.work) is None:
            return
        index = self.stage.value - 1
        self.about.show(grain.stage_words(work.stages[index]))
        self.pictures.show(self._upright(grain.stage_pictures(work, index)))
        self.filters.show({"This stage's filters": grain.filter_sheet(work.experts, index)})
        self.coupling.show(grain.coupling_figure(work.experts, index))
