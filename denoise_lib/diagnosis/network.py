"""The gauge: a small network that reads the noise from a set of blocks, in any order.

It gives each block a reading of the noise, and says how far that reading can be believed. From all
of them it guesses the answer, and then fits the curve through the readings by least squares, as far
as they outweigh the guess. The same code runs on NumPy arrays, and on torch's tensors for training.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from denoise_lib.diagnosis.features import FEATURES
from denoise_lib.noise.curve import KNOTS
from denoise_lib.noise.spectrum import BANDS

WIDTH, HEADS = 64, 4
GROUPS = KNOTS + 3
"""The blocks near each knot, and those that show each channel."""

CLASSES = ("noisy", "white", "even", "sharp", "developed")
ANSWERS = (len(CLASSES), 1, KNOTS, 3, 3 * BANDS, BANDS, 3, 3)

SPIKE_FEATURES = 44

_SUMMARY = HEADS * (FEATURES + WIDTH) + 3 * GROUPS
LAYERS = {
    "first": (FEATURES, WIDTH),
    "second": (WIDTH, WIDTH),
    "glance": (WIDTH, HEADS - 1),
    "context": ((HEADS - 1) * WIDTH, WIDTH),
    "told": (WIDTH, WIDTH),
    "third": (WIDTH, WIDTH),
    "fourth": (WIDTH, WIDTH),
    "opinion": (FEATURES + WIDTH, HEADS + 2),
    "summary": (_SUMMARY, 2 * WIDTH),
    "thought": (2 * WIDTH, 2 * WIDTH),
    "answer": (2 * WIDTH, sum(ANSWERS)),
    "direct": (_SUMMARY, sum(ANSWERS)),
    "spikes": (SPIKE_FEATURES, 2 * WIDTH),
    "spike_thought": (2 * WIDTH, WIDTH),
    "spike_answer": (WIDTH, 1),
}
"""The inputs and outputs of each. Its matrix has one more row, for the bias."""

Gauge = Mapping[str, Any]


class Reading(NamedTuple):
    """The gauge's answer. Deviations are logarithms, in the unit of ``Features.energy``."""

    odds: Any
    """The log odds of each of ``CLASSES``."""
    even: Any
    """The one deviation, if the noise is the same at every level."""
    curve: Any
    gains: Any
    spectrum: Any
    tilt: Any
    errors: Any
    """The log of the likely error of ``even``, ``curve`` and ``spectrum``."""
    blocks: Any
    """Each block's reading."""
    widths: Any
    """The likely error of each of those."""
    design: Any
    """(blocks, knots + channels): from the curve and the gains to what each block should read."""


def read_blocks(gauge: Gauge, table: Any, xp: ModuleType = np) -> Reading:
    """``table`` is shaped (..., blocks, features)."""

    def layer(name: str, values: Any) -> Any:
        return values @ gauge[name][:-1] + gauge[name][-1]

    def weighed(scores: Any) -> Any:
        return xp.exp(9 * xp.tanh(scores.swapaxes(-1, -2) / 9))

    def shares(weights: Any) -> Any:
        return weights / weights.sum(-1)[..., None]

    def flat(values: Any) -> Any:
        return values.reshape(*values.shape[:-2], -1)

    hidden = layer("second", layer("first", table).clip(0)).clip(0)
    context = layer("context", flat(shares(weighed(layer("glance", hidden))) @ hidden)).clip(0)
    hidden = (layer("third", hidden) + layer("told", context)[..., None, :]).clip(0)
    both = xp.concatenate([table, layer("fourth", hidden).clip(0)], axis=-1)
    opinions = layer("opinion", both)
    heads = shares(weighed(opinions[..., :HEADS]))

    # The first head weighs the readings. Each is the block's own energy, and a correction.
    places, readings = table[..., :1], table[..., 4:5] + opinions[..., HEADS : HEADS + 1]
    near = [xp.exp(-((places * (KNOTS - 1) - knot) ** 2)) for knot in range(KNOTS)]
    groups = (xp.concatenate([*near, table[..., 1:4]], axis=-1).swapaxes(-1, -2) + 1e-5) * heads[
        ..., :1, :
    ]
    overall, within = (heads[..., :1, :] @ readings)[..., 0], shares(groups)
    summary = xp.concatenate(
        [
            flat(heads @ both),
            3 * (flat(within @ readings) - overall),
            3 * flat(within @ places) - 1.5,
            xp.log(groups.sum(-1)) / 3 + 1,
        ],
        axis=-1,
    )
    thought = layer("thought", layer("summary", summary).clip(0)).clip(0)
    answer = layer("answer", thought) + layer("direct", summary)
    ends = np.cumsum((0, *ANSWERS)).tolist()
    odds, even, curve, *rest = (answer[..., ends[n] : ends[n + 1]] for n in range(len(ANSWERS)))
    gains, spectrum, tilt, errors, firmness = rest

    tents = [(1 - abs(places * (KNOTS - 1) - knot)).clip(0) for knot in range(KNOTS)]
    design = xp.concatenate([*tents, table[..., 1:4]], axis=-1)
    widths = 0.02 + xp.exp(opinions[..., -1:].clip(-4, 4) - 2)
    weights, holds = widths**-2 / table.shape[-2], xp.exp(3 + firmness.clip(-5, 8))
    even = _fitted(xp.ones_like(places), readings, weights, overall + even / 4, holds[..., :1], xp)
    guess = xp.concatenate([overall + curve / 4, gains / 4], axis=-1)
    both = _fitted(design, readings, weights, guess, holds[..., [1] * KNOTS + [2] * 3], xp)
    curve, gains = both[..., :KNOTS], both[..., KNOTS:]
    answers = (2 * odds, even, curve, gains, spectrum, tilt, errors - 2)
    return Reading(*answers, readings[..., 0], widths[..., 0], design)


def _fitted(
    design: Any, readings: Any, weights: Any, guess: Any, holds: Any, xp: ModuleType
) -> Any:
    """Weighted least squares, with each unknown held to its guess as firmly as ``holds`` says."""
    weighted = (design * weights).swapaxes(-1, -2)
    normal = weighted @ design + holds[..., None] * xp.eye(guess.shape[-1], dtype=guess.dtype)
    return (
        guess + xp.linalg.solve(normal, weighted @ (readings - design @ guess[..., None]))[..., 0]
    )


def read_spikes(gauge: Gauge, features: Any) -> Any:
    """The log odds that spikes with these features are impulses."""
    for name in ("spikes", "spike_thought"):
        features = (features @ gauge[name][:-1] + gauge[name][-1]).clip(0)
    return (features @ gauge["spike_answer"][:-1] + gauge["spike_answer"][-1])[..., 0]
