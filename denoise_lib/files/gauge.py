"""The file of the gauge that tells camera noise from texture."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays
from denoise_lib.noise.gauge import FEATURES, OUTPUTS, Gauge

SHIPPED_GAUGE = shipped("gauge.safetensors")
WHAT = "a noise gauge"


class GaugeHeader(Document):
    """What the file says of itself."""

    format: Literal["noise-gauge"]
    version: Literal[1]
    provenance: Provenance


def write_gauge(path: str | Path, gauge: Gauge, provenance: Provenance) -> None:
    """Save ``gauge``."""
    header = GaugeHeader(format="noise-gauge", version=1, provenance=provenance)
    write_arrays(path, header, asdict(gauge))


def read_gauge(path: str | Path) -> tuple[Gauge, Provenance]:
    """Load a gauge, and the record of how it was fitted."""
    header, arrays = read_arrays(path, GaugeHeader, WHAT)
    inner, outer = (arrays.get(name, np.empty(0)) for name in ("inner", "outer"))
    hidden = inner.size // (FEATURES + 1)
    if (inner.shape, outer.shape) != ((FEATURES + 1, hidden), (hidden + 1, OUTPUTS)):
        raise FileError(f"{path} is not {WHAT} (its weights have the wrong shape).")
    return Gauge(inner, outer), header.provenance


@cache
def shipped_gauge() -> Gauge:
    """The gauge that comes with the package."""
    return read_gauge(SHIPPED_GAUGE)[0]
