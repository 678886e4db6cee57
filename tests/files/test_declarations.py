"""What a file declares of its values, what it records of a cleaning, and integers as floats."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from astropy.io import fits

from denoise_lib.core.errors import FileError
from denoise_lib.files.images import encode_image, open_image, read_image, write_image

COUNTS = np.random.default_rng(0).integers(1, 200, (5, 2, 12, 14)).astype("uint16")
PLANE = COUNTS[0, 0]
HOSTILE = 'Removed σ = 3 × 10 from "é.tif" </Value> & \x00\nEND ' + "long " * 30


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    assert actual.dtype.name == expected.dtype.name


def in_floats(path):
    """Add a quarter to every picture, a frame at a time where the file is a stack."""
    with open_image(path) as file:
        series = [each.as_float() for each in file.series]
        first, *others = (each.with_pixels(np.asarray(each.pixels) + 0.25) for each in series)
        target = path.with_name(f"new{path.suffix}")
        return target, write_image(target, replace(first, others=tuple(others)))


@pytest.mark.parametrize(
    ("text", "dtype", "expected"),
    [
        ("-9999", "int16", -9999),
        ("0", "uint8", 0),
        ("255.0", "uint8", 255),
        ("-9999", "uint8", None),
        ("0.5", "uint8", None),
        ("nan", "uint8", None),
        ("none", "float32", None),
        ("18446744073709551615", "uint64", 2**64 - 1),
        ("-3.4e38", "float32", float(np.float32(-3.4e38))),
        ("-1.79769313486232e+308", "float64", np.finfo("float64").min),
        ("-1e300", "float32", float(np.finfo("float32").min)),
    ],
)
def test_gdals_no_data_value(tmp_path, text, dtype, expected):
    tifffile.imwrite(tmp_path / "a.tif", PLANE.astype(dtype), extratags=[(42113, 2, 0, text)])
    assert read_image(tmp_path / "a.tif").nodata == expected


def test_no_data_follows_the_pixels(tmp_path):
    path, tag = tmp_path / "a.tif", [(42113, 2, 0, "0")]
    tifffile.imwrite(path, PLANE, photometric="miniswhite", extratags=tag)
    assert read_image(path).nodata == 65535
    tifffile.imwrite(path, PLANE, extratags=tag)
    assert read_image(in_floats(path)[0]).nodata == 0
    tifffile.imwrite(path, PLANE)
    assert (read_image(path).nodata, read_image(path).mosaic) == (None, None)


@pytest.mark.parametrize(
    ("cards", "pixels", "expected"),
    [
        ({"BAYERPAT": "grbg"}, PLANE, "GRBG"),
        ({"COLORTYP": "RGGB"}, COUNTS[:, 0], "RGGB"),
        ({"BAYERPAT": "RGGB", "XBAYROFF": 1}, PLANE, "GRBG"),
        ({"BAYERPAT": "VALID", "XBAYROFF": 1, "YBAYROFF": 1}, PLANE, "BGGR"),
        ({"BAYERPAT": "RGGB", "ROWORDER": "BOTTOM-UP"}, PLANE, "GBRG"),
        ({"BAYERPAT": "RGGB", "ROWORDER": "BOTTOM-UP"}, PLANE[1:], "RGGB"),
        ({"BAYERPAT": "RGGB"}, COUNTS[:3, 0], None),
        ({"BAYERPAT": "INVALID", "COLORTYP": 2}, PLANE, None),
    ],
)
def test_a_fits_mosaic(tmp_path, cards, pixels, expected):
    fits.writeto(tmp_path / "a.fits", pixels, fits.Header(cards))
    assert read_image(tmp_path / "a.fits").mosaic == expected


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_mosaic_stays_one(tmp_path, compression):
    path, tags = tmp_path / "a.tif", [(33421, 3, 2, (2, 2)), (33422, 1, 4, b"\2\1\1\0")]
    tifffile.imwrite(path, PLANE, photometric="cfa", extratags=tags, compression=compression)
    write_image(tmp_path / "b.tif", read_image(path).with_pixels(PLANE + 1))
    for each in (path, tmp_path / "b.tif", in_floats(path)[0]):
        with tifffile.TiffFile(each) as tiff:
            assert (read_image(each).mosaic, tiff.pages[0].photometric.name) == ("BGGR", "CFA")
    tifffile.imwrite(path, PLANE, photometric="cfa", extratags=[*tags, (50706, 1, 4, b"\1\4\0\0")])
    with pytest.raises(FileError, match="camera raw"):
        read_image(path)


def test_fits_history(tmp_path):
    path = tmp_path / "a.fits"
    fits.writeto(path, PLANE, fits.Header({"OBJECT": "M 31", "HISTORY": "Flat"}), checksum=True)
    file = read_image(path).with_history([HOSTILE] * 12)
    assert encode_image(file, "b.fits") == path.read_bytes()
    write_image(path, file.with_pixels(PLANE + 1))
    with fits.open(path) as (unit,):
        unit.verify("exception")
        assert (unit.verify_checksum(), unit.header["OBJECT"]) == (1, "M 31")
        same(unit.data, PLANE + 1)
        first, *added = unit.header["HISTORY"]
    assert (first, " ".join(added).count("long")) == ("Flat", 360)
    assert added[0].startswith('Removed sigma = 3 x 10 from "e.tif" </Value> & \\x00 END long')


@pytest.mark.parametrize("way", ["patched", "rebuilt", "float", "picked"])
def test_ome_history(tmp_path, way):
    path = tmp_path / "a.ome.tif"
    with tifffile.TiffWriter(path) as writer:
        for name in ("One", "Two"):
            about = {"axes": "TCYX", "Name": name}
            writer.write(COUNTS, compression="zlib" * (way == "rebuilt") or None, metadata=about)
    for step in (1, 2):
        file = read_image(path, 0 if way == "picked" else None).with_history([HOSTILE, "Again"])
        file = file.with_pixels(COUNTS + step)
        assert write_image(path, file.as_float() if way == "float" else file)[1:] == []
    with tifffile.TiffFile(path) as tiff:
        np.testing.assert_array_equal(tiff.asarray(), COUNTS + 2)
        *images, annotations = ElementTree.fromstring(tiff.ome_metadata)
    texts = {each.get("ID"): each.findtext("{*}Value") for each in annotations}
    links = [[texts[ref.get("ID")] for ref in each.findall("{*}AnnotationRef")] for each in images]
    assert (links[0], any(links[1:])) == ([HOSTILE.replace("\0", "?") + "\nAgain"] * 2, False)
    assert len(texts) == 2


@pytest.mark.parametrize(
    "cards", [{}, {"BZERO": 1500.5, "BSCALE": 0.5}, {"BLANK": int(PLANE[0, 0])}]
)
def test_fits_in_floats(tmp_path, cards):
    path = tmp_path / "a.fits"
    unit = fits.PrimaryHDU(COUNTS[:, :1].astype("int16" if cards else "uint16"))
    unit.header.update(cards, CTYPE4="FREQ")
    unit.writeto(path, checksum=True)
    file = read_image(path)
    assert file.step == (cards.get("BSCALE", 1) if cards else None)
    assert str(file.nodata) == ("nan" if "BLANK" in cards else "None")
    with fits.open(in_floats(path)[0], do_not_scale_image_data=True) as (new,):
        same(new.data, fits.getdata(path).astype("float32") + 0.25)
        assert not {"BZERO", "BSCALE", "BLANK"} & set(new.header)
        assert (new.header["CTYPE4"], new.verify_checksum()) == ("FREQ", 1)
    write_image(path, file.as_float())
    assert fits.getheader(path)["BITPIX"] == -32


def test_every_image_of_an_ome_file_in_floats(tmp_path):
    path = tmp_path / "a.ome.tif"
    with tifffile.TiffWriter(path) as writer:
        about = {"axes": "TCYX", "SignificantBits": 12, "PhysicalSizeX": 0.125}
        writer.write(COUNTS, metadata=about | {"Name": "Well 1"}, subifds=1)
        writer.write(COUNTS[..., ::2, ::2], subfiletype=1)
        writer.write(PLANE.astype("uint8"), metadata={"Name": "Well 2"}, compression="lzw")
    target, notes = in_floats(path)
    with tifffile.TiffFile(target) as tiff:
        assert [(s.name, s.axes, len(s.levels)) for s in tiff.series] == [
            ("Well 1", "TCYX", 2),
            ("Well 2", "YX", 1),
        ]
        same(tiff.series[0].asarray(), COUNTS.astype("float32") + 0.25)
        same(tiff.series[1].asarray(), PLANE.astype("float32") + 0.25)
        pixels = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")
    assert [(each.get("Type"), each.get("SignificantBits")) for each in pixels] == [
        ("float", "32")
    ] * 2
    assert (pixels[0].get("PhysicalSizeX"), notes) == ("0.125", [])


@pytest.mark.parametrize("described", [{}, {"metadata": None}, {"imagej": True}])
@pytest.mark.parametrize("kind", ["palette", "miniswhite", "12 bits", "colour"])
def test_a_tiff_in_floats_shows_the_same_picture(tmp_path, kind, described):
    path, grey = tmp_path / "a.tif", PLANE.astype("uint8")
    table = np.random.default_rng(1).integers(0, 256, (3, 256)).astype("uint16")
    stored, options, shown = {
        "palette": (grey, {"colormap": table * 257}, table.T[grey]),
        "miniswhite": (grey, {"photometric": "miniswhite"}, 255 - grey),
        "12 bits": (PLANE, {"bitspersample": 12}, PLANE),
        "colour": (np.dstack([grey] * 3), {}, np.dstack([grey] * 3)),
    }[kind]
    tifffile.imwrite(path, stored, **options, **described)
    with tifffile.TiffFile(in_floats(path)[0]) as tiff:
        same(tiff.asarray(), shown.astype("float32") + 0.25)
        assert tiff.pages[0].photometric.name == ("RGB" if shown.ndim == 3 else "MINISBLACK")
        assert tiff.is_imagej == ("imagej" in described and shown.ndim == 2)  # it has no float RGB


def test_an_imagej_stack_in_floats_is_in_one_piece(tmp_path):
    path, table = tmp_path / "a.tif", np.tile(np.arange(256, dtype="uint16") * 257, (3, 1))
    about = {"axes": "TCYX", "unit": "um"}
    tifffile.imwrite(path, COUNTS.astype("uint8"), imagej=True, colormap=table, metadata=about)
    target, notes = in_floats(path)
    same(np.array(tifffile.memmap(target)), COUNTS.astype("float32") + 0.25)
    assert (read_image(target).axes, notes) == ("TCYX", ["Not carried over: the display table."])


def test_pages_in_floats_keep_their_own_tags(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for n, plane in enumerate(COUNTS[:, 0]):
            writer.write(plane, description=f"Frame {n}", metadata=None)
    with tifffile.TiffFile(in_floats(tmp_path / "a.tif")[0]) as tiff:
        assert [page.description for page in tiff.pages] == [f"Frame {n}" for n in range(5)]
        same(tiff.asarray(), COUNTS[:, 0].astype("float32") + 0.25)
