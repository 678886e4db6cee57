"""The commands that say what noise a file has, and what methods there are."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Overwrite, claim_output, with_settings
from denoise_lib.cli.stopping import run_stoppably
from denoise_lib.core.progress import Progress

app = typer.Typer()

FINDINGS = ("sigma", "impulse_density", "summary", "bad_pixels", "reasons")

Series = Annotated[int | None, typer.Option(help="Which of the file's series, from 0.")]


@app.command()
@with_settings("nodata", "ignore", "axes", "data_range")
def inspect(
    path: Annotated[str, typer.Argument(metavar="FILE", help="An image file.")],
    series: Series = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    save_noise: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the measurement, for 'run --noise'.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Say what noise an image has, and why."""
    from denoise_lib.files.images import open_image
    from denoise_lib.pipeline.batch import windows
    from denoise_lib.pipeline.batch.file_job import series_job
    from denoise_lib.pipeline.batch.paths import check_inputs_survive
    from denoise_lib.pipeline.recipe import Recipe

    recipe = Recipe().with_options(**settings)
    if save_noise:
        check_inputs_survive([Path(path), *recipe.files.values()], [save_noise])
        claim_output(save_noise, overwrite)
    with open_image(path, series) as file, progress_bar(Path(path).name) as progress:
        stated, is_cut = recipe.job_arguments(), windows.is_cut(file)
        job = windows.sample_job(file, stated) if is_cut else series_job(file, progress, **stated)
        noise = job.noise
    if save_noise:
        noise.save(save_noise)
    if as_json:
        facts = {
            "file": path,
            "format": file.format,
            "shape": file.pixels.shape,
            "axes": (recipe.axes or file.axes).upper() if is_cut else job.layout.axes,
            "dtype": file.pixels.dtype.name,
            "orientation": file.orientation,
            "other_series": len(file.others),
        }
        say(json.dumps(facts | {name: getattr(noise, name) for name in FINDINGS}, default=float))
        return
    say(f"{path}: {file.summary}")
    say(noise.summary)
    for reason in noise.reasons:
        say(f"  {reason}")
    if save_noise:
        say(f"The measurement is saved as {save_noise}.")


@app.command()
@with_settings("nodata", "ignore", "axes")
def defects(
    path: Annotated[Path, typer.Argument(metavar="STACK", help="Three frames or more.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MAP", help="A .tif, .png or .fits to write.")
    ],
    series: Series = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an old map.")] = False,
    **settings: Any,
) -> None:
    """Map the pixels that are bad in every frame, for 'run --defects'."""
    from denoise_lib.files.images import open_image, write_stream
    from denoise_lib.pipeline.batch.claim import Claim
    from denoise_lib.pipeline.batch.file_job import series_job
    from denoise_lib.pipeline.batch.paths import check_inputs_survive
    from denoise_lib.pipeline.recipe import Recipe
    from denoise_lib.pipeline.viewer.planes import map_picture

    recipe = Recipe().with_options(**settings)
    check_inputs_survive([path, *recipe.files.values()], [output])
    claim = Claim([output], "", None, overwrite)
    claim.check()

    def work(progress: Progress) -> int:
        with open_image(path, series) as file:
            picture = map_picture(series_job(file, progress, **recipe.job_arguments()), file)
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
