"""The file of a trained ensemble of coupled experts."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays
from denoise_lib.gaussian.coupled.model import Experts, shapes

SHIPPED_EXPERTS = {1: shipped("experts-grey.safetensors"), 3: shipped("experts-colour.safetensors")}
"""By the number of channels."""

WHAT = "a model of coupled experts"


class ExpertsHeader(Document):
    """What the file says of itself."""

    format: Literal["coupled-experts"]
    version: Literal[1]
    channels: Literal[1, 3]
    experts: int = Field(ge=8, le=512)
    context: int = Field(ge=8, le=512)
    provenance: Provenance


def write_experts(path: str | Path, model: Experts, provenance: Provenance) -> None:
    """Save ``model`` in half precision."""
    header = ExpertsHeader.model_validate(
        {"format": "coupled-experts", "version": 1, "provenance": provenance}
        | {"channels": model.channels, "experts": model.filters.shape[1]}
        | {"context": model.mixing.shape[1]}
    )
    write_arrays(path, header, {name: w.astype(np.float16) for name, w in asdict(model).items()})


def read_experts(path: str | Path) -> tuple[Experts, Provenance]:
    """Load a model, and the record of how it was trained."""
    header, arrays = read_arrays(path, ExpertsHeader, WHAT)
    expected = shapes(header.channels, header.experts, header.context)
    for name, shape in expected.items():
        if name not in arrays or arrays[name].shape != shape:
            raise FileError(f"{path} is not {WHAT} ({name} should have the shape {shape}).")
    model = Experts(**{name: arrays[name] for name in expected})
    return model, header.provenance


@cache
def shipped_experts(channels: int) -> Experts:
    """The grey or colour model that comes with the package."""
    return read_experts(SHIPPED_EXPERTS[channels])[0]
