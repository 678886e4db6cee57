"""What the impulse repair promises, on bundled pictures and seeded drawings."""

import numpy as np
import PIL.Image
import pytest
from scipy.special import expit

import denoise_lib as dl
from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.graphics import graphics
from denoise_lib.bench.spots import bad_pixels, spot_frame
from denoise_lib.core.arrays import to_planes
from denoise_lib.impulse.repair.evidence import Evidence
from denoise_lib.impulse.repair.inference import Ideas
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.impulse.repair.passes import HALO, mend, repair
from denoise_lib.impulse.repair.screen import may_have_impulses
from denoise_lib.impulse.survey import survey
from denoise_lib.noise.models import IMPULSE_KINDS, PAPER_KINDS

PHOTO, GREY = dl.sample("motorcycle", 144), dl.sample("camera", 144)
GRAPHICS = graphics(seed=7, side=160, photograph="coffee")


def spoil(picture, kind="uniform", density=0.1):
    return dl.add_noise(picture, dl.ImpulseNoise(kind, density), rng=0)


def found(picture):
    return dl.Job(picture).channels[0].impulses


def psnr(clean, noisy, method="impulse"):
    return dl.score(clean, dl.denoise(noisy, method)).psnr


@pytest.mark.parametrize("kind", IMPULSE_KINDS)
def test_it_is_far_better_than_the_papers_filter(kind):
    noisy = spoil(PHOTO, kind)
    assert psnr(PHOTO, noisy) > psnr(PHOTO, noisy, "gp") + 6


@pytest.mark.parametrize("kind", PAPER_KINDS)
@pytest.mark.parametrize("density", [0.01, 0.1, 0.4])
def test_the_density_is_within_a_tenth(kind, density):
    noisy, mask = dl.corrupt(PHOTO, dl.ImpulseNoise(kind, density), rng=0)
    assert found(noisy).density == pytest.approx(mask.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("salt-and-pepper", "salt-and-pepper impulses in"),
        ("salt", "white impulses in"),
        ("pepper", "black impulses in"),
        ("uniform", "of the values"),
        ("correlated", "of the pixels"),
    ],
)
def test_the_diagnosis_names_the_kind(kind, words):
    assert words in found(spoil(PHOTO, kind)).description


def test_salt_and_pepper_is_told_from_clipping():
    clipped = GRAPHICS["clipped highlights"]
    noisy = spoil(clipped, "salt-and-pepper")
    assert found(noisy).density == pytest.approx(0.1, rel=0.15)
    assert psnr(clipped, noisy) > psnr(clipped, noisy, "vmf") + 8


def test_detail_in_a_burnt_highlight_is_not_impulses():
    rng = np.random.default_rng(0)
    burnt = np.full((128, 128, 3), 255, np.uint8)
    burnt[..., 1] -= rng.integers(5, 45, (128, 128), np.uint8) * (rng.random((128, 128)) < 0.01)
    burnt[:32] = PHOTO[:32, :128]
    assert found(burnt).density == 0
    assert found(spoil(burnt, density=0.01)).density > 0


def test_good_samples_keep_their_bits():
    clean = np.float32(PHOTO) / 300 + np.float32(0.07)
    noisy, mask = dl.corrupt(clean, dl.ImpulseNoise("salt-and-pepper", 0.1), rng=0, data_range=1)
    assert (dl.denoise(noisy, "impulse") == noisy)[~mask].mean() > 0.999


def test_grey_stored_as_rgb_is_repaired_as_grey():
    noisy = spoil(GREY)
    as_rgb = dl.denoise(np.dstack([noisy] * 3), "impulse")
    assert np.array_equal(as_rgb, np.dstack([dl.denoise(noisy, "impulse")] * 3))
    assert dl.score(GREY, as_rgb[..., 0]).psnr > psnr(GREY, noisy, "median") + 3


@pytest.mark.parametrize("name", ["chelsea", "hubble_deep_field", "grass", "page", "cell"])
def test_clean_photographs_have_no_impulses(name):
    assert found(dl.sample(name, 256)).density == 0


@pytest.mark.parametrize("name", GRAPHICS)
def test_graphics_are_kept_when_clean_and_beat_the_median_when_not(name):
    clean = GRAPHICS[name]
    assert np.array_equal(dl.denoise(clean, "impulse"), clean)
    noisy = spoil(clean)
    assert psnr(clean, noisy) > psnr(clean, noisy, "vmf")


def test_salt_and_pepper_is_found_among_a_palettes_few_values():
    clean = GRAPHICS["palette dither"]
    noisy = spoil(clean, "salt-and-pepper")
    assert psnr(clean, noisy) > psnr(clean, noisy, "nafsm") + 2


def test_a_sparse_halftone_is_kept():
    ramp = np.tile(np.linspace(-300, 400, 256).clip(0, 255).astype(np.uint8), (192, 1))
    assert found(np.array(PIL.Image.fromarray(ramp).convert("1"))).density == 0


