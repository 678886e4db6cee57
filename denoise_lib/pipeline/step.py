"""One pass over a picture, and the tile that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from denoise_lib.core.arrays import Mask, Planes
from denoise_lib.gaussian.sequence.members import Neighbour


@dataclass(frozen=True, eq=False)
class Tile:
    """A part of a picture, with the margin that its steps need."""

    planes: Planes
    """Finite, and of any size down to 1×1. A gap holds a smooth guess from the values around it."""
    valid: Mask | None = None
    """In the shape of ``planes``, False in the gaps; None if there are none."""
    origin: tuple[int, int] = (0, 0)
    """The row and column in the picture at which ``planes`` start."""
    record: list[Any] | None = None
    """If someone is watching, a step appends here what it has to show of its work."""
    neighbours: Sequence[Neighbour] = ()
    """The planes before and after it that show the same scene, aligned, without their impulses."""


@dataclass(frozen=True)
class Step:
    """One pass over a picture, and the words that explain it."""

    title: str
    explanation: str
    run: Callable[[Tile], Planes] = field(repr=False, compare=False)
    """Leaves the tile's planes alone, and copies exactly the samples that it does not change.

    It is called from several threads at once. What it returns for a gap is not used.
    """
    halo: int | None = field(repr=False)
    """How many pixels away an input can matter; None if the picture cannot be tiled."""
    alignment: int = field(default=1, repr=False)
    """Its tiles must start at a multiple of this, because it works on a grid."""
    uses_neighbours: bool = field(default=False, repr=False)
    experts: tuple[Any, ...] = field(default=(), repr=False, compare=False)
    """The models that it was given for this picture's grain, which a report names."""


def on_planes(function: Callable[[Planes], Planes]) -> Callable[[Tile], Planes]:
    """The ``run`` of a step whose filter needs nothing but the planes."""
    return lambda tile: function(tile.planes)
