"""σ_NL by Stein's estimate, against errors that are known."""

import numpy as np
import pytest
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.bench.ensemble_trial import EnsembleTrial
from denoise_lib.gaussian.blind import Stein
from denoise_lib.pipeline import tiles
from denoise_lib.pipeline.job import Job

NOISE = np.random.default_rng(0).normal(0, 20, (1, 200, 300)).astype(np.float32)
SETTINGS = {"sigma": 25, "sigma_nl": "blind"}


def blurs(planes):
    """Stands in for the ensemble: the lower σ_NL, the wider the blur."""
    return lambda sigma_nl: ndimage.gaussian_filter(planes, 10 / sigma_nl, axes=(1, 2))


@pytest.mark.parametrize("sigma_nl", [np.inf, 20, 5])
def test_the_estimate_of_a_blurs_error_is_its_error(sigma_nl):
    clean = np.float32(dl.sample("camera")[None, :200, :300])
    result, errors = Stein(clean + NOISE, 20, blurs).judge(sigma_nl)
    assert errors.mean() == pytest.approx(np.mean((result - clean) ** 2) / 20**2, abs=0.02)


def test_each_part_of_a_picture_gets_its_own_choice():
    clean = np.zeros_like(NOISE)
    clean[:, ::2, 150:] = 200
    image, trust = Stein(clean + NOISE, 20, blurs).blend()
    assert trust[:, :100].min() > 0.9 and trust[:, 200:].max() < 0.2
    error = image - clean
    assert error[..., :100].std() < 4 and error[..., 200:].std() < 20.5


def test_a_gap_is_no_evidence():
    valid = np.indices(NOISE.shape)[2] < 150
    stripes = np.float32(200 * (np.indices(NOISE.shape)[1] % 2))
    filled = np.where(valid, NOISE, stripes * (np.indices(NOISE.shape)[2] > 160))
    assert Stein(filled, 20, blurs).blend(valid).trust[:, 145].min() > 0.9


def test_the_estimated_curve_follows_the_true_one():
    """On this many pixels the estimate of a difference scatters by about 1.5."""
    trial = EnsembleTrial(dl.sample("grass", 256), 15)
    psnr = np.array([trial.true_and_estimated(sigma_nl) for sigma_nl in (2, 10, 30, 500)])
    true, estimated = (255**2 / 10 ** (psnr / 10)).T
    assert np.ptp(true) > 30
    np.testing.assert_allclose(estimated - estimated[-1], true - true[-1], atol=4.5)


def test_on_average_it_beats_the_learned_value():
    methods = [dl.Entry("ensemble", n, {"sigma_nl": n}, "sigma") for n in ("learned", "blind")]
    study = dl.Study(dl.Pictures("grey-samples", size=96), dl.GaussianNoise(25), methods)
    learned, blind = dl.run_study(study).summary.psnr
    assert blind > learned + 0.03


@pytest.mark.parametrize("strip", [np.s_[100:124], np.s_[:, 150:174]])
def test_tiles_leave_no_seam(monkeypatch, strip):
    noisy = dl.add_noise(dl.sample("camera")[strip], dl.GaussianNoise(25), rng=0)
    plan = Job(noisy, data_range=255).plan("ensemble", **SETTINGS)
    whole = plan.run()
    monkeypatch.setattr(tiles, "TILE_SIDE", 170)
    assert len(tiles.tile_grid(*noisy.shape, plan.steps)) > 2
    np.testing.assert_allclose(plan.run(), whole, atol=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (20, 20, 3)])
def test_a_flat_picture_stays_as_it_is(shape):
    flat = np.full(shape, 77.0)
    np.testing.assert_allclose(dl.denoise(flat, "ensemble", **SETTINGS), flat, atol=1e-3)


def test_a_users_member_still_counts():
    noisy, member = 100 + NOISE[0, :30, :30], lambda picture: ndimage.uniform_filter(picture, 3)
    result = dl.denoise(noisy, "ensemble", members=[(member, 0.01)], **SETTINGS)
    np.testing.assert_allclose(result, member(noisy), atol=0.1)
