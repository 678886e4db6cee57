"""The stabilising transform, and the corrections that keep the light."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from denoise_lib.gaussian.coupled.light import keep_light, unclipped
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.noise.curve import Curve
from denoise_lib.noise.grain_model import white_model

WHITE = white_model(1.0, (0,), 1)
PHOTONS = replace(WHITE, curve=Curve(np.array([0.0, 9]), np.array([0.0, 9])), ends=(0.0, np.inf))


def test_for_photons_the_transform_is_anscombes():
    counts = np.arange(60, dtype="f4")[None, None]
    stabilised = Stabiliser(PHOTONS).stabilise(counts)
    np.testing.assert_allclose(stabilised, 2 * np.sqrt(counts + 3 / 8) - 1.5**0.5, atol=1e-4)


def test_a_bent_curve_is_undone_beyond_its_ends_too():
    scale = Stabiliser(
        replace(WHITE, curve=Curve(np.array([50.0, 100, 200]), np.array([64.0, 25, 4])))
    )
    levels = np.linspace(-40, 400, 50, dtype="f4")[None, None]
    np.testing.assert_allclose(scale.restore(scale.stabilise(levels)), levels, atol=1e-3)


def test_unclipping_matches_a_simulation():
    mean = np.maximum(0.5 + np.random.default_rng(0).standard_normal(400_000), 0).mean()
    assert unclipped(np.float32([[[mean]]]), 1, (0, np.inf)).item() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("grain", [WHITE, PHOTONS], ids=["white", "photons"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 50), (96, 161)])
def test_the_light_that_a_median_loses_is_put_back(grain, shape):
    counts = np.random.default_rng(0).poisson(0.4, (1, *shape)).astype("f4") + (shape == (1, 1))
    median = ndimage.median_filter(counts, 5) * np.float32(0.5)
    assert keep_light(counts, median, grain, None).sum() == pytest.approx(counts.sum(), rel=1e-3)


def test_a_dim_region_keeps_its_own_light_and_gaps_give_none():
    rng, light = (
        np.random.default_rng(0),
        np.repeat(np.float32([0.2, 200]), 96) * np.ones((1, 96, 1), "f4"),
    )
    counts, trust = rng.poisson(light).astype("f4"), np.float32(rng.random(light.shape) < 0.8)
    kept = keep_light(np.where(trust, counts, 1e4), 0.9 * light, PHOTONS, trust)
    for side in (np.s_[..., :80], np.s_[..., 96:]):
        assert np.average(kept[side], weights=trust[side]) == pytest.approx(
            np.average(counts[side], weights=trust[side]), rel=0.02
        )
