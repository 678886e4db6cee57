"""A repair that would take most of the light needs more than even odds."""

import numpy as np
import pytest
from scipy import special

import denoise_lib as dl
from denoise_lib.diagnosis import impulses


@pytest.mark.parametrize(("chance", "are_spikes_kept"), [(0.6, True), (0.95, False)])
def test_spikes_that_are_all_the_light(monkeypatch, chance, are_spikes_kept):
    monkeypatch.setattr(impulses, "read_spikes", lambda *_: special.logit(chance))
    rng = np.random.default_rng(0)
    spikes = (rng.integers(20, 250, (64, 64)) * (rng.random((64, 64)) < 0.1)).astype(np.uint8)
    assert (dl.denoise(spikes, "impulse").sum() > 0.99 * spikes.sum()) == are_spikes_kept
    photo = np.where(spikes, spikes, dl.sample("moon", 64))
    assert dl.estimate_noise(photo).impulse_density > 0.05


def test_an_offset_and_its_read_noise_are_no_light(monkeypatch):
    monkeypatch.setattr(impulses, "read_spikes", lambda *_: special.logit(0.8))
    rng = np.random.default_rng(0)
    pulses = rng.gamma(8, 60 / 8, (96, 96)) * (rng.random((96, 96)) < 0.01)
    frame = np.rint(rng.normal(100 + pulses, 1)).astype(np.uint16)
    result = dl.restore(frame, "impulse")
    assert "In doubt" in result.noise.summary
    np.testing.assert_array_equal(result.image, frame)
