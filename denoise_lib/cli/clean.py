"""``denoise-lab run``: clean files and folders."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from denoise_lib.cli.console import complain, say
from denoise_lib.cli.options import with_settings
from denoise_lib.cli.stopping import run_stoppably
from denoise_lib.core.progress import Progress
from denoise_lib.pipeline.settings import SETTINGS

if TYPE_CHECKING:
    from denoise_lib.pipeline.batch import Batch, Cleaned, Outcome
    from denoise_lib.pipeline.batch.paths import Task

app = typer.Typer()


@app.command()
@with_settings(*SETTINGS)
def run(
    inputs: Annotated[list[str], typer.Argument(metavar="IN", help="Image files or folders.")],
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A folder, or for one image a file, whose suffix picks the format.",
        ),
    ],
    recipe: Annotated[
        Path | None, typer.Option(help="Take the settings from this TOML file. Options win.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write this offline HTML report, and a CSV beside it.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Run on the Dask scheduler at this address.")
    ] = None,
    mask: Annotated[
        bool,
        typer.Option("--mask", help="Also save which values changed, as NAME.mask.png or .tif."),
    ] = False,
    sequence: Annotated[
        bool,
        typer.Option("--sequence", help="A folder's numbered files are the frames of one series."),
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing outputs, but never an input.")
    ] = False,
    **settings: Any,
) -> None:
    """Denoise files or folders. Each comes back in its own form. Run it again to carry on."""
    from denoise_lib.pipeline.batch import Batch, Failed
    from denoise_lib.pipeline.recipe import Recipe, read_recipe

    chosen = (read_recipe(recipe) if recipe else Recipe()).with_options(**settings)
    if report:
        from denoise_lib.report.batch import claim_report, report_paths, write_report
    reports = report_paths(report) if report else []
    batch = Batch(
        inputs, output, chosen, overwrite=overwrite, masks=mask, reports=reports, sequence=sequence
    )
    claim = claim_report(batch, reports) if report else None
    for path in batch.skipped:
        cause = "a link to a folder" if path.is_dir() else "not an image in a known format"
        say(f"Skipped {path}: {cause}.")
    results: list[tuple[Task, Outcome]] = []
    count = len(batch.tasks)

    def work(progress: Progress) -> None:
        for task, outcome in _outcomes(batch, scheduler, progress):
            results.append((task, outcome))
            if isinstance(outcome, Failed):
                complain(outcome.reason)
            else:
                _tell(task, outcome)
        if count > 1:
            _sum_up(results)
        if claim:
            write_report(batch, results, claim)
            say(f"Report: {reports[0]}")

    run_stoppably(
        work,
        f"{count} images" if count > 1 else batch.tasks[0].source.name,
        lambda: f"Stopped after {len(results)} of {count}. The same command carries on.",
    )
    if any(isinstance(outcome, Failed) for _, outcome in results):
        raise typer.Exit(1)


def _outcomes(
    batch: "Batch", scheduler: str | None, progress: Progress
) -> Iterator[tuple["Task", "Outcome"]]:
    if not scheduler:
        yield from batch.run(progress)
        return
    from denoise_lib.pipeline.batch.cluster import check_workers, connect, stop_if_unwanted

    with connect(scheduler) as client:
        check_workers(client)
        yield from batch.run(progress, client.get_executor(pure=False), stop_if_unwanted)


def _sum_up(results: list[tuple["Task", "Outcome"]]) -> None:
    from denoise_lib.pipeline.batch import Cleaned

    failed = [str(task.source) for task, outcome in results if not isinstance(outcome, Cleaned)]
    doubtful = [
        str(task.source)
        for task, outcome in results
        if isinstance(outcome, Cleaned) and not all(each.passed for each in outcome.series)
    ]
    earlier = sum(isinstance(outcome, Cleaned) and outcome.is_earlier for _, outcome in results)
    say(
        f"Wrote {len(results) - len(failed) - earlier} of {len(results)} images."
        + (f" Done earlier: {earlier}." if earlier else "")
        + (f" Look at the checks of: {', '.join(doubtful)}." if doubtful else "")
        + (f" Failed: {', '.join(failed)}." if failed else "")
    )


def _tell(task: "Task", outcome: "Cleaned") -> None:
    if outcome.is_earlier:
        say(f"{task.source} -> {task.target}: already done, so skipped.")
        return
    say(f"{task.source} -> {task.target}")
    for number, account in enumerate(outcome.series):
        if len(outcome.series) > 1:
            say(f"  Series {number} {account.name}".rstrip())
        say(f"  {account.diagnosis}")
        for title, explanation in account.steps:
            say(f"  {title}: {explanation}")
        share = f"{100 * account.changed:.3g}% of the values" if account.changed else "Nothing"
        say(f"  {share} changed.")
        for finding in account.findings:
            say(f"  {finding}")
    for note in (*outcome.notes, *([f"The mask is {task.mask}."] if task.mask else [])):
        say(f"  {note}")
