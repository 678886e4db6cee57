"""``denoise-lab bench``: run a study, and write its tables and its report."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from denoise_lib.cli.console import complain, progress_bar, say
from denoise_lib.cli.options import Data
from denoise_lib.core.errors import InputError

if TYPE_CHECKING:
    from denoise_lib.bench.results import Results

app = typer.Typer()


@app.command()
def bench(
    study: Annotated[
        str | None, typer.Argument(help="A named study or a TOML file. Leave out to list them.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder.", show_default="results/STUDY"),
    ] = None,
    data: Data = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="Add a method: a name, or module:function. May be repeated."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Run only this method, of the study's or as for --method. Repeatable."),
    ] = None,
    images: Annotated[
        str | None,
        typer.Option(help="Other pictures: a folder, a named dataset, or colour-samples."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The first N of each set.")] = None,
    size: Annotated[int | None, typer.Option(min=8, help="Central crops of this side.")] = None,
    data_range: Annotated[
        float | None, typer.Option(help="White, for pictures that are not 8-bit: 4095, 65535.")
    ] = None,
    workers: Annotated[int, typer.Option(min=0, help="Worker processes on this machine.")] = 0,
    scheduler: Annotated[
        str | None, typer.Option(help="Run on the Dask scheduler at this address.")
    ] = None,
) -> None:
    """Rank methods on images with known noise. Run it again to resume."""
    from denoise_lib.bench.runner import run_study
    from denoise_lib.bench.studies import find_study, study_names
    from denoise_lib.bench.study_file import importing_from
    from denoise_lib.report.folder import JOURNAL, check_folder

    if study is None:
        for name in study_names():
            say(f"{name:20} {find_study(name).title}")
        return
    output = output or Path("results", Path(study).stem)
    check_folder(output)
    with importing_from(Path.cwd()):
        chosen = find_study(study).with_methods(method or [])
        if only:
            chosen = chosen.with_methods([x for x in only if x not in chosen.labels]).only(only)
        with progress_bar(chosen.name) as progress:
            results = run_study(
                chosen.with_images(images, limit=limit, size=size, data_range=data_range),
                data=data,
                journal=output / JOURNAL,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
                command=_command(),
            )
    _save(output, results, adds_rivals=bool(only))
    failures = results.cases[results.cases.error != ""]
    for label, errors in failures.groupby("method", sort=False).error:
        complain(f"{label} failed on {len(errors)} of its cases. The first: {errors.iloc[0]}")
    if len(failures):
        raise typer.Exit(1)


def _save(output: Path, results: "Results", adds_rivals: bool) -> None:
    """Write the folder, and lose nothing that it held."""
    from denoise_lib.bench.results import shipped_results
    from denoise_lib.bench.rivals import covers, with_rivals
    from denoise_lib.report.folder import earlier_results, set_aside, write_folder

    if (earlier := earlier_results(output)) and adds_rivals:
        results = with_rivals(results, earlier, "From an earlier run in this folder.")
    if earlier and not covers(results, earlier):
        say(f"The folder's earlier results are kept in {set_aside(output)}.")
    ranked = results
    with suppress(InputError):  # a study of the user's own has none
        if adds_rivals:
            shipped = shipped_results(results.record.name)
            ranked = with_rivals(results, shipped, "Shipped result, timed on another machine.")
    report = write_folder(output, results, ranked)
    _say_means(ranked)
    say(f"Report: {report}")


def _command() -> str:
    """What was typed. Reports get passed around, so a path from the root keeps its last name."""
    words = []
    for word in sys.argv[1:]:
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(option + equals + (Path(value).name if Path(value).is_absolute() else value))
    return shlex.join(["denoise-lab", *words])


def _say_means(results: "Results") -> None:
    from denoise_lib.bench.export import digits
    from denoise_lib.bench.summary import metric_columns, summarise

    for part, cases in results.cases.groupby("part", sort=False):
        means = summarise(cases, by=())
        metrics = [name for name in metric_columns(cases)[:-1] if cases[name].notna().any()]
        shown = means[[*metrics[:4], "seconds"]]
        shown.index = (means.method + means.told.map({True: " (told)", False: ""})).rename(None)
        formats = {name: f"{{:.{digits(name)}f}}".format for name in shown}
        say(f"{part or 'Means'}, over {means.cases.max()} cases:")
        for line in shown.to_string(formatters=formats, na_rep="-").splitlines():
            say(f"  {line}")
