"""Pixel size, time step and channel names, in a form that can pass from one format to another."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

LENGTHS = {
    **dict.fromkeys(("Å", "angstrom"), 1e-4),
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("µm", "um", "micron", "micrometer", r"\u00B5m"), 1.0),  # the last is ImageJ's
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
}
TIMES = {
    **dict.fromkeys(("µs", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hour"), 3600.0),
}

Distance = tuple[str, float | str | None, str | None]
"""An axis, the distance between its samples, and the unit, as a file states them."""


@dataclass(frozen=True)
class Calibration:
    """What an instrument says of a series."""

    steps: Mapping[str, float] = field(default_factory=dict)
    """Micrometres along X, Y and Z, and seconds along T, where they are known."""
    channels: tuple[str, ...] = ()

    @classmethod
    def of(cls, distances: Iterable[Distance], channels: Iterable[str] = ()) -> "Calibration":
        """Distances that are absent, zero or in an unknown unit are left out."""
        steps = {}
        for axis, value, unit in distances:
            step = abs(float(value or 0)) * (TIMES if axis == "T" else LENGTHS).get(unit or "", 0)
            if axis in "TZYX" and 0 < step < math.inf:
                steps[axis] = step
        names = tuple(channels)
        return cls(steps, names if any(names) else ())

    def names(self, count: int) -> tuple[str, ...]:
        """The channels' names, if there are so many."""
        return self.channels if len(self.channels) == count else ()
