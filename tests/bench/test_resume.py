import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from scipy import ndimage, special
from traitlets.config import Config

import denoise_lib as dl
from denoise_lib.bench import runner
from denoise_lib.bench.entries import Entry
from denoise_lib.bench.fingerprint import fingerprint
from denoise_lib.core.errors import FileError
from denoise_lib.files.models.base import shipped

HELPER = "def offset():\n    return 1\n"
FILTER = '''
import functools
import numba
import numpy as np
import helper

SETTINGS = {"gain": 1.0}
KERNEL = np.ones(3)

@numba.njit
def compiled(x):
    return x * 2

@functools.cache
def cached():
    return 3

class Tool:
    shift = 4

    def apply(self, image):
        return image + self.shift

def other(image):
    return 5

def clean(image, size=6):
    """Some words."""
    from late import LATE
    image = np.clip(image, a_min=0, a_max=200)
    return Tool().apply(compiled(image)) * SETTINGS["gain"] + KERNEL + cached() + helper.offset()
'''


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a study with one journal. Returns how many trials were really run, and the cases."""
    done, real = [], runner.run_trial
    monkeypatch.setattr(runner, "run_trial", lambda trial: done.append(1) or real(trial))

    def run(study, **settings):
        done.clear()
        cases = runner.run_study(study, journal=tmp_path / "journal.jsonl", **settings).cases
        return len(done), cases

    return run


def test_an_interrupted_study_resumes(run, study, tmp_path):
    def stop_halfway(share):
        if share >= 0.5:
            raise dl.Cancelled

    study = study.with_methods(["noisy", "median"])
    with pytest.raises(dl.Cancelled):
        run(study, progress=stop_halfway)
    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('\n{"format": 1, "key": "cut sho')
    count, cases = run(study)
    assert count == 3
    pd.testing.assert_series_equal(cases.psnr, runner.run_study(study).cases.psnr)
    count, again = run(study)
    assert count == 0
    pd.testing.assert_frame_equal(again, cases)


def test_only_what_changed_is_run_again(run, study, pictures):
    study = replace(study, methods=[Entry("blur", options={"sigma": 5})])
    assert run(study)[0] == 3
    assert run(replace(study, methods={"renamed": study.methods[0]}))[0] == 0
    assert run(replace(study, methods=[Entry("blur", options={"sigma": 6})]))[0] == 3
    assert run(replace(study, noise=dl.ImpulseNoise("uniform", 0.21)))[0] == 3
    assert run(replace(study, metrics=["ssim"]))[0] == 3
    assert run(replace(study, seeds=2))[0] == 3
    pictures["b"][0, 0, 0] += 1
    assert run(study)[0] == 1


def test_an_infinite_score_is_kept_and_a_failure_is_not(run, study):
    study = replace(study, noise=[None], methods={"same": "noisy", "broken": lambda image: 1 / 0})
    assert run(study)[0] == 6
    count, cases = run(study)
    assert (count, cases.psnr[0]) == (3, np.inf)


def test_a_file_that_the_filter_reads_counts_and_its_log_does_not(run, study, write_module):
    source = (
        "import os, numpy as np\n"
        "def clean(image):\n"
        "    with open('calls.txt', 'a') as log:\n"
        "        log.write('called')\n"
        "    return image + np.loadtxt(os.path.join('weights', 'shift.txt'))\n"
    )
    study = study.with_methods(write_module("reader", source).clean)
    Path("weights").mkdir()
    Path("weights/shift.txt").write_text("1")
    assert [run(study)[0], run(study)[0]] == [3, 0]
    Path("weights/shift.txt").write_text("2")
    assert run(study)[0] == 3


def test_a_changed_model_file_is_run_again(run, study, tmp_path):
    model = tmp_path / "tree"
    model.write_bytes(shipped("tree-paper.json").read_bytes())
    study = study.with_methods(Entry("gp", options={"model": str(model)}))
    assert [run(study)[0], run(study)[0]] == [3, 0]
    model.write_bytes(model.read_bytes() + b" ")
    assert run(study)[0] == 3


def test_another_file_is_not_taken_for_a_journal(run, study, tmp_path):
    (tmp_path / "journal.jsonl").write_text("my notes")
    with pytest.raises(FileError, match="not a study's journal"):
        run(study.with_methods("noisy"))


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("size=6", "size=7", True),
        ("x * 2", "x * 3", True),
        ("@numba.njit", "@numba.njit(fastmath=True)", True),
        ("return 3", "return 4", True),
        ("shift = 4", "shift = 5", True),
        ("image + self", "image - self", True),
        ('"gain": 1.0', '"gain": 1.1', True),
        ("ones(3)", "zeros(3)", True),
        ("a_min=0, a_max=200", "a_max=0, a_min=200", True),
        ("return 1", "return 2", True),
        ("LATE = 8", "LATE = 9", True),
        ("DEEP = 10", "DEEP = 11", True),
        ("return 5", "return 6", False),
        ("import helper", "import helper  # a remark\n\n", False),
    ],
)
def test_the_fingerprint_follows_the_code(write_module, old, new, matters):
    def digest(edit):
        write_module("deep", edit("DEEP = 10"))
        write_module("late", edit("from deep import DEEP\nLATE = 8"))
        write_module("helper", edit(HELPER))
        return fingerprint(write_module("mine", edit(FILTER)).clean).code

    assert old in FILTER + HELPER + "LATE = 8 DEEP = 10"
    assert (digest(str) != digest(lambda source: source.replace(old, new))) == matters


def test_closures_partials_and_objects_are_told_apart_by_their_state():
    class Shift:
        def __init__(self, by):
            self.by = by

        def __call__(self, image):
            return image + self.by

    for make in (Shift, lambda n: lambda im: im + n, lambda n: partial(ndimage.shift, shift=n)):
        assert fingerprint(make(1)).code == fingerprint(make(1)).code != fingerprint(make(2)).code


def test_lambdas_that_share_a_line_are_told_apart():
    up, down = lambda image: image + 1, lambda image: image - 1
    assert fingerprint(up).code == fingerprint(up).code != fingerprint(down).code


def test_a_file_edited_after_its_import_does_not_name_the_old_scores(run, study, write_module):
    old = write_module("mine", "def clean(image):\n    return image // 2\n").clean
    Path("mine.py").write_text(edited := "def clean(image):\n    return image // 30\n")
    _, before = run(study.with_methods(old))
    new = study.with_methods(write_module("mine", edited).clean)
    (count, after), (again, _) = run(new), run(new)
    assert (count, again) == (3, 0) and (after.psnr < before.psnr).all()


@pytest.fixture
def cell(monkeypatch, tmp_path):
    """Run a cell of a notebook, and return the fingerprint of its ``clean``."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path))

    def cell(text):
        shell.run_cell(text).raise_error()
        return fingerprint(shell.user_ns["clean"]).code

    return cell


