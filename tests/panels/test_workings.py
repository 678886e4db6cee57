import numpy as np

import denoise_lib as dl
from denoise_lib.panels.denoise import WORK, DenoisePanel


def test_the_work_ends_in_the_result_and_follows_the_controls(tmp_path):
    noisy = dl.add_noise(dl.sample("chelsea", 72), dl.GaussianNoise(20, clip=True), rng=0)
    dl.write_image(tmp_path / "cat.png", noisy)
    panel = DenoisePanel(tmp_path / "cat.png")
    box = panel.workings
    assert box.work is None  # nothing is computed until it is asked for
    panel.view.value = WORK
    last = box.work.stages[-1].estimate.transpose(1, 2, 0).clip(0, 255)
    np.testing.assert_allclose(last, dl.denoise(noisy, dtype="float32").clip(0, 255), atol=0.01)
    assert any(label.startswith("Trust") for label in box.pictures.pictures)
    panel.effort.value = "fast"
    assert box.stage.max == 4 and len(box.pictures.pictures) == 2
    panel.method.value = "median"
    assert box.work is None and "no work to show" in box.note.value
