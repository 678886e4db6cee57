"""The search of the evolution's settings, against planted answers and plain statistics."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy import stats

import denoise_lib as dl
from denoise_lib.training import (
    Lesson,
    Settings,
    at_equal_evaluations,
    evolve,
    read_tuned_settings,
    tune_settings,
)
from denoise_lib.training.evolution import algorithm, tuner
from denoise_lib.training.evolution.tuned import TUNED, Evolution, crossed_interval
from denoise_lib.views import comparison_table, effects_figure, trials_figure

PICTURE, VALIDATION, TEST = (dl.sample(name, 24) for name in ("astronaut", "coffee", "chelsea"))
SMALL, NOISE = Settings(population=20, generations=6), [dl.ImpulseNoise("uniform", 0.1)]


def tune(tests, usual=SMALL, budget=12, **options):
    return tune_settings(PICTURE, [VALIDATION], tests, usual, budget, noise=NOISE, **options)


@pytest.fixture(scope="module")
def found():
    return tune({"cat": TEST, "seen": VALIDATION})


@pytest.mark.parametrize("seed", range(5))
def test_other_settings_breed_as_many_trees_to_within_a_generation(seed, monkeypatch):
    rng, bred = Random(seed), []
    changes = {"population": rng.randint(10, 40), "crossover_rate": rng.uniform(0.3, 1)}
    settings = at_equal_evaluations(Settings(generations=3), **changes)
    nodes_of = algorithm.nodes_of
    monkeypatch.setattr(algorithm, "nodes_of", lambda genome: bred.append(1) or nodes_of(genome))
    list(evolve(Lesson(PICTURE), settings))
    assert len(bred) == settings.evaluations and 370 - settings.children < len(bred) <= 370


def test_the_budget_holds_and_no_stage_reuses_a_seed(found):
    stages = [found.trials, found.finals, found.usual + found.tuned]
    assert sum(map(len, stages)) == 12
    assert max(run.settings.evaluations for runs in stages for run in runs) == SMALL.evaluations
    seeds = [{run.settings.seed for run in runs} for runs in stages]
    assert len(set.union(*seeds)) == sum(map(len, seeds))
    assert [run.settings for run in found.usual] == [
        replace(SMALL, seed=run.settings.seed) for run in found.tuned
    ]


def test_the_test_pictures_are_new_and_decide_nothing(found, capfd):
    other = tune({"rocket": dl.sample("rocket", 24)})
    assert found.test_pictures == ("cat",) and other.gain != found.gain
    assert (other.trials, other.finals) == (found.trials, found.finals)
    assert other.is_better == found.is_better and capfd.readouterr() == ("", "")


def test_a_test_score_is_the_psnr_of_a_tree_that_the_run_evolved(found):
    run = found.tuned[0]
    *_, last = evolve(Lesson(PICTURE, NOISE, run.settings.seed), run.settings)
    noisy = dl.add_noise(TEST, NOISE[0], rng=np.random.SeedSequence(0, spawn_key=[0]))
    cleaned = dl.denoise(noisy, "gp", model=last.by_size[run.nodes].tree, data_range=255)
    assert run.tests == pytest.approx([dl.score(TEST, cleaned).psnr], abs=0.001)


@pytest.mark.parametrize("slope", [0, 1])
def test_a_planted_effect_is_found_and_luck_is_not(monkeypatch, slope):
    rng = np.random.default_rng(0)

    def run(_, plans, tests=()):
        scores = [slope * each.mutation_rate + rng.normal(0, 0.1) for each in plans]
        return [
            Evolution(settings=each, score=score, nodes=1, tests=[score] * len(tests))
            for each, score in zip(plans, scores, strict=True)
        ]

    monkeypatch.setattr(tuner._Lab, "run", run)
    found = tune({"cat": TEST}, Settings(), 120)
    assert found.verdict.endswith(": a gain." if slope else ": no gain is shown.")
    assert found.gain.mean == pytest.approx(0.8 * slope, abs=0.2)
    for name, effect in found.effects.items():
        assert effect.mean == pytest.approx(slope * (name == "mutation_rate"), abs=0.25)
        assert effect.low < effect.mean < effect.high


def test_on_one_picture_the_interval_is_students():
    gains = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert crossed_interval(gains[:, None])[1:] == pytest.approx(tuple(expected))
    assert crossed_interval(np.ones((3, 2))) == (1, 1, 1)


@pytest.mark.parametrize("deviations", [(1, 0.1, 0.3), (0.1, 1, 0.3), (1, 1, 0.3)])
def test_the_interval_covers_the_truth_whether_seeds_or_pictures_vary(deviations):
    rng, shapes = np.random.default_rng(0), [(12, 1), (1, 6), (12, 6)]
    tables = (sum(map(rng.normal, (0, 0, 0), deviations, shapes)) for _ in range(200))
    assert 0.9 < np.mean([low < 0 < high for _, low, high in map(crossed_interval, tables)]) < 0.995


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"budget": 11}, "budget is from 12"),
        ({"budget": 12.5}, "budget is from 12"),
        ({"usual": Settings(population=10, generations=1)}, "needs 100 evaluations"),
        ({"tests": {"seen": PICTURE}}, "a test picture that is new"),
        ({"tests": {"void": np.full((9, 9), np.nan)}}, "NaN"),
    ],
)
def test_mistakes_are_named_before_any_run(arguments, cause):
    with pytest.raises(dl.DenoiseError, match=cause):
        tune(**{"tests": {"cat": TEST}} | arguments, progress=pytest.fail)


def test_a_record_is_read_back_and_a_damaged_one_is_refused(found, tmp_path):
    (path := tmp_path / "record.json").write_text(found.model_dump_json(), encoding="utf-8")
    assert read_tuned_settings(path) == found
    path.write_text(json.dumps(found.model_dump() | {"tuned": []}))
    with pytest.raises(dl.DenoiseError, match=r"record\.json is not .* lacks a run"):
        read_tuned_settings(path)


def test_the_views_show_the_shipped_record():
    shipped = read_tuned_settings()
    assert {replace(run.settings, seed=0) for run in shipped.usual} == {Settings()}
    untuned, tuned = comparison_table(shipped).loc["Mean test score"].astype(float)
    assert tuned - untuned == pytest.approx(shipped.gain.mean, abs=0.011)
    assert sorted(effects_figure(shipped).data[0].x) == sorted(
        effect.mean for effect in shipped.effects.values()
    )
    for name in TUNED:
        assert trials_figure(shipped, name).data[0].x[3] == getattr(
            shipped.trials[3].settings, name
        )
