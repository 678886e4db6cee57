"""Motion against SciPy's interpolation and known shifts, and neighbours as members."""

import numpy as np
import pytest
from scipy import ndimage

from denoise_lib.files.experts import shipped_experts, shipped_series
from denoise_lib.files.samples import sample
from denoise_lib.gaussian.coupled.removal import remove_grain
from denoise_lib.gaussian.sequence.members import Neighbour, gathered
from denoise_lib.gaussian.sequence.motion import follow, leap, motion, warp
from denoise_lib.noise.grain_model import white_model

SCENE = sample("gravel", 128).astype("f4")


def noisy(picture, rng, sigma=15):
    return picture + sigma * rng.standard_normal(picture.shape, "f4")


@pytest.mark.parametrize("shift", [(0.3, -0.6), (-2.5, 1.25), (4.0, 5.5)])
def test_a_known_shift_is_found_through_noise_flicker_and_gaps(shift):
    rng = np.random.default_rng(0)
    frames = [
        noisy(ndimage.shift(SCENE, np.multiply(shift, n), mode="mirror"), rng) for n in range(3)
    ]
    frames[1] = frames[1] * 1.1
    frames[1][rng.random(SCENE.shape) < 0.01] = np.nan
    flows = follow([motion(*frames[:2]), motion(*frames[1:])])
    for steps, flow in enumerate(flows, 1):
        found = np.median(flow[:, 4:-8, 4:-8], axis=(1, 2))
        np.testing.assert_allclose(found, np.multiply(shift, steps), atol=0.15)


def test_a_leap_finds_the_drift_that_its_steps_missed():
    rng, shift = np.random.default_rng(0), (0.5, -0.3)
    frames = noisy(SCENE, rng), noisy(ndimage.shift(SCENE, shift, mode="mirror"), rng)
    half = np.zeros((2, 32, 32), "f4") + np.float32([[[0.1]], [[0]]])
    np.testing.assert_allclose(np.median(leap(*frames, half, half), (1, 2)), shift, atol=0.08)


def test_noise_alone_shows_little_motion():
    pairs = np.random.default_rng(0).standard_normal((8, 2, 96, 96), "f4")
    assert np.median([np.abs(motion(*pair, 0)).mean() for pair in pairs]) < 0.02


def test_in_a_still_scene_correlated_noise_shows_no_motion():
    noise = np.random.default_rng(0).standard_normal((2, 128, 128), "f4")
    pair = ndimage.gaussian_filter(SCENE + 40 * noise, 0.8, axes=(1, 2))
    assert np.abs(motion(*pair, unrest=0)).max() < 0.05 < np.abs(motion(*pair)).max()


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (9, 7)])
@pytest.mark.parametrize("value", [0, np.nan, 1e30])
def test_a_blank_or_tiny_plane_does_not_move(shape, value):
    plane = np.full(shape, value, "f4")
    flow = motion(plane, plane)
    assert not flow.any()
    np.testing.assert_array_equal(warp(plane[None], flow)[0], plane)


def test_warping_interpolates_and_any_window_is_part_of_the_whole():
    smooth = ndimage.gaussian_filter(SCENE, 1.5)[None, :61, :70]
    flow = np.zeros((2, 16, 18), "f4") + np.float32([[[1.25]], [[-3.5]]])
    whole, expected = warp(smooth, flow), ndimage.shift(smooth, (0, -1.25, 3.5), order=5)
    np.testing.assert_allclose(whole[:, 8:-8, 12:-8], expected[:, 8:-8, 12:-8], atol=0.5)
    assert np.isnan(whole[0, -1]).all() and np.isnan(whole[0, :, :3]).all()
    assert np.isfinite(whole[0, :-1, 3:]).all()
    np.testing.assert_array_equal(warp(smooth, flow, np.s_[5:39], np.s_[2:]), whole[:, 5:39, 2:])


def test_members_are_means_of_the_valid_planes_in_their_ring():
    plane = np.ones((1, 1, 2), "f4")
    planes = {-1: [2, 2], 3: [3, np.nan], 4: [7, 9], -8: [0, 0]}
    differences, counts = gathered(
        plane, [Neighbour(np.float32([[v]]), n) for n, v in planes.items()]
    )
    assert differences[[0, 5, 6], 0, 0].tolist() == [[1, 1], [4, 8], [-1, -1]]
    assert counts[:, 0, 0].T.tolist() == [[1, 0, 0, 0, 0, 2, 1, 0], [1, 0, 0, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize("effort", ["fast", "best"])
def test_a_neighbour_is_trusted_only_where_it_agrees(effort):
    rng, clean = np.random.default_rng(0), SCENE[None, :60, :90]
    changed = np.where(np.arange(90) < 45, clean, clean[:, ::-1])
    neighbours = [Neighbour(noisy(1.1 * changed, rng), n) for n in (-2, -1, 1, 2)]
    plane, grains = noisy(clean, rng), [white_model(15, (0,), 1)]
    alone = remove_grain(plane, grains, lambda _: shipped_experts(1, "detector"), effort)
    along = remove_grain(
        plane,
        grains,
        lambda _: shipped_series(1),
        effort,
        record=(seen := []),
        neighbours=neighbours,
    )
    same, other = np.s_[..., :40], np.s_[..., 50:]
    assert (along - clean)[same].std() < 0.7 * (alone - clean)[same].std()
    assert (along - clean)[other].std() < 1.04 * (alone - clean)[other].std()
    assert seen[0].neighbours[1][same].mean() > 3 * seen[0].neighbours[1][other].mean()
    assert along.mean() == pytest.approx(plane.mean(), rel=3e-4)
