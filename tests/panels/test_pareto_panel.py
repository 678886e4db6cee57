import io

import pandas as pd
import pytest

from denoise_lib.bench.pareto import AXES
from denoise_lib.bench.results import SHIPPED, shipped_results
from denoise_lib.core.progress import silent
from denoise_lib.panels.pareto import ParetoPanel

LABEL = "=<img src=x onerror=alert(1)>"


def own_scores(label=LABEL, level=0.1, kinds=AXES):
    rows = [f"{label},{kind},{level},{70 + n}" for n, kind in enumerate(kinds)]
    return "\n".join(["method,noise,level,psnr", *rows]).encode()


@pytest.fixture
def panel():
    return ParetoPanel()


def plotted(panel):
    points = panel.plot.figure.data[1]
    return dict(zip(points.text, zip(points.x, points.y, points.z, strict=True), strict=True))


def test_it_opens_on_the_shipped_measurements(panel):
    cases = shipped_results("impulse-paper").cases.query("method == 'gp' and level == 0.1")
    assert plotted(panel)["gp"] == pytest.approx(tuple(cases.groupby("noise").psnr.mean()[AXES]))
    assert "Measured by us" in panel.table.value and "trained for" in panel.table.value
    assert not panel.front.points.on_front["idcnn ceiling"]


def test_source_metric_and_density_choose_the_figures(panel):
    panel.source.value = "Published"
    assert plotted(panel)["gp"] == (31.5771, 32.1703, 32.9630)
    assert "Published in the paper" in panel.table.value and "impulse" not in plotted(panel)
    assert "trained for" not in panel.table.value
    panel.density.value = 0.2
    assert plotted(panel)["gp"] == (23.6414, 28.2127, 29.0910)
    panel.metric.value = "ssim"
    assert plotted(panel)["gp"] == (0.8642, 0.9010, 0.9313)
    assert "0.9745, 0.9537, 0.9868" in panel.table.value


def test_unticked_filters_leave_the_contest(panel):
    panel.source.value = "Published"
    panel.ticks["idcnn"].value = False
    assert panel.front.equilibrium.tolist() == [36.0019, 32.1703, 32.9630]
    for tick in panel.ticks.values():
        tick.value = False
    assert "Tick a filter" in panel.table.value and panel.csv.disabled
    panel.ticks["vmf"].value = True
    assert list(plotted(panel)) == ["vmf"] and not panel.csv.disabled


def test_a_users_scores_join_in_and_their_label_stays_text(panel):
    panel.upload.receive("<b>mine.csv", own_scores())
    assert panel.front.equilibrium.tolist() == [70, 71, 72]
    assert "<img" not in panel.table.value + "".join(plotted(panel))
    assert "<b>" not in panel.table.value
    name, data = panel.csv.make(silent)
    assert name == "pareto-measured-psnr-0.1.csv"
    first = pd.read_csv(io.BytesIO(data)).iloc[0].tolist()
    assert first == ["'" + LABEL, 70, 71, 72, 0, "front", "psnr", 0.1]
    assert rb"=\textless{}img" in panel.latex.make(silent)[1]


def test_a_taken_name_is_kept_apart_and_a_new_density_is_offered(panel):
    for _ in range(2):
        panel.upload.receive("mine.csv", own_scores("gp", 0.4))
    assert panel.density.value == 0.1
    assert "for want of all three scores here: gp (mine.csv)." in panel.table.value
    panel.density.value = 0.4
    assert list(plotted(panel)) == ["gp (mine.csv)"]
    panel.metric.value = "mae"
    assert panel.density.value == panel.front.density == 0.2


def test_a_results_file_can_be_added(panel):
    panel.upload.receive("again.json", (SHIPPED / "impulse-paper.json").read_bytes())
    assert plotted(panel)["vmf (again.json)"] == plotted(panel)["vmf"]
    assert "noisy" not in panel.table.value


def test_scores_that_make_no_point_are_refused(panel):
    before = plotted(panel)
    panel.upload.receive("mine.csv", own_scores(kinds=AXES[:2]))
    assert panel.worker.error.startswith("mine.csv has no filter with a score under each")
    assert plotted(panel) == before


def test_two_files_of_one_name_both_stay_and_can_be_removed(panel):
    for label in ("first", "second"):
        panel.upload.receive("results.csv", own_scores(label))
    assert {"first", "second"} <= plotted(panel).keys()
    panel.removers["results.csv"].click()
    assert "first" not in plotted(panel) and "second" in plotted(panel)
    assert list(panel.removers) == ["results.csv 2"]


def test_a_share_that_was_written_as_a_percentage_is_refused(panel):
    panel.upload.receive("mine.csv", own_scores("mine").replace(b"psnr", b"ssim"))
    assert "mine has 70 for ssim" in panel.worker.error and not panel.removers


@pytest.mark.parametrize("is_released", [False, True])
def test_the_saved_table_can_be_added_again(panel, is_released):
    panel.metric.value, panel.density.value = "ssim", 0.15
    name, data = panel.csv.make(silent)
    if is_released:
        data = data.replace(b",metric,density", b"").replace(b",ssim,0.15", b"")
    name = name if is_released else "renamed.csv"
    panel.upload.receive(name, data)
    assert plotted(panel)[f"gp ({name})"] == pytest.approx(plotted(panel)["gp"], abs=1e-6)
    assert panel.front.points.told[f"idcnn ceiling ({name})"]
