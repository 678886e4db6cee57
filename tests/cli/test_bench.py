import sys
from pathlib import Path

import pandas as pd
import pytest

from denoise_lib.bench.results import read_results
from denoise_lib.cli.app import main

SMALL = ("impulse-paper", "--images", "chelsea", "--size", "24")


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def bench(*arguments):
        monkeypatch.setattr(sys, "argv", ["denoise-lab", "bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return bench


def test_the_paper_study_writes_its_tables_and_report(bench, tmp_path):
    status, printed = bench(*SMALL, "-o", tmp_path / "out")
    assert status == 0 and "idcnn ceiling (told)" in printed
    table = pd.read_csv("out/summary.csv")
    assert len(table) == 120
    means = table.groupby("method").psnr.mean()
    assert means["idcnn ceiling"] > means["vmf"] > means["noisy"] + 5
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "denoise-lab bench impulse-paper --images chelsea --size 24 -o out" in report
    assert "gp, published" in report and "trained for" in report
    assert str(tmp_path) not in report + Path("out/results.json").read_text(encoding="utf-8")


def test_a_users_filter_joins_in_and_its_failure_sets_the_status(bench):
    Path("own_filter.py").write_text("def clean(image):\n    raise KeyError('oh')\n")
    status, printed = bench(*SMALL, "--only", "vmf", "--only", "own_filter:clean")
    assert status == 1 and "own_filter:clean failed on 12 of its cases" in printed
    table = read_results("results/impulse-paper/results.json").summary
    assert table.groupby("method").failed.sum().to_dict() == {"own_filter:clean": 12, "vmf": 0}


def test_other_peoples_files_are_not_replaced(bench):
    Path("report.html").write_text("mine")
    status, printed = bench(*SMALL, "-o", ".")
    assert status == 1 and "not from an earlier run" in printed
    assert Path("report.html").read_text() == "mine"


def test_studies_are_listed(bench):
    assert "impulse-paper" in bench()[1]
    status, printed = bench("impulse")
    assert status == 1 and "impulse-paper" in printed
    assert not list(Path().iterdir())


def test_one_filter_is_ranked_among_the_shipped_rivals(bench, monkeypatch):
    assert bench(*SMALL, "--only", "vmf", "--only", "noisy", "-o", "shipped")[0] == 0
    shipped = read_results("shipped/results.json")
    monkeypatch.setattr("denoise_lib.bench.results.shipped_results", lambda _: shipped)
    assert "vmf" in bench(*SMALL, "--only", "median", "-o", "out")[1]
    assert "vmf: Shipped result" in Path("out/report.html").read_text(encoding="utf-8")
    assert set(read_results("out/results.json").cases.method) == {"median"}
    assert "vmf" not in bench(*SMALL[:-1], "16", "--only", "median", "-o", "smaller")[1]


def test_a_later_run_loses_nothing_of_an_earlier_one(bench):
    bench(*SMALL, "--only", "vmf", "-o", "out")
    bench(*SMALL, "--only", "median", "-o", "out")
    assert set(read_results("out/results.json").cases.method) == {"vmf", "median"}
    report = Path("out/report.html").read_bytes()
    assert "kept in out/earlier-1" in bench(*SMALL[:-1], "16", "--only", "vmf", "-o", "out")[1]
    assert Path("out/earlier-1/report.html").read_bytes() == report
