"""What is known of a picture's impulses as a whole: how many there are, and of what kind."""

from dataclasses import dataclass

from denoise_lib.core.arrays import PEAK

NEAR_END = 0.05 * PEAK


@dataclass(frozen=True)
class Impulses:
    """The noise model that the repair works with. Values are in levels."""

    single: float = 0.0
    """The share of samples that are hit on their own."""
    coloured: float = 0.0
    """The share of pixels that are replaced by any colour."""
    grey: float = 0.0
    """The share of pixels that get one value in all channels. A grey picture has no other kind."""
    stuck: tuple[tuple[float, float], ...] = ()
    """Values that impulses favour, such as black and white, each with its share of them."""
    offset: float = 0.0
    """The share of impulses that shift the true value, as hot pixels do. The rest are uniform."""
    step: float = 1.0
    """The gap between neighbouring values."""
    unit: float = 1.0
    """The least difference that means anything: the step, or the grain's deviation if greater."""
    grainy: bool = False
    """Whether prediction errors are mostly grain, which has lighter tails than detail has."""
    lookalikes: bool = False
    """Whether the picture has crowds of detail that look like impulses, as small print does."""
    smeared: bool = False
    """Whether JPEG compression has since spread the impulses over their neighbours."""
    chance: float = 0.0
    """That the picture has impulses, by the diagnosis; 0 if no value looks like one."""

    @property
    def density(self) -> float:
        """The share of samples that are hit."""
        return self.single + (1 - self.single) * (self.coloured + self.grey)

    @property
    def uniform(self) -> float:
        """The share of impulses that may have any value."""
        return max(1 - self.offset - sum(share for _, share in self.stuck), 1e-4)

    @property
    def is_salt_and_pepper(self) -> bool:
        """Whether black and white impulses are both common."""
        return sorted(value for value, share in self.stuck if share > 0.2) == [0, PEAK]

    @property
    def description(self) -> str:
        """A phrase in plain words.

        >>> Impulses(single=0.1, stuck=((0, 0.5), (255, 0.5))).description
        'salt-and-pepper impulses in 10% of the values'
        """
        amount = f"{float(f'{100 * self.density:.2g}'):g}%"
        if self.smeared:
            return f"impulses smeared by JPEG compression, in roughly {amount} of the values"
        where = "values" if self.single > self.density / 2 else "pixels"
        return f"{self._kind} in {amount} of the {where}"

    @property
    def _kind(self) -> str:
        if self.grainy and self.density < 0.005:
            return "hot or dead spots"
        if sum(share for _, share in self.stuck) * (1 - self.coloured / (self.density or 1)) < 0.7:
            return "impulses"
        favoured = [value for value, share in self.stuck if share > 0.1]
        if len(favoured) == 2:
            return "salt-and-pepper impulses"
        if favoured[0] < NEAR_END:
            return "black impulses"
        return "white impulses" if favoured[0] > PEAK - NEAR_END else "impulses of one value"
