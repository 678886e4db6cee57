"""The speed benchmarks as a page, with the fronts of quality against time."""

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal

import pandas as pd
from markupsafe import Markup

from denoise_lib.bench.speed.processor import processor
from denoise_lib.report.page import Masthead, render_page
from denoise_lib.report.section import Section
from denoise_lib.views import html
from denoise_lib.views.speed import front_figure

DESCRIPTION = (
    "One run on one machine. Each time is the least of several, by the clock. In the plots, up and "
    "to the left is better. A filter is on the front, and marked in its table, if no other is both "
    "faster on one thread and better."
)
TITLES = {
    "nlm": "Non-local means",
    "impulse": "Impulse repair",
    "photograph": "A large photograph",
    "cores": "Two cores",
    "start": "Start-up",
    "peak": "Share of peak arithmetic",
}


def render_speed(tables: Mapping[str, pd.DataFrame]) -> str:
    """``tables`` are the results of ``bench.speed.suite.BENCHMARKS``, by name."""
    sections = []
    for name, table in tables.items():
        if name == "front":
            sections += [_front(str(n), rows) for n, rows in table.groupby("noise", sort=False)]
        else:
            sections.append(Section(TITLES.get(name, name.capitalize()), [_table(table)]))
    today = datetime.date.today().isoformat()
    description = f"{DESCRIPTION} {processor()}"
    return render_page(Masthead("speed", "Quality and speed", description, today), sections)


def _front(noise: str, rows: pd.DataFrame) -> Section:
    ranked = rows.sort_values("PSNR", ascending=False)
    shown = ranked.drop(columns=["noise", "front"]).assign(PSNR=ranked.PSNR.map("{:.2f}".format))
    return Section(noise, [front_figure(rows), _table(shown, list(ranked.front))])


def _table(table: pd.DataFrame, marked: Sequence[bool] = ()) -> Markup:
    """Times span many powers of ten, so they get three figures and no fixed decimals."""
    return html.render(
        "table.html",
        columns=list(table),
        numeric=[name == "PSNR" or table[name].dtype.kind == "f" for name in table],
        rows=[[_three_figures(cell) for cell in row] for row in table.itertuples(index=False)],
        marked=marked or [False] * len(table),
    )


def _three_figures(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return format(Decimal(f"{cell:.2e}"), "f")
