"""The studies of the impulse repair run, on a small scale."""

import pytest

from denoise_lib.bench.runner import run_study
from denoise_lib.bench.studies import find_study
from denoise_lib.bench.summary import metric_columns


@pytest.mark.parametrize("name", ["repair", "dense", "kinds", "harm", "density"])
def test_the_study_runs_on_a_bundled_picture(name):
    study = find_study(f"impulse-{name}").with_images("chelsea", size=64)
    study = study.only(study.labels[:1])
    cases = run_study(study).cases
    assert len(cases) and not cases["error"].any()
    assert cases[metric_columns(cases)].notna().any().all()
    if name in ("repair", "dense", "kinds"):
        untouched = run_study(study.with_methods({"as is": "noisy"}).only(["as is"])).cases
        assert cases.psnr.median() > untouched.psnr.median() + 10


def test_the_hot_pixel_measures_tell_our_repair_from_a_median():
    cases = run_study(find_study("impulse-hot-pixels").with_images(limit=1)).cases
    worst = cases.groupby("method")[["others_changed_percent", "worst_peak_loss_percent"]].max()
    assert (worst.loc[["impulse", "impulse, as floats"]] < [0.1, 2]).all(axis=None)
    assert (worst.loc["3×3 median"] > 20).all()
