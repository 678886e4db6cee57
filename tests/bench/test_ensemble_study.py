import pytest

import denoise_lib as dl
from denoise_lib.bench.published_ensemble import published_table_1
from denoise_lib.bench.studies.ensemble_paper import BLIND, study
from denoise_lib.report.page import render_report
from denoise_lib.views.ensemble_results import blind_table, gains, table_1


@pytest.fixture(scope="module")
def shipped():
    return dl.shipped_results("ensemble-paper").cases


def test_the_published_table_agrees_with_the_caption_of_figure_4():
    lena = published_table_1().query("image == 'lena' and level == 50").set_index("method").psnr
    assert lena.to_dict() == {"nlm": 27.14, "foe": 26.92, "ensemble": 27.62}


def test_the_shipped_results_reproduce_table_1(shipped):
    table = table_1(shipped[shipped.part == "Table 1"])
    nlm, foe, ensemble = (
        table[f"{m}, measured"] - table[f"{m}, published"] for m in ("nlm", "foe", "ensemble")
    )
    assert len(table) == 8 and not shipped.error.any()
    assert nlm.abs().max() < 0.3 and foe.min() > -0.1 and ensemble.min() > -0.1


def test_a_gain_is_over_the_better_member(shipped):
    eighty = shipped[shipped.part == "Fig. 7"]
    means = eighty.groupby(["level", "method"]).psnr.mean().unstack()
    found = gains(eighty).query("method == 'ensemble'")
    assert list(found.gain) == pytest.approx(
        list(means.ensemble - means[["nlm", "foe"]].max(axis=1))
    )
    assert set(found.pictures) == {80}


def test_the_blind_sigma_nl_gains_on_set12_at_every_level(shipped):
    twelve = shipped[shipped.part == "Set12"]
    means = twelve.groupby(["level", "method"]).psnr.mean().unstack()
    assert len(means) == 9 and (means[BLIND] > means.ensemble).all()
    assert (gain := means[BLIND][25] - means.foe[25]) > 0.2
    assert blind_table(twelve).loc["25", "blind, over FoE"].startswith(f"{gain:+.2f} (")


@pytest.mark.parametrize("methods", [["nlm", "foe", "ensemble", "average"], ["blur"]])
def test_the_study_runs_and_reports_on_other_pictures(methods):
    small = study().only(methods).with_images("grey-samples", limit=2, size=16)
    results = dl.run_study(small)
    expected = 2 * sum(len(g.conditions) * len(g.entries) * len(g.seeds) for g in small.grids)
    assert len(results.cases) == expected and not results.cases.error.any()
    assert ("What the ensemble gains" in render_report(results)) == (len(methods) > 1)
