"""Algorithm 1 of the impulse paper: evolve a detector tree."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from numbers import Integral, Real
from operator import attrgetter
from random import Random
from statistics import fmean, median
from typing import NamedTuple

from denoise_lib.core.errors import InputError
from denoise_lib.impulse.tree import MAX_NODES, Node, Tree
from denoise_lib.training.evolution.breeding import Breeder, Genome, nodes_of
from denoise_lib.training.evolution.fitness import FITNESSES, MATCH, Lesson

REMEMBERED_TREES = 20_000
BY_RANK = attrgetter("rank")
SURVIVORS = ("fittest", "children")
LIMITS = {
    "population": (2, 10_000),
    "crossover_rate": (0, 1),
    "mutation_rate": (0, 1),
    "tournament": (2, 10_000),
    "generations": (0, 100_000),
    "size_penalty": (0, 1000),
    "max_nodes": (3, MAX_NODES),
    "seed": (0, 2**63),
}


@dataclass(frozen=True)
class Settings:
    """Table 2, and then what we add to it."""

    population: int = 100
    crossover_rate: float = 0.9
    """Each generation has this many children for each parent."""
    mutation_rate: float = 0.1
    tournament: int = 3
    """How many trees are drawn; the best two of them mate."""
    survivors: str = "fittest"
    """The ``fittest`` of parents and children (μ + λ), or all the ``children`` first."""
    generations: int = 100
    fitness: str = "ratio"
    size_penalty: float = 0.0
    """What each node takes off the fitness."""
    max_nodes: int = 25
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value, whole = getattr(self, name), isinstance(getattr(Settings, name), int)
            is_number = isinstance(value, Integral if whole else Real)
            if not (is_number and low <= getattr(self, name) <= high):
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{name} is {kind} from {low} to {high}, not {value!r}.")
        for name, choices in (("survivors", SURVIVORS), ("fitness", (*FITNESSES, MATCH))):
            if (value := getattr(self, name)) not in choices:
                raise InputError(
                    f"There is no {name} {value!r}. Choose from: {', '.join(choices)}."
                )
        if not self.children:
            raise InputError("population × crossover_rate leaves no children. Raise one of them.")

    @property
    def children(self) -> int:
        """λ."""
        return round(self.crossover_rate * self.population)

    @property
    def evaluations(self) -> int:
        """μ + τλ: the trees of one run, counting those that it has met before."""
        return self.population + self.generations * self.children


class Scored(NamedTuple):
    """A tree and its fitness, before any size penalty."""

    tree: Tree
    fitness: float


@dataclass(frozen=True)
class Generation:
    """The state of an evolution. Number 0 is the random population that it starts from."""

    number: int
    best: Scored
    """The fittest tree so far, size penalty counted."""
    median_fitness: float
    mean_size: float
    by_size: Mapping[int, Scored] = field(repr=False)
    """The best tree of each size that has been seen so far."""

    @property
    def front(self) -> list[Scored]:
        """The trees of ``by_size`` that beat every smaller one, smallest first."""
        front: list[Scored] = []
        for _, scored in sorted(self.by_size.items()):
            if not front or scored.fitness > front[-1].fitness:
                front.append(scored)
        return front


def evolve(lesson: Lesson, settings: Settings | None = None) -> Iterator[Generation]:
    """Yield each generation as it is born. To stop early, stop asking for more.

    The result depends on the lesson and the settings alone: no global random state is used.
    Time grows with generations × population × nodes × pixels.

    >>> from denoise_lib import sample
    >>> *_, last = evolve(Lesson(sample("astronaut", 32)), Settings(generations=3))
    >>> last.number
    3
    """
    if not lesson.truth.any():
        raise InputError("The noise hit nothing, so there is nothing to learn. Raise its density.")
    settings = settings or Settings()
    return search(partial(lesson.fitness, name=settings.fitness), lesson.primitives, settings)


class _Member(NamedTuple):
    genome: Genome
    fitness: float
    rank: tuple[float, int]
    """Lower is better: by penalised fitness, then by size."""


def search(
    fitness: Callable[[list[Tree]], list[float]], primitives: str, settings: Settings
) -> Iterator[Generation]:
    """Algorithm 1, for any ``fitness`` that gives each of a list of trees a number to maximise."""
    rng = Random(int(settings.seed))
    breeder = Breeder(primitives, rng)
    by_size: dict[int, Scored] = {}
    known: dict[tuple[Node, ...], float] = {}

    def rank(value: float, size: int) -> tuple[float, int]:
        return settings.size_penalty * size - value, size

    def evaluate(genomes: list[Genome]) -> list[_Member]:
        if len(known) > REMEMBERED_TREES:
            known.clear()
        keys = [nodes_of(genome) for genome in genomes]
        new = [Tree(nodes, primitives) for nodes in dict.fromkeys(keys) if nodes not in known]
        for tree, value in zip(new, fitness(new), strict=True):
            known[tree.nodes] = value
            if len(tree) not in by_size or value > by_size[len(tree)].fitness:
                by_size[len(tree)] = Scored(tree, value)
        return [
            _Member(genome, known[nodes], rank(known[nodes], len(nodes)))
            for genome, nodes in zip(genomes, keys, strict=True)
        ]

    endless = (breeder.seedling() for _ in count())
    seedlings = (genome for genome in endless if len(genome) <= settings.max_nodes)
    population = evaluate(list(islice(seedlings, settings.population)))  # lines 1 and 2
    for number in range(settings.generations + 1):
        if number:
            children = evaluate(_offspring(population, breeder, rng, settings))  # lines 4 to 7
            population = _survivors(population, children, settings)  # line 8
        yield Generation(
            number,
            best=min(by_size.values(), key=lambda one: rank(one.fitness, len(one.tree))),
            median_fitness=median(member.fitness for member in population),
            mean_size=fmean(len(member.genome) for member in population),
            by_size=dict(by_size),
        )


def _offspring(
    population: list[_Member], breeder: Breeder, rng: Random, settings: Settings
) -> list[Genome]:
    """Select, cross, then mutate. A child that outgrows the cap is replaced by its parent."""
    children: list[Genome] = []
    while len(children) < settings.children:
        drawn = sorted(rng.choices(population, k=settings.tournament), key=BY_RANK)
        parents = drawn[0].genome, drawn[1].genome
        for parent, child in zip(parents, breeder.cross(*parents), strict=True):
            if rng.random() < settings.mutation_rate:
                child = breeder.mutate(child)
            children.append(child if len(child) <= settings.max_nodes else parent)
    return children[: settings.children]


def _survivors(
    parents: list[_Member], children: list[_Member], settings: Settings
) -> list[_Member]:
    """The next population. Trees that only repeat a fitness come last, so variety lasts."""
    if settings.survivors == "children":
        return (children + sorted(parents, key=BY_RANK))[: settings.population]
    distinct: dict[float, _Member] = {}
    repeats = []
    for member in sorted(parents + children, key=BY_RANK):
        if distinct.setdefault(member.fitness, member) is not member:
            repeats.append(member)
    return [*distinct.values(), *repeats][: settings.population]
