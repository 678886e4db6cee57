"""A new OME-TIFF, for series that come calibrated from another format."""

import math
from collections.abc import Sequence
from typing import IO, Any

from tifffile import OmeXml, OmeXmlError, TiffWriter

from denoise_lib.files.formats import ome
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import each_plane

BIG_BYTES = 2**31


def can_hold(file: ImageFile) -> bool:
    """Whether OME has the type, and a place for each axis."""
    if not file.axes.endswith(("YX", "YXS")):
        return False
    depth = file.axes.index("Y")
    planes = math.prod(file.pixels.shape[:depth])
    stored = (planes, 1, 1, file.sizes["Y"], file.sizes["X"], file.samples)
    try:
        OmeXml().addimage(file.pixels.dtype, file.pixels.shape, stored, axes=file.axes)
    except (OmeXmlError, ValueError):
        return False
    return True


def write(stream: IO[bytes], series: Sequence[ImageFile]) -> None:
    """A plane at a time, with Deflate."""
    is_big = sum(each.pixels.nbytes for each in series) > BIG_BYTES
    with TiffWriter(stream, bigtiff=is_big, ome=True) as writer:
        for each in series:
            writer.write(
                each_plane(each.pixels, each.axes.index("Y")),
                shape=each.pixels.shape,
                dtype=each.pixels.dtype,
                photometric="rgb" if each.samples > 2 else "minisblack",
                planarconfig="contig" if each.samples > 1 else None,
                compression="zlib",
                metadata=_metadata(each),
            )


def _metadata(file: ImageFile) -> dict[str, Any]:
    def plain(text: str) -> str:
        return ome.NOT_XML.sub("?", text)

    calibration = file.calibration or Calibration()
    metadata: dict[str, Any] = {"axes": file.axes} | (
        {"Name": plain(file.name)} if file.name else {}
    )
    for axis, step in calibration.steps.items():
        key, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", "µm")
        metadata |= {key: step, f"{key}Unit": unit} if axis in file.axes else {}
    if names := calibration.names(file.sizes.get("C", 1)):
        metadata["Channel"] = {"Name": list(map(plain, names))}
    if file.history:
        lines = plain("\n".join(file.history))
        metadata["CommentAnnotation"] = {"Namespace": ome.HISTORY_NAMESPACE, "Value": lines}
    return metadata
