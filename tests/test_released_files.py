"""What users stored with 0.1.0 still opens, and means what it did.

That release wrote all of ``released/``, with made-up models. Never renew it.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import denoise_lib as dl
from denoise_lib.bench.results import read_results
from denoise_lib.files.experts import read_experts
from denoise_lib.files.journal import Journal
from denoise_lib.pipeline.batch import Batch
from denoise_lib.pipeline.batch.claim import Record
from denoise_lib.pipeline.batch.runner import Cleaned
from denoise_lib.pipeline.recipe import read_recipe


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("released"), tmp_path / "copy"))


def pixels(path):
    return dl.read_image(path).pixels


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("method", "model", "told"),
    [
        ("gp", "tree.json", {}),
        ("foe", "prior.safetensors", {"sigma": 15}),
        ("ensemble", "table.json", {"sigma": 15}),
        ("idcnn", "idcnn.safetensors", {}),
    ],
)
def test_a_model_gives_the_picture_that_it_gave(method, model, told):
    noisy, then = pixels("in/noisy.png"), pixels(f"filtered/{method}.png")
    assert distance(dl.denoise(noisy, method, model=model, **told), then) < 0.02
    assert distance(dl.denoise(noisy, method, **told), then) > 0.2


def test_experts_keep_their_weights_and_are_used():
    model, provenance = read_experts("experts.safetensors")
    assert provenance.data == "made up for a test"
    for name, weights in load_file("experts.safetensors").items():
        kept, added = np.split(asdict(model)[name], [weights.shape[-1]], axis=-1)
        assert np.array_equal(kept, weights) and not added.any()  # new conditions count for nothing
    noisy = pixels("in/noisy.png")
    own = dl.denoise(noisy, "gaussian", sigma=15, model="experts.safetensors")
    assert distance(own, dl.denoise(noisy, "gaussian", sigma=15)) > 1


def test_a_recipe_gives_the_file_that_it_gave():
    list(Batch(["in"], "again", read_recipe("recipe.toml")).run())
    assert distance(pixels("again/noisy.png"), pixels("out/noisy.png")) < 0.02


def test_a_batch_record_opens_and_its_output_is_out_of_date_but_safe():
    (path,) = Path("out/.denoise-lab").iterdir()
    (record,) = Journal(path, Record).recall(json.loads(path.read_bytes())["key"])
    account = Cleaned.model_validate(record.account)
    assert account.series[0].changed == 0.697265625
    before, recipe = Path("out/noisy.png").read_bytes(), read_recipe("recipe.toml")
    ((_, refused),) = Batch(["in"], "out", recipe).run()
    assert "--overwrite" in refused.reason and Path("out/noisy.png").read_bytes() == before
    ((_, redone),) = Batch(["in"], "out", recipe, overwrite=True).run()
    assert not redone.is_earlier


def test_a_study_with_its_journal_gives_the_results_that_it_gave():
    then = read_results("results.json")
    stored = json.loads(Path("results.json").read_bytes())["series"]
    assert list(then.cases.psnr) == [value for each in stored for value in each["values"]["psnr"]]
    today = dl.run_study("study.toml", journal="journal.jsonl")
    assert today.record.title == then.record.title == "Small"
    both = today.cases.merge(then.cases, on=["part", "image", "noise", "level", "seed", "method"])
    assert len(both) == 8 and list(both.psnr_x) == pytest.approx(list(both.psnr_y), abs=1e-3)
