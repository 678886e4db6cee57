from importlib import import_module

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import Entry
from denoise_lib.bench.pictures import Pictures
from denoise_lib.bench.runner import run_study
from denoise_lib.bench.studies._grain import light_change, over_best_blur
from denoise_lib.bench.studies.grain_camera import study as camera_study
from denoise_lib.bench.study import Study
from denoise_lib.bench.trial import Case, Trial, measure
from denoise_lib.files.samples import sample
from denoise_lib.files.shots import load_shots
from denoise_lib.metrics.quality import score


def scores_on_a_small_picture(name):
    grid = import_module(f"denoise_lib.bench.studies.grain_{name}").study().grids[0]
    case = Case("camera", sample("camera", 96), 255, grid.conditions[-1], seed=0)
    noisy = case.corrupted()
    return case, noisy.image, measure(Trial(case, grid.entries[0], grid.metrics), noisy)


@pytest.mark.parametrize("name", ["grey", "colour", "blind", "photons", "mixed"])
def test_in_each_study_our_method_beats_the_best_blur(name):
    case, noisy, scores = scores_on_a_small_picture(name)
    blurs = (ndimage.gaussian_filter(1.0 * noisy, width) for width in np.arange(0.5, 4, 0.25))
    assert scores["psnr"] > max(score(case.clean, blur, 255).psnr for blur in blurs) + 1


def test_the_clean_study_measures_no_harm():
    assert scores_on_a_small_picture("clean")[2]["rms_change"] < 2.03


def test_twins_in_another_folder_and_the_real_studies_metrics(tmp_path):
    clean = sample("camera", 64)
    noisy = (clean + np.random.default_rng(0).normal(0, 20, clean.shape)).clip(0, 255).astype("u1")
    for folder, picture in (("truth", clean), ("noisy", noisy)):
        (tmp_path / folder).mkdir()
        Image.fromarray(picture).save(tmp_path / folder / "man.png")
    methods = [
        Entry(lambda x: 0.9 * x, "dim"),
        Entry(lambda x: ndimage.gaussian_filter(1.0 * x, 1.0), "blur"),
    ]
    pictures = Pictures(tmp_path / "truth", twins=tmp_path / "noisy")
    study = Study(pictures, Condition(name="real"), methods, metrics=[light_change, over_best_blur])
    cases = run_study(study).cases.set_index("method")
    assert cases.light_change.to_dict() == pytest.approx({"dim": 10, "blur": 0}, abs=1e-3)
    assert -1 < cases.over_best_blur["blur"] < 0.05


def test_the_camera_study_has_the_test_cameras_alone():
    (pictures,) = camera_study().grids[0].pictures
    assert len(pictures.names) == 45 and not any("Canon" in name for name in pictures.names)


def test_methods_get_the_noisy_twin(tmp_path):
    for name, level in (("wall_mean", 100), ("wall_real", 110)):
        Image.fromarray(np.full((8, 8), level, np.uint8)).save(tmp_path / f"{name}.png")
    walls = Pictures(tmp_path, names=["wall_mean"], twins={"wall_mean": "wall_real"})
    results = run_study(Study(walls, Condition(name="camera"), ["noisy"], metrics=["mae"]))
    assert results.cases["mae"].item() == pytest.approx(10)
    ((real, mean),) = load_shots(str(tmp_path))
    assert (real[0, 0], mean[0, 0]) == (110, 100)
