"""What is not valid is not measured, not used and not changed."""

import dask.array as da
import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.errors import InputError
from denoise_lib.pipeline.job import Job, Plan
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.treatment import Treatment

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TRUTH = 1000 + 2.0 * dl.sample("chelsea")[80:176, 120:248, 1]
NOISY = np.rint(np.random.default_rng(0).normal(TRUTH, 20)).astype(np.uint16)
Y, X = np.indices(NOISY.shape)
WEDGE = Y + X < 60
VOID = WEDGE | (np.random.default_rng(1).random(NOISY.shape) < 0.02)
JUNK = np.random.default_rng(2).integers(0, 60_000, NOISY.shape, np.uint16)


def error(image, where):
    return np.sqrt(np.mean((image - TRUTH)[where] ** 2))


def clean(image, **settings):
    return dl.denoise(image, effort="fast", **settings)


@pytest.fixture(scope="module")
def ignored():
    return clean(NOISY, ignore=VOID)


def test_the_rest_is_cleaned_as_well_as_ever(ignored):
    assert np.array_equal(ignored[VOID], NOISY[VOID])
    assert error(ignored, ~VOID) < 1.1 * error(clean(NOISY), ~VOID) < 16


WAYS = {
    "ignore": lambda junk: clean(junk, ignore=VOID * np.uint8(255)),
    "masked array": lambda junk: clean(np.ma.array(junk, mask=VOID)).data,
    "alpha": lambda junk: clean(np.dstack([junk, ~VOID * np.uint16(9)]), axes="YXS")[..., 0],
    "dask": lambda junk: clean(da.from_array(junk, 50), ignore=VOID).compute(),
    "masked dask": lambda junk: clean(da.ma.masked_array(junk, VOID)).compute().data,
}


@pytest.mark.parametrize("way", WAYS)
def test_what_lies_in_the_void_makes_no_difference(ignored, way):
    assert np.array_equal(WAYS[way](np.where(VOID, JUNK, NOISY)), np.where(VOID, JUNK, ignored))


@pytest.mark.parametrize("nodata", [0, 65535, 65535.0])
def test_nor_does_the_value_of_nodata(ignored, nodata):
    marked = np.where(VOID, np.uint16(nodata), NOISY)
    assert np.array_equal(clean(marked, nodata=nodata), np.where(VOID, marked, ignored))


def test_a_float_holds_nodata_only_nearly():
    marked = np.where(VOID, 0.1, NOISY).astype(np.float32)
    assert np.array_equal(dl.denoise(marked, "blur", nodata=0.1) == marked[0, 0], VOID)


def test_a_mask_comes_back_and_is_not_shared():
    masked = np.ma.array(NOISY, mask=VOID.copy(), fill_value=7)
    result = dl.restore(masked, "blur")
    assert np.array_equal(result.image.mask, VOID) and result.image.fill_value == 7
    assert not result.changed[VOID].any() and not np.shares_memory(result.image.mask, masked.mask)


@pytest.mark.parametrize(("dtype", "value"), [("u2", 0), ("u4", 2**32 - 1), ("i2", -2), ("f4", 0)])
def test_a_fill_is_as_if_declared_and_named(dtype, value):
    filled = NOISY.astype(dtype)
    filled[WEDGE] = value
    result = dl.restore(filled, effort="fast")
    assert np.array_equal(result.image, clean(filled, ignore=WEDGE))
    assert f"{WEDGE.mean():.0%} of the pixels are a fill" in result.noise.summary


def test_nothing_lies_between_the_sides_of_a_fill():
    assert dl.denoise(NOISY * ~WEDGE, "blur", sigma=20)[~WEDGE].min() >= NOISY.min()


@pytest.mark.parametrize("share", [1e-4, 0.005, 0.05])
@pytest.mark.parametrize("wild", [-1e2 * 8, 3e9])
def test_wild_values_do_not_hide_the_noise(share, wild):
    picture, hit = NOISY.astype(np.float32) / 1000, np.zeros(NOISY.shape, bool)
    hit.flat[np.random.default_rng(3).choice(hit.size, int(share * hit.size), replace=False)] = True
    picture[hit] = wild
    assert error(1000 * clean(picture), ~VOID & ~hit) < 1.25 * error(clean(NOISY), ~VOID)


def test_a_smoother_neither_spreads_a_wild_value_nor_moves_it():
    picture = NOISY.astype(np.float32)
    picture[50, 50] = 1e8
    result = dl.denoise(picture, "blur", sigma=20)
    assert result[50, 50] == 1e8 and np.sort(result, axis=None)[-2] < NOISY.max()
    assert np.abs(result - dl.denoise(NOISY, "blur", sigma=20))[49, 50] < 20


def test_a_step_is_told_what_is_valid():
    job, tiles = Job(NOISY, ignore=VOID), []
    step = Step("Look", "", lambda tile: tiles.append(tile) or tile.planes + 1, halo=0)
    result = Plan(job, [Treatment(job.channels[0].scale, [step])]).run()
    assert np.array_equal(tiles[0].valid[0], ~VOID) and np.isfinite(tiles[0].planes).all()
    assert np.array_equal(result == NOISY, VOID)


def test_one_map_serves_every_plane_and_colour():
    stack = np.stack([np.dstack([NOISY] * 3)] * 2)
    changed = dl.restore(stack, "blur", axes="TYXS", ignore=VOID).changed
    assert not changed[:, VOID].any() and changed[:, ~VOID].mean() > 0.9


@pytest.mark.parametrize("axes", ["YX", "TYX"])
def test_with_nothing_valid_nothing_happens(axes):
    image = NOISY if axes == "YX" else np.stack([NOISY] * 3)
    assert np.array_equal(clean(image, axes=axes, ignore=np.ones(NOISY.shape)), image)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ignore": VOID.T}, r"shape \(128, 96\), and this image needs \(96, 128\)"),
        ({"ignore": "mask.png"}, "read_image"),
        ({"nodata": "0"}, "nodata must be"),
        ({"dtype": "uint8"}, "float32"),
        ({"dtype": "no type"}, "float32"),
    ],
)
def test_mistakes_name_their_cause(settings, words):
    for image in (NOISY, da.from_array(NOISY)):
        with pytest.raises(InputError, match=words):
            dl.denoise(image, **settings)
