"""The three filters of the ensemble paper."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from denoise_lib.core.arrays import Planes
from denoise_lib.core.errors import InputError
from denoise_lib.files.priors import read_prior, shipped_prior
from denoise_lib.files.tunings import read_tuning, shipped_tuning
from denoise_lib.gaussian import blind, ensemble
from denoise_lib.gaussian.ensemble import Observation, Tuning
from denoise_lib.gaussian.foe import Solver, fields_of_experts
from denoise_lib.gaussian.nlm import Neighbourhood, non_local_means
from denoise_lib.gaussian.prior import Prior
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.members import on_levels
from denoise_lib.pipeline.method import Method, Request
from denoise_lib.pipeline.step import Step, Tile, on_planes

NLM_OPTIONS = ("patch", "window", "patch_sd")
FOE_OPTIONS = ("model", "weight", "solver", "steps")

FOE_HALO = 40
"""The solver's reach has no end, but from this far it is a small fraction of a level."""

NEGLIGIBLE = 1e-12
"""A deviation, in levels, that float32 cannot work with."""

Estimator = Callable[[Planes], Planes]


def _plan_nlm(request: Request) -> list[Step]:
    around, sigma = _neighbourhood(request.options), request.white_sigma
    if sigma < NEGLIGIBLE:
        return []
    explanation = (
        f"Each pixel becomes a mean over its {around.window}×{around.window} window, weighted by "
        f"exp(−d/h²): d is how much two {around.patch}×{around.patch} patches differ, and "
        f"h = σ = {sigma * request.channel.scale.unit:.3g}."
    )
    run = partial(non_local_means, h=sigma, around=around)
    return [Step("Non-local means", explanation, on_planes(run), around.reach)]


def _plan_foe(request: Request) -> list[Step]:
    (prior, tuning), sigma = _models(request.options), request.white_sigma
    solver = _solver(request.options)
    if sigma < NEGLIGIBLE:
        return []
    tuned = solver.weight_factor * tuning.weight(sigma)
    weight = _positive("weight", request.options.get("weight", tuned))
    explanation = _explain_foe(sigma * request.channel.scale.unit, weight, prior, solver)
    run = partial(fields_of_experts, sigma=sigma, weight=weight, prior=prior, solver=solver)
    return [Step("Fields of Experts", explanation, on_planes(run), FOE_HALO)]


def _plan_ensemble(request: Request) -> list[Step]:
    options, unit = request.options, request.channel.scale.unit
    (prior, tuning), sigma = _models(options), request.white_sigma
    around, solver = _neighbourhood(options), _solver(options)
    own = [_own_member(member, request.channel) for member in options.get("members", ())]
    if sigma < NEGLIGIBLE:
        return []
    own_sigmas = [deviation for _, deviation in own]

    def weight(sigma_nl: float) -> float:
        tuned = tuning.weight(sigma, ensemble.joint_sigma([sigma_nl, *own_sigmas]))
        return _positive("weight", options.get("weight", solver.weight_factor * tuned))

    def prepare(planes: Planes) -> blind.Solve:
        nlm = non_local_means(planes, sigma, around)
        others = [Observation(estimate(planes), deviation) for estimate, deviation in own]

        def solve(sigma_nl: float) -> Planes:
            members = [Observation(nlm, sigma_nl), *others]
            pseudo = ensemble.pseudo_observation(Observation(planes, sigma), members)
            return fields_of_experts(pseudo.image, pseudo.sigma, weight(sigma_nl), prior, solver)

        return solve

    def run_blind(tile: Tile) -> Planes:
        return blind.Stein(tile.planes, sigma, prepare, tile.origin).blend(tile.valid).image

    if (setting := options.get("sigma_nl", "learned")) == "blind":
        run: Callable[[Tile], Planes] = run_blind
        reach = blind.REACH
        tried = (f"{r * sigma * unit:.3g} (λ = {weight(r * sigma):.2f})" for r in blind.RATIOS)
        explanation = (
            f"With σ = {sigma * unit:.3g}, the ensemble is solved at σ_NL = {', '.join(tried)}. "
            "Each pixel favours the results whose error around it is least, by Stein's estimate "
            "from the noisy image alone."
        )
    else:
        sigma_nl = _sigma_nl(setting, sigma, unit, tuning)
        run, reach = on_planes(lambda planes: prepare(planes)(sigma_nl)), 0
        sigmas = [sigma, sigma_nl, *own_sigmas]
        explanation = _explain_mixture(sigmas, unit) + _explain_foe(
            ensemble.joint_sigma(sigmas) * unit, weight(sigma_nl), prior, solver
        )
    halo = None if own else around.reach + FOE_HALO + reach
    return [Step("Bayesian ensemble", explanation, run, halo)]


