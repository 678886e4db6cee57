"""Stacks in memory, on disk and in Dask: one noise model for a channel, and the same result."""

import threading
import weakref

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from threadpoolctl import threadpool_info

import denoise_lib as dl
from denoise_lib.core.errors import InputError
from denoise_lib.core.ranges import Scale
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline.frames import restore_frames
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.source import Source
from denoise_lib.pipeline.step import Step
from denoise_lib.pipeline.treatment import Treatment

SIZES = {"T": 4, "Z": 2, "C": 3, "Y": 20, "X": 27, "S": 4}


def stack_of(axes, dtype="uint16"):
    rng = np.random.default_rng(0)
    shape = [SIZES[letter] for letter in axes]
    gains = np.reshape([1, 5, 20], [3 if c == "C" else 1 for c in axes]) if "C" in axes else 1
    return (rng.normal(1000, 60, shape) * gains).astype(dtype)


@pytest.mark.parametrize(
    ("axes", "depth"), [("TYX", 1), ("TCYX", 2), ("CZYXS", 2), ("TYXC", 1), ("TZCYX", 1), ("YX", 0)]
)
def test_a_stack_read_by_frames_gives_what_the_array_does(axes, depth):
    pixels = stack_of(axes, "float32")
    pixels.flat[5] = np.nan
    job = Job(Stack.of(pixels, depth), axes=axes)
    expected = dl.restore(pixels, "wiener", axes=axes, sigma=60)
    np.testing.assert_array_equal(job.plan("wiener", sigma=60).run(), expected.image)
    assert job.noise == expected.noise


def test_channels_are_separate_images():
    pixels = stack_of("CYX")
    together = dl.denoise(pixels, "blur", axes="CYX")
    assert np.array_equal(together, [dl.denoise(channel, "blur") for channel in pixels])


def test_a_frame_is_treated_the_same_wherever_it_stands():
    pixels = stack_of("TYX")
    pixels[1] = pixels[1] * 4 - 3000
    pixels[3] = pixels[0]
    result = dl.denoise(pixels, "blur", axes="TYX")
    assert np.array_equal(result[0], result[3])
    assert not np.array_equal(result[0], dl.denoise(pixels[0], "blur"))


def test_only_a_few_frames_are_read_ahead():
    pulled = []

    def read(numbers):
        for number in numbers:
            pulled.append(number)
            yield np.full((8, 9), number, np.uint16)

    plan = Job(Stack((500, 8, 9), np.dtype("uint16"), 1, read), axes="TYX").plan(
        "blur", sigma=0.5, strength=1
    )
    pulled.clear()
    with plan.stream(threads=2).frames(range(499, 0, -1)) as frames:
        assert [next(frames)[0, 0] for _ in range(10)] == list(range(499, 489, -1))
    assert len(pulled) <= 15


@pytest.mark.parametrize(
    ("axes", "chunks"), [("TYX", (1, -1, -1)), ("TCYX", (3, 2, 10, 10)), ("YXS", (7, 9, 1))]
)
def test_a_dask_array_stays_lazy(axes, chunks):
    pixels, computed = stack_of(axes), []
    if axes == "TYX":
        pixels[:, 7, 7] = 9000
    source = da.from_array(pixels, chunks).map_blocks(
        lambda chunk: computed.append(1) or chunk, meta=pixels[:0]
    )
    method = "impulse" if axes == "TYX" else "blur"
    result = dl.denoise(source, method, axes=axes)
    assert (type(result), result.dtype, computed) == (da.Array, pixels.dtype, [])
    assert np.array_equal(result.compute(), dl.denoise(pixels, method, axes=axes))


def test_a_dask_array_is_not_held_in_memory_whole():
    made, held = [], []

    def make(chunk):
        frame = np.ones(chunk.shape, np.uint16)
        made.append(weakref.ref(frame))
        held.append(sum(each() is not None for each in made))
        return frame

    source = da.zeros((90, 200, 200), chunks=(1, -1, -1))
    source = source.map_blocks(make, name="frames", meta=stack_of("TYX")[:0])
    total = dl.denoise(source, "median", axes="TYX", strength=0).sum()
    assert total.compute(num_workers=2) == source.size
    assert max(held) < 45


def test_mistakes_with_a_dask_array_are_raised_at_once():
    with pytest.raises(InputError, match="pass axes"):
        dl.denoise(da.zeros((5, 8, 8)))
    with pytest.raises(InputError, match="no method"):
        dl.denoise(da.zeros((8, 8)), "best")


def test_tiles_on_threads_leave_no_seam():
    pixels = np.random.default_rng(0).integers(0, 256, (30, 1100), np.uint8)
    expected = ndimage.median_filter(pixels, 3, mode="mirror")
    assert np.array_equal(dl.denoise(pixels, "median", threads=3), expected)


def test_blas_has_one_thread_while_any_tiles_run_and_its_own_number_after():
    def blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, both_running = [], threading.Barrier(2, timeout=60)

    def look(tile):
        both_running.wait()
        seen.append(blas())
        return tile.planes

    def work():
        treatment = Treatment(Scale(0, 1), [Step("Look", "", look, 0)])
        list(restore_frames(Source(Stack.of(np.zeros((4, 4))), "YX"), [treatment], [0]))

    usual, callers = blas(), [threading.Thread(target=work) for _ in range(2)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert (seen, blas()) == ([{1} if usual else set()] * 2, usual)
