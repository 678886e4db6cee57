"""NIfTI 1 and 2, in one file. nibabel interprets the header, which is kept with its extensions."""

import gzip
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files.formats.base import COPY_BYTES, GZIP, Format, check_size, needs_its_header
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import each_plane, stored_planes

NOT_INTENSITIES = range(1002, 1012)
"""The intents of labels, vectors, matrices and meshes."""
HEADER_BYTES = 540


@dataclass(frozen=True)
class Storage:
    """The header with its extensions, and the pixels that it describes."""

    shape: tuple[int, ...]
    coding: tuple[np.dtype, float | None]
    before: bytes
    is_packed: bool


def _header(data: bytes) -> Any:
    from nibabel import Nifti1Header, Nifti2Header

    kind = Nifti2Header if data[4:7] == b"n+2" else Nifti1Header
    return kind(data[: kind.sizeof_hdr], check=False)


@contextmanager
def _read(stream: IO[bytes]) -> Iterator[list[ImageFile]]:
    is_packed = stream.read(len(GZIP)) == GZIP
    stream.seek(0)
    with ExitStack() as opened:
        source: Any = opened.enter_context(gzip.open(stream)) if is_packed else stream
        header = _header(source.read(HEADER_BYTES))
        sizes = [*map(int, header.get_data_shape()), 1]
        check_size(*sizes[:2])
        letters = dict(enumerate("XYZT"))
        kept = [n for n in reversed(range(len(sizes))) if n < 2 or sizes[n] != 1]
        shape, stored = tuple(sizes[n] for n in kept), header.get_data_dtype()
        start = max(header.get_data_offset(), header.single_vox_offset)
        if is_packed:  # gzip cannot step back, so it is unpacked once
            stream = opened.enter_context(TemporaryFile())
            _unpack(source, stream, start + math.prod(shape) * stored.itemsize)
        stack = stored_planes(stream, start, shape, stored, len(shape) - 2)
        slope, offset = header.get_slope_inter()
        is_scaled = (slope or 1, offset or 0) != (1, 0)
        stack = _scaled(stack, slope, offset) if is_scaled else stack
        step = abs(slope) if is_scaled and stored.kind != "f" else None
        space, time = header.get_xyzt_units()
        zooms = zip("XYZT", header.get_zooms(), [space] * 3 + [time], strict=False)
        stream.seek(0)
        yield [
            ImageFile(
                stack,
                axes="".join(letters.get(n, "Q") for n in kept),
                step=step,
                role="ancillary" if int(header["intent_code"]) in NOT_INTENSITIES else "picture",
                calibration=Calibration.of(zooms),
                storage=Storage(shape, (stack.dtype, step), stream.read(start), is_packed),
                private=("the NIfTI header",),
            )
        ]


def _unpack(packed: IO[bytes], target: IO[bytes], length: int) -> None:
    packed.seek(0)
    while target.tell() <= length and (data := packed.read(COPY_BYTES)):  # its checksum comes last
        target.write(data)


def _scaled(stack: Stack, slope: float, offset: float) -> Stack:
    def read(numbers: Sequence[int]) -> Frames:
        return (frame.astype(np.float64) * slope + offset for frame in stack.read(numbers))

    return replace(stack, dtype=np.dtype(np.float64), read=read)


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    old: Storage = file.storage
    header = _header(old.before)
    if (file.pixels.dtype, file.step) != old.coding:
        header.set_data_dtype(file.pixels.dtype)
        header.set_slope_inter(1, 0)
    (slope, offset), stored = header.get_slope_inter(), header.get_data_dtype()
    with gzip.GzipFile("", "wb", 6, stream, 0) if _packs(name) else nullcontext(stream) as target:
        target.write(header.binaryblock + old.before[header.sizeof_hdr :])
        for plane in each_plane(file.pixels, file.pixels.ndim - 2):
            if (slope or 1, offset or 0) != (1, 0):
                plane = (plane - offset) / slope
                if stored.kind != "f":
                    plane = np.rint(plane).clip(np.iinfo(stored).min, np.iinfo(stored).max)
            target.write(plane.astype(stored, copy=False).tobytes())
    return []


def _packs(name: str) -> bool:
    return name.lower().endswith(".gz")


NIFTI = Format(
    "NIfTI",
    (".nii", ".nii.gz"),
    rb".{344}n\+1\0|.{4}n\+2\0",
    _read,
    _write,
    types=(*(f"{u}int{n}" for u in ("u", "") for n in (8, 16, 32, 64)), "float32", "float64"),
    stacks=True,
    several=False,
    obstacle=lambda file: needs_its_header(file, Storage),
    can_copy=lambda file, name: file.storage.is_packed == _packs(name),
    library="nibabel",
)
