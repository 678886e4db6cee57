"""What is painted in the Denoise dashboard, and its replay from the saved maps."""

import shlex

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageOps
from typer.testing import CliRunner

import denoise_lib as dl
from denoise_lib.cli.app import app
from denoise_lib.panels.denoise import DenoisePanel

CLEAN = dl.sample("camera", 96)[:64]
MEND = {"tool": "mend", "width": 3, "points": [[20, 10], [20, 50]]}
LEAVE = {"tool": "leave", "width": 9, "points": [[50, 70]]}
ROWS, COLUMNS = np.indices(CLEAN.shape)
SCRATCH = (abs(ROWS - 20) <= 1) & (abs(COLUMNS - 30) <= 21)
DOT = np.hypot(ROWS - 50, COLUMNS - 70) <= 4.5
SCAN = np.where(SCRATCH, np.uint8(255), CLEAN)


def after(panel):
    return panel.viewer.pictures["After"][:, :]


def save(button, folder):
    name, data = button.make(lambda _: None)
    (folder / name).write_bytes(data)
    return folder / name


@pytest.fixture
def panel(tmp_path):
    dl.write_image(tmp_path / "scan.png", SCAN)
    return DenoisePanel(tmp_path / "scan.png")


def test_strokes_mend_and_are_erased_and_undone(panel):
    unpainted = after(panel)
    panel.viewer.strokes = [MEND]
    np.testing.assert_array_equal(after(panel), dl.denoise(SCAN, defects=SCRATCH))
    assert np.abs(after(panel)[SCRATCH] - CLEAN[SCRATCH].astype(int)).mean() < 8
    assert panel.cleaned.checks.passed
    panel.viewer.pixel = (20, 30)
    assert "marked as damaged" in panel.pixel_story.value
    for strokes in ([MEND, MEND | {"tool": "erase"}], [MEND], []):
        panel.viewer.strokes = strokes
        assert np.array_equal(after(panel), unpainted) == (strokes != [MEND])
    assert "--defects" not in panel.command.value


@pytest.mark.parametrize("way", ["command", "recipe", "python"])
def test_the_saved_maps_replay(panel, tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    panel.method.value, panel.stated.fields["sigma"].value = "blur", "20"
    panel.viewer.strokes = [MEND, LEAVE]
    for setting, marks in (("defects", SCRATCH), ("ignore", DOT)):
        with PIL.Image.open(save(panel.brush.downloads[setting], tmp_path)) as saved:
            np.testing.assert_array_equal(saved, 255 * marks)
    recipe = save(panel.download_recipe, tmp_path)
    assert "denoise-lab-" not in recipe.read_text() + panel.python.value + panel.command.value
    if way == "python":
        exec(panel.python.value)
    else:
        words = {"recipe": "denoise-lab run scan.png -o scan-clean.png --recipe recipe.toml"}
        line = shlex.split(words.get(way, panel.command.value))
        assert CliRunner().invoke(app, line[1:]).exit_code == 0
    result = dl.read_image("scan-clean.png").pixels
    np.testing.assert_array_equal(result, after(panel))
    assert (result == SCAN)[DOT].all() and (result != SCAN)[~DOT].mean() > 0.3


def test_a_turned_photo_is_painted_upright_and_a_new_file_starts_unpainted(panel, tmp_path):
    panel.viewer.strokes = [LEAVE]
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(SCAN)).save(tmp_path / "turned.png", exif=exif)
    panel.upload.receive("turned.png", (tmp_path / "turned.png").read_bytes())
    assert panel.image.name == "turned.png" and not (panel.viewer.strokes or panel.settings.files)
    panel.viewer.strokes = [MEND]
    assert np.abs(after(panel)[SCRATCH] - CLEAN[SCRATCH].astype(int)).mean() < 8
    with PIL.Image.open(save(panel.brush.downloads["defects"], tmp_path)) as saved:
        np.testing.assert_array_equal(ImageOps.exif_transpose(saved), 255 * SCRATCH)


def test_painting_a_stack_keeps_its_hot_pixels_mended(tmp_path):
    stack = np.random.default_rng(0).poisson(400, (6, 2, 64, 96)).astype(np.uint16)
    stack[:, 0, 5, 9] = 5000
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    panel = DenoisePanel(tmp_path / "stack.tif")
    panel.viewer.strokes = [MEND]
    marks = dl.read_image(save(panel.brush.downloads["defects"], tmp_path)).pixels
    np.testing.assert_array_equal(marks > 0, [SCRATCH | (stack[0, 0] > 4000), SCRATCH])
    assert panel.cleaned.stored[5, 9] < 450
