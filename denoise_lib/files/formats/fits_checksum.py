"""Bring a FITS unit's DATASUM and CHECKSUM up to date (FITS standard 4.0, appendix J).

astropy does this only for data that it holds whole.
"""

from typing import IO

import numpy as np

from denoise_lib.files.formats.base import COPY_BYTES, read_span
from denoise_lib.files.formats.fits_cards import CARD_BYTES

ALL_ONES = 2**32 - 1
PUNCTUATION = b":;<=>?@[\\]^_`"


def update(stream: IO[bytes], start: int, header: bytes) -> None:
    """Rewrite those of the two cards that ``header`` has, for the unit that ends the stream."""
    places = {header[n : n + 8]: start + n for n in range(0, len(header), CARD_BYTES)}
    middle, end = start + len(header), stream.tell()

    def put(keyword: bytes, value: bytes) -> None:
        if keyword in places:
            stream.seek(places[keyword])
            stream.write((b"%s= '%-8s'" % (keyword, value)).ljust(CARD_BYTES))

    if places.keys() & {b"DATASUM ", b"CHECKSUM"}:
        data_sum = _sum(stream, middle, end)
        put(b"DATASUM ", b"%d" % data_sum)
        put(b"CHECKSUM", b"0" * 16)
        put(b"CHECKSUM", _characters(ALL_ONES - _sum(stream, start, middle, data_sum)))
        stream.seek(end)


def _sum(stream: IO[bytes], start: int, end: int, total: int = 0) -> int:
    """The ones' complement sum of 32-bit words."""
    for place in range(start, end, COPY_BYTES):
        words = np.frombuffer(read_span(stream, place, min(COPY_BYTES, end - place)), ">u4")
        total += int(words.sum(dtype=np.uint64))
    return total and (total - 1) % ALL_ONES + 1


def _characters(value: int) -> bytes:
    """Sixteen letters and digits that add ``value`` to the sum, in place of sixteen zeros."""
    columns = []
    for byte in value.to_bytes(4):
        four = [ord("0") + byte // 4 + extra for extra in (byte % 4, 0, 0, 0)]
        for first in (0, 2):
            while four[first] in PUNCTUATION or four[first + 1] in PUNCTUATION:
                four[first], four[first + 1] = four[first] + 1, four[first + 1] - 1
        columns.append(four)
    return np.roll(np.array(columns, np.uint8).T.ravel(), 1).tobytes()
