import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.bench import ensemble_trial
from denoise_lib.files.images import encode_image
from denoise_lib.files.tunings import shipped_tuning
from denoise_lib.gaussian.ensemble import CANDIDATES
from denoise_lib.panels.ensemble import EnsemblePanel


@pytest.fixture
def panel():
    return EnsemblePanel(size=40)


def test_the_picture_and_its_score_are_what_the_python_line_gives(panel):
    panel.picker.choice.value, panel.sigma.value, panel.sigma_nl.value = "chelsea", 40, 10
    clean = dl.sample("chelsea", 40)
    noisy = dl.add_noise(clean, dl.GaussianNoise(40), rng=0)
    expected = dl.denoise(noisy, "ensemble", sigma=40, sigma_nl=10, data_range=255)
    psnr = dl.score(clean, expected.clip(0, 255), data_range=255).psnr
    np.testing.assert_allclose(panel.viewer.pictures["Ensemble"], expected, atol=1e-3)
    exec(panel.python.value, names := {})
    np.testing.assert_array_equal(names["result"], expected)
    assert f"{psnr:.2f}" in panel.quality.value
    curve = panel.curve.figure.data[0]
    assert tuple(curve.x) == CANDIDATES
    assert curve.y[CANDIDATES.index(10)] == pytest.approx(psnr, abs=1e-3)


def test_the_blind_picture_is_pythons_and_the_estimate_lies_beside_the_truth(panel):
    blind = dl.denoise(panel.trial.noisy, "ensemble", sigma=25, sigma_nl="blind", data_range=255)
    np.testing.assert_allclose(panel.viewer.pictures["Blind"], blind, atol=0.01)
    trust = panel.viewer.pictures["Blind: trust in NLM"]
    np.testing.assert_allclose(trust, 255 * panel.trial.trust, atol=0.51)
    true, estimated = panel.curve.figure.data[:2]
    assert estimated.x == true.x and estimated.y != true.y


def test_the_papers_example_shows_and_the_learned_value_comes_back(panel):
    panel.sigma_nl.value = 100
    assert all(figure in panel.mixture.value for figure in ("0.94", "0.06", "24.25"))
    panel.sigma.value = 60
    panel.use_learned.click()
    assert panel.sigma_nl.value == pytest.approx(shipped_tuning().sigma_nl(60))


def test_moving_sigma_nl_solves_once_and_keeps_the_members(panel, monkeypatch):
    solve, calls = ensemble_trial.fields_of_experts, []
    monkeypatch.setattr(ensemble_trial, "non_local_means", None)
    monkeypatch.setattr(
        ensemble_trial, "fields_of_experts", lambda *a: calls.append(a) or solve(*a)
    )
    panel.sigma_nl.value = 3
    assert len(calls) == 1


def test_a_click_on_an_own_picture_shows_weights_on_its_side_of_an_edge(panel):
    edge = np.repeat([[30] * 15 + [220] * 15], 12, axis=0).astype(np.uint8)
    panel.picker.upload.receive("edge.png", encode_image(edge, "edge.png"))
    panel.viewer.pixel = (6, 11)
    heatmap = panel.weights.figure.data[0]
    weights, columns = np.array(heatmap.z), np.array(heatmap.x)
    assert weights[:, columns < 15].sum() == pytest.approx(1, abs=0.001)
    assert panel.viewer.pictures["Noisy"].shape == edge.shape
