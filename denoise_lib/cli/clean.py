"""``denoise-lab run``: clean files and folders."""

import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from denoise_lib.cli.console import complain, progress_bar, say

if TYPE_CHECKING:
    from denoise_lib.pipeline.batch import Batch, Cleaned, Outcome
    from denoise_lib.pipeline.batch.paths import Task

INTERRUPTED = 130

app = typer.Typer()


@app.command()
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
    method: Annotated[
        str | None, typer.Option(help="'denoise-lab methods' lists them.", show_default="auto")
    ] = None,
    sigma: Annotated[
        float | None,
        typer.Option(help="The grain's deviation in the image's own values; else it is measured."),
    ] = None,
    strength: Annotated[
        float | None,
        typer.Option(
            min=0, max=2, help="Multiplies the noise; 0 changes nothing.", show_default="1"
        ),
    ] = None,
    effort: Annotated[
        str | None, typer.Option(help="fast, normal or best.", show_default="normal")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A model from 'denoise-lab train', for the shipped one.")
    ] = None,
    sigma_nl: Annotated[
        float | None, typer.Option(help="For ensemble: the deviation assumed of non-local means.")
    ] = None,
    defects: Annotated[
        Path | None, typer.Option(help="Mend the pixels that this map marks; see 'defects'.")
    ] = None,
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
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing outputs, but never an input.")
    ] = False,
) -> None:
    """Denoise files or folders. Each comes back in its own form. Run it again to carry on."""
    from denoise_lib.pipeline.batch import Batch, Cleaned
    from denoise_lib.pipeline.recipe import Recipe, read_recipe

    settings = (read_recipe(recipe) if recipe else Recipe()).with_options(
        method=method,
        sigma=sigma,
        strength=strength,
        effort=effort,
        model=model,
        sigma_nl=sigma_nl,
        defects=defects,
    )
    if report:
        from denoise_lib.report.batch import claim_report, report_paths, write_report
    reports = report_paths(report) if report else []
    batch = Batch(inputs, output, settings, overwrite=overwrite, masks=mask, reports=reports)
    claim = claim_report(batch, reports) if report else None
    for path in batch.skipped:
        cause = "a link to a folder" if path.is_dir() else "not an image in a known format"
        say(f"Skipped {path}: {cause}.")
    results = _work(batch, scheduler)
    failed = [str(task.source) for task, outcome in results if not isinstance(outcome, Cleaned)]
    earlier = sum(isinstance(outcome, Cleaned) and outcome.is_earlier for _, outcome in results)
    if len(results) > 1:
        say(
            f"Wrote {len(results) - len(failed) - earlier} of {len(results)} images."
            + (f" Done earlier: {earlier}." if earlier else "")
            + (f" Failed: {', '.join(failed)}." if failed else "")
        )
    if claim:
        write_report(batch, results, claim)
        say(f"Report: {reports[0]}")
    if failed:
        raise typer.Exit(1)


def _work(batch: "Batch", scheduler: str | None) -> list[tuple["Task", "Outcome"]]:
    """Run the batch, and say how each file ends. A request to stop counts as Ctrl-C."""
    from denoise_lib.pipeline.batch import Failed

    results, count, executor = [], len(batch.tasks), None
    with ExitStack() as held:
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        held.callback(signal.signal, signal.SIGTERM, usual)
        if scheduler:
            from denoise_lib.pipeline.batch.cluster import check_workers, connect

            client = held.enter_context(connect(scheduler))
            check_workers(client)
            executor = client.get_executor(pure=False)
        label = f"{count} images" if count > 1 else batch.tasks[0].source.name
        try:
            for task, outcome in batch.run(held.enter_context(progress_bar(label)), executor):
                results.append((task, outcome))
                if isinstance(outcome, Failed):
                    complain(outcome.reason)
                else:
                    _tell(task, outcome)
        except KeyboardInterrupt:
            complain(f"Stopped after {len(results)} of {count}. The same command carries on.")
            raise typer.Exit(INTERRUPTED) from None
    return results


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
    for note in (*outcome.notes, *([f"The mask is {task.mask}."] if task.mask else [])):
        say(f"  {note}")
