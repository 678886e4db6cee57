import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.views.pictures import difference, display_range, mask_picture, overlay, to_display

PHOTO = dl.sample("camera")[::2, ::2]


@pytest.mark.parametrize(
    "stored",
    [
        PHOTO,
        PHOTO.astype(np.uint16) * 257,
        PHOTO / 255,
        PHOTO.astype(np.float32),
        PHOTO.astype(np.int64),
    ],
    ids=lambda picture: picture.dtype.name,
)
def test_a_picture_that_fills_its_range_looks_the_same_in_any_type(stored):
    np.testing.assert_array_equal(to_display(stored), PHOTO)


@pytest.mark.parametrize(("gain", "offset"), [(16, 100), (1e-6, 0), (40, -5000)])
def test_other_values_are_stretched_over_the_screen(gain, offset):
    shown = to_display(PHOTO * float(gain) + offset)
    assert np.abs(shown.astype(int) - PHOTO).max() <= 6


def test_hot_pixels_do_not_darken_twelve_bit_counts():
    counts = PHOTO.astype(np.uint16) * 16
    hot = dl.add_noise(counts, dl.ImpulseNoise("salt", 0.05), rng=0, data_range=65535)
    assert display_range(hot)[1] == pytest.approx(4080, rel=0.02)


def test_unclipped_noise_does_not_change_the_contrast():
    assert display_range(dl.add_noise(PHOTO, dl.GaussianNoise(50), rng=0)) == (0, 255)


@pytest.mark.parametrize("value", [0.0, 7.0, 1e30, np.nan, np.inf])
def test_a_flat_picture_has_a_range(value):
    low, high = display_range(np.full((1, 3), value))
    assert np.isfinite([low, high]).all() and low < high


def test_gaps_and_alpha():
    assert to_display(np.array([[np.nan, -np.inf, np.inf]]), (0, 1)).tolist() == [[0, 0, 255]]
    grey_and_alpha = np.array([[[500, 65535], [1000, 0]]], np.uint16)
    assert to_display(grey_and_alpha, (0, 1000)).tolist() == [[[128, 255], [255, 0]]]


def test_a_difference_of_unsigned_values_has_a_sign():
    first, second = np.array([[0, 9, 20]], np.uint8), np.array([[10, 9, 10]], np.uint8)
    assert difference(first, second, span=10).tolist() == [[0, 128, 255]]


def test_masks():
    mask = np.array([[[True, False, False, False], [False, False, False, False]]])
    assert mask_picture(mask).tolist() == [[[255, 0, 0], [0, 0, 0]]]
    painted = overlay(np.full((1, 2), 200, np.uint8), {"#010203": mask}, dim=0.5)
    assert painted.tolist() == [[[1, 2, 3], [100, 100, 100]]]


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_counts_that_only_happen_to_lie_near_255_are_not_burnt_out(dtype):
    counts = np.tile(np.linspace(173, 354, 200), (20, 1)).astype(dtype)
    assert np.mean(to_display(counts) == 255) < 0.03
