import numpy as np
import pytest
from scipy import ndimage

from denoise_lib.core.arrays import to_planes
from denoise_lib.diagnosis.grain import gauge_grain
from denoise_lib.files.samples import sample
from denoise_lib.noise.spectrum import spectrum_of

pytestmark = pytest.mark.filterwarnings("error")


def measure(planes):
    return gauge_grain([np.asarray(planes, np.float32)])


def picture(name):
    return to_planes(sample(name, 256))


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("name", ["camera", "chelsea"])
@pytest.mark.parametrize(("sigma", "clip"), [(5, False), (20, False), (50, False), (40, True)])
def test_white_noise(name, sigma, clip):
    noisy = picture(name) + sigma * normal(picture(name).shape)
    grain = measure(np.rint(noisy).clip(0, 255) if clip else noisy)
    (model,) = grain.models
    assert grain.sigma == pytest.approx(sigma, rel=0.06)
    assert model.is_white and model.is_plain
    assert grain.description.startswith("fine grain")
    assert ("clipped" in grain.description) == clip


@pytest.mark.parametrize("peak", [0.5, 5, 100])
def test_shot_noise_has_the_variance_of_its_counts(peak):
    counts = np.random.default_rng(0).poisson(picture("camera") * peak / 255)
    grain = measure(3 * counts + 7)
    assert "shot noise" in grain.description
    light = peak * np.array([0.5, 0.7])
    np.testing.assert_allclose(grain.models[0].curve.variance(3 * light + 7), 9 * light, rtol=0.2)


def test_noise_that_is_stronger_in_the_shadows():
    clean = picture("camera")
    grain = measure(clean + (20 - clean / 17) * normal(clean.shape))
    assert grain.description == "fine grain, stronger in the shadows"
    found = grain.models[0].deviation(np.float32([[30, 200]]))
    np.testing.assert_allclose(found[0], [18.2, 8.2], rtol=0.25)


def test_coarse_colour_noise_has_its_spectrum_measured():
    noise = (30 * ndimage.gaussian_filter(normal((3, 256, 256)), (0, 1, 1))).astype("f4")
    grain = measure(picture("rocket") + noise)
    assert grain.description.startswith("coarse colour noise")
    assert grain.sigma == pytest.approx(noise.std(), rel=0.25)
    ratios = grain.models[0].spectrum / spectrum_of(noise)[0]
    assert np.ptp(np.log(ratios[:, :3])) < 1.2


def test_white_noise_is_found_under_texture_that_fills_the_picture():
    gravel = picture("gravel")[:, ::2, ::2] * np.float32([1, 0.95, 0.9])[:, None, None]
    assert measure(gravel + 5 * normal(gravel.shape)).sigma == pytest.approx(5, rel=0.05)


def test_channels_with_noise_of_their_own():
    sigmas = np.array([20, 8, 14])[:, None, None]
    (model,) = measure(picture("rocket") + sigmas * normal((3, 256, 256))).models
    np.testing.assert_allclose(model.deviation(np.full((3, 1, 1), 100.0)), sigmas, rtol=0.08)


def test_grey_as_rgb_and_blank_channels():
    noisy = picture("camera") + 12 * normal((1, 256, 256))
    assert measure(noisy.repeat(3, axis=0)).sigma == pytest.approx(measure(noisy).sigma)
    (green,) = measure(np.concatenate([0 * noisy, noisy, 0 * noisy])).models
    assert green.channels == (1,) and green.sigma == pytest.approx(12, rel=0.05)


def test_gaps_borders_and_scale_do_not_matter():
    noisy = picture("camera") + 12 * normal((1, 256, 256))
    gappy = np.where(normal(noisy.shape, 1) > 2.3, np.nan, noisy)
    framed = np.pad(noisy, ((0, 0), (70, 70), (70, 70)), constant_values=90)
    for planes, sigma in ((gappy, 12), (framed, 12), (noisy / 1000 + 1, 0.012)):
        assert measure(planes).sigma == pytest.approx(sigma, rel=0.06)


@pytest.mark.parametrize(
    "planes",
    [
        np.zeros((3, 40, 40)),
        np.full((1, 40, 40), np.nan),
        normal((1, 1, 1)),
        normal((3, 5, 300)),
        np.indices((64, 64)).sum(axis=0)[None] * 0.77,
        np.rint(ndimage.zoom(60 * normal((3, 4, 4)), (1, 8, 8), order=1)),
        np.tensordot([[8, 0], [0, 8], [3, 5]], np.indices((128, 128)), 1) % 256,
        255.0 * (normal((1, 64, 64)) > 0),
    ],
    ids=["blank", "NaN", "one pixel", "thin", "ramp", "icon", "sawtooth", "mask"],
)
def test_nothing_to_measure(planes):
    assert measure(planes).sigma == 0
