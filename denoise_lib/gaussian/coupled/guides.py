"""The non-local members that guide the experts."""

from dataclasses import dataclass

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.nlm import Neighbourhood, non_local_means


@dataclass(frozen=True)
class Guide:
    """Non-local means of the noisy picture, with the patches compared on a cleaner one."""

    title: str
    around: Neighbourhood
    h: float
    """In deviations of the noise."""

    def estimate(self, observed: Planes, pilot: Planes) -> Planes:
        """This member's estimate, from planes whose noise has deviation 1."""
        return non_local_means(observed, self.h, self.around, 1.0, pilot)


GUIDES = (
    Guide("Near patches", Neighbourhood(patch=5, window=11, patch_sd=2.0), h=0.5),
    Guide("Far patches", Neighbourhood(patch=7, window=15, patch_sd=3.0), h=0.45),
)