def test_a_notebooks_filter_follows_the_cells_that_it_uses(cell):
    first = cell(
        "import functools, typing\n"
        "class Size(typing.NamedTuple):\n    side: int\n"
        "SIZE = Size(3)\n"
        "def shift(image):\n    return image + SIZE.side\n"
        "def make(gain):\n"
        "    def scaled(image, by):\n        out = shift(image)\n        return out * gain + by\n"
        "    return scaled\n"
        "clean = functools.partial(make(1), by=0)"
    )
    assert cell("out = image = 'not its own'") == first
    edits = [
        "SIZE = Size(5)",
        "def shift(image):\n    return image - SIZE.side",
        "clean = functools.partial(make(2), by=0)",
        "clean = functools.partial(make(2), by=1)",
    ]
    assert len({first, *map(cell, edits)}) == 5


@pytest.mark.parametrize(
    "text", ["exec('def clean(image): return image')", "def clean(image): return eval('image')"]
)
def test_a_filter_without_its_source_is_always_run_again(cell, text):
    assert cell(text) != cell("pass")


def test_compiled_library_functions_are_known_by_name():
    digests = [fingerprint(each).code for each in (special.erf, special.erf, special.erfc, np.sum)]
    assert len(set(digests)) == 3


def test_state_that_cannot_be_read_is_never_trusted():
    hidden = (n for n in range(3))
    assert fingerprint(hidden).code != fingerprint(hidden).code


def test_another_version_of_the_package_or_of_numpy_runs_everything_again(run, study, monkeypatch):
    study = study.with_methods("median")
    assert [run(study)[0], run(study)[0]] == [3, 0]
    monkeypatch.setattr("denoise_lib.bench.fingerprint.code_digest", lambda: "after a fix")
    assert run(study)[0] == 3
    monkeypatch.setattr(runner, "versions", lambda: {"numpy": "9"})
    assert run(study)[0] == 3


NOTEBOOK = """
import dataclasses, functools, scipy.ndimage
import denoise_lib as dl
from denoise_lib.bench.studies import find_study

@dataclasses.dataclass
class Tool:
    modes: frozenset = frozenset("abcdefgh")
    @functools.cached_property
    def size(self):
        return 3
    def __call__(self, image):
        return scipy.ndimage.median_filter(image, self.size) if Tool else dl.denoise(image)

entries = [dl.Entry(name) for name in dl.METHODS] + [dl.Entry(Tool()), dl.Entry(mine.clean)]
print(*(entry.fingerprint().code for entry in entries))
for name in ("impulse-paper", "ensemble-paper", "grain-photons", "impulse-hot-pixels"):
    for grid in find_study(name).grids:
        print(fingerprint(grid.conditions, grid.metrics, grid.entries).code)
"""


def test_fingerprints_are_the_same_in_another_process(write_module):
    write_module("helper", HELPER)
    write_module("late", "LATE = 8")
    write_module("mine", FILTER)
    start = "import mine; from denoise_lib.bench.fingerprint import fingerprint"

    def printed(seed):
        Path(f"{seed}.py").write_text(start + "\n" * seed + NOTEBOOK)
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        return subprocess.check_output([sys.executable, f"{seed}.py"], env=environment)

    first, second = printed(1), printed(2)
    assert first == second
    assert len(set(first.splitlines()[0].split())) == len(dl.METHODS) + 2
