"""The one list of the kinds of damage, in the order in which they are repaired."""

from denoise_lib.damage.kind import Kind
from denoise_lib.damage.stripes.kind import STRIPES

LISTED: tuple[Kind, ...] = (STRIPES,)

KINDS = {kind.name: kind for kind in LISTED}
