"""What an image's values mean: its data range, and the map onto the working scale."""

import math
from dataclasses import dataclass

import numpy as np

from denoise_lib.core.arrays import PEAK, Image, Planes, cast, to_planes
from denoise_lib.core.errors import InputError

FILLED_SHARE = 0.5
"""Floats that span less of 0–1 than this are counts that happen to be small."""

Span = tuple[float, float]
"""The least and the greatest of some values."""


def extremes(image: Image) -> Span:
    """The least and the greatest finite value; (0, 0) if there is none."""
    low, high = float(image.min()), float(image.max())
    if math.isfinite(low) and math.isfinite(high):
        return low, high
    finite = image[np.isfinite(image)]
    return extremes(finite) if finite.size else (0.0, 0.0)


def known_range(image: Image) -> float | None:
    """255 for uint8, 1 for booleans and for floats within 0–1, otherwise None."""
    if image.dtype == np.uint8:
        return PEAK
    if image.dtype.kind in "iu":
        return None
    low, high = extremes(image)
    return 1.0 if low >= 0 and high <= 1 else None


def required_range(image: Image, data_range: float | None) -> float:
    """The range for work in which a guess would give a wrong number."""
    if data_range is None:
        data_range = known_range(image)
    if data_range is None:
        raise InputError(
            f"The full range of this {image.dtype} image cannot be told from its values. "
            "Pass data_range: for example 255, 4095 for 12 bits or 65535 for 16."
        )
    return _checked(data_range)


def _checked(data_range: float) -> float:
    if not 0 < data_range < math.inf:
        raise InputError(f"data_range must be a positive number, not {data_range}.")
    return float(data_range)


@dataclass(frozen=True)
class Scale:
    """The map between an image's values and levels: value = low + unit × level."""

    low: float
    unit: float

    @classmethod
    def of(cls, image: Image, data_range: float | None = None) -> "Scale":
        """Map the stated or evident range to 0–255, or else the range that the data spans."""
        return cls.spanning(extremes(image), image.dtype, data_range)

    @classmethod
    def spanning(cls, span: Span, dtype: np.dtype, data_range: float | None = None) -> "Scale":
        """``of``, for values of that type and span."""
        low, high = span
        if data_range is not None:
            signed = dtype.kind == "i" and low < 0
            return cls(low if signed else 0.0, _checked(data_range) / PEAK)
        if dtype == np.uint8:
            return cls(0.0, 1.0)
        is_unit = dtype.kind == "f" and low >= 0 and high <= 1 and high - low >= FILLED_SHARE
        if is_unit or dtype.kind == "b":
            return cls(0.0, 1 / PEAK)
        return cls(low, high / PEAK - low / PEAK or 1.0)

    def to_levels(self, picture: Image) -> Planes:
        """A (height, width[, channels]) picture in working form."""
        if self == Scale(0.0, 1.0):
            return to_planes(picture)
        return to_planes((picture.astype(np.float64) - self.low) / self.unit)

    def to_floats(self, planes: Planes) -> Image:
        """Working form back to a (height, width, channels) picture of values, not yet rounded."""
        if self != Scale(0.0, 1.0):
            planes = planes.astype(np.float64) * self.unit + self.low  # type: ignore[assignment]
        return np.moveaxis(planes, 0, -1)

    def to_values(self, planes: Planes, dtype: np.dtype) -> Image:
        """The same in ``dtype``."""
        return np.ascontiguousarray(cast(self.to_floats(planes), dtype))
