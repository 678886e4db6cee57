"""Pareto fronts as rotatable plots and as tables (impulse paper, Figs. 7 to 10)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from denoise_lib.bench.export import digits
from denoise_lib.bench.measures import LOWER_IS_BETTER
from denoise_lib.bench.pareto import AXES, Front
from denoise_lib.views.labels import label_offsets
from denoise_lib.views.scores import method_colours, metric_title, plot_text
from denoise_lib.views.theme import INK, figure

KEY = "◆ on the front    ● dominated    ○ told the true noise    ■ equilibrium"
CAMERA = {"eye": {"x": 0.9, "y": -2.1, "z": 0.6}, "center": {"x": -0.08, "y": 0, "z": -0.1}}
FOCAL_LENGTH = 755
"""In pixels, of Plotly's camera in a scene of our height."""
LABEL_REACHES, HALF_WIDTH = (-18, 18, -44, 44), 270

_NAMES = dict(zip("xyz", AXES, strict=True))


def front_table(front: Front) -> pd.DataFrame:
    """Each filter's scores, distance and standing, nearest first."""
    points = front.points
    standing = points.on_front.map({True: "front", False: "dominated"}).mask(points.told, "told")
    table = points[[*AXES, "distance"]].assign(standing=standing)
    return table.rename_axis("filter").reset_index()


def front_figure(
    front: Front, others: Sequence[Front] = (), colours: Mapping[str, str] | None = None
) -> go.Figure:
    """One front. The axes also hold the ``others``, so that they stand still between them."""
    spans, colours = _spans([front, *others]), colours or method_colours(front.points.index)
    axes = {
        f"{axis}axis": {"title": kind, "range": list(spans[kind]), "nticks": 6, "tickangle": 0}
        for axis, kind in _NAMES.items()
    }
    labels = _labels(front, spans, colours)
    return figure(
        *_traces(front, colours),
        title={"text": _title(front), "subtitle": {"text": KEY}},
        scene=axes | {"aspectmode": "cube", "camera": CAMERA, "annotations": labels},
        showlegend=False,
        height=680,
        margin={"l": 0, "r": 0, "t": 56, "b": 0},
        uirevision="pareto",
    )


def fronts_figure(fronts: Sequence[Front]) -> go.Figure:
    """Fronts at several densities, with a slider that needs no Python."""
    colours = method_colours(method for front in fronts for method in front.points.index)
    plot, spans = front_figure(fronts[0], fronts, colours), _spans(fronts)
    each = len(plot.data)
    for front in fronts[1:]:
        plot.add_traces([trace.update(visible=False) for trace in _traces(front, colours)])
    steps = [
        {
            "label": f"{front.density:g}",
            "method": "update",
            "args": [
                {"visible": [n // each == index for n in range(len(plot.data))]},
                {"title.text": _title(front), "scene.annotations": _labels(front, spans, colours)},
            ],
        }
        for index, front in enumerate(fronts)
    ]
    slider = {"steps": steps, "currentvalue": {"prefix": "Density "}, "x": 0.2, "len": 0.6}
    return plot.update_layout(sliders=[slider], margin_b=110, height=790)


def _title(front: Front) -> str:
    return f"{plot_text(metric_title(front.metric))} at density {front.density:g}"


def _spans(fronts: Sequence[Front]) -> pd.DataFrame:
    """The worse end and the better end of each axis."""
    ends = pd.concat([front.points[AXES] for front in fronts]).agg(["min", "max"])
    margin = (0.06 * (ends.iloc[1] - ends.iloc[0])).clip(lower=1e-3)
    ends += np.outer([-1, 1], margin)
    return ends[::-1] if fronts[0].metric in LOWER_IS_BETTER else ends


def _labels(front: Front, spans: pd.DataFrame, colours: Mapping[str, str]) -> list[dict[str, Any]]:
    """Names that stand clear of each other, as first seen."""
    points = front.points[AXES]
    in_cube = (points - spans.iloc[0]) / (spans.iloc[1] - spans.iloc[0]) - 0.5
    pixels = _on_screen(in_cube.to_numpy())
    offsets = label_offsets(list(points.index), pixels, LABEL_REACHES, HALF_WIDTH)
    return [
        {axis: float(points.loc[method, kind]) for axis, kind in _NAMES.items()}
        | {"text": plot_text(method), "font": {"color": colours[method], "size": 13}}
        | {"arrowcolor": colours[method], "arrowhead": 0, "arrowwidth": 1, **offset}
        for method, offset in zip(points.index, offsets, strict=True)
    ]


def _on_screen(points: np.ndarray) -> np.ndarray:
    """Where ``CAMERA`` sees points of the unit cube: pixels to the right, and down."""
    eye, centre = (np.array(list(CAMERA[part].values())) for part in ("eye", "center"))
    ahead = centre - eye
    right = np.cross(ahead, (0, 0, 1))
    frame = np.array([right, np.cross(ahead, right), ahead])
    seen = (points - eye) @ frame.T / np.linalg.norm(frame, axis=1)
    return FOCAL_LENGTH * seen[:, :2] / seen[:, 2:]


def _traces(front: Front, colours: Mapping[str, str]) -> list[go.Scatter3d]:
    """The lines to the equilibrium, the filters, and the equilibrium itself."""
    points, best, places = front.points, front.equilibrium, digits(front.metric)
    scores = "".join(f"<br>{kind} %{{{axis}:.{places}f}}" for axis, kind in _NAMES.items())
    lines = go.Scatter3d(
        **{a: [v for end in points[k] for v in (end, best[k], None)] for a, k in _NAMES.items()},
        mode="lines",
        line={"color": "#c9d1d9", "width": 2},
        hoverinfo="skip",
    )
    symbols = points.on_front.map({True: "diamond", False: "circle"})
    filters = go.Scatter3d(
        **{axis: points[kind].tolist() for axis, kind in _NAMES.items()},
        mode="markers",
        text=[plot_text(method) for method in points.index],
        marker={
            "color": [colours[method] for method in points.index],
            "size": np.where(points.on_front, 7, 5).tolist(),
            "sizeref": 0.5,
            "opacity": 1,
            "symbol": symbols.mask(points.told, "circle-open").tolist(),
        },
        customdata=points.distance.tolist(),
        hovertemplate=f"%{{text}}{scores}<br>distance %{{customdata:.{places}f}}<extra></extra>",
    )
    equilibrium = go.Scatter3d(
        **{axis: [best[kind]] for axis, kind in _NAMES.items()},
        mode="markers",
        marker={"color": INK, "size": 4, "symbol": "square"},
        hovertemplate=f"equilibrium{scores}<extra></extra>",
    )
    return [lines, filters, equilibrium]
