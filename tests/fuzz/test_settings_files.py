"""A damaged recipe or study is refused, or is one that can be used."""

import json
import tomllib
from contextlib import suppress

import pytest

from denoise_lib.bench.study_file import read_study
from denoise_lib.core.errors import DenoiseError
from denoise_lib.pipeline.recipe import read_recipe

RECIPE = b"""format = 1
method = "ensemble"
strength = 0.7
effort = "fast"
sigma = 20
sigma_nl = 50.0
model = "prior.foe"
defects = "map.png"
"""

STUDY = b"""title = "Scans"
images = ["scans", { source = "samples", names = ["camera"], size = 32, data_range = 255 }]
seeds = 3
metrics = ["psnr", "f1"]
methods = ["noisy", { name = "gp", label = "mine", options = { model = "tree.json" } }]

[[parts]]
name = "Impulses"
seeds = [1, 2]
noise = [{ kind = "uniform", density = [0.05, 0.1] }, { kind = "salt", density = 0.1, jpeg = 90 }]

[[parts]]
name = "Grain"
noise = ["none", { kind = "gaussian", sigma = [15, 25], clip = true }]
methods = [{ name = "nlm", told = "sigma" }]
"""


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def damaged_toml(text):
    def make(damage):
        if damage.random() < 0.4:
            return damage.words(text)
        table = damage.values(tomllib.loads(text.decode()))
        return "\n".join(f"{key} = {toml(value)}" for key, value in table.items()).encode()

    return make


def test_recipes(fuzz, tmp_path):
    def check(recipe):
        (tmp_path / "again.toml").write_text(recipe.to_toml(), encoding="utf-8")
        assert read_recipe(tmp_path / "again.toml") == recipe
        for use in (recipe.job_arguments, recipe.digest):
            with suppress(DenoiseError):
                use()

    fuzz("recipe.toml", damaged_toml(RECIPE), read_recipe, check, 400)


def test_studies(fuzz):
    def check(study):
        for grid in study.grids:
            assert all(entry.settings for entry in grid.entries)
            assert all(each.sigma >= 0 and 0 <= each.density <= 1 for each in grid.conditions)
            for pictures in grid.pictures:
                with suppress(DenoiseError):
                    pictures.find(None)

    fuzz("study.toml", damaged_toml(STUDY), read_study, check, 400)


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_recipe, "sigma = " + "9" * 5000),
        (read_recipe, 'method = "gp"\nmodel = "\\u0000"'),
        (read_recipe, 'method = "ensemble"\nsigma_nl = nan'),
        (read_study, 'noise = { kind = "gaussian", sigma = 1e308 }'),
        (read_study, 'noise = "none"\nimages = "~nobody-at-all"'),
        (read_study, f'noise = "none"\nimages = "{"x" * 5000}"'),
    ],
    ids=["digits", "null", "nan", "overflow", "no such user", "long name"],
)
def test_rare_damage_is_refused(tmp_path, read, text):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(DenoiseError):
        read(tmp_path / "a.toml").grids[0].pictures[0].find(None)
