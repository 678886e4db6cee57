"""The shipped results are what today's code gives.

Most were measured on datasets that the tests do not have. So each study also has a probe: its
scores on a small bundled picture, recorded only once real rows have been recomputed and agree.
After a change to a method, run its study again, ship the results, and renew the probe:

    python tests/bench/test_shipped.py DATA_FOLDER [STUDY ...]
"""

import hashlib
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.bench.results import SHIPPED
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.studies import find_study
from denoise_lib.bench.summary import LABELS, metric_columns
from denoise_lib.files.datasets import DATASETS

NAMES = sorted(path.stem for path in SHIPPED.glob("*.json"))
PROBES = Path(__file__).with_name("probes")
MARGINS = {"psnr": {"abs": 0.05}, "ssim": {"abs": 0.002}, "fsim": {"abs": 0.002}}
OTHER_MARGIN = {"rel": 0.03, "abs": 0.002}
"""Processors round float32 differently."""

TOO_SLOW = "bm3d|bm4d|adapted|algotom"


def few_cases(name, pictures):
    """Each part's methods on one noise and one seed, on the sets that ``pictures`` makes of its."""
    parts = [
        dl.Part(g.name, sets, g.conditions[len(g.conditions) // 2], ours, g.seeds[:1], g.metrics)
        for g in find_study(name).grids
        if (sets := pictures(g.pictures))
        if (ours := [each for each in g.entries if not re.search(TOO_SLOW, each.label)])
    ]
    return dl.Study(parts=parts) if parts else None


def first_picture(sets):
    return [replace(each, limit=1) for each in sets[:1]]


def bundled(sets):
    return first_picture([e for e in sets if str(e.source) not in (*DATASETS, "FMD", "sequences")])


def probe(sets):
    if callable(sets[0].source):  # drawn pictures need no stand-in
        return []
    if isinstance(sets[0], Stacks):
        pan = [dl.sample("chelsea")[100 + n : 148 + n, 150:198] for n in range(4)]
        if sets[0].halves or sets[0].source == "FMD":  # its own noise
            pan = np.random.default_rng(0).poisson(pan[0][..., 1], (8, 48, 48)).astype(np.uint8)
            return [Stacks({"still": pan}, data_range=255, halves=True)]
        return [Stacks({"pan": np.array(pan)}, grey=sets[0].grey)]
    if sets[0].twins:
        clean = dl.sample("chelsea", 96)
        pair = {"clean": clean, "noisy": dl.add_noise(clean, dl.GaussianNoise(6, clip=True), rng=0)}
        return [dl.Pictures(pair, ["clean"], twins={"clean": "noisy"})]
    is_grey = sets[0].grey or sets[0].source in ("BSD68", "Set12")
    return [dl.Pictures("chelsea", grey=is_grey, size=96)]


def scores(cases):
    assert not cases.error.any()
    rows = cases.set_index(list(LABELS))[[m for m in metric_columns(cases) if m != "seconds"]]
    return {" | ".join(map(str, key)): value for key, value in rows.stack().dropna().items()}


def moved(today, then):
    """The scores that differ, each as it is and as it was."""
    assert today
    return {
        key: (value, then.get(key))
        for key, value in today.items()
        if then.get(key) != pytest.approx(value, **MARGINS.get(key.split()[-1], OTHER_MARGIN))
    }


def check_rows(name, study, data=None):
    today = scores(dl.run_study(study, data=data).cases)
    differences = moved(today, scores(dl.shipped_results(name).cases))
    assert not differences, f"Run the study {name} again: {differences}"


def measure_probe(name):
    text = (SHIPPED / f"{name}.json").read_text(encoding="utf-8")
    today = scores(dl.run_study(few_cases(name, probe)).cases)
    return hashlib.sha256(text.encode()).hexdigest(), today


@pytest.mark.parametrize("name", [name for name in NAMES if few_cases(name, bundled)])
def test_rows_on_bundled_pictures_are_the_same_today(name):
    check_rows(name, few_cases(name, bundled))


@pytest.mark.parametrize("name", [name for name in NAMES if few_cases(name, probe)])
def test_the_code_scores_as_it_did_when_the_results_were_checked(name):
    stored = json.loads((PROBES / f"{name}.json").read_text(encoding="utf-8"))
    digest, today = measure_probe(name)
    assert digest == stored["results"], __doc__
    assert not moved(today, stored["scores"]), __doc__


if __name__ == "__main__":
    for each in (name for name in sys.argv[2:] or NAMES if few_cases(name, probe)):
        check_rows(each, few_cases(each, first_picture), sys.argv[1])
        results, found = measure_probe(each)
        record = {"results": results, "scores": {k: float(f"{v:.6g}") for k, v in found.items()}}
        (PROBES / f"{each}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
