"""A Bayer mosaic is cleaned as its colours, and nothing else is taken for one."""

import dask.array as da
import numpy as np
import pytest

import denoise_lib as dl

PHOTO = dl.sample("chelsea")[60:191, 100:261]
GREY = PHOTO[..., 1].astype(float)
Y, X = np.indices(GREY.shape)
SITES = [np.s_[row::2, column::2] for row, column in np.ndindex(2, 2)]


def exposed(light):
    return np.random.default_rng(0).poisson(100 + 4.0 * light).astype(np.uint16)


def raw(pattern="GRBG"):
    colours = np.reshape(["RGB".index(letter) for letter in pattern], (2, 2))
    return exposed(PHOTO[Y, X, colours[Y % 2, X % 2]])


def by_sites(frame, **settings):
    result = frame.copy()
    for site in SITES:
        result[site] = dl.denoise(frame[site], mosaic=False, **settings)
    return result


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
def test_its_look_tells(pattern):
    assert np.array_equal(dl.denoise(raw(pattern), "blur"), by_sites(raw(pattern), method="blur"))


def test_each_colour_keeps_its_light():
    frame = raw()
    result = dl.restore(frame, effort="fast")
    assert "Bayer mosaic" in result.noise.summary and result.changed.mean() > 0.8
    for site in SITES:
        assert result.image[site].mean() == pytest.approx(frame[site].mean(), rel=0.003)


def test_it_can_be_stated_or_denied():
    grey = exposed(GREY)
    assert np.array_equal(dl.denoise(grey, "blur", mosaic="RGGB"), by_sites(grey, method="blur"))
    assert len(dl.Job(raw(), mosaic=False).channels) == 1
    assert len(dl.Job(PHOTO, mosaic=True).channels) == 1


def test_previews_planes_and_dask_agree_with_the_whole():
    stack = np.stack([np.zeros_like(raw()), raw(), raw()[::-1]])
    job = dl.Job(stack, axes="TYX")
    whole = (plan := job.plan("blur")).run()
    assert len(job.channels) == 4
    assert np.array_equal(plan.preview(slice(33, 90), slice(7, 50)), whole[:, 33:90, 7:50])
    assert np.array_equal(job.plane(0, 2).plan("blur").run(), whole[2])
    lazy = dl.denoise(da.from_array(stack, (1, -1, -1)), "blur", axes="TYX")
    assert np.array_equal(lazy.compute(), whole)


OTHERS = {
    "a photograph": PHOTO[..., 1],
    "odd and even rows": exposed(GREY + 10 * (Y % 2)),
    "odd and even columns": exposed(GREY + 10 * (X % 2)),
    "a halftone": exposed(100 * (128 + 90 * np.cos(2.2 * X) * np.cos(2.2 * Y) > GREY)),
    "a drawn checkerboard": (X + Y) % 2 * np.uint8(255),
    **{
        f"spikes, {seed}": exposed(
            GREY + 2000 * (np.random.default_rng(seed).random(X.shape) < 0.002)
        )
        for seed in range(6)
    },
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_patterns_are_none(name):
    assert len(dl.Job(OTHERS[name]).channels) == 1
