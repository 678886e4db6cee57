import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

import denoise_lib as dl
from denoise_lib.cli.app import app
from denoise_lib.files.images import decode_image, encode_image
from denoise_lib.panels.denoise import DenoisePanel
from denoise_lib.panels.examples import EXAMPLES, open_example
from denoise_lib.pipeline.viewer import preview

CLEAN = dl.sample("chelsea", 128)[:96]
NOISY = dl.add_noise(CLEAN, dl.ImpulseNoise("uniform", 0.1), rng=0)


@pytest.fixture
def panel(tmp_path):
    dl.write_image(tmp_path / "cat.png", NOISY)
    return DenoisePanel(tmp_path / "cat.png")


def shown(panel):
    return [picture[:, :] for picture in panel.viewer.pictures.values()]


def download(button):
    messages = []
    button.send = lambda message, buffers=(): messages.append((message, b"".join(buffers)))
    button.click()
    return messages[-1][0]["name"], b"".join(chunk for _, chunk in messages)


def test_it_opens_diagnosed_and_cleaned(panel):
    result = dl.restore(NOISY)
    np.testing.assert_array_equal(shown(panel), [NOISY, result.image])
    assert "mpulses" in panel.diagnosis.value and result.steps[0].title in panel.steps.value
    assert "PNG, 128 × 96, 8-bit" in panel.file_card.value
    assert f"{100 * result.changed.mean():.3g}% of the values" in panel.outcome.value


def test_each_control_changes_the_result_as_its_argument_does(panel):
    settings = {}
    for name, value in {"method": "nlm", "strength": 0.5, "effort": "fast"}.items():
        getattr(panel, name).value = settings[name] = value
        np.testing.assert_array_equal(shown(panel)[1], dl.denoise(NOISY, **settings))
    panel.strength.value = 0
    assert "no value changed" in panel.outcome.value and "as it is" in panel.steps.value
    panel.method.value = "vmf"
    assert panel.strength.disabled
    np.testing.assert_array_equal(shown(panel)[1], dl.denoise(NOISY, "vmf"))


def test_the_views(panel):
    restored = dl.denoise(NOISY)
    assert panel.viewer.wipe
    panel.view.value = "Side by side"
    assert not panel.viewer.wipe and list(panel.viewer.pictures) == ["Before", "After"]
    panel.view.value = "Changed"
    np.testing.assert_array_equal(shown(panel), [255 * (restored != NOISY)])
    panel.view.value = "Removed"
    [removed], gap = shown(panel), NOISY.astype(int) - restored
    assert (removed[gap == 0] == 128).all()
    assert (removed[gap > 9] > 128).all() and (removed[gap < -9] < 128).all()


def test_a_click_shows_the_pixel_until_it_is_closed(panel):
    panel.viewer.pixel = (5, 7)
    assert panel.pixel_card.layout.display is None and "Row 5, column 7" in panel.pixel_story.value
    for value in (*NOISY[5, 7], *dl.denoise(NOISY)[5, 7]):
        assert f">{value}</td>" in panel.pixel_story.value
    assert "Odds of a hit" in panel.pixel_story.value
    panel.method.value = "median"
    assert "Odds" not in panel.pixel_story.value
    assert f">{dl.denoise(NOISY, 'median')[5, 7, 0]}</td>" in panel.pixel_story.value
    panel.close_pixel.click()
    assert panel.pixel_card.layout.display == "none"


def test_the_probability_map_marks_the_impulses(panel):
    name, data = download(panel.download_map)
    assert name == "cat-probability.tif"
    assert np.mean((decode_image(data, name).pixels > 0.5) == (NOISY != CLEAN)) > 0.97
    panel.method.value = "median"
    assert panel.download_map.layout.display == "none"


def test_a_large_image_is_previewed_where_one_looks_and_then_cleaned_whole(panel, monkeypatch):
    monkeypatch.setattr(preview, "PREVIEW_ROWS", 40)
    monkeypatch.setattr(preview, "PREVIEW_COLUMNS", 40)
    panel.method.value = "median"
    panel.upload.receive("large.png", encode_image(NOISY, "large.png"))
    assert panel.viewer.outline == (28, 44, 68, 84) and "Preview" in panel.outcome.value
    panel.viewer.region = (0, 0, 20, 30, 1)
    restored, expected = dl.denoise(NOISY, "median"), NOISY.copy()
    expected[:20, :30] = restored[:20, :30]
    np.testing.assert_array_equal(shown(panel)[1], expected)

    assert panel.clean_all.layout.display is None
    panel.clean_all.click()
    panel.viewer.region = (50, 50, 60, 60, 1)
    np.testing.assert_array_equal(shown(panel)[1], restored)
    assert panel.viewer.outline is None and panel.clean_all.layout.display == "none"

    panel.method.value = "vmf"  # only previewed, but a download is always whole
    name, data = download(panel.download)
    np.testing.assert_array_equal(decode_image(data, name).pixels, dl.denoise(NOISY, "vmf"))


