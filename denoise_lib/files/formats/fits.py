"""FITS. astropy reads and builds the headers; all but the changed images is copied as it is."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from denoise_lib.core.arrays import Image, cast
from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.formats import fits_cards, fits_checksum
from denoise_lib.files.formats.base import (
    Format,
    Refusal,
    check_size,
    copy_span,
    left_out,
    read_span,
)
from denoise_lib.files.formats.image_file import ImageFile

STORED_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


@dataclass(frozen=True)
class Coding:
    """How a header's BITPIX, BSCALE, BZERO and BLANK turn stored numbers into values."""

    stored: np.dtype
    scale: float
    zero: float
    blank: int | None

    @classmethod
    def of(cls, header: Any) -> "Coding":
        """The coding that a header states."""
        stored = np.dtype(STORED_TYPES[header["BITPIX"]])
        blank = header.get("BLANK") if stored.kind != "f" else None
        return cls(stored, header.get("BSCALE", 1), header.get("BZERO", 0), blank)

    @property
    def dtype(self) -> np.dtype:
        """The type of the values. An offset of half the range swaps signed and unsigned."""
        size, is_signed = self.stored.itemsize, self.stored.kind == "i"
        if self.scale == 1 and self.blank is None:
            if self.zero == 0:
                return self.stored.newbyteorder("=")
            if self.stored.kind != "f" and self.zero == (
                2 ** (8 * size - 1) if is_signed else -128
            ):
                return np.dtype(f"{'u' if is_signed else 'i'}{size}")
        is_exact = size <= 2 and abs(self.zero) < 2**20 * abs(self.scale)
        return np.dtype("f4" if is_exact else "f8")

    @property
    def step(self) -> float | None:
        """The distance between two values, if they are floats that integers stand for."""
        return abs(self.scale) if self.dtype.kind == "f" and self.stored.kind != "f" else None

    def decode(self, numbers: Image) -> Image:
        """The values."""
        if self.dtype.kind != "f" or self.dtype == self.stored.newbyteorder("="):
            return numbers.astype(self.dtype) + self.dtype.type(self.zero)  # wraps, as it should
        values = (numbers * np.float64(self.scale) + self.zero).astype(self.dtype)
        return values if self.blank is None else np.where(numbers == self.blank, np.nan, values)

    def encode(self, values: Image) -> Image:
        """The numbers to store."""
        if self.dtype.kind != "f" or self.dtype == self.stored.newbyteorder("="):
            return (values - self.dtype.type(self.zero)).astype(self.stored)
        numbers = (values.astype(np.float64) - self.zero) / self.scale
        if self.stored.kind == "f":
            return numbers.astype(self.stored)
        stored = cast(np.nan_to_num(numbers), self.stored)
        if self.blank is not None:
            stored[stored == self.blank] = self.blank + (1 if self.blank <= 0 else -1)
            stored[np.isnan(values)] = self.blank
        return stored


@dataclass(frozen=True)
class Storage:
    """Where a unit lay in the file, and what it said."""

    start: int
    end: int
    header: bytes
    primary: bytes
    form: tuple[Any, ...]


def _units(stream: IO[bytes]) -> Iterator[tuple[Any, int, int, int]]:
    """Each header, with where it starts, where its data start, and where they end."""
    from astropy.io import fits

    start, size = 0, stream.seek(0, 2)
    while start == 0 or (start + 8 <= size and read_span(stream, start, 8) == b"XTENSION"):
        stream.seek(start)
        header = fits.Header.fromfile(stream)
        middle = stream.tell()
        if header.get("NAXIS", 0) > 1:
            check_size(header["NAXIS1"] if "TFIELDS" not in header else 1, header["NAXIS2"])
        if header.data_size < 0 or middle + header.data_size > size:
            raise EOFError("part of the data is missing")
        yield header, start, middle, middle + header.data_size_padded
        start = middle + header.data_size_padded


def _read(stream: IO[bytes]) -> list[ImageFile]:
    with warnings.catch_warnings(action="ignore"):  # about odd cards, which we only copy
        units = list(_units(stream))
        if any(header.get("ZIMAGE") for header, *_ in units):
            raise Refusal("holds a tile-compressed image. Unpack it first, with funpack.")
        images = [unit for unit in units if _shape(unit[0])]
        if not images:
            raise Refusal("holds no image: only tables, spectra or headers.")
        primary, series = bytes(read_span(stream, 0, units[0][2])), []
        roles = fits_cards.ancillary([header for header, *_ in images])
        for (header, start, middle, end), is_ancillary in zip(images, roles, strict=True):
            coding, text = Coding.of(header), bytes(read_span(stream, start, middle - start))
            pixels = _stack(stream, middle, _shape(header), coding)
            is_colour = pixels.shape[:-2] == (3,)  # programs leave BAYERPAT in what they demosaic
            mosaic = fits_cards.mosaic([header, units[0][0]], pixels.shape[-2])
            form = (pixels.shape, pixels.dtype, coding.step)
            series.append(
                ImageFile(
                    pixels,
                    axes="CYX" if is_colour else "Q" * pixels.depth + "YX",
                    step=coding.step,
                    nodata=None if coding.blank is None else math.nan,
                    mosaic=None if is_colour else mosaic,
                    role="ancillary" if is_ancillary else "picture",
                    name=str(header.get("EXTNAME", "")).upper(),
                    storage=Storage(start, end, text, primary, form),
                    private=("the FITS headers and tables",),
                )
            )
    return series


