"""The sets of leaves and functions that a detector tree can be made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from denoise_lib.core.arrays import Mask, Planes
from denoise_lib.core.errors import InputError
from denoise_lib.impulse import likelihoods, terminals


class Observed(Protocol):
    """What is known of a noisy picture before any tree has looked at it."""

    @property
    def terminals(self) -> Planes:
        """Shaped (terminals, channels, height, width)."""

    def repair(self, flags: Mask) -> Planes:
        """The corrected picture. A pixel's values depend on its own flags alone."""


@dataclass(frozen=True)
class Primitives:
    """A vocabulary for trees, with the correction that goes with it."""

    summary: str
    terminals: Mapping[str, str]
    """Each leaf's name and meaning, in the order of ``Observed.terminals``."""
    functions: tuple[str, ...]
    threshold: float
    """A sample is flagged if the tree's output is greater."""
    observe: Callable[[Planes], Observed]


PRIMITIVES = {
    "paper": Primitives(
        "A tree on the paper's 3×3 distances, with vector-median correction",
        terminals.TERMINALS,
        ("add", "sub", "mul", "div", "sigmoid"),
        threshold=0.5,
        observe=terminals.Windows,
    ),
    "likelihood": Primitives(
        "A tree on likelihoods, with repair from the other channels",
        likelihoods.TERMINALS,
        ("add", "sub", "min", "max"),
        threshold=0.0,
        observe=likelihoods.Likelihoods,
    ),
}


def find_primitives(name: str) -> Primitives:
    """The set called ``name``."""
    if name not in PRIMITIVES:
        raise InputError(f"There are no primitives {name!r}. Choose from: {', '.join(PRIMITIVES)}.")
    return PRIMITIVES[name]
