"""Kinds of image that are not read. In a folder they are failures, so that none is overlooked."""

import re

KINDS = {
    "a GIF": (".gif", rb"GIF8[79]a"),
    "a JPEG 2000": (".jp2 .j2k .jpf .jpx", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    "a JPEG XL": (".jxl", rb"\0\0\0\x0cJXL "),
    "an OpenEXR": (".exr", rb"v/1\x01"),
    "a Radiance": ("", rb"#\?(RADIANCE|RGBE)"),
    "a Photoshop": (".psd .psb", rb"8BPS"),
    "a Targa": (".tga", b""),
    "a DICOM": (".dcm", rb".{128}DICM"),
    "a camera raw": (".cr2 .cr3 .crw .nef .nrw .arw .dng .raf .orf .rw2 .pef .srw .x3f", b""),
    "a compressed FITS": (".fz", rb"SIMPLE  = "),
    "a compressed MRC": ("", rb".{208}MAP[ \0]"),
    "an XISF": (".xisf", rb"XISF0100"),
    "an NRRD, MetaImage or Analyze": (".nrrd .mha .mhd .mgz .mnc", rb"NRRD000|.{344}ni1\0"),
    "an instrument's own": (".dm3 .dm4 .emd .eer .ser .spe .ims .oib .oir .vsi .zvi .lof .dv", b""),
}
"""Suffixes, and a regular expression for the first bytes, unpacked if they are gzip's."""


def kind_of(suffix: str, start: bytes = b"") -> str | None:
    """Words for a file with that suffix or those first bytes, such as "a GIF"."""
    for words, (suffixes, signature) in KINDS.items():
        if suffix in suffixes.split() or (signature and re.match(signature, start, re.DOTALL)):
            return words
    return None
