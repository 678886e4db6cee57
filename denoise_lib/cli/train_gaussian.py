"""``train foe`` and ``train ensemble``."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Data, Images, Output, Overwrite, Seed, claim_output

if TYPE_CHECKING:
    from denoise_lib.core.arrays import Planes
    from denoise_lib.files.models.base import Provenance

app = typer.Typer()

Limit = Annotated[int, typer.Option(min=1, help="Use only the first so many pictures.")]


@app.command()
def foe(
    output: Output = Path("foe.safetensors"),
    images: Images = "BSDS500/train",
    data: Data = None,
    limit: Limit = 200,
    size: Annotated[int, typer.Option(help="The side of a filter.")] = 5,
    experts: Annotated[int, typer.Option(help="The number of filters.")] = 24,
    updates: Annotated[int, typer.Option(help="200 give a usable prior in half a minute.")] = 1200,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn a Fields of Experts prior. The defaults rebuild the shipped one."""
    from denoise_lib.files.priors import write_prior
    from denoise_lib.training.prior import PriorSettings, learn_prior

    settings = PriorSettings(size=size, experts=experts, updates=updates, seed=seed)
    claim_output(output, overwrite)
    pictures = _grey_planes(images, data, limit)
    with progress_bar("Learning the prior") as progress:
        prior = learn_prior(pictures, settings, progress)
    work = f"{updates} updates on {settings.batch} crops each"
    write_prior(output, prior, _provenance(images, len(pictures), seed, work))
    say(f"Saved {output}. Use it with: denoise-lab run --method foe --model")


@app.command()
def ensemble(
    output: Output = Path("ensemble.json"),
    images: Images = "BSDS500/train",
    data: Data = None,
    limit: Limit = 40,
    sigma: Annotated[
        list[float] | None, typer.Option(help="A noise level, 0–255; the paper's nine by default.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn σ_NL and λ for each noise level. The defaults rebuild the shipped table."""
    from denoise_lib.files.priors import shipped_prior
    from denoise_lib.files.tunings import write_tuning
    from denoise_lib.gaussian.ensemble import NOISE_LEVELS
    from denoise_lib.training.tuning import learn_tuning

    claim_output(output, overwrite)
    pictures = _grey_planes(images, data, limit)
    with progress_bar("Learning σ_NL") as progress:
        levels = sigma or NOISE_LEVELS
        tuning = learn_tuning(pictures, shipped_prior(), levels, seed=seed, progress=progress)
    work = f"{len(tuning.candidates)} values of σ_NL at {len(tuning.levels)} noise levels"
    write_tuning(output, tuning, _provenance(images, len(pictures), seed, work))
    for level in tuning.levels:
        best = tuning.sigma_nl(level)
        say(f"σ = {level:<4g} σ_NL = {best:<4.3g} λ = {tuning.weight(level, best):.2f}")
    say(f"Saved {output}. Use it with: denoise-lab run --method ensemble --model")


def _grey_planes(images: str, data: Path | None, limit: int) -> list["Planes"]:
    from denoise_lib.core.ranges import Scale
    from denoise_lib.files.datasets import load_images

    pictures = load_images(images, data=data, limit=limit, grey=True).values()
    return [Scale.of(picture).to_levels(picture) for picture in pictures]


def _provenance(images: str, count: int, seed: int, work: str) -> "Provenance":
    from denoise_lib.files.datasets import DATASETS
    from denoise_lib.files.models.base import Provenance

    source = images if images in DATASETS else Path(images).name
    budget = f"{work}; {time.process_time() / 60:.1f} processor minutes"
    return Provenance(data=f"{count} pictures of {source}, in grey", seed=seed, budget=budget)
