"""Leica's LIF, through liffile. Each image or tile is a series. It is only read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from xml.etree.ElementTree import Element

from denoise_lib.files.formats.base import Format, Refusal
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import indexed_planes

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
        yield [_series(i, tile) for i in reader.images for tile in range(i.sizes.get("M", 1))]


def _series(image: Any, tile: int) -> ImageFile:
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
    fixed = {"M": tile} if "M" in image.sizes else {}
    return ImageFile(
        indexed_planes(
            counts, tuple(inner.values()), image.dtype, lambda place: image.frame(**place, **fixed)
        ),
        axes="".join(letters.get(axis, "Q") for axis in (*counts, *inner)),
        name=f"{image.name}, tile {tile + 1}" if fixed else image.name,
        calibration=Calibration.of(steps, _dyes(image.xml_element)),
        private=("the rest of the LIF metadata",),
    )


def _dyes(xml: Element) -> Iterator[str]:
    """Those of a confocal's active detectors, in the order of acquisition."""
    settings = xml.findall(".//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    for setting in settings or xml.findall(".//ATLConfocalSettingDefinition")[:1]:
        dyes = {band.get("Channel"): band.get("DyeName", "") for band in setting.iter("MultiBand")}
        for detector in setting.iterfind(".//Detector[@IsActive='1']"):
            yield dyes.get(detector.get("Channel"), "").removeprefix("Leica/")


LIF = Format("LIF", (".lif",), rb"p\0\0\0....\*", _read, None, stacks=True, library="liffile")
