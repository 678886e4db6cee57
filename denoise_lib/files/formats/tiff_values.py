"""The tags that speak of a page's values: its no-data value, its mosaic and its statistics."""

import math
import re

import numpy as np

from denoise_lib.core.arrays import Image, cast
from denoise_lib.files.formats import exif
from denoise_lib.files.formats.exif import Directory, Tag

GDAL_METADATA, GDAL_NODATA, CFA_SIZE, CFA_PATTERN = 42112, 42113, 33421, 33422
CFA_COLOURS = "RGBCMYW"

BOUNDS = (280, 281)
"""MinSampleValue and MaxSampleValue. Cameras give their range in them, so they only widen."""
EXTREMES = (340, 341)
"""SMinSampleValue and SMaxSampleValue."""
RANGE_TAGS = {*BOUNDS, *EXTREMES}
TAG_TYPES = {"u4": 4, "u8": 16, "i1": 6, "i2": 8, "i4": 9, "i8": 17, "f2": 11, "f4": 11, "f8": 12}

GDAL_STATISTICS = re.compile(
    rb'\s*<Item name="STATISTICS_(MINIMUM|MAXIMUM|MEAN|STDDEV|MEDIAN|MODE|HISTO\w*)"[^<]*</Item>'
)


def nodata(tags: Directory, dtype: np.dtype) -> float | None:
    """GDAL's no-data value as a sample of this type, if a sample can have it."""
    text = exif.blob(tags, GDAL_NODATA).rstrip(b"\0").strip().replace(b",", b".")
    try:
        value: float = int(text) if re.fullmatch(rb"[-+]?\d{1,20}", text) else float(text)
    except ValueError:
        return None
    if dtype.kind == "f":
        # GDAL prints the largest double with digits that round to infinity.
        number = np.array(float(value))
        return cast(np.nan_to_num(number) if text[-1:].isdigit() else number, dtype).item()
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return int(value) if low <= value <= high and value == int(value) else None


def mosaic(tags: Directory) -> str | None:
    """The colour filter pattern, row by row."""
    pattern = exif.blob(tags, CFA_PATTERN)
    rows, columns = (*exif.numbers(tags, CFA_SIZE), 2, 2)[:2]
    if rows == columns == math.isqrt(len(pattern)) > 1 and max(pattern) < len(CFA_COLOURS):
        return "".join(CFA_COLOURS[colour] for colour in pattern[: rows * columns])
    return None


def ranges(tags: Directory, values: Image) -> Directory:
    """Those of ``RANGE_TAGS`` that can be made true of (height, width[, samples]) values."""
    stated = {code: tag for code in RANGE_TAGS if isinstance(tag := tags.get(code), Tag)}
    if not stated:
        return {}
    values, missing = np.atleast_3d(values), nodata(tags, values.dtype)
    valid = np.isfinite(values) if missing is None else np.isfinite(values) & (values != missing)
    masked, found = np.ma.masked_array(values, ~valid), Directory()
    for pick, bound, extreme in zip((np.minimum, np.maximum), BOUNDS, EXTREMES, strict=True):
        ends = (masked.min if pick is np.minimum else masked.max)(axis=(0, 1))
        if np.ma.is_masked(ends):
            return {}
        for code in stated.keys() & {bound, extreme}:
            new = ends.data if stated[code].length == len(ends) else pick.reduce(ends.data)[None]
            if code == extreme:
                kind = TAG_TYPES.get(values.dtype.str[1:], exif.SHORT)
                found[code] = Tag(kind, tuple(new.tolist()))
            elif stated[code].type == exif.SHORT and np.can_cast(values.dtype, np.uint16):
                found[code] = Tag(exif.SHORT, tuple(pick(new, stated[code].value).tolist()))
    return found
