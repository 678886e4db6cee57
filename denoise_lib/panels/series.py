"""The Denoise dashboard's parts for a movie or a volume: play it, follow a pixel, adapt to it."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import ipywidgets as widgets

from denoise_lib.panels.layout import Html
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.stack_controls import PlaneSliders
from denoise_lib.panels.transfer import Download
from denoise_lib.panels.worker import Task, Worker
from denoise_lib.pipeline.adaptation import adapt_jobs
from denoise_lib.pipeline.adapted import Adapted
from denoise_lib.pipeline.history import PixelHistory, pixel_history
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.planes import OpenPlane, plane_axes
from denoise_lib.pipeline.viewer.preview import Box, OpenImage
from denoise_lib.views import html, series
from denoise_lib.views.cleaning import plain_stem

FRAME_SECONDS = 0.12
"""The least time for which a playing plane is shown."""

MINUTES = (1, 2, 5, 15)


def has_planes(image: OpenImage) -> bool:
    """Whether it is one of several planes of its channel."""
    return isinstance(image, OpenPlane) and image.series_job.source.shape[1] > 1


class Player(widgets.HBox):
    """Steps a slider of planes, or plays it to its end as fast as the planes are cleaned."""

    def __init__(self, worker: Worker, planes: PlaneSliders) -> None:
        self.back = widgets.Button(description="Back", tooltip="The plane before")
        self.play = widgets.ToggleButton(description="Play")
        self.forward = widgets.Button(description="Next", tooltip="The plane after")
        super().__init__([self.back, self.play, self.forward])
        self.add_class("dl-player")
        self._worker, self._planes, self._due = worker, planes, 0.0
        self.back.on_click(lambda _: self._step(-1))
        self.forward.on_click(lambda _: self._step(1))
        self.play.observe(self._toggled, "value")
        worker.observe(lambda change: self.stop() if change.new else None, "error")

    def show(self, image: OpenImage) -> None:
        """Offer itself if there are planes to go through."""
        self.layout.display = None if has_planes(image) else "none"

    def stop(self) -> None:
        """Stay on the plane on show."""
        self.play.value = False

    def go_on(self) -> None:
        """A plane has been drawn. If it is playing, the next follows."""
        if self.play.value:
            wait = max(self._due - time.monotonic(), 0)
            self._worker.submit(lambda _: time.sleep(wait), self._advance, lane="play")

    def _toggled(self, _: object) -> None:
        self.play.description = "Pause" if self.play.value else "Play"
        if self.play.value and (slider := self._planes.leading):
            slider.value = slider.value % slider.max + 1

    def _advance(self, _: object) -> None:
        self._due, slider = time.monotonic() + FRAME_SECONDS, self._planes.leading
        if self.play.value and slider and slider.value < slider.max:
            slider.value += 1
        else:
            self.stop()

    def _step(self, by: int) -> None:
        self.stop()
        if slider := self._planes.leading:
            slider.value += by


class HistoryBox(widgets.VBox):
    """A pixel's value along the stack, and the neighbours that it drew on."""

    history: PixelHistory | None = None
    _asked: object = None
    _kept: tuple[object, PixelHistory] | None = None

    def __init__(self, worker: Worker) -> None:
        self.values, self.words, self.weights = Plot(), Html(), Plot()
        super().__init__([self.values, self.words, self.weights])
        self._worker, self.layout.display = worker, "none"

    def follow(self, image: OpenImage, settings: Recipe, pixel: tuple[int, int] | None) -> None:
        """Work it out and draw it; or hide it, if there is no such pixel."""
        if (asked := (image, settings, pixel)) == self._asked:
            return
        self._asked, self.history, self.layout.display = asked, None, "none"
        self._worker.cancel("history")
        if pixel and isinstance(image, OpenPlane) and has_planes(image):
            self._worker.submit(
                lambda task: self._history(image, settings, pixel, task), self._show, lane="history"
            )

    def _history(
        self, image: OpenPlane, settings: Recipe, pixel: tuple[int, int], task: Task
    ) -> PixelHistory:
        """A step along the same line of planes needs only new weights."""
        top, left, _, _ = image.stored_box(Box(*pixel, pixel[0] + 1, pixel[1] + 1))
        where = image.series_job, top, left, image.number, image.channel
        chosen = settings.plan_arguments()
        own = pixel_history(*where, reach=0, **chosen)
        places = zip(plane_axes(image.series), image.place.indices, strict=True)
        line = where[:3], settings, [n for (letter, _), n in places if letter != own.axis]
        if not (self._kept and self._kept[0] == line and own.plane in self._kept[1].planes):
            self._kept = line, pixel_history(*where, progress=task, **chosen)
        return replace(self._kept[1], plane=own.plane, weights=own.weights)

    def _show(self, history: PixelHistory) -> None:
        self.history, self.layout.display = history, None
        self.values.show(series.history_figure(history, 160))
        self.words.show(series.weights_words(history))
        self.weights.layout.display = None if history.weights else "none"
        self.weights.show(series.weights_figure(history, 110))


class AdaptBox(widgets.VBox):
    """Adapts the experts to the stack on show. ``changed`` is called when they have gained."""

    model: Path | None = None
    """Their file."""

    def __init__(self, worker: Worker, changed: Callable[[], None]) -> None:
        self.button = widgets.Button(
            description="Adapt to this stack", tooltip="Learn from its noisy planes"
        )
        self.minutes = widgets.Dropdown(options=[(f"for {n} min", n) for n in MINUTES])
        self.outcome = Html()
        self.download = Download(worker, "Save the adapted model", self._file)
        controls = widgets.HBox([self.button, self.minutes]).add_class("dl-picker")
        super().__init__([controls, self.outcome, self.download])
        self.add_class("dl-group")
        self._worker, self._changed = worker, changed
        self._folder = TemporaryDirectory(prefix="denoise-lab-")
        self.button.on_click(self._adapt)

    def begin(self) -> None:
        """A new file has the shipped experts."""
        self._worker.cancel("adapt")
        self.model, self.download.layout.display = None, "none"
        self.outcome.show()

    def show(self, image: OpenImage, is_used: bool) -> None:
        """Offer itself if the method has experts, and there are planes to learn from."""
        self._image, self.layout.display = image, None if is_used and has_planes(image) else "none"

    def _adapt(self, _: object) -> None:
        image, minutes = self._image, self.minutes.value

        def work(task: Task) -> tuple[Adapted, Path]:
            found = adapt_jobs(lambda: [image.series_job], minutes, task)
            folder = mkdtemp(dir=self._folder.name)  # work with an earlier one may be under way
            found.save(path := Path(folder, f"{plain_stem(image)}-experts.safetensors"))
            return found, path

        self._worker.submit(work, self._adapted, lane="adapt", label="Adapting the experts")

    def _adapted(self, result: tuple[Adapted, Path]) -> None:
        found, path = result
        self.outcome.show(html.text(found.summary, muted=True))
        if found.gain or found.series_gain:
            self.model, self.download.layout.display, self._worker.unsaved = path, None, True
            self._changed()

    def _file(self, _: Task) -> tuple[str, bytes]:
        assert self.model
        return self.model.name, self.model.read_bytes()