@pytest.mark.parametrize("name", ["a.tif", "-it's $HOME; <b>.png"])
def test_the_download_the_command_and_the_python_make_one_file(panel, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grainy = dl.add_noise(CLEAN * np.uint16(16), dl.GaussianNoise(200, clip=True), rng=0)
    dl.write_image(name, grainy)
    panel.method.value, panel.strength.value = "nlm", 0.1 + 0.7
    panel.upload.receive(name, (tmp_path / name).read_bytes())
    assert "<b>" not in panel.file_card.value and "16-bit" in panel.file_card.value

    saved, data = download(panel.download)
    assert dl.score(CLEAN * np.uint16(16), decode_image(data, saved).pixels, 4095).psnr > 28
    assert CliRunner().invoke(app, shlex.split(panel.command.value)[1:]).exit_code == 0
    assert (tmp_path / saved).read_bytes() == data
    (tmp_path / saved).unlink()
    exec(panel.python.value, {})
    assert (tmp_path / saved).read_bytes() == data


@pytest.mark.parametrize(
    "pixels",
    [
        np.eye(9, dtype=bool),
        np.zeros((1, 1), np.uint8),
        np.full((4, 5, 2), 300, np.uint16),
        np.array([[np.nan, np.inf, -3.5]] * 4, np.float32),
    ],
    ids=["1-bit", "one pixel", "grey and alpha", "gaps"],
)
def test_unusual_images_show_in_every_view(panel, pixels):
    panel.upload.receive("a.tif", encode_image(pixels, "a.tif"))
    panel.viewer.pixel = (0, 0)
    for view in panel.view.options:
        panel.view.value = view
        assert all(p.dtype == np.uint8 and p.shape[:2] == pixels.shape[:2] for p in shown(panel))
    assert not panel.worker.error


@pytest.mark.parametrize("data", [b"", b"words", encode_image(NOISY, "a.png")[:999]], ids=len)
def test_a_bad_file_is_named_and_the_open_one_stays(panel, data):
    panel.upload.receive("bad.png", data)
    assert panel.worker.error.startswith("bad.png is ")
    assert panel.image.name == "cat.png"


def test_choosing_an_example_opens_it(panel):
    panel.method.value, panel.example.value = "median", "cell.tif"
    assert "16-bit grey" in panel.file_card.value and "cell.tif" in panel.command.value


@pytest.mark.parametrize(("label", "name"), EXAMPLES.items())
def test_examples_are_diagnosed_as_they_are_labelled(label, name):
    noise = open_example(name).noise
    assert bool(noise.impulse_density) == label.endswith(("impulses", "both"))
    assert bool(noise.sigma) == label.endswith(("grain", "both"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "FITS", "float"])
def test_a_jpeg_downloads_in_the_chosen_format_as_the_lines_say(panel, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dl.write_image("a.jpg", NOISY[..., 0])
    panel.method.value = "median"
    panel.upload.receive("a.jpg", (tmp_path / "a.jpg").read_bytes())
    assert panel.format.value == "JPEG"
    if kind == "float":
        panel.as_float.value = True
    else:
        panel.format.value = kind
    name, data = download(panel.download)
    file = decode_image(data, name)
    assert (file.format, file.pixels.dtype) == (("TIFF", "f4") if kind == "float" else (kind, "u1"))
    assert CliRunner().invoke(app, shlex.split(panel.command.value)[1:]).exit_code == 0
    assert (tmp_path / name).read_bytes() == data
    (tmp_path / name).unlink()
    exec(panel.python.value, {})
    assert (tmp_path / name).read_bytes() == data


def test_stated_noise_reaches_the_result_the_checks_and_the_lines(panel):
    panel.method.value, panel.stated.fields["gain"].value = "wiener", "2.5"
    result = dl.restore(NOISY, "wiener", noise=dl.PhotonNoise(2.5))
    np.testing.assert_array_equal(shown(panel)[1], result.image)
    assert result.checks.findings[0] in panel.checks.value and "--gain 2.5" in panel.command.value
    panel.stated.fields["nodata"].value = "none"
    assert panel.worker.failed and "nodata must be a number" in panel.worker.error
    panel.stated.fields["nodata"].value = ""
    assert not panel.worker.failed and panel.stated.titles == ("Stated: gain",)


def test_a_download_follows_a_setting_that_changes_under_it(panel):
    panel.method.value, make = "median", panel.download.make

    def change_meanwhile(task):
        file, panel.method.value = make(task), "vmf"
        return file

    panel.download.make = change_meanwhile
    name, data = download(panel.download)
    np.testing.assert_array_equal(decode_image(data, name).pixels, dl.denoise(NOISY, "vmf"))


@pytest.mark.parametrize("impulses", [0, 0.1])
def test_a_pixel_that_grain_removal_moved_has_one_true_story(panel, impulses):
    noise = [dl.GaussianNoise(15, clip=True), dl.ImpulseNoise("uniform", impulses)]
    noisy = dl.add_noise(CLEAN, noise, rng=0)
    panel.upload.receive("a.png", encode_image(noisy, "a.png"))
    result = dl.restore(noisy)
    moved = (result.image != noisy).all(axis=2) & (abs(result.image - 1.0 * noisy) < 12).all(axis=2)
    panel.viewer.pixel = pixel = tuple(np.argwhere(moved)[500].tolist())
    story = panel.pixel_story.value
    assert "Grain removal" in story and "stays as it is" not in story
    assert all(f">{value}</td>" in story for value in result.image[pixel])

    panel.view.value = "The noise"
    assert result.noise.reasons[0] in panel.noise.reasons.value
    assert np.mean(panel.noise.curve.figure.data[0].y) == pytest.approx(15, rel=0.25)
    assert panel.noise.correlation.figure.data[0].y[1] == pytest.approx(0, abs=0.15)


def test_in_a_smeared_jpeg_brightness_is_called_brightness(panel):
    panel.upload.receive("a.jpg", encode_image(NOISY, "a.jpg"))
    panel.viewer.pixel = (40, 40)
    assert panel.image.job.channels[0].impulses.smeared
    assert ">Brightness</th>" in panel.pixel_story.value
