"""The report of a batch: one offline page, and the same facts as a table."""

import math
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from denoise_lib.bench.export import to_csv
from denoise_lib.core.errors import FileError
from denoise_lib.files.journal import key_of
from denoise_lib.pipeline.batch import Batch, Cleaned, Failed, Outcome
from denoise_lib.pipeline.batch.claim import Claim
from denoise_lib.pipeline.batch.paths import Task
from denoise_lib.pipeline.checks import Checks
from denoise_lib.report.methods import Methods, as_text, listed
from denoise_lib.report.page import Masthead, render_page
from denoise_lib.report.section import Block, Section
from denoise_lib.views import html
from denoise_lib.views.crops import before_and_after

CROP_SIDES = (48, 192)
ALL_CROPS_PIXELS = 8_000_000
"""With thousands of files the crops shrink, so that a browser can still open the page."""

Results = Sequence[tuple[Task, Outcome]]


def report_paths(path: Path) -> list[Path]:
    """The page and the table, for a file name or a folder."""
    if path.suffix.lower() not in (".html", ".htm", ".csv"):
        path = path / "report.html"
    page = path.with_suffix(".html") if path.suffix.lower() == ".csv" else path
    return [page, path.with_suffix(".csv")]


def claim_report(batch: Batch, paths: Sequence[Path]) -> Claim:
    """Refuse now to replace any report but that of the same command."""
    key = key_of(batch.stamp, batch.inputs)
    claim = Claim(paths, key, batch.folder, batch.overwrite)
    claim.check()
    return claim


def write_report(batch: Batch, results: Results, claim: Claim) -> None:
    """Write the page and the table of a batch that has run."""
    place = {task: number for number, task in enumerate(batch.tasks)}
    results = sorted(results, key=lambda result: place[result[0]])
    accounts = [each for _, done in results if isinstance(done, Cleaned) for each in done.series]
    methods = Methods(batch.recipe, accounts)
    table = pd.DataFrame([row for result in results for row in _rows(batch, *result)])
    page = _page(batch, results, table, methods)
    made = {f"setting_{name}": value for name, value in methods.settings.items()}
    made |= {"version": version("denoise-lab"), "models": listed(methods.models)}
    sources = [task.source for task, outcome in results if isinstance(outcome, Cleaned)]
    with (
        claim.held(),
        claim.writing([path for path in sources if os.path.exists(path)]) as (
            page_file,
            table_file,
        ),
    ):
        page_file.write(page.encode())
        # The byte-order mark tells Excel that the names are UTF-8.
        table_file.write(to_csv(table.assign(**made)).encode("utf-8-sig"))


def _name(batch: Batch, task: Task) -> str:
    """Reports get passed around, so they name no folder above the batch."""
    if batch.folder is None:
        return as_text(task.source.name)
    return as_text(task.target.relative_to(batch.folder).as_posix())


def _reason(batch: Batch, task: Task, failure: Failed) -> str:
    name = _name(batch, task)
    return as_text(failure.reason.replace(str(task.target), name).replace(str(task.source), name))


def _rows(batch: Batch, task: Task, outcome: Outcome) -> list[dict[str, Any]]:
    file = {"file": _name(batch, task)}
    if isinstance(outcome, Failed):
        return [file | {"status": "failed", "notes": _reason(batch, task, outcome)}]
    return [
        file
        | {"status": "cleaned" if account.changed else "unchanged", "series": number}
        | account.model_dump(exclude={"steps", "checks"})
        | _checked(account.checks)
        | {"steps": " ".join(f"{title}: {words}" for title, words in account.steps)}
        | {"notes": " ".join(outcome.notes), "input_sha256": outcome.digest}
        for number, account in enumerate(outcome.series)
    ]


def _checked(checks: Checks | None) -> dict[str, Any]:
    figures = ("light_change", "mean_change", "structure", "passed")
    return {name: getattr(checks, name, None) for name in figures} | {
        "checks": checks.summary if checks else ""
    }


def _page(batch: Batch, results: Results, table: pd.DataFrame, methods: Methods) -> str:
    cleaned = [(task, outcome) for task, outcome in results if isinstance(outcome, Cleaned)]
    failures = [_reason(batch, task, o) for task, o in results if isinstance(o, Failed)]
    side = min(max(math.isqrt(ALL_CROPS_PIXELS // len(results)), CROP_SIDES[0]), CROP_SIDES[1])
    skipped = [as_text(path.name) for path in batch.skipped]
    sections = [
        Section("Failures", failures),
        Section("Methods", methods.blocks()),
        Section("Summary", _summary(table) if len(cleaned) > 1 else []),
        Section("Files", [_card(batch, task, outcome, side) for task, outcome in cleaned]),
        Section("Skipped", [f"Not images: {', '.join(skipped)}."] if skipped else []),
    ]
    title = f"{len(cleaned)} of {len(results)} images written"
    masthead = Masthead("run", title, "", datetime.now(UTC).date().isoformat())
    return render_page(masthead, [section for section in sections if section.blocks])


def _summary(table: pd.DataFrame) -> list[Block]:
    done = table[table.status != "failed"]
    columns = {
        "File": done.file + done.series.map(lambda n: f", series {n:.0f}" if n else ""),
        "Grain σ": done.sigma.map("{:.3g}".format),
        "Impulses (%)": 100 * done.impulse_density,
        "Bad pixels": done.bad_pixels.astype(int),
        "Changed (%)": 100 * done.changed,
        "Light (%)": 100 * done.light_change.astype(float),
        "Structure (%)": 100 * done.structure.astype(float),
        "Checks": done.passed.map({True: "passed", False: "look"}),
    }
    note = (
        "A row covers all of a file's channels: their grain pooled, and their bad pixels added. "
        "Light is the change in total light, and structure the share of blocks in which more than "
        "noise was removed, each in the worst channel."
    )
    return [pd.DataFrame(columns), html.text(note, muted=True)]


def _card(batch: Batch, task: Task, outcome: Cleaned, side: int) -> Block:
    try:
        crops = before_and_after(task.source, task.target, side, batch.recipe.nodata)
    except FileError:  # it has been moved since it was cleaned
        crops = []
    return html.render("cleaned_file.html", name=_name(batch, task), outcome=outcome, crops=crops)
