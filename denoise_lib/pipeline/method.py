"""What a method is: something that turns a request into steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from denoise_lib.pipeline.across import Line
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.settings import Effort
from denoise_lib.pipeline.step import Step


@dataclass(frozen=True)
class Request:
    """One channel of an image, and the settings that the user chose for it."""

    channel: Channel
    sigma: float | None
    """The stated noise deviation, in levels."""
    strength: float
    effort: Effort
    options: Mapping[str, Any]
    line: Line | None = None
    """Where a plane's neighbours lie, if it may have any."""

    @property
    def white_sigma(self) -> float:
        """The deviation in levels to remove: stated or measured, times the strength."""
        return self.strength * (self.channel.grain.sigma if self.sigma is None else self.sigma)


@dataclass(frozen=True)
class Method:
    """An entry of the catalogue."""

    name: str
    summary: str
    family: Literal["ours", "paper", "comparison"]
    removes: Literal["impulses", "grain", "both", "lines"]
    plan: Callable[[Request], Sequence[Step]] = field(repr=False)
    options: tuple[str, ...] = ()
    """Its own keyword arguments, such as ``model``."""
    adjustable: bool = True
    """Whether a strength other than 0 or 1 makes a difference."""
    needs: str | None = None
    """The optional package that it cannot run without."""

    @property
    def removes_impulses(self) -> bool:
        """Whether it repairs impulses."""
        return self.removes in ("impulses", "both")

    @property
    def removes_grain(self) -> bool:
        """Whether it smooths grain."""
        return self.removes in ("grain", "both")

    @property
    def full_name(self) -> str:
        """Its name, and what that stands for."""
        return f"{self.name}: {self.summary}"
