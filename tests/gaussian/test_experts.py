from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from scipy import ndimage, special

from denoise_lib.core.errors import FileError
from denoise_lib.diagnosis.gauge_file import SHIPPED_GAUGE, read_gauge
from denoise_lib.files.experts import SHIPPED_EXPERTS, read_experts, shipped_experts, write_experts
from denoise_lib.files.models.base import Provenance
from denoise_lib.files.samples import sample
from denoise_lib.gaussian.coupled.guides import GUIDES
from denoise_lib.gaussian.coupled.model import PLACES, Experts, conditions, shapes
from denoise_lib.gaussian.coupled.removal import remove_grain
from denoise_lib.gaussian.coupled.risk import member_weights
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import unroll
from denoise_lib.gaussian.coupled.workings import CHANCE, leftover_structure
from denoise_lib.noise.grain_model import white_model
from denoise_lib.noise.spectrum import OPPONENT


def white(channels, sigma=1.0):
    return white_model(sigma, tuple(range(channels)), channels)


def random_model(channels, rng):
    weights = {name: rng.normal(0, 0.1, size) for name, size in shapes(channels, 13, 9).items()}
    filters = weights["filters"].reshape(len(PLACES), 13, channels, 36)
    filters -= filters.mean(axis=3, keepdims=True)
    weights["energy_taps"] = np.abs(weights["energy_taps"])
    weights["output_filters"] *= 0.2
    return Experts(**{name: w.astype(np.float32) for name, w in weights.items()})


def pool(maps, taps):
    pairs = zip(maps, taps, strict=True)
    return np.array([ndimage.correlate(m, t.reshape(3, 3), mode="constant") for m, t in pairs])


