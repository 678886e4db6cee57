"""Each simulated effect against its formula."""

import numpy as np
import pytest
from scipy import fft

import denoise_lib as dl
from denoise_lib.core.errors import InputError
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import IN_BAND, band_energies, spectrum_of

FLAT = np.full((400, 400), 150.0)
WHITE = dl.GaussianNoise(10)


def correlations(noise):
    noise = noise - noise.mean()
    pairs = (noise[:, 1:] * noise[:, :-1], noise[1:] * noise[:-1])
    return [pair.mean() / noise.var() for pair in pairs]


@pytest.mark.parametrize(
    ("model", "variance"),
    [
        (dl.PhotonNoise(gain=2, offset=100, read=3), 2 * 50 + 9),
        (dl.PhotonNoise(gain=2500, offset=100), 2500 * 50),  # 0.02 photons
        (dl.PhotonNoise(gain=30, excess=1), 2 * 30 * 150),
        (dl.SpeckleNoise(0.5), 75**2),
        (dl.SmearedNoise(WHITE, 0.4), 100 * 0.6 / 1.4),
        (dl.CorrelatedNoise(WHITE, 1.5), 100 / (4 * np.pi * 1.5**2)),
        (dl.ResampledNoise(WHITE, 2, "nearest"), 100),
    ],
)
def test_the_mean_is_kept_and_the_variance_is_the_formulas(model, variance):
    noisy = dl.add_noise(FLAT, model, rng=0)
    assert noisy.mean() == pytest.approx(150, abs=4 * variance**0.5 / 100)
    assert noisy.var() == pytest.approx(variance, rel=0.06)


@pytest.mark.parametrize(
    ("model", "along", "down"),
    [
        (dl.SmearedNoise(WHITE, 0.4), 0.4, 0),
        (dl.SmearedNoise(WHITE, 0.25, "columns"), 0, 0.25),
        (dl.CorrelatedNoise(WHITE, 1), np.exp(-1 / 4), np.exp(-1 / 4)),
        (dl.ResampledNoise(WHITE, 2, "nearest"), 0.5, 0.5),
    ],
)
def test_correlations(model, along, down):
    noise = dl.add_noise(FLAT, model, rng=0) - 150
    np.testing.assert_allclose(correlations(noise), (along, down), atol=0.015)
    spectrum, tilt = spectrum_of(noise.astype("f4")[None])
    summed_up = GrainModel((0,), Curve.even(1), np.ones(1), spectrum, 1, tilt)
    np.testing.assert_allclose(summed_up.correlation, (along, down), atol=0.09)


def test_digitising_rounds_and_clips():
    values = np.array([[-3.0, 4.9, 5.1, 99]])
    assert dl.add_noise(values, dl.Digitised(0, 20, step=10)).tolist() == [[0, 0, 10, 20]]


def test_a_cameras_noise_is_correlated_and_falls_with_the_light():
    grey = np.full((200, 200, 3), 120.0)
    dim, bright = (dl.add_noise(grey, dl.CameraNoise(n, read=0), rng=0) for n in (200, 3200))
    assert dim.std() / bright.std() == pytest.approx(4, rel=0.05)
    assert bright.mean() == pytest.approx(120, abs=0.2) and min(correlations(dim[..., 0])) > 0.3


def test_a_model_of_ones_own_and_alpha():
    class Doubling:
        def apply(self, values, rng):
            return 2 * values

    doubled = dl.add_noise(np.full((2, 2, 4), 9, np.uint8), dl.SmearedNoise(Doubling()))
    np.testing.assert_allclose(doubled[0, 0], [18, 18, 18, 9])


@pytest.mark.parametrize(
    "make",
    [
        lambda: dl.PhotonNoise(0),
        lambda: dl.PhotonNoise(1, read=-1),
        lambda: dl.PhotonNoise(1, offset=np.nan),
        lambda: dl.SmearedNoise(WHITE, along="diagonals"),
        lambda: dl.ResampledNoise(WHITE, 0.5),
        lambda: dl.Digitised(5, 5),
        lambda: dl.add_noise(FLAT, dl.CameraNoise()),
        lambda: dl.add_noise(FLAT, "loud"),
    ],
)
def test_wrong_settings(make):
    with pytest.raises(InputError):
        make()


def test_band_energies_match_scipy():
    blocks = np.random.default_rng(0).standard_normal((1, 3, 16, 16), "f4")
    squares = fft.dctn(blocks, axes=(2, 3), norm="ortho").reshape(3, -1) ** 2
    expected = np.transpose([squares[:, band].mean(axis=1) for band in IN_BAND])
    np.testing.assert_allclose(band_energies(blocks)[0], expected, rtol=1e-4)
