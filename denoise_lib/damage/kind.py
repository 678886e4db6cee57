"""What a kind of damage is, and how its repairs are applied to a picture."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale
from denoise_lib.diagnosis.validity import spanned
from denoise_lib.diagnosis.value import Finding


@dataclass(frozen=True, eq=False)
class Sampled:
    """The planes of a channel that are measured: its only one, or some spread through a stack."""

    count: int
    read: Callable[[Sequence[int]], Iterator[Picture]]
    """Gives the whole pictures with those numbers, one at a time."""
    scale: Scale
    defects: Mask | None = None
    """The user's map of bad samples. They are mended after the repairs."""
    has_neighbours: bool = False
    """Whether a repair is shown the planes beside its own, which ``across`` may forbid."""


@dataclass(frozen=True, eq=False)
class Repair:
    """What became of one picture."""

    values: Image
    """In its shape and units: in its own type, or as floats that are not yet rounded."""
    reason: Callable[[int, int], str | None]
    """A sentence or two on the pixel at a row and a column; None if there is nothing to say."""
    valid: Mask | None = None
    """Which values are valid now, if it has mended some that were taken for a fill."""


@dataclass(frozen=True, eq=False)
class Remedy:
    """A kind's repair for one channel. It is sent to workers, so it holds no ``Sampled``."""

    title: str
    explanation: str
    repair: Callable[[Picture, Sequence[Picture]], Repair | None]
    """Takes a whole picture, and the planes beside it if there are any. It leaves them, and the
    values that are not valid, as they are. None means that the picture needs no repair."""


@dataclass(frozen=True)
class Kind:
    """One detector and one repair. Its name is also that of a method, and a value of ``also``."""

    name: str
    summary: str
    detect: Callable[[Sampled], Finding | None] = field(repr=False)
    """Runs in every diagnosis, so it must be quick, and silent on an undamaged picture."""
    remedy: Callable[[Sampled, bool], Remedy] = field(repr=False)
    """Told True if the user asked for it, whatever was found; False if the finding is proven."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Repaired(Picture):
    """A picture that has been through the remedies."""

    original: Picture
    repairs: Mapping[str, Repair]
    """By the names of their kinds."""

    def reason(self, row: int, column: int) -> str | None:
        """What they have to say on a pixel."""
        reasons = (repair.reason(row, column) for repair in self.repairs.values())
        return " ".join(filter(None, reasons)) or None


def apply_remedies(
    remedies: Mapping[str, Remedy], picture: Picture, beside: Sequence[Picture] = ()
) -> Picture:
    """``picture`` after each remedy in turn; itself, if none had anything to do."""
    now, repairs = picture, {}
    for name, remedy in remedies.items():
        if repair := remedy.repair(now, beside):
            valid = now.valid if repair.valid is None else repair.valid
            now = spanned(repair.values, valid, picture.fills)
            repairs[name] = repair
    return Repaired(**vars(now), original=picture, repairs=repairs) if repairs else picture


def unrepaired(picture: Picture) -> Picture:
    """The picture as the user has it."""
    return picture.original if isinstance(picture, Repaired) else picture
