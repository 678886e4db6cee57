"""A label map comes back unchanged, also where nothing in its file says that it is one."""

import numpy as np
import pytest
from scipy import ndimage

import denoise_lib as dl
from denoise_lib.diagnosis.labels import are_label_maps


@pytest.mark.parametrize(("shape", "dtype"), [((128, 128), "i4"), ((6, 96, 96), "f4")])
def test_objects_of_one_pixel_are_no_impulses(shape, dtype):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1)
    labels = ndimage.label(field > 1.8 * field.std())[0].astype(dtype)
    result = dl.restore(labels, axes="ZYX"[-labels.ndim :])
    np.testing.assert_array_equal(result.image, labels)
    assert result.noise.summary.startswith("A label map")
    assert (dl.denoise(labels, "median", axes="ZYX"[-labels.ndim :]) != labels).any()


@pytest.mark.parametrize("top", [3, 255, 4000, 65535])
@pytest.mark.parametrize("density", [0.002, 0.02, 0.3])
def test_measured_values_on_a_black_ground_are_no_labels(top, density):
    rng = np.random.default_rng(0)
    for _ in range(10):
        spikes = rng.integers(1, top, (96, 96)) * (rng.random((96, 96)) < density)
        assert not are_label_maps([spikes])


def test_nor_is_a_ramp():
    assert not are_label_maps([np.arange(64 * 64).reshape(64, 64)])