def block_mean(planes, s):
    return planes.reshape(len(planes), planes.shape[1] // s, s, -1, s).mean(axis=(2, 4))


def plain_stages(model, noisy, told, trust):
    """The module's five equations, in float64 and with nothing fused."""
    channels, experts = len(noisy), model.filters.shape[1]
    rotation = OPPONENT if channels == 3 else np.eye(1)
    u = noisy = np.tensordot(rotation, noisy.astype(float), 1)
    context = np.zeros((model.mixing.shape[1], noisy.shape[1] // 2, noisy.shape[2] // 2))
    for n, (scale, offset, guide) in enumerate(PLACES):
        residual = np.tensordot(rotation, trust * np.tensordot(rotation.T, noisy - u, 1), 1)
        terms = [(model.filters[n], u), (model.residual_filters[n], residual)]
        if guide is not None:
            member = GUIDES[guide].estimate((u + residual).astype("f4"), u.astype("f4"))
            terms.append((model.guide_filters[guide], member - u))
        height, width = (length // scale for length in u.shape[1:])
        index = np.arange(height * width).reshape(height, width)
        padded = np.pad(index, (offset, 4 - offset), mode="symmetric")
        patches = np.lib.stride_tricks.sliding_window_view(padded, (6, 6))[::2, ::2]
        r = sum(
            np.einsum(
                "kcij,cyxij->kyx",
                bank.reshape(experts, channels, 6, 6),
                (scale * block_mean(planes, scale)).reshape(channels, -1)[:, patches],
            )
            for bank, planes in terms
        )
        r = (r + model.offsets[n][:, None, None]).clip(-64, 64)
        e = np.log(0.05 + pool(r**2, model.energy_taps[n])) / 2
        bias, c = (model.biases[n] @ told)[:, None, None], block_mean(context, scale)
        mixed = np.tensordot(model.mixing[n], np.concatenate([c, e]), 1) + bias[experts:]
        new = pool(np.maximum(mixed, 0), model.context_taps[n])
        context += new.repeat(scale, axis=1).repeat(scale, axis=2)
        odds = np.tensordot(model.coupling[n], np.concatenate([e, c + new]), 1) + bias[:experts]
        outward = model.output_filters[n].reshape(experts, channels, 6, 6)
        pieces = np.einsum("kcij,kyx->cyxij", outward, special.expit(odds) * r)
        removed = np.array([np.bincount(patches.ravel(), each.ravel()) for each in pieces])
        removed = removed.reshape(channels, height, width) / scale
        removed = ndimage.zoom(removed, (1, scale, scale), order=1, mode="nearest", grid_mode=True)
        u = u - removed + model.data_weights[n] * residual
        yield u


@pytest.mark.parametrize(("channels", "height", "width"), [(1, 24, 72), (3, 16, 24), (1, 8, 8)])
def test_the_kernels_follow_the_equations(channels, height, width):
    rng = np.random.default_rng(channels)
    model = random_model(channels, rng)
    noisy = rng.normal(5, 2, (channels, height, width)).astype("f4")
    noisy[0, 3, 3] = 900
    trust = rng.random(noisy.shape, "f4")
    told = rng.normal(size=model.biases.shape[2]).astype("f4")
    both = (
        unroll(model, noisy, Stabiliser(white(channels)), told, trust),
        plain_stages(model, noisy, told, trust),
    )
    for fast, plain in zip(*both, strict=True):
        np.testing.assert_allclose(fast.estimate, plain, atol=0.02)


def test_a_guide_averages_the_noisy_picture_with_the_pilots_weights():
    rng, guide = np.random.default_rng(0), GUIDES[0]
    pilot = rng.normal(0, 0.3, (1, 20, 20)).astype("f4")
    noisy = pilot + rng.standard_normal(pilot.shape, "f4")
    patches = np.lib.stride_tricks.sliding_window_view(pilot[0, 3:18, 3:18], (5, 5))
    distances = (patches - patches[5, 5]) ** 2 @ guide.around.taps @ guide.around.taps
    weights = np.exp(-distances / guide.h**2)
    expected = np.average(noisy[0, 5:16, 5:16], weights=weights)
    assert guide.estimate(noisy, pilot)[0, 10, 10] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("purpose", ["white", "detector"])
def test_any_size_and_any_offset(channels, purpose):
    rng, model = np.random.default_rng(0), shipped_experts(channels, purpose)
    for height, width in product((1, 9), (1, 13)):
        noisy = rng.standard_normal((channels, height, width), "f4")
        low, high = (
            remove_grain(noisy + d, [white(channels)], lambda _: model, "best") for d in (0, 500)
        )
        assert low.shape == noisy.shape
        np.testing.assert_allclose(high - 500, low, atol=0.01)


def test_trust_in_a_member_is_the_slope_of_the_estimate(monkeypatch):
    """With gains that ignore the energies, a stage is linear, and its slope can be measured."""
    rng = np.random.default_rng(0)
    model = random_model(1, rng)
    model = replace(model, coupling=0 * model.coupling)
    noisy, grain = rng.standard_normal((1, 16, 16), "f4"), white(1)
    remove_grain(noisy, [grain], lambda _: model, record=(record := []))
    trust = record[0].stages[4].opinion.trust[8, 8]

    def fifth_estimate(member):
        monkeypatch.setattr(type(GUIDES[0]), "estimate", lambda *_: member)
        return next(
            islice(unroll(model, noisy, Stabiliser(grain), conditions(grain)), 4, None)
        ).estimate

    slopes = []
    for row, column in product((8, 9), repeat=2):
        nudge = np.zeros_like(noisy)
        nudge[0, row, column] = 1
        slopes.append((fifth_estimate(nudge) - fifth_estimate(0 * nudge))[0, row, column])
    assert trust == pytest.approx(np.mean(slopes), rel=0.01)


def test_structure_is_found_in_what_a_blur_removes_and_not_in_noise():
    clean = sample("camera").astype("f4")[None]
    noisy = clean + 10 * np.random.default_rng(0).standard_normal(clean.shape, "f4")
    grain = white(1, 10.0)
    assert leftover_structure(noisy, clean, grain).mean() == pytest.approx(CHANCE, abs=0.008)
    assert leftover_structure(noisy, ndimage.gaussian_filter(noisy, 2), grain).mean() > 0.2


def test_weights_without_a_reference_are_those_that_the_reference_gives():
    rng, clean = np.random.default_rng(0), sample("camera", 256).astype("f4")[None]
    noisy, probe = 20 * rng.standard_normal((2, *clean.shape), "f4")
    noisy += clean
    smooth, rough = (lambda p, s=s: ndimage.gaussian_filter(p, (0, s, s)) for s in (2.5, 0.5))
    gap = rough(noisy) - smooth(noisy)
    ideal = np.sum(gap * (clean - smooth(noisy))) / np.sum(gap**2)
    weights = member_weights(smooth, [rough, np.zeros_like], [noisy], [probe])
    np.testing.assert_allclose(weights, [ideal, 0], atol=0.03)


def test_a_model_survives_its_file_and_a_wrong_file_is_named(tmp_path):
    model, path = random_model(3, np.random.default_rng(0)), tmp_path / "mine.safetensors"
    record = Provenance(data="none", seed=1, budget="no steps")
    write_experts(path, model, record)
    again, its_record = read_experts(path)
    np.testing.assert_allclose(again.coupling, model.coupling, atol=1e-3)
    assert its_record == record
    write_experts(path, replace(model, biases=model.biases[:2]), record)
    with pytest.raises(FileError, match=r"mine\.safetensors.*biases"):
        read_experts(path)
    with pytest.raises(FileError, match="not a noise gauge"):
        read_gauge(path)


def test_the_shipped_models_are_small_and_say_how_they_were_made():
    records = [read_experts(path)[1] for path in SHIPPED_EXPERTS.values()]
    for record in (*records, read_gauge(SHIPPED_GAUGE)[1]):
        assert "BSDS500" in record.data and "steps" in record.budget
    assert sum(path.stat().st_size for path in SHIPPED_GAUGE.parent.iterdir()) < 10e6
