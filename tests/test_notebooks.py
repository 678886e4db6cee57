"""The notebooks go on working when the reader makes another choice than theirs."""

import json
from pathlib import Path

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.panels import explore

ROOT = Path(__file__).parent.parent


def code_cells(name):
    (path,) = (ROOT / "notebooks").glob(f"{name}*.ipynb")
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def test_a_file_named_by_a_string_is_cleaned_and_its_result_stays(tmp_path, capsys):
    clean = dl.sample("camera", 64)
    dl.write_image(tmp_path / "mine.tif", dl.add_noise(clean, dl.GaussianNoise(20, clip=True), 0))
    setup, job, *_ = code_cells("00_start")
    exec(setup, names := {})
    exec(job, names | {"path": str(tmp_path / "mine.tif")})
    names["folder"].cleanup()
    assert str(tmp_path / "clean-mine.tif") in capsys.readouterr().out
    assert dl.score(clean, dl.read_image(tmp_path / "clean-mine.tif").pixels).psnr > 26


@pytest.mark.parametrize("name", ["impulse_01", "impulse_02", "impulse_04"])
def test_later_cells_work_with_a_small_dark_grey_picture(name, monkeypatch):
    pickers, pick_image, names = [], explore.pick_image, {}
    picture = dl.sample("camera", 32) // np.uint8(8)

    def watched(*arguments, **keywords):
        make = pick_image(*arguments, **keywords)
        return lambda worker: pickers.append(make(worker)) or pickers[-1]

    monkeypatch.setattr(explore, "pick_image", watched)
    for cell in code_cells(name):
        exec(cell, names)
        for picker in pickers:
            picker.value = picture
    panels = [each for each in names.values() if isinstance(each, explore.Explorer)]
    assert pickers and panels and not any(panel.worker.failed for panel in panels)


@pytest.mark.parametrize("path", sorted(ROOT.glob("dashboards/*.ipynb")), ids=lambda p: p.stem)
def test_a_dashboard_says_what_it_is_for_and_names_its_notebook(path):
    metadata = json.loads(path.read_text(encoding="utf-8"))["metadata"]
    assert metadata["purpose"].endswith(".")
    assert (ROOT / "notebooks" / metadata["notebook"]).is_file()
