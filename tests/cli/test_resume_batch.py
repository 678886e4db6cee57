"""A batch that is stopped, killed or out of disk loses nothing, and the same command goes on."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from distributed import LocalCluster
from PIL import Image
from scipy import ndimage

from denoise_lib.cli import stopping
from denoise_lib.core.errors import Cancelled
from denoise_lib.pipeline import recipe
from denoise_lib.pipeline.batch import Batch, Recipe, cluster, file_job, runner
from denoise_lib.pipeline.batch.claim import Claim

COMMAND = ("run", "in", "-o", "out", "--method", "median")
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
NAMES = ["a.png", "b/stack.tif", "c.png"]

# The command, which signals itself while the eighth frame of a stack is on its way to the disk,
# and is then busy for so many seconds.
DOOMED = """
import os, sys, time
from denoise_lib.cli.app import main
from denoise_lib.pipeline.batch import file_job
signal, busy = int(sys.argv.pop(1)), float(sys.argv.pop(1))
def note(series, number, *more, note=file_job._Series.note):
    if number == 7:
        os.kill(os.getpid(), signal)
        time.sleep(busy)
    note(series, number, *more)
file_job._Series.note = note
main()
"""
PATIENCE = 120
"""Seconds after which a process or a thread counts as hung."""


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


def doomed(how, busy, *more, handling=signal.SIG_DFL):
    def prepare():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, handling)

    command = [sys.executable, "-c", DOOMED, str(int(how)), str(busy), *COMMAND, *more]
    return subprocess.run(command, capture_output=True, timeout=PATIENCE, preexec_fn=prepare)


def interfere(monkeypatch, action):
    """Call ``action`` once, when the stack is half written."""
    note, actions = file_job._Series.note, [action]

    def noted(series, number, *more):
        if number == 7 and actions:
            actions.pop()()
        note(series, number, *more)

    monkeypatch.setattr(file_job._Series, "note", noted)


def soon(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize(
    ("how", "busy", "status"),
    [
        (signal.SIGKILL, 0, -9),
        (signal.SIGTERM, 0.5, 130),
        (signal.SIGHUP, 0.5, 130),
        (signal.SIGINT, 10 * PATIENCE, 130),
    ],
)
def test_a_batch_killed_in_the_middle_of_a_stack(lab, how, busy, status):
    before, killed = contents("in"), doomed(how, busy)
    assert (killed.returncode, bool(leftovers())) == (status, how == signal.SIGKILL)
    assert (b"Stopped after 1 of 3" in killed.stderr) == (how != signal.SIGKILL)
    assert_whole(NAMES[:1])
    first = Path("out/a.png").stat().st_ino
    done = lab(*COMMAND)
    assert (done.status, "Wrote 2 of 3 images. Done earlier: 1." in done.out) == (0, True)
    assert_whole(NAMES)
    assert (Path("out/a.png").stat().st_ino, leftovers(), contents("in")) == (first, [], before)


def test_a_batch_under_nohup_goes_on():
    assert doomed(signal.SIGHUP, 0.5, handling=signal.SIG_IGN).returncode == 0
    assert_whole(NAMES)


@pytest.mark.parametrize("moment", range(6))
def test_ctrl_c_before_any_file_is_moved_into_place(lab, monkeypatch, moment):
    """Each task moves its output and its mask, once they are recorded."""
    calls, replace = iter(range(100)), Path.replace

    def interrupted(path, target):
        if next(calls) == moment:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    stopped = lab(*COMMAND, "--mask")
    assert (stopped.status, leftovers()) == (130, [])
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
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **LOCAL) as local:
        done = lab(*COMMAND, "--scheduler", local.scheduler_address)
        assert sum(worker.state.executed_count for worker in local.workers.values()) == 4
    assert (done.status, "Failed: in/bad.png." in done.out) == (1, True)
    lab("run", "in", "-o", "here", *COMMAND[4:])
    assert contents("out") == contents("here")
    assert "Done earlier: 3" in lab(*COMMAND).out


def test_a_cluster_s_workers_stop_with_the_command(lab, monkeypatch):
    def stop_the_command():
        os.kill(os.getpid(), signal.SIGTERM)
        soon(lambda: all(task.state == "cancelled" for task in worker.state.executing))

    interfere(monkeypatch, stop_the_command)
    monkeypatch.setattr(stopping, "GRACE_SECONDS", PATIENCE)  # os._exit would end the tests
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOCAL) as local:
        (worker,) = local.workers.values()
        assert lab(*COMMAND, "--scheduler", local.scheduler_address).status == 130
        assert soon(lambda: not worker.state.executing)
    assert ("b/stack.tif" in visible(), leftovers()) == (False, [])


def test_a_worker_with_another_processor_is_taken():
    older = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, env=older, **LOCAL) as local,
        cluster.connect(local.scheduler_address) as client,
    ):
        cluster.check_workers(client)
        assert list(client.run(lambda: os.environ["NUMBA_CPU_NAME"]).values()) == ["nehalem"]


def test_the_same_batch_started_twice(monkeypatch):
    """The second catches up while the first is in the stack, and waits for it."""
    stalls, is_waiting = [], threading.Event()

    def run(progress=lambda _: None):
        return [
            outcome for _, outcome in Batch(["in"], "out", Recipe(method="median")).run(progress)
        ]

    def watch(share):
        stalls.append(share)
        if stalls.count(share) > 3:
            is_waiting.set()

    def start_another():
        second.append(thread.submit(run, watch))
        soon(lambda: is_waiting.is_set() or second[0].done())

    interfere(monkeypatch, start_another)
    with ThreadPoolExecutor(1) as thread:
        second = []
        outcomes = zip(run(), second[0].result(PATIENCE), strict=True)
    assert [sorted(each.is_earlier for each in pair) for pair in outcomes] == [[False, True]] * 3
    assert_whole(NAMES)
    assert not leftovers()


def test_a_run_that_waits_can_be_stopped_and_leaves_the_other_s_draft():
    def stop(_):
        raise Cancelled

    with Claim([Path("b.png")], "", None, False).held() as claim, claim.writing([]) as (stream,):
        stream.write(b"theirs")
        with pytest.raises(Cancelled):
            list(Batch(["in/a.png"], "b.png").run(stop))
    assert Path("b.png").read_bytes() == b"theirs"


@pytest.mark.parametrize("is_in_place", [False, True])
@pytest.mark.parametrize("moment", ["once open", "half way"])
def test_an_input_that_is_replaced_while_it_is_read(lab, monkeypatch, moment, is_in_place):
    stack, check, new = Path("in/b/stack.tif"), runner.check_writable, Path("new.tif")
    tifffile.imwrite(new, tifffile.imread(stack)[::-1], imagej=True, metadata={"axes": "TYX"})
    dates = stack.stat().st_atime_ns, stack.stat().st_mtime_ns

    def swap():
        stack.write_bytes(new.read_bytes()) if is_in_place else new.replace(stack)
        os.utime(stack, ns=dates)

    def checked(file, name):
        if name.name == stack.name:
            swap()
        check(file, name)

    with monkeypatch.context() as patch:
        if moment == "half way":
            interfere(patch, swap)
        else:
            patch.setattr(runner, "check_writable", checked)
        assert "stack.tif changed while it was being read" in lab(*COMMAND).err
    assert_whole(["a.png", "c.png"])
    assert lab(*COMMAND).status == 0
    assert_whole(NAMES)


def test_a_map_that_is_replaced_during_the_run(lab, monkeypatch):
    marks = np.zeros((40, 50), np.uint8)
    Image.fromarray(marks).save("map.png")
    marks[3, 4] = 255
    interfere(monkeypatch, lambda: Image.fromarray(marks).save("map.png"))
    assert lab(*COMMAND, "--defects", "map.png").err.count("map.png changed") == 2
    assert visible() == ["a.png"]


def test_outputs_of_other_code_are_out_of_date(lab, monkeypatch):
    lab(*COMMAND)
    monkeypatch.setattr(recipe, "code_digest", lambda: "after a fix")
    assert lab(*COMMAND).err.count("this version. Pass --overwrite") == 3
    assert "Wrote 3 of 3 images." in lab(*COMMAND, "--overwrite").out


def test_a_record_of_the_first_release_opens(lab):
    lab(*COMMAND)
    series = {"name": "", "form": "PNG", "diagnosis": "As it was told.", "sigma": 2.0}
    series |= {"impulse_density": 0.0, "bad_pixels": 0, "steps": [["Median", "…"]], "changed": 0.5}
    for path in Path("out/.denoise-lab").iterdir():
        now = json.loads(path.read_bytes())
        account = {"digest": "0", "series": [series], "notes": [], "is_earlier": False}
        then = {"format": 1, "key": now["key"], "outputs": now["outputs"], "earlier": []}
        path.write_text(json.dumps(then | {"account": account}, indent=1))
    assert "Done earlier: 3" in lab(*COMMAND, "--report", "r.html").out
    assert Path("r.html").read_text("utf-8").count("As it was told.") == 3


def test_nothing_made_from_a_private_input_is_readable_by_others(lab):
    usual = os.umask(0o022)
    Path("in/a.png").chmod(0o600)
    try:
        assert lab(*COMMAND, "--mask", "--report", "out/r.html").status == 0
        assert lab("defects", "in/b/stack.tif", "-o", "out/open.png").status == 0
        Path("in/b/stack.tif").chmod(0o600)
        assert lab("defects", "in/b/stack.tif", "-o", "out/map.png").status == 0
    finally:
        os.umask(usual)
    modes = {path: path.stat().st_mode & 0o777 for path in Path("out").rglob("*") if path.is_file()}
    private = sorted(path.name for path, mode in modes.items() if mode == 0o600)
    records = [name for name in private if name.endswith(".json")]
    assert sorted({*private} - {*records}) == [
        "a.png",
        "a.png.mask.png",
        "map.png",
        "r.csv",
        "r.html",
    ]
    assert (len(records), set(modes.values())) == (2, {0o600, 0o644})


def test_a_replaced_output_keeps_its_mode(lab):
    Path("b.png").touch()
    Path("b.png").chmod(0o640)
    assert lab("run", "in/a.png", "-o", "b.png", "--overwrite", *COMMAND[4:]).status == 0
    assert Path("b.png").stat().st_mode & 0o777 == 0o640


def test_a_drive_that_numbers_no_files(lab, monkeypatch):
    def unnumbered(path, stat=Path.stat, **options):
        status = stat(path, **options)
        kind, (numbered, named) = status.__reduce__()
        return kind((numbered[0], 0, *numbered[2:]), named)

    Path("out").mkdir()
    monkeypatch.setattr(Path, "stat", unnumbered)
    assert lab(*COMMAND).status == lab(*COMMAND).status == 0
    assert_whole(NAMES)
    assert "overwrite the input" in lab("run", "in/a.png", "-o", "out/../in/a.png").err
