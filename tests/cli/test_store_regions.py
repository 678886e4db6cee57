"""A store is cleaned by regions: here or on a cluster, at once or after a kill, to the same end."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from distributed import LocalCluster
from scipy import ndimage
from skimage.measure import block_reduce

import denoise_lib as dl
from denoise_lib.cli import stopping
from denoise_lib.core.errors import Cancelled, FileError
from denoise_lib.files.documents import file_digest
from denoise_lib.files.formats import zarr_blocks
from denoise_lib.pipeline.batch import Batch, Recipe, cluster, regions, windows
from denoise_lib.pipeline.batch.store_job import StoreJob

COMMAND = ("run", "a.zarr", "--method", "median", "-o")
PATIENCE = 120
MEDIAN = Recipe(method="median")
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}


def make(values, chunks, **form):
    """With one more level, at half the size."""
    group = zarr.create_group("a.zarr")
    group.create_array("0", data=values, chunks=chunks, **form)
    group.create_array("1", data=values[..., ::2, ::2], chunks=tuple(4 * n for n in chunks))
    axes = [{"name": name} for name in "tcyx"[-values.ndim :]]
    levels = [{"path": "0"}, {"path": "1"}]
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": levels}]}
    return values


def level(store, number=0):
    return zarr.open_array(f"{store}/{number}", mode="r")[...]


def median(values):
    return ndimage.median_filter(values, 3, mode="mirror", axes=(-2, -1))


def leftovers():
    return list(Path().rglob("*.partial"))


def begun_chunks():
    paths = Path().glob(".*.partial/*/draft/0/c/**/*")
    return {(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths if path.is_file()}


def stop_half_way(share):
    if share > 0.5:
        raise Cancelled


@pytest.fixture
def movie(lab, monkeypatch):
    """Of twelve regions."""
    monkeypatch.setattr(regions, "REGION_PIXELS", 1)
    monkeypatch.setattr(regions, "LEAST_PLANES", 2)
    values = np.random.default_rng(0).normal(1000, 50, (11, 2, 24, 20)).astype(np.uint16)
    return make(values, (1, 1, 16, 10), shards=(2, 1, 16, 20))


@pytest.fixture
def small_windows(lab, monkeypatch):
    monkeypatch.setattr(windows, "WHOLE_PIXELS", 200**2)
    monkeypatch.setattr(windows, "WINDOW_SIDE", 200)
    monkeypatch.setattr(windows, "CROPS_A_SIDE", 2)
    monkeypatch.setattr(windows, "CELL_SIDE", 200)


def test_regions_here_and_on_a_cluster_give_what_the_array_in_memory_does(lab, monkeypatch):
    monkeypatch.setattr(regions, "REGION_PIXELS", 1)
    monkeypatch.setattr(regions, "LEAST_PLANES", 1)
    scene = dl.sample("camera", 64) / 4
    noisy = np.random.default_rng(0).poisson(scene, (6, 1, 64, 64)).astype(np.uint16)
    make(noisy, (2, 1, 32, 32))
    ((_, outcome),) = Batch(["a.zarr"], "b.zarr", Recipe(effort="fast", dtype="float32")).run()
    whole = dl.restore(noisy[:, 0], axes="TYX", effort="fast", dtype="float32")
    np.testing.assert_allclose(level("b.zarr")[:, 0], whole.image, atol=1e-3)
    assert outcome.series[0].changed > 0.9
    assert outcome.series[0].checks.findings == whole.checks.findings
    alone = dl.denoise(noisy[:, 0], axes="TYX", effort="fast", dtype="float32", across="")
    assert np.std(whole.image - scene) < 0.95 * np.std(alone - scene)  # so the neighbours count
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **LOCAL) as local:
        there = ("--effort", "fast", "--float", "--scheduler", local.scheduler_address)
        assert lab("run", "a.zarr", "-o", "c.zarr", *there).status == 0
    assert file_digest(Path("c.zarr")) == file_digest(Path("b.zarr"))


def test_a_stopped_run_carries_on_without_redoing_a_region(lab, movie):
    with pytest.raises(Cancelled):
        list(Batch(["a.zarr"], "b.zarr", MEDIAN).run(stop_half_way))
    assert not Path("b.zarr").exists()
    lost = next(Path().glob(".*.partial/*/draft/0/c/0/0/0/0"))
    lost.write_bytes(b"what a power cut left")
    lost.with_suffix(".123.partial").touch()
    before, done = begun_chunks(), lab(*COMMAND, "b.zarr", "--mask")
    assert "Done earlier: 4 of 12 regions." in done.out
    after = {(s.st_ino, s.st_mtime_ns) for s in map(Path.stat, Path("b.zarr/0/c").rglob("*"))}
    assert len(before & after) == 4 * 2
    np.testing.assert_array_equal(level("b.zarr"), median(movie))
    means = block_reduce(median(movie), (1, 1, 2, 2), np.mean)
    np.testing.assert_allclose(level("b.zarr", 1), means, atol=0.5)
    changed = median(movie) != movie
    np.testing.assert_array_equal(tifffile.imread("b.zarr.mask.tif"), 255 * changed)
    assert f"{100 * changed.mean():.3g}% of the values changed" in done.out
    assert not leftovers()


@pytest.mark.parametrize("change", ["input", "settings"])
def test_regions_of_another_input_or_other_settings_are_not_used(lab, movie, change):
    recipe = MEDIAN if change == "input" else Recipe(strength=0)
    with pytest.raises(Cancelled):
        list(Batch(["a.zarr"], "b.zarr", recipe).run(stop_half_way))
    if change == "input":
        zarr.open_array("a.zarr/0")[0] = movie[0] = movie[1]
    assert "earlier" not in lab(*COMMAND, "b.zarr").out
    np.testing.assert_array_equal(level("b.zarr"), median(movie))
    assert not leftovers()


def test_a_cluster_loses_a_worker_and_then_its_command(lab, movie, monkeypatch):
    command, usual = os.getpid(), cluster.stop_if_unwanted

    def on_worker(share):
        if 0.4 < share < 1 and os.getpid() != command:
            os.kill(os.getpid(), signal.SIGKILL)
        usual(share)

    def on_command(job, *more, count=StoreJob._count):
        count(job, *more)
        if job._regions == 12 and not Path("stopped").exists():
            Path("stopped").touch()
            os.kill(command, signal.SIGTERM)
            raise Cancelled

    monkeypatch.setattr(stopping, "GRACE_SECONDS", PATIENCE)  # os._exit would end the tests
    monkeypatch.setattr(cluster, "stop_if_unwanted", on_worker)
    monkeypatch.setattr(StoreJob, "_count", on_command)
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOCAL) as local:
        start = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        alone = ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        spread = (*COMMAND, "b.zarr", "--scheduler", local.scheduler_address)
        with subprocess.Popen([*start, *alone]) as doomed:
            try:
                local.wait_for_workers(2, PATIENCE)
                assert lab(*spread).status == 130
                assert doomed.wait(PATIENCE) == -signal.SIGKILL
            finally:
                doomed.kill()
        assert not Path("b.zarr").exists()
        done = lab(*spread)
    assert (done.status, "Done earlier: 12 of 12 regions." in done.out) == (0, True)
    here = lab(*COMMAND, "here.zarr")
    assert file_digest(Path("b.zarr")) == file_digest(Path("here.zarr"))
    assert here.out.splitlines()[1:] == done.out.splitlines()[1:-1]
    assert not leftovers()


def test_a_plane_over_the_limit_is_cleaned_in_windows(lab, small_windows, monkeypatch):
    monkeypatch.setattr(zarr_blocks, "MAX_PIXELS", 520**2)
    values = make(np.random.default_rng(0).normal(99, 9, (2, 610, 530)).astype("u1"), (1, 70, 90))
    ignore = np.zeros((610, 530), np.uint8)
    ignore[100:300, 150:250] = 1
    dl.write_image("map.png", ignore)
    with pytest.raises(FileError, match="goes by regions"):
        dl.read_image("a.zarr")
    ((_, outcome),) = Batch(["a.zarr"], "b.zarr", MEDIAN.with_options(ignore=Path("map.png"))).run()
    result, is_far = level("b.zarr"), ~ndimage.maximum_filter(ignore > 0, 3)
    np.testing.assert_array_equal(result[:, is_far], median(values)[:, is_far])
    np.testing.assert_array_equal(result[:, ignore > 0], values[:, ignore > 0])
    assert outcome.series[0].changed == np.mean(result != values)
    gained = result[:, ignore == 0].sum(1) / values[:, ignore == 0].sum(1) - 1
    assert outcome.series[0].checks.light_change == pytest.approx(max(gained, key=abs))


def test_such_a_plane_is_inspected_and_shown_in_the_report(lab, small_windows, monkeypatch):
    monkeypatch.setattr(zarr_blocks, "MAX_PIXELS", 390**2)
    make(np.random.default_rng(0).normal(99, 9, (400, 390)).astype("u1"), (200, 200))
    found = json.loads(lab("inspect", "a.zarr", "--json").out)
    assert (found["axes"], found["sigma"]) == ("YX", pytest.approx(9, rel=0.1))
    assert lab(*COMMAND, "b.zarr", "--report", "r.html").status == 0
    assert re.search(r"From row (6[4-9]|7[0-2]), ", Path("r.html").read_text(encoding="utf-8"))


def test_windows_share_the_noise_of_a_specimen_in_an_empty_plane(lab, small_windows):
    truth = np.zeros((400, 1000))
    truth[:, 600:] = 500 + 8.0 * dl.sample("camera", 400)
    noisy = make(np.random.default_rng(0).normal(truth, 80 * (truth > 0)).astype("u2"), (100, 100))
    ((_, outcome),) = Batch(["a.zarr"], "b.zarr", Recipe(effort="fast")).run()
    assert outcome.series[0].sigma == pytest.approx(80, rel=0.15)
    result, whole = level("b.zarr"), dl.denoise(noisy, effort="fast")
    assert not result[:, :600].any()
    for part in (np.s_[:, 600:], np.s_[198:202, 600:], np.s_[:, 798:802]):  # and the seams
        assert np.std((result - truth)[part]) < 1.05 * np.std((whole - truth)[part])


def test_regions_draw_on_the_planes_beyond_them_as_one_run_does(lab, monkeypatch):
    monkeypatch.setattr(regions, "REGION_PIXELS", 1)
    monkeypatch.setattr(regions, "LEAST_PLANES", 2)
    pan = np.array([dl.sample("camera")[100:132, 180 + n : 220 + n] for n in range(5)])
    values = make(np.random.default_rng(0).normal(4.0 * pan + 500, 80).astype("u2"), (1, 32, 40))
    with ThreadPoolExecutor(2) as executor:
        ((_, done),) = Batch(["a.zarr"], "b.zarr", Recipe(axes="TYX")).run(executor=executor)
    expected = dl.restore(values, axes="TYX")
    np.testing.assert_array_equal(level("b.zarr"), expected.image)
    assert done.series[0].checks.repeated == pytest.approx(expected.checks.repeated)
    assert expected.checks.repeated is not None
