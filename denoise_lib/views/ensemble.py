"""The workings of the ensemble paper's filters, as pictures and figures."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup
from numpy.typing import NDArray
from skimage.util import montage

from denoise_lib.bench.ensemble_trial import EnsembleTrial
from denoise_lib.core.arrays import Image
from denoise_lib.gaussian.ensemble import CANDIDATES, Tuning, joint_sigma, shares
from denoise_lib.gaussian.prior import Floats, Prior
from denoise_lib.views import html
from denoise_lib.views.pictures import Display, difference, to_display
from denoise_lib.views.theme import ACCENT, BLUE, GREEN, INK, MUTED, ORANGE, PINK, figure

SIGMA_NL_AXIS = {"type": "log", "tickvals": [1, 2, 5, 10, 20, 50, 100, 250, 500]}


def filter_mosaic(prior: Prior, columns: int = 8) -> Display:
    """Fig. 1: the filters around mid grey, each at full contrast, the weightiest first."""
    filters = prior.filters[np.argsort(-prior.alphas)]
    stretched = filters / np.abs(filters).max(axis=(1, 2), keepdims=True).clip(1e-12)
    grid = (-(-len(filters) // columns), columns)
    return difference(montage(stretched, fill=1, grid_shape=grid, padding_width=1), span=1)


def response_figure(responses: Mapping[str, Floats]) -> go.Figure:
    """How often each response occurs, on a log scale, beside the Gaussian that fits the first."""
    first = next(iter(responses.values()))
    spread = float(first.std()) or 1.0
    edges = np.linspace(-8 * spread, 8 * spread, 82)
    middles = (edges[1:] + edges[:-1]) / 2
    traces = [
        go.Scatter(x=middles, y=np.histogram(values, edges)[0] / values.size, name=label)
        for label, values in responses.items()
    ]
    bell = np.exp(-0.5 * (middles / spread) ** 2)
    dashed = {"dash": "dash", "color": MUTED}
    traces.append(go.Scatter(x=middles, y=bell / bell.sum(), name="Gaussian", line=dashed))
    plot = figure(*traces, x="Response J∗u", y="Share of cliques")
    return plot.update_yaxes(type="log", range=[-5, 0], dtick=1, exponentformat="power")


def weights_figure(weights: NDArray[np.float64], row: int, column: int) -> go.Figure:
    """Fig. 2: one pixel's weights over its window."""
    offsets = np.arange(len(weights)) - len(weights) // 2
    heatmap = go.Heatmap(
        z=weights.round(5).tolist(),
        x=(column + offsets).tolist(),
        y=(row + offsets).tolist(),
        zmin=0,
        zmax=float(weights.max()),
        colorscale="Viridis",
        colorbar={"thickness": 10},
        hovertemplate="row %{y}, column %{x}: %{z:.3f}<extra></extra>",
    )
    worth = 1 / np.sum(weights**2)
    plot = figure(heatmap, title=f"NLM weights at ({row}, {column}): worth {worth:.0f} pixels")
    plot.update_xaxes(constrain="domain")
    return plot.update_yaxes(autorange="reversed", scaleanchor="x", constrain="domain")


def mixture_tiles(sigma: float, sigma_nl: float) -> Markup:
    """α, β and σ_pseudo of eqs. 16 and 17."""
    alpha, beta = shares([sigma, sigma_nl])
    sigma_pseudo = joint_sigma([sigma, sigma_nl])
    return html.tiles({"α (noisy)": alpha, "β (NLM)": beta, "σ_pseudo": sigma_pseudo})


def learned_mark(sigma_nl: float) -> Markup:
    """A scale to lie under the σ_NL slider, with a pointer at the learned value."""
    low, high = CANDIDATES[0], CANDIDATES[-1]
    place = math.log(sigma_nl / low) / math.log(high / low)
    return html.render("learned_mark.html", low=low, high=high, place=min(max(place, 0), 1))


def residuals(trial: EnsembleTrial, stages: Mapping[str, Image]) -> dict[str, Display]:
    """Each picture less the clean one; black and white are ∓2σ."""
    return {
        f"{label} − clean": difference(picture, trial.clean, 2 * trial.sigma)
        for label, picture in stages.items()
    }


def trust_map(trial: EnsembleTrial) -> Display:
    """The share β of non-local means in the blind ensemble: black is none, and white is all."""
    return to_display(trial.trust, (0, 1))


def quality_table(trial: EnsembleTrial, stages: Mapping[str, Image]) -> Markup:
    """PSNR and SSIM of each picture, with the best marked."""
    scores = {label: trial.score(picture) for label, picture in stages.items()}
    rows = {label: (f"{s.psnr:.2f}", f"{s.ssim:.3f}") for label, s in scores.items()}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["PSNR (dB)", "SSIM"])
    return html.table(table, highlight=[max(scores, key=lambda label: scores[label].psnr)])


def sweep_figure(
    sweep: Mapping[float, tuple[float, float]],
    others: Mapping[str, float],
    chosen: tuple[float, float],
    learned: float,
) -> go.Figure:
    """The true and the estimated PSNR at each σ_NL, with the others' and the ``chosen`` point."""
    ends, tried = [CANDIDATES[0], CANDIDATES[-1]], sorted(sweep)
    plot = figure(
        go.Scatter(x=tried, y=[sweep[x][0] for x in tried], name="True", line_color=ACCENT),
        go.Scatter(x=tried, y=[sweep[x][1] for x in tried], name="Estimated", line_color=PINK),
        *(
            go.Scatter(
                x=ends,
                y=[psnr] * 2,
                name=label,
                mode="lines",
                line={"color": colour, "dash": "dash"},
            )
            for (label, psnr), colour in zip(others.items(), (ORANGE, BLUE, GREEN), strict=False)
        ),
        go.Scatter(
            x=chosen[:1],
            y=chosen[1:],
            name="Shown",
            mode="markers",
            marker={"size": 11, "color": INK},
        ),
        x="σ_NL",
        y="PSNR (dB)",
        title=f"PSNR against σ_NL, and Stein's estimate (dotted: the learned {learned:.3g})",
    )
    plot.add_vline(learned, line={"dash": "dot", "color": MUTED, "width": 1})
    return plot.update_xaxes(SIGMA_NL_AXIS)


def tuning_figure(tuning: Tuning) -> go.Figure:
    """What Fig. 3's loop finds: the ensemble's lead over FoE alone, a curve per noise level."""
    traces = [
        go.Scatter(x=list(tuning.candidates), y=row[:-1] - row[-1], name=f"σ = {level:g}")
        for level, row in zip(tuning.levels, tuning.psnr, strict=True)
    ]
    return figure(*traces, x="σ_NL", y="PSNR less FoE's (dB)").update_xaxes(SIGMA_NL_AXIS)
