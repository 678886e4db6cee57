"""What every method of the catalogue promises."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import denoise_lib as dl

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COLOUR, GREY = dl.sample("chelsea", 80)[:64], dl.sample("camera", 80)[:64]


@pytest.fixture(params=[m for m in dl.METHODS.values() if not m.needs], ids=lambda m: m.name)
def method(request):
    return request.param


def spoil(clean, method):
    if method.name == "tracks":
        hit, steps = clean.copy(), np.arange(20)
        hit[10 + steps, 50 + steps // 2] = hit[50 - steps // 3, 10 + steps] = 255
        return hit
    if method.name == "stripes":
        offsets = np.random.default_rng(0).normal(0, 12, (clean.shape[1], 1)[: clean.ndim - 1])
        return (clean + offsets).clip(0, 255).astype(clean.dtype)
    impulses, grain = dl.ImpulseNoise("salt-and-pepper", 0.1), dl.GaussianNoise(20, clip=True)
    return dl.add_noise(clean, impulses if method.removes == "impulses" else grain, rng=0)


@pytest.mark.parametrize("clean", [COLOUR, GREY], ids=["colour", "grey"])
def test_it_improves_the_picture_and_leaves_the_input_alone(method, clean):
    noisy = spoil(clean, method)
    noisy.setflags(write=False)
    result = dl.restore(noisy, method.name)
    assert (result.image.shape, result.image.dtype) == (noisy.shape, noisy.dtype)
    assert dl.score(clean, result.image).psnr > dl.score(clean, noisy).psnr + 1
    np.testing.assert_array_equal(result.changed, result.image != noisy)
    assert result.steps and all(step.explanation for step in result.steps)


@pytest.mark.parametrize(
    ("dtype", "unit", "offset"),
    [("u2", 16, 0), (">u2", 257, 0), ("i2", 3, -500), ("f4", 1e-6, 0), ("f8", 40, 1e9)],
)
def test_the_scale_of_the_values_does_not_matter(method, dtype, unit, offset):
    noisy = spoil(COLOUR, method)
    scaled = (noisy.astype(float) * unit + offset).astype(dtype)
    result = dl.denoise(scaled, method.name, sigma=20 * unit)
    back = ((result.astype(float) - offset) / unit).clip(0, 255)
    expected = dl.score(COLOUR, dl.denoise(noisy, method.name, sigma=20)).psnr
    assert result.dtype == scaled.dtype
    assert dl.score(COLOUR, back, data_range=255).psnr > expected - 0.2


def test_nan_stays_one_nan_and_its_neighbours_are_cleaned(method):
    noisy = spoil(GREY, method) / np.float32(255)
    holed = noisy.copy()
    holed[30, 30], holed[0, 5] = np.nan, np.inf
    result = dl.denoise(holed, method.name)
    assert np.isnan(result[30, 30]) and np.isposinf(result[0, 5])
    assert np.isfinite(result).sum() == result.size - 2
    assert np.nanmedian(abs(result - dl.denoise(noisy, method.name))[27:34, 27:34]) < 0.01


@pytest.mark.parametrize("value", [0, 200])
@pytest.mark.parametrize("sigma", [None, 10])
def test_a_constant_frame_is_unchanged(method, value, sigma):
    frame = np.full((20, 24), value, np.uint16)
    np.testing.assert_array_equal(dl.denoise(frame, method.name, sigma=sigma), frame, strict=True)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1, 3), (2, 2, 4)])
def test_tiny_and_boolean_pictures_keep_their_form(method, shape):
    noise = np.random.default_rng(0).random(shape)
    for image, sigma in ((noise, 0.1), (noise, None), (noise > 0.5, None)):
        result = dl.denoise(image, method.name, sigma=sigma)
        assert (result.shape, result.dtype) == (shape, image.dtype) and np.isfinite(result).all()


@pytest.mark.parametrize("name", ["gaussian", "nlm", "foe", "ensemble"])
def test_a_sigma_beyond_float32_gives_finite_values(name):
    assert np.isfinite(dl.denoise(GREY / 255, name, sigma=1e300)).all()


def test_alpha_is_carried_and_strength_zero_does_nothing(method):
    noisy = spoil(COLOUR, method)
    expected = np.dstack([dl.denoise(noisy, method.name), GREY])
    np.testing.assert_array_equal(dl.denoise(np.dstack([noisy, GREY]), method.name), expected)
    np.testing.assert_array_equal(dl.denoise(noisy, method.name, strength=0), noisy)


def test_a_bright_picture_does_not_wrap_round(method):
    bright = spoil(np.maximum(GREY, 235), method)
    assert dl.denoise(bright, method.name).min() >= bright.min()


def test_threads_that_call_at_once_get_the_same_result(method):
    noisy = spoil(GREY, method)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: dl.denoise(noisy, method.name), range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("axes", ["TYX", "YXZ", "CYX", "XCY"])
def test_axes_may_come_in_any_order(axes):
    stack = np.stack([spoil(GREY + n, dl.METHODS["nlm"]) for n in range(2)])
    order = ["PYX".index(letter if letter in "YX" else "P") for letter in axes]
    expected = np.stack([dl.denoise(plane, "nlm", sigma=20) for plane in stack])
    result = dl.denoise(stack.transpose(order), "nlm", sigma=20, axes=axes)
    np.testing.assert_array_equal(result, expected.transpose(order), strict=True)


def test_values_too_wide_for_a_float_keep_their_bits_where_nothing_changed():
    image = spoil(GREY, dl.METHODS["gp"]).astype(np.uint64) * (2**64 // 255)
    result = dl.restore(image, "gp")
    assert 0.05 < result.changed.mean() < 0.5
    np.testing.assert_allclose(
        result.image / (2**64 // 255), dl.denoise(spoil(GREY, dl.METHODS["gp"]), "gp"), atol=1e-3
    )


@pytest.mark.parametrize(
    ("image", "settings", "words"),
    [
        (np.zeros((5, 8, 8)), {}, "pass axes"),
        (np.zeros((5, 8, 8)), {"axes": "YX"}, "one letter for each"),
        (np.zeros((5, 8, 8)), {"axes": "SYX"}, "Call that axis C"),
        (np.zeros(8), {}, "rows and columns"),
        (np.zeros((0, 8)), {}, "rows and columns"),
        (GREY.astype(complex), {}, "not of complex"),
        ("photo.png", {}, "read_image"),
        (GREY, {"method": "magic"}, "Choose from: auto"),
        (GREY, {"sigma_n": 3}, "no setting sigma_n"),
        (GREY, {"sigma": -1}, "sigma must be"),
        (GREY, {"strength": 2.5}, "from 0 to 2"),
        (GREY, {"effort": "max"}, "fast, normal, best"),
        (GREY, {"data_range": 0}, "data_range must be"),
    ],
)
def test_bad_input_names_the_cause(image, settings, words):
    with pytest.raises(dl.DenoiseError, match=words):
        dl.denoise(image, **settings)


def test_denoising_imports_no_plotting_training_or_cluster_library():
    program = (
        "import sys, denoise_lib as dl;"
        "dl.denoise(dl.add_noise(dl.sample(size=64), dl.GaussianNoise(20), 0));"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"plotly", "ipywidgets", "torch", "deap", "distributed", "pandas"} & set(loaded)