def _explain_mixture(sigmas: list[float], unit: float) -> str:
    own = (f"member {n + 1}" for n in range(len(sigmas) - 2))
    names = ["the noisy image", "its non-local means", *own]
    shares = zip(ensemble.shares(sigmas), names, strict=True)
    return (
        f"With σ = {sigmas[0] * unit:.3g} and σ_NL = {sigmas[1] * unit:.3g}, the observation N is "
        f"{' + '.join(f'{share:.2f} × {name}' for share, name in shares)}. "
    )


def _explain_foe(sigma: float, weight: float, prior: Prior, solver: Solver) -> str:
    return (
        f"{solver.count} {solver.name} steps lower λ‖u − N‖²/2σ² + Σ α log(1 + ½(J∗u)²), with "
        f"σ = {sigma:.3g}, λ = {weight:.2f} and {len(prior.alphas)} learned filters J."
    )


def _neighbourhood(options: Mapping[str, Any]) -> Neighbourhood:
    return Neighbourhood(**{name: options[name] for name in NLM_OPTIONS if name in options})


def _solver(options: Mapping[str, Any]) -> Solver:
    return Solver(options.get("solver", "annealed"), options.get("steps"))


def _models(options: Mapping[str, Any]) -> tuple[Prior, Tuning]:
    """The shipped prior and table, with the user's ``model`` in place of one of them."""
    model = options.get("model")
    if isinstance(model, str | PathLike):
        path = Path(model)
        model = read_tuning(path) if path.suffix.lower() == ".json" else read_prior(path)
    if not isinstance(model, Prior | Tuning | None):
        raise InputError(f"model is a prior, an ensemble's table or a path to one, not {model!r}.")
    return (
        model if isinstance(model, Prior) else shipped_prior(),
        model if isinstance(model, Tuning) else shipped_tuning(),
    )


def _sigma_nl(setting: object, sigma: float, unit: float, tuning: Tuning) -> float:
    """σ_NL in levels. Infinity leaves non-local means out."""
    if setting == "learned":
        return tuning.sigma_nl(sigma)
    if setting == "paper":
        return ensemble.between_levels(sigma, ensemble.NOISE_LEVELS, ensemble.PUBLISHED_SIGMA_NL)
    if not isinstance(setting, Real) or not float(setting) > 0:
        raise InputError(
            f"sigma_nl is a positive number, 'blind', 'learned' or 'paper', not {setting!r}."
        )
    return max(float(setting) / unit, NEGLIGIBLE)


def _positive(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def _own_member(member: object, channel: Channel) -> tuple[Estimator, float]:
    """A user's (filter, σ) of eq. 19, made to work on levels."""
    if not (isinstance(member, tuple | list) and len(member) == 2 and callable(member[0])):
        raise InputError("Each member is a pair: an image -> image function, and its σ.")
    function, sigma = member
    levels = _positive("A member's σ", sigma) / channel.scale.unit
    return on_levels(function, channel), max(levels, NEGLIGIBLE)


METHODS = (
    Method(
        "nlm",
        "Non-local means: averages pixels whose surroundings look alike",
        "paper",
        "grain",
        _plan_nlm,
        NLM_OPTIONS,
    ),
    Method(
        "foe",
        "Fields of Experts: the likeliest picture under a learned prior",
        "paper",
        "grain",
        _plan_foe,
        FOE_OPTIONS,
    ),
    Method(
        "ensemble",
        "The Bayesian ensemble of non-local means and Fields of Experts",
        "paper",
        "grain",
        _plan_ensemble,
        ("sigma_nl", "members", *NLM_OPTIONS, *FOE_OPTIONS),
    ),
)
