"""The Denoise dashboard, used as a person would."""

import re
import time

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect

import denoise_lib as dl

DROP = """(panel, [name, words]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([words], name));
    panel.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture
def page_at_rest(open_dashboard):
    return open_dashboard("denoise")


def upload(page, path, outcome="Whole image"):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.locator(".dl-name")).to_have_text(path.name)
    expect(page.locator(".dl-outcome")).to_contain_text(outcome)


def choose(page, method):
    label = page.get_by_role("option", name=re.compile(f"^{method}:")).get_attribute("value")
    page.get_by_label("Method").select_option(value=label)


def download(page, folder):
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Download the clean file").click()
    path = folder / arriving.value.suggested_filename
    arriving.value.save_as(path)
    return path


def assert_drawn(canvas_pixels, index, expected):
    """The opaque part of a viewer cell comes to be exactly ``expected``."""
    deadline = time.monotonic() + 60
    while True:
        canvas = canvas_pixels(index)
        opaque = canvas[..., 3] > 0
        drawn = canvas[np.ix_(opaque.any(axis=1), opaque.any(axis=0))][..., :3]
        if np.array_equal(drawn, expected) or time.monotonic() > deadline:
            return np.testing.assert_array_equal(drawn, expected)
        time.sleep(0.2)


def test_a_photo_and_a_deep_tiff_come_back_clean_in_their_own_formats(page_at_rest, tmp_path):
    page, photo = page_at_rest, dl.sample("chelsea")
    expect(page.locator(".dl-diagnosis")).to_contain_text("mpulses")
    expect(page.locator(".dl-outcome")).to_contain_text("of the values changed")
    expect(page.locator(".dl-code").last).to_be_in_viewport(ratio=1)

    noisy = dl.add_noise(photo, dl.ImpulseNoise("uniform", 0.1), rng=0)
    Image.fromarray(noisy).save(tmp_path / "photo.png")
    upload(page, tmp_path / "photo.png")
    with Image.open(download(page, tmp_path)) as cleaned:
        assert (cleaned.format, cleaned.mode) == ("PNG", "RGB")
        assert dl.score(photo, np.array(cleaned)).psnr > 35

    scan = dl.sample("camera", 256) * np.uint16(200) + 5000
    tifffile.imwrite(
        tmp_path / "scan.tif", dl.add_noise(scan, dl.GaussianNoise(4000, clip=True), 0)
    )
    upload(page, tmp_path / "scan.tif")
    expect(page.locator(".dl-diagnosis")).to_contain_text("σ ≈")
    cleaned = tifffile.imread(download(page, tmp_path))
    assert cleaned.dtype == np.uint16 and np.std(cleaned - scan.astype(float)) < 2000

    page.locator(".dl-panel").evaluate(DROP, ["<img src=x>.png", "not a picture"])
    expect(page.get_by_role("alert")).to_contain_text("<img src=x>.png is not an image")
    assert not page.locator(".dl-panel img").count()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".dl-error")).to_be_hidden()


def test_the_viewer_is_upright_and_pixel_exact_and_works_by_keyboard(
    page_at_rest, canvas_pixels, tmp_path
):
    page = page_at_rest
    stored = np.random.default_rng(0).integers(0, 256, (40, 30, 3), np.uint8)
    picture = Image.fromarray(stored)
    picture.getexif()[0x0112] = 6
    picture.save(tmp_path / "turned.png", exif=picture.getexif())
    choose(page, "median")
    upload(page, tmp_path / "turned.png")
    before, after = (
        np.rot90(pixels, -1).repeat(3, 0).repeat(3, 1)
        for pixels in (stored, dl.denoise(stored, "median"))
    )

    stage = page.locator(".dl-stage:visible")
    for key in "1++":
        stage.press(key)
    expect(page.locator(".dl-tools output:visible")).to_have_text("300%")
    assert_drawn(canvas_pixels, 0, np.hstack([before[:, :60], after[:, 60:]]))
    wipe = page.get_by_role("slider", name="Wipe")
    wipe.drag_to(stage, target_position={"x": 20, "y": 20})
    assert_drawn(canvas_pixels, 0, after)
    for _ in range(15):
        wipe.press("ArrowRight")
    assert_drawn(canvas_pixels, 0, before)
    page.get_by_role("button", name="Side by side").press("Enter")
    assert_drawn(canvas_pixels, 1, after)

    stage.press("Enter")
    stage.press("Shift+ArrowLeft")
    expect(page.locator(".dl-pixel")).to_contain_text("Row 15, column 19")
    cell = page.locator(".dl-cell").first.bounding_box()
    page.mouse.click(cell["x"] + cell["width"] / 2 - 29, cell["y"] + cell["height"] / 2 + 16)
    expect(page.locator(".dl-pixel")).to_contain_text("Row 20, column 10")

    choose(page, "auto")
    expect(page.locator(".dl-code").last).not_to_contain_text("median")
    page.locator(".dl-side .noUi-handle").press("ArrowLeft")
    expect(page.locator(".dl-code").last).to_contain_text("--strength 0.95")


def test_a_large_file_is_previewed_and_can_be_cancelled(page_at_rest, canvas_pixels, tmp_path):
    page, path = page_at_rest, tmp_path / "large.tif"
    large = dl.add_noise(np.full((3000, 4000), 128, np.uint8), dl.GaussianNoise(20, clip=True), 0)
    tifffile.imwrite(path, large)
    assert path.stat().st_size > 10 * 2**20  # more than one message can hold
    choose(page, "foe")
    upload(page, path, outcome="Preview")
    page.get_by_role("button", name="Clean the whole image").click()
    expect(page.locator(".dl-progress")).to_contain_text("Cleaning the whole image")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".dl-progress")).to_be_hidden()
    expect(page.locator(".dl-outcome")).to_contain_text("Preview")

    choose(page, "blur")
    blurred = dl.denoise(large, "blur")
    np.testing.assert_array_equal(tifffile.imread(download(page, tmp_path)), blurred)
    expect(page.locator(".dl-outcome")).to_contain_text("Whole image")

    stage = page.locator(".dl-stage:visible")
    stage.drag_to(stage, source_position={"x": 300, "y": 200}, target_position={"x": 200, "y": 150})
    height, width, _ = canvas_pixels(0).shape
    part = np.s_[1550 - height // 2 :, 2100 - width // 2 :]
    halves = large[part][:height, : width // 2], blurred[part][:height, width // 2 : width]
    assert_drawn(canvas_pixels, 0, np.dstack([np.hstack(halves)] * 3))


def test_a_typed_contrast_stays_and_a_double_click_saves_one_file(page_at_rest, tmp_path):
    page, files = page_at_rest, []
    counts = np.random.default_rng(0).poisson(np.linspace(300, 900, 64), (64, 64))
    tifffile.imwrite(tmp_path / "counts.tif", counts.astype(np.uint16))
    upload(page, tmp_path / "counts.tif")
    for name, value in {"Black": "123.5", "White": "5001"}.items():
        page.get_by_label(name, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(".dl-side")).to_contain_text(value)
    page.on("download", lambda file: files.append(file))
    with page.expect_download():
        page.get_by_role("button", name="Download the clean file").dblclick(delay=150)
    page.get_by_role("button", name="The noise").click()
    expect(page.locator(".gtitle:visible")).to_have_count(2)
    expect(page.locator(".dl-side")).to_contain_text("shown from 123.5 to 5001")
    expect(page.locator(".dl-side")).to_contain_text("Total light changed by")
    assert len(files) == 1


def test_a_stack_has_sliders_and_its_recipe_downloads(page_at_rest, canvas_pixels, tmp_path):
    page, stack = page_at_rest, np.zeros((5, 40, 60), np.uint8)
    stack[1] = 200
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "TYX"})
    upload(page, tmp_path / "stack.tif", "This plane")
    page.locator(".dl-stage:visible").press("1")
    page.locator(".dl-planes").get_by_role("slider").press("ArrowRight")
    assert_drawn(canvas_pixels, 0, np.dstack([stack[1]] * 3))
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Save the settings as a recipe").click()
    assert 'method = "auto"' in arriving.value.path().read_text()


def test_a_scratch_is_painted_mended_saved_and_undone(page_at_rest, tmp_path):
    page, clean = page_at_rest, dl.sample("chelsea")[100:164, 150:246]
    scan = clean.copy()
    scan[31:33, 24:72] = 255
    Image.fromarray(scan).save(tmp_path / "scan.png")
    upload(page, tmp_path / "scan.png")
    page.get_by_role("button", name="Side by side").click()
    expect(page.locator(".dl-cell canvas")).to_have_count(2)
    page.get_by_role("button", name="Mend", exact=True).click()
    page.get_by_role("spinbutton", name="Brush width").fill("7")
    box = page.locator(".dl-cell canvas").first.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.2 * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], middle, steps=5)
    page.mouse.up()
    expect(page.get_by_text("Mend bad pixels")).to_be_visible()

    with page.expect_download() as arriving:
        page.get_by_role("button", name="Save the map of what to mend").click()
    assert arriving.value.suggested_filename == "scan-mend.png"
    with Image.open(arriving.value.path()) as saved:
        marks = np.array(saved) > 0
    assert marks[31:33, 24:72].all() and marks.any(axis=1).sum() == 7
    with Image.open(download(page, tmp_path)) as cleaned:
        np.testing.assert_array_equal(cleaned, dl.denoise(scan, defects=marks))
        assert dl.score(clean, np.array(cleaned)).psnr > dl.score(clean, scan).psnr + 5

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Mend bad pixels")).to_have_count(0)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
