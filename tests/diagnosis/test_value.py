"""The diagnosis as a value: saved, read, passed as ``noise=``, or stated."""

import json

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.errors import FileError, InputError

DETECTOR = dl.PhotonNoise(gain=2.5, offset=100, read=4)


def exposed(name="camera", brightness=1.0, side=192, seed=0):
    truth = 100 + brightness * dl.sample(name, side)
    return truth, np.rint(dl.add_noise(truth, DETECTOR, rng=seed)).astype("u2")


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def test_it_gives_the_noise_at_each_brightness_in_the_images_units():
    noise = dl.estimate_noise(exposed()[1])
    levels = np.array([130.0, 200, 300])
    np.testing.assert_allclose(noise.deviation(levels), DETECTOR.variance(levels) ** 0.5, rtol=0.1)
    assert noise.correlation() == pytest.approx((0, 0), abs=0.03)
    assert noise.grain_chance > 0.95 and noise.impulse_chance < 0.2
    assert "independent" in " ".join(noise.reasons)


@pytest.mark.parametrize("name", ["camera", "chelsea"])
def test_a_saved_measurement_cleans_as_the_blind_run_does(name, tmp_path):
    grainy = dl.add_noise(dl.sample(name, 96), dl.GaussianNoise(15, clip=True), rng=0)
    noisy = dl.add_noise(grainy, dl.ImpulseNoise("salt-and-pepper", 0.05), rng=0)
    noise = dl.estimate_noise(noisy)
    noise.save(tmp_path / "noise.json")
    again = dl.read_noise(tmp_path / "noise.json")
    assert again == noise and again.impulse_chance > 0.9
    np.testing.assert_array_equal(dl.denoise(noisy, noise=again), dl.denoise(noisy))


def test_a_measurement_serves_a_picture_of_another_range_that_is_too_small_to_measure():
    noise = dl.estimate_noise(exposed()[1])
    truth, noisy = exposed("coins", brightness=0.4, side=20, seed=1)
    assert "too small" in dl.estimate_noise(noisy).summary
    measured, stated = (rms(dl.denoise(noisy, noise=each), truth) for each in (noise, DETECTOR))
    assert stated < 0.7 * rms(noisy, truth) and measured < 1.1 * stated


def test_stated_noise_is_believed():
    _, noisy = exposed()
    result = dl.restore(noisy, noise=dl.PhotonNoise(gain=0.1, offset=100))
    assert result.noise.deviation(200) == pytest.approx(10**0.5)
    assert "gain 0.1" in " ".join(result.noise.reasons)
    assert rms(result.image, 1.0 * noisy) < 0.3 * rms(dl.denoise(noisy), 1.0 * noisy)


def test_each_channel_keeps_its_own_noise():
    rng, scene = np.random.default_rng(0), dl.sample("camera", 96)
    stack = np.float32([scene + rng.normal(0, sigma, scene.shape) for sigma in (5, 30)])
    noise = dl.estimate_noise(stack, axes="CYX")
    assert [noise.deviation(99, n) for n in (0, 1)] == pytest.approx([5, 30], rel=0.1)
    np.testing.assert_allclose(
        dl.denoise(stack, axes="CYX", noise=noise), dl.denoise(stack, axes="CYX"), atol=1e-3
    )
    with pytest.raises(InputError, match="2 channels, and this image has 1"):
        dl.denoise(scene, noise=noise)


def test_noise_that_does_not_fit_is_refused():
    noisy = exposed(side=48)[1]
    for image, settings, words in (
        (noisy, {"noise": 12}, "pass sigma"),
        (noisy, {"noise": DETECTOR, "sigma": 3}, "not both"),
        (dl.sample("chelsea", 48), {"noise": dl.estimate_noise(noisy)}, "grey image"),
    ):
        with pytest.raises(InputError, match=words):
            dl.denoise(image, **settings)


@pytest.mark.parametrize("gain", [1e-30, 1e30])
@pytest.mark.parametrize("offset", [-1e30, 0, 1e30])
def test_absurd_figures_give_finite_values(gain, offset):
    noisy = exposed(side=40)[1].astype("f4")
    assert np.isfinite(dl.denoise(noisy, noise=dl.PhotonNoise(gain, offset))).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"variances": [-1.0]},
        {"levels": [1.0, 1.0]},
        {"gains": []},
        {"channels": [7]},
        {"tilt": [0]},
    ],
)
def test_a_damaged_file_is_named(damage, tmp_path):
    dl.estimate_noise(exposed(side=96)[1]).save(path := tmp_path / "mine.json")
    stored = json.loads(path.read_text())
    stored["noise"]["channels"][0]["grains"][0] |= damage
    path.write_text(json.dumps(stored))
    with pytest.raises(FileError, match=r"mine\.json is not a noise measurement"):
        dl.read_noise(path)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.random.default_rng(0).normal(size=(5, 300)), "too small"),
        (np.where(np.eye(64), np.arange(64), np.nan), "Too few of its values are valid"),
    ],
)
def test_what_cannot_be_measured_is_not_called_clean(image, words):
    noise = dl.estimate_noise(image)
    assert words in noise.summary and "clean" not in noise.summary and noise.grain_chance is None


def test_a_clean_picture_is_called_clean_with_its_reasons():
    noise = dl.estimate_noise(dl.sample("astronaut", 256))
    assert noise.summary.startswith("Already clean") and "blocks of 16×16" in noise.reasons[1]
