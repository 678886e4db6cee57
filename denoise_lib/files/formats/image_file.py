"""The pixels of a file, with all that is needed to write the same file back."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image, as_image, cast
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.metadata import Metadata

AXIS_NAMES = {"T": "time point", "Z": "slice", "C": "channel"}
"""Along any other axis there are planes."""


class NamedBytes(BytesIO):
    """A file in memory. It needs its name, since an OME header may refer to that."""

    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data)
        self.name = name


@dataclass(frozen=True)
class Original:
    """The file as it was read. What does not change is copied from it."""

    name: str
    data: bytes | IO[bytes] | None
    """None if one series was picked from it."""
    series: int
    fingerprint: object
    status: os.stat_result | None = None
    """Who could read it; None for a file in memory."""


@dataclass(frozen=True, eq=False)
class ImageFile:
    """One series of a file: a picture or a stack, with all that is needed to write it back.

    Attributes
    ----------
    pixels : ndarray
        As stored, not turned; but colours come last, palettes are looked up, and 0 is black.
        ``with_pixels`` gives the same file with others, and ``as_float`` with float32.
    axes : str
        The letters for ``denoise``; by default YX for grey, and YXS with colour or alpha.
    nodata, mosaic
        The value of missing data and the Bayer pattern, if the file declares them.
    calibration : Calibration or None
        The pixel size, time step and channel names, from an instrument's own format.
    others : tuple of ImageFile
        The file's further series.

    Examples
    --------
    >>> ImageFile(np.zeros((90, 48, 64), np.uint16), axes="TYX").sizes
    {'T': 90, 'Y': 48, 'X': 64}
    """

    pixels: Any = field(repr=False)
    """An array, or from ``open_image`` a ``Stack``. As stored, not turned; but samples come last,
    palettes are looked up, and 0 is black."""
    metadata: Metadata = field(default_factory=Metadata)
    format: str | None = None
    axes: str = ""
    """The letters for ``denoise``; by default YX for grey, and YXS with colour or alpha."""
    bits: int | None = None
    """Bits per sample, if fewer than the type's: 12-bit counts run up to 4095 in a uint16."""
    step: float | None = None
    """For floats that are stored as scaled integers, the distance between two such values."""
    nodata: float | None = None
    """The value in ``pixels`` that the file declares to mean "no data"; it may be NaN."""
    mosaic: str | None = None
    """The colour filter pattern that the file declares, row by row as stored, such as "RGGB"."""
    calibration: Calibration | None = None
    """Pixel size, time step and channel names. With one, a new TIFF is an OME-TIFF."""
    premultiplied: bool = False
    inks: bool = False
    """Whether the channels of the last axis are CMYK."""
    alpha_channels: tuple[int, ...] = ()
    """Which channels of a last axis C are transparency."""
    role: Literal["picture", "reduced", "ancillary"] = "picture"
    """A thumbnail is reduced. Ancillary data, such as variances and masks, is never denoised."""
    name: str = ""
    """What the file calls the series."""
    history: tuple[str, ...] = field(default=(), repr=False)
    """What ``with_history`` has added."""
    others: tuple["ImageFile", ...] = field(default=(), repr=False)
    storage: Any = field(default=None, repr=False)
    """The format's own record of how the pixels were stored."""
    private: tuple[str, ...] = field(default=(), repr=False)
    """Names of the parts that only the file's own format can hold."""
    derived: tuple[str, ...] = field(default=(), repr=False)
    """Names of the parts, such as previews, that would not match new pixels."""
    original: Original | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.axes:
            object.__setattr__(self, "axes", "YXS"[: self.pixels.ndim])

    @property
    def series(self) -> tuple["ImageFile", ...]:
        """This series and the others, in the order of ``read_image``'s numbers."""
        return (replace(self, others=()), *self.others)

    @property
    def is_picture(self) -> bool:
        """Whether it is one grey or RGB picture, with or without alpha."""
        return self.axes in ("YX", "YXS")

    @property
    def samples(self) -> int:
        """How many values a pixel of one plane has: 1 for grey, 3 for RGB, 4 for RGBA or CMYK."""
        return self.pixels.shape[-1] if self.axes[-1] in "SC" else 1

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis."""
        return dict(zip(self.axes, self.pixels.shape, strict=True))

    @property
    def orientation(self) -> int:
        """How the pixels are to be turned for display, as EXIF's 1 to 8."""
        return self.metadata.orientation

    @property
    def depth(self) -> str:
        """The samples in words, such as "16-bit signed"."""
        dtype = self.pixels.dtype
        bits = 1 if dtype.kind == "b" else self.bits or 8 * dtype.itemsize
        return f"{bits}-bit" + {"i": " signed", "f": " float"}.get(dtype.kind, "")

    @property
    def summary(self) -> str:
        """The file in words, such as "TIFF, 640 × 480, 16-bit grey, 90 time points"."""
        width, height = (self.sizes[letter] for letter in ("YX" if self.orientation > 4 else "XY"))
        kinds = ("grey", "grey with alpha", "colour", "colour with alpha")
        kind = "CMYK" if self.inks else kinds[self.sizes.get("S", 1) - 1]
        planes = " × ".join(
            f"{length} {AXIS_NAMES.get(letter, 'plane')}s"
            for letter, length in zip(self.axes, self.pixels.shape, strict=True)
            if letter not in ("YXC" if self.inks else "YXS")
        )
        parts = [self.format or "Array", f"{width} × {height}", f"{self.depth} {kind}", planes]
        parts.append(f"the first of {len(self.others) + 1} series" if self.others else "")
        return ", ".join(filter(None, parts))

    def with_pixels(self, pixels: ArrayLike | Stack) -> "ImageFile":
        """The same file with other pixels. They go through ``fit``."""
        new = pixels if isinstance(pixels, Stack) else as_image(pixels)
        if self.bits or self.premultiplied or self.alpha_channels:
            is_lazy = isinstance(new, Stack) and new.shape == self.pixels.shape
            new = (
                self._fit_lazily(new)
                if is_lazy
                else self.fit(np.asarray(new), np.asarray(self.pixels))
            )
        file = replace(self, pixels=new, bits=self.bits if new.dtype == self.pixels.dtype else None)
        if new.ndim != len(self.axes):
            return replace(file, axes="", inks=False, alpha_channels=())
        return file

    def with_history(self, lines: Iterable[str]) -> "ImageFile":
        """The same file, with lines that say what was done to the pixels of this series.

        If the pixels have changed, FITS keeps them as HISTORY cards and OME-TIFF as an annotation.
        """
        return replace(
            self, history=(*self.history, *([lines] if isinstance(lines, str) else lines))
        )

    def as_float(self) -> "ImageFile":
        """This series with float32 pixels in the same units, to be stored as floats."""
        old, dtype = self.pixels, np.dtype(np.float32)

        def convert(values: Image) -> Image:
            return cast(values, dtype) if values.dtype == np.float64 else values.astype(dtype)

        def read(numbers: Sequence[int]) -> Frames:
            with old.frames(numbers) as frames:
                yield from map(convert, frames)

        if old.dtype == dtype:
            pixels = old
        else:
            pixels = (
                replace(old, dtype=dtype, read=read) if isinstance(old, Stack) else convert(old)
            )
        nodata = self.nodata and convert(np.array(float(self.nodata))).item()
        return replace(self, pixels=pixels, bits=None, step=None, nodata=nodata)

    def fit(self, new: Image, old: Image) -> Image:
        """New pixels, or a frame of them, within what the file can mean.

        12 bits end at 4095, a premultiplied colour is no brighter than its alpha, and alpha
        among inks or channels is as it was.
        """
        if new.dtype != old.dtype:
            return new
        if self.bits:
            new = np.minimum(new, 2**self.bits - 1)
        if self.premultiplied and new.dtype.kind == "u" and new.shape == old.shape:
            new = np.minimum(new, np.maximum(new[..., -1:], old))
        if self.alpha_channels and new.shape == old.shape:
            new = np.where(np.isin(range(new.shape[-1]), self.alpha_channels), old, new)
        return new

    def _fit_lazily(self, new: Any) -> Stack:
        old = Stack.of(self.pixels, new.depth)

        def read(numbers: Sequence[int]) -> Frames:
            with new.frames(numbers) as frames, old.frames(numbers) as originals:
                yield from map(self.fit, frames, originals)

        return replace(new, read=read)

    def fingerprint(self) -> object:
        """Tells whether the pixels or the metadata have changed, even in place."""
        about = (self.pixels.shape, self.pixels.dtype, self.axes, self.step, self.metadata)
        if isinstance(self.pixels, Stack):
            return about, self.pixels
        return about, hashlib.sha256(np.ascontiguousarray(self.pixels).data).digest()

    def is_untouched(self) -> bool:
        """Whether this series is as it was read."""
        return self.original is not None and self.original.fingerprint == self.fingerprint()

    def source(self) -> IO[bytes] | None:
        """The bytes that it was read from, if it still has all their series."""
        data = self.original.data if self.original else None
        same_file = all(each.original and each.original.data is data for each in self.others)
        if not (self.original and same_file and self.original.series == len(self.series)):
            return None
        return NamedBytes(data, self.original.name) if isinstance(data, bytes) else data
