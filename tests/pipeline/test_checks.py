"""What a run verifies of its own result."""

import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline.checks import Audit, structured_blocks

PHOTO = dl.sample("camera", 128)
RNG = np.random.default_rng(0)


def test_the_light_is_counted_over_valid_values_in_any_number_of_threads():
    image = RNG.exponential(50, (300, 600)).astype(np.float32)
    image[:40], image[50, :9] = -9999, np.nan
    results = [dl.restore(image, "median", nodata=-9999, threads=n) for n in (1, 2)]
    valid = image >= 0
    before, after = (each[valid].mean(dtype=float) for each in (image, results[0].image))
    checks = results[0].checks
    assert checks.light_change == pytest.approx(after / before - 1)
    assert checks.mean_change == pytest.approx(after - before)
    assert checks == results[1].checks


def test_light_that_is_lost_in_one_dim_channel_fails():
    bright, dim = RNG.normal(5000, 20, (64, 64)), RNG.poisson(0.3, (64, 64))
    stated = dl.PhotonNoise(1)
    checks = dl.restore(np.stack([bright, dim]), "median", axes="CYX", sigma=1).checks
    assert checks.light_change < -0.5 and not checks.passed
    assert "channel 2" in checks.summary and "measure light on the original" in checks.summary
    assert dl.restore(dim, noise=stated).checks.passed


def test_impulses_and_clipping_are_named_where_they_move_the_light():
    salted = dl.restore(dl.add_noise(PHOTO, dl.ImpulseNoise("salt", 0.1), rng=0)).checks
    assert salted.light_change < -0.1 and salted.passed and "repairing impulses" in salted.summary
    dark = dl.add_noise(PHOTO // 2, dl.GaussianNoise(30, clip=True), rng=0)
    clipped = dl.restore(dark).checks
    assert clipped.light_change < -0.01 and clipped.passed and "clipping" in clipped.summary
    assert "impulses" not in clipped.summary


def test_structure_shows_when_detail_is_removed_and_not_otherwise():
    noisy = dl.add_noise(PHOTO, dl.GaussianNoise(5), rng=0)
    assert dl.restore(noisy).checks.structure == 0
    blurred = dl.restore(noisy, "blur", sigma=40).checks
    assert blurred.structure > 0.2 and not blurred.passed and "Structure shows" in blurred.summary


@pytest.mark.parametrize("kind", ["Gaussian", "sparse", "impulses", "uneven", "smeared"])
def test_noise_of_any_kind_is_no_structure_but_a_line_in_it_is(kind):
    white, correlation = np.random.default_rng(1).standard_normal((320, 320)), (0.0, 0.0)
    noise = {
        "Gaussian": white,
        "sparse": (white > 1.7) * 4.0,
        "impulses": np.where(abs(white) > 2.5, white, 0),
        "uneven": white * np.geomspace(0.01, 1, 320)[:, None],
        "smeared": (white + np.roll(white, 1, axis=1)) / 2**0.5,
    }[kind]
    if kind == "smeared":
        correlation = 0.5, 0.0
    assert structured_blocks(noise, correlation).filled(False).mean() <= 0.01
    noise[:32, 10] += 6
    assert structured_blocks(noise, correlation)[0, 0]


def test_coarse_counts_are_told_of_floats():
    counts = RNG.poisson(ndimage.zoom(RNG.random((4, 4)), 16, order=1)).astype(np.uint16)
    rounded, floats = (
        dl.restore(counts, noise=dl.PhotonNoise(1), dtype=dtype).checks
        for dtype in (None, "float32")
    )
    assert rounded.wants_float and "--float" in rounded.summary
    assert not floats.wants_float and "--float" not in floats.summary


@pytest.mark.parametrize("value", [0, 1e300, np.nan])
def test_a_picture_that_nothing_changes(value):
    checks = dl.restore(np.full((40, 40), value, float), "median").checks
    assert (checks.light_change, checks.structure, checks.passed) == (0, None, True)


def test_memory_does_not_grow_with_a_stack():
    frame, peaks = RNG.normal(100, 10, (64, 64)).astype(np.float32), []
    for count in (20, 20, 200):  # the first warms up
        stack = Stack((count, 64, 64), frame.dtype, 1, lambda numbers: (frame for _ in numbers))
        plan = dl.Job(stack, axes="TYX", defects=False, noise=dl.PhotonNoise(1)).plan("median")
        audit = Audit(plan, "median")
        tracemalloc.start()
        with plan.stream(threads=1, watch=audit).frames() as frames:
            assert sum(1 for _ in frames) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
