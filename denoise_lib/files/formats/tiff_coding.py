"""Between the values in a TIFF page and a picture: samples last, colours looked up, 0 black."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats import depth
from denoise_lib.files.formats.base import Refusal

COLOUR_SAMPLES = {PHOTOMETRIC[name]: 1 for name in ("MINISWHITE", "MINISBLACK", "PALETTE", "MASK")}
COLOUR_SAMPLES |= {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.SEPARATED: 4, PHOTOMETRIC.CFA: 1}
COLOUR_NAMES = {6: "YCbCr", 8: "Lab", 9: "Lab", 32803: "camera raw", 34892: "camera raw"}

KEPT_COMPRESSIONS = {
    COMPRESSION[name]
    for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA", "ZSTD")
}
"""The lossless ones that tifffile can write."""

SMOOTH_STEP = 4
"""The mean difference of neighbouring colours, below which a palette is a display table."""


@dataclass(frozen=True, eq=False)
class Coding:
    """How a page's pixels are stored. The defaults are for a new file."""

    photometric: PHOTOMETRIC = PHOTOMETRIC.MINISBLACK
    extra_samples: tuple[int, ...] = ()
    bits: int | None = None
    """If fewer than the type has."""
    colormap: Image | None = None
    is_looked_up: bool = False
    """Whether the colormap gives the colours, and is not just a way to show intensities."""
    planar: bool = False
    compression: int = COMPRESSION.ADOBE_DEFLATE
    predictor: bool = False
    tile: tuple[int, int] | None = None

    @classmethod
    def of(cls, page: Any, holds_intensities: bool = False) -> "Coding":
        """The coding of a page, or a refusal."""
        is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        as_rgb = page.photometric == PHOTOMETRIC.YCBCR and is_jpeg and page.planarconfig == 1
        photometric = PHOTOMETRIC.RGB if as_rgb else page.photometric
        extra = page.samplesperpixel - COLOUR_SAMPLES.get(photometric, page.samplesperpixel + 1)
        is_dng = photometric == PHOTOMETRIC.CFA and page.parent.is_dng
        if extra < 0 or is_dng or (extra and photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.CFA)):
            kind = COLOUR_NAMES.get(photometric, "unusual")
            raise Refusal(f"has {kind} colours, which cannot be carried over. Convert it to RGB.")
        if page.dtype is None or page.dtype.kind not in "buif":
            raise Refusal("holds values that are not plain numbers. Save it as integers or floats.")
        if page.imagedepth > 1:
            raise Refusal("keeps a volume in one page. Save it with a page for each slice.")
        is_odd = page.dtype.kind == "u" and page.bitspersample in range(8 * page.dtype.itemsize)
        colormap = page.colormap if photometric == PHOTOMETRIC.PALETTE else None
        if colormap is not None and page.parent.is_imagej:
            steps = np.abs(np.diff(_palette(colormap).astype(int), axis=0))
            holds_intensities = holds_intensities or bool(steps.mean() < SMOOTH_STEP)
        unstated = EXTRASAMPLE.UNASSALPHA if page.samplesperpixel == 4 else EXTRASAMPLE.UNSPECIFIED
        return cls(
            photometric,
            (*page.extrasamples, *[unstated] * extra)[:extra],
            bits=page.bitspersample if is_odd else None,
            colormap=colormap,
            is_looked_up=colormap is not None and not holds_intensities,
            planar=page.axes[0] == "S",
            compression=page.compression,
            predictor=page.predictor > 1,
            tile=(page.tilelength, page.tilewidth) if page.is_tiled else None,
        )

    @property
    def is_widened(self) -> bool:
        """Whether new values may be more than it can hold."""
        return self.is_looked_up or (self.colormap is None and (self.bits or 8) < 8)

    @property
    def has_display_table(self) -> bool:
        """Whether it has a colormap that only says how to show the intensities."""
        return self.colormap is not None and not self.is_looked_up

    @property
    def has_channels(self) -> bool:
        """Whether the samples are more than grey or RGB with one alpha."""
        if self.photometric == PHOTOMETRIC.RGB:
            return len(self.extra_samples) > 1
        is_alpha = len(self.extra_samples) == 1 and self.extra_samples[0] != EXTRASAMPLE.UNSPECIFIED
        return self.photometric == PHOTOMETRIC.SEPARATED or len(self.extra_samples) > is_alpha

    def widened(self) -> tuple["Coding", list[str]]:
        """The coding that holds any new values, and the sentence that says so."""
        if self.is_looked_up:
            full = replace(self, photometric=PHOTOMETRIC.RGB, colormap=None, is_looked_up=False)
            return replace(full, bits=None), [depth.PALETTE_WIDENED]
        return (replace(self, bits=None), [depth.DEPTH_WIDENED]) if self.is_widened else (self, [])

    def retyped(self, old: np.dtype, new: np.dtype) -> "Coding":
        """The coding for the same picture with samples of another type."""
        if new == old:
            return self
        photometric = self.widened()[0].photometric
        is_inverted = photometric == PHOTOMETRIC.MINISWHITE and {old.kind, new.kind} & {"b", "u"}
        if is_inverted or photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK):
            photometric = PHOTOMETRIC.MINISBLACK
        plain = replace(self, bits=None, colormap=None, is_looked_up=False, predictor=False)
        return replace(plain, photometric=photometric)

    def decode(self, values: Image) -> Image:
        """The picture that a page's values stand for."""
        pixels = self._inverted(np.moveaxis(values, 0, -1) if self.planar else values)
        if self.is_looked_up and self.colormap is not None:
            return _palette(self.colormap)[
                pixels.view(np.uint8) if pixels.dtype == bool else pixels
            ]
        if self.is_widened and self.bits:
            return depth.stretch(pixels, self.bits)
        return np.ascontiguousarray(pixels)

    def encode(self, picture: Image) -> Image | None:
        """The inverse of ``decode``, or None if the picture needs a wider coding."""
        values: Image | None = picture
        if self.is_looked_up and self.colormap is not None:
            values = depth.palette_indices(picture, _palette(self.colormap))
        elif self.is_widened and self.bits:
            values = depth.narrow(picture, self.bits)
        if values is None:
            return None
        values = self._inverted(values)
        return np.moveaxis(values, -1, 0) if self.planar else values

    def arguments(self, dtype: np.dtype) -> tuple[dict[str, Any], list[str]]:
        """tifffile's arguments for encoded values, and what it cannot write as it was."""
        bits, compression, notes = self.bits, self.compression, []
        options: dict[str, Any] = {"photometric": self.photometric}
        if self.colormap is not None:
            missing = 256**dtype.itemsize - self.colormap.shape[1]
            bits, options["colormap"] = None, np.pad(self.colormap, ((0, 0), (0, missing)))
        if COLOUR_SAMPLES[self.photometric] > 1 or self.extra_samples:
            options["planarconfig"] = "separate" if self.planar else "contig"
            options["extrasamples"] = self.extra_samples or None
        if bits:
            compression = COMPRESSION.NONE  # tifffile compresses whole bytes only
        elif compression not in KEPT_COMPRESSIONS:
            compression = COMPRESSION.ADOBE_DEFLATE
        if compression != self.compression:
            how = "uncompressed" if compression == COMPRESSION.NONE else "with lossless Deflate"
            notes.append(f"Saved {how}, in place of {COMPRESSION(self.compression).name}.")
        can_predict = dtype.kind == "f" or (dtype.kind in "iu" and dtype.itemsize < 8)
        options["predictor"] = self.predictor and can_predict and compression != COMPRESSION.NONE
        tile = None if bits or not self.tile or any(n % 16 for n in self.tile) else self.tile
        return options | {"bitspersample": bits, "compression": compression, "tile": tile}, notes

    def _inverted(self, pixels: Image) -> Image:
        """Black and white swapped, if 0 is white. Signed and float values have no white."""
        if self.photometric != PHOTOMETRIC.MINISWHITE or pixels.dtype.kind not in "bu":
            return pixels
        inverted = pixels.copy()
        grey = np.atleast_3d(inverted)[..., 0]
        grey[:] = 2**self.bits - 1 - grey if self.bits else ~grey
        return inverted


def _palette(colormap: Image) -> Image:
    """TIFF's three rows of 16-bit values as 8-bit colours. Some old writers stored 8 bits."""
    return (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
