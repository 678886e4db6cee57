"""All the kinds of exposure, drawn in the shares that a training run asks for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from denoise_lib.core.arrays import Image
from denoise_lib.noise.detectors import Rng
from denoise_lib.training.simulation import cameras, detectors
from denoise_lib.training.simulation.cameras import Shots
from denoise_lib.training.simulation.chance import log_uniform, pick
from denoise_lib.training.simulation.photographs import Photographs
from denoise_lib.training.simulation.truth import Exposure

SIMULATED: dict[str, Callable[[Photographs, int, int, Rng], Exposure]] = {
    "clean": cameras.clean,
    "white": cameras.white,
    "processed": cameras.processed,
    "phone": cameras.phone,
    "counted": detectors.counted,
    "spiky": partial(detectors.counted, spiky=True),
    "scanned": detectors.scanned,
    "sparse": detectors.sparse,
    "speckled": detectors.speckled,
    "even": detectors.even,
}


@dataclass(frozen=True)
class Studio:
    """Clean photographs, any sets of real pairs, and any clips of clean video."""

    photographs: Photographs
    shots: Sequence[Shots] = ()
    clips: Sequence[Sequence[Image]] = ()

    def expose(self, shares: Mapping[str, float], side: int, channels: int, rng: Rng) -> Exposure:
        """One of ``SIMULATED``, or ``enlarged``, ``real``, ``real noise`` or ``real truth``."""
        kind = pick(rng, {k: share for k, share in shares.items() if self.shots or "real" not in k})
        if kind == "enlarged":
            factor = pick(rng, {2.0: 2, 3.0: 1, log_uniform(rng, 1.2, 4): 3})
            small = self.expose(
                {"white": 1, "counted": 1}, max(round(side / factor), 16), channels, rng
            )
            return cameras.enlarged(small, side, rng)
        if kind == "real noise":
            return cameras.transplanted(self.shots[0], self.photographs, side, channels, rng)
        if "real" in kind:
            shots = self.shots[int(rng.integers(len(self.shots)))]
            return (cameras.real if kind == "real" else cameras.real_truth)(
                shots, side, channels, rng
            )
        return SIMULATED[kind](self.photographs, side, channels, rng)
