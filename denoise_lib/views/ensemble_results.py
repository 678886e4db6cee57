"""The ensemble study's results, laid out as the paper's and beside the paper's."""

import pandas as pd
import plotly.graph_objects as go

from denoise_lib.bench.published_ensemble import published_figure_7, published_table_1
from denoise_lib.bench.studies.ensemble_paper import BLIND
from denoise_lib.bench.summary import paired_gain
from denoise_lib.views.scores import metric_title
from denoise_lib.views.theme import figure

MEMBERS = ("nlm", "foe")


def table_1(cases: pd.DataFrame, image: str | None = None) -> pd.DataFrame:
    """Measured beside published PSNR: for one picture, or the mean of those that both have."""
    published = published_table_1()
    if image is not None:
        published = published[published.image == image]
    return _beside(published, cases, ["image", "level", "method"], "psnr")


def figure_7_points(cases: pd.DataFrame, metric: str = "psnr") -> pd.DataFrame:
    """Measured beside published means, where the paper gives a number."""
    return _beside(published_figure_7().dropna(subset=metric), cases, ["level", "method"], metric)


def gains(cases: pd.DataFrame, metric: str = "psnr") -> pd.DataFrame:
    """What the ensemble and the plain average gain over the better member, with 95% intervals."""
    members = cases[cases.method.isin(MEMBERS)]
    better = members.groupby(["level", "method"])[metric].mean().unstack().idxmax(axis=1)
    rows = [
        paired_gain(cases[cases.level == level], method, member, metric, by=["level"]).assign(
            method=method, over=member
        )
        for method in ("ensemble", "average")
        for level, member in better.items()
    ]
    return pd.concat(rows, ignore_index=True)


def gain_table(cases: pd.DataFrame, metric: str = "psnr") -> pd.DataFrame:
    """``gains`` as text, a row for each noise level."""
    found = gains(cases, metric)
    found["text"] = _with_intervals(found, 2 if metric == "psnr" else 4)
    table = found.pivot(index=["level", "over"], columns="method", values="text")
    table = table.reset_index("over")[["over", "ensemble", "average"]]
    return _by_sigma(table.rename(columns={"over": "better member"}))


def blind_table(cases: pd.DataFrame) -> pd.DataFrame:
    """FoE's PSNR at each noise level, and what the learned and the blind σ_NL gain, in dB."""
    table = cases[cases.method == "foe"].groupby("level").psnr.mean().to_frame("FoE")
    for title, pair in {
        "learned, over FoE": ("ensemble", "foe"),
        "blind, over FoE": (BLIND, "foe"),
        "blind, over learned": (BLIND, "ensemble"),
    }.items():
        found = paired_gain(cases, *pair, by=["level"])
        table[title] = pd.Series(_with_intervals(found, 2), found.level)
    return _by_sigma(table)


def gain_figure(cases: pd.DataFrame, metric: str = "psnr") -> go.Figure:
    """Figs. 7c and 7d."""
    traces = [
        go.Scatter(x=rows.level, y=rows.gain, error_y={"array": rows.high - rows.gain}, name=method)
        for method, rows in gains(cases, metric).groupby("method", sort=False)
    ]
    return figure(*traces, x="σ", y=f"Gain over the better member: {metric_title(metric)}")


def _with_intervals(found: pd.DataFrame, digits: int) -> list[str]:
    return [
        f"{row.gain:+.{digits}f} ({row.low:+.{digits}f} to {row.high:+.{digits}f})"
        for row in found.itertuples()
    ]


def _beside(
    published: pd.DataFrame, cases: pd.DataFrame, on: list[str], metric: str
) -> pd.DataFrame:
    measured = cases.groupby(on)[metric].mean().rename("measured")
    both = published.rename(columns={metric: "published"}).join(measured, on=on, how="inner")
    columns = {
        f"{method}, {source}": rows.groupby("level")[source].mean()
        for method, rows in both.groupby("method", sort=False)
        for source in ("published", "measured")
    }
    return _by_sigma(pd.DataFrame(columns))


def _by_sigma(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(index="{:g}".format).rename_axis(index="σ", columns=None)
