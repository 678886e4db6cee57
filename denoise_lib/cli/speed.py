"""``denoise-lab speed`` and ``scaling``: the benchmarks of time and memory."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from denoise_lib.cli.console import say
from denoise_lib.cli.options import Overwrite, claim_output
from denoise_lib.core.errors import InputError

app = typer.Typer()

NAMES = "front, nlm, impulse, evolution, photograph, cores, start, peak"


@app.command()
def speed(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {NAMES}. All by default.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page with the plots.")] = Path(
        "speed.html"
    ),
    scale: Annotated[
        float, typer.Option(min=0.1, max=2, help="Multiplies the sides of the pictures.")
    ] = 1.0,
    avx2: Annotated[
        bool, typer.Option("--avx2", help="Use no AVX-512, here or in the peers, as on a laptop.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Time our methods against their peers, and plot quality against time."""
    from denoise_lib.bench.speed.processor import avx2_environment, processor
    from denoise_lib.bench.speed.scaling import COMMAND
    from denoise_lib.bench.speed.suite import BENCHMARKS
    from denoise_lib.files.atomic import write_bytes
    from denoise_lib.report.speed import render_speed

    if unknown := [name for name in names or () if name not in BENCHMARKS]:
        raise InputError(f"There is no benchmark {unknown[0]!r}. Choose from: {NAMES}.")
    if avx2:  # the libraries read those variables as they load
        options = [
            f"--output={output}",
            f"--scale={scale}",
            *(["--overwrite"] if overwrite else []),
        ]
        command = [sys.executable, "-c", COMMAND, "speed", *(names or ()), *options]
        raise typer.Exit(subprocess.call(command, env=os.environ | avx2_environment()))
    if is_plotted := not names or "front" in names:
        claim_output(output, overwrite)
    say(processor())
    tables = {}
    for name in names or BENCHMARKS:
        tables[name] = table = BENCHMARKS[name](scale)
        for line in (*table.to_string(index=False, float_format="{:.3f}".format).splitlines(), ""):
            say(line)
    if is_plotted:
        write_bytes(output, render_speed(tables).encode())
        say(f"The plots are in {output}.")


@app.command()
def scaling(
    method: Annotated[str, typer.Option(help="As for run.")] = "auto",
    effort: Annotated[str, typer.Option(help="As for run.")] = "normal",
    megapixels: Annotated[float, typer.Option(min=0, help="Of one RGB photo; 0 skips it.")] = 1,
    planes: Annotated[int, typer.Option(min=0, help="Of one 512×512 16-bit stack.")] = 10,
    files: Annotated[int, typer.Option(min=0, help="In a folder, each 256×256 RGB.")] = 10,
    store_planes: Annotated[int, typer.Option(min=0, help="As planes, in OME-Zarr.")] = 0,
    store_megapixels: Annotated[
        float, typer.Option(min=0, help="Of one 8-bit plane in OME-Zarr.")
    ] = 0,
) -> None:
    """Measure the time and peak memory of 'run', at these sizes and at ten times them."""
    from denoise_lib.bench.speed.scaling import Case, measure

    usual = {"megapixels": megapixels, "planes": planes, "files": files}
    usual |= {"store planes": store_planes, "store megapixels": store_megapixels}
    cases = [Case(kind, n * times) for kind, n in usual.items() if n for times in (1, 10)]
    warm_up = Case("files", 1), Case("planes", 1)
    costs = measure([*warm_up, *cases], ["--method", method, "--effort", effort])
    for number, (case, seconds, megabytes) in enumerate(costs):
        if number >= len(warm_up):  # those compile the kernels
            say(f"{case.amount:6g} {case.kind:16} {seconds:7.1f} processor s {megabytes:6.0f} MB")
