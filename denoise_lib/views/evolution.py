"""How an evolution is going."""

from collections.abc import Sequence
from dataclasses import asdict
from textwrap import shorten
from typing import Any

import plotly.graph_objects as go

from denoise_lib.impulse.tree import Tree
from denoise_lib.noise.models import ImpulseNoise
from denoise_lib.training.evolution.algorithm import Generation, Scored, Settings
from denoise_lib.training.evolution.fitness import MATCH
from denoise_lib.views.theme import ACCENT, MUTED, ORANGE, figure

FITNESS_LABELS = {
    "ratio": "PSNR ÷ MAE",
    "psnr": "PSNR (dB)",
    "mae": "−MAE",
    "f1": "F1",
    "false-alarms": "PSNR less false alarms",
    MATCH: "−Gap to the log-odds",
}

LAYOUT: dict[str, Any] = {
    "height": 240,
    "margin": {"t": 30, "b": 36},
    "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    "showlegend": True,
}

WAITING = {
    "annotations": [
        {"text": "Press Start", "xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
        | {"showarrow": False, "font": {"color": MUTED}}
    ],
    "xaxis": {"showticklabels": False, "showgrid": False, "zeroline": False, "showline": True},
    "yaxis": {"showticklabels": False, "showgrid": False, "zeroline": False, "showline": True},
}

HOVER_LETTERS = 90


def fitness_curve(history: Sequence[Generation], settings: Settings) -> go.Figure:
    """The best and the median fitness of each generation."""
    numbers = [generation.number for generation in history]
    best = [generation.best.fitness for generation in history]
    medians = [generation.median_fitness for generation in history]
    return figure(
        go.Scatter(x=numbers, y=best, name="Best", mode="lines", line_color=ACCENT),
        go.Scatter(x=numbers, y=medians, name="Median", mode="lines", line_color=MUTED),
        x="Generation",
        y=FITNESS_LABELS[settings.fitness],
        title="Fitness",
        xaxis_range=[0, max(settings.generations, 1)],
        **LAYOUT | ({} if history else WAITING),
    )


def size_curve(
    generation: Generation | None, settings: Settings, chosen: Tree | None = None
) -> go.Figure:
    """The best tree of each size. A point's ``x`` is the size, whichever trace it is in."""
    every = list(generation.by_size.values()) if generation else []
    front = generation.front if generation else []
    ring = {"size": 15, "symbol": "circle-open", "color": ORANGE, "line_width": 2}
    return figure(
        _points(every, name="Best of its size", mode="markers", marker_color="#b9c3cd"),
        _points(front, name="Beats all smaller", mode="lines+markers", line_color=ACCENT),
        _points([one for one in every if one.tree == chosen], name="Shown", marker=ring),
        x="Nodes",
        y=FITNESS_LABELS[settings.fitness],
        title="Quality against size",
        **LAYOUT | ({} if generation else WAITING),
    ).update_traces(mode="markers", showlegend=False, selector={"name": "Shown"})


def status(generation: Generation | None, settings: Settings, tree: Tree, running: bool) -> str:
    """Where the evolution has got to, and the standing of the tree on show."""
    if generation is None:
        return "Preparing…" if running else "This is the shipped tree. Start evolves your own."
    is_done = generation.number == settings.generations
    state = "Evolving" if running else "Finished" if is_done else "Stopped"
    return (
        f"{state}: generation {generation.number} of {settings.generations} · "
        f"{len(tree)} nodes · fitness {generation.by_size[len(tree)].fitness:.4f}"
    )


def python_line(
    noise: Sequence[ImpulseNoise], primitives: str, settings: Settings, size: int = 0
) -> str:
    """Code that evolves on ``image``, and takes the best ``tree`` of that size, or else of all."""
    models = ", ".join(f"dl.ImpulseNoise({model.kind!r}, {model.density})" for model in noise)
    changed = asdict(settings).items() - asdict(Settings()).items()
    arguments = ", ".join(f"{name}={value!r}" for name, value in sorted(changed))
    lesson = f"Lesson(image, [{models}], {settings.seed}, {primitives!r})"
    return (
        f"from {Settings.__module__} import Lesson, Settings, evolve\n"
        f"*_, last = evolve({lesson}, Settings({arguments})); "
        f"tree = last.{f'by_size[{size}]' if size else 'best'}.tree"
    )


def _points(trees: Sequence[Scored], **style: object) -> go.Scatter:
    return go.Scatter(
        x=[len(tree) for tree, _ in trees],
        y=[fitness for _, fitness in trees],
        text=[shorten(tree.formula, HOVER_LETTERS, placeholder=" …") for tree, _ in trees],
        hovertemplate="%{x} nodes: %{y:.4g}<br>%{text}<extra></extra>",
        **style,
    )
