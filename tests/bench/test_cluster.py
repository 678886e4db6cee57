import logging
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import LocalCluster

from denoise_lib.bench.runner import run_study
from denoise_lib.core.errors import InputError
from denoise_lib.pipeline.batch import cluster

FILTER = """
import os, time
from pathlib import Path

def clean(image, folder):
    Path(folder, str(os.getpid())).touch()
    time.sleep(0.05)
    return image // 2 + 60
"""


def test_a_cluster_that_loses_a_worker_gives_the_same_scores(study, write_module, tmp_path):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ) as local:
        clean = write_module("only_here", FILTER).clean
        (tmp_path / "only_here.py").unlink()  # the workers cannot import it
        (pids := tmp_path / "pids").mkdir()
        methods = {"mine": lambda image: clean(image, pids), "noisy": "noisy", "broken": int}
        study, killed = replace(study, seeds=4, methods=methods), []

        def kill_a_worker(share):
            if share > 0.4 and not killed:
                killed.append(int(next(pids.iterdir()).name))
                os.kill(killed[0], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

        spread = run_study(study, scheduler=local.scheduler_address, progress=kill_a_worker).cases
    assert killed and killed[0] != os.getpid()
    alone = run_study(study).cases
    pd.testing.assert_frame_equal(spread.drop(columns="seconds"), alone.drop(columns="seconds"))
    assert set(spread.method[spread.error != ""]) == {"broken"}


def test_local_workers_give_the_same_scores_and_survive_a_crash(study, pictures):
    def crash_on_b(image):
        return os._exit(1) if len(image) == 10 else image

    pictures["b"] = pictures["b"][:10]
    spread = run_study(study.with_methods(["noisy", crash_on_b]), workers=2).cases
    assert [bool(error) for error in spread.error] == [False, False, False, True, False, False]
    assert "crashed" in spread.error[3]
    alone = run_study(study.with_methods("noisy")).cases
    assert spread.psnr[::2].tolist() == alone.psnr.tolist()


SCRIPT = """
import os, time
import denoise_lib as dl

def announce(image):
    print(os.getpid(), flush=True)
    time.sleep(0.1)
    return image

{guard}dl.run_study(dl.Study("text", dl.GaussianNoise(5), announce, seeds=500), workers=1)
"""


def test_a_script_without_a_guard_is_told(tmp_path):
    (script := tmp_path / "study.py").write_text(SCRIPT.format(guard=""))
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert "under if __name__" in run.stderr.splitlines()[-1]


def test_workers_end_with_a_study_that_is_killed(tmp_path):
    (script := tmp_path / "study.py").write_text(SCRIPT.format(guard="if __name__ == '__main__': "))
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as study:
        assert int(study.stdout.readline()) != study.pid
        study.kill()
        study.communicate(timeout=60)  # the pipe stays open while any worker lives


def test_a_worker_with_other_code_is_refused():
    worker = SimpleNamespace(
        wait_for_workers=lambda *_, **__: None, run=lambda *_: {"far": "other"}
    )
    with pytest.raises(InputError, match="far has another version of Denoise Lab"):
        cluster.check_workers(worker)


def test_an_absent_scheduler_is_explained(study, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_study(study.with_methods("noisy"), scheduler=address)
