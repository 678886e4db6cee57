"""With new pixels, each other part of a file is kept, renewed, or named as left out."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import ExifTags, Image, IptcImagePlugin

from denoise_lib.core.errors import FileError
from denoise_lib.files.images import decode_image, read_image, write_image

PIXELS = np.random.default_rng(0).integers(20, 200, (16, 24, 3), np.uint8)
COUNTS = np.random.default_rng(1).integers(20, 200, (5, 16, 24)).astype("uint16")
ISO = b"urn:iso:std:iso:ts:21496:-1\0\0\0\0\0"
CAPTION = b"8BIM\x04\x04\0\0\0\0\0\x0a\x1c\x02\x78\0\x05Ferry"
RESOURCES = b"8BIM\x04\x0c\0\0\0\0\0\x09old faces\0" + CAPTION


def segment(marker, data):
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data


def encoded(pixels=PIXELS, format="JPEG", **options):
    Image.fromarray(pixels).save(stream := BytesIO(), format, **options)
    return stream.getvalue()


def packet(about, inner=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        f'xmlns:xmp="http://ns.adobe.com/xap/1.0/" {about}>{inner}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def with_second_picture(second, kind=0, extra=b"", **options):
    """A multi-picture file, as CIPA DC-007 has it."""

    def first(length, offset):
        entries = struct.pack(">III4xIII4x", 0x30000, length, 0, kind, len(second), offset)
        tags = struct.pack(
            ">HHI4sHHIIHHII", 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50
        )
        index = b"MPF\0MM\0*\0\0\0\x08\0\x03" + tags + bytes(4) + entries
        return encoded(extra=extra + segment(0xE2, index), **options)

    draft = first(0, 0)
    return first(len(draft), len(draft) - draft.index(b"MPF\0") - 4) + second


def changed(tmp_path, data, suffix, target=None):
    """The bytes of the file with other pixels, and all the notes."""
    (path := tmp_path / f"a{suffix}").write_bytes(data)
    file, path = read_image(path), tmp_path / f"b{target or suffix}"
    notes = write_image(path, file.with_pixels(file.pixels // 2 + 150))
    return path, " ".join(notes)


HDR = 'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"'
APPLE = "<a:AuxiliaryImageType xmlns:a='a'>urn:com:apple:aux:hdrgainmap</a:AuxiliaryImageType>"


@pytest.mark.parametrize("gain", [~PIXELS, PIXELS[::2, ::2, 0]], ids=["full", "small"])
@pytest.mark.parametrize(
    ("photo", "gain_map"),
    [
        ({"extra": segment(0xE2, ISO)}, {"extra": segment(0xE2, ISO + bytes(40))}),
        ({"xmp": packet(f'xmp:Rating="5" {HDR}')}, {"xmp": packet(HDR)}),
        ({}, {"xmp": packet("", APPLE)}),
    ],
    ids=["ISO 21496-1", "Ultra HDR", "Apple"],
)
def test_a_photo_with_a_gain_map_is_the_photo(tmp_path, photo, gain_map, gain):
    data = with_second_picture(encoded(gain, **gain_map), **photo)
    file = decode_image(data, "a.jpg")
    np.testing.assert_array_equal(file.pixels, Image.open(BytesIO(encoded())))
    assert file.metadata.xmp == photo.get("xmp", b"")
    path, notes = changed(tmp_path, data, ".jpg")
    assert notes.endswith("Not carried over: the embedded previews or gain map.")
    assert not any(mark in path.read_bytes() for mark in (b"hdrgm:V", b"21496", b"MPF", b"apple"))
    assert (b'xmp:Rating="5"' in path.read_bytes()) == ("xmp" in photo)


@pytest.mark.parametrize(("kind", "step"), [(0, 1), (0x20002, 1), (0x20001, 2)])
def test_a_second_view_is_still_refused(kind, step):
    with pytest.raises(FileError, match="2 photos"):
        decode_image(with_second_picture(encoded(~PIXELS[::step]), kind), "a.jpg")


@pytest.mark.parametrize("target", [".jpg", ".png", ".webp", ".tif"])
def test_no_thumbnail_of_the_old_pixels_stays(tmp_path, target):
    thumbnail = encoded(PIXELS[::4, ::4])
    block = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<HHHI4sI", 1, 271, 2, 4, b"Ace\0", 26)
    block += struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0) + thumbnail
    xmp = packet('xmp:Rating="5"', "<xmp:Thumbnails>old faces</xmp:Thumbnails>")
    data = encoded(exif=block, xmp=xmp, extra=segment(0xED, b"Photoshop 3.0\0" + RESOURCES))
    assert Image.open(BytesIO(data)).getexif().get_ifd(ExifTags.IFD.IFD1)
    path, notes = changed(tmp_path, data, ".jpg", target)
    written = Image.open(path)
    assert (written.getexif()[271], written.getexif().get_ifd(ExifTags.IFD.IFD1)) == ("Ace", {})
    assert "the thumbnail" in notes and b'xmp:Rating="5"' in written.info["xmp"]
    assert thumbnail[-40:] not in path.read_bytes() and b"old faces" not in path.read_bytes()
    assert target != ".jpg" or IptcImagePlugin.getiptcinfo(written) == {(2, 120): b"Ferry"}


def png_with(name):
    chunk = struct.pack(">I4s4sI", 4, name, b"data", zlib.crc32(name + b"data"))
    return (data := encoded(format="PNG"))[:33] + chunk + data[33:]


def webp_with(name):
    data = encoded(format="WEBP", xmp=b"<a/>") + name + struct.pack("<I", 4) + b"data"
    return data[:4] + struct.pack("<I", len(data) - 8) + data[8:]


def tiff_with(*tags, pixels=PIXELS, **options):
    tifffile.imwrite(stream := BytesIO(), pixels, extratags=tags, **options)
    return stream.getvalue()


MORE = b"a recording that the camera appended"
PARTS = [
    (".jpg", encoded(extra=segment(0xEB, b"JP\0\1\0\0\0\1jumbc2pa")), "content credentials"),
    (".jpg", encoded(extra=segment(0xE4, b"thermal \xff\xd9 data")), "the segment APP4"),
    (".jpg", encoded(progressive=True) + MORE, "after the end"),
    (".jpg", with_second_picture(encoded(PIXELS[::2]), 0x10001) + MORE, "after the end"),
    (".png", png_with(b"caBX"), "content credentials"),
    (".png", png_with(b"abCD"), "the chunk abCD"),
    (".png", encoded(format="PNG") + MORE, "after the end"),
    (".webp", webp_with(b"C2PA"), "content credentials"),
    (".webp", encoded(format="WEBP") + MORE, "after the end"),
    (".tif", tiff_with((52545, 7, 8, b"jumbc2pa")), "content credentials"),
    (".tif", tiff_with((65000, 13, 1, 8), compression="lzw"), "the tag 65000"),
    (".tif", tiff_with(compression="lzw") + MORE, "after the end"),
]


@pytest.mark.parametrize(("suffix", "data", "words"), PARTS, ids=[a + c for a, _, c in PARTS])
def test_what_is_left_out_is_named(tmp_path, suffix, data, words):
    path, notes = changed(tmp_path, data, suffix)
    assert words in notes and b"c2pa" not in path.read_bytes()
    assert "Not carried" not in changed(tmp_path, path.read_bytes() + bytes(30), suffix)[1]


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiffs_statistics_are_true_or_gone(tmp_path, compression):
    gdal = '<GDALMetadata><Item name="STATISTICS_MEAN" sample="0">110</Item><Item name="UNIT">m</Item></GDALMetadata>'  # noqa: E501
    tags = [(280, 3, 1, 0), (281, 3, 1, 200), (340, 12, 1, 20), (341, 12, 1, 199)]
    tags += [(42112, 2, 0, gdal), (34377, 1, len(RESOURCES), RESOURCES)]
    data = tiff_with(*tags, pixels=COUNTS[:, :2, :5], compression=compression)
    path, notes = changed(tmp_path, data, ".tif")
    with tifffile.TiffFile(path) as tiff:
        for page in tiff.pages:
            low, high = page.asarray().min(), page.asarray().max()
            assert [page.tags[code].value for code in (280, 281, 340, 341)] == [0, high, low, high]
            assert (
                page.tags[42112].value == '<GDALMetadata><Item name="UNIT">m</Item></GDALMetadata>'
            )
            assert page.tags[34377].value == CAPTION
    assert notes == "Not carried over: the thumbnail, GDAL's statistics."
    notes = write_image(path, read_image(path).as_float())
    assert "SMinSampleValue" in notes[-1]


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_fits_files_extremes_are_renewed(tmp_path, dtype):
    cube, header = COUNTS.astype(dtype), fits.Header([("DATAMIN", 20, "least"), ("DATAMAX", 199)])
    cube[0, 0, 0] = np.nan if dtype == "float32" else 50
    fits.writeto(stream := BytesIO(), cube, header, checksum=True)
    with fits.open(changed(tmp_path, stream.getvalue(), ".fits")[0]) as (unit,):
        assert (unit.verify_checksum(), unit.header.comments["DATAMIN"]) == (1, "least")
        assert (unit.header["DATAMIN"], unit.header["DATAMAX"]) == (160, 249)


@pytest.mark.parametrize(
    ("units", "pictures"),
    [
        (["", "ERRS", "QUAL", "STDDEV", "FLUX_ERR", "WEIGHTS", "EXPMAP", "VAR_POISSON"], [""]),
        (["DATA", "ODDLY NAMED"], ["DATA"]),
        (["CHIP1.SCI", "CHIP1.ERR", "CHIP2.SCI", "CHIP2.SKY"], ["CHIP1.SCI", "CHIP2.SCI"]),
        (["", {"EXTNAME": "E", "HDUCLAS2": "ERROR"}, {"UTYPE": "StdDevUncertainty"}], [""]),
        ([{"ERRDATA": "E"}, "E"], [""]),
        (["RED", "GREEN", "N1", "TERRAIN"], ["RED", "GREEN", "N1", "TERRAIN"]),
        (["EXP1", "EXP2"], ["EXP1", "EXP2"]),
        (["VAR"], ["VAR"]),
    ],
)
def test_which_extensions_are_pictures(tmp_path, units, pictures):
    cards = [each if isinstance(each, dict) else {"EXTNAME": each} for each in units]
    extensions = [fits.ImageHDU(COUNTS[0], fits.Header(each)) for each in cards]
    fits.HDUList([fits.PrimaryHDU(), *extensions]).writeto(tmp_path / "a.fits")
    series = read_image(tmp_path / "a.fits").series
    assert [each.name for each in series if each.role == "picture"] == pictures
