"""The Denoise dashboard on a movie: playing, a pixel's history, and adapting."""

from pathlib import Path

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.progress import silent
from denoise_lib.files.experts import shipped_experts, shipped_series
from denoise_lib.files.models.base import Provenance
from denoise_lib.panels import series
from denoise_lib.panels.denoise import DenoisePanel
from denoise_lib.pipeline.adapted import Adapted

PAN = np.array([dl.sample("camera")[100:148, 180 + n : 244 + n] for n in range(4)])
MOVIE = dl.add_noise(PAN, dl.GaussianNoise(20, clip=True), rng=0, axes="TYX")


@pytest.fixture(scope="module")
def expected():
    return dl.denoise(MOVIE, axes="TYX")


@pytest.fixture
def panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(series, "FRAME_SECONDS", 0)
    dl.write_image("a.tif", dl.ImageFile(MOVIE, axes="TYX"))
    return DenoisePanel("a.tif")


def test_playing_shows_each_plane_clean_and_stops_at_the_end(panel, expected):
    shown, (slider,) = [], panel.planes.sliders
    panel.viewer.observe(lambda _: shown.append(panel.viewer.pictures["After"][:, :]), "scene")
    panel.player.play.value = True
    np.testing.assert_array_equal(shown, expected[1:])
    assert slider.value == 4 and panel.player.play.description == "Play"
    panel.player.back.click()
    np.testing.assert_array_equal(panel.cleaned.stored, expected[2])


def test_a_pixel_is_followed_through_time_with_its_neighbours_or_without(panel, expected):
    panel.viewer.pixel = (20, 30)
    panel.player.forward.click()
    before, after = panel.history.values.figure.data
    assert (list(before.y), list(after.y)) == (list(MOVIE[:, 20, 30]), list(expected[:, 20, 30]))
    assert sorted(panel.history.weights.figure.data[0].x) == [1, 2, 3, 4]
    assert panel.history.history.plane == 1 and "The next plane" in panel.checks.value
    panel.view.value = "The work"
    work = panel.workings.work
    values = work.scale.to_floats(work.stages[-1].estimate)[..., 0]
    assert np.abs(values.clip(0, 255) - expected[1]).max() < 1.01
    panel.together.value = False
    assert "No other time point" in panel.history.words.value
    assert panel.command.value.endswith("--across ''")


def test_adapted_experts_are_used_and_saved_until_another_file_is_opened(panel, monkeypatch):
    experts, record = shipped_experts(1, "detector"), Provenance(data="none", seed=0, budget="0")
    found = Adapted(0.3, 0.0, "They gain.", experts, shipped_series(1), record)
    monkeypatch.setattr(series, "adapt_jobs", lambda jobs, minutes, progress: found)
    panel.adapt.button.click()
    name, data = panel.adapt.download.make(silent)
    Path(name).write_bytes(data)
    assert panel.command.value.endswith(f"--model {name}") and "gain" in panel.adapt.outcome.value
    np.testing.assert_array_equal(
        panel.cleaned.stored, dl.denoise(MOVIE, axes="TYX", model=name)[0]
    )
    panel.upload.receive("b.tif", Path("a.tif").read_bytes())
    assert panel.settings.model is None
