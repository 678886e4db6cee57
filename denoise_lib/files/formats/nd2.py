"""Nikon's ND2, through nd2. Each stage position is a series. It is only read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.base import Format
from denoise_lib.files.formats.calibration import Calibration, Distance
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import indexed_planes, on_disk


@contextmanager
def _read(stream: IO[bytes]) -> Iterator[list[ImageFile]]:
    from nd2 import ND2File

    with on_disk(stream) as path, ND2File(path) as reader:
        yield [_series(reader, number) for number in range(reader.sizes.get("P", 1))]


def _series(reader: Any, position: int) -> ImageFile:
    sizes = dict(reader.sizes)
    loops = {axis: size for axis, size in sizes.items() if axis not in ("C", "Y", "X", "S")}
    counts = {axis: size for axis, size in sizes.items() if axis not in ("P", "Y", "X", "S")}
    shape = (sizes.get("Y", 1), sizes.get("X", 1), 3)[: 2 + ("S" in sizes)]

    def plane(place: dict[str, int]) -> Image:
        index = [(place | {"P": position})[axis] for axis in loops]
        frame = reader.read_frame(np.ravel_multi_index(index, [*loops.values()]) if loops else 0)
        return frame.reshape(-1, *shape)[place.get("C", 0)]

    experiment = {loop.type: loop.parameters for loop in reader.experiment}
    points = getattr(experiment.get("XYPosLoop"), "points", ())
    channels = reader.metadata.channels or []
    return ImageFile(
        indexed_planes(counts, shape, reader.dtype, plane),
        axes="".join(a if a in ("T", "Z", "C") else "Q" for a in counts) + "YXS"[: len(shape)],
        name=(points[position].name or "") if position < len(points) else "",
        calibration=Calibration.of(
            _distances(channels, experiment), (each.channel.name for each in channels)
        ),
        private=("the rest of the ND2 metadata",),
    )


def _distances(channels: list[Any], experiment: dict[str, Any]) -> Iterator[Distance]:
    for volume in (each.volume for each in channels[:1]):
        stated = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        yield from ((axis, step, "µm") for axis, step, is_known in stated if is_known)
    periods = getattr(experiment.get("NETimeLoop"), "periods", [experiment.get("TimeLoop")])
    if len(periods) == 1 and periods[0]:  # as measured, or else as asked for
        yield "T", periods[0].periodDiff.avg or periods[0].periodMs, "ms"


ND2 = Format("ND2", (".nd2",), rb"\xda\xce\xbe\n", _read, None, stacks=True, library="nd2")
