"""Integers keep the light of the floats that they stand for."""

import dask.array as da
import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.pipeline import tiles
from denoise_lib.pipeline.rounding import round_keeping_light

RAMP = np.broadcast_to(np.geomspace(0.02, 0.6, 200), (150, 200))
COUNTS = np.random.default_rng(0).poisson(RAMP).astype(np.uint16)


@pytest.mark.parametrize("light", [0.001, 0.02, 0.3, 0.5, 7.6, 254.9])
def test_any_even_light_is_kept(light):
    exact = np.full((500, 490, 1), light)
    noisy = np.random.default_rng(0).poisson(exact).clip(0, 255).astype(np.uint8)
    whole = round_keeping_light(exact, noisy, np.ones(exact.shape, bool))
    assert set(np.unique(whole)) == {np.floor(light), np.ceil(light)}
    assert whole.mean() == pytest.approx(light, abs=min(0.1 * light, 0.001))


def test_only_what_changed_takes_part():
    exact, changed = np.full((64, 64, 1), 0.3), np.indices((64, 64, 1))[1] % 3 == 0
    whole = round_keeping_light(exact, np.zeros(exact.shape, np.uint8), changed)
    assert not whole[~changed].any() and whole[changed].mean() == pytest.approx(0.3, abs=0.02)


def test_frames_do_not_put_their_counts_on_the_same_pixels():
    exact, rng = np.full((16, 16, 1), 0.1), np.random.default_rng(0)
    frames = [round_keeping_light(exact, rng.poisson(exact), exact > 0) for _ in range(1000)]
    assert np.abs(np.mean(frames, axis=0) - 0.1).max() < 0.05


def test_dim_regions_keep_the_light_of_the_float_result():
    whole, exact = (dl.denoise(COUNTS, "blur", sigma=0.5, dtype=t) for t in (None, "float32"))
    assert (whole.dtype, exact.dtype) == (np.uint16, np.float32)
    assert np.abs(whole - exact).max() < 1
    for part in (np.s_[:, :64], np.s_[:, 64:128], np.s_[:, 128:]):
        assert whole[part].sum() == pytest.approx(exact[part].sum(), rel=0.04)


def test_tiles_and_previews_agree(monkeypatch):
    plan = dl.Job(COUNTS).plan("blur", sigma=0.5)
    whole = plan.run()
    assert np.array_equal(plan.preview(slice(21, 99), slice(37, 190)), whole[21:99, 37:190])
    monkeypatch.setattr(tiles, "TILE_SIDE", 70)
    assert np.array_equal(plan.run(), whole)


@pytest.mark.parametrize("sigma", [3, 15])
def test_a_photograph_loses_nothing_by_it(sigma):
    photo = dl.sample("chelsea", 128)
    noisy = dl.add_noise(photo, dl.GaussianNoise(sigma, clip=True), rng=0)
    whole, exact = (dl.denoise(noisy, sigma=sigma, effort="fast", dtype=t) for t in (None, "f4"))
    nearest = np.rint(exact).clip(0, 255).astype(np.uint8)
    assert dl.score(photo, whole).psnr > dl.score(photo, nearest).psnr - 0.01


def test_a_plan_says_when_integers_are_too_coarse():
    assert dl.Job(COUNTS).plan("blur", sigma=0.5).wants_floats
    assert not dl.Job(COUNTS, dtype="float32").plan("blur", sigma=0.5).wants_floats
    assert not dl.Job(COUNTS * 50).plan("blur", sigma=25).wants_floats
    assert not dl.Job(COUNTS).plan("median").wants_floats


def test_floats_come_back_even_if_nothing_is_done():
    for image in (COUNTS, COUNTS.astype(float), da.from_array(COUNTS)):
        result = dl.denoise(image, strength=0, dtype=np.float32)
        assert result.dtype == np.float32
        np.testing.assert_array_equal(np.asarray(result), COUNTS.astype(np.float32), strict=True)
