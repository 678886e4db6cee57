"""A study: images × noise × seeds × methods × metrics, in one or several parts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import Entry, Filter
from denoise_lib.bench.measures import Metric, metric_name
from denoise_lib.bench.pictures import Pictures, Source
from denoise_lib.bench.summary import LABELS
from denoise_lib.core.errors import InputError
from denoise_lib.metrics.quality import METRICS
from denoise_lib.noise.models import NoiseModel

Images = Source | Pictures | Sequence[Source | Pictures]
Noises = NoiseModel | Condition | Sequence[NoiseModel | Condition | None]
Methods = str | Sequence[str | Filter | Entry] | Mapping[str, str | Filter | Entry]


@dataclass(frozen=True)
class Part:
    """A part of a study. What it leaves out, it takes from the study.

    Parameters
    ----------
    name : str
        What the results call it.
    images, noise, methods, seeds, metrics : optional
        As for ``Study``.

    Examples
    --------
    >>> from denoise_lib import GaussianNoise
    >>> parts = [Part("Colour"), Part("Grey", images="grey-samples", methods=["tv"])]
    >>> Study(noise=GaussianNoise(25), methods=["auto"], parts=parts).labels
    ['auto', 'tv']
    """

    name: str
    images: Images | None = None
    noise: Noises | None = None
    methods: Methods | None = None
    seeds: int | Sequence[int] | None = None
    metrics: Sequence[Metric] | None = None


@dataclass(frozen=True)
class Grid:
    """A part with everything spelt out."""

    name: str
    pictures: tuple[Pictures, ...]
    conditions: tuple[Condition, ...]
    entries: tuple[Entry, ...]
    seeds: tuple[int, ...]
    metrics: tuple[Metric, ...]


@dataclass(frozen=True)
class Study:
    """Every method is run on every image, under every noise, with every seed.

    Parameters
    ----------
    images : optional
        A folder, a dataset's name, arrays by name, ``Pictures``, or a list of these.
    noise : noise model or Condition, or a list of them
        Each is a cell of its own. None in the list is no noise.
    methods : list or dict
        Names, callables or ``Entry`` values; as a dict, under labels of your choice.
    seeds : int or list of int, optional
        How many seeds, or which.
    metrics : list, optional
        Of psnr, mae, ssim and fsim, which are the default; of accuracy, precision, recall,
        specificity and f1; or functions of an outcome, which has the arrays ``clean``, ``noisy``
        and ``restored``.
    name, title, description : str, optional
        For the report.
    parts : list of Part, optional
        Parts that differ in any of the first five.

    Examples
    --------
    >>> from denoise_lib import ImpulseNoise
    >>> study = Study("colour-samples", [ImpulseNoise("uniform", p) for p in (0.1, 0.2)], ["gp"])
    >>> [condition.label for condition in study.grids[0].conditions]
    [('uniform', 0.1), ('uniform', 0.2)]
    """

    images: Images = "colour-samples"
    noise: Noises = ()
    methods: Methods = ()
    seeds: int | Sequence[int] = (0,)
    metrics: Sequence[Metric] = METRICS
    name: str = "study"
    title: str = ""
    description: str = ""
    parts: Sequence[Part] = ()

    def __post_init__(self) -> None:
        _unique([grid.name for grid in self.grids], "part", "a name")

    @property
    def grids(self) -> list[Grid]:
        """The parts; one without a name if there are none."""
        return [self._spell_out(part) for part in self.parts or [Part("")]]

    @property
    def labels(self) -> list[str]:
        """The methods of all the parts."""
        return list(dict.fromkeys(entry.label for grid in self.grids for entry in grid.entries))

    def with_methods(self, methods: Methods) -> "Study":
        """This study with more methods in every part."""
        added = _entries(methods)
        return self._rebuilt(replace(g, entries=(*g.entries, *added)) for g in self.grids)

    def only(self, labels: Sequence[str]) -> "Study":
        """This study with these methods alone."""
        grids, known = self.grids, self.labels
        if unknown := [label for label in labels if label not in known]:
            raise InputError(f"The study has no method {unknown[0]!r}. It has: {', '.join(known)}.")
        return self._rebuilt(
            replace(g, entries=tuple(e for e in g.entries if e.label in labels)) for g in grids
        )

    def with_images(
        self,
        source: Source | None = None,
        *,
        limit: int | None = None,
        size: int | None = None,
        data_range: float | None = None,
    ) -> "Study":
        """This study on other pictures, on the first ``limit`` of each set, or on crops."""

        def sets(grid: Grid) -> tuple[Pictures, ...]:
            chosen = (Pictures(source, grey=grid.pictures[0].grey),) if source else grid.pictures
            return tuple(
                replace(
                    each,
                    limit=_least(limit, each.limit),
                    size=_least(size, each.size),
                    data_range=each.data_range or data_range,
                )
                for each in chosen
            )

        return self._rebuilt(replace(grid, pictures=sets(grid)) for grid in self.grids)

    def _rebuilt(self, grids: Iterable[Grid]) -> "Study":
        parts = [
            Part(g.name, g.pictures, g.conditions, g.entries, g.seeds, g.metrics) for g in grids
        ]
        return Study(name=self.name, title=self.title, description=self.description, parts=parts)

    def _spell_out(self, part: Part) -> Grid:
        images, noise, methods, seeds, metrics = (
            getattr(self if getattr(part, setting) is None else part, setting)
            for setting in ("images", "noise", "methods", "seeds", "metrics")
        )
        grid = Grid(
            part.name,
            tuple(x if isinstance(x, Pictures) else Pictures(x) for x in _listed(images)),
            tuple(x if isinstance(x, Condition) else Condition(x or ()) for x in _listed(noise)),
            _entries(methods),
            tuple(range(seeds) if isinstance(seeds, int) else map(int, seeds)),
            tuple(_listed(metrics)),
        )
        needed = {"images": grid.pictures, "noise": grid.conditions, "seeds": grid.seeds}
        if lacking := [setting for setting, values in needed.items() if not values]:
            raise InputError(f"{part.name or 'The study'} names no {lacking[0]}. Give it some.")
        _unique([each.name for each in grid.pictures], "set of images", "a label")
        _unique([each.label for each in grid.conditions], "noise", "a name")
        _unique([each.label for each in grid.entries], "method", "a label")
        _unique(grid.seeds, "seed", "a number")
        _unique([*LABELS, "seconds", "error", *map(metric_name, grid.metrics)], "column", "a name")
        return grid


def _listed(values: Any) -> Sequence[Any]:
    return values if isinstance(values, list | tuple) else [values]


def _entries(methods: Methods) -> tuple[Entry, ...]:
    if isinstance(methods, Mapping):
        return tuple(
            replace(method, label=label) if isinstance(method, Entry) else Entry(method, label)
            for label, method in methods.items()
        )
    return tuple(each if isinstance(each, Entry) else Entry(each) for each in _listed(methods))


def _least(*counts: int | None) -> int | None:
    return min((count for count in counts if count is not None), default=None)


def _unique(values: Iterable[object], what: str, remedy: str) -> None:
    if twice := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(f"The {what} {twice[0]!r} occurs twice. Give each {remedy} of its own.")
