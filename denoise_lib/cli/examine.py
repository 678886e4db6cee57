"""The commands that say what noise a file has, and what methods there are."""

import json
from pathlib import Path
from typing import Annotated

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.stopping import run_stoppably
from denoise_lib.core.progress import Progress

app = typer.Typer()

Series = Annotated[int | None, typer.Option(help="Which of the file's series, from 0.")]


@app.command()
def inspect(
    path: Annotated[str, typer.Argument(metavar="FILE", help="An image file.")],
    series: Series = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what noise an image has."""
    from dataclasses import asdict

    from denoise_lib.files.images import open_image
    from denoise_lib.pipeline.batch.file_job import series_job

    with open_image(path, series) as file, progress_bar(Path(path).name) as progress:
        noise = series_job(file, progress=progress).noise
    if as_json:
        facts = {
            "file": path,
            "format": file.format,
            "shape": file.pixels.shape,
            "axes": file.axes,
            "dtype": file.pixels.dtype.name,
            "orientation": file.orientation,
            "other_series": len(file.others),
        }
        say(json.dumps(facts | asdict(noise), default=float))
    else:
        say(f"{path}: {file.summary}")
        say(noise.summary)


@app.command()
def defects(
    path: Annotated[Path, typer.Argument(metavar="STACK", help="Three frames or more.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MAP", help="A .tif, .png or .fits to write.")
    ],
    series: Series = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old map.")] = False,
) -> None:
    """Map the pixels that are bad in every frame, for 'run --defects'."""
    from denoise_lib.files.images import open_image, write_stream
    from denoise_lib.pipeline.batch.file_job import series_job
    from denoise_lib.pipeline.batch.ledger import Claim
    from denoise_lib.pipeline.batch.paths import check_inputs_survive
    from denoise_lib.pipeline.viewer.planes import map_picture

    check_inputs_survive([path], [output])
    claim = Claim([output], "", None, overwrite)
    claim.check()

    def work(progress: Progress) -> int:
        with open_image(path, series) as file:
            picture = map_picture(series_job(file, progress=progress), file)
        with claim.held(), claim.writing([path]) as (stream,):
            write_stream(stream, picture, output)
        return (picture.pixels > 0).sum()

    say(f"{output}: {run_stoppably(work, path.name):,} values are bad in every frame.")


@app.command()
def methods() -> None:
    """List the methods that 'run --method' takes."""
    from denoise_lib.pipeline.catalogue import METHODS, available_methods

    usable = {method.name for method in available_methods()}
    width = max(map(len, METHODS))
    headings = {"ours": "Our best", "paper": "From the papers", "comparison": "For comparison"}
    for family, heading in headings.items():
        say(heading)
        for name, method in METHODS.items():
            if method.family == family:
                missing = "" if name in usable else f" (needs the package {method.needs})"
                say(f"  {name:{width}}  {method.summary}{missing}")
