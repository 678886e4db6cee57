"""Regions of one value: which are fills, and which are data."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.diagnosis.fills import find_fills

Y, X = np.mgrid[:150, :180]
OUTSIDE = np.hypot(Y - 70, X - 95) > 60
PHOTO = dl.sample("chelsea")[60:210, 100:280]
SCENE = PHOTO[..., 1].astype(float)


def found(picture):
    fills = find_fills(np.atleast_3d(picture))
    return np.zeros(picture.shape[:2], bool) if fills is None else fills


def noisy(clean, sigma=8):
    return dl.add_noise(clean.astype(np.uint8), dl.GaussianNoise(sigma, clip=True), rng=0)


def counts(light):
    return np.random.default_rng(0).poisson(np.broadcast_to(light, X.shape)).astype(np.uint16)


@pytest.mark.parametrize(
    ("picture", "where", "value"),
    [
        (noisy(SCENE), OUTSIDE, 0),
        (noisy(SCENE), OUTSIDE, 120),
        (noisy(SCENE, 1), OUTSIDE, 255),
        (noisy(PHOTO), OUTSIDE, (255, 0, 255)),
        (noisy(SCENE), (abs(Y - 130) < 3) & (abs(X - 40) < 25), 255),
        (noisy(SCENE), X == 77, 0),
        (counts(6), OUTSIDE, 0),
        (counts(0.03), abs(Y - 50) < 4, 65535),
        (counts(0.2).astype(np.int32), abs(X - 50) < 4, -1),
        (counts(SCENE) - SCENE, OUTSIDE, 0),
    ],
)
def test_a_fill_is_found(picture, where, value):
    picture = picture.copy()
    picture[where] = value
    fills = found(picture)
    assert fills[where].all() and fills[~where].mean() < 0.002


@pytest.mark.parametrize("order", [0, 1, 3])
def test_the_corners_of_a_turned_frame_are_found(order):
    turned = ndimage.rotate(noisy(SCENE) + 50.0, 17, order=order)
    assert np.array_equal(found(turned), turned == 0)


def page():
    sheet = Image.new("L", (240, 120), 255)
    for row in range(0, 120, 15):
        ImageDraw.Draw(sheet).text(
            (3, row), "Sphinx of black quartz, 37", 0, ImageFont.load_default(14)
        )
    return np.array(sheet)


def compressed(picture=SCENE):
    Image.fromarray(picture.astype(np.uint8)).save(stream := io.BytesIO(), "JPEG", quality=20)
    return np.array(Image.open(stream))


DATA = {
    "sparse counts": counts(0.05),
    "cells on true darkness": counts(40 * ndimage.gaussian_filter(1.0 * ~OUTSIDE, 3)),
    "a saturated star": counts(100 + 1e5 * np.exp(-(np.hypot(Y - 70, X - 90) ** 2) / 80)).clip(
        0, 4095
    ),
    "clipped shadows and highlights": np.rint(4 * noisy(SCENE, 3).astype(int) - 300).clip(0, 255),
    "dense salt": dl.add_noise(PHOTO, dl.ImpulseNoise("salt", 0.85), rng=0),
    "print": page(),
    "print with impulses": dl.add_noise(page(), dl.ImpulseNoise("uniform", 0.1), rng=0),
}


@pytest.mark.parametrize("name", DATA)
def test_what_the_data_can_produce_is_no_fill(name):
    assert not found(DATA[name]).any()


def test_the_flat_blocks_of_a_jpeg_are_none_but_a_mask_over_it_is():
    assert found(compressed()).mean() < 0.01
    assert found(compressed(noisy(SCENE, 12)) * ~OUTSIDE)[OUTSIDE].all()


def test_a_short_line_is_found_where_a_tall_picture_is_split():
    picture = np.random.default_rng(0).poisson(50, (1100, 40))
    picture[497:529, 20] = 0
    assert np.array_equal(found(picture), picture == 0)
