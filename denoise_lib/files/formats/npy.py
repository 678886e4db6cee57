"""NumPy's own file. It does not say what its axes are, and nothing in it is unpickled."""

from typing import IO

import numpy as np
from numpy.lib import format as npy

from denoise_lib.files.formats.base import Format, left_out
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import each_plane, stored_planes


def _read(stream: IO[bytes]) -> list[ImageFile]:
    is_short = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
    shape, is_fortran, stored = read_header(stream)
    plane = "YXS" if len(shape) > 2 and shape[-1] in (3, 4) else "YX"
    depth, start = len(shape) - len(plane), stream.tell()
    if is_fortran:  # no plane is in one piece
        pixels = np.asarray(stored_planes(stream, start, shape[::-1], stored, len(shape) - 2)).T
        return [ImageFile(pixels, axes="Q" * depth + plane, storage=(stored, True))]
    stack = stored_planes(stream, start, shape, stored, depth)
    return [ImageFile(stack, axes="Q" * depth + plane, storage=(stored, False))]


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    old, is_fortran = file.storage or (file.pixels.dtype, False)
    stored = file.pixels.dtype.newbyteorder(old.byteorder)
    shape = tuple(map(int, file.pixels.shape))
    npy.write_array_header_1_0(
        stream, {"descr": npy.dtype_to_descr(stored), "fortran_order": is_fortran, "shape": shape}
    )
    pixels = np.asarray(file.pixels).T if is_fortran else file.pixels
    for plane in each_plane(pixels, getattr(pixels, "depth", pixels.ndim - 2)):
        stream.write(plane.astype(stored, copy=False).tobytes())
    return left_out(file.metadata.parts())


NPY = Format(
    "NumPy",
    (".npy",),
    rb"\x93NUMPY",
    _read,
    _write,
    stacks=True,
    several=False,
    counts=True,
    turns=False,
)
