"""That the benchmarks time what they say. Nothing here depends on how long anything takes."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import denoise_lib as dl
from denoise_lib.bench.speed import evolution, front, peers, timing
from denoise_lib.bench.speed.scaling import COMMAND
from denoise_lib.bench.speed.suite import BENCHMARKS
from denoise_lib.cli.app import app
from denoise_lib.cli.speed import NAMES
from denoise_lib.core.lanes import FEATURES
from denoise_lib.gaussian.coupled.register_tile import COLUMNS, ROWS


@pytest.fixture(autouse=True)
def one_round(monkeypatch):
    monkeypatch.setattr(timing, "PATIENCE", 1e-9)
    monkeypatch.setattr(peers, "find_spec", lambda name: name == "cv2")


def test_each_call_keeps_its_least_time_and_they_take_turns(monkeypatch):
    times = iter([5, 2, 0.5, 1, 0.7])
    monkeypatch.setattr(timing, "PATIENCE", 4)
    monkeypatch.setattr(timing, "timeit", lambda run, number: next(times))
    assert timing.best_seconds({"slow": None, "quick": None}) == {"slow": 5, "quick": 0.5}


@pytest.mark.parametrize("name", ["nlm", "impulse", "photograph", "cores", "start"])
def test_each_time_is_put_down_to_its_own_side(name, monkeypatch):
    def clock(run, number):
        """Ours takes two seconds and any rival six, told apart by what is really called."""
        result = run()
        if name == "start":
            return 2 if COMMAND in result.args else 6
        assert result.size > 100 and np.isfinite(result).all()
        is_ours = run.func is dl.denoise and (name != "cores" or run.keywords["threads"] == 2)
        return 2 if is_ours else 6

    monkeypatch.setattr(timing, "timeit", clock)
    table = BENCHMARKS[name](0.05)
    assert len(table)
    assert (table[["ours (s)", "theirs (s)", "theirs ÷ ours"]] == [2, 6, 3]).all(axis=None)


def test_each_evolution_is_charged_its_own_time(monkeypatch):
    monkeypatch.setattr(evolution, "time", SimpleNamespace(thread_time=iter([1, 3, 9]).__next__))
    times = evolution.time_evolution(26, 10)
    assert (times.ours, times.deap) == (2, 6)


def test_rates_are_operations_over_time(monkeypatch):
    monkeypatch.setattr(timing, "timeit", lambda run, number: 1e-3)
    table = BENCHMARKS["peak"](0.1).set_index("kernel")
    # 50×50 pixels; half of a 21×21 window; two 7-tap sums and three more multiply-adds for a pair.
    nlm = 50 * 50 * 220 * 2 * (7 + 7 + 3) / 1e-3 / 1e9
    most = 2 * ROWS * COLUMNS * 2_000_000 / 1e-3 / 1e9
    assert list(table.loc["Non-local means"]) == pytest.approx([nlm, 100 * nlm / most])


def test_the_front_is_what_nothing_beats_on_both_counts():
    for _, rows in front.quality_and_time(0.15).groupby("noise"):
        points = list(zip(rows.PSNR, rows[front.TIMES[0]], strict=True))
        beaten = {a for a, b in itertools.permutations(points, 2) if b[0] >= a[0] and b[1] <= a[1]}
        assert list(rows.front) == [point not in beaten for point in points]
        assert rows.loc[rows.PSNR.idxmax(), "filter"].startswith(front.OURS)


@pytest.mark.skipif("+avx2" not in FEATURES, reason="needs AVX2")
def test_the_benchmarks_can_be_held_to_avx2(capfd):
    assert CliRunner().invoke(app, ["speed", "nlm", "--scale", "0.1", "--avx2"]).exit_code == 0
    first, *table = capfd.readouterr().out.splitlines()
    assert first.startswith("Processor: ") and first.endswith(" AVX2.")
    assert "scikit-image" in table[1]


def test_the_command_prints_the_table_and_plots_it(tmp_path):
    page = tmp_path / "speed.html"
    arguments = ["speed", "front", "--scale", "0.1", "-o", str(page)]
    assert "scikit-image, NLM" in CliRunner().invoke(app, arguments).output
    assert "The front" in page.read_text(encoding="utf-8")
    assert "--overwrite" in str(CliRunner().invoke(app, arguments).exception)
    assert NAMES in str(CliRunner().invoke(app, ["speed", "warp"]).exception)
    assert NAMES.split(", ") == list(BENCHMARKS)
