"""TIFF. tifffile codes the pixels; the tags that do not describe their storage are copied."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffWriter

from denoise_lib.files.formats import (
    exif,
    ome,
    ome_tiff,
    previews,
    tiff_tags,
    tiff_update,
    tiff_values,
)
from denoise_lib.files.formats.base import Format, Refusal, left_out
from denoise_lib.files.formats.calibration import Calibration, Distance
from denoise_lib.files.formats.exif import Dialect, Directory, Tag
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.metadata import DESCRIPTION, Metadata
from denoise_lib.files.formats.planes import each_plane
from denoise_lib.files.formats.tiff_coding import COLOUR_SAMPLES, Coding
from denoise_lib.files.formats.tiff_frames import Framing
from denoise_lib.files.formats.tiff_pages import find_series, header_of, open_tiff
from denoise_lib.files.formats.tiff_surplus import surplus

POSITIONAL = {
    "lsm": "a Zeiss LSM",
    "stk": "a MetaMorph",
    "sis": "an Olympus SIS",
    "ndpi": "an NDPI",
}
"""Their own tags point to places in the file, so that nothing in it may move."""

CALIBRATION = "the pixel size, time step and channel names"

IMAGEJ_GREY, IMAGEJ_COLOUR = "BHhf", "BH"
"""The types that ImageJ's format has."""


@dataclass(frozen=True)
class Storage:
    """How a series was stored. The defaults are for a new file."""

    number: int = 0
    """Its place among those that ``find_series`` gives."""
    form: tuple[Any, ...] = ((), "", None)
    """The shape, axes and type of the pixels that all this applies to."""
    metadata: Metadata | None = None
    dialect: Dialect = field(default_factory=Dialect)
    coding: Coding = field(default_factory=Coding)
    is_described: bool = False
    """Whether the description of its first page is what gave it its shape."""
    ome_header: str | None = None
    tags: Directory = field(default_factory=dict)
    """Those of its first page that only a TIFF can hold."""
    unmovable: tuple[str, ...] = ()
    """Names of the tags that a series written anew has to do without."""
    labels: Sequence[str] = ()
    """ImageJ's, one for each plane."""


