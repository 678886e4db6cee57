"""OME-TIFF as Micro-Manager writes it: no UUID in the root, and planes found by file name."""

import numpy as np
import pytest
import tifffile

from denoise_lib.files.images import decode_image, encode_image, read_image, write_image

PIXELS = np.random.default_rng(0).integers(0, 4000, (10, 2, 12, 14)).astype("uint16")
NAMES = ["cells_MMStack_Pos0.ome.tif", "cells_MMStack_Pos1.ome.tif"]
IMAGEJ = "ImageJ=1.51\nimages=10\nchannels=2\nframes=5\nhyperstack=true\n"


def image(number, name, order):
    planes = "".join(
        f'<TiffData FirstC="{n % 2}" FirstT="{n // 2}" FirstZ="0" IFD="{page}" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{number}</UUID></TiffData>'
        for page, n in enumerate(order)
    )
    return (
        f'<Image ID="Image:{number}" Name="Pos{number}"><Pixels DimensionOrder="XYCZT" '
        f'Type="uint16" SizeX="14" SizeY="12" SizeC="2" SizeZ="1" SizeT="10">'
        f"{planes}</Pixels></Image>"
    )


def acquire(folder, names=NAMES[:1], order=range(20), compression=None):
    images = "".join(image(number, name, order) for number, name in enumerate(names))
    xml = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{images}</OME>'
    for number, name in enumerate(names):
        with tifffile.TiffWriter(folder / name, ome=False) as writer:
            for page, n in enumerate(order):
                tags = [("ImageDescription", 2, 0, IMAGEJ)] * (page == 0)
                about = {"description": None if page else xml, "extratags": tags, "metadata": None}
                writer.write(PIXELS[n // 2, n % 2] + number, compression=compression, **about)
    return folder / names[-1]


@pytest.mark.parametrize("name", [NAMES[0], "clean.ome.tif"])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", [range(20), range(19, -1, -1)])
def test_it_comes_back_under_any_name(tmp_path, order, compression, name):
    path = acquire(tmp_path, order=order, compression=compression)
    np.testing.assert_array_equal(tifffile.imread(path), PIXELS)
    file, header = read_image(path), tifffile.tiffcomment(path)
    assert encode_image(file, name) == path.read_bytes()
    upload = decode_image(path.read_bytes(), "upload.tif").with_pixels(PIXELS + 1)
    assert write_image(tmp_path / name, file.with_pixels(PIXELS + 1)) == []
    assert encode_image(upload, name) == (tmp_path / name).read_bytes()
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / name), PIXELS + 1
    )  # not the old file's
    assert (tifffile.tiffcomment(tmp_path / name) == header) == (name == NAMES[0])


def test_a_renamed_file_has_all_its_planes(tmp_path):
    file = read_image(acquire(tmp_path, order=range(19, -1, -1)).rename(tmp_path / "day 1.tif"))
    np.testing.assert_array_equal(file.pixels, PIXELS)
    assert (file.axes, file.others) == ("TCYX", ())


@pytest.mark.parametrize("name", [NAMES[1], "renamed.tif"])
def test_one_file_of_a_set_has_all_its_own_pages(tmp_path, name):
    path = acquire(tmp_path, NAMES).rename(tmp_path / name)
    file = read_image(path)
    assert (file.axes, file.name) == (("TCYX", "Pos1") if name in NAMES else ("IYX", ""))
    write_image(path, file.with_pixels(file.pixels + 1).as_float())
    with tifffile.TiffFile(path) as tiff:
        pages = [page.asarray() for page in tiff.pages]
        assert 'Type="uint16"' not in tiff.ome_metadata
    np.testing.assert_array_equal(pages, PIXELS.reshape(20, 12, 14) + 2)


def test_pages_that_an_imagej_header_does_not_count_are_a_series_too(tmp_path):
    planes = PIXELS.reshape(20, 12, 14)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for n, plane in enumerate(planes):
            writer.write(plane, description=None if n else IMAGEJ, metadata=None)
    first, rest = read_image(tmp_path / "a.tif").series
    np.testing.assert_array_equal(first.pixels, PIXELS[:5])
    np.testing.assert_array_equal(rest.pixels, planes[10:])
