"""Search the evolution's own settings, which the impulse paper leaves as future work.

Half of the budget goes to trials that Optuna's tree-structured Parzen estimator (TPE) proposes.
One run says little, and the best trial is mostly the luckiest, so a sixth goes to running the
best few again. The last third compares the winner with the usual settings. No stage reuses
another's seeds, and no run evaluates more trees than the usual settings do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Integral
from random import Random

import numpy as np
import optuna

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.files.trees import shipped_tree
from denoise_lib.impulse.tree import Tree
from denoise_lib.noise.models import ImpulseNoise
from denoise_lib.training.evolution import recipe
from denoise_lib.training.evolution.algorithm import LIMITS, SURVIVORS, Scored, Settings
from denoise_lib.training.evolution.fitness import PAPER_NOISE, Lesson, clean_planes
from denoise_lib.training.evolution.tuned import Evolution, TunedSettings

USUAL_BUDGET = 120
BUDGETS = (12, 10_000)
"""The least leaves two seeds for the comparison."""

FINALISTS = 4
BATCH = 6
"""Trials that are proposed together, so that the validation lessons are made once for all."""

POPULATIONS = (10, 1000)
FEWEST_GENERATIONS = 10
CROSSOVER_RATES = (0.3, 1.0)
TOURNAMENTS = (2, 20)
PENALTIES = (1e-6, 3e-3)
"""As shares of the shipped tree's fitness, whatever its unit. The least is as good as none."""


