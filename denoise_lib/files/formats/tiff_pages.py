"""Sort a TIFF's pages into series, judging from its headers alone."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.parsers.expat import ExpatError

from tifffile import TiffFile, TiffFrame

from denoise_lib.files.formats import ome
from denoise_lib.files.formats.base import Refusal, check_size

DESCRIBED = ("shaped", "ome", "imagej", "lsm", "stk", "fluoview", "qpi", "scanimage", "sis")
"""The kinds of TIFF whose headers say what the pages mean."""

APPENDED_FRAMES = 5
"""tifffile makes a series of each picture that a program appends. So many of them are a stack."""


@dataclass(frozen=True)
class Series:
    """Pages of one form. The shape and axes are the file's own, without axes of length 1."""

    key: Any
    """The first page, in full."""
    pages: Sequence[Any]
    indices: Sequence[int]
    """Their numbers in the file. A large ImageJ stack lists its first page only."""
    shape: tuple[int, ...]
    axes: str
    start: int | None = None
    """Where the pixels start, if they lie uncompressed in one piece."""
    kind: str = ""
    name: str = ""

    @property
    def count(self) -> int:
        """How many pages the pixels fill."""
        return math.prod(self.shape) // self.key.size

    def offset(self, number: int) -> int:
        """Where the pixels of a page start."""
        if self.start is None:
            return self.pages[number].dataoffsets[0]
        return self.start + number * self.key.nbytes


def open_tiff(stream: Any) -> TiffFile:
    """An OME header may name other files, which an upload must not make us open.

    It may also name this one, by a name that it no longer has. So tifffile gets it without names.
    """
    options: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}
    stream.seek(0)
    tiff = TiffFile(stream, **options)
    if not (
        tiff.pages and ome.names_files(tiff.ome_metadata or "") and (header := header_of(tiff))
    ):
        return tiff
    header.forget_other_files()
    stream.seek(0)
    return TiffFile(stream, omexml=header.encode().decode(), **options)


def header_of(tiff: TiffFile) -> ome.Header | None:
    """The OME header as the file has it, if it has one that can be parsed."""
    with suppress(ExpatError, IndexError):
        return ome.Header(tiff.pages.first.description, tiff.filename) if tiff.is_ome else None
    return None


def find_series(tiff: TiffFile) -> list[Series]:
    """The series that the headers describe, and then the other pages, by their form."""
    if not tiff.pages:
        raise EOFError("it has no pages")
    check_size(tiff.pages.first.imagewidth, tiff.pages.first.imagelength)
    _check_chain(tiff)
    found = list(_described(tiff))
    if sum(map(_is_appended, found)) >= APPENDED_FRAMES:
        found = [series for series in found if not _is_appended(series)]
    claimed = {index for series in found for index in series.indices}
    found += _by_form(tiff, [index for index in range(len(tiff.pages)) if index not in claimed])
    listed = (tiff.imagej_metadata or {}).get("images", 1)
    if not claimed and not tiff.is_ome and listed > len(tiff.pages):
        raise EOFError(f"its ImageJ header lists {listed} planes")
    for series in found:
        check_size(series.key.imagewidth, series.key.imagelength)
        _check_extent(series, tiff.filehandle.size)
    return found


def _check_chain(tiff: TiffFile) -> None:
    """tifffile only logs a page that lies past the end, and would show the rest as the whole."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise EOFError("a page is missing")


def _described(tiff: TiffFile) -> Iterator[Series]:
    if not any(getattr(tiff, f"is_{kind}") for kind in DESCRIBED):
        return
    for series in (level for each in tiff.series for level in each.levels):
        key = series.keyframe
        if series.kind not in DESCRIBED or key.is_subifd or not set("YX") <= set(series.axes):
            continue
        count = math.prod(series.shape) // key.size
        if series.kind == "imagej" and tiff.is_ome and count != len(tiff.pages):
            continue  # Micro-Manager's ImageJ header describes one position of the whole set
        if series.kind in ("imagej", "shaped"):
            indices: Sequence[int] = range(key.index, key.index + len(series))
        elif missing := sum(page is None for page in series):
            raise Refusal(f"lacks {missing} of the planes that its header lists. Export it again.")
        else:
            indices = [page.index for page in series]  # type: ignore[union-attr]
        kept = [n for n, letter in enumerate(series.axes) if letter in "YX" or series.shape[n] > 1]
        shape, axes = tuple(series.shape[n] for n in kept), "".join(series.axes[n] for n in kept)
        indices = indices[:count]  # tifffile adds pages that the shape has no room for
        yield Series(key, series, indices, shape, axes, series.dataoffset, series.kind, series.name)


def _is_appended(series: Series) -> bool:
    is_plain = series.count == 1 and series.axes == series.key.axes
    return series.kind == "shaped" and is_plain and not series.name


def _by_form(tiff: TiffFile, indices: list[int]) -> list[Series]:
    """tifffile's own grouping looks at a few pages only, or else takes quadratic time."""
    groups: dict[object, list[Any]] = {}
    for index in indices:
        page: Any = tiff.pages.get(index)
        palette = None if page.colormap is None else page.colormap.tobytes()
        group = groups.setdefault((page.hash, page.is_reduced, page.is_final, palette), [])
        group.append(
            TiffFrame(tiff, index, offset=page.offset, keyframe=group[0]) if group else page
        )
    found = []
    for pages in groups.values():
        key, counted = pages[0], len(pages) > 1
        shape, axes = (len(pages),) * counted + key.shape, "I" * counted + key.axes
        found.append(Series(key, pages, [page.index for page in pages], shape, axes))
    return found


def _check_extent(series: Series, file_size: int) -> None:
    """tifffile fills missing strips with zeros."""
    if series.start is not None:
        is_whole = series.offset(series.count) <= file_size
    else:
        is_whole = len(series.pages) >= series.count and all(
            len(page.dataoffsets) >= math.prod(series.key.chunked)
            and max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) <= file_size
            for page in series.pages
        )
    if not is_whole:
        raise EOFError("part of the pixels is missing")
