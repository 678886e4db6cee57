import re

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.progress import silent
from denoise_lib.files.images import decode_image, encode_image
from denoise_lib.files.trees import TreeFile, shipped_tree
from denoise_lib.impulse.tree import Tree
from denoise_lib.panels.impulse import ImpulsePanel
from denoise_lib.pipeline.explanation import explain_pixel
from denoise_lib.pipeline.job import Job
from denoise_lib.views.pixel_story import pixel_story


@pytest.fixture
def panel():
    panel = ImpulsePanel(size=64)
    yield panel
    assert not panel.worker.error


def drawn_values(panel):
    texts = re.findall(r'class="dl-value"[^>]*>([^<]*)', panel.reasons.value)
    return [float(text.replace("−", "-")) for text in texts]


@pytest.mark.parametrize(
    ("control", "value"),
    [("density", 0.3), ("density", 0.0), ("kind", "salt"), ("method", "vmf"), ("tree", -1)],
)
def test_what_is_shown_is_what_the_python_line_gives(panel, control, value):
    if control == "tree":
        value = panel.tree.options[value][1]
    getattr(panel, control).value = value
    clean = dl.sample("chelsea", 64)
    exec(panel.python.value, names := {"tree": panel.tree.value})
    expected = names["result"]
    np.testing.assert_array_equal(panel.viewer.pictures["Result"], expected)
    quality = dl.score(clean, expected)
    for figure in (quality.psnr, quality.mae, quality.ssim, quality.fsim):
        assert f"{figure:.3f}".replace("inf", "∞") in panel.quality.value


def test_a_channel_has_its_own_masks_and_counts(panel):
    panel.channel.value = 1
    truth = dl.corrupt(panel.picker.value, dl.ImpulseNoise("uniform", 0.1), rng=0).mask[..., 1]
    flagged = panel.viewer.pictures["Flagged in green"] > 0
    assert f">{(truth & flagged).sum()} hits" in panel.legend.value
    assert f">{(truth & ~flagged).sum()} misses" in panel.legend.value
    assert f">{(flagged & ~truth).sum()} false alarms" in panel.legend.value
    assert f"{(truth == flagged).mean():.3f}" in panel.scores.value


@pytest.mark.parametrize("pixel", [(0, 0), (20, 41), (63, 63)])
def test_a_click_shows_the_window_and_the_tree_at_that_pixel(panel, pixel):
    panel.channel.value, panel.viewer.pixel = 2, pixel
    blue = np.pad(panel.viewer.pictures["Noisy"][..., 2].astype(int), 1, mode="reflect")
    window = blue[pixel[0] : pixel[0] + 3, pixel[1] : pixel[1] + 3].ravel()
    assert list(map(int, re.findall(r">(\d+)</span>", panel.story.value))) == window.tolist()
    values, nodes = drawn_values(panel), shipped_tree().nodes
    assert len(values) == len(nodes)
    pc_dist = np.abs(window - window[4]).sum() / 255
    assert values[nodes.index("pc_dist")] == pytest.approx(pc_dist, rel=0.01)
    assert (values[0] > 0.5) == bool(panel.viewer.pictures["Flagged in blue"][pixel])


def test_a_grey_upload_of_another_size(panel):
    panel.channel.value, panel.viewer.pixel = 2, (60, 60)
    grey = dl.sample("coins", 40)[:30]
    panel.picker.upload.receive("<b>coins.png", encode_image(grey, "coins.png"))
    assert panel.viewer.pictures["Flagged"].shape == (30, 40) and panel.channel.disabled
    assert "A hit" in panel.story.value or "A miss" in panel.story.value


def test_an_uploaded_tree_is_used_and_a_bad_one_refused(panel):
    panel.tree_upload.receive("bad.json", b"{}")
    assert panel.worker.error.startswith("bad.json is not a detector tree")
    panel.tree_upload.receive("none.json", TreeFile.of(Tree((0.25,))).model_dump_json().encode())
    assert "0.25 &gt; 0.5" in panel.formula.value
    np.testing.assert_array_equal(panel.viewer.pictures["Result"], panel.viewer.pictures["Noisy"])


def test_our_own_filter_gives_its_odds_and_its_probability_map(panel):
    assert panel.download_map.layout.display == "none"
    panel.method.value = "impulse"
    trial = panel.trial
    error = np.abs(trial.noisy.astype(int) - trial.clean)
    row, column, _ = map(int, np.unravel_index(error.argmax(), error.shape))
    panel.viewer.pixel = row, column
    assert panel.reasons.value == pixel_story(explain_pixel(Job(trial.noisy), row, column))
    name, data = panel.download_map.make(silent)
    probability = decode_image(data, name).pixels
    assert panel.download_map.layout.display is None
    assert probability[error > 60].mean() > 0.95 and probability[~trial.truth].mean() < 0.05


@pytest.mark.parametrize("gain", [257, 1 / 255])
def test_a_dim_deep_picture_scores_as_its_8_bit_twin(panel, gain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twin, tables = dl.sample("camera", 48) // 4, []
    deep = (twin.astype(int) * gain).astype(np.uint16 if gain > 1 else np.float32)
    for name, pixels in {"twin.tif": twin, "deep.tif": deep}.items():
        dl.write_image(name, pixels)
        panel.picker.upload.receive(name, (tmp_path / name).read_bytes())
        tables.append(panel.quality.value)
    assert tables[0] == tables[1]
    exec(panel.python.value, names := {})
    assert f"{dl.score(twin, names['result']).psnr:.3f}" in tables[1]
