"""Run a study."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from denoise_lib.bench.conditions import Condition
from denoise_lib.bench.entries import Entry
from denoise_lib.bench.fingerprint import fingerprint
from denoise_lib.bench.measures import metric_name
from denoise_lib.bench.provenance import describe, versions
from denoise_lib.bench.results import Results
from denoise_lib.bench.studies import find_study
from denoise_lib.bench.study import Grid, Methods, Study
from denoise_lib.bench.summary import LABELS
from denoise_lib.bench.trial import Case, Trial, Verdict, run_trial
from denoise_lib.bench.workers import on_cluster, on_this_machine
from denoise_lib.core.errors import FileError, InputError
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.ranges import required_range
from denoise_lib.files.journal import Entry as Finished
from denoise_lib.files.journal import Journal, key_of

MAX_TRIALS = 1_000_000


def benchmark(methods: Methods, study: Study | str | Path, **settings: Any) -> pd.DataFrame:
    """Rank your filters beside a study's own methods.

    Parameters
    ----------
    methods : dict
        Your filters by label. Each gets its own copy of a noisy image, and returns an image of
        the same shape, on the same scale.
    study : Study, str or Path
        A study, the name of one, or a TOML file.
    **settings
        Those of ``run_study``, which also gives every single case.

    Returns
    -------
    table : pandas.DataFrame
        A row for each method under each noise, with the mean of each metric and of the run time,
        and their standard errors (``psnr_se``). ``told`` marks methods that knew the true noise.
        A method that fails has NaNs, the number of cases ``failed``, and the first ``error``.

    Examples
    --------
    >>> from denoise_lib import GaussianNoise
    >>> table = benchmark({"mine": lambda image: image}, Study("text", GaussianNoise(5)))
    >>> table.psnr.round().tolist()
    [34.0]
    """
    return run_study(find_study(study).with_methods(methods), **settings).summary


def run_study(
    study: Study | str | Path,
    *,
    data: str | Path | None = None,
    journal: str | Path | None = None,
    workers: int = 0,
    scheduler: str | None = None,
    progress: Progress = silent,
    command: str = "",
) -> Results:
    """Run every method on every case. The scores do not depend on where, or in what order.

    Parameters
    ----------
    study : Study, str or Path
        A study of at most a million trials, the name of one, or a TOML file.
    data : str or Path, optional
        A folder that holds the named datasets; without it they are downloaded.
    journal : str or Path, optional
        A file in which to keep finished trials, so that a later run can resume.
    workers : int, optional
        How many other processes to use; by default, all is done in this one. In a script, use
        them under ``if __name__ == "__main__":``.
    scheduler : str, optional
        The address of a Dask scheduler to use instead. The trials of a worker that dies are run
        again on another.
    progress : callable, optional
        Called with the share done. Raise ``Cancelled`` in it to stop.
    command : str, optional
        What the report gives as the way to repeat the run.

    Returns
    -------
    results : Results
        With the tables ``cases`` and ``summary``, and a ``record`` of how they were made.

    Notes
    -----
    Failures are always tried again. Another trial is taken from the journal if all of these are
    unchanged:

    - The picture's pixels, the noise, the seed and the metrics.
    - This package's source and models, and the versions of Python and its numerical libraries.
    - The method's options, and for your own filter the code and data that it names: helpers,
      globals, closures, the state of objects, and all of any module of yours that it imports.
      Comments do not count, and an installed package counts by its version.
    - The files that its options or its code name, but for a log that it appends to.

    Examples
    --------
    >>> from denoise_lib import GaussianNoise
    >>> results = run_study(Study("text", GaussianNoise(5), ["noisy"], seeds=2, metrics=["psnr"]))
    >>> results.cases.seed.tolist()
    [0, 1]
    """
    study = find_study(study)
    if workers < 0 or (workers and scheduler):
        raise InputError("Give a number of workers, 1 or more, or else a scheduler; not both.")
    if (finished := Journal(journal, Scored)).is_foreign:
        raise FileError(f"{journal} is not a study's journal. Choose another file.")
    run = _Run(study.grids, data, finished, progress)
    if scheduler or workers:
        with on_cluster(scheduler) if scheduler else on_this_machine(workers) as elsewhere:
            elsewhere.run(run.trials(), run.modules, run.finish)
    else:
        for slot, trial in run.trials():
            run.finish(slot, run_trial(trial))
    metrics = dict.fromkeys(metric_name(m) for grid in run.grids for m in grid.metrics)
    cases = pd.DataFrame(run.rows, columns=[*LABELS, *metrics, "seconds", "error"])
    return Results(cases, describe(study, cases, command, run.digest))


class Scored(Finished):
    """A trial that succeeded, keyed by its picture, noise, method, settings and scoring."""

    files: list[str]
    """The digests of the files that the method may have read."""
    logs: tuple[str, ...]
    values: dict[str, float]


@dataclass(frozen=True)
class _Slot:
    """Where a trial's verdict goes."""

    row: dict[str, Any]
    key: str
    files: dict[str, str]

    def inputs(self, logs: tuple[str, ...]) -> list[str]:
        """The digests of the method's files, but for those that it writes."""
        return sorted(digest for path, digest in self.files.items() if path not in logs)


