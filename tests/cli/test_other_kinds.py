"""A folder of mixed formats: nothing that is an image goes unmentioned."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import denoise_lib as dl
from denoise_lib.files import encode_image
from denoise_lib.pipeline.batch.paths import list_tasks

PICTURE = dl.sample("camera", 32)


def test_an_image_that_is_not_read_is_a_failure(lab):
    dl.write_image("in/good.png", PICTURE)
    Image.fromarray(PICTURE).save("in/unnamed", "GIF")
    Path("in/raw.CR3").write_bytes(b"anything")
    Path("in/sky.fits.gz").write_bytes(gzip.compress(encode_image(PICTURE, "sky.fits")))
    Path("in/notes.txt.gz").write_bytes(gzip.compress(b"words"))
    done = lab("run", "in", "-o", "out", "--method", "median")
    assert done.status == 1 and Path("out/good.png").exists()
    for words in (
        "unnamed is a GIF",
        "raw.CR3 is a camera raw",
        "sky.fits.gz is a compressed FITS",
    ):
        assert words in done.out + done.err
    assert done.out.count("Skipped") == 1 and "Skipped in/notes.txt.gz" in done.out


def test_a_format_that_is_only_read_comes_back_as_ome_tiff(lab):
    Path("in").mkdir()
    for name in ("a.czi", "b.czi"):
        Path("in", name).write_bytes(b"ZISRAWFILE")
    dl.write_image("in/b.ome.tif", PICTURE)
    targets = [task.target.name for task in list_tasks(["in"], "out").tasks]
    assert targets == ["a.ome.tif", "b.czi.ome.tif", "b.ome.tif"]


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_interleaved_bands_are_not_decoded_once_for_each_band(lab, monkeypatch, compression):
    from denoise_lib.files.formats.tiff_frames import Framing

    bands = np.random.default_rng(0).poisson(100, (4, 24, 24, 40)).astype(np.uint16)
    options = {"photometric": "minisblack", "planarconfig": "contig", "compression": compression}
    tifffile.imwrite("a.tif", bands, **options)
    pages, real = [], Framing._page
    monkeypatch.setattr(Framing, "_page", lambda *a: pages.append(a[2]) or real(*a))
    assert lab("run", "a.tif", "-o", "b.tif", "--method", "median").status == 0
    assert set(map(pages.count, range(4))) <= {1, 2}


def test_floats_are_refused_where_the_format_has_none(tmp_path):
    dl.write_image(tmp_path / "a.png", PICTURE)
    floats = dl.read_image(tmp_path / "a.png").as_float()
    with pytest.raises(dl.DenoiseError, match=r"PNG cannot hold 32-bit float samples\. .*\.tif"):
        dl.write_image(tmp_path / "b.png", floats)
    dl.write_image(tmp_path / "b.tif", floats.with_pixels(floats.pixels + np.float32(0.5)))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), PICTURE + 0.5)
