"""The file of a trained ensemble of coupled experts."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Arrays, Provenance, read_arrays, shipped, write_arrays
from denoise_lib.gaussian.coupled.model import PLACES, Experts, Place, SeriesExperts, shapes
from denoise_lib.gaussian.coupled.neighbours import CONTRASTS
from denoise_lib.gaussian.sequence.members import MEMBERS
from denoise_lib.noise.grain_model import GrainModel
from denoise_lib.noise.spectrum import BANDS

Purpose = Literal["white", "detector"]
"""White noise on photographs and drawings; or any other noise, or any other scene."""

SHIPPED_EXPERTS: dict[tuple[int, Purpose], Path] = {
    (1, "white"): shipped("experts-grey.safetensors"),
    (3, "white"): shipped("experts-colour.safetensors"),
    (1, "detector"): shipped("experts-grey-detector.safetensors"),
    (3, "detector"): shipped("experts-colour-detector.safetensors"),
}
"""By the number of channels and the purpose. The detector files also hold experts for a series."""

WHAT = "a model of coupled experts"


class Sizes(Document):
    """Of one set of stages."""

    experts: int = Field(ge=8, le=512)
    context: int = Field(ge=8, le=512)
    places: tuple[tuple[Literal[1, 2, 4], Literal[2, 3], Literal[0, 1] | None], ...] = Field(
        default=PLACES,  # type: ignore[arg-type]
        min_length=1,
        max_length=64,
    )


class ExpertsHeader(Sizes):
    """What the file says of itself. The arrays of a ``judge`` and a ``series`` bear those names."""

    format: Literal["coupled-experts"]
    version: Literal[1, 2]
    channels: Literal[1, 3]
    judge: Sizes | None = None
    series: Sizes | None = None
    provenance: Provenance


def write_experts(
    path: str | Path, model: Experts, provenance: Provenance, series: SeriesExperts | None = None
) -> None:
    """Save ``model``, and any experts for planes that have neighbours, in half precision."""
    fields = _sizes(model) | {"channels": model.channels, "provenance": provenance}
    arrays = model.weights
    if series:
        arrays |= {"verdicts": series.verdicts, "handover": series.handover}
        for part, stages in (("judge", series.judge), ("series", series.experts)):
            fields[part] = _sizes(stages)
            arrays |= {f"{part}.{name}": w for name, w in stages.weights.items()}
    header = ExpertsHeader.model_validate({"format": "coupled-experts", "version": 2} | fields)
    write_arrays(path, header, {name: w.astype(np.float16) for name, w in arrays.items() if w.size})


def read_models(path: str | Path) -> tuple[tuple[Experts, SeriesExperts | None], Provenance]:
    """A file's experts for a plane alone and any for a series, and how they were trained."""
    header, arrays = read_arrays(path, ExpertsHeader, WHAT)
    if header.version == 1 and arrays.get("biases", np.empty(0)).ndim == 3:
        # It has no offsets and no hints, and is not told the tilt or what follows it.
        expected = shapes(header.channels, header.experts, header.context)
        arrays |= {name: np.zeros(expected[name], "f4") for name in ("offsets", "hint_weights")}
        arrays["biases"] = np.pad(arrays["biases"], ((0, 0), (0, 0), (0, BANDS + 2)))

    def stages(sizes: Sizes, prefix: str, extra: int) -> Experts:
        places = tuple(Place(*place) for place in sizes.places)
        expected = shapes(header.channels, sizes.experts, sizes.context, places, extra)
        own = {name: _array(path, arrays, prefix + name, shape) for name, shape in expected.items()}
        if any(place.guide >= len(own["guide_filters"]) for place in places if place.guide):
            raise FileError(f"{path} is not {WHAT} (a stage consults a member without filters).")
        return Experts(**own, places=places)

    series = None
    if header.judge and header.series:
        seen = header.judge.context + 1
        series = SeriesExperts(
            stages(header.judge, "judge.", MEMBERS),
            stages(header.series, "series.", CONTRASTS * header.channels),
            _array(path, arrays, "verdicts", (MEMBERS, seen)),
            _array(path, arrays, "handover", (header.series.context, seen)),
        )
    return (stages(header, "", 0), series), header.provenance


def read_experts(path: str | Path) -> tuple[Experts, Provenance]:
    """Load a model, and the record of how it was trained."""
    (model, _), provenance = read_models(path)
    return model, provenance


@cache
def shipped_experts(channels: int, purpose: Purpose = "white") -> Experts:
    """A grey or colour model that comes with the package."""
    return read_experts(SHIPPED_EXPERTS[channels, purpose])[0]


def experts_for(grain: GrainModel) -> Experts:
    """The shipped model that cleans a plane with this grain by itself."""
    is_white = grain.is_white and grain.sharp
    return shipped_experts(len(grain.spectrum), "white" if is_white else "detector")


@cache
def shipped_series(channels: int) -> SeriesExperts:
    """The package's grey or colour experts for a plane that has neighbours."""
    (_, series), _ = read_models(SHIPPED_EXPERTS[channels, "detector"])
    assert series
    return series


def _sizes(model: Experts) -> dict[str, Any]:
    experts, context = model.filters.shape[1], model.mixing.shape[1]
    return {"experts": experts, "context": context, "places": model.places}


def _array(path: str | Path, arrays: Arrays, name: str, shape: tuple[int, ...]) -> Any:
    array = arrays.get(name, np.zeros(shape, np.float32) if 0 in shape else None)
    if array is None or array.shape != shape:
        raise FileError(f"{path} is not {WHAT} ({name} should have the shape {shape}).")
    return array
