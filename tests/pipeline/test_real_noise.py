"""Detectors as they really behave, blind: the light is kept, and no blur does much better."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.pipeline.workings import show_work

SIDE = 192
Y, X = np.mgrid[:SIDE, :SIDE]
PMT = dl.PhotonNoise(gain=40, excess=0.5)


def tissue(seed):
    """Blobs and a few wavy fibres, of about 0 to 1."""
    rng = np.random.default_rng(seed)
    blobs = ndimage.gaussian_filter(rng.standard_normal((SIDE, SIDE)), 7)
    fibres = sum(np.exp(-((Y - at - 12 * np.sin(X / 17 + at)) ** 2) / 8) for at in (40, 100, 150))
    return 0.03 + 0.7 * (blobs / blobs.std() - 0.4).clip(0, 1) + 0.5 * fibres


def stars(places, peaks, width):
    rows, columns = (np.exp(-0.5 * ((np.arange(SIDE) - at[:, None]) / width) ** 2) for at in places)
    return (rows.T * peaks) @ columns


def rms(a, b, where=True):
    return np.sqrt(np.mean((np.asarray(a, float) - b) ** 2, where=where))


DETECTORS = {
    "a photon counter, 0.05 a pixel": (0.2, [dl.PhotonNoise(1)]),
    "a camera": (300, [dl.PhotonNoise(3, read=5)]),
    "an EMCCD": (150, [dl.PhotonNoise(80, read=10, excess=1)]),
    "a photomultiplier": (200, [PMT]),
    "smeared rows": (200, [dl.SmearedNoise(PMT, 0.4), dl.GaussianNoise(4)]),
    "smeared columns": (200, [dl.SmearedNoise(PMT, 0.3, "columns")]),
    "an intensifier": (200, [dl.CorrelatedNoise(dl.PhotonNoise(25), 0.8)]),
    "speckle": (200, [dl.SpeckleNoise(0.4)]),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_each_detector(name):
    peak, effects = DETECTORS[name]
    truth = peak * tissue(len(name))
    noisy = np.rint(dl.add_noise(truth, effects, rng=1)).astype("i4")
    result = dl.restore(noisy, dtype="float32")
    assert result.noise.impulse_density == 0
    assert result.noise.sigma == pytest.approx(rms(noisy, truth), rel=0.15)
    best_blur = min(
        rms(ndimage.gaussian_filter(1.0 * noisy, s), truth) for s in np.arange(1, 8, 0.5)
    )
    assert rms(result.image, truth) < best_blur * (1.1 if peak < 1 else 1)
    dim = ndimage.maximum_filter(truth, 9) < 0.05 * peak
    for image in (result.image, dl.denoise(noisy)):
        assert image.mean() == pytest.approx(noisy.mean(), rel=0.01)
        assert image[dim].mean() == pytest.approx(noisy[dim].mean(), rel=0.15, abs=0.01)


@pytest.mark.parametrize("along", ["rows", "columns"])
def test_the_direction_of_a_smear_is_measured(along):
    noise = dl.estimate_noise(
        dl.add_noise(200 * tissue(0), dl.SmearedNoise(PMT, 0.4, along), rng=0)
    )
    expected = (0.4, 0) if along == "rows" else (0, 0.4)
    np.testing.assert_allclose(noise.correlation(), expected, atol=0.1)
    assert f"smeared along the {along}" in noise.summary


def test_real_impulses_among_photons_are_still_repaired():
    truth = 30 + 150 * tissue(3)
    counts = dl.add_noise(truth, dl.PhotonNoise(1), rng=0).clip(0, 255).astype("u1")
    struck = dl.add_noise(counts, dl.ImpulseNoise("salt-and-pepper", 0.02), rng=0)
    assert rms(dl.denoise(struck), truth) < 1.2 * rms(dl.denoise(counts), truth)


@pytest.mark.parametrize("pitch", [None, 12])
def test_sharp_stars_keep_their_light_crowded_or_on_a_grid(pitch):
    rng = np.random.default_rng(5)
    places = (
        rng.uniform(0, SIDE, (2, 400)) if pitch is None else np.mgrid[6:SIDE:pitch, 6:SIDE:pitch]
    )
    places = places.reshape(2, -1)
    peaks = rng.uniform(300, 3000, places.shape[1])
    truth = 100 + stars(places, peaks, 0.6 if pitch else 1.0)
    frame = rng.poisson(truth).astype("u2")
    cleaned, cores = dl.denoise(frame), truth > 400
    assert "mosaic" not in dl.estimate_noise(frame).summary
    assert cleaned[cores].mean() == pytest.approx(frame[cores].mean(), rel=0.02)
    assert rms(cleaned, truth, truth < 102) < 0.45 * rms(frame, truth, truth < 102)


@pytest.mark.parametrize(("how", "factor"), [("nearest", 3), ("bilinear", 2), ("lanczos", 2.5)])
def test_noise_that_was_enlarged_with_the_picture(how, factor):
    small = dl.sample("coins", 96).astype("f4")
    noisy = dl.add_noise(small, dl.GaussianNoise(15), rng=0).astype("f4")
    size, method = (int(96 * factor),) * 2, Image.Resampling[how.upper()]
    truth, large, cleaned_first = (
        np.array(Image.fromarray(each).resize(size, method))
        for each in (small, noisy, dl.denoise(noisy))
    )
    assert rms(dl.denoise(large), truth) < 1.25 * rms(cleaned_first, truth)


@pytest.mark.parametrize("pitch", [4.5, 7])
def test_a_noiseless_scan_of_print_is_left_alone(pitch):
    screen = 128 + 60 * (np.cos(2 * np.pi * X / pitch) + np.cos(2 * np.pi * Y / pitch))
    dots = ndimage.gaussian_filter(dl.sample("coins", SIDE), 1.5) > screen
    scan = np.rint(30 + ndimage.gaussian_filter(200.0 * dots, 0.8)).astype("u1")
    np.testing.assert_array_equal(dl.denoise(scan), scan)


def test_a_phones_noise():
    truth = dl.sample("rocket", SIDE)
    noisy = dl.add_noise(truth, dl.CameraNoise(photons=150), rng=0, clip=True)
    assert rms(dl.denoise(noisy), truth) < 0.3 * rms(noisy, truth)


def test_impulse_leaves_the_rest_of_a_jpeg_alone_and_auto_smooths_it(tmp_path):
    truth = dl.sample("chelsea", SIDE)
    struck = dl.add_noise(truth, dl.ImpulseNoise("salt-and-pepper", 0.03), rng=0)
    Image.fromarray(struck).save(tmp_path / "cat.jpg", quality=90)
    saved = np.array(Image.open(tmp_path / "cat.jpg"))
    spikes, smoothed = dl.restore(saved, "impulse"), dl.restore(saved)
    assert "smeared" in spikes.noise.summary
    assert spikes.changed.mean() < 0.15 and smoothed.changed.mean() > 0.8
    assert rms(smoothed.image, truth) < rms(spikes.image, truth) < 0.8 * rms(saved, truth)


@pytest.mark.parametrize("effort", ["normal", "best"])
def test_the_work_shown_is_the_real_run(effort):
    grainy = dl.add_noise(dl.sample("camera", 160), dl.GaussianNoise(15, clip=True), rng=0)
    job = dl.Job(dl.add_noise(grainy, dl.ImpulseNoise("uniform", 0.1), rng=1), dtype="float32")
    result = job.plan(effort=effort).run()
    for region in (None, np.s_[96:128, 16:80]):
        work = show_work(job.channels[0], effort=effort, region=region)
        expected = result[region] if region else result
        np.testing.assert_allclose(work.stages[-1].estimate[0], expected, atol=0.1)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("excess", [0, 1])
def test_lone_photons_on_a_dark_ground_are_light_in_any_type(dtype, excess):
    gain = 20 if excess else 1
    light = 0.004 * gain * tissue(1) / tissue(1).mean()
    counts = np.rint(dl.add_noise(light, dl.PhotonNoise(gain, excess=excess), rng=0)).astype(dtype)
    assert dl.denoise(counts, dtype="float32").sum() == pytest.approx(counts.sum(), rel=0.01)
