"""The one list of the kinds of damage, in the order in which they are repaired."""

from denoise_lib.damage.kind import Kind
from denoise_lib.damage.stripes.kind import STRIPES
from denoise_lib.damage.tracks.kind import TRACKS

LISTED: tuple[Kind, ...] = (STRIPES, TRACKS)

KINDS = {kind.name: kind for kind in LISTED}
