"""The Impulse explorer: spoil a picture, filter it, and ask any pixel why."""

from pathlib import Path

import ipywidgets as widgets

from denoise_lib.bench.impulse_trial import ImpulseTrial, try_filter
from denoise_lib.core.progress import Progress
from denoise_lib.files.images import encode_image
from denoise_lib.files.trees import read_tree, shipped_tree
from denoise_lib.impulse.primitives import PRIMITIVES
from denoise_lib.impulse.tree import Tree
from denoise_lib.noise.models import IMPULSE_KINDS, ImpulseNoise
from denoise_lib.panels.layout import Code, Html, Panel, bar, group, row
from denoise_lib.panels.picker import ImagePicker
from denoise_lib.panels.transfer import Download, Upload
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Task
from denoise_lib.pipeline.catalogue import METHODS, available_methods
from denoise_lib.pipeline.explanation import probability_map
from denoise_lib.views import detection, html
from denoise_lib.views.trees import tree_formula

ALL = -1
CHANNEL_CHOICES = [("All channels", ALL), ("Red", 0), ("Green", 1), ("Blue", 2)]


class ImpulsePanel(Panel):
    """Opens on the bundled picture ``name``, cut to ``size`` pixels a side."""

    trial: ImpulseTrial
    """What is on show."""

    def __init__(self, name: str = "chelsea", size: int = 512) -> None:
        super().__init__()
        self._make_controls(name, size)
        self._lay_out()
        for control in (self.picker, self.kind, self.density, self.method, self.tree):
            control.observe(self.worker.guard(self._run), "value")
        self.channel.observe(self.worker.guard(self._draw), "value")
        self.viewer.observe(self.worker.guard(self._explain), "pixel")
        self._run()

    def _make_controls(self, name: str, size: int) -> None:
        filters = [(m.full_name, m.name) for m in available_methods() if m.removes_impulses]
        trees = [(primitives, shipped_tree(primitives)) for primitives in PRIMITIVES]
        self.picker = ImagePicker(self.worker, name, size=size)
        self.kind = widgets.Dropdown(options=IMPULSE_KINDS, value="uniform", description="Noise")
        self.density = widgets.FloatSlider(0.1, max=0.6, step=0.01, description="Density")
        self.method = widgets.Dropdown(options=filters, value="gp", description="Filter")
        self.tree = widgets.Dropdown(options=trees, description="Tree")
        self.tree_upload = Upload(self.worker, "Open…", _read_tree, self._add_tree, accept=".json")
        self.download_map = Download(self.worker, "Download the impulse probabilities", self._map)
        self.channel = widgets.ToggleButtons(options=CHANNEL_CHOICES)

    def _lay_out(self) -> None:
        self.viewer = Viewer(columns=4, height="clamp(200px, 50vh - 110px, 512px)")
        self.viewer.hint = "Click a pixel to ask why · Drag to pan · Scroll to zoom"
        self.about, self.quality, self.scores, self.legend = Html(), Html(), Html(), Html()
        self.story, self.reasons, self.formula = Html(), Html(), Html()
        self.python = Code(label="Python")
        self._tree_row = widgets.HBox([self.tree, self.tree_upload]).add_class("dl-picker")
        self.story.layout.flex, self.reasons.layout.flex = "0 0 270px", "1 1 420px"
        results = (self.quality, self.scores, self.legend, self.story, self.reasons, self.formula)
        self.hide_on_failure(self.viewer, self.download_map, *results)
        self.arrange(
            side=[
                group("Spoil a picture", self.picker, self.kind, self.density),
                group("Filter it", self.method, self._tree_row, self.download_map, self.about),
                group("Quality", self.quality),
                group("Detection", self.scores),
            ],
            main=[
                bar(self.channel, self.legend.add_class("dl-outcome")),
                self.viewer,
                row(self.story, self.reasons),
                self.formula,
                self.python,
            ],
        )

    def _add_tree(self, upload: tuple[str, Tree]) -> None:
        self.tree.options = (*self.tree.options, upload)
        self.tree.index = len(self.tree.options) - 1

    def _run(self, _: object = None) -> None:
        picture, method = self.picker.value, self.method.value
        noise = ImpulseNoise(self.kind.value, round(self.density.value, 2))
        tree = self.tree.value if method == "gp" else None
        self._tree_row.layout.display = None if tree else "none"
        self.download_map.layout.display = None if method == "impulse" else "none"
        summary = tree.vocabulary.summary if tree else METHODS[method].summary
        self.about.show(html.text(f"{summary}.", muted=True))
        model = ", model=tree" if tree and self.tree.index else ""
        self.python.value = (
            f"{self.picker.python}\n"
            f"noisy = dl.add_noise(image, dl.ImpulseNoise({noise.kind!r}, {noise.density}), rng=0)"
            f"; result = dl.denoise(noisy, {method!r}{model}); print(dl.score(image, result))"
        )
        self.download_map.cancel()

        def work(task: Task) -> str:
            trial = try_filter(picture, noise, method, model=tree, progress=task)
            task.post(self._show, trial)
            task(1.0)  # the slow metrics wait until the slider rests
            return detection.quality_table(trial)

        self.worker.submit(work, self.quality.show)

    def _show(self, trial: ImpulseTrial) -> None:
        is_new = not self.viewer.pictures or trial.clean is not self.trial.clean
        self.trial = trial
        self.channel.disabled = trial.clean.ndim == 2
        self.formula.show(tree_formula(trial.tree) if trial.tree else "")
        if is_new:
            self.viewer.pixel = None
        self._draw(zoom=1 if is_new else None)
        if is_new:
            self.viewer.pixel = trial.central_impulse()

    @property
    def _channel(self) -> int | None:
        return None if self.channel.disabled or self.channel.value == ALL else self.channel.value

    def _draw(self, _: object = None, zoom: float | None = None) -> None:
        self.viewer.show(detection.stages(self.trial, self._channel), zoom=zoom)
        self.legend.show(detection.outcome_legend(self.trial, self._channel))
        self.scores.show(detection.detection_tiles(self.trial, self._channel))
        self._explain()

    def _explain(self, _: object = None) -> None:
        if pixel := self.viewer.pixel:
            self.story.show(detection.sample_story(self.trial, pixel, self._channel))
            self.reasons.show(detection.sample_reasons(self.trial, pixel, self._channel))

    def _map(self, task: Progress) -> tuple[str, bytes]:
        name = "probability.tif"
        return name, encode_image(probability_map(self.trial.job, progress=task), name)


def _read_tree(path: Path) -> tuple[str, Tree]:
    return path.name, read_tree(path)
