"""Tiles against the same picture in one piece."""

import numpy as np
import pytest

import denoise_lib as dl
from denoise_lib.pipeline import tiles
from denoise_lib.pipeline.job import Job

GRAIN, IMPULSES = dl.GaussianNoise(25, clip=True), dl.ImpulseNoise("uniform", 0.1)


@pytest.mark.parametrize(
    ("method", "noise"),
    [("auto", [GRAIN, IMPULSES]), ("gaussian", GRAIN), ("impulse", IMPULSES), ("ensemble", GRAIN)],
    ids=["auto", "gaussian", "impulse", "ensemble"],
)
@pytest.mark.parametrize(
    "strip", [np.s_[100:148], np.s_[:, 150:198]], ids=["vertical", "horizontal"]
)
def test_there_is_no_seam(monkeypatch, method, noise, strip):
    noisy = dl.add_noise(dl.sample("chelsea")[strip], noise, rng=0)
    plan = Job(noisy).plan(method)
    whole = plan.run()
    monkeypatch.setattr(tiles, "TILE_SIDE", 170)
    assert len(tiles.tile_grid(*noisy.shape[:2], plan.steps)) > 1
    assert 0 < tiles.total_halo(plan.steps) < 300
    assert np.abs(plan.run() - whole.astype(int)).max() <= 1


def test_nor_is_there_one_beside_a_gap(monkeypatch):
    noisy = dl.add_noise(dl.sample("camera")[100:340, 200:264], GRAIN, rng=0)
    rows, columns = np.indices(noisy.shape)
    plan = Job(noisy, ignore=abs(rows - 100 - columns) < 15).plan("gaussian")
    whole = plan.run()
    monkeypatch.setattr(tiles, "TILE_SIDE", 130)
    assert np.abs(plan.run() - whole.astype(int)).max() <= 1
