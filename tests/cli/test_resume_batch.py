"""A batch that is stopped, killed or out of disk loses nothing, and the same command goes on."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from distributed import LocalCluster
from PIL import Image
from scipy import ndimage

from denoise_lib.pipeline.batch import file_job

COMMAND = ("run", "in", "-o", "out", "--method", "median")
NAMES = ["a.png", "b/stack.tif", "c.png"]

# The command, which signals itself while the eighth frame of a stack is on its way to the disk.
DOOMED = """
import os, sys
from denoise_lib.cli.app import main
from denoise_lib.pipeline.batch import file_job
note, signal = file_job._Series.note, int(sys.argv.pop(1))
file_job._Series.note = lambda *a: os.kill(os.getpid(), signal) if a[1] == 7 else note(*a)
main()
"""


@pytest.fixture(autouse=True)
def inputs(lab):
    frames = np.random.default_rng(0).integers(0, 256, (14, 40, 50), np.uint8)
    Path("in/b").mkdir(parents=True)
    Image.fromarray(frames[0]).save("in/a.png")
    Image.fromarray(frames[1]).save("in/c.png")
    tifffile.imwrite("in/b/stack.tif", frames[2:], imagej=True, metadata={"axes": "TYX"})


def visible(folder="out"):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(p.as_posix() for p in paths if not any(part[0] == "." for part in p.parts))


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in visible(folder)}


def assert_whole(names):
    assert visible() == names
    for name in names:
        read = tifffile.imread if name.endswith("tif") else lambda p: np.array(Image.open(p))
        expected = ndimage.median_filter(read(f"in/{name}"), 3, mode="mirror", axes=(-2, -1))
        assert np.array_equal(read(f"out/{name}"), expected)


def leftovers():
    return list(Path().rglob("*.partial"))


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_batch_killed_in_the_middle_of_a_stack(lab, how, status):
    before = contents("in")
    killed = subprocess.run(
        [sys.executable, "-c", DOOMED, str(int(how)), *COMMAND], capture_output=True
    )
    assert (killed.returncode, bool(leftovers())) == (status, how == signal.SIGKILL)
    assert_whole(NAMES[:1])
    first = Path("out/a.png").stat().st_ino
    done = lab(*COMMAND)
    assert (done.status, "Wrote 2 of 3 images. Done earlier: 1." in done.out) == (0, True)
    assert_whole(NAMES)
    assert (Path("out/a.png").stat().st_ino, leftovers(), contents("in")) == (first, [], before)


@pytest.mark.parametrize("moment", range(6))
def test_ctrl_c_before_any_file_is_moved_into_place(lab, monkeypatch, moment):
    """Each task moves its record, its output and its mask."""
    calls, replace = iter(range(100)), Path.replace

    def interrupted(path, target):
        if next(calls) == moment:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    stopped = lab(*COMMAND, "--mask")
    assert (stopped.status, "same command" in stopped.err, leftovers()) == (130, True, [])
    assert (
        lab(*COMMAND, "--mask").status
        == lab("run", "in", "-o", "once", *COMMAND[4:], "--mask").status
        == 0
    )
    assert contents("out") == contents("once")


def test_a_disk_that_fills_up(lab):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
    try:
        full = lab(*COMMAND)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (full.status, "out/b/stack.tif cannot be written" in full.err) == (1, True)
    assert_whole(["a.png", "c.png"])
    assert (leftovers(), lab(*COMMAND).status) == ([], 0)
    assert_whole(NAMES)


def test_finished_work_is_not_done_again(lab, monkeypatch):
    lab(*COMMAND)
    os.utime("in/a.png", (0, 0))
    monkeypatch.setattr(file_job, "Job", None)
    for more in ([], ["--overwrite"], ["--strength", "1"]):
        assert "Done earlier: 3" in lab(*COMMAND, *more).out


@pytest.mark.parametrize("change", ["input", "output", "settings", "record", "no record"])
def test_any_other_output_needs_overwrite(lab, change):
    lab(*COMMAND)
    command = (*COMMAND, "--effort", "best") if change == "settings" else COMMAND
    if change == "input":
        Path("in/a.png").write_bytes(Path("in/c.png").read_bytes())
    elif change == "output":
        Path("out/a.png").write_text("retouched")
    elif "record" in change:
        for record in Path("out/.denoise-lab").iterdir():
            record.write_text("{") if change == "record" else record.unlink()
    before, done = contents("out"), lab(*command)
    assert (done.status, contents("out")) == (1, before)
    assert "out/a.png already exists" in done.err
    assert lab(*command, "--overwrite").status == 0
    assert_whole(NAMES)


def test_a_run_s_own_files_are_no_input_for_the_next(lab):
    lab(*COMMAND)
    assert "Skipped" not in lab("run", "out", "-o", "again", *COMMAND[4:]).out


def test_a_cluster_gives_the_same_bytes(lab):
    Path("in/bad.png").write_text("not a picture")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        done = lab(*COMMAND, "--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 4
    assert (done.status, "Failed: in/bad.png." in done.out) == (1, True)
    lab("run", "in", "-o", "here", *COMMAND[4:])
    assert contents("out") == contents("here")
    assert "Done earlier: 3" in lab(*COMMAND).out
