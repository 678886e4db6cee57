"""denoise-lab train gp."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from denoise_lib.cli.console import progress_bar, say
from denoise_lib.cli.options import Output, Overwrite, Seed, claim_output
from denoise_lib.core.errors import FileError, InputError

if TYPE_CHECKING:
    from denoise_lib.noise.models import ImpulseNoise
    from denoise_lib.training.evolution.algorithm import Settings
    from denoise_lib.training.evolution.tuned import TunedSettings

app = typer.Typer()


@app.command("gp")
def train_gp(
    image: Annotated[
        Path | None, Argument(help="A clean picture to learn from; by default the astronaut.")
    ] = None,
    output: Output = Path("tree.json"),
    overwrite: Overwrite = False,
    noise: Annotated[
        list[str] | None,
        Option(help="KIND:DENSITY, as in uniform:0.1; repeat it to layer several."),
    ] = None,
    validation: Annotated[
        Path | None, Option(help="Clean pictures to choose the tree on: a file or a folder.")
    ] = None,
    size: Annotated[int, Option(min=8, help="The side of the central square that is used.")] = 256,
    primitives: Annotated[str, Option(help="paper or likelihood.")] = "paper",
    population: Annotated[int | None, Option(help="μ: 100, or 300 for likelihood.")] = None,
    crossover_rate: Annotated[float, Option(help="Children for each parent.")] = 0.9,
    mutation_rate: Annotated[
        float | None, Option(help="A child's chance to mutate: 0.1, or 0.3 for likelihood.")
    ] = None,
    tournament: Annotated[int, Option(help="Trees drawn, of which the best two mate.")] = 3,
    survivors: Annotated[str, Option(help="fittest (μ + λ) or children.")] = "fittest",
    generations: Annotated[int, Option(help="τ.")] = 100,
    fitness: Annotated[
        str | None,
        Option(help="ratio (the paper's), psnr, mae, f1, false-alarms; for likelihood, log-odds."),
    ] = None,
    size_penalty: Annotated[float, Option(help="What each node takes off the fitness.")] = 0.0,
    max_nodes: Annotated[int, Option(help="The largest tree allowed.")] = 25,
    runs: Annotated[
        int | None, Option(min=1, help="Evolutions that compete: 5, or 20 for likelihood.")
    ] = None,
    seed: Seed = 0,
    tune: Annotated[
        bool, Option("--tune", help="First search for better settings, at as many evaluations.")
    ] = False,
    budget: Annotated[
        int | None, Option(help="For --tune: how many evolutions it may run; by default 120.")
    ] = None,
    test: Annotated[
        str | None,
        Option(help="For --tune: clean pictures to compare the settings on; else colour-samples."),
    ] = None,
) -> None:
    """Evolve an impulse detector for --method gp. The defaults rebuild the shipped one."""
    from denoise_lib.files.datasets import load_images
    from denoise_lib.files.documents import write_json
    from denoise_lib.files.models.base import Provenance
    from denoise_lib.files.trees import write_tree
    from denoise_lib.impulse.primitives import find_primitives
    from denoise_lib.training.evolution import recipe
    from denoise_lib.training.evolution.algorithm import Generation, Settings
    from denoise_lib.training.evolution.fitness import PAPER_NOISE, Lesson

    find_primitives(primitives)
    usual = recipe.USUAL_SETTINGS[primitives]
    settings = Settings(
        population=usual.population if population is None else population,
        crossover_rate=crossover_rate,
        mutation_rate=usual.mutation_rate if mutation_rate is None else mutation_rate,
        tournament=tournament,
        survivors=survivors,
        generations=generations,
        fitness=fitness or usual.fitness,
        size_penalty=size_penalty,
        max_nodes=max_nodes,
        seed=seed,
    )
    runs = runs or recipe.USUAL_RUNS[primitives]
    _check_paths(image, output, overwrite)
    if not tune and (budget is not None or test is not None):
        raise InputError("--budget and --test belong to --tune. Add it, or leave them out.")
    models = [_parse_noise(text) for text in noise] if noise else PAPER_NOISE
    name = image.name if image else f"scikit-image's {recipe.TRAINING_PICTURE}"
    [picture] = load_images(image or recipe.TRAINING_PICTURE, size=size).values()
    if validation:
        unseen = list(load_images(validation, size=size).values())
    else:
        unseen = [picture] if image else recipe.validation_pictures()
    lesson = Lesson(picture, models, seed, primitives)

    if tune:
        from denoise_lib.training.evolution.tuner import USUAL_BUDGET, tune_settings

        claim_output(record := output.with_suffix(".tuned.json"), overwrite)
        with progress_bar("Tuning") as progress:
            found = tune_settings(
                picture,
                unseen,
                load_images(test or "colour-samples", size=size),
                settings,
                USUAL_BUDGET if budget is None else budget,
                noise=models if noise else None,
                primitives=primitives,
                name=name,
                progress=progress,
            )
        write_json(record, found)
        settings = _announce(found, settings)
        say(f"Wrote {record}")

    with progress_bar("Evolving") as progress:

        def report(run: int, generation: Generation) -> None:
            progress((run + generation.number / max(settings.generations, 1)) / runs)
            if generation.number == settings.generations:
                tree, value = generation.best
                say(f"Run {run + 1} of {runs}: {settings.fitness} {value:.4f}, {len(tree)} nodes")

        trees = recipe.candidates(lesson, settings, runs, report)
    measure = recipe.validation_measure(settings.fitness)
    exams = recipe.examinations(unseen, [models] if noise else recipe.TWELVE_CELLS, primitives)
    tree, score = recipe.smallest_without_loss(recipe.validate(trees, exams, measure))

    data = recipe.describe_data(name, picture, models)
    write_tree(output, tree, Provenance(data=data, seed=seed, budget=f"{runs} × {settings}"))
    say(f"Chose {len(tree)} nodes, with a mean {measure} of {score:.2f} on fresh noise:")
    say(f"  {tree.formula} > {tree.vocabulary.threshold:g}")
    say(f"Wrote {output}")


def _announce(found: "TunedSettings", usual: "Settings") -> "Settings":
    """Say what the search found, and return the settings to go on with."""
    from denoise_lib.training.evolution.tuned import TUNED

    tuned = replace(found.tuned[0].settings, seed=usual.seed)
    options = (f"--{n.replace('_', '-')} {getattr(tuned, n)}" for n in (*TUNED, "generations"))
    say(f"The best of {len(found.trials)} trials, at up to {usual.evaluations} evaluations each:")
    say(f"  {' '.join(options)}")
    say(found.verdict)
    kind = "tuned" if found.is_better else "untuned"
    say(f"The {kind} settings did best on the validation pictures, so they evolve the tree.")
    return tuned if found.is_better else usual


def _check_paths(image: Path | None, output: Path, overwrite: bool) -> None:
    if image and not image.is_file():
        raise FileError(f"{image} is not a file. A tree learns from one clean picture.")
    if output.suffix.lower() != ".json":
        raise FileError(f"A tree is saved as JSON, so {output} must end in .json.")
    claim_output(output, overwrite)


def _parse_noise(text: str) -> "ImpulseNoise":
    from denoise_lib.noise.models import ImpulseNoise

    kind, _, density = text.partition(":")
    try:
        share = float(density)
    except ValueError:
        raise InputError(f"--noise is KIND:DENSITY, as in uniform:0.1, not {text!r}.") from None
    return ImpulseNoise(kind, share)  # type: ignore[arg-type]  # it checks the kind itself
