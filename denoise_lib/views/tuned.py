"""What a search of the evolution's settings found."""

from statistics import fmean, stdev

import pandas as pd
import plotly.graph_objects as go

from denoise_lib.training.evolution.tuned import TUNED, Evolution, TunedSettings
from denoise_lib.views.evolution import FITNESS_LABELS
from denoise_lib.views.theme import ACCENT, MUTED, ORANGE, figure

LOGARITHMIC = ("population", "tournament", "size_penalty")


def trials_figure(found: TunedSettings, setting: str) -> go.Figure:
    """Each trial's score against one setting, with the usual settings' mean score."""
    plot = figure(
        go.Scatter(
            x=[getattr(run.settings, setting) for run in found.trials],
            y=[run.score for run in found.trials],
            text=[f"Trial {number + 1}" for number in range(len(found.trials))],
            name="Trials",
            mode="markers",
            marker_color=ACCENT,
        ),
        go.Scatter(
            x=[getattr(found.tuned[0].settings, setting)],
            y=[fmean(run.score for run in found.tuned)],
            name="The winner, on fresh seeds",
            mode="markers",
            marker={"color": ORANGE, "size": 13, "symbol": "diamond"},
        ),
        x=_label(setting),
        y=f"{FITNESS_LABELS[found.measure]} on the validation pictures",
    )
    usual = fmean(run.score for run in found.usual)
    plot.add_hline(usual, line={"dash": "dash", "color": MUTED}, name="Untuned", showlegend=True)
    return plot.update_xaxes(type="log") if setting in LOGARITHMIC else plot


def effects_figure(found: TunedSettings) -> go.Figure:
    """What each setting adds from its lowest value to its highest, with 95% intervals."""
    effects = dict(sorted(found.effects.items(), key=lambda item: abs(item[1].mean)))
    plot = figure(
        go.Scatter(
            x=[gain.mean for gain in effects.values()],
            y=[_label(name) for name in effects],
            error_x={
                "array": [gain.high - gain.mean for gain in effects.values()],
                "arrayminus": [gain.mean - gain.low for gain in effects.values()],
            },
            mode="markers",
            marker={"color": ACCENT, "size": 9},
        ),
        x=f"Change in {FITNESS_LABELS[found.measure]}, from the lowest value to the highest",
        height=280,
    )
    return plot.add_vline(0, line={"color": MUTED, "width": 1})


def comparison_table(found: TunedSettings) -> pd.DataFrame:
    """The usual and the tuned settings, and how each did on the fresh seeds."""
    return pd.DataFrame({"Untuned": _column(found.usual), "Tuned": _column(found.tuned)})


def _column(runs: tuple[Evolution, ...]) -> dict[str, str]:
    shown = (*TUNED, "generations", "evaluations")
    tests = [fmean(run.tests) for run in runs]
    return {_label(name): str(getattr(runs[0].settings, name)) for name in shown} | {
        "Mean nodes": f"{fmean(run.nodes for run in runs):.1f}",
        "Mean validation score": f"{fmean(run.score for run in runs):.2f}",
        "Mean test score": f"{fmean(tests):.2f}",
        "Its standard deviation over seeds": f"{stdev(tests):.2f}",
    }


def _label(setting: str) -> str:
    return setting.replace("_", " ").capitalize()
