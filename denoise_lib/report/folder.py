"""The folder that a study leaves behind."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from denoise_lib.bench.export import to_csv, to_latex
from denoise_lib.bench.results import Results, read_results, write_results
from denoise_lib.core.errors import FileError
from denoise_lib.files.atomic import write_bytes
from denoise_lib.report.page import render_report

JOURNAL = "journal.jsonl"
OUTPUTS = ("results.json", "cases.csv", "summary.csv", "summary.tex", "report.html")


def check_folder(folder: Path) -> None:
    """Refuse, before the long work, a folder whose files a study did not write."""
    if folder.exists() and not folder.is_dir():
        raise FileError(f"{folder} is a file, and a study writes a folder. Choose another name.")
    taken = [name for name in OUTPUTS if (folder / name).exists()]
    if taken and not (folder / JOURNAL).exists():
        raise FileError(f"{folder / taken[0]} is not from an earlier run. Choose another folder.")


def earlier_results(folder: Path) -> Results | None:
    """Those that the folder holds, if they can be read."""
    with suppress(FileError):
        return read_results(folder / OUTPUTS[0])
    return None


def set_aside(folder: Path) -> Path:
    """Copy a folder's results, tables and report to a new folder inside it, and return that."""
    places = (folder / f"earlier-{number}" for number in count(1))
    place = next(each for each in places if not each.exists())
    for path in (folder / name for name in OUTPUTS):
        if path.is_file():
            write_bytes(place / path.name, path.read_bytes())
    return place


def write_folder(folder: str | Path, results: Results, ranked: Results | None = None) -> Path:
    """Write the results, the tables and the report, and return the report's path.

    ``ranked`` is for the report alone: the results with rivals that were not measured here.
    """
    stored, cases, summary, latex, report = (Path(folder, name) for name in OUTPUTS)
    write_results(stored, results)
    # The byte-order mark tells Excel that the labels are UTF-8.
    write_bytes(cases, to_csv(results.cases).encode("utf-8-sig"))
    write_bytes(summary, to_csv(results.summary).encode("utf-8-sig"))
    unwanted = ["cases", "failed", "error", *(["part"] * (len(results.record.parts) == 1))]
    write_bytes(latex, to_latex(results.summary.drop(columns=unwanted)).encode())
    write_bytes(report, render_report(ranked or results).encode())
    return report
