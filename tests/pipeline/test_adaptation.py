"""Adapting learns from noisy planes alone, and its gain is that against the truth."""

import subprocess
import sys
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import denoise_lib as dl
from denoise_lib.cli.app import app
from denoise_lib.files.experts import read_models, shipped_experts, shipped_series
from denoise_lib.pipeline.squares import squares
from denoise_lib.training.experts.lessons import gain, lesson

CLEAN = dl.sample("camera", 256).astype("f4")
REPEATS = CLEAN + np.random.default_rng(0).normal(0, 20, (3, 256, 256)).astype("f4")
SHIPPED = shipped_experts(1, "detector")
TIMID = replace(SHIPPED, output_filters=0.35 * SHIPPED.output_filters)


@pytest.fixture(scope="module")
def cut():
    plan = dl.Job(REPEATS, axes="TYX", data_range=255).plan()
    return [each for plane in squares(plan, np.random.default_rng(0)) for each in plane]


def truth_of(square):
    tiles = CLEAN.reshape(2, 128, 2, 128).swapaxes(1, 2).reshape(4, 128, 128)
    return min(tiles, key=lambda tile: (tile - square.noisy).std())


def true_gain(old, new, some):
    old, new = (
        np.mean([(each.cleaned(model) - truth_of(each)).var() for each in some])
        for model in (old, new)
    )
    return 10 * np.log10(old / new)


def lessons_for(model, some):
    return [lesson(each, model, shipped_series(1), np.random.default_rng(0)) for each in some]


def test_the_same_place_is_held_out_in_every_plane(cut):
    places = {True: set(), False: set()}
    for square, is_held_out in cut:
        places[is_held_out].add(truth_of(square).tobytes())
    assert len(cut) == 12 and len(places[True]) == 1 and not places[True] & places[False]


def test_the_gain_from_noisy_planes_is_that_against_the_truth(cut):
    some = [square for square, _ in cut]
    expected = true_gain(TIMID, SHIPPED, some)
    assert expected > 0.2
    assert gain(SHIPPED, lessons_for(TIMID, some)) == pytest.approx(expected, rel=0.25)
    assert gain(TIMID, lessons_for(SHIPPED, some)) == 0


def test_tuning_brings_the_estimate_closer_to_a_truth_that_it_never_saw(cut, monkeypatch):
    adaptation = pytest.importorskip("denoise_lib.training.experts.adaptation")
    monkeypatch.setattr(adaptation, "time", SimpleNamespace(monotonic=count().__next__))
    taught, held_out = ([s for s, held in cut if held == which] for which in (False, True))
    tuned = adaptation.tuned(TIMID, lessons_for(TIMID, taught), 20, lambda: None)
    assert true_gain(TIMID, tuned, held_out) > 0.1


def test_unrelated_pages_give_the_shipped_weights():
    pytest.importorskip("torch")
    pages = np.stack([REPEATS[0, :128, :128], REPEATS[1, 128:, 128:], REPEATS[2, 128:, :128]])
    model = dl.adapt(pages, axes="TYX", minutes=0.01)
    assert model.gain == model.series_gain == 0 and "shipped weights" in model.summary
    np.testing.assert_array_equal(dl.denoise(pages[0], model=model), dl.denoise(pages[0]))


def test_the_command_writes_a_model_that_needs_no_torch(tmp_path):
    pytest.importorskip("torch")
    stack, made = tmp_path / "stack.tif", tmp_path / "made.safetensors"
    tifffile.imwrite(stack, REPEATS[:, :64, :128], photometric="minisblack")
    words = ["train", "adapt", str(stack), "-o", str(made), "--minutes", "0.01"]
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0 and "held out" in result.output, result.output
    assert read_models(made)[0][1]
    code = (
        "import sys; sys.modules['torch'] = None; import denoise_lib as dl;"
        "dl.denoise(dl.sample('camera', 32), 'gaussian', sigma=9, model=sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, made], check=True)


@pytest.mark.parametrize("minutes", [0, -1, float("nan"), "2", 1e9])
def test_a_bad_time_is_refused(minutes):
    with pytest.raises(dl.DenoiseError, match="minutes"):
        dl.adapt(REPEATS, axes="TYX", minutes=minutes)
