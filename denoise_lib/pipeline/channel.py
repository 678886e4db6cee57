"""One independent channel of an image, and what can be measured on it."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from denoise_lib.core.arrays import PEAK, Image, Mask, Planes
from denoise_lib.core.picture import Picture
from denoise_lib.core.ranges import Scale, Span
from denoise_lib.core.stack import Stack
from denoise_lib.damage.kind import Remedy, Sampled, apply_remedies, unrepaired
from denoise_lib.damage.kinds import KINDS
from denoise_lib.diagnosis.bad_pixels import Still, search
from denoise_lib.diagnosis.grain import gauge_grain
from denoise_lib.diagnosis.impulses import find_impulses, repaired
from denoise_lib.diagnosis.labels import are_label_maps
from denoise_lib.diagnosis.planes import Norm, Signature, most_typical
from denoise_lib.diagnosis.series import Series, Shown, study
from denoise_lib.diagnosis.stated import of_channel, stated_grain
from denoise_lib.diagnosis.stored import ChannelNoise
from denoise_lib.diagnosis.validity import examine
from denoise_lib.diagnosis.value import Finding
from denoise_lib.gaussian.sequence.members import REACH
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.noise.grain_model import Grain
from denoise_lib.pipeline.across import Line
from denoise_lib.pipeline.crops import crop_regions, middle_region
from denoise_lib.pipeline.defects import cut


@dataclass(frozen=True, eq=False)
class Stated:
    """What is known of a channel without measuring. It holds for each of its planes."""

    number: int = 0
    count: int = 1
    """Its place among the image's channels, from 0, and how many there are."""
    data_range: float | None = None
    noise: Any = None
    defect_map: Mask | None = None

    def examine(self, plane: Image) -> Picture:
        """A plane of this channel, with which of its values count."""
        return examine(plane, self.defect_map)