class _Run:
    """The rows of a study, in its own order whatever the order in which they are filled."""

    def __init__(
        self,
        grids: Sequence[Grid],
        data: str | Path | None,
        journal: Journal[Scored],
        progress: Progress,
    ) -> None:
        self.grids = [grid for grid in grids if grid.entries]
        self.journal, self.progress, self.data = journal, progress, data
        self.loaders = [[each.find(data) for each in grid.pictures] for grid in self.grids]
        self.total = sum(
            sum(map(len, loaders)) * len(grid.conditions) * len(grid.seeds) * len(grid.entries)
            for grid, loaders in zip(self.grids, self.loaders, strict=True)
        )
        if not self.total:
            raise InputError("The study has nothing to run. Give it methods and images.")
        if self.total > MAX_TRIALS:
            raise InputError(f"The study has {self.total:,} trials; the limit is {MAX_TRIALS:,}.")
        self.rows: list[dict[str, Any]] = []
        self.done = 0
        # Taken before anything runs, since a method may change its own state.
        self.marks = {(g.name, e.label): e.fingerprint() for g in self.grids for e in g.entries}
        self.files = {place: mark.files() for place, mark in self.marks.items()}
        self.modules = {module for mark in self.marks.values() for module in mark.modules}

    def digest(self, part: str, label: str) -> str:
        """What tells one version of a method from another."""
        return key_of(self.marks[part, label].code, sorted(self.files[part, label].values()))[:12]

    def trials(self) -> Iterator[tuple[_Slot, Trial]]:
        """The trials that the journal lacks. Only one picture is in memory at a time."""
        self.progress(0.0)
        for grid, labels, case, case_key in self._cases():
            for entry in grid.entries:
                mark, files = self.marks[grid.name, entry.label], self.files[grid.name, entry.label]
                row = labels | {"method": entry.label, "told": _was_told(entry, case.condition)}
                self.rows.append(row)
                slot = _Slot(row, key_of(case_key, mark.code), files)
                earlier = self.journal.recall(slot.key)
                if valid := [each for each in earlier if each.files == slot.inputs(each.logs)]:
                    self._fill(row, Verdict(valid[0].values))
                else:
                    yield slot, Trial(case, entry, grid.metrics, mark.paths)

    def finish(self, slot: _Slot, verdict: Verdict) -> None:
        """Take a new verdict. A failure is tried again next time."""
        if not verdict.error:
            files, logs = slot.inputs(verdict.logs), verdict.logs
            self.journal.record(Scored(key=slot.key, files=files, logs=logs, values=verdict.values))
        self._fill(slot.row, verdict)

    def _fill(self, row: dict[str, Any], verdict: Verdict) -> None:
        row.update(verdict.values, error=verdict.error)
        self.done += 1
        self.progress(self.done / self.total)

    def _cases(self) -> Iterator[tuple[Grid, dict[str, Any], Case, str]]:
        """Each case, with its columns and the digest of how it is made and scored."""
        for grid, loaders in zip(self.grids, self.loaders, strict=True):
            scoring = self._identify(grid.metrics), versions()
            noises = [(each, self._identify(each)) for each in grid.conditions]
            for pictures, found in zip(grid.pictures, loaders, strict=True):
                for name, load in found.items():
                    clean, twin = load(), pictures.twin(name, self.data)
                    span = required_range(clean, pictures.data_range)
                    pixels, axes = fingerprint(clean, span, twin).code, pictures.axes_of(clean)
                    for (condition, noise), seed in product(noises, grid.seeds):
                        values = (grid.name, pictures.name, name, *condition.label, seed)
                        case = Case(name, clean, span, condition, seed, twin, axes)
                        key = key_of(scoring, noise, pixels, name, seed)
                        yield grid, dict(zip(LABELS, values, strict=False)), case, key

    def _identify(self, *values: object) -> tuple[str, list[str]]:
        mark = fingerprint(*values)
        self.modules.update(mark.modules)
        return mark.code, sorted(mark.files().values())


def _was_told(entry: Entry, condition: Condition) -> bool:
    stated = entry.options.get("sigma")
    return entry.told is not None or (isinstance(stated, int | float) and stated == condition.sigma)
