"""What a FITS header says of its picture, and the cards that record a change to it."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

BLOCK_BYTES, CARD_BYTES = 2880, 80
END = b"END".ljust(CARD_BYTES)

ANCILLARY = re.compile(
    "(STAT|SYS|SYST|FLUX|INV|I)?(ERR|ERROR|VAR|VARIANCE|SIG|SIGMA|UNC|UNCERT|UNCERTAINTY|STD|STDEV"
    "|STDDEV|STAT|RMS|NOISE|SNR|COV|COVAR|DQ|QUAL|QUALITY|MASK|MSK|BPM|BADPIX|FLAG|WHT|WGT|WT|WEIGHT"
    "|CONF|CONFIDENCE|EXP|EXPTIME|EXPOSURE|COVERAGE|CTX|CON|PSF|SEG|SEGM|WAVE|WAVELENGTH)(S|MAP)?"
    "|UNCERTAINTIES"
)
"""A word in the name of an extension that is about the picture."""
SCIENCE = {"SCI", "SCIENCE", "DATA", "FLUX", "IMAGE"}
ROLE_CARDS = ("EXTNAME", "EXTTYPE", "HDUCLAS2")
POINTER_CARDS = ("ERRDATA", "QUALDATA", "CONFDATA")
"""With these, ESO's data name their own errors, quality and confidence."""

PATTERN_CARDS = ("BAYERPAT", "COLORTYP", "CFA-PAT", "CFAPAT")
OFFSET_CARDS = (("YBAYROFF", "BAYOFFY"), ("XBAYROFF", "BAYOFFX"))

EXTREMES = {"DATAMIN": 0, "DATAMAX": 1, "IRAF-MIN": 0, "IRAF-MAX": 1}

SPELT_OUT = {"σ": "sigma", "λ": "lambda", "×": "x", "±": "+/-", "≈": "~", "µ": "u", "·": "*"}
SPELT_OUT |= dict.fromkeys("−–—", "-") | dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"')


def ancillary(headers: Sequence[Any]) -> list[bool]:
    """For each image of a file, whether it is about another one, as errors and masks are."""
    words = [set(re.findall("[A-Z]+", _text(h, *ROLE_CARDS))) - {"PRIMARY"} for h in headers]
    named = {_text(header, card) for header in headers for card in POINTER_CARDS} - {""}
    about = [
        any(map(ANCILLARY.fullmatch, each))
        or "UTYPE" in header
        or _text(header, "EXTNAME") in named
        for header, each in zip(headers, words, strict=True)
    ]
    science = [not (a or SCIENCE.isdisjoint(each)) for a, each in zip(about, words, strict=True)]
    if any(science):  # then the other named ones are about it, whatever they are called
        has_sci = any("SCI" in each for each in words)
        about = [not s and bool(each or has_sci) for s, each in zip(science, words, strict=True)]
    is_one_kind = all(about) and all(each == words[0] for each in words)
    return [False] * len(about) if is_one_kind else about


def mosaic(headers: Sequence[Any], height: int) -> str | None:
    """The colour filter pattern that the first of these headers states, in the stored row order."""
    for header in headers:
        for card in PATTERN_CARDS:
            pattern = (
                "RGGB" if (text := _text(header, card)) == "VALID" else text
            )  # as MaxIm has it
            if re.fullmatch("[RGBCMY]{4}|[RGB]{36}", pattern):
                return _as_stored(pattern, header, height)
    return None


def _as_stored(pattern: str, header: Any, height: int) -> str:
    side = 2 if len(pattern) == 4 else 6
    texts = (_text(header, *cards).partition(" ")[0] for cards in OFFSET_CARDS)
    down, across = (int(found[0]) if (found := re.match(r"-?\d+", text)) else 0 for text in texts)
    is_flipped = _text(header, "ROWORDER") == "BOTTOM-UP"
    rows = [(height - 1 - row if is_flipped else row) + down for row in range(side)]
    return "".join(
        pattern[y % side * side + (x + across) % side] for y in rows for x in range(side)
    )


def _text(header: Any, *keywords: str) -> str:
    from astropy.io.fits import VerifyError

    try:
        return " ".join(str(header[each]) for each in keywords if each in header).upper().strip()
    except VerifyError:  # a card that cannot be parsed is only copied
        return ""


def places(header: bytes) -> dict[str, int]:
    """Where the first card with each keyword starts."""
    starts = reversed(range(0, len(header), CARD_BYTES))
    return {header[n : n + 8].decode("latin-1").rstrip(): n for n in starts}


def with_history(header: bytes, lines: Sequence[str]) -> bytes:
    """The header with HISTORY cards at its end. No other card changes."""
    if not lines:
        return header
    parts = [part for line in lines for part in textwrap.wrap(_ascii(line), CARD_BYTES - 8)]
    cards = "".join(f"HISTORY {part}".ljust(CARD_BYTES) for part in parts).encode()
    text = header[: places(header)["END"]] + cards + END
    return text + b" " * (-len(text) % BLOCK_BYTES)


def _ascii(line: str) -> str:
    """A header holds printable ASCII only."""
    letters = unicodedata.normalize("NFKD", "".join(SPELT_OUT.get(c, c) for c in line))
    plain = "".join(" " if c.isspace() else c for c in letters if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in plain)


def with_extremes(header: bytes, extremes: Sequence[float]) -> bytes:
    """The header, of the same length, with the least and greatest value wherever it states them."""
    text = bytearray(header)
    for keyword, start in places(header).items():
        if keyword in EXTREMES:
            _, slash, comment = header[start : start + CARD_BYTES].partition(b"/")
            value = f"{keyword:8}= {extremes[EXTREMES[keyword]]!r:>20} ".upper().encode()
            text[start : start + CARD_BYTES] = (value + slash + comment).ljust(CARD_BYTES)[
                :CARD_BYTES
            ]
    return bytes(text)
