"""A pixel from plane to plane, and the neighbours that it drew on."""

import plotly.graph_objects as go

from denoise_lib.files.formats.image_file import AXIS_NAMES
from denoise_lib.pipeline.history import PixelHistory
from denoise_lib.views.theme import ACCENT, INK, MUTED, figure

MARGIN = {"l": 36, "r": 8, "t": 26, "b": 30}


def history_figure(history: PixelHistory, height: int = 260) -> go.Figure:
    """Before and after, with a line at the chosen plane. Colours are averaged."""
    x, (before, after) = (
        history.planes + 1,
        (v.mean(axis=1) for v in (history.before, history.after)),
    )
    drawn = figure(
        go.Scatter(
            x=x, y=before, name="Before", mode="markers", marker={"color": MUTED, "size": 5}
        ),
        go.Scatter(x=x, y=after, name="After", mode="lines", line_color=ACCENT),
        x=_name(history).capitalize(),
        y="Value" if history.before.shape[1] == 1 else "Mean of the colours",
        height=height,
        margin=MARGIN,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
    return drawn.add_vline(history.plane + 1, line={"color": INK, "width": 1, "dash": "dot"})


def weights_figure(history: PixelHistory, height: int = 200) -> go.Figure:
    """How far each neighbour was trusted at the pixel, beside the chosen plane's own 1."""
    weights = history.weights | {history.plane: 1.0}
    colours = [INK if plane == history.plane else ACCENT for plane in weights]
    bars = go.Bar(x=[plane + 1 for plane in weights], y=[*weights.values()], marker_color=colours)
    name = _name(history).capitalize()
    return figure(bars, x=name, y="Weight", height=height, margin=MARGIN | {"t": 6})


def weights_words(history: PixelHistory) -> str:
    """What the weights amount to."""
    if not history.weights:
        return f"No other {_name(history)} served this pixel."
    count = len(history.weights)
    return (
        f"This pixel drew on {count} other {_name(history)}{'s' * (count > 1)}, each as far as it "
        f"agrees here. Together they count {sum(history.weights.values()):.1f} times its own value."
    )


def _name(history: PixelHistory) -> str:
    return AXIS_NAMES.get(history.axis, "plane")
