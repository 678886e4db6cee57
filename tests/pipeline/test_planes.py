"""Every plane of a stack is looked at, and those that are alike share one diagnosis."""

import dask.array as da
import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline.sample import sampled_planes

SCENE = dl.sample("chelsea")[80:176, 120:232, 1]


def with_noise(sigmas):
    noise = np.random.default_rng(0).normal(size=(len(sigmas), *SCENE.shape))
    return (SCENE + noise * np.reshape(sigmas, (-1, 1, 1))).astype(np.float32)


def error(plane):
    return np.sqrt(np.mean((plane - SCENE.astype(float)) ** 2))


def clean(image, axes="TYX"):
    return dl.denoise(image, axes=axes, effort="fast")


@pytest.mark.parametrize(
    "sigmas", [[30, 22, 16, 11, 8], [6, 25, 6, 25]], ids=["falling", "in turn"]
)
def test_each_plane_is_cleaned_as_well_as_alone(sigmas):
    stack = with_noise(sigmas)
    for noisy, plane in zip(stack, clean(stack), strict=True):
        assert error(plane) < 1.05 * error(clean(noisy, "YX"))


@pytest.mark.parametrize("form", [np.asarray, lambda a: Stack.of(a, 1), da.from_array])
def test_one_frame_that_is_not_sampled_is_hit(form):
    stack = np.stack([SCENE] * 120)
    hit = min(set(range(120)) - set(sampled_planes(120, SCENE.size)))
    stack[hit] = dl.add_noise(SCENE, dl.ImpulseNoise("pepper", 0.02), rng=0)
    result = np.asarray(dl.denoise(form(stack), "impulse", axes="TYX"))
    assert error(result[hit]) < 0.15 * error(stack[hit])
    assert (np.delete(result, hit, axis=0) == SCENE).all()
    assert f"Plane {hit + 1} has another noise" in dl.Job(stack, axes="TYX").noise.summary


def test_a_clean_page_and_a_blank_one_are_left_alone():
    pages = with_noise([20] * 5).clip(0, 255).astype(np.uint8)
    pages[1], pages[2] = np.where(SCENE > 120, 230, 30), 255
    result = clean(pages, "IYX")
    assert np.array_equal(result[1:3], pages[1:3]) and error(result[0]) < 10


def test_a_fading_scene_under_the_same_shot_noise_shares_one_diagnosis():
    light = np.geomspace(1, 0.7, 12)[:, None, None] * dl.sample("camera", 256)
    stack = np.random.default_rng(0).poisson(light).astype(np.uint16)
    assert dl.Job(stack, axes="TYX").channels[0].odd_planes == []


def test_equal_frames_cleaned_alone_give_equal_results_even_if_they_are_odd():
    stack = np.rint(with_noise([10] * 3 + [30])[[0, 3, 1, 2, 3, 0]] + 500).astype(np.uint16)
    job = dl.Job(stack, axes="TYX", across="")
    result = job.plan(effort="fast").run()
    assert job.channels[0].odd_planes == [1, 4]
    assert np.array_equal(result[[0, 1]], result[[5, 4]])
    for number in (0, 1):
        assert np.array_equal(job.plane(0, number).plan(effort="fast").run(), result[number])
