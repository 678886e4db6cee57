"""``denoise-lab train experts``, ``train adapt`` and ``train gauge``."""

import math
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Data, Output, Overwrite, claim_output, with_settings
from denoise_lib.core.errors import InputError
from denoise_lib.training.needs import need_torch

if TYPE_CHECKING:
    from denoise_lib.training.simulation.studio import Studio

app = typer.Typer()

Images = Annotated[
    str | None,
    typer.Option(help="Clean 8-bit pictures: a folder or a named dataset. By default, BSDS500's."),
]
Shots = Annotated[
    list[str] | None,
    typer.Option(
        help="Real noise: PolyU, SIDD/train, a folder of NAME_real and NAME_mean files, or none. "
        "Repeat it for several. By default, the first two."
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="For the first weights and the examples.")]

EXPERTS, CONTEXT = {1: 64, 3: 96}, 32

LEAST_SIDE = 96
SAVE_EVERY = 250

GAUGE_STEPS_A_CASE = 0.3


@app.command()
def experts(
    colour: Annotated[bool, typer.Option("--colour/--grey", help="Which model.")] = False,
    detector: Annotated[
        bool | None,
        typer.Option(
            "--detector/--white",
            help="For real detectors and cameras, or for white noise on photographs. By default "
            "the second, unless there are --shots.",
        ),
    ] = None,
    width: Annotated[
        int | None, typer.Option(min=8, help="Keep only so many experts a stage, for speed.")
    ] = None,
    series: Annotated[
        bool, typer.Option("--series", help="Train the experts that use neighbouring planes.")
    ] = False,
    images: Images = None,
    shots: Shots = None,
    clips: Annotated[
        Path | None,
        typer.Option(help="For --series: clean 8-bit video, as a folder of folders of frames."),
    ] = None,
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

    It uses a GPU if torch has one. The output is saved as training goes.
    """
    need_torch()
    import numpy as np

    from denoise_lib.diagnosis.grain import assumed_grain
    from denoise_lib.files.experts import (
        SHIPPED_EXPERTS,
        Purpose,
        read_models,
        shipped_series,
        write_experts,
    )
    from denoise_lib.files.models.base import Provenance
    from denoise_lib.gaussian.coupled.model import Experts
    from denoise_lib.training.experts import starts
    from denoise_lib.training.experts.examples import Examples
    from denoise_lib.training.experts.loop import Checkpoint, budget, train_experts

    claim_output(output, overwrite)
    rng, channels, earlier = np.random.default_rng(seed), 3 if colour else 1, ""
    if detector is None:
        detector = shots not in (None, ["none"])
    purpose: Purpose = "detector" if detector or series else "white"
    if start is None and series:
        raise InputError("--series builds on experts for one plane. Pass --start shipped.")
    if start is None:
        alone, along = starts.untrained(channels, EXPERTS[channels], CONTEXT, rng), None
    else:
        file = SHIPPED_EXPERTS[channels, purpose] if start == "shipped" else start
        (alone, along), past = read_models(file)
        earlier = f", after {past.budget}"
        if alone.channels > channels:
            raise InputError(f"{start} is a colour model. Pass --colour, or start from a grey one.")
        if alone.channels < channels:
            alone, along = starts.coloured(alone, alone.filters.shape[1] * 3 // 2, rng), None
    alone = starts.suited(alone, purpose)
    if series and not along:
        along = (
            starts.coloured_series(shipped_series(1), alone)
            if colour
            else starts.for_series(alone, rng)
        )
    if width and series and along:
        along = replace(along, experts=starts.narrowed(along.experts, width))
    elif width:
        alone = starts.narrowed(alone, width)
    model = along if series and along else alone
    studio, source = _studio(images, shots if detector else ["none"], data, clips)
    began = time.monotonic()

    def save(state: Checkpoint) -> str:
        used = (
            f"{state.steps} steps on {state.pixels / 1e6:.0f} million pixels"
            f"{' of series' * series} in {(time.monotonic() - began) / 60:.0f} minutes{earlier}"
        )
        record, trained = Provenance(data=source, seed=seed, budget=used), state.network.experts()
        if isinstance(trained, Experts):
            write_experts(output, trained, record, along)
        else:
            write_experts(output, alone, record, trained)
        return used

    kind = "series" if series else "detector" if detector else "white"
    examples = Examples(studio, channels, kind, assumed_grain)
    spent = budget(minutes, wall_minutes or math.inf)
    with progress_bar("Training the experts") as progress:
        for state in train_experts(model, examples, spent, seed):
            progress(state.share)
            if state.steps % SAVE_EVERY == 0:
                save(state)
    say(f"Wrote {output}: {save(state)}.")


@app.command()
@with_settings("nodata", "ignore", "axes", "across", "data_range")
def adapt(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILES", help="Noisy stacks from one instrument.")
    ],
    output: Output = Path("adapted.safetensors"),
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to work.")] = 2.0,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Tune the experts on noisy stacks, with no clean picture, for 'run --model'. Needs torch."""
    from denoise_lib.files.images import open_image
    from denoise_lib.pipeline.adaptation import adapt_jobs
    from denoise_lib.pipeline.batch.file_job import series_job
    from denoise_lib.pipeline.batch.paths import check_inputs_survive
    from denoise_lib.pipeline.job import Job
    from denoise_lib.pipeline.recipe import Recipe

    recipe = Recipe().with_options(**settings)
    check_inputs_survive([*paths, *recipe.files.values()], [output])
    claim_output(output, overwrite)
    with ExitStack() as opened, progress_bar("Adapting the experts") as progress:

        def jobs() -> list[Job]:
            files = (opened.enter_context(open_image(path)) for path in paths)
            return [series_job(file, **recipe.job_arguments()) for file in files]

        model = adapt_jobs(jobs, minutes, progress)
    model.save(output)
    say(f"Wrote {output}. {model.summary}")


@app.command()
def gauge(
    images: Images = None,
    shots: Shots = None,
    output: Output = Path("gauge.safetensors"),
    data: Data = None,
    cases: Annotated[int, typer.Option(min=100, help="How many crops to learn from.")] = 60_000,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train the gauge, the noise classifier behind the diagnosis. Needs torch."""
    need_torch()
    import numpy as np

    from denoise_lib.diagnosis.gauge_file import write_gauge
    from denoise_lib.files.models.base import Provenance
    from denoise_lib.training.gauge.cases import draw_case
    from denoise_lib.training.gauge.fit import fit_gauge, untrained

    claim_output(output, overwrite)
    (studio, source), rng = _studio(images, shots, data), np.random.default_rng(seed)
    drawn, steps = [], round(GAUGE_STEPS_A_CASE * cases)
    with progress_bar("Measuring crops") as progress:
        for number in range(cases):
            drawn.append(draw_case(studio, rng))
            progress(number / cases)
    blocks, spikes = [case for case, _ in drawn if case], [case for _, case in drawn if case]
    with progress_bar("Training the gauge") as progress:
        fitted = fit_gauge(untrained(rng), blocks, spikes, steps, rng, progress)
    used = f"{steps} steps on {cases} crops"
    write_gauge(output, fitted, Provenance(data=source, seed=seed, budget=used))
    say(f"Wrote {output}, after {used}.")


def _studio(
    images: str | None, shots: list[str] | None, data: Path | None, clips: Path | None = None
) -> tuple["Studio", str]:
    """The clean pictures, the real pairs and the video, and words for them."""
    from denoise_lib.files.datasets import load_images
    from denoise_lib.files.shots import load_shots
    from denoise_lib.training.simulation import cameras
    from denoise_lib.training.simulation.photographs import Photographs
    from denoise_lib.training.simulation.studio import Studio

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
    real = []
    for name in (name for name in shots or ("PolyU", "SIDD/train") if name != "none"):
        pairs = load_shots(name, data)
        if any(min(shot.shape[:2]) < LEAST_SIDE or shot.dtype != "uint8" for shot, _ in pairs):
            raise InputError(
                f"{name}'s pairs must be 8-bit, and {LEAST_SIDE} pixels a side or more."
            )
        real.append(cameras.Shots(pairs, developed=name.startswith("SIDD/")))
        kind = {"PolyU": "PolyU's Canon", "SIDD/train": name}.get(name, Path(name).name)
        source += f"; {kind} pairs ({len(pairs)})"
    videos = (
        [list(load_images(clip).values()) for clip in sorted(clips.glob("*/"))] if clips else []
    )
    if clips:
        kinds = [{(frame.shape, frame.dtype.name) for frame in video} for video in videos]
        if not videos or any(len(kind) > 1 or min(kind)[1] != "uint8" for kind in kinds):
            raise InputError(f"{clips} must hold folders, each with 8-bit frames of one size.")
        source += f"; {clips.name} ({len(videos)} clips)"
    return Studio(Photographs(pictures), real, videos), f"{source}; simulation"
