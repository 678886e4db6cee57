"""Damaged scores are refused or make a table. A damaged record never costs anyone a file."""

import json

import numpy as np

from denoise_lib.bench.results import SHIPPED, encode_results, read_results
from denoise_lib.bench.runner import Scored
from denoise_lib.bench.scores_file import read_scores
from denoise_lib.files.images import write_image
from denoise_lib.files.journal import Journal
from denoise_lib.pipeline.batch import Batch, Cleaned
from denoise_lib.pipeline.batch.claim import RECORDS
from denoise_lib.pipeline.recipe import Recipe

TABLE = b"""Scores
method,noise,level,image,psnr,ssim,told
mine,uniform,0.1,a,33.2,0.971,no
mine,uniform,10%,b,31.0,,no
"theirs, tuned",gaussian,25,a,"28,5",0.8,yes
"""

SERIES = {"part": "", "dataset": "set", "noise": "uniform", "level": 0.1, "told": False} | {
    "images": ["a", "b"],
    "seeds": [0, 0],
    "values": {"psnr": [30.0, "inf"], "seconds": [0.1, None]},
    "errors": {"1": "failed"},
}


def check_scores(scores):
    assert len(scores) and np.isfinite(scores.level).all() and scores.told.dtype == bool
    assert not scores.duplicated(["method", "noise", "level"]).any()


def test_score_tables(fuzz):
    fuzz("scores.csv", lambda damage: damage.words(TABLE), read_scores, check_scores, 150)


def test_results(fuzz, tmp_path):
    record = json.loads(min(SHIPPED.glob("*.json")).read_bytes())["study"] | {"parts": []}
    series = [json.loads(json.dumps(SERIES | {"method": name})) for name in ("mine", "theirs")]

    def make(damage):
        text = json.dumps({"format": 1, "study": record, "series": damage.values(series)}).encode()
        return damage.words(text) if damage.random() < 0.1 else text

    def check(results):
        assert results.summary.cases.sum() == len(results.cases)
        assert encode_results(results)
        check_scores(read_scores(tmp_path / "results.json"))

    fuzz("results.json", make, read_results, check, 200)


def test_journals(fuzz, tmp_path):
    for key in "ab":
        entry = Scored(key=key, files=["0"], logs=(), values={"psnr": 30.0})
        Journal(tmp_path / "sound", Scored).record(entry)
    _, first, second = (tmp_path / "sound").read_bytes().split(b"\n")

    def make(damage):
        return b"\n".join([b"", damage.choice([damage.words, damage.bytes])(first), second])

    def check(journal):
        assert journal.recall("b")[0] == entry

    fuzz("journal.jsonl", make, lambda path: Journal(path, Scored), check, 200)


def test_batch_records(fuzz, tmp_path):
    write_image(tmp_path / "in" / "a.png", np.zeros((8, 8), np.uint8))
    batch = Batch([tmp_path / "in"], tmp_path / "out", Recipe(strength=0))
    ((task, _),) = batch.run()
    (path,) = (tmp_path / "out" / RECORDS).iterdir()
    record, ours = path.read_bytes(), task.target.read_bytes()

    def make(damage):
        if damage.random() < 0.3:
            return damage.words(record)
        return json.dumps(damage.values(json.loads(record))).encode()

    def run(path):
        outcomes = []
        for content in (b"retouched", ours):
            task.target.write_bytes(content)
            ((_, outcome),) = batch.run()
            assert task.target.read_bytes() == content
            outcomes.append(outcome)
        return outcomes

    def check(outcomes):
        retouched, untouched = outcomes
        assert "already exists" in retouched.reason
        assert isinstance(untouched, Cleaned) or "already exists" in untouched.reason

    fuzz(path, make, run, check, 100)