def _shape(header: Any) -> tuple[int, ...]:
    """The shape of an image, without leading axes of length 1; empty for anything else."""
    shape = [header[f"NAXIS{n}"] for n in range(header.get("NAXIS", 0), 0, -1)]
    if header.get("XTENSION", "IMAGE") != "IMAGE" or len(shape) < 2 or min(shape) < 1:
        return ()
    return (*(length for length in shape[:-2] if length > 1), *shape[-2:])


def _stack(stream: IO[bytes], start: int, shape: tuple[int, ...], coding: Coding) -> Stack:
    length = math.prod(shape[-2:]) * coding.stored.itemsize

    def read(numbers: Sequence[int]) -> Frames:
        for number in numbers:
            data = read_span(stream, start + int(number) * length, length)
            yield coding.decode(np.frombuffer(data, coding.stored).reshape(shape[-2:]))

    return Stack(shape, coding.dtype, len(shape) - 2, read)


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    source, copied = file.source(), 0
    if source is None:
        for each in file.series:
            _write_unit(stream, each)
    else:
        for each in sorted(file.series, key=lambda each: each.storage.start):
            if not each.is_untouched():
                copy_span(source, stream, copied, each.storage.start)
                _write_unit(stream, each)
                copied = each.storage.end
        copy_span(source, stream, copied)
    return left_out([part for each in file.series for part in each.metadata.parts()])


def _write_unit(stream: IO[bytes], file: ImageFile) -> None:
    start = stream.tell()
    with warnings.catch_warnings(action="ignore"):
        header, text = _header(file, is_primary=start == 0)
    coding, extremes = Coding.of(header), list[float]()
    if file.history and not file.is_untouched():
        text = fits_cards.with_history(text, file.history)
    stream.write(text)
    states_extremes = any(keyword in header for keyword in fits_cards.EXTREMES)
    with Stack.of(file.pixels, file.pixels.ndim - 2).frames() as frames:
        for frame in frames:
            stream.write((numbers := np.ascontiguousarray(coding.encode(frame))).data)
            if states_extremes:
                values = coding.decode(numbers)
                if (values := values[np.isfinite(values)]).size:
                    extremes += [values.min().item(), values.max().item()]
    stream.write(bytes(-stream.tell() % fits_cards.BLOCK_BYTES))
    if extremes:
        stream.seek(start)
        stream.write(fits_cards.with_extremes(text, (min(extremes), max(extremes))))
        stream.seek(0, 2)
    fits_checksum.update(stream, start, text)


def _header(file: ImageFile, is_primary: bool) -> tuple[Any, bytes]:
    """The old header if it still holds; otherwise its cards under a new layout."""
    from astropy.io import fits

    old: Storage | None = file.storage
    header = fits.Header.fromstring(old.header) if old else fits.Header()
    shape, dtype = file.pixels.shape, file.pixels.dtype
    if old and old.form == (shape, dtype, file.step) and is_primary == (old.start == 0):
        return header, old.header
    if old and old.form[0] == shape:  # the coordinates count the axes of length 1 too
        shape = tuple(header[f"NAXIS{n}"] for n in range(header["NAXIS"], 0, -1))
    if old and is_primary and old.start:
        header.extend(fits.Header.fromstring(old.primary), unique=True)
    for keyword in ("BSCALE", "BZERO", "BLANK"):
        header.remove(keyword, ignore_missing=True)
    kind = fits.PrimaryHDU if is_primary else fits.ImageHDU
    header = kind(np.broadcast_to(np.zeros((), dtype), shape), header).header
    if is_primary:
        header.set("EXTEND", True, after=f"NAXIS{len(shape)}")
    if file.name.isascii() and file.name.isprintable() and file.name:
        header.setdefault("EXTNAME", file.name)
    return header, header.tostring().encode()


FITS = Format(
    "FITS",
    (".fits", ".fit", ".fts"),
    rb"SIMPLE  = ",
    _read,
    _write,
    types=(*(f"{u}int{n}" for u in ("u", "") for n in (8, 16, 32, 64)), "float32", "float64"),
    samples=(1,),
    stacks=True,
    counts=True,
    turns=False,
    obstacle=lambda file: None if file.axes.endswith("YX") else "channels within a pixel",
)
