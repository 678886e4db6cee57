"""What ``adapt`` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from denoise_lib.files.experts import write_experts
from denoise_lib.files.models.base import Provenance
from denoise_lib.gaussian.coupled.model import Experts, SeriesExperts


@dataclass(frozen=True, eq=False)
class Adapted:
    """Experts that were tuned on a noisy stack. Pass them as ``model=``, or save them."""

    gain: float
    """In dB over the shipped experts, on held-out parts of planes that are cleaned alone."""
    series_gain: float
    """The same, for planes that are cleaned with their neighbours."""
    summary: str
    alone: Experts = field(repr=False)
    series: SeriesExperts = field(repr=False)
    provenance: Provenance = field(repr=False)

    def save(self, path: str | Path) -> None:
        """Write a model file, for ``model=`` or ``--model``. It needs no torch."""
        write_experts(path, self.alone, self.provenance, self.series)
