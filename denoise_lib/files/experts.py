"""The file of a trained ensemble of coupled experts."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays
from denoise_lib.gaussian.coupled.model import PLACES, Experts, Place, shapes
from denoise_lib.noise.spectrum import BANDS

Purpose = Literal["white", "detector"]
"""White noise on photographs and drawings; or any other noise, or any other scene."""

SHIPPED_EXPERTS: dict[tuple[int, Purpose], Path] = {
    (1, "white"): shipped("experts-grey.safetensors"),
    (3, "white"): shipped("experts-colour.safetensors"),
    (1, "detector"): shipped("experts-grey-detector.safetensors"),
    (3, "detector"): shipped("experts-colour-detector.safetensors"),
}
"""By the number of channels and the purpose."""

WHAT = "a model of coupled experts"


class ExpertsHeader(Document):
    """What the file says of itself."""

    format: Literal["coupled-experts"]
    version: Literal[1, 2]
    channels: Literal[1, 3]
    experts: int = Field(ge=8, le=512)
    context: int = Field(ge=8, le=512)
    places: tuple[tuple[Literal[1, 2, 4], Literal[2, 3], Literal[0, 1] | None], ...] = Field(
        default=PLACES,  # type: ignore[arg-type]
        min_length=1,
        max_length=64,
    )
    provenance: Provenance


def write_experts(path: str | Path, model: Experts, provenance: Provenance) -> None:
    """Save ``model`` in half precision."""
    header = ExpertsHeader.model_validate(
        {"format": "coupled-experts", "version": 2, "provenance": provenance}
        | {"channels": model.channels, "experts": model.filters.shape[1]}
        | {"context": model.mixing.shape[1], "places": model.places}
    )
    write_arrays(path, header, {name: w.astype(np.float16) for name, w in model.weights.items()})


def read_experts(path: str | Path) -> tuple[Experts, Provenance]:
    """Load a model, and the record of how it was trained."""
    header, arrays = read_arrays(path, ExpertsHeader, WHAT)
    places = tuple(Place(*place) for place in header.places)
    expected = shapes(header.channels, header.experts, header.context, places)
    if header.version == 1 and arrays.get("biases", np.empty(0)).ndim == 3:
        # It has no offsets and no hints, and is not told the tilt or what follows it.
        arrays |= {name: np.zeros(expected[name], "f4") for name in ("offsets", "hint_weights")}
        arrays["biases"] = np.pad(arrays["biases"], ((0, 0), (0, 0), (0, BANDS + 2)))
    for name, shape in expected.items():
        if name not in arrays or arrays[name].shape != shape:
            raise FileError(f"{path} is not {WHAT} ({name} should have the shape {shape}).")
    if any((place.guide or 0) >= len(arrays["guide_filters"]) for place in places if place.guide):
        raise FileError(f"{path} is not {WHAT} (a stage consults a member that has no filters).")
    return Experts(**{name: arrays[name] for name in expected}, places=places), header.provenance


@cache
def shipped_experts(channels: int, purpose: Purpose = "white") -> Experts:
    """A grey or colour model that comes with the package."""
    return read_experts(SHIPPED_EXPERTS[channels, purpose])[0]
