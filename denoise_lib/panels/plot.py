"""A Plotly figure that updates in place. A page loads plotly.js once, from the local package."""

import plotly.graph_objects as go
import traitlets
from plotly.offline import get_plotlyjs

from denoise_lib.panels.assets import Scripted, script
from denoise_lib.views.theme import PLOT_CONFIG


class Plot(Scripted):
    """Observe ``clicked`` for the last point clicked: trace, index, x, y, z and customdata."""

    _esm = script("plot")
    spec = traitlets.Unicode().tag(sync=True)
    plot_config = traitlets.Dict(PLOT_CONFIG).tag(sync=True)
    clicked = traitlets.Dict().tag(sync=True)

    def __init__(self, figure: go.Figure | None = None) -> None:
        super().__init__()
        self.figure = figure
        self.on_msg(lambda *_: self.send("library", [get_plotlyjs().encode()]))
        if figure is not None:
            self.show(figure)

    def show(self, figure: go.Figure) -> None:
        """Draw ``figure``. Zoom and camera are kept until its ``layout.uirevision`` changes."""
        self.figure = figure
        self.spec = figure.to_json()
