"""A study's results, and the JSON file that holds them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from denoise_lib.bench.provenance import StudyRecord
from denoise_lib.bench.summary import LABELS, metric_columns, summarise
from denoise_lib.core.errors import InputError
from denoise_lib.files.atomic import write_bytes
from denoise_lib.files.documents import Document, parse_json, read_limited

MAX_BYTES = 200_000_000
SHIPPED = Path(__file__).parent / "shipped"
WHAT = "a study's results"

Number = float | Literal["inf", "-inf"] | None
"""JSON has neither infinities nor NaNs."""


@dataclass(frozen=True)
class Results:
    """Every case of a study, and where the figures came from."""

    cases: pd.DataFrame = field(repr=False)
    """A row for each method on each picture, noise and seed. ``error`` is empty on success."""
    record: StudyRecord

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The means and their standard errors; see ``summarise``."""
        return summarise(self.cases)


class Series(Document):
    """One method under one noise: the lists have an item for each case."""

    part: str
    dataset: str
    noise: str
    level: float
    method: str
    told: bool
    images: list[str] = Field(min_length=1)
    seeds: list[int]
    values: dict[str, list[Number]] = Field(max_length=100)
    errors: dict[int, str]

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        if {len(self.seeds), *map(len, self.values.values())} != {len(self.images)}:
            raise ValueError("its lists differ in length")
        if self.values.keys() & {*LABELS, "error"}:
            raise ValueError("a metric has the name of a label")
        return self


class ResultsFile(Document):
    """The stored form."""

    format: Literal[1]
    study: StudyRecord
    series: list[Series] = Field(min_length=1)


def encode_results(results: Results) -> bytes:
    """JSON, with six significant digits."""
    shared = ["part", "dataset", "noise", "level", "method", "told"]
    series = [
        Series(
            **dict(zip(shared, key, strict=True)),
            images=list(group.image),
            seeds=list(group.seed),
            values={
                metric: [_store(value) for value in group[metric]]
                for metric in metric_columns(group)
                if metric == "seconds" or group[metric].notna().any()
            },
            errors={index: error for index, error in enumerate(group.error) if error},
        )
        for key, group in results.cases.groupby(shared, sort=False)
    ]
    text = ResultsFile(format=1, study=results.record, series=series).model_dump_json()
    return text.replace('{"part":', '\n{"part":').encode() + b"\n"  # a line for each series


def write_results(path: str | Path, results: Results) -> None:
    """Save results atomically."""
    write_bytes(path, encode_results(results))


def read_results(path: str | Path, name: str | None = None) -> Results:
    """Load results. ``name`` is what messages call the file."""
    stored = parse_json(read_limited(path, MAX_BYTES, WHAT), ResultsFile, name or path, WHAT)
    rows = [
        dict(
            zip(
                LABELS,
                (s.part, s.dataset, image, s.noise, s.level, seed, s.method, s.told),
                strict=True,
            )
        )
        | {metric: _load(values[index]) for metric, values in s.values.items()}
        | {"error": s.errors.get(index, "")}
        for s in stored.series
        for index, (image, seed) in enumerate(zip(s.images, s.seeds, strict=True))
    ]
    metrics = dict.fromkeys(m for s in stored.series for m in s.values if m != "seconds")
    return Results(
        pd.DataFrame(rows, columns=[*LABELS, *metrics, "seconds", "error"]), stored.study
    )


def shipped_results(name: str) -> Results:
    """Load the results of a named study that come with the package.

    Parameters
    ----------
    name : str
        Such as ``"impulse-paper"``, ``"ensemble-paper"`` or ``"grain-fmd"``.

    Returns
    -------
    results : Results
        As from ``run_study``.

    Examples
    --------
    >>> shipped_results("impulse-paper").cases.image.nunique()
    30
    """
    names = sorted(path.stem for path in SHIPPED.glob("*.json"))
    if name not in names:
        raise InputError(f"No results are shipped for {name!r}. Choose from: {', '.join(names)}.")
    return read_results(SHIPPED / f"{name}.json")


def _store(value: float) -> Number:
    if math.isinf(value):
        return "inf" if value > 0 else "-inf"
    return None if math.isnan(value) else float(f"{value:.6g}")


def _load(value: Number) -> float:
    return math.nan if value is None else float(value)
