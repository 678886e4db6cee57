"""MRC. mrcfile interprets the header, which is kept but for the type and the statistics."""

import math
import struct
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from denoise_lib.files.formats.base import Format, needs_its_header, read_span
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import each_plane, stored_planes

IMOD_STAMP, IMOD_PLACE, IMOD_SIGNED = 1146047817, 152, 1


@dataclass(frozen=True)
class Storage:
    """All that is not pixels."""

    shape: tuple[int, ...]
    dtype: np.dtype
    before: bytes
    after: bytes


def _header(data: bytes) -> Any:
    from mrcfile.dtypes import HEADER_DTYPE

    order = ">" if data[212] == 0x11 else "<"  # the machine stamp, which some programs leave empty
    return np.frombuffer(bytearray(data), HEADER_DTYPE.newbyteorder(order), 1).view(np.recarray)[0]


def _read(stream: IO[bytes]) -> list[ImageFile]:
    from mrcfile import utils

    header = _header(block := bytes(read_span(stream, 0, 1024)))
    order = header.dtype["mode"].byteorder
    stored = utils.dtype_from_mode(header.mode).newbyteorder(order)
    stamp, flags = struct.unpack_from(order + "2i", block, IMOD_PLACE)
    if header.mode == 0 and (not flags & IMOD_SIGNED if stamp == IMOD_STAMP else header.dmax > 127):
        stored = np.dtype(np.uint8)  # the standard's bytes are signed, but not every program's
    shape = tuple(n for n in utils.data_shape_from_header(header)[:-2] if n != 1)
    shape, start = (*shape, int(header.ny), int(header.nx)), len(block) + int(header.nsymbt)
    stack = stored_planes(stream, start, shape, stored, len(shape) - 2)
    end = start + stack.nbytes
    before, after = read_span(stream, 0, start), read_span(stream, end, stream.seek(0, 2) - end)
    cell = [header.cella[axis] / max(header[f"m{axis}"], 1) for axis in "xyz"]
    stored_axes = zip("XYZ", (header.mapc, header.mapr, header.maps), strict=True)
    file = ImageFile(
        stack,
        axes="QZYX"[-len(shape) :],
        calibration=Calibration.of((a, cell[n - 1], "Å") for a, n in stored_axes if 0 < n < 4),
        storage=Storage(shape, stack.dtype, bytes(before), bytes(after)),
        private=("the MRC header",),
    )
    return [file]


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    from mrcfile import utils

    old: Storage = file.storage
    header = _header(old.before[:1024])
    if file.pixels.dtype != old.dtype:
        header.mode = utils.mode_from_dtype(file.pixels.dtype)
    stored = file.pixels.dtype.newbyteorder(header.dtype["mode"].byteorder)
    stream.write(old.before)
    figures = []
    for plane in each_plane(file.pixels, file.pixels.ndim - 2):
        stream.write(plane.astype(stored, copy=False).tobytes())
        figures.append([plane.min(), plane.max(), plane.mean(dtype=float), plane.var(dtype=float)])
    stream.write(old.after)
    lows, highs, means, variances = np.array(figures, float).T
    header.dmin, header.dmax, header.dmean = lows.min(), highs.max(), means.mean()
    header.rms = math.sqrt(variances.mean() + means.var())
    stream.seek(0)
    stream.write(header.tobytes())
    return []


def _obstacle(file: ImageFile) -> str | None:
    if file.pixels.dtype == np.uint8 and getattr(file.storage, "dtype", None) != np.uint8:
        return "unsigned bytes"
    return needs_its_header(file, Storage)


MRC = Format(
    "MRC",
    (".mrc", ".mrcs"),
    rb".{208}MAP[ \0]",
    _read,
    _write,
    types=("int8", "uint8", "int16", "uint16", "float16", "float32"),
    stacks=True,
    several=False,
    obstacle=_obstacle,
    library="mrcfile",
)
