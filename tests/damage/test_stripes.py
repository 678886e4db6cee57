"""Stripes that were put there, against the picture without them."""

import numpy as np
import pytest
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.bench.graphics import graphics

PHOTO = dl.sample("chelsea")[..., 1].astype(np.float32)
HEIGHT, WIDTH = 160, 200
SCENE = PHOTO[60 : 60 + HEIGHT, 120 : 120 + WIDTH]
PAN = np.array([PHOTO[60 + 5 * n :, 120 + 7 * n :][:HEIGHT, :WIDTH] for n in range(4)])
COLUMNS = np.arange(WIDTH)


def normal(deviation, shape, seed=1):
    return np.random.default_rng(seed).normal(0, deviation, shape).astype(np.float32)


def noisy(clean):
    return clean + normal(2, clean.shape, seed=0)


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


def finding(image, axes=None):
    channel = dl.Job(image, axes=axes).channels[0]
    return next((each for each in channel.findings if each.kind == "stripes"), None)


def slanted(slope):
    rows, columns = np.indices(SCENE.shape)
    profile = ndimage.gaussian_filter1d(normal(14, 2 * WIDTH), 0.8)
    return ndimage.map_coordinates(profile, [columns - slope * rows + 100])


STRIPES = {
    "vertical stripes": normal(8, WIDTH),
    "horizontal stripes": normal(8, (HEIGHT, 1)),
    "vertical stripes and horizontal stripes": normal(6, WIDTH) + normal(6, (HEIGHT, 1), 2),
    "° to the vertical": slanted(0.1),
    "vertical": ndimage.gaussian_filter(normal(300, SCENE.shape), (50, 0.7)),
}


@pytest.mark.parametrize("words", STRIPES)
def test_stripes_are_named_with_their_direction_and_removed(words):
    without = noisy(SCENE)
    striped = without + STRIPES[words]
    assert words in finding(striped).words
    assert rms(dl.denoise(striped, "stripes") - without) < 0.55 * rms(STRIPES[words])


def test_gains_are_removed_in_the_dark_and_in_the_light():
    without = noisy(np.where(np.arange(HEIGHT)[:, None] < 80, 200, 4000) + SCENE / 10)
    result = dl.denoise(without * (1 + normal(0.03, WIDTH)), "stripes")
    for half in (np.s_[:80], np.s_[80:]):
        assert np.std(result[half] / without[half]) < 0.012


def test_hot_dead_and_broken_columns_are_mended_and_the_rest_is_kept():
    without = (20 * noisy(SCENE) + 500).astype(np.uint16)
    damaged = without.copy()
    damaged[:, 40], damaged[:, 90], damaged[:, 130] = 0, 65535, damaged[:, 130] + 1500
    damaged[70:, 170] += 3000
    assert "hot or dead columns" in finding(damaged).words
    error = dl.denoise(damaged, "stripes").astype(float) - without
    assert max(rms(error[:, column]) for column in (40, 90, 130, 170)) < 150
    assert rms(np.delete(error, [40, 90, 130, 170], axis=1)) < 10


def test_auto_names_the_stripes_of_one_picture_and_leaves_them_until_it_is_told():
    offsets = normal(10, WIDTH)
    result = dl.restore(striped := noisy(SCENE) + offsets)
    assert "ertical stripes" in result.noise.summary and "--also stripes" in result.noise.summary
    assert (result.image - SCENE).mean(axis=0) @ offsets > 0.8 * offsets @ offsets
    told = dl.restore(striped, also=["stripes"])
    assert told.steps[0].title == "Remove stripes" and rms(told.image - SCENE) < 4.5
    assert told.image.mean() == pytest.approx(striped.mean(), abs=0.5)


@pytest.mark.parametrize(
    ("scenes", "stripes"),
    [
        (PAN, normal(6, WIDTH)),
        (PAN, 80 * (COLUMNS == 99)),
        (PAN[[0] * 4], normal(6, (4, HEIGHT, 1))),
    ],
    ids=["fixed pattern", "hot column", "row noise"],
)
def test_auto_removes_what_other_frames_prove(scenes, stripes):
    striped = (noisy(scenes) + stripes).astype(np.float32)
    result = dl.restore(striped, axes="TYX", across="")
    assert "left in" not in result.noise.summary and result.steps[0].title == "Remove stripes"
    assert rms(result.image - scenes) < 0.6 * rms(stripes)


def test_a_fixed_pattern_is_the_same_in_every_frame():
    striped = noisy(PAN) + normal(6, WIDTH)
    removed = striped - dl.denoise(striped, "stripes", axes="TYX")
    assert removed.std(axis=0).mean() < 0.02 * removed.std()


def test_a_proven_hot_column_does_not_take_a_passing_line_with_it():
    without = noisy(PAN)
    without[0, :, 30] += 90
    striped = without + np.float32(80) * (COLUMNS == 99)
    channel = dl.Job(striped, axes="TYX").channels[0].without(proven=True)
    change = channel.repairer(channel.stated.examine(striped[0, ..., None])).values[..., 0]
    assert np.flatnonzero((change != striped[0]).any(axis=0)).tolist() == [99]


@pytest.mark.parametrize(
    "frames",
    [
        PAN[[0] * 4] + normal(6, WIDTH),
        PAN + ndimage.gaussian_filter1d(120.0 * (COLUMNS % 12 == 0), 0.8),
        PAN + 30 * np.sin(0.6 * COLUMNS),
        np.array([SCENE * (1 + 0.3 * np.sin(1.3 * COLUMNS + 2.1 * n)) for n in range(4)]),
        np.array([SCENE * (1 + 0.3 * np.sin((0.8 + 0.2 * n) * COLUMNS)) for n in range(4)]),
    ],
    ids=["still scene", "channel walls", "grating", "structured light", "fringes"],
)
def test_lines_that_may_be_the_subject_are_not_proven(frames):
    assert not finding(noisy(frames), "TYX").proven


def test_the_summary_is_in_doubt_about_soft_lines_only():
    soft, sharp = (ndimage.gaussian_filter1d(normal(20, WIDTH), blur) for blur in (1, 0.1))
    assert "may belong to the scene" in finding(noisy(SCENE) + soft).words
    assert finding(noisy(SCENE) + sharp).words == "vertical stripes"


def test_none_are_named_in_photographs_graphics_or_noise():
    pictures = [dl.sample(name) for name in ("astronaut", "camera", "coffee", "rocket", "brick")]
    pictures += [*graphics().values(), normal(5, (64, 300)), np.zeros((40, 40), np.uint8)]
    assert not any(map(finding, pictures))


def test_gaps_stay_and_the_units_do_not_matter():
    striped = noisy(SCENE) + normal(8, WIDTH)
    striped[20:60, 50:90] = striped[:, 150] = np.nan
    result = dl.denoise(striped, "stripes")
    assert np.array_equal(np.isnan(result), np.isnan(striped))
    assert np.nanstd(result - SCENE) < 4.5
    np.testing.assert_allclose(dl.denoise(striped * 1e-9, "stripes") * 1e9, result, atol=0.3)


def test_a_clipped_highlight_gets_no_stripes():
    scene = SCENE.copy()
    scene[:50] = 400
    striped = (noisy(scene) + normal(8, WIDTH)).clip(0, 255).astype(np.uint8)
    result = dl.denoise(striped, "stripes")
    assert (result[:50] == 255).all() and rms(result[50:] - scene[50:]) < 4.5
