from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import restoration

import denoise_lib as dl
from denoise_lib.bench.graphics import graphics
from denoise_lib.bench.spots import spot_frame
from denoise_lib.core.errors import InputError
from denoise_lib.files.experts import shipped_experts, write_experts
from denoise_lib.files.models.base import Provenance
from denoise_lib.pipeline.job import Job


def psnr(clean, other):
    return dl.score(clean, other.clip(0, 255), 255).psnr


def noisy_copy(clean, sigma, clip=False):
    return dl.add_noise(clean, dl.GaussianNoise(sigma, clip=clip), rng=0)


@pytest.mark.parametrize("name", ["camera", "chelsea"])
def test_each_effort_beats_the_last_and_the_papers_ensemble(name):
    clean = dl.sample(name, 128)
    noisy = noisy_copy(clean, 25)
    runs = [("ensemble", "normal"), *(("gaussian", e) for e in ("fast", "normal", "best"))]
    scores = [
        psnr(clean, dl.denoise(noisy, m, sigma=25, effort=e, data_range=255)) for m, e in runs
    ]
    assert scores == sorted(scores) and scores[2] > scores[0] + 0.5
    assert psnr(clean, dl.denoise(noisy)) > scores[2] - 0.1


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize("name", ["camera", "rocket"])
def test_a_part_agrees_with_the_whole(name, effort):
    noisy = noisy_copy(dl.sample(name)[60:131, :301], 50)
    plan = Job(noisy, data_range=255).plan("gaussian", sigma=50, effort=effort)
    assert np.abs(plan.preview(slice(None), slice(133, 171)) - plan.run()[:, 133:171]).max() < 1


@pytest.mark.parametrize("name", ["chelsea", "camera", "grass", "gravel", "brick", "page"])
def test_clean_pictures_are_left_nearly_alone(name):
    clean = dl.sample(name, 256)
    assert psnr(clean, dl.denoise(clean, "gaussian", effort="fast")) >= 42


def test_graphics_have_no_grain():
    for name, drawing in graphics(side=128).items():
        if name not in ("star field", "clipped highlights"):  # these have noise of their own
            assert not dl.restore(drawing, "gaussian").steps, name


def test_correlated_noise_is_removed_where_a_white_estimate_sees_none():
    clean, rng = dl.sample("rocket", 192), np.random.default_rng(0)
    noisy = clean + 30 * ndimage.gaussian_filter(rng.standard_normal(clean.shape), (1, 1, 0))
    assert restoration.estimate_sigma(noisy, channel_axis=-1, average_sigmas=True) < 2
    assert psnr(clean, dl.denoise(noisy)) > psnr(clean, noisy) + 4


@pytest.mark.parametrize("peak", [2, 20, 1000])
def test_photon_counts_keep_their_means(peak):
    light = peak * np.repeat([0.2, 1.0, 0.5], 96) * np.ones((128, 1))
    counts = (100 + 3 * np.random.default_rng(0).poisson(light)).astype(np.float32)
    cleaned = dl.denoise(counts)
    for left in (8, 104, 200):
        before, after = (each[:, left : left + 80] - 100 for each in (counts, cleaned))
        assert after.mean() == pytest.approx(before.mean(), rel=0.01 if peak > 2 else 0.03)
        assert after.std() < 0.25 * before.std()


def test_spots_keep_their_height_while_the_background_is_cleaned():
    counts, peaks = spot_frame(0, side=192)
    cleaned, background = dl.denoise(counts).astype(float), ndimage.median_filter(counts, 11)
    before, after = ((each - background.astype(float))[*peaks.T] for each in (counts, cleaned))
    assert np.median(after / before) > 0.95 and np.min(after / before) > 0.6
    assert np.median(np.abs(np.diff(cleaned))) < 0.2 * np.median(np.abs(np.diff(1.0 * counts)))


def test_clipped_shadows_are_not_lifted_and_clean_ones_are_not_crushed():
    clean = np.repeat(np.uint8([8, 120]), 64) * np.ones((96, 1), np.uint8)
    noisy = noisy_copy(clean, 25, clip=True)
    assert noisy[:, :56].mean() > 13
    for sigma in (None, 25):
        assert dl.denoise(noisy, sigma=sigma)[:, :56].mean() == pytest.approx(8, abs=1.5)
    clean[:8] = 0
    assert dl.denoise(clean, "gaussian", sigma=25)[32:, :48].mean() == pytest.approx(8, abs=0.5)


