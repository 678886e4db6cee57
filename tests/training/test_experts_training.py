"""Training computes what denoising does, on examples that are what they say."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from denoise_lib.cli.app import app
from denoise_lib.diagnosis.gauge_file import read_gauge, shipped_gauge
from denoise_lib.diagnosis.network import read_blocks
from denoise_lib.files.experts import SHIPPED_EXPERTS, read_models, shipped_experts, shipped_series
from denoise_lib.files.samples import sample
from denoise_lib.gaussian.coupled.guides import GUIDES
from denoise_lib.gaussian.coupled.model import EXITS
from denoise_lib.gaussian.coupled.neighbours import Members, weighed
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import unroll
from denoise_lib.gaussian.sequence.members import Neighbour
from denoise_lib.noise.spectrum import from_opponent
from denoise_lib.training.experts.examples import example
from denoise_lib.training.experts.starts import narrowed
from denoise_lib.training.gauge.cases import Case, case
from denoise_lib.training.simulation.movies import _volume, expose_series
from denoise_lib.training.simulation.photographs import Photographs
from denoise_lib.training.simulation.studio import SIMULATED, Studio

STUDIO = Studio(Photographs([sample("coffee")]))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", [*sorted(SIMULATED.keys() - {"clean", "sparse"}), "enlarged"])
def test_an_exposure_has_the_noise_that_its_truth_states(kind, channels):
    rng, sizes, drifts = np.random.default_rng(0), [], []
    for _ in range(12):
        made = STUDIO.expose({kind: 1}, 64, channels, rng)
        sizes.append(np.std(made.noisy - made.clean) / made.grain.sigma)
        drifts.append(np.mean(made.noisy - made.clean) / made.grain.sigma)
    assert np.median(sizes) == pytest.approx(1, abs=0.08) and abs(np.median(drifts)) < 0.1


def batch_of_one(channels, kind):
    pytest.importorskip("torch")
    from denoise_lib.training.experts.pool import stacked

    rng = np.random.default_rng(1)
    made = STUDIO.expose({kind: 1}, 24, channels, rng)
    neighbours = [Neighbour(made.clean + made.grain.draw(made.clean, rng), n) for n in (1, -2, 5)]
    drawn = example(made, made.grain, rng, neighbours)
    drawn["trust"] = rng.random(made.noisy.shape, "f4")
    return SimpleNamespace(**drawn), Stabiliser(made.grain), stacked([drawn], -1)


@pytest.mark.parametrize(
    ("channels", "purpose", "kind"),
    [(1, "white", "white"), (1, "detector", "counted"), (3, "detector", "phone")],
)
def test_plain_torch_and_the_kernels_compute_the_same(channels, purpose, kind):
    drawn, scale, batch = batch_of_one(channels, kind)
    from denoise_lib.training.experts.network import Network

    model = shipped_experts(channels, purpose)
    stages = list(unroll(model, drawn.noisy + scale.origin, scale, drawn.told, drawn.trust))
    for (levels, _), count in zip(Network(model)(batch), EXITS.values(), strict=False):
        expected = scale.restore(from_opponent(stages[count - 1].estimate)) - scale.origin
        np.testing.assert_allclose(levels.detach()[..., 0], expected, atol=0.02 * scale.grain.sigma)


@pytest.mark.parametrize(("channels", "kind"), [(1, "counted"), (3, "phone")])
def test_torch_and_the_kernels_weigh_neighbours_the_same(channels, kind):
    drawn, scale, batch = batch_of_one(channels, kind)
    from denoise_lib.training.experts.network import SeriesNetwork

    model, members = shipped_series(channels), (drawn.differences, drawn.counts, drawn.deviation)
    seen = weighed(
        model, drawn.noisy + scale.origin, Members(*members), scale, drawn.told, drawn.trust
    )
    *_, last = unroll(model.experts, seen[0], scale, drawn.told, seen.trust, None, *seen[2:4])
    expected = scale.restore(from_opponent(last.estimate)) - scale.origin
    levels = SeriesNetwork(model)(batch)[-1][0].detach()[..., 0]
    np.testing.assert_allclose(levels, expected, atol=0.02 * scale.grain.sigma)


def test_the_member_in_plain_torch_is_that_of_the_kernels():
    torch = pytest.importorskip("torch")
    from denoise_lib.training.experts.members import consult, plain_means

    guide = GUIDES[0]
    pilots, noise = torch.from_numpy(
        np.random.default_rng(0).standard_normal((2, 3, 16, 20, 2), "f4")
    )
    pilots, around = 0.3 * pilots, guide.around
    means = plain_means(pilots + noise, pilots, guide.h, around.window, around.taps.tolist())
    np.testing.assert_allclose(means, consult(guide, pilots, noise), atol=2e-3)


def test_narrowing_drops_experts_that_do_nothing_and_changes_nothing_else():
    drawn, scale, _ = batch_of_one(1, "white")
    model, idle = shipped_experts(1), np.arange(0, 64, 4)
    model = replace(model, **{name: w.copy() for name, w in model.weights.items()})
    model.output_filters[:, idle] = model.coupling[..., idle] = model.mixing[..., 32 + idle] = 0
    whole, narrow = (
        list(unroll(each, drawn.noisy, scale, drawn.told))[-1].estimate
        for each in (model, narrowed(model, 48))
    )
    np.testing.assert_allclose(narrow, whole, atol=2e-3)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_planes_of_a_series_have_the_stated_noise_and_do_not_share_it(channels):
    rng, sizes, shared = np.random.default_rng(0), [], []
    studio = replace(STUDIO, clips=[[np.roll(sample("coffee", 96), n, 0) for n in range(3)]])
    for _ in range(16):
        made = expose_series(studio, 3, 32, channels, rng)
        noise = (made.noisy - made.clean).reshape(channels, 3, -1)
        sizes.append(noise.std() / made.grain.sigma)
        shared.append(np.corrcoef(noise[0, 0], noise[0, 1])[0, 1])
    assert np.median(sizes) == pytest.approx(1, abs=0.08) and abs(np.median(shared)) < 0.05


def test_a_few_slices_of_a_volume_change_about_as_fast_in_depth_as_across():
    rng = np.random.default_rng(0)
    volumes = [_volume(6, 64, rng) for _ in range(30)]
    ratios = [np.diff(each, axis=0).std() / np.diff(each, axis=1).std() for each in volumes]
    assert np.quantile(ratios, 0.1) > 0.25 and 0.5 < np.median(ratios) < 1.5


def test_the_written_out_gradient_is_that_of_plain_torch():
    *_, batch = batch_of_one(3, "phone")
    from denoise_lib.training.experts.fused_stage import FusedStage
    from denoise_lib.training.experts.network import Network

    model = shipped_experts(3, "detector")
    plain, fused = Network(model), Network(model, FusedStage.apply)
    for network in (plain, fused):
        (network(batch)[-1][0] - batch["clean"]).square().mean().backward()
    for name, parameter in plain.parameters.items():
        if parameter.numel():
            gap = (fused.parameters[name].grad - parameter.grad).norm()
            assert gap < 0.02 * parameter.grad.norm(), name


def test_the_gauge_reads_the_same_in_torch_and_its_loss_prefers_the_truth():
    torch = pytest.importorskip("torch")
    from denoise_lib.training.gauge.fit import block_loss

    rng = np.random.default_rng(0)
    made = [STUDIO.expose({"white": 1}, 96, 1, rng) for _ in range(4)]
    right, wrong = (
        Case(
            *map(
                np.stack,
                zip(*(case(replace(m, grain=m.grain.times(k))) for m in made), strict=True),
            )
        )
        for k in (1, 1.5)
    )
    table, gauge = right.table.astype("f4"), shipped_gauge()
    reading = read_blocks(
        {n: torch.tensor(w) for n, w in gauge.items()}, torch.tensor(table), torch
    )
    np.testing.assert_allclose(reading.curve, read_blocks(gauge, table).curve, atol=1e-3)
    assert block_loss(reading, right) < block_loss(reading, wrong) - 1


def train(folder, *words):
    pytest.importorskip("torch")
    Image.fromarray(sample("coffee", 128)).save(folder / "cup.png")
    words = (*words, "--images", folder, "--shots", "none", "-o", folder / "made.safetensors")
    result = CliRunner().invoke(app, ["train", *map(str, words)])
    assert result.exit_code == 0, result.output
    return folder / "made.safetensors"


@pytest.mark.parametrize("purpose", ["white", "detector", "series"])
def test_the_command_goes_on_from_the_shipped_model(tmp_path, purpose):
    output = train(tmp_path, "experts", f"--{purpose}", "--start", "shipped", "--minutes", 0.01)
    shipped = SHIPPED_EXPERTS[1, "white" if purpose == "white" else "detector"]
    (new, record), (old, past) = read_models(output), read_models(shipped)
    moves = [np.abs(new[0].filters - old[0].filters).max()]
    moves += [np.abs(new[1].experts.filters - old[1].experts.filters).max()] if old[1] else []
    assert 0 < moves.pop(purpose == "series") < 0.05 and sum(moves) < 1e-3
    assert record.budget.endswith(past.budget) and "1 pictures" in record.data


@pytest.mark.parametrize(("purpose", "widths"), [("detector", [40, 64]), ("series", [64, 40])])
def test_only_the_experts_that_are_trained_are_narrowed(tmp_path, purpose, widths):
    words = ("experts", f"--{purpose}", "--start", "shipped", "--width", 40, "--minutes", 0.01)
    (alone, along), _ = read_models(train(tmp_path, *words))
    assert [each.filters.shape[1] for each in (alone, along.experts)] == widths


def test_a_gauge_learns_from_a_few_cases(tmp_path):
    gauge, _ = read_gauge(train(tmp_path, "gauge", "--cases", 400))
    rng = np.random.default_rng(9)
    tables = [case(STUDIO.expose({kind: 1}, 96, 1, rng)) for kind in ("counted", "clean") * 40]
    noisy, clean = (
        [read_blocks(gauge, each.table.astype("f4")).odds[0] for each in tables[n::2] if each]
        for n in (0, 1)
    )
    assert np.median(noisy) > np.median(clean) + 1
