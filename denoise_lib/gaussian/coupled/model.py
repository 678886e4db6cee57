"""What a trained ensemble of coupled experts consists of."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import BANDS, Spectrum

SIDE = 6
"""The side of a filter. Filters are applied at every second pixel; each place is a *site*."""

ALIGNMENT = 8
"""The distance between the sites of the coarsest stage, in pixels."""

Weights = NDArray[np.float32]


class Place(NamedTuple):
    """Where a stage works, and whom it consults."""

    scale: int
    """It sees the picture reduced this many times."""
    offset: int = 2
    """How far its first patch starts outside the picture. Stages vary it, to hide the grid."""
    guide: int | None = None


PLACES = (
    *(Place(4), Place(2), Place(1), Place(1, 3)),
    *(Place(1, guide=0), Place(2, 3), Place(1, 3), Place(1)),
    *(Place(1, 3, guide=1), Place(2), Place(4, 3), Place(1), Place(2, 3), Place(1, 3)),
    *(Place(1), Place(1, 3)),
)
"""The stages of the experts for white noise on photographs."""

EXITS = {"fast": 4, "normal": 8, "best": len(PLACES)}
"""How many stages each effort runs, if the model has so many. Training scores each exit."""

HINTS = 3
"""How many maps of the local noise each channel gives to the first context."""


@dataclass(frozen=True)
class Experts:
    """The weights of all the stages, stacked: S stages, K experts, C context features.

    A patch has P = channels × 6 × 6 values.
    """

    filters: Weights
    """J, (S, K, P): applied to the estimate. Zero-mean in each channel."""
    residual_filters: Weights
    """G, (S, K, P): applied to what the estimate leaves of the noisy picture."""
    guide_filters: Weights
    """Gₘ, (guides, K, P): applied to what it leaves of a member's estimate."""
    output_filters: Weights
    """O, (S, K, P): the pattern that each expert takes out of the estimate."""
    energy_taps: Weights
    """(S, K, 9): how each expert pools its squared response over 3×3 sites."""
    mixing: Weights
    """A, (S, C, C + K): from the context and the energies to new context."""
    context_taps: Weights
    """(S, C, 9): how new context spreads over 3×3 sites."""
    coupling: Weights
    """W, (S, K, K + C): from the energies and the context to each expert's gain."""
    biases: Weights
    """(S, K + C, conditions): from ``conditions`` to the biases of the gains and the context."""
    data_weights: Weights
    """λ, (S,): the pull back towards the noisy picture."""
    offsets: Weights
    """(S, K): added to the responses, so that a bright spot and a dark one can differ."""
    hint_weights: Weights
    """(C, channels × hints): from the maps of the local noise to the first context."""
    extra_filters: Weights
    """Gₓ, (S, K, planes × 6 × 6): applied to what neighbouring planes tell. Most have none."""
    places: tuple[Place, ...] = PLACES

    @property
    def channels(self) -> int:
        """1 for grey, 3 for colour."""
        return self.filters.shape[2] // SIDE**2

    @property
    def weights(self) -> dict[str, Weights]:
        """The arrays, by name."""
        return {name: value for name, value in vars(self).items() if name != "places"}

    def depth(self, effort: str) -> int:
        """How many stages run at this effort."""
        return min(EXITS[effort], len(self.places))


@dataclass(frozen=True)
class SeriesExperts:
    """Experts for a plane that has neighbours: ``gaussian.coupled.neighbours``."""

    judge: Experts
    """A few stages that see how each member differs from the plane. Only their context is used."""
    experts: Experts
    verdicts: Weights
    """(members, judge's C + 1): from that context to the log odds that each member agrees."""
    handover: Weights
    """(C, judge's C + 1): from it, and the log of the number of planes, to the first context."""

    @property
    def channels(self) -> int:
        """1 for grey, 3 for colour."""
        return self.experts.channels


def shapes(
    channels: int, experts: int, context: int, places: tuple[Place, ...] = PLACES, extra: int = 0
) -> dict[str, tuple[int, ...]]:
    """The shape of each array of ``Experts``."""
    stages, bank = len(places), (experts, channels * SIDE**2)
    return {
        "filters": (stages, *bank),
        "residual_filters": (stages, *bank),
        "guide_filters": (sum(place.guide is not None for place in places), *bank),
        "output_filters": (stages, *bank),
        "energy_taps": (stages, experts, 9),
        "mixing": (stages, context, context + experts),
        "context_taps": (stages, context, 9),
        "coupling": (stages, experts, experts + context),
        "biases": (stages, experts + context, 3 + channels * BANDS + BANDS + 2),
        "data_weights": (stages,),
        "offsets": (stages, experts),
        "hint_weights": (context, channels * HINTS),
        "extra_filters": (stages, experts, extra * SIDE**2),
    }


def noise_unit(spectrum: Spectrum) -> float:
    """The deviation that planes are divided by before the experts see them."""
    return float(np.sqrt(spectrum.mean()))


def conditions(grain: GrainModel, distrusted: float = 0.0) -> Weights:
    """What the experts are told of the noise; for white Gaussian noise it is (1, 0, 0, …).

    Energies are logarithms, so a bias linear in the log spectrum gives each expert its own
    noise level. ``distrusted`` is the share of impulses and gaps.
    """
    shape = 0.5 * np.log(0.99 * grain.spectrum / grain.spectrum.mean() + 0.01)
    floor = grain.curve.floored().variances[0] - grain.curve.variances[0]
    sparseness = 0.5 * np.log1p(floor / grain.sigma**2)  # over 0 below about one photon
    shot = grain.is_white and not grain.curve.is_even
    return np.array(
        [1, shot, 4 * distrusted, *shape.ravel(), *grain.tilt / 2, grain.developed, sparseness],
        np.float32,
    )
