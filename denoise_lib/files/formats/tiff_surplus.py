"""Whether a TIFF holds data that no tag points to, which only a copy of the file would keep."""

from collections.abc import Sequence
from typing import IO, Any

from tifffile import TiffFile, TiffPage

from denoise_lib.files.formats import previews
from denoise_lib.files.formats.base import COPY_BYTES
from denoise_lib.files.formats.exif import Dialect
from denoise_lib.files.formats.tiff_pages import Series

HEADERS = {"micromanager": "Micro-Manager's summary and index", "scanimage": "ScanImage's header"}
"""These programs put data of their own before the first page."""

LINK_BYTES = 8
"""A directory ends with a link, and GDAL repeats the last bytes of a tile."""


def surplus(tiff: TiffFile, source: IO[bytes], found: Sequence[Series]) -> list[str]:
    """Names for what lies before the pages, and after the last byte that they use."""
    used, dialect = _Extent(source), Dialect(tiff.byteorder, tiff.is_bigtiff)
    for series in found:
        if series.start is not None:
            used.end = max(used.end, series.offset(series.count))
    for page in tiff.pages:
        used.shared = 0
        for each in (page, *levels(page)):
            dialect.read(used, each.offset)  # type: ignore[arg-type]
            for start, length in zip(each.dataoffsets, each.databytecounts, strict=False):
                used.end = max(used.end, start + length)
    source.seek(used.end + used.shared + LINK_BYTES)
    after = previews.trailer(source.read(COPY_BYTES))
    return [*(name for kind, name in HEADERS.items() if getattr(tiff, f"is_{kind}")), *after]


def levels(page: Any) -> list[TiffPage]:
    """The pages that hang from a page."""
    found = []
    for number, offset in enumerate(page.subifds or ()):
        page.parent.filehandle.seek(offset)
        found.append(TiffPage(page.parent, (page.index, number)))
    return found


class _Extent:
    """A stream that notes the last byte that is read from it."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source, self.seek = source, source.seek
        self.end = 0
        self._seen, self.shared = set[int](), 0
        """Of values that an earlier page has too. tifffile leaves unused copies of those."""

    def read(self, length: int) -> bytes:
        start, data = self._source.tell(), self._source.read(length)
        self.end = max(self.end, start + len(data))
        self.shared += len(data) * (start in self._seen)
        self._seen.add(start)
        return data
