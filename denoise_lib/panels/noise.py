"""The part of the Denoise dashboard that plots the measured noise."""

import ipywidgets as widgets

from denoise_lib.panels.layout import Html, row
from denoise_lib.panels.plot import Plot
from denoise_lib.pipeline.viewer.preview import OpenImage
from denoise_lib.views import grain, html

LAYOUT = {"height": 380, "legend": {"orientation": "h", "y": -0.25}}


class NoiseBox(widgets.VBox):
    """The diagnosis of the picture on show: its reasons, and its strongest grain."""

    def __init__(self) -> None:
        self.reasons, self.curve, self.correlation = Html(), Plot(), Plot()
        self._plots = row(self.curve, self.correlation)
        super().__init__([self._plots, self.reasons])

    def show(self, image: OpenImage) -> None:
        """Draw it for that picture."""
        self.reasons.show(html.heading("Why"), *image.noise.reasons)
        found = [(model, each.scale) for each in image.job.channels for model in each.grain.models]
        self._plots.layout.display = None if found else "none"
        if found:
            model, scale = max(found, key=lambda pair: pair[0].sigma * pair[1].unit)
            self.curve.show(grain.curve_figure(model, scale).update_layout(LAYOUT))
            self.correlation.show(grain.correlation_figure(model).update_layout(LAYOUT))