def channel_names(file: ImageFile) -> list[str]:
    """What a file calls the channels of a series, if it names them."""
    storage, count = file.storage, file.sizes.get("C")
    if count and file.calibration:
        return list(file.calibration.names(count))
    if not (count and isinstance(storage, Storage)):
        return []
    if storage.ome_header:
        names = ome.Header(storage.ome_header).channel_names(storage.number)
    else:
        names = list(storage.labels[:count])
        if storage.labels != names * (len(storage.labels) // count):  # they name planes instead
            return []
    return names if len(names) == count else []


def calibration(file: ImageFile) -> Calibration:
    """What an OME or ImageJ header states."""
    storage, description = file.storage, dict(file.metadata.text).get("Description", "")
    if isinstance(storage, Storage) and storage.ome_header:
        header = ome.Header(storage.ome_header)
        return Calibration.of(
            header.distances(storage.number), header.channel_names(storage.number)
        )
    if not description.startswith("ImageJ="):
        return Calibration()
    stated = dict(line.partition("=")[::2] for line in description.split("\n"))
    unit, per_unit = stated.get("unit"), file.metadata.resolution
    distances: list[Distance] = [
        ("Z", stated.get("spacing"), stated.get("zunit", unit)),
        ("T", stated.get("finterval"), stated.get("tunit", "s")),
    ]
    if per_unit:
        distances += [("X", float(1 / per_unit.x), unit), ("Y", float(1 / per_unit.y), unit)]
    return Calibration.of(distances, channel_names(file))


def _form(file: ImageFile) -> tuple[Any, ...]:
    return file.pixels.shape, file.axes, file.pixels.dtype


def _read(stream: IO[bytes]) -> list[ImageFile]:
    tiff = open_tiff(stream)
    framings = [Framing(series) for series in find_series(tiff)]
    for kind, name in POSITIONAL.items():
        if getattr(tiff, f"is_{kind}") and not all(map(tiff_update.can_patch, framings)):
            raise Refusal(
                f"is {name} file with coded pixels, whose own metadata cannot be carried over. "
                "Export it as OME-TIFF."
            )
    return [_series(tiff, stream, n, framing) for n, framing in enumerate(framings)]


def _series(tiff: TiffFile, stream: IO[bytes], number: int, framing: Framing) -> ImageFile:
    key, coding = framing.series.key, framing.coding
    dialect = Dialect(tiff.byteorder, tiff.is_bigtiff)
    tags = dialect.read(stream, key.offset)
    private = tiff_tags.private(tags, is_indexed=coding.colormap is not None)
    extras = enumerate(coding.extra_samples, COLOUR_SAMPLES[coding.photometric])
    alpha = tuple(n for n, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED)
    has_channels = framing.is_page and coding.has_channels
    carried = tiff_tags.carried(tags, is_indexed=False)
    unmovable = tiff_tags.names({tag.code for tag in key.tags} - carried.keys())
    file = ImageFile(
        framing.stack(stream),
        tiff_tags.to_metadata(tags, dialect.order),
        axes=framing.axes,
        bits=None if coding.is_widened or coding.colormap is not None else coding.bits,
        nodata=_nodata(tags, framing),
        mosaic=tiff_values.mosaic(tags) if key.samplesperpixel == 1 else None,
        premultiplied=framing.axes[-1] == "S" and coding.extra_samples == (EXTRASAMPLE.ASSOCALPHA,),
        inks=has_channels and coding.photometric == PHOTOMETRIC.SEPARATED,
        alpha_channels=alpha if has_channels else (),
        role="ancillary" if key.is_mask else "reduced" if key.is_reduced else "picture",
        name=framing.series.name,
        private=(*tiff_tags.names(private), *unmovable)
        + ("the reduced copies",) * bool(tiff_update.level_sizes(key)),
        derived=tiff_tags.derived(tags),
    )
    header = tiff.ome_metadata if framing.series.kind == "ome" else None
    storage = Storage(
        number,
        _form(file),
        file.metadata,
        dialect,
        coding,
        bool(framing.series.kind),
        header,
        private,
        unmovable,
        (tiff.imagej_metadata or {}).get("Labels", ()),
    )
    return replace(file, storage=storage)


def _nodata(tags: Directory, framing: Framing) -> float | None:
    """As the pixels have it. In a palette it is an index, which they no longer have."""
    stored = tiff_values.nodata(tags, dtype := framing.series.key.dtype)
    if stored is None or framing.coding.is_looked_up:
        return None
    return framing.coding.decode(np.full((1, 1, 1), stored, dtype)).item()


def _write(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    series, source, lost = file.series, file.source(), list[str]()
    if any(each.calibration for each in series):
        if all(map(ome_tiff.can_hold, series)):
            ome_tiff.write(stream, series)
            return left_out([part for each in series for part in each.metadata.parts()])
        lost = [CALIBRATION]
    elif source:
        tiff = open_tiff(source)
        found = find_series(tiff)
        pairs = [(Framing(found[each.storage.number]), each) for each in series]
        is_retyped = any(framing.dtype != each.pixels.dtype for framing, each in pairs)
        fits = all(map(_fits_its_pages, series)) and (not is_retyped or _can_retype(tiff, pairs))
        header = _revised_header(tiff, pairs, name) if fits else None
        if fits and not is_retyped and all(tiff_update.can_patch(framing) for framing, _ in pairs):
            tiff_update.patch(tiff, source, stream, pairs, header)
            return []
        lost = surplus(tiff, source, found)
        if fits and all(len(each.indices) == each.count for each in found):
            return tiff_update.rebuild(tiff, source, stream, pairs, header) + left_out(lost)
    full = [series[0], *(each for each in file.others if each.role != "reduced")]
    has_levels = any("the reduced copies" in each.private for each in full)
    lost += ["the thumbnail or reduced copies"] * (has_levels or len(full) < len(series))
    notes = left_out(lost)
    old = file.storage.dialect if file.storage else Dialect(exif.byte_order(file.metadata.exif))
    dialect = tiff_update.dialect_for(old, full)
    with TiffWriter(stream, byteorder=dialect.order, bigtiff=dialect.big, ome=False) as writer:
        for each in full:
            notes += _write_anew(writer, dialect, each, is_alone=len(full) == 1)
    return notes


def _fits_its_pages(file: ImageFile) -> bool:
    """Whether only the values and their type have changed."""
    old, new = (previews.from_metadata(each)[0] for each in (file.storage.metadata, file.metadata))
    return file.storage.form[:2] == _form(file)[:2] and old == new


def _can_retype(tiff: TiffFile, pairs: tiff_update.Pairs) -> bool:
    """Whether the old pages can take another type. Some readers want a stack in one piece."""
    if tiff.is_ome:
        return all(each.pixels.dtype.name in ome.TYPES for _, each in pairs)
    is_positional = any(getattr(tiff, f"is_{kind}") for kind in POSITIONAL)
    return not (is_positional or tiff.is_imagej or (tiff.is_shaped and len(pairs) == 1))


def _revised_header(tiff: TiffFile, pairs: tiff_update.Pairs, name: str) -> bytes | None:
    """The OME header with the file's new name, types and history, if any of them is new."""
    if not (header := header_of(tiff)):
        return None
    header.rename(name)
    for framing, each in pairs:
        number = each.storage.number if framing.series.kind == "ome" else None
        if framing.dtype != each.pixels.dtype:
            header.retype(number, each.pixels.dtype)
            header.retype(None, each.pixels.dtype)  # each file of a set has the header of all
        if each.history and not each.is_untouched():
            header.annotate(number, each.history)
    return header.encode() if header.is_changed else None


def _write_anew(writer: TiffWriter, dialect: Dialect, file: ImageFile, is_alone: bool) -> list[str]:
    """One series, with the tags of its first page."""
    old: Storage = file.storage or Storage()
    pixels, axes = file.pixels, file.axes
    is_paged = axes.endswith(("YX", "YXS", "YXC"))
    depth = axes.index("Y") if is_paged else 0
    coding, notes = _coding(file, old, is_paged), list[str]()
    if depth:
        coding, notes = replace(coding, tile=None).widened()
        pages = (coding.encode(page) for page in each_plane(pixels, depth))
        first = coding.encode(np.broadcast_to(np.zeros((), pixels.dtype), pixels.shape[depth:]))
        assert first is not None
        values: Any = (np.ascontiguousarray(page) for page in pages)
        shape, dtype = (*pixels.shape[:depth], *first.shape), first.dtype
    else:
        if (values := coding.encode(pixels := np.asarray(pixels))) is None:
            coding, notes = coding.widened()
            values = coding.encode(pixels)
        shape, dtype = values.shape, values.dtype
    tags, lost = tiff_tags.from_metadata(file.metadata)
    is_true = is_alone and old.is_described and old.form[:2] == _form(file)[:2]
    is_true = is_true and coding.is_looked_up == old.coding.is_looked_up
    lost += old.unmovable
    lost += ["the display table"] * (old.coding.has_display_table and coding.colormap is None)
    if exif.blob(tags, DESCRIPTION).startswith(b"ImageJ="):
        is_true = is_true and dtype.char in (IMAGEJ_COLOUR if axes[-1] == "S" else IMAGEJ_GREY)
    if is_true and old.ome_header and dtype.name in ome.TYPES:
        header = ome.Header(old.ome_header)
        header.retype(old.number, dtype)
        header.annotate(old.number, () if file.is_untouched() else file.history)
        header.keep_only(old.number)
        tags[DESCRIPTION] = Tag(exif.ASCII, header.encode())
    elif not is_true or old.ome_header:
        lost += tiff_tags.drop_layout(tags)
    options, changes = coding.arguments(dtype)
    options |= tiff_tags.arguments(old.tags | tags, writer.filehandle, dialect)
    if not tiff_tags.states_layout(tags) and not (is_alone and file.is_picture):
        stored = axes[:-3] + axes[-1] + "YX" if coding.planar else axes
        options["metadata"] = {"axes": stored.replace("C", "S") if file.inks else stored}
    writer.write(values, shape=shape, dtype=dtype, **options)
    return notes + changes * bool(file.storage) + left_out(lost)


def _coding(file: ImageFile, old: Storage, is_paged: bool) -> Coding:
    """The old coding if it is for such pixels, and otherwise only its compression."""
    is_grey = COLOUR_SAMPLES[old.coding.photometric] == 1 and not old.coding.extra_samples
    is_page = file.inks or file.axes[-1] == "S" or (is_grey and file.axes.endswith("YX"))
    if old.form[:2] == _form(file)[:2] and is_page:
        return old.coding.retyped(old.form[2], file.pixels.dtype)
    samples = file.samples if is_paged else 1
    photometric, extra = PHOTOMETRIC.MINISBLACK, EXTRASAMPLE.UNSPECIFIED
    if file.inks:
        photometric = PHOTOMETRIC.SEPARATED
    elif file.axes[-1] == "S":
        photometric = PHOTOMETRIC.RGB if samples > 2 else photometric
        extra = EXTRASAMPLE.ASSOCALPHA if file.premultiplied else EXTRASAMPLE.UNASSALPHA
    extras = tuple(
        EXTRASAMPLE.UNASSALPHA if n in file.alpha_channels else extra
        for n in range(COLOUR_SAMPLES[photometric], samples)
    )
    planar = old.coding.planar and samples > 1 and old.form[:2] == _form(file)[:2]
    compression, tile = old.coding.compression, old.coding.tile
    return Coding(photometric, extras, file.bits, planar=planar, compression=compression, tile=tile)


def _obstacle(file: ImageFile) -> str | None:
    if file.pixels.dtype == bool and file.samples > 1:
        return "1-bit colour or alpha"
    return "floats of more than 64 bits" if file.pixels.dtype.itemsize > 8 else None


TIFF = Format(
    "TIFF",
    (".tif", ".tiff", ".btf", ".tf8", ".tf2"),
    rb"II[*+]\x00|MM\x00[*+]",
    _read,
    _write,
    stacks=True,
    inks=True,
    counts=True,
    obstacle=_obstacle,
)