class Channel:
    """The pictures of one channel. Those that have the same noise share a scale and a diagnosis."""

    def __init__(
        self,
        pixels: Stack | Picture,
        stated: Stated,
        still: tuple[Still, Scale] | None = None,
        runs: Sequence[tuple[Line, Stack]] = (),
    ) -> None:
        """``pixels`` is a sample of the planes, or one picture. ``still`` is what a search of
        that picture's stack found, on that scale. ``runs`` are consecutive planes, along each
        line where neighbours may lie."""
        self.runs = runs
        if isinstance(pixels, Stack) and pixels.count == 1:
            pixels = stated.examine(pixels.frame(0))
        self._only = pixels if isinstance(pixels, Picture) else None
        self.pixels = pixels if isinstance(pixels, Stack) else Stack.of(pixels.values[None], 1)
        """The sample, shaped (planes, height, width, colours)."""
        self.stated, self.has_map, self._still = stated, stated.defect_map is not None, still
        self._known = of_channel(stated.noise, stated.number, stated.count, self.pixels.shape[-1])
        self.remedies: dict[str, Remedy] = {}
        """For the kinds of damage that its pictures are measured without."""
        self._without: dict[tuple[tuple[str, bool], ...], Channel] = {}

        looks = [
            (picture.span, picture.filled, None if self._only else Signature.of(picture))
            for picture in self._pictures(range(self.pixels.count))
        ]
        spans, filled, signatures = zip(*looks, strict=True)
        typical = None if self._only else most_typical(signatures)
        self._alike = [n for n, s in enumerate(signatures) if not typical or s.agrees_with(typical)]
        span = _joined([spans[n] for n in self._alike])
        self.scale = Scale.spanning(span, self.pixels.dtype, stated.data_range)
        whole = _joined([span, (self.scale.low, self.scale.low + PEAK * self.scale.unit)])
        self.norm = None if typical is None else Norm(typical, whole)
        """What a plane must be like to share the diagnosis; None for a single picture."""
        self.odd_planes = [n for n in range(self.pixels.count) if n not in self._alike]
        """The numbers of those that are not. ``survey`` extends this from the sample to all."""
        self.filled = sum(filled) / np.prod(self.pixels.shape[:3])
        """The share of the pixels that were found to be a fill."""

    @cached_property
    def still(self) -> Still:
        """The bad pixels, which the map marks or else a search finds; and still points of light."""
        if self._still:
            return self._still[0].rescaled(self._still[1], self.scale)
        everything = range(self.pixels.count if self.pixels.dtype != bool else 0)
        with np.errstate(invalid="ignore", over="ignore"):  # an odd plane may be beyond float32
            found = search(
                lambda: (picture.levels(self.scale) for picture in self._pictures(everything)),
                len(everything),
            )
        marks = self.stated.defect_map
        return found if marks is None else replace(found, bad=marks if marks.any() else None)

    @cached_property
    def is_label_map(self) -> bool:
        """Whether its values number objects. Stated noise or bad pixels say that they do not."""
        if self._known or self.has_map or self.pixels.shape[-1] > 1 or not self.step:
            return False
        return are_label_maps(p.values[..., 0] for p in self._pictures(range(self.pixels.count)))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The kinds of damage that it shows."""
        return tuple(filter(None, (kind.detect(self._sampled) for kind in KINDS.values())))

    def without(self, asked: Collection[str] = (), proven: bool = False) -> "Channel":
        """The channel as it is after the repairs of the ``asked`` kinds of damage, and if
        ``proven`` is set, of those that its frames prove. One frame proves nothing."""
        sure = [f.kind for f in self.findings if f.proven] if proven and not self._only else []
        kinds = tuple((name, name in asked) for name in KINDS if name in asked or name in sure)
        if kinds and kinds not in self._without:
            remedies = {name: KINDS[name].remedy(self._sampled, told) for name, told in kinds}
            self._without[kinds] = self._after(remedies)
        return self._without.get(kinds, self)

    def _after(self, remedies: dict[str, Remedy]) -> "Channel":
        """It keeps the bad pixels and the odd planes. Its range, impulses and grain are new."""
        after = copy(self)
        for measured in ("still", "crops", "impulses", "grain", "_studied"):
            vars(after).pop(measured, None)
        after.remedies, after._still, after._without = remedies, (self.still, self.scale), {}
        after._only = self._only and apply_remedies(remedies, self._only)
        span = _joined([picture.span for picture in after._pictures(self._alike)])
        after.scale = Scale.spanning(span, self.pixels.dtype, self.stated.data_range)
        return after

    @property
    def repairer(self) -> "Repairer":
        """What applies its remedies to a picture."""
        return Repairer(self.remedies, self._only if self.remedies else None)

    @property
    def _sampled(self) -> Sampled:
        marks = self.stated.defect_map
        return Sampled(self.pixels.count, self._pictures, self.scale, marks, bool(self.runs))

    @property
    def defects(self) -> Mask | None:
        """The samples that the map marks, or else those that are bad in every frame, if any."""
        return self.still.bad

    @cached_property
    def crops(self) -> list[Planes]:
        """The whole channel if it is small, else crops spread over it. NaN is a value that is not
        valid, or that belongs to a still point of light."""
        crops, points = [], self.still.points
        for number, picture in enumerate(self._pictures(self._alike)):
            for region in crop_regions(picture, number, len(self._alike)):
                crop = cut(picture, region, self.defects).levels(self.scale)
                crops.append(np.where(points.among(crop, region), np.nan, crop) if points else crop)
        return crops

    @cached_property
    def impulses(self) -> Impulses:
        """The impulses that the channel has, if any."""
        if isinstance(self._known, ChannelNoise):
            return self._known.impulses_on(self.scale)
        return find_impulses(self.crops, self.step)

    @cached_property
    def grain(self) -> Grain:
        """The grain that lies under the impulses."""
        if self._known:
            return stated_grain(self._known, self._mended(self.crops), self.scale)
        return self.measured

    @property
    def measured(self) -> Grain:
        """The grain that its pictures show, whatever was stated."""
        return self._studied[1].grain

    @property
    def line(self) -> Line | None:
        """Where its planes have neighbours that can serve."""
        return self._studied[0] if self.runs else None

    @property
    def shares_noise(self) -> bool:
        """Whether many of its planes have their neighbours' noise."""
        return bool(self.runs) and self._studied[1].shares_noise

    @cached_property
    def _studied(self) -> tuple[Line | None, Series]:
        """The line along which its planes are most alike, and what was found there."""
        alone = gauge_grain(self._mended(self.crops), self.impulses.density)
        found = {
            line: study([self._shown(run) for own, run in self.runs if own == line], alone)
            for line in dict.fromkeys(line for line, _ in self.runs)
        }
        if not found:
            return None, Series(1, 0.0, False, alone)
        line, best = max(found.items(), key=lambda each: (each[1].worth, each[0].letter == "C"))
        spaced = replace(line, step=best.step, reach=min(line.reach, REACH // best.step))
        return spaced if best.worth or line.is_named else None, best

    def _shown(self, run: Stack) -> list[Shown]:
        shown, region = [], None
        with run.frames() as planes, np.errstate(invalid="ignore", over="ignore"):
            for picture in map(self.stated.examine, planes):
                region = region or middle_region(picture)
                is_typical = not self.norm or self.norm.fits(picture)
                crop = cut(self.repairer(picture), region, self.defects).without_wild()
                shown.append(Shown(self._mended([crop.levels(self.scale)])[0], is_typical))
        return shown

    def _mended(self, crops: Sequence[Planes]) -> list[Planes]:
        return [repaired(crop, self.impulses) for crop in crops]

    @property
    def step(self) -> float:
        """One count in levels; 0 unless the values are whole numbers, in whatever type."""
        is_whole = self.pixels.dtype.kind in "iu"
        if self.pixels.dtype.kind == "f":
            values = next(self._pictures(self._alike[:1])).values
            values = values[:: len(values) // 256 + 1, :: values.shape[1] // 256 + 1]
            is_whole = not ((values != np.rint(values)) & np.isfinite(values)).any()
        return 1 / self.scale.unit if is_whole else 0.0

    @property
    def odd_ones(self) -> "OddOnes":
        """What gives a plane that differs a channel of its own. It holds none of the crops."""
        return OddOnes(self.norm, self.stated, (self.still, self.scale))

    def _pictures(self, numbers: Sequence[int]) -> Iterator[Picture]:
        if self._only:
            yield self._only
            return
        with self.pixels.frames(numbers) as planes:
            yield from map(self.repairer, map(self.stated.examine, planes))


@dataclass(frozen=True, eq=False)
class Repairer:
    """The remedies of a channel. It holds none of the crops."""

    remedies: dict[str, Remedy] = field(default_factory=dict)
    only: Picture | None = None
    """What they gave, if the channel has one picture only."""

    def __call__(self, picture: Picture, beside: Sequence[Picture] = ()) -> Picture:
        """A picture after them. ``beside`` are the planes before and after it."""
        return self.only or apply_remedies(self.remedies, picture, beside)


@dataclass(frozen=True, eq=False)
class OddOnes:
    """The planes of a stack that do not have the noise of the others."""

    norm: Norm | None
    stated: Stated
    still: tuple[Still, Scale]

    def channel_of(self, picture: Picture) -> Channel | None:
        """The picture as a channel by itself; None if it is like the others."""
        if self.norm is None or self.norm.fits(unrepaired(picture)):
            return None
        return Channel(picture, self.stated, self.still)


def _joined(spans: Sequence[Span]) -> Span:
    """Blank planes count only if all are, since one that is wholly void has no span to give."""
    lows, highs = zip(*([span for span in spans if span[0] < span[1]] or spans), strict=True)
    return min(lows), max(highs)
