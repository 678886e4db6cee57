"""The Ensemble dashboard: how far should non-local means be trusted?"""

import math

import ipywidgets as widgets

from denoise_lib.bench.ensemble_trial import EnsembleTrial
from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.files.tunings import shipped_tuning
from denoise_lib.gaussian.ensemble import CANDIDATES
from denoise_lib.panels.layout import Code, Html, Panel, group, row
from denoise_lib.panels.picker import ImagePicker
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Task
from denoise_lib.views import ensemble as views

PLOT_HEIGHT = 240


class EnsemblePanel(Panel):
    """Opens on the bundled picture ``name``, cut to ``size`` pixels a side."""

    def __init__(self, name: str = "camera", size: int = 256) -> None:
        super().__init__()
        self._make_controls(name, size)
        self._lay_out()
        self._shown: EnsembleTrial | None = None
        self._sweep: dict[float, tuple[float, float]] = {}
        guard = self.worker.guard
        for control in (self.picker, self.sigma):
            control.observe(guard(self._add_noise), "value")
        self.sigma_nl.observe(guard(self._run), "value")
        self.use_learned.on_click(lambda _: self.sigma_nl.set_trait("value", self._learned))
        self.viewer.observe(guard(self._draw_weights), "pixel")
        self._add_noise()

    def _make_controls(self, name: str, size: int) -> None:
        self.picker = ImagePicker(self.worker, name, size=size)
        self.sigma = widgets.IntSlider(25, min=5, max=100, description="σ")
        self.sigma_nl = widgets.FloatLogSlider(
            self._learned, max=math.log10(CANDIDATES[-1]), step=0.05, readout=False
        )
        self.use_learned = widgets.Button()

    def _lay_out(self) -> None:
        self.viewer = Viewer(columns=5, height="clamp(150px, 50vh - 215px, 384px)")
        self.viewer.hint = "Click a pixel for its NLM weights · Drag to pan · Scroll to zoom"
        self.chosen, self.mark, self.mixture, self.quality = Html(), Html(), Html(), Html()
        self.curve, self.weights, self.python = Plot(), Plot(), Code(label="Python")
        self.curve.layout.flex = "3 1 0"
        self.weights.layout.flex = "2 1 0"
        trust = (self.chosen, self.sigma_nl, self.mark, self.use_learned, self.mixture)
        self.hide_on_failure(self.viewer, self.quality, self.mixture, self.curve, self.weights)
        self.arrange(
            side=[
                group("Add noise", self.picker, self.sigma),
                group("Trust in non-local means", *trust),
                group("Quality", self.quality),
            ],
            main=[self.viewer, row(self.curve, self.weights), self.python],
        )

    @property
    def _learned(self) -> float:
        return shipped_tuning().sigma_nl(self.sigma.value)

    def _add_noise(self, _: object = None) -> None:
        self.worker.cancel("sweep")
        self.trial = EnsembleTrial(self.picker.value, self.sigma.value)
        self.mark.show(views.learned_mark(self._learned))
        self.use_learned.description = f"▲ Use the learned value, {self._learned:.3g}"
        self._run()

    def _run(self, _: object = None) -> None:
        # The slider snaps to its steps, so the nearest of them stands for the learned value.
        at_mark = abs(math.log10(self.sigma_nl.value / self._learned)) <= self.sigma_nl.step / 2
        chosen = self._learned if at_mark else self.sigma_nl.value
        trial, sigma_nl = self.trial, float(f"{chosen:.3g}")
        self.worker.submit(
            lambda _: trial.stages(sigma_nl) | {"Blind": trial.blind},
            lambda stages: self._show(trial, sigma_nl, stages),
        )

    def _show(self, trial: EnsembleTrial, sigma_nl: float, stages: dict[str, Image]) -> None:
        below = views.residuals(trial, {k: v for k, v in stages.items() if k != "Blind"})
        self.viewer.show(
            stages | below | {"Blind: trust in NLM": views.trust_map(trial)}, (0, PEAK)
        )
        self.chosen.show(f"σ_NL = {sigma_nl:g}")
        self.mixture.show(views.mixture_tiles(trial.sigma, sigma_nl))
        self.quality.show(views.quality_table(trial, stages))
        self.python.value = (
            f"{self.picker.python}; "
            f"noisy = dl.add_noise(image, dl.GaussianNoise({trial.sigma}), rng=0)\n"
            f"result = dl.denoise(noisy, 'ensemble', sigma={trial.sigma}, sigma_nl={sigma_nl:g}, "
            "data_range=255); print(dl.score(image, result.clip(0, 255), 255))"
        )
        self._others = {name: trial.score(stages[name]).psnr for name in ("NLM", "FoE", "Blind")}
        self._point = sigma_nl, trial.score(stages["Ensemble"]).psnr
        if trial is not self._shown:
            self._shown, self._sweep = trial, {}
            self.viewer.pixel = self.viewer.pixel or tuple(n // 2 for n in trial.clean.shape[:2])
            self._draw_weights()
            if trial is self.trial:
                self._start_sweep(trial)
        self._draw_curve()

    def _start_sweep(self, trial: EnsembleTrial) -> None:
        def sweep(task: Task) -> None:
            for done, sigma_nl in enumerate(CANDIDATES):
                task(done / len(CANDIDATES))
                task.post(self._extend_curve, sigma_nl, trial.true_and_estimated(sigma_nl))

        self.worker.submit(sweep, lambda _: None, lane="sweep")

    def _extend_curve(self, sigma_nl: float, psnr: tuple[float, float]) -> None:
        self._sweep[sigma_nl] = psnr
        self._draw_curve()

    def _draw_curve(self) -> None:
        plot = views.sweep_figure(self._sweep, self._others, self._point, self._learned)
        self.curve.show(plot.update_layout(height=PLOT_HEIGHT))

    def _draw_weights(self, _: object = None) -> None:
        if self._shown and (pixel := self.viewer.pixel):
            plot = views.weights_figure(self._shown.weights(*pixel), *pixel)
            self.weights.show(plot.update_layout(height=PLOT_HEIGHT, margin_b=24))
