"""Which planes of a stack serve each other, and what must not depend on that."""

import weakref

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.core.errors import InputError
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline import pixel_history, tiles

CAMERA, COINS, CAT = dl.sample("camera"), dl.sample("coins"), dl.sample("chelsea")
FAST = {"axes": "TYX", "effort": "fast"}


def pan(picture, count, side=64, step=1):
    return np.array([picture[100 : 100 + side, 180 + n * step :][:, :side] for n in range(count)])


def noisy(clean, sigma=15):
    return np.random.default_rng(0).normal(clean, sigma).astype(np.float32)


def errors(result, clean):
    return np.sqrt(np.mean((result - clean) ** 2, axis=tuple(range(1, clean.ndim))))


def offsets(stack, axes="TYX", **declared):
    """Of each plane's neighbours."""
    suited = dl.Job(stack, axes=axes, **declared).plan().suited
    return [[each.offset for each in picture.neighbours] for picture, _ in suited]


@pytest.mark.parametrize(
    ("picture", "axes", "most"), [(CAMERA, "IYX", 0.93), (CAT, "TYXS", 0.93)], ids=["grey", "rgb"]
)
def test_every_plane_of_a_moving_scene_beside_itself_alone_and_its_flicker(picture, axes, most):
    clean = (pan(picture, 5, step=2).T * [1, 0.92, 1.06, 0.97, 0.9]).T
    stack = noisy(clean, 25)
    result, alone = (dl.denoise(stack, axes=axes, across=across) for across in (None, ""))
    assert (errors(result, clean) < most * errors(alone, clean)).all()
    assert result.reshape(5, -1).mean(1) == pytest.approx(stack.reshape(5, -1).mean(1), rel=3e-3)


@pytest.mark.parametrize("width", [0, 0.8], ids=["white", "correlated"])
def test_repeats_of_a_still_scene_come_out_nearly_as_their_mean_does(width):
    clean = np.array([ndimage.gaussian_filter(COINS[60:220, 60:220] * 1.0, 1.5)] * 4)
    noise = ndimage.gaussian_filter(noisy(0 * clean, 1), width, axes=(1, 2))
    stack = np.float32(clean + noise * (15 / noise.std()))
    of_mean = errors(dl.denoise(stack.mean(axis=0))[None], clean[:1])
    assert errors(dl.denoise(stack, axes="TYX"), clean).mean() < 1.08 * of_mean


@pytest.mark.parametrize("kind", ["sparse counts", "about zero"])
def test_a_dim_frame_keeps_its_own_light_though_noise_moves_it(kind):
    light = np.array([pan(CAMERA, 1)[0] / CAMERA.mean()] * 8)
    counts = np.random.default_rng(0).poisson(0.2 * light).astype("f4")
    stack = counts if kind == "sparse counts" else noisy(4 * light, 10)
    means = stack.mean(axis=(1, 2))
    assert np.ptp(means) > 0.05 * means.mean()
    assert dl.denoise(stack, **FAST).mean(axis=(1, 2)) == pytest.approx(means, rel=8e-3)


def test_a_faint_glow_in_a_part_of_one_frame_keeps_its_light():
    clean = np.array([CAMERA[100:228, 180:308]] * 5, "f4")
    clean[2, :64] += 4
    result = dl.denoise(noisy(clean), **FAST)
    assert (result[2] - result[[1, 3]].mean(axis=0))[:48].mean() == pytest.approx(4, abs=0.6)


def test_unrelated_pages_are_cleaned_as_if_alone():
    pages = noisy([CAMERA[y : y + 64, 200:264] for y in (70, 150, 250, 330)])
    assert np.array_equal(dl.denoise(pages, **FAST), dl.denoise(pages, across="", **FAST))
    assert "not alike" in dl.estimate_noise(pages, axes="TYX").summary


def test_nothing_crosses_a_scene_cut():
    stack = noisy(np.concatenate([pan(CAMERA, 3), pan(COINS, 2)]))
    assert offsets(stack) == [[1, 2], [-1, 1], [-2, -1], [1], [-1]]


@pytest.mark.parametrize("second", [pan(COINS, 3), 0.85 * pan(CAMERA, 3)], ids=["other", "dimmer"])
def test_interleaved_channels_mix_only_with_their_own_kind(second):
    stack = noisy(np.stack([pan(CAMERA, 3), second], axis=1).reshape(6, 64, 64))
    assert "2 kinds of plane take turns" in dl.estimate_noise(stack, axes="IYX").summary
    job = dl.Job(stack, axes="IYX")
    assert sorted(pixel_history(job, 30, 30, plane=3, effort="fast").weights) == [1, 5]


def test_one_frame_that_differs_is_no_channel_of_its_own():
    stack = noisy(pan(CAMERA, 5, step=0))
    stack[2, 21:27, 21:27] += 100
    assert dl.Job(stack, axes="TYX").channels[0].line.step == 1


@pytest.mark.parametrize("letter", "CPMR")
def test_channels_and_positions_mix_only_when_named(letter):
    stack = noisy(pan(CAMERA, 2, step=0))
    assert offsets(stack, f"{letter}YX") == [[], []]
    assert offsets(stack, f"{letter}YX", across=letter) == [[1], [-1]]


def test_of_two_axes_the_one_that_is_alike_serves_unless_the_other_is_named():
    slices = [pan(picture, 3, step=0) for picture in (CAMERA, COINS)]
    stack = noisy(np.stack(slices, axis=1))
    assert offsets(stack, "TZYX")[2:4] == [[-1, 1]] * 2
    assert not any(offsets(stack, "TZYX", across="Z"))
    with pytest.raises(InputError, match="names E"):
        dl.denoise(stack, axes="TZYX", across="E")


