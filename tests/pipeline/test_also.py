"""What every kind of damage gets from the pipeline, shown with a toy kind: a lifted first row."""

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.damage.kind import Kind, Remedy, Repair
from denoise_lib.damage.kinds import KINDS
from denoise_lib.diagnosis.value import Finding
from denoise_lib.pipeline.recipe import Recipe, read_recipe

LIFT = 3000


def detect(sampled):
    lifted = [picture.values[0].min() > LIFT for picture in sampled.read(range(sampled.count))]
    return Finding("bars", "bars", sampled.count > 1, ("It is high.",)) if all(lifted) else None


def lower(picture, beside):
    values = picture.values.astype(np.float32)
    values[0] -= LIFT - 0.25
    return Repair(values, lambda row, column: None if row else "It was lifted.")


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    kind = Kind("bars", "", detect, lambda *_: Remedy("Remove bars", "One row.", lower))
    for name in list(KINDS):
        monkeypatch.delitem(KINDS, name)
    monkeypatch.setitem(KINDS, "bars", kind)


CLEAN = np.random.default_rng(0).normal(500, 5, (3, 48, 64)).round().astype(np.uint16)
BARRED = CLEAN + np.uint16(LIFT) * (np.arange(48) == 0)[:, np.newaxis]


def test_one_picture_is_named_and_left_unless_it_is_asked_for():
    result = dl.restore(BARRED[0])
    assert result.noise.summary.startswith("Bars") and 'also=["bars"]' in result.noise.summary
    assert "It is high." in result.noise.reasons and result.image[0].min() > LIFT
    asked = dl.restore(BARRED[0], also=["bars"])
    assert asked.steps[0].title == "Remove bars"
    assert abs(asked.image.astype(int) - dl.denoise(CLEAN[0])).max() <= 2


def test_auto_alone_removes_what_frames_prove():
    result = dl.restore(BARRED, axes="TYX")
    assert "left in" not in result.noise.summary and result.image.max() < 520
    assert result.noise.sigma == pytest.approx(5, rel=0.15)
    assert dl.denoise(BARRED, "impulse", axes="TYX").max() > LIFT
    np.testing.assert_array_equal(dl.denoise(BARRED, "impulse", also="bars", axes="TYX"), CLEAN)


def test_floats_keep_the_repair_s_fractions_and_a_preview_agrees():
    plan = dl.Job(BARRED[0], dtype="float32").plan("impulse", also="bars")
    np.testing.assert_array_equal(plan.run()[0], CLEAN[0, 0] + 0.25)
    np.testing.assert_array_equal(plan.preview(slice(0, 9), slice(3, 9)), plan.run()[:9, 3:9])


def test_findings_are_saved_with_their_channels(tmp_path):
    noise = dl.estimate_noise(np.stack([CLEAN[0], BARRED[0]]), axes="CYX")
    noise.save(tmp_path / "noise.json")
    assert [(each.kind, each.channel) for each in noise.findings] == [("bars", 1)]
    assert dl.read_noise(tmp_path / "noise.json") == noise


def test_a_recipe_keeps_also(tmp_path):
    recipe = Recipe(also="bars, bars")
    (tmp_path / "r.toml").write_text(recipe.to_toml())
    assert read_recipe(tmp_path / "r.toml") == recipe == Recipe(also=["bars"])
    assert recipe.options() == ["--also", "bars"] and Recipe(also=[]) == Recipe()


@pytest.mark.parametrize(("also", "words"), [(["bar"], "Choose from: bars"), (1, "list of names")])
def test_a_mistake_is_named(also, words):
    with pytest.raises(dl.DenoiseError, match=words):
        dl.denoise(CLEAN[0], also=also)
