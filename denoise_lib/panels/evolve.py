"""The Evolve dashboard: watch a detector evolve, pick one of its trees, and take it away."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event

import ipywidgets as widgets

from denoise_lib.bench.impulse_trial import try_filter
from denoise_lib.core.arrays import Image
from denoise_lib.core.progress import Progress
from denoise_lib.files.models.base import Provenance
from denoise_lib.files.trees import shipped_tree, write_tree
from denoise_lib.impulse.tree import Tree
from denoise_lib.metrics.quality import score
from denoise_lib.noise.models import ImpulseNoise
from denoise_lib.panels.evolution_controls import LABEL_WIDTH, EvolutionControls
from denoise_lib.panels.layout import Code, Html, Panel, bar, group, row
from denoise_lib.panels.picker import ImagePicker
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.transfer import Download, Scratch
from denoise_lib.panels.viewer import Picture, Viewer
from denoise_lib.panels.worker import Task
from denoise_lib.training.evolution.algorithm import Generation, Settings, evolve
from denoise_lib.training.evolution.fitness import Lesson
from denoise_lib.training.evolution.recipe import TRAINING_PICTURE, describe_data
from denoise_lib.views import evolution
from denoise_lib.views.trees import tree_drawing, tree_formula

REDRAW_SECONDS = 0.3
THIS_TREE = "This tree"


@dataclass
class Run:
    """One press of Start."""

    settings: Settings
    data: str
    call: tuple[object, ...] = ()
    """What the controls said, as ``EvolvePanel._call`` has it."""
    history: list[Generation] = field(default_factory=list)
    stop: Event = field(default_factory=Event)


class EvolvePanel(Panel):
    """Trains on a square of ``size`` pixels a side. Until then it shows the shipped tree."""

    def __init__(self, size: int = 256) -> None:
        super().__init__()
        self.run = Run(Settings(), "")
        self._make_widgets(size)
        self._lay_out()
        self._wire()
        self._tried: Tree | None = None
        self._draw()

    @property
    def tree(self) -> Tree:
        """The tree on show: the chosen size's best, or else the best of all."""
        if not self.run.history:
            return shipped_tree(self.controls.primitives.value)
        latest = self.run.history[-1]
        return latest.by_size.get(self.size.value, latest.best).tree

    def _make_widgets(self, size: int) -> None:
        self.controls = EvolutionControls()
        self.picker = ImagePicker(self.worker, TRAINING_PICTURE, size=size)
        self.picker.choice.style.description_width = LABEL_WIDTH
        self.other = ImagePicker(self.worker, "chelsea", size=size, description="Try it on")
        self.start = widgets.Button(description="Start", button_style="primary")
        self.stop = widgets.Button(description="Stop", disabled=True)
        self.size = widgets.Dropdown(options=[("shipped", 0)], description="Tree")
        self.download = Download(self.worker, "Download this tree", self._save, primary=True)
        self.status, self.drawing, self.formula = Html(), Html(), Html()
        self.curve, self.sizes, self.viewer = Plot(), Plot(), Viewer(columns=3, height="300px")
        self.python = Code(label="Python")

    def _lay_out(self) -> None:
        controls = self.controls
        fitness, seed, *algorithm = controls.fields.values()
        for button in (self.start, self.stop):
            button.layout.flex = "1"
        self.hide_on_failure(self.viewer)
        self.arrange(
            side=[
                group("Learn from", self.picker, controls.kinds, controls.density),
                group("Evolve", controls.primitives, fitness, seed, bar(self.start, self.stop)),
                group("Algorithm", *algorithm),
            ],
            main=[
                row(self.curve, self.sizes),
                bar(self.size, self.download, self.status.add_class("dl-outcome")),
                self.formula,
                self.drawing,
                bar(self.other),
                self.viewer,
                self.python,
            ],
        )

    def _wire(self) -> None:
        guard = self.worker.guard
        self.start.on_click(guard(self._start))
        self.stop.on_click(lambda _: self.run.stop.set())
        self.sizes.observe(guard(self._pick_point), "clicked")
        for control in (self.size, self.controls.primitives):
            control.observe(guard(self._draw), "value")
        for control in (self.other, self.controls.kinds, self.controls.density):
            control.observe(guard(self._try), "value")
        for control in (self.picker, *self.controls.all):
            control.observe(guard(self._write_python), "value")

    def _start(self, _: object) -> None:
        if self.start.disabled:  # the second click of a double one
            return
        picture, noise = self.picker.value, self.controls.noise
        primitives, settings = self.controls.primitives.value, self.controls.settings
        run = Run(settings, describe_data(self.picker.choice.value, picture, noise), self._call)
        self.run, self.worker.unsaved = run, True
        self.start.disabled, self.stop.disabled = True, False
        self.size.options = [("the fittest", 0)]
        self._draw()

        def work(task: Task) -> None:
            history: list[Generation] = []
            drawn = 0.0
            try:
                for generation in evolve(
                    Lesson(picture, noise, settings.seed, primitives), settings
                ):
                    history.append(generation)
                    if time.monotonic() - drawn > REDRAW_SECONDS:
                        drawn = time.monotonic()
                        task.post(self._advance, history.copy())
                    if run.stop.is_set():
                        break
            finally:
                task.post(self._finish, history)

        self.worker.submit(work, lambda _: None, lane="evolution")

    def _advance(self, history: list[Generation]) -> None:
        self.run.history = history
        self._draw()

    def _finish(self, history: list[Generation]) -> None:
        self.start.disabled, self.stop.disabled = False, True
        self._advance(history)
        sizes = sorted(history[-1].by_size) if history else []
        self.size.options = [("the fittest", 0), *((f"the best of size {n}", n) for n in sizes)]

    def _pick_point(self, _: object) -> None:
        if any(size == self.sizes.clicked["x"] for _, size in self.size.options):
            self.size.value = self.sizes.clicked["x"]

    def _draw(self, _: object = None) -> None:
        history, settings, tree = self.run.history, self.run.settings, self.tree
        latest = history[-1] if history else None
        self.curve.show(evolution.fitness_curve(history, settings))
        self.sizes.show(evolution.size_curve(latest, settings, tree))
        self.drawing.show(tree_drawing(tree))
        self.formula.show(tree_formula(tree))
        self.status.show(evolution.status(latest, settings, tree, running=self.start.disabled))
        self._write_python()
        if tree != self._tried:
            self._try()

    @property
    def _call(self) -> tuple[str, list[ImpulseNoise], str, Settings]:
        controls = self.controls
        return self.picker.python, controls.noise, controls.primitives.value, controls.settings

    def _write_python(self, _: object = None) -> None:
        """The code for the tree on show; or, once a control has moved, for the next run."""
        picture, noise, primitives, settings = call = self._call
        is_shown = call == self.run.call and bool(self.run.history)
        if is_shown:
            settings = replace(settings, generations=self.run.history[-1].number)
        size = self.size.value if is_shown else 0
        self.python.label = "Python" if is_shown else "Next run"
        self.python.value = f"{picture}\n{evolution.python_line(noise, primitives, settings, size)}"

    def _try(self, _: object = None) -> None:
        picture, noise, tree = self.other.value, self.controls.noise, self.tree
        self._tried = tree
        if self.viewer.pictures:
            self._show_trial(None, self.viewer.pictures)

        def work(_: Task) -> dict[str, Image]:
            trial, shipped = (try_filter(picture, noise, model=model) for model in (tree, None))
            pictures = {
                "Noisy": trial.noisy,
                THIS_TREE: trial.result,
                "The shipped tree": shipped.result,
            }
            return {f"{label}: {score(picture, p).psnr:.2f} dB": p for label, p in pictures.items()}

        self.worker.submit(work, partial(self._show_trial, tree))

    def _show_trial(self, tree: Tree | None, pictures: Mapping[str, Picture]) -> None:
        """Evolution may have moved on while a tree was being tried."""
        name = THIS_TREE if tree == self.tree else "An earlier trial"
        self.viewer.show({label.replace(THIS_TREE, name): p for label, p in pictures.items()})

    def _save(self, _: Progress) -> tuple[str, bytes]:
        run, tree, provenance = self.run, self.tree, None
        if run.history:
            done = replace(run.settings, generations=run.history[-1].number)
            provenance = Provenance(data=run.data, seed=done.seed, budget=str(done))
        with Scratch(f"tree-{len(tree)}-nodes.json") as path:
            write_tree(path, tree, provenance)
            return path.name, path.read_bytes()
