import json
from dataclasses import asdict

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.progress import silent
from denoise_lib.files.trees import read_tree, shipped_tree
from denoise_lib.panels.evolve import EvolvePanel
from denoise_lib.training.evolution.algorithm import Settings, evolve
from denoise_lib.training.evolution.fitness import Lesson


@pytest.fixture
def panel():
    panel = EvolvePanel(size=48)
    panel.controls.fields["population"].value = 30
    panel.controls.fields["generations"].value = 10
    yield panel
    assert not panel.worker.error


def test_it_opens_on_the_shipped_tree_without_training(panel):
    assert not panel.run.history and shipped_tree().formula in panel.formula.value
    assert panel.stop.disabled and not panel.start.disabled


def test_every_control_reaches_the_evolution_and_the_python_line_repeats_it(panel):
    settings = Settings(20, 0.5, 0.3, 4, "children", 20, "f1", 0.001, 15, 7)
    for name, value in asdict(settings).items():
        panel.controls.fields[name].value = value
    panel.picker.choice.value = "camera"
    panel.controls.kinds.value, panel.controls.density.value = ("salt",), 0.2
    panel.start.click()
    image = dl.sample("camera", 48)
    history = list(evolve(Lesson(image, dl.ImpulseNoise("salt", 0.2), 7), settings))
    assert list(panel.curve.figure.data[0].y) == [one.best.fitness for one in history]
    assert list(panel.sizes.figure.data[1].x) == [len(one.tree) for one in history[-1].front]
    assert history[-1].best.tree.formula in panel.formula.value
    assert panel.drawing.value.count('class="dl-node') == len(history[-1].best.tree)
    assert "Finished: generation 20 of 20" in panel.status.value
    exec(panel.python.value, names := {})
    assert names["last"] == history[-1]


def test_stop_keeps_what_has_evolved(panel):
    panel.status.observe(lambda change: "Evolving" in change.new and panel.stop.click(), "value")
    panel.start.click()
    assert "Stopped: generation 0 of 10" in panel.status.value
    assert panel.stop.disabled and not panel.start.disabled
    assert "generations=0" in json.loads(panel.download.make(silent)[1])["provenance"]["budget"]
    exec(panel.python.value, names := {})
    assert names["last"] == panel.run.history[-1]
    panel.controls.fields["seed"].value = 5
    assert panel.python.label == "Next run" and "generations=10, " in panel.python.value
    assert "seed=5" in panel.python.value


def test_a_second_start_during_a_run_does_nothing(panel):
    runs = []

    def press_again(change):
        if "Evolving" in change.new and not runs:
            runs.append(panel.run)
            panel.start.click()

    panel.status.observe(press_again, "value")
    panel.start.click()
    assert runs[0] is panel.run and "Finished" in panel.status.value


def test_during_a_run_this_tree_s_score_is_that_of_the_tree_on_show(panel, monkeypatch):
    monkeypatch.setattr("denoise_lib.panels.evolve.REDRAW_SECONDS", -1)
    clean, seen = dl.sample("chelsea", 48), []
    noisy = dl.add_noise(clean, panel.controls.noise, rng=0)
    panel.viewer.observe(lambda _: seen.append((panel.tree, [*panel.viewer.pictures][1])), "scene")
    panel.start.click()
    scored = [(tree, label) for tree, label in seen if label.startswith("This tree")]
    assert len({tree for tree, _ in scored}) > 1
    for tree, label in scored:
        assert f"{dl.score(clean, dl.denoise(noisy, 'gp', model=tree)).psnr:.2f}" in label


def test_a_picked_tree_is_drawn_tried_and_downloaded(panel, tmp_path):
    panel.start.click()
    panel.sizes.clicked = {"x": 3}
    panel.other.choice.value = "rocket"
    name, data = panel.download.make(silent)
    (tmp_path / name).write_bytes(data)
    tree = read_tree(tmp_path / name)
    assert tree == panel.run.history[-1].by_size[3].tree and tree.formula in panel.formula.value
    exec(panel.python.value, names := {})
    assert names["tree"] == tree
    noisy = dl.add_noise(dl.sample("rocket", 48), panel.controls.noise, rng=0)
    _, tried, _ = panel.viewer.pictures.values()
    np.testing.assert_array_equal(tried, dl.denoise(noisy, "gp", model=tmp_path / name))
    panel.start.click()
    assert panel.tree == panel.run.history[-1].best.tree


def test_the_likelihood_terminals_bring_their_own_tree_and_fitness(panel):
    fields = panel.controls.fields
    panel.controls.primitives.value = "likelihood"
    assert shipped_tree("likelihood").formula in panel.formula.value
    assert (fields["fitness"].value, fields["generations"].value) == ("log-odds", 10)
    panel.start.click()
    assert panel.tree.primitives == "likelihood"
    assert "log-odds" in panel.curve.figure.layout.yaxis.title.text
    panel.controls.primitives.value = "paper"
    assert "log-odds" not in [name for _, name in fields["fitness"].options]