def tune_settings(
    picture: Image,
    validation: Sequence[Image],
    tests: Mapping[str, Image],
    usual: Settings | None = None,
    budget: int = USUAL_BUDGET,
    *,
    noise: Sequence[ImpulseNoise] | None = None,
    primitives: str = "paper",
    name: str = "a picture",
    progress: Progress = silent,
) -> TunedSettings:
    """Search population, rates, tournament, survivors and size penalty, and test the winner.

    Parameters
    ----------
    picture : ndarray
        The clean picture that trees learn from.
    validation : list of ndarray
        Clean pictures on which trees and settings are chosen.
    tests : dict of ndarray
        Other clean pictures, by name, for the comparison alone. Any that is also given above is
        left out.
    usual : Settings, optional
        The settings to beat; by default Table 2's. They also fix the fitness, the largest tree,
        the seed, and the number of evaluations in a run.
    budget : int, optional
        The most evolutions to run in all, from 12 to 10,000.
    noise : list of ImpulseNoise, optional
        By default trees learn the paper's three, and are scored on its twelve cells.
    primitives : str, optional
        ``paper`` or ``likelihood``.
    name : str, optional
        What the record calls the picture.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    record : TunedSettings
        Every run, with the ``gain`` and a ``verdict`` in words.
    """
    usual = usual or Settings()
    seen = [picture, *validation]
    tests = {key: t for key, t in tests.items() if not any(np.array_equal(t, s) for s in seen)}
    _check(usual, budget, validation, tests)
    lab = _Lab(picture, validation, noise, primitives, usual, budget, progress)
    trials = _search(lab, budget // 2)
    finals, winner = _finals(lab, trials, budget // 6)
    seeds = lab.seeds(budget // 6)
    compared = lab.run([replace(s, seed=n) for s in (usual, winner) for n in seeds], tests.values())
    return TunedSettings(
        data=recipe.describe_data(name, picture, noise or PAPER_NOISE),
        measure=lab.measure,
        trials=tuple(trials),
        finals=tuple(finals),
        test_pictures=tuple(tests),
        usual=tuple(compared[: len(seeds)]),
        tuned=tuple(compared[len(seeds) :]),
    )


def at_equal_evaluations(usual: Settings, **changes: object) -> Settings:
    """Changed settings, with as many generations as the evaluations of ``usual`` pay for.

    >>> at_equal_evaluations(Settings(), population=50).generations
    201
    """
    changed = replace(usual, **changes)  # type: ignore[arg-type]  # it checks the values itself
    generations = (usual.evaluations - changed.population) // changed.children
    return replace(changed, generations=min(generations, LIMITS["generations"][1]))


def _check(
    usual: Settings, budget: int, validation: Sequence[Image], tests: Mapping[str, Image]
) -> None:
    if not (isinstance(budget, Integral) and BUDGETS[0] <= budget <= BUDGETS[1]):
        raise InputError(f"budget is from {BUDGETS[0]} to {BUDGETS[1]} evolutions, not {budget!r}.")
    if usual.evaluations < (fewest := POPULATIONS[0] * FEWEST_GENERATIONS):
        raise InputError(
            f"Tuning needs {fewest} evaluations in a run, and these settings make "
            f"{usual.evaluations}. Raise the population or the generations."
        )
    if not (validation and tests):
        raise InputError("Tuning needs a validation picture, and a test picture that is new to it.")
    for unseen in (*validation, *tests.values()):
        clean_planes(unseen)


@dataclass
class _Lab:
    """Runs evolutions as ``train gp`` does, each on a draw of the noise of its own."""

    picture: Image
    validation: Sequence[Image]
    noise: Sequence[ImpulseNoise] | None
    primitives: str
    usual: Settings
    budget: int
    progress: Progress

    def __post_init__(self) -> None:
        self.measure = recipe.validation_measure(self.usual.fitness)
        self._rng, self._done = Random(int(self.usual.seed)), 0

    def seeds(self, count: int) -> list[int]:
        return [self._rng.getrandbits(31) for _ in range(count)]

    def lesson(self, seed: int) -> Lesson:
        return Lesson(self.picture, self.noise or PAPER_NOISE, seed, self.primitives)

    def run(self, plans: Sequence[Settings], tests: Iterable[Image] = ()) -> list[Evolution]:
        fronts = [self._front(settings) for settings in plans]
        scored = iter(self._score(list(chain(*fronts)), self.validation))
        chosen = [recipe.smallest_without_loss(list(islice(scored, len(f)))) for f in fronts]
        by_picture = [self._score([tree for tree, _ in chosen], [test]) for test in tests]
        return [
            Evolution(
                settings=settings,
                score=_rounded(score),
                nodes=len(tree),
                tests=tuple(_rounded(scores[n].fitness) for scores in by_picture),
            )
            for n, (settings, (tree, score)) in enumerate(zip(plans, chosen, strict=True))
        ]

    def _front(self, settings: Settings) -> list[Tree]:
        self.progress(self._done / self.budget)
        self._done += 1
        return recipe.candidates(self.lesson(settings.seed), settings, runs=1)

    def _score(self, trees: Sequence[Tree], pictures: Sequence[Image]) -> list[Scored]:
        noises = [self.noise] if self.noise else recipe.TWELVE_CELLS
        exams = recipe.examinations(pictures, noises, self.primitives)
        return recipe.validate(trees, exams, self.measure)


def _search(lab: _Lab, count: int) -> list[Evolution]:
    """The trials, of which the first third are drawn at random."""
    [sampler_seed] = lab.seeds(1)
    [good] = lab.lesson(sampler_seed).fitness([shipped_tree(lab.primitives)], lab.usual.fitness)
    sampler = optuna.samplers.TPESampler(n_startup_trials=count // 3, seed=sampler_seed)
    with _quiet():
        study = optuna.create_study(direction="maximize", sampler=sampler)
    trials: list[Evolution] = []
    while left := count - len(trials):
        asked = [(study.ask(), seed) for seed in lab.seeds(min(left, BATCH))]
        runs = lab.run([_propose(trial, lab.usual, abs(good), seed) for trial, seed in asked])
        for (trial, _), run in zip(asked, runs, strict=True):
            study.tell(trial, run.score)
        trials += runs
    return trials


def _propose(trial: optuna.Trial, usual: Settings, fitness: float, seed: int) -> Settings:
    largest = min(POPULATIONS[1], usual.evaluations // FEWEST_GENERATIONS)
    penalty = fitness * trial.suggest_float("size_penalty", *PENALTIES, log=True)
    return at_equal_evaluations(
        usual,
        population=trial.suggest_int("population", POPULATIONS[0], largest, log=True),
        crossover_rate=round(trial.suggest_float("crossover_rate", *CROSSOVER_RATES), 2),
        mutation_rate=round(trial.suggest_float("mutation_rate", 0, 1), 2),
        tournament=trial.suggest_int("tournament", *TOURNAMENTS, log=True),
        survivors=trial.suggest_categorical("survivors", SURVIVORS),
        size_penalty=min(float(f"{penalty:.2g}"), LIMITS["size_penalty"][1]),
        seed=seed,
    )


def _finals(lab: _Lab, trials: list[Evolution], count: int) -> tuple[list[Evolution], Settings]:
    """The best trials again, on the same new seeds, and the settings with the best mean."""
    best = sorted(trials, key=lambda run: -run.score)[: min(FINALISTS, count)]
    seeds = lab.seeds(count // len(best))
    finals = lab.run([replace(run.settings, seed=seed) for run in best for seed in seeds])
    means = np.reshape([run.score for run in finals], (len(best), -1)).mean(axis=1)
    return finals, best[int(means.argmax())].settings


@contextmanager
def _quiet() -> Iterator[None]:
    """Optuna would print a line for the new study."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _rounded(score: float) -> float:
    return float(f"{score:.6g}")
