"""The one list of the kinds of damage, in the order in which they are repaired."""

from denoise_lib.damage.kind import Kind

LISTED: tuple[Kind, ...] = ()

KINDS = {kind.name: kind for kind in LISTED}
