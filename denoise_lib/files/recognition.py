"""The list of formats, and how a file's first bytes and its name tell which it is."""

import re
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from denoise_lib.core.errors import FileError
from denoise_lib.files import stores
from denoise_lib.files.formats import unread
from denoise_lib.files.formats.base import GZIP, Format
from denoise_lib.files.formats.bmp import BMP
from denoise_lib.files.formats.czi import CZI
from denoise_lib.files.formats.fits import FITS
from denoise_lib.files.formats.heif import AVIF, HEIC
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.lif import LIF
from denoise_lib.files.formats.mrc import MRC
from denoise_lib.files.formats.nd2 import ND2
from denoise_lib.files.formats.nifti import NIFTI
from denoise_lib.files.formats.npy import NPY
from denoise_lib.files.formats.ome_zarr import OME_ZARR
from denoise_lib.files.formats.pillow import JPEG, WEBP
from denoise_lib.files.formats.png import PNG
from denoise_lib.files.formats.pnm import PNM
from denoise_lib.files.formats.tiff import TIFF

PICTURES = (PNG, JPEG, TIFF, WEBP, BMP, PNM, FITS, AVIF, HEIC)
FORMATS = {each.name: each for each in (*PICTURES, NPY, CZI, ND2, LIF, NIFTI, MRC, OME_ZARR)}
BY_SUFFIX = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}
IMAGE_SUFFIXES = tuple(suffix for format in PICTURES for suffix in format.suffixes)
"""Those of the formats that a folder of pictures is searched for."""
CONVERTED = ".ome.tif"
"""What a format that is only read comes back as."""
SIGNATURE_BYTES = 1024


def output_name(file: ImageFile, name: str) -> str:
    """``name``, with a suffix added if it does not fit the file's own format."""
    own = FORMATS[file.format or PNG.name]
    if not own.write or own is OME_ZARR:
        return name if suffix_of(name) in TIFF.suffixes else _stem(name, own) + CONVERTED
    return name if suffix_of(name) in own.suffixes else name + own.suffixes[0]


def default_name(source: Path) -> str:
    """What a result is called in a folder: as its source, unless that cannot name it."""
    if stores.is_store(source):
        return source.name if stores.names_store(source) else source.name + stores.SUFFIX
    format = BY_SUFFIX.get(suffix_of(source.name))
    with suppress(OSError):
        format = _recognise(_start(source)) if source.is_file() else format
    return _stem(source.name, format) + CONVERTED if format and not format.write else source.name


def is_image(path: Path) -> bool:
    """Whether the file starts as an image does, even one that is not read."""
    start = _start(path)
    return bool(_recognise(start) or unread.kind_of("", _unpacked(start)))


def has_image_suffix(path: Path) -> bool:
    """Whether it is named as an image is, even one that is not read."""
    return suffix_of(path.name) in BY_SUFFIX or bool(unread.kind_of(suffix_of(path.name)))


def format_of(source: IO[bytes] | Path, name: str) -> Format:
    """That of a stream or a store, which errors are to call ``name``."""
    if isinstance(source, Path):
        return OME_ZARR
    if not (start := source.read(SIGNATURE_BYTES)):
        raise FileError(f"{name} is empty.")
    source.seek(0)
    if format := _recognise(start):
        return format
    if kind := unread.kind_of(suffix_of(name), _unpacked(start)):
        raise FileError(f"{name} is {kind} file, which is not read. Convert it to TIFF.")
    raise FileError(f"{name} is not an image in a known format ({', '.join(FORMATS)}).")


def check_installed(name: str, format: Format) -> None:
    """Say how to install a format's library, if it is absent."""
    if format.library and not find_spec(format.library):
        extra = "heic" if format is HEIC else "instruments"
        raise FileError(
            f"{name} needs {format.library}, which comes with the extra {extra!r}. "
            f'In the folder of Denoise Lab, run: pip install ".[{extra}]"'
            + " (with Python 3.13 or earlier, and not on an Intel Mac)"
            * (format is CZI)
        )


def suffix_of(name: str) -> str:
    """In small letters."""
    return ".nii.gz" if name.lower().endswith(".nii.gz") else Path(name).suffix.lower()


def _stem(name: str, format: Format) -> str:
    is_own = suffix_of(name) in format.suffixes
    return name[: -len(suffix_of(name))].removesuffix(".ome") if is_own else name


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(SIGNATURE_BYTES)


def _unpacked(start: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, SIGNATURE_BYTES)
    return start


def _recognise(start: bytes) -> Format | None:
    """Of the formats, only NIfTI comes in gzip."""
    formats = [NIFTI] if start.startswith(GZIP) and _unpacked(start) != start else FORMATS.values()
    return next((f for f in formats if re.match(f.signature, _unpacked(start), re.DOTALL)), None)
