"""What noise an image has, in the image's own units and in plain words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    """A diagnosis."""

    sigma: float
    """The deviation of the grain, in the image's own values; 0 if there is none to remove."""
    impulse_density: float
    """The share of samples that impulses hit."""
    summary: str
    bad_pixels: int = 0
    """How many pixels of a stack are bad in every frame. They do not count as impulses."""
