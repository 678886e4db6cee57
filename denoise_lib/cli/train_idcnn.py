"""``denoise-lab train idcnn``."""

import math
from pathlib import Path
from typing import Annotated

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Data, Images, Output, Overwrite, claim_output

app = typer.Typer()


@app.command()
def idcnn(
    images: Images = "BSDS500/train",
    output: Output = Path("idcnn.safetensors"),
    data: Data = None,
    minutes: Annotated[float, typer.Option(help="The budget of processor time.")] = 55.0,
    wall_minutes: Annotated[float | None, typer.Option(help="A limit by the clock too.")] = None,
    halve: Annotated[bool, typer.Option(help="Halve the pictures, to hide JPEG's traces.")] = True,
    seed: Annotated[int, typer.Option(min=0, help="For the first weights and the patches.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train the deep detector that the impulse paper compares with. Needs torch.

    If it is interrupted, the same command carries on from a checkpoint beside the output.
    """
    from denoise_lib.files.datasets import DATASETS, find_images
    from denoise_lib.files.models.networks import write_network
    from denoise_lib.training.idcnn import train_idcnn
    from denoise_lib.training.idcnn_patches import training_picture

    claim_output(output, overwrite)
    found = find_images(images, data=data)
    pictures = [training_picture(name, load(), halve) for name, load in found.items()]
    source = images if images in DATASETS else Path(images).resolve().name
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with progress_bar("Training IDCNN") as progress:
        network = train_idcnn(
            pictures,
            f"{source} ({len(pictures)} pictures{', at half size' if halve else ''})",
            minutes=minutes,
            wall_minutes=math.inf if wall_minutes is None else wall_minutes,
            seed=seed,
            checkpoint=checkpoint,
            progress=progress,
        )
    write_network(output, network)
    checkpoint.unlink()
    say(f"Wrote {output}, after {network.provenance.budget}.")