def test_impulses_on_top_of_grain_cost_little():
    clean = dl.sample("chelsea", 128)
    grainy = noisy_copy(clean, 15, clip=True)
    result = dl.restore(dl.add_noise(grainy, dl.ImpulseNoise("uniform", 0.1), rng=1))
    assert [step.title for step in result.steps] == ["Remove impulses and grain"]
    assert psnr(clean, result.image) > psnr(clean, dl.denoise(grainy)) - 1.5


def test_grey_as_rgb_and_a_blank_channel():
    noisy = noisy_copy(dl.sample("camera", 96), 20, clip=True)
    alone, blank = dl.denoise(noisy, "gaussian"), np.zeros_like(noisy)
    for planes, expected in (
        ([noisy] * 3, [alone] * 3),
        ([blank, noisy, blank], [blank, alone, blank]),
    ):
        cleaned = dl.denoise(np.dstack(planes), "gaussian")
        np.testing.assert_allclose(cleaned, np.dstack(expected), atol=1)


def test_a_useless_member_is_ignored_and_a_useful_one_helps():
    clean = dl.sample("camera", 128)
    noisy = noisy_copy(clean, 20)
    alone = dl.denoise(noisy, "gaussian", effort="fast")
    useless = dl.restore(noisy, "gaussian", effort="fast", members=[np.flipud])
    assert "0.00 for member 1" in useless.steps[0].explanation
    assert psnr(clean, useless.image) == pytest.approx(psnr(clean, alone), abs=0.02)
    helped = dl.denoise(noisy, "gaussian", effort="fast", members=[lambda _: clean + 0.0])
    assert psnr(clean, helped) > psnr(clean, alone) + 6


def test_a_model_of_ones_own_and_wrong_settings(tmp_path):
    noisy, shipped = noisy_copy(dl.sample("camera", 48), 20), shipped_experts(1)
    idle = replace(shipped, output_filters=0 * shipped.output_filters)  # it takes nothing out
    write_experts(path := tmp_path / "idle", idle, Provenance(data="none", seed=0, budget="none"))
    np.testing.assert_allclose(dl.denoise(noisy, "gaussian", model=path), noisy, atol=1e-3)
    assert np.std(dl.denoise(noisy, "gaussian") - noisy) > 15
    for settings, words in (({"model": 3}, "train experts"), ({"members": [(abs, 5)]}, "no σ")):
        with pytest.raises(InputError, match=words):
            dl.denoise(noisy, "gaussian", **settings)


@pytest.mark.parametrize("kind", ["salt-and-pepper", "uniform", "correlated"])
def test_what_the_impulse_repair_leaves_is_not_taken_for_grain(kind):
    noisy = dl.add_noise(dl.sample("astronaut", 256), dl.ImpulseNoise(kind, 0.2), rng=0)
    np.testing.assert_array_equal(dl.denoise(noisy), dl.denoise(noisy, "impulse"))


@pytest.mark.parametrize("marker", [-9999, -3.4e38, 1e30])
def test_a_no_data_marker_is_treated_as_nan_is(marker):
    noisy = np.float32(dl.add_noise(dl.sample("camera", 96), dl.GaussianNoise(20), rng=0) / 255)
    noisy[5, 5] = noisy[40:50, :9] = np.nan
    expected = np.nan_to_num(dl.denoise(noisy), nan=marker)
    assert np.array_equal(dl.denoise(np.nan_to_num(noisy, nan=marker)), expected)
    assert np.mean(expected != noisy) > 0.9


@pytest.mark.parametrize("name", ["chelsea", "rocket"])
def test_a_repaired_burnt_sky_is_not_taken_for_grain(name):
    burnt = dl.sample(name, 256)
    burnt[:120] = 255
    burnt[60:120, :, 2] = np.random.default_rng(0).normal(225, 2, (60, 256))
    noisy = dl.add_noise(burnt, dl.ImpulseNoise("uniform", 0.1), rng=0)
    assert dl.estimate_noise(noisy).sigma == 0