@pytest.mark.parametrize("picture", [PHOTO, GREY, PHOTO // 16], ids=["colour", "grey", "dark"])
@pytest.mark.parametrize("sigma", [2, 25, 100])
@pytest.mark.parametrize("clip", [False, True])
def test_grain_is_not_impulses(picture, sigma, clip):
    assert found(dl.add_noise(picture, dl.GaussianNoise(sigma, clip), rng=0)).density == 0


@pytest.mark.parametrize("photons", [0.001, 0.02, 1])
def test_counts_are_not_impulses(photons):
    counts = np.random.default_rng(0).poisson(photons * GREY).astype(np.uint16)
    assert found(counts).density == 0
    assert found(counts.astype(np.float32) / 7).density == 0


@pytest.mark.parametrize("kind", PAPER_KINDS)
def test_impulses_are_counted_on_top_of_grain(kind):
    noise = [dl.GaussianNoise(15, clip=True), dl.ImpulseNoise(kind, 0.05)]
    assert found(dl.add_noise(PHOTO, noise, rng=0)).density == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("quality", [90, 75])
def test_impulses_saved_as_jpeg(quality):
    clean, rng = dl.sample("chelsea", 192), np.random.default_rng(0)
    noisy = Condition(dl.ImpulseNoise("uniform", 0.1), jpeg=quality).apply(clean, rng, 255).image
    assert "JPEG" in found(noisy).description
    assert psnr(clean, noisy, "auto") > psnr(clean, noisy, "vmf") + 1
    grainy = Condition(dl.GaussianNoise(25), jpeg=quality).apply(clean, rng, 255).image
    assert found(grainy).density == 0
    assert not found(spoil(Condition(jpeg=quality).apply(clean, rng, 255).image)).smeared


@pytest.mark.parametrize("gain", [None, 1e-9], ids=["counts", "floats"])
def test_hot_pixels_go_and_spots_stay(gain):
    clean, peaks = spot_frame(seed=7, side=320)
    noisy, mask = bad_pixels(clean, np.random.default_rng(0))
    noisy[0, 0], mask[0, 0] = 65535, True  # the noise is now a tenth of a level
    restored = dl.denoise(noisy * gain, "impulse") / gain if gain else dl.denoise(noisy, "impulse")
    restored = np.rint(restored.astype(np.float64))
    assert (np.abs(restored - clean) < np.abs(restored - noisy))[mask].mean() > 0.97
    assert (restored != noisy)[~mask].mean() < 0.001
    good = tuple(peaks[~mask[tuple(peaks.T)]].T)
    assert (restored[good] > 0.98 * clean[good]).all()
    assert found(clean).density == 0


@pytest.mark.parametrize("name", ["camera", "motorcycle"])
def test_the_screen_passes_a_few_hot_pixels_and_no_plain_grain(name):
    noisy = to_planes(dl.add_noise(dl.sample(name, 320), dl.GaussianNoise(15), rng=0))
    model = Impulses(grey=1e-4, single=1e-4 * (len(noisy) > 1), offset=0.5, unit=15, grainy=True)
    assert not may_have_impulses(noisy, model)
    noisy.flat[np.random.default_rng(0).choice(noisy.size, 12)] += 12 * 15
    assert may_have_impulses(noisy, model)
    assert "hot or dead spots" in survey([noisy]).description


@pytest.mark.parametrize("density", [0.1, 0.4])
def test_nothing_past_the_halo_matters(density):
    noisy = to_planes(spoil(PHOTO, density=density))
    model, kept = Impulses(single=density), np.s_[:, : 80 - HALO]
    part = repair(noisy[:, :80].copy(), model)
    assert np.mean(np.abs(part[kept] - repair(noisy, model)[kept]) > 0.05) < 1e-3


@pytest.mark.parametrize("idea", ["other_channels", "fitted_weights"])
def test_each_main_idea_is_worth_something(idea):
    noisy, model = to_planes(spoil(PHOTO)), Impulses(single=0.1)

    def error(ideas):
        return np.mean((repair(noisy, model, ideas=ideas) - to_planes(PHOTO)) ** 2)

    assert error(Ideas(**{idea: False})) > 1.1 * error(Ideas())


@pytest.mark.parametrize("clean", [PHOTO, GREY], ids=["colour", "grey"])
def test_the_evidence_adds_up_to_the_repair(clean):
    noisy = to_planes(spoil(clean))
    model = survey([noisy])
    evidence, mended = Evidence(noisy, model), mend(noisy, model)
    np.testing.assert_allclose(expit(evidence.log_odds), mended.probability, atol=1e-3)
    certain = (np.abs(evidence.log_odds) > 12).all(axis=0)
    by_flags = evidence.repair(evidence.log_odds > 0)
    np.testing.assert_allclose(by_flags[:, certain], mended.planes[:, certain], atol=0.05)
