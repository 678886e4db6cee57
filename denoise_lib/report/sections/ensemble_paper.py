"""The ensemble paper's Table 1 and Fig. 7 beside ours, and what the ensemble really gains."""

import pandas as pd

from denoise_lib.bench.published_ensemble import PAPER
from denoise_lib.bench.results import Results
from denoise_lib.bench.studies.ensemble_paper import BLIND, FIGURE_7, SET_12, TABLE_1
from denoise_lib.report.section import Section
from denoise_lib.views import ensemble_results as views
from denoise_lib.views import html

PUBLISHED = (
    f"PSNR in dB. The published columns are copied from “{PAPER}”. Our prior is learned afresh "
    "and its λ is tuned, so our Fields of Experts does not collapse at σ = 100 as the paper's does."
)
GAIN = (
    "The paper reports a gain of nearly 1 dB. Below, the ensemble and the plain average of its "
    "members are each compared with the better member on the same noisy pictures. The intervals "
    "are paired, at 95%."
)
WITHOUT_CLEAN = (
    "The blind ensemble chooses σ_NL for each part of a picture, by Stein's estimate of the error. "
    "It is told σ, as the others are. PSNR in dB, with paired 95% intervals."
)


def sections(results: Results) -> list[Section]:
    """As much as the results have the pictures and the methods for."""
    cases = results.cases[results.cases.error == ""]
    six, eighty = (cases[cases.part == part] for part in (TABLE_1, FIGURE_7))
    found = []
    if len(means := views.table_1(six)):
        each = {image: views.table_1(six, image) for image in six.image.unique()}
        folded = [
            Section(image, [html.table(table)]) for image, table in each.items() if len(table)
        ]
        found.append(Section("Beside the paper's Table 1", [PUBLISHED, html.table(means), *folded]))
    if {*views.MEMBERS, "ensemble", "average"} <= set(eighty.method):
        ssim = Section("SSIM", _gain(eighty, "ssim"))
        found.append(
            Section("What the ensemble gains (Fig. 7)", [GAIN, *_gain(eighty, "psnr"), ssim])
        )
    if {"foe", "ensemble", BLIND} <= set((twelve := cases[cases.part == SET_12]).method):
        table = html.table(views.blind_table(twelve))
        found.append(Section("σ_NL without a clean picture", [WITHOUT_CLEAN, table]))
    return found


def _gain(cases: pd.DataFrame, metric: str) -> list:
    return [
        views.gain_figure(cases, metric),
        html.table(views.gain_table(cases, metric)),
        "The means that the paper gives for its own 80 pictures, beside ours:",
        html.table(views.figure_7_points(cases, metric), 2 if metric == "psnr" else 4),
    ]
