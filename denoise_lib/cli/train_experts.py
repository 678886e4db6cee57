"""``denoise-lab train experts`` and ``train gauge``."""

import math
import time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Data, Output, Overwrite, claim_output
from denoise_lib.core.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from denoise_lib.core.arrays import Image

app = typer.Typer()

Images = Annotated[
    str | None,
    typer.Option(help="Clean 8-bit pictures: a folder or a named dataset. By default, BSDS500's."),
]
Shots = Annotated[
    str, typer.Option(help="Real noise: PolyU, a folder of NAME_real and NAME_mean files, or none.")
]
Seed = Annotated[int, typer.Option(min=0, help="For the first weights and the examples.")]

EXPERTS, CONTEXT = {1: 64, 3: 96}, 32
SHALLOW = 0.5
"""Colour, started from grey, spends this share of its budget on the first eight stages."""

LEAST_SIDE = 96
SAVE_EVERY = 500


@app.command()
def experts(
    colour: Annotated[bool, typer.Option("--colour/--grey", help="Which model.")] = False,
    images: Images = None,
    shots: Shots = "PolyU",
    start: Annotated[
        str | None, typer.Option(help="A model to go on from, grey or colour: a file, or shipped.")
    ] = None,
    output: Output = Path("experts.safetensors"),
    data: Data = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="The budget of processor time.")] = 30.0,
    wall_minutes: Annotated[float | None, typer.Option(min=0.01, help="By the clock too.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train the coupled experts behind auto and gaussian. Needs torch.

    The output is saved as training goes. Only the colour model learns from --shots.
    """
    _need_torch()
    import numpy as np

    from denoise_lib.files.experts import SHIPPED_EXPERTS, read_experts, write_experts
    from denoise_lib.files.models.base import Provenance
    from denoise_lib.training.experts.examples import real_pairs
    from denoise_lib.training.experts.loop import Checkpoint, budget, train_experts
    from denoise_lib.training.experts.network import coloured, untrained
    from denoise_lib.training.experts.scenes import Scenes

    claim_output(output, overwrite)
    rng, channels, earlier = np.random.default_rng(seed), 3 if colour else 1, ""
    shallow = 0.0
    if start is None:
        model = untrained(channels, EXPERTS[channels], CONTEXT, rng)
    else:
        model, past = read_experts(SHIPPED_EXPERTS[channels] if start == "shipped" else start)
        earlier = f", after {past.budget}"
        if model.channels > channels:
            raise InputError(f"{start} is a colour model. Pass --colour, or start from a grey one.")
        if model.channels < channels:
            model, shallow = coloured(model, model.filters.shape[1] * 3 // 2, rng), SHALLOW
    pictures, pairs, source = _load(images, shots if colour else "none", data)
    began = time.process_time()

    def save(state: Checkpoint) -> str:
        used = (
            f"{state.steps} steps on {state.pixels / 1e6:.0f} million pixels in "
            f"{(time.process_time() - began) / 60:.0f} processor minutes{earlier}"
        )
        record = Provenance(data=source, seed=seed, budget=used)
        write_experts(output, state.network.experts(), record)
        return used

    scenes, real = Scenes(pictures, channels), real_pairs(pairs, channels)
    spent = budget(minutes, wall_minutes or math.inf)
    with progress_bar("Training the experts") as progress:
        for state in train_experts(model, scenes, real, spent, rng, shallow):
            progress(state.share)
            if state.steps % SAVE_EVERY == 0:
                save(state)
    say(f"Wrote {output}: {save(state)}.")


@app.command()
def gauge(
    images: Images = None,
    shots: Shots = "PolyU",
    output: Output = Path("gauge.safetensors"),
    data: Data = None,
    cases: Annotated[int, typer.Option(min=100, help="How many crops to learn from.")] = 40_000,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Fit the gauge with which the diagnosis tells camera noise from texture. Needs torch."""
    _need_torch()
    import numpy as np

    from denoise_lib.files.gauge import write_gauge
    from denoise_lib.files.models.base import Provenance
    from denoise_lib.training.gauge import FITTING_STEPS, draw_cases, fit_gauge

    claim_output(output, overwrite)
    (pictures, pairs, source), rng = _load(images, shots, data), np.random.default_rng(seed)
    with progress_bar("Measuring crops") as progress:
        fitted = fit_gauge(draw_cases(pictures, pairs, cases, rng, progress), rng)
    used = f"{FITTING_STEPS} steps on {cases} crops"
    write_gauge(output, fitted, Provenance(data=source, seed=seed, budget=used))
    say(f"Wrote {output}, after {used}.")


def _need_torch() -> None:
    if find_spec("torch") is None:
        raise UnavailableError("Training needs torch: pip install 'denoise-lab[train]'.")


def _load(
    images: str | None, shots: str, data: Path | None
) -> tuple[list["Image"], list[tuple["Image", "Image"]], str]:
    """The clean pictures, the real pairs, and words for both."""
    from denoise_lib.files.datasets import load_images
    from denoise_lib.files.shots import load_shots

    if images is None:
        sets = [load_images(f"BSDS500/{part}", data=data).values() for part in ("train", "test")]
        pictures = [*sets[0], *sets[1]][:-8]  # the last eight are kept for validation
        pictures += 3 * list(load_images("training-samples").values())
        source = "BSDS500 train and test (392 pictures) and four of scikit-image's"
    else:
        named = load_images(images, data=data)
        for name, picture in named.items():
            if picture.dtype != "uint8" or min(picture.shape[:2]) < LEAST_SIDE:
                raise InputError(f"{name} must be 8-bit, and {LEAST_SIDE} pixels a side or more.")
        pictures, source = list(named.values()), f"{Path(images).name} ({len(named)} pictures)"
    if shots == "none":
        return pictures, [], source
    pairs = load_shots(shots, data)
    kind = "PolyU's Canon" if shots == "PolyU" else Path(shots).name
    return pictures, pairs, f"{source}; {kind} pairs ({len(pairs)})"
