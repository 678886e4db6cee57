"""A pixel that is bad in every frame, against one-frame hits and real spots."""

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.bench.spots import points_of_light
from denoise_lib.core.errors import InputError

SIDE, FRAMES = 96, 8
HOT = ([5, 30, 30, 0, 70], [9, 40, 41, 95, 12])
DEAD = ([50, 88], [60, 0])


def microscope(frames=FRAMES, width=2.0):
    """Still beads under shot noise, and where the sensor's bad pixels are to go."""
    rng = np.random.default_rng(0)
    places = np.array([[15.0, 70.0], [60.3, 30.4], [80.0, 80.5]])
    light = 400 + points_of_light(SIDE, places, np.array([9e3, 3e3, 6e2]), np.full(3, width))
    bad = np.zeros((SIDE, SIDE), bool)
    bad[HOT] = bad[DEAD] = True
    return rng.poisson(light, (frames, SIDE, SIDE)).astype(np.uint16), bad


def damage(stack):
    stack = stack.copy()
    stack[:, *HOT] += np.array([150, 3000, 2000, 700, 30_000], np.uint16)
    stack[:, *DEAD] = 0
    return stack


@pytest.mark.parametrize("width", [1.3, 2.0, 3.0])
def test_bad_pixels_are_told_from_hits_and_from_still_beads(width):
    clean, bad = microscope(width=width)
    stack = damage(clean)
    stack[2, 20, 20] = stack[3, 44, 80] = stack[6, 44, 80] = 20_000
    assert np.array_equal(dl.find_defects(stack, axes="TYX"), bad)


@pytest.mark.parametrize("width", [0.9, 1.1])
def test_undersampled_stars_are_kept_and_a_hit_beside_them_is_not(width):
    rng = np.random.default_rng(1)
    places = np.reshape(np.mgrid[10:90:16, 10:90:16], (2, -1)).T + rng.uniform(-0.5, 0.5, (25, 2))
    light = 300 + points_of_light(SIDE, places, np.geomspace(1e3, 2e4, 25), np.full(25, width))
    stack = rng.poisson(light, (FRAMES, SIDE, SIDE)).astype(np.uint16)
    hits = (rng.random(stack.shape) < 0.005) & (light < 301)
    stack[hits] = 20_000
    result, peaks = (
        dl.denoise(stack, "impulse", axes="TYX"),
        np.s_[:, *places.T.round().astype(int)],
    )
    assert (result[peaks].mean(axis=0) > 0.97 * stack[peaks].mean(axis=0)).all()
    assert np.mean(result[hits] < 400) > 0.95


def test_they_are_mended_in_every_frame_and_named():
    clean, bad = microscope()
    result = dl.restore(damage(clean), "impulse", axes="TYX")
    assert np.abs(result.image[:, bad] - 400.0).max() < 40
    assert result.noise.bad_pixels == 7
    assert result.noise.summary.startswith("7 bad pixels in every frame")
    assert result.steps[0].title == "Mend bad pixels"


@pytest.mark.parametrize("density", [0, 0.01, 0.3])
def test_a_still_photo_with_impulses_has_none(density):
    still = np.stack([dl.sample("astronaut", 128)] * FRAMES)
    noise = [dl.GaussianNoise(5, clip=True), dl.ImpulseNoise("uniform", density)]
    stack = dl.add_noise(still, noise, rng=0, axes="TYXS")
    assert not dl.find_defects(stack, axes="TYXS").any()


def test_a_dot_that_is_printed_on_every_page_is_none():
    pages = np.full((FRAMES, 20, 20), 255, np.uint8)
    pages[:, 4, 4] = 0
    assert not dl.find_defects(pages, axes="IYX").any()


def test_sparse_counts_have_none():
    counts = np.random.default_rng(0).poisson(0.05, (FRAMES, SIDE, SIDE)).astype(np.uint16)
    assert not dl.find_defects(counts, axes="TYX").any()


def test_each_channel_has_its_own():
    clean, bad = microscope()
    stack = np.stack([clean, damage(clean)], axis=1).astype(np.float32)
    stack[:, 1, 3, 3] = np.nan
    found = dl.find_defects(stack, axes="TCYX")
    assert np.array_equal(found, [np.zeros_like(bad), bad])
    mended = dl.denoise(stack[0], "blur", sigma=0, axes="CYX", defects=found)
    assert np.array_equal((mended != stack[0]) & ~np.isnan(mended), found)


def test_a_saved_map_mends_a_single_frame_and_nothing_else(tmp_path):
    clean, bad = microscope()
    dl.write_image(tmp_path / "map.png", dl.find_defects(damage(clean), axes="TYX"))
    frame = damage(clean)[0]
    result = dl.restore(frame, "blur", sigma=0, defects=dl.read_image(tmp_path / "map.png").pixels)
    assert np.array_equal(result.changed, bad)
    assert result.image[5, 9] == np.rint(np.median(np.delete(frame[4:7, 8:11], 4)))


def test_a_painted_column_and_blot_are_mended_across_tiles():
    frame, bad = np.full((20, 1030), 50, np.uint8), np.zeros((20, 1030), bool)
    bad[:, 343] = bad[5:12, 683:690] = True
    frame[bad] = 255
    assert (dl.denoise(frame, "blur", sigma=0, defects=bad) == 50).all()


@pytest.mark.parametrize("settings", [{"defects": False}, {"strength": 0}, {"method": "gaussian"}])
def test_they_are_left_when_asked(settings):
    stack = damage(microscope(frames=3)[0])[:, :16, :16]
    stack[:, 5, 9] = 5000
    for chosen, mends in (({"method": "impulse"}, True), (settings, False)):
        steps = dl.restore(stack, axes="TYX", **chosen).steps
        assert any(step.title == "Mend bad pixels" for step in steps) == mends


def test_maps_that_cannot_be_right_are_refused():
    frame = np.zeros((10, 12), np.uint8)
    with pytest.raises(InputError, match=r"shape \(12, 10\), and this image needs \(10, 12\)"):
        dl.denoise(frame, defects=frame.T)
    with pytest.raises(InputError, match="good pixels are 0"):
        dl.denoise(frame, defects=frame + 1)
    with pytest.raises(InputError, match="3 frames or more"):
        dl.find_defects(frame, axes="YX")


def test_chance_peaks_of_the_grain_are_not_kept_as_points_of_light():
    rng, ramp = np.random.default_rng(0), np.linspace(90, 160, 128)
    stack = rng.normal(ramp, 10, (5, 128, 128)).astype(np.float32)
    stack[rng.random(stack.shape) < 0.02] = 255
    result = dl.restore(stack, axes="TYX", across="", effort="fast")
    assert result.noise.impulse_density and result.changed.mean() > 0.9995
