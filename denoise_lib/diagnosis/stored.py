"""One channel's diagnosis as plain data, which can be saved and fitted to another picture."""

from dataclasses import asdict, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from denoise_lib.core.ranges import Scale
from denoise_lib.files.documents import Document
from denoise_lib.impulse.repair.model import Impulses
from denoise_lib.noise.curve import KNOTS, Curve
from denoise_lib.noise.grain_model import Grain, GrainModel
from denoise_lib.noise.spectrum import BANDS

Share = Annotated[float, Field(ge=0, le=1)]
Level = Annotated[float, Field(ge=-1e12, le=1e12)]
Ratio = Annotated[float, Field(ge=1e-9, le=1e9)]
Size = Annotated[float, Field(gt=0, le=1e24)]
Row = Annotated[tuple[Ratio, ...], Field(min_length=BANDS, max_length=BANDS)]


class StoredImpulses(Document):
    """The fields of ``Impulses``."""

    single: Share
    coloured: Share
    grey: Share
    stuck: tuple[tuple[Level, Share], ...] = Field(max_length=16)
    offset: Share
    step: Size
    unit: Size
    grainy: bool
    lookalikes: bool
    smeared: bool
    chance: Share


class StoredGrain(Document):
    """The fields of ``GrainModel`` that belong to the detector, and not to the picture."""

    channels: tuple[int, ...]
    levels: tuple[Level, ...] = Field(min_length=1, max_length=KNOTS)
    variances: tuple[Size, ...]
    gains: tuple[Ratio, ...]
    spectrum: tuple[Row, ...]
    tilt: tuple[Annotated[float, Field(ge=-20, le=20)], ...] = Field(
        min_length=BANDS, max_length=BANDS
    )
    sharp: bool
    developed: bool

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.variances) != len(self.levels) or (np.diff(self.levels) <= 0).any():
            raise ValueError("levels must rise, and each needs one variance")
        if self.channels not in ((0,), (1,), (2,), (0, 1, 2)):
            raise ValueError("channels must be one channel, or all three")
        if len(self.gains) != len(self.spectrum) or len(self.gains) not in (1, len(self.channels)):
            raise ValueError("gains and spectrum need one row, or one for each channel")
        return self


class ChannelNoise(Document):
    """In levels: a value is ``low`` + ``unit`` × level."""

    low: float
    unit: float = Field(gt=0)
    colours: Literal[1, 3]
    impulses: StoredImpulses
    grains: tuple[StoredGrain, ...] = Field(max_length=3)
    chance: Share | None
    """Of grain; None if it could not be measured."""

    @classmethod
    def of(cls, impulses: Impulses, grain: Grain, scale: Scale, colours: int) -> Self:
        """From what was measured on that scale."""
        grains = [
            {"channels": model.channels, "sharp": model.sharp, "developed": model.developed}
            | {"levels": model.curve.levels.tolist(), "variances": model.curve.variances.tolist()}
            | {name: getattr(model, name).tolist() for name in ("gains", "spectrum", "tilt")}
            for model in grain.models
        ]
        return cls.model_validate(
            {"low": scale.low, "unit": scale.unit, "colours": colours, "chance": grain.chance}
            | {"impulses": asdict(impulses), "grains": grains}
        )

    def impulses_on(self, scale: Scale) -> Impulses:
        """The impulses, in the levels of another picture."""
        stored, (shift, ratio) = Impulses(**dict(self.impulses)), self._map(scale)
        stuck = tuple((shift + ratio * value, share) for value, share in stored.stuck)
        step, unit = (
            float(np.clip(ratio * each, 1e-4, 255)) for each in (stored.step, stored.unit)
        )
        return replace(stored, stuck=stuck, step=step, unit=unit)

    def grains_on(self, scale: Scale) -> list[GrainModel]:
        """The grain, in the levels of another picture. It has yet to be ``placed`` there."""
        shift, ratio = self._map(scale)
        return [
            GrainModel(
                each.channels,
                Curve(shift + ratio * np.array(each.levels), ratio**2 * np.array(each.variances)),
                np.array(each.gains),
                np.array(each.spectrum),
                sigma=0.0,
                tilt=np.array(each.tilt),
                sharp=each.sharp,
                developed=each.developed,
            )
            for each in self.grains
        ]

    def _map(self, scale: Scale) -> tuple[float, float]:
        return (self.low - scale.low) / scale.unit, self.unit / scale.unit
