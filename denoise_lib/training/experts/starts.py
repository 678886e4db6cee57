"""The weights that a training run starts from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from denoise_lib.files.experts import Purpose
from denoise_lib.gaussian.coupled.model import (
    EXITS,
    PLACES,
    SIDE,
    Experts,
    Place,
    SeriesExperts,
    Weights,
    shapes,
)
from denoise_lib.gaussian.coupled.neighbours import CONTRASTS
from denoise_lib.gaussian.sequence.members import MEMBERS
from denoise_lib.noise.spectrum import BANDS, cosines

DETECTOR_STAGES = (0, 1, 2, 3, 10, 5, 6, 7)
"""The stages of ``PLACES`` that the detector experts have: twice from coarse to fine. Noise that
is heavy or correlated needs the reach more than it needs a non-local member."""

JUDGES, JUDGE_STAGES = 48, 3
"""The experts that judge neighbouring planes work once from coarse to fine."""


def suited(model: Experts, purpose: Purpose) -> Experts:
    """What is kept of experts for white noise, to be trained further for this purpose."""
    if model.places != PLACES or purpose == "white":
        return model
    return with_stages(model, DETECTOR_STAGES)


def with_stages(model: Experts, stages: Sequence[int]) -> Experts:
    """Only these stages of ``model``."""
    whole = ("guide_filters", "hint_weights")
    kept = {name: w[list(stages)] for name, w in model.weights.items() if name not in whole}
    places = tuple(model.places[stage] for stage in stages)
    guides = model.guide_filters[: sum(place.guide is not None for place in places)]
    return replace(model, **kept, guide_filters=guides, places=places)


def narrowed(model: Experts, experts: int) -> Experts:
    """``model`` with at most so many experts in each stage: those that move the estimate most."""
    (stages, old), context = model.filters.shape[:2], model.mixing.shape[1]
    inward = np.linalg.norm(np.dstack([model.filters, model.residual_filters]), axis=2)
    strengths = inward * np.linalg.norm(model.output_filters, axis=2)
    kept = np.sort(np.argsort(-strengths, axis=1)[:, :experts], axis=1)
    features = np.tile(np.arange(context), (stages, 1))

    def rows(weights: Weights, which: np.ndarray = kept) -> Weights:
        return weights[np.arange(len(which))[:, None], which]

    def columns(weights: Weights, *which: np.ndarray) -> Weights:
        return np.take_along_axis(weights, np.hstack(which)[:, None], axis=2)

    banks = ("filters", "residual_filters", "output_filters", "extra_filters")
    guided = [stage for stage, place in enumerate(model.places) if place.guide is not None]
    return replace(
        model,
        **{name: rows(model.weights[name]) for name in (*banks, "energy_taps", "offsets")},  # type: ignore[arg-type]
        guide_filters=rows(model.guide_filters, kept[guided]),
        mixing=columns(model.mixing, features, context + kept),
        coupling=columns(rows(model.coupling), kept, old + features),
        biases=rows(model.biases, np.hstack([kept, old + features])),
    )


def for_series(model: Experts, rng: np.random.Generator) -> SeriesExperts:
    """Detector experts that do not yet look at the contrasts, and a judge that has no opinion.

    Each of the judge's experts starts with one of the coarsest cosines, on one member.
    """
    (stages, experts), context = model.filters.shape[:2], model.mixing.shape[1]
    judge = untrained(model.channels, JUDGES, context, rng, model.places[:JUDGE_STAGES])
    waves = np.kron(cosines(SIDE), cosines(SIDE))[[0, 1, SIDE, SIDE + 1]]
    bank = np.kron(np.eye(MEMBERS), waves * 0.5**0.5)
    bank = np.pad(bank, ((JUDGES - len(bank), 0), (0, 0))).astype(np.float32)
    for own in (judge.filters, judge.residual_filters, judge.output_filters):
        own[:, bank.any(axis=1)] = 0
    contrasts = np.zeros((stages, experts, CONTRASTS * model.channels * SIDE**2), np.float32)
    return SeriesExperts(
        replace(judge, extra_filters=np.stack([bank] * JUDGE_STAGES)),
        replace(model, extra_filters=contrasts, hint_weights=0 * model.hint_weights),
        np.zeros((MEMBERS, context + 1), np.float32),
        np.zeros((context, context + 1), np.float32),
    )


def coloured_series(grey: SeriesExperts, model: Experts) -> SeriesExperts:
    """A start for colour: the grey judge, on brightness, before the colour experts ``model``."""
    judge, patch = grey.judge, SIDE**2
    banks = {
        name: np.pad(judge.weights[name], ((0, 0), (0, 0), (0, 2 * patch)))
        for name in ("filters", "residual_filters", "guide_filters", "output_filters")
    }
    biases = np.insert(judge.biases, [3 + BANDS] * 2 * BANDS, 0, axis=2)
    hints = judge.hint_weights.repeat(3, axis=1) / 3
    contrasts = np.zeros((*model.filters.shape[:2], CONTRASTS * 3 * patch), np.float32)
    return replace(
        grey,
        judge=replace(judge, **banks, biases=biases, hint_weights=hints),  # type: ignore[arg-type]
        experts=replace(model, extra_filters=contrasts, hint_weights=0 * model.hint_weights),
        handover=0 * grey.handover,
    )


def untrained(
    channels: int,
    experts: int,
    context: int,
    rng: np.random.Generator,
    places: tuple[Place, ...] = PLACES,
) -> Experts:
    """Cosines and random filters, each shrinking its own response as a Wiener filter would."""
    sizes = shapes(channels, experts, context, places)
    weights = {name: np.zeros(shape) for name, shape in sizes.items()}
    waves = np.kron(cosines(SIDE), cosines(SIDE))[1:]
    for stage, place in enumerate(places):
        bank = rng.normal(size=(experts, len(waves))) * 0.93 ** np.arange(len(waves))
        bank[: len(waves)] = np.eye(len(waves))[:experts]
        colours = rng.normal(size=(experts, channels, 1))
        bank = (colours * (bank @ waves)[:, None]).reshape(experts, -1)
        bank /= np.linalg.norm(bank, axis=1, keepdims=True)
        step = 0.4 if stage < EXITS["fast"] and place.scale == 1 else 0.05
        weights["filters"][stage], weights["residual_filters"][stage] = bank, 0.3 * bank
        weights["output_filters"][stage] = step / 9 * bank
    weights["energy_taps"][:] = np.outer([1, 3, 1], [1, 3, 1]).ravel() / 25
    weights["coupling"][..., :experts] = -1.5 * np.eye(experts) - 1 / experts
    weights["biases"][:, :experts, 0] = 1
    for name, deviation in (("mixing", 0.1), ("context_taps", 0.1), ("guide_filters", 0.03)):
        weights[name] += rng.normal(0, deviation, weights[name].shape)
    return Experts(**{name: w.astype(np.float32) for name, w in weights.items()}, places=places)


def coloured(grey: Experts, experts: int, rng: np.random.Generator) -> Experts:
    """A start for colour: the grey experts on brightness, and new ones for the rest."""
    old, context, patch = grey.filters.shape[1], grey.mixing.shape[1], SIDE**2
    new = untrained(3, experts, context, rng, grey.places)
    for name in ("filters", "residual_filters", "guide_filters", "output_filters"):
        bank, known = getattr(new, name), getattr(grey, name)
        bank[:, :old] = 0
        bank[:, :old, :patch] = known
        bank[:, old:, :patch] = 0
    _start_colour_experts(new, old, grey.data_weights)
    new.energy_taps[:, :old], new.context_taps[:] = grey.energy_taps, grey.context_taps
    new.mixing[..., : context + old], new.mixing[..., context + old :] = grey.mixing, 0
    new.coupling[:, :old] = 0
    new.coupling[:, :old, :old] = grey.coupling[..., :old]
    new.coupling[:, :old, experts:] = grey.coupling[..., old:]
    told = 3 + BANDS  # as far as the spectrum of the brightness
    new.biases[:, :old, :told] = grey.biases[:, :old, :told]
    new.biases[:, experts:, :told] = grey.biases[:, old:, :told]
    new.offsets[:, :old] = grey.offsets
    new.data_weights[:] = grey.data_weights
    return new


def _start_colour_experts(model: Experts, first: int, data_weights: Weights) -> None:
    """4×4 cosines in each colour difference, which make a tight frame.

    The opening stages shrink them hard. The later ones only cancel the noise that λ brings back.
    """
    waves = np.pad(np.kron(cosines(4), cosines(4))[1:].reshape(-1, 4, 4), ((0, 0), (1, 1), (1, 1)))
    bank = np.kron(np.eye(3)[1:], waves.reshape(len(waves), -1))[: model.filters.shape[1] - first]
    own = np.arange(first, first + len(bank))
    for stage, place in enumerate(model.places):
        opening = stage < 3
        model.filters[stage, own] = bank * (1 if opening else 0.15)
        model.residual_filters[stage, own] = bank * data_weights[stage]
        model.output_filters[stage, own] = bank / 4 * (1 if opening or place.scale == 1 else 0.2)
        model.coupling[stage, own, own] = -4
        model.biases[stage, own, 0] = 2.2
