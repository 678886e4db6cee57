import numpy as np
import pytest
from PIL import Image, ImageOps

import denoise_lib as dl
from denoise_lib.core.progress import silent
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.preview import (
    PREVIEW_COLUMNS,
    PREVIEW_ROWS,
    Box,
    OpenImage,
)

EVERYTHING = slice(None), slice(None)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_preview_is_that_part_of_the_upright_result(orientation, tmp_path):
    def pillow_upright(pixels):
        picture = Image.fromarray(pixels)
        picture.getexif()[0x0112] = orientation
        picture.save(tmp_path / "a.png", exif=picture.getexif())
        return np.array(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))

    stored = np.random.default_rng(0).integers(0, 256, (30, 44, 3), np.uint8)
    after = pillow_upright(dl.denoise(stored, "median"))
    before = pillow_upright(stored)
    box = Box(3, 5, 17, 28)
    image = OpenImage("a.png", dl.read_image(tmp_path / "a.png"))

    cleaned = image.preview(Recipe(method="median"), box, silent)

    expected = before.copy()
    expected[box.region] = after[box.region]
    np.testing.assert_array_equal(cleaned.after(EVERYTHING), expected)
    np.testing.assert_array_equal(cleaned.after(np.s_[1::3, 2:25:4]), expected[1::3, 2:25:4])
    gaps = (before.astype(float) - after)[box.region]
    assert cleaned.changed == pytest.approx(np.mean(gaps != 0))
    assert cleaned.removed == pytest.approx(np.sqrt(np.mean(gaps[gaps != 0] ** 2)))


def test_a_preview_is_bounded_and_central():
    image = OpenImage("a.png", dl.ImageFile(np.zeros((2000, 3000), np.uint8)))
    top, left, bottom, right = image.preview_box(image.box)
    assert (bottom - top, right - left) == (PREVIEW_ROWS, PREVIEW_COLUMNS)
    assert (top + bottom, left + right) == (2000, 3000)
    assert image.preview_box(Box(5, 6, 70, 80)) == Box(5, 6, 70, 80)
