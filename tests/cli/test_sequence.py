"""``run --sequence``: numbered files come out as the stack of them would."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile

import denoise_lib as dl
from denoise_lib.pipeline.batch import Batch, Recipe

SCENE = dl.sample("camera", 128)[::2, 16:112:2] * 8.0 + 1000
STACK = np.random.default_rng(0).normal(SCENE, 200, (4, *SCENE.shape)).astype(np.uint16)
NAMES = ["f2.png", "f9.png", "f10.png", "f100.png"]
RUN = ("run", "in", "-o", "out", "--sequence", "--effort", "fast")


@pytest.fixture(scope="module")
def expected():
    return dl.denoise(STACK, axes="TYX", effort="fast")


@pytest.fixture
def frames(lab):
    for name, frame in zip(NAMES, STACK, strict=True):
        dl.write_image(f"in/{name}", frame)


def results(names=NAMES):
    return np.array([dl.read_image(f"out/{name}").pixels for name in names])


def test_files_are_frames_in_natural_order_and_the_others_stand_apart(lab, frames, expected):
    dl.write_image("in/overview.png", STACK[0])
    dl.write_image("in/f5.png", STACK[0, :40])
    Path("in/f7.png").write_bytes(Path("in/f2.png").read_bytes()[:200])
    run = lab(*RUN, "--mask")
    assert run.status == 1 and "f7.png is a cut or damaged" in run.err
    np.testing.assert_array_equal(results(), expected)
    np.testing.assert_array_equal(results([f"{n}.mask.png" for n in NAMES]) > 0, expected != STACK)
    np.testing.assert_array_equal(results(["overview.png"])[0], dl.denoise(STACK[0], effort="fast"))
    said = " ".join(run.out.split())
    assert "Frame 3 of 4, from f2.png to f100.png." in said and "it was cleaned alone" in said


def test_it_carries_on_and_a_changed_frame_outdates_its_neighbours(lab, frames, expected):
    assert lab(*RUN).status == 0
    Path("out/f9.png").unlink()
    Path("out/f100.png").unlink()
    assert "Done earlier: 2." in lab(*RUN).out
    np.testing.assert_array_equal(results(), expected)
    dl.write_image("in/f100.png", STACK[3, ::-1])
    assert lab(*RUN).err.count("--overwrite") == 4


def test_each_file_has_its_own_checks_also_on_an_executor(frames, expected):
    batch = Batch(["in"], "out", Recipe(effort="fast"), sequence=True)
    with ThreadPoolExecutor(2) as executor:
        found = [outcome.series[0] for _, outcome in batch.run(executor=executor)]
    np.testing.assert_array_equal(results(), expected)
    changes = (expected.astype(float) - STACK).mean(axis=(1, 2))
    assert [each.checks.mean_change for each in found] == pytest.approx(changes)


def test_files_that_are_stacks_and_the_channels_in_their_names(lab):
    pixels = np.stack([STACK, STACK[:, ::-1]], axis=1)[:3]
    for t, c in np.ndindex(3, 2):
        Path("in").mkdir(exist_ok=True)
        tifffile.imwrite(f"in/t{t}_c{c}.tif", pixels[t] + c, imagej=True, metadata={"axes": "ZYX"})
    assert lab(*RUN, "--across", "T", "--float").status == 0
    expected = dl.denoise(pixels + 1, axes="TZYX", across="T", effort="fast", dtype="float32")
    np.testing.assert_array_equal(results([f"t{t}_c1.tif" for t in range(3)]), expected)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_result_is_as_private_as_the_frames_that_went_into_it(lab, frames):
    Path("in/f9.png").chmod(0o600)
    lab(*RUN, "--method", "blur")
    assert stat.S_IMODE(Path("out/f2.png").stat().st_mode) == 0o600


def test_without_numbered_files_it_says_so(lab):
    dl.write_image("in/a.png", STACK[0])
    dl.write_image("in/b.png", STACK[1])
    assert "names differ only in their numbers" in " ".join(lab(*RUN).err.split())
    assert not Path("out").exists()
