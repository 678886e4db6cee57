"""Stacks, series and defect maps on the command line."""

import json
import tracemalloc

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

import denoise_lib as dl
from denoise_lib.diagnosis.value import Noise

RNG = np.random.default_rng(0)
STACK = RNG.poisson(np.reshape([300, 4000], (2, 1, 1)), (6, 2, 24, 30)).astype(np.uint16)


def save(name, pixels=STACK, **options):
    tifffile.imwrite(name, pixels, ome=True, metadata={"axes": "TCYX"}, **options)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_streamed_stack_and_its_mask_equal_the_library_s(lab, compression):
    save("a.tif", compression=compression)
    done = lab("run", "a.tif", "-o", "b.tif", "--method", "wiener", "--sigma", "20", "--mask")
    expected = dl.restore(STACK, "wiener", sigma=20, axes="TCYX")
    assert np.array_equal(tifffile.imread("b.tif"), expected.image)
    assert np.array_equal(tifffile.imread("b.tif.mask.tif") == 255, expected.changed)
    assert f"{100 * expected.changed.mean():.3g}% of the values" in done.out
    with dl.open_image("a.tif") as file:
        lazy = dl.denoise(file.pixels, "wiener", sigma=20, axes=file.axes)
        dl.write_image("c.tif", file.with_pixels(lazy))
    assert not isinstance(lazy, np.ndarray)
    assert np.array_equal(tifffile.imread("c.tif"), expected.image)
    facts = json.loads(lab("inspect", "a.tif", "--json").out)
    assert (facts["axes"], facts["summary"]) == ("TCYX", expected.noise.summary)


@pytest.mark.parametrize("name", ["a.tif", "a.zip.tif", "a.fits"])
def test_memory_does_not_grow_with_the_planes(lab, monkeypatch, name):
    monkeypatch.setattr("denoise_lib.files.formats.base.COPY_BYTES", 2**16)
    monkeypatch.setattr("denoise_lib.pipeline.job.diagnose", lambda _: Noise(0, 0, "Not measured."))
    plane, peaks = RNG.integers(0, 4000, (128, 128)).astype(np.float64), []
    for count in (40, 40, 140):  # the noise is measured on up to 36 of them
        stack = np.broadcast_to(plane, (count, 128, 128))
        if name.endswith("fits"):
            fits.writeto(name, stack, overwrite=True)
        else:
            tifffile.imwrite(name, stack, compression="zstd" if "zip" in name else None)
        tracemalloc.start()
        done = lab(
            "run", name, "-o", f"new-{name}", "--overwrite", "--method", "blur", "--sigma", "99"
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (done.status, "Nothing" in done.out) == (0, False)
    assert peaks[2] - peaks[1] < 0.25 * 100 * plane.nbytes


def test_a_defect_map_is_saved_and_used_again(lab):
    stack, bad = STACK.copy(), np.zeros(STACK.shape[1:], bool)
    bad[0, 4, 5] = bad[1, 20, 9] = True
    stack[:, bad] = 30_000
    stack[3, 0, 11, 11] = 30_000
    save("dark.tif", stack)
    assert "2 values are bad" in lab("defects", "dark.tif", "-o", "map.tif").out
    assert np.array_equal(tifffile.imread("map.tif") == 255, bad)
    assert "--overwrite" in lab("defects", "dark.tif", "-o", "map.tif").err
    assert "overwrite the input" in lab("defects", "dark.tif", "-o", "dark.tif", "--overwrite").err
    save("one.tif", stack[3:4])
    only_the_map = ("--defects", "map.tif", "--method", "blur", "--sigma", "0")
    assert lab("run", "one.tif", "-o", "b.tif", *only_the_map).status == 0
    assert np.array_equal(tifffile.imread("b.tif") != stack[3], bad)
    done = lab("run", "one.tif", "-o", "map.tif", "--overwrite", *only_the_map)
    assert "overwrite the input" in done.err


def test_every_picture_of_a_fits_file_is_cleaned_and_its_variance_is_not(lab):
    names, frames = ["CCD1", "VAR", "CCD2"], STACK[:3, 0]
    units = [fits.ImageHDU(frame, name=name) for frame, name in zip(frames, names, strict=True)]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto("a.fits")
    done = lab("run", "a.fits", "-o", "b.fits", "--method", "median", "--mask")
    for name, frame in zip(names, frames, strict=True):
        expected = frame if name == "VAR" else dl.denoise(frame, "median")
        assert np.array_equal(fits.getdata("b.fits", name), expected)
    assert "Series 2 VAR\n  Data about the picture" in done.out
    masks = [tifffile.imread("b.fits.mask.tif", series=n).any() for n in range(3)]
    assert masks == [True, True, False]


def test_black_ink_is_cleaned_like_the_others(lab):
    inks = RNG.integers(0, 256, (12, 15, 4), np.uint8)
    Image.frombytes("CMYK", (15, 12), inks.tobytes()).save("a.tif")
    assert lab("run", "a.tif", "-o", "b.tif", "--method", "median").status == 0
    assert np.array_equal(np.array(Image.open("b.tif"))[..., 3], dl.denoise(inks[..., 3], "median"))
    assert lab("run", "a.tif", "-o", "b.jpg", "--method", "median", "--mask").status == 0
    assert (Image.open("b.jpg").mode, Image.open("b.jpg.mask.png").mode) == ("CMYK", "L")
