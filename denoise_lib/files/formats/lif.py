"""Leica's LIF, through liffile. Each image, or group of tiles that touch, is a series."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from xml.etree.ElementTree import Element

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.base import Format, Refusal
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import indexed_planes
from denoise_lib.files.formats.stitching import Montage, apart, montages

AXES = {"T": "T", "Z": "Z", "C": "C", "S": "S", "λ": "E", "Λ": "E"}
"""OME calls a wavelength E."""


@contextmanager
def _read(stream: IO[bytes]) -> Iterator[list[ImageFile]]:
    from liffile import LifFile

    size = stream.seek(0, 2)
    stream.seek(0)
    with LifFile(stream) as reader:
        if any(image.is_flim for image in reader.images):
            raise Refusal("holds raw FLIM data, which is not read. Export its images as OME-TIFF.")
        blocks = (image.memory_block for image in reader.images)
        if any(block.offset + block.size > size for block in blocks):
            raise EOFError("part of the pixels is missing")
        yield [_series(image, tiles) for image in reader.images for tiles in _montages(image)]


def _montages(image: Any) -> list[Montage]:
    """Tiles stay apart unless the file gives the pixels' size, and a place for each."""
    sizes, count = image.frames.frame_sizes, image.sizes.get("M", 1)
    shape, scan = tuple(sizes.values()), image.tilescan if count > 1 else None
    along = [image.coords.get(axis, ()) for axis in "YX" if axis in sizes]
    steps = [abs(at[-1] - at[0]) / (len(at) - 1) for at in along if len(at) > 1]
    if scan is None or len(scan.tiles) != count or len(steps) < 2 or not all(steps):
        return apart(range(count), shape)
    stage = np.column_stack([scan.tiles["pos_y"], scan.tiles["pos_x"]])
    signs = np.where([scan.flip_y, scan.flip_x], -1, 1)
    # Swapped and then flipped, as in Bio-Formats.
    return list(montages((stage[:, ::-1] if scan.swap_xy else stage) * signs / steps, shape))


def _series(image: Any, tiles: Montage) -> ImageFile:
    """A plane's rows and columns are Y and X to us, also in an XZ scan."""
    inner = image.frames.frame_sizes
    rows, columns = (axis for axis in inner if axis != "S")
    counts = {axis: n for axis, n in image.sizes.items() if axis not in (*inner, "M")}
    letters = AXES | {"Y": "Z", "X": "Z", rows: "Y", columns: "X"}
    steps = [
        (letters.get(axis, "Q"), (at[-1] - at[0]) / (len(at) - 1), "s" if axis == "T" else "m")
        for axis, at in image.coords.items()
        if axis in ("T", "Z", "Y", "X") and len(at) > 1
        if axis != "T" or axis in counts  # time may run down a line scan's rows
    ]
    (first, *more), count = tiles.corners, image.sizes.get("M", 1)

    def plane(place: dict[str, int]) -> Image:
        return tiles.plane(lambda n: image.frame(**place, **({"M": n} if count > 1 else {})))

    part = f", tile {first + 1}" + f" and {len(more)} more" * bool(more)
    hidden = ("the later tile's pixels wherever tiles overlap",) if more else ()
    return ImageFile(
        indexed_planes(counts, tiles.shape, image.dtype, plane),
        axes="".join(letters.get(axis, "Q") for axis in (*counts, *inner)),
        name=image.name + part * (len(tiles.corners) < count),
        calibration=Calibration.of(steps, _dyes(image.xml_element)),
        private=(*hidden, "the rest of the LIF metadata"),
    )


def _dyes(xml: Element) -> Iterator[str]:
    """Those of a confocal's active detectors, in the order of acquisition."""
    settings = xml.findall(".//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    for setting in settings or xml.findall(".//ATLConfocalSettingDefinition")[:1]:
        dyes = {band.get("Channel"): band.get("DyeName", "") for band in setting.iter("MultiBand")}
        for detector in setting.iterfind(".//Detector[@IsActive='1']"):
            yield dyes.get(detector.get("Channel"), "").removeprefix("Leica/")


LIF = Format("LIF", (".lif",), rb"p\0\0\0....\*", _read, None, stacks=True, library="liffile")