@pytest.mark.parametrize("seed", [2, 6])
def test_the_differences_of_sparse_counts_are_noise_and_not_detail(seed):
    sky = dl.sample("hubble_deep_field", 128)[..., 0]
    counts = np.random.default_rng(seed).poisson(sky * (0.02 / sky.mean()), (10, 128, 128))
    noise = dl.estimate_noise(counts.astype(np.uint16), axes="TYX")
    assert noise.sigma == pytest.approx(0.02**0.5, rel=0.2)


def test_differences_tell_noise_from_a_texture_that_looks_like_it():
    texture = np.random.default_rng(1).normal(120, 20, (96, 96))
    stack = noisy([texture] * 5, 8)
    assert dl.estimate_noise(stack, axes="TYX", across="").sigma > 18
    assert dl.estimate_noise(stack, axes="TYX").sigma == pytest.approx(8, rel=0.08)


@pytest.mark.parametrize("sigma", [30, 50])
def test_clipping_does_not_lower_the_noise_that_differences_show(sigma):
    stack = np.rint(noisy(pan(CAMERA, 4, 128), sigma)).clip(0, 255).astype(np.uint8)
    assert dl.estimate_noise(stack, axes="TYX").sigma == pytest.approx(sigma, rel=0.05)


@pytest.mark.parametrize(
    ("share", "sigma"),
    [
        (lambda stack: stack[:1].repeat(5, axis=0), 20),
        (lambda stack: stack[:3].repeat(2, axis=0), 20),
        (lambda stack: (stack[:-2] + stack[1:-1] + stack[2:]) / 3, 20 / 3**0.5),
        (lambda stack: ndimage.zoom(stack[:3], (3, 1, 1), order=1), 20 * (5 / 8) ** 0.5),
    ],
    ids=["one frame", "doubled", "running mean", "interpolated"],
)
def test_frames_that_share_their_noise_do_not_read_as_clean(share, sigma):
    noise = dl.estimate_noise(share(noisy(pan(CAMERA, 8, 96, 0), 20)), axes="TYX")
    assert noise.sigma == pytest.approx(sigma, rel=0.15)
    assert "share their noise" in noise.summary


def test_the_next_plane_shows_when_detail_was_removed():
    stack = noisy(pan(dl.sample("gravel"), 3), 6)
    right, wrong = (dl.restore(stack, sigma=sigma, **FAST).checks for sigma in (6, 40))
    assert right.passed and "The next plane" in right.summary
    assert wrong.repeated > 0.3 and not wrong.passed
    assert dl.restore(stack, across="", **FAST).checks.repeated is None


def test_a_flash_stays_in_its_own_frame():
    clean = pan(CAMERA, 5, step=0).astype(float)
    lit = clean.copy()
    lit[2] += 100 * np.exp(-((np.indices((64, 64)) - 30) ** 2).sum(axis=0) / 3.25)
    change = dl.denoise(noisy(lit, 10), **FAST) - dl.denoise(noisy(clean, 10), **FAST)
    assert change[2, 30, 30] > 75 and np.abs(change[[1, 3], 30, 30]).max() < 5


@pytest.fixture(scope="module")
def long_movie():
    stack = noisy(pan(CAMERA, 26, 32)).clip(0, 255).astype(np.uint8)
    return stack, dl.denoise(stack, threads=1, **FAST)


def test_chunks_frames_and_threads_change_nothing(long_movie):
    stack, expected = long_movie
    computed = []
    source = da.from_array(stack, (5, 16, -1)).map_blocks(
        lambda chunk: computed.append(1) or chunk, meta=stack[:0]
    )
    lazy = dl.denoise(source, **FAST)
    assert not computed
    np.testing.assert_array_equal(lazy.compute(), expected)
    with dl.denoise(Stack.of(stack, 1), threads=3, **FAST).frames([20, 3, 4]) as frames:
        np.testing.assert_array_equal(list(frames), expected[[20, 3, 4]])


def test_a_pixel_s_history_is_that_of_the_whole_run(long_movie):
    stack, expected = long_movie
    history = pixel_history(dl.Job(stack, axes="TYX"), 9, 20, plane=2, effort="fast")
    np.testing.assert_array_equal(history.before[:, 0], stack[:, 9, 20])
    np.testing.assert_array_equal(history.after[:, 0], expected[:, 9, 20])
    assert {1, 3} <= set(history.weights) and 0 < history.weights[3] <= 1


def test_tiles_change_less_than_a_level(monkeypatch):
    stack = noisy(pan(CAMERA, 3, 260, 3)[:, :40])
    whole = dl.denoise(stack, axes="TYX")
    monkeypatch.setattr(tiles, "TILE_SIDE", 96)
    assert 0 < np.abs(dl.denoise(stack, axes="TYX") - whole).max() < 1


def test_memory_does_not_grow_with_the_number_of_planes():
    made = []

    def read(numbers):
        for number in numbers:
            frame = np.random.default_rng(number).normal(CAMERA[100:132, 180:212], 15)
            made.append(weakref.ref(frame))
            yield frame

    plan = dl.Job(Stack((50, 32, 32), np.dtype(float), 1, read), axes="TYX").plan(effort="fast")
    assert plan.treatments[0].uses_neighbours
    made.clear()
    with plan.stream(threads=1).frames() as frames:
        held = [sum(each() is not None for each in made) for _ in frames]
    assert len(made) == 50 and max(held) < 25
