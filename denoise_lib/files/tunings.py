"""The ensemble's learned table of σ_NL and λ, as JSON."""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from denoise_lib.files import documents
from denoise_lib.files.models.base import Provenance, shipped
from denoise_lib.gaussian.ensemble import Tuning

SHIPPED = "ensemble.json"

Positive = Annotated[float, Field(ge=1e-3, le=1e6)]


class TuningFile(documents.Document):
    """See ``Tuning`` for the meaning of the fields."""

    kind: Literal["ensemble-tuning"]
    version: Literal[1]
    provenance: Provenance
    levels: list[Positive] = Field(min_length=1)
    candidates: list[Positive] = Field(min_length=1)
    psnr: list[list[float]]
    weights: list[list[Positive]]

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        if any(a >= b for axis in (self.levels, self.candidates) for a, b in pairwise(axis)):
            raise ValueError("levels and candidates must rise")
        lengths = [len(self.candidates) + 1] * len(self.levels)
        if any(list(map(len, table)) != lengths for table in (self.psnr, self.weights)):
            raise ValueError("each table needs a row per level, one longer than the candidates")
        return self


def write_tuning(path: str | Path, tuning: Tuning, provenance: Provenance) -> None:
    """Save a learned table."""
    file = TuningFile(
        kind="ensemble-tuning",
        version=1,
        provenance=provenance,
        levels=list(tuning.levels),
        candidates=list(tuning.candidates),
        psnr=tuning.psnr.round(4).tolist(),
        weights=tuning.weights.round(3).tolist(),
    )
    documents.write_json(path, file)


def read_tuning(path: str | Path) -> Tuning:
    """Load a learned table."""
    file = documents.read_json(path, TuningFile, "an ensemble's table")
    return Tuning(file.levels, file.candidates, np.array(file.psnr), np.array(file.weights))


@cache
def shipped_tuning() -> Tuning:
    """The table learned on the first 40 training pictures of BSDS500."""
    return read_tuning(shipped(SHIPPED))
