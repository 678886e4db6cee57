import numpy as np
import pytest
from scipy import signal

from denoise_lib import ImpulseNoise, corrupt, denoise, sample, score
from denoise_lib.baselines.convolution import run_layers
from denoise_lib.baselines.idcnn import detect, idcnn_ceiling
from denoise_lib.core.arrays import to_planes
from denoise_lib.core.errors import FileError, InputError
from denoise_lib.files.models.base import Provenance
from denoise_lib.files.models.networks import Network, read_network, write_network
from denoise_lib.metrics.detection import detection_scores

PROVENANCE = Provenance(data="nothing", seed=0, budget="no time")


def random_layers(*widths):
    rng = np.random.default_rng(0)
    return tuple(
        (
            rng.normal(0, 0.3, (after, before, 3, 3)).astype("f4"),
            rng.normal(size=after).astype("f4"),
        )
        for before, after in zip((3, *widths), widths, strict=False)
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (4, 8), (7, 2), (13, 18)])
def test_winograd_equals_direct_convolution(shape):
    layers = random_layers(5, 5, 5, 5, 3, 2)
    planes = expected = np.random.default_rng(1).normal(size=(3, *shape)).astype("f4")
    for depth, (weights, biases) in enumerate(layers):
        padded = np.pad(expected.clip(0) if depth else expected, [(0, 0), (1, 1), (1, 1)])
        sums = [signal.correlate(padded, kernel, "valid")[0] for kernel in weights]
        expected = sums + biases[:, None, None]
    np.testing.assert_allclose(run_layers(planes, layers), expected, atol=2e-3)


def test_the_shipped_network_finds_impulses_and_nears_its_ceiling():
    clean = sample("chelsea", 96)
    noisy, mask = corrupt(clean, ImpulseNoise("correlated", 0.15), rng=0)
    found = detect(to_planes(noisy), read_network().layers)
    assert detection_scores(mask.any(axis=-1), found).f1 > 0.98
    ceiling = score(clean, idcnn_ceiling(noisy, mask)).psnr
    assert score(clean, denoise(noisy, "idcnn")).psnr > ceiling - 1


def test_on_grey_it_beats_the_median():
    clean = sample("camera", 96)
    noisy, _ = corrupt(clean, ImpulseNoise("uniform", 0.1), rng=0)
    ours, median = (score(clean, denoise(noisy, method)).psnr for method in ("idcnn", "median"))
    assert ours > median


def test_the_ceiling_replaces_whole_pixels_and_keeps_alpha():
    noisy = np.array([[[10, 20, 30, 1], [255, 0, 0, 2], [30, 40, 50, 3]]], np.uint8)
    restored = idcnn_ceiling(noisy, noisy == 255)
    assert restored.tolist() == [[[10, 20, 30, 1], [20, 30, 40, 2], [30, 40, 50, 3]]]
    assert noisy[0, 1, 0] == 255
    with pytest.raises(InputError, match="shape"):
        idcnn_ceiling(noisy, np.zeros((1, 3), bool))


def test_a_model_of_your_own_is_used(tmp_path):
    weights = np.zeros((1, 3, 3, 3), np.float32)
    weights[0, 0, 1, 1] = 1  # flags pixels with more than half of the red
    write_network(tmp_path / "red", Network(((weights, np.zeros(1, np.float32)),), PROVENANCE))
    image = np.array([[[0, 200, 0], [200, 0, 0]]], np.uint8)
    assert denoise(image, "idcnn", model=tmp_path / "red").tolist() == [[[0, 200, 0]] * 2]
    assert read_network(tmp_path / "red").provenance == PROVENANCE


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ((), "1 to 64 layers"),
        (random_layers(*[1] * 65), "1 to 64 layers"),
        (random_layers(4, 2), "layer 1 has the wrong shape"),
        (random_layers(257, 1), "layer 0 has the wrong shape"),
        (random_layers(4, 1)[::-1], "layer 0 has the wrong shape"),
        (((np.full((1, 3, 3, 3), np.nan), np.zeros(1)),), "not all numbers"),
    ],
)
def test_a_malformed_model_is_refused(tmp_path, layers, message):
    write_network(tmp_path / "bad", Network(layers, PROVENANCE))
    with pytest.raises(FileError, match=message):
        read_network(tmp_path / "bad")
