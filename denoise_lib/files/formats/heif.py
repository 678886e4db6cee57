"""AVIF and HEIC, two codecs in one container."""

import re
from io import BytesIO
from typing import IO, Any

import imagecodecs
import numpy as np
import PIL.Image

from denoise_lib.files.formats.base import Format, check_size, left_out, packed, several
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.pillow import LOSSY, QUALITY, metadata_of, open_with, options_for

MODES = {1: "L", 3: "RGB", 4: "RGBA"}
SRGB = {1, 2}, {2, 13}
"""The codes of the primaries and of the transfer curves that mean sRGB, or nothing."""
COLOUR_SPACE = "the colour primaries and transfer curve"


def _is_srgb(primaries: int, transfer: int) -> bool:
    return primaries in SRGB[0] and transfer in SRGB[1]


def _read_avif(stream: IO[bytes]) -> list[ImageFile]:
    """Pillow gives the metadata, with the container's turn as EXIF's, but only eight bits."""
    from PIL.AvifImagePlugin import AvifImageFile

    image = open_with(AvifImageFile, BytesIO(data := stream.read()))
    if image.is_animated:
        raise several("an animation")
    pixels, boxes = imagecodecs.avif_decode(data), data.partition(b"mdat")[0]
    # Neither library tells the depth or the colour space, so they are read off their boxes.
    is_twelve = any(flags[0] & 0x20 for flags in re.findall(rb"av1C\x81.(.)", boxes, re.DOTALL))
    stated = re.search(rb"colrnclx\0(.)\0(.)", boxes, re.DOTALL)
    space = (ord(stated[1]), ord(stated[2])) if stated else (1, 13)
    file = ImageFile(
        pixels,
        metadata_of(image.info),
        bits=None if pixels.dtype == np.uint8 else 12 if is_twelve else 10,
        storage=None if _is_srgb(*space) else space,
        private=() if _is_srgb(*space) else (COLOUR_SPACE,),
        derived=("the gain map",) if b"tmap" in boxes else (),
    )
    return [file]


def _by_pillow(file: ImageFile) -> bool:
    """Pillow writes metadata; imagecodecs writes deep samples and other colour spaces."""
    is_described = not file.storage or bool(file.metadata.icc_profile)
    return file.pixels.dtype == np.uint8 and file.samples != 2 and is_described


def _write_avif(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    if _by_pillow(file):
        options, lost = options_for(file, "AVIF", file.metadata.text)
        options["subsampling"] = "4:4:4" if file.samples > 1 else "4:0:0"
        PIL.Image.fromarray(file.pixels).save(stream, "AVIF", quality=QUALITY, **options)
    else:
        primaries, transfer = file.storage or (1, 13)
        space: dict[str, Any] = {"primaries": primaries, "transfer": transfer}
        pixels, lost = packed(file.pixels), file.metadata.parts()
        stream.write(imagecodecs.avif_encode(pixels, QUALITY, bitspersample=file.bits, **space))
    return [LOSSY.format("AVIF"), *left_out(lost)]


def _depth_obstacle(file: ImageFile) -> str | None:
    return (
        None if file.pixels.dtype == np.uint8 or file.bits in (10, 12) else f"{file.depth} samples"
    )


def _avif_obstacle(file: ImageFile) -> str | None:
    if not _by_pillow(file) and (file.metadata.icc_profile or file.orientation != 1):
        return _depth_obstacle(file) or "a profile or an orientation with such samples"
    return _depth_obstacle(file)


def _check_whole(stream: IO[bytes]) -> None:
    """libheif leaves blank the tiles that a cut file lacks. Each box starts with its length."""
    start, end = 0, stream.seek(0, 2)
    while start + 8 <= end:
        stream.seek(start)
        head = stream.read(16)
        length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        start += length or end
        if length and start > end and head[4:8] == b"mdat":
            raise EOFError("part of the pixels is missing")
    stream.seek(0)


def _read_heic(stream: IO[bytes]) -> list[ImageFile]:
    """The library turns the pixels, so the orientation in the metadata is reset."""
    import pillow_heif

    _check_whole(stream)
    image = pillow_heif.open_heif(stream, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    if len(image) > 1:
        raise several("a burst or an animation")
    check_size(*image.size)
    pixels, info = np.array(image), dict(image.info)
    pillow_heif.set_orientation(info)
    space = info.get("nclx_profile")
    is_srgb = not space or _is_srgb(space["color_primaries"], space["transfer_characteristics"])
    parts = {"thumbnails": "the thumbnail", "depth_images": "the depth map"}
    parts["aux"] = "the gain map and mattes"
    file = ImageFile(
        pixels,
        metadata_of(info),
        bits=info["bit_depth"] if 8 < info["bit_depth"] < 16 else None,
        premultiplied=image.premultiplied_alpha,
        storage=space,
        private=() if is_srgb else (COLOUR_SPACE,),
        derived=tuple(words for key, words in parts.items() if info.get(key)),
    )
    return [file]


def _write_heic(stream: IO[bytes], file: ImageFile, name: str) -> list[str]:
    import pillow_heif

    options, lost = options_for(file, "HEIC", file.metadata.text)
    options = {key: value for key, value in options.items() if value}
    mode = MODES[file.samples].replace("A", "a" if file.premultiplied else "A")
    mode += f";{file.bits}" if file.bits else ""
    options |= {"quality": QUALITY, "chroma": 444, "nclx_profile": file.storage}
    pillow_heif.encode(mode, file.pixels.shape[1::-1], file.pixels.tobytes(), stream, **options)
    return [LOSSY.format("HEIC"), *left_out(lost)]


AVIF = Format(
    "AVIF",
    (".avif",),
    rb"....ftyp(avi[fs]|mif1....(....){0,5}avif)",
    _read_avif,
    _write_avif,
    types=("uint8", "uint16"),
    max_side=32_768,
    counts=True,
    obstacle=_avif_obstacle,
)
HEIC = Format(
    "HEIC",
    (".heic", ".heif", ".hif"),
    rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    _read_heic,
    _write_heic,
    types=("uint8", "uint16"),
    samples=(1, 3, 4),
    max_side=32_768,
    counts=True,
    obstacle=_depth_obstacle,
    library="pillow_heif",
)
