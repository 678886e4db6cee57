import json

import numpy as np
import pytest
from typer.testing import CliRunner

import denoise_lib as dl
from denoise_lib.cli.app import app
from denoise_lib.files.models.base import shipped
from denoise_lib.training import read_tuned_settings

QUICK = ["--generations=8", "--population=40", "--runs=2", "--size=48"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_the_defaults_rebuild_the_shipped_tree(tmp_path):
    run("train", "gp", "-o", tmp_path / "tree.json")
    assert (tmp_path / "tree.json").read_bytes() == shipped("tree-paper.json").read_bytes()


def test_a_tree_learns_from_a_file_and_cleans_another(tmp_path):
    own, noisy, out = (tmp_path / name for name in ("own.tif", "noisy.png", "out.png"))
    clean, model = dl.sample("coins", 64), tmp_path / "mine.json"
    dl.write_image(own, dl.sample("camera", 64) * np.uint16(200))
    dl.write_image(noisy, dl.add_noise(clean, dl.ImpulseNoise("salt", 0.05), rng=0))
    said = run("train", "gp", own, "--noise=salt:0.05", "--fitness=f1", "-o", model, *QUICK)
    assert "Run 2 of 2: f1" in said
    assert json.loads(model.read_text())["provenance"]["data"] == "own.tif, 48×48, with salt 0.05"
    run("run", noisy, "-o", out, "--method=gp", "--model", model)
    before, after = (dl.score(clean, dl.read_image(path).pixels).psnr for path in (noisy, out))
    assert after > before + 8


@pytest.mark.parametrize("options", [["--seed=1"], ["--primitives=likelihood"]])
def test_tuning_leaves_a_record_and_evolves_with_the_better_settings(tmp_path, options):
    common = ["train", "gp", "--noise=uniform:0.1", "--size=24", "--runs=1", *options]
    common += ["--validation", validation := tmp_path / "validation.png"]
    dl.write_image(validation, dl.sample("coffee", 24))
    small = ["--generations=5", "--population=24"]
    said = run(*common, *small, "--tune", "--budget=12", "-o", tmp_path / "tree.json")
    found = read_tuned_settings(tmp_path / "tree.tuned.json")
    assert found.verdict in said and len(found.test_pictures) == 4
    printed = said.splitlines()[1].split()
    run(*common, *(printed if found.is_better else small), "-o", tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "tree.json").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--noise=uniform"], "KIND:DENSITY"),
        (["--noise=snow:0.1"], "no impulse noise 'snow'"),
        (["--noise=uniform:0"], "nothing to learn"),
        (["--fitness=log-odds"], "needs the likelihood primitives"),
        (["--fitness=beauty"], "no fitness"),
        (["--primitives=mine"], "no primitives"),
        (["--budget=50"], "belong to --tune"),
        (["--tune", "--budget=0"], "budget is from 12"),
        (["--tune", "--test=absent"], "absent is no folder or file"),
        (["missing.png"], "not a file"),
        (["-o", "photo.png"], "must end in .json"),
        (["-o", "old.json"], "exists"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.json").write_text("mine")
    with pytest.raises(dl.DenoiseError, match=cause):
        run("train", "gp", *QUICK, *arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
