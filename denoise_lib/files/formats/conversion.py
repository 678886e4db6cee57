"""Whether a format can hold a file, and what becomes of the file on its way there."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import as_image
from denoise_lib.core.axes import resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.stack import Stack
from denoise_lib.files.formats import depth, tiff
from denoise_lib.files.formats.base import Format
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.ome_zarr import OME_ZARR


def as_file(file: ImageFile | ArrayLike) -> ImageFile:
    """The form that writers expect: checked axes, native byte order, and no axis of one sample."""
    if not isinstance(file, ImageFile):
        file = ImageFile(as_image(file))
    pixels = file.pixels
    if file.axes == "YXS" and (pixels.ndim > 3 or file.samples > 4):
        raise InputError(
            f"An array of shape {pixels.shape} is not one picture, so say what its axes are: "
            'write ImageFile(pixels, axes="TYX") as a .tif.'
        )
    axes = resolve_axes(pixels.shape, file.axes)
    if isinstance(pixels, Stack):
        return file
    if axes[-1] in "SC" and pixels.shape[-1] == 1:
        pixels, axes = pixels[..., 0], axes[:-1]
    native = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    return replace(file, pixels=native, axes=axes)


def obstacle(file: ImageFile, format: Format) -> str | None:
    """What about the file is beyond the format, if anything."""
    series = _without_thumbnails(file)
    if len(series) > 1 and not (format.stacks and format.several):
        return f"{len(series)} pages or series"
    return next(filter(None, (_series_obstacle(each, format) for each in series)), None)


def _without_thumbnails(file: ImageFile) -> list[ImageFile]:
    first, *others = file.series
    return [first, *(each for each in others if each.role != "reduced")]


def _series_obstacle(file: ImageFile, format: Format) -> str | None:
    if file.inks and not format.inks:
        return "CMYK"
    if not (format.stacks or file.is_picture or (file.inks and file.pixels.shape[2:] == (4,))):
        return "separate channels" if file.axes in ("CYX", "YXC") else "a stack of planes"
    if format.types and file.pixels.dtype.name not in format.types:
        return f"{file.depth} samples"
    if (samples := file.sizes.get("S", 1)) not in format.samples and not file.inks:
        return {1: "grey pictures", 3: "colour"}.get(samples, "transparency")
    if max(file.sizes["Y"], file.sizes["X"]) > format.max_side:
        return f"more than {format.max_side:,} pixels a side"
    if file.orientation != 1 and not format.turns:
        return "an orientation"
    return format.obstacle(file)


def for_other_format(file: ImageFile, format: Format) -> tuple[ImageFile, list[str], list[str]]:
    """The file without what only its own format understands; notes; and what it has lost."""
    series, notes, converted = _without_thumbnails(file), [], []
    lost = [part for each in series for part in each.private]
    if len(series) < len(file.series):
        lost.append("the thumbnail or reduced copies")
    for each in series:
        pixels, bits = each.pixels if format.stacks else np.asarray(each.pixels), each.bits
        if bits and not format.counts:
            notes.append(f"The {bits}-bit values are stretched to fill 16 bits.")
            pixels, bits = depth.stretch(pixels, bits), None
        if each.premultiplied and pixels.dtype.kind == "u" and each.samples in (2, 4):
            pixels = depth.unmultiply(pixels)
            notes.append("The colours are no longer premultiplied by alpha.")
        plain = ImageFile(pixels, each.metadata, each.format, each.axes, bits, inks=each.inks)
        calibration = each.calibration or (tiff.calibration(each) if format is OME_ZARR else None)
        if calibration and calibration != Calibration() and format not in (tiff.TIFF, OME_ZARR):
            lost.append(tiff.CALIBRATION)
        plain = replace(plain, name=each.name, history=each.history, calibration=calibration)
        converted.append(plain)
    return replace(converted[0], others=tuple(converted[1:])), notes, lost
